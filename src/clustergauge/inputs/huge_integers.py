"""Columns of integers that floats cannot tell apart, such as times in nanoseconds."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.matrices import Matrix, is_sparse, spaced_rows

HUGE = 2.0**53


class Shifted(NamedTuple):
    values: Matrix
    origin: Array | None = None
    rounded_column: int | None = None  # one that still lost digits that may matter


def shift_huge_columns(values: Matrix, exact_column: Callable[[int], Array]) -> Shifted:
    """Takes from each such column its value nearest to 0, before the column is rounded."""
    sparse = is_sparse(values)
    if sparse:
        columns = np.unique(values.indices[np.abs(values.data) >= HUGE])
    else:
        columns = np.flatnonzero((np.abs(values) >= HUGE).any(axis=0))
    if not len(columns):
        return Shifted(values)
    shifted, origin, rounded = values.copy(), np.zeros(values.shape[1]), None
    for column in columns.tolist():
        numbers = exact_column(column)
        if numbers.dtype.kind == "f":
            continue
        present = np.ones(len(numbers), bool)
        if numbers.dtype.kind == "O":
            present = np.isfinite(numbers.astype(np.float64))
            numbers = np.array(list(map(_exact, numbers[present])), object)
        if not sparse:  # a shift would fill the column in
            start = min(max(0, numbers.min()), numbers.max())
            numbers = numbers - start
            shifted[present, column], origin[column] = numbers, start
        if _loses_gaps(numbers):
            rounded = column
    return Shifted(shifted, origin if origin.any() else None, rounded)


def _exact(number: Any) -> int | Fraction:
    if isinstance(number, int | np.integer):
        return int(number)
    return Fraction(*getattr(number, "as_integer_ratio", float(number).as_integer_ratio)())


def _loses_gaps(numbers: Array) -> bool:
    """Whether rounding reaches the ninth digit of the usual gap between a few huge values."""
    huge = numbers[np.abs(numbers.astype(np.float64)) >= HUGE]
    some = sorted(set(huge[spaced_rows(len(huge), 64)].tolist()))
    if len(some) < 2:
        return False
    error = max(abs(number - int(float(number))) for number in some)
    gaps = np.sort(np.diff(np.array(some, object)))
    return bool(error > 1e-9 * gaps[math.ceil(len(gaps) / 2) - 1])
