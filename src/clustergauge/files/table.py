"""A file of any format as a relation in the database, and how its columns are found by name."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from clustergauge.errors import InputError, did_you_mean
from clustergauge.files.database import Database, identifier, literal
from clustergauge.files.source import File, is_pattern
from clustergauge.inputs.headings import fold, names_ids
from clustergauge.messages import Note

MISSING_VALUES = (
    *("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "<NA>", "#N/A"),
    *("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"),
)
MAX_COLUMNS = 10_000
INDEX = "index"  # what row names without a heading are called
ROW_INDEX = "(row_number() OVER () - 1)"
AS_NUMPY_SAVES = r"-?\d\.\d+e[-+]\d\d"
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_INDEX_NAMES = ("", "unnamed: 0", "__index_level_0__", "__null_dask_index__")


@dataclass(frozen=True)
class Column:
    name: str
    raw: str  # SQL for the values as they are stored
    type: str = "VARCHAR"
    is_index: bool = False
    is_cell: bool = False  # a cell of a text file or a sheet
    is_row_number: bool = False  # the index 0, 1, 2, ... that pandas gives a frame without ids
    parts: tuple["Column", ...] = ()  # of a key, or memberships, made of several columns

    @property
    def columns(self) -> tuple["Column", ...]:
        """The columns of the file that it stands for."""
        return self.parts or (self,)

    @property
    def sql(self) -> str:
        if self.is_cell:  # Unicode's two ways to write "é" are the same text
            return f"nfc_normalize(trim(coalesce({self.raw}, '')))"
        if self.type in ("FLOAT", "DOUBLE"):
            return f"nullif({self.raw}, 'NaN'::{self.type})"
        return self.raw

    @property
    def is_integer(self) -> bool:
        return re.fullmatch(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT)", self.type) is not None

    @property
    def is_number(self) -> bool:
        return self.is_integer or self.type in ("FLOAT", "DOUBLE")

    @property
    def is_blank(self) -> bool:
        """Whether it has no heading, as when every row ends in a separator."""
        return self.is_cell and re.fullmatch(r"\(\d+\)", self.name) is not None

    @property
    def is_list(self) -> bool:
        return self.type.endswith("]")

    @property
    def is_named_like_id(self) -> bool:
        return self.is_index or names_ids(self.name)


@dataclass(frozen=True)
class FileRequest:
    """What a job needs from one file. It settles layouts that could be read in several ways."""

    database: Database
    file: File
    columns: tuple[str, ...] = ()
    for_points: bool = False
    flatten: bool = False  # an array of any shape is one labeling, with a row for each element
    as_given: Collection[str] = ()
    # What the file may hold in place of labels.
    holds: Literal["", "links", "graph", "groups", "memberships"] = ""
    path: Path = field(default_factory=Path)  # the file, or a copy of what is piped or compressed

    @property
    def for_pairs(self) -> bool:
        return self.holds in ("links", "graph")

    @property
    def names(self) -> tuple[str, ...]:
        """The names that the header must hold. Numbers are left out: they may be positions."""
        asked = (*self.columns, self.file.id or "")
        return tuple(name for name in asked if any(map(_is_heading, key_parts(name))))


@dataclass(eq=False)
class Table:
    database: Database
    name: str
    relation: str
    columns: list[Column]
    rows: int
    notes: list[str] = field(default_factory=list)
    missing: Sequence[str] = ()
    key: Column | None = None  # the id that the format itself provides
    ordered: bool = True  # false for lists of members, whose row order means nothing
    shuffled: bool = False  # whether it was saved in parts that do not keep the order of its rows
    ids_as_numbers: bool = False  # whether the id 008 matches the 8 of another file
    filled: str | None = None  # if some rows are empty, an SQL condition for the other rows
    matrices: dict[str, Callable[[], Any]] = field(default_factory=dict)
    matrix_columns: dict[str, Callable[[], list[str]]] = field(default_factory=dict)  # their names
    network: Any = None  # a NetworkX graph, whose nodes are the rows

    def add_note(self, code: str, text: str) -> None:
        self.notes.append(Note(code, text))

    @property
    def body(self) -> str:
        """The relation without its empty rows."""
        return f"(FROM {self.relation} WHERE {self.filled})" if self.filled else self.relation

    def fetch(self, values: str, clauses: str = "") -> list[tuple[Any, ...]]:
        return self.database.rows(f"SELECT {values} FROM {self.body} {clauses}")

    def first(self, values: str, clauses: str = "") -> tuple[Any, ...]:
        """The first row that `fetch` would give; empty if there is none."""
        return self.database.row(f"SELECT {values} FROM {self.body} {clauses}")

    def value(self, column: Column) -> str:
        """SQL for a column's values, NULL where they are missing."""
        return self.unless_missing(column.sql) if column.type == "VARCHAR" else column.sql

    def id(self, key: Column) -> str:
        """SQL for the ids in a column, in the form that is matched with other files."""
        return as_whole_number(self.value(key)) if self.ids_as_numbers else self.value(key)

    def unless_missing(self, text: str) -> str:
        spellings = ", ".join(map(literal, self.missing))
        return f"CASE WHEN {text} NOT IN ({spellings}) THEN {text} END" if spellings else text

    def find(self, asked: str) -> list[Column]:
        """The columns with this name, or else those that it matches as a pattern."""
        names = [column.name for column in self.columns]
        found = [self.columns[index] for index in matching(asked, names)]
        if not found and fold(asked) in _INDEX_NAMES:
            found = [column for column in self.columns if column.is_index]
        if len(found) > 1 and not is_pattern(asked):
            if len(spellings := dict.fromkeys(column.name for column in found)) > 1:
                raise InputError(
                    f'"{asked}" could be any of these columns of {self.name}: '
                    f"{name_list(spellings)}. Write the name exactly as the file does."
                )
            raise InputError(
                f'{self.name} has {len(found)} columns named "{asked}". Rename all but one.'
            )
        return found

    def select(self, asked: str, skip: Collection[Column] = (), hint: str = "") -> list[Column]:
        """Like `find`, but finding nothing is an error, and a pattern passes over `skip`."""
        found = self.find(asked)
        if is_pattern(asked) and [fold(column.name) for column in found] != [fold(asked)]:
            found = [column for column in found if not (column in skip or column.is_index)]
        if not found:
            names = [*(column.name for column in self.columns), *self.matrices]
            raise InputError(
                f'{self.name} has no column "{asked}".{did_you_mean(asked, names)} '
                f"Its columns: {name_list(names, 30)}.{hint}" + "".join(f" {n}" for n in self.notes)
            )
        return found


def as_whole_number(value: str) -> str:
    """SQL for a value as text, in which 008, 8.0 and NumPy's 8.000e+00 are all 8."""
    text = f"{value}::VARCHAR"
    number = f"try_cast({text} AS DOUBLE)"
    return (
        rf"coalesce(CASE WHEN regexp_full_match({text}, '-?\d+(\.0*)?') "
        f"THEN try_cast(split_part({text}, '.', 1) AS HUGEINT) "
        f"WHEN regexp_full_match({text}, '{AS_NUMPY_SAVES}') AND {number} % 1 = 0 "
        f"AND abs({number}) < 2 ** 53 THEN {number}::HUGEINT END::VARCHAR, {text})"
    )


def as_number(value: str) -> str:
    """SQL for a value as a number, with either decimal mark; NULL if it is no number."""
    return f"try_cast(replace({value}::VARCHAR, ',', '.') AS DOUBLE)"


def key_parts(asked: str) -> list[str]:
    """The columns of a key such as `source,id`."""
    return [part.strip() for part in asked.split(",")]


def _is_heading(name: str) -> bool:
    return bool(name.strip("*?0123456789")) and fold(name) not in (INDEX, *_INDEX_NAMES)


def has_heading(names: Sequence[str], asked: str) -> bool:
    """Whether a header has this column, or else all the columns of this key."""
    parts = [*filter(_is_heading, key_parts(asked))] or [asked]
    return bool(matching(asked, names)) or all(matching(part, names) for part in parts)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def matching(asked: str, names: Sequence[str]) -> list[int]:
    """Where `asked` is among `names`: as written, else in any letter case, else as a pattern."""
    folded = fold(asked)
    tests: list[Callable[[str], bool]] = [asked.__eq__, lambda name: fold(name) == folded]
    if is_pattern(asked):
        tests.append(lambda name: fnmatchcase(fold(name), folded))
    for test in tests:
        if found := [index for index, name in enumerate(names) if test(name)]:
            return found
    return []


def name_list(items: Iterable[object], most: int = 8) -> str:
    texts = [text if len(text) <= 60 else f"{text[:57]}..." for text in map(str, items)]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def named_column(name: str, raw: str, type: str = "VARCHAR", is_cell: bool = False) -> Column:
    is_index = fold(name) in _INDEX_NAMES
    return Column(INDEX if is_index else name, raw, type, is_index, is_cell)


def check_width(name: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"{name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Keep only the "
            "columns that you need, or save the points as .npy."
        )


def typed_table(request: FileRequest, relation: str, headings: Sequence[str]) -> Table:
    """A table for a relation whose columns have types of their own.

    DuckDB cannot keep names apart that differ only in case, so `headings` gives them by position.
    """
    database, name = request.database, request.file.name
    types = database.types(relation)
    check_width(name, len(types))
    columns = [
        _typed_column(heading, identifier(stored), types[stored])
        for heading, stored in zip(headings, types, strict=True)
    ]
    (rows,) = database.row(f"SELECT count(*) FROM {relation}")
    return Table(database, name, relation, columns, rows)


def _typed_column(heading: str, raw: str, type: str) -> Column:
    column = named_column(heading, raw, type)
    if column.is_number or column.is_list or type in ("VARCHAR", "BOOLEAN"):
        return column
    return named_column(heading, f"{column.sql}::VARCHAR")
