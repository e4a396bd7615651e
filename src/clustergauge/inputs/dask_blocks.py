"""Cuts Dask collections, and any inputs beside them, into blocks of the same rows."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Set, Sized
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import dask
import numpy as np
from dask import delayed
from dask.highlevelgraph import HighLevelGraph
from dask.optimization import cull

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import column_view, in_block, is_lazy
from clustergauge.inputs.device_arrays import fetched
from clustergauge.inputs.ids import check_lengths, index_of

# Tasks inside the shuffles of frames and bags, which are gone once the result is persisted.
_SHUFFLE_TASK = re.compile(
    r"diskshuffle|split-(stage-\d+-)?(task|simple)shuffle|shuffle-transfer|hash-join-transfer"
    r"|inter-broadcastjoin|groupby-collect"
)


def must_go_by_id(inputs: Mapping[str, Any], partitions: Mapping[str, list[Any]]) -> bool:
    """Whether only their indexes can line the inputs up. Refuses such inputs if they have none.

    Dask promises no order of rows after a shuffle. Its optimiser also gives each array that is
    taken from a frame a shuffle of its own, so two arrays from one joined frame may not line up.
    """
    shuffles = {role: _shuffles(partitions.get(role, [])) for role in inputs}
    shuffled = max(shuffles, key=lambda role: len(shuffles[role]))
    apart = [role for role in inputs if shuffles[role] != shuffles[shuffled]]
    if apart and not all(map(_has_ids, inputs.values())):
        raise unordered(f"{shuffled} and {apart[0]}")
    return bool(apart)


def unordered(subject: str) -> InputError:
    return InputError(
        f"The rows of {subject} may not line up: after a merge, sort, set_index or other shuffle, "
        "Dask can give rows in another order each time. Pass columns of one Dask data frame as "
        "they are, not as arrays; or run frame = frame.persist() first, and take the inputs "
        "from that.",
        code="unordered_rows",
    )


def _shuffles(partitions: list[Any]) -> set[str]:
    """A mark for each step that decides the order of these rows."""
    # Optimised collections share one graph, so only the tasks that lead to these rows count.
    graph = dict(HighLevelGraph.merge(*(each.dask for each in partitions)))
    graph, _ = cull(graph, [each.key for each in partitions])
    marks: set[str] = set()
    merged: dict[str, int] = {}
    for outer in graph:
        for key, task in _unfused(outer, graph[outer]):
            if _SHUFFLE_TASK.match(_name(key)):
                marks.add(_name(outer))  # a copy that is fused elsewhere runs on its own
            elif _is_lookup_merge(task):
                merged[_name(key)] = max(task.key[-1], merged.get(_name(key), 0))
    return marks | {f"merge with {last + 1} partitions" for last in merged.values()}


def _unfused(key: Any, task: Any) -> Iterator[tuple[Any, Any]]:
    """A task, and all that Dask's optimiser has fused into it."""
    yield key, task
    if _function_of(task) == "_execute_subgraph":
        for inner in task.args[0].items():
            yield from _unfused(*inner)


def _is_lookup_merge(task: Any) -> bool:
    """An inner merge of one partition with one of many.

    It sorts within each of the many partitions, whose number depends on the columns that are read.
    """
    is_inner = _function_of(task) == "merge_chunk" and task.kwargs.get("how") == "inner"
    return is_inner and bool(task.args[0].key[-1] != task.key[-1])


def _function_of(task: Any) -> str:
    return getattr(getattr(task, "func", None), "__name__", "")


def _name(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def _has_ids(value: Any) -> bool:
    """An index without a name may be the row numbers that a merge gives out afresh."""
    return getattr(getattr(value, "index", None), "name", None) is not None


class PartitionSlice(NamedTuple):
    """Where a block lies in one of an input's partitions."""

    role: str
    length: int  # of the partition
    rows: slice
    by_id: bool  # whether nothing but its index says which row is which

    def out_of(self, partition: Any) -> Any:
        if (length := _length(partition)) != self.length:
            raise InputError(
                f"A partition of {self.role} has {length:,} rows where {self.length:,} were "
                "expected. Correct its declared chunks or, if it changes as it is read, persist it."
            )
        if self.by_id and not partition.index.is_unique:
            raise unordered(f"{self.role}, whose index repeats, and the other inputs")
        return _take(partition, self.rows)


class Block(NamedTuple):
    rows: slice
    cuts: list[PartitionSlice | None]  # one for each input; None where there is none
    partitions: list[Any]  # a delayed value for each cut


def cut_into_blocks(inputs: Mapping[str, Any]) -> list[Block]:
    """Cut every input wherever any of them has a boundary, so that no parts need joining."""
    given = {
        role: _as_single_column(role, value) for role, value in inputs.items() if value is not None
    }
    partitions = _partitions({role: value for role, value in given.items() if is_lazy(value)})
    by_id = must_go_by_id(given, partitions)
    (lengths,) = dask.compute({role: _lengths(role, given[role], partitions) for role in given})
    starts = {role: [0, *accumulate(each)] for role, each in lengths.items()}
    check_lengths({role: range(each[-1]) for role, each in starts.items()})

    def find(role: str, rows: slice) -> tuple[PartitionSlice, Any]:
        if role not in partitions:
            length = rows.stop - rows.start
            part = delayed(_take(given[role], rows), traverse=False)
            return PartitionSlice(role, length, slice(0, length), by_id), part
        edges = starts[role]
        at = min(bisect_right(edges, rows.start), len(edges) - 1) - 1
        within = slice(rows.start - edges[at], rows.stop - edges[at])
        return PartitionSlice(role, lengths[role][at], within, by_id), partitions[role][at]

    def block(rows: slice) -> Block:
        found = {role: find(role, rows) for role in given}
        cuts = [found[role][0] if role in found else None for role in inputs]
        return Block(rows, cuts, [partition for _, partition in found.values()])

    boundaries = sorted({start for each in starts.values() for start in each})
    return [block(slice(*ends)) for ends in list(pairwise(boundaries)) or [(0, 0)]]


def fetch_together(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """The inputs in memory, from one run of the tasks that they share, to be read by position."""
    lazy = {
        role: value
        for role, value in inputs.items()
        if is_lazy(value) and (hasattr(value, "divisions") or hasattr(value, "rechunk"))
    }
    partitions = _partitions(lazy)
    by_id = must_go_by_id(inputs, partitions)
    (parts,) = dask.compute(partitions)
    if by_id:
        indexes = ([part.index for part in parts.get(role, [inputs[role]])] for role in inputs)
        first, *others = (each[0].append(each[1:]) for each in indexes)
        if not first.is_unique or not all(map(first.equals, others)):
            raise unordered(" and ".join(inputs))
    return {**inputs, **{role: _joined(each) for role, each in parts.items()}}


def _joined(partitions: list[Any]) -> Any:
    # An empty partition may have another dtype.
    filled = [part for part in partitions if _length(part)] or partitions
    return np.concatenate([np.asarray(fetched(part)) for part in filled])


def _as_single_column(role: str, value: Any) -> Any:
    """Labels and weights as a single column."""
    if role == "X" or getattr(value, "ndim", 1) < 2:
        return value
    if not hasattr(value, "iloc"):
        return column_view(value, role)
    if len(value.columns) != 1:
        raise InputError(f"{role} must be a single column, but has {len(value.columns)}.")
    return value.iloc[:, 0]


def on_block(
    work: Callable[..., Any],
    rows: slice,
    cuts: list[PartitionSlice | None],
    partitions: list[Any],
    *before: Any,
) -> Any:
    remaining = iter(partitions)
    parts = [cut and cut.out_of(next(remaining)) for cut in cuts]
    with in_block(rows):
        ids = [index for index in map(index_of, parts) if index is not None]
        if any(not other.equals(ids[0]) and not other.isin(ids[0]).all() for other in ids):
            raise InputError(
                "the inputs' indexes hold different ids. To go by id, join them into one Dask data "
                "frame and pass its columns; to go by position, pass .to_dask_array() of each."
            )
        return work(*before, *parts)


def _partitions(collections: Mapping[str, Any]) -> dict[str, list[Any]]:
    frames = {role: value for role, value in collections.items() if hasattr(value, "divisions")}
    found = _frame_partitions(frames) if frames else {}
    for role, value in collections.items():
        if role in frames:
            continue
        if not hasattr(value, "rechunk") or not value.ndim:
            raise InputError(
                f"{role} must be a Dask array, series or data frame with one entry for each row, "
                f"not a {type(value).__name__}. From xarray, pass its .data."
            )
        whole_rows = value.rechunk(dict.fromkeys(range(1, value.ndim), -1))
        found[role] = whole_rows.to_delayed(optimize_graph=False).ravel().tolist()
    return found


def _frame_partitions(frames: Mapping[str, Any]) -> dict[str, list[Any]]:
    import dask.dataframe as dd
    from dask.dataframe.dask_expr._expr import are_co_aligned

    # Taken one by one, the columns of a join would each repeat its shuffle, and could come out in
    # different orders under equal indexes. So columns of one frame are taken together.
    found: dict[str, list[Any]] = {}
    for role, frame in frames.items():
        _check_own_partitions(role, frame)
        if role in found:
            continue
        together = {role: frame} | {
            name: other
            for name, other in frames.items()
            if name not in found
            and other.npartitions == frame.npartitions
            and are_co_aligned(frame.expr, other.expr)
        }
        bundles = dd.map_partitions(
            _bundle, *together.values(), meta=(None, object), enforce_metadata=False
        ).to_delayed()
        for at, name in enumerate(together):
            found[name] = [delayed(partial(_unbundle, at))(bundle) for bundle in bundles]
    return found


def _check_own_partitions(role: str, frame: Any) -> None:
    """`dask.optimize` rebuilds a frame from the first keys of its graph, whichever those are."""
    from dask.dataframe.dask_expr.io import FromGraph

    for source in frame.expr.find_operations(FromGraph):
        graph, keys = dict(source.operand("layer")), source.operand("keys")
        own = keys[: source.npartitions]
        if len(own) < len(keys) and len(cull(graph, own)[0]) < len(graph):
            raise InputError(
                f"{role} comes from dask.optimize, which can give a series or data frame the "
                "partitions of another. Pass it as it was before that call.",
                code="optimized_frame",
            )


def _bundle(*partitions: Any) -> Any:
    import pandas as pd

    return pd.Series([partitions])


def _unbundle(at: int, bundle: Any) -> Any:
    return bundle.iloc[0][at]


def _lengths(role: str, value: Any, partitions: Mapping[str, list[Any]]) -> list[Any]:
    """The rows in each partition: as delayed values if it takes a pass to learn them."""
    if role in partitions:
        known = value.chunks[0] if hasattr(type(value), "rechunk") else [math.nan]
        return [delayed(_length)(p) for p in partitions[role]] if math.isnan(sum(known)) else known
    if isinstance(value, str | bytes | Mapping | Set) or not isinstance(value, Sized):
        raise InputError(f"{role} must be a list, array or series, not a {type(value).__name__}.")
    return [_length(value)]


def _length(value: Any) -> int:
    return int(value.shape[0]) if hasattr(value, "shape") else len(value)


def _take(value: Any, rows: slice) -> Any:
    if rows.stop - rows.start == _length(value):
        return value
    return value[rows] if index_of(value) is None else value.iloc[rows]
