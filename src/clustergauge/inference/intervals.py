"""Confidence intervals for the mean score of samples of the same size."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

from clustergauge.inference.jackknife import table_spread
from clustergauge.inference.silhouette import point_spread
from clustergauge.measures.registry import Measure, evaluate
from clustergauge.results.scores import Interval
from clustergauge.summaries.clustering import Clustering
from clustergauge.summaries.contingency import Contingency


def interval(
    measure: Measure,
    summary: Contingency | Clustering,
    options: Mapping[str, Any],
    confidence: float,
    seed: int | None,
) -> Interval:
    """An interval round the score, which holds the mean score of samples like this one."""
    score = evaluate(measure, summary, options)
    if isinstance(summary, Contingency):
        spread = table_spread(measure, summary, options)
    else:
        spread = point_spread(measure, summary, seed)
    z = NormalDist().inv_cdf((1 - confidence) / 2)
    (bottom, top), worse = measure.bounds, 1 if measure.better == "lower" else -1
    down, up = (spread.reach(way, z, for_worse=way == worse, top=top) for way in (-1, 1))
    return Interval(float(max(score - down, bottom)), float(min(score + up, top)), confidence)
