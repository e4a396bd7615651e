"""The record for labelled points, and the decorator that registers a measure of them."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, Concatenate, ParamSpec, Protocol, cast

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.alignment import is_shape
from clustergauge.inputs.backend import backend_of
from clustergauge.inputs.job import Job
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.selection import Missing, NoiseAs, Policy
from clustergauge.measures.decorators import measure
from clustergauge.measures.points.shuffles import shuffled_clusterings
from clustergauge.measures.registry import InputKind, Measure, Options, evaluate
from clustergauge.measures.uncertainty import Influence, PairedInfluence
from clustergauge.summaries.clustering import Clustering, share_distances, summarise

Own = ParamSpec("Own")


def labelled_points(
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
) -> Job:
    """The arguments of an internal measure.

    Args:
        X: The points, as a dense or sparse matrix or a data frame of numbers. The metrics
            "gower" and "hamming" take text and categories too.
        labels: Each row's cluster. pandas objects, dicts and groups are matched by id, and all
            else by position.
        metric: A metric's name, a function of two rows, or "precomputed" if `X` holds
            distances. Measures of centroids are always Euclidean.
        metric_options: Keyword arguments for the metric, such as `{"p": 3}` for "minkowski".
        noise: The label of rows that are in no cluster, such as -1.
        noise_as: "drop" leaves those rows out, "singletons" gives each a cluster of its own,
            and "cluster" keeps them together. "penalize" leaves them out of all distances, but
            counts each as 0 in the silhouette's mean.
        missing: "drop" leaves out rows that lack a label or a feature; by default they are an
            error.
        unmatched: For an id that one side lacks. "drop" leaves the row out. "singletons" gives a
            point without a label a cluster of its own, and leaves out a label without a point.
        weights: A weight for each row. A whole weight equals that many copies of the row.
        threads: The number of threads. It never changes a result.
    """
    policy = Policy(noise, noise_as, None, missing, unmatched)
    parsed = Metric.parse(metric, metric_options)
    return Job(
        "points", labels, X=X, weights=weights, policy=policy, metric=parsed, threads=threads
    )


def _clustering_of(job: Job) -> Clustering:
    if job.batches is None or job.X is None or backend_of(job.X, job.labels, job.weights):
        return summarise(job.X, job.labels, job.weights, job.metric, job.policy, job.threads)
    # A row that lacks a batch is left out for every measure alike.
    chosen, points = job.aligned.select(job.aligned.predictions["labels"], job.policy)
    return Clustering.of(points, chosen, job.metric, job.threads)


def _share_passes(clusterings: Sequence[Clustering], needs: set[str]) -> None:
    # A pass over all pairs yields the rest too, so whatever may need one goes first.
    for each in clusterings:
        if each.k > 1 and "all pairs" in needs and needs & {"silhouettes", "extremes"}:
            _ = each.profile
        elif each.k > 1 and needs >= {"silhouettes", "extremes"}:
            _ = each.extremes
    if "silhouettes" in needs and len(clusterings) > 1:
        share_distances(list(clusterings))


def _influence(
    measure: Measure, clustering: Clustering, options: Options, seed: int | None, **sample: Any
) -> Influence:
    if measure._traits.influence is None:
        raise UndefinedMeasureError(
            "Among the measures of points, only the silhouette has a known sampling error."
        )
    return measure._traits.influence(clustering, seed, **sample)


def _paired_influence(
    measure: Measure, first: Job, second: Job, options: Options, seed: int | None
) -> Iterator[PairedInfluence]:
    """Rows that one side leaves out as noise have no influence on it."""
    pair = [POINTS.summary_of(job) for job in (first, second)]
    difference = evaluate(measure, pair[0], options) - evaluate(measure, pair[1], options)
    copies = np.ones(len(first.labels), np.int64) if first.weights is None else first.weights.values
    clusters = max(each.k for each in pair)
    for rough in (True, False):
        values = np.zeros(len(copies))
        for sign, each in zip((1, -1), pair, strict=True):
            own = _influence(measure, each, options, seed, clusters=clusters, rough=rough)
            rows = each.in_memory("A paired test")
            entries = slice(None) if rows.positions is None else rows.positions
            values[entries] += sign * own.values[: len(rows.codes)]
        yield PairedInfluence(difference, values, copies)


POINTS = InputKind(
    name="internal",
    against="points",
    needs="the points",
    defaults=("silhouette", "calinski_harabasz", "davies_bouldin"),
    read=labelled_points,
    accepts=lambda job: job.has_partitions and not is_shape(job.X),
    build=_clustering_of,
    describe=lambda job, clustering: clustering._scored,
    doubts=lambda clustering: clustering._doubts,
    prepare=_share_passes,
    release=Clustering.release,
    influence=_influence,
    paired=_paired_influence,
    shuffles=shuffled_clusterings,
)


class InternalFunction(Protocol[Own]):
    def __call__(
        self,
        X: Any,
        labels: Labels,
        metric: MetricName = "euclidean",
        metric_options: Mapping[str, Any] | None = None,
        noise: Hashable = None,
        noise_as: NoiseAs = "drop",
        missing: Missing = "raise",
        unmatched: Unmatched = "raise",
        weights: Any = None,
        threads: int | None = None,
        *args: Own.args,
        **options: Own.kwargs,
    ) -> float: ...


def internal(
    **facts: Any,
) -> Callable[[Callable[Concatenate[Clustering, Own], float]], InternalFunction[Own]]:
    """Register a function of a clustering, with the facts that `measure` takes."""
    return cast(Any, measure(POINTS, **facts))  # type: ignore[no-any-return]
