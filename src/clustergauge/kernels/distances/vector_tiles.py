"""Compiled tiles for dense rows: from their differences, or from matrix products."""

from typing import Any

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.products import TRUSTED_ALONE, TRUSTED_IN_SUM, is_one_sum
from clustergauge.kernels.distances.tiles import DistanceProfile, Profiling, Runs, Tile, TileSums
from clustergauge.kernels.matrices import as_kernel_input, row_spans

_NO_CODES = np.zeros(0, np.int64)

# Smaller coordinates count as 0, since their products would be subnormal, and slow.
_NEGLIGIBLE = {4: 2.0**-62, 8: 2.0**-500}


class VectorTiles:
    """Euclidean or Manhattan distances between dense rows, from their differences."""

    symmetric = True

    def __init__(self, values: Array, weights: Array | None, manhattan: bool) -> None:
        self._values, self._manhattan = as_kernel_input(self._prepared(values)), manhattan
        self._ones = as_kernel_input(np.ones(len(values)))
        self._weights = self._ones if weights is None else as_kernel_input(weights, np.float64)
        self.seconds_per_pair = 4e-10 + 5e-12 * values.shape[1] * self._values.itemsize
        # Wide rows get smaller tiles, so that each ends soon after Ctrl-C.
        self.panel = min(sizes.COMPILED_PANEL, max(int(0.2 / self.seconds_per_pair**0.5), 64))

    def sums(self, tile: Tile) -> TileSums:
        return self._sums(tile, self._weights)

    def distances(self, sources: Array, targets: Array) -> Array:
        tile = Tile(Runs(sources, np.arange(len(sources))), Runs(targets))
        return self._sums(tile, self._ones).forward

    def _prepared(self, values: Array) -> Array:
        return _widened_if_tiny(values)

    def _sums(self, tile: Tile, weights: Array) -> TileSums:
        return _by_differences(tile, self._values, weights, self._manhattan)


class ProductTiles(VectorTiles):
    """Euclidean distances between wide rows, from products in the rows' own precision."""

    def __init__(self, values: Array, weights: Array | None) -> None:
        super().__init__(values, weights, manhattan=False)
        self._even = weights is None or weights.min() == weights.max()
        self.seconds_per_pair = (4e-10 + self.seconds_per_pair) / 2

    def _prepared(self, values: Array) -> Array:
        return values  # the kernel doubts what is too small for float32

    def _sums(self, tile: Tile, weights: Array) -> TileSums:
        values = self._values
        is_summed = self._even and is_one_sum(tile)
        trusted = (TRUSTED_IN_SUM if is_summed else TRUSTED_ALONE)[values.itemsize]
        tiny, huge = _NEGLIGIBLE[values.itemsize], np.finfo(values.dtype).max / 8
        limits = as_kernel_input(
            np.array([trusted, tiny, (tiny * 2.0**32) ** 2, huge], values.dtype)
        )
        if (found := _run(tile, values, weights, False, limits)) is not None:
            return found
        rows, tile = _on_its_own(tile)
        return _by_differences(
            tile, as_kernel_input(_widened_if_tiny(values[rows])), as_kernel_input(weights[rows])
        )


def _by_differences(tile: Tile, values: Array, weights: Array, manhattan: bool = False) -> TileSums:
    found = _run(tile, values, weights, manhattan, None)
    assert found is not None
    return found


def _run(
    tile: Tile, values: Array, weights: Array, manhattan: bool, limits: Array | None
) -> TileSums | None:
    """None if the kernel gave up."""
    from clustergauge.kernels.distances.compiled.tiles import sum_tile

    sources, targets = tile.sources, tile.targets
    slots = np.arange(len(sources.starts))[:, None] if tile.slots is None else tile.slots
    codes, shift = tile.profiling or (_NO_CODES, 0.0)
    forward = np.zeros((tile.slot_count or len(slots), len(targets.rows)))
    mirrored = np.zeros((len(targets.starts) if tile.mirror else 0, len(sources.rows)))
    indices = (as_kernel_input(each, np.int64) for each in (*sources, *targets, slots, codes))
    rest: list[Any] = [*indices, shift, manhattan, limits, tile.diagonal, forward, mirrored]
    lanes = sum_tile(values, weights, *rest)
    if not len(lanes):
        return None
    profile = None
    if tile.profiling is not None:
        extremes = float(lanes[0].min()), float(lanes[1].max())
        profile = DistanceProfile(shift, *extremes, *lanes[2:].sum(axis=1).tolist())
    if tile.diagonal:
        return TileSums(forward + mirrored, None, profile)
    return TileSums(forward, mirrored if tile.mirror else None, profile)


def _on_its_own(tile: Tile) -> tuple[Array, Tile]:
    """The rows that a tile reads, and the same tile for a matrix of those rows alone."""
    rows, count = tile.sources.rows, len(tile.sources.rows)
    sources = targets = tile.sources._replace(rows=np.arange(count))
    if not tile.diagonal:
        rows = np.concatenate([rows, tile.targets.rows])
        targets = tile.targets._replace(rows=np.arange(count, len(rows)))
    profiling = tile.profiling and Profiling(tile.profiling.codes[rows], tile.profiling.shift)
    return rows, tile._replace(sources=sources, targets=targets, profiling=profiling)


def _widened_if_tiny(values: Array) -> Array:
    """In float32, the square of a gap between very small numbers would be 0."""
    if values.dtype == np.float32:
        for span in row_spans(values):
            part = np.abs(values[span])
            if np.count_nonzero(part < 2.0**-36) > np.count_nonzero(part == 0):
                return values.astype(np.float64)
    return values
