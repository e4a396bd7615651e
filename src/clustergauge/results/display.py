"""What a result says to a reader, as text and as HTML."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TextIO

from clustergauge.results.layout import labelled, paragraph, screen_width, table

if TYPE_CHECKING:
    from jinja2 import Environment


class PValue(float):
    """A cell whose digits mean little once it is tiny."""


class Score(float):
    """A cell that holds a measure's score, or the mean of several with their standard deviation."""

    measure: str
    sd: float
    is_best: bool
    is_missing: bool

    def __new__(
        cls,
        value: float,
        measure: str = "",
        sd: float = math.nan,
        is_best: bool = False,
        is_missing: bool = False,
    ) -> "Score":
        cell = super().__new__(cls, value)
        cell.measure, cell.sd, cell.is_best, cell.is_missing = measure, sd, is_best, is_missing
        return cell


@dataclass(frozen=True)
class Grid:
    """Cells are text, numbers (NaN if undefined) or None (blank). Text may be the user's."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    @property
    def numeric(self) -> list[bool]:
        columns = range(len(self.columns))
        return [all(isinstance(row[i], Real | None) for row in self.rows) for i in columns]

    def written(self, write: Callable[[Any], Any] | None = None) -> list[list[Any]]:
        """The heading and then each row, cell by cell; by default, as a screen shows them."""
        return [list(map(write or format_cell, row)) for row in (self.columns, *self.rows)]


@dataclass(frozen=True)
class Display:
    """The first table is the main one."""

    title: str
    reading: str  # the result in a plain sentence or two
    tables: Sequence[Grid]
    facts: Sequence[tuple[str, str]] = ()  # such as the rows used and left out
    notes: Sequence[str] = ()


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
    if isinstance(value, Score) and not math.isnan(value.sd):
        return f"{format_cell(float(value), digits)} ± {value.sd:.{digits}f}"
    size = abs(float(value))
    if isinstance(value, PValue) and size < 1e-4:
        return "<0.0001"
    digits = max(digits, 4) if isinstance(value, PValue) else digits
    is_tiny = digits == 4 and 1e-12 < size < 1e-4  # fewer or more digits were asked for by name
    return f"{value:.{digits}f}" if size < 1e9 and not is_tiny else f"{value:.3e}"


def _starred(value: Any) -> str:
    return ("*" if getattr(value, "is_best", False) else "") + format_cell(value)


def json_number(value: float) -> float | None:
    return value if math.isfinite(value) else None


def as_text(display: Display, stream: TextIO | None = None) -> str:
    """Laid out to fit `stream`, which is standard output by default."""
    screen = screen_width(stream)
    parts = [paragraph(visible(display.reading), screen)]
    for index, grid in enumerate(display.tables):
        title = f"{paragraph(visible(grid.title), screen)}\n" if index else ""
        parts.append(title + table(grid.written(_starred), grid.numeric, screen))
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
