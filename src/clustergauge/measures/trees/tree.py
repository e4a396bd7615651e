"""Measures of a whole hierarchy, which need no cut."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from clustergauge.backends.reading import read_task
from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.dominance import dominance_notes
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import OF_REFERENCE, RowOptions, row_options
from clustergauge.inputs.task import Task
from clustergauge.inputs.tree import NO_HEIGHTS, Tree
from clustergauge.measures.decorators import measure
from clustergauge.measures.registry import InputKind
from clustergauge.measures.summary import ScoredRows
from clustergauge.measures.trees.summary import Merges, TreePoints, scored_leaves


@row_options(without=("truth_sample",), infer_noise=False)
def labelled_tree(
    truth: Labels,
    tree: Tree,
    *,
    weights: Any = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Task:
    """The arguments of a measure of a tree against reference labels.

    Args:
        truth: The reference label of each leaf.
        tree: A `Tree`, or what that takes: a linkage matrix or a fitted agglomerative model.
        weights: A whole weight for each leaf, which equals that many copies of it.
        threads: The number of threads. It never changes a result.
    """
    return read_task("reference", truth, _as_tree(tree), rules, weights=weights, threads=threads)


@row_options(without=("noise", "noise_as", *OF_REFERENCE), infer_noise=False)
def tree_of_points(
    X: Any,
    tree: Tree,
    *,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Task:
    """The arguments of a measure of a tree against its points.

    Args:
        X: The points, a row for each leaf.
        tree: A `Tree`, or what that takes: a linkage matrix or a fitted agglomerative model.
        metric: A metric's name, a function of two rows, or "precomputed" if `X` holds distances.
        metric_options: Keyword arguments for the metric, such as `{"p": 3}` for "minkowski".
        threads: The number of threads. It never changes a result.
    """
    distance = Metric.parse(metric, metric_options)
    return read_task("points", X, _as_tree(tree), rules, metric=distance, threads=threads)


def _as_tree(tree: Any) -> Tree:
    return tree if isinstance(tree, Tree) else Tree(tree)


def _has_tree(task: Task) -> bool:
    is_tree = isinstance(task.labels.shape_given, Tree)
    return is_tree and not task.is_sample and task.holds == "points"


def _with_points(task: Task) -> TreePoints:
    rows, dendrogram = scored_leaves(task)
    points, metric, heights = rows.space, task.metric, task.labels.shape_given._heights
    scored = replace(ScoredRows.of(rows), notes=dominance_notes(points, metric))
    return TreePoints(
        dendrogram, heights, points, metric, task.threads, rows.weights is not None, scored
    )


LABELLED_TREE = InputKind(
    name="tree",
    against="reference",
    needs="a tree and reference labels",
    defaults=("dendrogram_purity",),
    read=labelled_tree,
    accepts=_has_tree,
    claims=_has_tree,
    build=lambda task: Merges(*scored_leaves(task)),
    describe=lambda task, merges: ScoredRows.of(merges.rows),
)
TREE_OF_POINTS = InputKind(
    name="tree",
    against="points",
    needs="a tree and its points",
    defaults=("cophenetic_correlation",),
    read=tree_of_points,
    accepts=_has_tree,
    claims=_has_tree,
    build=_with_points,
    describe=lambda task, tree: tree.scored,
    penalty=lambda tree: tree.scored.withheld.penalty,
)


@measure(LABELLED_TREE, weights="whole", cost="n log n")
def dendrogram_purity(merges: Merges) -> float:
    """Dendrogram purity: how pure the smallest subtree is that holds two rows of one class.

        the mean, over pairs of rows of one class C, of |C ∩ L| / |L|

    L is the set of leaves under the merge that joins the pair. It is 1 when every class is a
    subtree, and does not depend on the heights. Large classes dominate it. Heller and
    Ghahramani (2005).

    Examples:
        >>> import clustergauge as cg
        >>> tree = cg.Tree([[0, 1, 1.0, 2], [2, 3, 2.0, 3]])
        >>> round(cg.dendrogram_purity(["a", "b", "a"], tree), 4)
        0.6667
    """
    step, _, left, right = merges.meetings
    pairs = left.astype(float) * right
    copies = (merges.weights * (merges.weights - 1.0)).sum() / 2  # these share a leaf
    if not pairs.sum() + copies:
        raise UndefinedMeasureError("dendrogram_purity is undefined: no two rows share a class.")
    purities = (left + right) / np.add(*merges.sizes)[step]
    return float(((pairs * purities).sum() + copies) / (pairs.sum() + copies))


@measure(TREE_OF_POINTS, bounds=(-1.0, 1.0), weights="none", cost="n² d", any_metric=True)
def cophenetic_correlation(tree: TreePoints) -> float:
    """Cophenetic correlation: how well the heights of a tree keep the distances between rows.

        Pearson's correlation, over pairs of rows, of d(i, j) with h(i, j)

    d is the distance, and h the height of the merge that joins the pair. It says how faithful the
    tree is to the points, not whether they form clusters. Sokal and Rohlf (1962).

    Examples:
        >>> import clustergauge as cg
        >>> tree = cg.Tree([[0, 1, 1.0, 2], [2, 3, 3.5, 3]])
        >>> round(cg.cophenetic_correlation([[0], [1], [4]], tree), 4)
        0.9449
    """
    if tree.heights is None:
        raise UndefinedMeasureError(NO_HEIGHTS)
    merges, pairs = tree.dendrogram.gaps, tree.joined_pairs
    used = tree.heights[merges]
    if not (len(used) and used.min() < used.max() < math.inf):
        raise UndefinedMeasureError(
            "cophenetic_correlation is undefined unless the heights are finite and not all equal."
        )
    used = (used - used.min()) / (used.max() - used.min())
    heights = np.zeros(len(tree.heights))
    heights[merges] = used - np.average(used, weights=pairs)
    total, squares, products = tree.distance_sums(heights)
    spread = squares - total**2 / pairs.sum()
    if spread <= 1e-28 * pairs.sum() + 1e-14 * squares:  # no more than rounding leaves
        raise UndefinedMeasureError("cophenetic_correlation is undefined: all distances are equal.")
    return float(products / math.sqrt(spread * (pairs * heights[merges] ** 2).sum()))
