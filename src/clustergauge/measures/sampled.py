"""Estimates for all rows, from a sample of entities. Each is a ratio of the sample's `sums`."""

from clustergauge.errors import UndefinedMeasureError
from clustergauge.measures.decorators import other_form
from clustergauge.measures.samples.kind import SAMPLED
from clustergauge.summaries.entity_sample import EntitySample


@other_form("pair_precision", SAMPLED, rewards_singletons=True)
def pair_precision(sample: EntitySample) -> float:
    sums = sample.sums
    return _ratio(sums.true_pairs, sums.cluster_pairs, "The prediction joins no sampled row.")


@other_form("pair_recall", SAMPLED)
def pair_recall(sample: EntitySample) -> float:
    sums = sample.sums
    return _ratio(sums.true_pairs, sums.class_pairs, "No sampled entity has two rows.")


@other_form("pair_f1", SAMPLED, symmetric=False)
def pair_f1(sample: EntitySample) -> float:
    sums = sample.sums
    either = sums.cluster_pairs + sums.class_pairs
    return _ratio(2 * sums.true_pairs, either, "Neither labeling joins a sampled row to another.")


@other_form("bcubed_precision", SAMPLED, rewards_singletons=True)
def bcubed_precision(sample: EntitySample) -> float:
    return _ratio(sample.sums.precision, sample.sums.rows)


@other_form("bcubed_recall", SAMPLED)
def bcubed_recall(sample: EntitySample) -> float:
    return _ratio(sample.sums.recall, sample.sums.rows)


@other_form("bcubed_f1", SAMPLED, symmetric=False)
def bcubed_f1(sample: EntitySample) -> float:
    precision, recall = bcubed_precision(sample), bcubed_recall(sample)
    return 2 * precision * recall / (precision + recall)


def _ratio(part: float, whole: float, if_none: str = "No row is labelled.") -> float:
    if not whole:
        raise UndefinedMeasureError(if_none)
    return part / whole
