"""Dask's passes over pairs of rows.

The rows are sorted onto shelves. Each group of a shelf's rows then visits every shelf in turn,
carrying a few numbers for each row, so that no task holds more than two shelves.
"""

import math
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

import numpy as np

from clustergauge.backends.chunks import add_up
from clustergauge.backends.dask.accumulators import Group, Selective, Thorough, geometry_of
from clustergauge.backends.dask.chunk import ArrayPiece
from clustergauge.backends.dask.partitions import Shelf, fill_shelves, plan_shelves
from clustergauge.backends.dask.task_graph import Key, TaskGraph
from clustergauge.backends.geometry import typical_distance
from clustergauge.backends.primitives import MeasuredRows, RowFormula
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
    sizes: Array  # each cluster's weight
    counts: Array  # and its rows
    units: Units
    metric: Metric
    kept: list[Any] = field(default_factory=list)

    def nearest(
        self,
        graph: TaskGraph,
        pieces: list[Key],
        formula: RowFormula,
        centroids: Callable[[], Centroids],
    ) -> Array:
        if self.kept:
            graph = TaskGraph()
            return self._sums(graph, formula, list(map(graph.adopt, self.kept)))
        shelves = self._shelve(graph, self._in_units(graph, pieces))
        start: Callable[..., Thorough | Selective] = partial(_thorough, self.metric, None)
        needs = []
        if self._suits_bounds:
            shared = graph.share(centroids())
            shapes = [graph.add(partial(_shapes, shelf), piece, shared) for shelf, piece in shelves]
            start, needs = _selective, [shared, graph.reduce(add_up, shapes)]
        return self._sums(graph, formula, self._run(graph, shelves, len(pieces), start, needs))

    def _sums(self, graph: TaskGraph, formula: RowFormula, results: list[Key]) -> Array:
        cluster_sizes = graph.share(self.sizes)
        sums = [graph.add(partial(_sum, formula), each, cluster_sizes) for each in results]
        return self._compute(graph, graph.reduce(add_up, sums))

    def complete(self, graph: TaskGraph, pieces: list[Key]) -> DistanceProfile:
        pieces = self._in_units(graph, pieces)
        samples = [graph.add(_sample, piece) for piece in pieces[:_SAMPLED_ROWS]]
        blank = graph.add(partial(_blank_profile, self.metric), samples)
        start = partial(_thorough, self.metric)
        visitors = self._run(graph, self._shelve(graph, pieces), len(pieces), start, [blank])
        with self._naming_no_rows():
            kept, graph = graph.persist(visitors), TaskGraph()
        profiles = [graph.add(_profile, graph.adopt(each)) for each in kept]
        profile = self._compute(graph, graph.reduce(_joined, profiles))
        self.kept[:] = kept
        return profile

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
    ) -> list[Key]:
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
        return results

    def _compute(self, graph: TaskGraph, key: Key) -> Any:
        with self._naming_no_rows():
            return graph.compute(key)

    @contextmanager
    def _naming_no_rows(self) -> Any:
        try:
            yield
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


def _finish(visitor: Thorough | Selective, cluster_sizes: Array) -> Any:
    piece = visitor.group.piece
    rows = MeasuredRows(visitor.nearness(cluster_sizes), piece.codes, piece.weights)
    return rows, getattr(visitor, "profile", None)


def _sum(formula: RowFormula, result: Any, cluster_sizes: Array) -> Any:
    return result[0].sum_by_cluster(formula, cluster_sizes)


def _profile(result: Any) -> Any:
    return result[1]


def _joined(profiles: list[DistanceProfile]) -> DistanceProfile:
    return reduce(DistanceProfile.joined, profiles)
