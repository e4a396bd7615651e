"""Scores every threshold of some links, or every cut of a tree, against reference labels."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from clustergauge.analysis.cut_sequence import CutSequence
from clustergauge.analysis.notes import notes_by_reason
from clustergauge.analysis.plan import Plan
from clustergauge.analysis.scoring import variants_of
from clustergauge.errors import InputError
from clustergauge.inputs.gaps import has_labelled_pairs
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.links import Links
from clustergauge.inputs.options import RowOptions, row_options
from clustergauge.inputs.task import Task
from clustergauge.inputs.tree import Tree
from clustergauge.kernels import Array
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.measures.labels.sums import NotASum
from clustergauge.measures.options import Average, Count, check_option
from clustergauge.measures.registry import (
    OF_PAIRS,
    Measure,
    Options,
    choose_measures,
    find_measure,
    names_asked,
)
from clustergauge.measures.sampled.estimates import SAMPLED
from clustergauge.measures.trees.cuts import score_cuts
from clustergauge.messages import Note, Option, has_code
from clustergauge.results.curve import Curve, best_point, reaching
from clustergauge.results.result import row_fields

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
    at_least: Mapping[str, float] | None = None,
    weights: Any = None,
    confidence: float | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Curve:
    """Score every threshold of some links, or every cut of a tree, against reference labels.

    Each point is what `compare` gives for that cut. The measures of pairs, entropies, B-cubed and
    whole clusters all come from one pass over the merges. The cut that merges nothing comes first
    if it equals the reference, or is best by a measure that singletons do not inflate.

    Args:
        truth: The reference labels, `Links` of the true pairs, or `LabelledPairs`. A dict or a
            pandas Series is joined with links by id.
        pred: `Links` with scores, or a `Tree`.
        measures: Names from `list_measures`, or "all". By default, a short list.
        options: Keywords for the measures that have them, such as `{"beta": 2}`.
        average: The mean of the two entropies that `nmi` and `ami` divide by.
        beta: The weight of completeness in `v_measure`.
        base: The base of logarithms: 2 gives bits.
        cuts: At how many cuts to score the measures that need each cut's whole table, such as
            `ami`. They are also scored where another measure is best, and are NaN elsewhere.
        at_least: The scores that a cut must reach to be the best, as in
            `{"pair_precision": 0.99}`. `Curve.best` takes others too.
        weights: A weight for each row. A whole weight equals that many copies of the row.
        confidence: The level of the intervals to add at each measure's best cut, such as 0.95.
            With `truth_sample` or labelled pairs, they are always given.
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
    return curve_of(plan.read("reference", truth, pred, weights), plan, cuts, at_least or {})


def curve_of(task: Task, plan: Plan, cuts: int, floors: Mapping[str, float]) -> Curve:
    sequence = CutSequence.of(task)
    usual: Sequence[str] = _FOR_TREES if isinstance(sequence.shape, Tree) else _FOR_LINKS
    if (is_labelled := has_labelled_pairs(task.rows)) or task.is_against_links:
        usual = OF_PAIRS
    asked = plan.names(SAMPLED.defaults if task.is_sample else usual)
    if asked != ["all"]:
        asked += [find_measure(name, "reference").name for name in floors if name not in asked]
    chosen = _measures_of_a_cut(
        [*dict.fromkeys([plan.by, *asked])] if plan.by else asked, sequence.task_at(0)
    )
    options = plan.options_of(chosen)
    confidence = plan.confidence or (0.95 if task.is_sample or is_labelled else None)
    plan = replace(plan, options=options, confidence=confidence, breakdown=False)

    values, undefined, by_table, scored = _score_points(sequence, chosen, plan, cuts)
    if sequence.can_merge_nothing:
        start = _score_points(replace(sequence, steps=np.zeros(1, int)), chosen, plan, cuts)
        if sequence.has_only_lone_rows or any(
            _unmerged_is_best(measure, start.values[measure.name][0], values[measure.name])
            for measure in chosen
        ):
            sequence, scored = replace(sequence, steps=np.append(0, sequence.steps)), scored + 1
            values = {name: np.append(start.values[name], values[name]) for name in values}
            undefined = start.undefined | undefined
    notes = sequence.notes() + _fewer_cuts_notes(by_table, scored, len(sequence.steps))
    intervals = {}
    bests = _best_points(values, reaching(values, floors))
    for point in sorted(bests) if confidence is not None else ():
        scores = sequence.score_at(point, chosen, plan)
        intervals[point] = scores.intervals
        notes += [note for note in scores.notes if has_code(note, "no_interval")]
    return Curve(
        _values=values,
        **row_fields(sequence.rows),
        classes=sequence.rows.classes or 0,
        truth_sample=task.rows.options["truth_sample"],
        labelled_pairs=sequence.rows.labelled_pairs.total if is_labelled else None,
        at_least=dict(floors),
        clusters=sequence.clusters,
        variants=variants_of(chosen, task, options),
        undefined=undefined,
        notes=[
            *dict.fromkeys(notes),
            *notes_by_reason("undefined", "Some cuts have no value for", undefined),
        ],
        _intervals=intervals,
        **sequence.axis_fields(),
    )


class ScoredPoints(NamedTuple):
    values: dict[str, Array]
    undefined: dict[str, str]
    by_table: list[Measure]  # the measures that need each cut's whole table
    scored: int  # the number of points at which those were scored


def _score_points(
    sequence: CutSequence, measures: Sequence[Measure], plan: Plan, cuts: int
) -> ScoredPoints:
    values, undefined, by_table = {}, {}, []
    for measure in measures:
        try:
            values[measure.name], undefined[measure.name] = score_cuts(
                measure, sequence.merges, sequence.steps, plan.options or {}
            )
        except NotASum:
            values[measure.name] = np.full(len(sequence.steps), np.nan)
            by_table.append(measure)
    points = sorted({*sequence.spread(cuts), *_best_points(values)}) if by_table else []
    for point in points:
        scores = sequence.score_at(point, by_table, replace(plan, confidence=None))
        undefined |= scores.undefined
        for name, value in scores.items():
            values[name][point] = value
    undefined = {name: reason for name, reason in undefined.items() if reason}
    return ScoredPoints(values, undefined, by_table, len(points))


def _unmerged_is_best(measure: Measure, unmerged: float, others: Array) -> bool:
    """Whether merging nothing beats every cut, by a measure that singletons do not inflate."""
    if measure._rewards_singletons or (best := best_point(measure.name, others)) is None:
        return False
    lead = unmerged - others[best] if measure.better == "higher" else others[best] - unmerged
    return bool(lead > 1e-12 * max(abs(unmerged), 1))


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


def _best_points(values: dict[str, Array], allowed: Any = True) -> set[int]:
    points = (best_point(name, scores, allowed) for name, scores in values.items())
    return {point for point in points if point is not None}


def _fewer_cuts_notes(measures: Sequence[Measure], scored: int, points: int) -> list[str]:
    if not measures or scored == points:
        return []
    names = ", ".join(measure.name for measure in measures)
    return [
        Note(
            "fewer_cuts",
            f"Only {scored:,} of the {points:,} cuts were scored by {names}. For all, pass ",
            Option("cuts", points),
            ".",
        )
    ]
