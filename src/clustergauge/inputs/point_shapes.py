"""The containers that people hold points in, as one NumPy or SciPy CSR array of numbers."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import in_memory
from clustergauge.inputs.labels import library_of
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.matrices import Matrix, is_sparse
from clustergauge.messages import Either

_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")
MOST_EMPTY_ROWS = 5_000_000
_NUMBER_OBJECTS = ("integer", "integer-na", "floating", "mixed-integer-float")


class Numbers(NamedTuple):
    values: Matrix
    exact_column: Callable[[int], Array] | None = None  # if `values` may have rounded integers
    names: tuple[str, ...] | None = None


class ColumnNumbers(Sequence[str]):
    """The names "1", "2" and so on, which are made when asked for: there can be a billion."""

    def __init__(self, width: int) -> None:
        self._numbers = range(1, width + 1)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        found = self._numbers[index]
        return list(map(str, found)) if isinstance(found, range) else str(found)


def read_numbers(X: Any) -> Numbers:
    """A matrix, or a flat list of numbers."""
    X = in_memory(X, "X")
    if is_frame(X):
        return _from_frame(X)
    if is_sparse(X):
        return _from_sparse(X)
    _check_container(X)
    if np.ma.isMA(X) and X.dtype.kind in "biufO":
        return Numbers(
            as_floats(X).filled(np.nan), lambda column: X[:, column].astype(object).filled(np.nan)
        )
    if not isinstance(X, list | tuple):
        X = np.asarray(X)
        if X.dtype.kind != "O" or X.ndim != 1:
            return _from_array(X)
    return _from_rows(X)


def _check_container(X: Any) -> None:
    """NumPy would walk through anything that has a length, which can take hours."""
    kind = type(X)
    if hasattr(kind, "obsm"):
        advice = 'Pass the embedding that was clustered, such as X.obsm["X_pca"], or else X.X.'
    elif isinstance(X, Mapping):
        advice = (
            "If it maps ids to points, pass list(X.values()), with the labels in the same order. "
            "If it maps names to columns, pass pandas.DataFrame(X)."
        )
    elif isinstance(X, str | bytes) or hasattr(kind, "__fspath__"):
        advice = "Load the file first, or give it to the clustergauge command."
    elif hasattr(kind, "collect"):
        advice = "Pass X.collect()."
    elif isinstance(X, Sequence) or _is_array(X):
        return
    elif isinstance(X, set | frozenset):
        advice = "Pass a list of the points, in the order of the labels."
    elif hasattr(kind, "__iter__"):
        advice = "If it yields points, pass list(X); if batches of them, np.concatenate(list(X))."
    else:
        advice = "Pass an array or a data frame."
    raise InputError(f"X must have a row for each point, but its type is {kind.__name__}. {advice}")


def _is_array(value: Any) -> bool:
    return hasattr(type(value), "__array__") or hasattr(type(value), "__array_interface__")


def _from_array(array: Array) -> Numbers:
    if array.ndim > 2:
        raise InputError(
            f"X must have a row for each point and a column for each feature, but its shape is "
            f"{array.shape}. If each X[i] is one point, such as an image, pass "
            "X.reshape(len(X), -1). If the last axis holds the features of pixels, or of "
            "batches of points, pass X.reshape(-1, X.shape[-1])."
        )
    _check_real(array.dtype, "biufO")
    values = as_floats(array) if array.dtype.kind == "O" else array
    return Numbers(values, None if array.dtype.kind == "f" else lambda column: array[:, column])


def _from_rows(rows: Any) -> Numbers:
    """From a list, or a column of objects, in which a whole point may be missing."""
    first = next((row for row in rows if not is_gap(row)), None)
    if first is None or np.isscalar(first) or hasattr(first, "as_integer_ratio"):
        return _from_array(_stacked(rows))
    _check_first_point(first)
    if hasattr(first, "detach"):
        rows = [in_memory(row, "A row of X") for row in rows]
    if not hasattr(first, "__len__") or getattr(first, "ndim", 1) == 0:
        return _from_array(_stacked(rows))
    rows = [np.full(len(first), np.nan, np.float32) if is_gap(row) else row for row in rows]
    if any(map(np.ma.isMA, rows)):
        rows = [as_floats(row).filled(np.nan) if np.ma.isMA(row) else row for row in rows]
    if library_of(first) == "pandas":
        _check_same_features(rows)
    objects = cache(lambda: np.array(rows, object))
    return Numbers(_from_array(_stacked(rows)).values, lambda column: objects()[:, column])


def is_gap(row: Any) -> bool:
    return row is None or (isinstance(row, float) and row != row) or type(row).__name__ == "NAType"


def _check_first_point(point: Any) -> None:
    if is_sparse(point):
        raise InputError("X is a list of sparse matrices. Pass scipy.sparse.vstack(X).")
    if isinstance(point, Mapping):
        raise InputError("Each row of X is a mapping. Pass pandas.DataFrame(list(X)).")
    if hasattr(type(point), "obsm"):
        raise InputError('X is a list of AnnData. Pass one matrix, such as an .obsm["X_pca"].')
    if not hasattr(point, "__len__"):
        return
    if not (isinstance(point, Sequence) or _is_array(point)):
        raise InputError(f"Each row of X must be a vector, but one is a {type(point).__name__}.")
    nested = (
        isinstance(point, Sequence) and point and isinstance(point[0], list | tuple | np.ndarray)
    )
    if len(getattr(point, "shape", ())) > 1 or (nested and np.ndim(point[0])):
        raise InputError(
            "X holds matrices, where each point must be a vector. If they are batches of points, "
            "pass np.concatenate(list(X)). If each is one point, such as an image, pass "
            "[np.ravel(point) for point in X]."
        )


def _check_same_features(rows: list[Any]) -> None:
    first, *others = (row.index for row in rows if hasattr(row, "iloc"))
    if not all(map(first.equals, others)):
        raise InputError(
            "The rows of X are Series with different indexes. To match their features by name, "
            "pass pandas.DataFrame(list(X))."
        )


def _stacked(rows: Any) -> Array:
    try:
        return np.asarray(rows)
    except (TypeError, ValueError) as error:
        lengths = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
        odd = next((row for row, length in enumerate(lengths) if length != lengths[0]), None)
        cause = error if odd is None else f"row 0 has {lengths[0]}, row {odd} has {lengths[odd]}."
        raise InputError(
            f"X must be a matrix of numbers, with rows of equal length: {cause}"
        ) from None


def as_floats(array: Any) -> Any:
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"X must be a matrix of numbers that floats can hold: {error}") from None


def check_height(matrix: Any, name: str) -> None:
    """Each row takes memory, though a list of entries can claim any number of rows for nothing."""
    if matrix.ndim == 2 and matrix.format == "csr":
        return
    rows = matrix.shape[0] if matrix.ndim == 2 else math.prod(matrix.shape)
    if rows > MOST_EMPTY_ROWS + 2 * matrix.nnz:
        raise InputError(
            f"{name} has the shape {matrix.shape}, and only {matrix.nnz:,} entries. The limit is "
            f"{MOST_EMPTY_ROWS:,} rows, and 2 more for each entry. Number the rows without gaps. "
            "If the empty rows are meant, ",
            Either("pass its .tocsr().", "save it as an .npz file in the CSR format."),
            code="empty_rows",
        )


def _from_sparse(X: Any) -> Numbers:
    from scipy.sparse import csr_array

    check_height(X, "X")
    if X.ndim != 2 or math.prod(X.shape) <= max(sizes.DENSIFIED_ENTRIES, 2 * X.nnz):
        return _from_array(X.toarray())
    _check_real(X.dtype)
    matrix = csr_array(X, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    if X.dtype.kind == "f":
        return Numbers(matrix)
    exact = cache(lambda: csr_array(X))
    return Numbers(matrix, lambda column: exact()[:, column : column + 1].toarray().ravel())


def is_frame(X: Any) -> bool:
    return library_of(X) in _FRAME_LIBRARIES and hasattr(X, "shape") and hasattr(X, "columns")


def frame_columns(frame: Any) -> tuple[list[Any], tuple[str, ...]]:
    """The columns, each as its library's own type, and their names."""
    if library_of(frame) == "pandas":
        return [column for _, column in frame.items()], tuple(map(str, frame.columns))
    if library_of(frame) == "polars":
        return frame.get_columns(), tuple(frame.columns)
    import pyarrow as pa

    return pa.table(frame).columns, tuple(frame.column_names)


def numbers_in(column: Any) -> Array:
    """The numbers in a column from `frame_columns`."""
    import narwhals as nw

    if library_of(column) == "pandas":
        return _numbers_in_pandas(column)
    return _numbers_in_narwhals(nw.from_native(column, series_only=True))


def _from_frame(frame: Any) -> Numbers:
    library = library_of(frame)
    names = tuple(map(str, frame.column_names if library == "pyarrow" else frame.columns))
    if library == "pyarrow":
        import pyarrow as pa

        frame = pa.table(frame)  # Narwhals takes no record batch
    if len(names) == 1:
        column = frame.iloc[:, 0] if library == "pandas" else frame[names[0]]
        if holds_vectors(column):
            return read_numbers(column)
    if library != "pandas":
        import narwhals as nw

        columns = list(
            map(_numbers_in_narwhals, nw.from_native(frame, eager_only=True).iter_columns())
        )
    elif all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in frame.dtypes):
        return Numbers(frame.to_numpy(), lambda column: frame.iloc[:, column].to_numpy(), names)
    elif math.prod(frame.shape) > sizes.DENSIFIED_ENTRIES and any(
        hasattr(kind, "fill_value") for kind in frame.dtypes
    ):
        values = _from_sparse(_sparse_columns(frame)).values
        return Numbers(values, lambda column: _numbers_in_pandas(frame.iloc[:, column]), names)
    else:
        columns = [_numbers_in_pandas(column) for _, column in frame.items()]
    floats = [as_floats(column) if column.dtype.kind == "O" else column for column in columns]
    values = np.column_stack(floats) if columns else np.empty((len(frame), 0))
    return Numbers(values, columns.__getitem__, names)


def _sparse_columns(frame: Any) -> Matrix:
    from scipy.sparse import csc_array

    rows, entries = [], []
    for _, column in frame.items():
        if hasattr(column.dtype, "fill_value") and _is_zero(column.dtype.fill_value):
            _check_real(column.dtype.subtype)
            rows.append(column.array.sp_index.to_int_index().indices)
            entries.append(column.array.sp_values)
            continue
        if hasattr(column.dtype, "fill_value") and column.array.density < 0.5 and column.hasnans:
            raise InputError(
                f'The sparse column "{column.name}" of X is mostly missing: its fill value is '
                f"{column.dtype.fill_value}. If its gaps stand for 0, pass X.fillna(0)."
            )
        numbers = as_floats(_numbers_in_pandas(column))
        rows.append(np.flatnonzero(numbers))
        entries.append(numbers[rows[-1]])
    starts = np.cumsum([0, *map(len, rows)])
    return csc_array(
        (np.concatenate(entries, dtype=float), np.concatenate(rows), starts), frame.shape
    )


def _is_zero(value: Any) -> bool:
    return not is_gap(value) and bool(value == 0)


def _numbers_in_pandas(column: Any) -> Array:
    import narwhals as nw
    from pandas.api.types import infer_dtype

    if hasattr(column.dtype, "fill_value"):
        column = column.sparse.to_dense()
    if column.dtype == object and infer_dtype(column) in _NUMBER_OBJECTS:
        return np.asarray(column.to_numpy(na_value=np.nan))
    return _numbers_in_narwhals(nw.from_native(column, series_only=True))


def _numbers_in_narwhals(column: Any) -> Array:
    """The numbers of a Narwhals column: as objects, if floats would round its integers."""
    import narwhals as nw

    if not (column.dtype.is_numeric() or column.dtype == nw.Boolean):
        advice = "Pass only the feature columns."
        if holds_vectors(column.to_native()):
            advice = f"If its vectors are the points, pass X[{column.name!r}]."
        raise InputError(
            f'The column "{column.name}" of X holds {column.dtype}, not numbers. {advice}'
        )
    plain = column.dtype.is_numeric() and column.dtype not in (nw.Int128, nw.UInt128)
    if plain and not column.null_count():
        return np.asarray(column.to_numpy())
    if column.dtype.is_integer() and max(map(abs, _ends(column))) >= 2**53:
        return np.array([np.nan if is_gap(each) else each for each in column.to_list()], object)
    return np.asarray(column.cast(nw.Float64).to_numpy())


def _ends(column: Any) -> list[int]:
    present = column.drop_nulls()
    return [int(present.min()), int(present.max())] if len(present) else [0]


def holds_vectors(column: Any) -> bool:
    start = column.iloc[:100] if library_of(column) == "pandas" else column[:100]
    start = np.asarray(start)
    return start.ndim > 1 or any(isinstance(row, list | tuple) or np.ndim(row) for row in start)


def _check_real(dtype: np.dtype[Any], kinds: str = "biuf") -> None:
    if dtype.kind not in kinds:
        advice = " Pass pandas.DataFrame(X), with only the feature columns." if dtype.names else ""
        raise InputError(f"X must hold real numbers, but its type is {dtype}.{advice}")
