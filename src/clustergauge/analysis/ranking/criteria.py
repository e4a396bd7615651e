"""Scores every candidate against the reference, the points or the other candidates."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Literal

from clustergauge.analysis.ranking.candidates import AlignedCandidates
from clustergauge.analysis.ranking.noise import settle_noise
from clustergauge.analysis.scoring import Request, prepare, score
from clustergauge.inference import paired_p_value
from clustergauge.inputs.job import Job
from clustergauge.inputs.selection import NoiseAs, add_counts, split_noise_alike
from clustergauge.measures.registry import Measure
from clustergauge.results.ranking_wording import listing
from clustergauge.results.scores import Scores

PairedTest = Callable[[int, int], float]


@dataclass(frozen=True)
class Settings:
    by: str
    noise_as: NoiseAs | None
    request: Request

    @property
    def noise_among_labels(self) -> NoiseAs:
        """Singletons are to two labelings what the penalty is to points: no row goes free."""
        return "singletons" if self.noise_as in (None, "penalize") else self.noise_as

    def paired_test(self, measures: Sequence[Measure], job: Callable[[int], Job]) -> PairedTest:
        def test(first: int, second: int) -> float:
            measure = next(measure for measure in measures if measure.name == self.by)
            options, seed = self.request.options, self.request.seed
            return paired_p_value(measure, job(first), job(second), options, seed)

        return test


@dataclass(frozen=True)
class CriterionScores:
    """The scores of the candidates, by index, on the measures of one criterion."""

    against: Literal["reference", "points", "graph", "each other"]
    measures: Sequence[str]
    scores: Mapping[int, Scores]
    n: int
    left_out: Mapping[str, int]
    notes: Sequence[str] = ()
    test: PairedTest | None = None  # on the ranking measure
    pickers: Sequence[int] = ()  # candidates whose noise decided which rows all were scored on
    picks: Mapping[str, int] = field(default_factory=dict)  # winners not simply the top score
    agreement: Mapping[Hashable, Mapping[Hashable, float]] = field(default_factory=dict)
    unranked: Sequence[str] = ()  # measures that were taken on different rows for each candidate
    own_rows: Mapping[int, int] = field(default_factory=dict)  # in place of `n`, for those measures


def against_reference(
    candidates: AlignedCandidates, measures: Sequence[Measure], settings: Settings
) -> CriterionScores:
    noise_as = settings.noise_among_labels
    shared, scored, notes, pickers = settle_noise(candidates, noise_as, "the reference")
    labelings = shared.labelings

    def job(index: int) -> Job:  # made anew each time, so that no table outlives its use
        return shared.job("reference", labelings[index], noise_as)

    scores = {index: score(job(index), measures, settings.request) for index in scored}
    notes += _cautions(shared, scores)
    test, n, left_out = settings.paired_test(measures, job), shared.n, shared.rows.left_out
    if measures[0]._input.outer and scores:  # such a kind of input chooses its own rows
        fewest = min(scores.values(), key=lambda each: each.n)
        n, left_out = fewest.n, add_counts(left_out, fewest.left_out)
    return CriterionScores(
        "reference", names_of(measures), scores, n, left_out, notes, test, pickers
    )


def against_points(
    candidates: AlignedCandidates, measures: Sequence[Measure], settings: Settings
) -> CriterionScores:
    noise_as = settings.noise_as or "drop"
    shared, scored, notes, pickers = settle_noise(candidates, noise_as, "the points")
    labelings = shared.labelings
    if noise_as == "singletons":  # the candidates go on sharing their entries, and so their passes
        labelings, source, weights = split_noise_alike(labelings, shared.rows.weights, shared.noise)
        shared = replace(shared, rows=replace(shared.rows.take(source), weights=weights))
    jobs = {index: shared.job("points", labelings[index]) for index in scored}
    prepare(list(jobs.values()), measures)
    scores = {index: score(job, measures, settings.request) for index, job in jobs.items()}
    test, left_out = settings.paired_test(measures, jobs.__getitem__), shared.rows.left_out
    return CriterionScores(
        "points", names_of(measures), scores, shared.n, left_out, notes, test, pickers
    )


def keeping_noise(
    candidates: AlignedCandidates, measures: Sequence[Measure], settings: Settings
) -> CriterionScores:
    """For measures that count noise as 0, just as they do a singleton, and so keep every row."""
    if settings.noise_as not in (None, "drop", "penalize"):
        return against_points(candidates, measures, settings)
    found = against_points(candidates, measures, replace(settings, noise_as="singletons"))
    note = f"{' and '.join(found.measures)} keeps every row, and counts noise as 0."
    return replace(found, notes=[note] if found.notes else [])


def against_each_other(
    candidates: AlignedCandidates, measures: Sequence[Measure], settings: Settings
) -> CriterionScores:
    """A candidate's score is its mean over the others, each taken in turn as the reference."""
    noise_as, request = settings.noise_among_labels, settings.request
    shared, scored, notes, pickers = settle_noise(candidates, noise_as, "each other")
    if request.confidence is not None or request.baseline:
        notes.append("Intervals and chance levels need a reference or the points.")
    request = replace(request, confidence=None, baseline=False)
    symmetric, labelings = all(measure.symmetric for measure in measures), shared.labelings
    against: dict[int, dict[int, Scores]] = {index: {} for index in scored}
    for one, other in combinations(scored, 2):
        pair, weights = [labelings[one], labelings[other]], shared.rows.weights
        if noise_as == "singletons":
            pair, _, weights = split_noise_alike(pair, weights, shared.noise)
        for own, reference, (pred, truth) in (one, other, pair), (other, one, pair[::-1]):
            if symmetric and own in against[reference]:
                against[own][reference] = against[reference][own]
            else:
                job = replace(shared.job("reference", pred), truth=truth, weights=weights)
                against[own][reference] = score(job, measures, request)
    scores = {index: _mean(list(found.values())) for index, found in against.items() if found}
    agreement = {
        shared.names[own]: {shared.names[other]: each[settings.by] for other, each in found.items()}
        for own, found in against.items()
    }
    facts = names_of(measures), scores, shared.n, shared.rows.left_out, notes
    return CriterionScores("each other", *facts, pickers=pickers, agreement=agreement)


def names_of(measures: Sequence[Measure]) -> list[str]:
    return [measure.name for measure in measures]


def _cautions(candidates: AlignedCandidates, scores: Mapping[int, Scores]) -> list[str]:
    whom: dict[str, list[Hashable]] = {}
    for index, each in scores.items():
        for note in each._cautions:
            whom.setdefault(note, []).append(candidates.names[index])
    return [f"For {listing(names)}, {note}" for note, names in whom.items()]


def _mean(results: Sequence[Scores]) -> Scores:
    means = {name: math.fsum(each[name] for each in results) / len(results) for name in results[0]}
    undefined = {name: reason for each in results for name, reason in each.undefined.items()}
    return replace(results[0], _values=means, undefined=undefined)
