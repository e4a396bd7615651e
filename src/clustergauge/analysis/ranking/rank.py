"""Ranks many clusterings of the same rows."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

from clustergauge.analysis.ranking.candidates import Field, noise_in_any
from clustergauge.analysis.ranking.criteria import (
    Settings,
    Verdict,
    against_each_other,
    against_points,
    against_reference,
    by_density,
)
from clustergauge.analysis.ranking.entry import by_name, enter
from clustergauge.analysis.ranking.order import put_in_order
from clustergauge.analysis.ranking.penalty import with_penalty
from clustergauge.errors import InputError
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.selection import Missing, NoiseAs, Policy
from clustergauge.measures.options import Average
from clustergauge.measures.registry import Kind, Measure, choose_measures, find_measure
from clustergauge.results.context import with_context
from clustergauge.results.ranking import Ranking


def rank(
    candidates: Mapping[Any, Labels] | Any,
    *,
    truth: Labels = None,
    X: Any = None,
    by: str | None = None,
    measures: str | Iterable[str] | None = None,
    average: Average = "arithmetic",
    beta: float = 1.0,
    base: float = math.e,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    noise: Hashable = None,
    noise_as: NoiseAs | None = None,
    truth_noise: Hashable = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    weights: Any = None,
    confidence: float | None = None,
    baseline: bool = False,
    seed: int | None = 0,
    threads: int | None = None,
) -> Ranking:
    """Rank clusterings against a reference, the points or both, all on the same rows.

    Given neither, it ranks them by how much each agrees with the others. Options that are not
    listed here are those of `compare` and `assess`.

    Args:
        candidates: A mapping from names to labelings, or a data frame with a column for each.
        truth: The reference labels.
        X: The points.
        by: The measure that orders them. By default the first of `measures`: `ari`, or with
            only the points `silhouette`.
        measures: The measures to show, or "all". By default, a short list.
        noise: The candidates' label for rows that are in no cluster, such as -1.
        noise_as: By default "singletons", but "drop" against the points. Here "drop" sets
            aside the candidates that are mostly noise, and keeps the rows that all others cluster.
            "penalize" scores each against the points on its own clustered rows, with its noise
            at silhouette 0, and against a reference means "singletons".
        confidence: The level of the paired tests, 0.95 by default. Giving it adds intervals.
    """
    named = by_name(candidates)
    policy = Policy(
        noise, "drop" if noise_as is None else noise_as, truth_noise, missing, unmatched
    )
    distance = Metric.parse(metric, metric_options)
    chosen, by = plan_measures(measures, by, truth is not None, X is not None, distance)
    if truth is None and X is None and len(named) < 2:
        raise InputError("One candidate has nothing to be ranked against. Pass truth or X.")
    if X is None and noise_as == "penalize":
        raise InputError(
            'noise_as="penalize" is for scores against the points. Without them, set noise_as to '
            '"singletons".'
        )
    settings = Settings(
        by=by,
        options={"average": average, "beta": beta, "base": base},
        metric=distance,
        noise_as=noise_as,
        confidence=confidence,
        baseline=baseline,
        seed=seed,
        threads=threads,
    )
    field = enter(named, truth, X, weights, policy, distance, threads)
    directions = {measure.name: measure.better for measure in chosen}
    ranking = put_in_order(field, judge(field, chosen, settings), directions, settings)
    return with_context(ranking, notes=_noise_notes(field))


def default_measures(has_truth: bool, has_points: bool, precomputed: bool = False) -> list[str]:
    external = ["ari", "ami", "nmi"] if has_truth else [] if has_points else ["ari", "ami"]
    internal = ["silhouette"] + ([] if precomputed else ["calinski_harabasz", "davies_bouldin"])
    return external + (internal if has_points else [])


def plan_measures(
    names: str | Iterable[str] | None,
    by: str | None,
    has_truth: bool,
    has_points: bool,
    metric: Metric,
) -> tuple[list[Measure], str]:
    """The measures to score, and the name of the one among them that ranks."""
    asked = None if names is None else [names] if isinstance(names, str) else list(names)
    chosen = usable_measures(asked, has_truth, has_points, metric)
    if by is None:
        preferred = (
            usable_measures(None, has_truth, has_points, metric) if asked == ["all"] else chosen
        )
        by = next((measure for measure in preferred if measure.better), chosen[0]).name
    if find_measure(by).better is None:
        raise InputError(f"{by} describes the data and ranks nothing. Set by to another.")
    (leader,) = usable_measures([by], has_truth, has_points, metric)
    return chosen if leader in chosen else [leader, *chosen], by


def usable_measures(
    names: list[str] | None, has_truth: bool, has_points: bool, metric: Metric
) -> list[Measure]:
    """The measures named, if the input allows them. "all" means all that it allows."""
    kind: Kind | None = "external" if not has_points else None if has_truth else "internal"
    default = default_measures(has_truth, has_points, metric.name == "precomputed")
    chosen = choose_measures(names, kind if names == ["all"] else None, default)
    for measure in chosen:
        if kind not in (None, measure.kind):
            needs = "the points" if measure.kind == "internal" else "reference labels"
            raise InputError(f"{measure.name} needs {needs}, and none were given.")
    return chosen


def judge(field: Field, measures: Sequence[Measure], settings: Settings) -> list[Verdict]:
    by_labels = against_each_other if field.rows.truth is None else against_reference
    by_distance = with_penalty if settings.noise_as == "penalize" else against_points
    shares: dict[Callable[[Field, Sequence[Measure], Settings], Verdict], list[Measure]] = {}
    for measure in measures:
        by_points = by_density if measure.family == "density" else by_distance
        shares.setdefault(by_labels if measure.kind == "external" else by_points, []).append(
            measure
        )
    return [score(field, own, settings) for score, own in shares.items()]


def _noise_notes(field: Field) -> list[str]:
    if field.noise is not None:
        found = noise_in_any(field.labelings, field.noise).any()
        return [] if found else [f"No row has the noise label {field.noise!r}."]
    if any(noise_in_any(field.labelings, label).any() for label in (-1, "-1")):
        return ["The label -1 was scored as a cluster. If it marks noise, set noise to -1."]
    return []
