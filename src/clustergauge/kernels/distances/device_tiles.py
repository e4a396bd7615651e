"""Distances on a device, in 64-bit floats. Only their sums are fetched."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.device import Device, DeviceArray
from clustergauge.kernels.distances.squares import TRUSTED, HighLowPair, product_error
from clustergauge.kernels.distances.tiles import DistanceProfile, Runs, Tile, TileSums
from clustergauge.kernels.pool import spans


def take_rows(device: Device, rows: HighLowPair, indexes: DeviceArray) -> HighLowPair:
    return HighLowPair(
        *(part if part is None else device.xp.take(part, indexes, axis=0) for part in rows)
    )


def squared_norms(device: Device, rows: DeviceArray) -> DeviceArray:
    return device.xp.sum(rows * rows, axis=1)


def squares_between(device: Device, down: HighLowPair, across: HighLowPair) -> DeviceArray:
    """As `Landmarks.squares_from`: by a matrix product, and by differences where that cancels."""
    xp, (count, width) = device.xp, across.high.shape
    some = across.high[:: -(-count // 9), :]
    centre = HighLowPair(xp.sort(some, axis=0)[some.shape[0] // 2, :])
    first, second = down.minus(centre), across.minus(centre)
    norms = squared_norms(device, first)[:, None]
    squares = first @ (-2 * second.T) + norms + squared_norms(device, second)
    doubtful = xp.reshape(squares <= 2 * TRUSTED * norms, (-1,))
    (indexes,) = xp.nonzero(doubtful)
    if not indexes.shape[0]:
        return squares

    def by_differences(part: DeviceArray) -> DeviceArray:
        ends = take_rows(device, down, part // count), take_rows(device, across, part % count)
        return squared_norms(device, ends[0].minus(ends[1]))

    parts = spans(indexes.shape[0], sizes.DEVICE_ENTRIES // width)
    exact = xp.concat([by_differences(indexes[part]) for part in parts])
    # The standard cannot write to chosen indexes, so each reads its own entry instead.
    numbers = xp.clip(xp.cumulative_sum(xp.astype(doubtful, xp.int64)) - 1, min=0)
    fixed = xp.where(doubtful, xp.take(exact, numbers), xp.reshape(squares, (-1,)))
    return xp.reshape(fixed, squares.shape)


def gaps_between(
    device: Device, down: DeviceArray, across: DeviceArray, combine: Callable[..., DeviceArray]
) -> DeviceArray:
    """The absolute differences of each pair's coordinates, combined by a sum or a maximum."""
    xp = device.xp
    parts = spans(down.shape[0], sizes.DEVICE_ENTRIES // math.prod(across.shape))
    return xp.concat([combine(xp.abs(down[part, None, :] - across), axis=2) for part in parts])


def unit_rows(device: Device, rows: DeviceArray) -> tuple[HighLowPair, Array]:
    """The rows at length 1, with their rounding errors, and a mask of the zero rows."""
    xp = device.xp
    largest = device.fetch(xp.max(xp.abs(rows), axis=1))
    rows = rows / device.send(np.ldexp(0.5, np.frexp(largest)[1]))[:, None]
    squares = squared_norms(device, rows)
    factors = 1 / xp.sqrt(xp.where(squares > 0, squares, 1.0))[:, None]
    return HighLowPair(rows * factors, product_error(rows, factors)), largest == 0


@dataclass(frozen=True, eq=False)
class DeviceTiles:
    """As `BlockTiles`, for a `block(sources, targets)` that stays on the device."""

    device: Device
    block: Callable[[Array, Array], DeviceArray]
    weights: Array
    symmetric = True
    seconds_per_pair = 0.0  # no forecast

    @property
    def panel(self) -> int:
        return sizes.DEVICE_PANEL

    def sums(self, tile: Tile) -> TileSums:
        device, sources, targets = self.device, tile.sources, tile.targets
        distances = self.block(sources.rows, targets.rows)
        same_row = device.send(sources.rows)[:, None] == device.send(targets.rows)
        profile = None if tile.profiling is None else self._profile(tile, distances, same_row)
        copies = device.send(1 - 1 / self.weights[targets.rows])
        distances = device.xp.where(same_row, distances * copies, distances)
        both_ways = tile.mirror and not tile.diagonal
        mirrored = self._run_sums(targets, distances.T) if both_ways else None
        return TileSums(self._run_sums(sources, distances), mirrored, profile)

    def distances(self, sources: Array, targets: Array) -> Array:
        return self.device.fetch(self.block(sources, targets))

    def _run_sums(self, runs: Runs, distances: DeviceArray) -> Array:
        device = self.device
        run_of = np.searchsorted(runs.starts, np.arange(len(runs.rows)), "right") - 1
        inside = device.arange(len(runs.starts))[:, None] == device.send(run_of)
        return device.fetch(device.xp.where(inside, self._weights(runs), 0.0) @ distances)

    def _profile(
        self, tile: Tile, distances: DeviceArray, same_row: DeviceArray
    ) -> DistanceProfile:
        assert tile.profiling is not None
        device, xp, (codes, shift) = self.device, self.device.xp, tile.profiling
        down, across = self._weights(tile.sources)[:, None], self._weights(tile.targets)
        pairs = down * xp.where(same_row, across - 1, across)
        pairs = pairs if tile.mirror and not tile.diagonal else pairs / 2
        together = device.send(codes[tile.sources.rows, None]) == device.send(
            codes[tile.targets.rows]
        )
        excess = distances - shift
        weighted = pairs * excess
        return DistanceProfile(
            shift,
            float(xp.min(xp.where(together, math.inf, distances))),
            float(xp.max(xp.where(together & (pairs > 0), distances, 0.0))),
            float(xp.sum(xp.where(together, weighted, 0.0))),
            float(xp.sum(xp.where(together, 0.0, weighted))),
            float(xp.sum(weighted * excess)),
        )

    def _weights(self, runs: Runs) -> DeviceArray:
        return self.device.send(self.weights[runs.rows].astype(np.float64))
