"""Distances between the rows of a CSR matrix."""

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.compiled.jit import kernel


@kernel()
def manhattan_block(
    data: Array, columns: Array, starts: Array, sources: Array, targets: Array
) -> Array:
    """Walks along both rows at once, so that every term is a true difference."""
    distances = np.empty((len(sources), len(targets)))
    for down in range(len(sources)):
        for across in range(len(targets)):
            i, i_end = starts[sources[down]], starts[sources[down] + 1]
            j, j_end = starts[targets[across]], starts[targets[across] + 1]
            total = np.float64(0)
            while i < i_end and j < j_end:
                left, right = columns[i] <= columns[j], columns[j] <= columns[i]
                total += abs(left * data[i] - right * data[j])
                i, j = i + left, j + right
            for rest in range(i, i_end):
                total += abs(data[rest])
            for rest in range(j, j_end):
                total += abs(data[rest])
            distances[down, across] = total
    return distances
