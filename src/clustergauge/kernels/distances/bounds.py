"""The exact Euclidean silhouette without most pairs.

A row needs its own cluster and only the nearest other one. Let u be the row less a cluster's
centroid, z a member less that centroid, and Y = |u - z|². Over the members,

    E[Y] = |u|² + E|z|²
    Var Y = 4 u'Su - 4 u·E[z |z|²] + Var |z|²,  where S = E[z z']
    max(|u|, E[Y]^1.5 / E[Y²]^0.5)  ≤  the mean distance  ≤  E[Y]^0.5

by Jensen's and Hölder's inequalities. A cluster whose floor exceeds another's ceiling, or its
measured mean, cannot be the nearest. Var Y is in turn bounded by the cluster's `Shapes`: first from
|u| alone, and for the clusters that this leaves in, from the direction of u too.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.passes import even_spans
from clustergauge.kernels.distances.shapes import Shapes
from clustergauge.kernels.distances.squares import Split
from clustergauge.kernels.matrices import frozen
from clustergauge.kernels.pool import in_order

# Both lie far above the rounding errors of single precision.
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
        narrow = self.clusters.astype(np.min_scalar_type(self.clusters.max(initial=0)))
        return self.take(np.argsort(narrow, kind="stable"))  # short keys get a radix sort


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
        self._values, self._directions = frozen(values), frozen(_aligned(shapes.directions))
        self._landmarks, self._spread = centroids.landmarks, centroids.scatter / centroids.sizes
        high = (centroids.anchors + centroids.offsets).astype(values.dtype)
        low = (centroids.anchors - high) + centroids.offsets
        self._centroids = frozen(high), frozen(low, values.dtype)
        rest, stretch = shapes.rest + _SLACK, shapes.stretch + _SLACK
        numbers = self._spread, rest, stretch, shapes.skew, np.sqrt(shapes.tails)
        self._numbers = frozen(np.column_stack([*numbers, shapes.tails * (1 + _SLACK)]))

    def screen(self, rows: Array, codes: Array, threads: int | None) -> Screening:
        cost = self._values.shape[1] + 2 * len(self._spread)  # a task's rows stay in the cache
        tasks = even_spans(len(rows), max(sizes.TASK_COORDINATES // (16 * cost), 64))
        parts = in_order(lambda span: self._screen(rows[span], codes), tasks, threads, "Bounds")
        likeliest, estimates, ceilings, rivals = zip(*parts, strict=True)
        return Screening(
            Candidates.joined(likeliest),
            np.concatenate(estimates),
            np.concatenate(ceilings),
            Candidates.joined(rivals),
        )

    def _screen(self, rows: Array, codes: Array) -> Screening:
        from clustergauge.kernels.distances.compiled.bounds import find_floors

        # Every bound is squared here.
        floors, each = self._landmarks.squares_from(Split(self._values[rows])), np.arange(len(rows))
        floors[each, codes[rows]] = np.inf
        ceilings = (floors + self._spread).min(axis=1)
        limits, estimates = ceilings * _MARGIN, np.full(floors.shape, np.inf)
        clusters = *self._centroids, self._directions, self._numbers
        find_floors(self._values, frozen(rows, np.int64), limits, *clusters, floors, estimates)
        best = estimates.argmin(axis=1)
        likeliest = Candidates(rows, best, floors[each, best])
        floors[each, best] = np.inf
        kept = np.flatnonzero(floors <= limits[:, None])
        indices, others = np.divmod(kept, floors.shape[1])
        rivals = Candidates(rows[indices], others, floors.ravel()[kept])
        return Screening(likeliest, np.sqrt(estimates[each, best]), np.sqrt(ceilings), rivals)


def _aligned(array: Array) -> Array:
    """A copy that begins on a cache line, so that no vector straddles two."""
    spare = np.empty(array.size + 16, array.dtype)
    copy = spare[-spare.ctypes.data % 64 // spare.itemsize :][: array.size].reshape(array.shape)
    copy[...] = array
    return copy
