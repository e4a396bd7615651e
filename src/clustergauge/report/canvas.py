"""What the plots share: a figure without pyplot or the user's Axes, a title and small print."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from clustergauge.errors import InputError
from clustergauge.messages import Option
from clustergauge.report.style import PALETTE, keep_literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

Target: TypeAlias = "Axes | Iterable[Axes] | None"

BLUE, ORANGE = PALETTE[:2]
INK, MUTED, GREY, FAINT = "#1c2530", "#586473", "#b8bfc7", "#e8ebef"

WIDTH = 6.4  # inches
LETTERING = 9  # points
_LETTERS_PER_INCH = 15.5  # of small print
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


class Sheet:
    """Where a plot goes: on a figure of its own, or in the user's `ax`, with their `title`."""

    def __init__(self, ax: Target = None, title: str | None = None) -> None:
        if not isinstance(title, str | None):
            raise InputError(Option("title"), f' must be text, or "" for none, not {title!r}.')
        self._given, self._title = _axes_in(ax), title
        self._panels: list[Axes] = []

    def panels(self, height: float, width: float = WIDTH, **grid: Any) -> list["Axes"]:
        """The size, in inches, is for a new figure. `grid` is as for `Figure.subplots`.

        The user gives an Axes for each panel, or one, which is then divided among them.
        """
        count = grid.get("nrows", 1) * grid.get("ncols", 1)
        if not self._given:
            self._panels = _new_panels(height, width, **grid)
        elif len(self._given) == count:
            self._panels = self._given
        elif len(self._given) == 1:
            self._panels = _divide(self._given[0], **grid)
        else:
            raise InputError(
                Option("ax"),
                f" holds {len(self._given)} Axes. Give one"
                + (f", or one for each of this plot's {count} panels." if count > 1 else "."),
            )
        for axes in self._panels:
            _style(axes)
        return self._panels

    def finish(self, title: str, notes: Iterable[str]) -> "Figure":
        """Add the title, unless the user gave another, and the small print."""
        from matplotlib.text import Text

        from clustergauge.report.figure import shrink_to_fit

        for axes in self._panels:
            shrink_to_fit(axes, axes.xaxis)
            shrink_to_fit(axes, axes.yaxis)
        title = title if self._title is None else self._title
        figure: Figure = self._panels[0].figure.figure
        if not self._given:
            return _finish_own_figure(figure, title, notes)
        first = self._given[0]
        last = min(self._panels, key=lambda axes: (round(axes.bbox.y0), axes.bbox.x0))
        inches = first.bbox.width / figure.dpi
        if self._title is None:
            title = "\n".join(
                textwrap.fill(line, int(11 * inches) + 1) for line in title.split("\n")
            )
        if title:
            first.set_title(title, size=10, weight="bold", color=INK)
        boxes = keep_literal(text for axes in self._given for text in axes.findobj(Text))
        if small_print := _wrap([*notes, boxes], inches):
            below = "axes fraction", last.xaxis.label
            text = last.annotate(small_print, (0, 0), (0, -5), below, "offset points", va="top")
            text.set(size=8, color=MUTED, gid="notes")
            keep_literal([text])
        return figure


def _new_panels(height: float, width: float, **grid: Any) -> list["Axes"]:
    """The panels of a new figure. `grid` goes to `Figure.subplots`."""
    from clustergauge.report.figure import NotebookFigure

    figure = NotebookFigure((max(width, WIDTH), height), 150, facecolor="white")
    figure.set_layout_engine("constrained", w_pad=0.07, h_pad=0.07)
    panels = list(figure.subplots(squeeze=False, **grid).flat)
    for axes in panels:
        axes.set_facecolor("white")
    return panels


def _finish_own_figure(figure: "Figure", title: str, notes: Iterable[str]) -> "Figure":
    from matplotlib.text import Text

    placing: dict[str, Any] = {"x": 0.01, "ha": "left", **_LITERAL}
    if title:
        figure.suptitle(title, size=11, weight="bold", color=INK, **placing)
    small_print = _wrap([*notes, keep_literal(figure.findobj(Text))], figure.get_figwidth())
    figure.set_figheight(figure.get_figheight() + 0.13 * len(small_print.splitlines()))
    keep_literal([figure.supxlabel(small_print, size=8, color=MUTED, **placing)])
    return figure


def add_key(
    axes: "Axes", handles: Sequence["Line2D"], names: Sequence[str], title: str = ""
) -> None:
    """A legend beside the axes. The names go in last, or a leading underscore would hide one."""
    fitting = 72 * axes.bbox.height / axes.figure.dpi / len(names) / 1.4  # as a size of lettering
    size = float(np.clip(fitting, 6, LETTERING))
    key = axes.legend(
        handles,
        [" "] * len(names),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=size,
        ncols=max(round(size / fitting), 1),
        title=title or None,
        title_fontsize=size,
        alignment="left",
        labelspacing=0.3,
        columnspacing=0.6,
        labelcolor=INK,
        handletextpad=0.2,
    )
    key.get_title().set_color(MUTED)
    for text, mark, name in zip(key.get_texts(), key.get_lines(), names, strict=True):
        text.set_text(name)
        mark.set(markersize=6, alpha=1)


def halo(colour: str = "white") -> list[Any]:
    """The path effects of an outline that keeps text legible over lines and points."""
    from matplotlib.patheffects import withStroke

    return [withStroke(linewidth=2.5, foreground=colour)]


def require_result(result: Any, kind: type, verb: str) -> None:
    if not isinstance(result, kind):
        raise InputError(f"Pass what {verb} returned, not a {type(result).__name__}.")


def _axes_in(ax: Target) -> list["Axes"]:
    from matplotlib.axes import Axes

    given = [] if ax is None else list(np.ravel(np.array(ax, object)))
    if ax is not None and not (given and all(isinstance(each, Axes) for each in given)):
        raise InputError(
            Option("ax"),
            f" must be Matplotlib Axes, not this {type(ax).__name__}. "
            "Make them with `figure, ax = matplotlib.pyplot.subplots()`.",
        )
    return given


def _divide(
    frame: "Axes",
    nrows: int = 1,
    ncols: int = 1,
    sharex: bool = False,
    sharey: bool = False,
    height_ratios: Sequence[float] | None = None,
    width_ratios: Sequence[float] | None = None,
) -> list["Axes"]:
    """Panels inside `frame`, which move with it and leave the figure's own grid as it is."""

    def spans(ratios: Sequence[float], inches: float, gap: float) -> list[tuple[float, float]]:
        gap = min(gap / inches, 0.5 / len(ratios))
        lengths = np.divide(ratios, sum(ratios)) * (1 - gap * (len(ratios) - 1))
        return list(zip(np.cumsum(lengths + gap) - lengths - gap, lengths, strict=True))

    wide, high = np.divide(frame.bbox.size, frame.figure.dpi)
    frame.set_axis_off()
    panels: list[Axes] = []
    downs = spans(height_ratios or [1] * nrows, high, 0.15 if sharex else 0.6)
    acrosses = spans(width_ratios or [1] * ncols, wide, 0.25 if sharey else 0.7)
    for (row, (top, height)), (column, (left, width)) in product(
        *map(enumerate, (downs, acrosses))
    ):
        leader = panels[0] if panels else None
        bounds = left, 1 - top - height, width, height
        panels.append(
            frame.inset_axes(
                bounds, sharex=leader if sharex else None, sharey=leader if sharey else None
            )
        )
        panels[-1].tick_params(
            labelbottom=not sharex or row == nrows - 1, labelleft=not sharey or column == 0
        )
    return panels


def _style(axes: "Axes") -> None:
    axes.grid(False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(GREY)
    axes.tick_params(color=GREY, labelcolor=INK, labelsize=LETTERING)
    for title in (axes.xaxis.label, axes.yaxis.label):
        title.set(color=MUTED, size=LETTERING)


def _wrap(notes: Iterable[str], inches: float) -> str:
    return textwrap.fill(" ".join(filter(None, notes)), max(int(_LETTERS_PER_INCH * inches), 20))
