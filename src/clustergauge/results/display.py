"""What a result says to a reader, as HTML and as text that fits a terminal.

A `screen` is the terminal's width, or infinite where there is none.
"""

import io
import math
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self, TextIO

from clustergauge.messages import has_code

if TYPE_CHECKING:
    from jinja2 import Environment


_PROSE = 88  # longer lines are hard to read, however wide the screen
_NARROWEST = 24
_SHORT_CELL = 16  # such as "-0.5 to 1", which reads worse on two lines than in a later block
_GAP = 2
_QUOTING_ROWS = ("few_common_ids", "skipped_comments", "skipped_title")  # codes of notes

Lines = Sequence[Sequence[str]]


class PValue(float):
    """A cell that holds a p-value. A tiny one is shown as "<0.0001"."""


class Score(float):
    """A cell that holds a measure's score, or the mean of several with their standard deviation."""

    measure: str
    sd: float
    place: int  # 1 marks the best, and 2 the second
    is_missing: bool

    def __new__(
        cls,
        value: float,
        measure: str = "",
        sd: float = math.nan,
        place: int = 0,
        is_missing: bool = False,
    ) -> Self:
        cell = super().__new__(cls, value)
        cell.measure, cell.sd, cell.place, cell.is_missing = measure, sd, place, is_missing
        return cell


class MeanRank(Score):
    """A cell that has two decimals, however many the scores beside it have."""


@dataclass(frozen=True)
class Grid:
    """Cells are text, numbers (NaN if undefined) or None (blank). Text may be the user's."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    names_rows: bool = False  # whether it holds ids, which a page of scores leaves out

    @property
    def numeric(self) -> list[bool]:
        columns = range(len(self.columns))
        return [all(isinstance(row[i], Real | None) for row in self.rows) for i in columns]

    def written(self, write: Callable[[Any], Any] | None = None) -> list[list[Any]]:
        """The heading and then each row, cell by cell; by default, as a screen shows them."""
        return [list(map(write or format_cell, row)) for row in (self.columns, *self.rows)]


@dataclass(frozen=True)
class Display:
    """A result as words and tables, before it becomes text or HTML. The main table is first."""

    title: str
    reading: str  # the result in a plain sentence or two
    tables: Sequence[Grid]
    facts: Sequence[tuple[str, str]] = ()  # such as the rows used and left out
    notes: Sequence[str] = ()

    def without_rows(self) -> "Display":
        """Without the tables and the notes that quote rows."""
        tables = [grid for grid in self.tables if not grid.names_rows]
        notes = [note for note in self.notes if not has_code(note, *_QUOTING_ROWS)]
        return replace(self, tables=tables, notes=notes)

    def reworded(self, change: Callable[[str], str]) -> "Display":
        """With a change to all of its text."""

        def changed(value: Any) -> Any:
            if isinstance(value, Grid):
                return replace(
                    value,
                    title=change(value.title),
                    columns=changed(value.columns),
                    rows=changed(value.rows),
                )
            if isinstance(value, list | tuple):
                return [changed(each) for each in value]
            return change(value) if isinstance(value, str) else value

        return Display(*changed([*vars(self).values()]))


def screen_width(stream: TextIO | None = None) -> float:
    stream, setting = stream or sys.stdout, os.environ.get("COLUMNS", "")
    width = int(setting) if setting.isdecimal() else 0
    if not width and stream and stream.isatty():
        with suppress(OSError):  # an editor's console may claim to be a terminal
            width = os.get_terminal_size(stream.fileno()).columns
    return max(width, _NARROWEST) if width else math.inf


def paragraph(text: str, screen: float) -> str:
    return _render([[text]], [min(screen, _PROSE)], [False])


def labelled(pairs: Lines, screen: float) -> str:
    """Paragraphs that each hang from a label."""
    label = min(max((len(label) for label, _ in pairs), default=0), screen / 2)
    return _render(pairs, [label, min(screen, _PROSE) - label - 1], [False, False], gap=1)


def table(lines: Lines, numeric: list[bool], screen: float) -> str:
    """Text wraps, and numbers never do. Columns that still do not fit go on in another block."""
    from rich.cells import cell_len

    columns = list(zip(*lines, strict=True))
    full = [max(map(cell_len, column)) for column in columns]
    cells = [max(map(cell_len, column[1:]), default=0) for column in columns]
    words = [max(map(cell_len, " ".join(column).split(" "))) for column in columns]
    least = _least_widths(cells, words, numeric, screen)
    blocks = [[0]]  # each one repeats the first column
    for column in range(1, len(columns)):
        if blocks[-1][1:] and sum(least[i] + _GAP for i in blocks[-1]) + least[column] > screen:
            blocks.append([0])
        blocks[-1].append(column)
    texts = []
    for block in blocks:
        widths = {i: least[i] for i in block}
        while sum(widths.values()) + _GAP * (len(block) - 1) < screen and (
            cramped := [i for i in block if widths[i] < full[i]]
        ):
            widths[min(cramped, key=widths.__getitem__)] += 1
        head, *body = ([line[i] for i in block] for line in lines)
        rows = [head, ["-" * width for width in widths.values()], *body]
        texts.append(_render(rows, list(widths.values()), [numeric[i] for i in block]))
    return "\n\n".join(texts)


def _least_widths(
    cells: list[int], words: list[int], numeric: list[bool], screen: float
) -> list[int]:
    """From the widths of each column's longest cell and longest word.

    Words stay whole, unless the first column and one other cannot otherwise share a line.
    """
    wanted = [max(word, min(cell, _SHORT_CELL)) for word, cell in zip(words, cells, strict=True)]

    def within(room: float, i: int) -> int:
        return int(max(min(wanted[i], room), cells[i] if numeric[i] else min(cells[i], 2), 1))

    others = range(1, len(cells))
    reserved = max((within(screen / 2, i) + _GAP for i in others), default=0)
    first = within(screen - reserved, 0)
    return [first, *(within(screen - first - _GAP, i) for i in others)]


def _render(rows: Lines, widths: Sequence[float], right: Sequence[bool], gap: int = _GAP) -> str:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, show_header=False, padding=(0, gap, 0, 0))
    for width, is_right in zip(widths, right, strict=True):
        grid.add_column(width=int(width), justify="right" if is_right else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(Text, row))  # as Text, a label is never read as markup or emoji
    console = Console(file=io.StringIO(), legacy_windows=False)
    room = console.options.update_width(int(sum(widths)) + gap * len(widths))
    lines = console.render_lines(grid, room, pad=False)
    return "\n".join("".join(part.text for part in line).rstrip() for line in lines)


def visible(text: object) -> str:
    """Text with its control characters spelled out, so that it cannot steer a terminal."""
    return "".join(
        character if character.isprintable() else repr(character)[1:-1] for character in str(text)
    )


def format_cell(value: Any, digits: int = 4) -> str:
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, Real):
        return visible(value)
    if isinstance(value, Integral):
        return f"{value:,}"
    if math.isnan(value):
        return "missing" if getattr(value, "is_missing", False) else "undefined"
    size = abs(float(value))
    if isinstance(value, PValue):
        return "<0.0001" if size < 1e-4 else f"{value:.{max(digits, 4)}f}"
    digits = 2 if isinstance(value, MeanRank) else digits
    # Scores line up in a table, and fewer or more digits than 4 were asked for by name.
    is_tiny = 1e-12 < size < 1e-4 and digits == 4 and not isinstance(value, Score)
    style = f"z.{digits}f" if size < 1e9 and not is_tiny else ".3e"
    sd = getattr(value, "sd", math.nan)
    return f"{value:{style}}" + ("" if math.isnan(sd) else f" ± {sd:{style}}")


def place_of(cell: Any) -> int:
    return cell.place if isinstance(cell, Score) else 0


def _marked(value: Any) -> str:
    return ("", "*", "†")[place_of(value)] + format_cell(value)


def json_number(value: float) -> float | None:
    return value if math.isfinite(value) else None


def as_text(display: Display, stream: TextIO | None = None) -> str:
    """Laid out to fit `stream`, which is standard output by default."""
    screen = screen_width(stream)
    parts = [paragraph(visible(display.reading), screen)]
    for index, grid in enumerate(display.tables):
        title = f"{paragraph(visible(grid.title), screen)}\n" if index else ""
        parts.append(title + table(grid.written(_marked), grid.numeric, screen))
    for pairs in display.facts, [("Note", note) for note in display.notes]:
        parts.append(labelled([(f"{label}:", visible(text)) for label, text in pairs], screen))
    return "\n\n".join(filter(None, parts))


def as_html(template: str, **values: Any) -> str:
    """Fills in one of the package's templates. Every value is escaped."""
    return _templates().get_template(template).render(values)


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("clustergauge", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["visible"] = visible
    return environment
