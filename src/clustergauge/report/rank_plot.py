"""The critical-difference diagram of a study."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from clustergauge.errors import InputError, check_choice
from clustergauge.messages import has_code
from clustergauge.report import canvas
from clustergauge.report.style import Colors, colours_for, short_names, width
from clustergauge.results.study import LEVEL, ByPair, Study, describe_p

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BAR_STEP = 0.55  # in rows of names


def plot_ranks(
    study: Study,
    *,
    measure: str | None = None,
    ax: canvas.Target = None,
    title: str | None = None,
    colors: Colors = None,
) -> "Figure":
    """Draw a critical-difference diagram: each method at its mean rank across the data sets.

    A bar joins methods that cannot be told apart at the 5% level. Two methods differ if Friedman's
    test finds a difference, and so does Wilcoxon's test of the pair with Holm's correction.

    Args:
        study: What `study` returned, for at least two methods on two data sets.
        measure: The measure that ranks. By default, the study's first.
        ax: The Matplotlib Axes to draw in. By default, those of a new figure.
        title: In place of the usual one; "" for none.
        colors: The colour of the methods' lines, or one for each method.
    """
    sheet = canvas.Sheet(ax, title)
    measure = _ranking_measure(study, measure)
    ranks = study.ranks[measure]
    methods = sorted(ranks, key=ranks.__getitem__)
    bars = groups_alike(methods, study._across(measure, study._all_pairs))
    names = short_names(methods)
    count, half, top = len(methods), (len(methods) + 1) // 2, _BAR_STEP * len(bars) + 0.9
    (axes,) = sheet.panels(1.3 + 0.24 * (top + half), 4.2 + 0.15 * max(map(width, names)))

    shades = colours_for(colors, methods, [canvas.BLUE])
    margin = 0.03 * (count - 1)
    for index, (method, name, shade) in enumerate(zip(methods, names, shades, strict=True)):
        # The better half is named on the left, so that no two lines cross.
        side, row = (-1, index) if index < half else (1, count - 1 - index)
        x, y, end = ranks[method], top + row, 1 - margin if side < 0 else count + margin
        axes.plot([x, x, end], [0, y, y], color=shade, linewidth=1, clip_on=False)
        axes.plot(x, 0, "o", color=shade, markersize=4, clip_on=False, zorder=3)
        style: dict[str, Any] = {"size": canvas.LETTERING, "color": canvas.INK, "va": "center"}
        style |= {"ha": "right" if side < 0 else "left", "annotation_clip": False}
        text = f"{name} ({x:.2f})"
        axes.annotate(text, (end, y), (4 * side, 0), textcoords="offset points", **style)
    for row, group in enumerate(bars, 1):
        span = ranks[group[0]] - margin / 3, ranks[group[-1]] + margin / 3
        heights = [_BAR_STEP * row] * 2
        axes.plot(span, heights, color=canvas.INK, linewidth=3, clip_on=False, gid="alike")

    axes.set(xlim=(1 - margin, count + margin), ylim=(top + half - 0.5, 0), yticks=[])
    axes.set_xticks(range(1, count + 1, 1 + count // 21))
    axes.xaxis.tick_top()
    axes.spines[:].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=(1, count))
    key = "A bar joins methods that cannot be told apart" if bars else "All methods differ"
    overall = describe_p(study.friedman[measure])
    notes = [
        f"{key} at the {LEVEL:.0%} level, by Friedman's test ({overall}) "
        "and Wilcoxon's with Holm's correction over all pairs.",
        *(note for note in study.notes if has_code(note, "too_few_data_sets")),
    ]
    basis = study._rank_basis(measure) or " across data sets"
    return sheet.finish(f"Mean rank by {measure}{basis} (1 is best)", notes)


def groups_alike(methods: Sequence[Hashable], p_values: ByPair) -> list[Sequence[Hashable]]:
    """The longest runs of neighbours in which no two methods differ."""
    groups, end = [], 0
    for start in range(len(methods)):
        reach = max(end, start + 1)
        while reach < len(methods) and all(
            p_values[each, methods[reach]] > LEVEL for each in methods[start:reach]
        ):
            reach += 1
        if reach > max(end, start + 1):
            groups.append(methods[start:reach])
        end = reach
    return groups


def _ranking_measure(study: Study, measure: str | None) -> str:
    canvas.require_result(study, Study, "study")
    if not (tested := study._tested_across):
        raise InputError(
            "A diagram of ranks needs at least two methods, and two data sets on which every "
            "method has a score. Add data sets, or use the table."
        )
    check_choice("measure", measure or tested[0], tuple(tested))
    return measure or tested[0]
