"""The record for a reference that labels only a sample of the entities."""

from clustergauge.measures.registry import InputKind
from clustergauge.measures.samples.calibration import paired_influence, sample_interval
from clustergauge.measures.tables.kind import two_labelings
from clustergauge.summaries.entity_sample import EntitySample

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
    doubts=lambda sample: sample.table._doubts,
    interval=sample_interval,
    paired=paired_influence,
)
