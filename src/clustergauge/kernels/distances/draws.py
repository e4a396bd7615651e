"""Mean Euclidean distances to clusters, estimated from a few of their members.

A row's root mean square distance r to a cluster follows from the centroid and the scatter. Since
the mean of d² is r²,

    mean d = r - mean (d - r)² / (2r).

The last term is small, so a few members estimate it well. But a few outliers can make up most of
r, and must not go unseen. So members are drawn in proportion to the sum of their three powers, 1,
|z| / mean |z| and |z|² / mean |z|², where z is the offset from the centroid. They are then weighted
so that each power has the mean that it has in the whole cluster, which is 1.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import by_code, group_maxima, run_starts
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.squares import Frame, typical_row
from clustergauge.kernels.distances.tiles import Nearness
from clustergauge.kernels.matrices import (
    Matrix,
    dense,
    is_sparse,
    spaced_rows,
    squared_norms,
    take_rows,
)
from clustergauge.kernels.pool import spans

_FEWEST_FOR_RANGE = 20  # pairs
_MOST_FOR_CELLS, _HALVINGS = 4, 10  # columns


class Pairs(NamedTuple):
    """Of a row and a cluster, in order of cluster."""

    rows: Array
    clusters: Array
    squares: Array  # from the row to the centroid

    def take(self, chosen: Array) -> "Pairs":
        return Pairs(*(field.take(chosen) for field in self))

    def nearness(self, means: Array, codes: Array, cluster_sizes: Array) -> Nearness:
        """From each pair's mean distance."""
        # A copy with NumPy's own type object, as `minimum.at` is slow with an unpickled one.
        found, means = Nearness.unknown(len(codes)), means.astype(float)
        (own,) = np.nonzero(self.clusters == codes.take(self.rows))
        found.own[self.rows.take(own)] = means.take(own) * cluster_sizes[self.clusters.take(own)]
        means[own] = np.inf
        np.minimum.at(found.other, self.rows, means)
        nearest = np.flatnonzero(means == found.other.take(self.rows))[::-1]
        found.neighbour[self.rows.take(nearest)] = self.clusters.take(nearest)
        return found


def distance_sums(sources: Matrix, weights: Array, targets: Matrix) -> Array:
    """Each target's weighted sum of distances. Each side has one of the forms of a `Frame`."""
    sums, count = np.zeros(targets.shape[0]), min(len(weights), 2 * sizes.BLOCK_PANEL)
    for down in spans(len(weights), count):
        some, shares = sources[down], weights[down].astype(sources.dtype, copy=False)
        for across in spans(len(sums), 2 * sizes.CACHED_ENTRIES // count):
            squares = dense(some @ targets[across].T)
            sums[across] += shares @ np.sqrt(np.abs(squares, out=squares), out=squares)
    return sums


def exact_sums(
    centroids: Centroids, cluster: int, members: Matrix, weights: Array, targets: Matrix
) -> Array:
    """Each target's weighted sum of distances to some members of a cluster, to six digits."""
    unit = float(np.sqrt(centroids.variances[cluster])) or 1.0
    frame = Frame(None, unit, np.float64)
    if not is_sparse(targets):
        frame = Frame(centroids.anchors[cluster] + centroids.offsets[cluster], unit, np.float32)
        with np.errstate(all="ignore"):
            left, right = frame.left(members), frame.right(targets)
            # Rounding hides a distance that is tiny beside the centre's, so those must be few.
            some = right[spaced_rows(len(right), 32)]
            squares = left[spaced_rows(len(left), 64)] @ some.T
            is_clear = np.count_nonzero(squares < 1e-3 * some[:, -1]) <= squares.size / 500
            if is_clear and np.isfinite(sums := distance_sums(left, weights, right)).all():
                return sums * unit
        frame = frame._replace(dtype=np.float64)
    return distance_sums(frame.right(members), weights, frame.left(targets)) * unit


def can_be_drawn(centroids: Centroids) -> bool:
    """Sparse rows cannot be centred, so far from the origin their products lose their digits."""
    if not is_sparse(centroids.anchors):
        return True
    norms, variances = squared_norms(centroids.centres.rounded()), centroids.variances
    return bool(((norms <= 1e4 * variances) | (variances == 0)).all())


@dataclass(frozen=True, eq=False)
class Pool:
    """A sample of each cluster, in order of cluster. Lengths are in the units of its frame."""

    frame: Frame
    centres: Matrix  # in the right form
    variances: Array
    members: Matrix  # in the right form
    codes: Array
    powers: Array
    masses: Array  # how much of its cluster's sum of powers each member stands for
    # A squared mean distance is the square to the centroid, plus between these two.
    least_added: Array
    most_added: Array

    @classmethod
    def of(
        cls, centroids: Centroids, values: Matrix, codes: Array, powers: Array, masses: Array
    ) -> "Pool":
        frame, order = _common_frame(centroids), _stratified(values, codes, powers[:, 1])
        variances = centroids.variances / frame.unit**2
        masses = masses / np.bincount(codes, masses)[codes]
        with np.errstate(over="ignore", invalid="ignore"):
            centres, members = map(frame.right, (centroids.centres.rounded(), values[order]))
        sample = members, codes[order], powers[order], masses[order]
        return cls(frame, centres, variances, *sample, np.zeros(len(variances)), variances)

    def narrowed(self, pairs: Pairs, means: Array) -> "Pool":
        """With the range that some pairs show in place of the one that must hold."""
        own, k = self.variances[pairs.clusters], len(self.variances)
        if not (is_clear := own > 1e-4 * pairs.squares).any():
            return self
        shares = ((means**2 - pairs.squares)[is_clear] / own[is_clear]).clip(0, 1)
        clusters = pairs.clusters[is_clear]
        is_known = np.bincount(clusters, minlength=k) >= _FEWEST_FOR_RANGE
        least = np.where(is_known, 1 - group_maxima(clusters, 1 - shares, k), shares.min())
        most = np.where(is_known, group_maxima(clusters, shares, k), shares.max())
        added = least * self.variances, np.maximum(least, most) * self.variances
        return replace(self, least_added=added[0], most_added=added[1])

    def rounding(self, targets: Matrix) -> Array:
        """How far a squared distance to a nearby centroid may be off."""
        norms = dense(targets[:, [-2]])[:, 0] + self.variances.min()
        return np.asarray(64 * np.finfo(self.frame.dtype).eps * norms)

    def candidates(self, targets: Matrix, codes: Array) -> Pairs:
        """Each row with its own cluster, and with those that can be the nearest other."""
        k, parts, rounding = len(self.variances), [], self.rounding(targets)
        least, most = np.array([self.least_added, self.most_added], self.frame.dtype)[..., None]
        for span in spans(len(codes), max(4 * sizes.CACHED_ENTRIES // k, 16)):
            bounds = dense(self.centres @ targets[span].T)
            own_squares = bounds[own := (codes[span], np.arange(bounds.shape[1]))]
            bounds += most
            bounds[own] = np.inf
            ceilings = bounds.min(axis=0) * 1.00001 + 2 * rounding[span]
            bounds += least - most
            is_near, bounds[own] = bounds <= ceilings, own_squares + least[codes[span], 0]
            is_near[own] = True
            clusters, rows = np.divmod(kept := np.flatnonzero(is_near), bounds.shape[1])
            parts.append((rows + span.start, clusters, bounds.take(kept) - least.take(clusters)))
        pairs = Pairs(*map(np.concatenate, zip(*parts, strict=True)))
        pairs.squares[pairs.squares < rounding.take(pairs.rows) / 8] = 0
        return pairs.take(by_code(pairs.clusters))

    def means(self, targets: Matrix, pairs: Pairs, count: int, rng: np.random.Generator) -> Array:
        """Each pair's mean distance, from so many members."""
        drawn, shares = self._draw(count, rng)
        members, k = take_rows(self.members, drawn), len(self.variances)
        starts, ends = (
            np.searchsorted(each, np.arange(k + 1)).tolist()
            for each in (self.codes[drawn], pairs.clusters)
        )
        roots = np.sqrt(pairs.squares + self.variances.take(pairs.clusters))
        # The drawn members' means of d and of d², and the sum of their shares.
        first, second = roots.copy(), roots**2
        totals = np.where(self.variances > 0, np.bincount(self.codes[drawn], shares, k), 1)
        shares = shares.astype(members.dtype)
        with np.errstate(all="ignore"):  # the bounds settle what overflows
            for cluster in np.flatnonzero(
                self.variances * np.diff(ends) * np.diff(starts)
            ).tolist():
                own, run = (
                    slice(*starts[cluster : cluster + 2]),
                    slice(*ends[cluster : cluster + 2]),
                )
                rows = take_rows(targets, pairs.rows[run])
                first[run] = distance_sums(members[own], shares[own], rows)
                second[run] = rows @ (shares[own] @ members[own])
            shortfalls = (second / roots + roots * totals.take(pairs.clusters)) / 2 - first
        return np.asarray(np.fmax(roots - np.fmax(shortfalls, 0), np.sqrt(pairs.squares)))

    def _draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Members at even steps of mass, and each one's share of its cluster."""
        k = len(self.variances)
        ends, phases = self.masses.cumsum() * count, rng.random(k).take(self.codes)
        hits = np.floor(ends + phases) - np.floor(ends - self.masses * count + phases)
        is_small = np.bincount(self.codes, minlength=k) <= count
        (drawn,) = np.nonzero(masses := np.where(is_small[self.codes], self.masses, hits / count))
        codes, masses, powers = self.codes[drawn], masses[drawn], self.powers[drawn]
        parts = powers / (sums := powers.sum(axis=1))[:, None]
        # The least change of the masses that gives each power a third of their sum.
        starts, weighted = run_starts(codes), parts * masses[:, None]
        excess = np.add.reduceat(weighted, starts) - 1 / 3
        grams = np.add.reduceat(weighted[:, :, None] * parts[:, None], starts) + 1e-5 * np.eye(3)
        steps = np.linalg.solve(grams, excess[..., None])[codes, :, 0]
        return drawn, 3 * (masses - (weighted * steps).sum(axis=1)) / sums


def _common_frame(centroids: Centroids) -> Frame:
    """Single precision will do, unless the clusters are tiny beside the space between them."""
    centres, variances = centroids.centres.rounded(), centroids.variances
    centre = None if is_sparse(centres) else typical_row(centres)
    norms = squared_norms(centres if centre is None else centres - centre)
    widest = float((norms + variances).max()) or 1.0
    is_blurred = (variances > 0) & (variances < np.maximum(1e-3 * norms, 1e-16 * widest))
    is_single = centre is not None and centroids.sizes @ is_blurred < 0.001 * centroids.sizes.sum()
    return Frame(centre, widest**0.5, np.float32 if is_single else np.float64)


def _stratified(values: Matrix, codes: Array, radii: Array) -> Array:
    """An order by cluster, in which like members stand together."""
    if is_sparse(values) or values.shape[1] > _MOST_FOR_CELLS:
        return np.lexsort((radii, codes))
    # In few dimensions: halve each cluster along one column after another.
    order, cells = by_code(codes), np.sort(codes).astype(np.int64)
    for step in range(_HALVINGS):
        order = order[np.lexsort((values[order, step % values.shape[1]], cells))]
        starts = run_starts(cells)
        lengths = np.diff(starts, append=len(cells))
        middles = np.repeat(starts + lengths // 2, lengths)
        cells = 2 * cells + (np.arange(len(cells)) >= middles)
    return order
