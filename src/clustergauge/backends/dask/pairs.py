"""Dask's passes over pairs of rows.

The rows are sorted by cluster into partitions. Each group of a partition's rows is then measured
against every partition in turn. It carries only a few numbers for each row, so no task holds more
than two partitions.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise, product
from operator import getitem
from typing import NamedTuple

import numpy as np

from clustergauge.backends.chunks import ArrayChunk, MapReduce, MeasuredRows, suits_pruning
from clustergauge.backends.dask.task_graph import Key, TaskGraph, map_reduce
from clustergauge.backends.geometry import Geometry, geometry, typical_distance
from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import ChunkUnits, Points
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.bounds import (
    Bounds,
    Candidates,
    Part,
    Shapes,
    describe_clusters,
    ruled_out,
    sum_candidates,
)
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.passes import Layout, Panel, Tally, run_tiles
from clustergauge.kernels.distances.tiles import (
    DistanceProfile,
    Nearness,
    Profiling,
    Runs,
    Tile,
    TileSums,
)
from clustergauge.kernels.matrices import magnitude, spaced_rows

_TRIAL_ROWS = 256
_MOST_CANDIDATES = 16  # for a row, on average: it bounds what a group carries
_FEWEST_GROUPS = 8  # otherwise there is one for each block, so users set the number by their chunks
_SAMPLED_ROWS = 16


class Partition(NamedTuple):
    """Several whole clusters, or a part of a large one."""

    rows: slice  # of all the rows, in order of cluster
    clusters: slice
    ends_cluster: bool

    def layout(self, chunk: ArrayChunk) -> Layout:
        """Of the partition's rows, with its clusters numbered from 0."""
        codes = chunk.codes - self.clusters.start
        return Layout(codes, np.bincount(codes, chunk.weights))

    def panels(self, chunk: ArrayChunk, length: int) -> list[Panel]:
        return [
            panel._replace(
                first=panel.first + self.clusters.start,
                ends_cluster=panel.ends_cluster and self.ends_cluster,
            )
            for panel in self.layout(chunk).panels(length)
        ]


def _plan(counts: Array, longest: int) -> list[Partition]:
    """For clusters of `counts` rows."""
    starts, partitions, at = np.concatenate([[0], np.cumsum(counts)]), [], 0
    while at < starts[-1]:
        first, fitting = (np.searchsorted(starts, [at, at + longest], "right") - 1).tolist()
        stop = max(fitting, first + 1) if at == starts[first] else first + 1
        end = min(int(starts[stop]), at + longest)
        partitions.append(Partition(slice(at, end), slice(first, stop), bool(end == starts[stop])))
        at = end
    return partitions


def sort_by_cluster(
    graph: TaskGraph, chunks: list[Key], counts: Array, longest: int
) -> list[tuple[Partition, Key]]:
    """Each partition, with its chunk. Within a cluster, rows keep their order."""
    partitions = _plan(counts, longest)
    edges = np.array([0, *(partition.rows.stop for partition in partitions)])
    free, shares = graph.share(np.cumsum(counts) - counts), []
    for chunk in chunks:
        shares.append(graph.add(partial(_split_by_partition, edges), chunk, free))
        free = graph.add(_next_free, chunk, free)
    gathered = [
        graph.add(partial(_gather, int(rows)), [graph.add(getitem, dealt, at) for dealt in shares])
        for at, rows in enumerate(np.diff(edges))
    ]
    return list(zip(partitions, gathered, strict=True))


def changed_between_passes() -> InputError:
    return InputError("The rows changed between two passes over them. Call .persist() first.")


def _split_by_partition(edges: Array, chunk: ArrayChunk, free: Array) -> list[ArrayChunk]:
    """The chunk's share of each partition, given each cluster's first index that is still free."""
    order = np.argsort(chunk.codes, kind="stable")
    codes = chunk.codes[order]
    indexes = free[codes] + np.arange(len(codes)) - np.searchsorted(codes, codes)
    return [chunk.take(order[a:b]) for a, b in pairwise(np.searchsorted(indexes, edges))]


def _next_free(chunk: ArrayChunk, free: Array) -> Array:
    return free + np.bincount(chunk.codes, minlength=len(free))


def _gather(rows: int, shares: list[ArrayChunk]) -> ArrayChunk:
    chunk = ArrayChunk.joined(shares)
    if len(chunk) != rows:
        raise changed_between_passes()
    return chunk.take(np.argsort(chunk.codes, kind="stable"))


@dataclass(frozen=True, eq=False)
class Group:
    """Consecutive panels of one partition."""

    chunk: ArrayChunk
    panels: list[slice]  # of `chunk`
    home: Partition
    start: int  # in that partition

    @classmethod
    def of(cls, number: int, count: int, partition: Partition, chunk: ArrayChunk) -> "Group":
        panels = [panel.span for panel in partition.panels(chunk, sizes.COMPILED_PANEL)]
        panels = panels[len(panels) * number // count : len(panels) * (number + 1) // count]
        start, stop = panels[0].start, panels[-1].stop
        within = [slice(panel.start - start, panel.stop - start) for panel in panels]
        return cls(chunk.take(np.arange(start, stop)), within, partition, start)

    def among(self, partition: Partition, chunk: ArrayChunk) -> tuple[ArrayChunk, int]:
        """A partition's rows with the group's, and where the group's begin."""
        if partition == self.home:
            return chunk, self.start
        return ArrayChunk.joined([chunk, self.chunk]), len(chunk)


@contextmanager
def geometry_of(chunk: ArrayChunk, metric: Metric) -> Iterator[Geometry]:
    # If the metric has a degree, the chunks are in safe units and must all stay in them.
    points = Points(chunk.values, 1.0 if metric.degree else magnitude(chunk.values, 1))
    try:
        yield geometry(points, chunk.weights, metric, chunk.threads)
    except UndefinedMeasureError:  # it names the rows by their indexes in a partition
        raise UndefinedMeasureError(
            f"The metric {metric.title} has no value between some of the rows."
        ) from None


@dataclass(frozen=True, eq=False)
class Exhaustive:
    """Measures a group against every row, and adds the distances to any `profile`."""

    group: Group
    metric: Metric
    tally: Tally
    profile: DistanceProfile | None

    @classmethod
    def of(
        cls, metric: Metric, profile: DistanceProfile | None, group: Group, cluster_sizes: Array
    ) -> "Exhaustive":
        return cls(group, metric, Tally(cluster_sizes, group.chunk.codes), profile)

    def add(self, partition: Partition, chunk: ArrayChunk) -> "Exhaustive":
        both, start = self.group.among(partition, chunk)
        tally, profile = deepcopy(self.tally), self.profile
        pairs = list(product(partition.panels(chunk, sizes.COMPILED_PANEL), self.group.panels))

        def measure(pair: tuple[Panel, slice]) -> TileSums:
            source, span = pair
            rows = np.arange(start + span.start, start + span.stop)
            if rows[0] == source.span.start:
                return tiles.sums(Tile(source.runs, source.runs, True, profiling))
            return tiles.sums(Tile(source.runs, Runs(rows), False, profiling))

        with geometry_of(both, self.metric) as (tiles, exponent, threads):
            profiling = profile and Profiling(both.codes, math.ldexp(profile.shift, -exponent))
            results = run_tiles(measure, pairs, tiles, len(chunk) * len(self.group.chunk), threads)
            for sums, (source, span) in zip(results, pairs, strict=True):
                forward = np.ldexp(sums.forward, exponent) if exponent else sums.forward
                tally.digest(source, span, forward)()
                if profile and sums.profile:
                    rescaled = np.ldexp(sums.profile, [exponent] * 5 + [2 * exponent])
                    profile = profile.joined(DistanceProfile(*rescaled.tolist()))
        return replace(self, tally=tally, profile=profile)

    def finish(self, cluster_sizes: Array) -> MeasuredRows:
        chunk = self.group.chunk
        return MeasuredRows(self.tally.nearness, chunk.codes, chunk.weights, self.profile)


@dataclass(frozen=True, eq=False)
class Pruned:
    """Measures each row against its own cluster, and those that the bounds do not rule out."""

    group: Group
    cluster_sizes: Array
    pairs: Candidates  # in order of cluster; those that are needed for certain have a floor of 0
    sums: Array  # of distances, for each pair; infinite once it is ruled out
    ceilings: Array  # on each row's least mean distance to another cluster

    @classmethod
    def of(
        cls, centroids: Centroids, shapes: Shapes, group: Group, cluster_sizes: Array
    ) -> "Pruned | Exhaustive":
        """Exhaustive if the bounds rule out too little."""
        bounds = Bounds(group.chunk.values, centroids, shapes)
        codes, threads = group.chunk.codes, group.chunk.threads
        trial = spaced_rows(len(codes), _TRIAL_ROWS)
        if len(bounds.screen(trial, codes, threads).rivals.rows) > _MOST_CANDIDATES * len(trial):
            return Exhaustive.of(Metric(), None, group, cluster_sizes)
        likeliest, _, ceilings, rivals = bounds.screen(np.arange(len(codes)), codes, threads)
        likeliest = likeliest._replace(floors=np.zeros(len(codes)))
        pairs = Candidates.joined([likeliest._replace(clusters=codes), likeliest, rivals])
        return cls(group, cluster_sizes, pairs.by_cluster(), np.zeros(len(pairs.rows)), ceilings)

    def add(self, partition: Partition, chunk: ArrayChunk) -> "Pruned":
        (rows, clusters, floors), first = self.pairs, partition.clusters.start
        here = np.arange(*np.searchsorted(clusters, [first, partition.clusters.stop]))
        if not len(here):
            return self
        both, start = self.group.among(partition, chunk)
        sums, ceilings, layout = self.sums.copy(), self.ceilings.copy(), partition.layout(chunk)
        with geometry_of(both, Metric()) as (tiles, _, threads):
            # The means to the likeliest clusters lower the ceilings for the rest.
            for some in (here[floors[here] == 0], here[floors[here] > 0]):
                sums[some[ruled_out(floors[some], ceilings[rows[some]])]] = np.inf
                some = some[sums[some] < np.inf]
                local = clusters[some] - first
                sums[some] += sum_candidates(tiles, layout, rows[some] + start, local, threads)
                if partition.ends_cluster:
                    some = some[clusters[some] != self.group.chunk.codes[rows[some]]]
                    means = sums[some] / self.cluster_sizes[clusters[some]]
                    np.minimum.at(ceilings, rows[some], means)
        return replace(self, sums=sums, ceilings=ceilings)

    def finish(self, cluster_sizes: Array) -> MeasuredRows:
        rows, clusters, chunk = self.pairs.rows, self.pairs.clusters, self.group.chunk
        found, own = Nearness.unknown(len(chunk)), clusters == chunk.codes[rows]
        found.own[rows[own]] = self.sums[own]
        np.minimum.at(found.other, rows[~own], (self.sums / cluster_sizes[clusters])[~own])
        return MeasuredRows(found, chunk.codes, chunk.weights)


@dataclass(frozen=True, eq=False)
class PairPass:
    read: Callable[[TaskGraph], list[Key]]  # adds a task for each chunk
    sizes: Array  # each cluster's weight
    counts: Array  # and its rows
    units: ChunkUnits
    metric: Metric

    def run(self, centroids: Callable[[], Centroids] | None) -> MapReduce:
        """What it finds for each row stays with the workers."""
        chunks, n = self.read(graph := TaskGraph()), int(self.counts.sum())
        if self.metric.degree and not self.units.change_nothing:
            chunks = [graph.add(partial(ArrayChunk.in_units, units=self.units), c) for c in chunks]
        width = len(self.units.origin) + 2  # a row's code and weight count too
        longest = max(sizes.PARTITION_COORDINATES // width, 1)
        partitions = sort_by_cluster(graph, chunks, self.counts, longest)

        start: Callable[..., Exhaustive | Pruned] = partial(Exhaustive.of, self.metric)
        if centroids is None:
            samples = [graph.add(_sample, chunk) for chunk in chunks[:_SAMPLED_ROWS]]
            needs = [graph.add(partial(_blank_profile, self.metric), samples)]
        elif suits_pruning(self.metric, n, len(self.counts)):
            shared = graph.share(centroids())
            parts = [graph.add(partial(_describe, each), key, shared) for each, key in partitions]
            start, needs = Pruned.of, [shared, graph.add(_shapes, parts)]
        else:
            needs = [graph.share(None)]

        share = n / max(len(chunks), _FEWEST_GROUPS)
        group_rows = max(share, sizes.PARTITION_TASK_ROWS, sizes.COMPILED_PANEL)
        cluster_sizes, results = graph.share(self.sizes), []
        for home, home_chunk in partitions:
            count = math.ceil((home.rows.stop - home.rows.start) / group_rows)
            for number in range(count):
                group = graph.add(partial(Group.of, number, count, home), home_chunk)
                accumulator = graph.add(start, *needs, group, cluster_sizes)
                for partition, chunk in partitions:
                    accumulator = graph.add(partial(_add, partition), accumulator, chunk)
                results.append(graph.add(_finish, accumulator, cluster_sizes))
        kept = graph.persist(results)
        return partial(map_reduce, lambda later: list(map(later.adopt, kept)))


def _sample(chunk: ArrayChunk) -> ArrayChunk:
    return chunk.take(np.arange(0, len(chunk), -(-len(chunk) // _SAMPLED_ROWS)))


def _blank_profile(metric: Metric, samples: list[ArrayChunk]) -> DistanceProfile:
    chunk = ArrayChunk.joined(samples)
    with geometry_of(chunk, metric) as (tiles, exponent, _):
        typical = typical_distance(tiles, len(chunk), chunk.weights)
    return DistanceProfile(math.ldexp(typical, exponent))


def _describe(partition: Partition, chunk: ArrayChunk, centroids: Centroids) -> list[Part]:
    layout, first = partition.layout(chunk), partition.clusters.start
    return describe_clusters(chunk.values, chunk.weights, layout, centroids, chunk.threads, first)


def _shapes(parts: list[list[Part]]) -> Shapes:
    return Shapes.of(chain.from_iterable(parts))


def _add(
    partition: Partition, accumulator: Exhaustive | Pruned, chunk: ArrayChunk
) -> Exhaustive | Pruned:
    return accumulator.add(partition, chunk)


def _finish(accumulator: Exhaustive | Pruned, cluster_sizes: Array) -> MeasuredRows:
    return accumulator.finish(cluster_sizes)
