"""Two sets of groups on the same rows, where a row may be in none of them or in several."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.groups import Overlapping, RowIn
from clustergauge.inputs.labels import Labeling, position_of
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.task import Task
from clustergauge.inputs.weights import Weights, count_rows
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import run_starts
from clustergauge.kernels.counting.shared_groups import SharedGroups
from clustergauge.measures.summary import RowIndex, ScoredRows, Units
from clustergauge.messages import Option

MOST_STEPS = 20_000_000_000
MORE_STEPS_PER_ROW = 1000  # so that rows in few groups are never too many
MOST_INTERSECTIONS = 1_000_000_000
PAIRS_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class Cover:
    """The groups of one side. None is empty."""

    members: Any  # a sparse matrix of rows by groups, in CSR form
    names: Array
    weights: Weights | None

    @classmethod
    def of(cls, labeling: Labeling, weights: Weights | None) -> "Cover":
        """From labels that were selected as groups."""
        from scipy.sparse import csr_array

        codes, names = labeling.codes, labeling.names
        counts = (codes != _code_of(RowIn.NO_GROUP, labeling)).astype(np.int64)
        groups = codes[counts > 0]
        if overlaps(labeling):
            assert labeling.origin is not None
            several = codes == _code_of(RowIn.SEVERAL, labeling)
            spelled_out = labeling.origin.shape.members[labeling.origin.rows[several]]
            counts[several] = np.diff(spelled_out.indptr)
            groups = np.repeat(codes, counts)
            groups[np.repeat(several, counts)] = spelled_out.indices
        used = Labeling(groups, names).compact()
        entries = np.ones(len(groups), bool), used.codes, np.r_[0, np.cumsum(counts)]
        return cls(csr_array(entries, (len(codes), len(used.names))), used.names, weights)

    @cached_property
    def sizes(self) -> Array:
        if self.weights is None:
            return np.bincount(self.members.indices, minlength=len(self.names))
        sizes: Array = self.weights.values @ self.members
        return sizes

    @cached_property
    def groups_per_row(self) -> Array:
        return np.asarray(np.diff(self.members.indptr))

    @cached_property
    def by_group(self) -> Any:
        """`members`, with a row for each group."""
        return self.members.T.tocsr()

    def count_rows(self) -> dict[str, int]:
        return {
            "in_no_group": count_rows(self.weights, self.groups_per_row == 0),
            "in_several_groups": count_rows(self.weights, self.groups_per_row > 1),
        }


def overlaps(labeling: Labeling | None) -> bool:
    return bool(labeling and labeling.origin and isinstance(labeling.origin.shape, Overlapping))


def _code_of(name: RowIn, labeling: Labeling) -> int:
    code = position_of(labeling.names, name)
    return -1 if code is None else code


class Intersections(NamedTuple):
    """Some pairs of a reference group and a predicted one, and the weight of their common rows."""

    truth: Array
    pred: Array
    shared: Array


@dataclass(eq=False)
class Overlap:
    truth: Cover
    pred: Cover
    chosen: Rows
    threads: int | None
    notes: list[str]
    _shared: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, task: Task) -> "Overlap":
        if task.is_sample:
            raise InputError(
                Option("truth_sample"),
                " is for entities, which do not overlap. Leave it out.",
                code="idle_option",
            )
        chosen = task.select(as_groups=True)
        truth, pred = (Cover.of(each, chosen.weights) for each in (chosen.reference, chosen.labels))
        return cls(truth, pred, chosen, task.threads, task.caveats)

    @cached_property
    def weights(self) -> Array:
        return self.chosen.amounts

    @cached_property
    def total(self) -> float:
        return self.weights.sum().item()  # type: ignore[no-any-return]

    def intersections(self, weights: Array | None = None) -> Iterator[Intersections]:
        """The pairs that share rows, for a few reference groups at a time, in their order.

        One row in every group would make all pairs intersect, so they are never held at once.
        """
        weights, width = self.weights if weights is None else weights, len(self.pred.names)
        partners = (self.truth.by_group @ self.pred.groups_per_row.astype(np.int64)).clip(max=width)
        if (most := int(partners.sum())) > (limit := MOST_INTERSECTIONS + len(weights)):
            raise UndefinedMeasureError(
                f"Up to {most:,} pairs of groups share rows, and the limit is {limit:,}. Score "
                "fewer groups, or leave out the rows that are in most of them."
            )
        weighted = self.pred.members.astype(weights.dtype)
        weighted.data = np.repeat(weights, self.pred.groups_per_row)
        starts = run_starts(partners.cumsum() // max(PAIRS_AT_ONCE, width)).tolist()
        for start, stop in pairwise([*starts, len(partners)]):
            table = self.truth.by_group[start:stop] @ weighted
            groups = np.repeat(np.arange(start, stop), np.diff(table.indptr))
            if table.nnz:
                yield Intersections(groups, table.indices.astype(np.intp), table.data)

    @cached_property
    def has_same_groups(self) -> bool:
        """Whether each group is on the other side too, however often."""
        # Sums of fractional weights need not be equal, but counts are.
        sizes = [np.diff(side.by_group.indptr) for side in (self.truth, self.pred)]
        found = [np.zeros(len(each), bool) for each in sizes]
        for truth, pred, shared in self.intersections(np.ones(len(self.weights), np.int64)):
            equal = (shared == sizes[0][truth]) & (shared == sizes[1][pred])
            found[0][truth[equal]] = found[1][pred[equal]] = True
            if not found[0][truth].all():
                return False
        return all(each.all() for each in found)

    @cached_property
    def shared_groups(self) -> SharedGroups:
        shared = SharedGroups(self.truth.members, self.pred.members, self.weights, self.threads)
        if shared.steps > (limit := MOST_STEPS + MORE_STEPS_PER_ROW * len(self.weights)):
            raise UndefinedMeasureError(
                f"So many rows are in so many groups that counting their pairs would take "
                f"{shared.steps:.1e} steps, and the limit is {limit:.1e}. Use overlapping_nmi or "
                "best_match_f1, which count no pairs."
            )
        return shared

    @property
    def _whole(self) -> bool:
        return self.weights.dtype.kind == "i"

    @property
    def _scored(self) -> ScoredRows:
        chosen = self.chosen
        return ScoredRows(
            n=chosen.n,
            total=self.total,
            clusters=self.pred.names,
            sizes=self.pred.sizes,
            left_out=chosen.left_out,
            singletons=chosen.labels.singletons,
            withheld=chosen.withheld,
            classes=len(self.truth.names),
            units=Units(chosen.labels.codes, self.weights, lambda: RowIndex.of(chosen)),
            notes=self.notes,
            overlap={"truth": self.truth.count_rows(), "pred": self.pred.count_rows()},
        )


def has_overlap(task: Task) -> bool:
    return any(isinstance(shape, Overlapping) for shape in task.shapes)
