"""The points in two dimensions, coloured by cluster."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clustergauge.analysis.scoring import Request
from clustergauge.backends.primitives import no_rows
from clustergauge.errors import InputError
from clustergauge.inputs.alignment import line_up, require_points
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.label_doubts import label_doubts
from clustergauge.inputs.labels import Labeling, Labels, position_of
from clustergauge.inputs.selection import Missing, Policy, add_counts, select
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import Matrix, is_sparse
from clustergauge.messages import Option
from clustergauge.report import canvas
from clustergauge.report.lettering import left_out_note, others, short_count, short_name, width
from clustergauge.report.projection import principal_plane

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED = 12
MOST_DRAWN = 20_000
LEAST_OF_EACH = 100  # rows drawn, so that sampling hides no small cluster
MARKERS = "o^sDv"  # their number and the palette's share no factor, so no pair repeats


class _Group(NamedTuple):
    label: Any  # None for the pool and for noise
    name: str
    rows: Array
    colour: str
    marker: str
    layer: int


def plot_points(
    X: Any,
    labels: Labels,
    *,
    features: Sequence[str] | None = None,
    noise: Hashable = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    seed: int | None = 0,
) -> "Figure":
    """Draw the points by cluster: as they are, or on their first two principal components.

    The 12 largest clusters each get a colour and a shape; any others are grey. Past 20,000 rows,
    a sample is drawn. The figure says when either applies.

    Args:
        X: The points, dense or sparse, with a row for each label.
        labels: The cluster of each point.
        features: The names of the columns, for the axes. By default, those of a data frame.
        noise: The label for rows that are in no cluster. They are drawn as crosses.
        missing: "drop" leaves out rows with a gap; by default they are an error.
        unmatched: What becomes of an id that one side lacks, as in `assess`.
        seed: The seed of the sample.
    """
    Request(seed=seed)
    policy = Policy(noise, "cluster", None, missing, unmatched)
    require_points(X)
    aligned = line_up({"labels": labels}, X=X, unmatched=unmatched)
    points, labeling = aligned.points, aligned.predictions["labels"]
    if points is None:
        raise InputError("X is None. It must hold the points, a row for each.")
    names = _feature_names(X, features, points.values.shape[1])
    chosen = select(labeling, None, None, policy, points.incomplete)
    chosen.left_out = add_counts(aligned.left_out, chosen.left_out)
    if not (n := len(chosen.labels)):
        raise no_rows(chosen.left_out)

    random = np.random.default_rng(seed)
    labeling = chosen.labels.compact()
    groups, pooling_note = _groups(labeling, policy.noise)
    samples = [_sample(group.rows, n, random) for group in groups]
    rows = np.concatenate(samples)
    values = points.values[rows if chosen.positions is None else chosen.positions[rows]]
    if points.origin is not None and len(names) <= 2:
        values = values + points.origin

    figure, (axes,) = canvas.new_figure(4.2, 5 + 0.08 * max(width(g.name) for g in groups))
    plane, view_note = _lay_flat(axes, values, names, random)
    _scatter(axes, groups, np.split(plane, np.cumsum([len(each) for each in samples])[:-1]))
    notes = [view_note, pooling_note, left_out_note(chosen.left_out)]
    notes += label_doubts(labeling.names, n, "the clustering")
    if len(rows) < n:
        notes.append(
            f"Drawn: a random sample of {len(rows):,} of {n:,} rows (seed {seed}), with at least "
            f"{LEAST_OF_EACH} rows, or all, of each group in the key."
        )
    return canvas.finish(figure, "The points, by cluster", notes)


def _feature_names(X: Any, features: Sequence[str] | None, count: int) -> list[Any]:
    if features is None:
        named = getattr(X, "column_names", getattr(X, "columns", None))
        return [f"Feature {index + 1}" for index in range(count)] if named is None else list(named)
    if len(features) != count:
        raise InputError(
            Option("features"), f" names {len(features):,} columns, but X has {count:,}."
        )
    return list(features)


def _groups(labeling: Labeling, noise: Hashable) -> tuple[list[_Group], str]:
    """The groups of the key, and a note if some clusters are pooled."""
    codes, sizes = labeling.codes, np.bincount(labeling.codes)
    noise_code = None if noise is None else position_of(labeling.names, noise)
    clusters = np.delete(np.arange(len(sizes)), [] if noise_code is None else [noise_code])
    by_size = clusters[np.argsort(-sizes[clusters], kind="stable")]
    groups, note = [], ""
    for index, code in enumerate(np.sort(by_size[:MOST_NAMED])):
        name = f"{short_name(labeling.names[code])} ({short_count(sizes[code])})"
        marker = MARKERS[index % len(MARKERS)]
        rows = np.flatnonzero(codes == code)
        groups.append(_Group(labeling.names[code], name, rows, canvas.colour(index), marker, 2))
    if len(pooled := by_size[MOST_NAMED:]):
        rows = np.flatnonzero(np.isin(codes, pooled))
        groups.append(_Group(None, others(len(pooled)), rows, canvas.GREY, "o", 0))
        note = f"The {MOST_NAMED} largest of {len(clusters):,} clusters are in colour."
    if noise_code is not None:
        name = f"noise ({short_count(sizes[noise_code])})"
        rows = np.flatnonzero(codes == noise_code)
        groups.append(_Group(None, name, rows, canvas.MUTED, "X", 1))
    return groups, note


def _sample(rows: Array, n: int, random: np.random.Generator) -> Array:
    quota = max(LEAST_OF_EACH, round(len(rows) * MOST_DRAWN / n))
    return rows if quota >= len(rows) else np.sort(random.choice(rows, quota, replace=False))


def _lay_flat(
    axes: "Axes", values: Matrix, names: list[Any], random: np.random.Generator
) -> tuple[Array, str]:
    """Two coordinates for each point, and a note on what they are. Names the axes to match."""
    if len(names) > 2:
        plane, (first, second) = principal_plane(values, random)
        axes.set_xlabel(f"Component 1 ({first:.0%} of the variance)")
        axes.set_ylabel(f"Component 2 ({second:.0%})")
        return plane, (
            f"Two principal components of {len(names):,} features. "
            "Clusters that overlap here may still be apart."
        )
    plane = values.toarray() if is_sparse(values) else values
    axes.set_xlabel(short_name(names[0], longest=40))
    if len(names) == 2:
        axes.set_ylabel(short_name(names[1], longest=40))
        return plane, ""
    axes.set_yticks([])
    heights = random.random(len(plane))
    return np.column_stack([plane, heights]), "Heights are random, to keep the points apart."


def _scatter(axes: "Axes", groups: list[_Group], planes: list[Array]) -> None:
    drawn = sum(map(len, planes))
    colours_repeat = sum(group.label is not None for group in groups) > 6
    handles = []
    for group, plane in zip(groups, planes, strict=True):
        # Small clusters go on top, and get larger marks where a crowd would hide them.
        crowd = max(len(plane), drawn / 20 if group.layer == 2 else drawn)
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
        if group.label is not None and colours_repeat:
            _name_on_plot(axes, short_name(group.label, longest=14), plane)
    canvas.add_key(axes, handles, [group.name for group in groups])


def _name_on_plot(axes: "Axes", name: str, plane: Array) -> None:
    from matplotlib.patheffects import withStroke

    x, y = np.median(plane, axis=0)
    text = axes.text(x, y, name, ha="center", va="center", size=8, color=canvas.INK, zorder=4)
    text.set(path_effects=[withStroke(linewidth=2.5, foreground="white")], in_layout=False)
