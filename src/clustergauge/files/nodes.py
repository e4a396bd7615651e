"""Give lists of pairs a row for each id, so that they can be joined like any other file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from clustergauge.errors import InputError
from clustergauge.files.pairs import Pairs
from clustergauge.files.spelling import respelled
from clustergauge.files.table import ROW_INDEX, Column, Table, listing
from clustergauge.kernels import Array


@dataclass(frozen=True)
class Nodes:
    """Every id of every file, in order. A list of pairs cannot show the rows that have none."""

    relation: str
    key: Column
    ids: Array
    keys: Mapping[Table, Column]  # of the files that are no pairs

    @classmethod
    def of(cls, lists: Sequence[Pairs], keys: Mapping[Table, Column]) -> "Nodes":
        database = lists[0].table.database
        columns = [*keys.items(), *((pairs.table, key) for pairs in lists for key in pairs.keys)]
        is_integer = all(c.is_integer and c.type != "UBIGINT" for _, c in columns)
        type = "BIGINT" if is_integer else "VARCHAR"
        everyone = " UNION ".join(_ids(table, column, type) for table, column in columns)
        relation = database.store(
            f"SELECT id, row_number() OVER (ORDER BY try_cast(id AS DOUBLE), id) - 1 AS position "
            f"FROM ({everyone}) WHERE id NOTNULL ORDER BY position"
        )
        (ids,) = database.arrays(f"SELECT id FROM {relation}")
        return cls(relation, Column("id", "id", type), ids, keys)

    def table(self, pairs: Pairs) -> Table:
        """The nodes, under the name of the list's file."""
        own = pairs.table
        key = Column(pairs.keys[0].name, self.key.raw, self.key.type)
        return Table(
            own.database, own.name, self.relation, [key], len(self.ids), own.notes, key=key
        )

    def positions(self, pairs: Pairs) -> list[Array]:
        """Both ends of each pair, as positions among the ids."""
        table, type = pairs.table, self.key.type
        self._check_overlap(pairs)
        left, right = (f"{table.value(key)}::{type}" for key in pairs.keys)
        rows = table.database.store(f"SELECT {left} AS l, {right} AS r FROM {table.body}", "pairs")
        return table.database.arrays(
            f"SELECT a.position AS l, b.position AS r FROM {rows} JOIN {self.relation} a "
            f"ON l = a.id JOIN {self.relation} b ON r = b.id ORDER BY {rows}.rowid"
        )

    def _check_overlap(self, pairs: Pairs) -> None:
        """Ids that fail to meet would pass for rows that are in no pair."""
        table, type, database = pairs.table, self.key.type, pairs.table.database
        if not self.keys:
            return
        own = " UNION ".join(_ids(table, key, type) for key in pairs.keys)
        theirs = " UNION ".join(_ids(other, key, type) for other, key in self.keys.items())
        strays = database.store(f"({own}) EXCEPT ({theirs})", "strays")
        if not database.row(f"FROM {strays}"):
            return
        unpaired, advice = f"({theirs}) EXCEPT ({own})", ""
        if pair := respelled(
            database, f"SELECT id AS value FROM (FROM {strays} UNION ({unpaired}))"
        ):
            advice = (
                f'Some ids fail to match only by their spelling, such as "{pair[0]}" and '
                f'"{pair[1]}". Ids are compared as written.'
            )
            table.notes.append(advice)
        if not database.row(f"({own}) INTERSECT ({theirs})"):
            here, there = (
                listing(f'"{id}"' for (id,) in database.rows(f"FROM ({ids}) ORDER BY 1 LIMIT 3"))
                for ids in (own, theirs)
            )
            raise InputError(
                f"{table.name} has ids such as {here}, and shares none with "
                f"{listing(other.name for other in self.keys)}, which has {there}. "
                + (advice or "Name the right columns with --pairs and --id.")
            )


def _ids(table: Table, column: Column, type: str) -> str:
    return f"SELECT {table.value(column)}::{type} AS id FROM {table.body}"


def row_numbers(
    tables: Sequence[Table], lists: Sequence[Pairs], from_zero: bool
) -> dict[Table, Column]:
    """Keys for files that have no ids, if the pairs hold their row numbers from 0 or from 1."""
    first, rows = tables[0], tables[0].rows
    ids = " UNION ".join(_ids(p.table, key, "VARCHAR") for p in lists for key in p.keys)
    number = "CASE WHEN try_cast(id AS BIGINT)::VARCHAR = id THEN id::BIGINT END"
    least, most, stray = first.database.row(
        f"SELECT min(n), max(n), min(id) FILTER (n IS NULL OR n NOT BETWEEN 0 AND {rows}) "
        f"FROM (SELECT id, {number} AS n FROM ({ids}))"
    )
    names = listing(pairs.table.name for pairs in lists)
    if stray is not None or most - least == rows:
        raise InputError(
            f'{names} has the id "{stray or most}", which is no number of one of the {rows:,} rows '
            f"of {first.name}. Name the id column of {first.name} with --id."
        )
    if least > 0 and most < rows and not from_zero:
        raise InputError(
            f"{first.name} has no ids, and {names} could number its rows from 0 or from 1. Pass "
            "--by-position for 0, or name an id column with --id."
        )
    start = int(most == rows)
    first.notes.append(
        f"The ids in {names} were taken as row numbers of {first.name}, from {start}."
    )
    return dict.fromkeys(tables, Column("row number", f"({ROW_INDEX} + {start})", "BIGINT"))
