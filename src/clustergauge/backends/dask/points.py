"""Points in Dask. A first pass finds the clusters; later ones read the blocks again as chunks."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from clustergauge.backends.array_chunk import ArrayChunk
from clustergauge.backends.chunks import ChunkedPoints
from clustergauge.backends.dask.pairs import PairPass
from clustergauge.backends.dask.partitions import changed_between_passes
from clustergauge.backends.dask.task_graph import Key, TaskGraph, map_reduce, reduce_blocks
from clustergauge.backends.primitives import no_rows
from clustergauge.errors import InputError
from clustergauge.inputs.alignment import line_up
from clustergauge.inputs.concatenation import concatenate
from clustergauge.inputs.dask_blocks import Block, cut_into_blocks
from clustergauge.inputs.labels import Labeling, as_objects
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.selection import Policy, Selection, select
from clustergauge.inputs.units import Units, huge_integers
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.matrices import is_sparse
from clustergauge.messages import Option

_SCALE_OPTIONS = {"seuclidean": "V", "mahalanobis": "VI"}


def read_in_dask(
    X: Any, labels: Any, weights: Any, metric: Metric, policy: Policy, threads: int | None
) -> tuple[Selection, ChunkedPoints]:
    """An entry for each cluster, and the backend that reaches their points."""
    if metric.name == "precomputed":
        raise InputError("Precomputed distances must be in memory. Pass the points, or .compute().")
    if metric.name == "gower":
        raise InputError("The metric gower needs X and the labels in memory. Call .compute().")
    if metric.name in _SCALE_OPTIONS and not metric.options:
        raise InputError(
            f"With Dask, the metric {metric.name} needs the scales of all the rows. Pass them as ",
            Option("metric_options"),
            f'={{"{_SCALE_OPTIONS[metric.name]}": ...}}.',
        )
    blocks = cut_into_blocks({"X": X, "labels": labels, "weights": weights})
    found: _FirstPass = reduce_blocks(blocks, partial(_first_pass, policy), _FirstPass.merged)
    entries = _with_singletons(found, policy)
    amounts, names = entries.weights, entries.labels.names
    if not amounts:
        raise no_rows(entries.left_out)
    singletons = [int(each.sum()) if amounts.whole else len(each) for each in found.noise]
    named = len(names) - sum(singletons)
    firsts = zip(blocks, accumulate(singletons, initial=named), found.rows, strict=False)
    reader = _Reader(names[:named], policy, amounts.whole, threads or 1)
    start = partial(_start, reader, [(block, first) for block, first, rows in firsts if rows])
    sizes, units = amounts.values, Units.spanning(found.extremes)
    pairs = PairPass(start, sizes, np.maximum(_rows(amounts), 1), units, metric)
    return entries, ChunkedPoints(sizes, units, metric, partial(map_reduce, start), pairs.run)


def _choose(
    policy: Policy, X: Any, labels: Any, weights: Any
) -> tuple[ArrayChunk, Selection, Array]:
    """A block's scored rows, and a mask of those that are to become singletons."""
    if is_sparse(X):
        raise InputError("X has sparse chunks. Pass X.map_blocks(lambda chunk: chunk.toarray()).")
    aligned = line_up({"labels": labels}, X=X, weights=weights, threads=1)
    if aligned.points.origin is not None:
        raise huge_integers()
    unsplit = replace(policy, noise_as="cluster") if policy.splits_noise else policy
    chosen, points = aligned.select(aligned.predictions["labels"], unsplit)
    chosen.labels, n = chosen.labels.compact(), len(points)
    amounts = np.ones(n, np.int64) if chosen.weights is None else chosen.weights.values
    noise = chosen.labels.rows_named(policy.noise) if policy.splits_noise else None
    chunk = ArrayChunk(points.values, chosen.labels.codes, amounts, 1)
    return chunk, chosen, np.zeros(n, bool) if noise is None else noise


class _FirstPass(NamedTuple):
    clusters: Selection  # an entry for each
    extremes: Array  # each column's least and greatest value
    rows: list[int]  # scored, in each block
    noise: list[Array]  # the weights of each block's singletons, sorted

    @staticmethod
    def merged(parts: list["_FirstPass"]) -> "_FirstPass":
        selections, extremes, rows, noise = zip(*parts, strict=True)
        clusters = _by_cluster(concatenate(selections))
        clusters.noise_rows = sum(each.noise_rows for each in selections)
        clusters.penalized = sum(each.penalized for each in selections)
        rows_and_noise = ([each for some in lists for each in some] for lists in (rows, noise))
        return _FirstPass(clusters, _extremes(np.concatenate(extremes)), *rows_and_noise)


def _first_pass(policy: Policy, *block: Any) -> _FirstPass:
    chunk, chosen, noise = _choose(policy, *block)
    clusters, apart = _by_cluster(chosen), np.sort(chunk.weights[noise])
    return _FirstPass(clusters, _extremes(chunk.values), [len(chunk)], [apart])


def _by_cluster(chosen: Selection) -> Selection:
    labels = chosen.labels.compact()
    codes, names = labels.codes, labels.names
    weights = chosen.weights or Weights(np.ones(len(codes), np.int64))
    sums = Weights(*(group_sums(codes, x, len(names)) for x in (weights.values, _rows(weights))))
    labels = Labeling(np.arange(len(names)), names, True)
    return Selection(
        labels, labels, sums, None, chosen.left_out, chosen.noise_rows, chosen.penalized
    )


def _rows(weights: Weights) -> Array:
    return np.ones(len(weights), np.int64) if weights.rows is None else weights.rows


def _extremes(values: Array) -> Array:
    return np.stack([values.min(axis=0), values.max(axis=0)]) if len(values) else values


def _with_singletons(found: _FirstPass, policy: Policy) -> Selection:
    """An entry for each cluster. Singletons of noise come last, in the order of the blocks."""
    clusters = replace(found.clusters, truth=None)
    noise = clusters.labels.rows_named(policy.noise) if policy.splits_noise else None
    if noise is None or (weights := clusters.weights) is None:
        return clusters
    apart = np.concatenate(found.noise)
    entries = np.concatenate([np.flatnonzero(~noise), np.full(len(apart), noise.argmax())])
    weights = Weights(
        np.concatenate([weights.values[~noise], apart]),
        np.concatenate([_rows(weights)[~noise], np.ones(len(apart), np.int64)]),
    )
    split = select(clusters.labels.take(entries), None, weights, policy)
    return replace(clusters, labels=split.labels.compact(), weights=split.weights)


@dataclass(frozen=True, eq=False)
class _Reader:
    """Turns a block into a chunk, with the codes that all blocks share."""

    names: Array
    policy: Policy
    whole: bool  # whether the weights of all blocks are
    threads: int

    def chunk(self, *block: Any, first_singleton: int) -> ArrayChunk:
        chunk, chosen, noise = _choose(self.policy, *block)
        known = {name: code for code, name in enumerate(as_objects(self.names).tolist())}
        codes = np.array([known.get(x, -1) for x in as_objects(chosen.labels.names).tolist()], int)
        chunk = replace(chunk, codes=codes[chunk.codes], threads=self.threads)
        if not len(chunk) or (chunk.codes[~noise] < 0).any():
            raise changed_between_passes()
        if not noise.any():
            return chunk
        apart = chunk.take(noise)
        # After a join, each pass may find a block's rows in another order.
        apart = apart.take(np.lexsort([*apart.values.T, apart.weights]))
        if self.whole:
            apart = apart.take(np.repeat(np.arange(len(apart)), apart.weights))
            apart = replace(apart, weights=np.ones(len(apart), np.int64))
        apart = replace(apart, codes=first_singleton + np.arange(len(apart)))
        return ArrayChunk.joined([chunk.take(~noise), apart])


def _start(reader: _Reader, blocks: list[tuple[Block, int]], graph: TaskGraph) -> list[Key]:
    shared = graph.share(reader)
    return [
        graph.add_on(block, partial(_Reader.chunk, first_singleton=first), shared)
        for block, first in blocks
    ]
