"""Read JSON: an object on each line, an object from id to label, or a list of labels."""

import json
import re
from dataclasses import replace
from typing import Any

import duckdb

from clustergauge.errors import InputError
from clustergauge.files.database import literal, local_file, reason
from clustergauge.files.table import ROW_INDEX, FileRequest, Table, has_heading, typed_table
from clustergauge.files.text import MAX_LINE, open_lines, staged_table

_MISSING = ("", "NaN")  # Python's json module writes a bare NaN


def read_json(request: FileRequest) -> Table:
    """One object or list of labels; any other JSON is left to `read_json_lines`."""
    name = request.file.name
    document = _document(request)
    is_object = isinstance(document, tuple)
    if not isinstance(document, tuple | list):
        return read_json_lines(request)
    rows = [list(pair) for pair in document] if is_object else [[label] for label in document]
    keys = [row[0] for row in rows] if is_object else []
    is_record = any(has_heading(keys, asked) for asked in request.names)
    nested = [isinstance(row[-1], tuple | list) for row in rows]
    if any(nested) and (all(nested) or not is_record):
        raise InputError(
            f"{name} holds lists or objects where labels should be, so its layout is unclear. "
            'Save one object from id to label, as in {"a": 1, "b": 2}, or one object for '
            "each row."
        )
    if is_record:
        return read_json_lines(request)
    names = ["id", "label"] if is_object else ["1"]
    cells = ([_text(value) for value in row] for row in rows)
    table = staged_table(request, enumerate(cells, start=1), names)
    table.missing = _MISSING
    if is_object:
        table.key, table.ordered = table.columns[0], False
    else:
        table.rows, table.filled = len(rows), None  # a null keeps its position
    return table


def _document(request: FileRequest) -> Any:
    """The file's one value, with objects as tuples of pairs. None if it is a series of records."""
    # Numbers stay as written, and so does a key that is repeated.
    decoder = json.JSONDecoder(
        object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=str
    )
    with open_lines(request, any_length=True) as lines:
        filled = (line for line in lines if line.strip())
        start = f"{next(filled, '')}\n{next(filled, '')}\n".lstrip()
        if re.match(r"\[\s*\{|\{.*\}\s*\n\s*\{", start):
            return None
        text = start + "\n".join(filled)
    try:
        document, end = decoder.raw_decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{request.file.name} is not whole JSON or JSON Lines: {reason(error)}."
        ) from error
    return None if text[end:].strip() else document


def _text(value: str | bool | None) -> str:
    return json.dumps(value) if isinstance(value, bool) else value or ""


def read_json_lines(request: FileRequest) -> Table:
    name, copy = request.file.name, request.database.new_file()
    with open_lines(request) as lines, copy.open("w", encoding="utf-8") as stream:
        stream.writelines(f"{line}\n" for line in lines)
    # DuckDB's read_json would round 20-digit ids, turn some labels into dates, and confuse keys
    # that differ only in case. So each value is taken from its object as text.
    objects = (
        f"read_json_objects({local_file(copy)}, format = 'auto', "
        f"maximum_object_size = {MAX_LINE}, hive_partitioning = false)"
    )
    try:
        shapes = request.database.rows(
            f"SELECT json_type(json), json_keys(json), json_type(json, '$.*') FROM (SELECT json, "
            f"{ROW_INDEX} AS number FROM {objects}) GROUP BY ALL ORDER BY min(number)"
        )
    except duckdb.InvalidInputException as error:
        raise _no_records(name, re.sub(r' in file "[^"]*"', "", reason(error))) from error
    types: dict[str, set[str]] = {}
    for type, keys, value_types in shapes:
        if type not in ("OBJECT", "NULL") or len(set(keys)) < len(keys):
            raise _no_records(name, "a row is no object, or repeats a key")
        for key, value_type in zip(keys, value_types, strict=True):
            types.setdefault(key, set()).add(value_type)
    if not types:
        raise _no_records(name, "no row has a key")
    pointers = ", ".join(literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in types)
    values = ", ".join(
        f"cells[{number}]{'::JSON::VARCHAR[]' * (found - {'NULL'} == {'ARRAY'})} AS c{number}"
        for number, found in enumerate(types.values(), start=1)
    )
    relation = f"(SELECT {values} FROM (SELECT json ->> [{pointers}] AS cells FROM {objects}))"
    table = typed_table(request, relation, list(types))
    table.columns = [replace(column, is_cell=not column.is_list) for column in table.columns]
    table.missing = _MISSING
    return table


def _no_records(name: str, cause: str) -> InputError:
    return InputError(f"{name} is not JSON Lines, one object on each line: {cause}.")
