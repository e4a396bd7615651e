"""Numbers the distinct values of an array."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import some_members
from clustergauge.kernels.matrices import as_kernel_input
from clustergauge.kernels.payback import pays
from clustergauge.kernels.pool import in_order, spans

_LONGEST_TEXT = 64


def extent(values: Array, threads: int | None) -> tuple[int, int]:
    """The least and the greatest of some integers."""
    if len(values) <= 1000:  # these two start up several times faster than min and max
        return int(values[values.argmin()]), int(values[values.argmax()])

    def ends(span: slice) -> tuple[int, int]:
        return int(values[span].min()), int(values[span].max())

    parts = spans(len(values), sizes.TASK_ROWS)
    # So light a pass repays starting threads only if it is long.
    lows, highs = zip(*in_order(ends, parts, threads if len(parts) > 8 else 1), strict=True)
    return min(lows), max(highs)


def shifted(values: Array, low: int, high: int, threads: int | None) -> Array:
    """`values - low`, for integers from `low` to `high`."""
    codes = np.empty(len(values), np.int32 if high - low < 2**31 else np.int64)
    origin = values.dtype.type(low)

    def shift(span: slice) -> None:  # both sides may wrap around, but their difference is right
        np.subtract(values[span], origin, out=codes[span], dtype=codes.dtype, casting="unsafe")

    list(in_order(shift, spans(len(values), sizes.TASK_ROWS), threads))
    return codes


def factorize(values: Array) -> tuple[Array, Array]:
    """Codes and distinct values, in no set order, of numbers, dates or fixed-width text."""
    if len(values) < max(sizes.COMPILED_ROWS, 1) or values.dtype.char in "gG":
        distinct, codes = np.unique(values, return_inverse=True)  # long doubles have stray bytes
        return codes, distinct
    if values.dtype.kind in "fc":
        values = values + 0  # makes -0.0 into 0.0, whose bits differ
    octets = np.ascontiguousarray(values).view(np.uint8).reshape(len(values), values.itemsize)
    if padding := -values.itemsize % 8:
        octets = np.pad(octets, ((0, 0), (0, padding)))
    keys = octets.view(np.uint64)
    by_table = pays("number_keys", 5e-8 * len(keys) + 1e-8 * keys.size)
    codes, known = _by_hash_table(as_kernel_input(keys)) if by_table else _by_sorting(keys)
    unpadded = np.ascontiguousarray(known.view(np.uint8)[:, : values.itemsize])
    return codes, unpadded.view(values.dtype).ravel()


def number_texts(items: Sequence[Any]) -> tuple[Array, Array] | None:
    """Codes, and an item's index for each, in order of text.

    None unless they are many short texts with few repeats, for which a dict is slow.
    """
    sample = items[:: len(items) // 1024 + 1] if isinstance(items, list) else []
    if len(items) < sizes.COMPILED_ROWS or set(map(type, sample)) != {str}:
        return None
    if len(set(sample)) < 0.98 * len(sample):
        return None
    try:
        whole = "".join(items)
    except TypeError:
        return None
    width = max(map(len, items))
    if "\0" in whole or width > _LONGEST_TEXT:  # NumPy would drop a NUL at the end
        return None
    is_ascii = whole.isascii()
    codes, distinct = factorize(np.array(items, f"{'S' if is_ascii else 'U'}{width + -width % 8}"))
    words = distinct.view(">u8").reshape(len(distinct), -1) if is_ascii else None
    order = np.argsort(distinct) if words is None or width > 16 else np.lexsort(words.T[::-1])
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return ranks.take(codes), some_members(codes, len(order))[order]


def shared_objects(values: Array) -> tuple[Array, Array] | None:
    """Codes and objects, told apart by address alone; None unless many rows share few objects.

    Text columns read by pandas or looked up from a list are like that.
    """
    if len(values) < max(sizes.COMPILED_ROWS, 1):
        return None
    sample = values[:: max(len(values) // 4096, 1)].tolist()
    if len(set(map(id, sample))) > len(sample) // 2:
        return None
    codes, addresses = factorize(np.frombuffer(values.tobytes(), np.uintp))
    return codes, values[some_members(codes, len(addresses))]


def _by_sorting(keys: Array) -> tuple[Array, Array]:
    """Rows of words are sorted by one hash, unless two that differ turn out to share it."""
    hashes = keys[:, 0]
    for column in keys.T[1:]:
        hashes = hashes * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
        hashes += column
    distinct, codes = np.unique(hashes, return_inverse=True)
    known = keys.take(some_members(codes, len(distinct)), axis=0)
    if keys.shape[1] > 1 and not np.array_equal(known.take(codes, axis=0), keys):
        known, codes = np.unique(keys, return_inverse=True, axis=0)
    return codes.ravel(), known


def _by_hash_table(keys: Array) -> tuple[Array, Array]:
    from clustergauge.kernels.counting.compiled import number_keys

    codes = np.empty(len(keys), np.int32)
    known, row, capacity = keys[:0], 0, 1 << 11
    while row < len(keys):
        slots = np.full(4 * capacity, -1, np.int32)
        distinct = np.empty((capacity, keys.shape[1]), np.uint64)
        _, found = number_keys(
            as_kernel_input(known), slots, distinct, 0, np.empty(len(known), np.int32), 0
        )
        for stop in range(row + sizes.TASK_ROWS, len(keys) + sizes.TASK_ROWS, sizes.TASK_ROWS):
            row, found = number_keys(keys[:stop], slots, distinct, found, codes, row)
            if row < min(stop, len(keys)):
                break
        known, capacity = distinct[:found], 4 * capacity
    return codes, known
