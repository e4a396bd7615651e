"""Plots for many small clusters: the worst merges and splits, and the sizes of all."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from clustergauge.backends.reading import read_task
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.options import RowOptions, row_options
from clustergauge.kernels import Array
from clustergauge.measures.labels.contingency import Contingency, table_of, tabulate
from clustergauge.measures.sampled.summary import EntitySample
from clustergauge.measures.summary import are_entities
from clustergauge.report import canvas
from clustergauge.report.style import (
    Colors,
    axis_names,
    colours_for,
    left_out_note,
    short_count,
    short_name,
    short_names,
    width,
)
from clustergauge.results.wording import amount, counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_ERRORS = 8
_MOST_PARTS = 40


class MergeOrSplit(NamedTuple):
    """A cluster that merges classes, or a class that is split over clusters."""

    name: Hashable
    size: float
    parts: Array  # largest first; any rows beyond them have no reference label
    pairs: float  # of rows in different parts


def has_entities(table: Contingency) -> bool:
    return are_entities(table.n, *table.shape)


def worst_errors(
    table: Contingency, merges: bool, sizes: Array | None = None
) -> list[MergeOrSplit]:
    """By their wrong pairs. `sizes` are those of the clusters with their unlabelled rows."""
    cells = table._cells
    group_of, names, labelled = (
        (cells.cluster_of, table.clusters, table.cluster_sizes)
        if merges
        else (cells.class_of, table.classes, table.class_sizes)
    )
    sizes = labelled if sizes is None else sizes[: len(names)]
    pairs = np.bincount(group_of, cells.counts * (labelled[group_of] - cells.counts * 1.0)) / 2
    pairs += labelled * (sizes - labelled * 1.0)
    return [
        MergeOrSplit(
            names[each], sizes[each].item(), -np.sort(-cells.counts[group_of == each]), pairs[each]
        )
        for each in np.argsort(-pairs, kind="stable")[:MOST_ERRORS]
        if pairs[each] > 0
    ]


def describe_worst(merges: list[MergeOrSplit]) -> str:
    merge, name = merges[0], _names(merges)[0]
    rows = f"{amount(merge.size)} rows of {_count_parts(merge)} classes"
    return f"Worst false merge: {rows}, in cluster {name}"


@row_options()
def plot_errors(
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
    """Draw the 8 worst false merges and the 8 worst splits, as bars cut into their parts.

    Takes two labelings or one `Contingency`, and the options of `compare`. The worst are those
    with the most wrong pairs of rows.

    Args:
        ax: One Matplotlib Axes to draw in, or one for each panel. By default, a new figure.
        title: In place of the usual one; "" for none.
        colors: Two colours, a colormap's name, or a mapping with "merges" and "splits".
    """
    sheet = canvas.Sheet(ax, title)
    shades = colours_for(colors, ["merges", "splits"], [canvas.ORANGE, canvas.BLUE])
    task = read_task("reference", truth, pred, rules, weights=weights, threads=threads)
    if not task.is_sample:
        table, sizes = tabulate(task), None
    else:
        task.require_partitions()
        sample = EntitySample.of(task)
        table, sizes = sample.table, sample.sizes
    merges, splits = worst_errors(table, True, sizes), worst_errors(table, False)
    lines = [len(errors) + 1 for errors in (merges, splits)]  # the first is for the heading
    wide = 5.8 + 0.07 * max([17, *map(width, _names(merges + splits))])
    upper, lower = sheet.panels(
        1.4 + 0.24 * sum(lines), wide, nrows=2, sharex=True, height_ratios=lines
    )
    for axes, name in zip((lower, upper), axis_names(table, ("Class", "Cluster")), strict=True):
        axes.set_ylabel(short_name(name, 24))
    longest = max((each.size for each in merges + splits), default=1)
    _draw_errors(upper, merges, "False merges: a cluster, cut into its classes", shades[0], longest)
    _draw_errors(lower, splits, "Splits: a class, cut into its clusters", shades[1], longest)
    lower.set(xlabel="Rows" if table.total == table.n else "Weight", xlim=(0, 1.02 * longest))
    lower.locator_params("x", integer=table._whole)
    finding = "No cluster merges classes" + ("" if splits else ", and no class is split")
    if merges:
        finding = describe_worst(merges)
    key = "The errors with the most wrong pairs of rows. The largest part of each is grey."
    if task.is_sample:
        key += " Hatched rows have no reference label: they belong to entities outside the sample."
    return sheet.finish(finding, [key, left_out_note(table.left_out)])


@row_options(without=("truth_sample",))
def plot_sizes(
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
    """Draw how many classes, and how many clusters, there are of each size.

    Takes two labelings or one `Contingency`, and the options of `compare`. Clusters far larger
    than any class are false merges, and a surplus of small ones comes from splits.

    Args:
        ax: The Matplotlib Axes to draw in. By default, those of a new figure.
        title: In place of the usual one; "" for none.
        colors: Two colours, a colormap's name, or a mapping with "classes" and "clusters".
    """
    from clustergauge.report.figure import shrink_to_fit

    sheet = canvas.Sheet(ax, title)
    shades = colours_for(colors, ["classes", "clusters"], [canvas.GREY, canvas.BLUE])
    table = table_of(truth, pred, weights, rules, threads)
    sides = table.class_sizes, table.cluster_sizes
    bins = [np.ceil(np.log2(sizes.astype(float))).clip(0).astype(int) for sizes in sides]
    first, end = min(each.min() for each in bins), max(each.max() for each in bins) + 1
    (axes,) = sheet.panels(3.2, 0.7 * min(end - first, 24))
    numbers = []
    for own, offset, shade in zip(bins, (-0.2, 0.2), shades, strict=True):
        found, counts = np.unique(own, return_counts=True)
        bars = axes.bar(found + offset, counts, 0.38, color=shade, log=True)
        numbers += axes.bar_label(
            bars, [*map(short_count, counts)], size=7.5, color=canvas.INK, padding=1
        )
    shrink_to_fit(axes, numbers)
    axes.set_xticks(range(first, end), [_size_range(power) for power in range(first, end)])
    axes.set(
        xlabel="Size", ylabel="How many (log scale)", ylim=(0.5, (2.5 * max(table.shape)) ** 1.25)
    )
    axes.yaxis.set_major_formatter(lambda count, _: short_count(count))
    axes.minorticks_off()
    style: dict[str, Any] = {"frameon": False, "fontsize": canvas.LETTERING, "borderaxespad": 0}
    key = axes.legend(axes.containers[-2:], [" "] * 2, loc="upper right", ncols=2, **style)
    names = axis_names(table, ("Reference classes", "Clusters"))
    for text, name in zip(key.get_texts(), names, strict=True):
        text.set(text=name, color=canvas.INK)
    largest_class, largest_cluster = (sizes.max().item() for sizes in sides)
    finding = (
        f"The largest cluster has {counted(largest_cluster, 'row', 'rows')}, "
        f"and the largest class {amount(largest_class)}"
    )
    totals = f"{counted(table.shape[0], 'class', 'classes')} and "
    totals += f"{counted(table.shape[1], 'cluster', 'clusters')} in all."
    return sheet.finish(finding, [totals, left_out_note(table.left_out)])


def _draw_errors(
    axes: "Axes", errors: list[MergeOrSplit], heading: str, shade: str, longest: float
) -> None:
    from clustergauge.report.figure import shrink_to_fit

    earlier = len(axes.texts)
    for line, error in enumerate(errors):
        parts = np.append(error.parts[:_MOST_PARTS], error.parts[_MOST_PARTS:].sum())
        shades = [canvas.GREY, *[shade] * (len(parts) - 1)]
        edges = np.where(parts > longest / 100, 0.7, 0)  # an edge would hide a thin part
        axes.barh(line, parts, 0.72, parts.cumsum() - parts, color=shades, ec="white", lw=edges)
        if rest := _unlabelled(error):
            axes.barh(line, rest, 0.72, parts.sum(), fc="white", ec=shade, hatch="////", lw=0.7)
        words = f"{amount(error.size)} rows, {_count_parts(error)} parts"
        axes.annotate(
            words,
            (1.01, line),
            xycoords=("axes fraction", "data"),
            va="center",
            size=8,
            color=canvas.MUTED,
        )
    shrink_to_fit(axes, axes.texts[earlier:])
    axes.set_yticks(range(len(errors)), _names(errors))
    axes.set_ylim(len(errors) - 0.5, -1.5)
    axes.annotate(
        heading if errors else f"{heading.partition(':')[0]}: none",
        (0.01, -1),
        xycoords=("axes fraction", "data"),
        va="center",
        size=canvas.LETTERING,
        color=canvas.INK,
    )
    axes.tick_params("y", length=0)


def _names(errors: list[MergeOrSplit]) -> list[str]:
    return short_names(each.name for each in errors)


def _count_parts(error: MergeOrSplit) -> str:
    """Unlabelled rows are of one more class at least."""
    return f"{len(error.parts) + 1:,}+" if _unlabelled(error) else f"{len(error.parts):,}"


def _unlabelled(error: MergeOrSplit) -> float:
    rest = float(error.size - error.parts.sum())
    return rest if rest > 1e-9 * error.size else 0


def _size_range(power: int) -> str:
    top = 2**power
    return str(top) if top <= 2 else f"{short_count(top // 2 + 1)}-{short_count(top)}"
