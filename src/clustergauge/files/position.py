"""Check that files can be matched row by row, where no id is named."""

from collections.abc import Collection, Sequence
from itertools import product

from clustergauge.errors import InputError
from clustergauge.files.fields import Field
from clustergauge.files.table import ROW_INDEX, Column, Table, is_number
from clustergauge.files.text import SAMPLE_ROWS
from clustergauge.files.unread import unread
from clustergauge.inputs.headings import fold, has_word, hints_at_ids

_MOST_ID_COLUMNS = 3
_MOST_COLUMNS_SEEN = 200
_MOST_FILES_COMPARED = 6


def settle_empty_rows(tables: Sequence[Table]) -> None:
    """Keep empty rows, as missing values, where it is only with them that the files line up."""
    if not any(table.filled for table in tables):
        return
    totals, ends, gaps = zip(*(_extent(table) for table in tables), strict=True)
    if len({table.rows for table in tables}) == 1:
        keep = len(set(ends)) == 1 and len(set(gaps)) > 1
    else:
        keep = min(totals) >= max(ends)
    for table in tables:
        if keep and table.filled:
            table.relation = f"(FROM {table.relation} LIMIT {max(ends)})"
            table.rows, table.filled = max(ends), None
            table.add_note(
                "empty_rows", f"Empty rows in {table.name} were taken as missing values."
            )


def _extent(table: Table) -> tuple[int, ...]:
    """The number of rows, the last that is filled, and a checksum of which ones are."""
    return table.database.row(
        "SELECT count(*), max(index) FILTER (filled), bit_xor(hash(index)) FILTER (filled) FROM "
        f"(SELECT row_number() OVER () AS index, {table.filled or 'true'} AS filled "
        f"FROM {table.relation})"
    )


def refuse_condensed(tables: Sequence[Table]) -> None:
    """SciPy's pdist gives one triangle of the distances as a single column."""
    for table, other in product(tables, tables):
        if other.rows > 3 and 2 * table.rows == other.rows * (other.rows - 1):
            raise unread(table.name, "triangle")


def check_lengths(tables: Sequence[Table], why_no_ids: str = "") -> None:
    first = tables[0]
    for table in tables:
        if table.rows != first.rows:
            off_by_one = abs(table.rows - first.rows) == 1
            raise InputError(
                f"{first.name} has {first.rows:,} rows and {table.name} has {table.rows:,}, so "
                "they cannot be matched by position. "
                + (
                    f"{why_no_ids}: give them the same rows"
                    if why_no_ids
                    else "Name the id column with --id"
                )
                + (", or see whether one has a header (--header yes or no)." if off_by_one else ".")
                + "".join(f" {note}" for note in first.notes + table.notes)
            )


def refuse_unnamed_ids(tables: Sequence[Table], used: Collection[Field]) -> None:
    """Refuses a column of ids, since the numbers in pairs could be those ids or row numbers."""
    for table in tables:
        for column in _id_columns(table, used):
            if not column.is_row_number:
                raise InputError(
                    f'The pairs could hold the "{column.name}" of {table.name}, or its row '
                    f'numbers. Pass --id "{column.name}", or --by-position.'
                )


def check_order(tables: Sequence[Table], used: Collection[Field]) -> None:
    """Refuse files whose ids, or whose format, contradict the order of their rows."""
    ids = {table: _id_columns(table, used) for table in tables}
    # Files that agree on all their ids are checked as one, so that the work stays linear.
    distinct: list[Table] = []
    confirmed: set[Table] = set()  # by ids that another file has in the same order
    for b in filter(ids.get, tables):
        for a in distinct[:_MOST_FILES_COMPARED]:
            pairs = [(x, y) for x, y in product(ids[a], ids[b]) if _are_comparable(x, y)]
            agreeing = [(x, y) for x, y in pairs if _agree(a, x, b, y)]
            for x, y in pairs:
                if not any(x == same_x or y == same_y for same_x, same_y in agreeing):
                    _refuse_same_ids_reordered(a, x, b, y)
            if any(not (_is_counter(a, x) or _is_counter(b, y)) for x, y in agreeing):
                confirmed |= {a, b}
            else:
                for x, y in (pair for pair in pairs if pair not in agreeing):
                    _refuse_different_ids(a, x, b, y)
            if {y for x, y in agreeing if y.is_row_number or not x.is_row_number} == set(ids[b]):
                break
        else:
            distinct.append(b)
    for table in tables:
        if other := next((t for t in tables if t is not table and t not in confirmed), None):
            _refuse_reordered(table, ids[table], other)


def _is_counter(table: Table, column: Column) -> bool:
    return column.is_index and counts_rows(table, column)


def _is_likely_id(table: Table, column: Column) -> bool:
    is_named = column.is_named_like_id or hints_at_ids(column.name)
    return is_named or has_word(column.name, "name|vertex|path|file") or column is table.columns[0]


def _has_words(table: Table, column: Column) -> bool:
    return not is_number(str(table.first(column.sql)[0]))


def _refuse_different_ids(a: Table, x: Column, b: Table, y: Column) -> None:
    if not (_is_likely_id(a, x) and _is_likely_id(b, y)) or _is_counter(a, x) or _is_counter(b, y):
        return
    are_named = (x.is_named_like_id and y.is_named_like_id) or (
        _has_words(a, x) and _has_words(b, y)
    )
    is_same = fold(x.name) == fold(y.name) and not x.name.isdigit()
    if is_same or (are_named and not (counts_rows(a, x) or counts_rows(b, y))):
        raise InputError(
            f'"{x.name}" in {a.name} and "{y.name}" in {b.name} hold different ids, so their rows '
            "may not line up. Give them the same ids and name those with --id, or pass "
            "--by-position if the rows do line up.",
            code="contradicted_order",
        )


def _refuse_reordered(table: Table, ids: Sequence[Column], other: Table) -> None:
    """Refuses a table that seems reordered, when `other` has no ids to confirm the order."""
    if table.shuffled:
        raise InputError(
            f"{table.name} is saved in parts that do not keep the order of its rows, so they "
            f"cannot meet those of {other.name} by position. Name an id column with --id, or pass "
            "--by-position if the rows do line up.",
            code="contradicted_order",
        )
    for column in (each for each in ids if _is_likely_id(table, each)):
        number = r"try_cast(regexp_extract(id, '^\D*(\d+)$', 1) AS BIGINT)"
        (is_reordered,) = table.database.row(
            "SELECT count(DISTINCT n) = count(*) AND max(n) - min(n) + 1 = count(*) AND "
            f"count(DISTINCT n - row) > 1 FROM (SELECT {number} AS n, {ROW_INDEX} AS row "
            f"FROM ({_values(table, column)}))"
        )
        if is_reordered:
            raise InputError(
                f'"{column.name}" in {table.name} numbers its rows out of order, so they may not '
                f"line up with those of {other.name}. If it holds the row numbers of that file, "
                f"sort {table.name} by it. If the rows do line up, pass --by-position.",
                code="contradicted_order",
            )


def _are_comparable(x: Column, y: Column) -> bool:
    """The default index of pandas says something only beside another index."""
    return (x.is_index and y.is_index) or not (x.is_row_number or y.is_row_number)


def _refuse_same_ids_reordered(a: Table, x: Column, b: Table, y: Column) -> None:
    (shared,) = a.database.row(
        f"SELECT count(DISTINCT id) FROM ({_values(b, y)}) "
        f"WHERE id IN ({_values(a, x)} LIMIT {SAMPLE_ROWS})"
    )
    if 2 * shared > min(a.rows, SAMPLE_ROWS):
        flags = f'--id "{x.name}"' + f' --id "{y.name}"' * (fold(x.name) != fold(y.name))
        raise InputError(
            f'"{x.name}" in {a.name} and "{y.name}" in {b.name} look like the same ids in '
            f"different orders, so matching rows by position would be wrong. Pass {flags}, "
            "or --by-position if the rows do line up.",
            code="contradicted_order",
        )


def _id_columns(table: Table, used: Collection[Field]) -> list[Column]:
    """Columns whose first values are names or whole numbers, all different or nearly so."""
    unused = [column for column in table.columns if Field(table, column) not in used]
    unused = sorted(unused, key=lambda column: not column.is_named_like_id)[:_MOST_COLUMNS_SEEN]
    columns = [column for column in unused if not (column.is_list or column.is_row_number)]
    row_numbers = [column for column in unused if column.is_row_number]
    if not columns:
        return row_numbers
    texts = ", ".join(f"{table.value(column)}::VARCHAR" for column in columns)
    sample = table.fetch(texts, f"LIMIT {SAMPLE_ROWS}")
    found = []
    for column, values in zip(columns, zip(*sample, strict=True), strict=True):
        distinct = set(values) - {None}
        is_measured = any(is_number(v) and not v.removesuffix(".0").isdigit() for v in distinct)
        least = 0.7 if column.is_named_like_id else 0.99
        if len(distinct) >= least * len(values) and not is_measured:
            found.append(column)
    return found[:_MOST_ID_COLUMNS] + row_numbers


def _values(table: Table, column: Column) -> str:
    """A query for ids without the leading zeros and the ".0" that spreadsheets change."""
    plain = f"regexp_replace({column.sql}::VARCHAR, '^0+\\B|\\.0$', '', 'g')"
    id = f"{column.sql}::VARCHAR" if column.is_integer else plain
    return f"SELECT {id} AS id FROM {table.body}"


def _agree(a: Table, x: Column, b: Table, y: Column) -> bool:
    # One file may add the name of a sample to each id, and R turns its dashes into dots.
    first, second = (f"lower(translate({side}.id, '.-_ ', '....'))" for side in "ab")
    differ = a.database.row(
        f"SELECT 1 FROM ({_values(a, x)}) a POSITIONAL JOIN ({_values(b, y)}) b "
        f"WHERE a.id <> b.id AND NOT (contains({first}, {second}) OR contains({second}, {first}))"
    )
    # R counts its rows from 1, and pandas from 0.
    return not differ or (counts_rows(a, x) and counts_rows(b, y))


def counts_rows(table: Table, column: Column) -> bool:
    """Whether a column is 0, 1, 2, ... or 1, 2, 3, ..."""
    if column.is_row_number:
        return True
    offsets = f"DISTINCT row_number() OVER () - try_cast({column.sql} AS DOUBLE)"
    return table.fetch(offsets, "LIMIT 2") in ([(0,)], [(1,)])
