"""What a matrix of distances must be like."""

import math
from collections.abc import Callable

import numpy as np

from clustergauge.errors import InputError
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import Matrix, dense, find_entries, is_sparse, spaced_rows
from clustergauge.messages import Either, Message, Option

_SAMPLED_ROWS = 32
_X = Either("X", "the matrix")
_MUST_BE_SQUARE = Message("With ", Option("metric", "precomputed"), ", ", _X, " must be square, ")


def from_condensed(distances: Array) -> Array:
    """The square matrix of a flat list of distances, in the order of SciPy's `pdist`."""
    from scipy.spatial.distance import squareform

    n = math.isqrt(2 * len(distances)) + 1
    if n * (n - 1) // 2 != len(distances) or not len(distances):
        raise InputError(
            _MUST_BE_SQUARE,
            f"or list the n(n - 1)/2 pairs of n "
            f"points as SciPy's pdist does, but its shape is {distances.shape}.",
        )
    return np.asarray(squareform(distances))


def check_distances(matrix: Matrix, largest: float) -> None:
    """`largest` is the largest absolute entry, or NaN if one is missing."""
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            _MUST_BE_SQUARE,
            f"but its shape is {matrix.shape}. "
            "It needs the distances between all pairs of points, not only between neighbors.",
        )
    if not matrix.shape[0]:
        return
    _check_both_triangles(matrix)
    if math.isnan(largest):
        refuse_entry(matrix, np.isnan, "Distances cannot be missing")
    rounding = rounding_near_zero(largest)
    if matrix.min() < -rounding:
        refuse_entry(matrix, lambda entries: entries < -rounding, "Distances cannot be negative")
    if len(rows := np.flatnonzero(matrix.diagonal() > max(rounding, 1e-14))):
        raise InputError(
            "A point's distance to itself must be 0, but ",
            Either(f"X[{rows[0]}, {rows[0]}]", f"that of row {rows[0] + 1}"),
            f" is {matrix[rows[0], rows[0]]}. Is it a similarity matrix? If not, zero its "
            "diagonal.",
        )
    if largest and _omits_far_pairs(matrix):
        raise InputError(
            Either("X", "The matrix"),
            " looks like a graph of near neighbors: it holds 0 for pairs of points that its "
            "other entries show to be apart, so they would be scored as the same point. Pass the "
            "distances between all pairs, or the points themselves with their metric.",
        )


def relates_rows(matrix: Matrix) -> bool:
    """Whether it looks like distances, similarities or a graph. Judged from a few rows.

    Features have no reason to be symmetric, or to have a constant diagonal.
    """
    n = matrix.shape[0]
    if matrix.shape != (n, n) or n < 3:
        return False
    rows, diagonal = spaced_rows(n, _SAMPLED_ROWS), matrix.diagonal().astype(np.float64)
    across, down = matrix[rows].astype(np.float64), matrix[:, rows].T.astype(np.float64)
    rounding = 1e-5 * abs(across).max()
    entries = (abs(across) > rounding).sum() - np.count_nonzero(abs(diagonal[rows]) > rounding)
    if not entries or across.min() == across.max():
        return False
    has_even_diagonal = np.ptp(diagonal) <= rounding
    if abs(across - down).max() <= rounding:
        return bool(n >= 5 or has_even_diagonal)
    if n >= 5 and 2 * entries > n * len(rows):  # its columns may be in another order than its rows
        by_column, by_row = (np.sort(matrix.sum(axis=axis, dtype=np.float64)) for axis in (0, 1))
        if np.ptp(by_row) > rounding and np.allclose(by_column, by_row, 1e-6, 0):
            return True
    return bool(has_even_diagonal and n >= 10 and entries >= 2 * len(rows))


def rounding_near_zero(largest: float) -> float:
    """How far from 0 a true 0 can come out, as when float32 takes a similarity from 1."""
    return min(1e-5 * max(largest, 1), 1e-3 * largest)


def refuse_entry(matrix: Matrix, is_wrong: Callable[[Array], Array], rule: str) -> None:
    rows, columns = find_entries(matrix, is_wrong)
    if len(rows):
        row, column = rows[0], columns[0]
        raise InputError(f"{rule}, but row {row}, column {column} holds {matrix[row, column]}.")


def _part(matrix: Matrix, rows: Array, columns: Array) -> Array:
    return dense(matrix[np.ix_(rows, columns)]).astype(np.float64)


def _check_both_triangles(matrix: Matrix) -> None:
    if is_sparse(matrix):
        rows, columns = find_entries(matrix, lambda entries: np.abs(entries) > 0)
        lower, upper = bool((rows > columns).any()), bool((rows < columns).any())
    else:
        # A full matrix ends each search at its first row.
        lower, upper = (
            any((np.abs(side[row + 1 :, row]) > 0).any() for row in range(len(side)))
            for side in (matrix, matrix.T)
        )
    if lower != upper:
        whole = "X + X.T"
        if not is_sparse(matrix) and np.isnan(matrix).any():
            whole = "np.nan_to_num(X) + np.nan_to_num(X).T"
        raise InputError(
            Either("X", "The file"),
            f" holds only the {'lower' if lower else 'upper'} triangle of a distance "
            "matrix. Fill in the other",
            Either(f": pass {whole}.", " with the same distances, mirrored."),
        )


def _omits_far_pairs(matrix: Matrix) -> bool:
    """Two points at distance 0 should each be as far as the other from every third point."""
    rows = spaced_rows(matrix.shape[0], _SAMPLED_ROWS)
    if not matrix[rows].max() > 0:
        rows = np.union1d(rows, dense(matrix.max(axis=1)).argmax())
    pairs = _part(matrix, rows, rows)
    zero = pairs <= 0
    np.fill_diagonal(zero, False)
    if not zero.any():
        return False
    part = _part(matrix, rows, np.union1d(rows, matrix[rows].argmax(axis=1)))
    part /= part.max()
    unlike, farthest = np.abs(part[:, None] - part), part.max(axis=1)
    false_zero = zero & (unlike.max(axis=2) > 0.5 * np.maximum.outer(farthest, farthest))
    listed = ~zero & ~np.eye(len(rows), dtype=bool)
    if false_zero.sum() > 0.5 * listed.sum():
        return True
    if false_zero.sum() <= 0.01 * listed.sum():
        return False
    # Dissimilarities that are no metric have such zeros too, but their near pairs differ as much.
    near = listed & (pairs <= np.quantile(pairs[listed], 0.25))
    return bool(unlike[false_zero].mean() > 1.5 * unlike[near].mean())
