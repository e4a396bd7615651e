"""Dask's passes over pairs of rows.

The rows are sorted onto shelves. Each group of a shelf's rows then visits every shelf in turn,
carrying a few numbers for each row, so that no task holds more than two shelves.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from clustergauge.backends.chunks import add_up, sum_silhouettes
from clustergauge.backends.dask.accumulators import Group, Selective, Thorough, geometry_of
from clustergauge.backends.dask.chunk import ArrayPiece
from clustergauge.backends.dask.partitions import Shelf, fill_shelves, plan_shelves
from clustergauge.backends.dask.task_graph import Key, TaskGraph
from clustergauge.backends.geometry import typical_distance
from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.units import Units
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.bounds import Bounds, cluster_shapes
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.passes import Tally
from clustergauge.kernels.distances.tiles import DistanceProfile

_FEWEST_GROUPS = 8  # otherwise there are as many as blocks, which is how users choose
_SAMPLED_ROWS = 16


@dataclass(frozen=True, eq=False)
class PairPass:
    """Each pass gives every cluster's sum of silhouettes."""

    sizes: Array  # each cluster's weight
    counts: Array  # and its rows
    units: Units
    metric: Metric

    def nearest(
        self, graph: TaskGraph, pieces: list[Key], centroids: Callable[[], Centroids]
    ) -> Array:
        shelves = self._shelve(graph, self._in_units(graph, pieces))
        start: Callable[..., Thorough | Selective] = partial(_thorough, self.metric, None)
        needs = []
        if self._suits_bounds:
            shared = graph.share(centroids())
            shapes = [graph.add(partial(_shapes, shelf), piece, shared) for shelf, piece in shelves]
            start, needs = _selective, [shared, graph.reduce(add_up, shapes)]
        return self._run(graph, shelves, len(pieces), start, needs)[0]

    def complete(self, graph: TaskGraph, pieces: list[Key]) -> tuple[Array, DistanceProfile]:
        pieces = self._in_units(graph, pieces)
        samples = [graph.add(_sample, piece) for piece in pieces[:_SAMPLED_ROWS]]
        blank = graph.add(partial(_blank_profile, self.metric), samples)
        start = partial(_thorough, self.metric)
        sums, (profile,) = self._run(
            graph, self._shelve(graph, pieces), len(pieces), start, [blank]
        )
        return sums, profile

    @property
    def _suits_bounds(self) -> bool:
        n, k = int(self.counts.sum()), len(self.counts)
        enough = n >= max(sizes.COMPILED_POINTS, sizes.BOUNDED_CLUSTER_ROWS * k)
        return self.metric.is_plain("euclidean") and enough and k > 2

    def _in_units(self, graph: TaskGraph, pieces: list[Key]) -> list[Key]:
        if not self.metric.degree or self.units.change_nothing:
            return pieces
        return [graph.add(partial(ArrayPiece.in_units, units=self.units), each) for each in pieces]

    def _shelve(self, graph: TaskGraph, pieces: list[Key]) -> list[tuple[Shelf, Key]]:
        width = len(self.units.origin) + 2  # a row's code and weight count too
        shelves = plan_shelves(self.counts, max(sizes.SHELF_COORDINATES // width, 1))
        return list(zip(shelves, fill_shelves(graph, pieces, self.counts, shelves), strict=True))

    def _run(
        self,
        graph: TaskGraph,
        shelves: list[tuple[Shelf, Key]],
        blocks: int,
        start: Callable[..., Thorough | Selective],
        needs: list[Key],
    ) -> tuple[Array, list[DistanceProfile]]:
        share = self.counts.sum() / max(blocks, _FEWEST_GROUPS)
        group_rows = max(share, sizes.SHELF_TASK_ROWS, sizes.COMPILED_PANEL)
        cluster_sizes, results = graph.share(self.sizes), []
        for home, home_piece in shelves:
            count = math.ceil((home.rows.stop - home.rows.start) / group_rows)
            for number in range(count):
                group = graph.add(partial(Group.of, number, count, home), home_piece)
                visitor = graph.add(start, *needs, group, cluster_sizes)
                for shelf, piece in shelves:
                    visitor = graph.add(partial(_visit, shelf), visitor, piece)
                results.append(graph.add(_finish, visitor, cluster_sizes))
        try:
            return graph.compute(graph.reduce(_add_results, results))  # type: ignore[no-any-return]
        except UndefinedMeasureError:  # it names the rows by their places on a shelf
            raise UndefinedMeasureError(
                f"The metric {self.metric.title} has no value between some of the rows."
            ) from None


def _sample(piece: ArrayPiece) -> ArrayPiece:
    return piece.take(np.arange(0, len(piece), -(-len(piece) // _SAMPLED_ROWS)))


def _blank_profile(metric: Metric, samples: list[ArrayPiece]) -> DistanceProfile:
    piece = ArrayPiece.joined(samples)
    tiles, exponent, _ = geometry_of(piece, metric)
    return DistanceProfile(math.ldexp(typical_distance(tiles, len(piece), piece.weights), exponent))


def _shapes(shelf: Shelf, piece: ArrayPiece, centroids: Centroids) -> Array:
    layout, here = shelf.layout(piece), shelf.clusters
    members = [layout.members(cluster) for cluster in range(len(layout.sizes))]
    own = Centroids(centroids.sizes[here], *centroids.places.take(here), centroids.scatter[here])
    shapes = np.zeros((len(centroids.sizes), 3))
    shapes[here] = cluster_shapes(piece.values, piece.weights, members, own, piece.threads)
    return shapes


def _thorough(
    metric: Metric, profile: DistanceProfile | None, group: Group, cluster_sizes: Array
) -> Thorough:
    return Thorough(group, metric, Tally(cluster_sizes, group.piece.codes), profile)


def _selective(
    centroids: Centroids, shapes: Array, group: Group, cluster_sizes: Array
) -> Selective | Thorough:
    bounds = Bounds(group.piece.values, centroids, shapes)
    return Selective.of(group, bounds) or _thorough(Metric(), None, group, cluster_sizes)


def _visit(shelf: Shelf, visitor: Thorough | Selective, piece: ArrayPiece) -> Thorough | Selective:
    return visitor.visit(shelf, piece)


def _finish(
    visitor: Thorough | Selective, cluster_sizes: Array
) -> tuple[Array, list[DistanceProfile]]:
    piece, nearness = visitor.group.piece, visitor.nearness(cluster_sizes)
    profiles = [visitor.profile] if isinstance(visitor, Thorough) and visitor.profile else []
    return sum_silhouettes(nearness, piece.codes, piece.weights, cluster_sizes), profiles


def _add_results(
    parts: list[tuple[Array, list[DistanceProfile]]],
) -> tuple[Array, list[DistanceProfile]]:
    profiles = [profile for _, each in parts for profile in each]
    joined = [reduce(DistanceProfile.joined, profiles)] if profiles else []
    return add_up([sums for sums, _ in parts]), joined
