"""The record for labelled points, and the decorator that registers a measure of them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from clustergauge.backends.reading import read_task
from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import OF_REFERENCE, RowOptions, row_options
from clustergauge.inputs.selection import rows_of_test
from clustergauge.inputs.task import Task
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.measures.decorators import measure
from clustergauge.measures.points.shuffles import shuffled_clusterings
from clustergauge.measures.registry import InputKind, Measure, Options, evaluate
from clustergauge.measures.uncertainty import Influence, PairedInfluence
from clustergauge.summaries.clustering import Clustering, share_distances, summarise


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
    doubts=lambda clustering: clustering._doubts,
    prepare=_share_passes,
    release=Clustering.release,
    influence=_influence,
    paired=_paired_influence,
    shuffles=shuffled_clusterings,
)


internal = partial(measure, POINTS)
"""Register a function of a clustering, with the facts that `measure` takes."""
