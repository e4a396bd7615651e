"""The pass of `sums_by_differences`, on the microkernel of the distance tiles."""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.compiled.jit import kernel
from clustergauge.kernels.distances.compiled.microkernel import (
    LANES,
    SOURCES,
    euclidean_microkernel,
    manhattan_microkernel,
)
from clustergauge.kernels.distances.compiled.tiles import _aligned

TARGETS = 4 * LANES


@kernel()
def sums_up_to(
    rows: Array, manhattan: bool, gaps: Array, heights: Array, typical: float, start: int, stop: int
) -> Array:
    """The sums over the pairs of a leaf from `start` to `stop` with each leaf before it.

    Sources go backwards, so a target's merge changes only when a later gap comes between them.
    """
    count, width = stop - start, rows.shape[1]
    packed = _aligned(TARGETS * width, heights).reshape(-1, width, LANES)
    for lane in range(count):
        for column in range(width):
            packed[lane // LANES, column, lane % LANES] = rows[start + lane, column]
    scratch = _aligned((SOURCES + 4) * TARGETS, heights).reshape(-1, TARGETS)
    block, joined_at, sums = scratch[:SOURCES], scratch[SOURCES], scratch[SOURCES + 1 :]
    merges = np.full(TARGETS, -1)
    for last in range(stop - 2, -1, -SOURCES):
        sources = (last, max(last - 1, 0), max(last - 2, 0), max(last - 3, 0))
        for group in range((count + LANES - 1) // LANES):
            if manhattan:
                manhattan_microkernel(rows, sources, packed, group, block)
            else:
                euclidean_microkernel(rows, sources, packed, group, block)
        latest = max(gaps[sources[0]], gaps[sources[1]], gaps[sources[2]], gaps[sources[3]])
        if SOURCES - 1 <= last < start and latest < merges[0]:
            _add_four(block, joined_at, 1 / typical, count, sums)
            continue
        for index in range(min(SOURCES, last + 1)):
            gap, first = gaps[last - index], max(last - index + 1 - start, 0)
            for lane in range(first, count):
                if merges[lane] < gap:
                    merges[lane], joined_at[lane] = gap, heights[gap]
            _add_one(block[index, first:count], joined_at[first:count], 1 / typical, sums)
    return sums.sum(axis=1)  # type: ignore[no-any-return]


@kernel()
def _add_four(block: Array, heights: Array, scale: float, count: int, sums: Array) -> None:
    for lane in range(count):
        a, b = block[0, lane] * scale - 1, block[1, lane] * scale - 1
        c, d = block[2, lane] * scale - 1, block[3, lane] * scale - 1
        sums[0, lane] += a + b + c + d
        sums[1, lane] += a * a + b * b + c * c + d * d
        sums[2, lane] += (a + b + c + d) * heights[lane]


@kernel()
def _add_one(distances: Array, heights: Array, scale: float, sums: Array) -> None:
    for lane in range(len(distances)):
        excess = distances[lane] * scale - 1
        sums[0, lane] += excess
        sums[1, lane] += excess * excess
        sums[2, lane] += excess * heights[lane]
