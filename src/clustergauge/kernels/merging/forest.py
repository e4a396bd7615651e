"""The links that change a clustering as the threshold falls: Kruskal's maximum spanning forest."""

from collections.abc import Iterator

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.merging.dendrogram import Dendrogram, in_leaf_order, loops_for

_MOST_BANDS = 12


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
