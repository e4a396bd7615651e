"""The clusterings that the scored rows pass through, each a point of a curve."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.scoring import Request, score
from clustergauge.inputs.job import Job
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.links import Links
from clustergauge.inputs.selection import Policy, add_counts
from clustergauge.inputs.tree import Tree
from clustergauge.inputs.truth_sample import is_mostly_left_out, undeclared_sample_notes
from clustergauge.kernels import Array
from clustergauge.measures.registry import Measure
from clustergauge.results.scores import Scores
from clustergauge.summaries.entity_sample import EntitySample
from clustergauge.summaries.merges import Merges, SampledMerges, scored_leaves
from clustergauge.summaries.scored import ScoredRows


@dataclass(frozen=True)
class CutSequence:
    job: Job
    shape: Links | Tree
    merges: Merges
    levels: Array  # the score or the height of each merge among all leaves
    steps: Array  # that lead to each point

    @classmethod
    def of(cls, job: Job, shape: Links | Tree) -> "CutSequence":
        merges = SampledMerges(job) if job.truth_sample else Merges(*scored_leaves(job)[::2])
        levels = shape._scores if isinstance(shape, Links) else shape._heights
        levels = np.full(len(shape._dendrogram.gaps), np.nan) if levels is None else levels
        ties = np.cumsum(np.append(False, levels[1:] != levels[:-1]))[merges.numbers]
        steps = np.flatnonzero(np.diff(ties, append=len(levels))) + 1
        return cls(job, shape, merges, levels.astype(np.float64, copy=False), steps)

    def job_at(self, steps: int) -> Job:
        merged = self.merges.numbers[steps - 1] + 1 if steps else 0
        labels = self.merges.dendrogram.cut(merged)
        cut = Labeling(labels, np.arange(len(labels) - steps), True)
        truth, weights = replace(self.merges.truth, origin=None), self.merges.rows.weights
        policy = Policy(truth_noise=self.job.policy.truth_noise)
        return replace(self.job, labels=cut, truth=truth, weights=weights, policy=policy)

    @property
    def clusters(self) -> Array:
        return len(self.merges.classes) - self.steps

    def score_at(self, point: int, measures: Sequence[Measure], request: Request) -> Scores:
        job = self.job_at(self.steps[point])
        if self.job.truth_sample and isinstance(self.shape, Links):
            # Intervals must know that links leave out the rows which nothing matched.
            threshold = self.levels[self.merges.numbers[self.steps[point] - 1]]
            job = replace(self.job, labels=self.shape.cut(threshold))
        return score(job, measures, request)

    def spread(self, count: int) -> list[int]:
        """Evenly spaced points: by number for links, and by ratio of clusters for trees."""
        points = len(self.steps)
        if count >= points:
            return list(range(points))
        if isinstance(self.shape, Links):
            return np.linspace(0, points - 1, count).round().astype(int).tolist()  # type: ignore[no-any-return]
        from_end = np.maximum(np.geomspace(1, points, count).round(), np.arange(1, count + 1))
        return (points - from_end.astype(int)).tolist()  # type: ignore[no-any-return]

    def axis(self) -> dict[str, Any]:
        """The fields of `Curve` that differ between links and trees."""
        last_merges = self.merges.numbers[self.steps - 1]
        fields: dict[str, Any] = {"thresholds": self.levels[last_merges]}
        if isinstance(self.shape, Links):
            return fields | {"_links": self._harmful(self.shape)}
        axis = "height" if self.shape._heights_rise else "clusters"
        return fields | {"_axis": axis, "_tree_clusters": self.shape._leaves - 1 - last_merges}

    def _harmful(self, links: Links) -> tuple[Array, ...]:
        merges = self.merges
        joined = merges.joined_pairs[: len(merges.numbers)]
        false = merges.false_pairs[: len(joined)]
        steps = np.flatnonzero(false > (0 if merges._whole else 1e-12 * joined))
        numbers, sizes = merges.numbers[steps], [side[steps] for side in merges.sizes]
        ends = (links._ids[end[numbers]] for end in links._ends)
        return *ends, self.levels[numbers], np.minimum(*sizes), np.maximum(*sizes), false[steps]

    @cached_property
    def rows(self) -> ScoredRows:
        """What is the same at every cut."""
        chosen, nothing = self.merges.rows, np.empty(0, int)
        if self.job.truth_sample:
            rows = EntitySample.of(self.job_at(0))._scored
            left_out = add_counts(chosen.left_out, rows.left_out)
            return replace(rows, clusters=nothing, left_out=left_out)
        notes = self.merges.doubts
        if is_mostly_left_out(chosen.n, chosen.left_out):
            loosest = self.shape.cut() if isinstance(self.shape, Links) else self.shape.cut(1)
            notes[:0] = undeclared_sample_notes({"pred": loosest}, self.job)
        return ScoredRows(
            n=chosen.n,
            total=self.merges.total,
            clusters=nothing,
            sizes=nothing,
            left_out=chosen.left_out,
            classes=len(self.merges.class_sizes),
            notes=notes,
        )

    def notes(self) -> list[str]:
        notes = [*self.job.caveats, *input_notes(self.rows, self.job.policy)]
        if not len(self.steps):
            notes.append("No two of the scored rows are ever joined, so the curve has no points.")
        if isinstance(self.shape, Tree) and not self.shape._heights_rise:
            cause = (
                "The model kept no heights"
                if self.shape._heights is None
                else "Some merges are lower than earlier ones"
            )
            notes.append(f"{cause}, so cuts follow the order of merges. Cut by clusters.")
        return notes
