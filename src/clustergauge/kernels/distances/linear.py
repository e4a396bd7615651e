"""Mean distances that need no pairs.

A row's mean squared distance to a cluster is its squared distance to the centroid, plus the
cluster's mean scatter. Cosine distance is half the squared distance between unit vectors, and
correlation distance is the cosine distance of centred rows.
"""

from collections.abc import Callable

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.distances.blocks import no_distance
from clustergauge.kernels.distances.centroids import Centroids, find_centroids
from clustergauge.kernels.distances.scaling import LEFT_BETWEEN_PARALLELS, directions
from clustergauge.kernels.distances.squares import HighLowPair
from clustergauge.kernels.distances.tiles import Nearness
from clustergauge.kernels.matrices import Matrix, is_sparse, row_spans, squared_norms
from clustergauge.kernels.pool import in_order

# Rounding unit vectors to float64 costs the ninth digit of distances below this.
_NEEDS_LOW_PARTS = 1e-10
# Parallel rows come out below this, even if their unit vectors' lengths are rounded.
PARALLEL = 1e-30


def to_centroids(
    rows: HighLowPair,
    codes: Array,
    centroids: Centroids,
    finish: Callable[[Array, slice], Array],
    threads: int | None,
) -> Nearness:
    """`finish` turns a span's squared distances to the centroids into its mean distances."""
    landmarks = centroids.landmarks

    def measure(span: slice) -> Nearness:
        means = finish(landmarks.squares_from(rows.take(span)), span)
        return Nearness.from_means(means, codes[span], centroids.sizes)

    parts = in_order(measure, row_spans(rows.high, len(centroids.sizes)), threads, "Distances")
    return Nearness(*map(np.concatenate, zip(*parts, strict=True)))


def cosine(
    rows: HighLowPair,
    codes: Array,
    weights: Array | None,
    sizes: Array,
    threads: int | None,
    column_weights: Array | None = None,
    centre: bool = False,
) -> Nearness:
    """With `centre`, it is the correlation distance. That and `column_weights` need dense rows."""
    plain = column_weights is None and not centre

    def measure(units: HighLowPair, zero: Array) -> Nearness:
        if not plain and zero.any():
            raise no_distance(np.nan, 0, int(zero.argmax()) or 1)
        return _cosine(units, zero, codes, weights, sizes, threads)

    if plain or (column_weights is None and rows.low is None):
        found = measure(*_unit_rows(rows.high, centre, threads))
        if np.maximum(found.own / sizes[codes], found.other).min() >= _NEEDS_LOW_PARTS:
            return found
    units, zero = directions(rows, threads, column_weights, centre)
    found = measure(units, zero)
    # Centroids round the low parts in turn, and leave this much between parallel rows.
    noise = max(1e-12 * squared_norms(units.low).max(), 0 if plain else LEFT_BETWEEN_PARALLELS)
    found.own[found.own < noise * sizes[codes]] = 0
    found.other[found.other < noise] = 0
    return found


def _cosine(
    units: HighLowPair,
    zero: Array,
    codes: Array,
    weights: Array | None,
    sizes: Array,
    threads: int | None,
) -> Nearness:
    # A row of zeros is at distance 1 from every other row, so it adds a half to each of its pairs.
    centroids = find_centroids(units, codes, weights, sizes, threads)
    zeros = np.bincount(codes, zero if weights is None else zero * weights)
    spread = (centroids.scatter + zeros) / sizes

    def finish(squares: Array, span: slice) -> Array:
        return (squares + spread + zero[span, None]) / 2

    found = to_centroids(units, codes, centroids, finish, threads)
    found.own[zero] = sizes[codes[zero]] - 1
    return found


def _unit_rows(values: Matrix, centre: bool, threads: int | None) -> tuple[HighLowPair, Array]:
    """The rows at length 1, less their own mean if `centre`, and a mask of the zero rows."""
    if is_sparse(values):
        row_of = np.repeat(np.arange(values.shape[0]), np.diff(values.indptr))
        largest = abs(values).max(axis=1).toarray().ravel()
        entries = np.ldexp(values.data, -np.frexp(largest)[1][row_of])
        entries *= _inverse_roots(np.bincount(row_of, entries**2, len(largest)))[row_of]
        matrix = type(values)((entries, values.indices, values.indptr), values.shape)
        return HighLowPair(matrix), largest == 0
    units = np.empty(values.shape)

    def fill(span: slice) -> Array:
        given = values[span].astype(np.float64, copy=False)
        with np.errstate(over="ignore", invalid="ignore"):
            block = _centred(given) if centre else given
            squares = squared_norms(block)
        if not 1e-200 < squares.min() <= squares.max() < 1e200:
            given = np.ldexp(given, -np.frexp(np.abs(given).max(axis=1, keepdims=True))[1])
            block = _centred(given) if centre else given
            squares = squared_norms(block)
        np.multiply(block, _inverse_roots(squares)[:, None], out=units[span])
        return squares == 0  # type: ignore[no-any-return]

    return HighLowPair(units), np.concatenate(list(in_order(fill, row_spans(values), threads)))


def _centred(rows: Array) -> Array:
    # Less one of its own entries, a row keeps its digits at any offset.
    centred: Array = rows - rows[:, :1]
    centred -= np.einsum("ij->i", centred)[:, None] / rows.shape[1]
    return centred


def _inverse_roots(squares: Array) -> Array:
    return 1 / np.sqrt(np.where(squares > 0, squares, 1))
