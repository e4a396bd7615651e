"""Reads lines of text, loads rows of cells into the database, and finds a table's header."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from clustergauge.errors import InputError, doubt
from clustergauge.files.database import literal, local_file
from clustergauge.files.source import File
from clustergauge.files.table import (
    MISSING_VALUES,
    ROW_INDEX,
    FileRequest,
    Table,
    check_width,
    has_heading,
    is_number,
    key_parts,
    name_list,
    named_column,
)
from clustergauge.inputs.headings import has_word, hints_at_ids, names_ids
from clustergauge.messages import Note

MAX_LINE = 32_000_000  # characters
_USUAL_LINE = 2_000_000  # bytes; DuckDB sizes its buffers by the longest line that it must accept
_TOTALS = (
    *("total", "totals", "grand total", "sum", "mean", "average", "overall", "all"),
    *("subtotal", "avg", "median", "count", "gesamtergebnis"),
    *("summe", "gesamt", "totale", "totaal", "итого", "合计", "总计", "合計"),
)
SAMPLE_ROWS = 1_000
MAX_TITLE_ROWS = 100
_HEADINGS = re.compile(
    r"[xyv]\d?|(cell|sample|record|row|true|pred\w*)?[ _.]?"
    r"(id|name|label|cluster|clas|classe|specie|group|type|target|truth|pred|prediction|member|"
    r"source|node|community|weight)s?",
    re.IGNORECASE,
)
_HEADING_WORDS = "id|label|name|node|from to|src dst|left right"
_NO_TABLE_ADVICE = (
    " If the file is no table, pass --format lines for one label on each line, or --format "
    "clusters for one cluster on each; and if those overlap, --overlapping."
)

Row = tuple[int, list[str]]  # a line number and the cells on it
Sample = Sequence[list[str]]  # the cells of a file's first rows


def is_utf8(file: File) -> bool:
    try:
        "".encode(file.encoding)
    except (LookupError, ValueError):
        raise InputError(
            f'--encoding cannot be "{file.encoding}". Give a name such as utf-16, cp1252 or gbk.'
        ) from None
    return codecs.lookup(file.encoding).name in ("utf-8", "utf-8-sig")


def open_lines(request: FileRequest, any_length: bool = False) -> "closing[Generator[str]]":
    """The lines of a text file, whatever they end in, without their ends.

    Use it in a `with` block: Windows cannot remove a scratch file that an error left open.
    """
    return closing(_lines(request.path, request.file, any_length))


def _lines(path: Path, file: File, any_length: bool) -> Generator[str]:
    encoding = "utf-8-sig" if is_utf8(file) else file.encoding
    unreadable = InputError(
        f"{file.name} is not {file.encoding} text. If it is text, name its encoding, such as "
        "--encoding cp1252 (Western Windows) or gbk (Chinese Windows); give the flag once "
        "for each file if they differ. If not, it is a binary file of no known format."
    )
    with path.open(encoding=encoding, newline="") as stream:
        previous = ""
        try:
            while line := stream.readline(-1 if any_length else MAX_LINE + 1):
                if not previous and "\0" in line:
                    raise unreadable
                if len(line) > MAX_LINE and not any_length:
                    raise InputError(
                        f"{file.name} has a line of more than {MAX_LINE:,} characters, which is "
                        "the limit. Save it with one row on each line, or as Parquet."
                    )
                # CR CR LF is one line end: Python's csv module writes it on Windows.
                if not (line == "\r\n" and previous.endswith("\r")):
                    yield line.rstrip("\r\n")
                previous = line
        except UnicodeError:
            raise unreadable from None


def staged_table(
    request: FileRequest,
    rows: Iterable[Row],
    names: Sequence[str],
    has_header: bool = False,
    hint: str = "",
) -> Table:
    """A table of rows, kept in a scratch file. `hint` is advice for a row of the wrong width."""
    width = len(names)
    path, longest = request.database.new_file(), 0
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        write = csv.writer(stream, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow
        for line, cells in rows:
            if len(cells) != width:
                if not "".join(cells).strip():
                    if width > 1:
                        continue
                    cells = [""]  # in a single column, this may be a missing label
                elif len(cells) < width or "".join(cells[width:]).strip():
                    raise InputError(_ragged_row(request.file.name, line, cells, width) + hint)
            longest = max(longest, write(cells[:width]))
    options = f"new_line = '\\n', max_line_size = {max(4 * longest, _USUAL_LINE)}"
    return csv_table(request, path, options, names, has_header)


def _ragged_row(name: str, line: int, cells: list[str], width: int) -> str:
    cause = (
        "The file may be cut short, or the line may be no row of the table"
        if len(cells) < width
        else "A cell that holds the separator must be in quotes"
    )
    return (
        f'Line {line:,} of {name}, which starts with "{cells[0][:40]}", has {len(cells):,} '
        f"cell{'s' * (len(cells) > 1)}, where the table has {width:,}. {cause}. "
        "Fix or remove that line."
    )


def csv_table(
    request: FileRequest, path: Path, options: str, names: Sequence[str], has_header: bool
) -> Table:
    """A tidy UTF-8 file as text cells c0, c1, ... Counting its rows checks all of them."""
    database, name = request.database, request.file.name
    check_width(name, len(names))
    cells = [f"c{index}" for index in range(len(names))]
    types = ", ".join(f"{cell}: 'VARCHAR'" for cell in cells)
    relation = (
        f"read_csv({local_file(path)}, columns = {{{types}}}, {options}, auto_detect = false, "
        """quote = '"', escape = '"', comment = '', compression = 'none', strict_mode = true, """
        "hive_partitioning = false)"
    )
    columns = [
        # Only the first column can be an index.
        named_column(heading or (f"({index + 1})" if index else ""), cell, is_cell=True)
        for index, (heading, cell) in enumerate(zip(names, cells, strict=True))
    ]
    filled = f"CASE WHEN trim(c0) <> '' THEN true ELSE trim(concat({', '.join(cells)})) <> '' END"
    headings = [f"trim({c}) = {literal(n)}" for c, n in zip(cells, names, strict=True) if n]
    # Under a header of numbers, such as pandas' "0", an equal row is just a row.
    words = has_header and any(c.isalpha() for heading in names for c in heading)
    repeats = " AND ".join(headings[-20:]) if words else "false"
    first = "coalesce(nullif(c0, ''), c1)" if len(cells) > 1 else "c0"
    word = f"lower(trim({first}, ' :'))"
    is_total = f"({word} IN ({', '.join(map(literal, _TOTALS))}) OR {word} LIKE 'total %')"
    rows, every_row, repeated, totals = database.row(
        f"SELECT count(*) FILTER ({filled}), count(*), count(*) FILTER ({repeats}), "
        f"count(*) FILTER (len({first}) < 20 AND {is_total}) FROM {relation}"
    )
    if repeated:
        raise InputError(
            f"The header of {name} comes again among its rows, as it does when files are pasted "
            "together. Remove the copies, or pass --header no if it is no header."
        )
    table = Table(database, name, relation, columns, rows, missing=MISSING_VALUES)
    if rows < every_row:
        table.filled = filled
    if 0 < totals <= 3 and len(cells) > 1 and "rows" not in request.as_given:
        _refuse_totals(table, first, is_total)
    return table


def _refuse_totals(table: Table, first_cell: str, is_total: str) -> None:
    """A word such as "total" marks totals only if it occurs once, at an end of the table."""
    found = table.fetch(f"{first_cell}, {ROW_INDEX}", f"QUALIFY {is_total} ORDER BY 2")
    word, row = found[0]
    is_plain = has_word(word, "total")
    is_at_end = row == table.rows - len(found) or (is_plain and not 0 < row < table.rows - 4)
    if is_at_end and len(dict(found)) == len(found) and word != "ALL":  # a kind of leukaemia
        raise doubt(
            "row_of_totals",
            f'The row "{word}" of {table.name} looks like a row of totals. If it is, remove it. If '
            "it is a row like the others",
            as_given="rows",
        )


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
        if fits and all(has_heading(row, name) for name in names):
            return index
    return None


def find_header(rows: Sample, request: FileRequest, comments: int = 0) -> Header:
    """`rows` are the first rows, with stripped cells; the first `comments` had a comment sign."""
    file = request.file
    width = usual_width(rows[comments:])
    if not width:
        raise InputError(f"{file.name} is empty: it has no rows.")
    notes: list[str] = []
    top = None if file.header == "no" else row_with_names(rows, request.names, width)
    present = top is not None
    if top is None:
        top, present = _guess_top(rows, request, width, comments)
    title = [row for row in rows[comments:top] if any(row)]
    for row in title if not present else ():
        if _fits(row, rows[top], request.for_pairs):
            raise InputError(
                f'The line "{" ".join(row).strip()[:40]}" at the top of {file.name} could be a '
                "title, or a row with cells missing. If it is a title, remove it or start it with "
                "# and a space. If it is a row, fill it in"
                + (
                    ", or pass --header no."
                    if len(row) == width
                    else f".{no_table_advice(request)}"
                ),
                code="row_like_title",
            )
    if title:
        notes.append(
            Note(
                "skipped_title",
                f"Skipped {len(title):,} line{'s' * (len(title) > 1)} above the table in "
                f'{file.name}, starting with "{name_list([" ".join(title[0]).strip()])}".',
            )
        )
    if not present:
        return Header([str(index + 1) for index in range(width)], top, False, notes)
    return Header(_names(rows[top], rows[top + 1 :], width), top + 1, True, notes)


def no_table_advice(request: FileRequest) -> str:
    return "" if request.for_points or request.for_pairs or request.columns else _NO_TABLE_ADVICE


def _fits(line: list[str], first_row: list[str], of_pairs: bool) -> bool:
    """Whether a line above a table without a header could be one of its rows."""
    if len(line) < (2 if of_pairs else max(2, len(first_row) / 2)) or " " in line[0]:
        return False
    pairs = zip(line, first_row, strict=False)
    return all(is_number(cell) == is_number(other) for cell, other in pairs if cell)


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
    may_group_columns = is_header is None and not all(rows[top][1:]) and len(below) > 1
    if may_group_columns and all(below[0]) and _looks_like_header(below[0], below[1:]):
        return full[full.index(top) + 1], True
    above = rows[top - 1] if top > comments else []
    # R writes no heading for its row names, which in a list of pairs are numbers.
    may_name_rows = not request.for_pairs or is_number(rows[top][0]) or width > 3
    is_short = 0 < len(above) == width - 1 and all(above) and not is_number(above[0])
    if not is_header and is_short and may_name_rows:
        return top - 1, True
    if request.file.header == "yes" or (is_header is None and request.names):
        return top, True
    asked = (*request.columns, *key_parts(request.file.id or ""))
    if is_header is None and any(map(str.isdigit, asked)):
        return top, False  # only a file without a header has numbered columns
    if is_header is None:
        raise InputError(
            f"The first row of {request.file.name} ({name_list(rows[top], 4)}) could be a header "
            "or a row of data. Say which with --header yes or --header no."
        )
    return top, is_header


def _looks_like_header(first: list[str], below: Sample) -> bool | None:
    """Whether the first row is a header, or None if nothing tells."""
    counting = [str(index) for index in range(len(first))]
    is_named = first[1:] == counting[:-1] or not any(map(is_number, first))
    if first[0] == "" and is_named and len({row[0] for row in below} - {""}) == len(below):
        return True  # above an index, R and pandas leave the heading empty
    if first[1:] == counting[:-1] and first[1:] and not is_number(first[0]):  # a named index
        is_heading = names_ids(first[0]) or hints_at_ids(first[0])
        if is_heading and not any(map(str.isdigit, first[0])):
            return True
        if (found := _is_counting_header(first[1:], [row[1:] for row in below])) is not False:
            return found
    if first == counting:
        return _is_counting_header(first, below)
    is_data, all_recur, names = False, True, []
    for cell, *rest in zip(first, *below, strict=True):
        if cell in MISSING_VALUES:
            continue
        others = Counter(other for other in rest if other not in MISSING_VALUES)
        if is_number(cell) or cell in others:
            is_data = True
        elif _stem(cell) not in map(_stem, others):
            if _HEADINGS.fullmatch(cell) or (others and all(map(is_number, others))):
                return True
            names.append(cell)
        all_recur = all_recur and min(others.values(), default=1) > 1
    if is_data or not any(cell not in MISSING_VALUES for cell in first):
        return False
    return True if all_recur or has_word(" ".join(names), _HEADING_WORDS) else None


def _stem(cell: str) -> str:
    """The pattern that v1 shares with v2, and x with y. A cell like those below is no heading."""
    return re.sub(r"\d+", "0", cell) if cell[1:] else re.sub("[a-z]", "a", cell)


def _is_counting_header(first: list[str], below: Sample) -> bool | None:
    """pandas heads unnamed columns with 0, 1, 2, and so on, which could be data too."""
    cells = (cell for row in below for cell in row if cell not in MISSING_VALUES)
    if not all(cell.lstrip("-").isdigit() for cell in cells):
        return True if len(first) > 1 else None
    counts = [Counter(column) for column in zip(*below, strict=True)]
    recur = all(cell in others for cell, others in zip(first, counts, strict=False))
    if len(first) > 2:
        return None if recur else True
    # It would be the only cluster with a single row.
    return None if len(first) == 1 and not recur and min(counts[0].values()) > 2 else False
