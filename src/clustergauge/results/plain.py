"""Users' labels, ids and parameters, as values that strict JSON can hold."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from clustergauge.results.display import json_number


def plain(value: Any) -> Any:
    """Text, numbers and containers stay as they are. Anything else, such as a date, is text."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if isinstance(value, str):
        return str.__str__(value)  # without the parts of a note
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return json_number(value)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return str(value)


def present(**values: Any) -> dict[str, Any]:
    """The optional keys that hold something."""
    return {key: value for key, value in values.items() if value}
