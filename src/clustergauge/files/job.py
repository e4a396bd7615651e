"""Open the files of a job, and find its id columns, labelings, weights and points in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from clustergauge.errors import InputError, check_choice
from clustergauge.files import groups, position, shapes
from clustergauge.files.arrays import check_shapes
from clustergauge.files.database import Database
from clustergauge.files.features import Features, read_points
from clustergauge.files.fields import Field, Role, find_fields, unnamed_ids, with_names
from clustergauge.files.join import Join
from clustergauge.files.keys import find_keys, keys_named
from clustergauge.files.nodes import Nodes, row_numbers
from clustergauge.files.numbers import weights_sql
from clustergauge.files.opening import Named, Opened, features_of, open_files
from clustergauge.files.reading import Reading
from clustergauge.files.source import File, Source
from clustergauge.files.table import Column, Table, listing

Space = tuple[Table, Features | shapes.Network]


@dataclass(frozen=True)
class Job:
    join: Join
    labelings: list[Field]  # any reference comes first, and any batches last
    weights: Field | None
    weight_sql: str
    points: dict[str, Space]  # by name: the points or the graph, or several embeddings
    notes: list[str]


def open_job(database: Database, named: Named, reading: Reading) -> Job:
    if reading.decimal is not None:
        check_choice("--decimal", reading.decimal, (".", ","))
    files = _Files(open_files(database, named, reading), reading)
    found = files.find_fields()
    points = files.find_points(found)
    if reading.overlapping:
        files.let_overlap(found)
    labelings = [*found["truth"], *found["labels"], *found["curve"]]
    labelings += [*dict.fromkeys(found["candidates"]), *found["batches"]]
    weights = next(iter(found["weights"]), None)
    weight = weights_sql(weights.table, weights.column, reading.decimal) if weights else "1"

    spaces = [table for table, _ in points.values()]
    in_use = {*(each.table for fields in found.values() for each in fields), *spaces}
    everything = [table for table in files.all_tables() if table in in_use]
    keys = {table: files.keys[table] for table in everything if files.keys}
    notes = [note for table in everything for note in table.notes] + files.notes
    join = Join(database, everything, keys)
    return Job(join, with_names(labelings), weights, weight, points, notes)


@dataclass
class _Files:
    """The tables of a job. Links, trees and edges get one with a row for each id."""

    opened: Opened
    reading: Reading
    notes: list[str] = field(default_factory=list)
    groups: list[Table] = field(default_factory=list)

    def __post_init__(self) -> None:
        opened, reading = self.opened, self.reading
        self.made = {f: shapes.read_tree(opened.tables[f], reading) for f in opened.trees}
        self.tables = opened.tables | {file: tree.table for file, tree in self.made.items()}
        self.plain = {f: table for f, table in self.tables.items() if f not in opened.pairs}
        self.graphs: dict[File, Space] = {}
        self.keys = self._named_keys()
        self.by_position = not self.keys
        tables = [*self.plain.values()]
        check_shapes(tables)
        if self.by_position and len(tables) > 1:
            position.settle_empty_rows(tables)
            position.check_lengths(tables, self._unnamed_rows())
        if opened.pairs:
            self._place_pairs()

    def all_tables(self) -> list[Table]:
        return [*self.tables.values(), *self.groups]

    def _unnamed_rows(self) -> str:
        """Why the rows can only go by position, if that is so."""
        for file in self.opened.trees:
            return f"The leaves of the tree in {file.name} have no ids"
        for role, source in self.opened.sources:
            if role == "graph" and source.file in self.plain and not self.plain[source.file].key:
                return f"The rows of the matrix in {source.file.name} have no ids"
        return ""

    def _named_keys(self) -> dict[Table, Column]:
        has_id = any(file.id is not None for file in self.tables)
        if len(self.plain) > 1 and (cause := self._unnamed_rows()):
            if has_id or not all(table.ordered for table in self.plain.values()):
                raise InputError(
                    f"{cause}, so they meet the rows of the other files by position. Leave out "
                    "--id, and name a column of labels in that order as FILE:COLUMN."
                )
            return {}
        pairs, tables = self.opened.pairs, [*self.plain.values()]
        if pairs and not (has_id or self.reading.by_position):
            pairs.update({file: each.within(tables) for file, each in pairs.items()})
            if keys := keys_named([*next(iter(pairs.values())).ends], tables):
                return keys
        return find_keys(self.plain, self.reading.by_position)

    def _place_pairs(self) -> None:
        pairs, reading = self.opened.pairs, self.reading
        if self.plain and self.by_position:
            tables = [*self.plain.values()]
            self.keys = row_numbers(tables, [*pairs.values()], reading.by_position)
        nodes = Nodes.of([*pairs.values()], dict(self.keys))
        for role, source in self.opened.sources:
            if (file := source.file) not in pairs:
                continue
            if role == "graph":
                self.graphs[file] = shapes.graph_of_edges(pairs[file], nodes, reading)
            else:
                self.made[file] = shapes.read_links(pairs[file], nodes, reading, role == "curve")
            self.tables[file] = table = (
                self.graphs[file][0] if role == "graph" else self.made[file].table
            )
            self.keys[table] = table.columns[0]

    def find_fields(self) -> dict[Role, list[Field]]:
        found: dict[Role, list[Field]] = {}
        # In this order, so that patterns skip the reference.
        for role in ("truth", "weights", "batches", "labels", "curve", "candidates"):
            taken = [e for known in ("truth", "weights", "batches") for e in found.get(known, ())]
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
                self.notes += position.check_order(tables, used)
        return found

    def _fields_of(self, role: Role, source: Source, taken: Sequence[Field]) -> list[Field]:
        if source.file in self.made:
            return [self.made[source.file]]
        table = self.tables[source.file]
        key = None if self.by_position else self.keys[table]
        skip = {c for each in taken if each.table is table for c in each.column.columns}
        skip.update(key.columns if key else [])
        if role == "candidates" and source.column == "*":
            skip.update(self._named_features(source.file))
            skip.update([] if key else unnamed_ids(table))
        may_be_soft = self.reading.memberships and role not in ("weights", "batches")
        if may_be_soft and (
            soft := groups.as_memberships(table, source.column, skip, self.reading.decimal)
        ):
            return [soft]
        return find_fields(table, source.column, role, skip, key)

    def _named_features(self, file: File) -> list[Column]:
        points = (s for role, s in self.opened.sources if role == "points" and s.file == file)
        names = [name for source in points for name in features_of(source, self.reading)]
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
                asked = features_of(source, self.reading)
                points[name] = table, read_points(table, asked, reserved, self.reading)
        return points

    def let_overlap(self, found: dict[Role, list[Field]]) -> None:
        if not self.keys:
            raise InputError(
                "Groups that overlap need the ids of their members. For rows of id and group, name "
                f"the id column of {listing(t.name for t in self.tables.values())} with --id. For "
                "a group on each line, pass --format clusters or named-clusters."
            )
        for role in ("truth", "labels", "candidates"):
            found[role] = [
                each if each.shape else groups.as_groups(each, self.keys[each.table])
                for each in found[role]
            ]
            for table in (each.table for each in found[role] if each.table not in self.keys):
                self.groups.append(table)
                self.keys[table] = table.columns[0]
