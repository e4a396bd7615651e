"""What a silhouette needs of each row: its own cluster, and the nearest other one."""

from typing import NamedTuple

import numpy as np

from clustergauge.kernels import Array


class Nearness(NamedTuple):
    """For each row: the sum of distances to its cluster, and the least mean to another."""

    own: Array
    other: Array
    neighbour: Array  # that other cluster; of several that tie, the first

    @classmethod
    def unknown(cls, rows: int) -> "Nearness":
        return cls(np.zeros(rows), np.full(rows, np.inf), np.zeros(rows, np.int64))

    @classmethod
    def from_means(cls, means: Array, own_codes: Array, sizes: Array, first: int = 0) -> "Nearness":
        """From each row's mean distances to the clusters from `first` on. Overwrites `means`."""
        rows = np.arange(len(means))
        inside = rows[(own_codes >= first) & (own_codes < first + means.shape[1])]
        own, columns = np.zeros(len(means)), own_codes[inside] - first
        own[inside] = means[inside, columns] * sizes[own_codes[inside]]
        means[inside, columns] = np.inf
        nearest = means.argmin(axis=1)
        return cls(own, means[rows, nearest], nearest + first)

    def absorb(self, rows: Array | slice, found: "Nearness") -> None:
        """Take in what later clusters add for some rows."""
        self.own[rows] += found.own
        nearer = found.other < self.other[rows]
        self.other[rows] = np.where(nearer, found.other, self.other[rows])
        self.neighbour[rows] = np.where(nearer, found.neighbour, self.neighbour[rows])

    def take(self, rows: Array) -> "Nearness":
        return Nearness(self.own[rows], self.other[rows], self.neighbour[rows])
