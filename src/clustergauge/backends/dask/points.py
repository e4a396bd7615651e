"""Points in Dask. A first pass finds the clusters; later ones read the blocks again as pieces."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from clustergauge.backends.chunks import PieceRows
from clustergauge.backends.dask.chunk import ArrayPiece
from clustergauge.backends.dask.pairs import PairPass
from clustergauge.backends.dask.partitions import changed_between_passes
from clustergauge.backends.dask.task_graph import Key, TaskGraph
from clustergauge.backends.primitives import RowFormula
from clustergauge.errors import InputError
from clustergauge.inputs.alignment import align, check_lengths
from clustergauge.inputs.dask_blocks import Block, cut_into_blocks, reduce_blocks
from clustergauge.inputs.labels import Labeling, as_objects, encode
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import read_points
from clustergauge.inputs.selection import Policy, Selection, select
from clustergauge.inputs.units import Units, huge_integers
from clustergauge.inputs.weights import Weights, check_weights
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.tiles import DistanceProfile
from clustergauge.kernels.matrices import is_sparse
from clustergauge.summaries.clustering import Clustering
from clustergauge.summaries.contingency import Contingency
from clustergauge.summaries.tabulation import no_rows

_SCALE_OPTIONS = {"seuclidean": "V", "mahalanobis": "VI"}


def summarise_in_dask(
    X: Any, labels: Any, weights: Any, metric: Metric, policy: Policy, threads: int | None
) -> Clustering:
    _check_metric(metric)
    blocks = cut_into_blocks({"X": X, "labels": labels, "weights": weights})
    census: _Census = reduce_blocks(blocks, partial(_count, policy), _add_censuses)
    table = census.table
    if not table.n:
        raise no_rows(table.left_out)
    entries = _with_singletons(census, policy)
    assert entries.weights is not None
    (codes, names), amounts = _compact(entries.labels), entries.weights
    assert amounts.rows is not None
    sizes = group_sums(codes, amounts.values, len(names))
    counts = group_sums(codes, np.maximum(amounts.rows, 1), len(names))

    singletons = [int(each.sum()) if amounts.whole else len(each) for each in census.noise_weights]
    named = len(names) - sum(singletons)
    firsts = zip(blocks, accumulate(singletons, initial=named), census.rows, strict=False)
    units = Units.spanning(census.extremes)
    pieces = _DaskPieces(
        [(block, first) for block, first, rows in firsts if rows],
        _Reader(names[:named], policy, amounts.whole, threads or 1),
        PairPass(sizes, counts, units, metric),
    )
    return Clustering(
        PieceRows(pieces, units, metric, sizes),
        names,
        sizes,
        metric,
        n=table.n,
        weighted=weights is not None,
        left_out=table.left_out,
        noise_rows=census.noise_rows,
        penalized=census.penalized,
        threads=threads,
    )


def _compact(labeling: Labeling) -> tuple[Array, Array]:
    labeling = labeling.compact()
    return labeling.codes, labeling.names


def _check_metric(metric: Metric) -> None:
    if metric.name == "precomputed":
        raise InputError("Precomputed distances must be in memory. Pass the points, or .compute().")
    if metric.name in _SCALE_OPTIONS and not metric.options:
        raise InputError(
            f"With Dask, the metric {metric.name} needs the scales of all the rows. "
            f'Pass them as metric_options={{"{_SCALE_OPTIONS[metric.name]}": ...}}.'
        )


def _choose(policy: Policy, X: Any, labels: Any, weights: Any) -> tuple[Array, Selection, Array]:
    """A block's scored points and labels, and a mask of those that are to become singletons."""
    X, labels, weights = align({"X": X, "labels": labels, "weights": weights})
    if is_sparse(X):
        raise InputError("X has sparse chunks. Pass X.map_blocks(lambda chunk: chunk.toarray()).")
    points, labels, weights = read_points(X, threads=1), encode(labels), check_weights(weights)
    if points.origin is not None:
        raise huge_integers()
    check_lengths({"X": points, "labels": labels, "weights": weights})
    unsplit = replace(policy, noise_as="cluster") if policy.splits_noise else policy
    weights = weights or Weights(np.ones(len(labels), np.int64))
    chosen = select(labels, None, weights, unsplit, points.incomplete)
    noise = chosen.labels.rows_named(policy.noise) if policy.splits_noise else None
    values = points.values if chosen.positions is None else points.values[chosen.positions]
    return values, chosen, np.zeros(len(values), bool) if noise is None else noise


class _Census(NamedTuple):
    table: Contingency  # of the clusters against a single class
    noise_rows: int
    penalized: float
    extremes: Array  # each column's least and greatest value
    rows: list[int]  # scored, in each block
    noise_weights: list[Array]  # of each block's singletons, sorted


def _count(policy: Policy, *block: Any) -> _Census:
    values, chosen, noise = _choose(policy, *block)
    assert chosen.weights is not None
    chosen.truth = Labeling(np.zeros(len(values), np.int64), np.zeros(1, np.int64), True)
    noise_weights = np.sort(chosen.weights.values[noise])
    table = Contingency._of(chosen, 1)
    return _Census(
        table,
        chosen.noise_rows,
        chosen.penalized,
        _extremes(values),
        [len(values)],
        [noise_weights],
    )


def _add_censuses(parts: list[_Census]) -> _Census:
    return _Census(
        Contingency.merge(part.table for part in parts),
        sum(part.noise_rows for part in parts),
        sum(part.penalized for part in parts),
        _extremes(np.concatenate([part.extremes for part in parts])),
        [rows for part in parts for rows in part.rows],
        [weights for part in parts for weights in part.noise_weights],
    )


def _extremes(values: Array) -> Array:
    return np.stack([values.min(axis=0), values.max(axis=0)]) if len(values) else values


def _with_singletons(census: _Census, policy: Policy) -> Selection:
    """An entry for each cluster. Singletons of noise come last, in the order of the blocks."""
    cells = census.table._as_selection()
    noise = cells.labels.rows_named(policy.noise) if policy.splits_noise else None
    if noise is None:
        return cells
    assert cells.weights is not None
    assert cells.weights.rows is not None
    apart = np.concatenate(census.noise_weights)
    entries = np.concatenate([np.flatnonzero(~noise), np.full(len(apart), noise.argmax())])
    weights = Weights(
        np.concatenate([cells.weights.values[~noise], apart]),
        np.concatenate([cells.weights.rows[~noise], np.ones(len(apart), np.int64)]),
    )
    return select(cells.labels.take(entries), None, weights, policy)


@dataclass(frozen=True, eq=False)
class _Reader:
    """Turns a block into a piece, with the codes that all blocks share."""

    names: Array
    policy: Policy
    whole: bool  # whether the weights of all blocks are
    threads: int

    def piece(self, first_singleton: int, *block: Any) -> ArrayPiece:
        values, chosen, noise = _choose(self.policy, *block)
        assert chosen.weights is not None
        codes, names = _compact(chosen.labels)
        known = {name: code for code, name in enumerate(as_objects(self.names).tolist())}
        codes = np.array([known.get(name, -1) for name in as_objects(names).tolist()], int)[codes]
        if not len(codes) or (codes[~noise] < 0).any():
            raise changed_between_passes()
        piece = ArrayPiece(values, codes, chosen.weights.values, self.threads)
        if not noise.any():
            return piece
        singletons = self._singletons(piece.take(noise), first_singleton)
        return ArrayPiece.joined([piece.take(~noise), singletons])

    def _singletons(self, noise: ArrayPiece, first: int) -> ArrayPiece:
        # After a join, each pass may find a block's rows in another order.
        noise = noise.take(np.lexsort([*noise.values.T, noise.weights]))
        if self.whole:
            noise = noise.take(np.repeat(np.arange(len(noise)), noise.weights))
            noise = replace(noise, weights=np.ones(len(noise), np.int64))
        return replace(noise, codes=first + np.arange(len(noise)))


@dataclass(frozen=True, eq=False)
class _DaskPieces:
    blocks: list[tuple[Block, int]]  # each with the code of its first singleton
    reader: _Reader
    pairs: PairPass

    def reduce(self, work: Callable[[Any], Any], combine: Callable[[list[Any]], Any]) -> Any:
        graph, pieces = self._start()
        shared = graph.share(work)
        results = [graph.add(operator.call, shared, piece) for piece in pieces]
        return graph.compute(graph.reduce(combine, results))

    def sum_from_pairs(self, formula: RowFormula, centroids: Callable[[], Centroids]) -> Array:
        return self.pairs.nearest(*self._start(), formula, centroids)

    def profile(self) -> DistanceProfile:
        return self.pairs.complete(*self._start())

    @property
    def has_measured(self) -> bool:
        return bool(self.pairs.kept)

    def _start(self) -> tuple[TaskGraph, list[Key]]:
        graph = TaskGraph()
        reader = graph.share(self.reader)
        pieces = [block.add(graph, partial(_read, first), reader) for block, first in self.blocks]
        return graph, pieces


def _read(first_singleton: int, reader: _Reader, *block: Any) -> ArrayPiece:
    return reader.piece(first_singleton, *block)
