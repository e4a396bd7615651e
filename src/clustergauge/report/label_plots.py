"""Two labelings side by side: as a heat map, and as a flow."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.selection import Missing, NoiseAs, Policy
from clustergauge.kernels import Array
from clustergauge.report import canvas
from clustergauge.report.arrangement import Arrangement, Side, arrange
from clustergauge.report.entity_plots import describe_merge, has_entities, worst_errors
from clustergauge.report.lettering import low_coverage, short_count, width
from clustergauge.results.context import coverage_of
from clustergauge.summaries.tabulation import tabulate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_IN_HEAT_MAP = 30
MOST_IN_FLOW = 20


def plot_contingency(
    truth: Labels,
    pred: Labels = None,
    *,
    weights: Any = None,
    noise: Hashable = None,
    noise_as: NoiseAs = "drop",
    truth_noise: Hashable = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    threads: int | None = None,
) -> "Figure":
    """Draw the contingency table as a heat map, with each cluster under the class it matches.

    Takes two labelings or one `Contingency`, and the options of `compare`. Past 30 classes or
    clusters, the smaller ones are pooled, and the figure says so.
    """
    policy = Policy(noise, noise_as, truth_noise, missing, unmatched)
    table = tabulate(truth, pred, weights, policy, threads)
    grid = arrange(table, MOST_IN_HEAT_MAP)
    rows, columns = grid.counts.shape
    longest_class, longest_cluster = (
        max(map(width, s.names)) for s in (grid.classes, grid.clusters)
    )
    upright = longest_cluster <= 3 or longest_cluster * columns <= 44
    figure, (axes,) = canvas.new_figure(
        height=1.9 + 0.22 * rows + (0 if upright else 0.06 * longest_cluster),
        width=1.2 + 0.28 * columns + 0.07 * longest_class,
    )
    _shade_cells(axes, grid)
    figure.colorbar(axes.collections[0], ax=axes, format="{x:.0%}", aspect=8 + rows, pad=0.02)
    figure.axes[-1].tick_params(length=0, labelsize=8, labelcolor=canvas.MUTED)
    figure.axes[-1].spines[:].set_visible(False)

    slant: dict[str, Any] = {"rotation": 55, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(columns), grid.clusters.names, **({} if upright else slant))
    axes.set_yticks(range(rows), grid.classes.names)
    axes.set(xlabel="Cluster", ylabel="Reference class", ylim=(rows - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    key = "Shade: the cell's share of its class. Outline: the best one-to-one matching."
    title = f"{_share(grid.accuracy)} of rows lie in the cluster that matches their class"
    title += low_coverage(coverage_of(table.n, table.left_out, table._scored.unmatched_rows))
    merges = worst_errors(table, merges=True) if has_entities(table) else []
    worst = [f"{describe_merge(each)}." for each in merges[:1]]
    return canvas.finish(figure, title, [key, *grid.notes, *worst, *table._doubts])


def plot_flow(
    truth: Labels,
    pred: Labels = None,
    *,
    weights: Any = None,
    noise: Hashable = None,
    noise_as: NoiseAs = "drop",
    truth_noise: Hashable = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    threads: int | None = None,
) -> "Figure":
    """Draw where each class's rows go, as ribbons from the reference to the clusters.

    Takes two labelings or one `Contingency`, and the options of `compare`. Past 20 classes or
    clusters, the smaller ones are pooled, and the figure says so.
    """
    policy = Policy(noise, noise_as, truth_noise, missing, unmatched)
    table = tabulate(truth, pred, weights, policy, threads)
    grid = arrange(table, MOST_IN_FLOW)
    names = sum(max(map(width, side.names)) for side in (grid.classes, grid.clusters))
    figure, (axes,) = canvas.new_figure(2.4 + 0.2 * max(grid.counts.shape), 3.5 + 0.08 * names)
    not_drawn = _draw_flow(axes, grid)
    key = "A ribbon's thickness shows the rows that a class and a cluster share."
    return canvas.finish(
        figure, "Where the rows of each class go", [key, *grid.notes, not_drawn, *table._doubts]
    )


def _draw_flow(axes: "Axes", grid: Arrangement) -> str:
    """Draw the flow, and return a note on what it leaves out."""
    counts, note = grid.counts.copy(), ""
    if among_pools := counts[grid.classes.shown :, grid.clusters.shown :].sum():
        counts[-1, -1] = 0  # one ribbon that says nothing would flatten all the others
        note = f"Not drawn: the {_share(among_pools / grid.counts.sum())} of rows in both pools."
    shares = counts / counts.sum()
    left = _draw_bars(axes, 0, grid.classes, counts.sum(axis=1))
    right = _draw_bars(axes, 1, grid.clusters, counts.sum(axis=0))
    starts = left[:, None] + shares.cumsum(axis=1) - shares
    ends = right + shares.cumsum(axis=0) - shares

    x = np.linspace(0, 1, 60)
    easing = (1 - np.cos(np.pi * x)) / 2
    for cell in sorted(zip(*counts.nonzero(), strict=True), key=lambda cell: -counts[cell]):
        top = starts[cell] + (ends[cell] - starts[cell]) * easing
        shade = canvas.colour(cell[0]) if cell[0] < grid.classes.shown else canvas.GREY
        axes.fill_between(x, top, top + shares[cell], color=shade, alpha=0.55, linewidth=0.2)
    axes.set_xticks([0, 1], ["Reference", "Clusters"], color=canvas.MUTED)
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelcolor=canvas.MUTED)
    axes.set(xlim=(-0.03, 1.03), yticks=[], ymargin=0.03)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    return note


def _draw_bars(axes: "Axes", x: int, side: Side, sizes: Array) -> Array:
    """Stack one side's bars, with room for the name of the thinnest, and return their tops."""
    heights = sizes / sizes.sum()
    slots = np.maximum(heights, 0.05) + 0.025
    middles = slots.cumsum() - slots / 2 - slots.sum() / 2
    outward = 1 if x else -1
    for index, name in enumerate(side.names):
        own_shade = canvas.MUTED if x else canvas.colour(index)
        shade = own_shade if index < side.shown else canvas.GREY
        axes.barh(middles[index], 0.03 * outward, heights[index], left=x, fc=shade, ec=shade)
        axes.text(
            x + 0.045 * outward,
            middles[index],
            f"{name} ({short_count(sizes[index])})" if index < side.shown else name,
            ha="left" if x else "right",
            va="center",
            size=canvas.LETTERING,
            color=canvas.INK,
        )
    tops: Array = middles - heights / 2
    return tops


def _shade_cells(axes: "Axes", grid: Arrangement) -> None:
    from matplotlib.patches import Rectangle

    rows, columns = grid.counts.shape
    shares = grid.counts / grid.counts.sum(axis=1, keepdims=True)
    pooled = np.ones(shares.shape, bool)
    pooled[: grid.classes.shown, : grid.clusters.shown] = False
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    for hidden, scale, darkest in ((pooled, "Blues", 1), (~pooled, "Greys", 2.5)):
        values = np.ma.array(shares, mask=hidden)
        axes.pcolormesh(*edges, values, cmap=scale, vmin=0, vmax=darkest, ec="white", lw=0.8)

    room = max(26, 430 / columns)  # a cell's width in digits, times their size in points
    for row, column in zip(*grid.counts.nonzero(), strict=True):
        dark = shares[row, column] > 0.6 and not pooled[row, column]
        ink = "white" if dark else canvas.INK
        number = short_count(grid.counts[row, column])
        size = min(canvas.LETTERING + 1, room / max(4, len(number)))
        axes.text(column, row, number, ha="center", va="center_baseline", size=size, color=ink)
        if grid.matched[row, column]:
            corner = column - 0.5, row - 0.5
            outline = Rectangle(corner, 1, 1, fill=False, ec=canvas.ORANGE, lw=1.5)
            axes.add_patch(outline).set(clip_on=False, zorder=3)


def _share(fraction: float) -> str:
    """A percentage that is 100% only if nothing is amiss."""
    return f"{fraction if fraction == 1 else min(fraction, 0.999):.1%}"
