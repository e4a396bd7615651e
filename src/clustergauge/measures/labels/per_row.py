"""Measures that score each row by its class and cluster, or count the exact clusters.

All rows of a cell get the same score, so the work is on cells.
"""

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.measures.labels.kind import external
from clustergauge.measures.labels.sums import (
    CellInfluence,
    Side,
    Sum,
    margins_of_cells,
    share_of_rows,
    sum_of,
)


def _share_of_cluster(table: Contingency) -> Array:
    return np.divide(table._cells.counts, table.cluster_sizes[table._cells.cluster_of])


def _share_of_class(table: Contingency) -> Array:
    return np.divide(table._cells.counts, table.class_sizes[table._cells.class_of])


def _share_of_larger(table: Contingency) -> Array:
    return np.divide(table._cells.counts, np.maximum(*margins_of_cells(table)))


def _f1_of_cells(table: Contingency) -> Array:
    f1: Array = 2 * table._cells.counts / np.add(*margins_of_cells(table))
    return f1


def _f1_of_clusters(table: Contingency) -> Array:
    """The harmonic mean of each cluster's own precision and recall, as for the whole."""
    cells = table._cells
    precision, recall = (
        np.bincount(cells.cluster_of, cells.counts * shares(table)) / table.cluster_sizes
        for shares in (_share_of_cluster, _share_of_class)
    )
    return np.divide(2 * precision * recall, precision + recall)


@external(linear=True, by_row=_share_of_cluster, favours="more")
def bcubed_precision(table: Contingency) -> float:
    """B-cubed precision: the share of a row's cluster that has its class, averaged over rows.

        the mean over rows of |C ∩ K| / |K|

    C is a row's class and K its cluster. A row counts itself, so all singletons score 1. Wrong
    merges lower it, and large clusters dominate it less than they do `pair_precision`. Bagga and
    Baldwin (1998).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.bcubed_precision([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.8333
    """
    return _precision(table)


@external(linear=True, by_row=_share_of_class, favours="fewer")
def bcubed_recall(table: Contingency) -> float:
    """B-cubed recall: the share of a row's class that is in its cluster, averaged over rows.

        the mean over rows of |C ∩ K| / |C|

    C is a row's class and K its cluster. A row counts itself. Wrong splits lower it, and one big
    cluster scores 1. Bagga and Baldwin (1998).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.bcubed_recall([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.5556
    """
    return _recall(table)


@external(symmetric=True, by_row=_f1_of_cells, by_cluster=_f1_of_clusters)
def bcubed_f1(table: Contingency) -> float:
    """B-cubed F1: the harmonic mean of B-cubed precision and B-cubed recall.

        2 P R / (P + R)

    The precision P and the recall R are averaged over rows first, as in the CoNLL coreference
    scorer. Some tools average each row's own F1 instead, which gives less. Bagga and
    Baldwin (1998).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.bcubed_f1([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.6667
    """
    precision, recall = _precision(table), _recall(table)
    return 2 * precision * recall / (precision + recall)


@external(symmetric=True, by_row=_share_of_larger)
def element_centric(table: Contingency) -> float:
    """Element-centric similarity: how alike a row's class and cluster are, averaged over rows.

        the mean over rows of |C ∩ K| / max(|C|, |K|)

    C is a row's class and K its cluster. For partitions, this holds whatever the paper's alpha.
    Gates, Wood, Hetrick and Ahn (2019).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.element_centric([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.5556
    """
    return _mean(table, _share_of_larger(table))


@share_of_rows(
    lambda table: _on_bcubed(Side(table, False)),
    swap=4,
    mean=lambda table: _shuffled(table, table.shape[1], table.pairs.same_class),
)
def _precision(table: Contingency) -> float:
    return _mean(table, _share_of_cluster(table))


@share_of_rows(
    lambda table: _on_bcubed(Side(table, True)),
    swap=4,
    mean=lambda table: _shuffled(table, table.shape[0], table.pairs.same_cluster),
)
def _recall(table: Contingency) -> float:
    return _mean(table, _share_of_class(table))


def _mean(table: Contingency, by_cell: Array) -> float:
    return float((table._cells.counts * by_cell).sum()) / table.total


def _shuffled(table: Contingency, groups: int, joined_pairs: int) -> float:
    """A row agrees with itself, and with each other row of its group as with any other row."""
    return (groups + (table.total - groups) * joined_pairs / table.pairs.total) / table.total


def _on_bcubed(side: Side) -> CellInfluence:
    """A group of size b adds S / b, where S is the sum of the squares of its cells."""
    x, n = side.table._cells.counts.astype(float), side.table.total
    b = side.sizes[side.of_cell].astype(float)
    squares = group_sums(side.of_cell, x * x, len(side.sizes))[side.of_cell]

    def of_deletion(x: Array | float, b: Array, squares: Array) -> Array:
        return np.where(b > 1, (2 * x - 1 - squares / b.clip(1)) / (b - 1).clip(1), 1) / n

    row = of_deletion(x, b, squares)
    mean_other_cell = (squares - x * x) / (b - x).clip(1)
    return side.influence(
        row,
        of_deletion(1.0, b, squares - 2 * (x - 1)),
        row - of_deletion(x - 1, b - 1, squares - (2 * x - 1)),
        row - of_deletion(x, b - 1, squares - (2 * mean_other_cell - 1)),
    )


@external(family="entities")
def cluster_precision(table: Contingency) -> float:
    """Cluster precision: the share of clusters that are exactly a class.

        E / (the number of clusters)

    E clusters hold all the rows of one class, and no other row. One wrong row spoils a whole
    cluster, and every cluster counts the same, whatever its size. Binette (2022).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.cluster_precision([0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1, 2]), 4)
        0.3333
    """
    return exact_clusters(table) / table.shape[1]


@external(family="entities")
def cluster_recall(table: Contingency) -> float:
    """Cluster recall: the share of classes that are exactly a cluster.

        E / (the number of classes)

    E clusters hold all the rows of one class, and no other row. This is the share of entities
    that need no correction. Binette (2022).

    Examples:
        >>> import clustergauge as cg
        >>> cg.cluster_recall([0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1, 2])
        0.5
    """
    return exact_clusters(table) / table.shape[0]


@external(family="entities", symmetric=True)
def cluster_f1(table: Contingency) -> float:
    """Cluster F1: the harmonic mean of cluster precision and cluster recall.

        2 E / (the number of classes + the number of clusters)

    E clusters hold all the rows of one class, and no other row. Binette (2022).

    Examples:
        >>> import clustergauge as cg
        >>> cg.cluster_f1([0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1, 2])
        0.4
    """
    return 2 * exact_clusters(table) / (table.shape[0] + table.shape[1])


def _no_influence(table: Contingency) -> CellInfluence:
    raise UndefinedMeasureError(
        "Whole clusters match less often as rows are added, so a sample of rows says too little."
    )


EXACT_CLUSTERS = Sum(_no_influence, value=lambda table: exact_clusters(table), swap=lambda _: 2.0)


@sum_of({EXACT_CLUSTERS: 1})
def exact_clusters(table: Contingency) -> float:
    """The cells that are the only one of their class and of their cluster."""
    in_class, in_cluster = (
        np.bincount(groups)[groups] for groups in (table._cells.class_of, table._cells.cluster_of)
    )
    return int(np.count_nonzero((in_class == 1) & (in_cluster == 1)))
