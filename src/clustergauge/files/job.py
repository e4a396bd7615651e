"""Open the files of a job, and find its id columns, labelings, weights and points in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from clustergauge.errors import InputError, check_choice
from clustergauge.files import position
from clustergauge.files.arrays import check_shapes
from clustergauge.files.database import Database
from clustergauge.files.features import Features, read_points
from clustergauge.files.fields import Field, Role, find_fields, unnamed_ids, with_names
from clustergauge.files.formats import is_parquet, read_table
from clustergauge.files.join import Join
from clustergauge.files.keys import find_keys
from clustergauge.files.numbers import weights_sql
from clustergauge.files.source import File, Source, parse_source, parts, with_options
from clustergauge.files.table import Column, FileRequest, Table

Named = Sequence[tuple[Role, str]]  # each input's role, and its FILE:COLUMN
_FOR_EACH_FILE = ("id", "format", "header", "encoding", "sheet")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read. Each of the first five holds one value for every file, or one for each."""

    id: Sequence[str] = ()
    format: Sequence[str] = ()
    header: Sequence[str] = ()
    encoding: Sequence[str] = ()
    sheet: Sequence[str] = ()
    features: Sequence[str] = ()
    missing_values: Sequence[str] | None = None
    decimal: str | None = None
    by_position: bool = False
    each_file: bool = False
    flatten: bool = False
    unmatched: str = "drop"
    first_is_reference: bool = False  # whether the first file has the rows that others may lack
    distances: bool = False  # whether the points are a square matrix of distances


@dataclass(frozen=True)
class Job:
    join: Join
    labelings: list[Field]  # the reference, if there is one, comes first
    weights: Field | None
    weight_sql: str
    points: tuple[Table, Features] | None
    unmatched: str
    notes: list[str]


def open_job(database: Database, named: Named, reading: Reading) -> Job:
    if reading.decimal is not None:
        check_choice("--decimal", reading.decimal, (".", ","))
    check_choice("--unmatched", reading.unmatched, ("raise", "drop", "singletons"))
    sources = _sources(named, reading)
    tables = _read_tables(database, sources, reading)
    keys = find_keys(tables, reading.by_position)
    everything = list(tables.values())
    check_shapes(everything)
    if not keys and len(everything) > 1:
        position.settle_empty_rows(everything)
        position.check_lengths(everything)

    used = [Field(table, column) for table, key in keys.items() for column in key.columns]
    found: dict[Role, list[Field]] = {"truth": [], "weights": [], "labels": [], "candidates": []}
    for role, fields in found.items():  # in this order, so that patterns skip the reference
        taken = [*found["truth"], *found["weights"]]
        for source in (source for its_role, source in sources if its_role == role):
            table = tables[source.file]
            skip = {field.column for field in taken if field.table is table}
            skip.update(keys[table].columns if keys else [])
            if role == "candidates" and source.column == "*":
                skip.update(_named_features(source.file, table, sources, reading))
                skip.update([] if keys else unnamed_ids(table))
            fields += find_fields(table, source.column, role, skip, keys.get(table))
        used += fields
    labelings = found["truth"] + found["labels"] + list(dict.fromkeys(found["candidates"]))

    notes = []
    if not keys and not reading.by_position and len(everything) > 1:
        notes = position.check_order(everything, set(used))
    points = None
    for source in (source for role, source in sources if role == "points"):
        table, asked = tables[source.file], _features(source, reading)
        reserved = {field.column for field in used if field.table is table}
        points = table, read_points(table, asked, reserved, reading.decimal, reading.distances)
    notes = [note for table in everything for note in table.notes] + notes
    weights = next(iter(found["weights"]), None)
    weight = weights_sql(weights.table, weights.column, reading.decimal) if weights else "1"
    optional = set()
    if keys and reading.unmatched == "singletons":
        references = {tables[s.file] for role, s in sources if role in ("truth", "points")}
        references.update(everything[:1] if reading.first_is_reference else [])
        optional = {field.table for field in labelings} - references
    join = Join(database, everything, keys, optional)
    return Job(join, with_names(labelings), weights, weight, points, reading.unmatched, notes)


def input_paths(named: Named) -> list[Path]:
    return [path for _, text in named for path in parts(parse_source(text).file.path)]


def _sources(named: Named, reading: Reading) -> list[tuple[Role, Source]]:
    options = {option: getattr(reading, option) for option in _FOR_EACH_FILE}
    sources = with_options([parse_source(text) for _, text in named], **options)
    return [
        (role, each)
        for (role, _), source in zip(named, sources, strict=True)
        for each in (_candidate_files(source, reading) if role == "candidates" else [source])
    ]


def _candidate_files(source: Source, reading: Reading) -> list[Source]:
    """Each file of a glob is a candidate, except that Parquet files are usually parts of one."""
    paths = parts(source.file.path)
    if len(paths) < 2 or (all(map(is_parquet, paths)) and not reading.each_file):
        return [source]
    return [replace(source, file=replace(source.file, path=str(path))) for path in paths]


def _features(source: Source, reading: Reading) -> Sequence[str]:
    if source.column and reading.features:
        raise InputError("Name the features after the colon or with --features, but not both.")
    return [source.column] if source.column else reading.features


def _named_features(
    file: File, table: Table, sources: Sequence[tuple[Role, Source]], reading: Reading
) -> list[Column]:
    points = (source for role, source in sources if role == "points" and source.file == file)
    return [c for source in points for name in _features(source, reading) for c in table.find(name)]


def _read_tables(
    database: Database, sources: Sequence[tuple[Role, Source]], reading: Reading
) -> dict[File, Table]:
    """Read each file once, knowing all that is wanted from it."""
    uses_of: dict[File, list[tuple[Role, Source]]] = {}
    for role, source in sources:
        uses_of.setdefault(source.file, []).append((role, source))
    tables = {}
    for file, uses in uses_of.items():
        columns = [source.column for role, source in uses if source.column and role != "points"]
        points = [source for role, source in uses if role == "points"]
        columns += [name for source in points for name in _features(source, reading)]
        request = FileRequest(database, file, tuple(columns), bool(points), reading.flatten)
        table = read_table(request)
        if reading.missing_values is not None:
            table.missing = ("", *reading.missing_values)
        tables[file] = table
    return tables
