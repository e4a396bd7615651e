"""Two sets of groups that may overlap, on the same rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from clustergauge.backends.primitives import no_rows
from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.backend import backend_of
from clustergauge.inputs.covers import Cover, as_groups
from clustergauge.inputs.groups import Overlapping
from clustergauge.inputs.job import Job
from clustergauge.inputs.label_doubts import label_doubts
from clustergauge.inputs.labels import position_of
from clustergauge.inputs.selection import Selection
from clustergauge.kernels import Array
from clustergauge.kernels.counting.shared_groups import SharedGroups
from clustergauge.kernels.pool import check_threads
from clustergauge.messages import Option
from clustergauge.summaries.contingency import Contingency
from clustergauge.summaries.scored import RowIndex, ScoredRows, Units
from clustergauge.summaries.tabulation import tabulate

MOST_STEPS = 20_000_000_000
MORE_STEPS_PER_ROW = 1000  # so that rows in few groups are never too many
MOST_INTERSECTIONS = 100_000_000


class Intersections(NamedTuple):
    """The pairs of a reference group and a predicted one that share rows, and their weight."""

    truth: Array
    pred: Array
    shared: Array


@dataclass(eq=False)
class Overlap:
    truth: Cover
    pred: Cover
    chosen: Selection
    threads: int | None
    doubts: list[str]
    _shared: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, job: Job) -> "Overlap":
        chosen = _select(job)
        assert chosen.truth is not None
        truth, pred = (Cover.of(each, chosen.weights) for each in (chosen.truth, chosen.labels))
        doubts = job.caveats
        for cover, role, shape in zip((truth, pred), ("truth", "pred"), job.shapes, strict=True):
            doubts += label_doubts(cover.names, chosen.n, role) if shape is None else []
        if job.policy.noise_as != "cluster":
            _check_noise(pred, job.policy.noise, "noise")
        _check_noise(truth, job.policy.truth_noise, "truth_noise")
        return cls(truth, pred, chosen, job.threads, doubts)

    @cached_property
    def weights(self) -> Array:
        weights = self.chosen.weights
        return np.ones(len(self.chosen.labels), np.int64) if weights is None else weights.values

    @cached_property
    def total(self) -> float:
        return self.weights.sum().item()  # type: ignore[no-any-return]

    @cached_property
    def intersections(self) -> Intersections:
        return self._intersect(self.weights)

    @cached_property
    def has_same_groups(self) -> bool:
        """Whether each group is on the other side too. A group given twice counts once."""
        sides = self.truth, self.pred
        *groups, shared = self.intersections
        sizes = [side.sizes for side in sides]
        if not self._whole:  # sums of fractions need not be equal, but counts are
            *groups, shared = self._intersect(np.ones(len(self.weights), np.int64))
            sizes = [replace(side, weights=None).sizes for side in sides]
        equal = (shared == sizes[0][groups[0]]) & (shared == sizes[1][groups[1]])
        return all(len(np.unique(g[equal])) == len(s) for g, s in zip(groups, sizes, strict=True))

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
            noise_rows=chosen.noise_rows,
            classes=len(self.truth.names),
            units=Units(chosen.labels.codes, self.weights, lambda: RowIndex.of(chosen)),
            notes=self.doubts,
            overlap={"truth": self.truth.count_rows(), "pred": self.pred.count_rows()},
        )

    def _intersect(self, weights: Array) -> Intersections:
        per_row = self.truth.groups_per_row.astype(float) @ self.pred.groups_per_row
        most = min(per_row, len(self.truth.names) * len(self.pred.names))
        if most > MOST_INTERSECTIONS + len(weights):
            raise UndefinedMeasureError(
                f"Up to {most:,.0f} pairs of groups share rows, and the limit is "
                f"{MOST_INTERSECTIONS + len(weights):,}. Score fewer groups."
            )
        weighted = self.pred.members.astype(weights.dtype)
        weighted.data = np.repeat(weights, self.pred.groups_per_row)
        table = (self.truth.members.T.tocsr() @ weighted).tocoo()
        return Intersections(table.row, table.col, table.data)


def has_overlap(job: Job) -> bool:
    return any(isinstance(shape, Overlapping) for shape in job.shapes)


def _select(job: Job) -> Selection:
    check_threads(job.threads)
    if job.truth_sample is not None:
        raise InputError(
            Option("truth_sample"), " is for entities, which do not overlap. Leave it out."
        )
    refused = job.labels is None or job.policy.noise_as == "penalize"  # tabulate says why
    inputs = job.truth, job.labels, job.weights
    if isinstance(job.truth, Contingency) or refused or backend_of(*inputs):
        table = tabulate(*inputs, job.policy, job.threads)
        return replace(table._as_selection(), noise_rows=table._noise_rows)
    if job.truth is None:
        raise InputError("truth is None. It must hold the reference's labels or groups.")
    aligned = as_groups(job.line_up(outer=True))
    chosen, _ = aligned.select(aligned.predictions[job.role], job.policy)
    if not len(chosen.labels):
        raise no_rows(chosen.left_out)
    return chosen


def _check_noise(cover: Cover, noise: Any, option: str) -> None:
    """A row cannot be noise and also a member of a group."""
    if noise is None or (group := position_of(cover.names, noise)) is None:
        return
    if cover.members[cover.groups_per_row > 1][:, [group]].nnz:
        raise InputError(
            Option(option, noise),
            " names a group that shares rows with others. Take those rows out of that group.",
        )
