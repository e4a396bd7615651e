"""The jackknife and shuffles of a table, behind intervals, paired tests and chance levels."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import select
from clustergauge.inputs.task import Task
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import count_cells
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.measures.labels.sums import (
    TOGETHER,
    CellInfluence,
    NotASum,
    Number,
    Sum,
    derivatives,
    margins_of_cells,
    perturbed_score,
    slopes,
)
from clustergauge.measures.registry import Measure, Options, evaluate, within_bounds
from clustergauge.measures.summary import (
    LEAST_P_VALUE,
    Influence,
    PairedInfluence,
    Shuffles,
    ShuffleTest,
    centred,
    require_rows,
)

MOST_SINGLETONS = 20_000_000
_MOST_DRAWN = 999_999_999  # NumPy's limit for hypergeometric draws
_WORK_OF_MATCHING = 20  # for each cell, in rows shuffled


def table_influence(
    measure: Measure, table: Contingency, options: Options, seed: int | None = None
) -> Influence:
    rates = slopes(measure, table, options)
    require_rows(table._cells.counts)
    if not rates:
        raise UndefinedMeasureError(
            "One cluster, or all singletons, gets this score by convention."
        )
    parts = {each: each.influence(table) for each in rates}
    fields = zip(*parts.values(), strict=True)
    whole = CellInfluence(*(sum(map(np.multiply, rates.values(), field)) for field in fields))
    counts = table._cells.counts.astype(float)
    deviations = centred(np.asarray(whole.row), counts)
    pulls = counts * deviations
    squares = _dot(pulls, deviations)

    deviation = math.sqrt(squares) or 1.0
    step = {each: _dot(pulls, part.row) / deviation for each, part in parts.items()}
    curvature = squares * derivatives(measure, table, options, step)[1]
    curvature += _dot(pulls, _from_mates(whole, table, deviations, pulls))

    gain = sum(abs(rate) * each.step(table) for each, rate in rates.items())
    losses = np.abs(whole.row - whole.stray)
    weights = counts * losses
    loss = max(_dot(weights, losses) / (weights.sum() or 1.0), gain)
    of_pairs = _variance_of_pairs(whole, table, counts)
    return Influence(np.asarray(whole.row), counts, of_pairs, curvature, loss, gain)


def paired_influence(
    measure: Measure, first: Task, second: Task, options: Options, seed: int | None = None
) -> Iterator[PairedInfluence]:
    """For two candidates of the same rows."""
    both = select(first.rows, "reference", first.name, second.name)
    (truth, *pair), weights = _grouped(both, first.threads)
    truth = truth.compact()
    one, other = (_by_entry(measure, truth, each.compact(), weights, options) for each in pair)
    copies = np.ones(len(truth), np.int64) if weights is None else weights.values
    yield PairedInfluence(one[0] - other[0], one[1] - other[1], copies)


def _grouped(both: Rows, threads: int | None) -> tuple[list[Labeling], Weights | None]:
    """Rows that agree in the reference and in both labelings, as one weighted entry."""
    labelings, weights = [both.reference, *both.candidates.values()], both.weights
    truth, first, second = labelings
    classes, width, depth = shape = [len(each.names) for each in labelings]
    if math.prod(shape) > len(truth) or (weights is not None and not weights.whole):
        return labelings, weights
    cells = np.multiply(truth.codes, width, dtype=np.int64) + first.codes
    amounts = [None] if weights is None else [weights.values, weights.rows]
    cells, last, sums = count_cells(cells, second.codes, (classes * width, depth), amounts, threads)
    codes = zip((*np.divmod(cells, width), last), labelings, strict=True)
    return [Labeling(own, each.names, True) for own, each in codes], Weights(sums[0], sums[-1])


def _by_entry(
    measure: Measure, truth: Labeling, pred: Labeling, weights: Weights | None, options: Options
) -> tuple[float, Array]:
    """The score, and each entry's influence on it."""
    table = Contingency._of(Rows.of(pred, truth, weights), None)
    score, rates = evaluate(measure, table, options), slopes(measure, table, options)
    require_rows(table._cells.counts)
    values = sum(rate * each.influence(table).row for each, rate in rates.items())
    return score, np.broadcast_to(values, table._cells.counts.shape)[cell_of(table, truth, pred)]


def cell_of(table: Contingency, truth: Labeling, pred: Labeling) -> Array:
    """Each entry's cell. Every name must be in use, so that the codes are those of the table."""
    cells, width = table._cells, np.int64(table.shape[1])
    found: Array = np.searchsorted(
        cells.class_of * width + cells.cluster_of, truth.codes * width + pred.codes
    )
    return found


def _from_mates(whole: CellInfluence, table: Contingency, deviations: Array, pulls: Array) -> Array:
    """For a row of each cell, the other rows' deviations times their influence on it."""
    in_class, in_cluster = (
        np.bincount(groups, pulls)[groups] - pulls
        for groups in (table._cells.class_of, table._cells.cluster_of)
    )
    total: Array = whole.cell_mate * (pulls - deviations)
    return total + whole.class_mate * in_class + whole.cluster_mate * in_cluster


def _variance_of_pairs(whole: CellInfluence, table: Contingency, x: Array) -> float:
    """The squared influences of pairs, summed, less the part that either row explains alone."""
    n, (a, b) = float(table.total), margins_of_cells(table)
    mates = (x - 1, whole.cell_mate), (a - x, whole.class_mate), (b - x, whole.cluster_mate)
    totals = sum(count * value for count, value in mates)
    squares = sum(count * value**2 for count, value in mates)
    of_rows = (_dot(x, totals**2) - _dot(x, totals) ** 2 / (2 * (n - 1))) / (n - 2)
    return max(_dot(x, squares) / 2 - of_rows, 0.0)


def _dot(first: Array, second: Array | float) -> float:
    """Not by BLAS, whose sums depend on the number of threads."""
    return float((first * second).sum())


@dataclass(frozen=True)
class _SignedSum:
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
    expected = perturbed_score(measure, table, options, {each: mean(table) - value(table)}).real
    return test._replace(
        mean=0.0 if measure.adjusted else within_bounds(measure, expected),
        statistic=_SignedSum(value, math.copysign(1, rates[each] * _direction(measure))),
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
    classes, clusters = map(_spelled_out, _sorted_margins(table))
    while True:
        yield _table_like(table, classes, rng.permutation(clusters), None)


def _by_drawing_cells(table: Contingency, rng: np.random.Generator) -> Iterator[Contingency]:
    class_sizes, cluster_sizes = _sorted_margins(table)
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


def _sorted_margins(table: Contingency) -> tuple[Array, Array]:
    """In order of size, so that the names of the labels cannot change a shuffle."""
    return np.sort(table.class_sizes), np.sort(table.cluster_sizes)


def _spelled_out(sizes: Array) -> Array:
    return np.repeat(np.arange(len(sizes)), sizes)


def _table_like(
    table: Contingency, classes: Array, clusters: Array, weights: Weights | None
) -> Contingency:
    truth, pred = (Labeling(c, np.arange(c.max() + 1), True) for c in (classes, clusters))
    return Contingency._of(Rows.of(pred, truth, weights), table._threads)
