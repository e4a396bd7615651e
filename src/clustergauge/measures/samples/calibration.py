"""The sampling error of a score, when whole entities are the sample.

A few huge clusters can hold most pairs, and a sample that misses them shows no sign of it. But
the size of every cluster is known. So clusters are put in strata by size, and each stratum's
sampled rows are scaled up to its known total (post-stratification). A stratum that the sample
missed is taken at its worst for one end of an interval, and at its best for the other.
"""

import math
from collections.abc import Iterator
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.job import Job
from clustergauge.kernels import Array
from clustergauge.measures.registry import Measure, Options, evaluate
from clustergauge.measures.uncertainty import PairedInfluence
from clustergauge.summaries.entity_sample import EntitySample, Terms

FEWEST_ENTITIES = 10
_IMAGINED = 0.5  # of an entity, as in Jeffreys' interval
_TINY = 1e-40


class Extreme(NamedTuple):
    """The calibrated score, with all that the sample missed taken at its worst, or its best."""

    score: float
    influences: Array  # of each sampled entity
    surprises: Array  # for each stratum, how far one more such entity would move the score


def sample_interval(
    measure: Measure, sample: EntitySample, confidence: float
) -> tuple[float, float]:
    """Each end is a quantile of the beta distribution with that extreme's mean and variance."""
    from scipy.special import betaincinv

    ends = [evaluate(measure, sample, {})]
    for way, (score, influences, surprises) in zip((-1, 1), extremes(measure, sample), strict=True):
        mean = score + way * _IMAGINED * surprises.max()
        variance = (influences**2).sum() + _IMAGINED * (surprises**2).sum()
        if not (0 < mean < 1 and variance):
            ends.append(min(max(mean, 0.0), 1.0))
        elif (size := mean * (1 - mean) / variance - 1) > 0:
            ends.append(betaincinv(size * mean, size * (1 - mean), (1 + way * confidence) / 2))
        else:
            ends.append(max(way, 0))
    return float(min(ends)), float(max(ends))


def paired_influence(
    measure: Measure, first: Job, second: Job, options: Options, seed: int | None
) -> Iterator[PairedInfluence]:
    """The lead that remains if what the sample missed counts against the leader."""
    samples = [EntitySample.of(job) for job in (first, second)]
    (behind, trailer), (ahead, leader) = sorted(
        ((evaluate(measure, each, options), each) for each in samples), key=lambda pair: pair[0]
    )
    worst, best = extremes(measure, leader)[0], extremes(measure, trailer)[1]
    lead = max(worst.score - best.score, 0.0) if ahead > behind else 0.0
    doubt = math.sqrt(_IMAGINED) * max(worst.surprises.max(), best.surprises.max())
    values = np.append(worst.influences - best.influences, doubt)
    yield PairedInfluence(lead, values, np.ones(len(values), np.int64))


def extremes(measure: Measure, sample: EntitySample) -> tuple[Extreme, Extreme]:
    """The worst and the best."""
    if sample.table.shape[0] < FEWEST_ENTITIES:
        raise UndefinedMeasureError(
            f"Sampling error cannot be judged from under {FEWEST_ENTITIES} entities."
        )
    if not sample._whole:
        raise UndefinedMeasureError("Fractional weights do not say how large the clusters are.")
    strata = _Strata(sample)
    filled = [strata.totals + strata.missed(case) for case in strata.cases]
    filled.sort(key=lambda totals: _score(measure, totals))
    return _extreme(measure, strata, filled[0], -1), _extreme(measure, strata, filled[-1], 1)


class _Strata:
    """Clusters of 1 row, 2, 3 to 4, 5 to 8 and so on. Arrays of terms have those down."""

    def __init__(self, sample: EntitySample) -> None:
        cells, sizes, terms = sample.table._cells, sample.sizes, np.array(sample.by_cell)
        of_cluster = np.unique(np.ceil(np.log2(sizes)), return_inverse=True)[1]
        self.rows = np.bincount(of_cluster, sizes)
        self.class_of, of_cell = cells.class_of, of_cluster[cells.cluster_of]
        count = len(self.rows)

        sums = np.array([np.bincount(of_cell, term, count) for term in terms])
        self.is_seen = sums[-1] > 0
        sampled = np.where(self.is_seen, sums[-1], 1)
        self.means = sums / sampled
        self.totals = (self.means * self.rows).sum(axis=1)

        parts, part_of = np.unique(self.class_of * np.int64(count) + of_cell, return_inverse=True)
        shares = np.bincount(part_of, terms[-1]) / sampled[parts % count]  # of a stratum, by entity
        typical = np.bincount(parts % count, shares**2, count)
        self.one_entity = self.rows * typical / (1 + typical)  # the rows that one more stands for
        # An entity pulls its stratum's mean towards itself, which hides some of its deviation.
        scale = (self.rows / sampled)[of_cell] / np.sqrt(1 - shares[part_of].clip(max=0.75))
        self.residuals = (terms - self.means[:, of_cell] * terms[-1]) * scale

        size = np.bincount(of_cluster, sizes**2) / self.rows
        larger, one = np.maximum(2 * size, sample.table.class_sizes.max()), np.ones(count)
        right, merged, split = (size, size, size), (one, one, size), (size, larger, size)
        self.cases = [np.array(Terms.of_row(*case)) for case in (right, merged, split)]

    def missed(self, case: Array) -> Array:
        """The terms of the strata without a sampled row, if each of their rows is such a case."""
        totals: Array = (case * self.rows)[:, ~self.is_seen].sum(axis=1)
        return totals


def _extreme(measure: Measure, strata: _Strata, totals: Array, way: int) -> Extreme:
    score = _score(measure, totals)
    slopes = [_score(measure, totals + step).imag / _TINY for step in 1j * _TINY * np.eye(6)]
    by_cell = (np.array(slopes)[:, None] * strata.residuals).sum(axis=0)
    moves = [
        [_score(measure, totals + step) for step in ((case - strata.means) * strata.one_entity).T]
        for case in strata.cases
    ]
    surprises = (way * (np.array(moves) - score)).max(axis=0).clip(0)
    return Extreme(score, np.bincount(strata.class_of, by_cell), surprises)


def _score(measure: Measure, totals: Array) -> float:
    return measure._formula(SimpleNamespace(sums=Terms(*totals.tolist())))
