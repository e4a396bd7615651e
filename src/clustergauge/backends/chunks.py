"""What every backend offers for labelled points, and those primitives for a chunk of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import ChunkUnits
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.device import Device, DeviceArray
from clustergauge.kernels.distances import device_tiles, linear
from clustergauge.kernels.distances.centroids import Centroids, find_centroids, sum_spreads
from clustergauge.kernels.distances.device_tiles import (
    squared_norms,
    squares_between,
    unit_rows,
)
from clustergauge.kernels.distances.linear import PARALLEL
from clustergauge.kernels.distances.scaling import directions
from clustergauge.kernels.distances.squares import HighLowPair
from clustergauge.kernels.distances.tiles import DistanceProfile, Nearness
from clustergauge.kernels.matrices import stacked, take_rows
from clustergauge.kernels.pool import spans

Target: TypeAlias = Literal["rows", "centroids"]
RowFormula: TypeAlias = Callable[[Nearness, Array], Array]
"""A value for each row, from its nearness and the weight of its cluster."""


class Backend(Protocol):
    sizes: Array

    @property
    def centroids(self) -> Centroids: ...

    def spreads(self, centroids: Centroids) -> Array:
        """The sums of distances to the centroid, in its units. One centroid serves all rows."""

    def sum_by_cluster(self, formula: RowFormula, to: Target) -> Array: ...

    @property
    def needs_pairs(self) -> bool: ...

    def profile(self) -> DistanceProfile:
        """From a pass over all pairs, which later sums to "rows" do not repeat."""


class MeasuredRows(NamedTuple):
    """Some rows, with what a pass has found of them."""

    nearness: Nearness
    codes: Array
    weights: Array | None
    profile: DistanceProfile | None = None

    def sum_by_cluster(self, formula: RowFormula, cluster_sizes: Array) -> Array:
        sums = np.zeros(len(cluster_sizes))
        for span in spans(len(self.codes), max(sizes.CACHED_ENTRIES // 4, len(sums))):
            values = formula(self.nearness.take(span), cluster_sizes[self.codes[span]])
            weighted = values if self.weights is None else values * self.weights[span]
            sums += np.bincount(self.codes[span], weighted, len(sums))
        return sums


def suits_pruning(metric: Metric, n: int, k: int) -> bool:
    enough = n >= max(sizes.PRUNED_POINTS, sizes.BOUNDED_CLUSTER_ROWS * k)
    return metric.is_plain("euclidean") and enough and k > 2  # of two clusters, a row needs both


@dataclass(frozen=True, eq=False)
class ArrayChunk:
    values: Array
    codes: Array
    weights: Any  # an array; None will do where the chunk holds all the rows
    threads: int | None
    low: Array | None = None  # what rounding took from `values`, if they are directions
    number: int = 0  # among the chunks, so that each can have random numbers of its own

    def __len__(self) -> int:
        return len(self.codes)

    def __sizeof__(self) -> int:
        """Dask spills and assigns its results by this."""
        return int(self.values.nbytes + self.codes.nbytes + self.weights.nbytes)

    @classmethod
    def joined(cls, chunks: Sequence["ArrayChunk"]) -> "ArrayChunk":
        columns = zip(*((each.values, each.codes, each.amounts) for each in chunks), strict=True)
        values, codes, weights = map(stacked, columns)
        return cls(values, codes, weights, chunks[0].threads)

    @property
    def amounts(self) -> Array:
        return np.ones(len(self), np.int64) if self.weights is None else np.asarray(self.weights)

    def take(self, rows: Array | slice) -> "ArrayChunk":
        weights = None if self.weights is None else self.weights[rows]
        return ArrayChunk(take_rows(self.values, rows), self.codes[rows], weights, self.threads)

    def in_units(self, units: ChunkUnits) -> "ArrayChunk":
        if units.change_nothing:
            return self
        return replace(self, values=units.scaled(self.values - units.origin))

    def directions(self) -> tuple["ArrayChunk", Array]:
        (high, low), zero = directions(HighLowPair(self.values), self.threads)
        return replace(self, values=high, low=low), zero

    def centroids(self, codes: Array, sizes: Array) -> Centroids:
        return find_centroids(self._rows, codes, self.weights, sizes, self.threads)

    def spreads(self, codes: Array, centroids: Centroids) -> Array:
        return sum_spreads(self.values, codes, self.weights, centroids, self.threads)

    def nearness(self, centroids: Centroids, added: Array) -> Nearness:
        """Where a mean distance is the squared distance to a centroid, plus its `added`."""
        finish = (lambda squares, _: squares + added) if added.any() else lambda squares, _: squares
        return linear.to_centroids(self._rows, self.codes, centroids, finish, self.threads)

    @property
    def _rows(self) -> HighLowPair:
        return HighLowPair(self.values, self.low)


@dataclass(frozen=True, eq=False)
class DeviceChunk:
    device: Device
    rows: HighLowPair  # in float64
    codes: Array
    weights: Array

    def in_units(self, units: ChunkUnits) -> "DeviceChunk":
        moved = self.rows.high - self.device.send(units.origin)
        return replace(self, rows=HighLowPair(units.scaled(moved)))

    def directions(self) -> tuple["DeviceChunk", Array]:
        rows, zero = unit_rows(self.device, self.rows.high)
        return replace(self, rows=rows), zero

    def centroids(self, codes: Array, sizes: Array) -> Centroids:
        device, totals = self.device, sizes.astype(np.float64)
        # The heaviest row is the anchor, as it cannot lie far out among its cluster's weight.
        order = np.lexsort([-self.weights, codes])
        rows = device_tiles.take_rows(device, self.rows, device.send(order))
        groups = device.send(codes[order])
        firsts = device.send(np.searchsorted(codes[order], np.arange(len(sizes))))
        weights = device.send(self.weights[order].astype(np.float64))
        anchors = device.xp.take(rows.high, firsts, axis=0)
        differences = rows.minus(device_tiles.take_rows(device, HighLowPair(anchors), groups))
        offsets = device.group_sums(groups, differences * weights[:, None])
        offsets = offsets / device.send(totals[:, None])
        squares = squared_norms(device, differences - device.xp.take(offsets, groups, axis=0))
        scatter = device.group_sums(groups, squares * weights)
        anchors, offsets, scatter = (np.array(device.fetch(x)) for x in (anchors, offsets, scatter))
        return Centroids(totals, anchors, offsets, scatter)

    def spreads(self, codes: Array, centroids: Centroids) -> Array:
        distances = np.sqrt(self._squares_to_own(codes, centroids))
        return np.bincount(codes, distances * self.weights, len(centroids.sizes))

    def nearness(self, centroids: Centroids, added: Array) -> Nearness:
        found, own = Nearness.unknown(len(self.codes)), self.codes
        found.own[:] = (self._squares_to_own(own, centroids) + added[own]) * centroids.sizes[own]
        device, xp, codes = self.device, self.device.xp, self.device.send(own)
        for some in spans(len(added), sizes.DEVICE_ENTRIES // max(self.rows.high.shape)):
            centres = self._send(centroids.centres.take(some))
            means = squares_between(device, self.rows, centres) + device.send(added[some])
            is_own = codes[:, None] == device.arange(some.stop - some.start) + some.start
            least = device.fetch(xp.min(xp.where(is_own, np.inf, means), axis=1))
            np.minimum(found.other, least, out=found.other)
        return found

    def _squares_to_own(self, codes: Array, centroids: Centroids) -> Array:
        clusters, own = np.unique(codes, return_inverse=True)
        centres = self._send(centroids.centres.take(clusters))
        differences: DeviceArray = self.rows.minus(
            device_tiles.take_rows(self.device, centres, self.device.send(own))
        )
        return self.device.fetch(squared_norms(self.device, differences))

    def _send(self, rows: HighLowPair) -> HighLowPair:
        return HighLowPair(*(self.device.send(part) for part in rows if part is not None))


Chunk: TypeAlias = ArrayChunk | DeviceChunk
MapReduce: TypeAlias = Callable[[Callable[[Any], Any], Callable[[list[Any]], Any]], Any]
"""Works on each part where it lies, combines the results, and fetches only the last."""

add_up = partial(reduce, np.add)


@dataclass(eq=False)
class ChunkedPoints:
    """The backend of points that stay where they are, in Dask or on a device."""

    sizes: Array
    units: ChunkUnits
    metric: Metric
    over_chunks: MapReduce
    # Gives `MeasuredRows`. It may prune by the centroids; without any, it finds the profile too.
    pair_pass: Callable[[Callable[[], Centroids] | None], MapReduce]
    on_device: bool = False
    _over_measured: MapReduce | None = None

    @cached_property
    def centroids(self) -> Centroids:
        found: Centroids = self.over_chunks_in_units(_moments, _merge).centroids
        return replace(found, exponent=self.units.exponent)

    def spreads(self, centroids: Centroids) -> Array:
        return np.asarray(self.over_chunks_in_units(partial(spreads, centroids), add_up))

    def sum_by_cluster(self, formula: RowFormula, to: Target) -> Array:
        add = partial(MeasuredRows.sum_by_cluster, formula=formula, cluster_sizes=self.sizes)
        if to == "centroids":
            measure = self._in_units(partial(to_centroids, self.centroids))
        elif self._over_measured or self.needs_pairs:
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

    @property
    def needs_pairs(self) -> bool:
        """Whether finding every row's nearness still takes a pass over pairs."""
        return not (self._over_measured or self.metric.is_plain("cosine", "sqeuclidean"))

    def as_euclidean(self) -> "ChunkedPoints | None":
        """The rows after any linear map that makes them Euclidean. Do not call its `pair_pass`."""
        self.metric.check_width(len(self.units.origin))
        if self.on_device or (matrix := self.metric.linear_map()) is None:
            return self if self.metric.is_plain("euclidean") and not self.on_device else None
        move = partial(_mapped, self.units, self.centroids.anchors[0], matrix / abs(matrix).max())

        def over_chunks(work: Callable[[Any], Any], combine: Callable[[list[Any]], Any]) -> Any:
            return self.over_chunks(partial(move, work), combine)

        units = ChunkUnits(np.zeros(len(matrix)), 0)
        return replace(self, units=units, metric=Metric(), over_chunks=over_chunks)

    def over_chunks_in_units(self, work: Callable[[Any], Any], combine: Callable[..., Any]) -> Any:
        return self.over_chunks(self._in_units(work), combine)

    def _in_units(self, work: Callable[[Chunk], Any]) -> Callable[[Chunk], Any]:
        return partial(_in_units, self.units, work)


def spreads(centroids: Centroids, chunk: Chunk) -> Array:
    codes = chunk.codes if len(centroids.sizes) > 1 else np.zeros_like(chunk.codes)
    return chunk.spreads(codes, centroids)


def to_centroids(centroids: Centroids, chunk: Chunk) -> Nearness:
    own, other, neighbour = chunk.nearness(centroids, np.zeros(len(centroids.sizes)))
    return Nearness(np.sqrt(own / centroids.sizes[chunk.codes]), np.sqrt(other), neighbour)


def squared_euclidean(centroids: Centroids, chunk: Chunk) -> Nearness:
    return chunk.nearness(centroids, centroids.variances)


def _cosine(centroids: Centroids, chunk: Chunk) -> Nearness:
    directions, zero = chunk.directions()
    found, own_sizes = squared_euclidean(centroids, directions), centroids.sizes[chunk.codes]
    own, other = np.where(zero, own_sizes - 1, found.own / 2), (found.other + zero) / 2
    own[own < PARALLEL * own_sizes] = other[other < PARALLEL] = 0
    return Nearness(own, other, found.neighbour)


def _in_units(units: ChunkUnits, work: Callable[[Chunk], Any], chunk: Chunk) -> Any:
    return work(chunk.in_units(units))


def _mapped(
    units: ChunkUnits, origin: Array, matrix: Array, work: Callable[[Chunk], Any], chunk: ArrayChunk
) -> Any:
    offsets = chunk.in_units(units).values - origin
    return work(replace(chunk, values=offsets @ matrix if matrix.ndim == 2 else offsets * matrix))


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
    """A row of zeros is further from the others than the origin is, so it adds to the scatter."""
    directions, zero = chunk.directions()
    clusters, centroids = moments = _moments(directions)
    np.add.at(centroids.scatter, np.searchsorted(clusters, chunk.codes[zero]), chunk.weights[zero])
    return moments


def _merge(parts: list[_Moments]) -> _Moments:
    """A cluster's scatter is that within its parts plus that between them, so nothing cancels."""
    clusters, codes = np.unique(np.concatenate([p.clusters for p in parts]), return_inverse=True)
    fields = ((c.sizes, c.anchors, c.offsets, c.scatter) for _, c in parts)
    weights, anchors, offsets, within = map(np.concatenate, zip(*fields, strict=True))
    merged = find_centroids(
        HighLowPair(anchors, offsets), codes, weights, np.bincount(codes, weights), 1
    )
    return _Moments(clusters, replace(merged, scatter=merged.scatter + np.bincount(codes, within)))
