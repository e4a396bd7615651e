"""Some entities, each labelled whole, among all the rows of a clustering."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from clustergauge.inputs.labels import Mark
from clustergauge.inputs.options import TruthSample
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import labelled_part
from clustergauge.inputs.task import Task, require_clustered
from clustergauge.kernels import Array
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.measures.summary import ScoredRows
from clustergauge.messages import Note

_DRAWN = {"uniform": "with equal chances", "by_size": "in proportion to their size"}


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
    unlisted_errors: Any = 0.0  # each cell's part in the sampling error of that estimate
    singletons: int = 0  # the clusters that are withheld rows

    @classmethod
    def of(cls, task: Task) -> "EntitySample":
        chosen = task.select()
        inside, pred = require_clustered(labelled_part(chosen)), chosen.labels
        table = Contingency._of(inside, task.threads)
        sizes = np.bincount(pred.codes, chosen.amounts, len(pred.names))
        seen = np.bincount(inside.labels.codes, minlength=len(sizes)) > 0
        order = np.concatenate([np.flatnonzero(seen), np.flatnonzero(~seen & (sizes > 0))])
        scheme = chosen.options["truth_sample"]
        assert scheme is not None
        unlisted = _unlisted_rows(chosen, inside, table)
        return cls(
            table, sizes[order], pred.names[order], scheme, chosen.n, *unlisted, pred.singletons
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
        entities = table.shape[0]
        note = Note(
            "sampled_reference",
            f"The scores are estimates for all {self.all_rows:,} rows, from {entities:,} "
            f"{'entity' if entities == 1 else 'entities'} ({table.n:,} of those rows) sampled "
            f"{_DRAWN[self.scheme]}.",
        )
        return replace(
            table._scored,
            clusters=self.names,
            sizes=self.sizes,
            singletons=self.singletons,
            identical=False,
            is_sample=True,
            notes=[note],
        )


def _unlisted_rows(chosen: Rows, inside: Rows, table: Contingency) -> tuple[int, Any]:
    """A matcher may list only the rows that it linked. The sample shows how many others there are.

    Also gives each cell's part in the error of that number.
    """
    unlisted = chosen.labels.rows_marked(Mark.UNLINKED, Mark.ABSENT)
    labelled, cells = chosen.reference.codes >= 0, table._cells
    if unlisted is None or (unlisted & ~labelled).any() or not (~unlisted & labelled).any():
        return 0, 0.0  # the reference lists the unlabelled rows too, or there is nothing to go by
    alone = np.bincount(inside.labels.compact().codes, unlisted[labelled])[cells.cluster_of] > 0
    is_by_size = chosen.options["truth_sample"] == "by_size"
    drawn = cells.counts / (table.class_sizes[cells.class_of] if is_by_size else 1)
    odds, listed = drawn[alone].sum() / drawn[~alone].sum(), chosen.amounts[~unlisted].sum()
    errors = np.where(alone, 1, -odds) * drawn * (listed / drawn[~alone].sum())
    return round(float(odds * chosen.amounts[~labelled].sum())), errors
