"""`compare`, `assess` and `silhouettes`: one clustering against its reference or its points."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from clustergauge.analysis.embeddings import score_batches
from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.plan import Plan
from clustergauge.analysis.scoring import estimate, misplaced_share, score_task
from clustergauge.inputs.arrays import require_memory
from clustergauge.inputs.labels import Labels, as_objects
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import OF_REFERENCE, RowOptions, row_options
from clustergauge.inputs.task import Task
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.measures.options import Average
from clustergauge.measures.points.clustering import Clustering, summarise
from clustergauge.measures.points.silhouette import cluster_silhouettes, row_silhouettes
from clustergauge.measures.registry import Options, evaluate, find_measure, names_asked
from clustergauge.messages import Note
from clustergauge.results.result import row_fields
from clustergauge.results.scores import Scores, Silhouettes


@row_options()
def compare(
    truth: Labels | Contingency,
    pred: Labels = None,
    *,
    measures: str | Iterable[str] | None = None,
    options: Options | None = None,
    average: Average = "arithmetic",
    beta: float = 1.0,
    base: float = math.e,
    weights: Any = None,
    segments: Labels = None,
    blocks: Labels = None,
    confidence: float | None = None,
    baseline: bool = False,
    seed: int | None = 0,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Scores:
    """Score a clustering against reference labels. The rows are read once for all measures.

    Either side may be a list, an array, a column, a dict or `Groups`. The default measures follow
    the input: overlapping `Groups`, soft `Memberships` and a `Tree` of predictions have their own.

    Args:
        truth: The reference labels, or a `Contingency` that stands for both labelings.
        pred: The predicted labels. pandas Series, dicts and groups are matched by id, and all
            else by position.
        measures: Names from `list_measures`, or "all". By default, a short list.
        options: Keywords for the measures that have them, such as `{"beta": 2}`.
        average: The mean of the two entropies that `nmi` and `ami` divide by.
        beta: The weight of completeness in `v_measure`.
        base: The base of logarithms: 2 gives bits.
        weights: A weight for each row. A whole weight equals that many copies of the row.
        segments: Each row's day, country or other segment. The rows of each are then also scored
            by themselves, in `by_segment`.
        blocks: Each row's donor, slide or other unit that was sampled whole. The `intervals` then
            allow for the rows of a block being alike.
        confidence: The level of the `intervals` to add, such as 0.95.
        baseline: Whether to add what shuffled and trivial labelings score, with p-values.
        seed: The seed of anything random. The same seed gives the same result.
        threads: The number of threads. It never changes a result.

    Examples:
        >>> import clustergauge as cg
        >>> scores = cg.compare(["a", "a", "b", "c"], [0, 0, 1, 1])
        >>> round(scores["ari"], 4)
        0.5714
    """
    plan = Plan(
        measures=names_asked(measures, "reference"),
        options=options,
        variants={"average": average, "beta": beta, "base": base},
        rules=rules,
        confidence=confidence,
        baseline=baseline,
        seed=seed,
        threads=threads,
    )
    task = plan.read("reference", truth, pred, weights, segments=segments, blocks=blocks)
    return score_task(task, plan)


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
    scale: bool = False,
    weights: Any = None,
    segments: Labels = None,
    blocks: Labels = None,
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
            `ilisi` and `kbet` need no labels, so for those `labels` may be None.
        measures: Names from `list_measures`, or "all". By default, a short list.
        options: Keywords for the measures that have them.
        metric: A metric's name, a function of two rows, or "precomputed" if `X` holds
            distances. "gower" takes numbers and categories together. Measures of centroids are
            always Euclidean.
        metric_options: Keyword arguments for the metric, such as `{"p": 3}` for "minkowski".
        scale: Whether to give each feature mean 0 and variance 1 first, over the rows scored.
        weights: A weight for each row. A whole weight equals that many copies of the row.
        segments: Each row's day, country or other segment. The rows of each are then also scored
            by themselves, in `by_segment`.
        blocks: Each row's donor, slide or other unit that was sampled whole. The `intervals` then
            allow for the rows of a block being alike.
        tolerance: Estimate the silhouette, with an interval for the exact value that reaches no
            further than this on each side. Under a Euclidean metric, that takes time linear in
            the rows. By default it is exact.
        confidence: The level of the `intervals` to add, such as 0.95.
        baseline: Whether to add what shuffled labels score. To test for clusters, use `distinct`.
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
        scale=scale,
        tolerance=tolerance,
        confidence=confidence,
        baseline=baseline,
        seed=seed,
        threads=threads,
    )
    groupings = {"batches": batches, "segments": segments, "blocks": blocks}
    if labels is None and batches is not None:
        require_memory("The batches, and the rows that they describe,", X, batches)
        return score_batches(plan.line_up({}, X=X, weights=weights, **groupings), plan)
    return score_task(plan.read("points", X, labels, weights, **groupings), plan)


@row_options(without=OF_REFERENCE)
def silhouettes(
    X: Any,
    labels: Labels,
    *,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    scale: bool = False,
    weights: Any = None,
    tolerance: float | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Silhouettes:
    """The silhouette of each row and each cluster. The arguments are those of `assess`.

    With a `tolerance` for their mean, the rows' values are estimates too, typically within 0.005.
    """
    distance = Metric.parse(metric, metric_options)
    plan = Plan(
        rules=rules, metric=distance, scale=scale, tolerance=tolerance, seed=seed, threads=threads
    )
    task = plan.read("points", X, labels, weights)
    return silhouettes_of(summarise(task), task, plan)


def silhouettes_of(clustering: Clustering, task: Task, plan: Plan) -> Silhouettes:
    memory = clustering.in_memory("Each row's silhouette")
    measure, notes = find_measure("silhouette"), input_notes(task.rows, clustering._scored)
    if plan.tolerance is not None and memory.is_euclidean:
        estimated, _ = estimate(measure, clustering, plan)
        text = f"The silhouettes are estimated from {estimated.source}. Their mean is within "
        notes += [Note("tolerance", f"{text}{plan.tolerance:g}.")] if estimated.source else []
    elif plan.tolerance is not None:
        text = "The silhouettes are exact: only a Euclidean metric has an estimate for each row."
        notes.append(Note("tolerance", text))
    mean = evaluate(measure, clustering, {})
    found, names = row_silhouettes(clustering), clustering.names
    means = cluster_silhouettes(clustering).tolist()
    return Silhouettes(
        values=found.values,
        a=found.a,
        b=found.b,
        neighbours=names[found.neighbour],
        labels=names[memory.codes],
        rows=clustering.chosen.input_positions,
        mean=mean,
        by_cluster=dict(zip(as_objects(names), means, strict=True)),
        notes=notes,
        **row_fields(clustering._scored),
        _misplaced=misplaced_share(measure, clustering, clustering._scored),
        _column=task.labels.column,
    )
