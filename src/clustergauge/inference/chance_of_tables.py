"""Chance levels of external measures: in closed form where there is one, else by shuffling."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from clustergauge.inference import formulas
from clustergauge.inference.shuffles import (
    LEAST_P_VALUE,
    NOT_SHUFFLED,
    Chance,
    score_or_nan,
    shuffle_count,
    shuffle_tests,
)
from clustergauge.inference.sums import SUMS
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.selection import Selection
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array
from clustergauge.measures.registry import Measure, evaluate, find_measure
from clustergauge.summaries.contingency import Contingency

MOST_SINGLETONS = 20_000_000
_MOST_DRAWN = 999_999_999  # NumPy's limit for hypergeometric draws
_MATCHED = ("accuracy", "normalized_accuracy", "pair_sets_index")
_WORK_OF_MATCHING = 20  # for each cell, in rows shuffled
# With the sizes fixed, all measures of one of these sums put shuffles in the same order.
_STAND_INS = {"tp": "pair_recall", "h_joint": "mi"}


def table_chances(
    measures: Sequence[Measure], table: Contingency, options: Mapping[str, Any], seed: int | None
) -> dict[str, Chance]:
    chances = _shuffle_tests(measures, table, options, seed) if table._whole else {}
    one_cluster, singletons = _one_cluster(table), _singletons(table)
    return {
        measure.name: chances.get(measure, NOT_SHUFFLED)._replace(
            one_cluster=score_or_nan(measure, one_cluster, options),
            singletons=score_or_nan(measure, singletons, options) if singletons else math.nan,
        )
        for measure in measures
    }


def _shuffle_tests(
    measures: Sequence[Measure], table: Contingency, options: Mapping[str, Any], seed: int | None
) -> dict[Measure, Chance]:
    scores = {measure: evaluate(measure, table, options) for measure in measures}
    chances = {m: Chance(score) for m, score in scores.items() if m.better is None}  # sizes alone
    if 1 in table.shape or table.total in table.shape:  # all shuffles are alike
        return {measure: Chance(score, 1.0) for measure, score in scores.items()} | chances

    means = {m: _exact_mean(m, table, options) for m in measures if m not in chances}
    for measure, mean in means.items():
        if mean is not None and _is_far_beyond(measure, table, options, mean, math.inf):
            chances[measure] = Chance(mean, LEAST_P_VALUE)

    tested = {m: m if means[m] is None else _stand_in(m) for m in means if m not in chances}
    cost, draw = _cheaper_shuffle(table)
    cells = min(table.total, math.prod(table.shape))
    costs = {m: cost + (m.name in _MATCHED) * _WORK_OF_MATCHING * cells for m in tested.values()}
    shuffled = draw(table, np.random.default_rng(seed))
    found = shuffle_tests(costs, table, options, shuffled, partial(score_or_nan, options=options))
    for measure, stand_in in tested.items():
        chance, count = found[stand_in], shuffle_count(costs[stand_in])
        if (mean := means[measure]) is not None:
            chance = chance._replace(baseline=mean)
        elif count and _is_far_beyond(measure, table, options, chance.baseline, count):
            chance = Chance(chance.baseline, LEAST_P_VALUE)
        chances[measure] = chance
    return chances


def _exact_mean(measure: Measure, table: Contingency, options: Mapping[str, Any]) -> float | None:
    if measure.name not in formulas.LINEAR:
        return None
    if measure.adjusted:
        return 0.0
    means = {}
    for name in formulas.sums_in(measure.name):
        if (mean_of := SUMS[name].shuffled) is None:
            return None
        means[name] = mean_of(table)
    low, high = measure.bounds
    return min(max(formulas.apply_formula(measure, means, options).real, low), high)


def _stand_in(measure: Measure) -> Measure:
    names = [_STAND_INS[name] for name in formulas.sums_in(measure.name) if name in _STAND_INS]
    return find_measure(names[0]) if names else measure


def _is_far_beyond(
    measure: Measure, table: Contingency, options: Mapping[str, Any], mean: float, shuffles: float
) -> bool:
    """Whether a bound shows that the p-value is under the least that we report.

    If no swap of two rows moves a score by more than c, a shuffle beats the mean by t with a
    probability of at most exp(-2 t² / (n c²)): the Azuma-Hoeffding inequality. A mean that
    itself comes from some shuffles adds their error. A count of pairs has Markov's bound too.
    """
    if measure.name not in formulas.FORMULAS:
        return False
    slopes, pairs = formulas.slopes(measure, table, options), table.pairs
    if "tp" in slopes and pairs.same_class * pairs.same_cluster < (
        LEAST_P_VALUE * pairs.tp * pairs.total
    ):
        return True
    swap = sum(abs(slope) * SUMS[name].swap(table) for name, slope in slopes.items())
    lead = (evaluate(measure, table, options) - mean) * (1 if measure.better == "higher" else -1)
    return lead > swap * math.sqrt(table.total * (1 + 1 / shuffles) * -math.log(LEAST_P_VALUE) / 2)


def _cheaper_shuffle(
    table: Contingency,
) -> tuple[float, Callable[[Contingency, np.random.Generator], Iterator[Contingency]]]:
    """The work of one random table with these margins, and the way to make them."""
    by_cells = 5 * table.shape[0] * (table.shape[1] + 100)
    if by_cells < table.total <= _MOST_DRAWN:
        return by_cells, _by_drawing_cells
    return table.total, _by_permuting


def _by_permuting(table: Contingency, rng: np.random.Generator) -> Iterator[Contingency]:
    classes, clusters = map(_spelled_out, _margins(table))
    while True:
        yield _table_like(table, classes, rng.permutation(clusters), None)


def _by_drawing_cells(table: Contingency, rng: np.random.Generator) -> Iterator[Contingency]:
    class_sizes, cluster_sizes = _margins(table)
    while True:
        counts, left = np.empty(table.shape, np.int64), cluster_sizes.copy()
        for row, size in zip(counts, class_sizes, strict=True):
            row[:] = rng.multivariate_hypergeometric(left, size)
            left -= row
        classes, clusters = counts.nonzero()
        yield _table_like(table, classes, clusters, Weights(counts[classes, clusters]))


def _one_cluster(table: Contingency) -> Contingency:
    classes = np.arange(table.shape[0])
    return _table_like(table, classes, np.zeros_like(classes), Weights(table.class_sizes))


def _singletons(table: Contingency) -> Contingency | None:
    if not table._whole or table.total > MOST_SINGLETONS:
        return None
    classes = _spelled_out(table.class_sizes)
    return _table_like(table, classes, np.arange(len(classes)), None)


def _margins(table: Contingency) -> tuple[Array, Array]:
    """In order of size, so that the names of the labels cannot change a shuffle."""
    return np.sort(table.class_sizes), np.sort(table.cluster_sizes)


def _spelled_out(sizes: Array) -> Array:
    return np.repeat(np.arange(len(sizes)), sizes)


def _table_like(
    table: Contingency, classes: Array, clusters: Array, weights: Weights | None
) -> Contingency:
    truth, pred = (Labeling(c, np.arange(c.max() + 1), True) for c in (classes, clusters))
    return Contingency._of(Selection(pred, truth, weights), table._threads)
