"""Points and distance matrices, as checked NumPy or SciPy CSR arrays."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.distance_matrix import resembles_distances
from clustergauge.inputs.labels import library_of
from clustergauge.inputs.places import in_memory
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.matrices import Matrix, is_sparse, magnitude


@dataclass(frozen=True, eq=False)
class Points:
    """Rows of coordinates, or of distances. `values` may be the user's own: never write to it."""

    values: Matrix
    magnitude: float  # the largest absolute value
    incomplete: Array | None = None  # a mask of the rows that hold a NaN
    precomputed: bool = False
    origin: Array | None = None  # taken off integers that float64 could not hold
    names: tuple[str, ...] | None = None  # of the columns
    like_distances: bool = False  # whether it resembled distances before rows were left out

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def take(self, rows: Array | None) -> "Points":
        if rows is None:
            return self
        values = self.values[rows][:, rows] if self.precomputed else self.values[rows]
        return replace(
            self,
            values=values,
            magnitude=magnitude(values, 1),
            incomplete=None,
            like_distances=self.like_distances or resembles_distances(self.values),
        )

    def as_given(self) -> Matrix:
        """The coordinates, for metrics that depend on where the origin is."""
        return self.values if self.origin is None else self.values + self.origin

    def in_safe_units(self) -> tuple[Matrix, int]:
        """The points, shifted and divided by 2**exponent if their squares would not fit a float."""
        if not self.magnitude or 2.0**-60 < self.magnitude < 2.0**60:
            return self.values, 0
        values = self.values.astype(np.float64)
        if not is_sparse(values):  # a huge constant column must not set the scale
            values[:, values.min(axis=0) == values.max(axis=0)] = 0
        # Aiming high leaves the most room below, for small gaps beside a far outlier.
        exponent = math.frexp(magnitude(values, 1))[1] - 200
        entries = values.data if is_sparse(values) else values
        np.ldexp(entries, -exponent, out=entries)
        return values, exponent


def read_points(X: Any, precomputed: bool = False, threads: int | None = None) -> Points:
    if isinstance(X, Points):
        return X
    X = in_memory(X, "X")
    values = _from_sparse(X) if is_sparse(X) else _from_dense(X)
    if values.ndim != 2 or not values.shape[1]:
        raise InputError(
            f"X must have a row for each point and a column for each feature, but its shape is "
            f"{values.shape}. For a single feature, pass X.reshape(-1, 1)."
        )
    values, origin = (values, None) if precomputed else _as_floats(values)
    largest, incomplete = magnitude(values, threads), None
    if not math.isfinite(largest):
        _refuse_entry(values, np.isinf, "X must be finite")
        if precomputed:
            _refuse_entry(values, np.isnan, "Distances cannot be missing")
        incomplete = np.zeros(values.shape[0], bool)
        incomplete[_find(values, np.isnan)[0]] = True
    if precomputed:
        _check_distances(values)
    return Points(values, largest, incomplete, precomputed, origin, _column_names(X))


def _column_names(X: Any) -> tuple[str, ...] | None:
    library = library_of(X)
    if library not in ("pandas", "polars", "pyarrow") or len(getattr(X, "shape", ())) != 2:
        return None
    return tuple(map(str, X.column_names if library == "pyarrow" else X.columns))


def _from_sparse(X: Any) -> Matrix:
    from scipy.sparse import csr_array

    if X.ndim != 2 or math.prod(X.shape) <= max(sizes.DENSIFIED_ENTRIES, 2 * X.nnz):
        return _from_dense(X.toarray())
    _check_real(X.dtype)
    matrix = csr_array(X, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    return matrix


def _from_dense(X: Any) -> Array:
    if library_of(X) in ("pandas", "polars", "pyarrow") and len(getattr(X, "shape", ())) == 2:
        X = _from_frame(X)
    try:
        values = np.ma.filled(X.astype(float), np.nan) if np.ma.isMA(X) else np.asarray(X)
        if values.dtype.kind == "O":
            values = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"X must be a matrix of numbers, with rows of equal length: {error}"
        ) from None
    _check_real(values.dtype)
    return values


def _from_frame(frame: Any) -> Any:
    import narwhals as nw

    if library_of(frame) == "pandas" and all(
        isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in frame.dtypes
    ):
        return frame.to_numpy()
    columns = []
    for column in nw.from_native(frame, eager_only=True).iter_columns():
        if not (column.dtype.is_numeric() or column.dtype == nw.Boolean):
            raise InputError(
                f'The column "{column.name}" of X holds {column.dtype}, not numbers. '
                "Pass only the feature columns."
            )
        exact = column.dtype.is_numeric() and not column.null_count()
        columns.append((column if exact else column.cast(nw.Float64)).to_numpy())
    return np.column_stack(columns) if columns else np.empty((len(frame), 0))


def _check_real(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biuf":
        raise InputError(f"X must hold real numbers, but its type is {dtype}.")


def _as_floats(values: Matrix) -> tuple[Matrix, Array | None]:
    if values.dtype in (np.float32, np.float64):
        return values, None
    if values.dtype.kind in "iu" and magnitude(values, 1) >= 2**53:
        origin = values.min(axis=0)
        return (values - origin).astype(np.uint64).astype(np.float64), origin.astype(np.float64)
    return values.astype(np.float64), None


def _check_distances(matrix: Matrix) -> None:
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f'With metric="precomputed", X must be square, but its shape is {matrix.shape}.'
        )
    if matrix.size and matrix.min() < 0:
        _refuse_entry(matrix, lambda entries: entries < 0, "Distances cannot be negative")
    allowed = 100 * np.finfo(matrix.dtype).eps if matrix.dtype.kind == "f" else 0
    if len(rows := np.flatnonzero(matrix.diagonal() > allowed)):
        raise InputError(
            f"A point's distance to itself must be 0, but X[{rows[0]}, {rows[0]}] is "
            f"{matrix[rows[0], rows[0]]}. Is X a similarity matrix? If not, zero its diagonal."
        )


def _find(matrix: Matrix, test: Any) -> tuple[Array, ...]:
    if not is_sparse(matrix):
        return np.nonzero(test(matrix))
    entries = matrix.tocoo()
    return entries.row[test(entries.data)], entries.col[test(entries.data)]


def _refuse_entry(matrix: Matrix, is_wrong: Any, rule: str) -> None:
    rows, columns = _find(matrix, is_wrong)
    if len(rows):
        row, column = rows[0], columns[0]
        raise InputError(f"{rule}, but row {row}, column {column} holds {matrix[row, column]}.")
