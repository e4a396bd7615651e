"""What each merge of a tree or of scored links brings together, and a tree with its points."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from clustergauge.backends.geometry import distance_block, geometry
from clustergauge.inputs.gaps import has_labelled_pairs
from clustergauge.inputs.joining import require_points
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.task import Task, require_partition
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.distances.tiles import BlockTiles
from clustergauge.kernels.matrices import is_sparse
from clustergauge.kernels.merging.cophenetic import sums_by_blocks, sums_by_differences
from clustergauge.kernels.merging.dendrogram import (
    NEVER,
    Dendrogram,
    range_maxima,
    running_sum,
    sides,
    within_groups,
)
from clustergauge.kernels.payback import pays
from clustergauge.measures.links.labelled import JudgedPairs
from clustergauge.measures.summary import ScoredRows

_WIDE = 256  # from so many columns on, matrix products beat differences


class Meetings(NamedTuple):
    """Each time that a merge brings together two parts of one class."""

    step: Array
    class_of: Array
    left: Array  # the weights of the two parts
    right: Array


class Merges:
    """The merges that join some rows, as steps from all singletons to one cluster.

    Links may leave several clusters. Further steps then join those too, so that a sum can run
    back from one cluster, where it is known. They stand for no merge.
    """

    def __init__(self, rows: Rows, dendrogram: Dendrogram) -> None:
        self.rows, self.truth, self.dendrogram = rows, rows.reference, dendrogram
        (order, gaps), classes, weights = dendrogram, self.truth.compact().codes, rows.weights
        self.classes = classes[order].astype(np.int64, copy=False)  # rows are in leaf order
        self.weights = np.ones(len(order), np.int64) if weights is None else weights.values[order]
        self.total = self.weights.sum().item()
        self.class_sizes = group_sums(self.classes, self.weights, self.classes.max() + 1)

        closes = gaps != NEVER
        happens = np.zeros(gaps.max(where=closes, initial=-1) + 1, bool)
        happens[gaps[closes]] = True
        self.numbers = np.flatnonzero(happens)  # of each step, among the merges of all leaves
        self.steps = np.empty(len(gaps), np.int64)  # the one that closes each gap
        self.steps[closes] = (np.cumsum(happens) - 1)[gaps[closes]]
        self.steps[~closes] = np.arange(len(self.numbers), len(gaps))
        self._whole = self.weights.dtype.kind == "i"
        self._shared: dict[Any, Any] = {}

    def sides(self, amounts: Array, gains: Array | None = None) -> tuple[Array, Array]:
        """For each step, its two clusters' sums of an amount by row and of a gain by step."""
        by_gap = sides(self.steps, amounts, None if gains is None else gains[self.steps])
        left, right = np.empty((2, len(self.steps)), amounts.dtype)
        left[self.steps], right[self.steps] = by_gap
        return left, right

    @cached_property
    def sizes(self) -> tuple[Array, Array]:
        """The weights of the two clusters that each step joins."""
        return self.sides(self.weights)

    @cached_property
    def by_class(self) -> Dendrogram:
        return within_groups(self.steps, self.classes, len(self.class_sizes))

    @cached_property
    def meetings(self) -> Meetings:
        order, gaps = self.by_class
        left, right = sides(gaps, self.weights[order])
        within = np.flatnonzero(gaps != NEVER)
        return Meetings(gaps[within], self.classes[order[within]], left[within], right[within])

    def by_step(self, of_meetings: Array) -> Array:
        return group_sums(self.meetings.step, of_meetings, len(self.steps))

    def exact(self, amounts: Array) -> Array:
        """Weights in a type that holds their products."""
        return amounts.astype(object) if self._whole and self.total > 3_000_000_000 else amounts

    @cached_property
    def true_pairs(self) -> Array:
        """The pairs of one class that each step joins."""
        return self.by_step(self.exact(self.meetings.left) * self.meetings.right)

    @cached_property
    def joined_pairs(self) -> Array:
        pairs: Array = self.exact(self.sizes[0]) * self.sizes[1]
        return pairs

    @property
    def false_pairs(self) -> Array:
        return np.subtract(self.joined_pairs, self.true_pairs)

    @cached_property
    def pair_counts(self) -> tuple[Array, Array, int, int]:
        """The pairs in one cell and in one cluster, after each step; in one class; and in all."""
        weights, classes, n = self.exact(self.weights), self.exact(self.class_sizes), self.total
        copies = (int(weights.dot(weights)) - n) // 2
        return (
            running_sum(copies, self.true_pairs),
            running_sum(copies, self.joined_pairs),
            (int(classes.dot(classes)) - n) // 2,
            n * (n - 1) // 2,
        )

    @property
    def changes_scores(self) -> Array:
        """A mask of the steps that stand for a merge, and can change a score."""
        return np.ones(len(self.numbers), bool)


class LabelledMerges(Merges):
    """The merges among the records of labelled pairs. No other pairs count."""

    def __init__(self, rows: Rows, dendrogram: Dendrogram) -> None:
        super().__init__(rows, dendrogram)
        self.judged, places = JudgedPairs.of(rows), np.argsort(dendrogram.order)
        ends = np.sort([places[self.judged.left], places[self.judged.right]], axis=0)
        self._joined_at = range_maxima(self.steps, *ends)

    @cached_property
    def true_pairs(self) -> Array:
        return np.bincount(self._joined_at[self.judged.is_match], minlength=len(self.steps))

    @cached_property
    def joined_pairs(self) -> Array:
        return np.bincount(self._joined_at, minlength=len(self.steps))

    @cached_property
    def pair_counts(self) -> tuple[Array, Array, int, int]:
        sums = running_sum(0, self.true_pairs), running_sum(0, self.joined_pairs)
        return *sums, int(self.judged.is_match.sum()), len(self._joined_at)

    @property
    def changes_scores(self) -> Array:
        return self.joined_pairs[: len(self.numbers)] > 0


class SampledMerges(Merges):
    """The merges of all rows, of which only some entities are labelled, each of them whole.

    The unlabelled rows are one more class. Each class has a factor: 0 for that one, and for the
    others the inverse of their chance to be drawn.
    """

    def __init__(self, rows: Rows, dendrogram: Dendrogram) -> None:
        truth = rows.reference
        labelled, count = truth.codes >= 0, len(truth.names)
        classes = Labeling(np.where(labelled, truth.codes, count), np.arange(count + 1), True)
        super().__init__(replace(rows, truth=classes), dendrogram)
        self.truth = truth
        is_by_size = rows.options["truth_sample"] == "by_size"
        self.factors = self.class_sizes ** (-1.0 if is_by_size else 0.0)
        self.factors[-1] *= labelled.all()


def scored_leaves(task: Task) -> tuple[Rows, Dendrogram]:
    """The rows to score, and the merges among them.

    A row that is left out still takes part in the merges, so two others can meet through it.
    """
    if task.against == "points":
        require_points(task.rows.space)
    elif task.rows.truth is not None and not has_labelled_pairs(task.rows):
        require_partition(task.rows.truth, "truth")
    chosen = task.select()
    assert chosen.labels.origin is not None
    shape, leaves = chosen.labels.origin
    return chosen, shape._dendrogram.among(leaves)


@dataclass(frozen=True, eq=False)
class TreePoints:
    dendrogram: Dendrogram
    heights: Array | None  # of every merge, though rows that are left out make some idle
    points: Points
    metric: Metric
    threads: int | None
    weighted: bool
    scored: ScoredRows

    @property
    def joined_pairs(self) -> Array:
        """The pairs of rows that meet at each gap."""
        pairs: Array = np.multiply(*sides(self.dendrogram.gaps, np.ones(len(self.points))))
        return pairs

    def distance_sums(self, heights: Array) -> Array:
        """Σ e, Σ e² and Σ e h over pairs, where e is a rising linear function of the distance."""
        points, metric, tree = self.points, self.metric, self.dendrogram
        if points.precomputed:
            tiles = geometry(points, None, metric, self.threads).tiles
            assert isinstance(tiles, BlockTiles)
            one_way = tiles.block
            return sums_by_blocks(
                lambda a, b: one_way(a, b) + one_way(b, a).T, tree, heights, self.threads
            )
        is_tall = len(points) >= sizes.COMPILED_POINTS and points.values.shape[1] < _WIDE
        is_plain = metric.is_plain("euclidean", "manhattan") and not is_sparse(points.values)
        if is_tall and is_plain and pays("sums_up_to", 5e-9 * len(points) ** 2):
            values, manhattan = points.in_safe_units()[0], metric.name == "manhattan"
            return sums_by_differences(values, manhattan, tree, heights, self.threads)
        threads = 1 if metric.function else self.threads  # it may not be safe to share
        return sums_by_blocks(distance_block(points, metric, threads), tree, heights, threads)
