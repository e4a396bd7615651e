"""Each cluster's centroid and scatter, accurate however far it lies from the origin."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from typing import TypeVar

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import by_code, group_sums, some_members
from clustergauge.kernels.distances.squares import HighLowPair, Landmarks
from clustergauge.kernels.matrices import (
    Matrix,
    as_kernel_input,
    is_sparse,
    row_spans,
    squared_norms,
    stacked,
    take_rows,
)
from clustergauge.kernels.payback import pays
from clustergauge.kernels.pool import in_order, spans

Value = TypeVar("Value")

# A centroid is known to about this share of its cluster's radius. Nearer ones coincide.
_RESOLUTION = 1e-14
_COORDINATES_A_CLUSTER = 2000  # from so many on, a Python loop over clusters pays


@dataclass(frozen=True, eq=False)
class Centroids:
    """Cluster c has its centroid at `anchors[c] + offsets[c]`, in units of 2**exponent.

    An anchor lies in its cluster, so the offset keeps digits that the sum would lose.
    """

    sizes: Array  # each cluster's weight
    anchors: Matrix
    offsets: Matrix
    scatter: Array  # each cluster's weighted sum of squared distances to its centroid
    exponent: int = 0

    @property
    def centres(self) -> HighLowPair:
        return HighLowPair(self.anchors, self.offsets)

    @cached_property
    def variances(self) -> Array:
        """Each cluster's mean squared distance to its centroid."""
        return np.divide(self.scatter, self.sizes)

    @cached_property
    def landmarks(self) -> Landmarks:
        return Landmarks(self.centres)

    def pooled(self) -> "Centroids":
        """The centroid of all rows. Its scatter is that of the centroids round it."""
        together, total = np.zeros(len(self.sizes), np.int64), self.sizes.sum(keepdims=True)
        return find_centroids(self.centres, together, self.sizes, total, 1, self.exponent)

    def over_gaps(
        self, digest: Callable[[slice, Array], Value], threads: int | None
    ) -> Iterator[Value]:
        """Digest the distances from some centroids at a time to all; NaN from one to itself."""
        landmarks, radii = self.landmarks, np.sqrt(self.variances)

        def measure(some: slice) -> Value:
            gaps = np.sqrt(landmarks.squares_from(self.centres.take(some)))
            if gaps.min() <= 2 * _RESOLUTION * radii.max():
                gaps[gaps <= _RESOLUTION * (radii[some, None] + radii)] = 0
            np.fill_diagonal(gaps[:, some], np.nan)
            return digest(some, gaps)

        return in_order(measure, row_spans(self.anchors, len(radii)), threads, "Centroids")


def find_centroids(
    rows: HighLowPair,
    codes: Array,
    weights: Array | None,
    cluster_sizes: Array,
    threads: int | None,
    exponent: int = 0,
) -> Centroids:
    """Every code below `len(cluster_sizes)` must be in use."""
    totals = cluster_sizes.astype(np.float64)
    if is_sparse(rows.high):
        return Centroids(totals, *_sparse_moments(rows, codes, weights, totals), exponent)
    anchors = rows.high[some_members(codes, len(totals))].astype(np.float64, order="C")
    offsets, squares = _moments(rows, codes, weights, anchors, totals, threads)
    scatter = squares - totals * squared_norms(offsets)
    if (strays := squares > 1e3 * scatter).any():  # an outlier was the anchor, and cost digits
        anchors[strays] += offsets[strays]
        offsets, squares = _moments(rows, codes, weights, anchors, totals, threads)
        scatter = (squares - totals * squared_norms(offsets)).clip(0)
    return Centroids(totals, anchors, offsets, scatter, exponent)


def weighted_centroids(
    values: Matrix, pulls: Iterable[tuple[Array, Array]], threads: int | None
) -> Centroids:
    """A centroid for each pair of some rows, in ascending order, and their weights."""
    each = []
    for rows, weights in pulls:
        members = HighLowPair(values if len(rows) == values.shape[0] else values[rows])
        together, total = np.zeros(len(rows), np.int64), weights.sum(keepdims=True)
        each.append(find_centroids(members, together, weights, total, threads))
    fields = ((c.sizes, c.anchors, c.offsets, c.scatter) for c in each)
    return Centroids(*map(stacked, zip(*fields, strict=True)))


def sum_spreads(
    values: Matrix, codes: Array, weights: Array | None, centroids: Centroids, threads: int | None
) -> Array:
    """Each cluster's weighted sum of distances to its centroid."""
    count = len(centroids.sizes)

    def add_up(span: slice) -> Array:
        distances = np.sqrt(squares_to_own(values[span], codes[span], centroids, compiled))
        return np.bincount(
            codes[span], distances if weights is None else distances * weights[span], count
        )

    compiled = not is_sparse(values) and _compiles("squares_to_own", values)
    return reduce(np.add, in_order(add_up, row_spans(values), threads, "Centroids"))


def squares_to_own(
    values: Matrix, codes: Array, centroids: Centroids, compiled: bool = False
) -> Array:
    """Each row's squared distance to the centroid of its cluster."""
    if is_sparse(values):
        return centroids.landmarks.squares_to_own(values, codes)
    if compiled:
        from clustergauge.kernels.distances.compiled import bounds

        centres = as_kernel_input(centroids.anchors), as_kernel_input(centroids.offsets)
        return bounds.squares_to_own(
            as_kernel_input(values), as_kernel_input(codes, np.int64), *centres
        )
    squares = np.empty(len(codes))
    for span in spans(len(codes), sizes.CACHED_ENTRIES // (2 * values.shape[1])):
        offsets = centroids.anchors.take(codes[span], axis=0)
        offsets -= values[span]
        offsets += centroids.offsets.take(codes[span], axis=0)
        squares[span] = squared_norms(offsets)
    return squares


def _compiles(kernel: str, values: Array) -> bool:
    return values.size >= sizes.COMPILED_COORDINATES and pays(kernel, 3e-9 * values.size)


def _moments(
    rows: HighLowPair,
    codes: Array,
    weights: Array | None,
    anchors: Array,
    totals: Array,
    threads: int | None,
) -> tuple[Array, Array]:
    """Each cluster's mean difference from its anchor, and its sum of their squares."""
    count, width = anchors.shape
    compiled = rows.low is None and _compiles("moments", rows.high)

    has_few = count * _COORDINATES_A_CLUSTER <= min(rows.high.size, sizes.TASK_COORDINATES)
    by_cluster = has_few and weights is None and rows.low is None

    def add_up(span: slice) -> Array:
        part, owners = rows.take(span), codes[span]
        amounts = np.ones(len(owners)) if weights is None else weights[span].astype(np.float64)
        if compiled:
            from clustergauge.kernels.distances.compiled.bounds import moments

            return moments(
                as_kernel_input(part.high),
                as_kernel_input(owners, np.int64),
                amounts,
                as_kernel_input(anchors),
            )
        if by_cluster:
            return _moments_by_cluster(part.high, owners, anchors)
        if count == 1:
            differences = part.minus(HighLowPair(anchors))
            columns = np.column_stack([differences, squared_norms(differences)])
            return np.einsum("i,ij->j", amounts, columns)[None]  # type: ignore[no-any-return]
        differences = part.minus(HighLowPair(anchors[owners]))
        squares = np.bincount(owners, amounts * squared_norms(differences), count)
        if weights is not None:
            differences *= amounts[:, None]
        cells = owners.astype(np.int64)[:, None] * width + np.arange(width)
        sums = np.bincount(cells.ravel(), differences.ravel(), count * width)
        return np.column_stack([sums.reshape(count, width), squares])

    # NumPy's working arrays must stay in the cache.
    coordinates = sizes.TASK_COORDINATES // (1 if compiled else 16)
    if by_cluster:
        coordinates = min(count * sizes.CACHED_ENTRIES // 2, sizes.TASK_COORDINATES)
    tasks = spans(len(codes), max(coordinates // width, 2 * count))
    sums = reduce(np.add, in_order(add_up, tasks, threads, "Centroids"))
    return sums[:, :-1] / totals[:, None], sums[:, -1]


def _moments_by_cluster(rows: Array, codes: Array, anchors: Array) -> Array:
    """With few clusters, a step for each is quicker than scattering every coordinate."""
    order = by_code(codes)
    ends = np.bincount(codes, minlength=len(anchors)).cumsum().tolist()
    sums = np.empty((len(anchors), anchors.shape[1] + 1))
    for cluster, (start, end) in enumerate(pairwise([0, *ends])):
        differences = take_rows(rows, order[start:end]).astype(np.float64, copy=False)
        differences -= anchors[cluster]
        sums[cluster, :-1] = np.einsum("ij->j", differences)
        sums[cluster, -1] = np.einsum("ij,ij->", differences, differences)
    return sums


def _sparse_moments(
    rows: HighLowPair, codes: Array, weights: Array | None, totals: Array
) -> tuple[Matrix, Matrix, Array]:
    """Anchors, offsets and scatter, from the cells (cluster, column) that hold a stored entry."""
    matrix, count = rows.high, len(totals)
    row_of = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    amounts = np.ones(len(row_of)) if weights is None else weights[row_of].astype(np.float64)
    keys = codes[row_of].astype(np.int64) * matrix.shape[1] + matrix.indices
    cells, first, cell_of, stored = np.unique(keys, True, True, True)
    cluster_of, column_of = np.divmod(cells, matrix.shape[1])
    full = stored == np.bincount(codes, minlength=count)[cluster_of]
    anchors = np.where(full, matrix.data[first], 0.0)  # in any other cell, some member is at 0
    differences = matrix.data - anchors[cell_of] + (0 if rows.low is None else rows.low.data)
    offsets = group_sums(cell_of, amounts * differences, len(cells)) / totals[cluster_of]
    squares = group_sums(cell_of, amounts * (differences - offsets[cell_of]) ** 2, len(cells))
    zeros = np.where(full, 0, totals[cluster_of] - group_sums(cell_of, amounts, len(cells)))
    scatter = group_sums(cluster_of, squares + zeros * offsets**2, count)
    pattern = column_of, np.searchsorted(cluster_of, np.arange(count + 1))
    shape = count, matrix.shape[1]
    return (
        type(matrix)((anchors, *pattern), shape),
        type(matrix)((offsets, *pattern), shape),
        scatter,
    )
