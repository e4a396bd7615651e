"""What the plots share: a figure without pyplot, its colours, its title and its small print."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from clustergauge.report.lettering import keep_literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

# From Okabe and Ito's colours, which readers with a common colour blindness can tell apart.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
BLUE, ORANGE = PALETTE[:2]
INK, MUTED, GREY, FAINT = "#1c2530", "#586473", "#b8bfc7", "#e8ebef"

WIDTH = 6.4  # inches
LETTERING = 9  # points


def new_figure(height: float, width: float = WIDTH, **grid: Any) -> tuple["Figure", list["Axes"]]:
    """A figure and its panels. `grid` goes to `Figure.subplots`."""
    from clustergauge.report.notebook import NotebookFigure

    figure = NotebookFigure((max(width, WIDTH), height), 150, facecolor="white")
    figure.set_layout_engine("constrained", w_pad=0.07, h_pad=0.07)
    panels = list(figure.subplots(squeeze=False, **grid).flat)
    for axes in panels:
        axes.set_facecolor("white")
        axes.grid(False)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[:].set_color(GREY)
        axes.tick_params(color=GREY, labelcolor=INK, labelsize=LETTERING)
        for title in (axes.xaxis.label, axes.yaxis.label):
            title.set(color=MUTED, size=LETTERING)
    return figure, panels


def finish(figure: "Figure", title: str, notes: Iterable[str]) -> "Figure":
    """Add the title and the small print."""
    from matplotlib.text import Text

    small_print = " ".join(filter(None, [*notes, keep_literal(figure.findobj(Text))]))
    lines = textwrap.wrap(small_print, int(15.5 * figure.get_figwidth()))
    figure.set_figheight(figure.get_figheight() + 0.13 * len(lines))
    placing: dict[str, Any] = {"x": 0.01, "ha": "left", "parse_math": False, "usetex": False}
    figure.suptitle(title, size=11, weight="bold", color=INK, **placing)
    figure.supxlabel("\n".join(lines), size=8, color=MUTED, **placing)
    return figure


def add_key(axes: "Axes", handles: Sequence["Line2D"], names: Sequence[str]) -> None:
    """A legend beside the axes. The names go in last, or a leading underscore would hide one."""
    key = axes.legend(
        handles,
        [" "] * len(names),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=LETTERING,
        labelcolor=INK,
        handletextpad=0.2,
    )
    for text, mark, name in zip(key.get_texts(), key.get_lines(), names, strict=True):
        text.set_text(name)
        mark.set(markersize=6, alpha=1)


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]
