"""Tests over the runs of a study: between seeds, and across data sets.

Large-sample p-values are unreliable for the few runs of a usual study, so small ones are permuted:
in full where SciPy's default of 9,999 arrangements covers them all, and else at random.
"""

import math
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from clustergauge.kernels import Array

Key = TypeVar("Key", bound=Hashable)

_LARGE = 30  # runs of each method, or data sets


class Test(NamedTuple):
    p_value: float
    least: float  # the least p-value that so few runs could give


def welch(first: Array, second: Array, seed: int | None) -> Test:
    """Welch's two-sided test, of at least two runs each.

    With few runs, the t distribution misleads on lumpy scores and permuting misleads on unequal
    variances, so the greater of their p-values counts.
    """
    from scipy import stats

    n, m = len(first), len(second)
    least = (2 if n == m else 1) / math.comb(n + m, n)
    p_value = 0.0 if first[0] != second[0] else 1.0  # for runs that never vary
    if np.ptp(first) or np.ptp(second):
        moments = [
            x for each in (first, second) for x in (each.mean(), each.std(ddof=1), len(each))
        ]
        p_value = float(stats.ttest_ind_from_stats(*moments, equal_var=False).pvalue)
    if min(n, m) < _LARGE:
        p_value = max(p_value, _permuted((first, second), _steepness, "independent", seed))
    return Test(max(p_value, least), least)


def friedman(ranks: Array, seed: int | None) -> Test:
    """Friedman's test, from the ranks of the methods (across) on each data set (down)."""
    from scipy import stats

    sets, methods = ranks.shape
    least = math.exp(-math.lgamma(methods + 1) * (sets - 1))
    if not np.ptp(ranks):
        return Test(1.0, least)
    if sets >= _LARGE and methods > 2:
        return Test(float(stats.friedmanchisquare(*ranks.T).pvalue), least)

    def spread(*columns: Array, axis: int) -> Any:  # with the ranks fixed, it orders as χ² does
        return sum(column.sum(axis) ** 2 for column in columns)

    return Test(_permuted(tuple(ranks.T), spread, "samples", seed), least)


def wilcoxon(differences: Array, seed: int | None) -> Test:
    """Wilcoxon's two-sided signed-rank test. Data sets on which the two tie do not count."""
    from scipy import stats

    least, differences = 2.0 ** (1 - len(differences)), differences[differences != 0]
    if len(differences) < 2:
        return Test(1.0, least)
    ranks = stats.rankdata(np.abs(differences))
    if len(set(ranks)) == len(ranks) or len(ranks) >= _LARGE:
        return Test(float(stats.wilcoxon(differences).pvalue), least)
    signed = (ranks * np.sign(differences),)
    return Test(_permuted(signed, lambda x, axis: np.abs(x.sum(axis)), "samples", seed), least)


def holm(tests: Mapping[Key, Test]) -> dict[Key, Test]:
    """Holm's correction, which keeps the chance of any false difference within the level."""
    adjusted, so_far = {}, 0.0
    for done, key in enumerate(sorted(tests, key=lambda key: tests[key].p_value)):
        so_far = max(so_far, min((len(tests) - done) * tests[key].p_value, 1.0))
        adjusted[key] = Test(so_far, min(len(tests) * tests[key].least, 1.0))
    return {key: adjusted[key] for key in tests}


def _steepness(first: Array, second: Array, axis: int) -> Any:
    """The angle whose tangent is Welch's |t|, which is finite even for runs that never vary."""
    error = sum(each.var(axis, ddof=1) / each.shape[axis] for each in (first, second))
    gap = np.abs(first.mean(axis) - second.mean(axis))
    return np.arctan2(gap.round(12), np.sqrt(error)).round(9)


def _permuted(samples: tuple[Array, ...], statistic: Any, kind: str, seed: int | None) -> float:
    from scipy import stats

    options = {"vectorized": True, "alternative": "greater", "random_state": seed}
    return float(
        stats.permutation_test(samples, statistic, permutation_type=kind, **options).pvalue
    )
