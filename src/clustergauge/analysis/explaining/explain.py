"""Finds what went wrong in a clustering, what its clusters are, or what changed."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, Literal, Unpack, overload

from clustergauge.analysis.explaining.changes import explain_changes
from clustergauge.analysis.explaining.clusters import explain_graph, explain_points
from clustergauge.analysis.explaining.labelings import (
    explain_groups,
    explain_labelings,
    explain_sample,
)
from clustergauge.analysis.explaining.pairs import explain_labelled_pairs, explain_links
from clustergauge.analysis.plan import Plan
from clustergauge.errors import InputError
from clustergauge.inputs.arrays import require_memory
from clustergauge.inputs.gaps import has_labelled_pairs
from clustergauge.inputs.graph import Graph, as_graph
from clustergauge.inputs.groups import Groups
from clustergauge.inputs.joining import require_points
from clustergauge.inputs.labelled_pairs import LabelledPairs
from clustergauge.inputs.labels import Labels, is_graph
from clustergauge.inputs.links import Links
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import RowOptions, refuse_options_of_reference, row_options
from clustergauge.inputs.task import Task
from clustergauge.measures.groups.summary import has_overlap
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.messages import Option
from clustergauge.results.changes import ChangeExplanation
from clustergauge.results.cluster_explanation import (
    GraphExplanation,
    GroupsExplanation,
    PointsExplanation,
)
from clustergauge.results.explanation import Explanation
from clustergauge.results.pair_explanation import LinksExplanation, PairsExplanation
from clustergauge.results.result import ListResult


@overload
def explain(
    truth: Labels | Contingency,
    pred: Labels = None,
    *,
    changes: Literal[True],
    ids: Any = None,
    top: int = 10,
    weights: Any = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> ChangeExplanation: ...
@overload
def explain(
    truth: LabelledPairs,
    pred: Labels,
    *,
    top: int = 10,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> PairsExplanation: ...
@overload
def explain(
    *,
    X: Links,
    labels: Labels,
    top: int = 10,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> LinksExplanation: ...
@overload
def explain(
    truth: Groups,
    pred: Labels,
    *,
    changes: Literal[False] = False,
    ids: Any = None,
    top: int = 10,
    weights: Any = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Explanation | GroupsExplanation: ...
@overload
def explain(
    truth: Labels,
    pred: Groups,
    *,
    changes: Literal[False] = False,
    ids: Any = None,
    top: int = 10,
    weights: Any = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Explanation | GroupsExplanation: ...
@overload
def explain(
    truth: Labels | Contingency,
    pred: Labels = None,
    *,
    changes: bool = False,
    ids: Any = None,
    top: int = 10,
    weights: Any = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Explanation: ...
@overload
def explain(
    *,
    X: Graph,
    labels: Labels,
    ids: Any = None,
    top: int = 10,
    seed: int | None = 0,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> GraphExplanation: ...
@overload
def explain(
    *,
    X: Any,
    labels: Labels,
    ids: Any = None,
    feature_names: Iterable[Any] | None = None,
    top: int = 10,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    scale: bool = False,
    weights: Any = None,
    tolerance: float | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> PointsExplanation: ...
@row_options()
def explain(
    truth: Labels | Contingency = None,
    pred: Labels = None,
    *,
    X: Any = None,
    labels: Labels = None,
    changes: bool = False,
    ids: Any = None,
    feature_names: Iterable[Any] | None = None,
    top: int = 10,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    scale: bool = False,
    weights: Any = None,
    tolerance: float | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> ListResult:
    """Find what went wrong: `explain(truth, pred)`, or from points `explain(X=X, labels=labels)`.

    From points, it also says what sets each cluster apart, and which rows are typical of it.
    If groups overlap, the result is a `GroupsExplanation`, which names groups and no rows.
    Against `LabelledPairs`, it lists the wrong pairs. From `Links` as X, it ranks the clusters by
    how likely they are false merges. With `truth_sample`, the result is a `SampleExplanation`.
    Options that are not listed here are those of `compare` and `assess`.

    Args:
        truth: The reference or the earlier run, or a `Contingency` that stands for both labelings.
        pred: The predicted labels, or the later run.
        X: The points, a graph or a matcher's `Links`, if there is no reference.
        labels: The cluster of each point or node.
        changes: Whether neither labeling is the truth. The result then speaks of before and after,
            and has each cluster's share, status and stable id, and the rows of one side only.
        ids: A name for each row. By default its id in the inputs, or else its position from 0.
        feature_names: A name for each column of X, such as the terms of a TF-IDF matrix. By
            default a data frame's own, or else the positions from 0.
        top: How many entries of each list are printed.
    """
    distance = Metric.parse(metric, metric_options)
    plan = Plan(
        rules=rules, metric=distance, scale=scale, tolerance=tolerance, seed=seed, threads=threads
    )
    if not (isinstance(top, Integral) and top >= 1):
        raise InputError(Option("top"), f" must be a whole number, 1 or more, not {top!r}.")
    if isinstance(truth, Graph) or is_graph(truth):
        raise InputError("A graph stands in place of points: pass explain(X=graph, labels=labels).")
    if changes and X is not None:
        raise InputError(
            Option("changes", True), " is for two labelings. Leave out ", Option("X"), "."
        )
    for name, value in (
        ("feature_names", feature_names),
        ("tolerance", tolerance),
        ("scale", scale or None),
    ):
        if value is not None and (X is None or isinstance(as_graph(X), Graph | Links)):
            raise InputError(Option(name), " needs points, as in explain(X=X, labels=labels).")
    if truth is not None and X is None and labels is None:
        task = plan.read("reference", truth, pred, weights)
        return explain_changes(task, ids, top) if changes else explain_pair(task, ids, top)
    if isinstance(X, Links) and labels is not None and truth is pred is None:
        refuse_options_of_reference(rules)
        return explain_links(plan.read("reference", X._as_records(), labels, weights), top)
    if X is not None and labels is not None and truth is pred is None:
        refuse_options_of_reference(rules)
        require_memory("For explain, X and its labels", X, labels, weights)
        task = plan.read("points", X, labels, weights)
        if task.holds == "edges":
            return explain_graph(task, plan, ids, top)
        require_points(task.rows.space)
        return explain_points(task, plan, ids, top, X, feature_names)
    raise InputError(
        "explain takes either two labelings, as in explain(truth, pred), or points and their "
        "labels, as in explain(X=X, labels=labels)."
    )


def explain_pair(task: Task, ids: Any, top: int) -> ListResult:
    if has_labelled_pairs(task.rows):
        return explain_labelled_pairs(task, top)
    if task.is_sample:
        return explain_sample(task, ids, top)
    return explain_groups(task, top) if has_overlap(task) else explain_labelings(task, ids, top)
