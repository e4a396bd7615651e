"""Counts how often each pair of codes occurs, and adds up values and edges by group."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.matrices import as_kernel_codes, as_kernel_input
from clustergauge.kernels.payback import pays
from clustergauge.kernels.pool import in_order, spans


def group_sums(groups: Array, values: Array, count: int) -> Array:
    """The sum of `values` in each group, in their own type, so that integers stay exact."""
    sums = np.zeros((count, *values.shape[1:]), values.dtype)
    np.add.at(sums, groups, values)
    return sums


def group_maxima(groups: Array, values: Array, count: int) -> Array:
    """The greatest of `values`, which are not negative, in each group; 0 for an empty group."""
    maxima = np.zeros(count, values.dtype)
    np.maximum.at(maxima, groups, values)
    return maxima


def group_leaders(groups: Array, values: Array, count: int) -> Array:
    """The index of each group's greatest value; of several that tie, the last."""
    greatest = np.flatnonzero(values == group_maxima(groups, values, count)[groups])
    return group_maxima(groups[greatest], greatest, count)


def some_members(codes: Array, count: int) -> Array:
    """A row for each code; -1 for a code that is not in use."""
    members = np.full(count, -1)
    for step in (max(len(codes) // (32 * count + 1), 1), 1):  # a few rows usually show every code
        members[codes[::step]] = np.arange(0, len(codes), step)
        if step == 1 or members.min() >= 0:
            break
    return members


def run_starts(values: Array) -> Array:
    """Where each run of equal values begins."""
    is_start = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)


def by_code(codes: Array) -> Array:
    """The stable order of codes from 0 up."""
    narrow = codes.astype(np.min_scalar_type(codes.max(initial=0)))
    return np.argsort(narrow, kind="stable")  # short keys get a radix sort


def runs_of(codes: Array) -> Iterator[tuple[int, slice]]:
    """Each of some sorted codes, and where it stands."""
    for start, stop in pairwise([*run_starts(codes).tolist(), len(codes)]):
        yield int(codes[start]), slice(start, stop)


def _compiles(kernel: str, rows: int, seconds_per_row: float) -> bool:
    return rows >= max(sizes.COMPILED_ROWS, 1) and pays(kernel, rows * seconds_per_row)


def close_gaps(codes: Array, amounts: Array, count: int) -> tuple[Array, Array]:
    """The codes in use, and their sums of positive `amounts`. Renumbers `codes` to match."""
    if _compiles("close_gaps", len(codes), 6e-9):
        from clustergauge.kernels.counting import compiled as counting

        return counting.close_gaps(codes, amounts, count)
    totals = group_sums(codes, amounts, count)
    used = totals.nonzero()[0]
    if len(used) < count:
        codes[:] = (np.cumsum(totals > 0) - 1).take(codes)
    return used, totals[used]


def count_cells(
    first: Array,
    second: Array,
    shape: tuple[int, int],
    amounts: Sequence[Array | None],
    threads: int | None,
) -> tuple[Array, Array, list[Array]]:
    """The pairs of codes that occur, in order, and each pair's sum of each of `amounts`.

    None stands for an amount of 1 in every row. The first amount must be positive throughout.
    """
    sparse = shape[0] * shape[1] > max(sizes.DENSE_CELLS, min(len(first), 1 << 22))
    unweighted = len(amounts) == 1 and amounts[0] is None
    by_partners = unweighted and len(first) <= sizes.UNSHARED_ROWS
    if sparse and by_partners and _compiles("_merge_tallies", len(first), 3e-8):
        from clustergauge.kernels.counting.compiled import count_by_partners

        rows, columns, counts = count_by_partners(first, second, shape)
        return rows, columns, [counts]
    if sparse and not by_partners and _compiles("deal", len(first), 3e-8 if unweighted else 2e-7):
        from clustergauge.kernels.counting.radix import count_by_radix

        counted = [count_by_radix(first, second, shape, amount, threads) for amount in amounts]
        return *counted[0][:2], [sums for _, _, sums in counted]
    if sparse:
        return _count_by_sorting(first, second, shape, amounts)
    tables = [_table(first, second, shape, amount, threads) for amount in amounts]
    cells = tables[0].nonzero()[0]
    return *np.divmod(cells, shape[1]), [table[cells] for table in tables]


def _keys(first: Array, second: Array, width: int) -> Array:
    keys: Array = first.astype(np.int64)
    keys *= width
    keys += second
    return keys


def _count_by_sorting(
    first: Array, second: Array, shape: tuple[int, int], amounts: Sequence[Array | None]
) -> tuple[Array, Array, list[Array]]:
    keys = _keys(first, second, shape[1])
    if all(amount is None for amount in amounts):
        keys.sort()
    else:
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
    starts = run_starts(keys)
    sums = [
        np.diff(starts, append=len(keys))
        if amount is None
        else np.add.reduceat(amount[order], starts)
        for amount in amounts
    ]
    return *np.divmod(keys[starts], shape[1]), sums


def _table(
    first: Array, second: Array, shape: tuple[int, int], amount: Array | None, threads: int | None
) -> Array:
    width, cells = shape[1], shape[0] * shape[1]
    compiled = _compiles("add_to_table", len(first), 3e-9)

    def count(span: slice) -> Array:
        part = None if amount is None else amount[span]
        if not compiled:
            keys = _keys(first[span], second[span], width)
            return np.bincount(keys, None, cells) if part is None else group_sums(keys, part, cells)

        from clustergauge.kernels.counting.compiled import add_to_table

        table = np.zeros(cells, np.int64 if part is None else part.dtype)
        codes = as_kernel_codes(first[span]), as_kernel_codes(second[span])
        add_to_table(*codes, width, None if part is None else as_kernel_input(part), table)
        return table

    tasks = spans(len(first), max(sizes.TASK_ROWS, 4 * cells)) or [slice(0)]
    return reduce(np.add, in_order(count, tasks, threads, "Counting"))


# The labels in use and their sizes, for both sides; then each cell's row, column and count.
SmallTable = tuple[Array, Array, Array, Array, Array, Array, Array]


@cache
def _compiled_small_table() -> Callable[[Array, Array, int], Any]:
    from clustergauge.kernels.counting.compiled import small_table

    return small_table


def count_small(first: Array, second: Array) -> SmallTable | None:
    """For int64 labels. None if their table would be too large to hold densely."""
    most = max(sizes.DENSE_CELLS, len(first))
    # Arrays of another layout would compile anew.
    if first.flags.carray and second.flags.carray and pays("small_table", 1e-5 + 5e-9 * len(first)):
        table: SmallTable = _compiled_small_table()(first, second, most)
        return table if len(table[0]) else None
    low, other_low = first.item(first.argmin()), second.item(second.argmin())
    height = first.item(first.argmax()) - low + 1
    width = second.item(second.argmax()) - other_low + 1
    if height * width > most:
        return None
    keys = (first - low if low else first) * width
    keys += second - other_low if other_low else second
    dense = np.bincount(keys, None, height * width).reshape(height, width)
    down, across = np.add.reduce(dense, 1), np.add.reduce(dense, 0)
    rows, columns = down.nonzero()[0], across.nonzero()[0]
    if len(rows) < height or len(columns) < width:
        dense, down, across = dense[rows][:, columns], down[rows], across[columns]
    cells = dense.nonzero()
    rows, columns = rows + low if low else rows, columns + other_low if other_low else columns
    return rows, down, columns, across, cells[0], cells[1], dense[cells]


def edge_sums(
    sources: Array,
    targets: Array,
    weights: Array | None,
    codes: Array,
    count: int,
    threads: int | None,
) -> Array:
    """Three rows: the weight of the edges inside each cluster, leaving it, and entering it."""
    if not _compiles("add_edges", len(sources), 3e-8):
        start, end = codes[sources], codes[targets]
        amounts = np.ones(len(sources)) if weights is None else weights
        parts = (start, start == end), (start, start != end), (end, start != end)
        return np.array([np.bincount(at, amounts * kept, count) for at, kept in parts], float)

    from clustergauge.kernels.counting.compiled import add_edges

    # The codes are read in no order, so the narrower they are, the more of them stay in the cache.
    narrow = as_kernel_input(codes, np.uint16) if count <= 1 << 16 else as_kernel_codes(codes)

    def add_up(span: slice) -> Array:
        sums = np.zeros((count, 3))
        part = None if weights is None else as_kernel_input(weights[span])
        add_edges(
            as_kernel_codes(sources[span]), as_kernel_codes(targets[span]), part, narrow, sums
        )
        return sums

    tasks = spans(len(sources), max(sizes.TASK_ROWS, 12 * count))
    return reduce(np.add, in_order(add_up, tasks, threads, "Reading edges")).T
