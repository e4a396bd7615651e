"""Gives each feature mean 0 and variance 1, so that its units do not set its weight."""

from dataclasses import replace

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.metric import BOOLEAN_METRICS, Metric
from clustergauge.inputs.points import Points, read_points
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import rows_of_test, select
from clustergauge.kernels import Array
from clustergauge.messages import Note, Option

_SCALE = Option("scale")
_ROUNDING_STEPS = 8  # a feature that spans no more steps of its floats is constant


def check_scale(metric: Metric) -> None:
    if metric.name == "precomputed":
        raise InputError(_SCALE, " is for features, not for precomputed distances.")
    if metric.takes_categories or metric.name in (*BOOLEAN_METRICS, "haversine"):
        raise InputError(f"The metric {metric.name} needs no common scale. Leave out ", _SCALE, ".")


def scaled(rows: Rows, for_ranking: bool = False) -> Rows:
    """The rows with their points scaled. Rows that are left out do not affect the scale.

    A ranking has one scale, from the rows of the test, which no candidate changes.
    """
    if not isinstance(points := rows.space, Points):
        advice = "Leave it out, and scale any points yourself."
        raise InputError(_SCALE, " needs points that are in memory. ", advice, code="idle_option")
    if not isinstance(points.values, np.ndarray):
        raise InputError(_SCALE, " would make sparse points dense. Give a dense matrix instead.")
    used = rows_of_test(rows) if for_ranking else select(rows, "reference")
    own = used.input_positions if used.space_rows is None else used.space_rows
    weights = np.bincount(own, used.amounts, len(points))
    values = _standardised(points.values, weights > 0, None if rows.weights is None else weights)
    space = replace(read_points(values), names=points.names, unscaled=points)
    note = Note("scaled", "Each feature was scaled to mean 0 and variance 1.")
    return replace(rows, space=space, notes=[*rows.notes, note])


def _standardised(points: Array, used: Array, weights: Array | None) -> Array:
    """Points scaled by the mean and variance of the `used` rows. A constant feature becomes 0."""
    used = used & ~np.isnan(points).any(axis=1)
    if not used.any():
        return points
    shares = None if weights is None else weights[used]
    scaled = points.astype(np.float64)
    step = np.finfo(points.dtype).eps if points.dtype.kind == "f" else 0
    for feature in scaled.T:
        offset = feature[used.argmax()]
        feature -= offset  # a large one would cost the mean its digits
        reach = np.abs(feature[used]).max()
        # Then squares neither overflow nor vanish, and mere rounding becomes 0.
        feature /= reach if reach > _ROUNDING_STEPS * step * abs(offset) else np.inf
        feature -= np.average(feature[used], weights=shares)
        feature /= np.sqrt(np.average(feature[used] ** 2, weights=shares)) or 1.0
    return scaled
