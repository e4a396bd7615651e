"""The scales that `seuclidean` and `mahalanobis` take from the points themselves.

They come from all the rows, and a row of whole weight counts as that many copies.
"""

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.kernels.distances.double_double import plus, product_error, tidied
from clustergauge.kernels.distances.squares import Split
from clustergauge.kernels.matrices import row_spans


def with_variances(values: Array, weights: Array | None) -> tuple[Array, Array]:
    """The points in units where each column's variance fits a float, and those variances."""
    values = _columns_below_one(values)
    variances = (_deviations(values, weights) ** 2).sum(axis=0)
    if not variances.all():
        raise _no_scale("seuclidean")
    return values, variances


def whitened(values: Array, weights: Array | None) -> Split:
    """Points whose Euclidean distances are the Mahalanobis distances of `values`."""
    values = _columns_below_one(values)
    rows = plus(Split(values), -np.median(values, axis=0))
    # Factoring the points loses half the digits that inverting their covariance would.
    # If that is still too many, a second round fixes what the first left.
    for _ in range(2):
        deviations = _deviations(rows.rounded(), weights)
        lengths = np.linalg.norm(deviations, axis=0)
        if not lengths.all() or len(values) <= len(lengths):
            raise _no_scale("mahalanobis")
        spreads, axes = np.linalg.svd(np.linalg.qr(deviations / lengths, "r"))[1:]
        if spreads[-1] ** 2 <= len(spreads) * np.finfo(float).eps * spreads[0] ** 2:
            raise _no_scale("mahalanobis")
        rows = _product(rows, axes.T / spreads / lengths[:, None])
        if spreads[0] < 1e3 * spreads[-1]:
            break
    return rows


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
