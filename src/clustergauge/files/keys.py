"""Find the id of each file's rows: one column, several together, or what the format provides."""

from collections.abc import Sequence

from clustergauge.errors import InputError
from clustergauge.files.fields import only
from clustergauge.files.source import File
from clustergauge.files.table import INDEX, Column, Table, key_parts, listing


def find_keys(tables: dict[File, Table], by_position: bool) -> dict[Table, Column]:
    """Each file's id column, or nothing if rows go by position."""
    if any(file.id is not None for file in tables):
        if by_position:
            raise InputError("Rows are matched by --id or --by-position. Pass only one of them.")
        order = listing(dict.fromkeys(file.name for file in tables)) if len(tables) > 1 else ""
        return {table: _key(table, file.id or INDEX, order) for file, table in tables.items()}
    keys = {table: table.key for table in tables.values() if table.key}
    unordered = [table.name for table in keys if not table.ordered]
    if len(keys) == len(tables) and (unordered or not by_position):
        return keys
    if unordered:
        others = listing(table.name for table in tables.values() if table not in keys)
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
        hint += " If it lists scored pairs, pass the least score that counts as --threshold."
    found = [only(table, table.select(name, hint=hint), f'--id "{name}" matches') for name in names]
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
