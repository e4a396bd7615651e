"""Scores each candidate against the points on the rows that it clusters itself."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from clustergauge.analysis.ranking.candidates import AlignedCandidates, pickers_of
from clustergauge.analysis.ranking.criteria import CriterionScores, Settings, names_of
from clustergauge.analysis.scoring import prepare, score
from clustergauge.inputs.job import Job
from clustergauge.measures.registry import Measure
from clustergauge.results.ranking_wording import listing
from clustergauge.results.scores import Scores


def with_penalty(
    candidates: AlignedCandidates, measures: Sequence[Measure], settings: Settings
) -> CriterionScores:
    """No score depends on another candidate, so only those that count the noise can be ranked."""
    labelings, names = candidates.labelings, names_of(measures)

    @lru_cache(2)  # the best and one other: each holds a copy of its points
    def noisy_job(index: int) -> Job:
        return candidates.job("points", labelings[index], "penalize")

    scored = [index for index, outline in enumerate(candidates.outlines) if outline.clusters]
    noiseless = {i: noisy_job(i) for i in scored if not candidates.noise_of(labelings[i]).any()}
    prepare(list(noiseless.values()), measures)

    def job(index: int) -> Job:
        return noiseless.get(index) or noisy_job(index)

    scores = dict.fromkeys(range(len(labelings)), _all_noise(names))
    scores |= {index: score(job(index), measures, settings.request) for index in scored}
    test = settings.paired_test(measures, job)
    found = CriterionScores(
        "points", names, scores, candidates.n, candidates.rows.left_out, test=test
    )
    if len(noiseless) == len(labelings):
        return found
    note = "Against the points, each candidate was scored on the rows that it clusters."
    free = [measure.name for measure in measures if measure._traits.noise == "left out"]
    if counting := [name for name in names if name not in free]:
        note += f" Its noise counts as 0 in the {listing(counting)}."
    if free and scored and pickers_of(scored, lambda index: candidates.noise_of(labelings[index])):
        note += f" Those rows differ, so no winner is named by {listing(free)}."
        found = replace(found, unranked=free)
    if settings.by in free:
        own_rows = {index: each.n for index, each in scores.items()}
        found = replace(found, own_rows=own_rows, test=None if found.unranked else test)
    return replace(found, notes=[note])


def _all_noise(names: Sequence[str]) -> Scores:
    reasons = dict.fromkeys(names, "Every row is noise.")
    return Scores(_values=dict.fromkeys(names, math.nan), n=0, clusters=0, undefined=reasons)
