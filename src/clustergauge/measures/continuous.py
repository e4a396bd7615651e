"""Mutual information between continuous variables. It has no labels, so is not in the registry."""

import math
from typing import Annotated, Any, Unpack

import numpy as np

from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.arrays import in_memory, is_sparse_tensor
from clustergauge.inputs.gaps import complete_rows
from clustergauge.inputs.id_join import align
from clustergauge.inputs.ids import check_lengths
from clustergauge.inputs.options import OF_REFERENCE, RowOptions, row_options
from clustergauge.inputs.points import read_points
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import dense
from clustergauge.kernels.pool import check_threads, thread_count
from clustergauge.measures.options import Base, Count, Rule, check_option

_Seed = Annotated[int, Rule("a whole number, 0 or more", lambda seed: seed >= 0)]
_MOST_ZEROS = 10_000_000
_JITTER = 1e-10  # of a column's standard deviation


@row_options(without=("noise", "noise_as", "unmatched", *OF_REFERENCE))
def continuous_mi(
    x: Any,
    y: Any,
    *,
    neighbors: int = 3,
    base: float = math.e,
    seed: int | None = 0,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> float:
    """Mutual information between two continuous variables, estimated from nearest neighbours.

        ψ(k) + ψ(n) - the mean over rows of (ψ(p + 1) + ψ(q + 1))

    ψ is the digamma function. A row's kth neighbour among the n, in x and y together, sets a
    radius: p other rows are nearer than that in x, and q in y. This is the first estimator of
    Kraskov, Stögbauer and Grassberger (2004). For Gaussians with correlation r it tends to
    -log(1 - r²) / 2. An estimate below 0 is given as 0. Each column is scaled to unit variance,
    so units do not matter. For labels, see `mi`.

    Args:
        x: One number for each row, or a matrix with several.
        y: The same, for the other variable.
        neighbors: k. More give a steadier estimate, and fewer a less biased one.
        base: The base of logarithms: 2 gives bits.
        missing: "drop" leaves out rows with a NaN; by default they are an error.
        seed: The seed of the slight noise that tells equal values apart, as the paper advises.
        threads: The number of threads. It never changes the result.

    Examples:
        >>> import clustergauge as cg, numpy as np
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 2000))
        >>> round(cg.continuous_mi(x, x + noise), 2)  # it tends to log(2) / 2, or 0.35
        0.34
    """
    from scipy.spatial import KDTree
    from scipy.special import digamma

    check_option("neighbors", k := neighbors, Count)
    check_option("seed", 0 if seed is None else seed, _Seed)
    check_option("base", base, Base)
    check_threads(threads)
    variables = _complete_rows(x, y, rules)
    n, workers = len(variables[0]), thread_count(threads)
    if n <= k:
        raise UndefinedMeasureError(
            f"continuous_mi needs more rows than neighbours ({k}), but has {n}."
        )
    variables = [_standardised(variable) for variable in variables]
    if not all(variable.size for variable in variables):
        return 0.0  # a constant tells nothing

    joint = np.hstack(variables)
    joint = joint[np.lexsort(joint.T)]  # so that the order of the rows cannot change the noise
    joint += _JITTER * np.random.default_rng(seed).standard_normal(joint.shape)
    radii = KDTree(joint).query(joint, [k + 1], p=np.inf, workers=workers)[0][:, 0]
    radii = np.nextafter(radii, 0)  # only rows that are strictly nearer count, and the row itself
    estimate = digamma(k) + digamma(n)
    for variable in np.hsplit(joint, [variables[0].shape[1]]):
        tree = KDTree(variable)
        nearer = tree.query_ball_point(variable, radii, np.inf, workers=workers, return_length=True)
        estimate -= digamma(nearer).mean()
    return max(float(estimate), 0.0) / math.log(base)


def _complete_rows(x: Any, y: Any, options: RowOptions) -> list[Array]:
    points = {}
    for role, values in zip("xy", align({"x": x, "y": y}), strict=True):
        try:
            points[role] = read_points(_as_matrix(values))
        except InputError as error:
            raise error._prefixed(f"In {role}: ") from None
        if math.prod(shape := points[role].values.shape) - points[role].values.size > _MOST_ZEROS:
            raise InputError(
                f"continuous_mi fills in sparse input, up to {_MOST_ZEROS:,} zeros, but {role} has "
                f"the shape {shape}. Reduce its dimensions first.",
                code="too_sparse",
            )
    check_lengths(points)
    complete = complete_rows(points, options)
    return [dense(each.values)[complete].astype(np.float64) for each in points.values()]


def _as_matrix(values: Any) -> Any:
    values = in_memory(values, "it") if is_sparse_tensor(values) else values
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
