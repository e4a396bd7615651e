"""Confidence intervals, by the jackknife, for the mean score of samples of the same size."""

import math
from typing import Any, NamedTuple

from clustergauge.errors import UndefinedMeasureError
from clustergauge.measures.registry import Measure, Options, evaluate
from clustergauge.measures.uncertainty import Influence, centred


class Interval(NamedTuple):
    """A confidence interval, and its level, such as 0.95."""

    low: float
    high: float
    confidence: float


def interval(
    measure: Measure, summary: Any, options: Options, confidence: float, seed: int | None
) -> Interval:
    """An interval round the score, which holds the mean score of samples like this one."""
    from statistics import NormalDist

    if measure._input.interval is not None:
        return Interval(*measure._input.interval(measure, summary, confidence), confidence)
    if measure._input.influence is None:
        raise UndefinedMeasureError("No way is known to find the sampling error of such input.")
    score = evaluate(measure, summary, options)
    influence = measure._input.influence(measure, summary, options, seed)
    z = NormalDist().inv_cdf((1 - confidence) / 2)
    (bottom, top), worse = measure.bounds, 1 if measure.better == "lower" else -1
    down, up = (_reach(influence, way, z, way == worse, top) for way in (-1, 1))
    return Interval(float(max(score - down, bottom)), float(min(score + up, top)), confidence)


def _reach(influence: Influence, direction: int, z: float, for_worse: bool, top: float) -> float:
    """How far up (+1) or down (-1) the mean may lie, by the variance it would have there.

    For a share of rows this is nearly Wilson's interval. One imagined row that moves the score
    that way keeps the interval open when the rows seen all agree. `top` is the greatest score.
    """
    deviations = centred(influence.values, influence.copies)
    pulls = influence.copies * deviations
    squares = float((pulls * deviations).sum())
    # About `squares - of_pairs`, but a little more, and never negative.
    variance = squares**2 / (squares + influence.of_pairs) if squares else 0.0
    trend = float((pulls * deviations**2).sum()) + influence.curvature
    unseen = influence.loss if for_worse else influence.gain
    scale = squares + unseen**2
    growth = (direction * trend + unseen**3) / scale if scale else 0.0
    z_squared = z**2 / (1 + z**2 * influence.gain / top)
    half = z_squared * growth / 2
    return half + math.sqrt(half**2 + z_squared * variance)
