"""Find where a table starts among its first rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from clustergauge.errors import InputError
from clustergauge.files.table import (
    MISSING_VALUES,
    FileRequest,
    has_word,
    holds,
    is_number,
    key_parts,
    listing,
)

SAMPLE_ROWS = 1_000
MAX_TITLE_ROWS = 100
_HEADINGS = re.compile(
    r"[xyv]\d?|(cell|sample|record|row|true|pred\w*)?[ _.]?"
    r"(id|name|label|cluster|clas|classe|specie|group|type|target|truth|pred|prediction|member)s?",
    re.IGNORECASE,
)

Sample = Sequence[list[str]]


@dataclass(frozen=True)
class Header:
    names: list[str]
    start: int  # the index of the first row of data
    present: bool
    notes: list[str]


def usual_width(rows: Sample) -> int:
    """The most common number of cells; of equally common ones, that of the latest row."""
    widths = Counter(len(row) for row in reversed(rows) if any(row))
    return widths.most_common(1)[0][0] if widths else 0


def row_with_names(rows: Sample, names: Sequence[str], width: int) -> int | None:
    """The first row that holds all the names asked for, and that can head rows of this width."""
    for index, row in enumerate(rows[:MAX_TITLE_ROWS] if names else ()):
        is_title = width > 2 and not any(row[1:])
        fits = len(row) >= width - 1 and not is_title
        if fits and all(holds(row, name) for name in names):
            return index
    return None


def find_header(rows: Sample, request: FileRequest, comments: int = 0) -> Header:
    """`rows` are the first rows, with stripped cells; the first `comments` had a comment sign."""
    file = request.file
    width = usual_width(rows[comments:])
    if not width:
        raise InputError(f"{file.name} is empty: it has no rows.")
    notes = []
    top = None if file.header == "no" else row_with_names(rows, request.names, width)
    present = top is not None
    if top is None:
        top, present = _guess_top(rows, request, width, comments)
        is_certain = _holds_any(rows[top], request) if present else _is_measured(rows[top])
        if file.header == "auto" and not is_certain:
            role, other = ("its header", "no") if present else ("data", "yes")
            notes.append(
                f"Took the first row of {file.name} ({listing(rows[top], 3)}) as {role}; if not, "
                f"pass --header {other}."
            )
    if title := [row for row in rows[:top] if any(row)]:
        notes.append(
            f"Skipped {len(title):,} line{'s' * (len(title) > 1)} above the table in {file.name}, "
            f'starting with "{listing([" ".join(title[0]).strip()])}".'
        )
    if not present:
        return Header([str(index + 1) for index in range(width)], top, False, notes)
    return Header(_names(rows[top], rows[top + 1 :], width), top + 1, True, notes)


def _holds_any(row: list[str], request: FileRequest) -> bool:
    return any(holds(row, name) for name in (*request.names, *request.columns))


def _is_measured(row: list[str]) -> bool:
    return all(map(is_number, row)) and any(re.search(r"\.\d{3}", cell) for cell in row)


def _names(header: list[str], below: Sample, width: int) -> list[str]:
    if len(header) == width - 1:
        if any(row[-1] for row in below if len(row) == width):
            return ["", *header]  # R writes no heading for its row names
        return [*header, ""]  # each row ends in a separator
    while len(header) > width and not header[-1]:
        header = header[:-1]
    return header


def _guess_top(rows: Sample, request: FileRequest, width: int, comments: int) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header."""
    full = [
        index
        for index in range(comments, len(rows))
        if len(rows[index]) == width and any(rows[index])
    ]
    top = next((index for index in full if any(rows[index][1:])), full[0])  # below any title
    if request.file.header == "no":
        return full[0], False
    below = [rows[index] for index in full if index > top]
    is_header = _looks_like_header(rows[top], below)
    if request.for_pairs and rows[top][0] and not is_number(rows[top][0]):
        ends = {cell for row in below for cell in row[:2]}  # an id may recur at the other end
        is_header = is_header if ends.isdisjoint(rows[top][:2]) else False
    above = rows[top - 1] if top > comments else []
    if not is_header and 0 < len(above) == width - 1 and all(above) and not is_number(above[0]):
        return top - 1, True
    if request.file.header == "yes" or (is_header is None and request.names):
        return top, True
    asked = (*request.columns, *key_parts(request.file.id or ""))
    if is_header is None and any(map(str.isdigit, asked)):
        return top, False  # only a file without a header has numbered columns
    if is_header is None:
        raise InputError(
            f"The first row of {request.file.name} ({listing(rows[top], 4)}) could be a header or "
            "a row of data. Say which with --header yes or --header no."
        )
    return top, is_header


def _looks_like_header(first: list[str], below: Sample) -> bool | None:
    """Whether the first row is a header, or None if nothing tells."""
    counting = [str(index) for index in range(len(first))]
    is_named = first[1:] == counting[:-1] or not any(map(is_number, first))
    if first[0] == "" and is_named and len({row[0] for row in below} - {""}) == len(below):
        return True  # above an index, R and pandas leave the heading empty
    if first == counting and len(first) > 1:
        return len(first) > 2 or not all(cell.lstrip("-").isdigit() for r in below for cell in r)
    is_data = False
    all_recur = True
    for cell, *rest in zip(first, *below, strict=True):
        if cell in MISSING_VALUES:
            continue
        others = Counter(other for other in rest if other not in MISSING_VALUES)
        if is_number(cell) or cell in others:
            is_data = True
        elif _HEADINGS.fullmatch(cell) or (others and all(map(is_number, others))):
            return True
        all_recur = all_recur and min(others.values(), default=1) > 1
    if is_data or not any(cell not in MISSING_VALUES for cell in first):
        return False
    return True if all_recur or has_word(" ".join(first), "id|label|name") else None
