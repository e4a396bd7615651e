"""A measure of where the distances within clusters stand among all distances."""

import math

from clustergauge.backends.geometry import distance_block
from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels.distances.extremes import extreme_sums
from clustergauge.measures.points.kind import internal
from clustergauge.summaries.clustering import Clustering


@internal(
    family="distance",
    better="lower",
    cost="n² d",
    weights="whole",
    any_metric=True,
    on_request=True,
)
def c_index(clustering: Clustering) -> float:
    """C-index: how nearly the pairs within clusters are the closest pairs of all.

        (S - S_min) / (S_max - S_min)

    S sums the W distances within clusters, and S_min and S_max sum the W least and the W greatest
    of all distances. It is 0 when every pair within a cluster is closer than every other pair.
    It takes two or three passes over the pairs, and keeps none. Hubert and Levin (1976), as in
    R's clusterCrit.

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.c_index([[0], [1], [3], [8]], [0, 0, 1, 1]), 4)
        0.25
    """
    clustering.require_clusters("c_index")
    rows = clustering.in_memory("c_index")
    within = sum(math.comb(size, 2) for size in clustering.sizes.tolist())
    if not within:
        raise UndefinedMeasureError("c_index is undefined: every row is alone.")
    tiles, _, threads = rows.geometry
    block = getattr(tiles, "block", None) or distance_block(rows.points, rows.metric, threads)
    sums = extreme_sums(block, rows.codes, rows.weights, within, threads)
    if sums.greatest - sums.least <= 1e-12 * within * sums.typical:  # all that rounding leaves of 0
        raise UndefinedMeasureError("c_index is undefined: all distances are equal.")
    return (sums.within - sums.least) / (sums.greatest - sums.least)
