"""Core distances, spanning trees and gaps under mutual reachability, in linear memory.

Rows come in order of cluster, and cluster c has those from `edges[c]` to `edges[c + 1]`. The
reach between two rows is the greatest of their distance and their two core distances. Links of
equal reach go in order of their rows' ranks, the lower of the two first, so the tree is unique.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.pool import in_order, spans

_SPLITTER = 2.0**17 + 1


class Forest(NamedTuple):
    """Each row's link towards the root of its cluster's tree. A root is its own parent."""

    parent: Array
    reach: Array


class Density(Protocol):
    def cores(self, power: float) -> Array:
        """Each row's mean(d^-power)^(-1/power) over its cluster, where a d of 0 adds nothing."""

    def forest(self, cores: Array) -> Forest:
        """Each cluster's minimum spanning tree."""

    def gaps(self, cores: Array, inner: Array) -> Array:
        """Each cluster's least reach from its `inner` rows, a mask, to those of the others."""


def snapped(value: Any) -> Any:
    """Rounded to 36 bits, so that rounding errors do not decide what is really a tie."""
    scaled = value * _SPLITTER
    return scaled - (scaled - value)


def ranks_of(cores: Array) -> Array:
    """0 for the densest row, and so on. Rows of equal density keep their order."""
    return np.argsort(np.argsort(cores, kind="stable"))


class BlockDensity:
    """For any metric, given as `block(sources, targets)`."""

    def __init__(
        self, block: Callable[[Array, Array], Array], edges: Array, threads: int | None
    ) -> None:
        self._block, self._threads = block, threads
        self._clusters = [np.arange(start, stop) for start, stop in pairwise(edges)]

    def cores(self, power: float) -> Array:
        def of_rows(task: tuple[Array, Array]) -> Array:
            rows, members = task
            distances = self._block(rows, members)
            distances[(distances == 0) | (rows[:, None] == members)] = np.inf
            nearest = distances.min(axis=1)
            nearest[np.isinf(nearest)] = 0
            # Ratios to the nearest distance are at most 1, so no power of them overflows.
            sums = ((nearest[:, None] / distances) ** power).sum(axis=1)
            cores: Array = nearest * ((len(members) - 1) / np.maximum(sums, 1)) ** (1 / power)
            return cores

        tasks = [(rows, each) for each in self._clusters for rows in _panels(each, len(each))]
        return np.concatenate(list(in_order(of_rows, tasks, self._threads, "Core distances")))

    def forest(self, cores: Array) -> Forest:
        forest = Forest(np.arange(len(cores)), np.zeros(len(cores)))
        cores = snapped(cores)
        grow = partial(self._grow, cores, ranks_of(cores), forest)
        list(in_order(grow, self._clusters, 1, "Trees"))
        return forest

    def gaps(self, cores: Array, inner: Array) -> Array:
        everyone = np.flatnonzero(inner)

        def gap(members: Array) -> float:
            others = everyone[(everyone < members[0]) | (everyone > members[-1])]
            reaches = (
                np.maximum(self._block(rows, others), np.maximum.outer(cores[rows], cores[others]))
                for rows in _panels(members[inner[members]], len(others))
            )
            return min(float(reach.min()) for reach in reaches)

        return np.array(list(in_order(gap, self._clusters, 1, "Gaps")))

    def _grow(self, cores: Array, ranks: Array, forest: Forest, members: Array) -> None:
        """Prim's method: the outside row with the best link into the tree joins it next."""
        newest, outside = members[0], members[1:]
        reach, parent = np.full(len(outside), np.inf), outside.copy()
        while len(outside):
            distances = snapped(self._block(np.array([newest]), outside)[0])
            offered = np.maximum(np.maximum(distances, cores[outside]), cores[newest])
            better = (offered < reach) | ((offered == reach) & (ranks[newest] < ranks[parent]))
            reach[better], parent[better] = offered[better], newest

            tied = np.flatnonzero(reach == reach.min())
            ends = ranks[parent[tied]], ranks[outside[tied]]
            best = tied[np.lexsort((np.maximum(*ends), np.minimum(*ends)))[0]]
            newest = outside[best]
            forest.parent[newest], forest.reach[newest] = parent[best], reach[best]
            stays = outside != newest
            outside, reach, parent = outside[stays], reach[stays], parent[stays]


def _panels(rows: Array, partners: int) -> Iterator[Array]:
    return (rows[span] for span in spans(len(rows), sizes.BLOCK_PANEL**2 // partners))
