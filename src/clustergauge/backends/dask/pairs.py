"""Dask's passes over pairs of rows.

The rows are sorted into partitions. Each group of a partition's rows then meets every partition in
turn, carrying a few numbers for each row, so that no task holds more than two partitions.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from clustergauge.backends.array_chunk import ArrayChunk
from clustergauge.backends.chunks import MapReduce
from clustergauge.backends.dask.accumulators import Exhaustive, Group, Pruned, geometry_of
from clustergauge.backends.dask.partitions import Partition, sort_by_cluster
from clustergauge.backends.dask.task_graph import Key, TaskGraph, map_reduce
from clustergauge.backends.geometry import typical_distance
from clustergauge.backends.primitives import MeasuredRows, suits_pruning
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.units import Units
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.shapes import Part, Shapes, describe_clusters
from clustergauge.kernels.distances.tiles import DistanceProfile

_FEWEST_GROUPS = 8  # otherwise there are as many as blocks, which is how users choose
_SAMPLED_ROWS = 16


@dataclass(frozen=True, eq=False)
class PairPass:
    read: Callable[[TaskGraph], list[Key]]  # adds a task for each chunk
    sizes: Array  # each cluster's weight
    counts: Array  # and its rows
    units: Units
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
