"""Lines of text in, and rows of cells into the database, each cell as it was written."""

import codecs
import csv
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from clustergauge.errors import InputError
from clustergauge.files.database import literal, local_file
from clustergauge.files.source import File
from clustergauge.files.table import MISSING_VALUES, FileRequest, Table, check_width, named_column

MAX_LINE = 32_000_000  # characters
_USUAL_LINE = 2_000_000  # bytes; DuckDB sizes its buffers by the longest line that it must accept
_TOTALS = ("Total", "TOTAL", "total", "Grand Total", "合计", "总计")

Row = tuple[int, list[str]]  # a line number and the cells on it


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
        "--encoding utf-16, cp1252 (Western Windows) or gbk (Chinese Windows); give the flag once "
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
    """A table of rows, kept in a scratch file. `hint` ends the message on one of another width."""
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
        f"of the table's {width:,} fields. {cause}. Fix or remove that line."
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
    rows, every_row, repeated, totals = database.row(
        f"SELECT count(*) FILTER ({filled}), count(*), count(*) FILTER ({repeats}), "
        f"count(*) FILTER (c0 IN ({', '.join(map(literal, _TOTALS))})) FROM {relation}"
    )
    if repeated:
        raise InputError(
            f"The header of {name} comes again among its rows, as it does when files are pasted "
            "together. Remove the copies, or pass --header no if it is no header."
        )
    table = Table(database, name, relation, columns, rows, missing=MISSING_VALUES)
    if rows < every_row:
        table.filled = filled
    if totals == 1:
        table.notes.append(f"{name} seems to have a row of totals, which was read like any other.")
    return table
