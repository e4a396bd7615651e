"""Ranks many clusterings of the same rows."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from clustergauge.analysis.notes import NOISE_AS_CLUSTER
from clustergauge.analysis.ranking.candidates import AlignedCandidates
from clustergauge.analysis.ranking.cautions import cautions
from clustergauge.analysis.ranking.criteria import (
    CriterionScores,
    Settings,
    against_each_other,
    against_points,
    against_reference,
    keeping_noise,
)
from clustergauge.analysis.ranking.entry import align_candidates, by_name, role_of
from clustergauge.analysis.ranking.on_graph import against_graph
from clustergauge.analysis.ranking.order import put_in_order
from clustergauge.analysis.ranking.penalty import with_penalty
from clustergauge.analysis.scoring import Request
from clustergauge.errors import InputError
from clustergauge.inputs.graph import as_graph
from clustergauge.inputs.job import Job, TruthSample
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.selection import Missing, NoiseAs, Policy, noise_in_any
from clustergauge.inputs.shapes import read_shapes
from clustergauge.measures.options import Average, gather_options
from clustergauge.measures.registry import (
    Measure,
    Options,
    choose_measures,
    find_measure,
    form_for,
    leading_kinds,
    names_asked,
)
from clustergauge.messages import Option
from clustergauge.results.context import with_context
from clustergauge.results.ranking import Ranking

Criterion = Callable[[AlignedCandidates, Sequence[Measure], Settings], CriterionScores]


def rank(
    candidates: Mapping[Any, Labels] | Any,
    *,
    truth: Labels = None,
    X: Any = None,
    by: str | None = None,
    measures: str | Iterable[str] | None = None,
    options: Options | None = None,
    average: Average = "arithmetic",
    beta: float = 1.0,
    base: float = math.e,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    noise: Hashable = None,
    noise_as: NoiseAs | None = None,
    truth_noise: Hashable = None,
    truth_sample: TruthSample | None = None,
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
        X: The points, or a graph.
        by: The measure that orders them. By default the first of `measures`: `ari`, or with
            only the points `silhouette`, or with only a graph `modularity`.
        measures: The measures to show, or "all". By default, a short list.
        noise: The candidates' label for rows that are in no cluster, such as -1.
        noise_as: By default "singletons", but "drop" against points that are not a graph. Here
            "drop" sets aside the candidates that are mostly noise, and keeps the rows that all
            others cluster. "penalize" scores each against the points on its own clustered rows,
            with its noise at silhouette 0, and otherwise means "singletons".
        confidence: The level of the paired tests, 0.95 by default. Giving it adds intervals.

    Examples:
        >>> import clustergauge as cg
        >>> runs = {"two": [0, 0, 1, 1], "three": [0, 1, 2, 2]}
        >>> cg.rank(runs, truth=["a", "a", "b", "b"]).best.name
        'two'
    """
    named, X = by_name(candidates), as_graph(X)
    policy = Policy(
        noise, "drop" if noise_as is None else noise_as, truth_noise, missing, unmatched
    )
    if X is None and noise_as == "penalize":
        raise InputError(
            Option("noise_as", "penalize"),
            " is for scores against the points. Without them, pass ",
            Option("noise_as", "singletons"),
            ".",
        )
    if truth is None and X is None and len(named) < 2:
        raise InputError(
            "One candidate has nothing to be ranked against. Pass ",
            Option("truth"),
            " or ",
            Option("X"),
            ".",
        )
    asked, distance = names_asked(measures), Metric.parse(metric, metric_options)
    request = Request(confidence=confidence, baseline=baseline, seed=seed, breakdown=False)
    truth, *labelings = read_shapes(
        {"truth": truth, **{role_of(k): v for k, v in named.items()}}, X
    ).values()
    if truth is None and truth_sample is not None:
        raise InputError(
            Option("truth_sample"), " needs reference labels. Pass ", Option("truth"), "."
        )
    template = Job(
        "reference", None, truth, X, weights, policy, distance, threads, None, truth_sample
    )
    sides = plain_jobs(truth is not None, X is not None, distance)
    truths = {"reference": truth, "points": None}
    jobs = [
        replace(template, against=side.against, labels=each, truth=truths[side.against])
        for side in sides
        for each in labelings
    ]
    chosen, by = plan_measures(asked, by, jobs)
    options = gather_options(chosen, options, average=average, beta=beta, base=base)
    settings = Settings(by, noise_as, replace(request, options=options))
    criteria, named = [], dict(zip(named, labelings, strict=True))
    # The ranking measure's rows come last, and are the ones that the result describes.
    leader = next(measure for measure in chosen if measure.name == by)
    for outer in (not leader._input.outer, leader._input.outer):
        if own := [measure for measure in chosen if measure._input.outer == outer]:
            aligned = align_candidates(named, template, outer)
            criteria += score_candidates(aligned, own, settings)
    directions = {measure.name: measure.better for measure in chosen}
    caveats = dict.fromkeys(note for m in chosen for job in jobs for note in m._input.caveats(job))
    ranking = put_in_order(aligned, criteria, directions, settings)
    return with_context(
        ranking, notes=[*cautions(ranking, chosen), *caveats, *_noise_notes(aligned)]
    )


def plain_jobs(has_truth: bool, has_points: bool, metric: Metric) -> list[Job]:
    """Stand-ins for labelings yet to come, for which measures can be planned."""
    jobs = [Job("reference", None, [] if has_truth else None, metric=metric)] * (
        has_truth or not has_points
    )
    return jobs + [Job("points", None, metric=metric)] * has_points


def default_measures(jobs: Sequence[Job]) -> list[str]:
    """For plain labels, fewer than `compare` and `assess` show, since each is a column."""
    names: list[str] = []
    for kind in leading_kinds(jobs):
        if kind.claims is not None:
            names += kind.defaults
        elif kind.against == "reference":
            names += ["ari", "ami"] if jobs[0].truth is None else ["ari", "ami", "nmi"]
        else:
            lacks_centroids = jobs[0].metric.name in ("precomputed", "gower")
            names += kind.defaults[: 1 if lacks_centroids else None]
    return names


def plan_measures(
    asked: Sequence[str] | None, by: str | None, jobs: Sequence[Job]
) -> tuple[list[Measure], str]:
    """The measures to score, and the name of the one among them that ranks."""
    chosen = choose_measures(asked or default_measures(jobs), jobs)
    if by is None:
        preferred = choose_measures(default_measures(jobs), jobs) if asked == ["all"] else chosen
        by = next((measure for measure in preferred if measure.better), chosen[0]).name
    leader = form_for(find_measure(by).name, jobs)
    if leader.better is None:
        raise InputError(
            f"{by} describes the data and ranks nothing. Name another with ", Option("by"), "."
        )
    return chosen if any(each.name == by for each in chosen) else [leader, *chosen], by


def score_candidates(
    candidates: AlignedCandidates, measures: Sequence[Measure], settings: Settings
) -> list[CriterionScores]:
    shares: dict[Criterion, list[Measure]] = {}
    for measure in measures:
        shares.setdefault(_criterion(measure, candidates, settings), []).append(measure)
    return [criterion(candidates, own, settings) for criterion, own in shares.items()]


def _criterion(measure: Measure, candidates: AlignedCandidates, settings: Settings) -> Criterion:
    if measure._input.against == "reference":
        return against_each_other if candidates.rows.truth is None else against_reference
    if measure.kind == "graph":
        return against_graph
    if measure._traits.noise == "zero":
        return keeping_noise
    return with_penalty if settings.noise_as == "penalize" else against_points


def _noise_notes(candidates: AlignedCandidates) -> list[str]:
    if candidates.noise is not None:
        found = noise_in_any(candidates.labelings, candidates.noise).any()
        return [] if found else [f"No row has the noise label {candidates.noise!r}."]
    is_likely = any(noise_in_any(candidates.labelings, label).any() for label in (-1, "-1"))
    return [NOISE_AS_CLUSTER] if is_likely else []
