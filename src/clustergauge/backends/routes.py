"""The metrics whose sums of distances are found without pairs, or through Euclidean distances."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from clustergauge.inputs.metric import SCALE_OPTIONS, Metric
from clustergauge.inputs.points import Points
from clustergauge.kernels import Array
from clustergauge.kernels.distances import columns, linear, standardising
from clustergauge.kernels.distances.nearness import Nearness
from clustergauge.kernels.distances.passes import Layout
from clustergauge.kernels.distances.squares import Split
from clustergauge.kernels.matrices import dense, is_sparse, magnitude, squared_norms

Route: TypeAlias = Callable[[Layout, int | None], tuple[Nearness, int]]
"""Given the threads, finds every row's nearness, and the power of 2 that is its unit."""

_MOST_FILLED_IN = 1 << 24  # entries of a sparse matrix, which centring its rows makes dense


def without_pairs(
    points: Points, weights: Array | None, metric: Metric, clusters: int
) -> Route | None:
    """None if the metric has no such route, or if pairs would be quicker."""
    values, name = points.values, metric.name

    def by_angles(layout: Layout, threads: int | None) -> tuple[Nearness, int]:
        metric.check_width(values.shape[1])
        rows, shares = points.exactly_as_given(), metric.options.get("w")
        if not metric.is_plain("cosine"):
            rows = Split(dense(rows.high), rows.low)
        clustering = layout.codes, weights, layout.sizes
        return linear.cosine(rows, *clustering, threads, shares, name == "correlation"), 0

    def by_columns(layout: Layout, threads: int | None) -> tuple[Nearness, int]:
        if name == "manhattan":
            scaled, exponent = points.in_safe_units()
            summed = columns.Columns.manhattan(scaled)
        elif name == "hamming":
            summed, exponent = columns.Columns.hamming(values), 0
        else:
            summed, exponent = columns.Columns.gower(values, points.categorical), 0
        return columns.by_columns(summed, layout, weights, threads), exponent

    if name in ("cosine", "correlation") and metric.options.keys() <= {"w"}:
        fits = not is_sparse(values) or math.prod(values.shape) <= _MOST_FILLED_IN
        return by_angles if fits or metric.is_plain("cosine") else None
    return by_columns if column_cost(points, weights, metric, clusters) < 1 else None


def column_cost(points: Points, weights: Array | None, metric: Metric, clusters: int) -> float:
    """The time by columns over that of pairs; infinite if there is no such route."""
    fractions = is_sparse(points.values) and weights is not None and weights.dtype.kind == "f"
    if fractions or not metric.is_plain("manhattan", "hamming", "gower"):
        return math.inf
    return columns.relative_cost(points.values, clusters, metric.name == "manhattan")


class Mapped(NamedTuple):
    """Points whose Euclidean distances are those of another metric, but for rounding."""

    points: Points
    blur: float  # how far rounding may have moved a point, as a share of its length

    def blurred_rows(self, nearness: Nearness, own_sizes: Array) -> Array:
        """Those whose distances are so short that the rounding could reach their ninth digit."""
        larger = np.maximum(nearness.own / np.maximum(own_sizes - 1, 1), nearness.other)
        lengths = np.sqrt(squared_norms(self.points.values))
        return np.flatnonzero(larger < 1e10 * self.blur * lengths)


def is_mapped(metric: Metric) -> bool:
    return metric.name in SCALE_OPTIONS


def as_euclidean(points: Points, weights: Array | None, metric: Metric) -> Mapped | None:
    """None if the metric is no linear map, or if the map would cost too many digits."""
    if not is_mapped(metric):
        return None
    metric.check_width(points.values.shape[1])
    values, scales = dense(points.values), next(iter(metric.options.values()), None)
    diagonal = metric.name == "seuclidean"
    apply = standardising.over_deviations if diagonal else standardising.decorrelated
    found = apply(values, weights, scales)
    if found is None or not 2.0**-60 < (largest := magnitude(found[0], 1)) < 2.0**60:
        return None
    return Mapped(Points(found[0], largest), found[1])
