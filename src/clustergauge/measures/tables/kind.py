"""The record for two labelings, and the decorator that registers a measure of their table."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, Concatenate, ParamSpec, Protocol, cast

import numpy as np

from clustergauge.backends.counts import select_pair
from clustergauge.errors import InputError
from clustergauge.inputs.backend import backend_of
from clustergauge.inputs.job import Job, TruthSample
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.selection import Missing, NoiseAs, Policy
from clustergauge.inputs.truth_sample import is_mostly_left_out, undeclared_sample_notes
from clustergauge.measures.decorators import measure
from clustergauge.measures.registry import InputKind, Measure
from clustergauge.measures.tables.jackknife import cell_of, paired_influence, table_influence
from clustergauge.measures.tables.shuffles import shuffled_tables
from clustergauge.summaries.contingency import Contingency
from clustergauge.summaries.scored import RowIndex, ScoredRows, Units, are_entities
from clustergauge.summaries.tabulation import tabulate

Own = ParamSpec("Own")


def two_labelings(
    truth: Labels | Contingency,
    pred: Labels = None,
    *,
    noise: Hashable = None,
    noise_as: NoiseAs = "drop",
    truth_noise: Hashable = None,
    truth_sample: TruthSample | None = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    weights: Any = None,
    threads: int | None = None,
) -> Job:
    """The arguments of an external measure.

    Args:
        truth: The reference labels, or a `Contingency` that stands for both labelings.
        pred: The predicted labels. pandas Series, dicts and groups are matched by id, and all
            else by position.
        noise: The prediction's label for rows that are in no cluster, such as -1.
        noise_as: "drop" leaves those rows out, "singletons" gives each a cluster of its own,
            and "cluster" keeps them together.
        truth_noise: The reference's noise label. Those rows are left out.
        truth_sample: If only some entities are labelled, each of them whole: "uniform" if they
            were drawn with equal chances, or "by_size" if they were found by drawing rows.
        missing: "drop" leaves out rows without a label; by default they are an error.
        unmatched: For an id that one side lacks. "drop" leaves the row out. "singletons" gives a
            reference row that the prediction lacks a cluster of its own, and leaves out the rest.
        weights: A weight for each row. A whole weight equals that many copies of the row.
        threads: The number of threads. It never changes a result.
    """
    policy = Policy(noise, noise_as, truth_noise, missing, unmatched)
    return Job(
        "reference",
        pred,
        truth,
        weights=weights,
        policy=policy,
        threads=threads,
        truth_sample=truth_sample,
    )


def _build(job: Job) -> Contingency:
    return tabulate(job.truth, job.labels, job.weights, job.policy, job.threads)


def _describe(job: Job, table: Contingency) -> ScoredRows:
    has_rows = job.labels is not None and not backend_of(job.truth, job.labels, job.weights)
    locate = partial(_locate, job, table) if has_rows else None
    rows = table._scored
    if has_rows and is_mostly_left_out(rows.n, rows.left_out):
        rows = replace(
            rows, notes=[*undeclared_sample_notes({"pred": job.labels}, job), *rows.notes]
        )
    if table._whole and are_entities(table.n, *table.shape):
        rows = replace(rows, pair_scores=pair_scores(table))
    return replace(rows, units=Units(table._cells.cluster_of, table._cells.counts, locate))


def pair_scores(table: Contingency) -> dict[str, float]:
    """Those that are defined, of the two that a report on entities leads with."""
    pairs = table.pairs
    wholes = {"pair_precision": pairs.same_cluster, "pair_recall": pairs.same_class}
    return {name: pairs.tp / whole for name, whole in wholes.items() if whole}


def _locate(job: Job, table: Contingency) -> RowIndex:
    """Counting keeps no trace of single rows, so they are read again."""
    chosen = select_pair(job.truth, job.labels, job.weights, job.policy, job.threads)
    assert chosen.truth is not None
    truth, pred = chosen.truth.compact(), chosen.labels.compact()
    again = Contingency._of(replace(chosen, labels=pred, truth=truth), job.threads)
    # The two may number their singletons of noise in another order, but only within a class.
    same = (
        np.array_equal(a, b)
        for a, b in ((again.classes, table.classes), (again._cells.class_of, table._cells.class_of))
    )
    if not (all(same) and np.allclose(again._cells.counts, table._cells.counts, 1e-9, 0)):
        raise InputError("The labels have changed since they were scored. Score them again.")
    return RowIndex.of(chosen, cell_of(again, truth, pred))


def _by_convention(measure: Measure, table: Contingency) -> float | None:
    """Identical partitions get a full score, even where the formula is 0/0."""
    is_similarity = measure.bounds[1] == 1 and measure.better == "higher"
    return 1.0 if is_similarity and measure._traits.by_convention and table._identical else None


LABELINGS = InputKind(
    name="external",
    against="reference",
    needs="reference labels",
    defaults=("ari", "ami", "nmi", "homogeneity", "completeness", "fmi"),
    read=two_labelings,
    accepts=lambda job: job.has_partitions,
    build=_build,
    shortcut=Contingency._of_small,
    describe=_describe,
    doubts=lambda table: table._doubts,
    convention=_by_convention,
    influence=table_influence,
    paired=paired_influence,
    shuffles=shuffled_tables,
)


# Typing cannot put keyword-only parameters beside a ParamSpec. When called, all but the
# first two are keyword-only.
class ExternalFunction(Protocol[Own]):
    def __call__(
        self,
        truth: Labels | Contingency,
        pred: Labels = None,
        noise: Hashable = None,
        noise_as: NoiseAs = "drop",
        truth_noise: Hashable = None,
        truth_sample: TruthSample | None = None,
        missing: Missing = "raise",
        unmatched: Unmatched = "raise",
        weights: Any = None,
        threads: int | None = None,
        *args: Own.args,
        **options: Own.kwargs,
    ) -> float: ...


def external(
    **facts: Any,
) -> Callable[[Callable[Concatenate[Contingency, Own], float]], ExternalFunction[Own]]:
    """Register a function of a table, with the facts that `measure` takes."""
    return cast(Any, measure(LABELINGS, **facts))  # type: ignore[no-any-return]
