"""Read each file of a job once, knowing all that is wanted from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from clustergauge.errors import InputError
from clustergauge.files.database import Database
from clustergauge.files.fields import Role
from clustergauge.files.formats import is_parquet, read_table
from clustergauge.files.pairs import Pairs, data_columns, find_pairs, named_pairs
from clustergauge.files.reading import Reading
from clustergauge.files.shapes import is_linkage
from clustergauge.files.source import File, Source, parse_source, parts, with_options
from clustergauge.files.table import FileRequest, Table

Named = Sequence[tuple[Role, str]]  # each input's role, and its FILE:COLUMN
Uses = Sequence[tuple[Role, Source]]
_FOR_EACH_FILE = ("id", "format", "header", "encoding", "sheet")
_CLUSTERINGS = {"labels", "candidates", "curve"}


@dataclass(frozen=True)
class Opened:
    sources: Uses
    tables: dict[File, Table] = field(default_factory=dict)
    pairs: dict[File, Pairs] = field(default_factory=dict)  # of the lists of links or edges
    trees: list[File] = field(default_factory=list)


def open_files(database: Database, named: Named, reading: Reading) -> Opened:
    opened = Opened(_sources(named, reading))
    uses_of: dict[File, list[tuple[Role, Source]]] = {}
    for role, source in opened.sources:
        uses_of.setdefault(source.file, []).append((role, source))
    for file, uses in uses_of.items():
        request = _request(database, file, uses, reading)
        table = opened.tables[file] = read_table(request)
        if reading.missing_values is not None:
            table.missing = ("", *reading.missing_values)
        if request.holds == "links":
            _find_links(opened, table, uses, reading)
        elif request.holds == "graph" and not table.matrices:
            if len(uses) > 1:
                raise InputError(
                    f"{file.name} lists edges, so the labels need a file of their own."
                )
            opened.pairs[file] = find_pairs(table, uses[0][1], reading)
    if reading.links and not (opened.trees or opened.pairs.keys() - _graph_files(opened)):
        raise InputError(
            "--threshold, --clusters, --tree and --pairs are for a clustering that has a file of "
            "its own, with pairs of ids or a linkage matrix. Leave them out, or name the two "
            "columns of ids with --pairs A,B."
        )
    return opened


def input_paths(named: Named) -> list[Path]:
    return [path for _, text in named for path in parts(parse_source(text).file.path)]


def features_of(source: Source, reading: Reading) -> Sequence[str]:
    if source.column and reading.features:
        raise InputError("Name the features after the colon or with --features, but not both.")
    return [source.column] if source.column else reading.features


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


def _graph_files(opened: Opened) -> set[File]:
    return {source.file for role, source in opened.sources if role == "graph"}


def _request(database: Database, file: File, uses: Uses, reading: Reading) -> FileRequest:
    roles = {role for role, _ in uses}
    columns = [source.column for role, source in uses if source.column and role != "points"]
    points = [source for role, source in uses if role == "points"]
    columns += [name for source in points for name in features_of(source, reading)]
    columns += reading.categories if points else []
    request = FileRequest(database, file, tuple(columns), bool(points), reading.flatten)
    if "graph" in roles:
        request = replace(request, holds="graph", for_points=True)
    elif reading.links and roles <= _CLUSTERINGS:
        request = replace(request, holds="links")
    elif reading.memberships or reading.overlapping:
        return replace(request, holds="memberships" if reading.memberships else "groups")
    if request.holds and roles <= {"graph"} | (_CLUSTERINGS if reading.links else set()):
        ends = () if "candidates" in roles else reading.pairs  # a candidate may hold labels
        return replace(request, file=replace(file, id=None), columns=(*columns, *ends))
    return request


def _find_links(opened: Opened, table: Table, uses: Uses, reading: Reading) -> None:
    """Among candidates, a file that names no pairs holds labels if one column of it is meant."""
    role, source = uses[0]
    is_one_column = source.column is not None or len(data_columns(table)) == 1
    if not (reading.pairs or source.column) and is_linkage(table):
        opened.trees.append(source.file)
    elif role == "candidates" and is_one_column and not named_pairs(table, source, reading):
        return
    elif reading.tree:
        opened.trees.append(source.file)
    elif len({each for _, each in uses}) > 1:
        raise InputError(f"{table.name} is named with several scores. Rank one at a time.")
    else:
        hint = " If it should be SciPy's linkage matrix, --tree tells what is wrong with it."
        hint *= len(data_columns(table)) == 4
        opened.pairs[source.file] = find_pairs(table, source, reading, hint)
