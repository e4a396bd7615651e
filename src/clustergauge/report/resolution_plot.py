"""How clusters split from one clustering to the next: the levels of that tree, and its drawing."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from clustergauge.analysis.rank import by_name
from clustergauge.errors import InputError
from clustergauge.inputs.joining import line_up
from clustergauge.inputs.labels import Labeling, Labels, as_objects
from clustergauge.inputs.noise import unused_label_notes
from clustergauge.inputs.options import OF_REFERENCE, RowOptions, row_options
from clustergauge.inputs.rows import Rows, role_of
from clustergauge.inputs.selection import select
from clustergauge.inputs.task import require_clustered, require_partition
from clustergauge.kernels import Array
from clustergauge.report import canvas
from clustergauge.report.style import (
    Colors,
    colours_for,
    left_out_note,
    others,
    short_names,
    width,
    withheld_name,
)
from clustergauge.results.ranking import Ranking
from clustergauge.results.settings import settings_in
from clustergauge.results.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.text import Text


MOST_CLUSTERS = 24  # on one level. Of more, a few fewer stay beside the pool of the others
_SWEEPS = 4  # up and down the tree, to uncross its lines
MOST_LEVELS = 16
LEAST_SHARE = 0.05  # of the lower cluster's rows, for a line to be drawn
_SHORT_NAME = 3.6  # fits inside a node
_LETTER = 0.066  # inches, in a node's name


class Level(NamedTuple):
    """The nodes of one clustering: its clusters, then any pool of the others, then any noise."""

    names: list[str]
    shown: int  # how many are clusters
    pooled: int
    sizes: Array
    node_of: Array  # for each row


@row_options(without=OF_REFERENCE)
def plot_resolutions(
    candidates: Mapping[Any, Labels] | Ranking | Any,
    *,
    weights: Any = None,
    ax: canvas.Target = None,
    title: str | None = None,
    colors: Colors = None,
    **rules: Unpack[RowOptions],
) -> "Figure":
    """Draw how clusters split across clusterings, with a level of the tree for each.

    Names that differ in one number, such as "leiden_0.5", are ordered by it. Others stay in the
    order given, and those of a sweep go by their number of clusters. Past 16 clusterings, or 24
    clusters in one, the figure says what it leaves out. Withheld rows get a grey node.

    Args:
        candidates: A mapping from names to labelings, a data frame with a column for each, or
            what `sweep` returned.
        ax: The Matplotlib Axes to draw in. By default, those of a new figure.
        title: In place of the usual one; "" for none.
        colors: For the clusterings: a list, a colormap's name, or a mapping from name to colour.
    """
    sheet = canvas.Sheet(ax, title)
    rows = candidates
    if not isinstance(rows, Rows):
        named = _labels_of(candidates) if isinstance(candidates, Ranking) else by_name(candidates)
        rows = line_up(named, weights=weights, options=rules)
    if len(named := rows.candidates) < 2:
        raise InputError("A tree of resolutions needs at least two clusterings.")
    for name, each in named.items():
        require_partition(each, role_of(name))
    chosen = require_clustered(select(rows, "reference"))
    labelings = {name: each.compact() for name, each in chosen.candidates.items()}
    clusters = {name: each.made for name, each in labelings.items()}
    everyone = _by_number(clusters) or list(named)
    spaced = np.linspace(0, len(named) - 1, min(len(named), MOST_LEVELS)).round().astype(int)
    names = [everyone[index] for index in spaced]

    amounts = None if chosen.weights is None else chosen.weights.values
    levels = [_level_of(labelings[name], amounts) for name in names]
    flows = [_flow_between(*pair, amounts) for pair in pairwise(levels)]
    drawn = list(map(_worth_drawing, flows))
    headings = [
        f"{heading}\n{counted(clusters[name], 'cluster', 'clusters')}"
        for name, heading in zip(names, short_names(names), strict=True)
    ]
    shades, places = colours_for(colors, names), _lay_out(levels, flows)
    margin = 0.075 * max(width(line) for heading in headings for line in heading.split("\n"))
    room = max(map(len, places))
    across = max(1 + 0.38 * room, canvas.WIDTH - margin)
    turned = [
        _is_crowded(*each, across / (room + 0.4)) for each in zip(levels, places, strict=True)
    ]
    depths = _depths(levels, turned, 0.4 * across / len(levels))
    (axes,) = sheet.panels(1 + depths[-1], margin + 0.3 + across)
    _draw_lines(axes, levels, drawn, places, depths)
    _draw_nodes(axes, levels, places, depths, shades, turned)
    axes.set_yticks(depths[:-1], headings)
    axes.set(xticks=[], xlim=(-0.7, room - 0.3), ylim=(depths[-1] - 0.3, -0.25))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)

    unit = "rows" if amounts is None or rows.is_grouped else "weight"
    notes = [
        f"Larger nodes and wider lines hold more {unit}. "
        "A pale line brings a small part of the lower cluster.",
        *_omissions(levels, len(named), sum(map(np.count_nonzero, map(np.subtract, flows, drawn)))),
        left_out_note(chosen.left_out),
        *unused_label_notes(rows),
    ]
    return sheet.finish("How the clusters split", notes)


def order_of(ranking: Ranking) -> list[Hashable] | None:
    """By the number in their names, or else by their clusters. None if neither tells them apart."""
    clusters = {name: each.clusters for name, each in ranking.items()}
    differ = len(set(clusters.values())) == len(clusters) > 1
    return _by_number(clusters) or (sorted(clusters, key=clusters.__getitem__) if differ else None)


def _by_number(clusters: Mapping[Hashable, int]) -> list[Hashable] | None:
    """Names that differ in one number alone, from the end that has fewer clusters."""
    alone = [each for each in settings_in(list(clusters)) if len(set(each.lines.values())) == 1]
    if not alone:
        return None
    ordered = sorted(clusters, key=alone[0].values.__getitem__)
    return ordered[::-1] if clusters[ordered[0]] > clusters[ordered[-1]] else ordered


def _labels_of(ranking: Ranking) -> dict[Hashable, Labels]:
    if any(each.labels is None for each in ranking.candidates):
        raise InputError("Only a sweep's ranking keeps its labels. Pass the candidates themselves.")
    ordered = sorted(ranking.candidates, key=lambda each: (each.clusters, str(each.name)))
    return {each.name: each.labels for each in ordered}


def _level_of(labeling: Labeling, weights: Array | None) -> Level:
    labeling = labeling.compact()
    sizes = np.bincount(labeling.codes, weights)
    made = labeling.made
    clusters = np.argsort(-sizes[:made], kind="stable")
    shown = clusters if len(clusters) <= MOST_CLUSTERS else clusters[: MOST_CLUSTERS - 4]
    names = short_names(as_objects(labeling.names[shown]), 18)
    nodes = np.full(len(sizes), len(shown), np.int16)
    nodes[shown] = np.arange(len(shown))
    if pooled := len(clusters) - len(shown):
        names.append(others(pooled))
    if labeling.singletons:
        nodes[made:] = len(names)
        names.append(withheld_name(labeling))
    return Level(names, len(shown), pooled, np.bincount(nodes, sizes), nodes[labeling.codes])


def _flow_between(upper: Level, lower: Level, weights: Array | None) -> Array:
    shape = len(upper.names), len(lower.names)
    cells = upper.node_of * shape[1] + lower.node_of
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)


def _lay_out(levels: Sequence[Level], flows: Sequence[Array]) -> list[Array]:
    """Where each node stands across the page. Neighbours are at least 1 apart."""
    ranks = _untangled(levels, flows)
    counts = [len(level.names) for level in levels]
    widest = len(counts) - 1 - int(np.argmax(counts[::-1]))
    places = [each.astype(float) for each in ranks]
    for at in range(widest - 1, -1, -1):
        places[at] = _spread(_mean_places(flows[at], places[at + 1]), ranks[at], counts[widest])
    for at in range(widest + 1, len(levels)):
        places[at] = _spread(
            _mean_places(flows[at - 1].T, places[at - 1]), ranks[at], counts[widest]
        )
    return places


def _untangled(levels: Sequence[Level], flows: Sequence[Array]) -> list[Array]:
    """Each level's order: under the main parents first, then swept to lessen the crossings."""
    ranks = [np.arange(len(levels[0].names))]
    for level, flow in zip(levels[1:], flows, strict=True):
        ranks.append(
            _ranked(level, _mean_places(flow.T, ranks[-1]), ranks[-1][flow.argmax(axis=0)])
        )
    tried = [[*ranks]]
    for _ in range(_SWEEPS):
        for at in reversed(range(len(flows))):
            ranks[at] = _ranked(levels[at], ranks[at], _mean_places(flows[at], ranks[at + 1]))
        for at, flow in enumerate(flows, 1):
            ranks[at] = _ranked(levels[at], ranks[at], _mean_places(flow.T, ranks[at - 1]))
        tried.append([*ranks])
    return min(tried, key=lambda each: sum(map(_crossings, flows, pairwise(each))))


def _mean_places(flow: Array, places: Array) -> Array:
    """For each row of the flow, the mean place of the nodes that it shares rows with."""
    means: Array = (flow / flow.sum(axis=1, keepdims=True) @ places).round(9)
    return means


def _ranked(level: Level, *keys: Array) -> Array:
    """The last key decides first. The pool and the noise stay at the end."""
    aside = np.maximum(np.arange(len(level.names)) - level.shown + 1, 0)
    return np.argsort(np.lexsort((*keys, aside)))


def _crossings(flow: Array, ranks: tuple[Array, Array]) -> float:
    """Each pair of lines that cross counts by the product of their widths."""
    grid = flow[np.ix_(*map(np.argsort, ranks))] / flow.sum()
    above_right = grid[:, ::-1].cumsum(axis=0).cumsum(axis=1)[:-1, ::-1][:, 1:]
    return float((grid[1:, :-1] * above_right).sum())


def _spread(wanted: Array, ranks: Array, room: int) -> Array:
    """Near the places wanted, in the order of their ranks, 1 apart, and from 0 to `room - 1`."""
    slack = (wanted - ranks)[np.argsort(ranks)]
    pushed = np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]
    places: Array = np.clip(pushed / 2, 0, room - len(ranks))[ranks] + ranks
    return places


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


def _named_inside(level: Level) -> int:
    """How many of the nodes, from the first, hold their own names."""
    fit = all(width(name) <= _SHORT_NAME for name in level.names[: level.shown])
    return level.shown if fit else 0


def _is_crowded(level: Level, places: Array, inches_apart: float) -> bool:
    """Whether the names under the nodes would meet, or pass the edge, if they lay level."""
    first = _named_inside(level)
    order = np.argsort(places[first:])
    halves = _LETTER * np.array([*map(width, level.names[first:])])[order] / 2 + 0.03
    gaps = np.diff(places[first:][order], prepend=-0.7) * inches_apart
    return bool((gaps < halves + np.r_[0, halves[:-1]][: len(halves)]).any())


def _depths(levels: Sequence[Level], turned: Sequence[bool], step: float) -> Array:
    """In inches, for each level and then for the end. Turned names need room below them."""
    steps = [
        0.5 + _LETTER * max(map(width, level.names)) if is_turned else 0.7
        for level, is_turned in zip(levels, turned, strict=True)
    ]
    return np.cumsum([0, *np.maximum(steps[:-1], step), steps[-1]])


def _largest(levels: Sequence[Level]) -> float:
    return float(max(level.sizes[: level.shown].max(initial=0) for level in levels)) or 1


def _draw_lines(
    axes: "Axes",
    levels: Sequence[Level],
    flows: Sequence[Array],
    places: Sequence[Array],
    depths: Array,
) -> None:
    from matplotlib.collections import LineCollection
    from matplotlib.colors import to_rgba

    largest = _largest(levels)
    for depth, flow in enumerate(flows):
        upper, lower = flow.nonzero()
        ends = zip(places[depth][upper], places[depth + 1][lower], strict=True)
        aside = (upper >= levels[depth].shown) | (lower >= levels[depth + 1].shown)
        shares = flow[upper, lower] / levels[depth + 1].sizes[lower]
        lines = LineCollection(
            [[(start, depths[depth]), (end, depths[depth + 1])] for start, end in ends],
            linewidths=0.5 + 6 * np.minimum(flow[upper, lower] / largest, 1),
            colors=[
                to_rgba(canvas.GREY if grey else canvas.MUTED, 0.2 + 0.75 * min(share, 1))
                for grey, share in zip(aside, shares, strict=True)
            ],
            zorder=1,
        )
        axes.add_collection(lines)


def _draw_nodes(
    axes: "Axes",
    levels: Sequence[Level],
    places: Sequence[Array],
    depths: Array,
    shades: Sequence[str],
    turned: Sequence[bool],
) -> None:
    from matplotlib.colors import to_rgb

    from clustergauge.report.figure import shrink_to_fit

    largest, texts = _largest(levels), []
    for index, (level, across) in enumerate(zip(levels, places, strict=True)):
        shade, depth = np.array(to_rgb(shades[index])), depths[index]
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
        inside = _named_inside(level)
        for node, name in enumerate(level.names):
            radius = 0 if node < inside else areas[node] ** 0.5 / 2
            texts.append(_name_node(axes, name, (across[node], depth), radius, turned[index]))
    shrink_to_fit(axes, texts)


def _name_node(
    axes: "Axes", name: str, at: tuple[float, float], radius: float, is_turned: bool
) -> "Text":
    """Under a node of this radius, in points; with 0, inside the node."""
    style: dict[str, Any] = {"va": "center_baseline", "size": 7.5 if len(name) < 3 else 6}
    if radius:
        style = {
            "va": "top",
            "size": 7.5,
            "rotation": 90 * is_turned,
            "path_effects": canvas.halo(),
        }
    offset = 0, -radius - 2 if radius else 0
    return axes.annotate(
        name, at, offset, textcoords="offset points", ha="center", c=canvas.INK, **style
    )
