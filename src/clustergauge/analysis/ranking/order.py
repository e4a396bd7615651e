"""From the criteria's scores to a ranking: the order, the winners and the paired tests."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from clustergauge.analysis.plan import Plan
from clustergauge.analysis.ranking.criteria import Criterion, PairedTest
from clustergauge.errors import UndefinedMeasureError
from clustergauge.measures.registry import Better
from clustergauge.messages import Note
from clustergauge.results.candidate import Candidate
from clustergauge.results.ranking import Ranking
from clustergauge.results.ranking_wording import disagreement_notes, undefined_notes
from clustergauge.results.wording import listing


def put_in_order(
    criteria: Sequence[Criterion],
    directions: Mapping[str, Better],
    plan: Plan,
    unranked: Sequence[str],
) -> Ranking:
    """`directions` holds the measures to show, in order. Those `unranked` name no winner."""
    assert plan.by is not None
    by, better = plan.by, directions[plan.by]
    assert better is not None
    deciding = next(criterion for criterion in criteria if by in criterion.measures)
    picks = {name: pick for criterion in criteria for name, pick in criterion.picks.items()}
    everyone = [_candidate(name, criteria, directions, deciding) for name in deciding.scores]
    everyone = _best_first(everyone, by, better, picks)
    leaders = {
        name: _best_first(everyone, name, direction, picks)[0]
        for name, direction in directions.items()
        if direction is not None and name not in unranked
    }
    winners = {
        name: each.name for name, each in leaders.items() if not math.isnan(each.scores[name])
    }

    confidence = plan.confidence or 0.95
    contenders = [each.name for each in everyone if not math.isnan(each.scores[by])]
    p_values, test_notes = _p_values(deciding.test, contenders, by)
    for place, each in enumerate(everyone if p_values else ()):
        if (p_value := p_values.get(each.name)) is not None:
            everyone[place] = replace(each, p_value=p_value, tied=p_value > 1 - confidence)
        elif not place:
            everyone[place] = replace(each, tied=True)
    notes = [
        *disagreement_notes(winners),
        *(note for criterion in criteria for note in criterion.notes),
        *undefined_notes(everyone),
        *test_notes,
        *_interval_notes(everyone, deciding, plan),
    ]
    return Ranking(
        candidates=tuple(everyone),
        by=by,
        better=better,
        against=deciding.against,
        winners=winners,
        confidence=confidence,
        variants={
            name: options
            for criterion in criteria
            for scores in criterion.scores.values()
            for name, options in scores.variants.items()
        },
        agreement=dict(deciding.agreement),
        notes=list(dict.fromkeys(notes)),
        _unranked=unranked,
        **deciding.scores[everyone[0].name]._fields("n", "left_out", "_withheld", "features"),
    )


def _candidate(
    name: Hashable,
    criteria: Sequence[Criterion],
    directions: Mapping[str, Better],
    deciding: Criterion,
) -> Candidate:
    scores = dict.fromkeys(directions, math.nan)
    extras: dict[str, Any] = {"undefined": {}, "intervals": {}, "baselines": {}}
    for criterion in criteria:
        scores |= criterion.scores[name]
        for key, values in extras.items():
            values.update(getattr(criterion.scores[name], key))
    own = deciding.scores[name]
    extras |= own._fields("n", "clusters", "_withheld")
    overlap = own.overlap.get("pred", {})
    return Candidate(name=name, scores=scores, flags=own._flags, overlap=overlap, **extras)


def _best_first(
    candidates: Sequence[Candidate], measure: str, better: Better, picks: Mapping[str, Hashable]
) -> list[Candidate]:
    """Scores that differ only by rounding keep the order given."""

    def standing(candidate: Candidate) -> tuple[bool, float]:
        score = float(f"{candidate.scores[measure]:.12g}")
        loss = math.inf if math.isnan(score) else score if better == "lower" else -score
        return measure in picks and candidate.name != picks[measure], loss

    return sorted(candidates, key=standing)


def _p_values(
    test: PairedTest | None, contenders: Sequence[Hashable], by: str
) -> tuple[dict[Hashable, float], list[str]]:
    """Test each contender against the first.

    The data chose that one, so any two could have been compared. Bonferroni's bound over all
    pairs, not only those tested, keeps the chance of any false difference within the level.
    """
    if test is None:
        return {}, []
    pairs = math.comb(len(contenders), 2)
    p_values, untested = {}, dict[str, list[Hashable]]()
    for name in contenders[1:]:
        try:
            p_values[name] = min(1.0, pairs * test(contenders[0], name))
        except UndefinedMeasureError as error:
            untested.setdefault(error._message, []).append(name)
    notes: list[str] = []
    for reason, names in untested.items():
        whom = f" for {listing(names)}" if p_values else ""
        notes.append(Note("no_test", f"No paired test of {by}{whom}. ", reason))
    return p_values, notes


def _interval_notes(candidates: Sequence[Candidate], deciding: Criterion, plan: Plan) -> list[str]:
    if plan.confidence is None or deciding.against == "each other":
        return []
    lacking = [
        name
        for name in candidates[0].scores
        if not any(name in each.intervals for each in candidates)
    ]
    note = Note("no_interval", f"No sound interval is known here for {listing(lacking)}.")
    return [note] if lacking else []
