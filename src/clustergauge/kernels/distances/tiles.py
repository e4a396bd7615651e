"""Distances between two lists of rows, added up by cluster as soon as they are found."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from clustergauge.kernels import Array, sizes


class Nearness(NamedTuple):
    """For each row: the sum of distances to its cluster, and the least mean to another."""

    own: Array
    other: Array
    neighbour: Array  # that other cluster; of several that tie, the first

    @classmethod
    def unknown(cls, rows: int) -> "Nearness":
        return cls(np.zeros(rows), np.full(rows, np.inf), np.zeros(rows, np.int64))

    @classmethod
    def from_means(cls, means: Array, own_codes: Array, sizes: Array, first: int = 0) -> "Nearness":
        """From each row's mean distances to the clusters from `first` on. Overwrites `means`."""
        rows = np.arange(len(means))
        inside = rows[(own_codes >= first) & (own_codes < first + means.shape[1])]
        own, columns = np.zeros(len(means)), own_codes[inside] - first
        own[inside] = means[inside, columns] * sizes[own_codes[inside]]
        means[inside, columns] = np.inf
        nearest = means.argmin(axis=1)
        return cls(own, means[rows, nearest], nearest + first)

    def absorb(self, rows: Array | slice, found: "Nearness") -> None:
        """Take in what later clusters add for some rows."""
        self.own[rows] += found.own
        nearer = found.other < self.other[rows]
        self.other[rows] = np.where(nearer, found.other, self.other[rows])
        self.neighbour[rows] = np.where(nearer, found.neighbour, self.neighbour[rows])

    def take(self, rows: Array | slice) -> "Nearness":
        return Nearness(self.own[rows], self.other[rows], self.neighbour[rows])


_ONE_RUN = np.zeros(1, np.int64)


class Runs(NamedTuple):
    """Row numbers, in runs that begin at `starts`. A run's rows share a cluster."""

    rows: Array
    starts: Array = _ONE_RUN


class Extremes(NamedTuple):
    least_gap: float  # between rows of different clusters
    largest_diameter: float


class DistanceProfile(NamedTuple):
    """What a pass over pairs finds besides sums by cluster. Each pair counts once, by weight.

    Sums are of a distance less `shift`, a typical distance, so that variances do not cancel.
    """

    shift: float
    least_gap: float = math.inf  # between rows of different clusters
    largest_diameter: float = 0.0
    within: float = 0.0
    between: float = 0.0
    squares: float = 0.0

    def joined(self, other: "DistanceProfile") -> "DistanceProfile":
        return DistanceProfile(
            self.shift,
            min(self.least_gap, other.least_gap),
            max(self.largest_diameter, other.largest_diameter),
            self.within + other.within,
            self.between + other.between,
            self.squares + other.squares,
        )


class Profiling(NamedTuple):
    codes: Array  # each row's cluster
    shift: float


class Tile(NamedTuple):
    """A request for the weighted sum of distances from each target to each run of sources.

    With `mirror`, also from each source to each run of targets; if the two are one object,
    that only halves the work. With `slots`, run r is added to each sum `slots[r]` instead.
    """

    sources: Runs
    targets: Runs
    mirror: bool = False
    profiling: Profiling | None = None
    slots: Array | None = None
    slot_count: int = 0
    one_cluster: bool = False  # whether the sources and the targets are all in the same

    @property
    def diagonal(self) -> bool:
        return self.mirror and self.sources is self.targets

    @property
    def pairs(self) -> float:
        return len(self.sources.rows) * len(self.targets.rows) / (2 if self.diagonal else 1)


class TileSums(NamedTuple):
    forward: Array  # runs of sources × targets
    mirrored: Array | None  # runs of targets × sources
    profile: DistanceProfile | None


class Tiles(Protocol):
    """The points and their metric. A row is at no distance from itself, but its copies may be."""

    @property
    def panel(self) -> int:
        """The rows on each side of a tile."""

    @property
    def symmetric(self) -> bool: ...

    @property
    def seconds_per_pair(self) -> float:
        """A rough forecast, for one thread."""

    def sums(self, tile: Tile) -> TileSums: ...

    def distances(self, sources: Array, targets: Array) -> Array:
        """A new float64 matrix, sources × targets, in which every entry is accurate.

        Weights play no part. It is quickest for up to `panel` rows a side, with sources that lie
        close together.
        """


@dataclass(frozen=True, eq=False)
class BlockTiles:
    """For any metric: `block(sources, targets)` gives a new matrix of their distances."""

    block: Callable[[Array, Array], Array]
    weights: Array | None
    seconds_per_pair: float
    symmetric: bool = True
    zero_to_self: bool = False  # whether `block` is sure to put a row at 0 from its own copies

    @property
    def panel(self) -> int:
        return sizes.BLOCK_PANEL

    def sums(self, tile: Tile) -> TileSums:
        sources, targets = tile.sources, tile.targets
        distances = self.block(sources.rows, targets.rows)
        down, across = self._weights(sources.rows), self._weights(targets.rows)
        same_row: tuple[Array, ...] = _ONE_RUN[:0], _ONE_RUN[:0]
        if tile.profiling is not None or not self.zero_to_self:
            same_row = np.nonzero(sources.rows[:, None] == targets.rows)
        profile = None
        if tile.profiling is not None:
            pairs = np.outer(down, across)
            pairs[same_row] -= down[same_row[0]]
            pairs /= 1 if tile.mirror and not tile.diagonal else 2
            codes, shift = tile.profiling
            together = codes[sources.rows, None] == codes[targets.rows]
            profile = _profile(distances, pairs, together, shift)
        distances[same_row] *= 1 - 1 / down[same_row[0]]
        forward = _run_sums(distances, down, sources.starts)
        if tile.slots is not None:
            forward = _into_slots(forward, tile.slots, tile.slot_count)
        if not tile.mirror or tile.diagonal:
            return TileSums(forward, None, profile)
        return TileSums(forward, _run_sums(distances.T, across, targets.starts), profile)

    def distances(self, sources: Array, targets: Array) -> Array:
        return self.block(sources, targets)

    def _weights(self, rows: Array) -> Array:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows].astype(float)


def _run_sums(distances: Array, weights: Array, starts: Array) -> Array:
    if len(starts) > 32:
        return np.add.reduceat(distances * weights[:, None], starts)
    runs = map(slice, starts, [*starts[1:], None])
    return np.stack([_weighted_sum(weights[run], distances[run]) for run in runs])


def _weighted_sum(weights: Array, rows: Array) -> Array:
    if rows.dtype == np.float64:
        return np.asarray(weights @ rows)
    # In single precision, a long sum would lose the sixth digit, so it is taken in eight parts.
    parts = np.zeros((8, len(weights)), rows.dtype)
    parts[np.arange(len(weights)) % 8, np.arange(len(weights))] = weights
    return np.asarray((parts @ rows).sum(axis=0, dtype=float))


def _into_slots(run_sums: Array, slots: Array, count: int) -> Array:
    from scipy.sparse import csc_array

    starts = np.arange(0, slots.size + 1, slots.shape[1])
    membership = csc_array((np.ones(slots.size), slots.ravel(), starts), (count, len(slots)))
    return membership @ run_sums  # type: ignore[no-any-return]


def _profile(distances: Array, pairs: Array, together: Array, shift: float) -> DistanceProfile:
    excess = distances - shift
    weighted = pairs * excess
    return DistanceProfile(
        shift,
        float(distances.min(where=~together, initial=math.inf)),
        float(distances.max(where=together & (pairs > 0), initial=0)),
        float(weighted[together].sum()),
        float(weighted[~together].sum()),
        float((weighted * excess).sum()),
    )


class SubsetTiles:
    """Its row i is row `rows[i]` of the whole. It gives sums, but no profile."""

    def __init__(self, whole: Tiles, rows: Array) -> None:
        self._whole, self._rows = whole, rows
        self.panel, self.symmetric = whole.panel, whole.symmetric
        self.seconds_per_pair = whole.seconds_per_pair

    def distances(self, sources: Array, targets: Array) -> Array:
        return self._whole.distances(self._rows[sources], self._rows[targets])

    def sums(self, tile: Tile) -> TileSums:
        sources = tile.sources._replace(rows=self._rows[tile.sources.rows])
        targets = tile.targets._replace(rows=self._rows[tile.targets.rows])
        return self._whole.sums(
            tile._replace(sources=sources, targets=sources if tile.diagonal else targets)
        )
