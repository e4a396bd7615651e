"""Read text whose cells are set apart by commas, tabs, semicolons, bars, spaces or nothing."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path

import duckdb

from clustergauge.errors import InputError
from clustergauge.files import members
from clustergauge.files.database import Database, literal
from clustergauge.files.header import (
    SAMPLE_ROWS,
    Header,
    Sample,
    find_header,
    is_number,
    row_with_names,
    usual_width,
)
from clustergauge.files.table import MISSING_VALUES, Request, Table
from clustergauge.files.text import (
    MAX_LINE,
    SHEET_ERRORS,
    Row,
    csv_relation,
    is_utf8,
    open_lines,
    stage,
    text_table,
)

WHOLE_LINES = "\x1f"  # a separator that text does not hold
_SEPARATORS = {
    "auto": "\t;,|",  # on a tie the earlier wins, since "1,5;2,5" has decimal commas
    "csv": ";,",
    "tsv": "\t",
    "members": "\t,",
    "whitespace": " ",
    "lines": WHOLE_LINES,
}
_COMMENT = re.compile(r"#+(\s+|$)|##")
_NO_TABLE = (
    " If the file is no table, pass --format lines for one label on each line, or --format "
    "clusters for one cluster on each."
)
_SAMPLE_CHARACTERS = 2_000_000
_BLOCK = 1 << 20  # bytes


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Header
    skip: int  # lines above the first row of data
    is_plain: bool  # whether DuckDB may be able to read the file as it is
    starts_with_numbers: bool

    @property
    def odd_start(self) -> str:
        """A pattern for the start of a line or cell that could be a comment."""
        return r"\s*#([^A-Z]|[A-Z][a-z]|$)" if self.starts_with_numbers else r"\s*#(#|\s|$)"

    def is_comment(self, line: str) -> bool:
        """Whether a line below the header is a comment. A cell such as #1 or ##ing is data."""
        line = line.lstrip(" ")
        if not line.startswith("#"):
            return False
        ((_, cells),) = _split([line], self.separator, "", strict=False)
        width = len(self.header.names)
        if len(cells) < width or any(map(str.strip, cells[width:])):
            return bool(_COMMENT.match(line)) or not re.match(r"#(\d|N/A)", line)
        if self.starts_with_numbers:
            return bool(_COMMENT.match(line) or re.match(r"#[^\W\d]\w* ", line))
        if self.separator == " " or width == 1:
            return bool(re.match(r"#+\s|#{3,}$", line))
        return False


def read_text(database: Database, path: Path, request: Request) -> Table:
    file = request.file
    with open_lines(path, file) as lines:
        head = _first_lines(lines)
    comments = _uncomment(head, request)
    separator, sample = _choose_separator(head, comments, request)
    rows = [cells for _, cells in sample]
    is_named = row_with_names(rows, request.names, usual_width(rows[comments:])) is not None
    may_list_members = not (is_named or request.for_points or file.header == "yes")
    may_list_members &= file.format == "auto" and not any(map(str.isdigit, request.columns))
    may_list_clusters = may_list_members and not request.columns
    if may_list_clusters and members.are_cluster_lines(head[comments:], file.id):
        return members.read_cluster_lines(database, path, request)
    has_pairs = file.format == "members" or (
        may_list_members and separator == "\t" and members.are_pairs(rows[comments:])
    )
    if has_pairs:
        header = Header(members.PAIR_NAMES, comments + (file.header == "yes"), False, [])
    else:
        header = find_header(rows, request, comments)
    first_cells = [row[0] for row in rows[header.start :] if row and row[0] not in MISSING_VALUES]
    values = [cell for cell in first_cells if not cell.startswith("#")]
    layout = Layout(
        separator,
        header,
        skip=sample[header.start - 1][0] if header.start else 0,
        is_plain=is_utf8(file) and separator != " " and not any('  "' in line for line in head),
        starts_with_numbers=2 * len(values) > len(first_cells) and all(map(is_number, values)),
    )
    table = _load(database, path, request, layout)
    table.notes += header.notes
    if len(header.names) == 1 and file.format in ("csv", "tsv", "whitespace"):
        table.notes += _other_separator(head, comments, request)
    return members.keyed(table, "representative and member") if has_pairs else table


def _uncomment(head: list[str], request: Request) -> int:
    """Keep comments from passing for rows of the sample. Returns how many lines at its top are."""
    top = takewhile(lambda line: not line.strip() or _COMMENT.match(line), head)
    comments = max((number for number, line in enumerate(top, start=1) if line.strip()), default=0)
    # NumPy writes its header as a comment, so these stay in the search for the names.
    holders = (place for place, line in enumerate(head) if any(n in line for n in request.names))
    first_holder = next(holders, None)
    for place, line in enumerate(head):
        if sign := _COMMENT.match(line):
            head[place] = line[sign.end() :] if place < comments or place == first_holder else ""
    return comments


def _other_separator(head: list[str], comments: int, request: Request) -> list[str]:
    file = request.file
    separator, _ = _choose_separator(
        head, comments, replace(request, file=replace(file, format="auto"))
    )
    format = {",": "csv", ";": "csv", "\t": "tsv", " ": "whitespace", "|": "auto"}.get(separator)
    if format in (None, file.format):
        return []
    return [f"As {file.format}, {file.name} has one column; --format {format} reads several."]


def _load(database: Database, path: Path, request: Request, layout: Layout) -> Table:
    name, header = request.file.name, layout.header
    has_quotes, has_hashes = _signs(path)
    table = None
    if layout.is_plain and layout.skip == header.present:
        # DuckDB reads a tidy file in place, on all cores. What it refuses is tidied below,
        # or gets an error that names the line.
        with suppress(duckdb.InvalidInputException):
            options = f"delim = {literal(layout.separator)}, header = {header.present}"
            relation = csv_relation(path, len(header.names), options)
            odd_rows = f"FROM {relation} WHERE regexp_matches(c0, '^{layout.odd_start}')"
            if not (has_hashes and database.row(odd_rows)):
                table = text_table(database, name, relation, header.names, header.present)
    if table is None:
        table = _load_tidied(database, path, request, layout)
    if has_quotes:
        table.notes += _spanning_cells(database, table, header.names)
    if has_hashes:
        table.missing = (*table.missing, *SHEET_ERRORS)
    return table


def _signs(path: Path) -> tuple[bool, bool]:
    """Whether there is a quote below the first line, and a # anywhere: most files have neither."""
    with path.open("rb") as stream:
        block = stream.read(_BLOCK)
        has_quotes, has_hashes = b'"' in re.sub(rb"\A[^\r\n]*", b"", block), b"#" in block
        while block := stream.read(_BLOCK):
            has_quotes, has_hashes = has_quotes or b'"' in block, has_hashes or b"#" in block
    return has_quotes, has_hashes


def _spanning_cells(database: Database, table: Table, headings: list[str]) -> list[str]:
    """A stray quote joins all rows up to the next one into a cell, which looks like any other."""
    cells = ", ".join(column.raw for column in table.columns)
    breaks = r"regexp_matches({}, '[\r\n]')"
    count, example = database.row(
        f"SELECT count(*), min(list_filter([{cells}], lambda cell: {breaks.format('cell')})[1]) "
        f"FROM {table.relation} WHERE {breaks.format(f'concat({cells})')}"
    )
    spanning = [heading for heading in headings if "\n" in heading]
    if not (count or spanning):
        return []
    count += bool(spanning)
    start = " ".join((example or spanning[0]).split())[:40]
    return [
        f"{table.name} has a quoted cell that spans lines in {count:,} row{'s' * (count > 1)}, "
        f'as in "{start}". If that quote is a stray one, the lines up to the next quote were read '
        "as one cell and not as rows: remove it, or double it and put its cell in quotes."
    ]


def _load_tidied(database: Database, path: Path, request: Request, layout: Layout) -> Table:
    name, header = request.file.name, layout.header
    skipped: list[str] = []
    kept: list[str] = []

    def is_comment(line: str) -> bool:
        found = layout.is_comment(line)
        if found or re.match(layout.odd_start, line):
            (skipped if found else kept).append(line.strip()[:40])
        return found

    hint = "" if request.for_points or request.columns else _NO_TABLE
    with open_lines(path, request.file) as lines:
        body = islice(lines, layout.skip, None)
        rows = _split(body, layout.separator, name, layout.skip, is_comment=is_comment)
        relation = stage(database, name, rows, len(header.names), hint)
    table = text_table(database, name, relation, header.names, header.present)
    if skipped:
        table.notes.append(
            f"Skipped {len(skipped):,} comment line{'s' * (len(skipped) > 1)} among the rows of "
            f'{name}, such as "{skipped[0]}". To keep such a row, put its first cell in quotes.'
        )
    if kept:
        table.notes.append(
            f"Lines of {name} that start with # but fit the table were read as rows "
            f'({len(kept):,}, such as "{kept[0]}"). Remove them if they are comments.'
        )
    return table


def _first_lines(lines: Iterator[str]) -> list[str]:
    head: list[str] = []
    size = 0
    for line in islice(lines, SAMPLE_ROWS):
        head.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(head) > 2:
            break
    return head


def _split(
    lines: Iterable[str],
    separator: str,
    name: str,
    skipped: int = 0,
    strict: bool = True,
    is_comment: Callable[[str], bool] = lambda _: False,
) -> Iterator[Row]:
    """The cells of each row, with the number of the line on which it ends."""
    padding = re.compile(rf'" +(?={re.escape(separator)}|$)')
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    else:
        lines = (padding.sub('"', line) if '" ' in line else line for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    done = current = skipped  # the last line of the last row, and the last line read

    def without_comments() -> Iterator[str]:
        nonlocal done, current
        for line in lines:
            current += 1
            if current == done + 1 and "#" in line and is_comment(line):  # not within a cell
                done = current
            else:
                yield line + "\n"

    try:
        for cells in csv.reader(
            without_comments(), delimiter=separator, skipinitialspace=True, strict=strict
        ):
            done = current
            yield done, cells
    except csv.Error:
        raise InputError(
            f"A quote on line {done + 1:,} of {name} is not closed at the end of its cell. "
            "The file may be cut short. A quote inside a quoted cell must be doubled."
        ) from None


def _sample(head: list[str], separator: str) -> list[Row]:
    rows = _split(head, separator, "", strict=False)
    return [(line, [cell.strip() for cell in cells]) for line, cells in rows]


def _choose_separator(head: list[str], comments: int, request: Request) -> tuple[str, list[Row]]:
    """The separator that gives the header asked for, then the one that gives the most even rows."""
    choices = _SEPARATORS[request.file.format]
    best, best_merit = choices[-1], (False, 0.0)
    for separator in choices:
        rows = [cells for _, cells in _sample(head, separator)]
        width = usual_width(rows[comments:])
        if width > 1:
            is_named = row_with_names(rows, request.names, width) is not None
            merit = (is_named, _share_of_width(rows[comments:], width))
            if merit > best_merit:
                best, best_merit = separator, merit
    if request.file.format == "auto" and not best_merit[1]:
        best = " " if _is_spaced(head, comments, request) else WHOLE_LINES
    return best, _sample(head, best)


def _share_of_width(rows: Sample, width: int) -> float:
    widths = [len(row) for row in rows if any(row)]
    return widths.count(width) / len(widths)


def _is_spaced(head: list[str], comments: int, request: Request) -> bool:
    """Whether spaces set cells apart, rather than the words of one label such as "Layer 3"."""
    rows = [cells for _, cells in _sample(head, " ")]
    width = usual_width(rows[comments:])
    if width < 2:
        return False
    body = [row for row in rows[comments:] if len(row) == width]
    top = row_with_names(rows, request.names, width)
    return (
        request.for_points
        or request.file.id is not None
        or any(name.isdigit() and int(name) > 1 for name in request.columns)
        or (top is not None and len(rows[top]) == width)
        or all(is_number(cell) for row in body[1:] for cell in row)
        or len({row[0] for row in body}) == len(body)  # the first words are ids
    )
