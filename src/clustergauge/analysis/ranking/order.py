"""From the judges' scores to a ranking: the order, the winners and the paired tests."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from clustergauge.analysis.ranking.candidates import MOSTLY_NOISE, Field
from clustergauge.analysis.ranking.criteria import PairedTest, Settings, Verdict
from clustergauge.errors import UndefinedMeasureError
from clustergauge.results.ranking import Candidate, Ranking
from clustergauge.results.ranking_wording import disagreement_notes, listing, undefined_notes

Better = Literal["higher", "lower"] | None

_SET_ASIDE = 'Set aside as mostly noise. To score noise too, set noise_as to "singletons".'
_LEFT_ALONE = 'No rows or no rivals remain. To score noise too, set noise_as to "singletons".'


def put_in_order(
    field: Field, verdicts: Sequence[Verdict], directions: Mapping[str, Better], settings: Settings
) -> Ranking:
    """`directions` holds the measures to show, in order."""
    by, better = settings.by, directions[settings.by]
    assert better is not None
    deciding = next(verdict for verdict in verdicts if by in verdict.measures)
    everyone = [
        _candidate(field, place, verdicts, directions, deciding)
        for place in range(len(field.names))
    ]
    picks = {name: place for verdict in verdicts for name, place in verdict.picks.items()}
    unranked = [name for verdict in verdicts for name in verdict.unranked]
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

    confidence = settings.confidence or 0.95
    contenders = [place for place in order if not math.isnan(everyone[place].scores[by])]
    p_values, test_notes = _p_values(deciding.test, contenders, field, by)
    # The test takes the rows as given, so it proves no lead for a candidate that chose them.
    picked_rows = order[0] in (*field.pickers, *deciding.pickers)
    for place, p_value in p_values.items():
        tied = True if p_value > 1 - confidence else None if picked_rows else False
        everyone[place] = replace(everyone[place], p_value=p_value, tied=tied)
    if p_values:
        everyone[order[0]] = replace(everyone[order[0]], tied=True)

    candidates = tuple(everyone[place] for place in order)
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
            for verdict in verdicts
            for scores in verdict.scores.values()
            for name, options in scores.variants.items()
        },
        agreement=dict(deciding.agreement),
        _best_picked_rows=picked_rows,
        _same_rows=not deciding.own_rows,
        notes=[
            *disagreement_notes(winners),
            *field.notes,
            *(note for verdict in verdicts for note in verdict.notes),
            *undefined_notes(candidates),
            *test_notes,
            *_interval_notes(candidates, deciding, settings),
        ],
    )


def _candidate(
    field: Field,
    place: int,
    verdicts: Sequence[Verdict],
    directions: Mapping[str, Better],
    deciding: Verdict,
) -> Candidate:
    shape = field.shapes[place]
    scores = dict.fromkeys(directions, math.nan)
    extras: dict[str, Any] = {"undefined": {}, "intervals": {}, "baselines": {}}
    for verdict in verdicts:
        if place in verdict.scores:
            scores |= verdict.scores[place]
            for key, values in extras.items():
                values.update(getattr(verdict.scores[place], key))
        else:
            reason = _SET_ASIDE if MOSTLY_NOISE in shape.flags else _LEFT_ALONE
            extras["undefined"].update(dict.fromkeys(verdict.measures, reason))
    n = deciding.own_rows.get(place, deciding.n) if place in deciding.scores else 0
    return Candidate(name=field.names[place], scores=scores, n=n, **shape._asdict(), **extras)


def _best_first(
    everyone: Sequence[Candidate],
    places: Sequence[int],
    measure: str,
    better: Better,
    picks: Mapping[str, int],
) -> list[int]:
    """Scores that differ only by rounding keep the order given."""

    def standing(place: int) -> tuple[bool, float]:
        score = float(f"{everyone[place].scores[measure]:.12g}")
        loss = math.inf if math.isnan(score) else score if better == "lower" else -score
        return place != picks.get(measure), loss

    return sorted(places, key=standing)


def _p_values(
    test: PairedTest | None, contenders: Sequence[int], field: Field, by: str
) -> tuple[dict[int, float], list[str]]:
    """Test each contender against the first.

    The data chose that one, so any two could have been compared. Bonferroni's bound over all
    pairs, not only those tested, keeps the chance of any false difference within the level.
    """
    if test is None:
        return {}, []
    pairs = math.comb(len(contenders), 2)
    p_values, untested = {}, dict[str, list[int]]()
    for place in contenders[1:]:
        try:
            p_values[place] = min(1.0, pairs * test(contenders[0], place))
        except UndefinedMeasureError as error:
            untested.setdefault(str(error), []).append(place)
    notes = []
    for reason, places in untested.items():
        whom = f" for {listing(field.names[place] for place in places)}" if p_values else ""
        notes.append(f"No paired test of {by}{whom}. {reason}")
    return p_values, notes


def _interval_notes(
    candidates: Sequence[Candidate], deciding: Verdict, settings: Settings
) -> list[str]:
    if settings.confidence is None or deciding.against == "each other":
        return []
    lacking = [
        name
        for name in candidates[0].scores
        if not any(name in each.intervals for each in candidates)
    ]
    return [f"No sound interval is known here for {listing(lacking)}."] if lacking else []
