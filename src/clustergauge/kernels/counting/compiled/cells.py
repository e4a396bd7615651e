"""Counting and hashing labels. Unsigned indexes spare Numba its test for negative ones."""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.compiled.jit import kernel

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@kernel()
def add_to_table(
    first: Array, second: Array, width: int, amounts: Array | None, table: Array
) -> None:
    for row in range(len(first)):
        table[np.uint64(first[row] * width + second[row])] += 1 if amounts is None else amounts[row]


@kernel()
def small_table(first: Array, second: Array, most: int) -> tuple[Array, ...]:
    """As `count_small`, but with empty arrays if the table would have over `most` cells."""
    low = high = first[0]
    other_low = other_high = second[0]
    for row in range(len(first)):
        low, high = min(low, first[row]), max(high, first[row])
        other_low, other_high = min(other_low, second[row]), max(other_high, second[row])
    height, width = high - low + 1, other_high - other_low + 1  # negative if they wrap around
    if not (0 < height <= most and 0 < width <= most // height):
        return (first[:0], first[:0], first[:0], first[:0], first[:0], first[:0], first[:0])
    dense = np.zeros(height * width, np.int64)
    for row in range(len(first)):
        dense[np.uint64((first[row] - low) * width + (second[row] - other_low))] += 1
    counts, found = np.empty(min(len(dense), len(first)), np.int64), 0
    row_of, column_of = np.empty_like(counts), np.empty_like(counts)
    for row in range(height):
        for column in range(width):
            if dense[row * width + column]:
                row_of[found], column_of[found] = row, column
                counts[found] = dense[row * width + column]
                found += 1
    return _with_margins(
        row_of[:found], column_of[:found], counts[:found], height, width, low, other_low
    )


@kernel()
def _with_margins(
    row_of: Array,
    column_of: Array,
    counts: Array,
    height: int,
    width: int,
    low: int,
    other_low: int,
) -> tuple[Array, ...]:
    rows, down = close_gaps(row_of, counts, height)
    columns, across = close_gaps(column_of, counts, width)
    return rows + low, down, columns + other_low, across, row_of, column_of, counts


@kernel()
def close_gaps(codes: Array, amounts: Array, count: int) -> tuple[Array, Array]:
    totals, used = np.zeros(count, amounts.dtype), np.empty(count, np.int64)
    for entry in range(len(codes)):
        totals[np.uint64(codes[entry])] += amounts[entry]
    numbers, found = np.empty(count, np.int64), 0
    for code in range(count):
        total = totals[code]
        numbers[code], used[found], totals[found] = found, code, total
        found += total > 0
    for entry in range(len(codes) if found < count else 0):
        codes[entry] = numbers[np.uint64(codes[entry])]
    return used[:found], totals[:found]


@kernel()
def number_keys(
    keys: Array, slots: Array, distinct: Array, found: int, codes: Array, start: int
) -> tuple[int, int]:
    """Give rows of `keys`, from `start` on, their index in `distinct`, adding those not there.

    `slots` is an open hash table of indices, -1 where empty. Stops early when `distinct` is
    full. Returns the next row and the number of distinct keys found.
    """
    words, mask = keys.shape[1], np.uint64(len(slots) - 1)
    for row in range(np.uint64(start), np.uint64(len(keys))):
        mixed = keys[row, 0] * _GOLDEN_RATIO
        for word in range(1, words):
            mixed = (mixed ^ (mixed >> np.uint64(32)) ^ keys[row, word]) * _GOLDEN_RATIO
        slot = ((mixed ^ (mixed >> np.uint64(32))) * _GOLDEN_RATIO >> np.uint64(32)) & mask
        while slots[slot] >= 0:
            index = np.uint64(slots[slot])
            differs = distinct[index, 0] ^ keys[row, 0]
            for word in range(1, words):
                differs |= distinct[index, word] ^ keys[row, word]
            if not differs:
                break
            slot = (slot + np.uint64(1)) & mask
        if slots[slot] < 0:
            if found == len(distinct):
                return np.int64(row), found  # type: ignore[return-value]
            for word in range(words):
                distinct[found, word] = keys[row, word]
            slots[slot] = found
            found += 1
        codes[row] = slots[slot]
    return len(keys), found
