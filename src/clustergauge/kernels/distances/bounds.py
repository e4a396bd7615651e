"""The exact Euclidean silhouette without most pairs.

A row needs its own cluster and only the nearest other one. Let u be the row less a cluster's
centroid, z a member less that centroid, and Y = |u - z|². Over the members,

    E[Y] = |u|² + E|z|²
    Var Y = 4 u'Su - 4 u·E[z |z|²] + Var |z|²,  where S = E[z z']
    max(|u|, E[Y]^1.5 / E[Y²]^0.5)  ≤  the mean distance  ≤  E[Y]^0.5

by Jensen's and Hölder's inequalities. A cluster whose lower bound exceeds another's upper
bound cannot be the nearest. Var Y is in turn bounded by |u| and three numbers per cluster.
"""

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.squares import Split
from clustergauge.kernels.matrices import row_spans, squared_norms
from clustergauge.kernels.pool import in_order, spans

_MARGIN = 1 + 1e-8  # far above the rounding error of any term
_LARGEST_COVARIANCE = 1024


class Bounds:
    def __init__(self, values: Array, centroids: Centroids, shapes: Array) -> None:
        self._values, self._landmarks = values, centroids.landmarks
        self._spread = centroids.scatter / centroids.sizes
        self._stretch, self._skew, self._tails = shapes.T

    def candidates(self, rows: Array, codes: Array, threads: int | None) -> tuple[Array, Array]:
        """The pairs (row, other cluster) that no bound rules out, in order of cluster."""
        count = len(self._spread)
        tasks = row_spans(self._values[: len(rows)], count)
        parts = in_order(lambda span: self._candidates(rows[span], codes), tasks, threads, "Bounds")
        found, clusters = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(clusters.astype(np.min_scalar_type(count)), kind="stable")
        return found[order], clusters[order]

    def _candidates(self, rows: Array, codes: Array) -> tuple[Array, Array]:
        # Every bound is squared here.
        squares = self._landmarks.squares_from(Split(self._values[rows]))
        squares[np.arange(len(rows)), codes[rows]] = np.inf
        ceilings = (squares + self._spread).min(axis=1) * _MARGIN
        near = np.flatnonzero(squares <= ceilings[:, None])
        indices, clusters = np.divmod(near, squares.shape[1])
        to_centroid, spread = squares.ravel()[near], self._spread[clusters]
        mean = to_centroid + spread
        inner = np.divide(spread, mean, np.zeros(len(mean)), where=mean > 0)
        mixed = np.divide(to_centroid, mean, np.zeros(len(mean)), where=mean > 0) * inner
        variation = (  # Var Y / E[Y]², at most
            4 * self._stretch[clusters] * mixed
            + 4 * self._skew[clusters] * np.sqrt(mixed) * inner
            + self._tails[clusters] * inner**2
        )
        kept = mean <= ceilings[indices] * (1 + variation)
        return rows[indices[kept]], clusters[kept]


def cluster_shapes(
    values: Array,
    weights: Array | None,
    members: list[Array],
    centroids: Centroids,
    threads: int | None,
) -> Array:
    """The three numbers of each cluster. Those of a cluster's parts add up to bounds on its own."""

    def describe(clusters: slice) -> list[tuple[float, float, float]]:
        numbers = range(clusters.start, clusters.stop)
        return [_shape(values, weights, members[c], centroids, c) for c in numbers]

    step = sizes.TASK_COORDINATES // 8 * len(members) // values.size
    return np.concatenate(list(in_order(describe, spans(len(members), step), threads, "Bounds")))


def _shape(
    values: Array, weights: Array | None, members: Array, centroids: Centroids, cluster: int
) -> tuple[float, float, float]:
    """With z scaled so that E|z|² = 1: a bound on S's eigenvalues, |E[z |z|²]|, Var |z|²."""
    spread = centroids.scatter[cluster] / centroids.sizes[cluster]
    if not spread:
        return 0.0, 0.0, 0.0
    width, centroid = values.shape[1], centroids.centres.take(cluster)
    amounts = np.ones(len(members)) if weights is None else weights[members]
    shares = amounts / centroids.sizes[cluster]
    affordable = min(len(members), width) <= _LARGEST_COVARIANCE
    few = affordable and len(members) < width
    covariance, skew, tails = np.zeros(()), np.zeros(width), 0.0
    for part in spans(len(members), width if few else sizes.TASK_COORDINATES // width):
        z = Split(values[members[part]]).minus(centroid)
        z /= np.sqrt(spread)
        squares = squared_norms(z)
        skew += (shares[part] * squares) @ z
        tails += shares[part] @ (squares - 1) ** 2
        if affordable:
            z *= np.sqrt(shares[part, None])
            covariance = covariance + (z @ z.T if few else z.T @ z)  # same eigenvalues
    # The root of the sum of fourth powers is near the largest eigenvalue, and far cheaper.
    stretch = np.linalg.norm(covariance @ covariance.T) ** 0.5 if affordable else 1.0
    return float(stretch), float(np.linalg.norm(skew)), float(tails)
