"""From the criteria's scores to a ranking: the order, the winners, the tests and the cautions."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from clustergauge.analysis.criteria import Criterion, PairedTest
from clustergauge.analysis.plan import Plan
from clustergauge.errors import UndefinedMeasureError
from clustergauge.measures.registry import Better, Measure, find_measure
from clustergauge.messages import Note
from clustergauge.results.ranking import Candidate, Ranking
from clustergauge.results.settings import Setting, settings_of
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
    candidates = [_candidate(name, criteria, directions, deciding) for name in deciding.scores]
    candidates = _best_first(candidates, by, better, picks)
    leaders = {
        name: _best_first(candidates, name, direction, picks)[0]
        for name, direction in directions.items()
        if direction is not None and name not in unranked
    }
    winners = {
        name: each.name for name, each in leaders.items() if not math.isnan(each.scores[name])
    }

    confidence = plan.confidence or 0.95
    contenders = [each.name for each in candidates if not math.isnan(each.scores[by])]
    # Few measures without a reference have a test, so its absence gets no note.
    test = deciding.test
    blocks = deciding.scores[candidates[0].name].blocks
    if test and deciding.against != "reference" and not (blocks or _has_test(by, plan)):
        test = None
    p_values, test_notes = _p_values(test, contenders, by)
    if p_values:
        candidates[0] = replace(candidates[0], tied=True)
    for place, each in enumerate(candidates):
        if (p_value := p_values.get(each.name)) is not None:
            candidates[place] = replace(each, p_value=p_value, tied=p_value > 1 - confidence)
    notes = [
        *_disagreement_notes(winners),
        *(note for criterion in criteria for note in criterion.notes),
        *undefined_notes(candidates),
        *test_notes,
        *_estimate_notes(candidates, plan),
        *_interval_notes(candidates, deciding, plan),
    ]
    return Ranking(
        candidates=tuple(candidates),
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
        blocks=blocks,
        _unranked=unranked,
        **deciding.scores[candidates[0].name]._fields("n", "left_out", "_withheld", "features"),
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


def _has_test(by: str, plan: Plan) -> bool:
    return plan.confidence is not None or find_measure(by)._traits.influence is not None


def _p_values(
    test: PairedTest | None, contenders: Sequence[Hashable], by: str
) -> tuple[dict[Hashable, float], list[str]]:
    """Test each contender against the first.

    The scores chose the first, so any two could have been compared. Bonferroni's bound over all
    pairs, not only those tested, keeps the chance of any false difference within the level.
    """
    if test is None:
        return {}, []
    pairs = math.comb(len(contenders), 2)
    p_values, untested = {}, dict[str, list[Hashable]]()
    for name in contenders[1:]:
        try:
            p_values[name] = min(1.0, pairs * test(by, contenders[0], name))
        except UndefinedMeasureError as error:
            untested.setdefault(error._message, []).append(name)
    notes: list[str] = []
    for reason, names in untested.items():
        whom = f" for {listing(names)}" if p_values else ""
        notes.append(Note("no_test", f"No paired test of {by}{whom}. ", reason))
    return p_values, notes


def _disagreement_notes(winners: Mapping[str, Hashable]) -> list[str]:
    backers: dict[Hashable, list[str]] = {}
    for measure, name in winners.items():
        backers.setdefault(name, []).append(measure)
    if len(backers) < 2:
        return []
    picks = (
        f"{listing(measures)} {'pick' if len(measures) > 1 else 'picks'} {name}"
        for name, measures in backers.items()
    )
    return [Note("measures_disagree", f"The measures disagree on the winner: {'; '.join(picks)}.")]


def undefined_notes(candidates: Sequence[Candidate]) -> list[str]:
    """One note for each group of candidates that lack the same scores for the same reasons."""
    groups: dict[tuple[tuple[str, str], ...], list[Hashable]] = {}
    for candidate in candidates:
        if candidate.undefined:
            groups.setdefault(tuple(candidate.undefined.items()), []).append(candidate.name)
    notes: list[str] = []
    for gaps, names in groups.items():
        measures, reasons = zip(*gaps, strict=True)
        why = (" " + reason for reason in dict.fromkeys(reasons))
        notes.append(
            Note("undefined", f"No value of {listing(measures)} for {listing(names)}.", *why)
        )
    return notes


def _estimate_notes(candidates: Sequence[Candidate], plan: Plan) -> list[str]:
    if plan.tolerance is None:
        return []
    estimated = {
        name: None
        for each in candidates
        for name, span in each.intervals.items()
        if span.low < span.high and find_measure(name)._traits.estimate
    }
    text = f"The {listing(estimated)} is estimated, to within {plan.tolerance:g}."
    if plan.by in estimated:
        spans = {
            each.name: each.intervals[plan.by] for each in candidates if plan.by in each.intervals
        }
        best, *others = spans
        if close := [name for name in others if spans[name].high >= spans[best].low]:
            text += f" That is too coarse to tell {best} from {listing(close)}."
    return [Note("tolerance", text)] if estimated else []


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


def cautions(ranking: Ranking, measures: Sequence[Measure]) -> Iterator[str]:
    """Notes on a measure that favours more or fewer clusters, or a winner at the grid's edge."""
    if (best := ranking.best) is None or ranking.against == "each other":
        return
    scored = [each for each in ranking.candidates if ranking.by not in each.undefined]
    leader = next((measure for measure in measures if measure.name == ranking.by), None)
    if leader and leader._traits.favours and len({each.clusters for each in scored}) > 1:
        fair = next(n for n in leader._input.defaults if not find_measure(n)._traits.favours)
        yield Note(
            "biased_measure",
            f"{leader.name} always favours {leader._traits.favours} clusters, so it cannot choose "
            f"their number. Rank by {fair}.",
        )
        return
    is_perfect = leader and best.scores[leader.name] == leader.bounds[leader.better == "higher"]
    if not is_perfect and best.clusters > 1:
        for setting in settings_of(ranking.candidates):
            yield from _edge_of_grid_notes(setting, best, ranking)


def _edge_of_grid_notes(setting: Setting, best: Candidate, ranking: Ranking) -> Iterator[str]:
    if best.name not in setting.values:
        return
    line = [name for name in setting.values if setting.lines[name] == setting.lines[best.name]]
    line.sort(key=setting.values.__getitem__)
    # A number in a name may be a seed or a version, unless the clusters rise or fall with it.
    clusters = [ranking[name].clusters for name in line]
    follows = len(line) > 2 and clusters[0] != clusters[-1]
    follows = follows and clusters in (sorted(clusters), sorted(clusters, reverse=True))
    if best.name not in (line[0], line[-1]) or not (best.params or follows):
        return
    end, further = ("least", "lower") if best.name == line[0] else ("greatest", "higher")
    value = setting.values[best.name]
    if further == "lower" and value == best.clusters == 2:
        return  # fewer would be a single cluster, which `distinct` tests for
    which = setting.name if best.params else "value"
    edge = f"The best lies at the edge of the grid: {value:g} is the {end} {which} tried."
    yield Note("edge_of_grid", f"{edge} A {further} one may be better.")
