"""Results as data frames of the user's library."""

from collections.abc import Callable, Collection, Mapping
from importlib.util import find_spec
from typing import Any

from clustergauge.errors import MissingExtraError, check_choice

_LIBRARIES = ("pandas", "polars", "pyarrow")


def make_frame(
    columns: Mapping[str, Any], backend: str | None, labels: Collection[str] = ()
) -> Any:
    """A data frame of the library named; by default, of the first of three that is installed.

    The columns named in `labels` may mix types, which only pandas can hold.
    """
    import narwhals as nw

    if backend is not None:
        check_choice("backend", backend, _LIBRARIES)
    library: Any = backend or next(filter(find_spec, _LIBRARIES), "pandas")
    if not find_spec(library):
        raise MissingExtraError(f"to_frame needs {library}. Install it with: pip install {library}")
    uniform = {name: of_one_type(columns[name]) for name in labels if library != "pandas"}
    return nw.from_dict({**columns, **uniform}, backend=library).to_native()


def of_one_type(labels: list[Any], write: Callable[[Any], str] = str) -> list[Any]:
    """Mixed labels become text, in which 1 and "1" still differ."""
    if len(set(map(type, labels)) - {type(None)}) < 2:
        return labels
    if len(set(map(write, labels))) < len(set(map(repr, labels))):
        write = repr
    return [None if label is None else write(label) for label in labels]
