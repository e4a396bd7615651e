"""Measures of the distances between rows. They take any metric."""

import math
from functools import partial

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.measures.points.kind import internal
from clustergauge.measures.points.silhouette_influence import silhouette_influence
from clustergauge.measures.points.silhouette_sample import estimate_silhouette, sampling_shuffles
from clustergauge.measures.registry import UNBOUNDED
from clustergauge.summaries.clustering import Clustering

_OF_SILHOUETTES = {
    "bounds": (-1.0, 1.0),
    "cost": "n² d at most; n k d for cosine and sqeuclidean",
    "weights": "whole",
    "any_metric": True,
    "needs": ("silhouettes",),
}


def _by_row(clustering: Clustering) -> Array:
    return clustering.in_memory("Each row's silhouette").silhouettes.values


@internal(
    **_OF_SILHOUETTES,
    scale="on a scale from -1 to 1",
    noise="penalized",
    by_row=_by_row,
    influence=silhouette_influence,
    estimate=estimate_silhouette,
    chance=partial(sampling_shuffles, by_cluster=False),
)
def silhouette(clustering: Clustering) -> float:
    """Silhouette: how much nearer rows are to their own cluster than to the next one.

        the mean over rows of (b - a) / max(a, b)

    a is a row's mean distance to the rest of its cluster, and b its least mean distance to another.
    Near 1 is well placed, near 0 on a boundary, near -1 probably in the wrong cluster. It favours
    round clusters, and depends on how features are scaled. `silhouettes` has each row's value.
    Under `noise_as="penalize"`, a noise row counts as 0, and is in no other row's a or b.
    Rousseeuw (1987).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.silhouette([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1]), 4)
        0.7286
    """
    return float(clustering.silhouette_sums.sum() / (clustering.total + clustering.penalized))


@internal(**_OF_SILHOUETTES, chance=partial(sampling_shuffles, by_cluster=True))
def macro_silhouette(clustering: Clustering) -> float:
    """Macro silhouette: the mean over clusters of their mean silhouette.

        (1 / k) Σⱼ sⱼ

    sⱼ is the mean `silhouette` of the rows in cluster j, one of k. A small cluster counts as much
    as a large one. Pavlopoulos, Vardakas and Likas (2024).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.macro_silhouette([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1]), 4)
        0.7296
    """
    return float((clustering.silhouette_sums / clustering.sizes).mean())


@internal(bounds=UNBOUNDED, cost="n² d", any_metric=True, needs=("all pairs",))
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
    profile = clustering.profile
    if not profile.largest_diameter:
        raise UndefinedMeasureError("dunn is undefined: no cluster holds two distinct points.")
    return profile.least_gap / profile.largest_diameter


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
