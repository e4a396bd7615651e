"""The compiled loops that count and hash. Unsigned indexes spare Numba its test for negatives."""

import math

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.jit import kernel
from clustergauge.kernels.matrices import as_kernel_codes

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


# Counts a sparse table of up to two million rows, quickest where most of them agree.
#
# Each class keeps a tally for one cluster, its partner. Only the other rows have to be sorted.
# A slot holds the tally in its high half, and the partner in its low half.

_ONE = 1 << 32


def count_by_partners(
    first: Array, second: Array, shape: tuple[int, int]
) -> tuple[Array, Array, Array]:
    """The pairs of codes that occur, in order, and each pair's rows."""
    slots, keys = np.zeros(shape[0], np.int64), np.empty(len(first) + 1, np.int64)
    keys = keys[: _set_aside(as_kernel_codes(first), as_kernel_codes(second), slots, keys)]
    keys.sort()
    clusters, counts = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    cells = _merge_tallies(keys, slots, clusters, counts)
    return keys[:cells], clusters[:cells], counts[:cells]


@kernel()
def _set_aside(first: Array, second: Array, slots: Array, keys: Array) -> int:
    """Write a key for each row that is not tallied, and then one for each tally."""
    found = 0
    for row in range(len(first)):
        home, cluster = np.int64(first[row]), np.int64(second[row])
        slot = slots[np.uint64(home)]
        partner = slot & (_ONE - 1)
        # A partner that was seen only once gives way. Branches here would be unpredictable.
        ousts = (partner != cluster) & (slot < 2 * _ONE)
        keys[np.uint64(found)] = home * _ONE + (partner if ousts else cluster)
        found += (partner != cluster) & (slot >= _ONE)
        slots[np.uint64(home)] = _ONE + cluster if ousts else slot + _ONE * (partner == cluster)
    for code in range(len(slots)):
        keys[np.uint64(found)] = code * _ONE + (slots[code] & (_ONE - 1))
        found += slots[code] >= _ONE
    return found


@kernel()
def _merge_tallies(keys: Array, slots: Array, clusters: Array, counts: Array) -> int:
    """Each run of sorted keys is a cell. Its class overwrites a key. Returns their number."""
    found, previous, run = 0, -1, 0
    for entry in range(len(keys)):
        key = keys[entry]
        found += key != previous
        run = run + 1 if key == previous else 1
        cell, slot, previous = np.uint64(found - 1), slots[np.uint64(key >> 32)], key
        keys[cell], clusters[cell] = key >> 32, key & (_ONE - 1)
        counts[cell] = run + ((slot >> 32) - 1 if (slot ^ key) & (_ONE - 1) == 0 else 0)
    return found


# The steps of the radix sort in `radix.py`.

_DIGIT_BITS = 10


@kernel()
def tally(first: Array, second: Array, column_bits: int, low_bits: int, counts: Array) -> None:
    for row in range(len(first)):
        counts[np.uint64((np.int64(first[row]) << column_bits | second[row]) >> low_bits)] += 1


@kernel()
def deal(
    first: Array,
    second: Array,
    column_bits: int,
    low_bits: int,
    offsets: Array,
    keys: Array,
    amounts: Array | None,
    carried: Array | None,
) -> None:
    for row in range(len(first)):
        key = np.int64(first[row]) << column_bits | second[row]
        bucket = np.uint64(key >> low_bits)
        offset = np.uint64(offsets[bucket])
        offsets[bucket] += 1
        keys[offset] = key
        if amounts is not None and carried is not None:
            carried[offset] = amounts[row]


@kernel()
def sort(keys: Array, carried: Array | None, edges: Array, bits: int) -> int:
    """Sort each bucket by its keys' low bits, keeping ties in order. Counts the distinct keys."""
    passes = (bits + _DIGIT_BITS - 1) // _DIGIT_BITS
    digit_bits = (bits + passes - 1) // max(passes, 1)
    mask, offsets = (1 << digit_bits) - 1, np.empty(1 << digit_bits, np.int64)
    distinct = 0
    for bucket in range(len(edges) - 1):
        home = keys[edges[bucket] : edges[bucket + 1]]
        source, target = home, np.empty_like(home)
        for digit in range(passes):
            shift = digit * digit_bits
            offsets[:] = 0
            for row in range(len(source)):
                offsets[np.uint64(source[row] >> shift & mask)] += 1
            start = 0
            for value in range(len(offsets)):
                start, offsets[value] = start + offsets[value], start
            if carried is not None:
                amounts = carried[edges[bucket] : edges[bucket + 1]]
                unsorted = amounts.copy()
            for row in range(len(source)):
                key = source[row]
                offset = np.uint64(offsets[np.uint64(key >> shift & mask)])
                offsets[np.uint64(key >> shift & mask)] += 1
                target[offset] = key
                if carried is not None:
                    amounts[offset] = unsorted[row]
            source, target = target, source
        previous = -1
        for row in range(len(home)):
            distinct += source[row] != previous
            previous = home[row] = source[row]
    return distinct


@kernel()
def merge_runs(
    keys: Array, amounts: Array | None, column_bits: int, rows: Array, columns: Array, sums: Array
) -> None:
    found, previous = 0, -1
    for entry in range(len(keys)):
        found += keys[entry] != previous  # a branch here would be unpredictable
        previous, cell = keys[entry], np.uint64(found - 1)
        rows[cell], columns[cell] = previous >> column_bits, previous & ((1 << column_bits) - 1)
        sums[cell] += 1 if amounts is None else amounts[entry]


@kernel()
def add_edges(
    sources: Array, targets: Array, weights: Array | None, codes: Array, sums: Array
) -> None:
    """The loop of `edge_sums`. It avoids an unpredictable branch on whether an edge crosses."""
    for edge in range(len(sources)):
        start = np.uint64(codes[np.uint64(sources[edge])])
        end = np.uint64(codes[np.uint64(targets[edge])])
        weight, crosses = 1.0 if weights is None else weights[edge], np.uint64(start != end)
        sums[start, crosses] += weight
        sums[end, 2] += weight * crosses


@kernel()
def mean_entropy_terms(
    n: float, marked: Array, drawn: Array, negligible: float, logs: Array, means: Array
) -> None:
    """Fill `means` with E[x log(b / x)] for each (a, b). `logs[x]` is log x."""
    for pair in range(len(marked)):
        a, b = marked[pair], drawn[pair]
        log_b = logs[int(b)] if b < len(logs) else math.log(b)
        mode = min(max(math.floor((a + 1) * (b + 1) / (n + 2)), a + b - n), a, b)
        mass = total = 0.0
        for step in (1.0, -1.0):
            x, p = float(mode), 1.0
            while p > negligible:
                if step > 0 or x != mode:
                    mass += p
                    total += p * x * (log_b - logs[int(x)])
                if step > 0:
                    p *= (a - x) * (b - x) / ((x + 1) * (n - a - b + x + 1))
                else:
                    p *= x * (n - a - b + x) / ((a - x + 1) * (b - x + 1))
                x += step
        means[pair] = total / mass
