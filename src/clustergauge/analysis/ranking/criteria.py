"""Scores every candidate against the reference, the points or the other candidates."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, Literal

import numpy as np

from clustergauge.analysis.ranking.candidates import Field, split_noise
from clustergauge.analysis.ranking.noise import settle_noise
from clustergauge.analysis.scoring import check_uncertainty, score_summary
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.selection import NoiseAs, Policy, Selection
from clustergauge.inputs.weights import Weights
from clustergauge.kernels.counting.cells import count_cells
from clustergauge.kernels.pool import check_threads
from clustergauge.measures.distance import NEED_ALL_PAIRS
from clustergauge.measures.options import check_options
from clustergauge.measures.registry import Measure, find_measure
from clustergauge.results.scores import Scores
from clustergauge.summaries.clustering import Clustering, share_distances
from clustergauge.summaries.contingency import Contingency
from clustergauge.summaries.tabulation import tabulate

PairedTest = Callable[[int, int], float]


@dataclass(frozen=True, kw_only=True)
class Settings:
    by: str
    options: Mapping[str, Any]
    metric: Metric
    noise_as: NoiseAs | None
    confidence: float | None
    baseline: bool
    seed: int | None
    threads: int | None

    def __post_init__(self) -> None:
        check_options(self.options)
        check_uncertainty(self.confidence, self.seed)
        check_threads(self.threads)

    @property
    def noise_among_labels(self) -> NoiseAs:
        """Singletons are to two labelings what the penalty is to points: no row goes free."""
        return "singletons" if self.noise_as in (None, "penalize") else self.noise_as

    def score(self, summary: Contingency | Clustering, measures: Sequence[Measure]) -> Scores:
        return score_summary(
            summary,
            measures,
            self.options,
            Policy(),
            confidence=self.confidence,
            baseline=self.baseline,
            seed=self.seed,
        )


@dataclass(frozen=True)
class Verdict:
    """One judge's scores, by each candidate's place in the field."""

    against: Literal["reference", "points", "each other"]
    measures: Sequence[str]
    scores: Mapping[int, Scores]
    n: int
    left_out: Mapping[str, int]
    notes: Sequence[str] = ()
    test: PairedTest | None = None  # on the ranking measure
    picks: Mapping[str, int] = field(default_factory=dict)  # winners not simply the top score
    agreement: Mapping[Hashable, Mapping[Hashable, float]] = field(default_factory=dict)
    pickers: Sequence[int] = ()  # candidates whose noise decided which rows all were scored on
    unranked: Sequence[str] = ()  # measures that were taken on different rows for each candidate
    own_rows: Mapping[int, int] = field(default_factory=dict)  # in place of `n`, for those measures


def against_reference(entered: Field, measures: Sequence[Measure], settings: Settings) -> Verdict:
    noise_as = settings.noise_among_labels
    shared, players, notes, pickers = settle_noise(entered, noise_as, "the reference")
    rows, policy = shared.rows, Policy(shared.noise, noise_as)
    scores = {
        place: settings.score(
            tabulate(rows.truth, shared.labelings[place], rows.weights, policy, settings.threads),
            measures,
        )
        for place in players
    }

    def test(first: int, second: int) -> float:
        from clustergauge.inference import paired_p_value

        pair, cells = _grouped(shared.labelings[first], shared.labelings[second], rows, settings)
        if policy.splits_noise:
            pair, cells = split_noise(pair, cells, shared.noise)
        assert cells.truth is not None
        measure = find_measure(settings.by)
        return paired_p_value(
            measure, cells.truth, pair[0], pair[1], cells.weights, settings.options
        )

    return Verdict(
        "reference", _names(measures), scores, shared.n, rows.left_out, notes, test, pickers=pickers
    )


def against_points(entered: Field, measures: Sequence[Measure], settings: Settings) -> Verdict:
    noise_as = settings.noise_as or "drop"
    shared, players, notes, pickers = settle_noise(entered, noise_as, "the points")
    labelings, rows = [shared.labelings[place] for place in players], shared.rows
    if players and noise_as == "singletons":
        labelings, rows = split_noise(labelings, rows, shared.noise)
    assert shared.points is not None
    points = shared.points.take(rows.positions) if players else shared.points
    clusterings = {
        place: Clustering.of(
            points, replace(rows, labels=labels, truth=None), settings.metric, settings.threads
        )
        for place, labels in zip(players, labelings, strict=True)
    }
    share_if_useful(list(clusterings.values()), measures)
    scores = {place: settings.score(each, measures) for place, each in clusterings.items()}

    def test(first: int, second: int) -> float:
        from clustergauge.inference import paired_p_value_of_points

        pair = clusterings[first], clusterings[second]
        return paired_p_value_of_points(find_measure(settings.by), *pair, settings.seed)

    return Verdict(
        "points", _names(measures), scores, shared.n, rows.left_out, notes, test, pickers=pickers
    )


def share_if_useful(clusterings: list[Clustering], measures: Sequence[Measure]) -> None:
    names = set(_names(measures))
    if names & {"silhouette", "macro_silhouette"} and names.isdisjoint(NEED_ALL_PAIRS):
        share_distances(clusterings)


def by_density(entered: Field, measures: Sequence[Measure], settings: Settings) -> Verdict:
    """dbcv counts noise as 0, just as it does a singleton, so it keeps every row."""
    if settings.noise_as not in (None, "drop", "penalize"):
        return against_points(entered, measures, settings)
    verdict = against_points(entered, measures, replace(settings, noise_as="singletons"))
    notes = ["dbcv keeps every row, and counts noise as 0."] if verdict.notes else []
    return replace(verdict, notes=notes)


def against_each_other(entered: Field, measures: Sequence[Measure], settings: Settings) -> Verdict:
    """A candidate's score is its mean over the others, each taken in turn as the reference."""
    noise_as = settings.noise_among_labels
    shared, players, notes, pickers = settle_noise(entered, noise_as, "each other")
    if settings.confidence is not None or settings.baseline:
        notes.append("Intervals and chance levels need a reference or the points.")
    settings = replace(settings, confidence=None, baseline=False)
    symmetric = all(measure.symmetric for measure in measures)
    meetings: dict[int, dict[int, Scores]] = {place: {} for place in players}
    for one, other in combinations(players, 2):
        pair, rows = [shared.labelings[one], shared.labelings[other]], shared.rows
        if noise_as == "singletons":
            pair, rows = split_noise(pair, rows, shared.noise)
        for home, away, (pred, truth) in (one, other, pair), (other, one, pair[::-1]):
            if symmetric and home in meetings[away]:
                meetings[home][away] = meetings[away][home]
            else:
                table = tabulate(truth, pred, rows.weights, Policy(), settings.threads)
                meetings[home][away] = settings.score(table, measures)
    scores = {place: _mean(list(met.values())) for place, met in meetings.items() if met}
    agreement = {
        shared.names[home]: {shared.names[away]: each[settings.by] for away, each in met.items()}
        for home, met in meetings.items()
    }
    left_out = shared.rows.left_out
    return Verdict(
        "each other",
        _names(measures),
        scores,
        shared.n,
        left_out,
        notes,
        agreement=agreement,
        pickers=pickers,
    )


def _grouped(
    first: Labeling, second: Labeling, rows: Selection, settings: Settings
) -> tuple[list[Labeling], Selection]:
    """Rows that agree in both labelings and in the reference, as one weighted entry."""
    truth, weights, width = rows.truth, rows.weights, len(first.names)
    assert truth is not None
    shape = len(truth.names) * width, len(second.names)
    too_varied = math.prod(shape) > len(first)
    if too_varied or (weights is not None and not weights.whole):
        return [first, second], rows
    both = np.multiply(truth.codes, width, dtype=np.int64) + first.codes
    amounts = [None] if weights is None else [weights.values, weights.rows]
    both, in_second, sums = count_cells(both, second.codes, shape, amounts, settings.threads)
    in_truth, in_first = np.divmod(both, width)
    pair = [Labeling(in_first, first.names, True), Labeling(in_second, second.names, True)]
    return pair, Selection(pair[0], Labeling(in_truth, truth.names), Weights(sums[0], sums[-1]))


def _mean(meetings: Sequence[Scores]) -> Scores:
    means = {
        name: math.fsum(each[name] for each in meetings) / len(meetings) for name in meetings[0]
    }
    undefined = {name: reason for each in meetings for name, reason in each.undefined.items()}
    return replace(meetings[0], _values=means, undefined=undefined)


def _names(measures: Sequence[Measure]) -> list[str]:
    return [measure.name for measure in measures]
