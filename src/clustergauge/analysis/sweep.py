"""Fits an estimator with each setting of a grid, and ranks what it finds."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, NamedTuple, Unpack

import numpy as np

from clustergauge.analysis.fitting import (
    ParamGrid,
    Recipe,
    are_equal,
    count_rows,
    fit_input,
    fit_transform,
    graph_input,
    recipes_of,
    with_ids_of,
)
from clustergauge.analysis.order import cautions
from clustergauge.analysis.pipelines import (
    check_transformed,
    metric_for,
    name_of,
    numeric_points,
    pairs_taken,
    scored_space,
    steps_of,
)
from clustergauge.analysis.plan import Plan
from clustergauge.analysis.rank import check_ranking, choose_for_ranking, order_candidates
from clustergauge.analysis.refits import (
    TRIVIAL,
    Refitted,
    Stability,
    Trials,
    gap_scores,
    stability_scores,
)
from clustergauge.analysis.scoring import unscored
from clustergauge.errors import InputError, check_choice
from clustergauge.inputs.arrays import is_sparse_tensor
from clustergauge.inputs.graph import Graph, as_graph
from clustergauge.inputs.ids import Keyed, ids_of, without_ids
from clustergauge.inputs.joining import read_space, require_points
from clustergauge.inputs.labels import Labels, encode
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import RowOptions, row_options
from clustergauge.inputs.points import Points
from clustergauge.inputs.selection import Against, rows_of_test
from clustergauge.inputs.shapes import keyed
from clustergauge.kernels.matrices import is_sparse
from clustergauge.measures.options import Average
from clustergauge.measures.registry import (
    Better,
    Measure,
    Options,
    find_measure,
    list_measures,
    names_asked,
)
from clustergauge.messages import Note, Option
from clustergauge.results.ranking import Ranking

_BY_REFITTING = ("stability", "gap")
_ONE_CLUSTER = "one cluster"


@row_options(without=("truth_sample",))
def sweep(
    estimator: Any,
    X: Any,
    grid: ParamGrid,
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
    transformed: bool | None = None,
    tolerance: float | None = None,
    confidence: float | None = None,
    baseline: bool = False,
    seed: int | None = 0,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Ranking:
    """Fit a copy of the estimator with each setting of the grid, and rank the clusterings.

    Each candidate holds its `params` and `labels`. Options that are not listed here are those
    of `rank`.

    Args:
        estimator: An object with `get_params`, `set_params`, and either `fit_predict`, or `fit`
            and then `labels_` or `predict`. It is left as it is. Or a function `f(X, **params)`
            that returns a label for each row.
        X: What the estimator is fitted on, and the points that it is scored against. If the
            estimator's metric is "precomputed", X is scored as distances. Or a graph: a function
            gets a NetworkX or igraph graph as it is, and may return communities as sets of nodes.
            Otherwise it is passed as a sparse adjacency matrix.
        grid: The values of each parameter, as in `{"n_clusters": range(2, 9)}`, or a list of
            such mappings.
        by: A measure, "stability" or "gap".
        measures: The measures to show. These may include "stability" and "gap".
        resamples: How often each setting is fitted again for stability, and again for the gap.
        subsample: The share of the rows in each subsample, for stability.
        transformed: Where a pipeline is scored. By default, after its scalers, imputers and
            encoders, and before any step that reduces or selects. True is for the points that
            its last step sees, and False for X as given.
        seed: Also sets each `random_state` of the estimator that is None, or a function's `seed`.
    """
    recipes = recipes_of(estimator, grid)
    _check_resampling(resamples, subsample)
    check_transformed(transformed)
    names, refitted, by = _split_measures(measures, by)
    plan = Plan(
        measures=names,
        by=None if by in refitted else by,
        options=options,
        variants={"average": average, "beta": beta, "base": base},
        rules=rules,
        metric=Metric.parse(metric, metric_options),
        tolerance=tolerance,
        confidence=confidence,
        baseline=baseline,
        seed=seed,
        threads=threads,
    )
    check_ranking(plan, truth is not None, True)
    random_state = int(np.random.default_rng(seed).integers(2**31))
    named = (name for name in (*(names or ()), plan.by) if name)
    sides = {"points" if name == "all" else find_measure(name)._input.against for name in named}
    needs_points = "gap" in refitted or "points" in sides
    graph = as_graph(X)
    if names is None and not (needs_points or isinstance(graph, Graph)):
        # The default measures are those of points, unless X holds affinities.
        first = steps_of(recipes[0].model(random_state))[0]
        has_no_points = pairs_taken(first) == "affinities" and not transformed
        needs_points = not (has_no_points and (truth is not None or refitted))
        names = None if needs_points or truth is not None else []
    precomputed = plan.metric.name == "precomputed"
    if isinstance(graph, Graph):
        _check_for_graph(recipes, refitted, random_state)
        recipes = [replace(recipe, on_graph=True) for recipe in recipes]
        space, given, prepared, notes = graph, graph_input(X, graph, estimator), None, []
        X, precomputed = graph, True
    elif needs_points:
        require_points(X)
        found = _read_space(recipes, X, transformed, plan, random_state)
        recipes, plan = found.recipes, replace(plan, metric=found.metric)
        space, given, prepared, notes = found.space, found.given, found.prepared, found.notes
        precomputed &= prepared is given
    else:
        space, given, prepared, notes = None, fit_input(X, None), None, []
    points = without_ids(space)

    # Each row's number stands in for its label, so that bad input is refused before the first fit.
    numbers = np.arange(count_rows(given))
    rows = plan.line_up({"labels": with_ids_of(X, numbers)}, truth=truth, X=space)
    rows_of_test(rows)  # only for its refusals
    chosen, plan = ([], plan) if names == [] else choose_for_ranking(rows, plan, by not in refitted)
    plan = replace(plan, by=by, by_is_default=False) if by else plan

    trials = Trials(
        X=given,
        prepared=prepared,
        recipes=recipes,
        labelings=[recipe.labels(given, random_state) for recipe in recipes],
        resamples=resamples,
        subsample=subsample,
        precomputed=precomputed,
        seed=random_state,
        rules=rules,
        threads=threads,
    )
    findings, details = _refit(trials, refitted, points)
    own_rows = rows.labels.codes
    rows = replace(
        rows,
        candidates={
            name: encode(own["labels"], name).look_up(own_rows) for name, own in details.items()
        },
    )
    side: Against = "reference" if points is None else "points"
    outlines = {name: unscored(plan.task(rows, side, name), {}) for name in details if findings}
    others = [finding.as_criterion(outlines, isinstance(graph, Graph)) for finding in findings]
    ranking = order_candidates(rows, chosen, plan, _directions(chosen, refitted, plan.by), others)
    candidates = tuple(replace(each, **details[each.name]) for each in ranking.candidates)
    ranking = replace(ranking, candidates=candidates)
    return replace(ranking, notes=[*ranking.notes, *cautions(ranking, chosen), *notes])


def _check_for_graph(recipes: Sequence[Recipe], refitted: Sequence[str], random_state: int) -> None:
    if "gap" in refitted:
        raise InputError("gap needs points, not a graph. Leave it out.", code="needs_points")
    for recipe in recipes:
        if pairs_taken(first := steps_of(recipe.model(random_state))[0]) == "distances":
            raise InputError(
                f"{name_of(first)} takes distances, but a heavy edge of a graph joins nodes that "
                "are close. Pass the distances as X, or an estimator that takes affinities.",
                code="affinities_as_distances",
            )


class SweptSpace(NamedTuple):
    recipes: list[Recipe]
    given: Any  # X for the estimator
    prepared: Any  # X after the steps that make the space
    space: Any
    metric: Metric
    notes: list[str]


def _read_space(
    recipes: Sequence[Recipe], X: Any, transformed: bool | None, plan: Plan, random_state: int
) -> SweptSpace:
    """The one space in which all the settings are scored."""
    given = fit_input(X, None)
    if given is not X or len(getattr(X, "shape", ())) == 1 or is_sparse_tensor(X):
        given = fit_input(X, numeric_points(given))
    counts: dict[Hashable, int] = {}  # of the preparing steps, by `_earlier_steps_key`
    prepared, metrics, counted = None, [], []
    for recipe in recipes:
        steps = steps_of(model := recipe.model(random_state))
        if (early := _earlier_steps_key(recipe, model, steps[-1])) not in counts:
            with recipe.named_in_errors():
                own, counts[early] = scored_space(
                    steps, given, transformed, plan.metric, fit_transform
                )
            prepared = own if prepared is None else prepared
            if not (own is prepared or are_equal(own, prepared)):
                raise _several_spaces(recipes[0], recipe)
        counted.append(replace(recipe, preparing_steps=(count := counts[early])))
        metrics.append(metric_for(steps[count], plan.metric))
        if metrics[-1].name != metrics[0].name:
            raise InputError(
                f"X would be distances for only one of {recipes[0].name} and {recipe.name}. Sweep "
                "them separately, each with its own X.",
                code="several_spaces",
            )
    if prepared is given:
        space = read_space(X, metrics[0], plan.threads)
        prepared = given = fit_input(X, without_ids(space))
    else:
        space = read_space(prepared, metrics[0], plan.threads)
        ids = keyed(X, "X").ids if isinstance(X, Mapping) and not is_sparse(X) else ids_of(X)
        space = without_ids(space) if ids is None else Keyed(ids, without_ids(space))
    notes: list[str] = []
    if transformed is None and count < len(steps) - 1:
        text = f"Distances are those of X before the pipeline's {name_of(steps[count])}."
        notes.append(Note("pipeline", text))
    return SweptSpace(counted, given, prepared, space, metrics[0], notes)


def _earlier_steps_key(recipe: Recipe, model: Any, last: Any) -> Hashable:
    """Settings with the same key differ only in the pipeline's last step."""
    if model is last:
        return None
    own = tuple(f"{key}__" for key, value in model.get_params().items() if value is last)
    return tuple((k, id(v)) for k, v in recipe.params.items() if not f"{k}__".startswith(own))


def _several_spaces(first: Recipe, other: Recipe) -> InputError:
    return InputError(
        f"The pipeline makes different points for {first.name} and for {other.name}, so their "
        "scores could not be compared. To score them all on X as given, pass ",
        Option("transformed", False),
        ". Or name only measures that need no points, such as ari or stability.",
        code="several_spaces",
    )


def _refit(
    trials: Trials, asked: Sequence[str], points: Points | None
) -> tuple[list[Refitted], dict[Any, dict[str, Any]]]:
    """The criteria asked for, and by name the fields that a sweep adds to each candidate."""
    details: dict[Hashable, dict[str, Any]] = {
        recipe.name: {"params": dict(recipe.params), "labels": labels}
        for recipe, labels in zip(trials.recipes, trials.labelings, strict=True)
    }
    criteria = []
    if points is not None and "gap" in asked:
        gaps = trials.gaps(points)
        criteria.append(gap_scores(gaps))
        if len(gaps) > len(details):
            details[_ONE_CLUSTER] = {"labels": np.zeros(trials.n, int)}
    if "stability" in asked:
        found = trials.stabilities() + [TRIVIAL] * (_ONE_CLUSTER in details)
        criteria.append(stability_scores(found))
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


def _split_measures(
    names: str | Iterable[str] | None, by: str | None
) -> tuple[list[str] | None, list[str], str | None]:
    """The registry's measures, or None for the usual ones; those that need refitting; and `by`."""
    asked = [] if names is None else [names] if isinstance(names, str) else list(names)
    known = (*_BY_REFITTING, *(measure.name for measure in list_measures()))
    for name in (*asked, by) if by else asked:
        check_choice("A measure", name, (*known, "all"))
    if by is None and asked and asked[0] in _BY_REFITTING:
        by = asked[0]
    refitted = [name for name in _BY_REFITTING if name in (by, *asked)]
    asked = [name for name in asked if name not in refitted]
    if names is None or (by in refitted and not asked):
        return None if names is None else [], refitted, by
    return names_asked(asked or ([by] if by and refitted else [])), refitted, by


def _directions(
    chosen: Sequence[Measure], refitted: Sequence[str], by: str | None
) -> dict[str, Better]:
    own: dict[str, Better] = dict.fromkeys(refitted, "higher")
    if "gap" in own:
        own["gap_error"] = None
    registered = {measure.name: measure.better for measure in chosen}
    return own | registered if by in own else registered | own
