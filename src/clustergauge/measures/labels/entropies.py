"""The entropies of a table, and what deleting a row does to each.

Each is a sum of terms that cannot cancel badly, so it keeps its digits near all singletons and
near one giant cluster alike.
"""

import math
from functools import cache

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.counting.hypergeometric import (
    expected_conditional_entropy,
    expected_mutual_information,
)
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.measures.labels.sums import CellInfluence, Side, Sum, largest_cell, sum_of

_TYPICAL_SIZES = 64

CLASSES = Sum(lambda table: _on_entropy(Side(table, True)))
CLUSTERS = Sum(lambda table: _on_entropy(Side(table, False)))
SHUFFLED_CELLS = Sum(lambda table: _on_shuffled_joint_entropy(table))
CELLS = Sum(
    lambda table: _on_joint_entropy(table),
    value=lambda table: class_entropy(table) + cluster_given_class(table),
    mean=lambda t: class_entropy(t) + cluster_entropy(t) - expected_information(t),
    swap=lambda table: 2 * (1 + math.log(largest_cell(table))) / table.total,
    step=lambda table: 2 * math.log(2) / table.total,
)


@sum_of({CLASSES: 1})
def class_entropy(table: Contingency) -> float:
    return _information(table.class_sizes, table.total) / table.total


@sum_of({CLUSTERS: 1})
def cluster_entropy(table: Contingency) -> float:
    return _information(table.cluster_sizes, table.cluster_sizes.sum()) / table.total


@sum_of({CELLS: 1, CLUSTERS: -1})
def class_given_cluster(table: Contingency) -> float:
    cells = table._cells
    return _information(cells.counts, table.cluster_sizes[cells.cluster_of]) / table.total


@sum_of({CELLS: 1, CLASSES: -1})
def cluster_given_class(table: Contingency) -> float:
    cells = table._cells
    return _information(cells.counts, table.class_sizes[cells.class_of]) / table.total


@sum_of({CLASSES: 1, CLUSTERS: 1, CELLS: -1})
def mutual_information(table: Contingency) -> float:
    least_entropy = min(class_entropy(table), cluster_entropy(table))
    information = least_entropy - min(class_given_cluster(table), cluster_given_class(table))
    if information >= 1e-4 * least_entropy:
        return information
    # Near independence that difference has lost digits, so sum the definition itself.
    cells, n = table._cells, table.total
    a, b = table.class_sizes[cells.class_of], table.cluster_sizes[cells.cluster_of]
    ratios = cells.counts / a * (n / b)
    logs = np.log(ratios)
    if table._whole:
        products = a * b.astype(float)
        close = (ratios > 0.5) & (np.abs(ratios - 1) * products < 2**62)
        excess = (cells.counts * n - a * b)[close]  # exact, even if both products wrap around
        logs[close] = np.log1p(excess / products[close])
    return max(float((cells.counts * logs).sum()) / n, 0.0)


@sum_of({SHUFFLED_CELLS: 1, CLUSTERS: -1})
def expected_class_given_cluster(table: Contingency) -> float:
    return expected_conditional_entropy(table.class_sizes, table.cluster_sizes, table._threads)


@sum_of({SHUFFLED_CELLS: 1, CLASSES: -1})
def expected_cluster_given_class(table: Contingency) -> float:
    return expected_conditional_entropy(table.cluster_sizes, table.class_sizes, table._threads)


@sum_of({CLASSES: 1, CLUSTERS: 1, SHUFFLED_CELLS: -1})
def expected_information(table: Contingency) -> float:
    least_entropy = min(class_entropy(table), cluster_entropy(table))
    if cluster_given_class(table) < class_given_cluster(table):
        expected = least_entropy - expected_cluster_given_class(table)
    else:
        expected = least_entropy - expected_class_given_cluster(table)
    if expected < 1e-4 * least_entropy:  # that difference has lost digits
        return expected_mutual_information(table.class_sizes, table.cluster_sizes, table._threads)
    return expected


def _information(parts: Array, wholes: Array | float) -> float:
    """Σ part × log(whole / part), accurate even where a part is nearly the whole."""
    return float((parts * np.log1p((wholes - parts) / parts)).sum())


def _on_joint_entropy(table: Contingency) -> CellInfluence:
    counts, n = table._cells.counts, table.total
    step = _log_step(counts)
    return CellInfluence(-step / n, 0.0, (_log_step(counts - 1) - step) / n)


def _on_entropy(side: Side) -> CellInfluence:
    return _by_size(side, -_log_step(side.sizes), -_log_step(side.sizes - 1))


def _on_shuffled_joint_entropy(table: Contingency) -> CellInfluence:
    """A row moves the chance level only through the sizes of its class and of its cluster."""
    parts = []
    for is_truth in (True, False):
        side, other = Side(table, is_truth), Side(table, not is_truth)
        steps = (-_shuffled_log_step(side.sizes - gone, other.sizes) for gone in (0, 1))
        parts.append(_by_size(side, *steps))
    return CellInfluence(*(first + second for first, second in zip(*parts, strict=True)))


def _by_size(side: Side, step: Array, previous_step: Array) -> CellInfluence:
    n = side.table.total
    row, mate = (step / n)[side.of_cell], ((step - previous_step) / n)[side.of_cell]
    return side.influence(row, row, mate, mate)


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
    marks = (np.arange(_TYPICAL_SIZES) + 0.5) / _TYPICAL_SIZES * n
    typical = ordered[np.searchsorted(np.cumsum(ordered), marks)]
    distinct, of_group = np.unique(sizes, return_inverse=True)
    means = np.outer((distinct - 1.0).clip(0), (typical - 1.0) / (n - 1))
    known_means, known_steps = _poisson_log_steps()
    tabled = np.interp(means, known_means, known_steps)
    steps = np.where(means < known_means[-1], tabled, 1 + np.log(means.clip(1)))
    mean_steps: Array = steps.mean(axis=1)[of_group]
    return mean_steps


@cache
def _poisson_log_steps() -> tuple[Array, Array]:
    means, others = np.linspace(0, 6, 400) ** 2, np.arange(1.0, 100)
    chances = np.exp(-means)[:, None] * np.cumprod(means[:, None] / others, axis=1)
    return means, chances @ _log_step(1 + others)
