"""The name of the column that some labels came in, for a table's margins and a plot's axes."""

from collections.abc import Hashable
from typing import Any


def column_name(values: Any) -> Hashable:
    """That of a series, or of a data frame's only column. None if it has none."""
    if hasattr(values, "dask") and not hasattr(values, "index"):
        return None  # a Dask array's name is a key in its task graph
    columns = getattr(values, "column_names", getattr(values, "columns", None))
    if columns is not None:
        return next(iter(columns)) if len(columns) == 1 else None
    name: Hashable = getattr(values, "name", None)
    return None if isinstance(name, str) and not name else name
