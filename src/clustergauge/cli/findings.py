"""What `--plot` and `--html` can show beside a result. Nothing is worked out until asked for."""

import math
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from clustergauge import report
from clustergauge.analysis.explaining.clusters import explain_graph, explain_points
from clustergauge.analysis.explaining.explain import explain_pair
from clustergauge.analysis.plan import Plan
from clustergauge.cli.options import ShapeFlags
from clustergauge.inputs.gaps import has_labelled_pairs
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.rows import InputRows, Rows
from clustergauge.inputs.task import Task
from clustergauge.messages import Note
from clustergauge.report.entity_plots import has_entities
from clustergauge.report.resolution_plot import order_of
from clustergauge.results.distinct import Distinctness
from clustergauge.results.ranking import Ranking
from clustergauge.results.result import with_notes

_CLASS_PLOTS, _ENTITY_PLOTS = ("contingency", "flow"), ("errors", "sizes")
LABEL_PLOTS = (*_CLASS_PLOTS, *_ENTITY_PLOTS)

TOP = 10  # entries of each list
_NUMBERED = Note(
    "clusters_numbered", "The labels are ids of rows, so this page numbers the clusters by size."
)

Plots = Mapping[str, Callable[[], Any]]


@dataclass(frozen=True)
class Findings:
    plots: Plots = field(default_factory=dict)
    errors: Callable[[], Any] = lambda: None  # the explanation that a page shows under the scores
    off_page: Container[str] = ()  # plots that are drawn only if --plot names them
    labels_are_ids: bool = False  # if so, a page of scores shows no labels


def label_plots(shapes: ShapeFlags) -> Sequence[str]:
    """The kinds of plot against a reference. Each needs one cluster for each row."""
    return () if shapes.overlapping or shapes.is_whole_tree else LABEL_PLOTS


def for_scores(task: Task, find: Callable[[Task], Findings]) -> Findings:
    """Findings for a page of scores. Ids are removed, or withheld rows would show them."""
    rows = replace(task.rows, inputs=InputRows(task.rows.inputs.size))
    are_ids = any(labels.are_ids for labels in task.sides.values())
    return replace(find(replace(task, rows=rows)), labels_are_ids=are_ids)


def with_clusters_numbered(result: Any) -> Any:
    """Replaces the labels in a result of `distinct` by numbers, since those labels are ids."""
    if isinstance(result, Ranking) and result.distinct is not None:
        numbered = with_clusters_numbered(result.distinct)
        return with_notes(replace(result, distinct=numbered), _NUMBERED)
    if not isinstance(result, Distinctness):
        return result
    numbers = {each.label: f"#{place}" for place, each in enumerate(result.given, 1)}
    given = [
        c._replace(label=numbers[c.label], joined_to=numbers[c.joined_to]) for c in result.given
    ]
    pairs = [
        pair._replace(cluster=numbers[pair.cluster], neighbour=numbers[pair.neighbour])
        for pair in result.pairs
    ]
    lists: dict[str, Any] = {"given": given, "pairs": pairs}
    return with_notes(replace(result, **lists), _NUMBERED)


def of_labels(task: Task) -> Findings:
    rows = task.rows.only(task.name)
    plots = {
        "contingency": lambda: report.plot_contingency(rows),
        "flow": lambda: report.plot_flow(rows),
        "errors": lambda: report.plot_errors(rows),
        "sizes": lambda: report.plot_sizes(rows),
    }
    if has_labelled_pairs(rows):  # their errors are pairs of ids, which a page of scores omits
        return Findings(plots, off_page=LABEL_PLOTS)
    # The other plots of a sample see only the labelled rows, and would hide the false merges.
    if task.is_sample:
        return Findings(plots, off_page=(*_CLASS_PLOTS, "sizes"))
    errors = cache(lambda: explain_pair(task, None, TOP))
    return Findings(plots, errors, _UnsuitedPlots(errors))


@dataclass(frozen=True)
class _UnsuitedPlots:
    """The plots that do not suit the labels, which is known only once they are counted."""

    errors: Callable[[], Any]

    def __contains__(self, kind: object) -> bool:
        return kind in (_CLASS_PLOTS if has_entities(self.errors().table) else _ENTITY_PLOTS)


def plot_ranking(ranking: Any, shorten: Callable[[str], str]) -> Any:
    """Plots the scores, with the folders taken out of the candidates' names."""
    candidates = tuple(replace(each, name=shorten(each.name)) for each in ranking.candidates)
    winners = {measure: name and shorten(name) for measure, name in ranking.winners.items()}
    return report.plot_scores(replace(ranking, candidates=candidates, winners=winners))


def of_candidates(
    ranking: Any, rows: Rows, errors: Callable[[], Any], shorten: Callable[[str], str]
) -> Findings:
    """The page has the tree of resolutions only if the candidates are partitions with an order."""
    order: Any = order_of(ranking)
    named: Any = {shorten(str(name)): rows.candidates[name] for name in order or rows.candidates}
    plots = {
        "scores": lambda: plot_ranking(ranking, shorten),
        "resolutions": lambda: report.plot_resolutions(replace(rows, candidates=named)),
    }
    has_tree = order and not any(each.refusal for each in rows.candidates.values())
    are_ids = any(each and each.are_ids for each in (rows.truth, *named.values()))
    return Findings(plots, errors, () if has_tree else ["resolutions"], are_ids)


def point_plots(metric: Metric, tolerance: float | None = None) -> list[str]:
    """The kinds of plot against points.

    Sampled silhouettes leave most rows without a value. Distances and categories have no
    coordinates to draw.
    """
    has_rows = tolerance is None or metric.maps_to_euclidean
    return ["silhouettes"] * has_rows + ["points"] * (metric.name not in ("precomputed", "gower"))


def has_silhouettes(scores: Mapping[str, float], plan: Plan) -> bool:
    """Whether the rows' silhouettes exist, and cost no more than the scores did."""
    has_score = not math.isnan(scores.get("silhouette", math.nan))
    return has_score and "silhouettes" in point_plots(plan.metric, plan.tolerance)


def of_space(task: Task, plan: Plan, top: int = TOP) -> Findings:
    """For points or a graph."""
    rows = task.rows.only(task.name)

    @cache
    def errors() -> Any:
        if task.holds == "edges":
            return explain_graph(task, plan, None, top)
        return explain_points(task, plan, None, top, rows.space)

    def plot_points() -> Any:
        names = rows.features if len(rows.features) == rows.space.values.shape[1] else None
        return report.plot_points(rows, None, features=names, seed=plan.seed)

    plots = {
        "silhouettes": lambda: report.plot_silhouettes(errors().silhouettes),
        "points": plot_points,
        "features": lambda: report.plot_features(errors()),
    }
    return Findings(plots, errors)
