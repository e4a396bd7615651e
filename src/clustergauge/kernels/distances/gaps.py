"""The least Euclidean gap between two clusters, and the largest diameter, without most pairs.

Two members of a cluster are no further apart than the sum of their distances to its centroid.
Rows of two clusters are no nearer than the sum of their margins: how far each lies on its own side
of the plane halfway between the two centroids.
"""

from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement, product

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.passes import Layout, even_spans, run_tiles
from clustergauge.kernels.distances.squares import HighLowPair
from clustergauge.kernels.distances.tiles import Extremes, Tiles
from clustergauge.kernels.pool import blas_on_one_thread, in_order

_MOST_CLUSTERS = 1024  # a number is kept for each pair of them
_MOST_CANDIDATES = 1 << 22
_SEEDS = 64
_SECONDS_PER_TILE = 1e-4
_ROUNDING = 1e-9  # far above the error of a squared distance to a centroid
_MARGIN = 1 + 1e-5  # and of a measured distance


def find_extremes(
    tiles: Tiles, values: Array, layout: Layout, centroids: Centroids, threads: int | None
) -> Extremes | None:
    """None if the bounds leave more work than a pass over all pairs."""
    if len(layout.sizes) > _MOST_CLUSTERS:
        return None
    with blas_on_one_thread():
        search = _Search(tiles, values, layout, centroids, threads)
        gap = search.least_gap()
        return None if gap is None else Extremes(gap, search.largest_diameter())


class _Search:
    def __init__(
        self, tiles: Tiles, values: Array, layout: Layout, centroids: Centroids, threads: int | None
    ) -> None:
        self._tiles, self._values, self._layout, self._threads = tiles, values, layout, threads
        self._landmarks, count = centroids.landmarks, len(layout.sizes)
        self._apart = np.sqrt(self._landmarks.squares_from(centroids.centres))
        longest = max(sizes.TASK_COORDINATES // (8 * (values.shape[1] + count)), 64)
        self._parts = [
            (cluster, layout.members(cluster)[span])
            for cluster in range(count)
            for span in even_spans(layout.counts[cluster], longest)
        ]
        self._radii, self._depths = np.empty((2, len(values)))
        self._least = np.full((count, count), np.inf)  # the least margin of a cluster to another
        surveyed = in_order(self._survey, self._parts, threads, "Bounds")
        for least, (cluster, _) in zip(surveyed, self._parts, strict=True):
            np.minimum(self._least[cluster], least, out=self._least[cluster])

    def least_gap(self) -> float | None:
        layout, n = self._layout, len(self._values)
        seeds = np.argpartition(self._depths, min(_SEEDS, n) - 1)[:_SEEDS]
        gap = self._least_of([(rows, seeds) for rows in self._chunks(layout.order)])
        if not gap:
            return gap
        near = self._near_rows(gap * _MARGIN)
        if near is None:
            return None
        sides = [(rows, near[b, a]) for (a, b), rows in near.items() if a < b and (b, a) in near]
        overhead = len(sides) * _SECONDS_PER_TILE / self._tiles.seconds_per_pair
        if overhead + sum(len(first) * len(second) for first, second in sides) > n * n / 2:
            return None
        blocks = [pair for a, b in sides for pair in product(self._chunks(a), self._chunks(b))]
        return min(gap, self._least_of(blocks))

    def largest_diameter(self) -> float:
        radii, clusters = self._radii, range(len(self._layout.sizes))
        members = [
            rows[np.argsort(-radii[rows], kind="stable")]
            for rows in map(self._layout.members, clusters)
        ]
        widest = sorted(members, key=lambda rows: -radii[rows[0]])[:4]
        found = self._largest_of(
            [(c, rows[:_SEEDS]) for rows in widest for c in self._chunks(rows)]
        )
        reach = found / _MARGIN
        outer = [rows[radii[rows] + radii[rows[0]] > reach] for rows in members]
        blocks = [
            (first, second)
            for rows in outer
            for first, second in combinations_with_replacement(self._chunks(rows), 2)
            if radii[first[0]] + radii[second[0]] > reach
        ]
        return max(found, self._largest_of(blocks))

    def _margins(self, cluster: int, rows: Array) -> tuple[Array, Array]:
        """Of some members: a floor on the margin to each other cluster; the squared radius."""
        squares = self._landmarks.squares_from(HighLowPair(self._values[rows]))
        own, apart = squares[:, cluster].copy(), self._apart[cluster]
        squares *= 1 - _ROUNDING
        squares -= own[:, None] * (1 + _ROUNDING)
        with np.errstate(all="ignore"):
            squares /= 2 * apart
        squares[:, apart < 1e-150] = -np.inf  # no plane lies between these
        squares[:, cluster] = np.inf
        return squares, own

    def _survey(self, part: tuple[int, Array]) -> Array:
        margins, own = self._margins(*part)
        self._radii[part[1]], self._depths[part[1]] = np.sqrt(own), margins.min(axis=1)
        least: Array = margins.min(axis=0)
        return least

    def _near_rows(self, gap: float) -> dict[tuple[int, int], Array] | None:
        """For two clusters, the rows of the first that may lie within `gap` of the second."""

        def select(part: tuple[int, Array]) -> list[tuple[tuple[int, int], Array]]:
            cluster, rows = part
            limits = gap - self._least[:, cluster]
            rows = rows[self._depths[rows] <= limits.max()]
            is_near = self._margins(cluster, rows)[0] <= limits
            others = np.flatnonzero(is_near.any(axis=0)).tolist()
            return [((cluster, other), rows[is_near[:, other]]) for other in others]

        near: dict[tuple[int, int], list[Array]] = {}
        held = 0
        for found in in_order(select, self._parts, self._threads, "Bounds"):
            for key, rows in found:
                near.setdefault(key, []).append(rows)
                held += len(rows) + 32  # an array's own size
            if held > _MOST_CANDIDATES:
                return None
        return {key: np.concatenate(parts) for key, parts in near.items()}

    def _chunks(self, rows: Array) -> list[Array]:
        spans = even_spans(len(rows), self._tiles.panel // 2)
        return [rows[span] for span in spans]

    def _least_of(self, blocks: list[tuple[Array, Array]]) -> float:
        codes = self._layout.codes

        def least(block: tuple[Array, Array]) -> float:
            distances, (down, across) = self._tiles.distances(*block), block
            if np.isin(codes[across], codes[down]).any():
                distances[codes[down, None] == codes[across]] = np.inf
            return float(distances.min())

        return min(self._run(least, blocks), default=np.inf)

    def _largest_of(self, blocks: list[tuple[Array, Array]]) -> float:
        found = self._run(lambda block: float(self._tiles.distances(*block).max()), blocks)
        return max(found, default=0.0)

    def _run(
        self, measure: Callable[[tuple[Array, Array]], float], blocks: list[tuple[Array, Array]]
    ) -> Iterator[float]:
        pairs = sum(len(first) * len(second) for first, second in blocks)
        return run_tiles(measure, blocks, self._tiles, pairs, self._threads)
