"""Joins a graph's communities for as long as that describes the graph more briefly.

The description is that of the degree-corrected planted partition (Zhang and Peixoto, 2020). It pays
for each node's label, so communities that were fitted to the same graph gain nothing by chance.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from clustergauge.inputs.graph import Edges
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import run_starts
from clustergauge.measures.distinct.evidence import LEVEL, Evidence

_NEAREST_CLUSTERS = 4
_JOINED_AT_ONCE = 1 / 20  # of the communities, at most


@dataclass(frozen=True, eq=False)
class Blocks:
    """Communities with their nodes and edges counted. Lengths are in nats."""

    sizes: Array
    ends: Any  # sparse: the ends of edges from each to each, so that an inner edge counts twice

    @classmethod
    def of(cls, edges: Edges, codes: Array) -> "Blocks":
        from scipy.sparse import csr_array

        edges = edges.only(edges.sources != edges.targets)  # a loop tells of no community
        weights = edges.amounts / (edges.amounts.max(initial=0) or 1)
        matrix = csr_array((weights, (edges.sources, edges.targets)), (edges.nodes,) * 2)
        matrix = matrix + matrix.T
        # Weights have no unit. This one makes them vary by chance as much as counts of edges do.
        matrix *= matrix.sum() / ((matrix.data**2).sum() or 1)
        return cls(np.ones(edges.nodes), matrix).joined(codes)

    def joined(self, groups: Array) -> "Blocks":
        from scipy.sparse import csr_array

        members = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        return Blocks(members @ self.sizes, members @ self.ends @ members.T)

    @property
    def counts(self) -> Array:
        """Each community's nodes, inner edges and volume, as three rows."""
        return np.array([self.sizes, self.ends.diagonal() / 2, self.ends.sum(axis=1)])

    def length(self) -> float:
        """But for a constant that no joining changes."""
        return float(_own_lengths(self.counts).sum() + self._shared_length(len(self.sizes), 0))

    def links(self) -> tuple[Array, Array]:
        """Pairs of neighbours, the smaller first, and the edges between them.

        A community that no edge leaves is taken as a neighbour of the largest.
        """
        entries, by_size = self.ends.tocoo(), np.argsort(self.sizes, kind="stable")
        ranks = np.argsort(by_size)
        is_link = (ranks[entries.row] < ranks[entries.col]) & (entries.data > 0)
        pairs = np.column_stack([entries.row, entries.col])[is_link]
        apart = np.setdiff1d(by_size[:-1], pairs)
        if not len(apart) and by_size[-1] not in pairs:
            apart = by_size[-2:-1]
        pairs = np.vstack([pairs, np.column_stack([apart, np.full(len(apart), by_size[-1])])])
        return pairs, np.append(entries.data[is_link], np.zeros(len(apart)))

    def costs(self, pairs: Array, between: Array) -> Array:
        """How much longer the description gets if a pair is joined."""
        k, (first, second) = len(self.sizes), self.counts[:, pairs.T].swapaxes(0, 1)
        both = first + second
        both[1] += between
        own = _own_lengths(both) - _own_lengths(first) - _own_lengths(second)
        costs = own + self._shared_length(k - 1, between) - self._shared_length(k, 0)
        # Sets with more links between than within them may differ, but are no communities.
        limited: Array = np.where(
            between**2 >= 4 * first[1] * second[1], np.minimum(costs, 0), costs
        )
        return limited

    def _shared_length(self, k: int, moved_inside: Any) -> Any:
        from scipy.special import gammaln

        nodes, edges = self.sizes.sum(), self.ends.sum() / 2
        inner = self.ends.trace() / 2 + moved_inside
        outer = np.maximum(edges - inner, 0)
        placing = outer * math.log(math.comb(k, 2)) + math.log(edges + 1) if k > 1 else 0
        sharing = gammaln(k + inner) - gammaln(inner + 1) - gammaln(outer + 1)
        return placing + sharing - 2 * gammaln(k) - gammaln(nodes - k + 1)


def _own_lengths(counts: Array) -> Array:
    from scipy.special import gammaln

    nodes, inner, volume = counts
    degrees = gammaln(volume + nodes) - gammaln(nodes)
    lengths: Array = degrees - gammaln(nodes + 1) - inner * math.log(2) - gammaln(inner + 1)
    return lengths


def gaps_in_graph(edges: Edges, codes: Array) -> Evidence:
    """`codes` run from 0 without a gap. Direction is ignored."""
    given = Blocks.of(edges, codes)
    groups, (pairs, between) = _shortest_joining(given), given.links()
    pairs = pairs[_are_strongest(pairs, between)]
    joined, ends, p_values = given.joined(groups), groups[pairs], np.ones(len(pairs))
    if (apart := ends[:, 0] != ends[:, 1]).any():
        costs = joined.costs(ends[apart], joined.ends[ends[apart, 0], ends[apart, 1]])
        # By chance, no code saves x nats more often than exp(-x).
        p_values[apart] = np.exp(-costs.clip(0))
    return Evidence(pairs, p_values, groups)


def _shortest_joining(blocks: Blocks) -> Array:
    """Joins all the way to one community, since several joins can pay where no single one does."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    groups, kept = np.arange(len(blocks.sizes)), []
    while (k := len(blocks.sizes)) > 1:
        pairs, between = blocks.links()
        costs = blocks.costs(pairs, between)
        # Each joins only one larger than itself, so a stray node cannot join two communities.
        best = np.lexsort((-between, costs, pairs[:, 0]))[run_starts(np.sort(pairs[:, 0]))]
        best = best[np.argsort(costs[best], kind="stable")][: math.ceil(_JOINED_AT_ONCE * k)]
        if costs[best[0]] > 0:
            # To be kept, it must beat a single community by more than chance would.
            kept.append((blocks.length() - math.log(LEVEL), groups))
        else:
            best = best[costs[best] <= 0]
        joins = csr_array((np.ones(len(best)), tuple(pairs[best].T)), (k, k))
        step = connected_components(joins, directed=False)[1]
        blocks, groups = blocks.joined(step), step[groups]
    return min([(blocks.length(), groups), *kept], key=lambda each: each[0])[1]


def _are_strongest(pairs: Array, between: Array) -> Array:
    """A mask of the pairs that are among the few strongest links of either community."""
    ends = pairs.T.ravel()
    order = np.lexsort((-np.tile(between, 2), ends))
    ranks = np.empty(len(ends), int)
    ranks[order] = np.arange(len(ends)) - np.searchsorted(ends[order], ends[order])
    return np.asarray((ranks.reshape(2, -1) < _NEAREST_CLUSTERS).any(axis=0))
