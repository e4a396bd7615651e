"""Read features among which are categories and dates, for the metrics that take them."""

from collections.abc import Collection, Sequence

import numpy as np

from clustergauge.errors import InputError
from clustergauge.files.numbers import read_matrix
from clustergauge.files.table import ROW_INDEX, Column, Table, listing
from clustergauge.kernels import Array

_ISO_DATE = r"\d{4}-\d\d-\d\d([ T].*)?"


def read_mixed(
    table: Table,
    columns: Sequence[Column],
    texts: Collection[Column],
    declared: Collection[Column],
    decimal: str | None,
) -> tuple[Array, dict[int, Array]]:
    """A matrix with a code for each category, and their names for each column of codes.

    Of the `texts`, those that are dates become seconds. The `declared` are always categories.
    """
    if lists := [column.name for column in columns if column.is_list]:
        raise InputError(
            f'"{lists[0]}" of {table.name} holds lists, which cannot stand beside categories. '
            "Name the other columns with --features."
        )
    dates = [c for c in columns if c in texts and c not in declared and holds_dates(table, c)]
    others = [c for c in columns if c in texts or c in declared]
    matrix = np.empty((table.rows, len(columns)), order="F")
    if numbers := [index for index, column in enumerate(columns) if column not in others]:
        advice = "If the column holds categories, name it in --categories."
        matrix[:, numbers] = read_matrix(table, [columns[i] for i in numbers], decimal, advice)
    for column in others:
        number = (
            "epoch(value::TIMESTAMPTZ)"
            if column in dates
            else "dense_rank() OVER (ORDER BY value NULLS LAST) - 1"
        )
        (matrix[:, columns.index(column)],) = table.database.arrays(
            f"SELECT if(value IS NULL, 'NaN'::DOUBLE, {number}) FROM (SELECT {ROW_INDEX} AS row, "
            f"{table.value(column)} AS value FROM {table.body}) ORDER BY row"
        )
    categories = [column for column in others if column not in dates]
    for kind, found in ("categories", categories), ("dates", dates):
        if found:
            table.notes.append(f"Taken as {kind}: {listing(column.name for column in found)}.")
    return matrix, {columns.index(column): _names(table, column) for column in categories}


def _names(table: Table, column: Column) -> Array:
    values = f"SELECT DISTINCT {table.value(column)} AS value FROM {table.body}"
    rows = table.database.rows(f"FROM ({values}) WHERE value NOTNULL ORDER BY value")
    return np.fromiter((value for (value,) in rows), object, len(rows))


def holds_dates(table: Table, column: Column) -> bool:
    text = f"{table.value(column)}::VARCHAR"
    is_date = (
        f"regexp_full_match({text}, '{_ISO_DATE}') AND try_cast({text} AS TIMESTAMPTZ) NOTNULL"
    )
    return not table.first("1", f"WHERE {text} NOTNULL AND NOT ({is_date})")


def holds_categories(table: Table, column: Column) -> bool:
    """Text that differs in every row names the rows, as an id does."""
    value = table.value(column)
    distinct, filled = table.first(f"count(DISTINCT {value}), count({value})")
    return bool(filled) and (distinct < filled or holds_dates(table, column))
