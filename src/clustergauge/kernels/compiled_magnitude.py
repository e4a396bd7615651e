"""The largest magnitude among floats, in one pass."""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.jit import kernel


@kernel()
def largest_bits(bits: Array, mask: np.integer) -> np.integer:
    """Without their sign, floats are ordered as their bits are, and NaN comes last."""
    largest = mask & ~mask
    for index in range(len(bits)):
        largest = max(largest, bits[index] & mask)
    return largest
