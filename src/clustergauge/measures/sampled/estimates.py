"""Estimates for all rows from a sample of entities, with their intervals and paired tests.

A few huge clusters can hold most pairs, and a sample that misses them shows no sign of it. But
the size of every cluster is known. So clusters are put in strata by size, and each stratum's
unlabelled rows are taken to be like its labelled ones (post-stratification). Where there are too
few of those, one end of an interval takes them at their worst, and the other at their best.
"""

from collections.abc import Iterator
from types import SimpleNamespace

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.measures.decorators import other_form
from clustergauge.measures.labels.kind import two_labelings
from clustergauge.measures.registry import InputKind, Measure, Options, evaluate
from clustergauge.measures.sampled.summary import EntitySample, Terms
from clustergauge.measures.summary import PairedInfluence, ratio

FEWEST_ENTITIES = 10
_ONE_ENTITY = 0.75  # a stratum whose entities' squared shares sum to more rests on just one
_IMAGINED = 0.5  # of an entity, as in Jeffreys' interval
_TINY = 1e-40
_NO_ROWS = "No row is labelled."


def sample_interval(
    measure: Measure, sample: EntitySample, confidence: float
) -> tuple[float, float]:
    """Widened, if need be, to hold the plain estimate, which ignores clusters that were missed."""
    strata = Strata(sample)
    worst, *_, best = sorted(strata.outcomes, key=lambda totals: _score(measure, totals))
    low, high = _end(measure, strata, worst, -confidence), _end(measure, strata, best, confidence)
    estimate = evaluate(measure, sample, {})
    return min(low, estimate), max(high, estimate)


def paired_influence(
    measure: Measure, first: Task, second: Task, options: Options, seed: int | None
) -> Iterator[PairedInfluence]:
    """The jackknife over entities. The difference assumes the worst of the unlabelled rows."""
    samples = [EntitySample.of(task) for task in (first, second)]
    scores, influences = [], []
    for sample in samples:
        outcomes = [np.array(sample.sums), *Strata(sample).outcomes]
        scores.append(np.array([_score(measure, totals) for totals in outcomes]))
        influences.append(_by_entity(measure, sample, outcomes[0], np.array(sample.by_cell)))
    leads, values = scores[0] - scores[1], influences[0] - influences[1]
    lead = max(leads.min(), -leads.max(), 0.0)
    yield PairedInfluence(lead, values, np.ones(len(values), np.int64))


class Strata:
    """Clusters of 1 row, 2, 3 to 4, 5 to 8 and so on. Arrays have a row for each of the `Terms`."""

    def __init__(self, sample: EntitySample) -> None:
        _require_entities(sample)
        self.sample, cells = sample, sample.table._cells
        sizes = np.append(sample.sizes, np.ones(sample.unlisted))
        of_cluster = np.unique(np.ceil(np.log2(sizes)), return_inverse=True)[1]
        of_cell, rows = of_cluster[cells.cluster_of], np.bincount(of_cluster, sizes)

        def totals(terms: Array) -> Array:
            return np.array([np.bincount(of_cell, term, len(rows)) for term in terms])

        of_row, weights = np.array(sample.by_row), cells.counts * _odds_against_drawing(sample)
        labelled = totals(of_row * cells.counts)
        rest = rows - labelled[-1]
        weights /= np.bincount(of_cell, weights)[of_cell]
        _, part_of = np.unique(cells.class_of * np.int64(len(rows)) + of_cell, return_inverse=True)
        shares = np.bincount(part_of, weights)[part_of]  # of each cell's entity in its stratum
        (concentration,) = totals(np.array([weights * shares]))
        is_known = (concentration > 0) & (concentration < _ONE_ENTITY)
        means = totals(of_row * weights) * is_known

        size = np.bincount(of_cluster, sizes**2) / rows
        one_more = is_known * rest * concentration / (1 + concentration)
        cases = _cases(size, rest, is_known, sample.table.class_sizes.max())
        known = (labelled + means * rest).sum(axis=1)
        # The totals over all rows, if the strata that are not known hold one case throughout.
        self.outcomes = [known + (case * rest * ~is_known).sum(axis=1) for case in cases]
        # How they would change if one more entity were drawn, for each case and stratum.
        self.surprises = np.hstack([(case - means) * one_more for case in cases]).T
        # An entity pulls its stratum's mean towards itself, which hides some of its deviation.
        spread = (is_known * np.minimum(rows, 2 * rest))[of_cell] / np.sqrt((1 - shares).clip(0.25))
        self.residuals = (of_row - means[:, of_cell]) * weights * spread
        self.residuals += means[:, :1] * sample.unlisted_errors  # they are clusters of one row


def _odds_against_drawing(sample: EntitySample) -> Array:
    """For each cell, the odds against drawing its entity: how many others like it were not."""
    table = sample.table
    if sample.scheme == "uniform":
        return np.ones(len(table._cells.counts))
    draws = table.class_sizes * (table.shape[0] / (sample.sizes.sum() + sample.unlisted))
    odds: Array = 1 / np.expm1(draws.clip(max=30))
    return odds[table._cells.class_of]


def _cases(size: Array, rest: Array, is_known: Array, largest: float) -> list[Array]:
    """The terms of an unlabelled row whose cluster is right, a false merge, or part of a split."""
    whole, one = np.minimum(size, rest).clip(1), np.ones(len(size))
    part = np.where(is_known, np.minimum(whole, largest), whole)
    entity = np.maximum(np.where(is_known, 2, 3) * part, largest)
    cases = (whole, whole), (one, one), (part, entity)
    return [np.array(Terms.of_row(shared, class_size, size)) for shared, class_size in cases]


def _end(measure: Measure, strata: Strata, totals: Array, signed_confidence: float) -> float:
    """A quantile of the beta distribution that has the score's mean and variance.

    The imagined entity that would move the score most keeps an interval open when no error is seen.
    """
    from scipy.special import betaincinv

    score, is_upper = _score(measure, totals), signed_confidence > 0
    moves = [0.0, *(_score(measure, totals + step) - score for step in strata.surprises)]
    move = max(moves) if is_upper else min(moves)
    influences = _by_entity(measure, strata.sample, totals, strata.residuals)
    mean, variance = score + _IMAGINED * move, (influences**2).sum() + _IMAGINED * move**2
    if not (0 < mean < 1 and variance > _TINY):
        return min(max(mean, 0.0), 1.0)
    if (size := min(mean * (1 - mean) / variance - 1, 1e12)) <= 0:
        return float(is_upper)
    return float(betaincinv(size * mean, size * (1 - mean), (1 + signed_confidence) / 2))


def _by_entity(measure: Measure, sample: EntitySample, totals: Array, terms: Array) -> Array:
    """How much each entity's terms, given by cell, move the score."""
    steps = 1j * _TINY * np.eye(len(totals))
    slopes = np.array([[_score(measure, totals + step).imag / _TINY] for step in steps])
    return np.bincount(sample.table._cells.class_of, (slopes * terms).sum(axis=0))


def _score(measure: Measure, totals: Array) -> float:
    return measure._formula(SimpleNamespace(sums=Terms(*totals.tolist())))


def _require_entities(sample: EntitySample) -> None:
    if sample.table.shape[0] < FEWEST_ENTITIES:
        raise UndefinedMeasureError(
            f"Sampling error cannot be judged from under {FEWEST_ENTITIES} entities."
        )
    if not sample._whole:
        raise UndefinedMeasureError("Fractional weights do not say how large the clusters are.")


SAMPLED = InputKind(
    name="external",
    against="reference",
    needs="a sample of labelled entities",
    defaults=(
        "pair_f1",
        "pair_precision",
        "pair_recall",
        "bcubed_f1",
        "bcubed_precision",
        "bcubed_recall",
    ),
    read=two_labelings,
    accepts=lambda task: task.is_sample and task.has_partitions,
    claims=lambda task: True,
    excludes="From a sample of entities, only pair and B-cubed precision, recall and F1 are known.",
    build=EntitySample.of,
    describe=lambda task, sample: sample._scored,
    interval=sample_interval,
    paired=paired_influence,
)


@other_form("pair_precision", SAMPLED, rewards_singletons=True)
def pair_precision(sample: EntitySample) -> float:
    sums = sample.sums
    return ratio(sums.true_pairs, sums.cluster_pairs, "The prediction joins no sampled row.")


@other_form("pair_recall", SAMPLED)
def pair_recall(sample: EntitySample) -> float:
    sums = sample.sums
    return ratio(sums.true_pairs, sums.class_pairs, "No sampled entity has two rows.")


@other_form("pair_f1", SAMPLED, symmetric=False)
def pair_f1(sample: EntitySample) -> float:
    sums = sample.sums
    either = sums.cluster_pairs + sums.class_pairs
    return ratio(2 * sums.true_pairs, either, "Neither labeling joins a sampled row to another.")


@other_form("bcubed_precision", SAMPLED, rewards_singletons=True)
def bcubed_precision(sample: EntitySample) -> float:
    return ratio(sample.sums.precision, sample.sums.rows, _NO_ROWS)


@other_form("bcubed_recall", SAMPLED)
def bcubed_recall(sample: EntitySample) -> float:
    return ratio(sample.sums.recall, sample.sums.rows, _NO_ROWS)


@other_form("bcubed_f1", SAMPLED, symmetric=False)
def bcubed_f1(sample: EntitySample) -> float:
    precision, recall = bcubed_precision(sample), bcubed_recall(sample)
    return 2 * precision * recall / (precision + recall)
