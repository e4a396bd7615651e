"""Single labels and ids, as values that compare by what they hold."""

import re
from decimal import Decimal
from typing import Any

import numpy as np

from clustergauge.inputs.backend import is_on_device
from clustergauge.kernels.device import Device

PLAIN_TYPES = frozenset({int, str, float, bool, bytes, type(None)})
# A comma before exactly three digits may group thousands, so it is no decimal mark here.
_NUMBER = re.compile(r"[-+−]?(\d+(\.\d*|,(?!\d{3}$)\d+)?|\.\d+)([eE][-+]?\d{1,3})?")


def by_value(item: Any) -> Any:
    """A tensor or array that holds one value, as that value: two equal tensors hash apart."""
    if type(item) in PLAIN_TYPES or isinstance(item, np.generic):
        return item
    if isinstance(item, tuple | frozenset):
        parts = [by_value(part) for part in item]
        changed = any(new is not old for new, old in zip(parts, item, strict=True))
        return (tuple if isinstance(item, tuple) else frozenset)(parts) if changed else item
    if hasattr(item, "as_py"):  # an Arrow scalar
        return item.as_py()
    if not is_array(item) or any(length != 1 for length in item.shape):
        return item
    if isinstance(item, np.ndarray):
        return None if np.ma.is_masked(item) else by_value(np.asarray(item).flat[0])
    return item.item() if hasattr(item, "item") else _only_value(item)


def is_array(value: Any) -> bool:
    if not hasattr(value, "shape") or isinstance(value, np.generic):
        return False
    return any(hasattr(type(value), way) for way in ("__array__", "__dlpack__", "item", "toarray"))


def _only_value(array: Any) -> Any:
    return (Device(array).fetch(array) if is_on_device(array) else np.asarray(array)).flat[0]


def spelled_number(text: str) -> Decimal | None:
    """The number that a text spells, such as "-1", "-1.0", "-1,0" or "-1.000e+00"."""
    return Decimal(text.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(text) else None
