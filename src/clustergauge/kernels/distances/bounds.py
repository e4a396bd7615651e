"""The exact Euclidean silhouette without most pairs: clusters' shapes, bounds, and the pass."""

from collections.abc import Iterable
from itertools import combinations_with_replacement, groupby, product
from typing import NamedTuple

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import by_code, runs_of
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.passes import Layout, even_spans, run_tiles
from clustergauge.kernels.distances.squares import HighLowPair
from clustergauge.kernels.distances.tiles import Nearness, Runs, Tile, Tiles
from clustergauge.kernels.matrices import as_kernel_input, spaced_rows, squared_norms
from clustergauge.kernels.payback import pays
from clustergauge.kernels.pool import Progress, blas_on_one_thread, in_order, report, thread_count
from clustergauge.kernels.sizes import DIRECTIONS

# What the bounds know of each cluster's shape.
#
# Let z be a member less the centroid, scaled so that E|z|² = 1, and Z their matrix, weighted so
# that Z'Z is the covariance S. For any Q with orthonormal columns, S = F'F + R'R, where F = Q'Z and
# R = Z - QF. So u'Su ≤ |Fu|² + λ|u|², if λ bounds the eigenvalues of R'R. A poor Q makes that
# loose, never wrong. Single precision will do, because `Bounds` allows for its rounding.

_AXES = DIRECTIONS - 1
_FEWEST_FOR_AXES = 2048  # coordinates; a smaller cluster is as quickly measured as bounded
_PART_ROWS = 1 << 14
_LARGEST_GRAM = 256  # past this side, blocks of rows are far cheaper and nearly as tight
_BLOCK_ROWS = 128


class Part(NamedTuple):
    """Some members' share of their cluster's shape."""

    cluster: int
    axes: Array  # F
    rest: float  # λ
    skew: Array  # E[z |z|²]
    tails: float  # Var |z|²


class Shapes(NamedTuple):
    """Each field has an entry for every cluster."""

    directions: Array  # columns: F', zeros to fill up, and last the skew over the root of `tails`
    rest: Array
    stretch: Array  # a bound on the eigenvalues of S
    skew: Array  # its length
    tails: Array

    @classmethod
    def of(cls, parts: Iterable[Part]) -> "Shapes":
        """From the parts of every cluster, in order of cluster."""
        directions, numbers = [], []
        for _, group in groupby(parts, lambda part: part.cluster):
            _, stacks, rests, skews, tails = zip(*group, strict=True)
            axes, rest, skew, tail = np.concatenate(stacks), sum(rests), sum(skews), sum(tails)
            if len(axes) > _AXES:
                _, lengths, units = np.linalg.svd(axes.astype(np.float64), full_matrices=False)
                axes = (lengths[:, None] * units)[:_AXES]
                rest += lengths[_AXES:].max(initial=0) ** 2
            directions.append(np.zeros((np.size(skew), DIRECTIONS), np.float32))
            directions[-1][:, : len(axes)], directions[-1][:, -1] = axes.T, skew / (tail**0.5 or 1)
            numbers.append((rest, rest + _largest_square(axes), np.linalg.norm(skew), tail))
        return cls(np.stack(directions), *np.array(numbers).T)


def describe_clusters(
    values: Array,
    weights: Array | None,
    layout: Layout,
    centroids: Centroids,
    threads: int | None,
    first: int = 0,
) -> list[Part]:
    """The layout's cluster 0 is cluster `first` of `centroids`."""
    values = as_kernel_input(values)
    longest = max(min(_PART_ROWS, sizes.TASK_COORDINATES // values.shape[1]), 4 * _AXES)
    tasks = [
        (first + cluster, layout.members(cluster)[span])
        for cluster, count in enumerate(layout.counts.tolist())
        for span in even_spans(count, longest)
    ]

    def describe(task: tuple[int, Array]) -> Part:
        return _part(values, weights, centroids, *task, compiled)

    compiled = pays("scale_members", 3e-9 * values.size)
    return list(in_order(describe, tasks, threads, "Bounds"))


def _part(
    values: Array,
    weights: Array | None,
    centroids: Centroids,
    cluster: int,
    members: Array,
    compiled: bool,
) -> Part:
    size, scatter = centroids.sizes[cluster], centroids.scatter[cluster]
    axes = np.empty((0, values.shape[1]), np.float32)
    if not scatter:
        return Part(cluster, axes, 0.0, np.zeros(values.shape[1]), 0.0)
    roots = np.sqrt((np.ones(len(members)) if weights is None else weights[members]) / size)
    radius = np.sqrt(scatter / size)
    z, squares = np.empty((len(members), values.shape[1]), np.float32), np.empty(len(members))
    anchor = as_kernel_input(centroids.anchors[cluster])
    offset = as_kernel_input(centroids.offsets[cluster])
    if compiled:
        from clustergauge.kernels.distances.compiled.bounds import scale_members

        members = as_kernel_input(members, np.int64)
        scale_members(values, members, anchor, offset, roots / radius, z, squares)
    else:
        offsets = values.take(members, axis=0) - anchor
        offsets -= offset
        squares, z = squared_norms(offsets), _single(offsets, roots / radius)
    excess = roots * (squares / radius**2 - 1)
    tails = float(excess @ excess)
    unit = tails**0.5 or 1  # keeps a far outlier within the range of float32
    skew = ((excess / unit).astype(np.float32) @ z).astype(np.float64) * unit
    basis = np.empty((len(z), 0), np.float32)
    if len(z) > _AXES and z.size >= _FEWEST_FOR_AXES:
        axes = z[spaced_rows(len(z), _AXES)]
        for _ in range(2):  # each round turns the axes towards the cluster's longest
            basis = _orthonormal(z @ axes.T)
            axes = basis.T @ z
    # The eigenvalues of a sum are at most the sum of each term's largest.
    blocks = even_spans(len(z), len(z) if z.shape[1] <= _LARGEST_GRAM else _BLOCK_ROWS)
    rest = sum(_largest_square(z[rows] - basis[rows] @ axes) for rows in blocks)
    return Part(cluster, axes, rest, skew, tails)


def _single(rows: Array, scales: Array) -> Array:
    """Scaled to about 1 in single precision, without numbers whose products would be subnormal."""
    rows *= scales[:, None]
    single = rows.astype(np.float32, copy=False)
    single[np.abs(single) <= 1e-9] = 0
    return single


def _orthonormal(columns: Array) -> Array:
    """Orthonormal columns with the same span, less any direction that is lost in rounding."""
    columns = columns.astype(np.float64)
    squares, turns = np.linalg.eigh(columns.T @ columns)
    kept = squares > max(1e-8 * squares.max(initial=0), 1e-30)
    basis: Array = columns @ (turns[:, kept] / np.sqrt(squares[kept]))
    return basis.astype(np.float32)


def _largest_square(matrix: Array) -> float:
    """A bound on the largest squared singular value, of a matrix of norm 1 or less."""
    gram = matrix @ matrix.T if len(matrix) < matrix.shape[1] else matrix.T @ matrix
    trace = float(gram.trace())
    if trace < 1e-6:
        return trace
    # The root of the sum of eighth powers is near the largest eigenvalue, and far cheaper.
    unit = float(np.linalg.norm(gram))
    gram /= unit
    gram = gram @ gram.T
    return unit * float(np.linalg.norm(gram @ gram.T) ** 0.25)


# Bounds on a row's mean distance to each cluster.
#
# A row needs its own cluster and only the nearest other one. Let u be the row less a cluster's
# centroid, z a member less that centroid, and Y = |u - z|². Over the members,
#
#     E[Y] = |u|² + E|z|²
#     Var Y = 4 u'Su - 4 u·E[z |z|²] + Var |z|²,  where S = E[z z']
#     max(|u|, E[Y]^1.5 / E[Y²]^0.5)  ≤  the mean distance  ≤  E[Y]^0.5
#
# by Jensen's and Hölder's inequalities. A cluster whose floor exceeds another's ceiling, or its
# measured mean, cannot be the nearest. Var Y is in turn bounded by the cluster's `Shapes`: first
# from |u| alone, and for the clusters that this leaves in, from the direction of u too.

# Both allowances lie far above the rounding errors of single precision.
_MARGIN = 1 + 1e-5  # on a squared distance
_SLACK = 2e-4  # on the shapes, which have a trace of 1


class Candidates(NamedTuple):
    """Pairs of a row and a cluster that may be its nearest."""

    rows: Array
    clusters: Array
    floors: Array  # on the squared mean distance

    @classmethod
    def joined(cls, parts: Iterable["Candidates"]) -> "Candidates":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, chosen: Array) -> "Candidates":
        return Candidates(*(field[chosen] for field in self))

    def within(self, ceilings: Array) -> "Candidates":
        """Those that can match the mean distance that their row has in `ceilings`."""
        return self.take(np.flatnonzero(~ruled_out(self.floors, ceilings[self.rows])))

    def by_cluster(self) -> "Candidates":
        return self.take(by_code(self.clusters))


def ruled_out(floors: Array, ceilings: Array) -> Array:
    is_beyond: Array = floors > _MARGIN * ceilings**2
    return is_beyond


class Screening(NamedTuple):
    """The fields but the last have an entry for each row."""

    likeliest: Candidates
    estimates: Array  # of the mean distance to that cluster
    ceilings: Array  # on the least mean distance
    rivals: Candidates  # the other clusters that are not ruled out


class Bounds:
    def __init__(self, values: Array, centroids: Centroids, shapes: Shapes) -> None:
        self._values = as_kernel_input(values)
        self._directions = as_kernel_input(_aligned(shapes.directions))
        self._landmarks, self._spread = centroids.landmarks, centroids.scatter / centroids.sizes
        high = (centroids.anchors + centroids.offsets).astype(values.dtype)
        low = (centroids.anchors - high) + centroids.offsets
        self._centroids = as_kernel_input(high), as_kernel_input(low, values.dtype)
        rest, stretch = shapes.rest + _SLACK, shapes.stretch + _SLACK
        numbers = self._spread, rest, stretch, shapes.skew, np.sqrt(shapes.tails)
        self._numbers = as_kernel_input(np.column_stack([*numbers, shapes.tails * (1 + _SLACK)]))
        self._compiled = pays("find_floors", 2e-8 * values.size + 1e-8 * len(values) * len(high))

    def screen(self, rows: Array, codes: Array, threads: int | None) -> Screening:
        # A task's rows stay in the cache; but NumPy takes a step for each cluster in each task.
        cost, share = self._values.shape[1] + 2 * len(self._spread), 16 if self._compiled else 2
        tasks = even_spans(len(rows), max(sizes.TASK_COORDINATES // (share * cost), 64))
        parts = in_order(lambda span: self._screen(rows[span], codes), tasks, threads, "Bounds")
        likeliest, estimates, ceilings, rivals = zip(*parts, strict=True)
        return Screening(
            Candidates.joined(likeliest),
            np.concatenate(estimates),
            np.concatenate(ceilings),
            Candidates.joined(rivals),
        )

    def _screen(self, rows: Array, codes: Array) -> Screening:
        # Every bound is squared here.
        floors = self._landmarks.squares_from(HighLowPair(self._values[rows]))
        each = np.arange(len(rows))
        floors[each, codes[rows]] = np.inf
        ceilings = (floors + self._spread).min(axis=1)
        limits, estimates = ceilings * _MARGIN, np.full(floors.shape, np.inf)
        if self._compiled:
            from clustergauge.kernels.distances.compiled.bounds import find_floors

            clusters = *self._centroids, self._directions, self._numbers
            rows = as_kernel_input(rows, np.int64)
            find_floors(self._values, rows, limits, *clusters, floors, estimates)
        else:
            self._find_floors(self._values.take(rows, axis=0), limits, floors, estimates)
        best = estimates.argmin(axis=1)
        likeliest = Candidates(rows, best, floors[each, best])
        floors[each, best] = np.inf
        kept = np.flatnonzero(floors <= limits[:, None])
        indices, others = np.divmod(kept, floors.shape[1])
        rivals = Candidates(rows[indices], others, floors.ravel()[kept])
        return Screening(likeliest, np.sqrt(estimates[each, best]), np.sqrt(ceilings), rivals)

    def _find_floors(self, rows: Array, limits: Array, squares: Array, estimates: Array) -> None:
        """As the compiled `find_floors`."""
        clusters, indices = np.nonzero((squares <= limits[:, None]).T)
        square = squares[indices, clusters]
        spread, rest, stretch, skew, skew_unit, tails = self._numbers.T.take(clusters, axis=1)
        mean = square + spread
        share, far = (each / np.where(mean > 0, mean, 1) for each in (spread, square))
        variation = (
            4 * stretch * share * far + (4 * skew * np.sqrt(share * far) + tails * share) * share
        )
        is_out = mean > limits[indices] * (1 + variation)
        (waiting,) = np.nonzero(~is_out & (spread > 0))
        explained, leaning, (high, low) = *np.zeros((2, len(mean))), self._centroids
        for cluster, run in runs_of(clusters[waiting]):
            offsets = rows.take(indices[at := waiting[run]], axis=0)
            offsets -= high[cluster]
            offsets -= low[cluster]
            along = _single(offsets, mean[at] ** -0.5) @ self._directions[cluster]
            explained[at], leaning[at] = squared_norms(along[:, :-1]), along[:, -1]
        known = share * (4 * explained - 4 * skew_unit * np.sqrt(share) * leaning + tails * share)
        floors = np.fmax(mean / (1 + known + 4 * share * rest * far), square)
        likely = np.fmax(mean / (1 + known.clip(0) / 4), square)
        squares[indices, clusters], estimates[indices, clusters] = np.where(
            is_out, np.inf, [floors, likely]
        )


def _aligned(array: Array) -> Array:
    """A copy that begins on a cache line, so that no vector straddles two."""
    spare = np.empty(array.size + 16, array.dtype)
    copy = spare[-spare.ctypes.data % 64 // spare.itemsize :][: array.size].reshape(array.shape)
    copy[...] = array
    return copy


# The pass, which measures only the clusters that the bounds leave in.

_TRIAL_ROWS = 256
_CANDIDATES_AT_A_TIME = 1 << 21
_SYMMETRIC_SHARE = 0.5  # of all ordered pairs, which is what the plain pass visits


def pruned_pass(
    tiles: Tiles, layout: Layout, bounds: Bounds, threads: int | None
) -> Nearness | None:
    """Every row's `Nearness`; None if the bounds leave more work than the plain pass does."""
    n = len(layout.order)
    with blas_on_one_thread():  # its own threads would go on spinning, and slow the tiles
        rivals_per_row, pairs = _trial(layout, bounds, threads)
        if pairs > _SYMMETRIC_SHARE * n * n:
            return None
        report(Progress("Distances", 0, 1, pairs * tiles.seconds_per_pair / thread_count(threads)))
        nearness = Nearness.unknown(n)
        _sum_own_clusters(tiles, layout, nearness.own, threads)
        for span in even_spans(n, max(int(_CANDIDATES_AT_A_TIME / (1 + rivals_per_row)), 1)):
            found = bounds.screen(layout.order[span], layout.codes, threads)
            # A measured mean is a lower ceiling than any bound gives.
            _measure(tiles, layout, found.likeliest, nearness, threads)
            _measure(tiles, layout, found.rivals.within(nearness.other), nearness, threads)
    return nearness


def _trial(layout: Layout, bounds: Bounds, threads: int | None) -> tuple[float, float]:
    """Forecasts: the rivals that a row keeps after screening, and the pairs in all."""
    n, counts = len(layout.order), layout.counts
    trial = layout.order[spaced_rows(n, _TRIAL_ROWS)]
    found, expected = bounds.screen(trial, layout.codes, threads), np.zeros(n)
    expected[trial] = found.estimates
    needed = np.concatenate([found.likeliest.clusters, found.rivals.within(expected).clusters])
    pairs = float(counts @ counts) / 2 + counts[needed].sum() * n / len(trial)
    return len(found.rivals.rows) / len(trial), pairs


def _measure(
    tiles: Tiles, layout: Layout, pairs: Candidates, nearness: Nearness, threads: int | None
) -> None:
    """Take in the mean distances of `pairs`. Of clusters that tie, the first is the neighbour."""
    rows, clusters, _ = pairs.by_cluster()
    means = sum_candidates(tiles, layout, rows, clusters, threads) / layout.sizes[clusters]
    nearness.neighbour[rows[means < nearness.other[rows]]] = len(layout.sizes)
    np.minimum.at(nearness.other, rows, means)
    nearest = means == nearness.other[rows]
    np.minimum.at(nearness.neighbour, rows[nearest], clusters[nearest])


def _chunks(rows: Array, panel: int) -> list[Runs]:
    return [Runs(rows[span]) for span in even_spans(len(rows), panel)]


def _sum_own_clusters(tiles: Tiles, layout: Layout, own: Array, threads: int | None) -> None:
    requests = [
        Tile(sources, targets, mirror=True, one_cluster=True)
        for cluster in np.flatnonzero(layout.counts > 1).tolist()
        for sources, targets in combinations_with_replacement(
            _chunks(layout.members(cluster), tiles.panel), 2
        )
    ]
    results = run_tiles(tiles.sums, requests, tiles, sum(t.pairs for t in requests), threads)
    for sums, tile in zip(results, requests, strict=True):
        own[tile.targets.rows] += sums.forward[0]
        if sums.mirrored is not None:
            own[tile.sources.rows] += sums.mirrored[0]


def sum_candidates(
    tiles: Tiles, layout: Layout, rows: Array, clusters: Array, threads: int | None
) -> Array:
    """The sum of distances from each `rows[i]` to `clusters[i]`, which is sorted."""
    sums = np.zeros(len(rows))
    requests, homes = [], []
    for cluster, run in runs_of(clusters):
        sources, wanted, home = _chunks(layout.members(cluster), tiles.panel), rows[run], sums[run]
        for span, chunk in product(even_spans(len(wanted), tiles.panel), sources):
            requests.append(Tile(chunk, Runs(wanted[span])))
            homes.append(home[span])
    results = run_tiles(tiles.sums, requests, tiles, sum(t.pairs for t in requests), threads)
    for found, home in zip(results, homes, strict=True):
        home += found.forward[0]
    return sums
