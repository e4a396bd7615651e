"""Sorts the chunks in a Dask graph by cluster, into partitions of bounded size."""

from functools import partial
from itertools import pairwise
from operator import getitem
from typing import NamedTuple

import numpy as np

from clustergauge.backends.array_chunk import ArrayChunk
from clustergauge.backends.dask.task_graph import Key, TaskGraph
from clustergauge.errors import InputError
from clustergauge.kernels import Array
from clustergauge.kernels.distances.passes import Layout, Panel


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
        shares.append(graph.add(partial(_deal, edges), chunk, free))
        free = graph.add(_next_free, chunk, free)
    gathered = [
        graph.add(partial(_gather, int(rows)), [graph.add(getitem, dealt, at) for dealt in shares])
        for at, rows in enumerate(np.diff(edges))
    ]
    return list(zip(partitions, gathered, strict=True))


def changed_between_passes() -> InputError:
    return InputError("The rows changed between two passes over them. Call .persist() first.")


def _deal(edges: Array, chunk: ArrayChunk, free: Array) -> list[ArrayChunk]:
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
