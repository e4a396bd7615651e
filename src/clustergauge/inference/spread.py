"""From the effects of single rows on a score to the reach of its interval."""

import math
from typing import NamedTuple

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array

FEWEST_ROWS = 10


class Spread(NamedTuple):
    """Sums over rows of their effects, which are centred on 0."""

    squares: float
    """The jackknife's variance."""
    of_pairs: float
    """The variance owed to pairs of rows, which the jackknife counts twice."""
    trend: float
    """`squares` times the rate at which the variance grows with the score."""
    loss: float
    """What one more misplaced row would cost."""
    gain: float
    """The least step that the score can take for the better."""

    @property
    def variance(self) -> float:
        """About `squares - of_pairs`, but a little more, and never negative."""
        return self.squares**2 / (self.squares + self.of_pairs) if self.squares else 0.0

    def reach(self, direction: int, z: float, *, for_worse: bool, top: float) -> float:
        """How far up (+1) or down (-1) the mean may lie, by the variance it would have there.

        For a share of rows this is nearly Wilson's interval. One imagined row that moves the score
        that way keeps the interval open when the rows seen all agree. `top` is the greatest score.
        """
        unseen = self.loss if for_worse else self.gain
        scale = self.squares + unseen**2
        growth = (direction * self.trend + unseen**3) / scale if scale else 0.0
        z_squared = z**2 / (1 + z**2 * self.gain / top)
        half = z_squared * growth / 2
        return half + math.sqrt(half**2 + z_squared * self.variance)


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
