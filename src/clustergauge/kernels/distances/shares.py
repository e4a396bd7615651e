"""Sums over pairs of rows of their distance ½‖u - v‖₁, for rows of shares."""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import run_starts
from clustergauge.kernels.distances.blocks import sparse_manhattan
from clustergauge.kernels.matrices import Matrix, is_sparse
from clustergauge.kernels.pool import in_order, spans

_PAIRS_AT_ONCE = 1 << 20


def sum_distances(
    shares: Matrix, codes: Array, copies: Array | None, threads: int | None
) -> tuple[float, float]:
    """Over all pairs, and over those with equal codes, from each column in sorted order."""
    if is_sparse(shares):
        amounts = np.ones(len(codes), np.int64) if copies is None else copies
        return _sparse_sum(shares, 0 * codes, amounts), _sparse_sum(shares, codes, amounts)
    codes = codes.astype(np.min_scalar_type(codes.max()))  # short keys get a radix sort
    sizes = np.bincount(codes, copies)
    counts = np.bincount(codes)
    starts, own_sizes = np.repeat(sizes.cumsum() - sizes, counts), np.repeat(sizes, counts)

    def add_up(column: int) -> Array:
        values = np.ascontiguousarray(shares[:, column])
        order = np.argsort(values)
        grouped = order[np.argsort(codes[order], kind="stable")]
        sums = []
        for rows, start, size in (order, 0, sizes.sum()), (grouped, starts, own_sizes):
            # Each gap between neighbours is crossed by the pairs with a row on either side.
            so_far = np.arange(1.0, len(rows) + 1) if copies is None else copies[rows].cumsum()
            below = so_far - start
            crossing = below * (size - below.astype(np.float64))
            sums.append((np.diff(values[rows]) * crossing[:-1]).sum())
        return np.array(sums)

    overall, within = np.sum(list(in_order(add_up, range(shares.shape[1]), threads)), axis=0) / 2
    return float(overall), float(within)


def _sparse_sum(shares: Matrix, codes: Array, amounts: Array) -> float:
    """Over the pairs with equal codes. The rows without an entry are below all that have one."""
    entries = shares.tocoo()
    keys = codes[entries.row].astype(np.int64) * shares.shape[1] + entries.col
    order = np.lexsort((-entries.data, keys))
    rows, values, starts = entries.row[order], entries.data[order], run_starts(keys[order])
    so_far, lower = amounts[rows].cumsum(), np.append(values[1:], 0)
    lower[starts[1:] - 1] = 0
    above = so_far - np.repeat((so_far - amounts[rows])[starts], np.diff(np.r_[starts, len(rows)]))
    below = np.bincount(codes, amounts)[codes[rows]] - above
    return float(((values - lower) * above * below).sum()) / 2


def pair_distances(shares: Matrix, threads: int | None) -> Array:
    """Of every pair, in SciPy's condensed order."""
    from scipy.spatial.distance import cdist

    n = shares.shape[0]
    distances, numbers = np.empty(n * (n - 1) // 2), np.arange(n)
    between = sparse_manhattan(shares) if is_sparse(shares) else None

    def fill(rows: slice) -> None:
        if between is None:
            block = cdist(shares[rows], shares[rows.start :], "cityblock")
        else:
            block = between(numbers[rows], numbers[rows.start :])
        first, stop = (row * (2 * n - row - 1) // 2 for row in (rows.start, rows.stop))
        distances[first:stop] = block[~np.tri(*block.shape, dtype=np.bool_)] / 2

    list(in_order(fill, spans(n, _PAIRS_AT_ONCE // n), threads, "Memberships"))
    return distances


def mean_gaps(first: Array, second: Array, threads: int | None) -> tuple[float, float]:
    """The mean of |a - b| over matching entries, and over every a with every b. Sorts both."""
    parts = spans(len(first), _PAIRS_AT_ONCE)
    matching = sum(float(np.abs(first[part] - second[part]).sum()) for part in parts)
    list(in_order(np.ndarray.sort, [first, second], threads))

    def signed_sum(task: tuple[Array, Array, slice]) -> float:
        # A value counts once for each smaller one of the other side, less each greater one.
        own, other, part = task
        ranks = sum(np.searchsorted(other, own[part], side) for side in ("left", "right"))
        return float((own[part] * (ranks - len(other))).sum())

    tasks = [(a, b, part) for a, b in ((first, second), (second, first)) for part in parts]
    return matching / len(first), sum(in_order(signed_sum, tasks, threads)) / len(first) ** 2
