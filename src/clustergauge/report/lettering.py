"""Labels and counts, made short enough for a plot and drawn letter for letter."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width

from clustergauge.inputs.labels import Labeling, column_name
from clustergauge.results.display import visible
from clustergauge.results.wording import LOW_COVERAGE, percent
from clustergauge.summaries.contingency import Contingency

if TYPE_CHECKING:
    from matplotlib.text import Text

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


def short_name(label: Any, longest: int = 28) -> str:
    """A label that fits on an axis. Long ones tend to differ at an end, so the middle goes."""
    name = visible(label)
    half = min(longest, len(name)) // 2
    while width(name) > longest:
        half -= 1
        name = f"{name[: half + 1]}…{name[-half:]}"
    lacking = _fonts_for(name)[1]  # Matplotlib would warn of each of these, at every save
    return "".join(BOX if character in lacking else character for character in name)


def short_names(labels: Iterable[Any], longest: int = 28) -> list[str]:
    """Short names of which no two are alike. Where a cut would make them so, it falls elsewhere."""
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
    return short_name(name, 40) if isinstance(name, str) else default


def axis_names(table: Contingency, defaults: tuple[str, str]) -> list[str]:
    """For the two sides of a table. Columns of one name keep the defaults beside it."""
    first, second = (name if isinstance(name, str) else "" for name in table._columns)
    if first and first == second:
        return [f"{default} ({short_name(first)})" for default in defaults]
    return short_names([first or defaults[0], second or defaults[1]], 40)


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
