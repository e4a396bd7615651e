"""`kernels.distances.density.Density` for squared Euclidean distances, in compiled code."""

from itertools import pairwise

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.compiled import density
from clustergauge.kernels.distances.density import Forest, ranks_of, snapped
from clustergauge.kernels.matrices import as_kernel_input
from clustergauge.kernels.pool import in_order


class SquareDensity:
    def __init__(self, values: Array, edges: Array, threads: int | None) -> None:
        # Transposed, so that one coordinate of many rows fills a vector register.
        self._columns = as_kernel_input(values.T)
        self._edges, self._threads = as_kernel_input(edges, np.int64), threads
        self._sizes = np.diff(self._edges)
        self._codes = np.repeat(np.arange(len(self._sizes)), self._sizes)
        self._pairs_per_task = max(32 * sizes.TASK_COORDINATES // (values.shape[1] + 8), 1)

    def cores(self, power: float) -> Array:
        cores = np.empty(len(self._codes))

        def fill(rows: range) -> None:
            density.fill_cores(
                self._columns, self._edges, self._codes, rows.start, rows.stop, power, cores
            )

        tasks = self._tasks(self._sizes[self._codes])
        list(in_order(fill, tasks, self._threads, "Core distances"))
        return cores

    def forest(self, cores: Array) -> Forest:
        cores = snapped(cores)
        ranks = ranks_of(cores)
        rows_by_rank, outside = np.argsort(ranks), self._sizes - 1
        reach, parent = np.full(len(cores), np.inf), ranks.copy()
        state = self._columns.copy(), cores, ranks, reach, parent  # reordered as the trees grow

        def grow(clusters: range) -> None:
            density.grow_trees(
                *state, self._edges, outside, clusters.start, clusters.stop, self._pairs_per_task
            )

        tasks = self._tasks(self._sizes**2 // 2)
        # A large tree grows over many rounds, between which Ctrl-C gets its chance.
        while tasks := [task for task in tasks if outside[task.start : task.stop].any()]:
            list(in_order(grow, tasks, self._threads))
        indices = np.argsort(rows_by_rank[ranks])
        return Forest(rows_by_rank[parent[indices]], np.where(parent == ranks, 0, reach)[indices])

    def gaps(self, cores: Array, inner: Array) -> Array:
        columns = as_kernel_input(self._columns[:, inner])
        cores, codes = cores[inner], self._codes[inner]
        starts = np.arange(0, len(cores), density.TILE)
        lows, highs = (
            as_kernel_input(extreme.reduceat(columns, starts, axis=1).T)
            for extreme in (np.minimum, np.maximum)
        )

        def find(rows: range) -> Array:
            return density.least_reaches(columns, lows, highs, cores, codes, rows.start, rows.stop)

        tasks = self._tasks(np.full(len(cores), len(cores)))
        gaps = np.full(len(self._sizes), np.inf)
        np.minimum.at(
            gaps, codes, np.concatenate(list(in_order(find, tasks, self._threads, "Gaps")))
        )
        return gaps

    def _tasks(self, pairs: Array) -> list[range]:
        """Runs of items with about a task's worth of pairs each."""
        task_of_item = (np.cumsum(pairs) - pairs) // self._pairs_per_task
        starts = np.flatnonzero(np.diff(task_of_item, prepend=-1)).tolist()
        return [range(*ends) for ends in pairwise([*starts, len(pairs)])]
