"""Each row's silhouette, sorted within its cluster."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.labels import as_objects, encode
from clustergauge.kernels import Array
from clustergauge.report import canvas
from clustergauge.report.colours import Colors, colours_for
from clustergauge.report.lettering import (
    left_out_note,
    low_coverage,
    others,
    short_count,
    short_names,
    width,
)
from clustergauge.results.silhouettes import Silhouettes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_CLUSTERS = 24
MOST_STEPS = 400  # in one band's outline: finer than the page can show


class _Band(NamedTuple):
    name: str
    values: Array
    mean: float | None  # None for the pool
    colours: tuple[str, str]  # above 0, and below


def plot_silhouettes(
    result: Silhouettes,
    *,
    ax: canvas.Target = None,
    title: str | None = None,
    colors: Colors = None,
) -> "Figure":
    """Draw each cluster's silhouettes as a band, from the best cluster to the worst.

    Past 24 clusters, the 6 best and the 12 worst stand alone. The others are pooled, and the
    figure says so.

    Args:
        result: What `silhouettes` returned.
        ax: The Matplotlib Axes to draw in. By default, those of a new figure.
        title: In place of the usual one; "" for none.
        colors: For the clusters: a list, a colormap's name, or a mapping from label to colour.
    """
    from clustergauge.report.spacing import shrink_to_fit

    sheet = canvas.Sheet(ax, title)
    if not isinstance(result, Silhouettes):
        raise InputError(f"Pass what silhouettes returned, not a {type(result).__name__}.")
    bands, pooling_note = _bands(result, colors)
    longest = max(width(band.name) for band in bands)
    (axes,) = sheet.panels(3 + 0.18 * len(bands), 4.6 + 0.075 * longest)
    heights, height_note = _heights(bands)
    tops = np.cumsum(heights + 0.015) - heights
    earlier = len(axes.texts)
    for band, top, height in zip(bands, tops, heights, strict=True):
        _draw_band(axes, band, top, height)
    shrink_to_fit(axes, axes.texts[earlier:])

    axes.set_yticks(tops + heights / 2, [band.name for band in bands])
    axes.axvline(0, color=canvas.MUTED, linewidth=0.6)
    axes.axvline(result.mean, color=canvas.INK, linewidth=1, linestyle="--")
    axes.set(xlabel="Silhouette", ylabel="Cluster (rows)", ymargin=0.01)
    axes.set_xlim(min(-0.1, result.values.min() - 0.02), 1)
    axes.invert_yaxis()
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)

    below = np.count_nonzero(result.values < 0)
    notes = [
        "Dashed: the mean of all rows. On the right: each cluster's mean.",
        f"Below 0, nearer to another cluster: {below:,} of {len(result.values):,} rows.",
        pooling_note,
        height_note,
        left_out_note(result.left_out),
    ]
    if max(len(band.values) for band in bands) > MOST_STEPS:
        notes.append(f"A longer band is traced through {MOST_STEPS} quantiles of all its rows.")
    finding = f"The mean silhouette is {result.mean:.3f}{low_coverage(result.coverage)}"
    return sheet.finish(finding, [*notes, *result.notes])


def _bands(result: Silhouettes, colors: Colors) -> tuple[list[_Band], str]:
    labeling = encode(result.labels).compact()
    codes, names = labeling.codes, labeling.names
    means = np.array([result.by_cluster[name] for name in as_objects(names)])
    best_first = np.argsort(-means, kind="stable")
    best, middle, worst = np.split(best_first, [MOST_CLUSTERS // 4, -MOST_CLUSTERS // 2])
    shown = np.sort(best_first if len(names) <= MOST_CLUSTERS else np.r_[best, worst])
    labels = list(as_objects(names[shown]))
    looks = zip(short_names(labels), colours_for(colors, labels, [canvas.BLUE]), strict=True)
    bands = {}
    for code, (name, shade) in zip(shown, looks, strict=True):
        values = result.values[codes == code]
        shades = shade, canvas.ORANGE if colors is None else shade
        bands[code] = _Band(f"{name} ({short_count(len(values))})", values, means[code], shades)
    if len(names) <= MOST_CLUSTERS:
        return [bands[code] for code in best_first], ""
    shades = canvas.GREY, canvas.GREY
    pool = _Band(others(len(middle)), result.values[np.isin(codes, middle)], None, shades)
    note = (
        f"Shown: the {len(best)} best and the {len(worst)} worst of {len(names):,} clusters. "
        "The others are pooled, in grey."
    )
    return [*(bands[code] for code in best), pool, *(bands[code] for code in worst)], note


def _heights(bands: list[_Band]) -> tuple[Array, str]:
    """Heights follow sizes, but each band has room for its name, and a pool crowds none out."""
    sizes = np.array([len(band.values) for band in bands], float)
    pooled = np.array([band.mean is None for band in bands])
    shares = sizes / sizes[~pooled].sum()
    heights = np.maximum(np.where(pooled, np.minimum(shares, 0.3), shares), 0.04)
    return heights, "" if (heights == shares).all() else "Not every band's height is to scale."


def _draw_band(axes: "Axes", band: _Band, top: float, height: float) -> None:
    steps = min(len(band.values), MOST_STEPS)
    values = np.sort(band.values)[np.linspace(len(band.values) - 1, 0, steps).round().astype(int)]
    edges = np.linspace(top, top + height, steps + 1)
    for part, colour in zip((values.clip(min=0), values.clip(max=0)), band.colours, strict=True):
        axes.stairs(part, edges, orientation="horizontal", fill=True, color=colour, linewidth=0)
    axes.axhline(top + height / 2, color=canvas.FAINT, linewidth=0.8, zorder=0)
    if band.mean is not None:
        axes.text(
            1.02,
            top + height / 2,
            f"{band.mean:.2f}".replace("-", "−"),
            transform=axes.get_yaxis_transform(),
            va="center",
            size=canvas.LETTERING,
            color=canvas.INK,
        )
