"""The pass over a graph's edges."""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.compiled.jit import kernel


@kernel()
def add_edges(
    sources: Array, targets: Array, weights: Array | None, codes: Array, sums: Array
) -> None:
    """Without a branch on whether an edge crosses, which no processor could predict."""
    for edge in range(len(sources)):
        start = np.uint64(codes[np.uint64(sources[edge])])
        end = np.uint64(codes[np.uint64(targets[edge])])
        weight, crosses = 1.0 if weights is None else weights[edge], np.uint64(start != end)
        sums[start, crosses] += weight
        sums[end, 2] += weight * crosses
