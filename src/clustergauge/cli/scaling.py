"""`--scale`: give each feature mean 0 and variance 1."""

from dataclasses import replace
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.points import read_points
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import rows_that_count
from clustergauge.kernels import Array
from clustergauge.messages import Note


def scaled(rows: Rows) -> Rows:
    """The rows with their points scaled. Rows that are left out have no say in the scale."""
    used, points = rows_that_count(rows), rows.space
    own = used.input_positions if used.space_rows is None else used.space_rows
    weights = np.bincount(own, used.amounts, len(points))
    values = standardised(points.values, weights > 0, None if rows.weights is None else weights)
    space = replace(read_points(values), names=points.names)
    note = Note("scaled", "Each feature was scaled to mean 0 and variance 1.")
    return replace(rows, space=space, notes=[*rows.notes, note])


def standardised(points: Any, used: Array, weights: Array | None) -> Array:
    """Points scaled by the mean and variance of the `used` rows. A constant feature becomes 0."""
    if not isinstance(points, np.ndarray):
        raise InputError("--scale would make sparse points dense. Name a dense matrix instead.")
    used = used & ~np.isnan(points).any(axis=1)
    if not used.any():
        return points
    shares = None if weights is None else weights[used]
    scaled = points.astype(np.float64)
    scaled -= scaled[used.argmax()].copy()  # a large offset would cost the mean its digits
    for feature in scaled.T:
        feature /= np.abs(feature[used]).max() or 1.0  # squares neither overflow nor vanish
        feature -= np.average(feature[used], weights=shares)
        feature /= np.sqrt(np.average(feature[used] ** 2, weights=shares)) or 1.0
    return scaled
