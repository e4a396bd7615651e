"""Tells a split or a merge from a few stray rows."""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_maxima
from clustergauge.summaries.contingency import Contingency

STRAYS = 20  # up to one row in so many may stray, so a smaller group is split by any row


def real_splits(table: Contingency) -> Array:
    """A mask of the classes that have more than a few rows outside their largest part."""
    return _are_divided(table._cells.class_of, table._cells.counts, table.class_sizes)


def real_merges(table: Contingency) -> Array:
    """Likewise of the clusters. One that swallows a class merges, however small that class is."""
    cells = table._cells
    is_most = cells.counts > table.class_sizes[cells.class_of] / 2
    swallows = np.bincount(cells.cluster_of[is_most], minlength=table.shape[1]) > 1
    merges: Array = swallows | _are_divided(cells.cluster_of, cells.counts, table.cluster_sizes)
    return merges


def _are_divided(group_of: Array, counts: Array, sizes: Array) -> Array:
    outside = sizes - group_maxima(group_of, counts, len(sizes))
    divided: Array = outside > sizes / STRAYS * (1 + 1e-12)
    return divided
