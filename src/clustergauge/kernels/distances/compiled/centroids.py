"""Single passes over dense points."""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.compiled.jit import kernel
from clustergauge.kernels.compiled.prefetch import prefetch_beyond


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
def _beyond(value: float, anchor: float, offset: float) -> float:
    return (value - anchor) - offset  # apart from its caller, which may reorder arithmetic


@kernel(reorder_sums=True)
def squares_to_own(values: Array, codes: Array, anchors: Array, offsets: Array) -> Array:
    squares = np.empty(len(values))
    for row in range(len(values)):
        prefetch_beyond(values, row)
        cluster, square = np.uint64(codes[row]), 0.0
        for column in range(values.shape[1]):
            gap = _beyond(values[row, column], anchors[cluster, column], offsets[cluster, column])
            square += gap * gap
        squares[row] = square
    return squares
