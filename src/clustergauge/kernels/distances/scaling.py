"""Rows made ready for a metric: as unit vectors, or over the scales of their columns."""

from collections.abc import Callable

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.squares import (
    HighLowPair,
    over,
    plus,
    product_error,
    summable,
    tidied,
    times,
)
from clustergauge.kernels.matrices import is_sparse, row_spans, spaced_rows
from clustergauge.kernels.pool import blas_on_one_thread, in_order, spans

# The cosine distance that centring or weighing can leave between parallel rows.
LEFT_BETWEEN_PARALLELS = 1e-58


def directions(
    rows: HighLowPair, threads: int | None, weights: Array | None = None, centre: bool = False
) -> tuple[HighLowPair, Array]:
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
    return HighLowPair(high, low), np.concatenate(list(in_order(fill, tasks, threads)))


def _sparse_directions(rows: HighLowPair) -> tuple[HighLowPair, Array]:
    matrix = rows.high
    row_of = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    largest, exponents = np.frexp(abs(matrix).max(axis=1).toarray().ravel())
    entries = HighLowPair(np.ldexp(matrix.data, -exponents[row_of]))
    parts = _unit(entries, largest[row_of], lambda terms: np.bincount(row_of, terms)[row_of])
    pattern = matrix.indices, matrix.indptr
    return HighLowPair(
        *(type(matrix)((part, *pattern), matrix.shape) for part in parts)
    ), largest == 0


def _below_one(rows: HighLowPair) -> HighLowPair:
    exponents = -np.frexp(np.abs(rows.high).max(axis=1, keepdims=True))[1]
    return HighLowPair(
        *(np.ldexp(part, exponents, dtype=float) for part in rows if part is not None)
    )


def _centred(rows: HighLowPair, shares: Array) -> HighLowPair:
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


def _unit(entries: HighLowPair, largest: Array, row_sums: Callable[[Array], Array]) -> HighLowPair:
    # Divided by their largest entries, parallel rows become equal to the last bit.
    ratios = over(entries, np.where(largest > 0, largest, 1))
    high, low = times(ratios, 1 / np.sqrt(np.maximum(row_sums(ratios.high**2), 1)))
    coarse, rest = summable(times(HighLowPair(high, 2 * np.asarray(low)), high), 1)
    excess = (row_sums(coarse) - 1) + row_sums(rest)  # of the squared length
    return HighLowPair(high, low - high * excess / 2)


# The scales that `seuclidean` and `mahalanobis` take, and the linear maps that apply them.
#
# Unless they are given, they come from all the rows, and a row of whole weight counts as that
# many copies.

_EPSILON = 2.0**-52
_WELL_CONDITIONED = 1e3


def with_variances(values: Array, weights: Array | None) -> tuple[Array, Array]:
    """The points in units where each column's variance fits a float, and those variances."""
    values = _columns_below_one(values)
    variances = (_deviations(values, weights) ** 2).sum(axis=0)
    if not variances.all():
        raise _no_scale("seuclidean")
    return values, variances


def over_deviations(
    values: Array, weights: Array | None, variances: Array | None
) -> tuple[Array, float]:
    """Points whose Euclidean distances are those of `seuclidean`, and their relative error."""
    if variances is None:
        values, variances = with_variances(values, weights)
    with np.errstate(over="ignore", invalid="ignore"):
        return _from_middle(values) / np.sqrt(variances), _EPSILON


def decorrelated(
    values: Array, weights: Array | None, inverse: Array | None
) -> tuple[Array, float] | None:
    """As `over_deviations`, for `mahalanobis`. None if `inverse` is too near to singular."""
    with blas_on_one_thread(), np.errstate(over="ignore", invalid="ignore"):
        if inverse is None:
            centred = _from_middle(_columns_below_one(values))
            matrix, condition = _whitening(centred, weights)
            if condition > _WELL_CONDITIONED:
                return whitened(values, weights).rounded(), _EPSILON
            return centred @ matrix, _EPSILON * condition
        if inverse.diagonal().min() <= 0:
            return None
        roots = np.sqrt(inverse.diagonal())
        squares, axes = np.linalg.eigh((inverse / 2 + inverse.T / 2) / roots / roots[:, None])
        if squares[-1] > 100 * _WELL_CONDITIONED * squares[0]:
            return None
        mapped = (_from_middle(values) * roots) @ (axes * np.sqrt(squares))
        return mapped, _EPSILON * (squares[-1] / squares[0]) ** 0.5


def whitened(values: Array, weights: Array | None) -> HighLowPair:
    """Points whose Euclidean distances are the Mahalanobis distances of `values`."""
    values = _columns_below_one(values)
    rows = plus(HighLowPair(values), -np.median(values, axis=0))
    for _ in range(2):  # if the first round loses too many digits, a second fixes what it left
        matrix, condition = _whitening(rows.rounded(), weights)
        rows = _product(rows, matrix)
        if condition < _WELL_CONDITIONED:
            break
    return rows


def _whitening(values: Array, weights: Array | None) -> tuple[Array, float]:
    """The matrix that gives the points a covariance of 1, and its condition number."""
    # Factoring the points loses half the digits that inverting their covariance would.
    deviations = _deviations(values, weights)
    lengths = np.linalg.norm(deviations, axis=0)
    if not lengths.all() or len(values) <= len(lengths):
        raise _no_scale("mahalanobis")
    spreads, axes = np.linalg.svd(np.linalg.qr(deviations / lengths, "r"))[1:]
    if spreads[-1] ** 2 <= len(spreads) * _EPSILON * spreads[0] ** 2:
        raise _no_scale("mahalanobis")
    return axes.T / spreads / lengths[:, None], float(spreads[0] / spreads[-1])


def _from_middle(values: Array) -> Array:
    some = np.sort(values[spaced_rows(len(values), 255)], axis=0)
    return np.subtract(values, some[len(some) // 2], dtype=float)  # type: ignore[no-any-return]


def _columns_below_one(values: Array) -> Array:
    return np.ldexp(values, -np.frexp(np.abs(values).max(axis=0))[1], dtype=float)  # type: ignore[no-any-return]


def _deviations(values: Array, weights: Array | None) -> Array:
    """A matrix D for which DᵀD is the covariance."""
    amounts = np.ones(len(values), np.int64) if weights is None else weights
    centred = values - values[amounts.argmax()]
    centred -= np.average(centred, axis=0, weights=amounts)
    freedom = max(amounts.sum() - 1, 1) if amounts.dtype.kind == "i" else amounts.sum()
    return centred * np.sqrt(amounts / freedom)[:, None]  # type: ignore[no-any-return]


def _product(rows: HighLowPair, matrix: Array) -> HighLowPair:
    high, low = np.empty(rows.high.shape), np.empty(rows.high.shape)
    for span in row_spans(rows.high, 8 * len(matrix)):
        part = rows.take(span)
        total = HighLowPair(np.zeros(part.high.shape), part.low @ matrix)
        for column, factors in zip(part.high.T[:, :, None], matrix, strict=True):
            total = HighLowPair(total.high, total.low + product_error(column, factors))
            total = plus(total, column * factors)
        high[span], low[span] = tidied(total)
    return HighLowPair(high, low)


def _no_scale(name: str) -> UndefinedMeasureError:
    return UndefinedMeasureError(
        f"The metric {name} is undefined here: a column is constant, or follows from the others."
    )
