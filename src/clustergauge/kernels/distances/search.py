"""Each row's nearest other rows, under any metric, and the order of rows that tie."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.blocks import Block
from clustergauge.kernels.matrices import (
    Matrix,
    as_kernel_input,
    is_sparse,
    row_spans,
    row_width,
    spaced_rows,
    squared_norms,
)
from clustergauge.kernels.pool import blas_on_one_thread, in_order, pass_was_abandoned, spans

TITLE = "Neighbours"
_DOUBT = 1e-8  # far more than the relative error of a block that comes from matrix products


class Nearest(NamedTuple):
    """Rows × neighbours, nearest first."""

    indices: Array
    distances: Array

    @classmethod
    def unknown(cls, rows: int, count: int) -> "Nearest":
        return cls(np.zeros((rows, count), np.int64), np.full((rows, count), np.inf))


def scrambled(numbers: Array) -> Array:
    """A fixed hash that gives no two numbers the same value: the mixing step of SplitMix64."""
    bits = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits


class TieOrder(NamedTuple):
    """Rows stand in a ring, and a query prefers the tied rows that follow its start most closely.

    A row's key for a query is the number of steps from that start. Searches hold keys, not rows.
    """

    places: Array
    starts: Array
    ring: Array  # the row at each place

    @classmethod
    def by_row_number(cls, n: int) -> "TieOrder":
        return cls(np.arange(n), np.zeros(n, np.int64), np.arange(n))

    @classmethod
    def fair(cls, n: int) -> "TieOrder":
        """Each row draws its own sample of a tie, and duplicates stay linked around the ring."""
        ring, places = np.argsort(scrambled(np.arange(n))), np.empty(n, np.int64)
        places[ring] = np.arange(n)
        return cls(places, places, ring)

    def keys(self, queries: Array, rows: Array) -> Array:
        return (self.places[rows] - self.starts[queries]) % len(self.ring)  # type: ignore[no-any-return]

    def rows(self, queries: Array, keys: Array) -> Array:
        return self.ring.take(keys + self.starts[queries], mode="wrap")

    def applied(self, nearest: Nearest) -> Nearest:
        """The lists of all rows, with the ties inside each put in this order."""
        indices, distances = nearest
        if len(tied := _tied_rows(distances)):
            order = np.lexsort((self.keys(tied[:, None], indices[tied]), distances[tied]))
            indices = indices.copy()
            indices[tied] = np.take_along_axis(indices[tied], order, 1)
        return Nearest(indices, distances)


def _tied_rows(sorted_distances: Array) -> Array:
    return np.flatnonzero((sorted_distances[:, 1:] == sorted_distances[:, :-1]).any(axis=1))


class Coordinates(NamedTuple):
    """Rows whose Euclidean distances, or the squares of those, put neighbours in order."""

    values: Matrix
    squared: bool
    # Rows that we rounded ourselves, as to length 1, would lose their ties to that rounding.
    spare_bits: int = 0

    @property
    def splitter(self) -> float:
        """With c = x * splitter, c - (c - x) is x without its spare bits (Veltkamp's split)."""
        return 2.0**self.spare_bits + 1 if self.spare_bits else 0.0

    def between(self, first: Array, second: Array) -> Array:
        """The distance of each pair, from differences summed in the order of the columns."""
        squares = np.empty(len(first))
        for part in spans(len(first), sizes.TASK_COORDINATES // (16 * row_width(self.values))):
            gaps = self.values[first[part]].astype(np.float64) - self.values[second[part]]
            squares[part] = squared_norms(gaps) if is_sparse(gaps) else (gaps**2).cumsum(1)[:, -1]
        large = squares * self.splitter
        squares = large - (large - squares)
        return squares if self.squared else np.sqrt(squares)


def search_blocks(
    block: Block,
    ties: TieOrder,
    count: int,
    threads: int | None,
    exact: Callable[[Array, Array], Array] | None = None,
) -> Nearest:
    """Meet every pair. Given `exact`, the blocks only shortlist, and it settles the order."""
    n = len(ties.ring)
    panels = [np.arange(span.start, span.stop) for span in spans(n, sizes.BLOCK_PANEL)]

    def search(queries: Array) -> Nearest:
        best = Nearest.unknown(len(queries), count)
        for others in panels:
            if pass_was_abandoned():
                break
            distances = block(others, queries).T
            if others is queries:
                np.fill_diagonal(distances, np.inf)
            down, across = _shortlist(distances, best)
            found = exact(queries[down], others[across]) if exact else distances[down, across]
            best = _merged(best, down, ties.keys(queries[down], others[across]), found)
        return Nearest(ties.rows(queries[:, None], best.indices), best.distances)

    nearest = Nearest.unknown(n, count)
    results = in_order(search, panels, threads, TITLE, 2e-8 * n * n)
    for queries, best in zip(panels, results, strict=True):
        nearest.indices[queries], nearest.distances[queries] = best
    return nearest


def _shortlist(distances: Array, best: Nearest) -> tuple[Array, ...]:
    limits, count = best.distances[:, -1], best.distances.shape[1]
    if np.isinf(limits).any():
        limits = np.partition(np.hstack([best.distances, distances]), count - 1)[:, count - 1]
    return np.nonzero((distances <= limits[:, None] * (1 + _DOUBT)) & (distances < np.inf))


def _merged(best: Nearest, down: Array, keys: Array, distances: Array) -> Nearest:
    queries, count = best.indices.shape
    useful = (distances != best.distances[down, -1]) | (keys < best.indices[down, -1])
    down, keys, distances = down[useful], keys[useful], distances[useful]
    places = np.arange(len(down)) - np.searchsorted(down, down)
    new = Nearest.unknown(queries, places.max(initial=-1) + 1)
    new.indices[down, places], new.distances[down, places] = keys, distances
    both = Nearest(*map(np.hstack, zip(best, new, strict=True)))
    order = np.argsort(both.distances, kind="stable")
    tied = _tied_rows(np.take_along_axis(both.distances, order[:, : count + 1], 1))
    order[tied] = np.lexsort((both.indices[tied], both.distances[tied]))
    return Nearest(*(np.take_along_axis(each, order[:, :count], 1) for each in both))


# The neighbour search for many dense rows, which skips the tiles that centroids rule out.
#
# Rows are grouped in cells. Along the line between two cells' centroids, the gap from a row to the
# other cell is a floor under its distances to that cell. For the rows that this does not rule out,
# a float32 matrix product shortlists, and differences in float64 decide.

_MOST_CENTROIDS = 1024
_SAMPLE_PER_CENTROID = 32
_ROUNDS = 4


class _Cell(NamedTuple):
    places: Array  # of its rows, in the ring of ties
    values: Array
    factors: Array  # see `prepare_factors`
    extents: Array  # how far its rows reach from its centroid towards each other one


def pruned_search(
    coordinates: Coordinates, ties: TieOrder, count: int, threads: int | None
) -> Nearest:
    from clustergauge.kernels.distances.compiled import search as compiled

    values, (n, width) = coordinates.values, coordinates.values.shape
    # In these units, squares neither overflow a float32 nor vanish in it soon.
    widest = float(np.subtract(values.max(axis=0), values.min(axis=0), dtype=float).max())
    scale = 2.0 ** (30 - max(math.frexp(widest)[1], -400))
    groups = _groups(values, scale, threads)
    centroids = np.array([values[rows].mean(axis=0, dtype=float) for rows in groups])

    def prepare(index: int) -> _Cell:
        own = as_kernel_input(values[groups[index]], np.float64)
        factors = compiled.prepare_factors(own, centroids[index], scale)
        extents = _advances(own, centroids, index)[0].max(axis=1)
        return _Cell(ties.places[groups[index]], own, factors, extents)

    cells = list(in_order(prepare, range(len(groups)), threads))
    extents, largest = np.array([cell.extents for cell in cells]), max(map(len, groups))

    def search(index: int) -> Nearest:
        queries, own = groups[index], cells[index].values
        advances, lengths = _advances(own, centroids, index)
        floors = (lengths * (1 - 1e-9) - extents[:, index])[:, None] - advances
        best = Nearest.unknown(len(queries), count)
        radii = np.full(len(queries), np.inf)  # no farther row can be a neighbour
        active, norms = np.empty(len(queries), np.int64), np.empty(len(queries))
        shifted = np.empty((len(queries), width + 1), np.float32)
        room = np.empty(len(queries) * largest, np.float32)
        rules = coordinates.squared, coordinates.splitter, ties.starts[queries], n
        for other in np.argsort(lengths, kind="stable").tolist():
            if pass_was_abandoned():
                break
            cell, centroid = cells[other], centroids[other]
            if found := compiled.gather(
                own, floors[other], radii, centroid, scale, active, shifted, norms
            ):
                products = room[: found * len(cell.places)].reshape(found, -1)
                np.matmul(shifted[:found], cell.factors, out=products)
                tile = active, norms, scale, cells[index].places, own, cell.places, cell.values
                compiled.offer(products, *tile, *rules, *best, radii)
        compiled.sort_heaps(*best)
        return Nearest(ties.rows(queries[:, None], best.indices), best.distances)

    nearest = Nearest.unknown(n, count)
    results = in_order(search, range(len(cells)), threads, TITLE, 1e-11 * n * n * (width + 20))
    for rows, best in zip(groups, results, strict=True):
        nearest.indices[rows], nearest.distances[rows] = best
    return nearest


def _advances(values: Array, centroids: Array, own: int) -> tuple[Array, Array]:
    """At most how far each row (across) lies towards each centroid, and how far those are."""
    axes, offsets = centroids - centroids[own], values - centroids[own]
    lengths = np.sqrt(squared_norms(axes))
    lengths[lengths < 1e-140] = 0  # their squares have lost digits
    axes /= np.where(lengths > 0, lengths, np.inf)[:, None]
    advances = axes @ offsets.T
    advances += 1e-9 * np.sqrt(squared_norms(offsets))
    return advances, lengths


def _groups(values: Array, scale: float, threads: int | None) -> list[Array]:
    """Rows that lie together, by a rough k-means. Any grouping gives the same neighbours."""
    n = len(values)
    count = min(max(3 * n // sizes.COMPILED_PANEL, 1), _MOST_CENTROIDS, n)
    sample = values[spaced_rows(n, _SAMPLE_PER_CENTROID * count)]
    origin = np.median(sample, axis=0).astype(float)

    def narrowed(rows: Array) -> Array:
        return ((rows - origin) * scale).astype(np.float32)  # type: ignore[no-any-return]

    def closest(rows: Array) -> Array:
        return (rows @ centres.T - squared_norms(centres) / 2).argmax(axis=1)  # type: ignore[no-any-return]

    sample = narrowed(sample)
    centres = sample[spaced_rows(len(sample), count)]
    with blas_on_one_thread():
        for _ in range(_ROUNDS):
            members = _members(closest(sample))
            centres = np.array([sample[rows].mean(axis=0) for rows in members])
    tasks = row_spans(values, len(centres) // 8)
    codes = np.concatenate(list(in_order(lambda s: closest(narrowed(values[s])), tasks, threads)))
    panel = max(sizes.COMPILED_PANEL, n // _MOST_CENTROIDS)
    return [rows[span] for rows in _members(codes) for span in spans(len(rows), panel)]


def _members(codes: Array) -> list[Array]:
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
