"""From the criteria's scores to a ranking: the order, the winners and the paired tests."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from clustergauge.analysis.ranking.candidates import MOSTLY_NOISE, AlignedCandidates
from clustergauge.analysis.ranking.criteria import CriterionScores, PairedTest, Settings
from clustergauge.errors import UndefinedMeasureError
from clustergauge.measures.registry import Better
from clustergauge.messages import Message, Option
from clustergauge.results.candidate import Candidate
from clustergauge.results.ranking import Ranking
from clustergauge.results.ranking_wording import disagreement_notes, listing, undefined_notes

_SCORE_NOISE = Message(" To score noise too, pass ", Option("noise_as", "singletons"), ".")
_SET_ASIDE = "Set aside as mostly noise." + _SCORE_NOISE
_LEFT_ALONE = "No rows or no other candidates remain." + _SCORE_NOISE


def put_in_order(
    aligned: AlignedCandidates,
    criteria: Sequence[CriterionScores],
    directions: Mapping[str, Better],
    settings: Settings,
) -> Ranking:
    """`directions` holds the measures to show, in order."""
    by, better = settings.by, directions[settings.by]
    assert better is not None
    deciding = next(criterion for criterion in criteria if by in criterion.measures)
    everyone = [
        _candidate(aligned, index, criteria, directions, deciding)
        for index in range(len(aligned.names))
    ]
    picks = {name: index for criterion in criteria for name, index in criterion.picks.items()}
    unranked = [name for criterion in criteria for name in criterion.unranked]
    order = list(range(len(everyone)))
    if by not in unranked:
        order = _best_first(everyone, order, by, better, picks)
    leaders = {
        name: everyone[_best_first(everyone, order, name, direction, picks)[0]]
        for name, direction in directions.items()
        if direction is not None and name not in unranked
    }
    winners = {
        name: each.name for name, each in leaders.items() if not math.isnan(each.scores[name])
    }

    confidence = settings.request.confidence or 0.95
    contenders = [index for index in order if not math.isnan(everyone[index].scores[by])]
    p_values, test_notes = _p_values(deciding.test, contenders, aligned, by)
    # The test takes the rows as given, so it proves no lead for a candidate that chose them.
    picked_rows = order[0] in (*aligned.pickers, *deciding.pickers)
    for index, p_value in p_values.items():
        tied = True if p_value > 1 - confidence else None if picked_rows else False
        everyone[index] = replace(everyone[index], p_value=p_value, tied=tied)
    if p_values:
        everyone[order[0]] = replace(everyone[order[0]], tied=True)

    candidates = tuple(everyone[index] for index in order)
    return Ranking(
        candidates=candidates,
        by=by,
        better=better,
        against=deciding.against,
        winners=winners,
        n=deciding.n,
        left_out=deciding.left_out,
        confidence=confidence,
        variants={
            name: options
            for criterion in criteria
            for scores in criterion.scores.values()
            for name, options in scores.variants.items()
        },
        agreement=dict(deciding.agreement),
        _best_picked_rows=picked_rows,
        _same_rows=not deciding.own_rows,
        notes=[
            *disagreement_notes(winners),
            *aligned.notes,
            *(note for criterion in criteria for note in criterion.notes),
            *undefined_notes(candidates),
            *test_notes,
            *_interval_notes(candidates, deciding, settings),
        ],
    )


def _candidate(
    aligned: AlignedCandidates,
    index: int,
    criteria: Sequence[CriterionScores],
    directions: Mapping[str, Better],
    deciding: CriterionScores,
) -> Candidate:
    outline = aligned.outlines[index]
    scores = dict.fromkeys(directions, math.nan)
    extras: dict[str, Any] = {"undefined": {}, "intervals": {}, "baselines": {}}
    for criterion in criteria:
        if index in criterion.scores:
            scores |= criterion.scores[index]
            for key, values in extras.items():
                values.update(getattr(criterion.scores[index], key))
        else:
            reason = _SET_ASIDE if MOSTLY_NOISE in outline.flags else _LEFT_ALONE
            extras["undefined"].update(dict.fromkeys(criterion.measures, reason))
    n = deciding.own_rows.get(index, deciding.n) if index in deciding.scores else 0
    return Candidate(name=aligned.names[index], scores=scores, n=n, **outline._asdict(), **extras)


def _best_first(
    everyone: Sequence[Candidate],
    indexes: Sequence[int],
    measure: str,
    better: Better,
    picks: Mapping[str, int],
) -> list[int]:
    """Scores that differ only by rounding keep the order given."""

    def standing(index: int) -> tuple[bool, float]:
        score = float(f"{everyone[index].scores[measure]:.12g}")
        loss = math.inf if math.isnan(score) else score if better == "lower" else -score
        return index != picks.get(measure), loss

    return sorted(indexes, key=standing)


def _p_values(
    test: PairedTest | None, contenders: Sequence[int], aligned: AlignedCandidates, by: str
) -> tuple[dict[int, float], list[str]]:
    """Test each contender against the first.

    The data chose that one, so any two could have been compared. Bonferroni's bound over all
    pairs, not only those tested, keeps the chance of any false difference within the level.
    """
    if test is None:
        return {}, []
    pairs = math.comb(len(contenders), 2)
    p_values, untested = {}, dict[str, list[int]]()
    for index in contenders[1:]:
        try:
            p_values[index] = min(1.0, pairs * test(contenders[0], index))
        except UndefinedMeasureError as error:
            untested.setdefault(error._message, []).append(index)
    notes: list[str] = []
    for reason, indexes in untested.items():
        whom = f" for {listing(aligned.names[index] for index in indexes)}" if p_values else ""
        notes.append(Message(f"No paired test of {by}{whom}. ", reason))
    return p_values, notes


def _interval_notes(
    candidates: Sequence[Candidate], deciding: CriterionScores, settings: Settings
) -> list[str]:
    if settings.request.confidence is None or deciding.against == "each other":
        return []
    lacking = [
        name
        for name in candidates[0].scores
        if not any(name in each.intervals for each in candidates)
    ]
    return [f"No sound interval is known here for {listing(lacking)}."] if lacking else []
