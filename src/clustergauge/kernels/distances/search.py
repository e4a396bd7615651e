"""Each row's nearest other rows, under any metric. Ties go to the lower row number."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.blocks import Block
from clustergauge.kernels.matrices import Matrix, is_sparse, row_width, squared_norms
from clustergauge.kernels.pool import in_order, pass_was_abandoned, spans

TITLE = "Neighbours"
_DOUBT = 1e-8  # far more than the relative error of a block that comes from matrix products


class Nearest(NamedTuple):
    """Rows × neighbours, nearest first."""

    indices: Array
    distances: Array

    @classmethod
    def unknown(cls, rows: int, count: int) -> "Nearest":
        return cls(np.zeros((rows, count), np.int64), np.full((rows, count), np.inf))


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
    n: int,
    count: int,
    threads: int | None,
    exact: Callable[[Array, Array], Array] | None = None,
) -> Nearest:
    """Meet every pair. Given `exact`, the blocks only shortlist, and it settles the order."""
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
            best = _merged(best, down, others[across], found)
        return best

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


def _merged(best: Nearest, down: Array, rows: Array, distances: Array) -> Nearest:
    """Rows arrive in rising order, so a stable sort gives each tie to the lower one."""
    queries, count = best.indices.shape
    places = np.arange(len(down)) - np.searchsorted(down, down)
    new = Nearest.unknown(queries, places.max(initial=-1) + 1)
    new.indices[down, places], new.distances[down, places] = rows, distances
    both = Nearest(*map(np.hstack, zip(best, new, strict=True)))
    order = np.argsort(both.distances, kind="stable")[:, :count]
    return Nearest(*(np.take_along_axis(each, order, 1) for each in both))
