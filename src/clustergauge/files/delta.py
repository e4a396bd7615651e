"""Refuse Parquet folders whose files are not simply the table: those that keep old versions."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import duckdb

from clustergauge.errors import InputError
from clustergauge.files.database import Database, local_file, plain_path

_VERSION = "[0-9]" * 20


def check_current(database: Database, root: Path, paths: Sequence[Path], name: str) -> None:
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
    """Why these files are not the current ones, or not all of those under `whole`, if so."""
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
    commits = {int(path.stem): path for path in log.glob(f"{_VERSION}.json")}
    first = 0
    if checkpoint := max(log.glob(f"{_VERSION}.checkpoint.parquet"), default=None):
        first = int(checkpoint.name[:20]) + 1
        rows = database.rows(
            f"SELECT to_json(actions) FROM "
            f"read_parquet({local_file(checkpoint)}, hive_partitioning = false) actions"
        )
        yield [json.loads(action) for (action,) in rows]
    for version in range(first, max(commits, default=0) + 1):
        yield [json.loads(line) for line in commits[version].read_bytes().splitlines() if line]
