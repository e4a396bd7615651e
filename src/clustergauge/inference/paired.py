"""Tests of whether two clusterings of the same rows are equally good."""

import math

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.task import Task
from clustergauge.measures.registry import Measure, Options
from clustergauge.measures.uncertainty import PairedInfluence, centred

_ROUNDING = 1e-12
_BEYOND_DOUBT = 1e-23  # ten standard errors


def paired_p_value(
    measure: Measure, first: Task, second: Task, options: Options, seed: int | None
) -> float:
    """The two-sided p-value of the difference in scores of two candidates of the same rows."""
    if measure._input.paired is None:
        raise UndefinedMeasureError("No way is known to find the sampling error of such input.")
    # A kind of input may offer a rough jackknife first, which settles large differences.
    for influence in measure._input.paired(measure, first, second, options, seed):
        if (p_value := _p_value(influence)) < _BEYOND_DOUBT:
            break
    return p_value


def _p_value(influence: PairedInfluence) -> float:
    difference, values, copies = influence
    if abs(difference) < _ROUNDING:
        return 1.0
    variance = (copies * centred(values, copies) ** 2).sum()
    # As in McNemar's test, take the variance that there would be if the two were equally good.
    variance += difference**2 / copies.sum()
    return math.erfc(abs(difference) / math.sqrt(2 * variance))
