"""The silhouette to a tolerance: in linear time if it is Euclidean, and else from sampled rows."""

import math
from functools import partial

import numpy as np

from clustergauge.backends.chunks import RowFormula
from clustergauge.backends.estimates import Goal
from clustergauge.backends.memory import MemoryRows
from clustergauge.kernels import Array
from clustergauge.measures.points import kind
from clustergauge.measures.points.clustering import Clustering
from clustergauge.measures.summary import Estimated, ShuffleTest


def estimate_silhouette(
    formula: RowFormula,
    clustering: Clustering,
    tolerance: float,
    confidence: float,
    seed: int | None,
) -> Estimated | None:
    """None if the exact value costs no more."""
    from statistics import NormalDist

    if clustering.k == 1 or not clustering._whole:
        return None
    goal, rows = Goal(tolerance, NormalDist().inv_cdf((1 + confidence) / 2), seed), clustering.rows
    if not rows.needs_pairs:
        return None
    if isinstance(rows, MemoryRows) and not rows.is_euclidean:
        if (sampled := _by_sampled_rows(formula, rows, goal)) is None:
            return None
        (mean, reach, count), has_rows = sampled, False
        source = f"{count:,} sampled rows"
    else:
        if (found := clustering.estimate(formula, goal)) is None:
            return None
        mean, reach, has_rows = float(found.sums.sum() / clustering.total), found.reach, True
        source = (
            f"each row's distances to {found.draws:,} members of each nearby cluster, and "
            f"corrected by {found.audited:,} exact rows"
        )
    share = clustering.withheld.penalty
    low, high = max(mean - reach, -1), min(mean + reach, 1)
    return Estimated(share * mean, share * low, share * high, source, has_rows)


def sampling_shuffles(
    formula: RowFormula, clustering: Clustering, test: ShuffleTest, by_cluster: bool
) -> ShuffleTest:
    """Score only some rows of each shuffle, drawn evenly from the clusters if `by_cluster`."""
    is_large = clustering.total > kind.SILHOUETTE_ROWS
    return test._replace(estimate=partial(_of_shuffle, formula, by_cluster)) if is_large else test


def _of_shuffle(
    formula: RowFormula, by_cluster: bool, shuffled: Clustering, rng: np.random.Generator
) -> float:
    """A shuffle's score from sampled rows. It is unbiased, and only its mean is used."""
    rows, count = shuffled.in_memory("Shuffling"), kind.SILHOUETTE_ROWS
    if not by_cluster:
        sample = rng.choice(shuffled.n, count, replace=False)
        return float(_of_sample(formula, rows, sample).mean())
    clusters = rng.integers(shuffled.k, size=count)
    sample = rows.layout.order[rows.layout.starts[clusters] + rng.integers(rows.sizes[clusters])]
    return float(_of_sample(formula, rows, sample).mean())


# Under other metrics, sampled rows are each scored against all rows.
#
# The rows, in order of cluster, are cut into strata of equal weight, and two are drawn from each.
# Their differences estimate the variance.

_PILOT_DRAWS = 200
# A rare kind of row, with a far-off silhouette, may be missing from m draws altogether. The
# half-width allows for it with this much over m.
_UNSEEN = 4.0


def _by_sampled_rows(
    formula: RowFormula, rows: MemoryRows, goal: Goal
) -> tuple[float, float, int] | None:
    """The mean, the half-width of its interval, and the rows drawn."""
    (tolerance, z, seed), affordable = goal, len(rows.codes) // 3
    if max(_PILOT_DRAWS, _UNSEEN / tolerance) > affordable:
        return None
    generator = np.random.default_rng(seed)
    pairs = _of_sample(formula, rows, _draw(rows, _PILOT_DRAWS // 2, generator))
    # Each round draws afresh, or samples that happen to vary little would be favoured.
    while (draws := _draws_needed(z * z * _variance(pairs), tolerance)) <= affordable:
        pairs = _of_sample(formula, rows, _draw(rows, math.ceil(draws / 2), generator))
        reach = math.hypot(z * math.sqrt(_variance(pairs) / pairs.size), _UNSEEN / pairs.size)
        if reach <= tolerance:
            return float(pairs.mean()), reach, pairs.size
    return None


def _draw(rows: MemoryRows, strata: int, generator: np.random.Generator) -> Array:
    order = rows.layout.order
    ends = np.cumsum(np.ones(len(order)) if rows.weights is None else rows.weights[order])
    marks = (np.arange(strata)[:, None] + generator.random((strata, 2))) * (ends[-1] / strata)
    drawn: Array = order[np.searchsorted(ends[:-1], marks.ravel(), "right")]
    return drawn


def _of_sample(formula: RowFormula, rows: MemoryRows, sample: Array) -> Array:
    return formula(rows.nearness_of(sample), rows.sizes[rows.codes[sample]])


def _variance(pairs: Array) -> float:
    """Of one draw, within its stratum."""
    return float(np.mean(np.diff(pairs.reshape(-1, 2)) ** 2) / 2)


def _draws_needed(spread: float, tolerance: float) -> float:
    """Solves spread / m + (_UNSEEN / m)² = tolerance², with a fifth to spare."""
    root = (spread + math.hypot(spread, 2 * _UNSEEN * tolerance)) / (2 * tolerance**2)
    return max(1.2 * root, _PILOT_DRAWS)
