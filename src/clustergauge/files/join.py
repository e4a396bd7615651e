"""Lines up the rows of several files inside the database, and says which have no partner."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from clustergauge.errors import InputError
from clustergauge.files.database import Database
from clustergauge.files.spelling import refuse_near_ids
from clustergauge.files.table import ROW_INDEX, Column, Table, name_list
from clustergauge.messages import Note

_FIRST_LOOK = 100_000  # rows in which to look for a repeated id before joining
_MOST_AT_ONCE = 16  # files in one query; each holds tens of megabytes of buffers

Values = Mapping[str, tuple[Table, str]]  # a name for each wanted value, its table and its SQL


@dataclass(frozen=True)
class Join:
    """The files of one job. `keys` has each file's id column, or nothing to go by position.

    The join keeps every row. A row is `complete` if every file has it. An incomplete row keeps its
    `id`, and the list `holders` has the numbers of the files that do have it.
    """

    database: Database
    tables: Sequence[Table]
    keys: Mapping[Table, Column]

    @property
    def is_by_id(self) -> bool:
        return bool(self.keys) and len(self.tables) > 1

    @property
    def is_one_query(self) -> bool:
        """If not, the files are read in turn: `store` takes few fields, and `look_up` the rest."""
        return len(self.tables) <= _MOST_AT_ONCE

    @cached_property
    def has_integer_ids(self) -> bool:
        # Integers take a third of the memory of text, and join faster.
        types = {key.type for key in self.keys.values()}
        fit_one_type = self.is_one_query or "UBIGINT" not in types
        return fit_one_type and all(key.is_integer for key in self.keys.values())

    def id_of(self, table: Table) -> str:
        """SQL for each row's id, or else its number from 1."""
        if not self.keys:
            return f"{ROW_INDEX} + 1"
        return table.id(self.keys[table]) + ("" if self.has_integer_ids else "::VARCHAR")

    def store(self, fields: Values, totals: Mapping[str, str] | None = None) -> str:
        """Store the joined rows, each with a count `n`, and return the name of their table.

        With `totals` (a name and an aggregate for each), equal rows are stored once. The
        aggregates may use the fields whose names start with an underscore.
        """
        if not self.is_one_query:
            assert totals is None
            return self._store_in_turn(fields)
        self._check_ids(None if len(self.tables) == 1 else _FIRST_LOOK)
        query = self._joined(fields, with_ids=totals is None)
        flags = [f"in{number}" for number in range(len(self.tables))]
        if totals is None:
            query = f"SELECT *, 1 AS n FROM ({query})"
        else:
            kept = [*(name for name in fields if not name.startswith("_")), *flags]
            kept += [f"{sql} AS {name}" for name, sql in totals.items()]
            query = (
                "SELECT complete, CASE WHEN NOT complete THEN id END AS id, "
                f"{', '.join(kept)}, count(*) AS n FROM ({query}) GROUP BY ALL"
            )
        numbers = ", ".join(f"if({flag}, {number}, NULL)" for number, flag in enumerate(flags))
        query = f"SELECT *, CASE WHEN NOT complete THEN [{numbers}] END AS holders FROM ({query})"
        self.database.run(f"SET preserve_insertion_order = {not self.is_by_id}")
        stored = self.database.store(query)
        self.database.run("SET preserve_insertion_order = true")
        if self.is_by_id and self._shows_repeats(stored):
            self._check_ids(None)
        return stored

    def look_up(self, stored: str, table: Table, value: str) -> str:
        """Store one file's `value` for each `entry` of `stored`, and if the file `lacks` the id."""
        side = self.database.store(
            f"SELECT {self.id_of(table)} AS id, {value} AS value FROM {table.body}", "side"
        )
        return self.database.store(
            f"SELECT {stored}.rowid AS entry, {stored}.id, value, {side}.id IS NULL AS lacks "
            f"FROM {stored} LEFT JOIN {side} ON {stored}.id = {side}.id",
            "looked_up",
        )

    def _side(self, table: Table, fields: Values, *more: str) -> str:
        """One file's share of the fields, as a relation."""
        values = [f"{sql} AS {name}" for name, (home, sql) in fields.items() if home is table]
        query = f"SELECT {', '.join([*values, *more])} FROM {table.body}"
        # Beneath a join, DuckDB may take a file's parts in any order. So rows are numbered first.
        return self.database.store(query) if ROW_INDEX in query else f"({query})"

    def _joined(self, fields: Values, with_ids: bool) -> str:
        """SQL for every row of any file, with a flag in0, in1, ... for each file that has it."""
        sides = []
        for number, table in enumerate(self.tables):
            more = [f"true AS in{number}"]
            if self.keys or number == 0:
                more.append(f"{self.id_of(table) if self.keys or with_ids else 'NULL'} AS id")
            sides.append(f"{self._side(table, fields, *more)} t{number}")
        link = " FULL JOIN {} USING (id)" if self.is_by_id else " POSITIONAL JOIN {}"
        joined = sides[0] + "".join(link.format(side) for side in sides[1:])
        complete = " AND ".join(f"in{number} IS NOT NULL" for number in range(len(self.tables)))
        query = f"SELECT *, {complete} AS complete FROM {joined}"
        if self.is_by_id:
            # Only repeated ids could make more rows than this, and they could make trillions.
            query += f" LIMIT {sum(table.rows for table in self.tables) + 1}"
        return query

    def _store_in_turn(self, fields: Values) -> str:
        rows = self._count_holders()
        for table in dict.fromkeys(home for home, _ in fields.values()):
            rows += f" LEFT JOIN {self._side(table, fields, f'{self.id_of(table)} AS id')} "
            rows += "USING (id)"
        return self.database.store(f"SELECT *, 1 AS n FROM {rows}")

    def _count_holders(self) -> str:
        """A relation with a row for each id, from all the files' ids stacked in one column."""
        if not self.keys:
            return (
                "(SELECT range + 1 AS id, true AS complete, NULL AS holders "
                f"FROM range({self.tables[0].rows}))"
            )
        database, type = self.database, "BIGINT" if self.has_integer_ids else "VARCHAR"
        stack = database.store(f"SELECT NULL::{type} AS id, 0 AS file LIMIT 0")
        for number, table in enumerate(self.tables):
            database.run(
                f"INSERT INTO {stack} SELECT {self.id_of(table)}, {number} FROM {table.body}"
            )
        if database.row(
            f"SELECT 1 FROM {stack} WHERE id NOTNULL GROUP BY id, file HAVING count(*) > 1"
        ):
            self._check_ids(None)
        ids = database.store(
            f"SELECT id, count(*) = {len(self.tables)} AS complete FROM {stack} "
            "WHERE id NOTNULL GROUP BY id"
        )
        return f"""(
            SELECT * FROM {ids} LEFT JOIN (
                SELECT id, list_sort(list(file)) AS holders
                FROM {stack} JOIN {ids} USING (id) WHERE NOT complete GROUP BY id
            ) USING (id)
            UNION ALL SELECT id, false, [file] FROM {stack} WHERE id IS NULL
        )"""

    def _shows_repeats(self, stored: str) -> bool:
        """A repeated id either multiplies the rows that it matches, or is incomplete twice."""
        sums = ", ".join(f"sum(n) FILTER (in{number})" for number in range(len(self.tables)))
        counts = self.database.row(f"SELECT {sums} FROM {stored}")
        return counts != tuple(table.rows for table in self.tables) or bool(
            self.database.row(
                f"SELECT id FROM {stored} WHERE NOT complete AND id IS NOT NULL "
                "GROUP BY id HAVING sum(n) > 1"
            )
        )

    def _check_ids(self, first_rows: int | None) -> None:
        for table in self.keys:
            limit = f"LIMIT {first_rows}" if first_rows else ""
            ids = f"SELECT {self.id_of(table)} AS id FROM {table.body} {limit}"
            repeated = self.database.rows(
                f"SELECT id FROM ({ids}) WHERE id IS NOT NULL GROUP BY id HAVING count(*) > 1 "
                "ORDER BY length(id::VARCHAR), id LIMIT 11"
            )
            if repeated:
                raise InputError(self._repeat_message(table, [id for (id,) in repeated]))

    def _repeat_message(self, table: Table, ids: list[object]) -> str:
        some = name_list((f'"{id}"' for id in ids[:10]), 10) + " and more" * (len(ids) > 10)
        if not table.ordered:
            return (
                f"{table.name} lists these members more than once: {some}. Keep each in one "
                "cluster, or if the groups overlap, pass --overlapping."
            )
        return (
            f'The id column "{self.keys[table].name}" of {table.name} repeats {some}. Each id must '
            "be on one row only: remove the repeats, or name another column with --id, "
            "or several, as in --id source,id. If it is in several groups, pass --overlapping."
        )


def unmatched_notes(join: Join, stored: str, as_given: bool) -> list[str]:
    """Notes on the ids that some file lacks. Refuses ids that seem to be mismatched."""
    causes: Counter[str] = Counter()
    for count, has_no_id, holders in join.database.rows(
        f"SELECT sum(n), id IS NULL, holders FROM {stored} WHERE NOT complete "
        "GROUP BY ALL ORDER BY 1 DESC, 2, 3"
    ):
        causes[_cause(join, set(holders) - {None}, has_no_id)] += count
    if not causes:
        return []
    if not as_given:
        unmatched = f"SELECT id AS value, holders AS side FROM {stored} WHERE NOT complete"
        sides = {t.name: f"SELECT {join.id_of(t)} AS id FROM {t.body}" for t in join.tables}
        refuse_near_ids(join.database, unmatched, sides)
    counts = "; ".join(f"{count:,} {cause}" for cause, count in causes.most_common(5))
    return [
        Note("unmatched_ids", f"Rows with no partner: {counts}."),
        *_mismatch_notes(join, stored),
    ]


def _cause(join: Join, holders: set[int], has_no_id: bool) -> str:
    if len(holders) == 1:
        return f"{'without an id' if has_no_id else 'only'} in {join.tables[min(holders)].name}"
    others = (table.name for number, table in enumerate(join.tables) if number not in holders)
    return f"not in {name_list(others, 2)}"


def _mismatch_notes(join: Join, stored: str) -> list[str]:
    database = join.database
    (complete,) = database.row(f"SELECT coalesce(sum(n), 0) FROM {stored} WHERE complete")
    if 2 * complete >= min(table.rows for table in join.tables):
        return []
    examples = " ".join(_examples(join, stored, n) for n in range(min(len(join.tables), 4)))
    (sharing,) = database.row(
        f"SELECT count(DISTINCT file) FROM (SELECT unnest(holders) AS file FROM {stored} "
        "WHERE list_count(holders) > 1)"
    )
    if not complete and sharing < len(join.tables):
        raise InputError(f"No id is in every file. {examples}", code="no_common_id")
    return [Note("few_common_ids", f"Only {complete:,} of the ids are in every file. {examples}")]


def _examples(join: Join, stored: str, number: int) -> str:
    table = join.tables[number]
    ids = join.database.rows(
        f"SELECT id FROM {stored} WHERE list_contains(holders, {number}) AND id IS NOT NULL "
        "ORDER BY id LIMIT 3"
    )
    shown = name_list(f'"{id}"' for (id,) in ids) or "none"
    return f'Unmatched in "{join.keys[table].name}" of {table.name}: {shown}.'
