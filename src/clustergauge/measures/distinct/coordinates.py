"""Points under any metric as a few dense coordinates, in which their density can be counted.

Nothing here sees the labels, so nothing here can make a gap between clusters.
"""

from dataclasses import replace

import numpy as np

from clustergauge.backends.geometry import distance_block
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import dense
from clustergauge.kernels.pool import in_order, spans

MOST_COLUMNS = 64
_LANDMARKS = 600
_ROWS_FOR_STEPS = 2000
_SQUARES = ("cosine", "correlation", "sqeuclidean", "hamming")  # of some Euclidean distance


def coordinates_of(
    points: Points, metric: Metric, rng: np.random.Generator, threads: int | None
) -> Array:
    if points.precomputed or points.values.shape[1] > MOST_COLUMNS or metric.function is not None:
        return _by_landmarks(points, metric, rng, threads)
    points = replace(points, values=without_steps(dense(points.values), rng))
    if metric.degree is None or "w" in metric.options:
        return _by_landmarks(points, metric, rng, threads)
    return np.asarray(points.in_safe_units()[0])  # a density is the same under every norm


def without_steps(values: Array, rng: np.random.Generator) -> Array:
    """Spread counts and rounded numbers over their steps, between which there are always gaps."""
    some = np.sort(values[rng.permutation(len(values))[:_ROWS_FOR_STEPS]], axis=0)
    ties = np.count_nonzero(some[1:] == some[:-1], axis=0)
    stepped = np.flatnonzero((ties >= len(some) / 2) & (some[0] < some[-1]))
    values = values.astype(float) if len(stepped) else values
    for column in stepped:
        levels, codes = np.unique(values[:, column], return_inverse=True)
        if len(steps := np.diff(levels)) > 1:  # a step far wider than both beside it is a real gap
            beside = np.pad(steps, 1, "reflect")
            steps = np.minimum(steps, 2 * np.maximum(beside[:-2], beside[2:]))
        halves = np.pad(steps, 1, "edge") / 2
        values[:, column] += rng.uniform(-halves[codes], halves[codes + 1])
    return values


def _by_landmarks(
    points: Points, metric: Metric, rng: np.random.Generator, threads: int | None
) -> Array:
    """Classical scaling of a sample, among which all rows are placed (de Silva and Tenenbaum)."""
    block, n = distance_block(points, metric, threads), len(points)
    landmarks = np.sort(rng.permutation(n)[:_LANDMARKS])
    among = block(landmarks, landmarks).astype(float)
    unit, power = among.max() or 1, 1 if metric.name in _SQUARES else 2
    squares = ((among + among.T) / (2 * unit)) ** power
    means = squares.mean(axis=0)
    values, vectors = np.linalg.eigh((means + means[:, None] - squares - means.mean()) / 2)
    # Axes no stronger than the negative ones only make up for distances that are not Euclidean.
    count = int(np.count_nonzero(values > max(-values[0], 1e-9 * values[-1])))
    kept = slice(-min(max(count, 1), MOST_COLUMNS), None)
    axes = vectors[:, kept] / np.sqrt(values[kept].clip(1e-300)) / 2

    def place(span: slice) -> Array:
        distances = block(np.arange(span.start, span.stop), landmarks) / unit
        placed: Array = (means - distances**power) @ axes
        return placed

    workers = 1 if metric.function else threads
    return np.vstack(list(in_order(place, spans(n, 2048), workers, "Coordinates", 2e-5 * n)))
