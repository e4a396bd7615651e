"""How clusters split from one clustering to the next, as a tree."""

import textwrap
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from clustergauge.analysis.ranking.entry import align_candidates, by_name
from clustergauge.errors import InputError
from clustergauge.inputs.job import Job
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.selection import Missing, Policy
from clustergauge.kernels import Array
from clustergauge.report import canvas
from clustergauge.report.lettering import keep_literal, left_out_note, short_name, width
from clustergauge.report.resolution_tree import (
    Level,
    by_number,
    flow_between,
    lay_out,
    level_of,
    natural_order,
)
from clustergauge.results.ranking import Ranking
from clustergauge.results.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_LEVELS = 16
LEAST_SHARE = 0.05  # of the lower cluster's rows, for a line to be drawn
_SHORT_NAME = 3.6  # fits inside a node


def plot_resolutions(
    candidates: Mapping[Any, Labels] | Ranking | Any,
    *,
    weights: Any = None,
    noise: Hashable = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    ax: "Axes | None" = None,
    title: str | None = None,
) -> "Figure":
    """Draw how clusters split across clusterings, with a level of the tree for each.

    Names that differ in one number, such as "leiden_0.5", are ordered by it. Others stay in the
    order given, and those of a sweep go by their number of clusters. Past 16 clusterings, or 24
    clusters in one, the figure says what it leaves out. Other options are those of `rank`.

    Args:
        candidates: A mapping from names to labelings, a data frame with a column for each, or
            what `sweep` returned.
        noise: The label of rows that are in no cluster. They get a grey node.
        ax: The axes to draw on. By default, those of a new figure.
        title: In place of the usual one.
    """
    named = _labels_of(candidates) if isinstance(candidates, Ranking) else by_name(candidates)
    if len(named) < 2:
        raise InputError("A tree of resolutions needs at least two clusterings.")
    policy = Policy(noise, missing=missing, unmatched=unmatched)
    aligned = align_candidates(named, Job("reference", None, weights=weights, policy=policy))
    labelings = dict(zip(named, aligned.labelings, strict=True))
    for name, each in labelings.items():
        if each.origin and (refusal := each.origin.shape._refusal):
            raise InputError(f"The tree needs one label for each row of {name!r}. ", refusal)
    clusters = {name: each.clusters for name, each in zip(named, aligned.outlines, strict=True)}
    everyone = by_number(clusters) or list(named)
    spaced = np.linspace(0, len(named) - 1, min(len(named), MOST_LEVELS)).round().astype(int)
    names = [everyone[index] for index in spaced]

    amounts = None if aligned.rows.weights is None else aligned.rows.weights.values
    levels = [level_of(labelings[name], amounts, noise) for name in names]
    flows = [flow_between(*pair, amounts) for pair in pairwise(levels)]
    drawn = list(map(_worth_drawing, flows))
    headings = [
        f"{short_name(name)}\n{counted(clusters[name], 'cluster', 'clusters')}" for name in names
    ]
    axes = ax or _new_axes(levels, headings)
    _draw(axes, levels, drawn, lay_out(levels, flows), headings)

    notes = [
        f"Larger nodes and wider lines hold more {'rows' if amounts is None else 'weight'}. "
        "A pale line brings a small part of the lower cluster.",
        *_omissions(levels, len(named), sum(map(np.count_nonzero, map(np.subtract, flows, drawn)))),
        left_out_note(aligned.rows.left_out),
        *aligned.notes,
    ]
    return _finish(axes, ax is None, "How the clusters split" if title is None else title, notes)


def order_of(ranking: Ranking) -> list[Hashable] | None:
    """The candidates' names from the top of the tree down; None if a tree would mean nothing."""
    return natural_order({name: each.clusters for name, each in ranking.items()})


def _labels_of(ranking: Ranking) -> dict[Hashable, Labels]:
    if any(each.labels is None for each in ranking.candidates):
        raise InputError("Only a sweep's ranking keeps its labels. Pass the candidates themselves.")
    ordered = sorted(ranking.candidates, key=lambda each: (each.clusters, str(each.name)))
    return {each.name: each.labels for each in ordered}


def _worth_drawing(flow: Array) -> Array:
    """Every cluster keeps its main line up and its main line down."""
    is_main = (flow == flow.max(axis=0)) | (flow == flow.max(axis=1, keepdims=True))
    return np.where(is_main | (flow >= LEAST_SHARE * flow.sum(axis=0)), flow, 0)


def _omissions(levels: Sequence[Level], candidates: int, lines: int) -> list[str]:
    notes = []
    if len(levels) < candidates:
        notes.append(f"Shown: {len(levels)} of {candidates:,} clusterings, evenly spaced.")
    if crowded := [level for level in levels if level.pooled]:
        notes.append(
            f"A crowded level shows its {crowded[0].shown} largest clusters, and pools the others "
            "in a grey node, which is not to scale."
        )
    if lines:
        notes.append(
            f"Not drawn: {counted(int(lines), 'line', 'lines')} with under {LEAST_SHARE:.0%} of "
            "the lower cluster."
        )
    return notes


def _longest_name(levels: Sequence[Level]) -> float:
    return max((width(name) for each in levels for name in each.names[: each.shown]), default=0)


def _new_axes(levels: Sequence[Level], headings: Sequence[str]) -> "Axes":
    longest = _longest_name(levels)
    step = 0.62 if longest <= _SHORT_NAME else 0.6 + 0.035 * longest
    margin = 0.075 * max(width(line) for heading in headings for line in heading.split("\n"))
    across = margin + 1.3 + 0.38 * max(len(level.names) for level in levels)
    return canvas.new_figure(max(0.8 + step * len(levels), 0.45 * across), across)[1][0]


def _draw(
    axes: "Axes",
    levels: Sequence[Level],
    flows: Sequence[Array],
    places: Sequence[Array],
    headings: Sequence[str],
) -> None:
    from matplotlib.collections import LineCollection
    from matplotlib.colors import to_rgb, to_rgba

    largest = max(level.sizes[: level.shown].max(initial=0) for level in levels) or 1
    for depth, flow in enumerate(flows):
        upper, lower = flow.nonzero()
        ends = zip(places[depth][upper], places[depth + 1][lower], strict=True)
        aside = (upper >= levels[depth].shown) | (lower >= levels[depth + 1].shown)
        shares = flow[upper, lower] / levels[depth + 1].sizes[lower]
        lines = LineCollection(
            [[(start, depth), (end, depth + 1)] for start, end in ends],
            linewidths=0.5 + 6 * np.minimum(flow[upper, lower] / largest, 1),
            colors=[
                to_rgba(canvas.GREY if grey else canvas.MUTED, 0.2 + 0.75 * min(share, 1))
                for grey, share in zip(aside, shares, strict=True)
            ],
            zorder=1,
        )
        axes.add_collection(lines)
    longest = _longest_name(levels)
    for depth, (level, across) in enumerate(zip(levels, places, strict=True)):
        shade = np.array(to_rgb(canvas.colour(depth)))
        is_cluster = (np.arange(len(across)) < level.shown)[:, None]
        areas = 110 + 480 * np.minimum(level.sizes / largest, 1)
        axes.scatter(
            across,
            np.full(len(across), depth),
            areas,
            np.where(is_cluster, 0.68 + 0.32 * shade, to_rgb(canvas.FAINT)),
            edgecolors=np.where(is_cluster, shade, to_rgb(canvas.GREY)).tolist(),
            zorder=2,
        )
        for node, name in enumerate(level.names):
            is_inside = longest <= _SHORT_NAME and node < level.shown
            _name_node(
                axes, name, (across[node], depth), 0 if is_inside else areas[node] ** 0.5 / 2
            )
    is_slanted = longest > _SHORT_NAME or any(each.shown < len(each.names) for each in levels)
    room = max(len(each) for each in places)
    axes.set_yticks(range(len(levels)), headings)
    bottom = len(levels) - (0.15 if is_slanted else 0.6)
    axes.set(xticks=[], xlim=(-0.7, room - 0.3), ylim=(bottom, -0.4))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _name_node(axes: "Axes", name: str, at: tuple[float, float], clearance: float) -> None:
    """Inside the node, or else slanting away from it, `clearance` points from its middle."""
    from matplotlib.patheffects import withStroke

    style: dict[str, Any] = {"ha": "center", "size": 7.5 if len(name) < 3 else 6}
    if clearance:
        halo = [withStroke(linewidth=2.5, foreground="white")]
        style = {"size": 7.5, "rotation": -35, "rotation_mode": "anchor", "path_effects": halo}
    offset = 0.7 * clearance, -1.05 * clearance
    axes.annotate(
        name, at, offset, textcoords="offset points", va="center_baseline", c=canvas.INK, **style
    )


def _finish(axes: "Axes", is_ours: bool, title: str, notes: Sequence[str]) -> "Figure":
    from matplotlib.text import Text

    figure: Any = axes.figure.figure
    if is_ours:
        return canvas.finish(figure, title, notes)
    axes.set_title(title, loc="left")
    small_print = " ".join(filter(None, [*notes, keep_literal(axes.findobj(Text))]))
    lines = textwrap.fill(small_print, max(int(15.5 * axes.bbox.width / figure.dpi), 20))
    axes.set_xlabel(lines, loc="left", size=8, color=canvas.MUTED, parse_math=False)
    return figure  # type: ignore[no-any-return]
