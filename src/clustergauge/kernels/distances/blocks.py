"""Blocks of distances for each metric: `block(sources, targets)`, given row numbers."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.columns import Columns
from clustergauge.kernels.distances.scaling import LEFT_BETWEEN_PARALLELS, directions
from clustergauge.kernels.distances.squares import HighLowPair, Landmarks
from clustergauge.kernels.matrices import Matrix, as_kernel_input, dense, is_sparse
from clustergauge.kernels.pool import spans

Block: TypeAlias = Callable[[Array, Array], Array]


def euclidean(rows: HighLowPair, squared: bool = False) -> Block:
    def block(sources: Array, targets: Array) -> Array:
        squares = Landmarks(rows.take(targets)).squares_from(rows.take(sources))
        return squares if squared else np.sqrt(squares, out=squares)

    return block


def cosine(
    rows: HighLowPair, threads: int | None, weights: Array | None = None, centre: bool = False
) -> Block:
    """With `centre`, it is the correlation distance. `weights` are those of the columns."""
    units, zero = directions(rows, threads, weights, centre)
    squares = euclidean(units, squared=True)
    plain = weights is None and not centre
    noise = 0 if plain and rows.low is None else LEFT_BETWEEN_PARALLELS

    def block(sources: Array, targets: Array) -> Array:
        distances = squares(sources, targets) / 2
        distances[distances < noise] = 0
        distances[zero[sources]] = distances[:, zero[targets]] = 1 if plain else np.nan
        return distances if plain else _checked(distances, sources, targets)

    return block


def minkowski(values: Matrix, p: float, weights: Array | None) -> Block:
    """No gap between two values of a column may exceed 1, so that no power overflows."""
    quick = by_scipy(values, "minkowski", {"p": p, "w": weights}, False)
    factors = 1.0 if weights is None else np.where(weights > 0, weights ** (1 / p), 0)
    # Below this, the powers of the gaps have lost digits, or vanished.
    trusted = (1e-280 * (1 if weights is None else max(weights.max(), 1))) ** (1 / p)

    def careful(first: Array, second: Array) -> Array:
        gaps = np.abs(dense(values[first] - values[second])) * factors
        largest = gaps.max(axis=1)
        ratios = gaps / np.where(largest > 0, largest, 1)[:, None]
        return largest * (ratios**p).sum(axis=1) ** (1 / p)  # type: ignore[no-any-return]

    def block(sources: Array, targets: Array) -> Array:
        distances = quick(sources, targets)
        down, across = np.nonzero(distances <= trusted)
        for part in spans(len(down), sizes.TASK_COORDINATES // (32 * values.shape[1])):
            distances[down[part], across[part]] = careful(
                sources[down[part]], targets[across[part]]
            )
        return distances

    return quick if p == np.inf else block


def shifted_ratios(values: Array, origin: Array, name: str, weights: Array | None) -> Block:
    """`canberra` or `braycurtis` between the rows `values + origin`, whose sum would round."""
    amounts = np.ones(len(origin)) if weights is None else weights

    def block(sources: Array, targets: Array) -> Array:
        gaps, totals = np.zeros((2, len(sources), len(targets)))
        for column, start, amount in zip(values.T, origin, amounts, strict=True):
            first, second = column[sources, None], column[targets]
            gap = amount * np.abs(first - second)
            if name == "canberra":
                size = np.abs(first + start) + np.abs(second + start)
                gaps += gap / np.where(size > 0, size, 1)
            else:
                gaps += gap
                totals += amount * np.abs(first + second + 2 * start)
        with np.errstate(divide="ignore", invalid="ignore"):
            return gaps if name == "canberra" else _checked(gaps / totals, sources, targets)

    return block


def by_columns(columns: Columns) -> Block:
    values, categorical, scales, divisor = columns
    shares = scales[~categorical] / divisor
    gaps = (
        by_scipy(values[:, np.flatnonzero(~categorical)], "cityblock", {"w": shares}, False)
        if len(shares)
        else None
    )
    categories = dense(values[:, np.flatnonzero(categorical)]).T.copy()

    def block(sources: Array, targets: Array) -> Array:
        unequal = np.zeros((len(sources), len(targets)), np.min_scalar_type(divisor))
        for codes in categories:
            unequal += codes[sources, None] != codes[targets]
        distances: Array = unequal / divisor
        return distances if gaps is None else np.add(distances, gaps(sources, targets), distances)

    return block


def sparse_manhattan(values: Matrix) -> Block:
    from clustergauge.kernels.distances.compiled.tiles import manhattan_block

    parts = (
        as_kernel_input(values.data),
        as_kernel_input(values.indices, np.int64),
        as_kernel_input(values.indptr, np.int64),
    )
    return lambda sources, targets: manhattan_block(
        *parts, as_kernel_input(sources), as_kernel_input(targets)
    )


def precomputed(matrix: Matrix, exponent: int) -> Block:
    """Row i of the matrix holds the distances from point i. They are divided by 2**exponent."""

    def block(sources: Array, targets: Array) -> Array:
        part = (
            matrix[targets][:, sources] if is_sparse(matrix) else matrix[targets[:, None], sources]
        )
        distances = dense(part).T.astype(np.float64)
        distances[sources[:, None] == targets] = 0
        distances.clip(0, out=distances)  # rounding can leave a true 0 slightly below it
        return np.ldexp(distances, -exponent) if exponent else distances

    return block


def haversine(values: Matrix) -> Block:
    if values.shape[1] != 2:
        raise InputError(
            "The metric haversine needs two columns, latitude and longitude in radians, "
            f"but the points have {values.shape[1]}."
        )
    latitude, longitude = dense(values).astype(np.float64).T
    _check_radians(latitude, longitude)

    def block(sources: Array, targets: Array) -> Array:
        north, south = latitude[sources, None], latitude[targets]
        east = (longitude[sources, None] - longitude[targets]) / 2
        circles = np.cos(north) * np.cos(south)
        chords = np.sin((north - south) / 2) ** 2 + circles * np.sin(east) ** 2
        angles: Array = 2 * np.arcsin(np.sqrt(chords.clip(0, 1)))
        # The arcsine loses digits near 1, so far pairs are measured from the antipode.
        if (far := chords > 0.9999).any():
            rest = np.sin((north + south)[far] / 2) ** 2 + circles[far] * np.cos(east[far]) ** 2
            angles[far] = np.pi - 2 * np.arcsin(np.sqrt(rest.clip(0)))
        return angles

    return block


def _check_radians(latitude: Array, longitude: Array) -> None:
    north, east = (float(np.abs(angles).max()) for angles in (latitude, longitude))
    quarter = np.pi / 2 + 1e-3  # a pole may have been rounded
    if north <= quarter and east <= 4 * quarter:
        return
    if north <= 4 * quarter and east <= quarter:
        advice = "If the longitude comes first, swap the columns. For degrees, pass np.radians(X)."
    elif 90 < north <= 360 and east <= 90:
        advice = "For longitude and latitude in degrees, swap the columns and pass np.radians(X)."
    elif north <= 90 and east <= 360:
        advice = "For degrees, pass np.radians(X)."
    else:
        advice = "For coordinates on a flat map, use the metric euclidean."
    raise InputError(
        "The metric haversine needs latitude and longitude in radians, up to π/2 and 2π, but the "
        f"columns of X reach {north:.4g} and {east:.4g}. {advice}"
    )


def by_function(
    values: Matrix, function: Callable[..., float], options: Mapping[str, Any]
) -> Block:
    """A metric is symmetric, so the function meets each pair once, the earlier row first."""
    if is_sparse(values):
        rows = [values[[row]] for row in range(values.shape[0])]
    else:
        rows = list(values.copy())  # the function might write to its arguments

    def block(sources: Array, targets: Array) -> Array:
        distances, others = np.zeros((len(sources), len(targets))), targets.tolist()
        for index, row in enumerate(sources.tolist()):
            first = index if sources is targets else 0
            distances[index, first:] = [
                function(rows[min(row, other)], rows[max(row, other)], **options)
                for other in others[first:]
            ]
        if sources is targets:
            distances += np.triu(distances, 1).T
        return _checked(distances, sources, targets)

    return block


def by_scipy(values: Matrix, name: str, options: Mapping[str, Any], boolean: bool) -> Block:
    from scipy.spatial.distance import cdist

    # Sparse rows are filled in a few at a time.
    step = sizes.TASK_COORDINATES // values.shape[1] if is_sparse(values) else values.shape[0]

    def rows(numbers: Array) -> Array:
        return dense(values[numbers]).astype(bool if boolean else np.float64, copy=False)

    def block(sources: Array, targets: Array) -> Array:
        distances = np.empty((len(sources), len(targets)))
        for down in spans(len(sources), step):
            for across in spans(len(targets), step):
                try:
                    distances[down, across] = cdist(
                        rows(sources[down]), rows(targets[across]), name, **options
                    )
                except (TypeError, ValueError) as error:
                    given = ", ".join(options) or "none"
                    cause = str(error).partition("\n")[0]
                    raise InputError(
                        f"The metric {name} failed (options: {given}): {cause}"
                    ) from None
        return _checked(distances, sources, targets)

    return block


def _checked(distances: Array, sources: Array, targets: Array) -> Array:
    # Rounding can leave a true 0 slightly below it.
    wrong = ~((distances > -1e-12) & (distances < np.inf))
    if wrong.any():
        distances[wrong & (sources[:, None] == targets)] = 0
        for down, across in np.argwhere(wrong & (sources[:, None] != targets))[:1]:
            raise no_distance(distances[down, across], sources[down], targets[across])
    return distances.clip(0, out=distances)


def no_distance(value: float, first: int, second: int) -> UndefinedMeasureError:
    return UndefinedMeasureError(
        f"The metric gives {value} between the scored rows {first} and {second}. "
        "Leave one out, or choose another metric."
    )
