"""Long lists of findings, kept as arrays until someone reads them."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, overload

from clustergauge.errors import InputError
from clustergauge.inputs.labels import as_objects
from clustergauge.messages import Option
from clustergauge.results.display import Grid
from clustergauge.results.frames import make_frame, of_one_type
from clustergauge.results.wording import amount

Row = TypeVar("Row", bound=NamedTuple, covariant=True)

_MOST_PARTS = 4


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
    return [Grid(title, [headings.get(key, key.replace("_", " ")) for key in grid.columns], rows)]


def _parts(parts: Sequence[tuple[Any, float]]) -> str:
    words = [f"{label} ({amount(size)})" for label, size in parts[:_MOST_PARTS]]
    more = len(parts) - len(words)
    return ", ".join(words) + (f" and {more:,} more" if more else "")
