"""Fits text and tables to a terminal. A `screen` is its width, or infinite for a file."""

import io
import math
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

_PROSE = 88  # longer lines are hard to read, however wide the screen
_NARROWEST = 24
_SHORT_CELL = 16  # such as "-0.5 to 1", which reads worse on two lines than in a later block
_GAP = 2

Lines = Sequence[Sequence[str]]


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
