"""Measures that pair classes with clusters, and ask how well the pairs overlap."""

from typing import Any

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.kernels.assignment.paths import best_matching
from clustergauge.kernels.counting.cells import group_leaders, group_maxima
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.measures.labels.kind import external
from clustergauge.measures.labels.sums import CellInfluence, Side, margins_of_cells, share_of_rows
from clustergauge.measures.registry import UNBOUNDED, shared

_BY_MATCHING: dict[str, Any] = {"cost": "n + k³ at worst", "needs": ("matching",)}


@shared
def _largest_in_classes(table: Contingency) -> Array:
    return group_maxima(table._cells.class_of, table._cells.counts, table.shape[0])


@shared
def _largest_in_clusters(table: Contingency) -> Array:
    return group_maxima(table._cells.cluster_of, table._cells.counts, table.shape[1])


@external(symmetric=True, **_BY_MATCHING)
def accuracy(table: Contingency) -> float:
    """Accuracy: the share of rows that are right under the best one-to-one matching.

        the most, over matchings, of Σ nᵢⱼ / n

    A class i and its matched cluster j share nᵢⱼ of the n rows. Each class is matched with at most
    one cluster, and rows of unmatched clusters are wrong. Papers call it ACC, or Hungarian
    accuracy; `match` gives the matching itself. It is 1 minus the classification error of Meilă and
    Heckerman (2001).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.accuracy([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.6667
    """
    return _matched_share(table)


@external(bounds=(-1.0, 1.0), **_BY_MATCHING)
def normalized_accuracy(table: Contingency) -> float:
    """Normalised clustering accuracy: the classes' mean recall, above that of an even spread.

        (S - 1) / (k - 1)

    There are k classes, and S is the greatest sum of recalls under a one-to-one matching, so small
    classes count as much as large ones. An unmatched class has recall 0. Only with more clusters
    than classes can it fall below 0. Gagolewski (2024).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.normalized_accuracy([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.3333
    """
    classes = table.shape[0]
    if classes == 1:
        raise UndefinedMeasureError("normalized_accuracy is undefined for a single class.")
    recalls = table._cells.counts / table.class_sizes[table._cells.class_of]
    return (_best_sum(table, recalls) - 1) / (classes - 1)


@external(symmetric=True, **_BY_MATCHING)
def pair_sets_index(table: Contingency) -> float:
    """Pair sets index: the overlap of matched classes and clusters, each counting equally.

        max(S - E, 0) / (k - E)

    A pair's overlap is its shared rows over the larger of the two, and S is their greatest sum
    under a one-to-one matching. k counts the classes or the clusters, whichever are more. This is
    the unsimplified form: the baseline E pairs them in order of size, and adds up the smaller of
    each pair as a share of all rows. Rezaei and Fränti (2016).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.pair_sets_index([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.2857
    """
    overlap = _best_sum(table, table._cells.counts / np.maximum(*margins_of_cells(table)))
    pairs = min(table.shape)
    largest = (np.sort(sizes)[-pairs:] for sizes in (table.class_sizes, table.cluster_sizes))
    baseline = float(np.minimum(*largest).sum() / table.total)
    return max(overlap - baseline, 0.0) / (max(table.shape) - baseline)


@external(
    by_cluster=lambda table: _largest_in_clusters(table) / table.cluster_sizes, favours="more"
)
def purity(table: Contingency) -> float:
    """Purity: the share of rows that have the commonest class of their cluster.

        Σⱼ maxᵢ nᵢⱼ / n

    Class i and cluster j share nᵢⱼ of the n rows. Splitting clusters never lowers it, and all
    singletons score 1: read it beside `inverse_purity`. Manning, Raghavan and Schütze (2008).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.purity([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.8333
    """
    return _commonest_class_share(table)


@external(favours="fewer")
def inverse_purity(table: Contingency) -> float:
    """Inverse purity: the share of rows that lie in the commonest cluster of their class.

        Σᵢ maxⱼ nᵢⱼ / n

    Class i and cluster j share nᵢⱼ of the n rows. Merging clusters never lowers it, and one big
    cluster scores 1. Amigó, Gonzalo, Artiles and Verdejo (2009).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.inverse_purity([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.6667
    """
    return _commonest_cluster_share(table)


@external()
def f_measure(table: Contingency) -> float:
    """F-measure: each class's best F1 with any one cluster, weighted by the size of the class.

        Σᵢ (aᵢ / n) maxⱼ (2 nᵢⱼ / (aᵢ + bⱼ))

    Class i has aᵢ of the n rows, cluster j has bⱼ, and they share nᵢⱼ. Several classes may choose
    the same cluster. For the F1 of pairs of rows, see `pair_f1`. Larsen and Aone (1999).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.f_measure([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.8
    """
    class_sizes, cluster_sizes = margins_of_cells(table)
    f1 = table._cells.counts / (class_sizes / 2 + cluster_sizes / 2)
    best = group_maxima(table._cells.class_of, f1, table.shape[0])
    return float((best * table.class_sizes).sum() / table.total)


@external(bounds=UNBOUNDED, better="lower", symmetric=True)
def split_join(table: Contingency) -> float:
    """Split-join distance: the rows to split off, and to join, to turn classes into clusters.

        2 n - Σᵢ maxⱼ nᵢⱼ - Σⱼ maxᵢ nᵢⱼ

    Class i and cluster j share nᵢⱼ of the n rows. It counts rows, from 0 to below 2n, and is a true
    distance between partitions. Divide by 2n for the normalised form. Van Dongen (2000).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.split_join([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        3.0
    """
    split = (table.class_sizes - _largest_in_classes(table)).sum()
    joined = (table.cluster_sizes - _largest_in_clusters(table)).sum()
    return float(split + joined)


@shared
def matched_cells(table: Contingency) -> Array:
    """The indices in `table._cells` of a one-to-one matching that holds the most rows."""
    return best_matching(table._cells.class_of, table._cells.cluster_of, table._cells.counts)


@share_of_rows(lambda table: _on_chosen_cells(table, matched_cells(table)), swap=2)
def _matched_share(table: Contingency) -> float:
    return float(table._cells.counts[matched_cells(table)].sum() / table.total)


@share_of_rows(lambda table: _on_largest_cells(Side(table, False)), swap=2)
def _commonest_class_share(table: Contingency) -> float:
    return float(_largest_in_clusters(table).sum() / table.total)


@share_of_rows(lambda table: _on_largest_cells(Side(table, True)), swap=2)
def _commonest_cluster_share(table: Contingency) -> float:
    return float(_largest_in_classes(table).sum() / table.total)


def _on_largest_cells(side: Side) -> CellInfluence:
    leaders = group_leaders(side.of_cell, side.table._cells.counts, len(side.sizes))
    return _on_chosen_cells(side.table, leaders)


def _on_chosen_cells(table: Contingency, chosen: Array) -> CellInfluence:
    """Hold the choice fixed, which makes a binomial share. Choosing anew only damps a change."""
    row = np.zeros(len(table._cells.counts))
    row[chosen] = 1 / table.total
    return CellInfluence(row, 0.0)


def _best_sum(table: Contingency, gains: Array) -> float:
    return float(gains[best_matching(table._cells.class_of, table._cells.cluster_of, gains)].sum())


def of_made_clusters(table: Contingency, cells: Array) -> Array:
    """The given cells, without those whose cluster is a withheld row."""
    made: Array = cells[table._cells.cluster_of[cells] < table._made]
    return made


@shared
def matched_made_cells(table: Contingency) -> Array:
    """As `matched_cells`, but for display: no class is matched with a withheld row."""
    if not table._singletons:
        return matched_cells(table)
    made = of_made_clusters(table, np.arange(len(table._cells.counts)))
    if not len(made):
        return made
    return made[matched_cells(Contingency._of(table._as_rows().take(made), table._threads))]
