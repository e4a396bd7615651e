"""The read-only tables in a result, and their forms as JSON and as data frames."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from itertools import groupby, islice
from typing import Any, NamedTuple, TypeVar, overload

import numpy as np

from clustergauge.errors import InputError, MissingExtraError, check_choice
from clustergauge.inputs.labels import as_objects
from clustergauge.messages import Option
from clustergauge.results.display import Grid, json_number
from clustergauge.results.wording import amount

Key = TypeVar("Key")
Value = TypeVar("Value")
Row = TypeVar("Row", bound=NamedTuple, covariant=True)

_LIBRARIES = ("pandas", "polars", "pyarrow")
_MOST_PARTS = 4


class ReadOnly(dict[Any, Any]):
    """A dictionary that cannot be changed, yet can be pickled."""

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("Results are read-only.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadOnly, (dict(self),)


class ByKey(Mapping[Key, Value]):
    """Lets a result be read as the mapping that it holds in `_values`."""

    _values: Mapping[Key, Value]

    def __getitem__(self, key: Key) -> Value:
        return self._values[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def protect_mappings(result: object) -> None:
    for name, value in vars(result).items():
        if isinstance(value, dict):
            object.__setattr__(result, name, ReadOnly(value))


def plain(value: Any) -> Any:
    """Text, numbers and containers stay as they are. Anything else, such as a date, is text."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if isinstance(value, str):
        return str.__str__(value)  # without the parts of a note
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return json_number(value)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return str(value)


def present(**values: Any) -> dict[str, Any]:
    """The optional keys that hold something."""
    return {key: value for key, value in values.items() if value}


def make_frame(
    columns: Mapping[str, Any], backend: str | None, labels: Collection[str] = ()
) -> Any:
    """A data frame of the library named; by default, of the first of three that is installed.

    The columns named in `labels` may mix types, which only pandas can hold.
    """
    import narwhals as nw

    if backend is not None:
        check_choice("backend", backend, _LIBRARIES)
    library: Any = backend or next(filter(find_spec, _LIBRARIES), "pandas")
    if not find_spec(library):
        raise MissingExtraError(f"to_frame needs {library}. Install it with: pip install {library}")
    uniform = {name: of_one_type(columns[name]) for name in labels if library != "pandas"}
    return nw.from_dict({**columns, **uniform}, backend=library).to_native()


def of_one_type(labels: list[Any], write: Callable[[Any], str] = str) -> list[Any]:
    """Mixed labels become text, in which 1 and "1" still differ."""
    if len(set(map(type, labels)) - {type(None)}) < 2:
        return labels
    if len(set(map(write, labels))) < len(set(map(repr, labels))):
        write = repr
    return [None if label is None else write(label) for label in labels]


class Records(Sequence[Row]):
    """A read-only list of named tuples. A slice is an ordinary list."""

    def __init__(self, kind: type[Row], *columns: Any) -> None:
        self._kind: Any = kind
        self._columns = columns

    def __len__(self) -> int:
        return len(self._columns[0])

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return list(map(self._kind, *self._lists(index)))
        start = range(len(self))[index]
        return self[start : start + 1][0]

    def __iter__(self) -> Iterator[Row]:
        step = 10_000
        for start in range(0, len(self), step):
            yield from self[start : start + step]

    def __repr__(self) -> str:
        lines = [repr(row) for row in self[:5]]
        if len(self) > 5:
            lines.append(f"... {len(self):,} in all")
        return "[" + ",\n ".join(lines) + "]"

    def to_frame(self, *, backend: str | None = None) -> Any:
        """A column for each field, in "pandas", "polars" or "pyarrow"."""
        columns = {
            name: of_one_type([str(v) if isinstance(v, tuple) else v for v in values])
            for name, values in zip(self._kind._fields, self._lists(slice(None)), strict=True)
        }
        return make_frame(columns, backend)

    def _column(self, field: str) -> Any:
        return self._columns[self._kind._fields.index(field)]

    def _take(self, places: Any) -> "Records[Row]":
        return Records(self._kind, *(column[places] for column in self._columns))

    def _grid(self, top: int | None = None, absent: str | None = None) -> Grid:
        """Labels and ids become text, so that the label 2024 is not written as 2,024."""
        columns = [
            [absent if v is None else str(v) for v in values] if kind is Hashable else values
            for kind, values in zip(
                self._kind.__annotations__.values(), self._lists(slice(top)), strict=True
            )
        ]
        return Grid("", self._kind._fields, list(zip(*columns, strict=True)))

    def _lists(self, span: slice) -> list[list[Any]]:
        return [as_objects(column[span]).tolist() for column in self._columns]


def lists_as_data(lists: Mapping[str, Records[Any] | None], limit: int | None) -> dict[str, Any]:
    """The first `limit` records of each list, and under "omitted" how many more there are."""
    if limit is not None and not (isinstance(limit, int) and limit >= 0):
        raise InputError(
            Option("limit"), f" must be a whole number, 0 or more, or None, not {limit!r}."
        )
    data = {
        name: None if records is None else [row._asdict() for row in records[:limit]]
        for name, records in lists.items()
    }
    omitted = {name: len(lists[name] or ()) - len(data[name] or ()) for name in lists}
    return {**data, "omitted": {name: count for name, count in omitted.items() if count}}


def first_of(title: str, records: Records[Any] | None, top: int, **headings: str) -> list[Grid]:
    """A table of the first records, if there are any. `headings` renames its columns."""
    if not records:
        return []
    grid = records._grid(top, "(none)")
    if top < len(records):
        title += f" ({top:,} of {len(records):,})"
    rows = [[_parts(v) if isinstance(v, tuple) else v for v in row] for row in grid.rows]
    columns = [headings.get(key, key.replace("_", " ")) for key in grid.columns]
    return [Grid(title, columns, rows, names_rows=grid.columns[0] in ("id", "first", "left"))]


def _parts(parts: Sequence[tuple[Any, float]]) -> str:
    # Rows of noise are many parts that look alike.
    runs = [(*part, len(list(alike))) for part, alike in islice(groupby(parts), _MOST_PARTS)]
    words = [
        f"{label} ({f'{count:,} × ' * (count > 1)}{amount(size)})" for label, size, count in runs
    ]
    more = len(parts) - sum(count for _, _, count in runs)
    return ", ".join(words) + (f" and {more:,} more" if more else "")
