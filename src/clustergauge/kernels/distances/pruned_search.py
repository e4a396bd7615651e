"""The neighbour search for many dense rows, which skips the tiles that centroids rule out.

Rows are grouped in cells. Along the line between two cells' centroids, the gap from a row to the
other cell is a floor under its distances to that cell. For the rows that this does not rule out, a
float32 matrix product shortlists, and differences in float64 decide.
"""

import math
from typing import NamedTuple

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.search import TITLE, Coordinates, Nearest
from clustergauge.kernels.matrices import frozen, row_spans, spaced_rows, squared_norms
from clustergauge.kernels.pool import blas_on_one_thread, in_order, pass_was_abandoned, spans

_MOST_CENTROIDS = 1024
_SAMPLE_PER_CENTROID = 32
_ROUNDS = 4


class _Cell(NamedTuple):
    rows: Array
    values: Array
    factors: Array  # see `prepare_factors`
    extents: Array  # how far its rows reach from its centroid towards each other one


def pruned_search(coordinates: Coordinates, count: int, threads: int | None) -> Nearest:
    from clustergauge.kernels.distances.compiled import search as compiled

    values, (n, width) = coordinates.values, coordinates.values.shape
    # In these units, squares neither overflow a float32 nor vanish in it soon.
    widest = float(np.subtract(values.max(axis=0), values.min(axis=0), dtype=float).max())
    scale = 2.0 ** (30 - max(math.frexp(widest)[1], -400))
    groups = _groups(values, scale, threads)
    centroids = np.array([values[rows].mean(axis=0, dtype=float) for rows in groups])

    def prepare(index: int) -> _Cell:
        own = frozen(values[groups[index]], np.float64)
        factors = compiled.prepare_factors(own, centroids[index], scale)
        return _Cell(groups[index], own, factors, _advances(own, centroids, index)[0].max(axis=1))

    cells = list(in_order(prepare, range(len(groups)), threads))
    extents, largest = np.array([cell.extents for cell in cells]), max(map(len, groups))

    def search(index: int) -> Nearest:
        queries, own = cells[index].rows, cells[index].values
        advances, lengths = _advances(own, centroids, index)
        floors = (lengths * (1 - 1e-9) - extents[:, index])[:, None] - advances
        best = Nearest.unknown(len(queries), count)
        radii = np.full(len(queries), np.inf)  # no farther row can be a neighbour
        active, norms = np.empty(len(queries), np.int64), np.empty(len(queries))
        shifted = np.empty((len(queries), width + 1), np.float32)
        room = np.empty(len(queries) * largest, np.float32)
        rules = coordinates.squared, coordinates.splitter
        for other in np.argsort(lengths, kind="stable").tolist():
            if pass_was_abandoned():
                break
            cell, centroid = cells[other], centroids[other]
            if found := compiled.gather(
                own, floors[other], radii, centroid, scale, active, shifted, norms
            ):
                products = room[: found * len(cell.rows)].reshape(found, -1)
                np.matmul(shifted[:found], cell.factors, out=products)
                tile = active, norms, scale, queries, own, cell.rows, cell.values
                compiled.offer(products, *tile, *rules, *best, radii)
        compiled.sort_heaps(*best)
        return best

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
