"""Opens each file of a job once, and finds its id columns, labelings, weights and points."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from clustergauge.errors import InputError, check_choice
from clustergauge.files import position, shapes
from clustergauge.files.arrays import check_shapes
from clustergauge.files.database import Database
from clustergauge.files.features import Features, read_features
from clustergauge.files.fields import (
    BESIDE_LABELS,
    Field,
    Role,
    find_fields,
    find_keys,
    keys_named,
    unnamed_ids,
    with_names,
)
from clustergauge.files.formats import is_parquet, read_table
from clustergauge.files.join import Join
from clustergauge.files.networks import offer_adjacency
from clustergauge.files.numbers import weights_sql
from clustergauge.files.pairs import (
    Nodes,
    Pairs,
    data_columns,
    find_pairs,
    named_pairs,
    require_common_ids,
    row_numbers,
    unmistakable_pairs,
)
from clustergauge.files.source import File, Reading, Source, parse_source, parts, with_options
from clustergauge.files.spelling import match_ids_as_numbers
from clustergauge.files.table import Column, FileRequest, Table, name_list
from clustergauge.inputs.pairs import TWO_TABLES
from clustergauge.inputs.rows import GROUPINGS

Named = Sequence[tuple[Role, str]]  # each input's role, and its FILE:COLUMN
Uses = Sequence[tuple[Role, Source]]
_FOR_EACH_FILE = ("id", "format", "header", "encoding", "sheet")
_CLUSTERINGS_IN_ORDER: tuple[Role, ...] = ("labels", "curve", "candidates")
_CLUSTERINGS = set(_CLUSTERINGS_IN_ORDER)


@dataclass(frozen=True)
class _OpenFiles:
    sources: Uses
    tables: dict[File, Table] = field(default_factory=dict)
    pairs: dict[File, Pairs] = field(default_factory=dict)  # of the lists of links or edges
    trees: list[File] = field(default_factory=list)


def _open_files(database: Database, named: Named, reading: Reading) -> _OpenFiles:
    opened = _OpenFiles(_sources(named, reading))
    uses_of: dict[File, list[tuple[Role, Source]]] = {}
    for role, source in opened.sources:
        uses_of.setdefault(source.file, []).append((role, source))
    has_true_pairs = False
    for file, uses in sorted(uses_of.items(), key=lambda item: item[1][0][0] != "truth"):
        request = _request(database, file, uses, reading)
        table = opened.tables[file] = read_table(request)
        if reading.missing_values is not None:
            table.missing = ("", *reading.missing_values)
        roles, source = {role for role, _ in uses}, uses[0][1]
        if roles == {"truth"} and reading.truth_pairs:
            own = replace(reading, pairs=reading.truth_pairs)
            opened.pairs[file], has_true_pairs = find_pairs(table, source, own), True
        elif (
            not request.holds
            and len(uses) == 1
            and (roles == {"truth"} or (has_true_pairs and roles <= _CLUSTERINGS))
        ):
            if pairs := unmistakable_pairs(table, source, reading):
                opened.pairs[file], has_true_pairs = pairs, True
        elif request.holds == "links":
            _find_links(opened, table, uses, reading)
        elif request.holds == "graph" and not table.matrices and table.network is None:
            if len(uses) > 1:
                raise InputError(
                    f"{file.name} lists edges, so the labels need a file of their own."
                )
            is_list = named_pairs(table, source, reading) is not None
            if (
                source.column
                or reading.pairs
                or not offer_adjacency(table, reading.decimal, is_list)
            ):
                opened.pairs[file] = find_pairs(table, source, reading)
    if reading.links and not (opened.trees or opened.pairs.keys() - _graph_files(opened)):
        raise InputError(
            "--threshold, --clusters, --tree and --pairs are for a clustering that has a file of "
            "its own, with pairs of ids or a linkage matrix. Leave them out, or name the two "
            "columns of ids with --pairs A,B."
        )
    links = {file: opened.pairs[file] for file in opened.pairs.keys() - _graph_files(opened)}
    if reading.sources and not links:
        raise InputError("--sources is for files that list pairs of ids. Leave it out.")
    sources = reading.sources or TWO_TABLES * any(each.is_of_two_tables for each in links.values())
    opened.pairs.update(
        {f: each.with_sources(sources) for f, each in links.items() if len(sources) > 1}
    )
    ordered = {file: opened.tables[file] for file in uses_of}
    return replace(opened, tables=ordered)


def input_paths(named: Named) -> list[Path]:
    return [path for _, text in named for path in parts(parse_source(text).file.path)]


def _features_of(source: Source, reading: Reading) -> Sequence[str]:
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


def _graph_files(opened: _OpenFiles) -> set[File]:
    return {source.file for role, source in opened.sources if role == "graph"}


def _request(database: Database, file: File, uses: Uses, reading: Reading) -> FileRequest:
    roles = {role for role, _ in uses}
    columns = [source.column for role, source in uses if source.column and role != "points"]
    points = [source for role, source in uses if role == "points"]
    columns += [name for source in points for name in _features_of(source, reading)]
    columns += reading.categories if points else []
    if reading.links:  # a minus negates a score
        columns = [re.sub(r"^-(?=\w)", "", name) for name in columns]
    request = FileRequest(
        database, file, tuple(columns), bool(points), reading.flatten, reading.as_given
    )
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


def _find_links(opened: _OpenFiles, table: Table, uses: Uses, reading: Reading) -> None:
    """Records a file as a tree or as pairs. A candidate of one column is left as labels."""
    role, source = uses[0]
    is_one_column = source.column is not None or len(data_columns(table)) == 1
    if not (reading.pairs or source.column) and shapes.is_linkage(table):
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


Space = tuple[Table, Features | shapes.Network]


@dataclass(frozen=True)
class OpenInputs:
    join: Join
    labelings: list[Field]  # any reference comes first, and any groupings last
    weights: Field | None
    weight_sql: str
    points: dict[str, Space]  # by name: the points or the graph, or several embeddings
    notes: list[str]
    reading: Reading


def open_inputs(database: Database, named: Named, reading: Reading) -> OpenInputs:
    if reading.decimal is not None:
        check_choice("--decimal", reading.decimal, (".", ","))
    files = _Files(_open_files(database, named, reading), reading)
    found = files.find_fields()
    points = files.find_points(found)
    if reading.overlapping:
        files.read_as_groups(found)
    labelings = [*found["truth"], *found["labels"], *found["curve"]]
    labelings += dict.fromkeys(found["candidates"])
    labelings += [each for role in GROUPINGS for each in found[role]]
    weights = next(iter(found["weights"]), None)
    weight = weights_sql(weights.table, weights.column, reading.decimal) if weights else "1"

    spaces = [table for table, _ in points.values()]
    in_use = {*(each.table for fields in found.values() for each in fields), *spaces}
    everything = [table for table in files.all_tables() if table in in_use]
    keys = {table: files.keys[table] for table in everything if files.keys}
    notes = [note for table in everything for note in table.notes]
    join = Join(database, everything, keys)
    return OpenInputs(join, with_names(labelings), weights, weight, points, notes, reading)


@dataclass
class _Files:
    """The tables of a job. Links, trees and edges become tables with a row for each id."""

    opened: _OpenFiles
    reading: Reading
    groups: list[Table] = field(default_factory=list)

    def __post_init__(self) -> None:
        opened, reading = self.opened, self.reading
        # The field of each tree or list of links, whose table replaces that of its file.
        self.shape_fields = {f: shapes.read_tree(opened.tables[f], reading) for f in opened.trees}
        self.tables = opened.tables | {file: tree.table for file, tree in self.shape_fields.items()}
        self.plain = {f: table for f, table in self.tables.items() if f not in opened.pairs}
        self.graphs: dict[File, Space] = {}
        self.keys = self._named_keys()
        self.by_position = not self.keys
        tables = [*self.plain.values()]
        check_shapes(tables)
        if self.by_position and len(tables) > 1:
            position.settle_empty_rows(tables)
            if reading.metric == "precomputed":
                position.refuse_condensed(tables)
            reasons = (f"The rows of {table.name} have no ids" for table in self._without_ids())
            position.check_lengths(tables, next(reasons, ""))
        ends = [(each.table, key) for each in opened.pairs.values() for key in each.keys]
        if len(keys := [*self.keys.items(), *ends]) > 1 and "ids" not in reading.as_given:
            match_ids_as_numbers(keys)
        if opened.pairs:
            self._read_pairs(ends)

    def all_tables(self) -> list[Table]:
        return [*self.tables.values(), *self.groups]

    def _without_ids(self) -> list[Table]:
        """The trees, and the matrices of graphs, whose rows have only their numbers."""
        graphs = _graph_files(self.opened)
        return [
            table
            for file, table in self.plain.items()
            if file in self.opened.trees or (file in graphs and not table.key)
        ]

    def _named_keys(self) -> dict[Table, Column]:
        has_id = any(file.id is not None for file in self.tables)
        without_ids = self._without_ids()
        others = {file: table for file, table in self.plain.items() if table not in without_ids}
        if without_ids and others:
            if not has_id and all(table.ordered for table in others.values()):
                return {}
            keys = find_keys(others, self.reading.by_position)
            advice = (
                "If the rows are in the same order, leave out --id and name labels as FILE:COLUMN."
            )
            return keys | row_numbers(
                without_ids, [*keys.items()], self.reading.by_position, advice
            )
        pairs, tables = self.opened.pairs, [*self.plain.values()]
        if pairs and not (has_id or self.reading.by_position):
            pairs.update({file: each.with_key_of(tables) for file, each in pairs.items()})
            if keys := keys_named([*next(iter(pairs.values())).ends], tables):
                return keys
        return find_keys(self.plain, self.reading.by_position)

    def _read_pairs(self, ends: Sequence[tuple[Table, Column]]) -> None:
        pairs, reading, tables = self.opened.pairs, self.reading, [*self.plain.values()]
        for file in pairs.keys() - _graph_files(self.opened) if tables else ():
            shapes.refuse_other_tree(pairs[file].table, tables[0].rows)
        if tables and self.by_position:
            advice = f"Name the id column of {tables[0].name} with --id."
            self.keys = row_numbers(tables, ends, reading.by_position, advice)
        nodes = Nodes.of([*pairs.values()], dict(self.keys))
        for role, source in self.opened.sources:
            if (file := source.file) not in pairs:
                continue
            if role == "graph":
                self.graphs[file] = shapes.graph_of_edges(pairs[file], nodes, reading)
            elif role == "truth":
                for other in pairs.keys() - {file} - _graph_files(self.opened):
                    require_common_ids(pairs[file], pairs[other])
                self.shape_fields[file] = shapes.read_true_pairs(pairs[file], nodes, reading)
            else:
                self.shape_fields[file] = shapes.read_links(
                    pairs[file], nodes, reading, role == "curve"
                )
            self.tables[file] = table = (
                self.graphs[file][0] if role == "graph" else self.shape_fields[file].table
            )
            self.keys[table] = table.columns[0]

    def find_fields(self) -> dict[Role, list[Field]]:
        found: dict[Role, list[Field]] = {}
        # In this order, so that patterns skip the reference.
        first: tuple[Role, ...] = ("truth", *BESIDE_LABELS)
        for role in (*first, *_CLUSTERINGS_IN_ORDER):
            taken = [each for known in first for each in found.get(known, ())]
            sources = (source for its_role, source in self.opened.sources if its_role == role)
            found[role] = [each for s in sources for each in self._fields_of(role, s, taken)]
        if self.reading.memberships and not any(e.shape for f in found.values() for e in f):
            raise InputError(
                "--memberships needs a column for each cluster, but each labeling names just one. "
                "Name them with a pattern, as in 'FILE:p_*'."
            )
        if self.by_position and not self.reading.by_position:
            tables, used = [*self.plain.values()], self._used(found)
            if self.opened.pairs:
                position.refuse_unnamed_ids(tables, used)
            if len(tables) > 1:
                position.check_order(tables, used)
        return found

    def _fields_of(self, role: Role, source: Source, taken: Sequence[Field]) -> list[Field]:
        if source.file in self.shape_fields:
            return [self.shape_fields[source.file]]
        table = self.tables[source.file]
        key = None if self.by_position else self.keys[table]
        skip = {c for each in taken if each.table is table for c in each.column.columns}
        skip.update(key.columns if key else [])
        if role == "candidates" and source.column == "*":
            skip.update(self._named_features(source.file))
            skip.update([] if key else unnamed_ids(table))
        may_be_soft = self.reading.memberships and role not in BESIDE_LABELS
        if may_be_soft and (
            soft := shapes.as_memberships(table, source.column, skip, self.reading.decimal)
        ):
            return [soft]
        return find_fields(table, source.column, role, skip, key)

    def _named_features(self, file: File) -> list[Column]:
        points = (s for role, s in self.opened.sources if role == "points" and s.file == file)
        names = [name for source in points for name in _features_of(source, self.reading)]
        return [column for name in names for column in self.tables[file].find(name)]

    def _used(self, found: dict[Role, list[Field]]) -> set[Field]:
        used = [Field(table, key) for table, key in self.keys.items()]
        used += [each for fields in found.values() for each in fields]
        return {Field(each.table, column) for each in used for column in each.column.columns}

    def find_points(self, found: dict[Role, list[Field]]) -> dict[str, Space]:
        sources = [(role, s) for role, s in self.opened.sources if role in ("points", "graph")]
        used, points = self._used(found), {}
        for role, source in sources:
            table = self.tables[source.file]
            name = table.name
            if sum(other.file == source.file for _, other in sources) > 1:
                name = f"{name}:{source.column}"
            if role == "graph":
                points[name] = self.graphs.get(source.file) or (
                    table,
                    shapes.graph_of_matrix(table, source.column, self.reading),
                )
            else:
                reserved = {each.column for each in used if each.table is table}
                asked = _features_of(source, self.reading)
                points[name] = table, read_features(table, asked, reserved, self.reading)
        return points

    def read_as_groups(self, found: dict[Role, list[Field]]) -> None:
        if not self.keys:
            raise InputError(
                "Groups that overlap need the ids of their members. For rows of id and group, name "
                f"the id column of {name_list(t.name for t in self.tables.values())} with --id. "
                "For a group on each line, pass --format clusters or named-clusters."
            )
        for role in ("truth", "labels", "candidates"):
            found[role] = [
                each if each.shape else shapes.as_groups(each, self.keys[each.table], self.reading)
                for each in found[role]
            ]
            for table in (each.table for each in found[role] if each.table not in self.keys):
                self.groups.append(table)
                self.keys[table] = table.columns[0]
