"""Shuffles of labelled points: the labels are dealt out to the points anew."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from clustergauge.backends.memory import MemoryRows
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.rows import Rows
from clustergauge.kernels.matrices import row_width
from clustergauge.measures.registry import Measure, Options
from clustergauge.measures.uncertainty import Shuffles, ShuffleTest
from clustergauge.summaries.clustering import Clustering

SILHOUETTE_ROWS = 500  # of each shuffle are scored, against all rows
_MOST_COPIED = 100_000_000  # coordinates, when weights are spelled out as rows
_SECONDS_PER_WORK = 5e-8


def shuffled_clusterings(clustering: Clustering, options: Options, seed: int | None) -> Shuffles:
    in_memory = isinstance(clustering.rows, MemoryRows)
    return Shuffles(
        draws=_draws(clustering, seed),
        test_of=partial(_test, clustering),
        all_alike=clustering.k in (1, clustering.total),
        obstacle="" if in_memory else "Shuffling needs the points in memory.",
    )


def _test(clustering: Clustering, measure: Measure) -> ShuffleTest:
    rows, refine = clustering.rows, measure._traits.chance
    test = ShuffleTest(_cost(measure, rows) if isinstance(rows, MemoryRows) else math.inf)
    return test if refine is None else refine(clustering, test)


def _cost(measure: Measure, rows: MemoryRows) -> float:
    """The work of scoring one shuffle."""
    n, k, needs = float(rows.sizes.sum()), len(rows.sizes), measure._traits.needs
    width = n if rows.points.precomputed else row_width(rows.points.values)
    if n > len(rows.codes) and n * width > _MOST_COPIED:
        return math.inf
    if "metric" in measure.options:
        scored = min(n, SILHOUETTE_ROWS) if "silhouettes" in needs else n
        passes = 4 if "spanning trees" in needs else 1
        return n * (1 + passes * scored * rows.geometry.tiles.seconds_per_pair / _SECONDS_PER_WORK)
    to_centroids = n * k if "nearest centroids" in needs else k * k * ("centroid gaps" in needs)
    return (n + to_centroids / 20) * (1 + width / 32)


def _draws(clustering: Clustering, seed: int | None) -> Iterator[Clustering]:
    rows = clustering.in_memory("Shuffling")
    points, codes, rng = rows.points, rows.codes, np.random.default_rng(seed)
    if rows.weights is not None and rows.weights.max() > 1:  # each copy is dealt its own label
        copies = np.repeat(np.arange(len(codes)), rows.weights)
        points, codes = points.take(copies), codes[copies]
    while True:
        labels = Labeling(rng.permutation(codes), np.arange(len(rows.sizes)), True)
        dealt = replace(Rows.of(labels), left_out=clustering.chosen.left_out)  # dbcv counts noise
        yield Clustering.of(points, dealt, rows.metric, rows.threads)
