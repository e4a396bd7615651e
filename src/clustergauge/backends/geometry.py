"""Chooses how a metric's distances are found: by tiles, by a search, or without pairs."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.metric import BOOLEAN_METRICS, SCALE_OPTIONS, Metric
from clustergauge.inputs.points import Points
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances import blocks, columns, linear, products, scaling
from clustergauge.kernels.distances.columns import Columns
from clustergauge.kernels.distances.passes import Layout
from clustergauge.kernels.distances.scaling import directions
from clustergauge.kernels.distances.search import (
    Coordinates,
    Nearest,
    TieOrder,
    pruned_search,
    search_blocks,
)
from clustergauge.kernels.distances.squares import HighLowPair
from clustergauge.kernels.distances.tiles import BlockTiles, Nearness, Runs, Tile, Tiles
from clustergauge.kernels.distances.vector_tiles import ProductTiles, VectorTiles
from clustergauge.kernels.matrices import (
    Matrix,
    dense,
    is_sparse,
    magnitude,
    row_width,
    squared_norms,
)
from clustergauge.kernels.payback import pays

Route: TypeAlias = Callable[[Layout, int | None], tuple[Nearness, int]]
"""Given the threads, finds every row's nearness, and the power of 2 that is its unit."""

_MOST_FILLED_IN = 1 << 24  # entries of a sparse matrix, which centring its rows makes dense
MOST_FILLED_COLUMNS = 1 << 21
MOST_SCALED_ENTRIES = 50_000_000
_SPARE_BITS = 10  # ignored in rows that we rescaled, so that rounding breaks no tie
_IGNORE_EMPTY_COLUMNS = (
    *("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine"),
    *("braycurtis", "canberra", "dice", "jaccard", "sokalsneath"),
)


def _as_needed(points: Points, metric: Metric) -> Points:
    """Sparse points without the columns that mean nothing to the metric, if it can take them."""
    if not is_sparse(points.values) or points.precomputed or metric.function is not None:
        return points
    if metric.name in _IGNORE_EMPTY_COLUMNS and "w" not in metric.options:
        return points.narrowed
    n, width = points.values.shape
    if is_mapped(metric) and n * width > MOST_SCALED_ENTRIES:
        limit = f"{MOST_SCALED_ENTRIES:,} entries, zeros included"
    elif width > MOST_FILLED_COLUMNS and not metric.is_plain("hamming", "gower"):
        limit = f"{MOST_FILLED_COLUMNS:,} columns"
    else:
        return points
    raise UndefinedMeasureError(
        f"Here the metric {metric.name} fills in the zeros of sparse points, so its limit is "
        f"{limit}. These have {n:,} rows and {width:,} columns. Reduce their dimensions, or use "
        "the metric euclidean, manhattan or cosine without options.",
        code="too_sparse",
    )


def without_pairs(
    points: Points, weights: Array | None, metric: Metric, clusters: int
) -> Route | None:
    """None if the metric has no such route, or if pairs would be quicker."""
    points = _as_needed(points, metric)
    values, name = points.values, metric.name

    def by_angles(layout: Layout, threads: int | None) -> tuple[Nearness, int]:
        metric.check_width(values.shape[1])
        rows, shares = points.exactly_as_given(), metric.options.get("w")
        if not metric.is_plain("cosine"):
            rows = HighLowPair(dense(rows.high), rows.low)
        clustering = layout.codes, weights, layout.sizes
        return linear.cosine(rows, *clustering, threads, shares, name == "correlation"), 0

    def by_columns(layout: Layout, threads: int | None) -> tuple[Nearness, int]:
        if name == "manhattan":
            scaled, exponent = points.in_safe_units()
            summed = Columns.manhattan(scaled)
        elif name == "hamming":
            summed, exponent = Columns.hamming(points.narrowed.values, values.shape[1]), 0
        else:
            summed, exponent = _gower(points), 0
        return columns.by_columns(summed, layout, weights, threads), exponent

    if name in ("cosine", "correlation") and metric.options.keys() <= {"w"}:
        fits = not is_sparse(values) or math.prod(values.shape) <= _MOST_FILLED_IN
        return by_angles if fits or metric.is_plain("cosine") else None
    return by_columns if column_cost(points, weights, metric, clusters) < 1 else None


def _gower(points: Points) -> Columns:
    used = points.narrowed if points.categorical is None else points
    return Columns.gower(used.values, points.categorical, points.values.shape[1])


def column_cost(points: Points, weights: Array | None, metric: Metric, clusters: int) -> float:
    """The time by columns over that of pairs; infinite if there is no such route."""
    fractions = is_sparse(points.values) and weights is not None and weights.dtype.kind == "f"
    if fractions or not metric.is_plain("manhattan", "hamming", "gower"):
        return math.inf
    return columns.relative_cost(points.narrowed.values, clusters, metric.name == "manhattan")


class Mapped(NamedTuple):
    """Points whose Euclidean distances are those of another metric, but for rounding."""

    points: Points
    blur: float  # how far rounding may have moved a point, as a share of its length

    def blurred_rows(self, nearness: Nearness, own_sizes: Array) -> Array:
        """The rows whose distances are so short that the rounding could reach their ninth digit."""
        larger = np.maximum(nearness.own / np.maximum(own_sizes - 1, 1), nearness.other)
        lengths = np.sqrt(squared_norms(self.points.values))
        return np.flatnonzero(larger < 1e10 * self.blur * lengths)


def is_mapped(metric: Metric) -> bool:
    return metric.name in SCALE_OPTIONS


def as_euclidean(points: Points, weights: Array | None, metric: Metric) -> Mapped | None:
    """None if the metric is no linear map, or if the map would cost too many digits."""
    metric.check_width(points.values.shape[1])
    scales = next(iter(metric.options.values()), None)
    if not is_mapped(metric):
        if is_sparse(points.values) or (roots := metric.linear_map()) is None:
            return None
        with np.errstate(divide="ignore", over="ignore"):
            scales = roots**-2.0
    values = dense(_as_needed(points, metric).values)
    apply = scaling.decorrelated if metric.name == "mahalanobis" else scaling.over_deviations
    found = apply(values, weights, scales)
    if found is None or not 2.0**-60 < (largest := magnitude(found[0], 1)) < 2.0**60:
        return None
    return Mapped(Points(found[0], largest), found[1])


class Geometry(NamedTuple):
    tiles: Tiles
    exponent: int  # distances come in units of 2**exponent
    threads: int | None


class _Distances(NamedTuple):
    block: blocks.Block
    exponent: int = 0  # they come in units of 2**exponent
    seconds_per_entry: float = 1e-9  # a rough forecast, for each entry of a pair


def geometry(
    points: Points, weights: Array | None, metric: Metric, threads: int | None, share: float = 0.5
) -> Geometry:
    """`share` is a forecast: of all ordered pairs, how many will be visited."""
    if points.precomputed:
        block, exponent, _ = _as_given(points)
        return Geometry(BlockTiles(block, weights, 1e-8, symmetric=False), exponent, threads)
    if metric.function is not None:  # it holds the GIL, and may not be safe to share
        block = blocks.by_function(points.as_given(), metric.function, metric.options)
        return Geometry(BlockTiles(block, weights, 3e-6), 0, 1)
    if metric.is_plain("euclidean", "manhattan") and not is_sparse(points.values):
        values, exponent = points.in_safe_units()
        (n, width), manhattan = values.shape, metric.name == "manhattan"
        seconds = 5e-9 + 1e-9 * width if manhattan else products.seconds_per_pair(values)
        if n >= sizes.COMPILED_POINTS and pays("sum_tile", share * n * n * seconds):
            if manhattan or width < sizes.PRODUCT_COLUMNS:
                return Geometry(VectorTiles(values, weights, manhattan), exponent, threads)
            return Geometry(ProductTiles(values, weights), exponent, threads)
        if not manhattan:
            return Geometry(products.NumpyTiles.of(values, weights), exponent, threads)
    block, exponent, seconds_per_entry = _block(points, weights, metric, threads)
    seconds_per_pair = 5e-9 + seconds_per_entry * row_width(points.values)
    return Geometry(BlockTiles(block, weights, seconds_per_pair), exponent, threads)


def distance_block(points: Points, metric: Metric, threads: int | None) -> blocks.Block:
    """The distances themselves, in some unit, for work that needs more than their sums."""
    if points.precomputed:
        return _as_given(points).block
    if metric.function is not None:
        return blocks.by_function(points.as_given(), metric.function, metric.options)
    return _block(points, None, metric, threads).block


def typical_distance(tiles: Tiles, n: int, weights: Array | None) -> float:
    """The median distance among a few rows."""
    rows = np.arange(0, n, -(-n // 16))
    sums = tiles.sums(Tile(Runs(rows, np.arange(len(rows))), Runs(rows))).forward
    return float(
        np.quantile(sums if weights is None else sums.T / weights[rows], 0.5, method="higher")
    )


def _as_given(points: Points) -> _Distances:
    exponent = 0 if 2.0**-200 < points.magnitude < 2.0**200 else math.frexp(points.magnitude)[1]
    return _Distances(blocks.precomputed(points.values, exponent), exponent)


def _block(
    points: Points, weights: Array | None, metric: Metric, threads: int | None
) -> _Distances:
    metric.check_width(points.values.shape[1])
    points, name, options = _as_needed(points, metric), metric.name, metric.options
    if metric.degree is not None:
        return _by_differences(points, metric, metric.degree)
    if is_mapped(metric):
        return (
            _in_given_scales(points, metric) if options else _in_own_scales(points, weights, name)
        )
    if name == "gower":
        return _Distances(blocks.by_columns(_gower(points)))
    if metric.is_plain("hamming") and (used := points.narrowed) is not points:
        shares = blocks.by_scipy(used.values, name, {}, False)
        factor = used.values.shape[1] / points.values.shape[1]
        return _Distances(lambda sources, targets: shares(sources, targets) * factor)
    if name == "haversine":
        return _Distances(blocks.haversine(points.as_given()), 0, 2e-8)
    usual_options = options.keys() <= {"w"}
    if metric.is_plain("cosine") or (
        name in ("cosine", "correlation") and usual_options and not is_sparse(points.values)
    ):
        rows = points.exactly_as_given()
        block = blocks.cosine(rows, threads, options.get("w"), centre=name == "correlation")
        return _Distances(block, 0, _product_seconds(points.values))
    if name in ("canberra", "braycurtis") and usual_options and points.origin is not None:
        block = blocks.shifted_ratios(points.values, points.origin, name, options.get("w"))
        return _Distances(block, 0, 1e-8)
    values = points.values if name == "hamming" else points.as_given()
    if name in ("cosine", "correlation"):  # their squares must fit a float
        values = values * np.float64(2.0) ** -max(math.frexp(points.magnitude)[1], -1000)
    return _Distances(blocks.by_scipy(values, name, options, name in BOOLEAN_METRICS))


def _by_differences(points: Points, metric: Metric, degree: int) -> _Distances:
    """For the metrics that ignore the origin, and grow with a power of the points' scale."""
    values, exponent = points.in_safe_units()
    if metric.is_plain("euclidean", "sqeuclidean"):
        block = blocks.euclidean(HighLowPair(values), metric.name == "sqeuclidean")
        return _Distances(block, exponent * degree, _product_seconds(values))
    if metric.is_plain("manhattan") and is_sparse(values):
        return _Distances(blocks.sparse_manhattan(values), exponent, 5e-9)
    if metric.name == "minkowski" and metric.options.keys() <= {"p", "w"}:
        span = math.frexp((values.max(axis=0) - values.min(axis=0)).max())[1]
        p, weights = metric.options.get("p", 2), metric.options.get("w")
        if p < 1:  # a distance can be the width to the power 1/p, and its square must fit
            span += int(min(math.log2(values.shape[1]) / p, 900))
        block = blocks.minkowski(values * np.float64(2.0) ** -span, p, weights)
        return _Distances(block, exponent + span, 1e-8)
    name = "cityblock" if metric.name == "manhattan" else metric.name
    return _Distances(blocks.by_scipy(values, name, metric.options, False), exponent * degree)


def _in_own_scales(points: Points, weights: Array | None, name: str) -> _Distances:
    values = dense(points.values)
    if name == "mahalanobis":
        block = blocks.euclidean(scaling.whitened(values, weights))
        return _Distances(block, 0, _product_seconds(values))
    values, variances = scaling.with_variances(values, weights)
    return _Distances(blocks.by_scipy(values, name, {"V": variances}, False))


def _in_given_scales(points: Points, metric: Metric) -> _Distances:
    """Powers of 2 move from `V` or `VI` to the points, which can then be put in safe units."""
    ((key, scales),) = metric.options.items()
    if key == "V":
        powers = -(np.frexp(scales)[1] // 2)
        scales = np.ldexp(scales, 2 * powers)
    else:
        powers = np.frexp(scales.diagonal())[1] // 2
        scales = np.ldexp(scales, -powers[:, None] - powers)
    values = np.ldexp(dense(points.values), powers, dtype=float)
    values, exponent = replace(
        points, values=values, magnitude=magnitude(values, 1)
    ).in_safe_units()
    return _Distances(blocks.by_scipy(values, metric.name, {key: scales}, False), exponent)


def _product_seconds(values: Matrix) -> float:
    return 1e-10 if is_sparse(values) else 3e-11


def find_nearest(
    points: Points, metric: Metric, count: int, threads: int | None, ties: TieOrder
) -> tuple[Nearest, int]:
    """Each row's `count` nearest others, and the exponent of the distances' unit, 2**exponent."""
    metric.check_width(points.values.shape[1])
    points = _as_needed(points, metric)
    if metric.is_plain("euclidean", "sqeuclidean"):
        values, exponent = points.in_safe_units()
        squared = metric.name == "sqeuclidean"
        return _search(Coordinates(values, squared), ties, count, threads), exponent * (1 + squared)
    if metric.is_plain("mahalanobis"):
        values = scaling.whitened(dense(points.values), None).high
        return _search(Coordinates(values, False, _SPARE_BITS), ties, count, threads), 0
    is_angle = metric.name in ("cosine", "correlation") and metric.options.keys() <= {"w"}
    if metric.is_plain("cosine") or (is_angle and not is_sparse(points.values)):
        rows, centre = points.exactly_as_given(), metric.name == "correlation"
        units, zero = directions(rows, threads, metric.options.get("w"), centre)
        if metric.is_plain("cosine") or not zero.any():  # else the tiles name the row at fault
            return _by_angle(units, zero, ties, count, threads), -1
    if metric.is_plain("manhattan"):  # its tiles would add in float32, which blurs the order
        points = replace(points, values=points.values.astype(np.float64, copy=False))
    tiles, exponent, threads = geometry(points, None, metric, threads)
    return search_blocks(tiles.distances, ties, count, threads), exponent


def _search(coordinates: Coordinates, ties: TieOrder, count: int, threads: int | None) -> Nearest:
    n, width = (values := coordinates.values).shape
    is_large = not is_sparse(values) and n >= sizes.PRUNED_POINTS
    if is_large and pays("offer", n * n * (8e-9 + 4e-11 * width)):
        return pruned_search(coordinates, ties, count, threads)
    block = blocks.euclidean(HighLowPair(values), coordinates.squared)
    return search_blocks(block, ties, count, threads, coordinates.between)


def _by_angle(
    units: HighLowPair, zero: Array, ties: TieOrder, count: int, threads: int | None
) -> Nearest:
    """Between unit vectors, the squared distance is twice the cosine distance."""
    coordinates = Coordinates(units.high, True, _SPARE_BITS)
    if not zero.any():
        return _search(coordinates, ties, count, threads)
    squares = blocks.euclidean(HighLowPair(units.high), squared=True)

    # A row of zeros is at right angles to every other.
    def block(sources: Array, targets: Array) -> Array:
        return np.where(zero[sources, None] | zero[targets], 2.0, squares(sources, targets))

    def exact(first: Array, second: Array) -> Array:
        return np.where(zero[first] | zero[second], 2.0, coordinates.between(first, second))

    return search_blocks(block, ties, count, threads, exact)
