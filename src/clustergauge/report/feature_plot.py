"""The features that set each cluster apart."""

from typing import TYPE_CHECKING, Any

from clustergauge.errors import InputError
from clustergauge.report import canvas
from clustergauge.report.colours import Colors, colours_for
from clustergauge.report.lettering import left_out_note, low_coverage, short_names
from clustergauge.results.points_explanation import (
    DistinguishingFeature,
    PointsExplanation,
    by_cluster,
    feature_title,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_CLUSTERS = 20
_FEW_CLUSTERS = 8  # up to so many have room for 5 features each, and more for 3


def plot_features(
    result: PointsExplanation,
    *,
    ax: canvas.Target = None,
    title: str | None = None,
    colors: Colors = None,
) -> "Figure":
    """Draw each cluster's most distinguishing features as bars, beside their own values.

    Past 20 clusters, only the largest are drawn, and the figure says so.

    Args:
        result: What `explain(X=X, labels=labels)` returned.
        ax: Matplotlib Axes to draw in, in place of a new figure.
        title: A title in place of the plot's own, or "" for none.
        colors: A colour for each cluster: a list, a dict by label, or a colormap.
    """
    if not isinstance(result, PointsExplanation):
        raise InputError(
            f"Pass what explain(X=X, labels=labels) returned, not a {type(result).__name__}."
        )
    if result.metric == "precomputed":
        raise InputError("Precomputed distances have no features to draw. Explain the points.")
    count = len(result.clusters)
    runs = by_cluster(result.profiles, MOST_CLUSTERS, 5 if count <= _FEW_CLUSTERS else 3)
    sheet = canvas.Sheet(ax, title)
    (axes,) = sheet.panels(1.3 + 0.165 * sum(len(run) + 1.3 for run in runs), 7.2)
    _draw(axes, runs, colours_for(colors, [run[0].label for run in runs]))

    has_shares = any(each.category is not None for run in runs for each in run)
    notes = [
        f"On the right: the cluster's mean{' or share' * has_shares}, and that of the other rows."
        if runs
        else "No feature differs between the clusters.",
        f"Shown: the {len(runs)} largest of {count:,} clusters." * (count > MOST_CLUSTERS),
        left_out_note(result.left_out),
    ]
    return sheet.finish(f"What sets each cluster apart{low_coverage(result.coverage)}", notes)


def _draw(axes: "Axes", runs: list[list[DistinguishingFeature]], shades: list[str]) -> None:
    from clustergauge.report.spacing import shrink_to_fit

    earlier = len(axes.texts)
    titles = list(dict.fromkeys(feature_title(each) for run in runs for each in run))
    short = dict(zip(titles, short_names(titles, 34), strict=True))
    clusters = short_names((run[0].label for run in runs), 40)
    beside: dict[str, Any] = {
        "transform": axes.get_yaxis_transform(),
        "va": "center",
        "color": canvas.INK,
    }
    ticks, top = {}, 0.0
    for run, cluster, shade in zip(runs, clusters, shades, strict=True):
        heading = axes.text(0, top, f"Cluster {cluster}", size=canvas.LETTERING, **beside)
        heading.set(weight="bold", bbox={"fc": "white", "ec": "none", "pad": 0.5})
        places = [top + 1 + index for index in range(len(run))]
        axes.barh(places, [each.effect for each in run], 0.72, color=shade)
        axes.vlines(0, top + 0.5, places[-1] + 0.5, color=canvas.MUTED, linewidth=0.6)
        for place, each in zip(places, run, strict=True):
            ticks[place] = short[feature_title(each)]
            axes.text(1.02, place, _values(each), size=8, **beside)
        top = places[-1] + 1.3
    shrink_to_fit(axes, axes.texts[earlier:])
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.set(xlabel="Difference from the other rows, in standard deviations", ylim=(top, -0.7))
    axes.tick_params(axis="y", length=0, labelsize=8)
    axes.spines["left"].set_visible(False)


def _values(entry: DistinguishingFeature) -> str:
    """With as many digits as it takes to tell the two apart."""
    pair = entry.inside, entry.outside
    for digits in range(3, 17):
        if entry.category is None:
            texts = [_number(value, digits) for value in pair]
        else:
            texts = [f"{100 * share:.{digits}g}%" for share in pair]
        if texts[0] != texts[1]:
            break
    return " vs ".join(texts).replace("-", "−")


def _number(value: float, digits: int) -> str:
    is_large = 10 ** (digits - 1) <= abs(value) < 1e12
    return f"{value:,.0f}" if is_large else f"{value:,.{digits}g}"
