"""The delete-one jackknife of an external measure, at one update for each cell."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inference.effects import Effects
from clustergauge.inference.formulas import FORMULAS, derivatives, slopes
from clustergauge.inference.spread import Spread, centred, require_rows
from clustergauge.inference.sums import SUMS
from clustergauge.kernels import Array
from clustergauge.measures.per_row import margins_of_cells
from clustergauge.measures.registry import Measure
from clustergauge.summaries.contingency import Contingency


def cell_effects(measure: Measure, table: Contingency, options: Mapping[str, Any]) -> Array:
    """How much the score falls when a row of each cell is deleted, up to a constant."""
    _require_formula(measure, table)
    rates = slopes(measure, table, options)
    row = sum(rate * SUMS[name].effects(table).row for name, rate in rates.items())
    return np.broadcast_to(row, table._cells.counts.shape)


def table_spread(measure: Measure, table: Contingency, options: Mapping[str, Any]) -> Spread:
    _require_formula(measure, table)
    if not (rates := slopes(measure, table, options)):
        raise UndefinedMeasureError(
            "One cluster, or all singletons, gets this score by convention."
        )
    parts = {name: SUMS[name].effects(table) for name in rates}
    effects = Effects(
        *(
            sum(map(np.multiply, rates.values(), field))
            for field in zip(*parts.values(), strict=True)
        )
    )
    counts = table._cells.counts.astype(float)
    deviations = centred(np.asarray(effects.row), counts)
    pulls = counts * deviations
    squares = _dot(pulls, deviations)

    # The variance changes with the score if effects are skewed, or if the measure is curved.
    deviation = math.sqrt(squares) or 1.0
    step = {name: _dot(pulls, part.row) / deviation for name, part in parts.items()}
    curvature = squares * derivatives(measure, table, options, step)[1]
    curvature += _dot(pulls, _from_mates(effects, table, deviations, pulls))

    gain = sum(abs(rate) * SUMS[name].step(table) for name, rate in rates.items())
    losses = np.abs(effects.row - effects.stray)
    weights = counts * losses
    return Spread(
        squares=squares,
        of_pairs=_variance_of_pairs(effects, table, counts),
        trend=_dot(pulls, deviations**2) + curvature,
        loss=max(_dot(weights, losses) / (weights.sum() or 1.0), gain),
        gain=gain,
    )


def _require_formula(measure: Measure, table: Contingency) -> None:
    if measure.name not in FORMULAS:
        raise UndefinedMeasureError(
            "No sound way is known to find the sampling error of a score that picks among cells."
        )
    require_rows(table._cells.counts)


def _from_mates(effects: Effects, table: Contingency, deviations: Array, pulls: Array) -> Array:
    """For a row of each cell, the other rows' deviations times their effects on it."""
    in_class, in_cluster = (
        np.bincount(groups, pulls)[groups] - pulls
        for groups in (table._cells.class_of, table._cells.cluster_of)
    )
    total: Array = effects.cell_mate * (pulls - deviations)
    return total + effects.class_mate * in_class + effects.cluster_mate * in_cluster


def _variance_of_pairs(effects: Effects, table: Contingency, x: Array) -> float:
    """The sum of squares of the effects of pairs, less the part that either row explains alone."""
    n, (a, b) = float(table.total), margins_of_cells(table)
    mates = (x - 1, effects.cell_mate), (a - x, effects.class_mate), (b - x, effects.cluster_mate)
    totals = sum(count * effect for count, effect in mates)
    squares = sum(count * effect**2 for count, effect in mates)
    of_rows = (_dot(x, totals**2) - _dot(x, totals) ** 2 / (2 * (n - 1))) / (n - 2)
    return max(_dot(x, squares) / 2 - of_rows, 0.0)


def _dot(first: Array, second: Array | float) -> float:
    """Not by BLAS, whose sums depend on the number of threads."""
    return float((first * second).sum())
