"""Read a sheet of a workbook as it is shown."""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from clustergauge.errors import InputError, did_you_mean, missing_extra
from clustergauge.files.database import reporting_damage
from clustergauge.files.table import FileRequest, Table, name_list
from clustergauge.files.text import (
    SAMPLE_ROWS,
    find_header,
    row_with_names,
    staged_table,
    usual_width,
)
from clustergauge.messages import Note

_ERROR_CELL = re.compile(
    rb"""<(?:\w+:)?c(?=[^>]*\st=["']e["'])[^>]*\sr=["']([A-Z]+)(\d+)[^>]*(?<!/)>.*?v>(#[^<]*)<""",
    re.DOTALL,
)


@dataclass(frozen=True)
class Worksheet:
    title: str
    rows: list[list[str]]
    origin: tuple[int, int]  # the row and column of the first cell in `rows`
    merged: list[tuple[int, int, int, int]]  # top, left, bottom and right, as indices in `rows`


def read_excel(request: FileRequest) -> Table:
    """Read the sheet asked for, or else the first visible one that holds the columns asked for."""
    name = request.file.name
    sheets, hidden = _read_sheets(request)
    text = f"Hidden sheets of {name} are read only with --sheet: {name_list(hidden)}."
    notes: list[str] = [Note("hidden_sheets", text)] if hidden else []
    if not sheets:
        raise InputError(" ".join([f"{name} is empty: it has no rows.", *notes]))
    sheet = next((sheet for sheet in sheets if _holds_names(sheet.rows, request)), sheets[0])
    if len(sheets) > 1:
        notes.insert(
            0, Note("sheet", f'Read the sheet "{sheet.title}" of {name}; --sheet picks another.')
        )
    errors = _restore_errors(request.path, sheet)
    header = find_header(sheet.rows[:SAMPLE_ROWS], request)
    # A heading that is merged downwards makes the header taller.
    tall = (bottom + 1 for top, _, bottom, _ in sheet.merged if top == header.start - 1)
    start = max(tall, default=header.start) if header.present else header.start
    if start > header.start:
        notes.append(
            Note(
                "tall_header",
                f"The header of {name} was taken to be {start - header.start + 1} rows tall.",
            )
        )
    if merged := _fill_merged(sheet, start):
        notes.append(
            Note(
                "merged_cells",
                f"In {name}, the value of each merged cell ({merged:,}) holds for all of it.",
            )
        )
    body = enumerate(sheet.rows[start:], start=start + 1)
    table = staged_table(request, body, header.names, header.present)
    table.missing = tuple(dict.fromkeys([*table.missing, *errors]))
    table.notes += header.notes + notes
    return table


def _holds_names(rows: list[list[str]], request: FileRequest) -> bool:
    return row_with_names(rows, request.names, usual_width(rows[:SAMPLE_ROWS])) is not None


def _read_sheets(request: FileRequest) -> tuple[list[Worksheet], list[str]]:
    """The sheets with cells that may be meant, and the titles of the hidden ones passed over."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
    except ImportError:
        raise missing_extra("Reading a workbook", "python-calamine", "excel") from None
    name, asked = request.file.name, request.file.sheet
    with reporting_damage(name, "Excel workbook", CalamineError), request.path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
        if asked is not None and asked not in book.sheet_names:
            raise InputError(
                f'{name} has no sheet "{asked}".{did_you_mean(asked, book.sheet_names)} '
                f"Its sheets: {name_list(book.sheet_names)}."
            )
        hidden = [
            sheet.name
            for sheet in book.sheets_metadata
            if asked is None and sheet.visible != SheetVisibleEnum.Visible
        ]
        titles = book.sheet_names if asked is None else [asked]
        sheets = [_sheet(book, t) for t in titles if t not in hidden]
    return [sheet for sheet in sheets if sheet.rows], hidden


def _sheet(book: Any, title: str) -> Worksheet:
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in OpenDocument's sheets
        sheet, ranges = book.get_sheet_by_name(title, load_merged_cells=False), ()
    row, column = sheet.start or (0, 0)
    merged = [
        (top - row, left - column, bottom - row, right - column)
        for (top, left), (bottom, right) in ranges
    ]
    rows = [[_cell_text(cell) for cell in cells] for cells in sheet.to_python()]
    return Worksheet(sheet.name, rows, (row, column), merged)


def _cell_text(cell: object) -> str:
    # A workbook stores every number as a float, and shows a whole one without its point.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _fill_merged(sheet: Worksheet, start: int) -> int:
    """Only its first cell stores a merged cell's value: copy it to the rest. Returns the count."""
    count, width = 0, len(sheet.rows[0])
    for top, left, bottom, right in sheet.merged:
        is_caption = top == bottom and left == 0 and right >= width - 1
        if start <= top < len(sheet.rows) and 0 <= left < width and not is_caption:
            count += 1
            for row in sheet.rows[top : bottom + 1]:
                row[left : right + 1] = [sheet.rows[top][left]] * len(row[left : right + 1])
    return count


def _restore_errors(path: Path, sheet: Worksheet) -> list[str]:
    """Calamine gives an error such as #REF! as an empty cell, which nobody would be told of."""
    try:
        with zipfile.ZipFile(path) as archive:
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            entry = next(s for s in book.iterfind(".//{*}sheet") if s.get("name") == sheet.title)
            id = next(value for key, value in entry.items() if key.endswith("}id"))
            target = next(link.attrib["Target"] for link in links if link.get("Id") == id)
            cells = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    except (zipfile.BadZipFile, KeyError):
        return []  # no .xlsx file: its errors stay empty cells, which are missing too
    errors = []
    for letters, row_number, error in _ERROR_CELL.findall(cells):
        column_number = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))
        row, column = int(row_number) - 1 - sheet.origin[0], column_number - 1 - sheet.origin[1]
        if 0 <= row < len(sheet.rows) and 0 <= column < len(sheet.rows[row]):
            sheet.rows[row][column] = error.decode()
            errors.append(error.decode())
    return errors
