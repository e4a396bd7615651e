"""Intervals and paired tests for rows that come in blocks, by the jackknife over those blocks.

The rows are scored again without each block in turn, which serves every measure. With unequal
blocks the variance errs on the large side (MacKinnon, Nielsen and Webb, 2023).
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.parts import without_each_block
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.kernels.pool import in_order
from clustergauge.measures.inference import Interval
from clustergauge.measures.registry import Measure, Options, evaluate

FEWEST_BLOCKS = 3
_ROUNDING = 1e-12
_MOST_GROWTH = 3.0


def scores_without_blocks(
    task: Task, measures: Sequence[Measure], options: Options, seed: int | None
) -> dict[str, Array]:
    """For each measure, its score without each block; NaN where it then has none."""

    def score_rest(make_task: Callable[[], Task]) -> list[float]:
        rest = make_task()
        return [_score(measure, rest, options) for measure in measures]

    found = np.array([*in_order(score_rest, without_each_block(task, seed), 1, "Blocks")])
    return {measure.name: column for measure, column in zip(measures, found.T, strict=True)}


def _score(measure: Measure, task: Task, options: Options) -> float:
    try:
        return evaluate(measure, measure._input.summary_of(task), options)
    except UndefinedMeasureError:
        return math.nan


def block_interval(measure: Measure, score: float, without: Array, confidence: float) -> Interval:
    """Student's interval, widened on the worse side, as a score near its best value is skewed."""
    from scipy.special import stdtrit

    error = _standard_error(without)
    if error < _ROUNDING:
        raise UndefinedMeasureError("No block changes the score, so its error cannot be judged.")
    margin = stdtrit(len(without) - 1, (1 + confidence) / 2) * error
    bottom, top = measure.bounds
    low, high = score - margin, score + margin
    # One more block could differ, however well those seen agree: as in Wilson's interval.
    if measure.better == "higher" and score < top < math.inf:
        low = top - (top - score) * math.exp(min(margin / (top - score), _MOST_GROWTH))
    elif measure.better == "lower" and score > bottom:
        high = bottom + (score - bottom) * math.exp(min(margin / (score - bottom), _MOST_GROWTH))
    return Interval(float(max(low, bottom)), float(min(high, top)), confidence)


def block_p_value(difference: float, without: Array) -> float:
    """Two-sided, for the difference of two scores, given that difference without each block."""
    from scipy.special import stdtr

    error, blocks = _standard_error(without), len(without)
    if abs(difference) < _ROUNDING:
        return 1.0
    if error < _ROUNDING:  # all blocks give the same difference, so use a sign test
        return 0.5 ** (blocks - 1)
    return float(2 * stdtr(blocks - 1, -abs(difference) / error))


def _standard_error(without: Array) -> float:
    if len(without) < FEWEST_BLOCKS:
        raise UndefinedMeasureError(
            f"Sampling error cannot be judged from under {FEWEST_BLOCKS} blocks."
        )
    if not np.isfinite(without).all():
        raise UndefinedMeasureError("The score is undefined once one of the blocks is left out.")
    return math.sqrt((len(without) - 1) * without.var())
