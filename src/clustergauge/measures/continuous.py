"""Mutual information between continuous variables. It has no labels, so is not in the registry."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.alignment import align, check_lengths
from clustergauge.inputs.points import read_points
from clustergauge.inputs.selection import Missing, Policy, check_present
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import dense
from clustergauge.kernels.pool import check_threads, thread_count
from clustergauge.measures.options import Base, check_option

_JITTER = 1e-10  # of a column's standard deviation


def continuous_mi(
    x: Any,
    y: Any,
    *,
    neighbours: int = 3,
    base: float = math.e,
    missing: Missing = "raise",
    seed: int | None = 0,
    threads: int | None = None,
) -> float:
    """Mutual information between two continuous variables, estimated from nearest neighbours.

    This is the first estimator of Kraskov, Stögbauer and Grassberger (2004). For Gaussians with
    correlation r it tends to -log(1 - r²) / 2. An estimate below 0 is given as 0. Each column is
    scaled to unit variance, so units do not matter. For labels, see `mi`.

    Args:
        x: One number for each row, or a matrix with several.
        y: The same, for the other variable.
        neighbours: More give a steadier estimate, and fewer a less biased one.
        base: The base of logarithms: 2 gives bits.
        missing: "drop" leaves out rows with a NaN; by default they are an error.
        seed: The seed of the slight noise that tells equal values apart, as the paper advises.
        threads: The number of threads. It never changes the result.
    """
    from scipy.spatial import KDTree
    from scipy.special import digamma

    if not isinstance(neighbours, Integral) or neighbours < 1:
        raise InputError(f"neighbours must be a whole number, 1 or more, not {neighbours!r}.")
    if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}.")
    check_option("base", base, Base)
    check_threads(threads)
    variables = _complete_rows(x, y, Policy(missing=missing))
    n, workers = len(variables[0]), thread_count(threads)
    if n <= neighbours:
        raise UndefinedMeasureError(
            f"continuous_mi needs more rows than neighbours ({neighbours}), but has {n}."
        )
    variables = [_standardised(variable) for variable in variables]
    if not all(variable.size for variable in variables):
        return 0.0  # a constant tells nothing

    joint = np.hstack(variables)
    joint = joint[np.lexsort(joint.T)]  # so that the order of the rows cannot change the noise
    joint += _JITTER * np.random.default_rng(seed).standard_normal(joint.shape)
    radii = KDTree(joint).query(joint, [neighbours + 1], p=np.inf, workers=workers)[0][:, 0]
    estimate = digamma(neighbours) + digamma(n)
    for variable in np.hsplit(joint, [variables[0].shape[1]]):
        estimate -= digamma(_rows_within(variable, radii, workers)).mean()
    return max(float(estimate), 0.0) / math.log(base)


def _complete_rows(x: Any, y: Any, policy: Policy) -> list[Array]:
    points = {}
    for role, values in zip("xy", align({"x": x, "y": y}), strict=True):
        try:
            points[role] = read_points(_as_matrix(values))
        except InputError as error:
            raise InputError(f"In {role}: {error}") from None
    check_lengths(points)
    complete = np.ones(len(points["x"]), bool)
    for role, each in points.items():
        if each.incomplete is not None:
            complete &= ~check_present(each.incomplete, role, "incomplete row", policy)
    return [dense(each.values)[complete].astype(np.float64) for each in points.values()]


def _as_matrix(values: Any) -> Any:
    if len(getattr(values, "shape", ())) == 2:
        return values
    if hasattr(values, "to_frame"):
        return values.to_frame()
    try:
        values = np.asanyarray(values)
    except ValueError:
        raise InputError("the rows must be of equal length.") from None
    return values[:, None] if values.ndim == 1 else values


def _standardised(values: Array) -> Array:
    """Without its constant columns."""
    values = values[:, values.min(axis=0) < values.max(axis=0)]
    values = np.ldexp(values, -np.frexp(np.abs(values).max(axis=0))[1])
    values -= np.median(values, axis=0)
    scaled: Array = values / values.std(axis=0)
    return scaled


def _rows_within(values: Array, radii: Array, workers: int) -> Array:
    """How many rows are strictly nearer to each row than its radius, itself included."""
    from scipy.spatial import KDTree

    tree, closed_radii = KDTree(values), np.nextafter(radii, 0)
    counts: Array = tree.query_ball_point(
        values, closed_radii, p=np.inf, workers=workers, return_length=True
    )
    return counts
