"""Measures that compare the distances within clusters with those between them."""

import math

from clustergauge.backends.geometry import distance_block
from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels.distances.extremes import extreme_sums
from clustergauge.measures.points.clustering import Clustering
from clustergauge.measures.points.kind import internal
from clustergauge.measures.registry import UNBOUNDED


@internal(bounds=UNBOUNDED, cost="n² d at most", any_metric=True, needs=("extremes",))
def dunn(clustering: Clustering) -> float:
    """Dunn index: the least gap between two clusters, over the largest cluster's diameter.

        min d(x, y) between clusters / max d(x, y) within a cluster

    Both are distances between single rows, so one outlier can decide it. Above 1, every
    cluster is narrower than every gap. Dunn (1974).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.dunn([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1]), 4)
        1.6667
    """
    clustering.require_clusters("dunn")
    least_gap, largest_diameter = clustering.extremes
    if not largest_diameter:
        raise UndefinedMeasureError("dunn is undefined: no cluster holds two distinct points.")
    return least_gap / largest_diameter


@internal(
    bounds=(-1.0, 1.0),
    cost="n² d",
    weights="whole",
    any_metric=True,
    needs=("all pairs",),
    chance=lambda _, test: test._replace(mean=0.0),
)
def point_biserial(clustering: Clustering) -> float:
    """Point-biserial correlation: Pearson's, over pairs, of distance with being in two clusters.

        (d₁ - d₀) √(N₀ N₁) / (N s)

    Of all N pairs, N₀ lie within a cluster, at a mean distance d₀, and N₁ between clusters, at d₁.
    s is the standard deviation of all N distances. It is fpc's Pearson gamma. Milligan (1981).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.point_biserial([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1]), 4)
        0.9035
    """
    clustering.require_clusters("point_biserial")
    pairs = math.comb(int(clustering.total), 2)
    within = sum(math.comb(size, 2) for size in clustering.sizes.tolist())
    if not within:
        raise UndefinedMeasureError("point_biserial is undefined: every row is alone.")
    profile, between = clustering.profile, pairs - within
    variance = profile.squares / pairs - ((profile.within + profile.between) / pairs) ** 2
    if variance <= (1e-12 * profile.shift) ** 2:  # all that rounding can leave of 0
        raise UndefinedMeasureError("point_biserial is undefined: all distances are equal.")
    excess = profile.between / between - profile.within / within
    return excess * math.sqrt(within * between / pairs**2) / math.sqrt(variance)


@internal(better="lower", cost="n² d", weights="whole", any_metric=True, on_request=True)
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
