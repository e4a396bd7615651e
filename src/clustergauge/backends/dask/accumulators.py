"""Groups of rows that meet the sorted partitions in order, and add up their distances."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from clustergauge.backends.array_chunk import ArrayChunk
from clustergauge.backends.dask.partitions import Partition
from clustergauge.backends.geometry import Geometry, geometry
from clustergauge.backends.primitives import MeasuredRows
from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.bounds import Bounds, Candidates, ruled_out
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.nearness import Nearness
from clustergauge.kernels.distances.passes import Panel, Tally, run_tiles
from clustergauge.kernels.distances.pruning import sum_candidates
from clustergauge.kernels.distances.shapes import Shapes
from clustergauge.kernels.distances.tiles import DistanceProfile, Profiling, Runs, Tile, TileSums
from clustergauge.kernels.matrices import magnitude, spaced_rows

_TRIAL_ROWS = 256
_MOST_CANDIDATES = 16  # for a row, on average: it bounds what a group carries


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
    """Meets every row. With a `profile`, it adds to that too."""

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
    """Meets only each row's own cluster, and those that the bounds leave in."""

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
