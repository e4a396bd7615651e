"""Scores as dots with their intervals, or against the number that tells the candidates apart."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clustergauge.errors import InputError, check_choice
from clustergauge.measures.inference import Interval
from clustergauge.measures.registry import Measure, find_measure, list_measures
from clustergauge.report import canvas
from clustergauge.report.style import (
    LONGEST_ON_AXIS,
    PALETTE,
    Colors,
    colours_for,
    short_name,
    short_names,
    width,
)
from clustergauge.results.ranking import SHARES, TOTAL, Candidate, Ranking
from clustergauge.results.scores import Scores
from clustergauge.results.settings import Setting, settings_of
from clustergauge.results.wording import confidence_levels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


MOST_LINES = 6
_MARKERS = "osD^vP"
_WIDE_RANGE = 50  # a grid that spans this factor in growing steps gets a logarithmic axis
MOST_CANDIDATES = 30
_LEAST_SPAN = 0.1  # of an axis of scores that reach 1 at most


class _Dot(NamedTuple):
    label: str
    score: float
    interval: Interval | None
    baseline: float | None


def plot_scores(
    result: Ranking | Scores,
    *,
    measures: str | Iterable[str] | None = None,
    ax: canvas.Target = None,
    title: str | None = None,
    colors: Colors = None,
) -> "Figure":
    """Draw scores with their intervals: across the candidates of a ranking, or of one clustering.

    A sweep, or candidates whose names differ by a number, is drawn against that number. Of other
    rankings, the best 30 candidates are drawn. The figure says what it leaves out.

    Args:
        result: What `rank`, `sweep`, `compare` or `assess` returned.
        measures: Which of the result's measures to draw. By default, all those of one
            clustering, and three of a ranking, starting with the one that it is ranked by. Of a
            ranking against both a reference and the points, two of each.
        ax: The Axes to draw on, or one for each measure. By default, those of a new figure.
        title: In place of the usual one.
        colors: The colour of the dots, or one for each line.
    """
    sheet = canvas.Sheet(ax, title)
    if isinstance(result, Ranking):
        return _plot_candidates(sheet, result, measures, colors)
    if isinstance(result, Scores):
        return _plot_one(sheet, result, measures_to_draw(measures, list(result)), colors)
    raise InputError(f"Pass what rank, compare or assess returned, not a {type(result).__name__}.")


def measures_to_draw(measures: str | Iterable[str] | None, scored: list[str]) -> list[str]:
    asked = [measures] if isinstance(measures, str) else [] if measures is None else list(measures)
    if asked in ([], ["all"]):
        return scored
    for name in asked:
        check_choice("measures", name, tuple(scored))
    return list(dict.fromkeys(asked))


def by_axis(names: Sequence[str]) -> list[list[str]]:
    """Measures that reach 1 at most share an axis. Each of the others has its own."""
    shared = [name for name in names if tops_at_one(name)]
    return [group for group in (shared, *([n] for n in names if n not in shared)) if group]


def tops_at_one(name: str) -> bool:
    """Whether a measure, or a mean of `rank_embeddings`, has 1 as its greatest value."""
    return name in (TOTAL, *SHARES) or any(
        m.name == name and m.bounds[1] == 1 for m in list_measures()
    )


def _plot_candidates(
    sheet: canvas.Sheet, ranking: Ranking, measures: str | Iterable[str] | None, colors: Colors
) -> "Figure":
    everyone, known = ranking.candidates, {each.name: each for each in list_measures()}
    scored = list(dict.fromkeys([ranking.by, *everyone[0].scores]))
    better = {name: each.better for name, each in known.items()} | {ranking.by: ranking.better}
    names = (
        _default_measures(scored, known) if measures is None else measures_to_draw(measures, scored)
    )
    axis_names = {n: f"{n}\n({better[n]} is better)" if better.get(n) else n for n in names}
    if setting := _setting_to_plot(ranking):
        title, shown = f"Scores by {short_name(setting.name, LONGEST_ON_AXIS)}", everyone
        notes = _draw_against_setting(sheet, ranking, setting, axis_names, colors)
    else:
        order = "" if ranking.best is None else f", best first by {ranking.by}"
        title, shown = f"The candidates{order}", everyone[:MOST_CANDIDATES]
        _draw_candidates(sheet, shown, axis_names, colors)
        cut = f"Shown: the best {len(shown)} of {len(ranking):,} candidates."
        notes = [cut] if len(shown) < len(ranking) else []
    notes += _key([_dot("", each, name) for each in shown for name in names])
    if len(names) < (total := sum(not name.endswith("_error") for name in scored)):
        notes.append(f"Shown: {len(names)} of {total} measures.")
    return sheet.finish(title, notes)


def _default_measures(scored: list[str], known: Mapping[str, Measure]) -> list[str]:
    """The first three, or two against the points and two against the reference."""
    sides: dict[str, list[str]] = {}
    for name in scored:
        if not name.endswith("_error"):  # it is drawn on its measure
            against = known[name]._input.against if name in known else "points"
            sides.setdefault(against, []).append(name)
    return [name for side in sides.values() for name in side[: 3 if len(sides) == 1 else 2]]


def _draw_candidates(
    sheet: canvas.Sheet, shown: Sequence[Candidate], axis_names: Mapping[str, str], colors: Colors
) -> None:
    labels = short_names(candidate.name for candidate in shown)
    panels = sheet.panels(
        height=1.3 + 0.25 * len(shown),
        width=0.09 * max(map(width, labels)) + 1.7 * len(axis_names),
        ncols=len(axis_names),
        sharey=True,
    )
    for axes, (name, axis_name) in zip(panels, axis_names.items(), strict=True):
        dots = [_dot(label, each, name) for label, each in zip(labels, shown, strict=True)]
        _draw_dots(axes, dots, colors)
        if (gap := _LEAST_SPAN - np.ptp(axes.get_xlim())) > 0 and tops_at_one(name):
            low, high = axes.get_xlim()  # or a lead in the third decimal would look decisive
            top = min(high + gap / 2, max(high, 1.005))
            axes.set_xlim(top - (high - low) - gap, top)
        axes.set_xlabel(axis_name)
        axes.locator_params(axis="x", nbins=3)


def _dot(label: str, candidate: Candidate, measure: str) -> _Dot:
    interval, baseline = candidate.intervals.get(measure), candidate.baselines.get(measure)
    return _Dot(label, candidate.scores[measure], interval, baseline)


def _plot_one(sheet: canvas.Sheet, scores: Scores, names: list[str], colors: Colors) -> "Figure":
    groups = by_axis(names)
    falling = [name for name in names if find_measure(name).better == "lower"]
    dots = {
        name: _Dot(
            f"{name} ↓" if name in falling else name,
            scores[name],
            scores.intervals.get(name),
            scores.baselines.get(name),
        )
        for name in names
    }
    panels = sheet.panels(
        height=0.6 + 0.27 * len(names) + 0.35 * len(groups),
        nrows=len(groups),
        height_ratios=[len(group) for group in groups],
    )
    for axes, group in zip(panels, groups, strict=True):
        # Without a top to its range, a score at the end of its axis would look like a perfect one.
        axes.update_datalim([(0, 0), (1 if tops_at_one(group[0]) else 2 * scores[group[0]], 0)])
        _draw_dots(axes, [dots[name] for name in group], colors)
    notes = [*_key(list(dots.values())), "↓: lower is better." if falling else ""]
    return sheet.finish("The scores", notes)


def _draw_dots(axes: "Axes", dots: Sequence[_Dot], colors: Colors) -> None:
    (shade,) = colours_for(colors, ["score"])
    for row, dot in enumerate(dots):
        axes.axhline(row, color=canvas.FAINT, linewidth=0.8, zorder=0)
        if not math.isfinite(dot.score):
            word = "undefined" if math.isnan(dot.score) else "infinite"
            style: dict[str, Any] = {"size": 8, "color": canvas.MUTED, "backgroundcolor": "white"}
            across = axes.get_yaxis_transform()
            axes.text(0.5, row, word, transform=across, ha="center", va="center", **style)
            continue
        if dot.interval is not None:
            axes.plot(dot.interval[:2], (row, row), color=shade, linewidth=1.5)
        if dot.baseline is not None:
            axes.plot(dot.baseline, row, marker="D", markersize=5, color=canvas.MUTED, mfc="white")
        axes.plot(dot.score, row, marker="o", markersize=5.5, color=shade)
    axes.set_yticks(range(len(dots)), [dot.label for dot in dots])
    axes.set(ylim=(len(dots) - 0.5, -0.5), xmargin=0.06)
    axes.autoscale(axis="x")
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _key(dots: Sequence[_Dot]) -> list[str]:
    levels = confidence_levels(dot.interval for dot in dots if dot.interval is not None)
    has_baselines = any(dot.baseline is not None for dot in dots)
    return [
        f"Lines: {levels} confidence intervals." if levels else "",
        "Diamonds: what shuffled labels score." if has_baselines else "",
    ]


def _setting_to_plot(ranking: Ranking) -> Setting | None:
    """The number to draw the scores against. None if there is none, or too many lines to read."""
    readable = (
        s for s in settings_of(ranking.candidates) if len({*s.lines.values()}) <= MOST_LINES
    )
    if (setting := next(readable, None)) is None:
        return None
    counts_clusters = all(ranking[name].clusters == value for name, value in setting.values.items())
    if counts_clusters and len(setting.name) > 1 and not any(c.params for c in ranking.candidates):
        setting = setting._replace(name="number of clusters")  # such as the 3 of "kmeans_3"
    if not (unplaced := [name for name in ranking if name not in setting.values]):
        return setting
    # Of candidates without parameters, only the gap's single cluster has a place on the axis.
    if not counts_clusters or [ranking[name].clusters for name in unplaced] != [1]:
        return None
    (added,) = unplaced
    first = next(iter(setting.lines.values()))
    return Setting(setting.name, {**setting.values, added: 1}, {**setting.lines, added: first})


def _draw_against_setting(
    sheet: canvas.Sheet,
    ranking: Ranking,
    setting: Setting,
    axis_names: Mapping[str, str],
    colors: Colors,
) -> list[str]:
    """A panel for each measure in `axis_names`. Returns the key, for the small print."""
    lines: dict[str, list[Hashable]] = {}
    for name in sorted(setting.values, key=setting.values.__getitem__):
        lines.setdefault(setting.lines[name], []).append(name)
    lines = dict(sorted(lines.items()))
    shades = colours_for(colors, list(lines), PALETTE)
    panels = sheet.panels(0.9 + 1.45 * len(axis_names), nrows=len(axis_names), sharex=True)
    keys = []
    for axes, (measure, axis_name) in zip(panels, axis_names.items(), strict=True):
        for names, shade, marker in zip(lines.values(), shades, _MARKERS, strict=False):
            points = [(setting.values[name], ranking[name]) for name in names]
            scores = [each.scores[measure] for _, each in points]
            style = {"color": shade, "marker": marker, "markersize": 4.5, "linewidth": 1.2}
            keys += axes.plot([x for x, _ in points], scores, **style)  # type: ignore[arg-type]
            for x, each in points:
                _mark(axes, x, each, measure, ranking, shade)
        axes.set_ylabel(axis_name)
        axes.locator_params(axis="y", nbins=4)
        axes.ticklabel_format(axis="y", useOffset=False)
        _scale_x_axis(axes, sorted(set(setting.values.values())))
    panels[-1].set_xlabel(short_name(setting.name, longest=60))
    if len(lines) > 1:
        canvas.add_key(panels[0], keys[: len(lines)], short_names(lines))
    everyone = ranking.candidates
    lacks_scores = any(not math.isfinite(c.scores[name]) for c in everyone for name in axis_names)
    return [
        "Star: the measure's pick." if ranking.winners.keys() & axis_names.keys() else "",
        f"Rings: a paired test of {ranking.by} cannot tell these from the best."
        if ranking.by in axis_names and any(each.tied for each in everyone[1:])
        else "",
        "Lines on the gap: one standard error." if "gap" in axis_names else "",
        "Crosses: no finite score." if lacks_scores else "",
    ]


def _mark(
    axes: "Axes", x: float, each: Candidate, measure: str, ranking: Ranking, shade: str
) -> None:
    score = each.scores[measure]
    if not math.isfinite(score):
        axes.plot(x, 0.05, "x", color=canvas.MUTED, transform=axes.get_xaxis_transform())
        return
    error = each.scores.get(f"{measure}_error")
    if span := each.intervals.get(measure, error and (score - error, score + error)):
        axes.plot((x, x), span[:2], color=shade, linewidth=1.2, gid="interval")
    if measure in each.baselines:
        axes.plot(x, each.baselines[measure], "D", markersize=5, color=canvas.MUTED, mfc="white")
    if ranking.winners.get(measure) == each.name:
        axes.plot(x, score, "*", markersize=13, color=shade, mec=canvas.INK, mew=0.6, gid="best")
    elif each.tied and measure == ranking.by:
        axes.plot(x, score, "o", markersize=10, color=canvas.INK, mfc="none", mew=0.8, gid="tied")


def _scale_x_axis(axes: "Axes", values: list[float]) -> None:
    from matplotlib.ticker import MaxNLocator

    low, middle, high = values[0], values[len(values) // 2], values[-1]
    if low > 0 and high >= _WIDE_RANGE * low and middle < high / 4:
        axes.set_xscale("log")
    elif all(value == int(value) for value in values):
        axes.xaxis.set_major_locator(MaxNLocator(15, integer=True, steps=[1, 2, 5, 10]))
    axes.update_datalim([(low, 0), (high, 0)], updatey=False)
    axes.margins(x=0.04, y=0.14)
