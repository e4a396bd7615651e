"""Expected sums over the cells of a random table with given margins.

With margins a and b, a cell x is hypergeometric(n, a, b). Equal margins are grouped, which
leaves fewer than 2n distinct pairs. Where the mean is small, we walk outwards from the mode by
the ratio of neighbouring probabilities, and divide by the mass found: no log-gamma, so no lost
digits. Where it is large, a series in the central moments is as exact, and takes fixed time.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.payback import pays
from clustergauge.kernels.pool import in_order, spans

Means = Callable[[float, Array, Array], Array]
Term = Callable[[Array, float, Array, Array], Array]

_NEGLIGIBLE = 1e-20  # of the mode's probability
_PAIRS_PER_TASK = 1 << 15
_LARGE_MEAN, _MOMENTS = 128, 24  # then the terms left out are below 1e-13 of the sum
_LOGS = np.log(np.maximum(np.arange(8.0 * _LARGE_MEAN), 1))  # no walk gets past these


def expected_conditional_entropy(margin: Array, given: Array, threads: int | None) -> float:
    """E[Σ x log(b / x)] / n, where b is the cell's margin in `given`."""
    if len(margin) == 1:
        return 0.0
    first, second = _distinct(margin), _distinct(given)
    pairs = len(first[0]) * len(second[0])
    compiled = pairs >= sizes.COMPILED_SIZE_PAIRS and pays("mean_entropy_terms", 4e-6 * pairs)

    def by_walking(n: float, a: Array, b: Array) -> Array:
        if not compiled:
            return _walk(lambda x, n, a, b: x * np.log1p((b - x) / np.maximum(x, 1)), n, a, b)

        from clustergauge.kernels.counting.compiled import mean_entropy_terms

        means = np.empty(len(a))
        mean_entropy_terms(n, a, b, _NEGLIGIBLE, _LOGS, means)
        return means

    def by_series(n: float, a: Array, b: Array) -> Array:
        means: Array = a * b / n * np.log1p((n - a) / a) - _deviance_series(n, a, b)
        return means

    return _per_row(first, second, by_walking, by_series, threads)


def expected_mutual_information(first: Array, second: Array, threads: int | None) -> float:
    """E[Σ x log(x / E[x])] / n, from terms that are never negative."""
    margins = _distinct(first), _distinct(second)
    return _per_row(*margins, partial(_walk, _deviance), _deviance_series, threads)


def _deviance(x: Array, n: float, a: Array, b: Array) -> Array:
    mean = a * b / n
    terms: Array = x * np.log1p(np.where(x > 0, (x - mean) / mean, 0)) - (x - mean)
    return terms


def _distinct(margin: Array) -> tuple[Array, Array]:
    values, repeats = np.unique(margin, return_counts=True)
    return values.astype(float), repeats


def _per_row(
    first: tuple[Array, Array],
    second: tuple[Array, Array],
    by_walking: Means,
    by_series: Means,
    threads: int | None,
) -> float:
    (a_values, a_repeats), (b_values, b_repeats) = first, second
    n = float((a_values * a_repeats).sum())

    def total(span: slice) -> float:
        a, b = np.repeat(a_values[span], len(b_values)), np.tile(b_values, len(a_values[span]))
        repeats = np.outer(a_repeats[span], b_repeats).ravel()
        large = a * b >= _LARGE_MEAN * n
        return sum(
            float((means(n, a[pairs], b[pairs]) * repeats[pairs]).sum())
            for means, pairs in ((by_walking, ~large), (by_series, large))
            if pairs.any()
        )

    tasks = spans(len(a_values), _PAIRS_PER_TASK // len(b_values))
    return math.fsum(in_order(total, tasks, threads, "Chance level")) / n


def _deviance_series(n: float, a: Array, b: Array) -> Array:
    """E[x log(x / μ)] = μ Σ E[(μ - x)^m] / (m (m - 1) μ^m), over m from 2.

    Each central moment follows from those before it, by putting f(x) = (x - μ)^m into
    E[x (n - a - b + x) f(x)] = E[(a - x) (b - x) f(x + 1)].
    """
    mean = a * b / n
    above_a, above_b = a * (n - b) / n, b * (n - a) / n  # a - μ and b - μ, with all their digits
    product, both = above_a * above_b, above_a + above_b
    terms = np.empty((_MOMENTS, len(a)))  # row j is E[(a - x) (b - x) (x - μ)^j]
    earlier, moment, total, power = np.ones(len(a)), np.zeros(len(a)), np.zeros(len(a)), 1 / mean
    for m in range(1, _MOMENTS):
        terms[m - 1] = product * earlier - both * moment  # lacks the next moment, as yet unknown
        binomials = np.array([math.comb(m, j) for j in range(m)], float)
        earlier, moment = moment, np.einsum("j,ji->i", binomials, terms[:m]) / (n - m)
        terms[m - 1] += moment
        total += moment * power / (m * (m + 1))
        power /= -mean
    return total


def _walk(term: Term, n: float, a: Array, b: Array) -> Array:
    """E[term(x, n, a, b)] for each pair of sizes."""
    lowest, highest = np.maximum(a + b - n, 0), np.minimum(a, b)
    mode = np.clip(np.floor((a + 1) * (b + 1) / (n + 2)), lowest, highest)
    mass, total = np.ones(len(a)), term(mode, n, a, b)
    for step, end in ((1, highest), (-1, lowest)):
        walking = np.flatnonzero(mode != end)
        x, p, stride = mode[walking], np.ones(len(walking)), 8
        while len(walking):
            stride = max(8, min(2 * stride, (1 << 16) // len(walking)))
            a_left, b_left = a[walking], b[walking]
            path = x + step * np.arange(stride + 1.0)[:, None]
            path = np.clip(path, lowest[walking], highest[walking])
            ratios = _neighbour_ratios(n, a_left, b_left, path[:-1], step)
            chances = p * np.cumprod(ratios, axis=0)
            mass[walking] += chances.sum(axis=0)
            total[walking] += (chances * term(path[1:], n, a_left, b_left)).sum(axis=0)
            goes_on = chances[-1] > _NEGLIGIBLE
            walking, x, p = walking[goes_on], path[-1, goes_on], chances[-1, goes_on]
    return total / mass


def _neighbour_ratios(n: float, a: Array, b: Array, x: Array, step: int) -> Array:
    """P(x + step) / P(x), which is 0 at the end of the range."""
    outside = n - a - b + x
    ratios: Array = (
        (a - x) * (b - x) / ((x + 1) * (outside + 1))
        if step > 0
        else x * outside / ((a - x + 1) * (b - x + 1))
    )
    return ratios
