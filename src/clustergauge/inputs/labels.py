"""Labels of any type, as integer codes and the names that they stand for."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import reduce
from itertools import count
from operator import is_not
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs import label_advice
from clustergauge.inputs.arrays import PLAIN_TYPES, by_value, in_memory, is_array
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import some_members
from clustergauge.kernels.counting.factorize import (
    extent,
    factorize,
    number_texts,
    shared_objects,
    shifted,
)

Labels: TypeAlias = Any
"""A list, array or column of hashable values; a dict from id to label; or groups of ids."""

MISSING = -1


class UnmatchedLabel(str):
    """The name of the cluster that a row gets for itself when the clustering gives it no label."""


class Mark(IntEnum):
    """Whether an input lists a row, and why not."""

    LISTED = 0
    ABSENT = 1  # the input does not have the row, whose code is then `MISSING`
    UNGROUPED = 2  # the row is in the `ids` of `Groups`, but in no group
    UNLINKED = 3  # the row is in no link, which makes it a cluster of its own


class Origin(NamedTuple):
    """The richer shape, such as overlapping groups, that some labels stand for."""

    shape: Any  # a `Shape`
    rows: Array  # each entry's row in it; -1 if it has none


@dataclass(slots=True, eq=False)
class Labeling:
    """Row i has the label `names[codes[i]]`, or none if its code is `MISSING`.

    Some names may be unused. `codes` may be the user's own array: never write to it.
    """

    codes: Array
    names: Array
    complete: bool = False  # known to have no missing label, which saves a pass
    origin: Origin | None = None
    marks: Array | None = None  # a `Mark` for each row; None if all are listed
    column: Hashable = None  # the name of the series or of the file's column
    are_ids: bool = False  # whether a file names each cluster after one of its rows
    singletons: int = 0  # how many of the last names each stand for one withheld row
    outliers: Array | None = None  # in a segment or block, the noise codes found from all rows

    @classmethod
    def of_rows(cls, shape: Any, rows: int) -> "Labeling":
        """For a `Shape` that is no single clustering: each row's label is its own number."""
        numbers = np.arange(rows)
        return cls(numbers, numbers, True, Origin(shape, numbers))

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def made(self) -> int:
        """The number of names before those that stand for withheld rows."""
        return len(self.names) - self.singletons

    @property
    def shape_given(self) -> Any:
        """The `Shape` that these labels stand for; None for plain ones."""
        return self.origin and self.origin.shape

    @property
    def refusal(self) -> str:
        """Why measures of partitions cannot score these labels, if they cannot."""
        return "" if self.origin is None else self.origin.shape._refusal

    def take(self, rows: Array | None) -> "Labeling":
        if rows is None:
            return self
        origin = self.origin and self.origin._replace(rows=self.origin.rows[rows])
        marks = None if self.marks is None else self.marks[rows]
        return replace(self, codes=self.codes[rows], origin=origin, marks=marks)

    def look_up(self, rows: Array) -> "Labeling":
        """Like `take`, but the row -1 is one that these labels lack, and is marked as absent."""
        if not (absent := rows < 0).any():
            return self.take(rows)
        own = np.zeros(len(self), np.uint8) if self.marks is None else self.marks
        origin = self.origin and self.origin._replace(rows=np.append(self.origin.rows, -1)[rows])
        codes, marks = np.append(self.codes, MISSING)[rows], np.append(own, np.uint8(0))[rows]
        marks[absent] = Mark.ABSENT
        return replace(self, codes=codes, complete=False, origin=origin, marks=marks)

    def with_own_clusters(self, rows: Array, names: Array) -> "Labeling":
        """The labels, with each of some rows in a new cluster that has one of these names."""
        codes = self.codes.astype(np.int64)
        codes[rows] = len(self.names) + np.arange(len(names))
        known = self.names if names.dtype == self.names.dtype else as_objects(self.names)
        return replace(self, codes=codes, names=np.concatenate([known, names]))

    def missing_rows(self) -> Array | None:
        """A mask of the rows without a label, blank or absent; None if there are none."""
        if self.complete or not len(self) or self.codes.min() >= 0:
            return None
        return self.codes < 0

    def blank_rows(self) -> Array | None:
        """A mask of the rows that are listed without a label; None if there are none."""
        if (rows := self.missing_rows()) is None or self.marks is None:
            return rows
        return mask_or_none(rows & (self.marks != Mark.ABSENT))

    def rows_marked(self, *marks: Mark) -> Array | None:
        """A mask of the rows with any of these marks; None if there are none."""
        return None if self.marks is None else mask_or_none(np.isin(self.marks, marks))

    def rows_coded(self, codes: Array) -> Array | None:
        """A mask of the rows with any of these codes; None if there are none."""
        if len(codes) < 2:
            return mask_or_none(self.codes == int(codes[0])) if len(codes) else None
        is_wanted = np.zeros(len(self.names) + 1, bool)
        is_wanted[codes] = True
        return mask_or_none(is_wanted[self.codes])

    def rows_named(self, name: Hashable) -> Array | None:
        """A mask of the rows with this label; None if there are none."""
        return self.rows_coded(positions_of(self.names, name))

    def unmatched_codes(self) -> Array:
        """The codes of any `UnmatchedLabel`, under which a table keeps rows that were withheld."""
        if self.names.dtype != object or UnmatchedLabel not in set(map(type, self.names)):
            return np.zeros(0, int)
        return np.flatnonzero([type(name) is UnmatchedLabel for name in self.names])

    def compact(self) -> "Labeling":
        """The same labels, none of them missing, without unused names."""
        used = some_members(self.codes, len(self.names)) >= 0
        if used.all():
            return self
        codes, singletons = (np.cumsum(used) - 1)[self.codes], used[len(used) - self.singletons :]
        return replace(
            self,
            codes=codes,
            names=self.names[used],
            complete=True,
            singletons=int(singletons.sum()),
            outliers=None,
        )


def mask_or_none(mask: Array) -> Array | None:
    return mask if mask.any() else None


def union(*masks: Array | None) -> Array | None:
    """The rows that are in any of some masks. None stands for no rows."""
    given = [mask for mask in masks if mask is not None]
    return reduce(np.logical_or, given) if given else None


def column_name(values: Any) -> Hashable:
    """That of a series, or of a data frame's only column. None if it has none."""
    if hasattr(values, "dask") and not hasattr(values, "index"):
        return None  # a Dask array's name is a key in its task graph
    columns = getattr(values, "column_names", getattr(values, "columns", None))
    if columns is not None:
        return next(iter(columns)) if len(columns) == 1 else None
    name: Hashable = getattr(values, "name", None)
    return None if isinstance(name, str) and not name else name


def encode(labels: Labels, role: str = "labels", threads: int | None = None) -> Labeling:
    """Encode without loss. Names are sorted if they can be; `role` names the input in errors."""
    if isinstance(labels, Labeling):
        return labels
    if type(labels) is np.ndarray and labels.ndim == 1:
        return _from_array(labels, role, threads)
    if hasattr(type(labels), "obsm") or label_advice.is_query(labels) or is_graph(labels):
        raise label_advice.not_a_labeling(labels, role)
    labels = in_memory(labels, role)
    if is_array(labels) and len((labels := as_column(labels)).shape) != 1:
        raise label_advice.too_many_axes(labels, role)
    if isinstance(labels, np.ma.MaskedArray):
        present = ~np.ma.getmaskarray(labels)
        return _spread(_from_array(labels.data[present], role, threads), present)
    match library_of(labels):
        case "pandas":
            return _from_pandas(labels, role, threads)
        case "polars":
            return _from_polars(labels, role, threads)
        case "pyarrow":
            return _from_arrow(labels, role, threads)
    if hasattr(labels, "__array__"):
        return encode(np.asarray(labels), role, threads)
    if isinstance(labels, str | bytes | Mapping | Set) or not isinstance(labels, Iterable):
        raise label_advice.not_a_labeling(labels, role)
    return _from_objects(labels if isinstance(labels, Sequence) else list(labels), role)


def as_column(array: Any) -> Any:
    """A single row or column without its other axes. Any other array stays as it is."""
    shape = tuple(array.shape)
    if len(shape) < 2 or shape.count(1) < len(shape) - 1 or hasattr(type(array), "obsm"):
        return array
    match library_of(array), shape[1] == 1:
        case "pandas", is_column:
            return array.iloc[:, 0] if is_column else array.iloc[0]
        case "polars", is_column:
            return array.to_series() if is_column else np.fromiter(array.row(0), object)
        case "pyarrow", is_column:
            row = (column[0] for column in array.columns)
            return array.column(0) if is_column else np.fromiter(row, object)
    array = array.toarray() if hasattr(array, "toarray") else in_memory(array, "A labeling")
    return (array if np.ma.isMA(array) else np.asarray(array)).reshape(-1)


def is_graph(value: Any) -> bool:
    """Iterating over a graph gives its nodes, which would pass for labels."""
    return hasattr(type(value), "is_directed")


def library_of(value: object) -> str:
    """The package that defines this object's type, found without importing anything."""
    packages = [kind.__module__.partition(".")[0] for kind in type(value).__mro__]
    return "pandas" if "pandas" in packages else packages[0]


def positions_of(names: Array, name: Hashable) -> Array:
    """Where `name` stands among `names`, compared as Python compares them: 1 is not "1"."""
    name = name.item() if isinstance(name, np.number) else name
    if names.dtype.kind in "iu" and not isinstance(name, float):
        return np.flatnonzero(names == name if isinstance(name, int) else [])
    wanted = np.empty((), object)
    wanted[()] = name
    return np.flatnonzero(as_objects(names) == wanted)


def position_of(names: Array, name: Hashable) -> int | None:
    found = positions_of(names, name)
    return int(found[0]) if len(found) else None


def as_objects(names: Array) -> Array:
    """An object array of the same values. NumPy alone would make integers of some dates."""
    if names.dtype.kind in "mM":
        return np.fromiter(names, object, len(names))
    return names.astype(object, copy=False)


def _from_array(values: Array, role: str, threads: int | None) -> Labeling:
    kind = values.dtype.kind
    if kind == "O" and (shared := shared_objects(values)):
        return _rename(shared[0], _from_objects(shared[1].tolist(), role))
    if kind in "OTV":
        return _from_objects(values.tolist(), role)
    if kind in "biu" and len(values):
        low, high = extent(values, threads)
        if high - low < max(len(values), 256) and high < 2**63 - 1:
            return _from_close_integers(values, low, high, threads)
    return _tidy(*factorize(values))


def _from_close_integers(values: Array, low: int, high: int, threads: int | None) -> Labeling:
    """Integers that lie close together are their own codes, but for a shift."""
    if values.dtype.kind == "i" and 0 <= low <= 1:
        return Labeling(values, np.arange(high + 1, dtype=values.dtype), True)
    codes = shifted(values, low, high, threads)
    return Labeling(codes, np.arange(low, high + 1).astype(values.dtype), True)


def _from_objects(items: Sequence[Any], role: str) -> Labeling:
    if texts := number_texts(items):
        distinct = np.fromiter(items, object, len(items))[texts[1]]
        if set(map(type, distinct.tolist())) == {str}:
            return Labeling(texts[0], distinct, True)
    try:
        codes, names = _number(items)
    except TypeError:
        return _from_unhashable(items, role)
    if not set(map(type, names)) <= PLAIN_TYPES:
        values = list(map(by_value, names))
        if any(map(is_array, values)):
            return _from_unhashable(items, role)
        if any(map(is_not, values, names)):
            return _rename(codes, _from_objects(values, role))
    return _tidy(codes, np.fromiter(names, object, len(names)))


def _number(items: Sequence[Any]) -> tuple[Array, list[Any]]:
    numbering: dict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbering.__getitem__, items), np.int64, len(items)), list(numbering)


def _from_unhashable(items: Sequence[Any], role: str) -> Labeling:
    """Arrays of one value each, or nested lists that make a single row or column."""
    if len(items) == 1 and is_array(items[0]) and len(items[0].shape):
        return encode(items[0], role)
    if len(items) == 1 and isinstance(items[0], list):
        row = encode(items[0], role)
        if len(row.names) < len(row) or len(row) == 1:  # without repeats, it may be a group of ids
            return row
    values = [by_value(x[0] if isinstance(x, list) and len(x) == 1 else x) for x in items]
    if any(map(is_array, values)) or not any(map(is_not, values, items)):
        raise label_advice.nested(list(items), role)
    try:
        return _from_objects(values, role)
    except InputError:
        raise label_advice.nested(list(items), role) from None


def _from_pandas(column: Any, role: str, threads: int | None) -> Labeling:
    if isinstance(column.dtype, np.dtype):
        return _from_array(column.to_numpy(), role, threads)
    values = getattr(column, "array", column)
    if hasattr(column.dtype, "pyarrow_dtype") and column.dtype.kind == "O":
        return _from_arrow(values.__arrow_array__(), role, threads)
    if column.dtype.name == "category":
        return _tidy(values.codes, np.asarray(values.categories))
    if getattr(column.dtype, "storage", None) == "python":  # pandas ends such strings at a NUL
        return _from_array(np.asarray(values), role, threads)
    codes, distinct = values.factorize()
    return _rename(codes, encode(np.asarray(distinct), role))


def _from_polars(column: Any, role: str, threads: int | None) -> Labeling:
    import polars as pl

    kind = column.dtype
    if column.null_count():
        return _spread(encode(column.drop_nulls(), role, threads), column.is_not_null().to_numpy())
    if kind.is_float() or (kind.is_integer() and "128" not in str(kind)):
        return _from_array(column.to_numpy(), role, threads)
    if kind.is_nested() or kind == pl.Object or not len(column):
        return _from_objects(column.to_list(), role)
    distinct = column.unique()
    if kind == pl.String:
        codes = column.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).to_numpy()
    else:
        keys = distinct.to_physical()  # for categories, their codes
        codes = column.to_physical().replace_strict(keys, np.arange(len(keys))).to_numpy()
    names = distinct.to_numpy() if kind.is_temporal() else np.array(distinct.to_list(), object)
    return _tidy(codes, names)


def _from_arrow(column: Any, role: str, threads: int | None) -> Labeling:
    import pyarrow as pa

    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return _from_objects(column.to_pylist(), role)
    if pa.types.is_integer(column.type) and not column.null_count:
        return _from_array(column.to_numpy(), role, threads)
    if pa.types.is_dictionary(column.type) and isinstance(column, pa.ChunkedArray):
        # Arrow cannot unite dictionaries that hold nulls.
        values = [chunk.dictionary_decode() for chunk in column.chunks]
        column = pa.chunked_array(values, column.type.value_type)
    coded = column.dictionary_encode()
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.unify_dictionaries().combine_chunks()
    codes = coded.indices.cast(pa.int64()).fill_null(MISSING).to_numpy()
    present = coded.dictionary.is_valid().to_numpy(zero_copy_only=False)
    distinct = coded.dictionary.drop_null().to_numpy(zero_copy_only=False)
    return _rename(codes, _spread(encode(distinct, role), present))


def _spread(labeling: Labeling, present: Array) -> Labeling:
    """Put the labels at the rows where `present` holds; the other rows have none."""
    codes = np.full(len(present), MISSING)
    codes[present] = labeling.codes
    return Labeling(codes, labeling.names)


def _rename(codes: Array, dictionary: Labeling) -> Labeling:
    """Look codes up in a dictionary, which may itself repeat or lack values."""
    return Labeling(np.append(dictionary.codes, MISSING).take(codes), dictionary.names)


def _tidy(codes: Array, names: Array) -> Labeling:
    """Sort the names, and turn those that mean "no label" into `MISSING`."""
    if names.dtype.kind == "O":
        order = _order_of_objects(names.tolist())
    else:
        order = np.argsort(names)
        order = order[(names == names)[order]]  # NaN and NaT differ from themselves
    if len(order) == len(names) and (order[1:] > order[:-1]).all():
        return Labeling(codes, names)
    indexes = np.full(len(names) + 1, MISSING)
    indexes[order] = np.arange(len(order))
    return Labeling(indexes.take(codes), names[order])


def _order_of_objects(names: list[Any]) -> Array:
    present: Sequence[int] = range(len(names))
    if not set(map(type, names)) <= {str, int}:
        present = [index for index in present if not _is_missing(names[index])]
    try:
        order = sorted(present, key=names.__getitem__)
    except TypeError:  # a mixture such as 1 and "a" still gets an order that rows cannot change
        order = sorted(present, key=lambda index: repr(names[index]))
    return np.array(order, np.int64)


def _is_missing(name: Any) -> bool:
    try:
        return name is None or bool(name != name)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself
        return True
