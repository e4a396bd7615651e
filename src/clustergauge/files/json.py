"""Read JSON: an object on each line, an object from id to label, or a list of labels."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb

from clustergauge.errors import InputError
from clustergauge.files.database import Database, identifier, literal, local_file, reason
from clustergauge.files.table import Request, Table, matching, typed_table
from clustergauge.files.text import MAX_LINE, open_lines, stage, text_table

_MISSING = ("", "NaN")  # Python's json module writes a bare NaN


def read_json(database: Database, path: Path, request: Request) -> Table:
    """One object or list of labels; any other JSON is left to `read_json_lines`."""
    name = request.file.name
    document = _document(path, request)
    is_object = isinstance(document, tuple)
    if not isinstance(document, tuple | list):
        return read_json_lines(database, path, request)
    rows = [list(pair) for pair in document] if is_object else [[label] for label in document]
    keys = [row[0] for row in rows] if is_object else []
    is_record = any(matching(asked, keys) for asked in request.names)
    nested = [isinstance(row[-1], tuple | list) for row in rows]
    if any(nested) and (all(nested) or not is_record):
        raise InputError(
            f"{name} holds lists or objects where labels should be, so its layout is unclear. "
            'Save one object from id to label, as in {"a": 1, "b": 2}, or one object for '
            'each row, as pandas does with to_json(orient="records").'
        )
    if is_record:
        return read_json_lines(database, path, request)
    names = ["id", "label"] if is_object else ["1"]
    cells = ([_text(value) for value in row] for row in rows)
    relation = stage(database, name, enumerate(cells, start=1), len(names))
    table = text_table(database, name, relation, names, has_header=False)
    table.missing = _MISSING
    if is_object:
        table.key, table.ordered = table.columns[0], False
    else:
        table.rows, table.filled = len(rows), None  # a null keeps its place
    return table


def _document(path: Path, request: Request) -> Any:
    """The file's one value, with objects as tuples of pairs. None if it is a series of records."""
    # Numbers stay as written, and so does a key that is repeated.
    decoder = json.JSONDecoder(
        object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=str
    )
    with open_lines(path, request.file, any_length=True) as lines:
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


def read_json_lines(database: Database, path: Path, request: Request) -> Table:
    name = request.file.name
    copy = database.new_file()
    with open_lines(path, request.file) as lines, copy.open("w", encoding="utf-8") as stream:
        stream.writelines(f"{line}\n" for line in lines)
    try:
        types = _types(database, copy)
        keys = list(types)
        # DuckDB's names ignore case, so it calls the second of "C" and "c" by the name "c_1".
        folded = {key.lower() for key in keys}
        if any(
            re.sub(r"_\d+$", "", key.lower()) in folded for key in keys if re.search(r"_\d+$", key)
        ):
            copy, keys, types = _without_twins(database, copy, types)
        # Left to itself, DuckDB would round 20-digit ids and turn some labels into dates.
        columns = ", ".join(
            f"{identifier(key)}: {literal('VARCHAR[]' if type.endswith(']') else 'VARCHAR')}"
            for key, type in types.items()
        )
        table = typed_table(database, name, _relation(copy, f"columns = {{{columns}}}"), keys)
    except (duckdb.InvalidInputException, duckdb.BinderException) as error:
        cause = re.sub(r' in file "[^"]*"', "", reason(error))
        raise InputError(f"{name} is not JSON Lines, one object on each line: {cause}.") from error
    table.columns = [replace(column, is_cell=not column.is_list) for column in table.columns]
    table.missing = _MISSING
    return table


def _relation(path: Path, options: str) -> str:
    return (
        f"read_json({local_file(path)}, records = true, maximum_object_size = {MAX_LINE}, "
        f"hive_partitioning = false, {options})"
    )


def _types(database: Database, path: Path) -> dict[str, str]:
    everything = "sample_size = -1, map_inference_threshold = -1, field_appearance_threshold = 0"
    return database.types(_relation(path, everything))


def _without_twins(
    database: Database, path: Path, types: dict[str, str]
) -> tuple[Path, list[str], dict[str, str]]:
    """A copy with numbers for keys, the keys that they stand for, and the copy's types."""
    objects = f"read_json_objects({local_file(path)}, maximum_object_size = {MAX_LINE})"
    found = database.rows(f"SELECT DISTINCT unnest(json_keys(json)) FROM {objects} ORDER BY 1")
    places = {key: place for place, key in enumerate(types)}
    keys = sorted((key for (key,) in found), key=lambda key: places.get(key, len(places)))
    if set(keys) == set(types):
        return path, keys, types  # "c" and "c_1" are the file's own keys
    pointers = ("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
    values = ", ".join(f'cells[{place + 1}] AS "{place}"' for place in range(len(keys)))
    copy = database.new_file()
    database.run(
        f"COPY (SELECT {values} FROM (SELECT json_extract(json, "
        f"[{', '.join(map(literal, pointers))}]) AS cells FROM {objects})) "
        f"TO {literal(str(copy))} (FORMAT json)"
    )
    return copy, keys, _types(database, copy)
