"""Euclidean distances among a few thousand dense rows, by one NumPy product for each block."""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.distances import blocks
from clustergauge.kernels.distances.squares import TRUSTED, HighLowPair, typical_row
from clustergauge.kernels.matrices import Matrix, is_sparse, squared_norms

_DOUBTFUL_SHARE = 64  # past one entry in so many, a block is measured from among its own rows
_MOST_ENTRIES = 1 << 20  # the rows are copied


def suits(values: Matrix) -> bool:
    return not is_sparse(values) and values.size <= _MOST_ENTRIES


def euclidean(values: Array) -> blocks.Block:
    """It keeps the rows twice, as [x, |x|², 1] and [-2y, 1, |y|²], whose product is |x - y|²."""
    width, careful = values.shape[1], blocks.euclidean(HighLowPair(values))
    centred = np.subtract(values, typical_row(values), dtype=np.float64)
    norms = squared_norms(centred)
    # Small whole numbers, such as counts and pixels, are multiplied exactly in float32.
    exact = norms.max() < 2**22 and np.array_equal(values, np.rint(values))
    left, right = np.ones((2, len(values), width + 2), np.float32 if exact else np.float64)
    left[:, :width], left[:, width], right[:, width + 1] = centred, norms, norms
    np.multiply(left[:, :width], -2, out=right[:, :width])

    def block(sources: Array, targets: Array) -> Array:
        squares: Array = left[sources] @ right[targets].T
        if exact:
            return np.sqrt(squares, dtype=np.float64)
        # Where a result is small, the two norms are nearly equal, so one stands for both.
        doubtful = np.flatnonzero(squares <= 2 * TRUSTED * norms[targets])
        if len(doubtful) > len(sources) + squares.size // max(_DOUBTFUL_SHARE, width // 4):
            return careful(sources, targets)
        down, across = np.divmod(doubtful, len(targets))
        gaps = np.subtract(values[sources[down]], values[targets[across]], dtype=np.float64)
        squares[down, across] = squared_norms(gaps)
        distances: Array = np.sqrt(squares, out=squares)
        return distances

    return block
