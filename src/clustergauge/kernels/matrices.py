"""Small operations that work alike on dense and on sparse rows."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.payback import pays
from clustergauge.kernels.pool import in_order, spans

Matrix: TypeAlias = Any
"""A two-dimensional NumPy array or SciPy CSR array."""


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def dense(matrix: Matrix) -> Array:
    return matrix.toarray() if is_sparse(matrix) else matrix  # type: ignore[no-any-return]


def take_rows(matrix: Matrix, rows: Array | slice) -> Matrix:
    """For short dense rows, `take` is several times as fast as indexing."""
    is_packed = not is_sparse(matrix) and matrix.flags.c_contiguous  # or it would copy them all
    has_numbers = isinstance(rows, np.ndarray) and rows.dtype != bool
    return matrix.take(rows, axis=0) if is_packed and has_numbers else matrix[rows]


def stacked(parts: Sequence[Matrix]) -> Matrix:
    if not is_sparse(parts[0]):
        return np.concatenate(parts)
    from scipy.sparse import vstack

    return vstack(parts, format="csr")


def without_empty_columns(matrix: Matrix) -> tuple[Matrix, Array]:
    """Of a CSR array, and the numbers of the columns that stay. At least one does."""
    used, columns = np.unique(matrix.indices, return_inverse=True)
    used = used if len(used) else np.zeros(1, int)
    entries = matrix.data, columns.astype(matrix.indices.dtype), matrix.indptr
    return type(matrix)(entries, (matrix.shape[0], len(used))), used


def as_kernel_input(array: Array, dtype: Any = None) -> Array:
    """A read-only, C-ordered view or copy, since Numba compiles anew for each kind of array."""
    view = np.ascontiguousarray(array, dtype)
    view = view.view() if view.flags.aligned else view.copy()
    view.flags.writeable = False
    return view


def as_kernel_codes(codes: Array) -> Array:
    """As one of two integer types, so that the usual labels need no copy."""
    return as_kernel_input(codes, np.int64 if codes.itemsize == 8 else np.int32)


def row_width(matrix: Matrix) -> int:
    """The mean number of stored entries in a row, at least 1."""
    return max(int(matrix.size) // max(int(matrix.shape[0]), 1), 1)


def row_spans(matrix: Matrix, results_per_row: int = 0) -> list[slice]:
    """Runs of rows that are each a task's worth."""
    cost = row_width(matrix) + 8 * results_per_row
    return spans(matrix.shape[0], sizes.TASK_COORDINATES // cost)


def spaced_rows(n: int, count: int) -> Array:
    """Up to `count` of n row numbers, one from each stretch, at offsets that follow no cycle."""
    if n <= count:
        return np.arange(n)
    steps = np.arange(count)
    return steps * n // count + (steps * 0.618034 % 1 * (n // count)).astype(np.int64)


def find_entries(matrix: Matrix, test: Callable[[Array], Array]) -> tuple[Array, ...]:
    """The rows and columns of the stored entries that pass a test."""
    if not is_sparse(matrix):
        return np.nonzero(test(matrix))
    entries = matrix.tocoo()
    passed = test(entries.data)
    return entries.row[passed], entries.col[passed]


def squared_norms(matrix: Matrix) -> Array:
    norms: Array = (
        matrix.multiply(matrix).sum(axis=1)
        if is_sparse(matrix)
        else np.einsum("ij,ij->i", matrix, matrix)
    )
    return norms


def magnitude(matrix: Matrix, threads: int | None) -> float:
    """The largest absolute value; NaN if there is a NaN."""
    entries = matrix.data[:, None] if is_sparse(matrix) else matrix
    entries = entries.T if entries.flags.f_contiguous and entries.shape[1] > 1 else entries
    if 0 < entries.size <= min(sizes.CACHED_ENTRIES, sizes.COMPILED_COORDINATES - 1):
        return max(abs(float(entries.max())), abs(float(entries.min())))

    compiled = (
        entries.dtype in (np.float32, np.float64) and entries.size >= sizes.COMPILED_COORDINATES
    )
    compiled = compiled and pays("largest_bits", 6e-10 * entries.size)

    def largest(rows: slice) -> float:
        if compiled:
            return _compiled_magnitude(entries[rows])
        # Short runs stay in the cache between the two reductions.
        runs = np.array_split(entries[rows], max(entries[rows].size // sizes.CACHED_ENTRIES, 1))
        ends = [(float(run.min()), float(run.max())) for run in runs if run.size]
        return float(np.abs(ends).max(initial=0))

    return float(np.max([0, *in_order(largest, row_spans(entries), threads)]))


def _compiled_magnitude(values: Array) -> float:
    from clustergauge.kernels.compiled_magnitude import largest_bits

    bits = as_kernel_input(values).reshape(-1).view(f"i{values.itemsize}")
    largest = largest_bits(bits, bits.dtype.type(np.iinfo(bits.dtype).max))
    return float(np.array(largest, bits.dtype).view(values.dtype))
