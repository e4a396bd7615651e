"""The delete-one jackknife of an external measure, at one update for each cell."""

import math
from collections.abc import Iterator

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import select
from clustergauge.inputs.task import Task
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import count_cells
from clustergauge.measures.registry import Measure, Options, evaluate
from clustergauge.measures.tables.influence import CellInfluence, margins_of_cells
from clustergauge.measures.tables.sums import derivatives, slopes
from clustergauge.measures.uncertainty import Influence, PairedInfluence, centred, require_rows
from clustergauge.summaries.contingency import Contingency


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
