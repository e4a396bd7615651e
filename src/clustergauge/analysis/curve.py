"""Scores every threshold of some links, or every cut of a tree, against reference labels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from clustergauge.analysis.cut_sequence import CutSequence
from clustergauge.analysis.notes import grouped, has_code
from clustergauge.analysis.plan import Plan
from clustergauge.analysis.scoring import variants_of
from clustergauge.errors import InputError
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.links import Links
from clustergauge.inputs.options import RowOptions, row_options
from clustergauge.inputs.task import Task
from clustergauge.inputs.tree import Tree
from clustergauge.kernels import Array
from clustergauge.measures.cuts.scoring import score_cuts
from clustergauge.measures.options import Average, Count, check_option
from clustergauge.measures.registry import Measure, Options, choose_measures, names_asked
from clustergauge.measures.samples.kind import SAMPLED
from clustergauge.measures.tables.sums import NotASum
from clustergauge.messages import Note, Option
from clustergauge.results.curve import Curve, best_point
from clustergauge.results.result import row_fields
from clustergauge.summaries.contingency import Contingency

_FOR_LINKS = ("pair_f1", "pair_precision", "pair_recall", "bcubed_f1", "ari")
_FOR_TREES = ("ari", "nmi", "pair_f1", "pair_precision", "pair_recall")


@row_options()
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
    weights: Any = None,
    confidence: float | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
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
        weights: A weight for each row. A whole weight equals that many copies of the row.
        confidence: The level of the intervals to add at each measure's best cut, such as 0.95.
            With `truth_sample`, they are always given.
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
    plan = Plan(
        measures=names_asked(measures, "reference"),
        options=options,
        variants={"average": average, "beta": beta, "base": base},
        rules=rules,
        confidence=confidence,
        seed=seed,
        threads=threads,
    )
    return curve_of(plan.read("reference", truth, pred, weights), plan, cuts)


def curve_of(task: Task, plan: Plan, cuts: int) -> Curve:
    sequence = CutSequence.of(task)
    usual = _FOR_TREES if isinstance(sequence.shape, Tree) else _FOR_LINKS
    asked = plan.names(SAMPLED.defaults if task.is_sample else usual)
    chosen = _measures_of_a_cut(
        [*dict.fromkeys([plan.by, *asked])] if plan.by else asked, sequence.task_at(0)
    )
    options = plan.options_of(chosen)
    confidence = 0.95 if task.is_sample and plan.confidence is None else plan.confidence
    plan = replace(plan, options=options, confidence=confidence, breakdown=False)

    values, undefined, by_table = {}, {}, []
    for measure in chosen:
        try:
            values[measure.name], undefined[measure.name] = score_cuts(
                measure, sequence.merges, sequence.steps, options
            )
        except NotASum:
            values[measure.name] = np.full(len(sequence.steps), np.nan)
            by_table.append(measure)
    notes = sequence.notes()
    if by_table:
        points = sorted({*sequence.spread(cuts), *_best_points(values)})
        for point in points:
            scores = sequence.score_at(point, by_table, replace(plan, confidence=None))
            undefined |= scores.undefined
            for name, value in scores.items():
                values[name][point] = value
        notes += _on_fewer_cuts(by_table, len(points), len(sequence.steps))
    intervals = {}
    for point in sorted(_best_points(values)) if confidence is not None else ():
        scores = sequence.score_at(point, chosen, plan)
        intervals[point] = scores.intervals
        notes += [note for note in scores.notes if has_code(note, "no_interval")]
    undefined = {name: reason for name, reason in undefined.items() if reason}
    return Curve(
        _values=values,
        **row_fields(sequence.rows),
        classes=sequence.rows.classes or 0,
        truth_sample=task.rows.options["truth_sample"],
        clusters=sequence.clusters,
        variants=variants_of(chosen, task, options),
        undefined=undefined,
        notes=[
            *dict.fromkeys(notes),
            *grouped("undefined", "Some cuts have no value for", undefined),
        ],
        _intervals=intervals,
        **sequence.axis(),
    )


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


def _measures_of_a_cut(asked: Sequence[str], cut: Task) -> list[Measure]:
    try:
        return choose_measures(asked, [cut])
    except InputError as error:
        raise error._prefixed("A curve scores each cut as plain labels, but ") from None


def _best_points(values: dict[str, Array]) -> set[int]:
    points = (best_point(name, scores) for name, scores in values.items())
    return {point for point in points if point is not None}


def _on_fewer_cuts(measures: Sequence[Measure], scored: int, points: int) -> list[str]:
    if scored == points:
        return []
    names = ", ".join(measure.name for measure in measures)
    return [
        Note(
            "fewer_cuts",
            f"Only {scored:,} of the {points:,} cuts have a score for {names}, and a better cut "
            "may lie between them. For all, pass ",
            Option("cuts", points),
            ".",
        )
    ]
