"""Walks along sorted columns, which add to each row's sums of distances to some clusters."""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.compiled.jit import kernel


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
    codes: Array,
    weights: Array,
    first: int,
    sums: Array,
) -> None:
    """Row `order[i]` has `values[i]`, which ascend. `sums` is for the clusters from `first` on."""
    n, count = len(order), sums.shape[1]
    slots, amounts = np.empty(n, np.int8), np.empty(n)
    for i in range(n):  # in a loop of their own, these scattered reads overlap
        slot = codes[order[i]] - first
        inside = (slot >= 0) & (slot < count)
        slots[i], amounts[i] = slot * inside, weights[order[i]] * inside
    for start, step in ((0, 1), (n - 1, -1)):
        passed, running, last = np.zeros(count), np.zeros(count), np.float64(values[start])
        for i in range(start, start + step * n, step):
            value, row = np.float64(values[i]), np.uint64(order[i])
            if not categorical:
                gap = abs(value - last) * scale
                for slot in range(count):
                    running[slot] += passed[slot] * gap
            elif value != last:
                for slot in range(count):
                    running[slot] = passed[slot]
            for slot in range(count):
                sums[row, slot] += running[slot]
            passed[slots[i]] += amounts[i]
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
