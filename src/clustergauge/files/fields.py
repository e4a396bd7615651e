"""Finds the ids, labelings and weights of a job among its files' columns."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from clustergauge.errors import InputError, doubt
from clustergauge.files.source import File, Reading
from clustergauge.files.spelling import refuse_class_like_gaps, with_one_spelling
from clustergauge.files.table import INDEX, Column, Table, key_parts, name_list
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.rows import GROUPINGS, Grouping

# "labels" is one labeling, and "candidates" any number of them. A curve is of links or a tree.
Role = Literal["truth", "labels", "candidates", "curve", "points", "graph", "weights"] | Grouping
BESIDE_LABELS: tuple[Role, ...] = ("weights", *GROUPINGS)
_MEMBERSHIPS_ADVICE = " If they are shares in each cluster, pass --memberships."


@dataclass(frozen=True)
class Field:
    table: Table
    column: Column
    name: str = field(default="", compare=False)  # short, and unique among the job's labelings
    # What no column can hold: `Links`, a `Tree`, or labels for the rows that the column numbers.
    shape: Any = field(default=None, compare=False)


def only_column(table: Table, columns: list[Column], subject: str, hint: str = "") -> Column:
    """Refuses several columns, with a message that starts with `subject`."""
    if len(columns) > 1:
        raise InputError(
            f"{subject} {len(columns):,} columns of {table.name}: "
            f"{name_list(column.name for column in columns)}. "
            f"Name one, as in {table.name}:{columns[-1].name}.{hint}"
        )
    return columns[0]


def find_fields(
    table: Table, asked: str | None, role: Role, skip: Collection[Column], key: Column | None
) -> list[Field]:
    """The columns that `FILE:COLUMN`, `FILE:PATTERN` or `FILE` names. A pattern skips `skip`."""
    if asked is None:
        columns = [_sole_column(table, key, role)]
    else:
        columns = table.select(asked, skip)
        if role != "candidates":
            hint = " To score them all, use the rank command." * (role == "labels")
            hint += _MEMBERSHIPS_ADVICE * (role in ("labels", "truth"))
            columns = [only_column(table, columns, f'"{asked}" matches', hint)]
    for column in columns:
        if column.is_list:
            raise InputError(
                f'The column "{column.name}" of {table.name} holds lists. Each row needs one value.'
            )
    return [Field(table, column) for column in columns]


def checked_labels(
    field: Field, labels: Labeling, gaps: Sequence[str], reading: Reading, query: str | None = None
) -> Labeling:
    """Refuses ambiguous labels, and unifies their spelling. `gaps` were read as missing."""
    subject, names = f'"{field.column.name}" of {field.table.name}', labels.names
    if reading.missing_values is None:
        refuse_class_like_gaps(gaps, names, subject)
    if "labels" in reading.as_given:
        return labels
    if names.dtype.kind == "f" and (np.abs(names) > 2 ** (np.finfo(names.dtype).nmant + 1)).any():
        raise doubt(
            "rounded_labels",
            f"The labels in {subject} are read as floats, and are too large for those to keep "
            "apart. Save them as text or as integers. If none was rounded",
            as_given="labels",
        )
    is_text = field.column.type == "VARCHAR"
    return with_one_spelling(labels, subject, field.table.database, query) if is_text else labels


def unnamed_ids(table: Table) -> list[Column]:
    """Columns that are evidently ids though `--id` does not say so: no two rows are equal."""
    found = []
    for column in table.columns:
        if not column.is_index and (column.is_named_like_id or column is table.columns[0]):
            found += [column] * (table.first(f"count(DISTINCT {column.sql})") == (table.rows,))
    if found:
        names = name_list(f'"{column.name}"' for column in found)
        table.add_note(
            "unused_columns", f"The pattern passed over {names} in {table.name}, which holds ids."
        )
    return found


def _sole_column(table: Table, key: Column | None, role: Role) -> Column:
    ids = key.columns if key else ()
    columns = [c for c in table.columns if not (c in ids or c.is_index or c.is_blank)]
    if not columns:
        raise InputError(f"{table.name} has no column besides its id.")
    hint = f" {table.name}:* names them all." * (role == "candidates")
    if key is None and len(columns) == 2:
        hint += " Or name the id column with --id."
    if table.columns[0].name == "1" and table.columns[0].is_cell:
        hint += " If it is no table, pass --format lines, members or clusters."
    hint += _MEMBERSHIPS_ADVICE * (len(columns) > 2 and role in ("labels", "truth", "candidates"))
    subject = f"The {role if role in BESIDE_LABELS else 'labels'} could be any of"
    return only_column(table, columns, subject, hint)


def with_names(fields: list[Field]) -> list[Field]:
    """Name each labeling by its column; by its file where columns repeat or have only a number."""
    in_file = Counter(field.table for field in fields)
    in_column = Counter(field.column.name for field in fields)

    def name(field: Field) -> str:
        table, column = field.table, field.column
        is_telling = table.ordered and not (column.name.isdigit() and in_file[table] == 1)
        if in_column[column.name] == 1 and is_telling:
            return column.name
        return table.name if in_file[table] == 1 else f"{table.name}:{column.name}"

    named: dict[str, Field] = {}
    for number, each in enumerate(fields, start=1):
        if (own := name(each)) in named:  # one column twice, or one path read in two ways
            own += f" ({number})"
        named[own] = replace(each, name=own)
    return list(named.values())


def find_keys(tables: dict[File, Table], by_position: bool) -> dict[Table, Column]:
    """Each file's id column, or nothing if rows go by position."""
    if any(file.id is not None for file in tables):
        if by_position:
            raise InputError("Rows are matched by --id or --by-position. Pass only one of them.")
        order = name_list(dict.fromkeys(file.name for file in tables)) if len(tables) > 1 else ""
        return {table: _key(table, file.id or INDEX, order) for file, table in tables.items()}
    keys = {table: table.key for table in tables.values() if table.key}
    unordered = [table.name for table in keys if not table.ordered]
    if len(keys) == len(tables) and (unordered or not by_position):
        return keys
    if unordered:
        others = name_list(table.name for table in tables.values() if table not in keys)
        raise InputError(
            f"{unordered[0]} lists members, so its rows cannot be matched by position. "
            f"Name the column of {others} that holds those members with --id. If that lists groups "
            "which overlap, pass --overlapping."
        )
    return {}


def keys_named(names: Sequence[str], tables: Sequence[Table]) -> dict[Table, Column]:
    """The columns of these names in each table, or else its own key; nothing if one has neither."""
    keys = {}
    for table in tables:
        found = [columns[0] for name in names if name and len(columns := table.find(name)) == 1]
        if (key := key_of(table, found) if len(found) == len(names) else table.key) is None:
            return {}
        keys[table] = key
    return keys


def _key(table: Table, asked: str, order: str) -> Column:
    names = [asked] if table.find(asked) else key_parts(asked)
    if table.key and not (table.ordered and any(map(table.find, names))):
        return table.key
    hint = ""
    if order:
        hint = f" If the id columns differ, give --id once for each file, in this order: {order}."
    if [column.name for column in table.columns] == ["1", "2"]:
        hint += " If its lines pair a representative with a member, pass --format members."
    if table.find(f"{names[-1]}_l"):
        hint += " If it lists scored pairs, pass the lowest score of a match as --threshold."
    found = [
        only_column(table, table.select(name, hint=hint), f'--id "{name}" matches')
        for name in names
    ]
    return key_of(table, found)


def key_of(table: Table, columns: Sequence[Column]) -> Column:
    """Several columns as one, with commas between. It is missing where any of them is."""
    if len(columns) == 1:
        return columns[0]
    # Escapes keep ("a,b", "c") apart from ("a", "b,c").
    texts = (
        rf"replace(replace({table.value(column)}::VARCHAR, '\', '\\'), ',', '\,')"
        for column in columns
    )
    name = ",".join(column.name for column in columns)
    return Column(name, "(" + " || ',' || ".join(texts) + ")", parts=tuple(columns))
