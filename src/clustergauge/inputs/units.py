"""One origin and scale for points that are read in chunks, so that their squares fit a float."""

from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.points import read_points
from clustergauge.kernels import Array


class Units(NamedTuple):
    """As `Points.in_safe_units`: points less `origin`, divided by 2**exponent."""

    origin: Array  # the values of constant columns, which must not set the scale
    exponent: int

    @classmethod
    def spanning(cls, extremes: Array) -> "Units":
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
