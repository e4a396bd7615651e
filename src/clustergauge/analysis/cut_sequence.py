"""The cuts of some links or a tree that a curve scores, and the task of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.plan import Plan
from clustergauge.analysis.scoring import score
from clustergauge.inputs.gaps import has_labelled_pairs
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.links import Links
from clustergauge.inputs.options import once_selected
from clustergauge.inputs.task import Task
from clustergauge.inputs.tree import Tree
from clustergauge.kernels import Array
from clustergauge.measures.links.labelled import JudgedPairs
from clustergauge.measures.registry import Measure
from clustergauge.measures.sampled.summary import EntitySample
from clustergauge.measures.summary import ScoredRows
from clustergauge.measures.trees.summary import LabelledMerges, Merges, SampledMerges, scored_leaves
from clustergauge.messages import Note
from clustergauge.results.scores import Scores


@dataclass(frozen=True)
class CutSequence:
    task: Task
    shape: Links | Tree
    merges: Merges
    levels: Array  # the score or the height of each merge among all leaves
    steps: Array  # for each point of the curve, the number of merges of scored rows before it

    @classmethod
    def of(cls, task: Task) -> "CutSequence":
        kind = LabelledMerges if has_labelled_pairs(task.rows) else Merges
        merges = (SampledMerges if task.is_sample else kind)(*scored_leaves(task))
        shape = task.labels.shape_given
        levels = shape._scores if isinstance(shape, Links) else shape._heights
        levels = np.full(len(shape._dendrogram.gaps), np.nan) if levels is None else levels
        # Merges at one level make one point, and a point at which no score changes is left out.
        ties = np.cumsum(np.append(False, levels[1:] != levels[:-1]))[merges.numbers]
        steps = np.flatnonzero(np.diff(ties, append=len(levels))) + 1
        steps = steps[np.diff(merges.changes_scores.cumsum()[steps - 1], prepend=0) > 0]
        return cls(task, shape, merges, levels.astype(np.float64, copy=False), steps)

    def task_at(self, steps: int) -> Task:
        """The task of the cut after this many merges. Its rows are already selected."""
        merged = self.merges.numbers[steps - 1] + 1 if steps else 0
        labels, rows = self.merges.dendrogram.cut(merged), self.merges.rows
        # Intervals for a sample must know which rows the links do not list.
        marks = rows.labels.marks if isinstance(self.shape, Links) else None
        cut = Labeling(labels, np.arange(len(labels) - steps), True, marks=marks)
        truth = self.merges.truth
        truth = truth if has_labelled_pairs(rows) else replace(truth, origin=None)
        rows = replace(rows.with_labels(cut), truth=truth, options=once_selected(rows.options))
        return replace(self.task, rows=rows)

    @property
    def clusters(self) -> Array:
        return len(self.merges.classes) - self.steps

    def score_at(self, point: int, measures: Sequence[Measure], plan: Plan) -> Scores:
        return score(self.task_at(self.steps[point]), measures, plan)

    def spread(self, count: int) -> list[int]:
        """Evenly spaced points: by number for links, and by ratio of clusters for trees."""
        points = len(self.steps)
        if count >= points:
            return list(range(points))
        if isinstance(self.shape, Links):
            return np.linspace(0, points - 1, count).round().astype(int).tolist()  # type: ignore[no-any-return]
        from_end = np.maximum(np.geomspace(1, points, count).round(), np.arange(1, count + 1))
        return (points - from_end.astype(int)).tolist()  # type: ignore[no-any-return]

    def axis_fields(self) -> dict[str, Any]:
        """The fields of `Curve` that differ between links and trees."""
        # The cut that merges nothing comes after merge -1, whose level lies beyond all others.
        last_merges = np.append(self.merges.numbers, -1)[self.steps - 1]
        beyond = np.inf if isinstance(self.shape, Links) else -np.inf
        if isinstance(self.shape, Tree) and self.shape._heights is None:
            beyond = np.nan
        fields: dict[str, Any] = {
            "thresholds": np.append(self.levels, beyond)[last_merges],
            "_starts_unmerged": 0 in self.steps[:1],
        }
        if isinstance(self.shape, Links):
            return fields | {"_links": self._harmful_links(self.shape)}
        axis = "height" if self.shape._heights_rise else "clusters"
        return fields | {"_axis": axis, "_tree_clusters": self.shape._leaves - 1 - last_merges}

    @property
    def can_merge_nothing(self) -> bool:
        """A link whose score is infinite counts at every threshold."""
        first = self.levels[self.merges.numbers[:1]]
        return not (isinstance(self.shape, Links) and np.isposinf(first).any())

    @property
    def has_only_lone_rows(self) -> bool:
        """Whether the reference, as far as it goes, puts no two rows together."""
        if isinstance(self.merges, LabelledMerges):
            return not self.merges.judged.is_match.any()
        codes = self.merges.truth.codes
        return bool(np.bincount(codes[codes >= 0]).max(initial=0) <= 1)

    def _harmful_links(self, links: Links) -> tuple[Array, ...]:
        """The columns of `HarmfulLink`."""
        merges = self.merges
        joined = merges.joined_pairs[: len(merges.numbers)]
        false = merges.false_pairs[: len(joined)]
        steps = np.flatnonzero(false > (0 if merges._whole else 1e-12 * joined))
        numbers, sizes = merges.numbers[steps], [side[steps] for side in merges.sizes]
        ends = (links._ids[end[numbers]] for end in links._ends)
        return *ends, self.levels[numbers], np.minimum(*sizes), np.maximum(*sizes), false[steps]

    @cached_property
    def rows(self) -> ScoredRows:
        """The counts of rows and classes, which are the same at every cut."""
        chosen, nothing = self.merges.rows, np.empty(0, int)
        if self.task.is_sample:
            return replace(EntitySample.of(self.task_at(0))._scored, clusters=nothing, singletons=0)
        if isinstance(self.merges, LabelledMerges):
            return replace(JudgedPairs.of(self.task_at(0).rows)._scored, clusters=nothing)
        return ScoredRows(
            n=chosen.n,
            total=self.merges.total,
            clusters=nothing,
            sizes=nothing,
            left_out=chosen.left_out,
            classes=len(self.merges.class_sizes),
            withheld=chosen.withheld,
        )

    def notes(self) -> list[str]:
        notes = [*self.task.caveats, *input_notes(self.task.rows, self.rows)]
        if not len(self.steps):
            text = "No two of the scored rows are ever joined, so the curve has no points."
            notes.append(Note("no_cuts", text))
        if isinstance(self.shape, Tree) and not self.shape._heights_rise:
            cause = (
                "The model kept no heights"
                if self.shape._heights is None
                else "Some merges are lower than earlier ones"
            )
            text = f"{cause}, so cuts follow the order of merges. Name a cut by its clusters."
            notes.append(Note("heights_do_not_rise", text))
        return notes
