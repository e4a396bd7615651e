"""What a matrix of distances must be like."""

import numpy as np

from clustergauge.kernels.matrices import Matrix, dense, spaced_rows


def resembles_distances(matrix: Matrix) -> bool:
    """Judged from a few rows. Unlike a graph's adjacency, distances vary and are rarely 0."""
    n = matrix.shape[0]
    if matrix.shape != (n, n) or n < 3:
        return False
    rows = spaced_rows(n, 32)
    part = dense(matrix[np.ix_(rows, rows)]).astype(np.float64)
    rounding = 1e-6 * float(part.max())
    apart = part[part > rounding]
    return bool(
        2 * len(apart) > part.size - len(part)
        and apart.min() < apart.max()
        and part.min() >= -rounding
        and part.diagonal().max() <= rounding
        and np.abs(part - part.T).max() <= rounding
    )
