"""Measures of the distances between rows. They take any metric."""

import math

from clustergauge.errors import UndefinedMeasureError
from clustergauge.measures.decorators import internal
from clustergauge.measures.registry import UNBOUNDED
from clustergauge.summaries.clustering import Clustering

NEED_ALL_PAIRS = ("dunn", "point_biserial")
COUNT_NOISE_AS_ZERO = ("silhouette", "dbcv")  # under noise_as="penalize"

_SILHOUETTE_COST = "n² d at most; n k d for cosine and sqeuclidean"


@internal(bounds=(-1.0, 1.0), cost=_SILHOUETTE_COST, weights="whole", any_metric=True)
def silhouette(clustering: Clustering) -> float:
    """Silhouette: how much nearer rows are to their own cluster than to the next one.

    It is the mean of (b - a) / max(a, b), where a is a row's mean distance to the rest of its
    cluster and b its least mean distance to another. Near 1 is well placed, near 0 on a
    boundary, near -1 probably in the wrong cluster. It favours round clusters, and depends on
    how features are scaled. `silhouettes` has each row's value. Under `noise_as="penalize"`, a
    noise row counts as 0, and is in no other row's a or b. Rousseeuw (1987).
    """
    return float(clustering.silhouette_sums.sum() / (clustering.total + clustering.penalized))


def unpenalized_share(clustering: Clustering) -> float:
    """What turns the mean silhouette of the clustered rows into that of all rows."""
    return clustering.total / (clustering.total + clustering.penalized)


@internal(bounds=(-1.0, 1.0), cost=_SILHOUETTE_COST, weights="whole", any_metric=True)
def macro_silhouette(clustering: Clustering) -> float:
    """Macro silhouette: the mean over clusters of their mean silhouette.

    A small cluster counts as much as a large one. Pavlopoulos, Vardakas and Likas (2024).
    """
    return float((clustering.silhouette_sums / clustering.sizes).mean())


@internal(bounds=UNBOUNDED, cost="n² d", any_metric=True)
def dunn(clustering: Clustering) -> float:
    """Dunn index: the least gap between two clusters, over the largest cluster's diameter.

    Both are distances between single rows, so one outlier can decide it. Above 1, every
    cluster is narrower than every gap. Dunn (1974).
    """
    clustering.require_clusters("dunn")
    profile = clustering.profile
    if not profile.largest_diameter:
        raise UndefinedMeasureError("dunn is undefined: no cluster holds two distinct points.")
    return profile.least_gap / profile.largest_diameter


@internal(bounds=(-1.0, 1.0), cost="n² d", weights="whole", any_metric=True)
def point_biserial(clustering: Clustering) -> float:
    """Point-biserial correlation: Pearson's, over pairs, of distance with being in two clusters.

    It is fpc's Pearson gamma. Milligan (1981).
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
