"""Scores a clustering from the points alone."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from clustergauge.analysis.plan import Plan
from clustergauge.analysis.scoring import score_task
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import OF_REFERENCE, RowOptions, row_options
from clustergauge.measures.registry import Options, names_asked
from clustergauge.results.scores import Scores


@row_options(without=OF_REFERENCE)
def assess(
    X: Any,
    labels: Labels,
    *,
    batches: Labels = None,
    measures: str | Iterable[str] | None = None,
    options: Options | None = None,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    weights: Any = None,
    tolerance: float | None = None,
    confidence: float | None = None,
    baseline: bool = False,
    seed: int | None = 0,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Scores:
    """Score a clustering from its points. Measures share their centroids and distances.

    The default measures follow the input: a graph, `Neighbors`, `Memberships`, a `Tree` and
    `batches` each have their own.

    Args:
        X: The points, as a dense or sparse matrix or a data frame; or a graph, or `Neighbors`.
        labels: Each row's cluster, or `Memberships`, or a `Tree`. pandas objects, dicts and groups
            are matched by id, and all else by position.
        batches: Each row's batch, such as its donor, for the measures of how well batches mix.
        measures: Names from `list_measures`, or "all". By default, a short list.
        options: Keywords for the measures that have them.
        metric: A metric's name, a function of two rows, or "precomputed" if `X` holds
            distances. "gower" takes numbers and categories together. Measures of centroids are
            always Euclidean.
        metric_options: Keyword arguments for the metric, such as `{"p": 3}` for "minkowski".
        weights: A weight for each row. A whole weight equals that many copies of the row.
        tolerance: Estimate the silhouette from a sample of rows, until its interval for the
            exact value reaches no further than this on each side. By default it is exact.
        confidence: The level of the `intervals` to add, such as 0.95.
        baseline: Whether to add what shuffled labels score, with p-values.
        seed: The seed of anything random. The same seed gives the same result.
        threads: The number of threads. It never changes a result.

    Examples:
        >>> import clustergauge as cg
        >>> scores = cg.assess([[0], [1], [4], [5]], [0, 0, 1, 1])
        >>> round(scores["silhouette"], 3)
        0.746
    """
    plan = Plan(
        measures=names_asked(measures, "points"),
        options=options,
        rules=rules,
        metric=Metric.parse(metric, metric_options),
        tolerance=tolerance,
        confidence=confidence,
        baseline=baseline,
        seed=seed,
        threads=threads,
    )
    return score_task(plan.read("points", X, labels, weights, batches), plan)
