"""The report: one HTML page that needs nothing but itself."""

import io
from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from clustergauge.measures.labels.kind import pair_scores
from clustergauge.measures.registry import list_measures
from clustergauge.report.cluster_plots import plot_features, plot_shares, plot_silhouettes
from clustergauge.report.curve_plot import plots_of_curve
from clustergauge.report.distinct_plot import plot_distinct
from clustergauge.report.entity_plots import has_entities, plot_errors, plot_sizes
from clustergauge.report.label_plots import plot_contingency, plot_flow
from clustergauge.report.rank_plot import plot_ranks
from clustergauge.report.resolution_plot import order_of, plot_resolutions
from clustergauge.report.score_plots import plot_scores
from clustergauge.report.tables import display_of
from clustergauge.results.changes import ChangeExplanation
from clustergauge.results.cluster_explanation import PointsExplanation
from clustergauge.results.curve import Curve
from clustergauge.results.display import Display, as_html
from clustergauge.results.distinct import Distinctness
from clustergauge.results.explanation import Explanation
from clustergauge.results.ranking import Ranking
from clustergauge.results.result import Result
from clustergauge.results.scores import Scores, Silhouettes, read_pairs
from clustergauge.results.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DOTS_PER_INCH = 200  # sharp on a dense screen; unlike SVG, the size does not grow with the data


def to_html(
    result: Result,
    *,
    figures: Iterable["Figure"] | None = None,
    errors: Result | None = None,
    inputs: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    command: str | None = None,
) -> str:
    """One self-contained page for a result. It has no scripts, and opens offline.

    It lists rows only from what `explain` returned.

    Args:
        result: What `compare`, `assess`, `rank`, `distinct` or `explain` returned.
        figures: The plots to show, from this module or your own. By default, those that can be
            drawn from `result` and `errors`.
        errors: What `explain` returned for the same input, to show as the worst errors.
        inputs: Where the data came from, such as `{"reference": "truth.csv:species"}`.
        options: The options used, by name.
        command: The command or the call that gives the result again.
    """
    if figures is None:
        figures = [*_plots_of(result), *_plots_of(errors)]
    faults = None if errors is None else display_of(errors)
    return page_of(leading_display(result), faults, figures, inputs or {}, options or {}, command)


def page_of(
    display: Display,
    faults: Display | None,
    figures: Iterable["Figure"],
    inputs: Mapping[str, Any],
    options: Mapping[str, Any],
    command: str | None,
) -> str:
    from clustergauge import __version__

    return as_html(
        "report/page.html",
        display=display,
        measures=_measures_in(display),
        pictures=[_picture(figure) for figure in figures],
        errors=faults,
        inputs=inputs,
        options=options,
        command=command,
        version=__version__,
    )


def leading_display(result: Result) -> Display:
    """A page on entities leads with pair precision and recall, whatever was asked for."""
    if isinstance(result, Scores) and result._pair_scores:
        result = replace(result, _values={**result._pair_scores, **result})
    display = display_of(result)
    if type(result) is Explanation and result.pairs and has_entities(result.table):
        reading = f"{read_pairs(pair_scores(result.table))} {display.reading}"
        return replace(display, reading=reading.strip())
    lists_no_rows = isinstance(result, Scores | Ranking | Curve | Study | Distinctness)
    return display.without_rows() if lists_no_rows else display


def is_bare(result: Result | None) -> bool:
    """Whether these are scores with no interval or baseline, which a plot would add nothing to."""
    return isinstance(result, Scores) and not (result.intervals or result.baselines)


def _plots_of(result: Result | None) -> list["Figure"]:
    match result:
        case _ if is_bare(result):
            return []
        case Ranking() if result.candidates[0].labels is not None and order_of(result):
            return [plot_scores(result), plot_resolutions(result)]
        case Ranking() | Scores():
            return [plot_scores(result)]
        case ChangeExplanation():
            return [plot_shares(result)]
        case Explanation() if has_entities(result.table):
            return [plot_errors(result.table), plot_sizes(result.table)]
        case Explanation():
            return [plot_contingency(result.table), plot_flow(result.table)]
        case PointsExplanation() if result.profiles:
            return [plot_silhouettes(result.silhouettes), plot_features(result)]
        case PointsExplanation():
            return [plot_silhouettes(result.silhouettes)]
        case Curve():
            return plots_of_curve(result)
        case Distinctness():
            return [plot_distinct(result)]
        case Study() if result._tested_across:
            return [plot_ranks(result)]
        case Silhouettes():
            return [plot_silhouettes(result)]
    return []


def _measures_in(display: Display) -> dict[str, str]:
    """A line on each measure that names a row or a column of the main table."""
    if not display.tables:
        return {}
    table = display.tables[0]
    names = [row[0] for row in table.rows] if table.columns[0] == "measure" else table.columns
    names = [*names, *(each.columns[0] for each in display.tables)]  # as a study's are headed
    known = {measure.name: measure.summary for measure in list_measures()}
    return {name: known[name] for name in names if name in known}


def _picture(figure: "Figure") -> dict[str, Any]:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=DOTS_PER_INCH)
    words = f"{figure.get_suptitle()}. {figure.get_supxlabel()}"
    return {
        "data": b64encode(png.getvalue()).decode(),
        "description": " ".join(words.split()).strip(". ") or "A plot",
        "width": round(120 * figure.get_figwidth()),
    }
