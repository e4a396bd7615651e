"""Scores against the number that tells the candidates apart, such as k or a resolution."""

import math
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

from clustergauge.report import canvas
from clustergauge.report.colours import PALETTE, Colors, colours_for
from clustergauge.report.lettering import short_name, short_names
from clustergauge.results.candidate import Candidate
from clustergauge.results.ranking import Ranking
from clustergauge.results.settings import Setting, settings_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LINES = 6
_MARKERS = "osD^vP"
_WIDE_RANGE = 50  # a grid that spans this factor in growing steps gets a logarithmic axis


def setting_to_plot(ranking: Ranking) -> Setting | None:
    """None if there is no such number, or too many lines to read."""
    readable = (
        s for s in settings_of(ranking.candidates) if len({*s.lines.values()}) <= MOST_LINES
    )
    if (setting := next(readable, None)) is None or len(setting.values) == len(ranking):
        return setting
    # The gap adds a single cluster to a sweep. It has a place only on an axis that counts clusters.
    if any(ranking[name].clusters != value for name, value in setting.values.items()):
        return None
    (added,) = set(ranking) - set(setting.values)
    first = next(iter(setting.lines.values()))
    return Setting(setting.name, {**setting.values, added: 1}, {**setting.lines, added: first})


def draw_against(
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
        _scale(axes, sorted(set(setting.values.values())))
    panels[-1].set_xlabel(short_name(setting.name, longest=60))
    if len(lines) > 1:
        canvas.add_key(panels[0], keys[: len(lines)], short_names(lines, 36))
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


def _scale(axes: "Axes", values: list[float]) -> None:
    from matplotlib.ticker import MaxNLocator

    low, middle, high = values[0], values[len(values) // 2], values[-1]
    if low > 0 and high >= _WIDE_RANGE * low and middle < high / 4:
        axes.set_xscale("log")
    elif all(value == int(value) for value in values):
        axes.xaxis.set_major_locator(MaxNLocator(15, integer=True, steps=[1, 2, 5, 10]))
    axes.update_datalim([(low, 0), (high, 0)], updatey=False)
    axes.margins(x=0.04, y=0.14)
