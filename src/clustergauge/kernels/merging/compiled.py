"""The compiled loops over merges, and the pass that correlates distances with their heights."""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.distances.compiled.microkernels import (
    LANES,
    SOURCES,
    euclidean_microkernel,
    manhattan_microkernel,
)
from clustergauge.kernels.distances.compiled.tiles import _aligned
from clustergauge.kernels.jit import kernel
from clustergauge.kernels.merging import loops

join = kernel()(loops.join)
lay_out = kernel()(loops.lay_out)
meet = kernel()(loops.meet)
add_up = kernel()(loops.add_up)


TARGETS = 8 * LANES


@kernel(reorder_sums=True)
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
    block = _aligned(SOURCES * TARGETS, heights).reshape(-1, TARGETS)
    merges, joined_at = np.full(TARGETS, -1), _aligned(TARGETS, heights)
    scale, sums = 1 / typical, np.zeros(3)
    for last in range(stop - 2, -1, -SOURCES):
        sources = (last, max(last - 1, 0), max(last - 2, 0), max(last - 3, 0))
        for group in range((count + LANES - 1) // LANES):
            if manhattan:
                manhattan_microkernel(rows, sources, packed, group, block)
            else:
                euclidean_microkernel(rows, sources, packed, group, block)
        total = squares = products = 0.0
        latest = max(gaps[sources[0]], gaps[sources[1]], gaps[sources[2]], gaps[sources[3]])
        if SOURCES - 1 <= last < start and latest < merges[0]:  # the usual case: no merge changes
            for lane in range(count):
                a, b = block[0, lane] * scale - 1, block[1, lane] * scale - 1
                c, d = block[2, lane] * scale - 1, block[3, lane] * scale - 1
                total += a + b + c + d
                squares += a * a + b * b + c * c + d * d
                products += (a + b + c + d) * joined_at[lane]
        else:
            for index in range(min(SOURCES, last + 1)):
                gap, first = gaps[last - index], last - index + 1 - start
                height = heights[gap]
                for lane in range(count):
                    if lane >= first and merges[lane] < gap:
                        merges[lane], joined_at[lane] = gap, height
                for lane in range(count):
                    excess = block[index, lane] * scale - 1 if lane >= first else 0.0
                    total += excess
                    squares += excess * excess
                    products += excess * joined_at[lane]
        sums[0], sums[1], sums[2] = sums[0] + total, sums[1] + squares, sums[2] + products
    return sums
