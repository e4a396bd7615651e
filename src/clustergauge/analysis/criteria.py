"""Scores every candidate against the reference, the points, a graph or the other candidates."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import permutations
from typing import Literal

from clustergauge.analysis.notes import first_notes, with_prefix
from clustergauge.analysis.plan import Plan
from clustergauge.analysis.scoring import prepare, score, unscored
from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import Against, keeps_all_points, uneven_outcomes
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.measures.blocks import block_p_value, scores_without_blocks
from clustergauge.measures.inference import paired_p_value
from clustergauge.measures.registry import Measure
from clustergauge.messages import Note, has_code
from clustergauge.results.scores import Scores
from clustergauge.results.wording import listing

PairedTest = Callable[[str, Hashable, Hashable], float]  # given a measure and two candidates

_WORDED_BY_RANKING = "undefined", "no_interval", "chance_level", "inflated_by_chance", "tolerance"


@dataclass(frozen=True)
class Criterion:
    """The scores of the candidates, by name, on all the measures with the same `against`."""

    against: Literal["reference", "points", "graph", "each other"]
    measures: Sequence[str]
    scores: Mapping[Hashable, Scores]
    notes: Sequence[str] = ()
    test: PairedTest | None = None
    # Winners that a rule chose, as the gap's does.
    picks: Mapping[str, Hashable] = field(default_factory=dict)
    agreement: Mapping[Hashable, Mapping[Hashable, float]] = field(default_factory=dict)


def score_candidates(rows: Rows, measures: Sequence[Measure], plan: Plan) -> list[Criterion]:
    criteria = []
    # A score's rows are those of its first measure, so the one that ranks goes first.
    ordered = sorted(measures, key=lambda measure: measure.name != plan.by)
    for side in dict.fromkeys(measure._input.against for measure in measures):
        own = [measure for measure in ordered if measure._input.against == side]
        if side == "reference" and rows.truth is None:
            criteria.append(_against_peers(rows, own, plan))
        else:
            criteria.append(_against(side, rows, own, plan))
    return criteria


def _against(side: Against, rows: Rows, measures: Sequence[Measure], plan: Plan) -> Criterion:
    shared = {}
    if side == "points" and rows.space._holds != "edges":
        names = (name for name in rows.candidates if keeps_all_points(rows, name))
        shared = {name: plan.task(rows, side, name) for name in names}
        exact = [m for m in measures if plan.tolerance is None or not m._traits.estimate]
        prepare(list(shared.values()), exact)

    @lru_cache(2)  # the best and one other: each holds a table, or a copy of its points
    def task(name: Hashable) -> Task:
        return shared.get(name) or plan.task(rows, side, name)

    @lru_cache(2)
    def without_blocks(measure: Measure, name: Hashable) -> Array:
        found = scores_without_blocks(task(name), [measure], plan.options or {}, plan.seed)
        return found[measure.name]

    def test(by: str, first: Hashable, second: Hashable) -> float:
        measure = next(measure for measure in measures if measure.name == by)
        if "dropped" in uneven_outcomes(rows.only(first, second), side):
            raise UndefinedMeasureError("They were scored on different rows.")
        if plan.tolerance is not None and measure._traits.estimate:
            raise UndefinedMeasureError("Its values are estimates.")
        if "blocks" in rows.groupings:
            without = without_blocks(measure, first) - without_blocks(measure, second)
            return block_p_value(scores[first][by] - scores[second][by], without)
        return paired_p_value(measure, task(first), task(second), plan.options or {}, plan.seed)

    scores = {name: score(task(name), measures, plan) for name in rows.candidates}
    against = "graph" if side == "points" and rows.space._holds == "edges" else side
    return Criterion(against, [m.name for m in measures], scores, _input_notes(scores), test)


def _against_peers(rows: Rows, measures: Sequence[Measure], plan: Plan) -> Criterion:
    """A candidate's score is its mean over the others, each taken in turn as the reference."""
    notes: list[str] = []
    if plan.confidence is not None or plan.baseline:
        notes.append(
            Note("no_interval", "Intervals and chance levels need a reference or the points.")
        )
    plan = replace(plan, confidence=None, baseline=False)
    symmetric = all(measure.symmetric for measure in measures)
    against: dict[Hashable, dict[Hashable, Scores]] = {name: {} for name in rows.candidates}
    for own, other in permutations(rows.candidates, 2):
        # Each candidate's first score is its own, since that describes its rows.
        if symmetric and against[own] and own in against[other]:
            against[own][other] = against[other][own]
        else:
            against[own][other] = score(plan.task(rows, "reference", own, other), measures, plan)
    scores = {name: _mean(list(found.values())) for name, found in against.items()}
    if not any(each.overlap for each in scores.values()):
        # A pair is scored on its own rows, but coverage is of the rows that any candidate has.
        for name, each in scores.items():
            outline = unscored(plan.task(rows, "reference", name), {})
            scores[name] = replace(each, **outline._fields("_withheld", "_flags"))
    agreement = {
        own: {other: each[measures[0].name] for other, each in found.items()}
        for own, found in against.items()
    }
    notes += _input_notes(scores)
    return Criterion("each other", [m.name for m in measures], scores, notes, agreement=agreement)


def _mean(results: Sequence[Scores]) -> Scores:
    means = {name: math.fsum(each[name] for each in results) / len(results) for name in results[0]}
    undefined = {name: reason for each in results for name, reason in each.undefined.items()}
    return replace(results[0], _values=means, undefined=undefined)


def _input_notes(scores: Mapping[Hashable, Scores]) -> list[str]:
    """The candidates' notes, each once, but for those that a ranking words for itself."""
    names_by_note: dict[str, list[Hashable]] = {}
    for name, each in scores.items():
        for note in each.notes:
            if not has_code(note, *_WORDED_BY_RANKING):
                names_by_note.setdefault(note, []).append(name)
    common = [note for note, names in names_by_note.items() if len(names) == len(scores)]
    own = [
        with_prefix(f"For {listing(names)}: ", note)
        for note, names in names_by_note.items()
        if len(names) < len(scores)
    ]
    return common + first_notes(own, "Single candidates")
