"""Some entities, each labelled whole, among all the rows of a clustering."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from clustergauge.backends.primitives import no_rows
from clustergauge.errors import InputError
from clustergauge.inputs.backend import backend_of
from clustergauge.inputs.job import Job, TruthSample
from clustergauge.inputs.selection import noise_in_any
from clustergauge.inputs.truth_sample import (
    labelled_rows,
    line_up_sample,
    sample_note,
    unlisted_rows,
)
from clustergauge.inputs.weights import count_rows
from clustergauge.kernels import Array
from clustergauge.messages import Option
from clustergauge.summaries.contingency import Contingency
from clustergauge.summaries.scored import ScoredRows
from clustergauge.summaries.tabulation import check_noise_rule


class Terms(NamedTuple):
    """What the estimates are ratios of: arrays, or their sums. Pairs are ordered."""

    true_pairs: Any  # together on both sides
    cluster_pairs: Any
    class_pairs: Any
    precision: Any  # the rows' B-cubed precisions, summed
    recall: Any
    rows: Any

    @classmethod
    def of_row(cls, shared: Any, class_size: Any, cluster_size: Any) -> "Terms":
        """For one row, whose class and cluster have `shared` rows in common."""
        shares = shared / cluster_size, shared / class_size
        return cls(shared - 1, cluster_size - 1, class_size - 1, *shares, np.ones_like(shared))


@dataclass(frozen=True, eq=False)
class EntitySample:
    table: Contingency  # of the labelled rows
    sizes: Array  # of all clusters, with their unlabelled rows; those of the table come first
    names: Array  # of the same
    scheme: TruthSample
    all_rows: int
    unlisted: int = 0  # an estimate of the singletons that neither side lists

    @classmethod
    def of(cls, job: Job) -> "EntitySample":
        _check(job)
        rows, policy = line_up_sample({"pred": job.labels}, job), job.policy
        assert rows.truth is not None
        assert job.truth_sample is not None
        labelled, pred = labelled_rows(rows.truth, policy), rows.predictions["pred"]
        inside = rows.take(np.flatnonzero(labelled))
        chosen, _ = inside.select(inside.predictions["pred"], policy)
        if not len(chosen.labels):
            raise no_rows(chosen.left_out) if labelled.any() else InputError("truth labels no row.")
        table = Contingency._of(chosen, job.threads)

        outside = ~labelled & (pred.codes >= 0)
        if (lacking := pred.unmatched_rows()) is not None:
            outside &= ~lacking
        noise = outside & noise_in_any([pred], policy.noise) & (policy.noise_as != "cluster")
        amounts = np.ones(len(pred)) if rows.weights is None else rows.weights.values
        names, joined = chosen.labels.names, outside & ~noise
        others = np.bincount(pred.codes[joined], amounts[joined], len(names))
        seen = np.bincount(chosen.labels.codes, minlength=len(names)) > 0
        unseen = ~seen & (others > 0)
        alone = noise & policy.splits_noise & (amounts > 0)
        return cls(
            table,
            np.concatenate([table.cluster_sizes + others[seen], others[unseen], amounts[alone]]),
            np.concatenate([table.clusters, names[unseen], pred.names[pred.codes[alone]]]),
            job.truth_sample,
            table.n + count_rows(rows.weights, joined | alone),
            job.unlisted or unlisted_rows({"pred": job.labels}, job, rows),
        )

    @cached_property
    def by_row(self) -> Terms:
        """The terms of one row of each cell."""
        cells = self.table._cells
        class_sizes = self.table.class_sizes[cells.class_of].astype(float)
        return Terms.of_row(cells.counts.astype(float), class_sizes, self.sizes[cells.cluster_of])

    @cached_property
    def by_cell(self) -> Terms:
        """Each cell's terms, weighted by the inverse of its entity's chance to be drawn."""
        cells = self.table._cells
        chances = self.table.class_sizes[cells.class_of] if self.scheme == "by_size" else 1
        return Terms(*(cells.counts / chances * term for term in self.by_row))

    @cached_property
    def sums(self) -> Terms:
        return Terms(*(float(term.sum()) for term in self.by_cell))

    @property
    def _whole(self) -> bool:
        return self.table._whole and not (self.sizes % 1).any()

    @property
    def _scored(self) -> ScoredRows:
        table = self.table
        note = sample_note(table.shape[0], table.n, self.all_rows, self.scheme)
        return replace(
            table._scored,
            clusters=self.names,
            sizes=self.sizes,
            identical=False,
            is_sample=True,
            notes=[note, *table._doubts],
        )


def _check(job: Job) -> None:
    check_noise_rule(job.policy)
    if isinstance(job.truth, Contingency):
        raise InputError(
            "A table lacks the unlabelled rows, which ",
            Option("truth_sample"),
            " needs. Pass the two labelings.",
        )
    if job.labels is None:
        raise InputError("pred is missing. Pass the cluster of every row, labelled or not.")
    if backend_of(job.truth, job.labels, job.weights):
        raise InputError(
            Option("truth_sample"),
            " needs the labels in memory, not in Dask or on a device. Fetch them first.",
        )
