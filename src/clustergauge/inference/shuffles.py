"""What every shuffle test shares: its result, its limits and its p-value."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels.pool import in_order
from clustergauge.measures.registry import Measure, evaluate

MOST_SHUFFLES = 999
FEWEST_SHUFFLES = 19  # with fewer, no p-value could be as low as 0.05
LEAST_P_VALUE = 1 / (MOST_SHUFFLES + 1)

# Work is counted in rows shuffled, never timed, so that the same seed gives the same result.
USUAL_WORK = 50_000_000
MOST_WORK = 400_000_000


class Chance(NamedTuple):
    """What labels that know nothing would score. A number is NaN where it is not known."""

    baseline: float = math.nan
    """The mean score of shuffled labels with the same cluster sizes."""
    p_value: float = math.nan
    """How often shuffled labels score at least as well."""
    caveat: str = ""
    one_cluster: float = math.nan
    singletons: float = math.nan


NOT_SHUFFLED = Chance(caveat="Rows with fractional weights cannot be shuffled.")
TOO_COSTLY = Chance(caveat="Shuffling so many rows would take too long.")


def score_or_nan(measure: Measure, summary: Any, options: Mapping[str, Any]) -> float:
    try:
        return evaluate(measure, summary, options)
    except UndefinedMeasureError:
        return math.nan


def shuffle_count(cost: float) -> int:
    """How many shuffles to make, if each costs this much work; 0 if the fewest cost too much."""
    if cost * FEWEST_SHUFFLES > MOST_WORK:
        return 0
    return min(max(int(USUAL_WORK // cost), FEWEST_SHUFFLES), MOST_SHUFFLES)


def shuffle_tests(
    costs: Mapping[Measure, float],
    summary: Any,
    options: Mapping[str, Any],
    shuffled: Iterator[Any],
    score: Callable[[Measure, Any], float],
) -> dict[Measure, Chance]:
    """Score each measure on as many of the shuffles as it can afford, whatever the others do."""
    counts = {measure: shuffle_count(cost) for measure, cost in costs.items()}
    scores: dict[Measure, list[float]] = {measure: [] for measure in counts}
    rounds = range(max(counts.values(), default=0))
    for each in in_order(lambda _: next(shuffled), rounds, 1, "Shuffling"):
        for measure, found in scores.items():
            if len(found) < counts[measure]:
                found.append(score(measure, each))
    return {
        measure: _chance(measure, evaluate(measure, summary, options), found)
        for measure, found in scores.items()
    }


def _chance(measure: Measure, score: float, scores: Sequence[float]) -> Chance:
    """The labels as given count as one more shuffle, so that the p-value is never too small."""
    if not scores:
        return TOO_COSTLY
    shuffled = np.array(scores)[~np.isnan(scores)]
    if not len(shuffled):
        return Chance(caveat="No shuffle of the labels has a score.")
    better = shuffled > score if measure.better == "higher" else shuffled < score
    as_good = int((better | np.isclose(shuffled, score, rtol=1e-12, atol=0)).sum())
    p_value = (1 + as_good) / (1 + len(shuffled))
    caveat = ""
    if not as_good and p_value > 0.01:
        caveat = (
            f"None of {len(shuffled)} shuffles did as well, so p may be far below {p_value:.2g}."
        )
    return Chance(float(shuffled.mean()), p_value, caveat)
