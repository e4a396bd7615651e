"""The plots' colours and text: short labels and counts, and the fonts that they need."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any, TypeAlias
from unicodedata import east_asian_width

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.labels import Labeling, column_name
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.messages import Option
from clustergauge.results.display import visible
from clustergauge.results.wording import LOW_COVERAGE, percent

if TYPE_CHECKING:
    from matplotlib.colors import Colormap
    from matplotlib.text import Text


Colors: TypeAlias = "str | Colormap | Iterable[Any] | Mapping[Any, Any] | None"

# The first six are Okabe and Ito's, which readers with a common colour blindness can tell apart.
# Each of the others lies far from all before it in CIELAB, and from the grey of pooled clusters.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#5b2a86", "#8fbf26", "#8c1c2f", "#14524a", "#e6259b", "#7a5a12"),
    *("#3b4df0", "#2fd6c3", "#ff9d85", "#1d7a12", "#b98cff", "#e8d51c", "#f0284a", "#22263f"),
)
_MOST_IN_A_SET = 64  # a colormap with more entries is a gradient
# Matplotlib's own font has no Chinese, Japanese or Korean. These come with Linux, macOS or Windows.
CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "PingFang SC",
    "Hiragino Sans GB",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
)
BOX = "□"
LONGEST = 72  # letters of a name; up to this, a figure widens to fit it
LONGEST_ON_AXIS = 44  # for a name that runs along an axis or in a title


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


def short_name(label: Any, longest: int = LONGEST) -> str:
    """A label that fits on an axis. Long ones tend to differ at an end, so the middle goes."""
    name = visible(label)
    half = min(longest, len(name)) // 2
    while width(name) > longest:
        half -= 1
        name = f"{name[: half + 1]}…{name[-half:]}"
    lacking = _fonts_for(name)[1]  # Matplotlib would warn of each of these, at every save
    return "".join(BOX if character in lacking else character for character in name)


def short_names(labels: Iterable[Any], longest: int = LONGEST) -> list[str]:
    """Short names that all differ. Those that would be cut alike keep where they differ."""
    labels = list(labels)
    whole = [visible(label) for label in labels]
    for group in _alike(whole):  # such as 1 and "1"
        for index in group:
            if isinstance(labels[index], str):
                whole[index] = f'"{whole[index]}"'
    names = [short_name(name, longest) for name in whole]
    for group in _alike(names):
        cuts = _around_differences([whole[index] for index in group], longest)
        for index, name in zip(group, cuts, strict=True):
            names[index] = name
    while groups := _alike(names):
        for group in groups:
            for number, index in enumerate(group, 1):
                names[index] += f" #{number}"
    return names


def axis_name(values: Any, default: str) -> str:
    """The name of the column that `values` came in. A mere position, such as 0, is no name."""
    name = values.column if isinstance(values, Labeling) else column_name(values)
    return short_name(name, LONGEST_ON_AXIS) if isinstance(name, str) else default


def axis_names(table: Contingency, defaults: tuple[str, str]) -> list[str]:
    """For the two sides of a table. Columns of one name keep the defaults beside it."""
    first, second = (name if isinstance(name, str) else "" for name in table._columns)
    if first and first == second:
        return [f"{default} ({short_name(first, 28)})" for default in defaults]
    return short_names([first or defaults[0], second or defaults[1]], LONGEST_ON_AXIS)


def _alike(names: Sequence[str]) -> list[list[int]]:
    positions = defaultdict(list)
    for index, name in enumerate(names):
        positions[name].append(index)
    return [group for group in positions.values() if len(group) > 1]


def _shared_start(names: list[str]) -> str:
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return "".join(letters[0] for letters in alike)


def _around_differences(names: list[str], longest: int) -> list[str]:
    """How the names start, and then the stretch in which they differ, from a word's start."""
    head = longest // 4
    shared_start = _shared_start(names)
    shared_end = _shared_start([name[len(shared_start) :][::-1] for name in names])
    start = max(len(shared_start) - longest // 3, 0)
    if words := [*re.finditer(r"[\W_]+", shared_start[start:])]:
        start += words[0].end()
    opening = f"{shared_start[:head]}…" if start > head else shared_start[:start]
    word_end = re.match(r"[^\W_]*", shared_end[::-1][:head])
    dropped = len(shared_end) - (word_end.end() if word_end else 0)
    return [
        short_name(opening, longest)
        + short_name(name[start : len(name) - dropped], max(longest - len(opening), 8))
        + "…" * (dropped > 0)
        for name in names
    ]


def width(text: str) -> float:
    """About how much room text takes, in small Latin letters."""
    return sum(
        1.7 if each in "MWmw@%" or east_asian_width(each) in "WF" else 1.2 if each.isupper() else 1
        for each in text
    )


def short_count(count: float) -> str:
    """A count or a weight in about four characters."""
    if count < 9999.5:
        return f"{count:.0f}" if count >= 10 else f"{count:.2g}"
    for suffix in "kMGT":
        count /= 1000
        if count < 999.5:
            return f"{count:.1f}{suffix}" if count < 9.95 else f"{count:.0f}{suffix}"
    return f"{count * 1e12:.0e}"


def others(count: int) -> str:
    return f"{count:,} other{'s' if count > 1 else ''}"


def low_coverage(coverage: float) -> str:
    """A second line for a title that speaks for too few of the rows."""
    return f"\nCoverage is only {percent(coverage)}" if coverage < LOW_COVERAGE else ""


def left_out_note(left_out: Mapping[str, int]) -> str:
    reasons = ", ".join(f"{rows:,} ({why.replace('_', ' ')})" for why, rows in left_out.items())
    return f"Rows left out: {reasons}." if left_out else ""


def keep_literal(texts: Iterable["Text"]) -> str:
    """Switch off mathematics and give each text the fonts it needs. Returns a note on any boxes."""
    note = ""
    for text in texts:
        if words := text.get_text():  # an axis has not yet written its numbers
            text.set(parse_math=False, usetex=False, fontfamily=_fonts_for(words)[0])
        if BOX in words:
            note = f"{BOX} stands for a character with no font. For Chinese, install Noto Sans CJK."
    return note


def _fonts_for(text: str) -> tuple[list[str], set[str]]:
    """The user's fonts, then as many more as the text needs; and the characters that none has."""
    from matplotlib import rcParams
    from matplotlib.font_manager import FontProperties, findfont, get_font, get_font_names

    if text.isascii():
        return rcParams["font.family"], set()
    installed, families, lacking = set(get_font_names()), [], set(text) - {"\n"}
    spare = [family for family in ("DejaVu Sans", *CJK_FONTS) if family in installed]
    for family in (*rcParams["font.family"], *spare):
        font = get_font(findfont(FontProperties(family=[family])))
        families.append(family)
        if not (lacking := {each for each in lacking if not font.get_char_index(ord(each))}):
            break
    return families, lacking


def withheld_name(labeling: Labeling) -> str:
    """What to call the rows that are in no cluster."""
    return "withheld" if len(labeling.unmatched_codes()) else "noise"
