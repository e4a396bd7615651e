"""Points and distance matrices, as checked NumPy or SciPy CSR arrays."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.distance_matrix import (
    check_distances,
    from_condensed,
    refuse_entry,
    resembles_distances,
)
from clustergauge.inputs.huge_integers import HUGE, Shifted, shift_huge_columns
from clustergauge.inputs.interfaces import Space
from clustergauge.inputs.point_shapes import Numbers, read_numbers
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.double_double import plus
from clustergauge.kernels.distances.squares import Split
from clustergauge.kernels.matrices import Matrix, find_entries, is_sparse, magnitude
from clustergauge.messages import Option


@dataclass(frozen=True, eq=False)
class Points(Space):
    """Rows of coordinates, or of distances. `values` may be the user's own: never write to it."""

    values: Matrix
    magnitude: float  # the largest absolute value
    incomplete: Array | None = None  # a mask of the rows that hold a NaN
    precomputed: bool = False
    origin: Array | None = None  # taken off integers that float64 could not hold
    names: tuple[str, ...] | None = None  # of the columns
    like_distances: bool = False  # whether it resembled distances before rows were left out
    rounded_column: int | None = None  # one whose integers lost digits that may matter
    # A mask of the columns that hold codes of categories. It is None only if the rows are
    # coordinates, which they are not with a column of dates either.
    categorical: Array | None = None
    category_names: dict[int, Array] | None = None  # by column, if the codes came ready made
    numbers_as_text: int | None = None  # a column of categories that read as amounts

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def take(self, rows: Array | None) -> Self:
        if rows is None:
            return self
        values = self.values[rows][:, rows] if self.precomputed else self.values[rows]
        return replace(
            self,
            values=values,
            magnitude=magnitude(values, 1),
            incomplete=None,
            like_distances=self.like_distances or resembles_distances(self.values),
        )

    _take = take

    @property
    def _incomplete(self) -> Array | None:
        return self.incomplete

    def as_given(self) -> Matrix:
        """The coordinates, for metrics that depend on where the origin is."""
        return self.values if self.origin is None else self.values + self.origin

    def exactly_as_given(self) -> Split:
        return Split(self.values) if self.origin is None else plus(Split(self.values), self.origin)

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
    if not is_sparse(values) and not values.flags.forc and values.size < sizes.COMPILED_COORDINATES:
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
