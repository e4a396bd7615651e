"""A chunk of the scored rows on a device. Their codes and weights are in memory."""

from dataclasses import dataclass, replace

import numpy as np

from clustergauge.inputs.units import Units
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.device import Device, DeviceArray
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.device_tiles import (
    squared_norms,
    squares_between,
    take_rows,
    unit_rows,
)
from clustergauge.kernels.distances.nearness import Nearness
from clustergauge.kernels.distances.squares import Split
from clustergauge.kernels.pool import spans


@dataclass(frozen=True, eq=False)
class DeviceChunk:
    device: Device
    rows: Split  # in float64
    codes: Array
    weights: Array

    def in_units(self, units: Units) -> "DeviceChunk":
        moved = self.rows.high - self.device.send(units.origin)
        return replace(self, rows=Split(units.scaled(moved)))

    def directions(self) -> tuple["DeviceChunk", Array]:
        rows, zero = unit_rows(self.device, self.rows.high)
        return replace(self, rows=rows), zero

    def centroids(self, codes: Array, sizes: Array) -> Centroids:
        device, totals = self.device, sizes.astype(np.float64)
        # The heaviest row is the anchor, as it cannot lie far out among its cluster's weight.
        order = np.lexsort([-self.weights, codes])
        rows, groups = take_rows(device, self.rows, device.send(order)), device.send(codes[order])
        firsts = device.send(np.searchsorted(codes[order], np.arange(len(sizes))))
        weights = device.send(self.weights[order].astype(np.float64))
        anchors = device.xp.take(rows.high, firsts, axis=0)
        differences = rows.minus(take_rows(device, Split(anchors), groups))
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
            take_rows(self.device, centres, self.device.send(own))
        )
        return self.device.fetch(squared_norms(self.device, differences))

    def _send(self, rows: Split) -> Split:
        return Split(*(self.device.send(part) for part in rows if part is not None))
