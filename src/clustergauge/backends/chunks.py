"""The primitives that need no pairs, written once for a chunk of rows on any backend."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from clustergauge.backends.array_chunk import ArrayChunk
from clustergauge.backends.device_chunk import DeviceChunk
from clustergauge.backends.primitives import MeasuredRows, RowFormula, Target
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.units import Units
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.distances.centroids import Centroids, find_centroids
from clustergauge.kernels.distances.linear import PARALLEL
from clustergauge.kernels.distances.nearness import Nearness
from clustergauge.kernels.distances.squares import Split
from clustergauge.kernels.distances.tiles import DistanceProfile

Chunk: TypeAlias = ArrayChunk | DeviceChunk
MapReduce: TypeAlias = Callable[[Callable[[Any], Any], Callable[[list[Any]], Any]], Any]
"""Works on each part where it lies, combines the results, and fetches only the last."""

add_up = partial(reduce, np.add)


@dataclass(eq=False)
class ChunkedPoints:
    """The backend of points that stay where they are, in Dask or on a device."""

    sizes: Array
    units: Units
    metric: Metric
    over_chunks: MapReduce
    # Gives `MeasuredRows`. It may prune by the centroids; without any, it finds the profile too.
    pair_pass: Callable[[Callable[[], Centroids] | None], MapReduce]
    _over_measured: MapReduce | None = None

    @cached_property
    def centroids(self) -> Centroids:
        found: Centroids = self.over_chunks(self._in_units(_moments), _merge).centroids
        return replace(found, exponent=self.units.exponent)

    def spreads(self, centroids: Centroids) -> Array:
        return np.asarray(self.over_chunks(self._in_units(partial(spreads, centroids)), add_up))

    def sum_by_cluster(self, formula: RowFormula, to: Target) -> Array:
        add = partial(MeasuredRows.sum_by_cluster, formula=formula, sizes=self.sizes)
        if to == "centroids":
            measure = self._in_units(partial(to_centroids, self.centroids))
        elif self._over_measured or not self.metric.is_plain("cosine", "sqeuclidean"):
            self._over_measured = self._over_measured or self.pair_pass(lambda: self.centroids)
            return np.asarray(self._over_measured(add, add_up))
        elif self.metric.name == "cosine":
            measure = partial(_cosine, self.over_chunks(_direction_moments, _merge).centroids)
        else:
            measure = self._in_units(partial(squared_euclidean, self.centroids))
        return np.asarray(self.over_chunks(partial(_measured, measure, add), add_up))

    def profile(self) -> DistanceProfile:
        self._over_measured = self.pair_pass(None)
        joined = partial(reduce, DistanceProfile.joined)
        return self._over_measured(attrgetter("profile"), joined)  # type: ignore[no-any-return]

    def _in_units(self, work: Callable[[Chunk], Any]) -> Callable[[Chunk], Any]:
        return partial(_in_units, self.units, work)


def spreads(centroids: Centroids, chunk: Chunk) -> Array:
    codes = chunk.codes if len(centroids.sizes) > 1 else np.zeros_like(chunk.codes)
    return chunk.spreads(codes, centroids)


def to_centroids(centroids: Centroids, chunk: Chunk) -> Nearness:
    own, other, neighbour = chunk.nearness(centroids, np.zeros(len(centroids.sizes)))
    return Nearness(np.sqrt(own / centroids.sizes[chunk.codes]), np.sqrt(other), neighbour)


def squared_euclidean(centroids: Centroids, chunk: Chunk) -> Nearness:
    return chunk.nearness(centroids, centroids.scatter / centroids.sizes)


def _cosine(centroids: Centroids, chunk: Chunk) -> Nearness:
    directions, zero = chunk.directions()
    found, own_sizes = squared_euclidean(centroids, directions), centroids.sizes[chunk.codes]
    own, other = np.where(zero, own_sizes - 1, found.own / 2), (found.other + zero) / 2
    own[own < PARALLEL * own_sizes] = other[other < PARALLEL] = 0
    return Nearness(own, other, found.neighbour)


def _in_units(units: Units, work: Callable[[Chunk], Any], chunk: Chunk) -> Any:
    return work(chunk.in_units(units))


def _measured(measure: Callable[[Chunk], Nearness], work: Callable[..., Any], chunk: Chunk) -> Any:
    return work(MeasuredRows(measure(chunk), chunk.codes, chunk.weights))


class _Moments(NamedTuple):
    clusters: Array  # the codes of those that occur, in order
    centroids: Centroids


def _moments(chunk: Chunk) -> _Moments:
    clusters, codes = np.unique(chunk.codes, return_inverse=True)
    sizes = group_sums(codes, chunk.weights, len(clusters))
    return _Moments(clusters, chunk.centroids(codes, sizes))


def _direction_moments(chunk: Chunk) -> _Moments:
    """A row of zeros is further from the others than the origin is. The scatter takes that on."""
    directions, zero = chunk.directions()
    clusters, centroids = moments = _moments(directions)
    np.add.at(centroids.scatter, np.searchsorted(clusters, chunk.codes[zero]), chunk.weights[zero])
    return moments


def _merge(parts: list[_Moments]) -> _Moments:
    """A cluster's scatter is that within its parts plus that between them, so nothing cancels."""
    clusters, codes = np.unique(np.concatenate([p.clusters for p in parts]), return_inverse=True)
    fields = ((c.sizes, c.anchors, c.offsets, c.scatter) for _, c in parts)
    weights, anchors, offsets, within = map(np.concatenate, zip(*fields, strict=True))
    merged = find_centroids(Split(anchors, offsets), codes, weights, np.bincount(codes, weights), 1)
    return _Moments(clusters, replace(merged, scatter=merged.scatter + np.bincount(codes, within)))
