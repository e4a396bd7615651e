"""A figure that a notebook shows, and whose texts move apart as it is drawn."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text

from clustergauge.kernels import Array

_SMALLEST = 3  # points
Spots = Sequence[tuple[Any, Any]]  # each a point, and the side of it: (0, 0) is on it, (0, 1) above


class NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=110)
        return png.getvalue()


class _BeforeDrawing(Artist):
    zorder = -1

    def __init__(self, act: Callable[[Any], None]) -> None:
        super().__init__()
        self._act = act
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        self._act(renderer)


def shrink_to_fit(axes: Axes, texts: Sequence[Text] | Axis) -> None:
    """Texts, or an axis's tick labels, get smaller together until none touches another."""
    axes.add_artist(_BeforeDrawing(partial(_shrink, texts)))


def place_where_free(
    axes: Axes, texts: Sequence[tuple[Text, Spots]], centres: Array, radii: Array
) -> None:
    """In turn, each centred text takes the first of its spots that is free, or else is hidden.

    No text covers one of the circles, unless its spot is that circle's centre.
    """
    axes.add_artist(_BeforeDrawing(partial(_place, axes, texts, centres, radii)))


def _shrink(group: Sequence[Text] | Axis, renderer: Any) -> None:
    texts = group.get_ticklabels() if isinstance(group, Axis) else group
    texts = [text for text in texts if text.get_text() and text.get_visible()]
    while len(texts) > 1 and max(float(text.get_fontsize()) for text in texts) > _SMALLEST:
        boxes = np.array([text.get_window_extent(renderer).extents for text in texts])
        if getattr(group, "axis_name", "") == "x":  # or 10 and 11 would read as 1011
            boxes[:, 2] += renderer.points_to_pixels(float(texts[0].get_fontsize()) / 3)
        if not np.triu(_touching(boxes, boxes), 1).any():
            return
        for text in texts:
            text.set_fontsize(0.9 * float(text.get_fontsize()))


def _place(
    axes: Axes, texts: Sequence[tuple[Text, Spots]], centres: Array, radii: Array, renderer: Any
) -> None:
    to_pixels, margin = axes.transData.transform, renderer.points_to_pixels(0.7)
    reach = 0.7 * radii[:, None]  # of the square within a circle
    circles = np.hstack([to_pixels(centres - reach), to_pixels(centres + reach)])
    taken = np.zeros((0, 4))
    for text, spots in texts:
        text.set_visible(True)
        half = np.divide(text.get_window_extent(renderer).size, 2) + margin
        points, sides = map(np.array, zip(*spots, strict=True))
        places = to_pixels(points) + sides * (half + margin)
        boxes = np.hstack([places - half, places + half])
        is_home = (points[:, None] == centres).all(axis=2)
        is_free = ((boxes[:, :2] >= axes.bbox.min) & (boxes[:, 2:] <= axes.bbox.max)).all(axis=1)
        is_free &= ~(_touching(boxes, circles) & ~is_home).any(axis=1)
        is_free &= ~_touching(boxes, taken).any(axis=1)
        text.set_visible(bool(is_free.any()))
        if is_free.any():
            text.set_position(tuple(axes.transData.inverted().transform(places[is_free.argmax()])))
            taken = np.vstack([taken, boxes[is_free.argmax()]])


def _touching(boxes: Array, others: Array) -> Array:
    """For each box and each other one. A box is its left, bottom, right and top."""
    one, other = boxes[:, None], others[None]
    meet = (one[..., :2] < other[..., 2:]) & (other[..., :2] < one[..., 2:])
    return np.asarray(meet.all(axis=2))
