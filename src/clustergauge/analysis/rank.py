"""Ranks many clusterings of the same rows."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from clustergauge.analysis.criteria import Criterion, score_candidates
from clustergauge.analysis.distinct import distinct_if_quick
from clustergauge.analysis.order import cautions, put_in_order
from clustergauge.analysis.plan import Plan
from clustergauge.errors import InputError
from clustergauge.inputs.gaps import is_sample
from clustergauge.inputs.labels import Labels, library_of
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import RowOptions, refuse_options_of_reference, row_options
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import Against, uneven_outcomes
from clustergauge.inputs.task import Task
from clustergauge.measures.neighbors import cohesion
from clustergauge.measures.options import Average
from clustergauge.measures.registry import (
    DEFAULTS,
    Better,
    Measure,
    Options,
    choose_measures,
    find_measure,
    form_for,
    leading_kinds,
    names_asked,
    require_side,
    volunteers,
)
from clustergauge.messages import Note, Option
from clustergauge.results.ranking import Ranking
from clustergauge.results.result import with_notes
from clustergauge.results.wording import listing

_SILHOUETTE_OF_PIECES = 0.6  # about the most that a cloud or a curve gets by being cut small
_LEAST_COHESION = 0.2  # under this, most clusters are in pieces, and they all score 0 alike
_MOST_EXACT_ROWS = 20_000  # for the silhouette of a default ranking


@row_options()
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
    scale: bool = False,
    weights: Any = None,
    blocks: Labels = None,
    tolerance: float | None = None,
    confidence: float | None = None,
    baseline: bool = False,
    seed: int | None = 0,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Ranking:
    """Rank clusterings against a reference, the points or both.

    Each gets the scores that `compare` and `assess` would give it. Given neither a reference nor
    points, it ranks them by how much each agrees with the others. Against the points or a graph,
    it also tests whether the winner's clusters are distinct.

    Args:
        candidates: A mapping from names to labelings, or a data frame with a column for each.
        truth: The reference labels.
        X: The points, or a graph.
        by: The measure that orders them. By default the first of `measures`: `ari`, or with
            only the points `cohesion`, or with only a graph `map_equation`. Where `cohesion`
            cannot judge the candidates, as with very small clusters, it is `silhouette`.
        measures: The measures to show, or "all". By default, a short list.
        scale: Whether to give each feature mean 0 and variance 1 first. All candidates share that.
        blocks: Each row's donor, slide or other unit that was sampled whole. The paired tests and
            intervals then allow for the rows of a block being alike.
        tolerance: Estimate the silhouettes to within this, as `assess` does. By default they are
            exact, unless over 20,000 rows are ranked with the default measures.
        confidence: The level of the paired tests, 0.95 by default. Giving it adds intervals.

    Examples:
        >>> import clustergauge as cg
        >>> runs = {"two": [0, 0, 1, 1], "three": [0, 1, 2, 2]}
        >>> cg.rank(runs, truth=["a", "a", "b", "b"]).best.name
        'two'
    """
    plan = Plan(
        measures=names_asked(measures),
        by=by,
        options=options,
        variants={"average": average, "beta": beta, "base": base},
        rules=rules,
        metric=Metric.parse(metric, metric_options),
        scale=scale,
        tolerance=tolerance,
        confidence=confidence,
        baseline=baseline,
        seed=seed,
        threads=threads,
    )
    check_ranking(plan, truth is not None, X is not None)
    rows = plan.line_up(by_name(candidates), truth=truth, X=X, weights=weights, blocks=blocks)
    return rank_rows(rows, plan)


def check_ranking(plan: Plan, has_truth: bool, has_space: bool) -> None:
    """Refuse what would fail on any kind of input, before that is read."""
    if not has_truth:
        refuse_options_of_reference(plan.rules)
    for name in (*(plan.measures or ()), plan.by):
        if name is not None and name not in ("all", DEFAULTS):
            require_side(name, _sides(has_truth, has_space))
    if plan.by is not None and find_measure(plan.by).better is None:
        raise _ranks_nothing_error(plan.by)


def rank_rows(rows: Rows, plan: Plan) -> Ranking:
    if rows.truth is None and rows.space is None and len(rows.candidates) < 2:
        raise InputError(
            "One candidate has nothing to be ranked against. Pass ",
            Option("truth"),
            " or ",
            Option("X"),
            ".",
        )
    chosen, plan = choose_for_ranking(rows, plan)
    directions = {measure.name: measure.better for measure in chosen}
    ranking = order_candidates(rows, chosen, plan, directions)
    return with_notes(ranking, *cautions(ranking, chosen))


def order_candidates(
    rows: Rows,
    measures: Sequence[Measure],
    plan: Plan,
    directions: Mapping[str, Better],
    others: Sequence[Criterion] = (),
) -> Ranking:
    """`others` are criteria that have been scored already."""
    inflated = [measure for measure in measures if measure._rewards_singletons]
    sides = {measure._input.against for measure in inflated}
    uneven = {side for side in sides if "singletons" in uneven_outcomes(rows, side)}
    unranked = [measure.name for measure in inflated if measure._input.against in uneven]
    cause = (
        "The candidates withhold different rows, and each such row is a cluster of its own, "
        "which inflates"
    )
    if plan.by in unranked:
        raise InputError(
            f"{cause} {plan.by}. Rank by a measure that singletons do not raise, such as ",
            Option("by", "pair_f1" if is_sample(rows) else "ari"),
            ".",
            code="inflated_by_singletons",
        )
    criteria, notes = [*others, *score_candidates(rows, measures, plan)], list[str]()
    if plan.by_is_default and plan.by == "cohesion" and (limit := _why_not_cohesion(criteria)):
        plan = replace(plan, by="silhouette")
        notes.append(Note("ranked_by_silhouette", f"The silhouette ranks them, since {limit}."))
    if unranked:
        notes.append(
            Note("unranked", f"{cause} {listing(unranked)}. Such measures pick no winner.")
        )
    ranking = put_in_order(criteria, directions, plan, unranked)
    found = None
    if ranking.best is not None and ranking.against in ("points", "graph"):
        found = distinct_if_quick(plan.task(rows, "points", ranking.best.name), plan.seed)
    return replace(ranking, distinct=found, notes=[*ranking.notes, *notes])


def _why_not_cohesion(criteria: Sequence[Criterion]) -> str:
    """Why cohesion cannot rank these candidates, or "" if it can."""
    scores = next(each for each in criteria if "cohesion" in each.measures).scores.values()
    if not (scored := [each for each in scores if not math.isnan(each["silhouette"])]):
        return ""
    best = max(each["cohesion"] for each in scored)
    if not best >= _LEAST_COHESION:
        return f"no candidate has a cohesion of {_LEAST_COHESION} or more"
    rival = max(scored, key=lambda each: each["silhouette"])
    is_too_fine = min(rival.n, cohesion.MOST_ROWS) < cohesion.FEWEST_ROWS * rival.clusters
    if is_too_fine and rival["silhouette"] > min(best, _SILHOUETTE_OF_PIECES):
        return "its pick has clusters that are too small for cohesion to judge"
    return ""


def choose_for_ranking(rows: Rows, plan: Plan, ranks: bool = True) -> tuple[list[Measure], Plan]:
    """The measures to score, and the plan with their options and, if one `ranks`, its name."""
    sides = _sides(rows.truth is not None, rows.space is not None)
    tasks = [plan.task(rows, side, name) for side in sides for name in rows.candidates]
    is_named = plan.measures is not None and plan.measures[0] not in ("all", DEFAULTS)
    defaults = [] if is_named else _default_measures(tasks)
    chosen, by = choose_measures(plan.names(defaults), tasks), plan.by
    if ranks and by is None:
        preferred = chosen if is_named else choose_measures(defaults, tasks)
        by = next((measure for measure in preferred if measure.better), chosen[0]).name
    if by is not None and all(each.name != by for each in chosen):
        chosen = [form_for(by, tasks), *chosen]
    if by is not None and find_measure(by).better is None:
        raise _ranks_nothing_error(by)
    is_default = plan.by is None and not is_named
    asks_more = plan.measures is not None or plan.confidence is not None or plan.baseline
    silhouette_is_secondary = plan.by in (None, "cohesion") and any(
        each._traits.estimate for each in chosen
    )
    if silhouette_is_secondary and not asks_more and len(rows) > _MOST_EXACT_ROWS:
        plan = replace(plan, tolerance=plan.tolerance or usual_tolerance(plan.metric))
    options = plan.options_of(chosen)
    return chosen, replace(plan, by=by, by_is_default=is_default, options=options, breakdown=False)


def usual_tolerance(metric: Metric) -> float:
    """A tolerance to which the silhouette is quick to estimate under this metric."""
    return 0.001 if metric.maps_to_euclidean else 0.01


def _sides(has_truth: bool, has_space: bool) -> list[Against]:
    """With neither, each candidate is the reference of the others."""
    sides: list[Against] = ["reference"] if has_truth or not has_space else []
    return [*sides, "points"] if has_space else sides


def _ranks_nothing_error(by: str) -> InputError:
    return InputError(
        f"{by} describes the data and ranks nothing. Name another with ",
        Option("by"),
        ".",
        code="bad_option",
    )


def _default_measures(tasks: Sequence[Task]) -> list[str]:
    """For plain labels, fewer than `compare` and `assess` show, since each is a column."""
    names: list[str] = []
    for kind in leading_kinds(tasks):
        names += volunteers("leads_rankings", [t for t in tasks if t.against == kind.against])
        if kind.claims is not None or (kind.against == "reference" and tasks[0].is_against_links):
            names += kind.defaults_for(tasks)
        elif kind.against == "reference":
            names += ["ari", "ami"] if tasks[0].rows.truth is None else ["ari", "ami", "nmi"]
        else:
            has_centroids = tasks[0].metric.name not in ("precomputed", "gower")
            names += kind.defaults if has_centroids else kind.defaults[:1]
    return names


def by_name(candidates: Any) -> dict[Hashable, Labels]:
    """The labelings of a mapping, or the columns of a data frame."""
    library, is_table = library_of(candidates), len(getattr(candidates, "shape", ())) == 2
    if isinstance(candidates, Mapping) or (is_table and library == "pandas"):
        columns = list(candidates.items())
    elif is_table and library in ("polars", "pyarrow"):
        import narwhals as nw

        frame = nw.from_native(candidates, eager_only=True)
        columns = [(column.name, column.to_native()) for column in frame.iter_columns()]
    else:
        raise InputError(
            'candidates must map names to labelings, as in {"k=3": a, "k=4": b}, or be a data '
            f"frame with a column for each. It is a {type(candidates).__name__}."
        )
    if not columns:
        raise InputError("candidates is empty. Pass at least one labeling.")
    named = dict(columns)
    if len(named) < len(columns):
        raise InputError("Two columns of candidates have the same name. Give each its own.")
    for name, labels in named.items():
        if labels is None:
            raise InputError(f"The candidate {name!r} is None. It must hold a label for each row.")
    return named
