"""What a kind of input tells `inference`: how a score meets deleted rows, and shuffled ones."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array

FEWEST_ROWS = 10
LEAST_P_VALUE = 0.001  # none is reported as less


class Influence(NamedTuple):
    """The delete-one jackknife of a score."""

    values: Array  # how much it falls when a row of each unit is deleted, up to a constant
    copies: Array  # the rows in each unit
    of_pairs: float = 0.0  # the variance owed to pairs of rows, which the jackknife counts twice
    curvature: float = 0.0  # beside the values' skew, how the variance grows with the score
    loss: float = 0.0  # what one more misplaced row would cost
    gain: float = 0.0  # the least step that the score can take for the better


class PairedInfluence(NamedTuple):
    """The same for the difference of two scores on the same rows."""

    difference: float
    values: Array
    copies: Array


class ShuffleTest(NamedTuple):
    """How one measure is tested against shuffled labels."""

    cost: float  # the work of one shuffle, counted in rows shuffled
    mean: float | None = None  # over all shuffles, if that has a closed form
    # Whether a bound puts the p-value under the least, given the mean of so many shuffles.
    is_far_beyond: Callable[[float, float], bool] = lambda mean, shuffles: False
    # Scores a shuffle in place of the formula, such as from a sample of its rows.
    estimate: Callable[[Any, np.random.Generator], float] | None = None
    # With a known mean, what orders the shuffles as the measure does, for several to share.
    # Higher is better, and equal ones are scored once.
    statistic: Callable[[Any], float] | None = None


class Shuffles(NamedTuple):
    """A summary with its labels dealt out anew, again and again."""

    draws: Iterator[Any]
    test_of: Callable[[Any], ShuffleTest]  # for each measure
    all_alike: bool = False
    obstacle: str = ""  # why none can be drawn
    trivial: Mapping[str, Any] = {}  # summaries of "one_cluster" and "singletons", or None


def require_rows(copies: Array) -> None:
    if copies.dtype.kind != "i":
        raise UndefinedMeasureError(
            "Fractional weights do not say how many rows were seen. Whole weights count as copies."
        )
    if copies.sum() < FEWEST_ROWS:
        raise UndefinedMeasureError(
            f"Sampling error cannot be judged from under {FEWEST_ROWS} rows."
        )


def centred(values: Array, copies: Array) -> Array:
    deviations: Array = values - (values * copies).sum() / copies.sum()
    return deviations
