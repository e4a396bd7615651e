"""What one row does to each of the sums that external measures are made of.

All rows of a cell do the same, so every array here has one entry for each cell that is not empty.
"""

from typing import NamedTuple

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_maxima, group_sums
from clustergauge.measures.matching import matched_cells
from clustergauge.summaries.contingency import Contingency

_TYPICAL_SIZES = 64


class Effects(NamedTuple):
    """How much a sum falls when a row is deleted, up to a constant that all rows share."""

    row: Array | float
    stray: Array | float  # the same, if the row had no other in its cell
    # How much of `row` is owed to one other row: of the same cell, class only, or cluster only.
    cell_mate: Array | float = 0.0
    class_mate: Array | float = 0.0
    cluster_mate: Array | float = 0.0


class Side(NamedTuple):
    """The classes of a table, or its clusters."""

    table: Contingency
    is_truth: bool

    @property
    def sizes(self) -> Array:
        return self.table.class_sizes if self.is_truth else self.table.cluster_sizes

    @property
    def of_cell(self) -> Array:
        return self.table._cells.class_of if self.is_truth else self.table._cells.cluster_of

    def effects(
        self, row: Array, stray: Array, cell_mate: Array | float, mate: Array | float
    ) -> Effects:
        """Effects in which only the rows of one group matter to each other."""
        mates = (mate, 0.0) if self.is_truth else (0.0, mate)
        return Effects(row, stray, cell_mate, *mates)


def on_pairs_in_cells(table: Contingency) -> Effects:
    return Effects(table._cells.counts - 1.0, 0.0, 1.0)


def on_pairs(side: Side) -> Effects:
    mates = (side.sizes - 1.0)[side.of_cell]
    return side.effects(mates, mates, 1.0, 1.0)


def on_joint_entropy(table: Contingency) -> Effects:
    counts, n = table._cells.counts, table.total
    step = _log_step(counts)
    return Effects(-step / n, 0.0, (_log_step(counts - 1) - step) / n)


def on_entropy(side: Side) -> Effects:
    return _by_size(side, -_log_step(side.sizes), -_log_step(side.sizes - 1))


def on_shuffled_joint_entropy(table: Contingency) -> Effects:
    """A row moves the chance level only through the sizes of its class and of its cluster."""
    parts = []
    for is_truth in (True, False):
        side, other = Side(table, is_truth), Side(table, not is_truth)
        steps = (-_shuffled_log_step(side.sizes - gone, other.sizes) for gone in (0, 1))
        parts.append(_by_size(side, *steps))
    return Effects(*(first + second for first, second in zip(*parts, strict=True)))


def on_bcubed(side: Side) -> Effects:
    """A group of size b adds S / b, where S is the sum of the squares of its cells."""
    x, n = side.table._cells.counts.astype(float), side.table.total
    b = side.sizes[side.of_cell].astype(float)
    squares = group_sums(side.of_cell, x * x, len(side.sizes))[side.of_cell]

    def fall(x: Array | float, b: Array, squares: Array) -> Array:
        return np.where(b > 1, (2 * x - 1 - squares / b.clip(1)) / (b - 1).clip(1), 1) / n

    row = fall(x, b, squares)
    mean_other_cell = (squares - x * x) / (b - x).clip(1)
    return side.effects(
        row,
        fall(1.0, b, squares - 2 * (x - 1)),
        row - fall(x - 1, b - 1, squares - (2 * x - 1)),
        row - fall(x, b - 1, squares - (2 * mean_other_cell - 1)),
    )


def on_largest_cells(side: Side) -> Effects:
    counts, groups, count = side.table._cells.counts, side.of_cell, len(side.sizes)
    leaders = np.flatnonzero(counts == group_maxima(groups, counts, count)[groups])
    return _on_chosen_cells(side.table, group_maxima(groups[leaders], leaders, count))


def on_matched_cells(table: Contingency) -> Effects:
    return _on_chosen_cells(table, matched_cells(table))


def _on_chosen_cells(table: Contingency, chosen: Array) -> Effects:
    """Hold the choice fixed, which makes a binomial share. Choosing anew only damps a change."""
    row = np.zeros(len(table._cells.counts))
    row[chosen] = 1 / table.total
    return Effects(row, 0.0)


def _by_size(side: Side, step: Array, previous_step: Array) -> Effects:
    n = side.table.total
    row, mate = (step / n)[side.of_cell], ((step - previous_step) / n)[side.of_cell]
    return side.effects(row, row, mate, mate)


def _log_step(x: Array) -> Array:
    """x log x - (x - 1) log (x - 1), which is 0 up to x = 1."""
    rest = np.maximum(x - 1.0, 0)
    step: Array = np.log1p(rest) + rest * np.log1p(1 / np.maximum(rest, 1))
    return step


def _shuffled_log_step(sizes: Array, other_sizes: Array) -> Array:
    """The mean of `_log_step` in a row's cell after a shuffle, by the size of the row's group.

    A variance needs few digits. So the cell's other rows are taken to be Poisson, and the
    other labeling's sizes are replaced by evenly spaced quantiles.
    """
    ordered, n = np.sort(other_sizes), other_sizes.sum()
    places = (np.arange(_TYPICAL_SIZES) + 0.5) / _TYPICAL_SIZES * n
    typical = ordered[np.searchsorted(np.cumsum(ordered), places)]
    distinct, of_group = np.unique(sizes, return_inverse=True)
    means = np.outer((distinct - 1.0).clip(0), (typical - 1.0) / (n - 1))
    tabled = np.interp(means, _POISSON_MEANS, _POISSON_STEPS)
    steps = np.where(means < _POISSON_MEANS[-1], tabled, 1 + np.log(means.clip(1)))
    mean_steps: Array = steps.mean(axis=1)[of_group]
    return mean_steps


def _poisson_log_steps(means: Array) -> Array:
    others = np.arange(1.0, 100)
    chances = np.exp(-means)[:, None] * np.cumprod(means[:, None] / others, axis=1)
    steps: Array = chances @ _log_step(1 + others)
    return steps


_POISSON_MEANS = np.linspace(0, 6, 400) ** 2
_POISSON_STEPS = _poisson_log_steps(_POISSON_MEANS)
