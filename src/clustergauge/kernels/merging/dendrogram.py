"""Merges in leaf order, where every cluster is a run of leaves, and the links that make them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.merging import loops
from clustergauge.kernels.payback import pays

NEVER = np.iinfo(np.int64).max
_BLOCK = 1024
_MOST_BANDS = 12


class Dendrogram(NamedTuple):
    """Two leaves come to share a cluster at the latest merge among the gaps between them."""

    order: Array  # the leaves
    gaps: Array  # the number of the merge that joins each to the next, or `NEVER`

    def cut(self, merges: int) -> Array:
        """Each leaf's cluster after so many merges."""
        labels = np.zeros(len(self.order), np.int64)
        labels[self.order[1:]] = np.cumsum(self.gaps >= merges)
        return labels

    def among(self, leaves: Array) -> "Dendrogram":
        """The dendrogram of some leaves, numbered as they are listed. Each -1 never merges."""
        is_leaf = leaves >= 0
        number = np.full(len(self.order), -1)
        number[leaves[is_leaf]] = np.flatnonzero(is_leaf)
        in_order = number[self.order]
        kept = np.flatnonzero(in_order >= 0)
        gaps = np.full(max(len(leaves) - 1, 0), NEVER)
        if len(kept) > 1:
            gaps[: len(kept) - 1] = np.maximum.reduceat(self.gaps[: kept[-1]], kept[:-1])
        return Dendrogram(np.concatenate([in_order[kept], np.flatnonzero(~is_leaf)]), gaps)


def loops_for(steps: int) -> Any:
    """The module of loops to use: plain Python or compiled. Both give the same results."""
    if steps < sizes.COMPILED_POINTS or not pays("add_up", 2e-5 * steps):
        return loops
    from clustergauge.kernels.merging import compiled

    return compiled


def in_leaf_order(children: Array, leaves: int) -> tuple[Dendrogram, Array]:
    """Merge i joins the nodes `children[i]` into node `leaves + i`. Also gives each one's size."""
    nodes = leaves + len(children)
    counts, starts = np.ones(nodes, np.int32), np.full(nodes, -1, np.int32)
    gaps, order = np.full(max(leaves - 1, 0), NEVER), np.empty(leaves, np.int64)
    loops_for(leaves).lay_out(np.ascontiguousarray(children, np.int32), counts, starts, gaps)
    order[starts[:leaves]] = np.arange(leaves)
    return Dendrogram(order, gaps), counts[leaves:]


def within_groups(gaps: Array, groups: Array, count: int) -> Dendrogram:
    """The leaves by group, with the merges that join parts of a group. Groups never meet."""
    n = len(groups)
    meetings, stack = np.full(n, NEVER), np.empty(n, np.int64)
    loops_for(n).meet(gaps, groups, np.full(count, -1), stack, meetings)
    order = np.sort(groups << 32 | np.arange(n)) & 0xFFFFFFFF  # far faster than a stable argsort
    return Dendrogram(order, meetings[order[1:]])


def sides(gaps: Array, amounts: Array, gains: Array | None = None) -> tuple[Array, Array]:
    """The sums of the leaves' amounts, and of earlier merges' gains, that meet at each gap."""
    left, right = np.empty((2, len(gaps)), amounts.dtype)
    gains = np.zeros(len(gaps), amounts.dtype) if gains is None else gains
    loops_for(len(gaps)).add_up(gaps, amounts, gains, np.empty(len(gaps), np.int64), left, right)
    return left, right


def range_maxima(values: Array, starts: Array, stops: Array) -> Array:
    """The greatest of `values[start:stop]` for each of many ranges, none of them empty."""
    maxima, levels = np.empty(len(starts), values.dtype), np.frexp(stops - starts)[1] - 1
    for level in range(levels.max(initial=-1) + 1):  # `values` hold those of runs of 2**level
        (own,) = np.nonzero(levels == level)
        maxima[own] = np.maximum(values[starts[own]], values[stops[own] - (1 << level)])
        values = np.maximum(values[: -(1 << level)], values[1 << level :])
    return maxima


def running_sum(start: Any, steps: Array) -> Array:
    """The sum after 0, 1, 2... steps. Floats are added in blocks, which keeps rounding small."""
    padded = np.zeros((len(steps) // _BLOCK + 1) * _BLOCK, steps.dtype)
    padded[0], padded[1 : len(steps) + 1] = start, steps
    sums = padded.reshape(-1, _BLOCK).cumsum(axis=1)
    sums[1:] += sums[:-1, -1].cumsum()[:, None]
    return sums.ravel()[: len(steps) + 1]


def by_first_row(labels: Array) -> Array:
    """Labels from 0 with no gaps, numbered anew in the order in which they first appear."""
    first = np.full(labels.max(initial=-1) + 1, len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    renumbered: Array = np.argsort(np.argsort(first))[labels]
    return renumbered


def spanning_forest(
    left: Array, right: Array, scores: Array | None, ids: int
) -> tuple[Dendrogram, Array]:
    """The merges that some links make, best score first, and the link behind each."""
    sets = np.ones((ids, 3), np.int32)
    sets[:, 0] = sets[:, 2] = np.arange(ids)
    children, joining = np.empty((ids, 2), np.int32), np.empty(ids, np.int64)
    join, merges = loops_for(len(left)).join, 0
    if scores is None:
        merges = join(left, right, sets, children, joining, 0)
    else:
        for links in _bands(scores, ids):
            if merges:  # most weak links lie within a cluster by now, and need no sorting
                roots = _roots(sets[:, 0].copy())
                links = links[roots[left[links]] != roots[right[links]]]
            links = _best_first(links, left, right, scores, ids)
            earlier = merges
            merges = join(left[links], right[links], sets, children, joining, merges)
            joining[earlier:merges] = links[joining[earlier:merges]]
    return in_leaf_order(children[:merges], ids)[0], joining[:merges]


def _bands(scores: Array, ids: int) -> Iterator[Array]:
    """The links in a few bands of falling score, so that only one band is sorted at a time."""
    count = min(len(scores) // max(ids, 1), _MOST_BANDS)
    sample = np.sort(scores[:: len(scores) // 4096 + 1])
    waiting = np.ones(len(scores), bool)
    for floor in (*sample[np.arange(count - 1, 0, -1) * len(sample) // max(count, 1)], -np.inf):
        below = scores < floor
        yield np.flatnonzero(waiting > below)
        waiting = below


def _roots(parents: Array) -> Array:
    while not np.array_equal(higher := parents.take(parents), parents):
        parents = higher
    return parents


def _best_first(links: Array, left: Array, right: Array, scores: Array, ids: int) -> Array:
    """Tied links go by their ids, so that the order in which they were listed changes nothing."""
    links = links[np.argsort(scores[links])[::-1]]
    ordered = scores[links]
    same = ordered[1:] == ordered[:-1]
    if len(tied := np.flatnonzero(np.append(same, False) | np.append(False, same))):
        ends = left[links[tied]], right[links[tied]]
        pairs = np.minimum(*ends).astype(np.int64) * ids + np.maximum(*ends)
        runs = np.cumsum(np.append(False, ~same)[tied])
        if (int(runs[-1]) + 1) * ids**2 < 2**63:
            links[tied] = links[tied[np.argsort(runs * ids**2 + pairs)]]
        else:
            links[tied] = links[tied[np.lexsort((pairs, runs))]]
    return links
