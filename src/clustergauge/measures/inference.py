"""How far a score can be trusted: intervals, paired tests and chance levels.

What is particular to a measure or a kind of input comes from the registry. `interval` and
`paired_p_value` raise `UndefinedMeasureError`, with the reason, where there is no sound answer.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.task import Task
from clustergauge.kernels.pool import in_order
from clustergauge.measures.registry import (
    Measure,
    Options,
    evaluate,
    score_clustered_rows,
    with_penalty,
)
from clustergauge.measures.summary import (
    LEAST_P_VALUE,
    Influence,
    PairedInfluence,
    Shuffles,
    ShuffleTest,
    centred,
)

_ROUNDING = 1e-12
_BEYOND_DOUBT = 1e-23  # ten standard errors
_NO_METHOD = "No way is known to find the sampling error of such input."

MOST_SHUFFLES = round(1 / LEAST_P_VALUE) - 1
FEWEST_SHUFFLES = 19  # with fewer, no p-value could be as low as 0.05
_ENOUGH_FOR_MEAN = 199  # where no p-value is wanted

# Work is counted in rows shuffled, never timed, so that the same seed gives the same result.
USUAL_WORK = 50_000_000
MOST_WORK = 400_000_000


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
        raise UndefinedMeasureError(_NO_METHOD)
    score = evaluate(measure, summary, options)
    influence = measure._input.influence(measure, summary, options, seed)
    z = NormalDist().inv_cdf((1 - confidence) / 2)
    (bottom, top), worse = measure.bounds, 1 if measure.better == "lower" else -1
    down, up = (_margin(influence, way, z, way == worse, top) for way in (-1, 1))
    return Interval(float(max(score - down, bottom)), float(min(score + up, top)), confidence)


def _margin(influence: Influence, direction: int, z: float, for_worse: bool, top: float) -> float:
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


def paired_p_value(
    measure: Measure, first: Task, second: Task, options: Options, seed: int | None
) -> float:
    """The two-sided p-value of the difference in scores of two candidates of the same rows."""
    if measure._input.paired is None:
        raise UndefinedMeasureError(_NO_METHOD)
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


class Chance(NamedTuple):
    """A number is NaN where it is not known."""

    baseline: float = math.nan
    """The mean score of shuffled labels with the same cluster sizes."""
    p_value: float = math.nan
    """How often shuffled labels score at least as well. Read it only if `is_tested`."""
    caveat: str = ""
    trivial: Mapping[str, float] = {}
    """The scores of "one_cluster" and of "singletons", where those are clusterings at all."""


def is_tested(measure: Measure) -> bool:
    """Labels that were fitted to points or to a graph beat their shuffles, whatever the data."""
    return measure._input.against == "reference"


def chance_levels(
    measures: Sequence[Measure], summary: Any, options: Options, seed: int | None
) -> dict[str, Chance]:
    """By name, for measures of one kind of input. Each must be defined for the labels as given.

    Rows that are penalized stay so in every shuffle.
    """
    if (shuffle := measures[0]._input.shuffles) is None:
        return {m.name: Chance(caveat="There is none for this kind of input.") for m in measures}
    shuffles = shuffle(summary, options, seed)
    chances = dict.fromkeys(
        measures, Chance(caveat="Rows with fractional weights cannot be shuffled.")
    )
    if summary._whole:
        chances = _chances(measures, summary, options, shuffles, seed)
    return {
        measure.name: chances[measure]._replace(
            baseline=with_penalty(measure, summary, chances[measure].baseline),
            trivial={key: _score(measure, each, options) for key, each in shuffles.trivial.items()},
        )
        for measure in measures
    }


def _chances(
    measures: Sequence[Measure],
    summary: Any,
    options: Options,
    shuffles: Shuffles,
    seed: int | None,
) -> dict[Measure, Chance]:
    scores = {measure: score_clustered_rows(measure, summary, options) for measure in measures}
    chances = {m: Chance(score) for m, score in scores.items() if m.better is None}  # sizes alone
    if shuffles.all_alike:
        return {measure: Chance(score, 1.0) for measure, score in scores.items()} | chances
    tests = {measure: shuffles.test_of(measure) for measure in measures if measure not in chances}
    if not is_tested(measures[0]):
        return chances | _means(tests, shuffles, options, seed)
    for measure, test in tests.items():
        if test.mean is not None and test.is_far_beyond(test.mean, math.inf):
            chances[measure] = Chance(test.mean, LEAST_P_VALUE)
    tests = {measure: test for measure, test in tests.items() if measure not in chances}
    found = _score_shuffles(tests, shuffles, options, seed, MOST_SHUFFLES)
    for measure, test in tests.items():
        shuffled = found[test.statistic or measure]
        if test.statistic:
            chance = _chance(test.statistic(summary), shuffled, "higher", shuffles.obstacle)
        else:
            chance = _chance(scores[measure], shuffled, measure.better, shuffles.obstacle)
        if test.mean is not None:
            chance = chance._replace(baseline=test.mean)
        elif test.is_far_beyond(chance.baseline, max(len(shuffled), 1)):
            chance = Chance(chance.baseline, LEAST_P_VALUE, "" if shuffled else chance.caveat)
        chances[measure] = chance
    return chances


def _means(
    tests: Mapping[Measure, ShuffleTest], shuffles: Shuffles, options: Options, seed: int | None
) -> dict[Measure, Chance]:
    known = {m: Chance(test.mean) for m, test in tests.items() if test.mean is not None}
    unknown = {measure: test for measure, test in tests.items() if measure not in known}
    found = _score_shuffles(unknown, shuffles, options, seed, _ENOUGH_FOR_MEAN)
    return known | {m: _chance(math.nan, found[m], None, shuffles.obstacle) for m in unknown}


def _score_shuffles(
    tests: Mapping[Measure, ShuffleTest],
    shuffles: Shuffles,
    options: Options,
    seed: int | None,
    most: int,
) -> dict[Any, list[float]]:
    """Score each measure on as many shuffles as its own budget of work allows."""
    distinct = {test.statistic or measure: test for measure, test in tests.items()}
    most = 0 if shuffles.obstacle else most
    counts = {key: min(_affordable(test.cost), most) for key, test in distinct.items()}
    samplers = {key: np.random.default_rng(seed).spawn(1)[0] for key in distinct}

    def score(key: Any, shuffled: Any) -> float:
        if estimate := distinct[key].estimate:
            return estimate(shuffled, samplers[key])
        return _score(key, shuffled, options) if isinstance(key, Measure) else key(shuffled)

    found: dict[Any, list[float]] = {key: [] for key in distinct}
    rounds = range(max(counts.values(), default=0))
    for shuffled in in_order(lambda _: next(shuffles.draws), rounds, 1, "Shuffling"):
        for key, scores in found.items():
            if len(scores) < counts[key]:
                scores.append(score(key, shuffled))
    return found


def _affordable(cost: float) -> int:
    """How many shuffles to make, if each costs this much work; 0 if the fewest cost too much."""
    if cost * FEWEST_SHUFFLES > MOST_WORK:
        return 0
    return max(int(USUAL_WORK // cost), FEWEST_SHUFFLES)


def _score(measure: Measure, summary: Any, options: Options) -> float:
    try:
        return math.nan if summary is None else score_clustered_rows(measure, summary, options)
    except UndefinedMeasureError:
        return math.nan


def _chance(score: float, scores: Sequence[float], better: str | None, obstacle: str) -> Chance:
    """The labels as given count as one more shuffle, so that the p-value is never too small."""
    if not scores:
        return Chance(caveat=obstacle or "Shuffling so many rows would take too long.")
    shuffled = np.array(scores)[~np.isnan(scores)]
    if not len(shuffled):
        return Chance(caveat="No shuffle of the labels has a score.")
    if better is None:
        return Chance(float(shuffled.mean()))
    is_better = shuffled > score if better == "higher" else shuffled < score
    as_good = int((is_better | np.isclose(shuffled, score, rtol=1e-12, atol=0)).sum())
    p_value = (1 + as_good) / (1 + len(shuffled))
    caveat = ""
    if not as_good and p_value > 0.01:
        caveat = (
            f"None of {len(shuffled)} shuffles did as well, so p may be far below {p_value:.2g}."
        )
    return Chance(float(shuffled.mean()), p_value, caveat)
