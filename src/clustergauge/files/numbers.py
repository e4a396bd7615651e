"""Turns cells into numbers, with a decimal point or comma, and names any cell that fails."""

import math
import tempfile
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustergauge.errors import InputError
from clustergauge.files.table import ROW_INDEX, Column, Table
from clustergauge.inputs.points import HUGE
from clustergauge.kernels.pool import spans

_MOST_BYTES_IN_MEMORY = 1 << 31  # a larger matrix is read from a temporary file in each pass
_COULD_BE_THOUSANDS = r"[-+]?[1-9]\d{0,2}(,\d{3})+"
_IF_NO_WEIGHT = "Fix it, or list it in --missing-values to leave its row out."
_IF_NO_FEATURE = (
    "Fix it, or list it in --missing-values to leave its row out. If the column is no feature, "
    "name those that are with --features. If it holds categories, pass --metric gower."
)


def read_matrix(
    table: Table,
    columns: Sequence[Column],
    decimal: str | None,
    advice: str = _IF_NO_FEATURE,
    *,
    exact: bool = False,
) -> NDArray[Any]:
    """The columns side by side, with NaN for missing values. A column of lists gives several.

    `advice` is for a cell that is no number. With `exact`, integers keep all their digits.
    """
    widths = [_list_length(table, column) if column.is_list else 1 for column in columns]
    names = np.repeat([column.name for column in columns], widths)
    types = {column.type.partition("[")[0] for column in columns}
    type = "FLOAT" if types == {"FLOAT"} else "DOUBLE"
    cells = _cells(table, _row(columns, widths, "VARCHAR"))
    if "VARCHAR" in types:
        matrix = _fetch(table, _number("text", decimal), cells)
        if np.isinf(matrix).any():
            decimal = _settle_decimal(table, cells, names.tolist(), decimal, advice)
            matrix = _fetch(table, _number("text", decimal), cells)
    elif any(column.is_list for column in columns):
        numbers = f"SELECT unnest({_row(columns, widths, type)}) AS cell FROM {table.body}"
        matrix = _fetch(table, "cell", numbers)
    else:
        matrix = _side_by_side(table, columns, type)
    if exact and types - {"FLOAT", "DOUBLE"}:
        return _with_exact_integers(table, matrix, cells, decimal)
    return matrix


def _with_exact_integers(
    table: Table, matrix: NDArray[Any], cells: str, decimal: str | None
) -> NDArray[Any]:
    """As objects, if a float differs from an integer in the file."""
    if not ((matrix >= HUGE).any() or (matrix <= -HUGE).any()):
        return matrix
    exact = f"try_cast({_plain('text', decimal)} AS HUGEINT)"
    found = table.database.rows(
        f"SELECT cell, exact FROM (SELECT {ROW_INDEX} AS cell, text, {exact} AS exact FROM "
        f"({cells})) WHERE text NOT ILIKE '%e%' AND exact <> try_cast(exact::DOUBLE AS HUGEINT)"
    )
    matrix = matrix.astype(object) if found else matrix
    for cell, number in found:
        matrix.flat[cell] = number
    return matrix


def weights_sql(table: Table, column: Column, decimal: str | None) -> str:
    """SQL for a column of weights, once they are known to be finite and not negative."""
    sql = f"{column.sql}::DOUBLE"
    if column.type == "VARCHAR":
        cells = _cells(table, f"[{column.raw}]")
        decimal = _settle_decimal(table, cells, [column.name], decimal, _IF_NO_WEIGHT)
        sql = f"nullif({_number(table.value(column), decimal)}, 'NaN')"
    if bad := table.first(
        f"{ROW_INDEX} + 1, {sql} AS weight", "QUALIFY weight < 0 OR isinf(weight)"
    ):
        raise InputError(
            f'The weight in row {bad[0]:,} of {table.name} (column "{column.name}") is {bad[1]:g}. '
            "Weights must be finite and not negative."
        )
    return sql


def _side_by_side(table: Table, columns: Sequence[Column], type: str) -> NDArray[Any]:
    """Columns of numbers, fetched a few at a time so that the matrix is never held twice."""
    shape, dtype = (table.rows, len(columns)), np.dtype(np.float32 if type == "FLOAT" else float)

    def fetch(span: slice) -> list[NDArray[Any]]:
        values = (f"coalesce({c.raw}::{type}, 'NaN') AS c{n}" for n, c in enumerate(columns[span]))
        return table.database.arrays(f"SELECT {', '.join(values)} FROM {table.body}")

    if math.prod(shape) * dtype.itemsize > _MOST_BYTES_IN_MEMORY:
        with tempfile.TemporaryFile() as file:  # it lasts as long as the array that maps it
            for span in spans(len(columns), _MOST_BYTES_IN_MEMORY // (32 * table.rows)):
                file.writelines(column.data for column in fetch(span))
            file.flush()
            return np.memmap(file, dtype, "r", shape=shape, order="F")
    matrix = np.empty(shape, dtype)
    for span in spans(len(columns), max(len(columns) // 8, 8)):
        matrix[:, span] = np.array(fetch(span)).T
    return matrix


def _fetch(table: Table, value: str, cells: str) -> NDArray[Any]:
    (flat,) = table.database.arrays(f"SELECT coalesce({value}, 'NaN') FROM ({cells})")
    return flat.reshape(table.rows, -1)


def _list_length(table: Table, column: Column) -> int:
    length = f"nullif(len({column.raw}), 0)"
    least, most = table.first(f"min({length}), max({length})")
    if least != most:
        raise InputError(
            f'The lists in "{column.name}" of {table.name} hold from {least} to {most} values. '
            "Every point needs the same number."
        )
    return int(most or 1)


def _row(columns: Sequence[Column], widths: Sequence[int], type: str) -> str:
    """SQL for all of a row's values as one list."""
    if not any(column.is_list for column in columns):
        return "[" + ", ".join(f"{column.raw}::{type}" for column in columns) + "]"
    lists = (
        f"list_resize(coalesce({c.raw}::{type}[], []), {width})"
        if c.is_list
        else f"[{c.raw}::{type}]"
        for c, width in zip(columns, widths, strict=True)
    )
    return f"flatten([{', '.join(lists)}])"


def _cells(table: Table, row: str) -> str:
    """A query for the `text` of every cell, row after row."""
    return (
        f"SELECT {table.unless_missing('cell')} AS text "
        f"FROM (SELECT trim(unnest({row})) AS cell FROM {table.body})"
    )


def _number(text: str, decimal: str | None) -> str:
    """SQL for the number in a text: NULL if the text is NULL, and infinite if it is no number."""
    number = f"try_cast({_plain(text, decimal)} AS DOUBLE)"
    return f"CASE WHEN {text} IS NOT NULL THEN coalesce({number}, 'inf') END"


def _plain(text: str, decimal: str | None) -> str:
    """SQL for a text with a decimal point, and with no mark between thousands."""
    if decimal is None:
        return text
    group = "," if decimal == "." else "."
    grouped = rf"[-+]?[1-9]\d{{0,2}}(\{group}\d{{3}})+(\{decimal}\d*)?"
    return (
        f"replace(CASE WHEN NOT contains({text}, '{group}') THEN {text} "
        f"WHEN regexp_full_match({text}, '{grouped}') THEN replace({text}, '{group}', '') END, "
        f"'{decimal}', '.')"
    )


def _settle_decimal(
    table: Table, cells: str, names: Sequence[str], decimal: str | None, otherwise: str
) -> str | None:
    """The decimal mark under which every cell is a number. Raises at the first that is not."""

    def refuse(condition: str, advice: str) -> None:
        numbered = f"SELECT {ROW_INDEX} AS index, text FROM ({cells})"
        if found := table.database.row(f"SELECT * FROM ({numbered}) WHERE {condition}"):
            row, column = divmod(found[0], len(names))
            raise InputError(
                f'Row {row + 1:,} of {table.name} has "{found[1][:60]}" in the column '
                f'"{names[column]}", which {advice}'
            )

    if decimal is None:
        has_comma = r"regexp_full_match(text, '[-+]?[\d.]*,[\d,.]+([eE][-+]?\d+)?')"
        commas, plain_commas, points = table.database.row(
            f"SELECT count(*) FILTER ({has_comma}), count(*) FILTER (contains(text, ',') AND NOT "
            f"regexp_full_match(text, '{_COULD_BE_THOUSANDS}')), "
            f"count(*) FILTER (contains(text, '.')) FROM ({cells})"
        )
        if commas and (points or not plain_commas):
            refuse(
                has_comma,
                "could have a decimal comma or a comma between thousands. "
                "Say which mark is the decimal one with --decimal , or --decimal .",
            )
        decimal = "," if commas else None
    refuse(
        f"isinf({_number('text', decimal)})",
        f"is not a finite number. {otherwise}",
    )
    return decimal
