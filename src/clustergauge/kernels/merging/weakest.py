"""Finds where each cluster of linked records is likeliest to be two entities.

The cuts that are tried are those of a spanning tree. It is built from the links whose ends share
the most neighbours, so it seldom crosses from one entity to another more than once. A cut is
suspect if it parts many pairs, the links across it are few and weak, and its cluster is sparse.
"""

from typing import Any, NamedTuple

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_leaders, run_starts
from clustergauge.kernels.merging.dendrogram import range_maxima
from clustergauge.kernels.pool import spans

_MOST_STEPS = 1 << 22  # of counting shared neighbours at once


class WeakestCuts(NamedTuple):
    """Each field has an entry for each cluster of three rows or more."""

    cluster: Array
    size: Array
    suspicion: Array
    density: Array
    bridges: Array
    smaller: Array
    crossing: Array
    left: Array  # of the weakest link that crosses; -1 if none does
    right: Array
    score: Array


def weakest_cuts(left: Array, right: Array, scores: Array, codes: Array) -> WeakestCuts:
    """The links join two rows of one cluster. Of a link's repeats, the best score counts."""
    n, sizes = len(codes), np.bincount(codes)
    keys = np.minimum(left, right) * np.int64(n) + np.maximum(left, right)
    order = np.lexsort((-scores, keys))
    order = order[run_starts(keys[order])]
    left, right, scores = *np.divmod(keys[order], n), scores[order]
    places, ends, parents = _spanning_tree(left, right, scores, codes)

    # From here on rows go by their places, where each subtree is a run.
    first, last = np.sort([places[left], places[right]], axis=0)
    meetings = -range_maxima(-parents, first + 1, last + 1)

    def across_cuts(amounts: Array | None) -> Array:
        """For each subtree, the sum over the links that leave it."""
        own = sum(
            by * np.bincount(at, amounts, n) for at, by in ((first, 1), (last, 1), (meetings, -2))
        )
        sums = np.append(0, np.cumsum(own))
        return np.asarray(sums[ends] - sums[:-1])

    owner = np.empty(n, int)
    owner[places] = codes
    links, crossing = np.bincount(codes[left], minlength=len(sizes)), across_cuts(None)
    part, whole = ends - np.arange(n), sizes[owner]
    densities = links / np.maximum(sizes * (sizes - 1) / 2, 1)
    holding = across_cuts(_strengths(scores)).clip(0) * densities[owner]
    suspicion = np.log(np.maximum(part * (whole - part), 1) / (holding + 1e-9))
    (cuts,) = np.nonzero((part < whole) & (whole > 2))
    clusters, own = np.unique(owner[cuts], return_inverse=True)
    best = cuts[group_leaders(own, suspicion[cuts] - suspicion[cuts].min(initial=0), len(clusters))]

    top = np.zeros(len(sizes), int)
    top[clusters] = best
    start, stop = top[codes[left]], ends[top[codes[left]]]
    is_across = ((start <= first) & (first < stop)) != ((start <= last) & (last < stop))
    across = np.flatnonzero(is_across)[np.argsort(-scores[is_across], kind="stable")]
    review = np.full(len(sizes), -1)
    review[codes[left[across]]] = across
    size = sizes[clusters]
    return WeakestCuts(
        clusters,
        size,
        suspicion[best],
        densities[clusters],
        np.bincount(owner[crossing == 1], minlength=len(sizes))[clusters],
        np.minimum(part[best], size - part[best]),
        crossing[best],
        *(
            np.append(of, none)[review[clusters]]
            for of, none in ((left, -1), (right, -1), (scores, np.nan))
        ),
    )


def _strengths(scores: Array) -> Array:
    """Each link's rank among the scores, from near 0 to 1, since scores have no common scale."""
    ordered = np.sort(scores)
    ranks = np.searchsorted(ordered, scores) + np.searchsorted(ordered, scores, "right")
    return np.asarray(0.02 + ranks / max(2 * len(scores), 1))


def _spanning_tree(left: Array, right: Array, scores: Array, codes: Array) -> tuple[Array, ...]:
    """Each row's place in depth-first order; and by place, its subtree's end and its parent.

    All clusters hang from one root, which comes before the first place.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components, depth_first_order, minimum_spanning_tree

    n = len(codes)
    graph = csr_array((np.ones(len(left)), (left, right)), (n, n))
    ranks = np.empty(len(left))
    best_first = np.lexsort((-scores, -_overlaps(graph + graph.T, left, right)))
    ranks[best_first] = 1 + np.arange(len(left))
    forest = minimum_spanning_tree(csr_array((ranks, (left, right)), (n, n))).tocoo()
    # The roots form a chain, since a search would scan a root with many children again and again.
    roots = np.unique(connected_components(forest, directed=False)[1], return_index=True)[1]
    hooks = n + np.arange(len(roots))
    edges = (
        np.concatenate([forest.row, roots, hooks[1:]]),
        np.concatenate([forest.col, hooks, hooks[:-1]]),
    )
    tree = csr_array((np.ones(len(edges[0])), edges), (n + len(roots),) * 2)
    order, above = depth_first_order(tree, n, directed=False)
    order = order[order < n]
    places = np.full(n + len(roots), -1)
    places[order] = np.arange(n)
    parents = places[above[order]]
    # A subtree ends where that of its last child does.
    last = np.arange(n)
    np.maximum.at(last, parents[parents >= 0], np.flatnonzero(parents >= 0))
    while not np.array_equal(further := last[last], last):
        last = further
    return places[:n], last + 1, parents


def _overlaps(graph: Any, left: Array, right: Array) -> Array:
    """For each link, the Jaccard index of its two ends' neighbourhoods."""
    degrees, shared = np.diff(graph.indptr), np.zeros(len(left))
    steps = int(degrees[left].sum() + degrees[right].sum())
    for span in spans(len(left), _MOST_STEPS * len(left) // max(steps, 1)):
        shared[span] = graph[left[span]].multiply(graph[right[span]]).sum(axis=1)
    return np.asarray((shared + 2) / (degrees[left] + degrees[right] - shared))
