"""Plots with a band or a bar for each cluster: its silhouettes, its features, and its share."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.labels import as_objects, encode
from clustergauge.kernels import Array
from clustergauge.report import canvas
from clustergauge.report.style import (
    Colors,
    colours_for,
    left_out_note,
    low_coverage,
    others,
    short_count,
    short_name,
    short_names,
    width,
)
from clustergauge.results.changes import ChangeExplanation, ClusterShare
from clustergauge.results.cluster_explanation import (
    DistinguishingFeature,
    PointsExplanation,
    by_cluster,
    feature_title,
)
from clustergauge.results.scores import Silhouettes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


MOST_BANDS = 24
MOST_STEPS = 400  # in one band's outline: finer than the page can show
MOST_PROFILES = 20
_FEW_CLUSTERS = 8  # with more, each gets 3 features in place of 5
MOST_SHARES = 20


class _Band(NamedTuple):
    name: str
    values: Array
    mean: float | None  # None for the pool
    colours: tuple[str, str]  # above 0, and below


def plot_silhouettes(
    result: Silhouettes,
    *,
    ax: canvas.Target = None,
    title: str | None = None,
    colors: Colors = None,
) -> "Figure":
    """Draw each cluster's silhouettes as a band, from the best cluster to the worst.

    Past 24 clusters, the 6 best and the 12 worst stand alone. The others are pooled, and the
    figure says so.

    Args:
        result: What `silhouettes` returned.
        ax: The Matplotlib Axes to draw in. By default, those of a new figure.
        title: In place of the usual one; "" for none.
        colors: For the clusters: a list, a colormap's name, or a mapping from label to colour.
    """
    from clustergauge.report.figure import shrink_to_fit

    sheet = canvas.Sheet(ax, title)
    canvas.require_result(result, Silhouettes, "silhouettes")
    bands, pooling_note = _bands(result, colors)
    longest = max(width(band.name) for band in bands)
    (axes,) = sheet.panels(3 + 0.18 * len(bands), 4.6 + 0.075 * longest)
    heights, height_note = _heights(bands)
    tops = np.cumsum(heights + 0.015) - heights
    earlier = len(axes.texts)
    for band, top, height in zip(bands, tops, heights, strict=True):
        _draw_band(axes, band, top, height)
    shrink_to_fit(axes, axes.texts[earlier:])

    axes.set_yticks(tops + heights / 2, [band.name for band in bands])
    axes.axvline(0, color=canvas.MUTED, linewidth=0.6)
    axes.axvline(result.mean, color=canvas.INK, linewidth=1, linestyle="--")
    heading = short_name(result._column, 28) if isinstance(result._column, str) else "Cluster"
    axes.set(xlabel="Silhouette", ylabel=f"{heading} (rows)", ymargin=0.01)
    axes.set_xlim(min(-0.1, result.values.min() - 0.02), 1)
    axes.invert_yaxis()
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)

    below = np.count_nonzero(result.values < 0)
    notes = [
        "Dashed: the mean of all rows. On the right: each cluster's mean.",
        f"Below 0, nearer to another cluster: {below:,} of {len(result.values):,} rows.",
        pooling_note,
        height_note,
        left_out_note(result.left_out),
    ]
    if max(len(band.values) for band in bands) > MOST_STEPS:
        notes.append(f"A longer band is traced through {MOST_STEPS} quantiles of all its rows.")
    finding = f"The mean silhouette is {result.mean:.3f}{low_coverage(result.coverage)}"
    return sheet.finish(finding, [*notes, *result.notes])


def _bands(result: Silhouettes, colors: Colors) -> tuple[list[_Band], str]:
    labeling = encode(result.labels).compact()
    codes, names = labeling.codes, labeling.names
    means = np.array([result.by_cluster[name] for name in as_objects(names)])
    best_first = np.argsort(-means, kind="stable")
    best, middle, worst = np.split(best_first, [MOST_BANDS // 4, -MOST_BANDS // 2])
    shown = np.sort(best_first if len(names) <= MOST_BANDS else np.r_[best, worst])
    labels = list(as_objects(names[shown]))
    looks = zip(short_names(labels), colours_for(colors, labels, [canvas.BLUE]), strict=True)
    bands = {}
    for code, (name, shade) in zip(shown, looks, strict=True):
        values = result.values[codes == code]
        shades = shade, canvas.ORANGE if colors is None else shade
        bands[code] = _Band(f"{name} ({short_count(len(values))})", values, means[code], shades)
    if len(names) <= MOST_BANDS:
        return [bands[code] for code in best_first], ""
    shades = canvas.GREY, canvas.GREY
    pool = _Band(others(len(middle)), result.values[np.isin(codes, middle)], None, shades)
    note = (
        f"Shown: the {len(best)} best and the {len(worst)} worst of {len(names):,} clusters. "
        "The others are pooled, in grey."
    )
    return [*(bands[code] for code in best), pool, *(bands[code] for code in worst)], note


def _heights(bands: list[_Band]) -> tuple[Array, str]:
    """Heights follow sizes, but each band has room for its name, and a pool crowds none out."""
    sizes = np.array([len(band.values) for band in bands], float)
    pooled = np.array([band.mean is None for band in bands])
    shares = sizes / sizes[~pooled].sum()
    heights = np.maximum(np.where(pooled, np.minimum(shares, 0.3), shares), 0.04)
    return heights, "" if (heights == shares).all() else "Not every band's height is to scale."


def _draw_band(axes: "Axes", band: _Band, top: float, height: float) -> None:
    steps = min(len(band.values), MOST_STEPS)
    values = np.sort(band.values)[np.linspace(len(band.values) - 1, 0, steps).round().astype(int)]
    edges = np.linspace(top, top + height, steps + 1)
    for part, colour in zip((values.clip(min=0), values.clip(max=0)), band.colours, strict=True):
        axes.stairs(part, edges, orientation="horizontal", fill=True, color=colour, linewidth=0)
    axes.axhline(top + height / 2, color=canvas.FAINT, linewidth=0.8, zorder=0)
    if band.mean is not None:
        axes.text(
            1.02,
            top + height / 2,
            f"{band.mean:.2f}".replace("-", "−"),
            transform=axes.get_yaxis_transform(),
            va="center",
            size=canvas.LETTERING,
            color=canvas.INK,
        )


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
    canvas.require_result(result, PointsExplanation, "explain(X=X, labels=labels)")
    if result.metric == "precomputed":
        raise InputError("Precomputed distances have no features to draw. Explain the points.")
    count = len(result.clusters)
    runs = by_cluster(result.profiles, MOST_PROFILES, 5 if count <= _FEW_CLUSTERS else 3)
    sheet = canvas.Sheet(ax, title)
    titles = (width(short_name(feature_title(each))) for run in runs for each in run)
    wide = 5.8 + 0.07 * max([20, *titles])
    (axes,) = sheet.panels(1.3 + 0.165 * sum(len(run) + 1.3 for run in runs), wide)
    _draw_features(axes, runs, colours_for(colors, [run[0].label for run in runs]))

    has_shares = any(each.category is not None for run in runs for each in run)
    notes = [
        f"On the right: the cluster's mean{' or share' * has_shares}, and that of the other rows."
        if runs
        else "No feature differs between the clusters.",
        f"Shown: the {len(runs)} largest of {count:,} clusters." * (count > MOST_PROFILES),
        left_out_note(result.left_out),
    ]
    return sheet.finish(f"What sets each cluster apart{low_coverage(result.coverage)}", notes)


def _draw_features(
    axes: "Axes", runs: list[list[DistinguishingFeature]], shades: list[str]
) -> None:
    from clustergauge.report.figure import shrink_to_fit

    earlier = len(axes.texts)
    titles = list(dict.fromkeys(feature_title(each) for run in runs for each in run))
    short = dict(zip(titles, short_names(titles), strict=True))
    clusters = short_names(run[0].label for run in runs)
    beside: dict[str, Any] = {
        "transform": axes.get_yaxis_transform(),
        "va": "center",
        "color": canvas.INK,
    }
    ticks, top = {}, 0.0
    for run, cluster, shade in zip(runs, clusters, shades, strict=True):
        heading = axes.text(
            0,
            top,
            cluster if cluster[:1].isalpha() else f"Cluster {cluster}",
            size=canvas.LETTERING,
            **beside,
        )
        heading.set(weight="bold", bbox={"fc": "white", "ec": "none", "pad": 0.5})
        places = [top + 1 + index for index in range(len(run))]
        axes.barh(places, [each.effect for each in run], 0.72, color=shade)
        axes.vlines(0, top + 0.5, places[-1] + 0.5, color=canvas.MUTED, linewidth=0.6)
        for place, each in zip(places, run, strict=True):
            ticks[place] = short[feature_title(each)]
            axes.text(1.02, place, _inside_and_outside(each), size=8, **beside)
        top = places[-1] + 1.3
    shrink_to_fit(axes, axes.texts[earlier:])
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.set(xlabel="Difference from the other rows, in standard deviations", ylim=(top, -0.7))
    axes.tick_params(axis="y", length=0, labelsize=8)
    axes.spines["left"].set_visible(False)


def _inside_and_outside(entry: DistinguishingFeature) -> str:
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


def plot_shares(
    result: ChangeExplanation,
    *,
    ax: canvas.Target = None,
    title: str | None = None,
    colors: Colors = None,
) -> "Figure":
    """Draw each cluster's share before and after, for the 20 whose share changed most.

    Args:
        result: What `explain(before, after, changes=True)` returned.
        ax: Matplotlib Axes to draw in, in place of a new figure.
        title: A title in place of the plot's own, or "" for none.
        colors: Two colours, or a dict of them under "before" and "after".
    """
    from clustergauge.report.figure import shrink_to_fit

    canvas.require_result(result, ChangeExplanation, "explain(before, after, changes=True)")
    shown, sheet = result.shares[:MOST_SHARES], canvas.Sheet(ax, title)
    names = _share_names(shown)
    (axes,) = sheet.panels(1.6 + 0.3 * len(shown), 4.6 + 0.07 * max(map(width, names), default=0))
    places, sides = np.arange(len(shown)), ("before", "after")
    shades = colours_for(colors, sides, (canvas.GREY, canvas.BLUE))
    numbers = []
    for side, offset, shade in zip(sides, (-0.19, 0.19), shades, strict=True):
        shares = [100 * getattr(each, f"share_{side}") for each in shown]
        bars = axes.barh(places + offset, shares, 0.38, color=shade, label=side)
        numbers += axes.bar_label(bars, fmt="{:.3g}%", padding=2, size=7, color=canvas.INK)
    shrink_to_fit(axes, numbers)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=canvas.LETTERING)
    axes.set_yticks(places, names)
    axes.set(xlabel="Share of the rows (%)", ylabel="Cluster, before → after", xmargin=0.12)
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    count = len(result.shares)
    notes = [
        "Clusters are matched one to one, by the rows that they share.",
        f"Shown: the {len(shown)} greatest changes of {count:,}." * (count > len(shown)),
    ]
    return sheet.finish("Each cluster's share, before and after", notes)


def _share_names(shown: list[ClusterShare]) -> list[str]:
    sides = []
    for labels in zip(*((each.before, each.after) for each in shown), strict=True):
        names = iter(short_names(label for label in labels if label is not None))
        sides.append(["(none)" if label is None else next(names) for label in labels])
    return [f"{old} → {new}" for old, new in zip(*sides, strict=True)]
