"""The scales that `seuclidean` and `mahalanobis` take, and the linear maps that apply them.

Unless they are given, they come from all the rows, and a row of whole weight counts as that
many copies.
"""

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.kernels.distances.double_double import plus, product_error, tidied
from clustergauge.kernels.distances.squares import Split
from clustergauge.kernels.matrices import row_spans, spaced_rows
from clustergauge.kernels.pool import blas_on_one_thread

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


def whitened(values: Array, weights: Array | None) -> Split:
    """Points whose Euclidean distances are the Mahalanobis distances of `values`."""
    values = _columns_below_one(values)
    rows = plus(Split(values), -np.median(values, axis=0))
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


def _product(rows: Split, matrix: Array) -> Split:
    high, low = np.empty(rows.high.shape), np.empty(rows.high.shape)
    for span in row_spans(rows.high, 8 * len(matrix)):
        part = rows.take(span)
        total = Split(np.zeros(part.high.shape), part.low @ matrix)
        for column, factors in zip(part.high.T[:, :, None], matrix, strict=True):
            total = Split(total.high, total.low + product_error(column, factors))
            total = plus(total, column * factors)
        high[span], low[span] = tidied(total)
    return Split(high, low)


def _no_scale(name: str) -> UndefinedMeasureError:
    return UndefinedMeasureError(
        f"The metric {name} is undefined here: a column is constant, or follows from the others."
    )
