"""The records for labelled neighbours and for batches, and the arguments of their measures."""

import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Unpack

import numpy as np

from clustergauge.backends.reading import read_task
from clustergauge.errors import InputError
from clustergauge.inputs.backend import require_memory
from clustergauge.inputs.joining import line_up
from clustergauge.inputs.labels import Labeling, Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import OF_REFERENCE, RowOptions, row_options
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.kernels.pool import check_threads
from clustergauge.measures.points.kind import POINTS, labelled_points
from clustergauge.measures.registry import InputKind
from clustergauge.messages import Option
from clustergauge.summaries.neighborhoods import Neighborhoods, share_search

Own = ParamSpec("Own")


@row_options(without=OF_REFERENCE, infer_noise=False)
def batched_points(
    X: Any,
    labels: Labels,
    *,
    batches: Labels,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    weights: Any = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Task:
    """The arguments of a measure of batches within labels.

    Args:
        X: The points, as a dense or sparse matrix or a data frame of numbers.
        labels: Each row's label, such as its cell type. pandas objects, dicts and groups are
            matched by id, and all else by position.
        batches: Each row's batch, such as its donor.
        metric: A metric's name, a function of two rows, or "precomputed" if `X` holds distances.
        metric_options: Keyword arguments for the metric, such as `{"p": 3}` for "minkowski".
        weights: A whole weight for each row, which equals that many copies of it.
        threads: The number of threads. It never changes a result.
    """
    inputs = {"batches": _given(batches), "weights": weights}
    distance = Metric.parse(metric, metric_options)
    return read_task("points", X, labels, rules, **inputs, metric=distance, threads=threads)


@row_options(without=OF_REFERENCE, infer_noise=False)
def batched_directions(
    X: Any,
    labels: Labels,
    *,
    batches: Labels,
    weights: Any = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Task:
    """The arguments of such a measure whose metric is fixed.

    Args:
        X: The points, as a dense or sparse matrix or a data frame of numbers.
        labels: Each row's label, such as its cell type. pandas objects, dicts and groups are
            matched by id, and all else by position.
        batches: Each row's batch, such as its donor.
        weights: A whole weight for each row, which equals that many copies of it.
        threads: The number of threads. It never changes a result.
    """
    inputs = {"batches": _given(batches), "weights": weights}
    return read_task("points", X, labels, rules, **inputs, threads=threads)


@row_options(without=("noise", "noise_as", *OF_REFERENCE), infer_noise=False)
def batches_alone(
    X: Any,
    batches: Labels,
    *,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Task:
    """The arguments of a measure of batches that needs no labels.

    Args:
        X: The points, as a dense or sparse matrix or a data frame of numbers, or their `Neighbors`.
        batches: Each row's batch, such as its donor. pandas objects, dicts and groups are matched
            by id, and all else by position.
        metric: A metric's name, a function of two rows, or "precomputed" if `X` holds distances.
        metric_options: Keyword arguments for the metric, such as `{"p": 3}` for "minkowski".
        threads: The number of threads. It never changes a result.
    """
    check_threads(threads)
    require_memory("Batches, and the rows that they describe,", X, batches)
    distance = Metric.parse(metric, metric_options)
    rows = line_up(
        {}, X=X, batches=_given(batches), options=rules, metric=distance, threads=threads
    )
    one_label = Labeling(np.zeros(len(rows), np.int64), np.zeros(1, np.int64), True)
    return Task(
        replace(rows, candidates={"labels": one_label}), "points", "labels", distance, threads
    )


def _given(batches: Labels) -> Labels:
    if batches is None:
        raise InputError(Option("batches"), " is None. It must hold each row's batch.")
    return batches


def _summary(task: Task) -> Neighborhoods:
    """All the kinds below have the same one, and so share its search."""
    if Neighborhoods not in task.summaries:
        # Weakly, or the task and its summary would keep each other's arrays alive.
        clustering = partial(POINTS.summary_of, weakref.proxy(task))
        task.summaries[Neighborhoods] = Neighborhoods(task, clustering)
    return task.summaries[Neighborhoods]  # type: ignore[no-any-return]


def _has_neighbors(task: Task) -> bool:
    return task.has_partitions and task.holds != "edges"


# Of the kinds that claim a task, the last to register a measure gives the defaults.
NEIGHBORS = InputKind(
    name="internal",
    against="points",
    needs="the points or their Neighbors",
    defaults=("neighbor_purity", "graph_connectivity"),
    read=labelled_points,
    accepts=_has_neighbors,
    claims=lambda task: False,
    build=_summary,
    describe=lambda task, summary: summary._scored,
    penalty=lambda summary: summary.chosen.withheld.penalty,
    doubts=lambda summary: summary._doubts,
    prepare=lambda summaries, needs: share_search(summaries),
    release=Neighborhoods.release,
)
# The same where a search is made or paid for anyway, so that "all" can include its measures.
NEIGHBORS_AT_HAND = replace(
    NEIGHBORS, claims=lambda task: task.holds == "neighbors" or task.rows.batches is not None
)
BATCHED_NEIGHBORS = replace(
    NEIGHBORS,
    name="batch",
    needs="batches, and the points or their Neighbors",
    defaults=("ilisi", "kbet"),
    read=batches_alone,
    accepts=lambda task: task.rows.batches is not None and _has_neighbors(task),
    claims=lambda task: True,
)
BATCHED_POINTS = replace(
    BATCHED_NEIGHBORS,
    needs="batches and the points",
    defaults=("ilisi", "kbet", "batch_silhouette", "bras", "isolated_labels"),
    read=batched_points,
    accepts=lambda task: task.rows.batches is not None and POINTS.accepts(task),
)


def kept(
    compute: Callable[Concatenate[Neighborhoods, Own], Array],
) -> Callable[Concatenate[Neighborhoods, Own], Array]:
    """Keep values on the summary. The options are left out of the key: a scoring has one set."""

    @wraps(compute)
    def recall(rows: Neighborhoods, /, *args: Own.args, **options: Own.kwargs) -> Array:
        return rows.once(compute, lambda: compute(rows, *args, **options))

    return recall
