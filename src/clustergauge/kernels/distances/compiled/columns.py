"""Walks along sorted columns, which add to each row's sums of distances to some clusters."""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.jit import kernel, prefetch_row

_STRETCH = 512  # rows whose sums are gathered in the cache before they are scattered
_AHEAD = 24


@kernel()
def add_table(table: Array, levels: Array, sums: Array) -> None:
    for row in range(len(levels)):
        level = np.uint32(levels[row])
        for slot in range(sums.shape[1]):
            sums[row, slot] += table[level, slot]


@kernel()
def walk(
    order: Array,
    values: Array,
    categorical: bool,
    scale: float,
    slots: Array,
    weights: Array,
    sums: Array,
) -> None:
    """Row `order[i]` has `values[i]`, which ascend. `weights` is empty if they are all 1.

    A row's slot is its cluster's column of `sums`; the other clusters share the slot past them.
    The way up keeps its state at each stretch, and is retraced on the way down, so that each
    row of `sums` is fetched only once.
    """
    n, count = len(order), sums.shape[1]
    stretches = -(-n // _STRETCH)
    owners, amounts = slots[order], weights[order] if len(weights) else weights
    column = values, owners, amounts, categorical, scale
    up, down = np.zeros((stretches + 1, 2, count + 1)), np.zeros((2, count + 1))
    below, above = np.empty((_STRETCH, count)), np.empty((_STRETCH, count))
    for stretch in range(stretches - 1):
        up[stretch + 1] = up[stretch]
        _advance(*column, stretch * _STRETCH, _STRETCH, 1, up[stretch + 1], below)
    for stretch in range(stretches - 1, -1, -1):
        start = stretch * _STRETCH
        length = min(_STRETCH, n - start)
        _advance(*column, start, length, 1, up[stretch], below)
        _advance(*column, start + length - 1, length, -1, down, above)
        for i in range(length):
            prefetch_row(sums, order[min(start + i + _AHEAD, n - 1)])
            row, back = np.uint64(order[start + i]), np.uint64(length - 1 - i)
            for slot in range(count):
                sums[row, slot] += below[i, slot] + above[back, slot]


@kernel()
def _advance(
    values: Array,
    owners: Array,
    amounts: Array,
    categorical: bool,
    scale: float,
    start: int,
    length: int,
    step: int,
    state: Array,
    found: Array,
) -> None:
    """`state` holds each cluster's weight so far, and its sum of distances to the last value."""
    passed, running = state[0], state[1]
    last = np.float64(values[min(max(start - step, 0), len(values) - 1)])
    for i in range(length):
        index = np.uint64(start + step * i)
        value = np.float64(values[index])
        if categorical:
            kept, gap = np.float64(value == last), np.float64(value != last)
        else:
            kept, gap = np.float64(1), abs(value - last) * scale
        for slot in range(found.shape[1]):
            found[i, slot] = running[slot] = running[slot] * kept + passed[slot] * gap
        passed[owners[index]] += amounts[index] if len(amounts) else 1.0
        last = value


@kernel()
def walk_sparse(
    rows: Array,
    values: Array,
    starts: Array,
    categorical: Array,
    scales: Array,
    codes: Array,
    weights: Array,
    totals: Array,
    first: int,
) -> Array:
    """The entries other than 0 go by column, from `starts`, and then by value.

    If half of a cluster is 0 in a column, no value is nearer to it than 0. All rows then share
    the sum from 0, and those with an entry add their excess, so that nothing cancels.
    """
    n, count = len(codes), len(totals)
    sums, shared, last_seen = np.zeros((n, count)), np.zeros(count), np.full(n, -1)
    table, zeros = np.empty((n + 1, count)), np.empty(count)
    passed, running = np.empty(count), np.empty(count)
    for column in range(len(starts) - 1):
        begin, length = starts[column], starts[column + 1] - starts[column]
        zero = 0  # where the zeros stand among the entries
        for slot in range(count):
            zeros[slot] = totals[slot]
        for entry in range(begin, begin + length):
            row = rows[entry]
            zero, last_seen[row] = zero + int(values[entry] < 0), column
            if 0 <= codes[row] - first < count:
                zeros[codes[row] - first] -= weights[row]
        table[: length + 1] = 0
        for start, step in ((0, 1), (length, -1)):
            passed[:], running[:], last = 0, 0, 0.0
            for i in range(start, start + step * (length + 1), step):
                entry = begin + i - int(i > zero)
                value = 0.0 if i == zero else values[entry]
                gap = abs(value - last) * scales[column]
                for slot in range(count):
                    if not categorical[column]:
                        running[slot] += passed[slot] * gap
                    elif value != last:
                        running[slot] = passed[slot]
                    table[i, slot] += running[slot]
                if i == zero:
                    for slot in range(count):
                        passed[slot] += zeros[slot]
                elif 0 <= codes[rows[entry]] - first < count:
                    passed[codes[rows[entry]] - first] += weights[rows[entry]]
                last = value
        for slot in range(count):
            if 2 * zeros[slot] >= totals[slot]:
                shared[slot] += table[zero, slot]
                continue
            for row in range(n):
                sums[row, slot] += table[zero, slot] * (last_seen[row] != column)
            table[zero, slot] = 0
        for i in range(length):
            for slot in range(count):
                sums[rows[begin + i], slot] += table[i + int(i >= zero), slot] - table[zero, slot]
    for row in range(n):
        for slot in range(count):
            sums[row, slot] += shared[slot]
    return sums
