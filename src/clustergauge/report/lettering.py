"""Labels and counts, made short enough for a plot and drawn letter for letter."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width

from clustergauge.results.display import visible
from clustergauge.results.wording import LOW_COVERAGE, percent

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
