"""What every backend offers for labelled points. Each sum is weighted, with an entry a cluster."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from clustergauge.inputs.metric import Metric
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.nearness import Nearness
from clustergauge.kernels.distances.tiles import DistanceProfile

Target: TypeAlias = Literal["rows", "centroids"]
RowFormula: TypeAlias = Callable[[Nearness, Array], Array]
"""A value for each row, from its nearness and the weight of its cluster."""


class Backend(Protocol):
    sizes: Array

    @property
    def centroids(self) -> Centroids: ...

    def spreads(self, centroids: Centroids) -> Array:
        """The sums of distances to the centroid, in its units. One centroid serves all rows."""

    def sum_by_cluster(self, formula: RowFormula, to: Target) -> Array: ...

    def profile(self) -> DistanceProfile:
        """From a pass over all pairs, which later sums to "rows" do not repeat."""


class MeasuredRows(NamedTuple):
    """Some rows, with what a pass has found of them."""

    nearness: Nearness
    codes: Array
    weights: Array | None
    profile: DistanceProfile | None = None

    def sum_by_cluster(self, formula: RowFormula, sizes: Array) -> Array:
        values = formula(self.nearness, sizes[self.codes])
        weighted = values if self.weights is None else values * self.weights
        return np.bincount(self.codes, weighted, len(sizes))


def suits_pruning(metric: Metric, n: int, k: int) -> bool:
    enough = n >= max(sizes.COMPILED_POINTS, sizes.BOUNDED_CLUSTER_ROWS * k)
    return metric.is_plain("euclidean") and enough and k > 2  # of two clusters, a row needs both
