"""Mutual information that pays for describing the table, and so gains nothing by more clusters."""

import math

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.measures.tables.kind import external
from clustergauge.summaries.contingency import Contingency

_CONCENTRATIONS = 1e-4, 1e4


@external(bounds=(-math.inf, 1.0), weights="whole", by_convention=False)
def reduced_mi(table: Contingency) -> float:
    """Reduced mutual information: NMI without its reward for too many clusters.

        (L(one cluster) - L(prediction)) / (L(one cluster) - L(reference))

    L is the length of a message that gives each row's class to someone who knows its cluster,
    counting what it takes to describe the table, in the best Dirichlet-multinomial code with a
    concentration from 1e-4 to 1e4. Labels that help less than they cost score below 0. It is
    undefined if the reference is one class or all singletons. Jerdee, Kirkley and Newman (2024).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.reduced_mi([0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1, 2, 2]), 4)
        0.8333
    """
    classes, q = table.class_sizes, table.shape[0]
    if q in (1, table.total):
        what = "one class" if q == 1 else "all singletons"
        raise UndefinedMeasureError(f"reduced_mi is undefined when the reference is {what}.")
    unaided = _code_length(np.array([table.total]), classes, q)
    saved = unaided - _code_length(table.cluster_sizes, table._cells.counts, q)
    return saved / (unaided - _code_length(classes, classes, q))


def _code_length(cluster_sizes: Array, cells: Array, q: int) -> float:
    """The least over the concentration, on ever finer grids: it can have more than one dip."""
    sizes, counts = (np.unique(each, return_counts=True) for each in (cluster_sizes, cells))
    low, high = _CONCENTRATIONS
    for points in 81, 41, 41, 41, 41, 41:
        alphas = np.geomspace(low, high, points)
        lengths = _log_rising(q * alphas, *sizes) - _log_rising(alphas, *counts)
        best = int(lengths.argmin())
        low, high = alphas[max(best - 1, 0)], alphas[min(best + 1, points - 1)]
    return float(lengths[best])


def _log_rising(starts: Array, counts: Array, repeats: Array) -> Array:
    """For each start x, the sum of log Γ(x + count) / Γ(x)."""
    from scipy.special import gammaln

    x, end = starts[:, None], starts[:, None] + counts
    # For a large x the two logs nearly cancel, so Stirling's series takes their difference.
    series = (x - 0.5) * np.log1p(counts / x) + counts * (np.log(end) - 1)
    series += _stirling_rest(end) - _stirling_rest(x)
    sums: Array = (np.where(x > 30, series, gammaln(end) - gammaln(x)) * repeats).sum(axis=1)
    return sums


def _stirling_rest(x: Array) -> Array:
    return np.divide(np.polyval([-1 / 1680, 1 / 1260, -1 / 360, 1 / 12], x**-2), x)
