"""Euclidean distances among dense rows, by one NumPy product for each block."""

from dataclasses import dataclass, replace

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances import blocks
from clustergauge.kernels.distances.squares import TRUSTED, Frame, HighLowPair, typical_row
from clustergauge.kernels.distances.tiles import BlockTiles, Tile, TileSums
from clustergauge.kernels.matrices import row_width, squared_norms, take_rows

# Keyed by a float's bytes. |x|² + |y|² - 2xy is trusted above a share of |x|² + |y|², which leaves
# an entry 12 good digits in float64, and over 6 in float32.
TRUSTED_ALONE = {4: 1 / 4, 8: 1 / 256}
# An entry that is small beside the norms is as small beside the mean distance to the sources, if
# they are one cluster and have the same weight. Their sum then keeps as many digits with less.
TRUSTED_IN_SUM = {4: 1 / 16, 8: 1 / 256}

_DOUBTFUL_SHARE = 64  # past one entry in so many, a more careful method takes the block


def is_one_sum(tile: Tile) -> bool:
    """Whether each of its sums is over one cluster."""
    is_one_run = len(tile.sources.starts) == 1 and len(tile.sources.rows) > 1
    return is_one_run and tile.profiling is None and (tile.one_cluster or not tile.mirror)


def seconds_per_pair(values: Array) -> float:
    is_single = _keeps_single(values)
    return (2.4e-9 + 4e-11 * row_width(values)) / (2 if is_single else 1)


def _keeps_single(values: Array) -> bool:
    return values.dtype == np.float32 and values.shape[1] >= sizes.PRODUCT_COLUMNS


@dataclass(frozen=True, eq=False, kw_only=True)
class NumpyTiles(BlockTiles):
    """Sums of distances between wide rows are found in the rows' own precision."""

    values: Array

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> BlockTiles:
        block = _block(values, np.float64, TRUSTED, blocks.euclidean(HighLowPair(values)))
        settings = block, weights, seconds_per_pair(values), True, True
        is_even = weights is None or weights.min() == weights.max()
        if _keeps_single(values) and is_even:
            return cls(*settings, values=values)
        return BlockTiles(*settings)

    def sums(self, tile: Tile) -> TileSums:
        if tile.profiling is not None:
            return super().sums(tile)
        trusted = (TRUSTED_IN_SUM if is_one_sum(tile) else TRUSTED_ALONE)[4]
        single = replace(self, block=_block(self.values, np.float32, trusted, self.block))
        return BlockTiles.sums(single, tile)


def _block(values: Array, dtype: type, trusted: float, careful: blocks.Block) -> blocks.Block:
    # Between these, squares neither lose digits nor overflow.
    least, most = np.finfo(dtype).tiny * 2.0**40, np.finfo(dtype).max / 8

    def block(sources: Array, targets: Array) -> Array:
        down = take_rows(values, sources)
        across = down if targets is sources else take_rows(values, targets)
        frame = Frame(typical_row(down).astype(dtype), 1, dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            left, right = frame.left(down), frame.right(across)
        if not max(left[:, -2].max(), right[:, -1].max()) < most:
            return careful(sources, targets)
        squares: Array = left @ right.T
        # Where a result is small, the two norms are nearly equal, so one stands for both.
        floors = 2 * trusted * right[:, -1] + least
        if (squares.min(axis=0) <= floors).any():
            doubtful = np.flatnonzero(squares <= floors)
            if len(doubtful) > len(sources) + squares.size // _DOUBTFUL_SHARE:
                return careful(sources, targets)
            rows, columns = np.divmod(doubtful, len(targets))
            gaps = np.subtract(down[rows], across[columns], dtype=np.float64)
            squares[rows, columns] = 0
            np.sqrt(squares, out=squares)[rows, columns] = np.sqrt(squared_norms(gaps))
            return squares
        return np.sqrt(squares, out=squares)

    return block
