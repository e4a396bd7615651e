"""The silhouette to a tolerance, from sampled rows that are each scored against all rows.

The rows, in order of cluster, are cut into strata of equal weight, and two are drawn from each.
Their differences estimate the variance.
"""

import math
from numbers import Real
from statistics import NormalDist

import numpy as np

from clustergauge.backends.memory import MemoryRows
from clustergauge.errors import InputError
from clustergauge.kernels import Array
from clustergauge.results.scores import Interval

_PILOT_DRAWS = 200
# A rare kind of row, with a far-off silhouette, may be missing from m draws altogether. The
# half-width allows for it with this much over m.
_UNSEEN = 4.0


def check_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 < tolerance < 1):
        raise InputError(f"tolerance must lie between 0 and 1, such as 0.005, not {tolerance!r}.")


def sample_silhouette(
    rows: MemoryRows, tolerance: float, confidence: float, seed: int | None
) -> tuple[float, Interval, int] | None:
    """The estimate, its interval and the rows drawn; None if the exact value costs no more."""
    generator, z = np.random.default_rng(seed), NormalDist().inv_cdf((1 + confidence) / 2)
    affordable = len(rows.codes) // 3 if rows.needs_pairs else 0
    if max(_PILOT_DRAWS, _UNSEEN / tolerance) > affordable:
        return None
    pairs = _draw(rows, _PILOT_DRAWS // 2, generator)
    # Each round draws afresh, so that a calm sample is not kept for being calm.
    while (draws := _draws_needed(z * z * _variance(pairs), tolerance)) <= affordable:
        pairs = _draw(rows, math.ceil(draws / 2), generator)
        reach = math.hypot(z * math.sqrt(_variance(pairs) / pairs.size), _UNSEEN / pairs.size)
        if reach <= tolerance:
            mean = float(pairs.mean())
            return (
                mean,
                Interval(max(mean - reach, -1), min(mean + reach, 1), confidence),
                pairs.size,
            )
    return None


def _draw(rows: MemoryRows, strata: int, generator: np.random.Generator) -> Array:
    order = rows.layout.order
    ends = np.cumsum(np.ones(len(order)) if rows.weights is None else rows.weights[order])
    marks = (np.arange(strata)[:, None] + generator.random((strata, 2))) * (ends[-1] / strata)
    drawn = order[np.searchsorted(ends[:-1], marks.ravel(), "right")]
    return rows.sampled_silhouettes(drawn).reshape(strata, 2)


def _variance(pairs: Array) -> float:
    """Of one draw, within its stratum."""
    return float(np.mean(np.diff(pairs) ** 2) / 2)


def _draws_needed(spread: float, tolerance: float) -> float:
    """Solves spread / m + (_UNSEEN / m)² = tolerance², with a fifth to spare."""
    root = (spread + math.hypot(spread, 2 * _UNSEEN * tolerance)) / (2 * tolerance**2)
    return max(1.2 * root, _PILOT_DRAWS)
