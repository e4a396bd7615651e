"""The points laid flat in two dimensions, coloured by cluster."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from clustergauge.backends.reading import read_task
from clustergauge.errors import InputError
from clustergauge.inputs.arrays import require_memory
from clustergauge.inputs.joining import require_points
from clustergauge.inputs.labels import Labeling, Labels, as_objects
from clustergauge.inputs.options import OF_REFERENCE, RowOptions, row_options
from clustergauge.inputs.scaling import scaled
from clustergauge.inputs.selection import select
from clustergauge.inputs.task import require_clustered
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import Matrix, is_sparse, without_empty_columns
from clustergauge.measures.options import check_seed
from clustergauge.messages import Option
from clustergauge.report import canvas
from clustergauge.report.style import (
    LONGEST_ON_AXIS,
    Colors,
    axis_name,
    colours_for,
    left_out_note,
    others,
    short_count,
    short_names,
    width,
    withheld_name,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


DIRECTIONS = 24  # of the subspace iteration; with no more features, it is exact
ROUNDS = 6  # of the subspace iteration
MOST_NAMED = 24  # clusters in the key
FEW_NAMED = 12  # beside a pool of the others
MOST_BY_KEY_ALONE = 6  # more clusters are also named where they lie
_FEWEST_NAMED = 20  # points, as a name would hide a handful
_LONGEST_ON_PLOT = 26  # letters, as a longer name would lie across other clusters
_MOST_SPOTS = 300  # tried for each name
_NAME_SHAPE = 3  # about how much wider a name is than high
MOST_DRAWN = 20_000
LEAST_OF_EACH = 100  # rows drawn, so that sampling hides no small cluster
MARKERS = "o^sDvP*"  # their number and the palette's share no factor, so no pair repeats


class _Group(NamedTuple):
    label: Any  # None for the pool and for noise
    name: str
    rows: Array
    colour: str
    marker: str
    layer: int


@row_options(without=OF_REFERENCE)
def plot_points(
    X: Any,
    labels: Labels,
    *,
    features: Sequence[str] | None = None,
    scale: bool = False,
    seed: int | None = 0,
    ax: canvas.Target = None,
    title: str | None = None,
    colors: Colors = None,
    **rules: Unpack[RowOptions],
) -> "Figure":
    """Draw the points by cluster: as they are, or on their first two principal components.

    Each cluster gets a colour and a shape, and withheld rows are crosses. Of more than 24 clusters,
    all but the 12 largest are grey. Past 20,000 rows, a sample is drawn. The figure says so.

    Args:
        X: The points, dense or sparse, with a row for each label.
        labels: The cluster of each point.
        features: The names of the columns, for the axes. By default, those of a data frame.
        scale: Whether to give each feature mean 0 and variance 1 before the components are found.
        seed: The seed of the sample.
        ax: The Matplotlib Axes to draw in. By default, those of a new figure.
        title: In place of the usual one; "" for none.
        colors: For the clusters: a list, a colormap's name, or a mapping from label to colour.
    """
    sheet = canvas.Sheet(ax, title)
    check_seed(seed)
    require_memory("For a plot, X and its labels", X, labels)
    task = read_task("points", X, labels, rules)
    require_points(points := task.rows.space)
    task.require_partitions()
    names = _feature_names(X, features, points.values.shape[1])
    if len(names) <= 2:  # the axes then have a scale of their own, in the data's units
        points = points.unscaled or points
    elif scale:
        points = scaled(task.rows).space
    chosen = require_clustered(select(task.rows, "reference"))  # which keeps the withheld rows
    n = len(chosen)

    random = np.random.default_rng(seed)
    labeling = chosen.labels.compact()
    groups, pooling_note = _groups(labeling, colors)
    samples = [_sample(group.rows, n, random) for group in groups]
    rows = np.concatenate(samples)
    values = points.values[rows if chosen.space_rows is None else chosen.space_rows[rows]]
    if points.origin is not None and len(names) <= 2:
        values = values + points.origin

    longest = max(width(group.name) for group in groups)
    (axes,) = sheet.panels(max(4.2, 0.5 + 0.22 * len(groups)), 5.4 + 0.08 * longest)
    plane, view_note = _lay_flat(axes, values, names, random)
    planes = np.split(plane, np.cumsum([len(each) for each in samples])[:-1])
    _scatter(axes, groups, planes, axis_name(labeling, ""))
    notes = [view_note, pooling_note, left_out_note(chosen.left_out)]
    if len(rows) < n:
        notes.append(
            f"Drawn: a random sample of {len(rows):,} of {n:,} rows (seed {seed}), with at least "
            f"{LEAST_OF_EACH} rows, or all, of each group in the key."
        )
    return sheet.finish(f"The points, by {axis_name(labeling, 'cluster')}", notes)


def _feature_names(X: Any, features: Sequence[str] | None, count: int) -> Sequence[Any]:
    if features is None:
        named = getattr(X, "column_names", getattr(X, "columns", None))
        if named is not None:
            return list(named)
        if count > 2:  # the axes are then principal components
            return range(count)
        return [axis_name(X, f"Feature {index + 1}") for index in range(count)]
    if len(features) != count:
        raise InputError(
            Option("features"), f" names {len(features):,} columns, but X has {count:,}."
        )
    return list(features)


def _groups(labeling: Labeling, colors: Colors) -> tuple[list[_Group], str]:
    """The groups of the key, and a note if some clusters are pooled."""
    codes, sizes = labeling.codes, np.bincount(labeling.codes)
    clusters = np.arange(labeling.made)
    by_size = clusters[np.argsort(-sizes[clusters], kind="stable")]
    count = len(clusters) if len(clusters) <= MOST_NAMED else FEW_NAMED
    shown = np.sort(by_size[:count])
    labels = list(as_objects(labeling.names[shown]))
    looks = zip(shown, labels, short_names(labels), colours_for(colors, labels), cycle(MARKERS))
    groups, note = [], ""
    for code, label, name, shade, marker in looks:
        rows = np.flatnonzero(codes == code)
        groups.append(_Group(label, f"{name} ({short_count(len(rows))})", rows, shade, marker, 2))
    if len(pooled := by_size[count:]):
        rows = np.flatnonzero(np.isin(codes, pooled))
        groups.append(_Group(None, others(len(pooled)), rows, canvas.GREY, "o", 0))
        note = f"The {count} largest of {len(clusters):,} clusters are in colour."
    if labeling.singletons:
        rows = np.flatnonzero(codes >= len(clusters))
        name = f"{withheld_name(labeling)} ({short_count(len(rows))})"
        groups.append(_Group(None, name, rows, canvas.MUTED, "X", 1))
    return groups, note


def _sample(rows: Array, n: int, random: np.random.Generator) -> Array:
    quota = max(LEAST_OF_EACH, round(len(rows) * MOST_DRAWN / n))
    return rows if quota >= len(rows) else np.sort(random.choice(rows, quota, replace=False))


def _lay_flat(
    axes: "Axes", values: Matrix, names: Sequence[Any], random: np.random.Generator
) -> tuple[Array, str]:
    """Two coordinates for each point, and a note on what they are. Names the axes to match."""
    if len(names) > 2:
        plane, (first, second) = _principal_plane(values, random)
        axes.set_xlabel(f"Component 1 ({first:.0%} of the variance)")
        axes.set_ylabel(f"Component 2 ({second:.0%})")
        return plane, (
            f"Two principal components of {len(names):,} features. "
            "Clusters that overlap here may still be apart."
        )
    plane = values.toarray() if is_sparse(values) else values
    names = short_names(names, LONGEST_ON_AXIS)
    axes.set_xlabel(names[0])
    if len(names) == 2:
        axes.set_ylabel(names[1])
        return plane, ""
    axes.set_yticks([])
    heights = random.random(len(plane))
    return np.column_stack([plane, heights]), "Heights are random, to keep the points apart."


def _principal_plane(values: Matrix, random: np.random.Generator) -> tuple[Array, Array]:
    """Each point's first two principal components, and their shares of the variance.

    Subspace iteration needs only products with the points, so sparse ones stay sparse.
    """
    values = values.astype(np.float64)
    if is_sparse(values) and values.shape[1] > values.nnz:
        values = without_empty_columns(values)[0]
        values.resize(values.shape[0], max(values.shape[1], 2))
    elif not is_sparse(values):  # a large offset would cost the variance its digits
        values -= values[0].copy()
    unit = abs(values).max() or 1.0
    values /= unit
    mean = np.asarray(values.mean(axis=0)).ravel()

    def project(directions: Array) -> Array:
        return np.asarray(values @ directions - mean @ directions)

    basis = random.normal(size=(len(mean), min(len(mean), DIRECTIONS)))
    for _ in range(ROUNDS):
        basis = np.linalg.qr(values.T @ project(basis)).Q
    projected = project(basis)
    variances, rotation = np.linalg.eigh(projected.T @ projected)
    directions = basis @ rotation[:, :-3:-1]
    directions *= np.sign(directions[abs(directions).argmax(axis=0), [0, 1]])  # fixes each sign
    total = (values * values).sum() - values.shape[0] * mean @ mean
    shares = variances[:-3:-1] / total if total > 0 else np.zeros(2)
    return unit * project(directions), shares.clip(0, 1)


def _scatter(axes: "Axes", groups: list[_Group], planes: list[Array], heading: str) -> None:
    drawn = sum(map(len, planes))
    handles = []
    for group, plane in zip(groups, planes, strict=True):
        # Small clusters go on top, and get larger marks where a crowd would hide them.
        crowd = drawn / (5 if len(plane) > drawn / 50 else 20) if group.layer == 2 else drawn
        (handle,) = axes.plot(
            *plane.T,
            linestyle="",
            marker=group.marker,
            markersize=np.clip(22 / crowd**0.3, 1.5, 6),
            markeredgewidth=0,
            color=group.colour,
            alpha=0.8,
            zorder=group.layer + 1 / (1 + len(group.rows)),
            rasterized=drawn > 2000,  # keeps an SVG or PDF file small
        )
        handles.append(handle)
    canvas.add_key(axes, handles, [group.name for group in groups], heading)
    labels = [group.label for group in groups if group.label is not None]
    if len(labels) > MOST_BY_KEY_ALONE:
        _name_on_plot(axes, short_names(labels), planes)


def _name_on_plot(axes: "Axes", names: list[str], planes: list[Array]) -> None:
    """A name stands on a point among others of its cluster, or else only in the key."""
    from scipy.spatial import KDTree

    from clustergauge.report.figure import place_where_free

    style: dict[str, Any] = {"ha": "center", "va": "center", "size": 8, "color": canvas.INK}
    style |= {"path_effects": canvas.halo(), "zorder": 4}
    points = np.concatenate(planes)
    owners = np.repeat(np.arange(len(planes)), [len(plane) for plane in planes])
    origin = points.min(axis=0)
    units = np.where((spans := np.ptp(points, axis=0)) > 0, spans, 1) * (_NAME_SHAPE, 1)
    tree, texts = KDTree((points - origin) / units), []
    for index, (name, plane) in enumerate(zip(names, planes, strict=False)):
        if len(plane) < _FEWEST_NAMED or width(name) > _LONGEST_ON_PLOT:
            continue
        spots = plane[:: len(plane) // _MOST_SPOTS + 1]
        nearest = tree.query((spots - origin) / units, min(len(plane) // 2, 40))[1]
        shares = (owners[nearest] == index).mean(axis=1)
        offsets = np.linalg.norm((spots - np.median(plane, axis=0)) / units, axis=1)
        order = np.lexsort((offsets, -shares.round(1)))
        if len(spots := spots[order[shares[order] > 0.5]]):
            text = axes.text(spots[0, 0], spots[0, 1], name, in_layout=False, **style)
            texts.append((text, [(spot, (0, 0)) for spot in spots]))
    place_where_free(axes, texts, np.zeros((0, 2)), np.zeros(0))
