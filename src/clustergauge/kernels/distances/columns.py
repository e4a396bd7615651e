"""Sums of distances that add up over columns, without pairs: Manhattan, Hamming and Gower.

Going up a column in sorted order, the sum of distances to a cluster's members below grows by
their weight times each gap. Going down gives the sum to those above. For categories, the sums
are those weights themselves. No term is negative, so nothing cancels at any offset.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.passes import Layout, even_spans
from clustergauge.kernels.distances.tiles import Nearness
from clustergauge.kernels.matrices import Matrix, as_kernel_input, dense, is_sparse
from clustergauge.kernels.payback import pays
from clustergauge.kernels.pool import in_order, pass_was_abandoned, spans, thread_count

_SUMS_IN_MEMORY = 1 << 24  # rows × clusters, over all threads
_ROWS_PER_LEVEL = 16  # with fewer, compiled code walks the rows instead of filling a table


class Columns(NamedTuple):
    """Two rows are the sum of their columns' distances apart, over `divisor`."""

    values: Matrix
    categorical: Array  # a mask of the columns where unequal values are 1 apart
    scales: Array  # in each other column, what multiplies the gap between two values
    divisor: int = 1

    @classmethod
    def manhattan(cls, values: Matrix) -> "Columns":
        return cls(values, np.zeros(values.shape[1], bool), np.ones(values.shape[1]))

    @classmethod
    def hamming(cls, values: Matrix, width: int) -> "Columns":
        """`width` also counts any empty columns that were left out."""
        return cls(values, np.ones(values.shape[1], bool), np.ones(values.shape[1]), width)

    @classmethod
    def gower(cls, values: Matrix, categorical: Array | None, width: int) -> "Columns":
        """Gower (1971): a gap counts as its share of the column's range."""
        low, high = (dense(end).ravel().astype(float) for end in (values.min(0), values.max(0)))
        powers = np.frexp(np.maximum(-low, high))[1].clip(-1000)
        if np.abs(powers).max() > 900:  # a range or its inverse might not fit a float
            factors = np.ldexp(1.0, -powers)
            values = values.multiply(factors).tocsr() if is_sparse(values) else values * factors
            low, high = low * factors, high * factors
        mask = np.zeros(len(low), bool) if categorical is None else categorical
        return cls(values, mask, 1 / np.where(high > low, high - low, 1), width)


def relative_cost(values: Matrix, clusters: int, in_vectors: bool) -> float:
    """A forecast of the time by columns, over that of the tiles of all pairs.

    `in_vectors` says whether the metric has compiled tiles.
    """
    n, width = values.shape
    # In nanoseconds, for each row.
    if is_sparse(values):
        stored = values.nnz / n
        by_columns = stored * (150 + 6 * clusters) + 10 * clusters * (1 + width / n)
        per_pair = 5 + (5 * stored if in_vectors else width)
    else:
        calls = 40_000 * (1 + clusters // 32) / n
        is_large = n >= sizes.PRUNED_POINTS  # either route may then be compiled
        by_columns = width * (50 + calls + (2 if is_large else 15) * clusters) + 8 * clusters
        in_vectors &= is_large
        per_pair = 0.7 + 0.005 * width * values.itemsize if in_vectors else 5 + width
    return float(sizes.COLUMN_COST * by_columns / (per_pair * n / 2))


def by_columns(
    columns: Columns, layout: Layout, weights: Array | None, threads: int | None
) -> Nearness:
    """Takes a few clusters at a time, so that memory does not grow with their number.

    A cluster's sums do not depend on which others are taken with it.
    """
    n, count = len(layout.codes), len(layout.sizes)
    work = count * columns.values.size
    threads = thread_count(threads) if work > 8 * sizes.TASK_COORDINATES else 1
    threads = min(threads, max(_SUMS_IN_MEMORY // (8 * n), 2))
    at_once = min(-(-count // threads), _SUMS_IN_MEMORY // (n * max(threads, 4)), 32)
    blocks = even_spans(count, max(at_once, 8))
    prepare = _sparse_sums if is_sparse(columns.values) else _dense_sums
    sums_to = prepare(columns, layout, weights, threads)

    parts = spans(n, sizes.TASK_ROWS // 32)  # NumPy's working arrays must stay in the cache

    def measure(clusters: slice) -> list[Nearness]:
        means = sums_to(clusters)
        means /= layout.sizes[clusters] * float(columns.divisor)
        return [
            Nearness.from_means(means[part], layout.codes[part], layout.sizes, clusters.start)
            for part in parts
        ]

    nearness = Nearness.unknown(n)
    for found in in_order(measure, blocks, threads, "Distances", 3e-9 * work):
        for part, each in zip(parts, found, strict=True):
            nearness.absorb(part, each)
    return nearness


def _compiles(values: Array, clusters: int) -> bool:
    return len(values) >= sizes.COMPILED_POINTS and pays(
        "add_table", 1.5e-8 * clusters * values.size
    )


class _Levels(NamedTuple):
    """A column in which row i has the value `values[codes[i]]`, and `values` ascend."""

    codes: Array
    values: Array


class _Sorted(NamedTuple):
    """A column in which row `order[i]` has the value `values[i]`, and `values` ascend."""

    order: Array
    values: Array


def _dense_sums(
    columns: Columns, layout: Layout, weights: Array | None, threads: int
) -> Callable[[slice], Array]:
    """Gives the sums of distances from every row (down) to some clusters (across)."""
    n, compiled = len(layout.codes), _compiles(columns.values, len(layout.sizes))
    if compiled:
        from clustergauge.kernels.distances.compiled.columns import add_table, walk

    arrange = partial(_arranged, walkable=compiled)
    arranged = list(in_order(arrange, columns.values.T, threads))
    row_weights = as_kernel_input(np.zeros(0) if weights is None else weights, np.float64)

    def sums_to(clusters: slice) -> Array:
        sums = np.zeros((n, clusters.stop - clusters.start))
        members = layout.order[layout.starts[clusters.start] : layout.starts[clusters.stop]]
        slots = np.full(n, sums.shape[1], np.uint8)
        slots[members] = own = layout.codes[members] - np.int64(clusters.start)
        amounts = np.ones(len(members)) if weights is None else row_weights[members]
        rules = zip(columns.categorical, columns.scales, strict=True)
        for column, rule in zip(arranged, rules, strict=True):
            if pass_was_abandoned():
                break
            if isinstance(column, _Sorted):
                walk(*column, *rule, slots, row_weights, sums)
                continue
            shape = len(column.values), sums.shape[1]
            cells = column.codes[members] * np.int64(shape[1]) + own
            counts = np.bincount(cells, amounts, shape[0] * shape[1]).reshape(shape)
            table = _level_sums(counts, column.values, *rule)
            if compiled:
                add_table(table, column.codes, sums)
            else:
                sums += table.take(column.codes, axis=0)
        return sums

    return sums_to


def _arranged(column: Array, walkable: bool) -> _Levels | _Sorted:
    column = np.ascontiguousarray(column)
    low, high, most = float(column.min()), float(column.max()), len(column) // _ROWS_PER_LEVEL
    if high - low < most and (column == np.rint(column)).all():  # they need no sorting
        codes = np.subtract(column, low, dtype=float).astype(np.int32)
        return _Levels(as_kernel_input(codes), np.arange(high - low + 1))
    order = np.argsort(column)
    values = column[order]
    rises = values[1:] != values[:-1]
    if walkable and np.count_nonzero(rises) >= most:
        if len(order) < 2**31:
            order = order.astype(np.int32)
        return _Sorted(as_kernel_input(order), as_kernel_input(values))
    codes = np.zeros(len(column), np.int32)
    codes[order[1:]] = np.cumsum(rises)
    return _Levels(as_kernel_input(codes), values[np.append(True, rises)].astype(np.float64))


def _level_sums(counts: Array, levels: Array, categorical: bool, scale: float) -> Array:
    """From each cluster's weight at each level, the sum of its distances to each level."""
    below, above = np.cumsum(counts[:-1], axis=0), np.cumsum(counts[:0:-1], axis=0)
    if not categorical:
        gaps = (levels[1:] - levels[:-1])[:, None] * scale
        below, above = np.cumsum(below * gaps, axis=0), np.cumsum(above * gaps[::-1], axis=0)
    sums = np.zeros(counts.shape)
    sums[1:] = below
    sums[:-1] += above[::-1]
    return sums


def _sparse_sums(
    columns: Columns, layout: Layout, weights: Array | None, threads: int
) -> Callable[[slice], Array]:
    """As `_dense_sums`, in time that grows with the stored entries. Weights must be whole."""
    from clustergauge.kernels.distances.compiled.columns import walk_sparse

    entries = columns.values.tocoo()
    (stored,) = np.nonzero(entries.data)
    order = stored[np.lexsort((entries.data[stored], entries.col[stored]))]
    used, starts = np.unique(entries.col[order], return_index=True)
    arranged = (
        as_kernel_input(entries.row[order], np.int64),
        as_kernel_input(entries.data[order], np.float64),
        as_kernel_input(np.append(starts, len(order)), np.int64),
        as_kernel_input(columns.categorical[used]),
        as_kernel_input(columns.scales[used]),
        as_kernel_input(layout.codes, np.int32),
        as_kernel_input(np.ones(len(layout.codes)) if weights is None else weights, np.float64),
    )
    totals = as_kernel_input(layout.sizes, np.float64)
    return lambda clusters: walk_sparse(*arranged, totals[clusters], clusters.start)
