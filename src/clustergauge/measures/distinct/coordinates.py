"""Points under any metric as a few dense coordinates, in which their density can be counted.

Nothing here sees the labels, so nothing here can make a gap between clusters.
"""

from dataclasses import replace

import numpy as np

from clustergauge.backends.geometry import distance_block
from clustergauge.inputs.metric import BOOLEAN_METRICS, Metric
from clustergauge.inputs.points import Points, read_points
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import Matrix, dense, is_sparse, row_spans, squared_norms
from clustergauge.kernels.pool import blas_on_one_thread, in_order, spans

MOST_COLUMNS = 64
_LANDMARKS = 600
_ROWS_FOR_STEPS = 2000
_ROWS_FOR_AXES, _ENTRIES_FOR_AXES = 20_000, 1 << 24
_LIKE_NORMS = ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "braycurtis")


def coordinates_of(
    points: Points, metric: Metric, rng: np.random.Generator, threads: int | None
) -> Array:
    if points.precomputed or metric.function is not None:
        return _by_landmarks(points, metric, rng, threads)
    name = metric.name if metric.options.keys() <= {"p"} else None
    if name in BOOLEAN_METRICS or (name == "hamming" and is_binary(points.values)):
        # These two order pairs nearly as a boolean metric does, and also take jittered values.
        name = "cosine" if name in ("jaccard", "dice", "sokalsneath") else "euclidean"
        points = read_points(points.narrowed.as_given() != 0)
    elif name == "canberra":
        points, name = read_points(_unit_rows(points.narrowed.as_given().T).T), "euclidean"
    with blas_on_one_thread():
        if name in _LIKE_NORMS:  # a density is the same under every norm
            return _few_columns(_without_main_steps(points.narrowed.in_safe_units()[0], rng), rng)
        if name == "cosine" or (name == "correlation" and not is_sparse(points.values)):
            return _by_directions(points.narrowed.as_given(), name == "correlation", rng)
    if metric.name not in ("hamming", *BOOLEAN_METRICS):
        points = replace(points, values=_without_main_steps(points.values, rng))
    return _by_landmarks(points, metric, rng, threads)


def is_binary(values: Matrix) -> bool:
    return bool(np.isin(values.data if is_sparse(values) else values, (0, 1)).all())


def _without_main_steps(values: Matrix, rng: np.random.Generator) -> Matrix:
    """Among many columns, only one that holds much of the variance can make a gap by its steps."""
    from scipy.sparse import csr_array

    n, width = values.shape
    if width <= MOST_COLUMNS:
        return without_steps(dense(values), rng)
    some = values[rng.permutation(n)[:_ROWS_FOR_STEPS]].astype(float)
    some = some / max(abs(some).max(), 1e-300)
    variances = (some**2).mean(axis=0) - some.mean(axis=0) ** 2 if is_sparse(some) else some.var(0)
    main = np.flatnonzero(variances > variances.sum() / MOST_COLUMNS)
    columns = dense(values[:, main])
    if (spread := without_steps(columns, rng)) is columns:
        return values
    # The step up from 0 is that of a count too, although each row was scaled by its own total.
    for column, own in zip(spread.T, columns.T, strict=True):
        if 0 < np.count_nonzero(own) < n / 2 and (own % 1).any():
            column += rng.uniform(-0.5, 0.5, n) * np.median(own[own != 0])
    changes = csr_array(spread - columns)
    return values + csr_array((changes.data, main[changes.indices], changes.indptr), (n, width))


def without_steps(values: Array, rng: np.random.Generator) -> Array:
    """Jitter counts and rounded numbers within their steps, which would otherwise be gaps."""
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


def _by_directions(values: Matrix, centred: bool, rng: np.random.Generator) -> Array:
    directions = _unit_rows(_without_main_steps(values, rng), centred)
    is_narrow, mean = directions.shape[1] <= MOST_COLUMNS, directions.mean(axis=0)
    coordinates = _few_columns(directions, rng)
    # Principal axes start from the mean, which must then be the origin.
    keeps_origin = is_narrow or (mean @ mean < 0.05 and values.min() < 0)
    return _spread_evenly(coordinates) if keeps_origin else coordinates


def _unit_rows(values: Matrix, centred: bool = False) -> Matrix:
    """Rows of zeros stay as they are."""
    largest = dense(abs(values).max(axis=1)).reshape(-1, 1).astype(float)
    values = values * (1 / largest.clip(1e-300))
    if centred:
        values -= values.mean(axis=1, keepdims=True)
    lengths = np.sqrt(squared_norms(values))[:, None]
    values = values * (1 / np.where(lengths, lengths, 1))
    return values.tocsr() if is_sparse(values) else values


def _spread_evenly(directions: Array) -> Array:
    """Puts directions on an ellipsoid if they surround the origin, as principal components do.

    On a sphere, one long cloud would crowd at two poles. Tyler's estimate of its shape undoes that.
    """
    some = directions[:: -(-len(directions) // _ROWS_FOR_AXES)]
    if not some.any():
        return directions
    variances, axes = np.linalg.eigh(some.T @ some)
    axes = axes[:, variances > 1e-12 * variances[-1]]
    for _ in range(10):
        white = _unit_rows(some @ axes)
        variances, turn = np.linalg.eigh(white.T @ white)
        axes = axes @ turn / np.sqrt(variances.clip(1e-12) / len(some) * len(turn))
    if white.shape[1] * np.sum(white.mean(axis=0) ** 2) > 0.25:
        return directions
    lengths = np.sqrt(squared_norms(white := directions @ axes))[:, None]
    # In a plane, only the circle is crowded no more at its ends than along its sides.
    spread: Array = (white if axes.shape[1] == 2 else directions) / np.where(lengths, lengths, 1)
    return spread


def _few_columns(values: Matrix, rng: np.random.Generator) -> Array:
    """Reduces many columns to the principal axes of a large sample, by subspace iteration."""
    n, width = values.shape
    if width <= MOST_COLUMNS:
        return dense(values)
    count = min(_ROWS_FOR_AXES, max(_ENTRIES_FOR_AXES * n // (values.size or 1), _LANDMARKS))
    some = values[np.sort(rng.permutation(n)[:count])].astype(float)
    start = 0 if is_sparse(values) else some.mean(axis=0)
    some = some - start
    some = some / (unit := abs(some).max() or 1)
    scores = rng.normal(size=(some.shape[0], MOST_COLUMNS + 8))
    for _ in range(3):
        basis = np.linalg.qr(scores - scores.mean(axis=0))[0]
        scores = some @ (axes := some.T @ (basis - basis.mean(axis=0)))
    variances, turn = np.linalg.eigh(axes.T @ axes)
    kept = np.flatnonzero(variances >= 1e-12 * variances[-1])[-MOST_COLUMNS:]
    axes = axes @ (turn[:, kept] / np.sqrt(variances[kept].clip(1e-300)))
    return np.vstack([(values[rows] - start) @ axes / unit for rows in row_spans(values)])


def _by_landmarks(
    points: Points, metric: Metric, rng: np.random.Generator, threads: int | None
) -> Array:
    """Classical scaling of a sample, among which all rows are placed (de Silva and Tenenbaum)."""
    block, n = distance_block(points, metric, threads), len(points)
    landmarks = np.sort(rng.permutation(n)[:_LANDMARKS])
    among = block(landmarks, landmarks).astype(float)
    among /= (unit := among.max() or 1)
    # Squares of lengths, as the cosine distance is, often break the triangle inequality.
    a, b, c = rng.integers(len(among), size=(3, 2000))
    power = 1 if (among[a, b] > 1.001 * (among[a, c] + among[c, b])).mean() > 0.005 else 2
    # Distances that add up by column, as Manhattan's do, would bend a straight cloud into a
    # horseshoe with crowded ends. They do not once they lose the part that all pairs share.
    for shared in (0, np.median(np.sort(among)[:, :2].max(axis=1))):
        squares = ((among + among.T) / 2 - shared).clip(0) ** power
        means = squares.mean(axis=0)
        values, vectors = np.linalg.eigh((means + means[:, None] - squares - means.mean()) / 2)
        if values[0] >= -0.01 * values[-1]:
            break
    # Axes no stronger than the negative ones only make up for distances that are not Euclidean.
    count = int(np.count_nonzero(values > max(-values[0], 1e-9 * values[-1])))
    kept = slice(-min(max(count, 1), MOST_COLUMNS), None)
    axes = vectors[:, kept] / np.sqrt(values[kept].clip(1e-300)) / 2

    def place(span: slice) -> Array:
        distances = block(np.arange(span.start, span.stop), landmarks) / unit
        placed: Array = (means - (distances - shared).clip(0) ** power) @ axes
        return placed

    workers = 1 if metric.function else threads
    placed = np.vstack(list(in_order(place, spans(n, 2048), workers, "Coordinates", 2e-5 * n)))
    radii = np.sqrt(squared_norms(placed))
    return _spread_evenly(placed) if power == 1 and radii.std() < 0.1 * radii.mean() else placed
