"""The silhouette of each row and of each cluster."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.plan import Plan
from clustergauge.analysis.scoring import misplaced_share
from clustergauge.inputs.labels import Labels, as_objects
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import OF_REFERENCE, RowOptions, row_options
from clustergauge.inputs.task import Task
from clustergauge.measures.registry import evaluate, find_measure
from clustergauge.measures.silhouette import cluster_silhouettes, row_silhouettes
from clustergauge.results.result import row_fields
from clustergauge.results.silhouettes import Silhouettes
from clustergauge.summaries.clustering import Clustering, summarise


@row_options(without=OF_REFERENCE)
def silhouettes(
    X: Any,
    labels: Labels,
    *,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    weights: Any = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Silhouettes:
    """The exact silhouette of each row and each cluster. The arguments are those of `assess`."""
    plan = Plan(rules=rules, metric=Metric.parse(metric, metric_options), threads=threads)
    task = plan.read("points", X, labels, weights)
    return silhouettes_of(summarise(task), task)


def silhouettes_of(clustering: Clustering, task: Task) -> Silhouettes:
    memory = clustering.in_memory("Each row's silhouette")
    measure = find_measure("silhouette")
    mean = evaluate(measure, clustering, {})
    found, names = row_silhouettes(clustering), clustering.names
    means = cluster_silhouettes(clustering).tolist()
    return Silhouettes(
        values=found.values,
        a=found.a,
        b=found.b,
        neighbours=names[found.neighbour],
        labels=names[memory.codes],
        rows=np.arange(len(memory.codes)) if memory.positions is None else memory.positions,
        mean=mean,
        by_cluster=dict(zip(as_objects(names), means, strict=True)),
        notes=input_notes(task.rows, clustering._scored),
        **row_fields(clustering._scored),
        _misplaced=misplaced_share(measure, clustering, clustering._scored),
    )
