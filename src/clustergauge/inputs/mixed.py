"""Tables with text and categories among their numbers, for the metrics `gower` and `hamming`.

They become one matrix of floats, in which each category is a code and each gap is NaN.

A caller that already has such a matrix passes `with_categories(matrix, columns, names)` as X to
any measure or verb. Codes may be any numbers, equal where the categories are. Columns of numbers
are left unscaled, since their ranges come from the rows that are scored.
"""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.labels import encode, library_of
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.point_shapes import (
    Numbers,
    as_floats,
    frame_columns,
    holds_vectors,
    is_frame,
    is_gap,
    numbers_in,
)
from clustergauge.inputs.points import Points, checked_points, read_points
from clustergauge.kernels import Array
from clustergauge.messages import Message, Option

_NUMBERS = Real | Decimal | np.bool_
_TIMES = dt.date | dt.timedelta | np.datetime64 | np.timedelta64
_GOWER = Message(Option("metric", "gower"), " to the silhouette, or another measure with a metric.")


def with_categories(X: Any, columns: Iterable[int], names: Sequence[str] | None = None) -> Points:
    """Points in which the columns at these positions hold the codes of categories."""
    points = read_points(X)
    mask = np.isin(np.arange(points.values.shape[1]), coded) if (coded := list(columns)) else None
    return replace(points, categorical=mask, names=points.names if names is None else names)


def read_features(X: Any, metric: Metric | None, threads: int | None) -> Points:
    """X as the metric takes it. None is for a caller that offers no choice of metric."""
    if metric is not None and metric.takes_categories:
        mixed = _read_mixed(X, metric.name, threads)
        return read_points(X, False, threads) if mixed is None else mixed
    precomputed = metric is not None and metric.name == "precomputed"
    try:
        points = read_points(X, precomputed, threads)
    except InputError as error:
        if metric is None or precomputed or not _suits_gower(X):
            raise
        cause = error.args[0] + ("" if str(error).endswith(".") else ".")
        raise InputError(cause, " To score text and categories too, pass ", _GOWER) from None
    if points.categorical is not None:
        raise InputError("X has columns that are not numbers. Leave them out, or pass ", _GOWER)
    return points


def _suits_gower(X: Any) -> bool:
    try:
        points = _read_mixed(X, "gower", 1)
    except InputError:
        return False
    return points is not None and points.categorical is not None


class _Column(NamedTuple):
    numbers: Array  # as objects, if floats would round them
    kind: str = "number"  # or "category", "time", or "text" that reads as numbers


def _read_mixed(X: Any, metric: str, threads: int | None) -> Points | None:
    """None if X can only hold numbers."""
    if (table := _columns_of(X)) is None:
        return None
    natives, names = table
    values = np.empty((len(natives[0]), len(natives)), order="F")
    exact, kinds = [], []
    for index, native in enumerate(natives):
        title = f'The column "{names[index]}" of X' if names else f"Column {index} of X"
        numbers, kind = _read_column(native, title, metric, typed=names is not None)
        values[:, index] = as_floats(numbers) if numbers.dtype.kind == "O" else numbers
        exact.append(numbers if kind in ("number", "time") else values[:, index])
        kinds.append(kind)
    return replace(
        checked_points(Numbers(values, exact.__getitem__, names), False, threads),
        categorical=None if set(kinds) == {"number"} else np.isin(kinds, ("category", "text")),
        numbers_as_text=kinds.index("text") if "text" in kinds else None,
    )


def _columns_of(X: Any) -> tuple[list[Any], tuple[str, ...] | None] | None:
    if is_frame(X):
        columns, names = frame_columns(X)
        if len(columns) == 1 and holds_vectors(columns[0]):
            return _columns_of(columns[0])
        return None if all(map(_is_numeric, columns)) else (columns, names)
    is_column = library_of(X) in ("pandas", "polars", "pyarrow") and hasattr(X, "__array__")
    if is_column or isinstance(X, np.matrix):
        X = np.asarray(X)
    if isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
        return [X[name] for name in X.dtype.names], X.dtype.names
    if isinstance(X, np.ndarray) and (X.dtype.kind not in "OSUTMm" or X.ndim not in (1, 2)):
        return None
    if isinstance(X, np.ndarray) and X.ndim == 2:
        return (list(X.T), None) if X.size else None
    return _columns_of_rows(list(X)) if isinstance(X, list | tuple | np.ndarray) else None


def _columns_of_rows(rows: list[Any]) -> tuple[list[Any], None] | None:
    """A whole row may be missing."""
    present = [row for row in rows if not is_gap(row)]
    if present and isinstance(present[0], str | bytes):
        raise InputError(
            "X must have a row for each point and a column for each feature, but it is a single "
            "column of text. For a single feature, pass [[value] for value in X]."
        )
    if not all(isinstance(row, list | tuple) or np.ndim(row) == 1 for row in present):
        return None
    if all(getattr(row, "dtype", np.dtype(object)).kind in "biuf" for row in present):
        return None
    if any(hasattr(row, "iloc") for row in present):
        raise InputError("The rows of X are Series. Pass pandas.DataFrame(list(X)).")
    width = len(present[0])
    rows = [[None] * width if is_gap(row) else row for row in rows]
    if (odd := next((i for i, row in enumerate(rows) if len(row) != width), None)) is not None:
        raise InputError(
            f"X must have rows of equal length: the first has {width}, row {odd} has "
            f"{len(rows[odd])}."
        )
    columns = [np.fromiter(column, object, len(rows)) for column in zip(*rows, strict=True)]
    return (columns, None) if columns else None


def _is_numeric(column: Any) -> bool:
    import narwhals as nw

    if isinstance(column, np.ndarray) or (
        library_of(column) == "pandas" and column.dtype.kind in "biuf"
    ):
        return column.dtype.kind in "biuf"
    kind = nw.from_native(column, series_only=True).dtype
    return bool(kind.is_numeric() or kind == nw.Boolean)


def _holds_plain_numbers(column: Any) -> bool:
    """As objects, which are then read far sooner than by sorting them into categories."""
    is_objects = isinstance(kind := getattr(column, "dtype", None), np.dtype) and kind.kind == "O"
    return is_objects and not np.ma.isMA(column) and all(type(x) in (int, float) for x in column)


def _is_declared_category(column: Any) -> bool:
    import narwhals as nw

    if isinstance(column, np.ndarray):
        return False
    return nw.from_native(column, series_only=True).dtype in (nw.Categorical, nw.Enum)


def _read_column(column: Any, title: str, metric: str, typed: bool) -> _Column:
    """It is `typed` if it need not share its type with the other columns."""
    if _is_numeric(column) and not np.ma.isMA(column):
        return _Column(column if isinstance(column, np.ndarray) else numbers_in(column))
    if _holds_plain_numbers(column):
        return _Column(np.asarray(column))
    if holds_vectors(column):
        raise InputError(
            f"{title} holds several values in a row. Give each feature a column of its own."
        )
    labeling = encode(column, title)
    codes, names = labeling.codes, labeling.names
    categories = np.where(codes < 0, np.nan, codes)
    if _is_declared_category(column):
        return _Column(categories, "category")
    types = set(map(type, names)) if names.dtype.kind == "O" else {names.dtype.type}
    times = {each for each in types if issubclass(each, _TIMES)}
    numbers = {each for each in types - times if issubclass(each, _NUMBERS)}
    if numbers == types:
        return _Column(_looked_up(names, codes))
    if metric == "hamming":
        return _Column(categories, "category")
    if times == types:
        return _Column(_looked_up(_ticks(names, title), codes), "time")
    if names.dtype.kind == "T" or all(issubclass(each, str | bytes) for each in types):
        from_array = not typed and column.dtype.kind != "O"
        return _Column(categories, _kind_of_text(names, title, from_array))
    if not (numbers or times) and all(map(_is_named_constant, types)):
        return _Column(categories, "category")
    raise InputError(
        f"{title} holds {' and '.join(sorted(each.__name__ for each in types))}, so it could be "
        "measured by size or matched as categories. Make all its values numbers, or all text. "
        "Write a missing value as None."
    )


def _is_named_constant(kind: type) -> bool:
    from enum import Enum
    from uuid import UUID

    return issubclass(kind, Enum | UUID)


def _looked_up(numbers: Array, codes: Array) -> Array:
    if codes.min(initial=0) >= 0:
        return numbers[codes]
    return np.append(numbers.astype(object), np.nan)[codes]


def _ticks(times: Array, title: str) -> Array:
    """Dates or durations as integers, in some unit. Gower's distance does not depend on it."""
    if times.dtype.kind == "O":
        zoned = {getattr(each, "tzinfo", None) is not None for each in times}
        scalars = list(map(_numpy_time, times))
        if len(zoned) > 1 or len(set(map(type, scalars))) > 1:
            raise InputError(
                f"{title} mixes dates with durations, or times that have a zone with times that "
                "have none. Convert them all to one kind."
            )
        times = np.array(scalars)
    if times.dtype.kind == "M" and np.datetime_data(times.dtype)[0] in ("Y", "M"):
        times = times.astype("datetime64[D]")
    return times.astype(np.int64)


def _numpy_time(time: Any) -> Any:
    if hasattr(time, "to_numpy"):  # pandas' own, which may have nanoseconds
        return time.to_numpy()
    if getattr(time, "tzinfo", None) is not None:
        return np.datetime64(time.replace(tzinfo=None) - time.utcoffset())
    is_duration = isinstance(time, dt.timedelta | np.timedelta64)
    return np.timedelta64(time) if is_duration else np.datetime64(time)


def _kind_of_text(names: Array, title: str, from_array: bool) -> str:
    some = names[:: len(names) // 200 + 1].tolist()
    numbers = [number for number in map(_as_number, some) if number is not None]
    if from_array and len(numbers) == len(some):  # NumPy makes text of numbers that stand by text
        raise InputError(
            f"{title} holds numbers written as text, such as {some[0]!r}. If they are amounts, "
            "pass a data frame, or np.array(rows, dtype=object). If every column holds "
            "categories, pass ",
            Option("metric", "hamming"),
            ".",
        )
    amounts = len(numbers) > 20 or any(number % 1 > 0 for number in numbers)
    return "text" if amounts and len(numbers) >= 0.7 * len(some) else "category"


def _as_number(text: str | bytes) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
