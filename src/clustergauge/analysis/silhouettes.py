"""The silhouette of each row and of each cluster."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.scoring import misplaced_share
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels, as_objects
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.selection import Missing, NoiseAs, Policy
from clustergauge.measures.registry import evaluate, find_measure
from clustergauge.measures.silhouette import cluster_silhouettes, row_silhouettes
from clustergauge.results.silhouettes import Silhouettes
from clustergauge.summaries.clustering import Clustering, summarise


def silhouettes(
    X: Any,
    labels: Labels,
    *,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    noise: Hashable = None,
    noise_as: NoiseAs = "drop",
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    weights: Any = None,
    threads: int | None = None,
) -> Silhouettes:
    """The exact silhouette of each row and each cluster. The arguments are those of `assess`."""
    policy = Policy(noise, noise_as, None, missing, unmatched)
    parsed = Metric.parse(metric, metric_options)
    return silhouettes_of(summarise(X, labels, weights, parsed, policy, threads), policy)


def silhouettes_of(clustering: Clustering, policy: Policy) -> Silhouettes:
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
        left_out=clustering.left_out,
        notes=input_notes(clustering._scored, policy),
        n=clustering.n,
        _unclustered=clustering._scored.unclustered(policy),
        _misplaced=misplaced_share(measure, clustering, clustering._scored),
    )
