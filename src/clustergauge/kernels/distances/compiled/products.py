"""The steps of a Euclidean tile that comes from |x|² + |y|² - 2xy.

Rows are measured from the middle of the sources. The sum cancels where two rows are much nearer
to each other than to that middle, and those entries are found again from their differences.
`limits` holds the share of the norms that is trusted, a negligible coordinate, and the least and
the greatest squared norm that are safe. Any other norm becomes infinite, which makes it doubtful.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from clustergauge.kernels import Array
from clustergauge.kernels.distances.compiled.microkernels import LANES, PRODUCT_SOURCES, TERMS
from clustergauge.kernels.jit import INTERPRETED, inner, prefetch_listed

_SAMPLED_SOURCES = 32
_lowest_bit = (lambda bits: int(bits & -bits).bit_length() - 1) if INTERPRETED else trailing_zeros


@inner(reorder_sums=True)
def middle(values: Array, rows: Array) -> Array:
    """Near the rows' mean, but with few digits, so that whole numbers give exact squares."""
    width, step, origin = values.shape[1], -(-len(rows) // _SAMPLED_SOURCES), rows[0]
    sums, scatter, count = np.zeros(width), 0.0, 0
    for index in range(0, len(rows), step):
        row, count = rows[index], count + 1
        for column in range(width):
            gap = np.float64(values[row, column]) - values[origin, column]
            sums[column] += gap
            scatter += gap * gap
    grain = math.ldexp(1.0, math.frexp(math.sqrt(scatter / (count * width)))[1] - 4)
    centre = np.empty(width, values.dtype)
    for column in range(width):
        mean = values[origin, column] + sums[column] / count
        centre[column] = np.rint(mean / grain) * grain if scatter else mean
    return centre


@inner()
def _flushed(gap: float, tiny: float) -> float:
    return gap if abs(gap) > tiny else tiny - tiny


@inner(reorder_sums=True)
def _centre_row(
    values: Array, row: int, centre: Array, limits: Array, out: Array, line: int
) -> float:
    """Write a row less the centre to `out[line]`, and return its squared norm."""
    norm, tiny = 0.0, limits[1]
    for column in range(values.shape[1]):
        gap = _flushed(values[row, column] - centre[column], tiny)
        out[line, column] = gap
        norm += np.float64(gap) * np.float64(gap)
    return norm if limits[2] < norm < limits[3] else np.inf


@inner()
def pack_sources(values: Array, rows: Array, centre: Array, limits: Array) -> tuple[Array, Array]:
    """The rows less the centre, as the microkernel reads them, and their squared norms."""
    down, across = -(-len(rows) // PRODUCT_SOURCES), -(-values.shape[1] // TERMS)
    centred = np.empty((down, across, PRODUCT_SOURCES, TERMS), values.dtype)
    norms = np.empty(down * PRODUCT_SOURCES, values.dtype)
    line = np.empty((1, across * TERMS), values.dtype)  # its padding is never multiplied
    for index in range(len(norms)):
        prefetch_listed(values, rows, index)
        row = rows[min(index, len(rows) - 1)]
        norms[index] = _centre_row(values, row, centre, limits, line, len(line) - 1)
        for part in range(across):
            for term in range(TERMS):
                entry = line[0, np.uint64(part * TERMS + term)]
                centred[index // PRODUCT_SOURCES, part, index % PRODUCT_SOURCES, term] = entry
    return centred, norms


@inner()
def pack_targets(
    values: Array, rows: Array, centre: Array, limits: Array, packed: Array, norms: Array
) -> None:
    lines = np.empty((LANES, values.shape[1] | 16), values.dtype)  # a power of 2 would thrash
    for group in range((len(rows) + LANES - 1) // LANES):
        for lane in range(LANES):
            index = group * LANES + lane
            prefetch_listed(values, rows, index)
            row = rows[min(index, len(rows) - 1)]
            norms[index] = _centre_row(values, row, centre, limits, lines, lane)
        for column in range(values.shape[1]):
            for lane in range(LANES):
                packed[group, column, lane] = lines[lane, column]


@inner(reorder_sums=True)
def settle(
    values: Array,
    sources: Array,
    top: int,
    targets: Array,
    start: int,
    group: int,
    doubts: Array,
    block: Array,
) -> int:
    """Find a group's doubtful entries from their differences, clear `doubts`, and count them."""
    settled = 0
    for down in range(PRODUCT_SOURCES):
        bits, doubts[down] = doubts[down], 0
        while bits and top + down < len(sources):
            lane = group * LANES + _lowest_bit(bits)
            if start + lane >= len(targets):
                break
            source, target, square = sources[top + down], targets[start + lane], 0.0
            for column in range(values.shape[1]):
                gap = np.float64(values[source, column]) - np.float64(values[target, column])
                square += gap * gap
            block[down, lane] = math.sqrt(square)
            bits &= bits - 1
            settled += 1
    return settled
