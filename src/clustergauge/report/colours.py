"""The plots' own colours, and the `colors` option that replaces them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from clustergauge.errors import InputError
from clustergauge.messages import Option

if TYPE_CHECKING:
    from matplotlib.colors import Colormap

Colors: TypeAlias = "str | Colormap | Iterable[Any] | Mapping[Any, Any] | None"

# The first six are Okabe and Ito's, which readers with a common colour blindness can tell apart.
# Each of the others lies far from all before it in CIELAB, and from the grey of pooled clusters.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#5b2a86", "#8fbf26", "#8c1c2f", "#14524a", "#e6259b", "#7a5a12"),
    *("#3b4df0", "#2fd6c3", "#ff9d85", "#1d7a12", "#b98cff", "#e8d51c", "#f0284a", "#22263f"),
)
_MOST_IN_A_SET = 64  # a colormap with more entries is a gradient


def colours_for(
    colors: Colors, labels: Sequence[Any], default: Sequence[str] = PALETTE
) -> list[str]:
    """A colour for each label. Only the default ones are ever used twice."""
    if colors is None:
        return [default[index % len(default)] for index in range(len(labels))]
    if hasattr(colors, "keys"):
        return _by_label(dict(colors), labels)  # type: ignore[arg-type]
    if (scale := _colormap(colors)) is not None:
        is_set = scale.N <= _MOST_IN_A_SET
        given = list(scale(np.arange(scale.N) if is_set else np.linspace(0.1, 0.9, len(labels))))
    elif isinstance(colors, str) or not isinstance(colors, Iterable):
        given = [colors] * len(labels)
    else:
        given = list(colors)
    shades = [_checked(each) for each in given]
    if len(shades) < len(labels):
        raise InputError(
            Option("colors"),
            f" has too few colours: {len(shades)}, and this plot needs {len(labels)}. "
            'Give more, or the name of a continuous colormap, such as "turbo".',
        )
    return shades[: len(labels)]


def gradient_for(colors: Colors, default: str) -> "Colormap":
    """For shading by value: a colormap, or a run through colours. One colour starts from white."""
    from matplotlib.colors import LinearSegmentedColormap

    if (scale := _colormap(default if colors is None else colors)) is not None:
        return scale
    is_one = isinstance(colors, str) or not isinstance(colors, Iterable)
    stops: list[Any] = [colors] if is_one else list(colors)  # type: ignore[arg-type]
    if hasattr(colors, "keys") or not stops:
        raise InputError(
            "This plot shades by value, not by label. For ",
            Option("colors"),
            ', give the name of a colormap, such as "Greens", or colours from low to high.',
        )
    shades = ["#ffffff"] * (len(stops) == 1) + [_checked(each) for each in stops]
    return LinearSegmentedColormap.from_list("colors", shades)


def is_dark(colour: Any) -> bool:
    """Whether white lettering reads better on it than black."""
    from matplotlib.colors import to_rgb

    return bool(np.dot(to_rgb(colour), (0.299, 0.587, 0.114)) < 0.52)


def _by_label(colors: Mapping[Any, Any], labels: Sequence[Any]) -> list[str]:
    if lacking := [label for label in labels if label not in colors]:
        listed = ", ".join(map(repr, lacking[:5])) + ", …" * (len(lacking) > 5)
        raise InputError(Option("colors"), f" has no colour for {listed}. Add one for each.")
    return [_checked(colors[label]) for label in labels]


def _colormap(colors: Any) -> "Colormap | None":
    from matplotlib import colormaps
    from matplotlib.colors import Colormap

    if isinstance(colors, str):
        return colormaps.get(colors)
    return colors if isinstance(colors, Colormap) else None


def _checked(colour: Any) -> str:
    from matplotlib.colors import is_color_like, to_hex, to_rgba

    if not is_color_like(colour):
        raise InputError(
            f"{colour!r} in ",
            Option("colors"),
            ' is not a colour. Give a list such as ["teal", "#e69f00"], or the name of a '
            'colormap, such as "tab20".',
        )
    return to_hex(colour, keep_alpha=to_rgba(colour)[3] < 1)
