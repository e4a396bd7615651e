"""Scores every threshold of some links, or every cut of a tree, against reference labels."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clustergauge.analysis.notes import grouped, input_notes
from clustergauge.analysis.scoring import Request, _variants, score
from clustergauge.errors import InputError
from clustergauge.inputs.job import Job, TruthSample
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.label_doubts import label_doubts
from clustergauge.inputs.labels import Labeling, Labels
from clustergauge.inputs.links import Links
from clustergauge.inputs.selection import Missing, Policy, Selection
from clustergauge.inputs.tree import Tree
from clustergauge.kernels import Array
from clustergauge.measures.options import Average, Count, check_option, gather_options
from clustergauge.measures.registry import Measure, Options, choose_measures, names_asked
from clustergauge.measures.tables.cuts import score_cuts
from clustergauge.measures.tables.sums import NotASum
from clustergauge.messages import Message, Option
from clustergauge.results.curve import Curve, best_point
from clustergauge.results.scores import Scores
from clustergauge.summaries.contingency import Contingency
from clustergauge.summaries.merges import Merges, scored_leaves
from clustergauge.summaries.scored import ScoredRows

_FOR_LINKS = ("pair_f1", "pair_precision", "pair_recall", "bcubed_f1", "ari")
_FOR_TREES = ("ari", "nmi", "pair_f1", "pair_precision", "pair_recall")


def curve(
    truth: Labels,
    pred: Links | Tree,
    *,
    measures: str | Iterable[str] | None = None,
    options: Options | None = None,
    average: Average = "arithmetic",
    beta: float = 1.0,
    base: float = math.e,
    cuts: int = 50,
    truth_noise: Hashable = None,
    truth_sample: TruthSample | None = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    weights: Any = None,
    confidence: float | None = None,
    seed: int | None = 0,
    threads: int | None = None,
) -> Curve:
    """Score every threshold of some links, or every cut of a tree, against reference labels.

    Each point is what `compare` gives for that cut. The measures of pairs, entropies, B-cubed and
    whole clusters all come from one pass over the merges.

    Args:
        truth: The reference labels. A dict or a pandas Series meets links by id.
        pred: `Links` with scores, or a `Tree`.
        measures: Names from `list_measures`, or "all". By default, a short list.
        options: Keywords for the measures that have them, such as `{"beta": 2}`.
        average: The mean of the two entropies that `nmi` and `ami` divide by.
        beta: The weight of completeness in `v_measure`.
        base: The base of logarithms: 2 gives bits.
        cuts: At how many cuts to score the measures that need each cut's whole table, such as
            `ami`. They are also scored where another measure is best, and are NaN elsewhere.
        truth_noise: The reference's noise label. Those rows are left out.
        truth_sample: If only some entities are labelled, each of them whole: "uniform" if they
            were drawn with equal chances, or "by_size" if they were found by drawing rows.
        missing: "drop" leaves out rows without a reference label; by default they are an error.
        unmatched: "drop" leaves out the ids that the reference lacks; by default they are an
            error. A row that is left out can still link two others.
        weights: A weight for each row. A whole weight equals that many copies of the row.
        confidence: The level of the intervals to add at each measure's best cut, such as 0.95.
        seed: The seed of anything random. The same seed gives the same result.
        threads: The number of threads. It never changes a result.

    Examples:
        >>> import clustergauge as cg
        >>> links = cg.Links([0, 2, 1], [1, 3, 2], [0.9, 0.8, 0.3])
        >>> cg.curve(["a", "a", "b", "b"], links).best("pair_f1").threshold
        0.8
    """
    _check_shapes(truth, pred)
    check_option("cuts", cuts, Count)
    asked = names_asked(measures, "reference") or (
        _FOR_TREES if isinstance(pred, Tree) else _FOR_LINKS
    )
    policy = Policy(truth_noise=truth_noise, missing=missing, unmatched=unmatched)
    job = Job("reference", pred, truth, weights=weights, policy=policy, threads=threads)
    path = _Path.of(job, pred)
    chosen = _measures_of_a_cut(asked, path.job_at(0))
    options = gather_options(chosen, options, average=average, beta=beta, base=base)
    request = Request(options=options, confidence=confidence, seed=seed, breakdown=False)

    values, undefined, by_table = {}, {}, []
    for measure in chosen:
        try:
            values[measure.name], undefined[measure.name] = score_cuts(
                measure, path.merges, path.steps, options
            )
        except NotASum:
            values[measure.name] = np.full(len(path.steps), np.nan)
            by_table.append(measure)
    notes = path.notes()
    if by_table:
        points = sorted({*path.spread(cuts), *_best_points(values)})
        for point in points:
            scores = path.score_at(point, by_table, replace(request, confidence=None))
            undefined |= scores.undefined
            for name, value in scores.items():
                values[name][point] = value
        notes += _on_fewer_cuts(by_table, len(points), len(path.steps))
    intervals = {}
    if request.confidence is not None:
        intervals = {
            point: path.score_at(point, chosen, request).intervals for point in _best_points(values)
        }
    undefined = {name: reason for name, reason in undefined.items() if reason}
    return Curve(
        _values=values,
        n=path.rows.n,
        left_out=path.rows.left_out,
        classes=len(path.merges.class_sizes),
        clusters=len(path.rows.labels) - path.steps,
        variants=_variants(chosen, job, options),
        undefined=undefined,
        notes=[*notes, *grouped("Some cuts have no value for", undefined)],
        _intervals=intervals,
        **path.axis(),
    )


@dataclass(frozen=True)
class _Path:
    """The clusterings that the scored rows pass through, each a point of the curve."""

    job: Job
    shape: Links | Tree
    rows: Selection
    merges: Merges
    levels: Array  # the score or the height of each merge among all leaves
    steps: Array  # that lead to each point

    @classmethod
    def of(cls, job: Job, shape: Links | Tree) -> "_Path":
        rows, _, dendrogram = scored_leaves(job)
        merges = Merges(rows, dendrogram)
        levels = shape._scores if isinstance(shape, Links) else shape._heights
        levels = np.full(len(shape._dendrogram.gaps), np.nan) if levels is None else levels
        ties = np.cumsum(np.append(False, levels[1:] != levels[:-1]))[merges.numbers]
        steps = np.flatnonzero(np.diff(ties, append=len(levels))) + 1
        return cls(job, shape, rows, merges, levels.astype(np.float64, copy=False), steps)

    def job_at(self, steps: int) -> Job:
        merged = self.merges.numbers[steps - 1] + 1 if steps else 0
        labels = self.merges.dendrogram.cut(merged)
        cut = Labeling(labels, np.arange(len(labels) - steps), True)
        assert self.rows.truth is not None
        truth = replace(self.rows.truth, origin=None)
        return replace(
            self.job, labels=cut, truth=truth, weights=self.rows.weights, policy=Policy()
        )

    def score_at(self, point: int, measures: Sequence[Measure], request: Request) -> Scores:
        return score(self.job_at(self.steps[point]), measures, request)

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
        false = joined - merges.true_pairs[: len(joined)]
        steps = np.flatnonzero(false > (0 if merges._whole else 1e-12 * joined))
        numbers, sizes = merges.numbers[steps], [side[steps] for side in merges.sizes]
        ends = (links._ids[end[numbers]] for end in links._ends)
        return *ends, self.levels[numbers], np.minimum(*sizes), np.maximum(*sizes), false[steps]

    def notes(self) -> list[str]:
        assert self.rows.truth is not None
        n, nothing = self.rows.n, np.empty(0, int)
        doubts = label_doubts(self.rows.truth.compact().names, n, "truth")
        rows = ScoredRows(
            n=n, total=n, clusters=nothing, sizes=nothing, left_out=self.rows.left_out, notes=doubts
        )
        notes = [*self.job.caveats, *input_notes(rows, self.job.policy)]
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


def _check_shapes(truth: Any, pred: Any) -> None:
    if isinstance(truth, Contingency) or truth is None:
        raise InputError("curve needs the reference label of each row as truth.")
    if isinstance(pred, Links) and pred._scores is None:
        raise InputError(
            "These links have no scores, so they make just one clustering. Give each pair its "
            "score, or use compare."
        )
    if not isinstance(pred, Links | Tree):
        raise InputError(
            f"curve takes the reference and then Links(left, right, scores) or Tree(linkage), not "
            f"a {type(pred).__name__}. For one labeling, use compare."
        )


def _measures_of_a_cut(asked: Sequence[str], cut: Job) -> list[Measure]:
    try:
        return choose_measures(asked, [cut])
    except InputError as error:
        raise InputError("A curve scores each cut as plain labels, but ", error.message) from None


def _best_points(values: dict[str, Array]) -> set[int]:
    points = (best_point(name, scores) for name, scores in values.items())
    return {point for point in points if point is not None}


def _on_fewer_cuts(measures: Sequence[Measure], scored: int, points: int) -> list[str]:
    if scored == points:
        return []
    names = ", ".join(measure.name for measure in measures)
    return [
        Message(
            f"Only {scored:,} of the {points:,} cuts have a score for {names}, and a better cut "
            "may lie between them. For all, pass ",
            Option("cuts", points),
            ".",
        )
    ]
