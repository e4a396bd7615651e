"""Each cluster's share of the rows, before and after."""

from typing import TYPE_CHECKING

import numpy as np

from clustergauge.errors import InputError
from clustergauge.report import canvas
from clustergauge.report.colours import Colors, colours_for
from clustergauge.report.lettering import short_names
from clustergauge.results.changes import ChangeExplanation, ClusterShare

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CLUSTERS = 20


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
    from clustergauge.report.spacing import shrink_to_fit

    if not isinstance(result, ChangeExplanation):
        raise InputError(
            "Pass what explain(before, after, changes=True) returned, not a "
            f"{type(result).__name__}."
        )
    shown, sheet = result.shares[:MOST_CLUSTERS], canvas.Sheet(ax, title)
    (axes,) = sheet.panels(1.6 + 0.3 * len(shown))
    places, sides = np.arange(len(shown)), ("before", "after")
    shades = colours_for(colors, sides, (canvas.GREY, canvas.BLUE))
    numbers = []
    for side, offset, shade in zip(sides, (-0.19, 0.19), shades, strict=True):
        shares = [100 * getattr(each, f"share_{side}") for each in shown]
        bars = axes.barh(places + offset, shares, 0.38, color=shade, label=side)
        numbers += axes.bar_label(bars, fmt="{:.3g}%", padding=2, size=7, color=canvas.INK)
    shrink_to_fit(axes, numbers)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=canvas.LETTERING)
    axes.set_yticks(places, _names(shown))
    axes.set(xlabel="Share of the rows (%)", ylabel="Cluster, before → after", xmargin=0.12)
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    count = len(result.shares)
    notes = [
        "Clusters are matched one to one, by the rows that they share.",
        f"Shown: the {len(shown)} greatest changes of {count:,}." * (count > len(shown)),
    ]
    return sheet.finish("Each cluster's share, before and after", notes)


def _names(shown: list[ClusterShare]) -> list[str]:
    sides = []
    for labels in zip(*((each.before, each.after) for each in shown), strict=True):
        names = iter(short_names((label for label in labels if label is not None), 20))
        sides.append(["(none)" if label is None else next(names) for label in labels])
    return [f"{old} → {new}" for old, new in zip(*sides, strict=True)]
