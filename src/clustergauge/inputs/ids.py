"""The ids of rows, as arrays that can be looked up in each other."""

from collections.abc import Iterable, Mapping, Sized
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import PLAIN_TYPES, by_value, in_memory
from clustergauge.inputs.labels import as_objects, library_of
from clustergauge.kernels import Array

ABSENT = -1
BY_POSITION = " To go by position, pass .to_numpy() of each."


class Keyed(NamedTuple):
    """Values, a row for each of some distinct ids, that have no order of their own."""

    ids: Array
    values: Any
    others_alone: bool = False  # every other id is a cluster of its own, and is not absent


def without_ids(value: Any) -> Any:
    return value.values if isinstance(value, Keyed) else value


def as_ids(values: Iterable[Any]) -> Array:
    """As int64 if they all fit, which is fast, and else as objects."""
    values = in_memory(values, "ids")
    kind = getattr(values, "dtype", None)
    if isinstance(kind, np.dtype) and kind.kind in "iu" and np.can_cast(kind, np.int64):
        return np.asarray(values, np.int64)
    if isinstance(values, np.ndarray):
        values = as_objects(values).tolist()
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


def index_of(value: Any) -> Any:
    """The index of a pandas Series or DataFrame; None for anything else."""
    if type(value) is np.ndarray or value is None:
        return None
    return value.index if library_of(value) == "pandas" and hasattr(value, "iloc") else None


def columns_by_row(frame: Any) -> Array | None:
    """For each row of a square pandas frame, the column with its name; None if the names differ."""
    # A CSV file gives its header back as text, whatever the index is.
    rows, columns = (as_ids(map(str, axis)) for axis in (frame.index, frame.columns))
    order = positions_in(columns, rows)
    return order if np.array_equal(np.sort(order), np.arange(len(order))) else None


def is_index_of_pairs(value: Any) -> bool:
    """Whether it is a pandas MultiIndex of two levels, in which recordlinkage keeps links."""
    return type(value).__name__ == "MultiIndex" and value.nlevels == 2


def vertex_names(graph: Any) -> Array | None:
    """Of an igraph graph. One that came from NetworkX has them in `_nx_name`."""
    key = next((key for key in ("name", "_nx_name") if key in graph.vs.attributes()), None)
    return None if key is None else as_ids(graph.vs[key])


def ids_of(value: Any) -> Any:
    return value.ids if isinstance(value, Keyed) else index_of(value)


def check_lengths(inputs: Mapping[str, Sized | None]) -> None:
    (first, rows), *others = ((r, len(value)) for r, value in inputs.items() if value is not None)
    for role, length in others:
        if length != rows:
            raise InputError(
                f"{first} has {rows:,} rows but {role} has {length:,}. "
                "They must describe the same rows, in the same order.",
                code="unequal_lengths",
            )
