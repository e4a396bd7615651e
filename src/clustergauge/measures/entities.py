"""Measures that count the clusters which are exactly right, as entity resolution does."""

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.measures.tables.influence import CellInfluence
from clustergauge.measures.tables.kind import external
from clustergauge.measures.tables.sums import Sum, sum_of
from clustergauge.summaries.contingency import Contingency


@external()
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


@external()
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


@external(symmetric=True)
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
