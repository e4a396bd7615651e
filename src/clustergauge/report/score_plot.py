"""Scores as dots, with their intervals as lines."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from clustergauge.errors import InputError, check_choice
from clustergauge.inference import Interval
from clustergauge.measures.registry import find_measure, list_measures
from clustergauge.report import canvas
from clustergauge.report.lettering import short_name, width
from clustergauge.results.ranking import Ranking
from clustergauge.results.scores import Scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_CANDIDATES = 30
MOST_PANELS = 3


class _Dot(NamedTuple):
    label: str
    score: float
    interval: Interval | None
    baseline: float | None


def plot_scores(
    result: Ranking | Scores, *, measures: str | Iterable[str] | None = None
) -> "Figure":
    """Draw scores with their intervals: across the candidates of a ranking, or of one clustering.

    Of a ranking, the best 30 candidates are drawn. The figure says what it leaves out.

    Args:
        result: What `rank`, `compare` or `assess` returned.
        measures: Which of the result's measures to draw. By default, all those of one
            clustering, and three of a ranking, starting with the one that it is ranked by.
    """
    if isinstance(result, Ranking):
        return _plot_candidates(result, measures)
    if isinstance(result, Scores):
        return _plot_one(result, _choose(measures, list(result)))
    raise InputError(f"Pass what rank, compare or assess returned, not a {type(result).__name__}.")


def _choose(measures: str | Iterable[str] | None, scored: list[str]) -> list[str]:
    asked = [measures] if isinstance(measures, str) else [] if measures is None else list(measures)
    if asked in ([], ["all"]):
        return scored
    for name in asked:
        check_choice("measures", name, tuple(scored))
    return list(dict.fromkeys(asked))


def _plot_candidates(ranking: Ranking, measures: str | Iterable[str] | None) -> "Figure":
    shown = ranking.candidates[:MOST_CANDIDATES]
    scored = list(dict.fromkeys([ranking.by, *shown[0].scores]))
    names = scored[:MOST_PANELS] if measures is None else _choose(measures, scored)
    labels = [short_name(candidate.name, longest=36) for candidate in shown]
    figure, panels = canvas.new_figure(
        height=1.3 + 0.25 * len(shown),
        width=0.09 * max(map(width, labels)) + 1.7 * len(names),
        ncols=len(names),
        sharey=True,
    )
    better = {each.name: each.better for each in list_measures()} | {ranking.by: ranking.better}
    drawn = []
    for axes, name in zip(panels, names, strict=True):
        dots = [
            _Dot(label, each.scores[name], each.intervals.get(name), each.baselines.get(name))
            for label, each in zip(labels, shown, strict=True)
        ]
        _draw(axes, dots)
        drawn += dots
        axes.set_xlabel(f"{name}\n({better[name]} is better)" if better.get(name) else name)
        axes.locator_params(axis="x", nbins=3)
    notes = _key(drawn)
    if len(shown) < len(ranking):
        notes.append(f"Shown: the best {len(shown)} of {len(ranking):,} candidates.")
    if len(names) < len(scored):
        notes.append(f"Shown: {len(names)} of {len(scored)} measures.")
    order = "" if ranking.best is None else f", best first by {ranking.by}"
    return canvas.finish(figure, f"The candidates{order}", notes)


def _plot_one(scores: Scores, names: list[str]) -> "Figure":
    """Measures that reach 1 at most share an axis. Each of the others has its own."""
    shared = [name for name in names if find_measure(name).bounds[1] == 1]
    groups = [group for group in (shared, *([n] for n in names if n not in shared)) if group]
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
    figure, panels = canvas.new_figure(
        height=0.6 + 0.27 * len(names) + 0.35 * len(groups),
        nrows=len(groups),
        height_ratios=[len(group) for group in groups],
    )
    for axes, group in zip(panels, groups, strict=True):
        # Without a top to its range, a score at the end of its axis would look like a perfect one.
        axes.update_datalim([(0, 0), (1 if group is shared else 2 * scores[group[0]], 0)])
        _draw(axes, [dots[name] for name in group])
    notes = [*_key(list(dots.values())), "↓: lower is better." if falling else ""]
    return canvas.finish(figure, "The scores", notes)


def _draw(axes: "Axes", dots: Sequence[_Dot]) -> None:
    for row, dot in enumerate(dots):
        axes.axhline(row, color=canvas.FAINT, linewidth=0.8, zorder=0)
        if not math.isfinite(dot.score):
            word = "undefined" if math.isnan(dot.score) else "infinite"
            style: dict[str, Any] = {"size": 8, "color": canvas.MUTED, "backgroundcolor": "white"}
            across = axes.get_yaxis_transform()
            axes.text(0.5, row, word, transform=across, ha="center", va="center", **style)
            continue
        if dot.interval is not None:
            axes.plot(dot.interval[:2], (row, row), color=canvas.BLUE, linewidth=1.5)
        if dot.baseline is not None:
            axes.plot(dot.baseline, row, marker="D", markersize=5, color=canvas.MUTED, mfc="white")
        axes.plot(dot.score, row, marker="o", markersize=5.5, color=canvas.BLUE)
    axes.set_yticks(range(len(dots)), [dot.label for dot in dots])
    axes.set(ylim=(len(dots) - 0.5, -0.5), xmargin=0.06)
    axes.autoscale(axis="x")
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _key(dots: Sequence[_Dot]) -> list[str]:
    levels = sorted({dot.interval.confidence for dot in dots if dot.interval is not None})
    percents = " and ".join(f"{100 * level:g}%" for level in levels)
    has_baselines = any(dot.baseline is not None for dot in dots)
    return [
        f"Lines: {percents} confidence intervals." if levels else "",
        "Diamonds: what shuffled labels score." if has_baselines else "",
    ]
