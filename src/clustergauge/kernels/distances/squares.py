"""Squared Euclidean distances by matrix products, with twice a float's digits where needed."""

from typing import Any, NamedTuple

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.matrices import Matrix, dense, is_sparse, row_width, squared_norms
from clustergauge.kernels.pool import spans

# |x|² + |y|² - 2xy is off by a few epsilons of |x|² + |y|². Above this share of that sum, the
# result still has 11 good digits.
TRUSTED = 1e-4


class HighLowPair(NamedTuple):
    """Rows that equal `high + low`, kept apart because their sum would lose digits.

    If they are sparse, both parts store the same entries.
    """

    high: Matrix
    low: Matrix | None = None

    def take(self, rows: Array | slice | int) -> "HighLowPair":
        return HighLowPair(self.high[rows], None if self.low is None else self.low[rows])

    def minus(self, other: "HighLowPair") -> Matrix:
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

    def __init__(self, rows: HighLowPair) -> None:
        self._rows = HighLowPair(rows.high.astype(np.float64, copy=False), rows.low)
        # Measuring from among the rows keeps the norms small. Sparse rows would fill up.
        self._centre = None if is_sparse(rows.high) else HighLowPair(typical_row(self._rows.high))
        centred = self._centred(self._rows)
        self._norms = squared_norms(centred)
        self._factors = -2 * (centred.T.tocsr() if is_sparse(centred) else centred.T)

    def squares_from(self, rows: HighLowPair) -> Array:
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

    def squares_to_own(self, rows: Matrix, own: Array) -> Array:
        """The squared distance from each sparse row i to landmark `own[i]`."""
        entries = rows.tocoo()
        norms = np.bincount(entries.row, entries.data**2, len(own))
        squares: Array = norms + self._norms[own]
        if entries.nnz:
            products = entries.data * self._factors[entries.col, own[entries.row]]
            squares += np.bincount(entries.row, products, len(own))
        doubtful = np.flatnonzero(squares <= 2 * TRUSTED * norms)
        squares[doubtful] = self._by_differences(HighLowPair(rows), doubtful, own[doubtful])
        return squares

    def _centred(self, rows: HighLowPair) -> Matrix:
        return rows.rounded() if self._centre is None else rows.minus(self._centre)

    def _by_differences(self, rows: HighLowPair, down: Array, across: Array) -> Array:
        squares = np.empty(len(down))
        width = row_width(rows.high) + row_width(self._rows.high)
        for part in spans(len(down), sizes.TASK_COORDINATES // (8 * width)):
            squares[part] = squared_norms(
                rows.take(down[part]).minus(self._rows.take(across[part]))
            )
        return squares


class Frame(NamedTuple):
    """Rows as [x, |x|², 1] and as [-2y, 1, |y|²], left and right, whose product is |x - y|².

    It is off by a few roundings of |x|² + |y|², so dense rows are taken from a centre among them.
    """

    centre: Array | None
    unit: float
    dtype: Any

    def left(self, rows: Matrix) -> Matrix:
        if self.centre is None:
            from scipy.sparse import hstack

            rows = rows.astype(float) / self.unit
            ends = np.column_stack([squared_norms(rows), np.ones(rows.shape[0])])
            return hstack([rows, ends], format="csr")
        extended = np.empty((len(rows), len(self.centre) + 2), self.dtype)
        for span in spans(len(rows), sizes.CACHED_ENTRIES // len(self.centre)):
            offsets = rows[span] - self.centre
            if self.unit != 1:
                offsets *= 1 / self.unit
            extended[span, :-2] = offsets = offsets.astype(self.dtype, copy=False)
            extended[span, -2], extended[span, -1] = squared_norms(offsets), 1
        return extended

    def right(self, rows: Matrix) -> Matrix:
        extended = self.left(rows)
        factors = np.array([-2] * (extended.shape[1] - 2) + [1, 1], self.dtype)
        order = [*range(len(factors) - 2), -1, -2]
        if is_sparse(extended):
            return (extended[:, order] * factors).tocsr()
        return extended.take(order, axis=1) * factors


# Arithmetic on a `HighLowPair`, which has twice the digits of a float.


def product_error(first: Array, second: Array) -> Array:
    """What rounding takes from `first * second`, exactly. Dekker (1971)."""

    def halves(value: Array) -> tuple[Array, Array]:
        spread = value * (2**27 + 1)
        high = spread - (spread - value)
        return high, value - high

    (a, b), (c, d) = halves(first), halves(second)
    return (a * c - first * second) + a * d + b * c + b * d  # type: ignore[no-any-return]


def plus(number: HighLowPair, term: Array) -> HighLowPair:
    high = number.high + term
    taken = high - number.high
    error = (number.high - (high - taken)) + (term - taken)
    return HighLowPair(high, error if number.low is None else error + number.low)


def times(number: HighLowPair, factor: Array) -> HighLowPair:
    error = product_error(number.high, factor)
    return HighLowPair(
        number.high * factor, error if number.low is None else error + number.low * factor
    )


def over(number: HighLowPair, divisor: Array) -> HighLowPair:
    high = number.high / divisor
    remainder = (number.high - high * divisor) - product_error(high, divisor)
    return HighLowPair(
        high, (remainder if number.low is None else remainder + number.low) / divisor
    )


def tidied(number: HighLowPair) -> HighLowPair:
    """With all that it can hold in the high part."""
    return number if number.low is None else plus(HighLowPair(number.high), number.low)


def summable(terms: HighLowPair, bound: float) -> tuple[Array, Array]:
    """Coarse parts whose sums below `bound` are exact in any order, and the tiny rest."""
    coarse = (terms.high + 4 * bound) - 4 * bound
    return coarse, (terms.high - coarse) + (0 if terms.low is None else terms.low)
