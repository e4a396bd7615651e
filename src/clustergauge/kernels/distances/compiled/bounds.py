"""Single passes over dense points: their centroids, and floors on their distances to clusters."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from clustergauge.kernels import Array
from clustergauge.kernels.distances.compiled.microkernels import Vectors
from clustergauge.kernels.jit import INTERPRETED, inner, kernel, prefetch_beyond, prefetch_listed
from clustergauge.kernels.sizes import DIRECTIONS

_BATCH = 8
_NEGLIGIBLE = 1e-9  # of 1; products of far smaller numbers are subnormal, and slow


@kernel(reorder_sums=True)
def moments(values: Array, codes: Array, weights: Array, anchors: Array) -> Array:
    """For each cluster, the sum of differences from its anchor, and then of their squares."""
    width = values.shape[1]
    sums = np.zeros((len(anchors), width + 1))
    for row in range(len(values)):
        prefetch_beyond(values, row)
        cluster, weight, square = np.uint64(codes[row]), weights[row], 0.0
        for column in range(width):
            difference = values[row, column] - anchors[cluster, column]
            sums[cluster, column] += weight * difference
            square += difference * difference
        sums[cluster, np.uint64(width)] += weight * square
    return sums


@kernel()
def _past_centroid(value: float, anchor: float, offset: float) -> float:
    return (value - anchor) - offset  # a separate kernel, so that no caller reorders this


@kernel(reorder_sums=True)
def squares_to_own(values: Array, codes: Array, anchors: Array, offsets: Array) -> Array:
    squares = np.empty(len(values))
    for row in range(len(values)):
        prefetch_beyond(values, row)
        cluster, square = np.uint64(codes[row]), 0.0
        for column in range(values.shape[1]):
            gap = _past_centroid(
                values[row, column], anchors[cluster, column], offsets[cluster, column]
            )
            square += gap * gap
        squares[row] = square
    return squares


@kernel()
def find_floors(
    values: Array,
    rows: Array,
    limits: Array,
    high: Array,
    low: Array,
    directions: Array,
    numbers: Array,
    squares: Array,
    estimates: Array,
) -> None:
    """Turn `squares`, rows × clusters, from |u|² into floors on the squared mean distance.

    Those that may lie within their row's limit get an estimate of that square too.
    """
    waiting = np.empty(len(rows), np.int64)
    offsets = np.zeros((_BATCH, values.shape[1]), np.float32)
    along, scale = np.empty((_BATCH, DIRECTIONS), np.float32), np.empty(1, values.dtype)
    for cluster in range(len(numbers)):
        spread, rest, stretch = numbers[cluster, 0], numbers[cluster, 1], numbers[cluster, 2]
        skew, skew_unit, tails = numbers[cluster, 3], numbers[cluster, 4], numbers[cluster, 5]
        count = 0
        for index in range(len(rows)):
            square = squares[index, cluster]
            if square > limits[index]:
                continue
            mean = square + spread
            share = spread / mean
            mixed = share * square / mean
            variation = 4 * stretch * mixed + (4 * skew * math.sqrt(mixed) + tails * share) * share
            if not spread:
                estimates[index, cluster] = square
            elif mean > limits[index] * (1 + variation):
                squares[index, cluster] = np.inf
            else:
                waiting[count] = index
                count += 1
        for first in range(0, count, _BATCH):
            for slot in range(min(_BATCH, count - first)):
                index = waiting[first + slot]
                scale[0] = 1 / math.sqrt(squares[index, cluster] + spread)
                _offset(values, rows[index], high, low, cluster, scale[0], offsets, slot)
            _project(offsets, directions, cluster, along)
            for slot in range(min(_BATCH, count - first)):
                index, explained = waiting[first + slot], 0.0
                for axis in range(DIRECTIONS - 1):
                    explained += along[slot, axis] * along[slot, axis]
                square = squares[index, cluster]
                mean = square + spread
                share = spread / mean
                leaning = skew_unit * math.sqrt(share) * along[slot, DIRECTIONS - 1]
                known = share * (4 * explained - 4 * leaning + tails * share)
                variation = known + 4 * share * rest * square / mean
                floor = mean / (1 + variation)
                squares[index, cluster] = floor if floor > square else square  # it may be NaN
                estimate = mean / (1 + max(known, 0.0) / 4)
                estimates[index, cluster] = estimate if estimate > square else square


@inner()
def _offset(
    values: Array,
    row: int,
    high: Array,
    low: Array,
    cluster: int,
    scale: float,
    out: Array,
    at: int,
) -> None:
    for column in range(values.shape[1]):
        gap = (values[row, column] - high[cluster, column]) - low[cluster, column]
        scaled = np.float32(gap * scale)
        out[at, column] = scaled if abs(scaled) > np.float32(_NEGLIGIBLE) else np.float32(0)


def _typed_project(typing: Any, offsets: Any, directions: Any, cluster: Any, along: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows, matrices, out = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 1, 3)
        )
        vectors, index = Vectors(context, builder, ir.FloatType()), cgutils.intp_t
        width = builder.extract_value(rows.shape, 1)
        starts = [builder.mul(index(slot), width) for slot in range(_BATCH)]
        for lane in range(0, DIRECTIONS, vectors.lanes):
            sums = [cgutils.alloca_once_value(builder, vectors.constant(0)) for _ in starts]
            with cgutils.for_range(builder, width) as column:
                line = builder.add(builder.mul(arguments[2], width), column.index)
                line = builder.mul(line, index(DIRECTIONS))
                factors = vectors.load(vectors.address(matrices, line, lane))
                for start, total in zip(starts, sums, strict=True):
                    entry = vectors.broadcast(vectors.address(rows, start, column.index))
                    builder.store(vectors.multiply_add(entry, factors, builder.load(total)), total)
            for slot, total in enumerate(sums):
                vectors.store(builder.load(total), vectors.address(out, slot * DIRECTIONS + lane))

    return types.void(offsets, directions, cluster, along), generate


def _project_in_numpy(offsets: Array, directions: Array, cluster: int, along: Array) -> None:
    np.matmul(offsets, directions[cluster], out=along)


_project = _project_in_numpy if INTERPRETED else intrinsic(_typed_project)


@kernel(reorder_sums=True)
def scale_members(
    values: Array,
    rows: Array,
    anchor: Array,
    offset: Array,
    scales: Array,
    scaled: Array,
    squares: Array,
) -> None:
    """Some rows less a centroid: times `scales` in `scaled`, and their plain squared lengths."""
    for index in range(len(rows)):
        prefetch_listed(values, rows, index)
        row, scale, square = np.uint64(rows[index]), scales[index], 0.0
        for column in range(values.shape[1]):
            gap = _past_centroid(values[row, column], anchor[column], offset[column])
            square += gap * gap
            scaled[index, column] = gap * scale if abs(gap * scale) > _NEGLIGIBLE else 0.0
        squares[index] = square
