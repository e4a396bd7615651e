"""Clusterings in which a row has several clusters: overlapping groups, and memberships."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from clustergauge.errors import InputError
from clustergauge.files.features import matrix_called
from clustergauge.files.fields import Field
from clustergauge.files.numbers import read_matrix
from clustergauge.files.pairs import data_columns
from clustergauge.files.shapes import in_memory
from clustergauge.files.table import ROW_INDEX, Column, Table, listing
from clustergauge.inputs.groups import Groups
from clustergauge.inputs.memberships import Memberships
from clustergauge.kernels.counting.cells import run_starts


def as_groups(field: Field, key: Column) -> Field:
    """If ids are repeated, a field of a table that has each of them once."""
    table = field.table
    id, group = table.value(key), table.value(field.column)
    if not table.first("1", f"WHERE {id} NOTNULL GROUP BY {id} HAVING count(*) > 1"):
        return field
    if row := table.first(f"{ROW_INDEX} + 1", f"QUALIFY {id} IS NULL"):
        raise InputError(f"Row {row[0]:,} of {table.name} has no id. Fill that in, or remove it.")
    fetch = table.database.arrays
    (ids,) = fetch(f"SELECT {id} AS id FROM {table.body} GROUP BY 1 ORDER BY 1")
    names, members, numbers = fetch(
        "SELECT name, id, dense_rank() OVER (ORDER BY try_cast(name AS DOUBLE), name) AS number "
        f"FROM (SELECT {group} AS name, {id} AS id FROM {table.body}) WHERE name NOTNULL "
        "ORDER BY number"
    )
    if not len(names):
        raise InputError(f'Every group in "{field.column.name}" of {table.name} is missing.')
    starts = run_starts(numbers)
    groups = dict(zip(names[starts].tolist(), np.split(members, starts[1:]), strict=True))
    ids, labeling, _ = Groups(groups, ids)._as_labels(table.name)
    made = in_memory(table, np.arange(len(ids)), ids, key.name)
    made.table.ordered = table.ordered
    return Field(made.table, replace(made.column, name=field.column.name), shape=labeling)


def as_memberships(
    table: Table, asked: str | None, skip: Collection[Column], decimal: str | None
) -> Field | None:
    """None if just one column is meant, which then holds labels."""
    columns = []
    if asked and (name := matrix_called(table, asked)) is not None:
        shares = table.matrices[name]()
    else:
        columns = table.select(asked, skip) if asked else data_columns(table)
        columns = [c for c in columns if asked or not (c in skip or c.is_named_like_id)]
        if len(columns) < 2 and not any(column.is_list for column in columns):
            return None
        advice = f"Name only the columns of memberships, as in '{table.name}:p_*'."
        shares = read_matrix(table, columns, decimal, advice)
        table.notes.append(
            f"Read {listing(c.name for c in columns)} of {table.name} as memberships."
        )
    try:
        soft = Memberships(shares)
    except InputError as error:
        raise error._prefixed(f"In {table.name}: ") from None
    if len(columns) == shares.shape[1]:  # the last cluster may be the rest, which has no column
        names = [column.name for column in columns]
        soft._names = np.array([*names, *soft._names[len(names) :].tolist()], object)
    labeling = soft._as_labels(table.name)
    return Field(
        table, Column(asked or "1", ROW_INDEX, "BIGINT", parts=(*columns,)), shape=labeling
    )
