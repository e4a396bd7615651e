"""Chooses the neighbour search for some points and a metric."""

from dataclasses import replace

import numpy as np

from clustergauge.backends.geometry import geometry
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances import blocks, standardising
from clustergauge.kernels.distances.directions import directions
from clustergauge.kernels.distances.pruned_search import pruned_search
from clustergauge.kernels.distances.search import Coordinates, Nearest, search_blocks
from clustergauge.kernels.distances.squares import Split
from clustergauge.kernels.matrices import dense, is_sparse

_SPARE_BITS = 10


def find_nearest(
    points: Points, metric: Metric, count: int, threads: int | None
) -> tuple[Nearest, int]:
    """Each row's `count` nearest others, and the exponent of the distances' unit, 2**exponent."""
    metric.check_width(points.values.shape[1])
    if metric.is_plain("euclidean", "sqeuclidean"):
        values, exponent = points.in_safe_units()
        squared = metric.name == "sqeuclidean"
        return _search(Coordinates(values, squared), count, threads), exponent * (1 + squared)
    if metric.is_plain("mahalanobis"):
        values = standardising.whitened(dense(points.values), None).high
        return _search(Coordinates(values, False, _SPARE_BITS), count, threads), 0
    is_angle = metric.name in ("cosine", "correlation") and metric.options.keys() <= {"w"}
    if metric.is_plain("cosine") or (is_angle and not is_sparse(points.values)):
        rows, centre = points.exactly_as_given(), metric.name == "correlation"
        units, zero = directions(rows, threads, metric.options.get("w"), centre)
        if metric.is_plain("cosine") or not zero.any():  # else the tiles name the row at fault
            return _by_angle(units, zero, count, threads), -1
    if metric.is_plain("manhattan"):  # its tiles would add in float32, which blurs the order
        points = replace(points, values=points.values.astype(np.float64, copy=False))
    tiles, exponent, threads = geometry(points, None, metric, threads)
    return search_blocks(tiles.distances, len(points), count, threads), exponent


def _search(coordinates: Coordinates, count: int, threads: int | None) -> Nearest:
    values = coordinates.values
    if not is_sparse(values) and len(values) >= sizes.COMPILED_POINTS:
        return pruned_search(coordinates, count, threads)
    block = blocks.euclidean(Split(values), coordinates.squared)
    return search_blocks(block, values.shape[0], count, threads, coordinates.between)


def _by_angle(units: Split, zero: Array, count: int, threads: int | None) -> Nearest:
    """Between unit vectors, the squared distance is twice the cosine distance."""
    coordinates = Coordinates(units.high, True, _SPARE_BITS)
    if not zero.any():
        return _search(coordinates, count, threads)
    squares = blocks.euclidean(Split(units.high), squared=True)

    # A row of zeros is at right angles to every other.
    def block(sources: Array, targets: Array) -> Array:
        return np.where(zero[sources, None] | zero[targets], 2.0, squares(sources, targets))

    def exact(first: Array, second: Array) -> Array:
        return np.where(zero[first] | zero[second], 2.0, coordinates.between(first, second))

    return search_blocks(block, len(zero), count, threads, exact)
