"""The sums over points that stay where they are, in Dask or on a device, a piece at a time."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from clustergauge.inputs.metric import Metric
from clustergauge.inputs.units import Units
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.distances.centroids import Centroids, find_centroids
from clustergauge.kernels.distances.linear import PARALLEL
from clustergauge.kernels.distances.nearness import Nearness, RowSilhouettes, contrast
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
    """All the scored rows. The passes over pairs give each cluster's sum of silhouettes."""

    def reduce(
        self, work: Callable[[Piece], Value], combine: Callable[[list[Value]], Value]
    ) -> Value: ...

    def nearest_pairs(self, centroids: Callable[[], Centroids]) -> Array: ...

    def all_pairs(self) -> tuple[Array, DistanceProfile]: ...


class PieceRows:
    """The `Rows` of a clustering whose points are not in memory."""

    def __init__(self, pieces: Pieces, units: Units, metric: Metric) -> None:
        self._pieces, self._units, self._metric = pieces, units, metric
        self._silhouette_sums: Array | None = None

    def centroids(self) -> Centroids:
        return self._centroids

    def spreads(self, centroids: Centroids) -> Array:
        return self._add_up(partial(_spreads, self._units, centroids))

    def simplified_sums(self, centroids: Centroids) -> Array:
        return self._add_up(partial(_simplified, self._units, centroids))

    def silhouette_sums(self) -> Array:
        if self._silhouette_sums is not None:
            return self._silhouette_sums
        if self._metric.is_plain("cosine"):
            directions = self._pieces.reduce(_direction_moments, _merge).centroids
            return self._add_up(partial(_cosine, directions))
        if self._metric.is_plain("sqeuclidean"):
            return self._add_up(partial(_squared_euclidean, self._units, self._centroids))
        return self._pieces.nearest_pairs(self.centroids)

    def profile(self) -> DistanceProfile:
        self._silhouette_sums, profile = self._pieces.all_pairs()
        return profile

    @cached_property
    def _centroids(self) -> Centroids:
        found = self._pieces.reduce(partial(_point_moments, self._units), _merge).centroids
        return Centroids(found.sizes, *found.places, found.scatter, self._units.exponent)

    def _add_up(self, work: Callable[[Piece], Array]) -> Array:
        return self._pieces.reduce(work, add_up)


def add_up(parts: list[Array]) -> Array:
    return sum(parts[1:], parts[0])


def sum_silhouettes(nearness: Nearness, codes: Array, weights: Array, sizes: Array) -> Array:
    values = RowSilhouettes.of(nearness, sizes[codes]).values
    return np.bincount(codes, values * weights, len(sizes))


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


def _simplified(units: Units, centroids: Centroids, piece: Piece) -> Array:
    found = piece.in_units(units).nearness(centroids, np.zeros(len(centroids.sizes)))
    own_sizes = centroids.sizes[piece.codes]
    values = contrast(np.sqrt(found.own / own_sizes), np.sqrt(found.other), own_sizes)
    return np.bincount(piece.codes, values * piece.weights, len(centroids.sizes))


def _squared_euclidean(units: Units, centroids: Centroids, piece: Piece) -> Array:
    found = piece.in_units(units).nearness(centroids, centroids.scatter / centroids.sizes)
    return sum_silhouettes(found, piece.codes, piece.weights, centroids.sizes)


def _cosine(centroids: Centroids, piece: Piece) -> Array:
    directions, zero = piece.directions()
    found = directions.nearness(centroids, centroids.scatter / centroids.sizes)
    own_sizes = centroids.sizes[piece.codes]
    own, other = np.where(zero, own_sizes - 1, found.own / 2), (found.other + zero) / 2
    own[own < PARALLEL * own_sizes] = other[other < PARALLEL] = 0
    found = Nearness(own, other, found.neighbour)
    return sum_silhouettes(found, piece.codes, piece.weights, centroids.sizes)
