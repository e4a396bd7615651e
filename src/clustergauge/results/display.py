"""What a result says to a reader, apart from how it is drawn."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from numbers import Integral, Real
from typing import Any

from clustergauge.errors import InputError, MissingExtraError

_WIDTH = 88


class PValue(float):
    """A cell whose digits mean little once it is tiny."""


@dataclass(frozen=True)
class Grid:
    """Cells are text, numbers (NaN if undefined) or None (blank). Text may be the user's."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def is_numeric(self, column: int) -> bool:
        return all(isinstance(row[column], Real | None) for row in self.rows)


@dataclass(frozen=True)
class Display:
    """The first table is the main one."""

    title: str
    reading: str  # the result in a plain sentence or two
    tables: Sequence[Grid]
    facts: Sequence[tuple[str, str]] = ()  # such as the rows used and left out
    notes: Sequence[str] = ()


class Result:
    """Prints well in a terminal and in a notebook."""

    def _display(self) -> Display:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self._display())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        return as_html(self._display())


def visible(text: object) -> str:
    """Text with its control characters spelled out, so that it cannot steer a terminal."""
    return "".join(
        character if character.isprintable() else repr(character)[1:-1] for character in str(text)
    )


def format_cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, Real):
        return visible(value)
    if isinstance(value, Integral):
        return f"{value:,}"
    if math.isnan(value):
        return "undefined"
    size = abs(float(value))
    if isinstance(value, PValue) and size < 1e-4:
        return "<0.0001"
    return f"{value:.4f}" if size < 1e9 and not 1e-12 < size < 1e-4 else f"{value:.3e}"


def json_number(value: float) -> float | None:
    return value if math.isfinite(value) else None


def as_text(display: Display) -> str:
    from textwrap import fill

    label_width = max((len(label) for label, _ in display.facts), default=0) + 2
    facts = [
        fill(
            visible(f"{label + ':':{label_width}}{text}"),
            _WIDTH,
            subsequent_indent=" " * label_width,
        )
        for label, text in display.facts
    ]
    notes = [
        fill(visible(f"Note: {note}"), _WIDTH, subsequent_indent=" " * 6, break_on_hyphens=False)
        for note in display.notes
    ]
    tables = [_text_table(table, titled=place > 0) for place, table in enumerate(display.tables)]
    parts = [fill(visible(display.reading), _WIDTH), *tables, "\n".join(facts), "\n".join(notes)]
    return "\n\n".join(part for part in parts if part)


def _text_table(table: Grid, titled: bool) -> str:
    lines = [[format_cell(cell) for cell in row] for row in (table.columns, *table.rows)]
    widths = [max(map(_columns_taken, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for column, width in enumerate(widths):
        numeric = table.is_numeric(column)
        for line in lines:
            padding = " " * (width - _columns_taken(line[column]))
            line[column] = padding + line[column] if numeric else line[column] + padding
    title = [visible(table.title)] if titled else []
    return "\n".join([*title, *("  ".join(line).rstrip() for line in lines)])


def _columns_taken(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))


def as_html(display: Display) -> str:
    from html import escape

    def tag(name: str, content: Any) -> str:
        return f"<{name}>{escape(format_cell(content))}</{name}>"

    parts = [tag("p", display.reading)]
    for table in display.tables:
        head = "".join(tag("th", column) for column in table.columns)
        body = "".join(f"<tr>{''.join(tag('td', cell) for cell in row)}</tr>" for row in table.rows)
        parts.append(f"<table>{tag('caption', table.title)}<tr>{head}</tr>{body}</table>")
    remarks = [*(f"{label}: {text}" for label, text in display.facts), *display.notes]
    parts.append(f"<ul>{''.join(tag('li', remark) for remark in remarks)}</ul>")
    # These classes keep a notebook from reading a label such as $x_1$ as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def make_frame(columns: Mapping[str, Any], backend: str | None) -> Any:
    """A data frame of the library named; by default, of the first of three that is installed."""
    import narwhals as nw

    libraries = ("pandas", "polars", "pyarrow")
    if backend not in (None, *libraries):
        raise InputError(f"backend must be one of {', '.join(libraries)}, not {backend!r}.")
    installed: list[Any] = [
        name for name in libraries if backend in (None, name) and find_spec(name)
    ]
    if not installed:
        name = backend or "pandas"
        raise MissingExtraError(f"to_frame needs {name}. Install it with: pip install {name}")
    return nw.from_dict(dict(columns), backend=installed[0]).to_native()
