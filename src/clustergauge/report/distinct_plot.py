"""The clusters as nodes, and the evidence of a gap on each link between two neighbours."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from clustergauge.kernels import Array
from clustergauge.measures.distinct.evidence import LEVEL
from clustergauge.report import canvas
from clustergauge.report.style import (
    LONGEST,
    PALETTE,
    Colors,
    colours_for,
    is_dark,
    left_out_note,
    low_coverage,
    short_names,
    width,
)
from clustergauge.results.distinct import Distinctness, NeighbourPair, verdict_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NODES = 200
MOST_P_VALUES = 100  # of more links, only those with a p-value between the extremes show it
_TINY = 0.001

# Lengths are in units of a link between joined clusters.
_APART = 1.8  # the length of any other link
_LARGEST, _SMALLEST = 0.3, 0.07  # radii
_ROUNDS = 200
_SIDES = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)])
_INCHES, _MOST_INCHES = 0.85, 13  # of a unit, and of the whole drawing

# By whether a pair shows a gap, and whether it is joined.
_LINES: dict[tuple[bool, bool], dict[str, Any]] = {
    (True, False): {"color": canvas.MUTED, "linewidth": 0.7, "linestyle": (0, (5, 4))},
    (False, True): {"color": canvas.INK, "linewidth": 1.6, "linestyle": "-"},
    (True, True): {"color": canvas.INK, "linewidth": 1.3, "linestyle": (0, (1, 1.5))},
    (False, False): {"color": "#d55e00", "linewidth": 1.3, "linestyle": (0, (5, 1.5, 1, 1.5))},
}


def plot_distinct(
    result: Distinctness,
    *,
    ax: canvas.Target = None,
    title: str | None = None,
    colors: Colors = None,
) -> "Figure":
    """Draw the clusters as nodes, with the p-value and the verdict of each pair of neighbours.

    Clusters that were joined share a colour and lie close. The places come from the links alone.
    Past 200 clusters, only the largest are drawn, and the figure says so.

    Args:
        result: What `distinct` returned.
        ax: The Matplotlib Axes to draw in. By default, those of a new figure.
        title: In place of the usual one; "" for none.
        colors: For the clusters after joining: a list, a colormap's name, or a mapping from label
            to colour.
    """
    from clustergauge.report.figure import place_where_free

    sheet = canvas.Sheet(ax, title)
    canvas.require_result(result, Distinctness, "distinct")
    nodes = result.given[:MOST_NODES]
    numbers = {node.label: number for number, node in enumerate(nodes)}
    pairs = [pair for pair in result.pairs if {pair.cluster, pair.neighbour} <= numbers.keys()]
    ends = np.array([(numbers[p.cluster], numbers[p.neighbour]) for p in pairs], int).reshape(-1, 2)
    places = lay_out(len(nodes), ends, np.array([pair.joined for pair in pairs], bool))
    groups = list(dict.fromkeys(node.joined_to for node in nodes))
    if lacks_colours := colors is None and len(groups) > len(PALETTE):
        groups = [group[0] for group in result.groups]  # a colour used twice would suggest a join
    by_group = dict(zip(groups, colours_for(colors, groups), strict=True))
    shades = [by_group.get(node.joined_to, canvas.GREY) for node in nodes]
    radii = _LARGEST * np.sqrt([node.size / nodes[0].size for node in nodes])
    longest = LONGEST if len(nodes) <= 12 else 32 if len(nodes) <= 30 else 12
    names = short_names((node.label for node in nodes), longest)

    widest = max(map(width, names))
    margins = np.array([0.5 + 0.06 * min(widest, 10 + widest / 2), 0.7])
    spans = np.ptp(places, axis=0) + 2 * margins
    inches = min(max(_INCHES, 4.6 / max(spans[0], 4)), _MOST_INCHES / spans.max())
    (axes,) = sheet.panels(0.6 + inches * spans[1], 1.7 + inches * spans[0])
    axes.update_datalim([places.min(axis=0) - margins, places.max(axis=0) + margins])
    axes.set(xticks=[], yticks=[], xmargin=0, ymargin=0)
    axes.set_aspect("equal", "datalim")
    axes.spines[:].set_visible(False)
    _draw_links(axes, pairs, places[ends], [shades[first] for first in ends[:, 0]], inches)
    is_enlarged, radii = radii.min() < _SMALLEST, radii.clip(_SMALLEST)
    texts = _draw_nodes(axes, names, places, radii, shades, inches)
    p_values = np.array([pair.p_value for pair in pairs])
    is_extreme, is_crowded = (p_values < _TINY) | (p_values == 1), len(pairs) > MOST_P_VALUES
    for index in (*np.flatnonzero(~is_extreme), *np.flatnonzero(is_extreme & (not is_crowded))):
        texts.append(_write_p_value(axes, p_values[index], *places[ends[index]]))
    place_where_free(axes, texts, places, radii)
    axes.autoscale_view()

    count, rows = len(result.given), "rows" if result.against == "points" else "nodes"
    notes = [
        f"Area: the number of {rows}{', with the smallest enlarged' * bool(is_enlarged)}.",
        "Colour: the cluster after joining. Positions come from the links alone." * (count > 1),
        "Grey: joined to no other." * (lacks_colours and canvas.GREY in shades),
        "Colours repeat." * (lacks_colours and len(groups) > len(PALETTE)),
        f"On a link: the p-value of a gap, which counts at {LEVEL} or less." * bool(pairs),
        f"Those under {_TINY}, and those of 1, are not written." * is_crowded,
        "A name or a p-value that has no room is left out." * (count > 3),
        "Not distinct means no evidence of a gap, not proof of none." * (result.clusters < count),
        "Kept apart: the two show no gap, but the clusters that they are joined into do."
        * any(pair.p_value > LEVEL and not pair.joined for pair in pairs),
        f"Shown: the {len(nodes)} largest of {count:,} clusters." * (count > len(nodes)),
        left_out_note(result.left_out),
    ]
    return sheet.finish(_finding(count, result.clusters) + low_coverage(result.coverage), notes)


def _finding(given: int, left: int) -> str:
    if given == 1:
        return "There is a single cluster"
    if left == given:
        return f"The {given:,} clusters are distinct"
    if left == 1:
        return f"No gap was found among the {given:,} clusters"
    return f"The {given:,} clusters make {left:,} distinct ones"


def lay_out(count: int, ends: Array, joined: Array) -> Array:
    """Places whose distances follow the paths along the links, by stress majorization."""
    from scipy.sparse.csgraph import shortest_path

    lengths = np.zeros((count, count))
    lengths[tuple(ends.T)] = np.where(joined, 1, _APART)
    paths = shortest_path(lengths, directed=False)
    paths[np.isinf(paths)] = max(paths[np.isfinite(paths)].max(), _APART * np.sqrt(count) / 1.5)
    # Long paths are shortened, so that a chain of clusters bends to fit the page.
    wanted = np.minimum(paths, _APART * (paths / _APART) ** 0.7)
    squares = wanted**2 - (wanted**2).mean(axis=0)
    values, vectors = np.linalg.eigh((squares.mean(axis=1, keepdims=True) - squares) / 2)
    # Clusters with the same neighbours would start from one place, so add a little noise.
    places = np.random.default_rng(0).normal(0, 0.05, (count, 2))
    places[:, :count] += (vectors * np.sqrt(values.clip(0)))[:, :-3:-1]
    weights = 1 / (wanted + np.diag(np.full(count, np.inf))) ** 2
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, 1e-10, hermitian=True)

    def pushes(strengths: Array) -> Array:
        return np.asarray(strengths.sum(axis=1, keepdims=True) * places - strengths @ places)

    for _ in range(_ROUNDS):
        places = inverse @ pushes(weights * wanted / _distances(places))
    for _ in range(_ROUNDS):  # nodes that are too close move apart
        places += 0.3 * pushes((np.minimum(wanted, 1.3) * 0.9 / _distances(places) - 1).clip(0))
    return np.asarray(places @ np.linalg.eigh(places.T @ places)[1][:, ::-1])  # wider than high


def _distances(places: Array) -> Array:
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(places, places).clip(1e-9))


def _draw_links(
    axes: "Axes", pairs: Sequence[NeighbourPair], lines: Array, shades: list[str], inches: float
) -> None:
    from matplotlib.collections import LineCollection
    from matplotlib.colors import to_rgb
    from matplotlib.lines import Line2D

    joined = [index for index, pair in enumerate(pairs) if pair.joined]
    tints = [0.75 + 0.25 * np.array(to_rgb(shades[index])) for index in joined]
    bands = LineCollection(list(lines[joined]), colors=tints, linewidths=22 * inches, zorder=0)
    axes.add_collection(bands, autolim=False)
    key = {}
    for kind, style in _LINES.items():
        if own := [
            i for i, pair in enumerate(pairs) if (pair.p_value <= LEVEL, pair.joined) == kind
        ]:
            verdict = verdict_of(pairs[own[0]])
            links = LineCollection(list(lines[own]), zorder=1, gid=verdict, **style)
            axes.add_collection(links, autolim=False)
            key[textwrap.fill(verdict, 18)] = Line2D([], [], **style)
    if key:
        canvas.add_key(axes, list(key.values()), list(key))


def _draw_nodes(
    axes: "Axes", names: list[str], places: Array, radii: Array, shades: list[str], inches: float
) -> list[Any]:
    """Returns each name with the spots that it may take: in its node, or on the emptiest sides."""
    from matplotlib.patches import Circle

    size, texts = float(np.clip(13 * inches, 6.5, canvas.LETTERING)), []
    for name, place, radius, shade in zip(names, places, radii, shades, strict=True):
        axes.add_patch(Circle(place, radius, facecolor=shade, edgecolor="white", zorder=2))
        if 0.64 * size * max(width(name), 1.5) <= 2 * radius * 72 * inches:
            colour = "white" if is_dark(shade) else "black"
            text = _text(axes, name, size=size, color=colour, path_effects=canvas.halo(shade))
            texts.append((text, [(place, (0, 0))]))
            continue
        lines = textwrap.fill(name, 17, break_long_words=False, break_on_hyphens=False)
        text = _text(axes, lines, size=min(size, 8), color=canvas.INK, path_effects=canvas.halo())
        steps = _SIDES / np.hypot(*_SIDES.T)[:, None]
        crowding = (np.linalg.norm(places - (place + 0.45 * steps)[:, None], axis=2) ** -3).sum(1)
        order = np.lexsort((crowding, _SIDES.all(axis=1)))  # corners are the last resort
        texts.append((text, [(place + radius * steps[i], _SIDES[i]) for i in order]))
    return texts


def _write_p_value(axes: "Axes", p_value: float, start: Array, stop: Array) -> Any:
    words = f"<{_TINY}" if p_value < _TINY else f"{p_value:.{3 if p_value < 0.1 else 2}f}"
    text = _text(axes, words, size=7, color=canvas.INK, style="italic")
    text.set_bbox({"fc": "white", "ec": "none", "boxstyle": "round,pad=0.12"})
    shares = 0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74
    return text, [(start + share * (stop - start), (0, 0)) for share in shares]


def _text(axes: "Axes", words: str, **style: Any) -> Any:
    return axes.text(0, 0, words, ha="center", va="center", in_layout=False, zorder=3, **style)
