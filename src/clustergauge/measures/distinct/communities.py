"""Joins a graph's communities for as long as that describes the graph more briefly.

The description is that of the degree-corrected planted partition (Zhang and Peixoto, 2020). It pays
for each node's label, so communities that were fitted to the same graph gain nothing by chance.
We spread the outer edges evenly over pairs of nodes, and the paper over pairs of communities. The
two agree for equal sizes. For unequal sizes, ours gains nothing by joining the small communities.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from clustergauge.inputs.graph import Edges
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import run_starts
from clustergauge.kernels.cuts import sweep_largest_component
from clustergauge.kernels.pool import spans
from clustergauge.measures.distinct.evidence import LEVEL, Evidence

_NEAREST_CLUSTERS = 4
_JOINED_AT_ONCE = 1 / 20  # of the communities, at most
_MANY = 500  # communities; of any beyond these, a third may be joined at once
_SAMPLE_EDGES = 2000
_EXCESS_OF_TRIANGLES = 1.5  # over those of chance, in a graph of near neighbours
_NECK_WIDTH = 0.25  # a neck has under this share of the weight that crosses either community


@dataclass(frozen=True, eq=False)
class Blocks:
    """Communities with their nodes and edges counted. Lengths are in nats."""

    sizes: Array
    ends: Any  # sparse: the ends of edges from each to each, so that an inner edge counts twice

    @classmethod
    def of(cls, matrix: Any, codes: Array) -> "Blocks":
        return cls(np.ones(len(codes)), matrix).joined(codes)

    def joined(self, groups: Array) -> "Blocks":
        members = _members(groups)
        return Blocks(members @ self.sizes, members @ self.ends @ members.T)

    @cached_property
    def counts(self) -> Array:
        """Each community's nodes, inner edges and volume, as three rows."""
        return np.array([self.sizes, self.ends.diagonal() / 2, self.ends.sum(axis=1)])

    def length(self) -> float:
        """The description length, up to a constant that no joining changes."""
        return float(_own_lengths(self.counts).sum() + self._shared_length(len(self.sizes)))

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
        own = _own_lengths(both) - _own_lengths(self.counts)[pairs].sum(axis=1)
        shared = self._shared_length(k - 1, between, first[0] * second[0]) - self._shared_length(k)
        costs = own + shared
        # Sets with more links between than within them may differ, but are no communities.
        limited: Array = np.where(
            between**2 >= 4 * first[1] * second[1], np.minimum(costs, 0), costs
        )
        return limited

    def _shared_length(self, k: int, edges_moved: Any = 0, pairs_moved: Any = 0) -> Any:
        """The length owed to no one community, once some outer edges and pairs become inner."""
        from scipy.special import gammaln

        nodes, inner, volume = self.counts.sum(axis=1)
        edges, inner = volume / 2, inner + edges_moved
        outer = np.maximum(edges - inner, 0)
        outer_pairs = (nodes**2 - self.sizes @ self.sizes) / 2 - pairs_moved
        placing = outer * np.log(outer_pairs) + math.log(edges + 1) if k > 1 else 0
        sharing = gammaln(k + inner) - gammaln(inner + 1) - gammaln(outer + 1)
        return placing + sharing - 2 * gammaln(k) - gammaln(nodes - k + 1)


def _own_lengths(counts: Array) -> Array:
    from scipy.special import gammaln

    nodes, inner, volume = counts
    degrees = gammaln(volume + nodes) - gammaln(nodes)
    edges = inner * math.log(2) + gammaln(inner + 1) + (volume - 2 * inner) * np.log(nodes)
    lengths: Array = degrees - gammaln(nodes + 1) - edges
    return lengths


def _members(codes: Array) -> Any:
    """Sparse, with a row for each community and a column for each node."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def gaps_in_graph(edges: Edges, codes: Array, seed: int | None) -> Evidence:
    """`codes` run from 0 without a gap. Direction is ignored."""
    counts, found = _as_counts(edges), []
    for matrix in counts:
        pairs, between = (blocks := Blocks.of(matrix, codes)).links()
        pairs = pairs[_are_strongest(pairs, between)]
        found.append((Evidence(pairs, *_test(blocks, pairs, len(counts))), blocks))
    evidence, blocks = max(found, key=lambda each: each[0].groups.max())
    pairs, groups = evidence.pairs, evidence.groups
    if not groups.any():
        return evidence
    tidy = _without_strays(counts[-1], groups[codes])
    if not _links_near_neighbours(counts[-1], tidy, np.random.default_rng(seed)):
        return evidence
    groups = _joined_up_to_necks(counts[0], tidy)[groups]
    p_values, further = _test(blocks.joined(groups), groups[pairs], len(counts))
    return Evidence(pairs, p_values, further[groups], by_necks=True)


def _test(blocks: Blocks, pairs: Array, tests: int) -> tuple[Array, Array]:
    """Each pair's p-value, allowing for so many tests; and each community's group."""
    groups, p_values = _shortest_joining(blocks, LEVEL / tests), np.ones(len(pairs))
    if not groups.any():
        return p_values, groups
    joined, ends = blocks.joined(groups), groups[pairs]
    if (apart := ends[:, 0] != ends[:, 1]).any():
        costs = joined.costs(ends[apart], joined.ends[ends[apart, 0], ends[apart, 1]])
        # The chance that a code saves x nats by luck is at most exp(-x).
        p_values[apart] = np.minimum(tests * np.exp(-costs.clip(0)), 1)
    # Communities within a community are joined for their many links, so test each group alone.
    several, inner = np.flatnonzero(np.bincount(groups) > 1), np.flatnonzero(~apart)
    homes = ends[inner, 0]
    for group in several:
        own, within = np.flatnonzero(groups == group), inner[homes == group]
        part = Blocks(blocks.sizes[own], blocks.ends[own][:, own])
        p_values[within], split = _test(part, own.searchsorted(pairs[within]), tests * len(several))
        groups[own] = np.where(split, split + groups.max(), group)
    return p_values, groups


def _as_counts(edges: Edges) -> list[Any]:
    """Symmetric matrices in which an edge counts at most once: by its weight, and without it.

    Weights have no unit, and a few heavy edges can hide communities or pass for them.
    """
    from scipy.sparse import csr_array

    edges = edges.only((edges.sources != edges.targets) & (edges.amounts > 0))  # no loops
    weights = edges.amounts / (edges.amounts.max(initial=0) or 1)
    matrix = csr_array((weights, (edges.sources, edges.targets)), (edges.nodes,) * 2)
    matrix = matrix + matrix.T
    if not matrix.nnz or not np.ptp(matrix.data):
        return [matrix.sign()]
    # In this unit, weights vary by chance as much as counts of edges do.
    matrix.data = np.minimum(matrix.data * (matrix.sum() / (matrix.data @ matrix.data)), 1)
    return [matrix, matrix.sign()]


def _shortest_joining(blocks: Blocks, level: float) -> Array:
    """Joins all the way to one community, since several joins can pay where no single one does."""
    groups, kept = np.arange(len(blocks.sizes)), []
    while len(blocks.sizes) > 1:
        pairs, between = blocks.links()
        costs = blocks.costs(pairs, between)
        if costs.min() > 0:
            # To be kept, it must beat a single community by more than chance would.
            kept.append((blocks.length() - math.log(level), groups))
        step = _cheapest_joins(len(blocks.sizes), pairs, costs, between)
        blocks, groups = blocks.joined(step), step[groups]
    return min([(blocks.length(), groups), *kept], key=lambda each: each[0])[1]


def _cheapest_joins(k: int, pairs: Array, costs: Array, between: Array) -> Array:
    """Each community's group after a few joins, which cost nothing unless all joins do."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    # Each joins only one larger than itself, so a stray node cannot join two communities.
    best = np.lexsort((-between, costs, pairs[:, 0]))[run_starts(np.sort(pairs[:, 0]))]
    count = max(math.ceil(_JOINED_AT_ONCE * k), (k - _MANY) // 3)
    best = best[np.argsort(costs[best], kind="stable")][:count]
    best = best[costs[best] <= 0] if costs.min() <= 0 else best
    joins = csr_array((np.ones(len(best)), tuple(pairs[best].T)), (k, k))
    return np.asarray(connected_components(joins, directed=False)[1])


def _are_strongest(pairs: Array, between: Array) -> Array:
    """A mask of the pairs that are among the few strongest links of either community."""
    ends = pairs.T.ravel()
    order = np.lexsort((-np.tile(between, 2), ends))
    ranks = np.empty(len(ends), int)
    ranks[order] = np.arange(len(ends)) - np.searchsorted(ends[order], ends[order])
    return np.asarray((ranks.reshape(2, -1) < _NEAREST_CLUSTERS).any(axis=0))


# A graph of near neighbours is no random graph, even if its points are one cloud. So there,
# communities must also be parted by a neck.


def _without_strays(matrix: Any, codes: Array) -> Array:
    """Moves each node to where most of its edges lead, unless that halves its community."""
    votes = (matrix @ _members(codes).T).tocoo()
    best = np.lexsort((-votes.data, votes.row))[run_starts(np.sort(votes.row))]
    moved = codes.copy()
    moved[votes.row[best]] = votes.col[best]
    holds = np.bincount(codes, moved == codes) > np.bincount(codes) / 2
    return np.where(holds[codes], moved, codes)


def _links_near_neighbours(matrix: Any, codes: Array, rng: np.random.Generator) -> bool:
    """Whether few nodes have few edges, and outer edges close more triangles than by chance."""
    low, usual = np.quantile(np.diff(matrix.indptr), [0.1, 0.5])
    links, (sources, targets) = matrix.sign(), matrix.nonzero()
    outer = np.flatnonzero(codes[sources] != codes[targets])
    if low < usual / 2 or not len(outer):
        return False
    outer = rng.permutation(outer)[:_SAMPLE_EDGES]
    ends = np.array([sources[outer], targets[outer]])
    # Chance would have put each end on any node of the same community, by its degree.
    by_community, volumes = sources[np.argsort(codes[sources])], np.bincount(codes[sources])
    others = by_community[volumes.cumsum()[codes[ends]] - 1 - rng.integers(volumes[codes[ends]])]
    found, by_chance = (links[one].multiply(links[other]).sum() for one, other in (ends, others))
    return bool(found > max(_EXCESS_OF_TRIANGLES * by_chance + 20, len(outer) / 4))


def _joined_up_to_necks(matrix: Any, codes: Array) -> Array:
    """Joins communities unless the cut between them is far narrower than a cut through either."""
    from scipy.sparse import vstack

    # An edge weighs more for each triangle that it closes, as those that bridge a gap close few.
    links = matrix.sign()
    parts = ((links[rows] @ links).multiply(matrix[rows]) for rows in spans(len(codes), 2048))
    matrix = matrix + vstack(list(parts), format="csr")
    blocks, order = Blocks.of(matrix, codes), np.argsort(codes, kind="stable")
    matrix, bounds = matrix[order][:, order], [0, *np.bincount(codes).cumsum()]
    widths = np.array([_width(matrix[low:high, low:high]) for low, high in pairwise(bounds)])
    groups = np.arange(len(widths))
    while len(widths) > 1:
        pairs, between = blocks.links()
        costs = _NECK_WIDTH - between / (widths[pairs].min(axis=1) + 1e-9)
        if costs.min() > 0:
            break
        step = _cheapest_joins(len(widths), pairs, costs, between)
        # A group is as wide as its widest part, or as the widest cut that was closed within it.
        closed, parts_widths = step[pairs[:, 0]] == step[pairs[:, 1]], widths
        widths = np.zeros(step.max() + 1)
        np.maximum.at(widths, step, parts_widths)
        np.maximum.at(widths, step[pairs[closed, 0]], between[closed])
        blocks, groups = blocks.joined(step), step[groups]
    return groups


def _width(community: Any) -> float:
    return sweep_largest_component(community).middle_cut if community.nnz else 0
