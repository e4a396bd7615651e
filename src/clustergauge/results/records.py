"""Long lists of findings, kept as arrays until someone reads them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, overload

from clustergauge.errors import InputError
from clustergauge.inputs.labels import as_objects
from clustergauge.results.display import make_frame
from clustergauge.results.plain import plain

Row = TypeVar("Row", bound=NamedTuple, covariant=True)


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
        place = range(len(self))[index]
        return self[place : place + 1][0]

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
        columns = zip(self._kind._fields, self._lists(slice(None)), strict=True)
        return make_frame({name: _of_one_type(values) for name, values in columns}, backend)

    def _dicts(self, limit: int | None) -> list[Any]:
        return [plain(row._asdict()) for row in self[:limit]]

    def _lists(self, span: slice) -> list[list[Any]]:
        return [as_objects(column[span]).tolist() for column in self._columns]


def _of_one_type(values: list[Any]) -> list[Any]:
    """Polars and Arrow hold no mixed columns, so labels such as 1 and "a" become text."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) > 1 or tuple in kinds:
        return [None if value is None else str(value) for value in values]
    return values


def lists_as_data(lists: Mapping[str, Records[Any] | None], limit: int | None) -> dict[str, Any]:
    """The first `limit` records of each list, and under "omitted" how many more there are."""
    if limit is not None and not (isinstance(limit, int) and limit >= 0):
        raise InputError(f"limit must be a whole number, 0 or more, or None, not {limit!r}.")
    data = {name: None if each is None else each._dicts(limit) for name, each in lists.items()}
    omitted = {name: len(lists[name] or ()) - len(data[name] or ()) for name in lists}
    return {**data, "omitted": {name: count for name, count in omitted.items() if count}}
