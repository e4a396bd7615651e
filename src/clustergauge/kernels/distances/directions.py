"""Rows as unit vectors, with the digits that tell nearly parallel rows apart."""

from collections.abc import Callable

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.double_double import over, plus, summable, tidied, times
from clustergauge.kernels.distances.squares import Split
from clustergauge.kernels.matrices import is_sparse
from clustergauge.kernels.pool import in_order, spans

# The cosine distance that centring or weighing can leave between parallel rows.
LEFT_BETWEEN_PARALLELS = 1e-58


def directions(
    rows: Split, threads: int | None, weights: Array | None = None, centre: bool = False
) -> tuple[Split, Array]:
    """The rows at length 1, and a mask of the rows of zeros.

    Dense rows may have `weights` for their columns, and may first lose their own mean.
    """
    if is_sparse(rows.high):
        return _sparse_directions(rows)
    n, width = rows.high.shape
    high, low = np.empty((n, width)), np.empty((n, width))
    shares = np.ones(width) if weights is None else weights / weights.max()

    def fill(span: slice) -> Array:
        part = _below_one(rows.take(span))
        if centre:
            part = _centred(part, shares)
        if weights is not None:
            part = times(part, np.sqrt(shares))
        part = _below_one(tidied(part))
        largest = np.abs(part.high).max(axis=1, keepdims=True)
        high[span], low[span] = _unit(part, largest, lambda terms: terms.sum(axis=1, keepdims=True))
        return np.equal(largest[:, 0], 0)  # type: ignore[no-any-return]

    # NumPy's working arrays must stay in the cache.
    tasks = spans(n, sizes.TASK_COORDINATES // (64 * width))
    return Split(high, low), np.concatenate(list(in_order(fill, tasks, threads)))


def _sparse_directions(rows: Split) -> tuple[Split, Array]:
    matrix = rows.high
    row_of = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    largest, exponents = np.frexp(abs(matrix).max(axis=1).toarray().ravel())
    entries = Split(np.ldexp(matrix.data, -exponents[row_of]))
    parts = _unit(entries, largest[row_of], lambda terms: np.bincount(row_of, terms)[row_of])
    pattern = matrix.indices, matrix.indptr
    return Split(*(type(matrix)((part, *pattern), matrix.shape) for part in parts)), largest == 0


def _below_one(rows: Split) -> Split:
    exponents = -np.frexp(np.abs(rows.high).max(axis=1, keepdims=True))[1]
    return Split(*(np.ldexp(part, exponents, dtype=float) for part in rows if part is not None))


def _centred(rows: Split, shares: Array) -> Split:
    # Less one of its own entries, a constant row is exactly 0.
    own = [int(shares.argmax())]
    centred = plus(rows, -rows.high[:, own])
    if rows.low is not None:
        centred = plus(tidied(centred), -rows.low[:, own])
    centred = _below_one(tidied(centred))
    for _ in range(2):  # the second round removes what rounding left of the mean
        coarse, rest = summable(times(centred, shares), 2 * len(shares))
        centred = plus(centred, -(coarse.sum(axis=1) + rest.sum(axis=1))[:, None] / shares.sum())
    return centred


def _unit(entries: Split, largest: Array, row_sums: Callable[[Array], Array]) -> Split:
    # Divided by their largest entries, parallel rows become equal to the last bit.
    ratios = over(entries, np.where(largest > 0, largest, 1))
    high, low = times(ratios, 1 / np.sqrt(np.maximum(row_sums(ratios.high**2), 1)))
    coarse, rest = summable(times(Split(high, 2 * np.asarray(low)), high), 1)
    excess = (row_sums(coarse) - 1) + row_sums(rest)  # of the squared length
    return Split(high, low - high * excess / 2)
