"""Labelled points as a kind of input: their arguments, shared passes, jackknife and shuffles."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from clustergauge.backends.memory import MemoryRows
from clustergauge.backends.reading import read_task
from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.labels import Labeling, Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import OF_REFERENCE, RowOptions, row_options
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import rows_of_test
from clustergauge.inputs.task import Task
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.matrices import row_width
from clustergauge.measures.decorators import measure
from clustergauge.measures.points.clustering import Clustering, share_distances, summarise
from clustergauge.measures.registry import InputKind, Measure, Options, evaluate
from clustergauge.measures.summary import Influence, PairedInfluence, Shuffles, ShuffleTest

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


@row_options(without=OF_REFERENCE, infer_noise=False)
def labelled_points(
    X: Any,
    labels: Labels,
    *,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    weights: Any = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Task:
    """The arguments of an internal measure.

    Args:
        X: The points, as a dense or sparse matrix or a data frame of numbers. The metrics
            "gower" and "hamming" take text and categories too.
        labels: Each row's cluster. pandas objects, dicts and groups are matched by id, and all
            else by position.
        metric: A metric's name, a function of two rows, or "precomputed" if `X` holds
            distances. Measures of centroids are always Euclidean.
        metric_options: Keyword arguments for the metric, such as `{"p": 3}` for "minkowski".
        weights: A weight for each row. A whole weight equals that many copies of the row.
        threads: The number of threads. It never changes a result.
    """
    distance = Metric.parse(metric, metric_options)
    return read_task("points", X, labels, rules, weights=weights, metric=distance, threads=threads)


def _share_passes(clusterings: Sequence[Clustering], needs: set[str]) -> None:
    # A pass over all pairs yields the rest too, so whatever may need one goes first.
    for each in clusterings:
        if each.k > 1 and "all pairs" in needs and needs & {"silhouettes", "extremes"}:
            _ = each.profile
        elif each.k > 1 and needs >= {"silhouettes", "extremes"}:
            _ = each.extremes
    if "silhouettes" in needs and len(clusterings) > 1:
        share_distances(list(clusterings))


def _influence(
    measure: Measure, clustering: Clustering, options: Options, seed: int | None, **sample: Any
) -> Influence:
    if measure._traits.influence is None:
        raise UndefinedMeasureError(
            "Among the measures of points, only the silhouette has a known sampling error."
        )
    return measure._traits.influence(clustering, seed, **sample)


def _paired_influence(
    measure: Measure, first: Task, second: Task, options: Options, seed: int | None
) -> Iterator[PairedInfluence]:
    """Rows that one side withholds have no influence on it."""
    pair = [POINTS.summary_of(task) for task in (first, second)]
    difference = evaluate(measure, pair[0], options) - evaluate(measure, pair[1], options)
    test, clusters = rows_of_test(first.rows), max(each.k for each in pair)
    copies = group_sums(test.input_positions, test.amounts, len(first.rows))
    for rough in (True, False):
        values = np.zeros(len(copies))
        for sign, each in zip((1, -1), pair, strict=True):
            own = _influence(measure, each, options, seed, clusters=clusters, rough=rough)
            values[each.chosen.input_positions] += sign * own.values[: len(each.chosen)]
        yield PairedInfluence(difference, values, copies)


POINTS = InputKind(
    name="internal",
    against="points",
    needs="the points",
    defaults=("silhouette", "calinski_harabasz", "davies_bouldin"),
    read=labelled_points,
    accepts=lambda task: task.has_partitions and task.holds == "points",
    build=summarise,
    describe=lambda task, clustering: clustering._scored,
    penalty=lambda clustering: clustering.withheld.penalty,
    prepare=_share_passes,
    release=Clustering.release,
    influence=_influence,
    paired=_paired_influence,
    shuffles=shuffled_clusterings,
)


internal = partial(measure, POINTS)
"""Register a function of a clustering, with the facts that `measure` takes."""
