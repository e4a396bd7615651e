"""Finds which clusters of points are neighbours, tests each pair, and joins those with no gap."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import dense
from clustergauge.kernels.pool import blas_on_one_thread, in_order
from clustergauge.measures.distinct.categories import MixedTable, category_columns
from clustergauge.measures.distinct.coordinates import MOST_COLUMNS, coordinates_of
from clustergauge.measures.distinct.evidence import LEVEL, Evidence
from clustergauge.measures.distinct.valley import OTHER, gap_p_value, nearest_rows

FEWEST_ROWS = 8  # of a cluster that is tested

# A pair of clusters is thinned to `_PAIR_ROWS`, but its smaller side keeps `_SMALLER_ROWS`.
_PAIR_ROWS, _SMALLER_ROWS = 3000, 250
_SAMPLE_ROWS, _SAMPLE_ROWS_EACH = 2000, 30  # for finding neighbours: in all, and of each cluster
_NEAREST_ROWS = 10
_NEAREST_CLUSTERS = 4
_LEAST_CONTACT = 0.01

PairTest = Callable[[Sequence[int], Sequence[int]], float]


@blas_on_one_thread()  # its idle threads would go on spinning, and slow ours
def gaps_among_points(
    points: Points, codes: Array, metric: Metric, seed: int | None, threads: int | None
) -> Evidence:
    """`codes` run from 0 without a gap. A row with -1 is in no cluster, but still fills a gap."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(_without_copies(points, codes, rng))
    if (is_category := category_columns(points, metric)) is None:
        layout = ClusterMap(coordinates_of(points, metric, rng, threads), codes, order)
        return _join(layout.neighbours(), layout.p_value, threads)

    table = MixedTable.of(points, is_category, order, rng, threads)
    layout = ClusterMap(table.coordinates(threads), codes, order)
    if not table.indicators:
        return _join(layout.neighbours(), layout.p_value, threads)
    numbers = ClusterMap(table.numbers, codes, order) if table.numbers.size else None

    def p_value(first: Sequence[int], second: Sequence[int]) -> float:
        rows = (order[layout.places_of(each)] for each in (first, second))
        together = max(table.dependence_p_value(*rows), layout.p_value(first, second))
        return 2 * min(together, numbers.p_value(first, second)) if numbers else together

    # Clusters that only a category parts may lie far apart, but are neighbours in their numbers.
    pairs = (tuple(pair) for each in (layout, numbers) if each for pair in each.neighbours())
    return _join(np.array([*dict.fromkeys(pairs)]), p_value, 1)


def _without_copies(points: Points, codes: Array, rng: np.random.Generator) -> Array:
    """The rows that repeat no earlier one, as copies would count a chance gap many times over.

    All rows stay if they are so coarse that they repeat by chance, or if each cluster is one row.
    """
    n, width = points.values.shape
    if width <= MOST_COLUMNS and not points.precomputed:
        some = dense(points.values[rng.permutation(n)[:_SAMPLE_ROWS]])
        shares = (np.unique(column, return_counts=True)[1] / len(some) for column in some.T)
        if n * math.prod(share @ share for share in shares) > 0.1:
            return np.arange(n)
    values = points.narrowed.values
    hashes = values @ (rng.normal(size=(values.shape[1], 2)) / (points.magnitude or 1))
    # Rounding keeps equal rows equal, in whatever order their products were summed.
    keys = np.ascontiguousarray(hashes - hashes[0], np.float32).view(np.int64)[:, 0] + codes
    firsts = np.sort(np.unique(keys, return_index=True)[1])
    return firsts if len(firsts) > len(np.unique(codes[firsts])) else np.arange(n)


class ClusterMap:
    """Where the clusters lie. A row's place is its index in `order`, which is random."""

    def __init__(self, coordinates: Array, codes: Array, order: Array) -> None:
        self.coordinates, self.order = np.ascontiguousarray(coordinates), order
        self.k = int(codes.max()) + 1
        codes = codes[order]
        by_code = np.argsort(codes, kind="stable")
        self.unclustered, *self.members = np.split(by_code, np.bincount(codes + 1).cumsum()[:-1])
        self.centres = np.array([self.rows(own[:_PAIR_ROWS]).mean(axis=0) for own in self.members])
        count = max(_SAMPLE_ROWS // self.k, _SAMPLE_ROWS_EACH)
        sample = np.concatenate([own[:count] for own in self.members])
        rows, own = self.rows(sample), codes[sample]
        self.hosts = own[nearest_rows(self.rows(self.unclustered), rows, 1)[:, 0]]
        # Clusters also touch through the rows that were left out between them.
        count = len(self.unclustered) * len(sample) // len(codes)
        rows = np.vstack([rows, self.rows(self.unclustered[:count])])
        own = np.append(own, self.hosts[:count])
        nearest = own[nearest_rows(rows, rows, _NEAREST_ROWS + 1)]
        links = np.bincount((own[:, None] * self.k + nearest).ravel(), minlength=self.k**2)
        links = links.reshape(self.k, self.k) + links.reshape(self.k, self.k).T
        # The share of the smaller cluster's links that lead to the other.
        self.contact = links / np.minimum.outer(links.sum(axis=1), links.sum(axis=1))
        np.fill_diagonal(self.contact, 0)

    def rows(self, places: Array) -> Array:
        return self.coordinates.take(self.order[places], axis=0).astype(float, copy=False)

    def places_of(self, clusters: Sequence[int], end: int | None = None) -> Array:
        """The places of these clusters' rows; with `end`, only those before it."""
        owns = [self.members[each] for each in clusters]
        owns = owns if end is None else [own[: np.searchsorted(own, end)] for own in owns]
        return np.concatenate([np.zeros(0, int), *owns])

    def neighbours(self) -> Array:
        """The pairs that touch most, and enough others to link all clusters; closest first."""
        from scipy.sparse.csgraph import minimum_spanning_tree
        from scipy.spatial.distance import cdist

        distances = cdist(self.centres, self.centres)
        lengths = np.where(
            self.contact > 0, 2 - self.contact, 2 + distances / (distances.max() or 1)
        )
        is_pair = minimum_spanning_tree(np.triu(lengths, 1)).toarray() > 0
        least = np.sort(self.contact)[:, -min(_NEAREST_CLUSTERS, self.k), None]
        is_pair |= self.contact >= least.clip(_LEAST_CONTACT)
        pairs = np.argwhere(np.triu(is_pair | is_pair.T))
        return pairs[np.argsort(lengths[tuple(pairs.T)], kind="stable")]

    def p_value(self, first: Sequence[int], second: Sequence[int]) -> float:
        """Of the gap between two groups of clusters."""
        groups = list(first), list(second)
        counts = [sum(len(self.members[each]) for each in group) for group in groups]
        if min(counts) < FEWEST_ROWS:
            return 1.0
        # All rows are thinned alike, or the densities could not be compared.
        end = int(len(self.order) * max(_PAIR_ROWS / sum(counts), _SMALLER_ROWS / min(counts)))
        places = [self.places_of(group, end) for group in groups]
        hosted = np.isin(self.hosts, [*first, *second]) & (self.unclustered < end)
        places.append(np.append(self.unclustered[hosted], self._between(groups, places, end)))
        sides = np.repeat([0, 1, OTHER], list(map(len, places)))
        mixed = np.argsort(everyone := np.concatenate(places))
        return gap_p_value(self.rows(everyone[mixed]), sides[mixed])

    def _between(self, groups: Sequence[list[int]], places: Sequence[Array], end: int) -> Array:
        """The rows of third clusters that lie nearer to the pair's axis than to their centre."""
        start, stop = (self.rows(own[:_PAIR_ROWS]).mean(axis=0) for own in places)
        touches = np.logical_and(*(self.contact[group].any(axis=0) for group in groups))
        touches[[*groups[0], *groups[1]]] = False
        axis, found = stop - start, [np.zeros(0, int)]
        length = axis @ axis or 1
        for third in np.flatnonzero(touches).tolist():
            own, centre = self.places_of([third], end), self.centres[third] - start
            axes = np.array([axis / length, 2 * centre])
            along, to_centre = axes @ self.rows(own).T - (axes @ start)[:, None]
            # How much nearer than `start` the axis and the centre are, in squared distance.
            shares = along.clip(0, 1)
            to_axis = shares * (2 * along - shares) * length
            found.append(own[to_axis > to_centre - centre @ centre])
        return np.concatenate(found)


def _join(pairs: Array, test: PairTest, threads: int | None) -> Evidence:
    """The closest pair without a gap goes first. Groups are tested anew, so joins do not chain."""
    groups = np.arange(pairs.max() + 1)

    @cache
    def p_value(first: tuple[int, ...], second: tuple[int, ...]) -> float:
        # A cloud falls apart only if a whole cut through it fails, and k - 1 links span it.
        return min(test(first, second) * (len(groups) - 1), 1.0)

    alone = [((first,), (second,)) for first, second in pairs.tolist()]
    tests = in_order(lambda pair: p_value(*pair), alone, threads, "Gaps", 0.02 * len(alone))
    p_values, count = np.fromiter(tests, float), None
    while count != (count := len(np.unique(groups))):
        for pair in pairs[p_values > LEVEL]:
            first, second = sorted(groups[pair])
            sides = (tuple(np.flatnonzero(groups == each).tolist()) for each in (first, second))
            if first != second and p_value(*sides) > LEVEL:
                groups[groups == second] = first
    return Evidence(pairs, p_values, groups)
