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
        own_cores, own_ranks, n = cores[members], ranks[members], len(ranks)

        def links(some: Array) -> Array:
            """Complex numbers compare by their real part first, and then by the other."""
            reach = np.maximum(snapped(self._block(members[some], members)), own_cores)
            ends = own_ranks[some, None], own_ranks
            tie_order = np.minimum(*ends) * n + np.maximum(*ends)
            return np.asarray(np.maximum(reach, own_cores[some, None]) + 1j * tie_order)

        places = np.arange(len(members))
        whole = links(places) if len(members) <= 2 * sizes.BLOCK_PANEL else None
        best, chosen, barred = np.full((3, len(members)), np.inf, complex)
        barred[:], newest = 0, 0
        for _ in range(len(members) - 1):
            best[newest] = barred[newest] = np.inf
            offered = links(places[newest, None])[0] if whole is None else whole[newest]
            newest = int(np.minimum(best, offered + barred, out=best).argmin())
            chosen[newest] = best[newest]
        low, high = np.divmod(chosen.imag[1:].astype(np.int64), n)
        by_rank = np.argsort(own_ranks)
        partners = by_rank[np.searchsorted(own_ranks[by_rank], low + high - own_ranks[1:])]
        forest.parent[members[1:]], forest.reach[members[1:]] = members[partners], chosen.real[1:]


def _panels(rows: Array, partners: int) -> Iterator[Array]:
    return (rows[span] for span in spans(len(rows), sizes.BLOCK_PANEL**2 // partners))
