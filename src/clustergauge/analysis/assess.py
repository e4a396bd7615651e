"""Scores a clustering from the points alone."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from clustergauge.analysis.sampling import check_tolerance, sample_silhouette
from clustergauge.analysis.scoring import check_uncertainty, score_summary
from clustergauge.backends.memory import MemoryRows
from clustergauge.errors import InputError
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.selection import Missing, NoiseAs, Policy
from clustergauge.measures.distance import NEED_ALL_PAIRS, unpenalized_share
from clustergauge.measures.registry import choose_measures, evaluate, find_measure
from clustergauge.results.context import with_context
from clustergauge.results.scores import Interval, Scores
from clustergauge.summaries.clustering import Clustering, summarise

DEFAULT_MEASURES = ("silhouette", "calinski_harabasz", "davies_bouldin")


def assess(
    X: Any,
    labels: Labels,
    *,
    measures: str | Iterable[str] | None = None,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    noise: Hashable = None,
    noise_as: NoiseAs = "drop",
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    weights: Any = None,
    tolerance: float | None = None,
    confidence: float | None = None,
    baseline: bool = False,
    seed: int | None = 0,
    threads: int | None = None,
) -> Scores:
    """Score a clustering from its points. Measures share their centroids and distances.

    Args:
        X: The points, as a dense or sparse matrix or a data frame of numbers.
        labels: Each row's cluster. pandas objects, dicts and groups are matched by id, and all
            else by position.
        measures: Names from `list_measures`, or "all". By default, a short list.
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
        tolerance: Estimate the silhouette from a sample of rows, until its interval for the
            exact value reaches no further than this on each side. By default it is exact.
        confidence: The level of the `intervals` to add, such as 0.95.
        baseline: Whether to add what shuffled labels score, with p-values.
        seed: The seed of anything random. The same seed gives the same result.
        threads: The number of threads. It never changes a result.
    """
    chosen = choose_measures(measures, "internal", DEFAULT_MEASURES)
    names = {measure.name for measure in chosen}
    check_uncertainty(confidence, seed)
    check_tolerance(tolerance)
    if tolerance is not None and "silhouette" not in names:
        raise InputError("tolerance applies to the silhouette alone. Add it to the measures.")
    policy = Policy(noise, noise_as, None, missing, unmatched)
    clustering = summarise(
        X, labels, weights, Metric.parse(metric, metric_options), policy, threads
    )
    estimates, notes = {}, []
    if tolerance is not None and clustering.k > 1 and clustering._whole:
        estimates["silhouette"], note = _to_tolerance(
            clustering, names, tolerance, confidence, seed
        )
        notes.append(note)
    scores = score_summary(
        clustering,
        chosen,
        {},
        policy,
        confidence=confidence,
        baseline=baseline,
        seed=seed,
        estimates=estimates,
    )
    return with_context(scores, notes=notes)


def _to_tolerance(
    clustering: Clustering,
    names: set[str],
    tolerance: float,
    confidence: float | None,
    seed: int | None,
) -> tuple[tuple[float, Interval], str]:
    rows, confidence = clustering.rows, confidence or 0.95
    if not isinstance(rows, MemoryRows):
        raise InputError("tolerance needs the points in memory. Leave it out for the exact value.")
    if not names.isdisjoint(NEED_ALL_PAIRS):
        _ = clustering.profile  # that pass has to run, and gives the exact silhouette too
    if "macro_silhouette" not in names and (
        found := sample_silhouette(rows, tolerance, confidence, seed)
    ):
        mean, (low, high, _), drawn = found
        share = unpenalized_share(clustering)
        estimate, interval = share * mean, Interval(share * low, share * high, confidence)
        note = f"The silhouette is estimated from {drawn:,} sampled rows."
        return (estimate, interval), f"{note} Its interval is for the exact value."
    exact = evaluate(find_measure("silhouette"), clustering, {})
    note = "The silhouette is exact: a sample would have saved no time."
    return (exact, Interval(exact, exact, confidence)), note
