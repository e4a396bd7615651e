"""Scores each candidate against the points on the rows that it clusters itself."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from clustergauge.analysis.ranking.candidates import Field, noise_in_any, pickers_of
from clustergauge.analysis.ranking.criteria import Settings, Verdict, share_if_useful
from clustergauge.inputs.selection import Policy, select
from clustergauge.kernels import Array
from clustergauge.measures.distance import COUNT_NOISE_AS_ZERO
from clustergauge.measures.registry import Measure, find_measure
from clustergauge.results.ranking_wording import listing
from clustergauge.results.scores import Scores
from clustergauge.summaries.clustering import Clustering


def with_penalty(entered: Field, measures: Sequence[Measure], settings: Settings) -> Verdict:
    """No score depends on another candidate, so only those that count the noise can be ranked."""
    rows, everyone = entered.rows, range(len(entered.names))
    assert entered.points is not None
    points = entered.points.take(rows.positions)

    @lru_cache(2)  # the best and one other: each holds a copy of its points
    def clustered(place: int) -> Clustering:
        policy = Policy(entered.noise, "penalize")
        chosen = select(entered.labelings[place], None, rows.weights, policy)
        return Clustering.of(
            points.take(chosen.positions), chosen, settings.metric, settings.threads
        )

    players = [place for place in everyone if entered.shapes[place].clusters]
    noiseless = {place: clustered(place) for place in players if not _noise(entered, place).any()}
    share_if_useful(list(noiseless.values()), measures)

    def clustering(place: int) -> Clustering:
        return noiseless.get(place) or clustered(place)

    names = [measure.name for measure in measures]
    scores = dict.fromkeys(everyone, _all_noise(names))
    scores |= {place: settings.score(clustering(place), measures) for place in players}

    def test(first: int, second: int) -> float:
        from clustergauge.inference import paired_p_value_of_points

        pair = clustering(first), clustering(second)
        return paired_p_value_of_points(find_measure(settings.by), *pair, settings.seed)

    verdict = Verdict("points", names, scores, entered.n, rows.left_out, test=test)
    if len(noiseless) == len(everyone):
        return verdict
    note = "Against the points, each candidate was scored on the rows that it clusters."
    if "silhouette" in names:
        note += " Its noise counts as 0 in the silhouette."
    free = [name for name in names if name not in COUNT_NOISE_AS_ZERO]
    if free and players and pickers_of(players, lambda place: _noise(entered, place)):
        note += f" Those rows differ, so no winner is named by {listing(free)}."
        verdict = replace(verdict, unranked=free)
    if settings.by in free:
        own_rows = {place: each.n for place, each in scores.items()}
        verdict = replace(verdict, own_rows=own_rows, test=None if verdict.unranked else test)
    return replace(verdict, notes=[note])


def _noise(entered: Field, place: int) -> Array:
    return noise_in_any([entered.labelings[place]], entered.noise)


def _all_noise(names: Sequence[str]) -> Scores:
    reasons = dict.fromkeys(names, "Every row is noise.")
    return Scores(_values=dict.fromkeys(names, math.nan), n=0, clusters=0, undefined=reasons)
