"""Numbers the distinct values of an array."""

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import some_members
from clustergauge.kernels.matrices import as_kernel_input
from clustergauge.kernels.payback import pays
from clustergauge.kernels.pool import in_order, spans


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
    seconds = (4e-8 if values.dtype.kind not in "SU" else 3e-7) * len(values)
    is_large = len(values) >= max(sizes.COMPILED_ROWS, 1)
    # Long doubles have stray bytes.
    if not is_large or values.dtype.char in "gG" or not pays("number_keys", seconds):
        distinct, codes = np.unique(values, return_inverse=True)
        return codes, distinct
    if values.dtype.kind in "fc":
        values = values + 0  # makes -0.0 into 0.0, whose bits differ
    return _factorize_by_hash(np.ascontiguousarray(values))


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


def _factorize_by_hash(values: Array) -> tuple[Array, Array]:
    from clustergauge.kernels.counting.compiled import number_keys

    octets = values.view(np.uint8).reshape(len(values), values.itemsize)
    if padding := -values.itemsize % 8:
        octets = np.pad(octets, ((0, 0), (0, padding)))
    keys = as_kernel_input(octets.view(np.uint64))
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
    unpadded = np.ascontiguousarray(known.view(np.uint8)[:, : values.itemsize])
    return codes, unpadded.view(values.dtype).ravel()
