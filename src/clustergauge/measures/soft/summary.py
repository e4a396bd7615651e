"""Soft clusterings, beside another clustering or beside their points."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.memberships import Memberships, row_sums
from clustergauge.inputs.rows import Rows
from clustergauge.kernels import Array
from clustergauge.kernels.distances.shares import mean_gaps, pair_distances, sum_distances
from clustergauge.kernels.matrices import Matrix, is_sparse
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.measures.points.clustering import Clustering
from clustergauge.messages import Note, Option

MOST_SOFT_ROWS = 10_000  # when both sides are soft, each keeps a number for every pair
_LEFTOVER = Note(
    "leftover_membership",
    "Some rows' memberships sum to less than 1. The soft measures counted the rest as a share in "
    "one more cluster, which is no row's likeliest.",
)


class Disagreement(NamedTuple):
    """The mean over pairs of rows of the gap between their two degrees of being together."""

    observed: float
    expected: float  # over all shuffles of the rows


def shares_of(labeling: Labeling) -> Matrix | None:
    """The memberships of these rows; None if they are plain labels. A singleton's are all 0."""
    if labeling.origin is None or not isinstance(shape := labeling.origin.shape, Memberships):
        return None
    rows, shares = labeling.origin.rows, shape._shares
    if not labeling.singletons:
        return shares if np.array_equal(rows, np.arange(shares.shape[0])) else shares[rows]
    shares, alone = shares[rows], _alone(labeling)
    if is_sparse(shares):
        shares.data[np.repeat(alone, np.diff(shares.indptr))] = 0
        shares.eliminate_zeros()
    else:
        shares[alone] = 0
    return shares


def leftover_notes(chosen: Rows | None) -> list[str]:
    for side in () if chosen is None else (chosen.truth, chosen.labels):
        if side is not None and side.origin and isinstance(shape := side.origin.shape, Memberships):
            rests = shape._shares[:, shape._listed :]
            if rests[side.origin.rows[~_alone(side)]].sum():
                return [_LEFTOVER]
    return []


def _alone(labeling: Labeling) -> Array:
    """A mask of the withheld rows, each of which is wholly in a cluster of its own."""
    mask: Array = labeling.codes >= labeling.made
    return mask


@dataclass(eq=False)
class SoftPair:
    """Two clusterings of the same rows, of which either or both may be soft."""

    table: Contingency  # of the likeliest labels
    chosen: Rows | None  # None if there are no memberships
    _shared: dict[Any, Any] = field(default_factory=dict)

    @property
    def _whole(self) -> bool:
        return self.table._whole

    @cached_property
    def disagreement(self) -> Disagreement:
        pairs, threads = self.table.pairs, self.table._threads
        if not pairs.total:
            return Disagreement(0.0, 0.0)
        sides = [] if self.chosen is None else [self.chosen.truth, self.chosen.labels]
        soft = [None if side is None else _unless_crisp(shares_of(side)) for side in sides]
        if self.chosen is None or all(shares is None for shares in soft):
            a, b, total = pairs.same_class, pairs.same_cluster, pairs.total
            return Disagreement(
                (pairs.fp + pairs.fn) / total, (a * (total - b) + b * (total - a)) / total**2
            )
        copies = None if self.chosen.weights is None else self.chosen.weights.values
        if soft[0] is not None and soft[1] is not None:
            _refuse_many(int(self.table.total))
            first, second = (
                _pair_distances(shares, copies, threads) for shares in (soft[0], soft[1])
            )
            return Disagreement(*mean_gaps(first, second, threads))
        hard = 0 if soft[0] is None else 1
        shares, labels = soft[1 - hard], sides[hard]
        assert shares is not None and labels is not None  # noqa: PT018
        together = (pairs.same_class, pairs.same_cluster)[hard]
        overall, within = _sum_distances(shares, labels.codes, copies, threads)
        # A pair that the labels join disagrees by its distance, and any other by 1 less that.
        apart = pairs.total - together
        expected = (together * overall + apart * (pairs.total - overall)) / pairs.total**2
        return Disagreement((within + (apart - (overall - within))) / pairs.total, expected)


@dataclass(eq=False)
class SoftClustering:
    """Memberships, and their likeliest labels with the points, if there are any."""

    chosen: Rows
    clustering: Clustering | None
    _shared: dict[Any, Any] = field(default_factory=dict)

    @property
    def _whole(self) -> bool:
        return self.chosen.weights is None or self.chosen.weights.whole

    @cached_property
    def shares(self) -> Matrix:
        """For plain labels, just one column: each row's share in its own cluster."""
        shares = shares_of(self.chosen.labels)
        if shares is not None and self.chosen.labels.singletons:
            raise UndefinedMeasureError(
                'A row that is scored as a singleton has no memberships. Use "penalize" in place '
                'of "singletons".'
            )
        return np.ones((len(self.chosen), 1)) if shares is None else shares

    @property
    def listed_shares(self) -> Matrix:
        """Without the column that holds what is left of each row's sum of 1."""
        shape = self.chosen.labels.shape_given
        return self.shares[:, : shape._listed] if isinstance(shape, Memberships) else self.shares

    def pulls(self) -> Iterator[tuple[Array, Array]]:
        """For each cluster that has any: its rows, and their weights times their squared shares."""
        by_cluster = self.shares.T.tocsr() if is_sparse(self.shares) else self.shares.T
        weights, everyone = self.weights, np.arange(len(self.chosen))
        for cluster in range(by_cluster.shape[0]):
            if is_sparse(by_cluster):
                own = slice(*by_cluster.indptr[cluster : cluster + 2])
                rows, shares = by_cluster.indices[own], by_cluster.data[own]
            else:
                rows, shares = everyone, by_cluster[cluster]
            if (pull := weights[rows] * shares**2).any():
                yield rows[pull > 0], pull[pull > 0]

    @property
    def weights(self) -> Array:
        return self.chosen.amounts

    def mean(self, by_row: Array) -> float:
        return math.fsum(by_row * self.weights) / math.fsum(self.weights)

    def with_points(self, subject: str) -> Clustering:
        if self.clustering is None:
            raise InputError(f"{subject} needs the points too, as in {subject}(X, memberships).")
        return self.clustering

    def release(self) -> None:
        self.clustering = None


def _unless_crisp(shares: Matrix | None) -> Matrix | None:
    return None if shares is None or (shares > 0).sum(axis=1).max() < 2 else shares


# The shares of a withheld row are all 0, which puts it at ½ from a row with shares and at 0 from
# another like it. Its true distance from every row is 1, so each such row adds ½ to its pairs.


def _pair_distances(shares: Matrix, copies: Array | None, threads: int | None) -> Array:
    shares = shares if copies is None else shares[np.arange(len(copies)).repeat(copies)]
    distances, alone, n = pair_distances(shares, threads), row_sums(shares) == 0, shares.shape[0]
    for row in range(n - 1) if alone.any() else ():
        first = row * (2 * n - row - 1) // 2
        distances[first : first + n - row - 1][alone[row] | alone[row + 1 :]] = 1
    return distances


def _sum_distances(
    shares: Matrix, codes: Array, copies: Array | None, threads: int | None
) -> tuple[float, float]:
    overall, within = sum_distances(shares, codes, copies, threads)
    sizes, own = np.bincount(codes, copies), codes[row_sums(shares) == 0]
    overall += len(own) * float(sizes.sum() - 1) / 2
    within += float((sizes[own] - 1).sum()) / 2
    return overall, within


def _refuse_many(rows: int) -> None:
    if rows > MOST_SOFT_ROWS:
        raise InputError(
            f"Soft against soft takes every pair of rows, so its limit is {MOST_SOFT_ROWS:,} rows, "
            f"and there are {rows:,}. Score a sample of them, give one side as labels, or choose ",
            Option("measures", "ari"),
            " for the likeliest labels.",
            code="too_many_rows",
        )
