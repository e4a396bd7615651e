"""The silhouette of a row, and its means over rows and over clusters."""

from functools import partial
from typing import NamedTuple

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.tiles import Nearness
from clustergauge.kernels.pool import spans
from clustergauge.measures.points.clustering import Clustering
from clustergauge.measures.points.kind import internal
from clustergauge.measures.points.silhouette_estimate import estimate_silhouette, sampling_shuffles
from clustergauge.measures.points.silhouette_uncertainty import silhouette_influence


class RowSilhouettes(NamedTuple):
    values: Array
    a: Array
    b: Array
    neighbour: Array


def _silhouettes(nearness: Nearness, own_sizes: Array) -> RowSilhouettes:
    """A row scores 0 if it is alone in its cluster, or if a and b are both 0."""
    a, b = nearness.own / np.maximum(own_sizes - 1, 1), nearness.other
    larger = np.maximum(a, b)
    values = np.divide(b - a, larger, np.zeros(len(a)), where=(larger > 0) & (own_sizes > 1))
    return RowSilhouettes(values, a, b, nearness.neighbour)


def silhouette_values(nearness: Nearness, own_sizes: Array) -> Array:
    return _silhouettes(nearness, own_sizes).values


def row_silhouettes(clustering: Clustering) -> RowSilhouettes:
    """Of the rows in memory, with `a` and `b` in the units of the points."""
    nearness, exponent = clustering.nearness()
    found = _silhouettes(nearness, clustering.sizes[clustering.codes])
    with np.errstate(over="ignore"):
        return found._replace(a=np.ldexp(found.a, exponent), b=np.ldexp(found.b, exponent))


def _values(clustering: Clustering) -> Array:
    """As those of `row_silhouettes`, in less memory."""
    nearness, codes = clustering.nearness()[0], clustering.codes
    values = np.empty(len(codes))
    for span in spans(len(codes), sizes.CACHED_ENTRIES // 4):
        values[span] = silhouette_values(nearness.take(span), clustering.sizes[codes[span]])
    return values


def cluster_silhouettes(clustering: Clustering) -> Array:
    return np.divide(_sums(clustering), clustering.sizes)


def _sums(clustering: Clustering) -> Array:
    clustering.require_clusters("The silhouette")
    return clustering.sum_by_cluster(silhouette_values)


_of_silhouettes = partial(
    internal,
    family="distance",
    bounds=(-1.0, 1.0),
    cost="n² d at most; n k d for manhattan, hamming, gower, cosine, correlation and sqeuclidean",
    weights="whole",
    any_metric=True,
    needs=("silhouettes",),
    by_row=_values,
    by_cluster=cluster_silhouettes,
)


@_of_silhouettes(
    scale="on a scale from -1 to 1",
    influence=partial(silhouette_influence, silhouette_values),
    estimate=partial(estimate_silhouette, silhouette_values),
    chance=partial(sampling_shuffles, silhouette_values, by_cluster=False),
)
def silhouette(clustering: Clustering) -> float:
    """Silhouette: how much nearer rows are to their own cluster than to the next one.

        the mean over rows of (b - a) / max(a, b)

    a is a row's mean distance to the rest of its cluster, and b its least mean distance to another.
    Near 1 is well placed, near 0 on a boundary, near -1 probably in the wrong cluster. It favours
    round clusters, and depends on how features are scaled. `silhouettes` has each row's value.
    A withheld row, such as one of noise, counts as 0, and is in no other row's a or b.
    Rousseeuw (1987).

    Args:
        tolerance: Estimate it to within this, such as 1e-4, in time linear in the rows if the
            metric is Euclidean. `assess` gives the interval too. By default it is exact.
        seed: The seed of that estimate.

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.silhouette([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1]), 4)
        0.7286
    """
    return float(_sums(clustering).sum() / clustering.total)


@_of_silhouettes(chance=partial(sampling_shuffles, silhouette_values, by_cluster=True))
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
    return float(cluster_silhouettes(clustering).mean())
