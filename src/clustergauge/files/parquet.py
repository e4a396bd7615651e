"""Reads Parquet files and folders with their partition columns, and refuses Delta's stale files."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import duckdb

from clustergauge.errors import InputError
from clustergauge.files.database import Database, literal, local_file, plain_path, reporting_damage
from clustergauge.files.source import is_pattern
from clustergauge.files.table import INDEX, FileRequest, Table, check_width, is_number, typed_table

_DELTA_VERSION = "[0-9]" * 20
_UNNAMED_INDEX = "__index_level_0__"
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"

_Heading = tuple[str, int]  # a column's name, and how many before it in its file have that name


@dataclass(frozen=True)
class _Part:
    path: Path
    headings: list[_Heading]
    partition: dict[str, str]  # from the key=value folders on its path
    index_columns: list[str]  # the stored columns that were a pandas index
    ranges: dict[str, range]  # the pandas index that only the metadata holds, by its name


def read_parquet(request: FileRequest, paths: Sequence[Path]) -> Table:
    """The parts behind the file, folder or glob that the user named."""
    database, name = request.database, request.file.name
    root = _root(name)
    if root.is_dir():
        _refuse_stale_files(database, root, paths, name)
    with reporting_damage(name, "Parquet file", duckdb.Error):
        return _stack(request, _describe(database, paths, root))


def _root(name: str) -> Path:
    """What the user named, up to its first wildcard. Only folders below it are partitions."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    if not path.exists():
        path = Path(*takewhile(lambda step: not is_pattern(step), path.parts))
    return path.absolute()


def _describe(database: Database, paths: Sequence[Path], root: Path) -> list[_Part]:
    def by_file(columns: str, function: str, condition: str = "true") -> dict[Path, list[Any]]:
        found = defaultdict(list)
        for file, *values in database.rows(
            f"SELECT file_name, {columns} FROM {function}({_files(paths)}) WHERE {condition}"
        ):
            found[file].append(values)
        return {plain_path(Path(file)): rows for file, rows in found.items()}

    schemas = by_file("name, num_children", "parquet_schema")
    lengths = by_file("num_rows, created_by", "parquet_file_metadata")
    pandas = by_file("value", "parquet_kv_metadata", "key = 'pandas'::BLOB")
    parts = []
    for path in map(Path.absolute, paths):
        file = plain_path(path)
        headings = list(_headings(schemas[file]))
        folders = path.relative_to(root).parts[:-1] if path.is_relative_to(root) else ()
        pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
        partition = {unquote(key): unquote(value) for key, value in pairs}
        if "DuckDB" in (lengths[file][0][1] or ""):  # it alone writes a null as NULL
            partition |= {key: _NO_PARTITION for key in partition if partition[key] == "NULL"}
        stored, ranges = _pandas_index(pandas[file][0][0]) if file in pandas else ([], {})
        # Arrow copies a frame's metadata into each slice of it, where the range no longer fits.
        ranges = {
            key: span
            for key, span in ranges.items()
            if len(span) == lengths[file][0][0] and (key, 0) not in headings
        }
        parts.append(_Part(path, headings, partition, stored, ranges))
    return parts


def _files(paths: Sequence[Path]) -> str:
    return f"[{', '.join(map(local_file, paths))}]"


def _headings(schema: Sequence[Any]) -> Iterator[_Heading]:
    """The top-level fields of a schema that is listed depth first, from its root."""
    seen: Counter[str] = Counter()
    nested = 0
    for name, children in schema[1:]:
        if nested:
            nested -= 1
        else:
            yield name, seen[name]
            seen[name] += 1
        nested += children or 0


def _pandas_index(metadata: bytes) -> tuple[list[str], dict[str, range]]:
    try:
        levels = json.loads(metadata)["index_columns"]
        return [level for level in levels if isinstance(level, str)], {
            _UNNAMED_INDEX if level["name"] is None else str(level["name"]): range(
                level["start"], level["stop"], level["step"]
            )
            for level in levels
            if isinstance(level, dict)
        }
    except (KeyError, TypeError, ValueError):  # the data stand without it
        return [], {}


def _stack(request: FileRequest, parts: list[_Part]) -> Table:
    stored = _all_headings(parts)
    check_width(request.file.name, len(stored))
    indexes = _whole_ranges(parts, stored)
    keys = [key for part in parts for key in part.partition]
    headings = list(dict.fromkeys([*stored, *((key, 0) for key in [*keys, *indexes])]))
    # DuckDB matches the parts' columns in any letter case, so it may only see parts that agree.
    is_ambiguous = len({heading.lower() for heading, _ in stored}) < len(stored)
    runs = groupby(parts, lambda part: part.headings if is_ambiguous else None)
    relation = " UNION ALL ".join(_select(list(run), headings, indexes) for _, run in runs)
    table = typed_table(request, f"({relation})", [heading for heading, _ in headings])
    table.shuffled = not _keep_order([part.path for part in parts], bool(keys))
    in_index = {*indexes, *(heading for part in parts for heading in part.index_columns)}
    for index, (heading, _) in enumerate(headings):
        if heading in in_index:
            is_default = heading == _UNNAMED_INDEX and parts[0].ranges == {
                heading: range(table.rows)
            }
            table.columns[index] = replace(
                table.columns[index], is_index=True, is_row_number=is_default
            )
    return table


def _keep_order(paths: Sequence[Path], are_partitioned: bool) -> bool:
    """Whether the parts are numbered, and not split by value or named at random."""
    if len(paths) == 1:
        return True
    stem = os.path.commonprefix([*map(str, paths)]).rstrip("0123456789")  # noqa: RUF071
    numbers = [re.match(r"\d{1,12}(?![\da-f])", str(path).removeprefix(stem)) for path in paths]
    is_split = are_partitioned and len({path.parent for path in paths}) > 1
    return not is_split and len({int(found[0]) for found in numbers if found}) == len(paths)


def _all_headings(parts: Sequence[_Part]) -> list[_Heading]:
    return list(dict.fromkeys(heading for part in parts for heading in part.headings))


def _whole_ranges(parts: Sequence[_Part], stored: Sequence[_Heading]) -> list[str]:
    """The range indexes that, with those stored as columns, cover every part."""
    names = [
        name
        for name in dict.fromkeys(name for part in parts for name in part.ranges)
        if all(name in part.ranges or (name, 0) in part.headings for part in parts)
    ]
    if _UNNAMED_INDEX in names:
        spans = [span for part in parts if (span := part.ranges.get(_UNNAMED_INDEX))]
        starts = sorted(span.start for span in spans)
        # Parts that each count from 0 have no ids, and a column named "index" keeps its name.
        if any(a == b for a, b in pairwise(starts)) or (INDEX, 0) in stored:
            names.remove(_UNNAMED_INDEX)
    return names


def _select(parts: Sequence[_Part], headings: Sequence[_Heading], indexes: Sequence[str]) -> str:
    """SQL for these parts' rows, in the columns c0, c1, ..."""
    stored = {heading: f"stored{index}" for index, heading in enumerate(_all_headings(parts))}

    def by_part(values: Iterator[object]) -> str:
        return f"[{', '.join(map(str, values))}][file_index::BIGINT + 1]"

    columns: list[str] = []
    for heading in headings:
        name = heading[0]
        value = stored.get(heading, "NULL")
        if name in indexes:
            start = by_part(p.ranges[name].start if name in p.ranges else "NULL" for p in parts)
            step = by_part(p.ranges[name].step if name in p.ranges else "NULL" for p in parts)
            value = f"coalesce({value}, {start}::BIGINT + {step}::BIGINT * file_row_number)"
        elif heading not in stored and any(name in part.partition for part in parts):
            texts = [part.partition.get(name, _NO_PARTITION) for part in parts]
            gaps = {_NO_PARTITION, "NaN", "nan"}
            gaps = gaps if all(map(is_number, set(texts) - gaps)) else {_NO_PARTITION}
            value = by_part("NULL" if text in gaps else literal(text) for text in texts)
            value += "::VARCHAR"
        columns.append(f"{value} AS c{len(columns)}")
    # Parquet's statistics leave NaN out, and without can_have_nan DuckDB infers that there is none.
    return (
        f"SELECT {', '.join(columns)} FROM read_parquet({_files([part.path for part in parts])}, "
        "union_by_name = true, hive_partitioning = false, can_have_nan = true) "
        f"parts({', '.join(stored.values())})"
    )


def _refuse_stale_files(database: Database, root: Path, paths: Sequence[Path], name: str) -> None:
    """Raise unless `paths`, which were found under `root`, hold only a table's current rows."""
    files = set(map(plain_path, paths))
    root = root.resolve()
    for folder in sorted({folder for file in files for folder in file.parents}):
        if (folder / "_delta_log").is_dir():
            own = {file for file in files if file.is_relative_to(folder)}
            whole = root if Path(name).is_dir() else None  # a glob may pick just some files
            if fault := _delta_fault(database, folder, own, whole):
                raise _refusal(name, f"a Delta table {fault}")
        elif (folder / ".hoodie").is_dir():
            raise _refusal(name, "a Hudi table, which keeps old versions of its rows")
        elif folder.name == "data" and any(folder.parent.glob("metadata/*.metadata.json")):
            raise _refusal(name, "an Iceberg table, which keeps old versions of its rows")


def _refusal(name: str, what: str) -> InputError:
    return InputError(
        f"{name} belongs to {what}, so its files cannot be read as plain parts. Load the table "
        "with the library that wrote it, and save its rows as plain Parquet in another folder."
    )


def _delta_fault(database: Database, table: Path, files: set[Path], whole: Path | None) -> str:
    """Why the files are not the table's current ones, or "". Under `whole`, none may be absent."""
    current: dict[Path, Any] = {}
    settings = {}
    try:
        for actions in _versions(database, table / "_delta_log"):
            # One version may remove a file and add it again, with some of its rows deleted.
            for removed in filter(None, (action.get("remove") for action in actions)):
                current.pop(table / unquote(removed["path"]), None)
            for action in actions:
                if added := action.get("add"):
                    current[table / unquote(added["path"])] = added
                if metadata := action.get("metaData"):
                    settings = dict(metadata.get("configuration") or {})
    except (AttributeError, KeyError, TypeError, ValueError, duckdb.Error):
        return "whose log does not show which files are current"
    if stale := files - current.keys():
        return f"whose log does not list {min(stale).name} as current"
    if whole and (absent := [f for f in current.keys() - files if f.is_relative_to(whole)]):
        return f"that lacks its file {min(absent).name}"
    if any(current[file].get("deletionVector") for file in files):
        return "that marks some of their rows as deleted"
    if settings.get("delta.columnMapping.mode", "none") != "none":
        return "that keeps its columns' names in its log"
    return ""


def _versions(database: Database, log: Path) -> Iterator[list[Any]]:
    """The actions of each version, from the last checkpoint on. Raises KeyError at a gap."""
    commits = {int(path.stem): path for path in log.glob(f"{_DELTA_VERSION}.json")}
    first = 0
    if checkpoint := max(log.glob(f"{_DELTA_VERSION}.checkpoint.parquet"), default=None):
        first = int(checkpoint.name[:20]) + 1
        rows = database.rows(
            f"SELECT to_json(actions) FROM "
            f"read_parquet({local_file(checkpoint)}, hive_partitioning = false) actions"
        )
        yield [json.loads(action) for (action,) in rows]
    for version in range(first, max(commits, default=0) + 1):
        yield [json.loads(line) for line in commits[version].read_bytes().splitlines() if line]
