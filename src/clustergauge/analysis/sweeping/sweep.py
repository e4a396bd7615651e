"""Fits an estimator with each setting of a grid, and ranks what it finds."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from clustergauge.analysis.ranking.cautions import cautions
from clustergauge.analysis.ranking.criteria import CriterionScores, Settings
from clustergauge.analysis.ranking.entry import align_candidates
from clustergauge.analysis.ranking.order import put_in_order
from clustergauge.analysis.ranking.rank import (
    default_measures,
    plain_jobs,
    plan_measures,
    score_candidates,
)
from clustergauge.analysis.scoring import Request
from clustergauge.analysis.sweeping.fitting import Grid, recipes_of
from clustergauge.analysis.sweeping.rows import fit_input, with_ids_of
from clustergauge.analysis.sweeping.stability import TRIVIAL, Stability
from clustergauge.analysis.sweeping.trials import Trials, gap_scores, stability_scores
from clustergauge.errors import InputError, check_choice
from clustergauge.inputs.alignment import line_up, require_points
from clustergauge.inputs.job import Job
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.points import Points
from clustergauge.inputs.selection import Missing, NoiseAs, Policy
from clustergauge.measures.options import Average, gather_options
from clustergauge.measures.registry import (
    Better,
    Measure,
    Options,
    choose_measures,
    list_measures,
    names_asked,
)
from clustergauge.messages import Option
from clustergauge.results.ranking import Ranking

_BY_REFITTING = ("stability", "gap")
_ONE_CLUSTER = "one cluster"


def sweep(
    estimator: Any,
    X: Any,
    grid: Grid,
    *,
    truth: Labels = None,
    by: str | None = None,
    measures: str | Iterable[str] | None = None,
    options: Options | None = None,
    resamples: int = 20,
    subsample: float = 0.8,
    average: Average = "arithmetic",
    beta: float = 1.0,
    base: float = math.e,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    noise: Hashable = -1,
    noise_as: NoiseAs | None = None,
    truth_noise: Hashable = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    confidence: float | None = None,
    baseline: bool = False,
    seed: int | None = 0,
    threads: int | None = None,
) -> Ranking:
    """Fit a copy of the estimator with each setting of the grid, and rank the clusterings.

    Each candidate holds its `params` and `labels`. Options that are not listed here are those
    of `rank`.

    Args:
        estimator: An object with `get_params`, `set_params`, and either `fit_predict`, or `fit`
            and then `labels_` or `predict`. It is left as it is. Or a function `f(X, **params)`
            that returns a label for each row.
        X: What the estimator is fitted on, and the points that it is scored against.
        grid: The values of each parameter, as in `{"n_clusters": range(2, 9)}`, or a list of
            such mappings.
        by: A measure, "stability" or "gap".
        measures: The measures to show. These may include "stability" and "gap".
        resamples: How often each setting is fitted again for stability, and again for the gap.
        subsample: The share of the rows in each subsample, for stability.
        noise: The label of rows in no cluster. The default, -1, is scikit-learn's.
        seed: Also sets each `random_state` of the estimator that is None.
    """
    recipes = recipes_of(estimator, grid)
    _check_resampling(resamples, subsample)
    policy = Policy(
        noise, "drop" if noise_as is None else noise_as, truth_noise, missing, unmatched
    )
    distance = Metric.parse(metric, metric_options)
    precomputed = distance.name == "precomputed"
    jobs = plain_jobs(truth is not None, True, distance)
    chosen, refitted, by = _plan(measures, by, jobs)
    options = gather_options(chosen, options, average=average, beta=beta, base=base)
    request = Request(
        options=options, confidence=confidence, baseline=baseline, seed=seed, breakdown=False
    )
    settings = Settings(by, noise_as, request)
    needs_points = "gap" in refitted or any(m._input.against == "points" for m in chosen)
    points = None
    if needs_points:
        require_points(X)
        points = line_up({}, X=X, metric=distance, threads=threads).points
    rows = fit_input(X, points)
    truth = list(truth) if isinstance(truth, Iterator) else truth
    if truth is not None:  # refuses a reference that does not fit before the first fit, not after
        blank = np.zeros(rows.shape[0] if hasattr(rows, "shape") else len(rows), int)
        line_up({"X's clustering": with_ids_of(X, blank)}, truth=truth, unmatched=unmatched)

    random_state = int(np.random.default_rng(seed).integers(2**31))
    trials = Trials(
        X=rows,
        recipes=recipes,
        labelings=[recipe.labels(rows, random_state) for recipe in recipes],
        resamples=resamples,
        subsample=subsample,
        precomputed=precomputed,
        seed=random_state,
        noise=noise,
        threads=threads,
    )
    criteria, details = _refit(trials, refitted, points)
    named = {name: with_ids_of(X, own["labels"]) for name, own in details.items()}
    given = truth, X if needs_points else None, None
    aligned = align_candidates(named, Job("reference", None, *given, policy, distance, threads))
    criteria += score_candidates(aligned, chosen, settings)
    ranking = put_in_order(aligned, criteria, _directions(chosen, refitted, by), settings)
    candidates = tuple(replace(each, **details[each.name]) for each in ranking.candidates)
    ranking = replace(ranking, candidates=candidates)
    notes = [*ranking.notes, *cautions(ranking, chosen)]
    if needs_points and len(getattr(estimator, "steps", ())) > 1:
        notes.append("Distances are those of X as given, not as the pipeline transforms it.")
    return replace(ranking, notes=notes)


def _refit(
    trials: Trials, asked: Sequence[str], points: Points | None
) -> tuple[list[CriterionScores], dict[Hashable, dict[str, Any]]]:
    """The criteria asked for, and by name the fields that a sweep adds to each candidate."""
    details: dict[Hashable, dict[str, Any]] = {
        recipe.name: {"params": dict(recipe.params), "labels": labels}
        for recipe, labels in zip(trials.recipes, trials.labelings, strict=True)
    }
    criteria = []
    if points is not None and "gap" in asked:
        gaps = trials.gaps(points)
        criteria.append(gap_scores(gaps, trials.n))
        if len(gaps) > len(details):
            details[_ONE_CLUSTER] = {"labels": np.zeros(trials.n, int)}
    if "stability" in asked:
        found = trials.stabilities() + [TRIVIAL] * (_ONE_CLUSTER in details)
        criteria.append(stability_scores(found, trials.n))
        for own, each in zip(details.values(), found, strict=True):
            own["jaccard"] = each.jaccard if isinstance(each, Stability) else {}
    return criteria, details


def _check_resampling(resamples: int, subsample: float) -> None:
    if not (isinstance(resamples, Integral) and resamples >= 2):
        raise InputError(
            Option("resamples"), f" must be a whole number, 2 or more, not {resamples!r}."
        )
    if not (isinstance(subsample, Real) and 0 < subsample < 1):
        raise InputError(
            Option("subsample"), f" must lie between 0 and 1, such as 0.8, not {subsample!r}."
        )


def _plan(
    names: str | Iterable[str] | None, by: str | None, jobs: Sequence[Job]
) -> tuple[list[Measure], list[str], str]:
    """The registry's measures to score, those that need refitting, and the one that ranks."""
    default = default_measures(jobs)
    asked = default if names is None else [names] if isinstance(names, str) else list(names)
    known = (*_BY_REFITTING, *(measure.name for measure in list_measures()))
    for name in (*asked, by) if by else asked:
        check_choice("A measure", name, (*known, "all"))
    if by is None and asked and asked[0] in _BY_REFITTING:
        by = asked[0]
    refitted = [name for name in _BY_REFITTING if name in (by, *asked)]
    asked = [name for name in asked if name not in refitted]
    if by in refitted:
        return choose_measures(asked, jobs) if asked else [], refitted, by
    chosen, by = plan_measures(names_asked(asked or ([by] if by and refitted else [])), by, jobs)
    return chosen, refitted, by


def _directions(chosen: Sequence[Measure], refitted: Sequence[str], by: str) -> dict[str, Better]:
    own: dict[str, Better] = dict.fromkeys(refitted, "higher")
    if "gap" in own:
        own["gap_error"] = None
    registered = {measure.name: measure.better for measure in chosen}
    return own | registered if by in own else registered | own
