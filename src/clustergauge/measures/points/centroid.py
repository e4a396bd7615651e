"""Measures of Euclidean distances to and between the clusters' centroids."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.tiles import Nearness
from clustergauge.measures.points.clustering import Clustering
from clustergauge.measures.points.kind import internal
from clustergauge.measures.points.silhouette import silhouette_values
from clustergauge.measures.registry import UNBOUNDED, shared
from clustergauge.measures.summary import ShuffleTest

_of_gaps = partial(internal, bounds=UNBOUNDED, cost="n d + k² d", needs=("centroid gaps",))


def _chance_of_squares(
    freedom: Callable[[Clustering], float], clustering: Clustering, test: ShuffleTest
) -> ShuffleTest:
    """A shuffle gives each degree of freedom an equal share of the total, on average."""
    each = (_within(clustering) + _between(clustering)) / (clustering.total - 1)
    return test._replace(mean=_in_squared_units(clustering, each * freedom(clustering)))


@internal(
    bounds=UNBOUNDED,
    better="lower",
    cost="n d",
    chance=partial(_chance_of_squares, lambda c: c.total - c.k),
    by_cluster=lambda c: np.ldexp(c.centroids.scatter, 2 * c.centroids.exponent),
    favours="more",
)
def within_ss(clustering: Clustering) -> float:
    """Within-cluster sum of squares: of the distances from rows to their centroid.

        W = Σ ‖x - c‖²

    Each row x is measured to its own centroid c. It is the inertia that k-means minimises. It falls
    as clusters are added, so compare it only at the same number of clusters. Caliński and
    Harabasz (1974).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.within_ss([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1]), 4)
        6.6667
    """
    return _in_squared_units(clustering, _within(clustering))


@internal(
    bounds=UNBOUNDED,
    cost="n d",
    chance=partial(_chance_of_squares, lambda c: c.k - 1),
    favours="more",
)
def between_ss(clustering: Clustering) -> float:
    """Between-cluster sum of squares: of the distances from centroids to the mean, times size.

        B = Σⱼ nⱼ ‖cⱼ - m‖²

    Cluster j has nⱼ rows and the centroid cⱼ, and m is the mean of all rows. It is the part of
    `total_ss` that the clusters explain. Caliński and Harabasz (1974).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.between_ss([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1]), 4)
        70.5333
    """
    return _in_squared_units(clustering, _between(clustering))


@internal(bounds=UNBOUNDED, better=None, cost="n d")
def total_ss(clustering: Clustering) -> float:
    """Total sum of squares: of the distances from rows to their overall mean.

        T = Σ ‖x - m‖²

    m is the mean of all rows x. It is `within_ss` plus `between_ss`, and is the same for any
    labels. Caliński and Harabasz (1974).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.total_ss([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1]), 4)
        77.2
    """
    return _in_squared_units(clustering, _within(clustering) + _between(clustering))


@internal(bounds=UNBOUNDED, cost="n d", weights="whole")
def calinski_harabasz(clustering: Clustering) -> float:
    """Calinski-Harabasz index: the variance between clusters, over that within them.

        (B / (k - 1)) / (W / (n - k))

    B is `between_ss` and W is `within_ss`, for n rows in k clusters. Random labels score about 1.
    It grows with the number of rows, so compare it only on the same points. It favours round
    clusters, and depends on how features are scaled. Caliński and Harabasz (1974).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.calinski_harabasz([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1]), 4)
        31.74
    """
    clustering.require_clusters("calinski_harabasz")
    _require_scatter(clustering, "calinski_harabasz")
    n, k = clustering.total, clustering.k
    return (_between(clustering) / (k - 1)) / (_within(clustering) / (n - k))


@shared
def resemblances(clustering: Clustering) -> tuple[Array, bool]:
    """Each cluster's greatest resemblance to another, and whether any centroids coincide."""
    radii = clustering.spreads / clustering.sizes

    def digest(some: slice, gaps: Array) -> tuple[Array, bool]:
        ratios = np.divide(radii[some, None] + radii, gaps, np.zeros_like(gaps), where=gaps > 0)
        return ratios.max(axis=1), not gaps.all()

    worst, coincide = zip(*clustering.centroids.over_gaps(digest, clustering.threads), strict=True)
    return np.concatenate(worst), any(coincide)


@_of_gaps(better="lower", by_cluster=lambda clustering: resemblances(clustering)[0])
def davies_bouldin(clustering: Clustering) -> float:
    """Davies-Bouldin index: how much each cluster resembles the one most like it, on average.

        (1 / k) Σᵢ maxⱼ (rᵢ + rⱼ) / ‖cᵢ - cⱼ‖,  over j ≠ i

    Each of the k clusters has a centroid c and a radius r, the mean distance to that centroid.
    Davies and Bouldin (1979), with p = 2 and q = 1.

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.davies_bouldin([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1]), 4)
        0.2754
    """
    clustering.require_clusters("davies_bouldin")
    worst, coincide = resemblances(clustering)
    if coincide:
        raise _same_centroid("davies_bouldin")
    return float(worst.mean())


def _simplified(to_centroids: Nearness, own_sizes: Array) -> Array:
    """A centroid stands for the rest of a row's cluster, as if that were one row."""
    return silhouette_values(to_centroids, np.minimum(own_sizes, 2))


@internal(
    bounds=(-1.0, 1.0),
    cost="n k d",
    needs=("nearest centroids",),
    weights="whole",
    by_row=lambda c: _simplified(c.nearness("centroids")[0], c.sizes[c.codes]),
    by_cluster=lambda c: c.sum_by_cluster(_simplified, "centroids") / c.sizes,
)
def simplified_silhouette(clustering: Clustering) -> float:
    """Simplified silhouette: the silhouette, with distances to centroids for mean distances.

        the mean over rows of (b - a) / max(a, b)

    a is a row's distance to its own centroid, and b that to the nearest other. A row alone in its
    cluster scores 0. Hruschka, de Castro and Campello (2004).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.simplified_silhouette([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1]), 4)
        0.8534
    """
    clustering.require_clusters("simplified_silhouette")
    return float(clustering.sum_by_cluster(_simplified, "centroids").sum() / clustering.total)


@_of_gaps(better="lower")
def xie_beni(clustering: Clustering) -> float:
    """Xie-Beni index: the mean squared distance to a centroid, over the least between two.

        W / (n min ‖cᵢ - cⱼ‖²)

    W is `within_ss` of the n rows, and cᵢ and cⱼ are two centroids. This is the paper's form with
    hard memberships, which clusterCrit calls Ray-Turi. For `Memberships` u, each row counts in each
    centroid and in W with the weight u². Xie and Beni (1991).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.xie_beni([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1]), 4)
        0.0227
    """
    clustering.require_clusters("xie_beni")
    least, _ = _extreme_gaps(clustering)
    if not least:
        raise _same_centroid("xie_beni")
    return _within(clustering) / clustering.total / least / least


@_of_gaps()
def pbm(clustering: Clustering) -> float:
    """PBM index: (E₁ / Eₖ × D / k)², which rewards few, tight and distant clusters.

        (E₁ / Eₖ × D / k)²

    E₁ sums the distances to the overall mean, Eₖ those to the centroids, and D is the largest
    distance between centroids. Pakhira, Bandyopadhyay and Maulik (2004).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.pbm([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1]), 4)
        174.9006
    """
    clustering.require_clusters("pbm")
    _require_scatter(clustering, "pbm")
    tightening = float(
        clustering.rows.spreads(_pooled(clustering)).sum() / clustering.spreads.sum()
    )
    root = tightening * _extreme_gaps(clustering)[1] / clustering.k
    return _in_squared_units(clustering, root * root)


@shared
def _extreme_gaps(clustering: Clustering) -> tuple[float, float]:
    parts = clustering.centroids.over_gaps(
        lambda _, gaps: (np.nanmin(gaps), np.nanmax(gaps)), clustering.threads
    )
    least, greatest = zip(*parts, strict=True)
    return float(min(least)), float(max(greatest))


@shared
def _pooled(clustering: Clustering) -> Centroids:
    return clustering.centroids.pooled()


def _within(clustering: Clustering) -> float:
    return float(clustering.centroids.scatter.sum())


def _between(clustering: Clustering) -> float:
    return float(_pooled(clustering).scatter[0])


def _in_squared_units(clustering: Clustering, value: float) -> float:
    try:
        return math.ldexp(value, 2 * clustering.centroids.exponent)
    except OverflowError:
        raise UndefinedMeasureError("The value is too large for a float. Scale X down.") from None


def _require_scatter(clustering: Clustering, name: str) -> None:
    if not _within(clustering):
        raise UndefinedMeasureError(f"{name} is undefined: no cluster holds two distinct points.")


def _same_centroid(name: str) -> UndefinedMeasureError:
    return UndefinedMeasureError(f"{name} is undefined: two clusters have the same centroid.")
