"""The sums over points that stay where they are, in Dask or on a device, a piece at a time."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from clustergauge.backends.primitives import MeasuredRows, RowFormula, Target, as_distances
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.units import Units
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.distances.centroids import Centroids, find_centroids
from clustergauge.kernels.distances.linear import PARALLEL
from clustergauge.kernels.distances.nearness import Nearness, contrast
from clustergauge.kernels.distances.squares import Split
from clustergauge.kernels.distances.tiles import DistanceProfile

Value = TypeVar("Value")


class Piece(Protocol):
    """Some of the scored rows, at least one."""

    @property
    def codes(self) -> Array: ...

    @property
    def weights(self) -> Array: ...

    def in_units(self, units: Units) -> "Piece": ...

    def directions(self) -> tuple["Piece", Array]:
        """The rows at length 1, and a mask of the rows of zeros."""

    def centroids(self, codes: Array, sizes: Array) -> Centroids:
        """Of these rows alone, under codes that leave no number out."""

    def spreads(self, codes: Array, centroids: Centroids) -> Array: ...

    def nearness(self, centroids: Centroids, added: Array) -> Nearness:
        """Where a mean distance is the squared distance to a centroid, plus its `added`."""


class Pieces(Protocol):
    """All the scored rows."""

    def reduce(
        self, work: Callable[[Piece], Value], combine: Callable[[list[Value]], Value]
    ) -> Value: ...

    def sum_from_pairs(self, formula: RowFormula, centroids: Callable[[], Centroids]) -> Array: ...

    def profile(self) -> DistanceProfile: ...

    @property
    def has_measured(self) -> bool: ...


class PieceRows:
    """The `Rows` of a clustering whose points are not in memory."""

    def __init__(self, pieces: Pieces, units: Units, metric: Metric, sizes: Array) -> None:
        self._pieces, self._units, self._metric = pieces, units, metric
        self._sizes = sizes

    def spreads(self, centroids: Centroids) -> Array:
        return self._add_up(partial(_spreads, self._units, centroids))

    def simplified_sums(self, centroids: Centroids) -> Array:
        return self.sum_by_cluster(_old_simplified, "centroids")

    def sum_by_cluster(self, formula: RowFormula, to: Target) -> Array:
        if to == "centroids":
            measure = partial(_to_centroids, self._units, self.centroids)
        elif self._pieces.has_measured:
            return self._pieces.sum_from_pairs(formula, lambda: self.centroids)
        elif self._metric.is_plain("cosine"):
            measure = partial(_cosine, self._pieces.reduce(_direction_moments, _merge).centroids)
        elif self._metric.is_plain("sqeuclidean"):
            measure = partial(_squared_euclidean, self._units, self.centroids)
        else:
            return self._pieces.sum_from_pairs(formula, lambda: self.centroids)
        return self._add_up(partial(_sum_by_cluster, measure, formula, self._sizes))

    def profile(self) -> DistanceProfile:
        return self._pieces.profile()

    @cached_property
    def centroids(self) -> Centroids:
        found = self._pieces.reduce(partial(_point_moments, self._units), _merge).centroids
        return Centroids(found.sizes, *found.places, found.scatter, self._units.exponent)

    def _add_up(self, work: Callable[[Piece], Array]) -> Array:
        return self._pieces.reduce(work, add_up)


def add_up(parts: list[Array]) -> Array:
    return sum(parts[1:], parts[0])


def _old_simplified(found: Nearness, own_sizes: Array) -> Array:
    return contrast(found.own, found.other, own_sizes)


def _sum_by_cluster(
    measure: Callable[[Piece], Nearness], formula: RowFormula, sizes: Array, piece: Piece
) -> Array:
    return MeasuredRows(measure(piece), piece.codes, piece.weights).sum_by_cluster(formula, sizes)


class _Moments(NamedTuple):
    clusters: Array  # the codes of those that occur, in order
    centroids: Centroids


def _moments(piece: Piece) -> _Moments:
    clusters, codes = np.unique(piece.codes, return_inverse=True)
    sizes = group_sums(codes, piece.weights, len(clusters))
    return _Moments(clusters, piece.centroids(codes, sizes))


def _point_moments(units: Units, piece: Piece) -> _Moments:
    return _moments(piece.in_units(units))


def _direction_moments(piece: Piece) -> _Moments:
    """A row of zeros is further from the others than its place says. The scatter takes that on."""
    directions, zero = piece.directions()
    clusters, centroids = moments = _moments(directions)
    np.add.at(centroids.scatter, np.searchsorted(clusters, piece.codes[zero]), piece.weights[zero])
    return moments


def _merge(parts: list[_Moments]) -> _Moments:
    """A cluster's scatter is that within its parts plus that between them, so nothing cancels."""
    clusters, codes = np.unique(np.concatenate([p.clusters for p in parts]), return_inverse=True)
    fields = ((c.sizes, c.anchors, c.offsets, c.scatter) for _, c in parts)
    weights, anchors, offsets, within = map(np.concatenate, zip(*fields, strict=True))
    sizes = np.bincount(codes, weights)
    merged = find_centroids(Split(anchors, offsets), codes, weights, sizes, 1)
    scatter = merged.scatter + np.bincount(codes, within)
    return _Moments(clusters, Centroids(sizes, merged.anchors, merged.offsets, scatter))


def _spreads(units: Units, centroids: Centroids, piece: Piece) -> Array:
    codes = piece.codes if len(centroids.sizes) > 1 else np.zeros_like(piece.codes)
    return piece.in_units(units).spreads(codes, centroids)


def _to_centroids(units: Units, centroids: Centroids, piece: Piece) -> Nearness:
    squares = piece.in_units(units).nearness(centroids, np.zeros(len(centroids.sizes)))
    return as_distances(squares, centroids.sizes[piece.codes])


def _squared_euclidean(units: Units, centroids: Centroids, piece: Piece) -> Nearness:
    return piece.in_units(units).nearness(centroids, centroids.scatter / centroids.sizes)


def _cosine(centroids: Centroids, piece: Piece) -> Nearness:
    directions, zero = piece.directions()
    found = directions.nearness(centroids, centroids.scatter / centroids.sizes)
    own_sizes = centroids.sizes[piece.codes]
    own, other = np.where(zero, own_sizes - 1, found.own / 2), (found.other + zero) / 2
    own[own < PARALLEL * own_sizes] = other[other < PARALLEL] = 0
    return Nearness(own, other, found.neighbour)
