"""The tests of a study. All are two-sided, and give a p-value."""

import math
from collections.abc import Hashable, Mapping
from itertools import permutations
from typing import TypeVar

import numpy as np

from clustergauge.kernels import Array

Key = TypeVar("Key", bound=Hashable)

_MANY_DATA_SETS = 50  # from here on, the large-sample p-values are close enough
_ARRANGEMENTS = 9_999
_ROUNDING = 1e-12


def varies(scores: Array) -> bool:
    return bool(np.ptp(scores) > _ROUNDING * np.abs(scores).max())


def conservative_t(first: Array, second: Array) -> float:
    """The t test with the larger variance for both, on the degrees of freedom of the fewer runs.

    A few runs often miss a method's rare bad optimum, so its own variance is not to be trusted,
    as Welch's test would. At least one of the methods must vary.
    """
    from scipy.special import stdtr

    variance = max(first.var(ddof=1), second.var(ddof=1))
    error = math.sqrt(variance * (1 / len(first) + 1 / len(second)))
    freedom = min(len(first), len(second)) - 1
    return float(2 * stdtr(freedom, -abs(first.mean() - second.mean()) / error))


def mid_ranks(values: Array) -> Array:
    """From 1 for the least. Ties share the mean of their ranks."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right") + 1) / 2


def friedman(ranks: Array, seed: int | None) -> float:
    """Friedman's test, from the ranks of the methods (across) on each data set (down)."""
    from scipy.special import chdtrc

    sets, methods = ranks.shape
    centred = ranks - (methods + 1) / 2
    if not (spread := np.square(centred.sum(axis=0)).sum()):
        return 1.0
    if sets >= _MANY_DATA_SETS:
        return float(chdtrc(methods - 1, (methods - 1) * spread / np.square(centred).sum()))
    sums = centred[:1]  # renaming the methods changes nothing, so one data set keeps its order
    is_exact = math.factorial(methods) ** (sets - 1) <= _ARRANGEMENTS
    random = np.random.default_rng(seed)
    for row in centred[1:]:
        if is_exact:
            sums = (sums[:, None] + np.array(list(permutations(row)))).reshape(-1, methods)
        else:
            sums = sums + random.permuted(np.tile(row, (_ARRANGEMENTS, 1)), axis=1)
    as_far = np.count_nonzero(np.square(sums).sum(axis=1) >= spread)
    return as_far / len(sums) if is_exact else (as_far + 1) / (len(sums) + 1)


def wilcoxon(differences: Array) -> float:
    """Wilcoxon's signed-rank test. Data sets on which the two methods tie do not count."""
    differences = differences[differences != 0]
    ranks = (2 * mid_ranks(np.abs(differences))).astype(int)  # doubled, so that ties are whole
    smaller = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    if len(ranks) >= _MANY_DATA_SETS:
        return math.erfc((ranks.sum() - 2 * smaller) / math.sqrt(2 * np.square(ranks).sum()))
    chances = np.zeros(ranks.sum() + 1)  # of each sum of the positive ranks, under random signs
    chances[0] = 1
    for rank in ranks:
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return min(2 * float(chances[: smaller + 1].sum()), 1.0)


def holm(p_values: Mapping[Key, float]) -> dict[Key, float]:
    """Holm's correction, which keeps the chance of any false difference within the level."""
    adjusted, so_far = {}, 0.0
    for done, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        adjusted[key] = so_far = max(so_far, min((len(p_values) - done) * p_values[key], 1.0))
    return {key: adjusted[key] for key in p_values}
