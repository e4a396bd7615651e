"""Squared Euclidean distances by matrix products, without their cancellation."""

from typing import NamedTuple

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.matrices import Matrix, dense, is_sparse, row_width, squared_norms
from clustergauge.kernels.pool import spans

# |x|² + |y|² - 2xy is off by a few epsilons of |x|² + |y|². Above this share of that sum, the
# result still has 11 good digits.
TRUSTED = 1e-4


class Split(NamedTuple):
    """Rows that equal `high + low`, kept apart because their sum would lose digits.

    If they are sparse, both parts store the same entries.
    """

    high: Matrix
    low: Matrix | None = None

    def take(self, rows: Array | slice | int) -> "Split":
        return Split(self.high[rows], None if self.low is None else self.low[rows])

    def minus(self, other: "Split") -> Matrix:
        difference = self.high - other.high
        if self.low is not None:
            difference += self.low
        if other.low is not None:
            difference -= other.low
        return difference

    def rounded(self) -> Matrix:
        return self.high if self.low is None else self.high + self.low


def typical_row(values: Array) -> Array:
    """The median of a few rows. Each entry is one of its column's, so whole numbers stay whole."""
    some = values[:: -(-len(values) // 9)]
    return np.sort(some, axis=0)[len(some) // 2]  # type: ignore[no-any-return]


class Landmarks:
    """Rows made ready for measuring many others against."""

    def __init__(self, rows: Split) -> None:
        self._rows = Split(rows.high.astype(np.float64, copy=False), rows.low)
        # Measuring from among the rows keeps the norms small. Sparse rows would fill up.
        self._centre = None if is_sparse(rows.high) else Split(typical_row(self._rows.high))
        centred = self._centred(self._rows)
        self._norms = squared_norms(centred)
        self._factors = -2 * (centred.T.tocsr() if is_sparse(centred) else centred.T)

    def squares_from(self, rows: Split) -> Array:
        """The squared distance from each of `rows` (down) to each landmark (across)."""
        centred = self._centred(rows)
        norms = squared_norms(centred)
        squares = dense(centred @ self._factors)
        squares += norms[:, None]
        squares += self._norms
        # Where the result is small, the two norms are nearly equal, so one stands for both.
        doubtful = np.flatnonzero(squares <= 2 * TRUSTED * norms[:, None])
        down, across = np.divmod(doubtful, squares.shape[1])
        squares[down, across] = self._by_differences(rows, down, across)
        return squares

    def squares_to_own(self, rows: Split, own: Array) -> Array:
        """The squared distance from each row i to landmark `own[i]`."""
        everyone = np.arange(len(own))
        if self._centre is not None:
            return self._by_differences(rows, everyone, own)
        entries = rows.rounded().tocoo()
        norms = np.bincount(entries.row, entries.data**2, len(own))
        squares: Array = norms + self._norms[own]
        if entries.nnz:
            products = entries.data * self._factors[entries.col, own[entries.row]]
            squares += np.bincount(entries.row, products, len(own))
        doubtful = everyone[squares <= 2 * TRUSTED * norms]
        squares[doubtful] = self._by_differences(rows, doubtful, own[doubtful])
        return squares

    def _centred(self, rows: Split) -> Matrix:
        return rows.rounded() if self._centre is None else rows.minus(self._centre)

    def _by_differences(self, rows: Split, down: Array, across: Array) -> Array:
        squares = np.empty(len(down))
        width = row_width(rows.high) + row_width(self._rows.high)
        for part in spans(len(down), sizes.TASK_COORDINATES // (8 * width)):
            squares[part] = squared_norms(
                rows.take(down[part]).minus(self._rows.take(across[part]))
            )
        return squares
