"""The passes of the radix sort. Unsigned indexes spare Numba its test for negative ones."""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.compiled.jit import kernel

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
        found += keys[entry] != previous  # a branch here would be a toss-up
        previous, cell = keys[entry], np.uint64(found - 1)
        rows[cell], columns[cell] = previous >> column_bits, previous & ((1 << column_bits) - 1)
        sums[cell] += 1 if amounts is None else amounts[entry]
