"""Two labelings side by side, in matched order and pooled to fit: as a heat map, and as a flow."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from clustergauge.inputs.labels import Labels, as_objects
from clustergauge.inputs.options import RowOptions, row_options
from clustergauge.kernels import Array
from clustergauge.measures.labels.contingency import Contingency, for_display, table_of
from clustergauge.measures.labels.matching import matched_cells, matched_made_cells
from clustergauge.report import canvas
from clustergauge.report.entity_plots import describe_worst, has_entities, worst_errors
from clustergauge.report.style import (
    Colors,
    axis_names,
    colours_for,
    gradient_for,
    is_dark,
    left_out_note,
    low_coverage,
    others,
    short_count,
    short_name,
    short_names,
    width,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap
    from matplotlib.figure import Figure


SPARE_CLUSTERS = 3  # shown beside the matched ones, for the parts of split classes
# The most classes or clusters that are drawn whole, and about how many stay unpooled past that.
HEAT_MAP_LIMITS = 30, 15
FLOW_LIMITS = 24, 10


@dataclass(frozen=True)
class _Axis:
    """The classes or the clusters, in drawing order. A pool, if there is one, comes last."""

    names: list[str]
    labels: list[Any]  # of the groups that are not pooled
    shown: int  # the number of those groups
    indices: Array  # where each of the table's own groups is drawn
    has_withheld: bool  # whether the last of them holds the withheld rows


@dataclass(frozen=True)
class _Arrangement:
    classes: _Axis
    clusters: _Axis
    counts: Array  # dense, with classes down
    matched: Array  # of the same shape: whether the cell joins a class with its own cluster
    accuracy: float  # the share in matched cells, pooled ones included
    notes: list[str]


@row_options(without=("truth_sample",))
def plot_contingency(
    truth: Labels,
    pred: Labels = None,
    *,
    weights: Any = None,
    threads: int | None = None,
    ax: canvas.Target = None,
    title: str | None = None,
    colors: Colors = None,
    **rules: Unpack[RowOptions],
) -> "Figure":
    """Draw the contingency table as a heat map, with each cluster under the class it matches.

    Takes two labelings or one `Contingency`, and the options of `compare`. Past 30 classes or
    clusters, the smaller ones are pooled, and the figure says so.

    Args:
        ax: The Matplotlib Axes to draw in. By default, those of a new figure.
        title: In place of the usual one; "" for none.
        colors: A colormap or its name, one colour, or a list of colours from low to high.
    """
    sheet, scale = canvas.Sheet(ax, title), gradient_for(colors, "Blues")
    table = table_of(truth, pred, weights, rules, threads)
    grid = _arrange(table, *HEAT_MAP_LIMITS)
    rows, columns = grid.counts.shape
    longest_class, longest_cluster = (
        max(map(width, s.names)) for s in (grid.classes, grid.clusters)
    )
    upright = longest_cluster <= 3 or longest_cluster * columns <= 44
    (axes,) = sheet.panels(
        height=1.9 + 0.22 * rows + (0 if upright else 0.07 * longest_cluster),
        width=1.2 + 0.28 * columns + 0.07 * longest_class,
    )
    _shade_cells(axes, grid, scale)
    _add_colour_bar(axes)

    axes.set_xticks(range(columns), grid.clusters.names, rotation=0 if upright else 90)
    axes.set_yticks(range(rows), grid.classes.names)
    down, across = axis_names(table, ("Reference class", "Cluster"))
    axes.set(xlabel=across, ylabel=down, ylim=(rows - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    key = "Shade: the cell's share of its class. Outline: the best one-to-one matching."
    finding = f"{_share(grid.accuracy)} of rows lie in the cluster that matches their class"
    finding += low_coverage(table._withheld.coverage)
    merges = worst_errors(table, merges=True) if has_entities(table) else []
    worst = [f"{describe_worst(merges)}."] if merges else []
    return sheet.finish(finding, [key, *grid.notes, *worst])


@row_options(without=("truth_sample",))
def plot_flow(
    truth: Labels,
    pred: Labels = None,
    *,
    weights: Any = None,
    threads: int | None = None,
    ax: canvas.Target = None,
    title: str | None = None,
    colors: Colors = None,
    **rules: Unpack[RowOptions],
) -> "Figure":
    """Draw where each class's rows go, as ribbons from the reference to the clusters.

    Takes two labelings or one `Contingency`, and the options of `compare`. Past 24 classes or
    clusters, the smaller ones are pooled, and the figure says so.

    Args:
        ax: The Matplotlib Axes to draw in. By default, those of a new figure.
        title: In place of the usual one; "" for none.
        colors: For the classes: a list, a colormap's name, or a mapping from label to colour.
    """
    sheet = canvas.Sheet(ax, title)
    table = table_of(truth, pred, weights, rules, threads)
    grid = _arrange(table, *FLOW_LIMITS)
    names = sum(max(map(width, side.names)) for side in (grid.classes, grid.clusters))
    # Colours go to the classes in the order of their labels, as in the other plots.
    order = grid.classes.indices[grid.classes.indices < grid.classes.shown]
    shades = np.full(len(grid.classes.names), canvas.GREY, object)
    shades[order] = colours_for(colors, [grid.classes.labels[index] for index in order])
    (axes,) = sheet.panels(2.4 + 0.21 * max(grid.counts.shape), 3.8 + 0.08 * names)
    not_drawn = _draw_flow(axes, grid, shades)
    axes.set_xticks([0, 1], axis_names(table, ("Reference", "Clusters")))
    whose = short_name(name, 24) if isinstance(name := table._columns[0], str) else "class"
    key = "A ribbon's thickness shows the rows that a class and a cluster share."
    return sheet.finish(
        f"Where the rows of each {whose} go{low_coverage(table._withheld.coverage)}",
        [key, *grid.notes, not_drawn],
    )


def _draw_flow(axes: "Axes", grid: _Arrangement, shades: Array) -> str:
    """Draw the flow, and return a note on what it leaves out."""
    counts, note = grid.counts.copy(), ""
    if among_pools := counts[grid.classes.shown :, grid.clusters.shown :].sum():
        counts[-1, -1] = 0  # one ribbon that says nothing would flatten all the others
        note = f"Not drawn: the {_share(among_pools / grid.counts.sum())} of rows in both pools."
    shares = counts / counts.sum()
    left = _draw_bars(axes, 0, grid.classes, counts.sum(axis=1), shades)
    right = _draw_bars(axes, 1, grid.clusters, counts.sum(axis=0), None)
    starts = left[:, None] + shares.cumsum(axis=1) - shares
    ends = right + shares.cumsum(axis=0) - shares

    x = np.linspace(0, 1, 60)
    easing = (1 - np.cos(np.pi * x)) / 2
    for cell in sorted(zip(*counts.nonzero(), strict=True), key=lambda cell: -counts[cell]):
        top = starts[cell] + (ends[cell] - starts[cell]) * easing
        shade = shades[cell[0]]
        axes.fill_between(x, top, top + shares[cell], color=shade, alpha=0.65, linewidth=0.2)
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelcolor=canvas.MUTED)
    axes.set(xlim=(-0.03, 1.03), yticks=[], ymargin=0.03)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    return note


def _draw_bars(axes: "Axes", x: int, side: _Axis, sizes: Array, shades: Array | None) -> Array:
    """Stack one side's bars, with room for the name of the thinnest, and return their tops."""
    from clustergauge.report.figure import shrink_to_fit

    heights = sizes / sizes.sum()
    slots = np.maximum(heights, 0.05) + 0.025
    middles = slots.cumsum() - slots / 2 - slots.sum() / 2
    outward = 1 if x else -1
    for index, name in enumerate(side.names):
        own_shade = canvas.MUTED if shades is None else shades[index]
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
    shrink_to_fit(axes, axes.texts[-len(side.names) :])
    tops: Array = middles - heights / 2
    return tops


def _shade_cells(axes: "Axes", grid: _Arrangement, scale: "Colormap") -> None:
    from matplotlib.patches import Rectangle

    from clustergauge.report.figure import shrink_to_fit

    rows, columns = grid.counts.shape
    shares = grid.counts / grid.counts.sum(axis=1, keepdims=True)
    pooled = np.ones(shares.shape, bool)
    pooled[: grid.classes.shown, : grid.clusters.shown] = False
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    for hidden, shades, darkest in ((pooled, scale, 1), (~pooled, "Greys", 2.5)):
        values = np.ma.array(shares, mask=hidden)
        axes.pcolormesh(*edges, values, cmap=shades, vmin=0, vmax=darkest, ec="white", lw=0.8)

    room = max(26, 430 / columns)  # a cell's width in digits, times their size in points
    numbers = []
    for row, column in zip(*grid.counts.nonzero(), strict=True):
        dark = is_dark(scale(shares[row, column])) and not pooled[row, column]
        ink = "white" if dark else canvas.INK
        number = short_count(grid.counts[row, column])
        size = min(canvas.LETTERING + 1, room / max(4, len(number)))
        numbers.append(
            axes.text(column, row, number, ha="center", va="center_baseline", size=size, color=ink)
        )
        if grid.matched[row, column]:
            corner = column - 0.5, row - 0.5
            outline = Rectangle(corner, 1, 1, fill=False, ec=canvas.ORANGE, lw=1.5)
            axes.add_patch(outline).set(clip_on=False, zorder=3)
    shrink_to_fit(axes, numbers)


def _add_colour_bar(axes: "Axes") -> None:
    """As an inset, which takes no room from the other Axes of a user's figure."""
    bar = axes.inset_axes((1.02, 0, 0.025, 1))
    axes.figure.colorbar(axes.collections[0], cax=bar, format="{x:.0%}", ticks=[0, 0.5, 1])
    bar.tick_params(length=0, labelsize=8, labelcolor=canvas.MUTED)
    bar.spines[:].set_visible(False)


def _share(fraction: float) -> str:
    """A percentage that is never rounded up to 100%."""
    return f"{fraction if fraction == 1 else min(fraction, 0.999):.1%}"


def _arrange(table: Contingency, most: int, few: int) -> _Arrangement:
    """A side with up to `most` groups is drawn whole. Of a longer one, about `few` stay."""
    accuracy = float(table._cells.counts[matched_cells(table)].sum() / table.total)
    has_withheld = table._lone_classes > 0, table._singletons > 0
    table, matches = for_display(table, matched_made_cells(table))
    cells = table._cells
    classes = _side(table.classes, _classes_to_show(table, matches, most, few), has_withheld[0])
    clusters = _side(
        table.clusters, _clusters_to_show(table, matches, classes, most, few), has_withheld[1]
    )

    down, across = classes.indices[cells.class_of], clusters.indices[cells.cluster_of]
    counts = np.zeros((len(classes.names), len(clusters.names)))
    np.add.at(counts, (down, across), cells.counts)
    matched = np.zeros(counts.shape, bool)
    matched[down[matches], across[matches]] = True
    matched[classes.shown :] = matched[:, clusters.shown :] = False
    weights_note = "" if table.total == table.n else "Each row counts by its weight."
    notes = [weights_note, _pooling_note(classes, clusters), left_out_note(table.left_out)]
    return _Arrangement(classes, clusters, counts, matched, accuracy, notes)


def _classes_to_show(table: Contingency, matches: Array, most: int, few: int) -> Array:
    """All or the largest. Classes whose rows mostly went to the same cluster stand together."""
    cells, count = table._cells, len(table.classes)
    by_size = np.argsort(-table.class_sizes, kind="stable")
    shown = np.arange(count) if count <= most else by_size[:few]
    largest_first = np.lexsort((-cells.counts, cells.class_of))
    home = cells.cluster_of[largest_first[np.searchsorted(cells.class_of, np.arange(count))]]
    home[cells.class_of[matches]] = cells.cluster_of[matches]
    _, first_there, group = np.unique(home[shown], return_index=True, return_inverse=True)
    return shown[np.argsort(first_there[group], kind="stable")]


def _clusters_to_show(
    table: Contingency, matches: Array, classes: _Axis, most: int, few: int
) -> Array:
    """Each class's own cluster, followed by the spare ones that hold more of it than of others."""
    cells = table._cells
    down = classes.indices[cells.class_of]
    drawn = np.where(down < classes.shown, cells.counts, 0)
    is_match = np.zeros(len(down), bool)
    is_match[matches] = True
    is_match &= drawn > 0
    # A cluster belongs by its match if that is drawn, and otherwise by its largest drawn cell.
    strongest_first = np.lexsort((-drawn, ~is_match))
    home = strongest_first[np.unique(cells.cluster_of[strongest_first], return_index=True)[1]]
    held = np.bincount(cells.cluster_of, drawn)
    spare = ~is_match[home]
    kept = np.lexsort((-held, spare))
    if len(kept) > most:
        # A few strays from the classes shown do not earn a cluster its own column.
        share_of_class = drawn[home] / table.class_sizes[cells.class_of[home]]
        earned = ~spare | (share_of_class >= 0.1) | (held >= table.cluster_sizes / 2)
        earned[kept[0]] = True
        kept = kept[earned[kept]][: max(few, classes.shown + SPARE_CLUSTERS)]
    return kept[np.lexsort((spare[kept], down[home[kept]]))]


def _side(labels: Array, shown: Array, has_withheld: bool) -> _Axis:
    if has_withheld:  # they are the last group, and are always drawn
        shown = np.append(shown[shown != len(labels) - 1], len(labels) - 1)
    indices = np.full(len(labels), len(shown))
    indices[shown] = np.arange(len(shown))
    alone = list(as_objects(labels[shown]))
    names = short_names(alone)
    if pooled := len(labels) - len(shown):
        names.append(others(pooled))
    return _Axis(names, alone, len(shown), indices, has_withheld)


def _pooling_note(classes: _Axis, clusters: _Axis) -> str:
    def counts(axis: _Axis) -> tuple[int, int]:
        return axis.shown - axis.has_withheld, len(axis.indices) - axis.has_withheld

    parts = []
    if classes.shown < len(classes.indices):
        parts.append("the {} largest of {:,} classes".format(*counts(classes)))
    if clusters.shown < len(clusters.indices):
        parts.append("{} of {:,} clusters (matches first)".format(*counts(clusters)))
    return f"Shown: {', and '.join(parts)}. The others are pooled, in grey." if parts else ""
