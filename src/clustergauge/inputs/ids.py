"""The ids of rows, as arrays that can be looked up in each other."""

from collections.abc import Iterable
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np

from clustergauge.inputs.backend import in_memory
from clustergauge.inputs.labels import as_objects
from clustergauge.inputs.scalars import PLAIN_TYPES, by_value
from clustergauge.kernels import Array

ABSENT = -1


class Keyed(NamedTuple):
    """Values, a row for each of some distinct ids, that have no order of their own."""

    ids: Array
    values: Any
    others_alone: bool = False  # every other id is a cluster of its own, and is not unmatched


def without_ids(value: Any) -> Any:
    return value.values if isinstance(value, Keyed) else value


def as_ids(values: Iterable[Any]) -> Array:
    """As int64 if they all fit, which is fast, and else as objects."""
    values = in_memory(values, "ids")
    kind = getattr(values, "dtype", None)
    if isinstance(kind, np.dtype) and kind.kind in "iu" and np.can_cast(kind, np.int64):
        return np.asarray(values, np.int64)
    if isinstance(values, np.ndarray):
        values = as_objects(values)
    items = list(values.to_pylist() if hasattr(values, "to_pylist") else values)
    if not (kinds := set(map(type, items))) <= PLAIN_TYPES:
        items = [
            int(each) if isinstance(each, np.integer) else each for each in map(by_value, items)
        ]
        kinds = set(map(type, items))
    if kinds == {int} and -(2**63) <= min(items) <= max(items) < 2**63:
        return np.array(items, np.int64)
    return np.fromiter(items, object, len(items))


def positions_in(known: Array, ids: Array) -> Array:
    """Where each id stands among the known ones, or `ABSENT`. Of repeats, it finds just one."""
    if known.dtype.kind == ids.dtype.kind == "i" and len(known):
        order = np.argsort(known, kind="stable")
        found = order[np.searchsorted(known[order], ids).clip(max=len(known) - 1)]
        return np.where(known[found] == ids, found, ABSENT)
    position = dict(zip(known.tolist(), count()))
    return np.fromiter(map(position.get, ids.tolist(), repeat(ABSENT)), np.int64, len(ids))


def repeated(ids: Array) -> Array:
    """The ids that stand there more than once."""
    again: Array = ids[positions_in(ids, ids) != np.arange(len(ids))]
    return again


def example(ids: Array) -> str:
    return repr(ids[:1].tolist()[0])
