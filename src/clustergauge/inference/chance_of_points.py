"""Chance levels of internal measures: the labels are dealt out to the points anew."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from clustergauge.backends.memory import MemoryRows
from clustergauge.inference.shuffles import (
    LEAST_P_VALUE,
    NOT_SHUFFLED,
    TOO_COSTLY,
    Chance,
    score_or_nan,
    shuffle_tests,
)
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.selection import Selection
from clustergauge.kernels.matrices import row_width
from clustergauge.measures.distance import unpenalized_share
from clustergauge.measures.registry import Measure, evaluate, find_measure
from clustergauge.summaries.clustering import Clustering

SILHOUETTE_ROWS = 500  # of each shuffle are scored, against all rows
_SILHOUETTES = ("silhouette", "macro_silhouette")
_OF_SQUARES = ("within_ss", "between_ss", "calinski_harabasz")  # one order of shuffles suits all
_MOST_COPIED = 100_000_000  # coordinates, when weights are spelled out as rows
_SECONDS_PER_WORK = 5e-8


def point_chances(
    measures: Sequence[Measure], clustering: Clustering, seed: int | None
) -> dict[str, Chance]:
    if not clustering._whole:
        return {measure.name: NOT_SHUFFLED for measure in measures}
    scores = {measure: evaluate(measure, clustering, {}) for measure in measures}
    chances = {m: Chance(score) for m, score in scores.items() if m.better is None}
    if clustering.k in (1, clustering.total):  # all shuffles are alike
        chances = {measure: Chance(score, 1.0) for measure, score in scores.items()} | chances
        return {measure.name: chance for measure, chance in chances.items()}

    means = {m: mean for m in measures if (mean := _exact_mean(m, clustering)) is not None}
    far = [m for m in measures if m.name in _OF_SQUARES and _is_far_beyond(clustering)]
    settled = [*chances, *(measure for measure in far if measure in means)]
    chances |= _shuffle_tests([m for m in measures if m not in settled], clustering, seed)
    for measure in far:
        baseline, _, caveat, *_ = chances.get(measure, Chance())
        chances[measure] = Chance(baseline, LEAST_P_VALUE, caveat if math.isnan(baseline) else "")
    for measure, mean in means.items():
        chances[measure] = chances[measure]._replace(baseline=mean)
    return {measure.name: chances[measure] for measure in measures}


def _exact_mean(measure: Measure, clustering: Clustering) -> float | None:
    if measure.name not in ("within_ss", "between_ss"):
        return 0.0 if measure.name == "point_biserial" else None
    n, k = clustering.total, clustering.k
    freedom = n - k if measure.name == "within_ss" else k - 1
    return evaluate(find_measure("total_ss"), clustering, {}) * (freedom / (n - 1))


def _is_far_beyond(clustering: Clustering) -> bool:
    """By Markov's inequality, at most one shuffle in m has m times the mean `between_ss`."""
    between = find_measure("between_ss")
    return (_exact_mean(between, clustering) or 0) < LEAST_P_VALUE * evaluate(
        between, clustering, {}
    )


def _shuffle_tests(
    measures: Sequence[Measure], clustering: Clustering, seed: int | None
) -> dict[Measure, Chance]:
    rows = clustering.rows
    if not isinstance(rows, MemoryRows):
        return dict.fromkeys(measures, Chance(caveat="Shuffling needs the points in memory."))
    width = clustering.total if rows.points.precomputed else row_width(rows.points.values)
    if clustering.total > len(rows.codes) and clustering.total * width > _MOST_COPIED:
        return dict.fromkeys(measures, TOO_COSTLY)
    samplers = {measure: np.random.default_rng(seed).spawn(1)[0] for measure in measures}

    def score(measure: Measure, shuffled: Clustering) -> float:
        # Penalized noise stays noise in every shuffle, and so stays at 0.
        share = unpenalized_share(clustering) if measure.name == "silhouette" else 1.0
        if measure.name == "dbcv":  # which counts all noise as 0
            share = clustering.n / (clustering.n + clustering.left_out.get("noise", 0))
        if measure.name in _SILHOUETTES and shuffled.n > SILHOUETTE_ROWS:
            return share * _sampled_silhouette(measure, shuffled, samplers[measure])
        return share * score_or_nan(measure, shuffled, {})

    costs = {measure: _cost(measure, rows) for measure in measures}
    return shuffle_tests(costs, clustering, {}, _shuffled(rows, seed), score)


def _cost(measure: Measure, rows: MemoryRows) -> float:
    """The work of scoring one shuffle."""
    n, k = float(rows.sizes.sum()), len(rows.sizes)
    if "metric" in measure.options:
        scored = min(n, SILHOUETTE_ROWS) if measure.name in _SILHOUETTES else n
        passes = 4 if measure.name == "dbcv" else 1
        return n * (1 + passes * scored * rows.geometry.tiles.seconds_per_pair / _SECONDS_PER_WORK)
    to_centroids = n * k if measure.name == "simplified_silhouette" else k * k
    to_centroids *= measure.name not in _OF_SQUARES
    return (n + to_centroids / 20) * (1 + row_width(rows.points.values) / 32)


def _shuffled(rows: MemoryRows, seed: int | None) -> Iterator[Clustering]:
    points, codes, rng = rows.points, rows.codes, np.random.default_rng(seed)
    if rows.weights is not None and rows.weights.max() > 1:  # each copy is dealt its own label
        copies = np.repeat(np.arange(len(codes)), rows.weights)
        points, codes = points.take(copies), codes[copies]
    while True:
        labels = Labeling(rng.permutation(codes), np.arange(len(rows.sizes)), True)
        yield Clustering.of(points, Selection(labels, None, None), rows.metric, rows.threads)


def _sampled_silhouette(measure: Measure, shuffled: Clustering, rng: np.random.Generator) -> float:
    """Right on average. Its noise widens the shuffles' spread, so small p-values err upwards."""
    rows = shuffled.in_memory("Shuffling")
    if measure.name == "silhouette":
        sample = rng.choice(shuffled.n, SILHOUETTE_ROWS, replace=False)
    else:
        clusters = rng.integers(shuffled.k, size=SILHOUETTE_ROWS)
        sample = rows.layout.order[
            rows.layout.starts[clusters] + rng.integers(rows.sizes[clusters])
        ]
    return float(rows.sampled_silhouettes(sample).mean())
