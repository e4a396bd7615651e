"""Shuffles of a table, and what a measure's sums say of them without any."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array
from clustergauge.measures.registry import Measure, Options, evaluate, within_bounds
from clustergauge.measures.tables.sums import TOGETHER, NotASum, Number, Sum, moved_score, slopes
from clustergauge.measures.uncertainty import LEAST_P_VALUE, Shuffles, ShuffleTest
from clustergauge.summaries.contingency import Contingency

MOST_SINGLETONS = 20_000_000
_MOST_DRAWN = 999_999_999  # NumPy's limit for hypergeometric draws
_WORK_OF_MATCHING = 20  # for each cell, in rows shuffled


@dataclass(frozen=True)
class _Signed:
    """With the sizes fixed, all measures of one sum put shuffles in the same order."""

    value: Number
    sign: float

    def __call__(self, table: Contingency) -> float:
        return self.sign * self.value(table)


def shuffled_tables(table: Contingency, options: Options, seed: int | None) -> Shuffles:
    cost, draw = _cheaper_shuffle(table)
    return Shuffles(
        draws=draw(table, np.random.default_rng(seed)),
        test_of=partial(_test, table, options, cost),
        all_alike=1 in table.shape or table.total in table.shape,
        trivial={"one_cluster": _one_cluster(table), "singletons": _singletons(table)},
    )


def _test(table: Contingency, options: Options, cost: float, measure: Measure) -> ShuffleTest:
    if "matching" in measure._traits.needs:
        cost += _WORK_OF_MATCHING * min(table.total, math.prod(table.shape))
    try:
        rates = slopes(measure, table, options)
    except NotASum:
        return ShuffleTest(cost)
    test = ShuffleTest(cost, None, partial(_is_far_beyond, measure, table, options, rates))
    moving = [(each, each.value, each.mean) for each in rates if each.value]
    if len(moving) != 1 or not measure._traits.linear:
        return test
    ((each, value, mean),) = moving
    assert mean is not None
    expected = moved_score(measure, table, options, {each: mean(table) - value(table)}).real
    return test._replace(
        mean=0.0 if measure.adjusted else within_bounds(measure, expected),
        statistic=_Signed(value, math.copysign(1, rates[each] * _direction(measure))),
    )


def _is_far_beyond(
    measure: Measure,
    table: Contingency,
    options: Options,
    rates: dict[Sum, float],
    mean: float,
    shuffles: float,
) -> bool:
    """Whether a bound shows that the p-value is under the least that we report.

    If no swap of two rows moves a score by more than c, a shuffle beats the mean by t with a
    probability of at most exp(-2 t² / (n c²)): the Azuma-Hoeffding inequality. A mean that
    itself comes from some shuffles adds their error. A count of pairs has Markov's bound too.
    """
    pairs, moving = table.pairs, [each for each in rates if each.value]
    rewards_pairs = moving == [TOGETHER] and rates[TOGETHER] * _direction(measure) > 0
    if (
        rewards_pairs
        and pairs.same_class * pairs.same_cluster < LEAST_P_VALUE * pairs.tp * pairs.total
    ):
        return True
    swap = sum(abs(slope) * each.swap(table) for each, slope in rates.items())
    lead = (evaluate(measure, table, options) - mean) * _direction(measure)
    reach = math.sqrt(table.total * (1 + 1 / shuffles) * -math.log(LEAST_P_VALUE) / 2)
    return bool(moving) and lead > swap * reach


def _direction(measure: Measure) -> int:
    return 1 if measure.better == "higher" else -1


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
    return Contingency._of(Rows.of(pred, truth, weights), table._threads)
