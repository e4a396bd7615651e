"""Reads text whose cells are separated by commas, tabs and the like."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, pairwise, takewhile

import duckdb

from clustergauge.errors import InputError, doubt
from clustergauge.files import members
from clustergauge.files.database import literal
from clustergauge.files.networks import has_attributes, read_attributed_edges
from clustergauge.files.table import MISSING_VALUES, FileRequest, Table, is_number, key_parts
from clustergauge.files.text import (
    MAX_LINE,
    SAMPLE_ROWS,
    Header,
    Row,
    csv_table,
    find_header,
    is_utf8,
    no_table_advice,
    open_lines,
    row_with_names,
    staged_table,
    usual_width,
)
from clustergauge.files.unread import unread
from clustergauge.messages import Note

_WHOLE_LINES = "\x1f"  # a separator that text does not hold
_TABS = "\t+"  # as many as it takes to line the columns up
_SEPARATORS: dict[str, Sequence[str]] = {
    "auto": ("\t", _TABS, ";", ",", "|"),
    "csv": ";,",
    "tsv": ("\t", _TABS),
    "members": "\t,",
    "whitespace": " ",
}
_COMMENT = re.compile(r"#+(\s+|$)|##")
_COMMENT_IN_PAIRS = re.compile(r"[#%]+(\s+|$)|##|%")  # the KONECT networks use %
_SAMPLE_CHARACTERS = 2_000_000


@dataclass
class Comments:
    """Tells the comments below a header from rows such as #1 or ##ing, and records both."""

    separator: str
    width: int
    among_numbers: bool  # whether the first column holds numbers
    skipped: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)

    @property
    def pattern(self) -> str:
        """The start of a line or cell that could be a comment."""
        return r"^\s*#([^A-Z]|[A-Z][a-z]|$)" if self.among_numbers else r"^\s*#+(\s|$)"

    def skips(self, line: str) -> bool:
        is_comment = re.match(" *#", line) is not None and self._is_comment(line.lstrip(" "))
        if is_comment or re.match(self.pattern, line):
            (self.skipped if is_comment else self.kept).append(line.strip()[:40])
        return is_comment

    def _is_comment(self, line: str) -> bool:
        ((_, cells),) = _split([line], self.separator)
        if len(cells) < self.width or any(map(str.strip, cells[self.width :])):
            return not re.match(r"#(\d|N/A)", line)
        if self.among_numbers:
            return bool(_COMMENT.match(line) or re.match(r"#[^\W\d]\w* ", line))
        return (self.separator == " " or self.width == 1) and bool(re.match(r"#+\s|#{3,}$", line))

    def notes(self, request: FileRequest) -> Iterator[str]:
        name = request.file.name
        if self.kept and "rows" not in request.as_given:
            raise doubt(
                "comment_like_row",
                f'The line "{self.kept[0]}" of {name} starts with # like a comment, but fits the '
                "table. If it is a comment, remove it. If it is a row",
                as_given="rows",
            )
        if count := len(self.skipped):
            yield Note(
                "skipped_comments",
                f"Skipped {count:,} comment line{'s' * (count > 1)} among the rows of {name}, such "
                f'as "{self.skipped[0]}".',
            )


def read_text(request: FileRequest) -> Table:
    file = request.file
    head, top = _first_lines(request)
    if request.for_pairs and has_attributes(head[top:]):
        return read_attributed_edges(request)
    separator = _separator(head, top, request, file.format)
    rows = _sample(head, separator)
    if request.for_points and not request.for_pairs:
        _refuse_triangle(head[top:], file.name)
    is_named = row_with_names(rows, request.names, usual_width(rows[top:])) is not None
    may_list_members = not (is_named or request.for_points or request.for_pairs)
    may_list_members &= file.header != "yes"
    may_list_members &= file.format == "auto" and not any(map(str.isdigit, request.columns))
    may_be_lines, may_overlap = may_list_members and not request.columns, request.holds == "groups"
    if may_be_lines and members.are_cluster_lines(head[top:], file.id, may_overlap):
        return members.read_cluster_lines(request)
    has_pairs = file.format == "members" or (
        may_list_members and separator == "\t" and members.are_pairs(rows[top:])
    )
    if has_pairs:
        header = Header(members.PAIR_NAMES, top + (file.header == "yes"), False, [])
    else:
        header = find_header(rows, request, top)
    first_cells = [row[0] for row in rows[header.start :] if row and row[0] not in MISSING_VALUES]
    values = [cell for cell in first_cells if not cell.startswith("#")]
    among_numbers = 2 * len(values) > len(first_cells) and all(map(is_number, values))
    comments = Comments(separator, len(header.names), among_numbers)
    table = _load(request, head, header, comments)
    table.notes += [*comments.notes(request), *header.notes]
    if "rows" not in request.as_given:
        _refuse_stray_quotes(table, separator[0], is_spaced=f"{separator} " in head[top])
    if len(header.names) == 1 and file.format in ("csv", "tsv", "whitespace"):
        formats = {",": "csv", ";": "csv", "\t": "tsv", " ": "whitespace", "|": "auto"}
        other = formats.get(_separator(head, top, request, "auto")[0], file.format)
        if other != file.format:
            raise InputError(
                f"As {file.format}, {file.name} has one column. Pass --format {other} for several, "
                "or --format lines for one label on each line.",
                code="other_format",
            )
    return (
        members.with_members_as_ids(table, request, "representative and member")
        if has_pairs
        else table
    )


def _first_lines(request: FileRequest) -> tuple[list[str], int]:
    """A sample in which no comment passes for a row, and how many lines at its top are comments."""
    head, size = [], 0
    with open_lines(request) as lines:
        for line in islice(lines, SAMPLE_ROWS):
            head.append(line)
            if (size := size + len(line)) > _SAMPLE_CHARACTERS and len(head) > 2:
                break
    comment = _COMMENT_IN_PAIRS if request.for_pairs else _COMMENT
    above = takewhile(lambda line: not line.strip() or comment.match(line), head)
    top = max((number for number, line in enumerate(above, start=1) if line.strip()), default=0)
    names = [part for name in request.names for part in key_parts(name)]
    # NumPy writes its header as a comment, so these stay in the search for the names.
    holders = (index for index, line in enumerate(head) if any(n in line for n in names))
    first_holder = next(holders, None)
    for index, line in enumerate(head):
        if sign := comment.match(line):
            head[index] = line[sign.end() :] if index < top or index == first_holder else ""
    return head, top


def _separator(head: list[str], top: int, request: FileRequest, format: str) -> str:
    """The sign that gives the header asked for, then the most even rows; on a tie, the earlier.

    DuckDB's sniffer favours the sign that gives the most columns, so it would split `1,5;2,5` at
    its decimal commas and `sp|P1|A<TAB>sp|P2|B` at its bars. Nor does it try spaces.
    """
    is_numbered = not request.for_pairs and any(map(str.isdigit, request.columns))

    def merit(sign: str) -> tuple[bool, float]:
        rows = _sample(head, sign)
        if (width := usual_width(rows[top:])) < 2:
            return False, 0
        if sign == "\t" and not is_numbered and not any(row[1] for row in rows[top:] if row[1:]):
            return False, 0  # the tabs come in twos
        is_usual = [len(row) == width for row in rows[top:] if any(row)]
        return row_with_names(rows, request.names, width) is not None, sum(is_usual) / len(is_usual)

    signs = _SEPARATORS.get(format, _WHOLE_LINES)
    if any(merit(best := max(signs, key=merit))):
        return best
    if format != "auto":
        return signs[-1][0]
    return " " if _is_spaced(head, top, request) else _WHOLE_LINES


def _is_spaced(head: list[str], top: int, request: FileRequest) -> bool:
    """Whether spaces separate cells, rather than the words of one label such as "Layer 3"."""
    rows = _sample(head, " ")
    width = usual_width(rows[top:])
    body = [row for row in rows[top:] if len(row) == width]
    header = row_with_names(rows, request.names, width)
    return width > 1 and (
        request.for_points
        or request.for_pairs
        or request.file.id is not None
        or any(name.isdigit() and int(name) > 1 for name in request.columns)
        or (header is not None and len(rows[header]) == width)
        or all(is_number(cell) for row in body[1:] for cell in row)
        or len({row[0] for row in body}) == len(body)  # the first words are ids
    )


def _load(request: FileRequest, head: list[str], header: Header, comments: Comments) -> Table:
    file, separator = request.file, comments.separator
    skip = max((line for line, _ in islice(_split(head, separator), header.start)), default=0)
    is_padded = separator in (" ", _TABS) or any('  "' in line for line in head)
    if is_utf8(file) and not is_padded and skip == header.present:
        # DuckDB reads a tidy file where it lies, on all cores. It refuses mixed line ends and rows
        # of spaces, and its `comment` option would also cut cells such as #1: those get a copy.
        with suppress(duckdb.InvalidInputException):
            options = f"delim = {literal(separator)}, header = {header.present}"
            table = csv_table(request, request.path, options, header.names, header.present)
            if not table.first("1", f"WHERE regexp_matches(c0, '{comments.pattern}')"):
                return table
    with open_lines(request) as lines:
        rows = _split(islice(lines, skip, None), separator, file.name, skip, comments.skips)
        return staged_table(request, rows, header.names, header.present, no_table_advice(request))


def _refuse_triangle(lines: Sequence[str], name: str) -> None:
    """Each line of one triangle of distances is a cell longer, or shorter, than the last."""
    # The first line may be a count or a header.
    widths = [len(re.findall(r"[^\s,;]+", line)) for line in lines[1:30] if line.strip()]
    if len(widths) > 3 and {b - a for a, b in pairwise(widths)} in ({1}, {-1}):
        raise unread(name, "triangle")


def _refuse_stray_quotes(table: Table, separator: str, is_spaced: bool) -> None:
    """A stray quote joins all rows up to the next one into a cell, with all their separators."""
    cells, last = ", ".join(column.raw for column in table.columns), len(table.columns) - 1
    rows = table.fetch(
        cells, f"WHERE regexp_matches(concat({cells}), '[\\r\\n]') LIMIT {SAMPLE_ROWS}"
    )
    texts = [
        (column, lines)
        for row in [[each.name for each in table.columns], *rows]
        for column, cell in enumerate(row)
        if len(lines := re.split(r"[\r\n]+(?:# .*[\r\n]+)*", cell or "")) > 1
    ]
    # In prose, such as an address, a space follows each comma.
    sign = re.compile(re.escape(separator) + "(?! )" * (not is_spaced))
    strays = [
        lines
        for column, lines in texts
        if [len(sign.findall(line)) for line in lines]
        == [last - column, *[last] * (len(lines) - 2), column]
    ]
    if 2 * len(strays) > len(texts) or any(len(lines) > 4 for lines in strays):
        raise doubt(
            "stray_quote",
            f'The quote before "{" ".join(strays[0]).strip()[:40]}" in {table.name} makes one cell '
            "of lines that look like rows. If it is a stray quote, remove it, or double it and put "
            "its cell in quotes. If the cell does span those lines",
            as_given="rows",
        )


def _sample(head: list[str], separator: str) -> list[list[str]]:
    return [[cell.strip() for cell in cells] for _, cells in _split(head, separator)]


def _split(
    lines: Iterable[str],
    separator: str,
    name: str = "",
    skipped: int = 0,
    is_comment: Callable[[str], bool] = lambda _: False,
) -> Iterator[Row]:
    """Each row's last line number and cells. A sample, which has no `name`, may end in a quote."""
    if separator == _TABS:
        lines, separator = (re.sub("\t[\t ]*", "\t", line) for line in lines), "\t"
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
            without_comments(), delimiter=separator, skipinitialspace=True, strict=bool(name)
        ):
            done = current
            yield done, cells
    except csv.Error:
        raise InputError(
            f"A quote on line {done + 1:,} of {name} is not closed at the end of its cell. "
            "The file may be cut short. A quote inside a quoted cell must be doubled."
        ) from None
