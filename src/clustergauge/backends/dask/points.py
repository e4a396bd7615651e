"""Points in Dask. A first pass finds the clusters; later ones read the blocks again as chunks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np

from clustergauge.backends.chunks import ArrayChunk, ChunkedPoints
from clustergauge.backends.dask.pairs import PairPass, changed_between_passes
from clustergauge.backends.dask.task_graph import Key, TaskGraph, map_reduce, reduce_blocks
from clustergauge.errors import InputError
from clustergauge.inputs.dask_blocks import Block, cut_into_blocks
from clustergauge.inputs.gaps import refuse_gaps_in_block
from clustergauge.inputs.interfaces import Space
from clustergauge.inputs.joining import line_up
from clustergauge.inputs.labels import Labeling, as_objects
from clustergauge.inputs.metric import SCALE_OPTIONS, Metric
from clustergauge.inputs.options import AS_GIVEN, RowOptions
from clustergauge.inputs.points import ChunkUnits, huge_integers
from clustergauge.inputs.rows import Rows, concatenate, group_equal_rows
from clustergauge.inputs.selection import rows_to_keep_apart
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.matrices import is_sparse
from clustergauge.messages import Option

_ALONE, _LEFT_OUT, _UNKNOWN = -1, -2, -3


@dataclass(frozen=True, eq=False)
class DaskPoints(Space):
    """Stands in for the points, so that `select` can choose among the cells of the first pass."""

    _holds = "points"

    blocks: list[Block]
    first_pass: "_FirstPass"
    weighted: bool
    entries: Array  # of the first pass's cells

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def _incomplete(self) -> Array | None:
        return self.first_pass.cells.reference.take(self.entries).rows_named(True)

    def _take(self, rows: Array) -> Self:
        return replace(self, entries=self.entries[rows])


def read_in_dask(X: Any, labels: Any, weights: Any, metric: Metric, options: RowOptions) -> Rows:
    if metric.name == "precomputed":
        raise InputError("Precomputed distances must be in memory. Pass the points, or .compute().")
    if metric.name == "gower":
        raise InputError("The metric gower needs X and the labels in memory. Call .compute().")
    if metric.name in SCALE_OPTIONS and not metric.options:
        raise InputError(
            f"With Dask, the metric {metric.name} needs the scales of all the rows. Pass them as ",
            Option("metric_options"),
            f'={{"{SCALE_OPTIONS[metric.name]}": ...}}.',
        )
    blocks = cut_into_blocks({"X": X, "labels": labels, "weights": weights})
    found: _FirstPass = reduce_blocks(blocks, partial(_FirstPass.of, options), _FirstPass.merged)
    cells = found.cells
    space = DaskPoints(blocks, found, weights is not None, np.arange(len(cells)))
    return Rows({"labels": cells.labels}, None, cells.weights, space=space, options=options)


def dask_backend(
    points: DaskPoints, chosen: Rows, metric: Metric, threads: int | None
) -> tuple[Rows, ChunkedPoints]:
    """An entry for each cluster, and the backend that reaches their points."""
    labels, given, survey = chosen.labels, points.first_pass.cells.labels, points.first_pass.survey
    assert chosen.weights is not None
    count, named = len(labels.names), labels.made
    new_codes = np.full(len(given.names) + 1, _LEFT_OUT)  # the last is that of a missing label
    new_codes[given.codes[points.entries]] = np.where(labels.codes < named, labels.codes, _ALONE)
    reader = _Reader(given.names, new_codes, chosen.weights.whole, threads or 1)
    if chosen.positions is not None or labels.singletons:
        survey = reduce_blocks(points.blocks, reader.survey, _Survey.merged)
    sizes = group_sums(labels.codes, chosen.weights.values, count)
    rows = group_sums(labels.codes, chosen.weights.row_counts, count)
    if not reader.whole:  # singletons come last, in the order of the blocks
        sizes[named:] = np.concatenate(survey.alone)
    singletons = [int(each.sum()) if reader.whole else len(each) for each in survey.alone]
    firsts = zip(points.blocks, accumulate(singletons, initial=named), survey.rows, strict=False)
    start = partial(
        _add_chunk_tasks, reader, [(block, first) for block, first, size in firsts if size]
    )
    units = ChunkUnits.spanning(survey.extremes)
    pairs = PairPass(start, sizes, np.maximum(rows, 1), units, metric)
    clusters = chosen.with_labels(replace(labels, codes=np.arange(count), marks=None))
    clusters = replace(clusters, weights=Weights(sizes, rows), positions=None)
    return clusters, ChunkedPoints(sizes, units, metric, partial(map_reduce, start), pairs.run)


def _read_block(X: Any, labels: Any, weights: Any, options: RowOptions = AS_GIVEN) -> Rows:
    if is_sparse(X):
        raise InputError("X has sparse chunks. Pass X.map_blocks(lambda chunk: chunk.toarray()).")
    rows = line_up({"labels": labels}, X=X, weights=weights, options=options, threads=1)
    if rows.space.origin is not None:
        raise huge_integers()
    return rows


def _incomplete(rows: Rows) -> Array:
    mask = rows.space.incomplete
    mask = np.zeros(len(rows.space), bool) if mask is None else mask
    return mask if rows.space_rows is None else mask[rows.space_rows]


class _Survey(NamedTuple):
    """What must be known of the scored rows before any distance is taken."""

    extremes: Array  # each column's least and greatest value
    rows: list[int]  # in each block
    alone: list[Array]  # the weights of each block's singletons, sorted

    @staticmethod
    def merged(parts: Sequence["_Survey"]) -> "_Survey":
        extremes, rows, alone = zip(*parts, strict=True)
        lists = ([each for some in by_part for each in some] for by_part in (rows, alone))
        return _Survey(_extremes(np.concatenate(extremes)), *lists)


class _FirstPass(NamedTuple):
    cells: Rows  # counts by label; their `truth` says whether the points are incomplete
    survey: _Survey  # of all rows, so it holds only if all are scored

    @staticmethod
    def of(options: RowOptions, X: Any, labels: Any, weights: Any) -> "_FirstPass":
        rows = _read_block(X, labels, weights, options)
        refuse_gaps_in_block(rows)
        gaps = Labeling(_incomplete(rows).astype(np.int8), np.array([False, True]), True)
        survey = _Survey(_extremes(rows.space.values), [len(rows)], [np.zeros(0)])
        return _FirstPass(_grouped(replace(rows.without_space(), truth=gaps)), survey)

    @staticmethod
    def merged(parts: list["_FirstPass"]) -> "_FirstPass":
        cells, surveys = zip(*parts, strict=True)
        return _FirstPass(_grouped(concatenate(cells)), _Survey.merged(surveys))


def _grouped(rows: Rows) -> Rows:
    return group_equal_rows(rows, rows_to_keep_apart(rows, "points"), 1)


def _extremes(values: Array) -> Array:
    return np.stack([values.min(axis=0), values.max(axis=0)]) if len(values) else values


@dataclass(frozen=True, eq=False)
class _Reader:
    """Turns a block into a chunk, with the codes that all blocks share."""

    names: Array  # all labels of the first pass
    new_codes: Array  # for each, its cluster's code, `_ALONE` or `_LEFT_OUT`, as `select` decided
    whole: bool  # whether the weights of all blocks are whole numbers
    threads: int

    def scored_rows(self, *block: Any) -> ArrayChunk:
        rows = _read_block(*block)
        known = {name: code for code, name in enumerate(as_objects(self.names).tolist())}
        own = (known.get(name) for name in as_objects(rows.labels.names).tolist())
        new_codes = [
            *(_UNKNOWN if code is None else self.new_codes[code] for code in own),
            self.new_codes[-1],
        ]
        codes = np.array(new_codes, int)[rows.labels.codes]
        if (codes == _UNKNOWN).any():
            raise changed_between_passes()
        values = (
            rows.space.values if rows.space_rows is None else rows.space.values[rows.space_rows]
        )
        chunk = ArrayChunk(values, codes, rows.amounts, self.threads)
        kept = (codes != _LEFT_OUT) & (chunk.weights > 0) & ~_incomplete(rows)
        return chunk if kept.all() else chunk.take(kept)

    def survey(self, *block: Any) -> _Survey:
        chunk = self.scored_rows(*block)
        alone = np.sort(chunk.weights[chunk.codes == _ALONE])
        return _Survey(_extremes(chunk.values), [len(chunk)], [alone])

    def chunk(self, *block: Any, first_singleton: int, number: int) -> ArrayChunk:
        if not len(chunk := self.scored_rows(*block)):
            raise changed_between_passes()
        if not (alone := chunk.codes == _ALONE).any():
            return replace(chunk, number=number)
        apart = chunk.take(alone)
        # After a join, each pass may find a block's rows in another order.
        apart = apart.take(np.lexsort([*apart.values.T, apart.weights]))
        if self.whole:
            apart = apart.take(np.repeat(np.arange(len(apart)), apart.weights))
            apart = replace(apart, weights=np.ones(len(apart), np.int64))
        apart = replace(apart, codes=first_singleton + np.arange(len(apart)))
        return replace(ArrayChunk.joined([chunk.take(~alone), apart]), number=number)


def _add_chunk_tasks(
    reader: _Reader, blocks: list[tuple[Block, int]], graph: TaskGraph
) -> list[Key]:
    shared = graph.share(reader)
    return [
        graph.add_on(block, partial(_Reader.chunk, first_singleton=first, number=number), shared)
        for number, (block, first) in enumerate(blocks)
    ]
