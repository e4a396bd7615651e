"""Scores against the threshold, and precision against recall."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.kernels import Array
from clustergauge.measures.registry import find_measure
from clustergauge.messages import Option
from clustergauge.report import canvas
from clustergauge.report.score_plots import by_axis, measures_to_draw, tops_at_one
from clustergauge.report.style import Colors, colours_for
from clustergauge.results.curve import Curve, best_point

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

_DASHES = ("-", "--", "-.", ":", (0, (8, 2)), (0, (4, 1, 1, 1, 1, 1)))
_MOST_MARKS = 60
_MOST_MEASURES = 6


def plot_curve(
    curve: Curve,
    *,
    measures: str | Iterable[str] | None = None,
    ax: canvas.Target = None,
    title: str | None = None,
    colors: Colors = None,
) -> "Figure":
    """Draw scores against the threshold of links, or against the clusters of a tree's cuts.

    Args:
        curve: What `curve` returned.
        measures: Which of its measures to draw. By default, the first six.
        ax: One Matplotlib Axes to draw in, or one for each panel. By default, a new figure.
        title: In place of the usual one; "" for none.
        colors: For the measures: a list, a colormap's name, or a mapping from name to colour.
    """
    sheet = canvas.Sheet(ax, title)
    canvas.require_result(curve, Curve, "curve")
    names = measures_to_draw(measures, list(curve))
    names = names[:_MOST_MEASURES] if measures is None else names
    shades = colours_for(colors, names)
    groups = by_axis(names)
    heights = [2.4 if tops_at_one(group[0]) or len(groups) == 1 else 1.2 for group in groups]
    panels = sheet.panels(0.9 + sum(heights), nrows=len(groups), height_ratios=heights, sharex=True)
    by_threshold = curve._axis == "threshold"
    across = _thresholds_to_draw(curve) if by_threshold else curve.clusters
    leader = next((name for name in names if find_measure(name).better), names[0])
    best = best_point(leader, curve[leader])
    for axes, group in zip(panels, groups, strict=True):
        lines = [_draw(axes, across, curve[name], names.index(name), shades) for name in group]
        for line in lines if by_threshold else ():
            line.set_drawstyle("steps-post")  # a score holds until the next threshold
        canvas.add_key(axes, lines, group)
        axes.grid(True, axis="y", color=canvas.FAINT)
        if best is not None:
            axes.axvline(across[best], color=canvas.MUTED, linewidth=0.8, linestyle=":")
    panels[-1].set_xlabel("threshold" if by_threshold else "clusters")
    if not by_threshold:
        _scale_cluster_axis(panels[-1], curve.clusters)
    notes = [
        "" if best is None else f"Dotted: the best {leader}, at {curve._where(best)}.",
        f"Shown: {len(names)} of {len(curve)} measures." if len(names) < len(curve) else "",
        "The rightmost point links nothing." if by_threshold and curve._starts_unmerged else "",
        "Infinite thresholds are not drawn." if np.isinf(across).any() else "",
    ]
    return sheet.finish(f"The scores at every {'threshold' if by_threshold else 'cut'}", notes)


def plot_precision_recall(
    curve: Curve,
    *,
    ax: canvas.Target = None,
    title: str | None = None,
    colors: Colors = None,
) -> "Figure":
    """Draw precision against recall, for each such pair of measures that a curve has.

    Args:
        curve: What `curve` returned.
        ax: The Matplotlib Axes to draw in. By default, those of a new figure.
        title: In place of the usual one; "" for none.
        colors: A list, a colormap's name, or a mapping from a family, such as "pair", to a colour.
    """
    sheet = canvas.Sheet(ax, title)
    canvas.require_result(curve, Curve, "curve")
    if not (families := families_of(curve)):
        raise InputError(
            "This curve lacks a precision and its recall. Add pair_precision and pair_recall to ",
            Option("measures"),
            ".",
        )
    shades = colours_for(colors, families)
    (axes,) = sheet.panels(4.2)
    lines, notes = [], []
    for index, family in enumerate(families):
        recall, precision = curve[f"{family}_recall"], curve[f"{family}_precision"]
        lines += axes.plot(recall, precision, **_style(index, len(recall), shades))
        f1 = f"{family}_f1"
        if f1 in curve and (best := best_point(f1, curve[f1])) is not None:
            ring = {"marker": "o", "markersize": 9, "mfc": "none", "mec": canvas.INK}
            axes.plot(recall[best], precision[best], **ring)  # type: ignore[arg-type]
            mark = "Ring" if np.isfinite(recall[best] + precision[best]) else "Not drawn"
            notes.append(f"{mark}: the best {f1}, at {curve._where(best)}.")
    if len(families) > 1:
        canvas.add_key(axes, lines, families)
    stem = f"{families[0]}_" if len(families) == 1 else ""
    axes.set(xlim=(-0.02, 1.02), xlabel=f"{stem}recall")
    axes.set(ylim=(-0.02, 1.02), ylabel=f"{stem}precision")
    axes.grid(True, color=canvas.FAINT)
    return sheet.finish("Precision against recall", notes)


def plots_of_curve(curve: Curve) -> list["Figure"]:
    if not len(curve.clusters):
        return []
    return [plot_curve(curve), *([plot_precision_recall(curve)] if families_of(curve) else [])]


def families_of(curve: Curve) -> list[str]:
    """Such as "pair", if the curve has both pair_precision and pair_recall."""
    stems = (name.removesuffix("_precision") for name in curve)
    return [stem for stem in stems if f"{stem}_recall" in curve]


def _thresholds_to_draw(curve: Curve) -> Array:
    """Any threshold above the top score links nothing, so one nearby stands for infinity."""
    if not curve._starts_unmerged:
        return curve.thresholds
    finite = curve.thresholds[np.isfinite(curve.thresholds)]
    top, span = (finite[0], np.ptp(finite)) if len(finite) else (0, 0)
    return np.append(top + 0.1 * (span or abs(top) or 1), curve.thresholds[1:])


def _draw(axes: "Axes", across: Array, values: Array, index: int, shades: list[str]) -> "Line2D":
    """A score that was worked out at only some cuts is drawn as dots."""
    known = np.flatnonzero(~np.isnan(values))
    style = _style(index, len(known), shades)
    if len(known) and known[-1] - known[0] >= len(known):
        style |= {"linestyle": "none", "marker": "o"}
    return axes.plot(across[known], values[known], **style)[0]


def _style(index: int, points: int, shades: list[str]) -> dict[str, Any]:
    return {
        "color": shades[index],
        "linestyle": _DASHES[index % len(_DASHES)],
        "linewidth": 1.4,
        "marker": "o" if points <= _MOST_MARKS else "",
        "markersize": 3,
        "zorder": 3 - index / 100,  # the first measure lies on top
    }


def _scale_cluster_axis(axes: "Axes", clusters: Array) -> None:
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

    if clusters.max(initial=0) > 20:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if clusters[0] < 2000 else (1,)))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.xaxis.set_major_formatter("{x:,.0f}")
