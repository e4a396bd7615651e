"""Points and distances as checked arrays, with an origin and scale that keep their digits."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.distance_matrix import (
    check_distances,
    from_condensed,
    refuse_entry,
)
from clustergauge.inputs.interfaces import Space
from clustergauge.inputs.point_shapes import Numbers, read_numbers
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.squares import HighLowPair, plus
from clustergauge.kernels.matrices import (
    Matrix,
    find_entries,
    is_sparse,
    magnitude,
    spaced_rows,
    without_empty_columns,
)
from clustergauge.messages import Option

HUGE = 2.0**53


class Shifted(NamedTuple):
    values: Matrix
    origin: Array | None = None
    rounded_column: int | None = None  # one that still lost digits that may matter


def shift_huge_columns(values: Matrix, exact_column: Callable[[int], Array]) -> Shifted:
    """From each column with integers of 2**53 or more, subtracts its value nearest to 0."""
    sparse = is_sparse(values)
    if sparse:
        columns = np.unique(values.indices[np.abs(values.data) >= HUGE])
    else:
        columns = np.flatnonzero((np.abs(values) >= HUGE).any(axis=0))
    if not len(columns):
        return Shifted(values)
    shifted, origin, rounded = values.copy(), np.zeros(0 if sparse else values.shape[1]), None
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


@dataclass(frozen=True, eq=False)
class Points(Space):
    """Rows of coordinates, or of distances. `values` may be the user's own: never write to it."""

    _holds = "points"

    values: Matrix
    magnitude: float  # the largest absolute value
    incomplete: Array | None = None  # a mask of the rows that hold a NaN
    precomputed: bool = False
    origin: Array | None = None  # taken off integers that float64 could not hold
    names: Sequence[str] | None = None  # of the columns
    rounded_column: int | None = None  # one whose integers lost digits that may matter
    # A mask of the columns that hold codes of categories. It is None only if the rows are
    # coordinates, which they are not with a column of dates either.
    categorical: Array | None = None
    category_names: dict[int, Array] | None = None  # by column, if the codes came ready made
    numbers_as_text: int | None = None  # a column of categories that read as amounts
    dates: Sequence[int] = ()  # columns that came as seconds since 1970
    unscaled: "Points | None" = None  # the same rows in their own units, if these were scaled

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def take(self, rows: Array | None) -> Self:
        if rows is None:
            return self
        values = self.values[rows][:, rows] if self.precomputed else self.values[rows]
        largest = magnitude(values, 1)
        return replace(self, values=values, magnitude=largest, incomplete=None, unscaled=None)

    _take = take

    @property
    def _incomplete(self) -> Array | None:
        return self.incomplete

    @cached_property
    def narrowed(self) -> "Points":
        """Without empty sparse columns, if they outnumber the entries, as hashed features can."""
        values = self.values
        if self.precomputed or not is_sparse(values) or values.shape[1] <= values.nnz:
            return self
        return Points(without_empty_columns(values)[0], self.magnitude)

    def title_of(self, column: int) -> str:
        return f'The feature "{self.names[column]}"' if self.names else f"Column {column} of X"

    def as_given(self) -> Matrix:
        """The coordinates, for metrics that depend on where the origin is."""
        return self.values if self.origin is None else self.values + self.origin

    def exactly_as_given(self) -> HighLowPair:
        return (
            HighLowPair(self.values)
            if self.origin is None
            else plus(HighLowPair(self.values), self.origin)
        )

    def in_safe_units(self) -> tuple[Matrix, int]:
        """The points, shifted and divided by 2**exponent if their squares would not fit a float."""
        if self.categorical is not None:  # all work on coordinates starts here
            raise UndefinedMeasureError("Centroids need numbers alone, not categories or dates.")
        if not self.magnitude or 2.0**-60 < self.magnitude < 2.0**60:
            return self.values, 0
        values = self.values.astype(np.float64)
        if not is_sparse(values):  # a huge constant column must not set the scale
            values[:, values.min(axis=0) == values.max(axis=0)] = 0
        # Aiming high leaves the most room below, for small gaps beside a far outlier.
        exponent = math.frexp(magnitude(values, 1))[1] - 200
        entries = values.data if is_sparse(values) else values
        np.ldexp(entries, -exponent, out=entries)
        return values, exponent


def read_points(X: Any, precomputed: bool = False, threads: int | None = None) -> Points:
    if isinstance(X, Points):
        return X
    return checked_points(read_numbers(X), precomputed, threads)


def checked_points(numbers: Numbers, precomputed: bool, threads: int | None) -> Points:
    values, exact_column, names = numbers
    if precomputed and values.ndim == 1:
        values = from_condensed(values)
    if values.ndim != 2 or not values.shape[1]:
        raise InputError(
            f"X must have a row for each point and a column for each feature, but its shape is "
            f"{values.shape}. For a single feature, pass np.asarray(X).reshape(-1, 1). For the "
            "distances from SciPy's pdist, pass ",
            Option("metric", "precomputed"),
            ".",
            code="not_a_matrix",
        )
    if not precomputed and values.dtype not in (np.float32, np.float64):
        values = values.astype(np.float64)
    if not is_sparse(values) and not values.flags.forc and values.size < 2 * sizes.TASK_COORDINATES:
        values = values.copy()  # a slice of a table's columns is slow in every later pass
    largest = magnitude(values, threads)
    if not math.isfinite(largest):
        refuse_entry(values, np.isinf, "X must be finite")
    if precomputed:
        check_distances(values, largest)
        return Points(values, largest, precomputed=True, names=names)
    incomplete, shifted = None, Shifted(values)
    if math.isnan(largest):
        incomplete = np.zeros(values.shape[0], bool)
        incomplete[find_entries(values, np.isnan)[0]] = True
    if exact_column is not None and not largest < HUGE:
        shifted = shift_huge_columns(values, exact_column)
        largest = magnitude(shifted.values, threads)
    return Points(
        shifted.values,
        largest,
        incomplete,
        origin=shifted.origin,
        names=names,
        rounded_column=shifted.rounded_column,
    )


class ChunkUnits(NamedTuple):
    """As `Points.in_safe_units`: points less `origin`, divided by 2**exponent."""

    origin: Array  # the values of constant columns, which must not set the scale
    exponent: int

    @classmethod
    def spanning(cls, extremes: Array) -> "ChunkUnits":
        """From rows that hold each column's least and greatest value."""
        extremes = extremes.astype(np.float64)
        origin = np.where((extremes == extremes[0]).all(axis=0), extremes[0], 0.0)
        return cls(origin, read_points(extremes - origin).in_safe_units()[1])

    @property
    def change_nothing(self) -> bool:
        return not self.exponent and not self.origin.any()

    def scaled(self, values: Any) -> Any:
        """Float64 values of any library. It takes two steps, as 2**exponent may not be a float."""
        half = self.exponent // 2
        return values * 2.0**-half * 2.0 ** (half - self.exponent) if self.exponent else values


def huge_integers() -> InputError:
    return InputError(
        "X holds integers of 2**53 or more, which floats cannot tell apart. "
        "Subtract each column's least value first."
    )
