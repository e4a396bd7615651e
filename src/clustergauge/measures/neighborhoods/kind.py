"""The records for labelled neighbours and for batches, and the arguments of their measures."""

import weakref
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec

from clustergauge.errors import InputError
from clustergauge.inputs.alignment import is_shape
from clustergauge.inputs.job import Job
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.selection import Missing, NoiseAs, Policy
from clustergauge.kernels import Array
from clustergauge.measures.points.kind import POINTS, labelled_points
from clustergauge.measures.registry import InputKind
from clustergauge.messages import Option
from clustergauge.summaries.neighborhoods import Neighborhoods, share_search
from clustergauge.summaries.neighbors import Neighbors

Own = ParamSpec("Own")


def batched_points(
    X: Any,
    labels: Labels,
    *,
    batches: Labels,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    noise: Hashable = None,
    noise_as: NoiseAs = "drop",
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    weights: Any = None,
    threads: int | None = None,
) -> Job:
    """The arguments of a measure of batches within labels.

    Args:
        X: The points, as a dense or sparse matrix or a data frame of numbers.
        labels: Each row's label, such as its cell type. pandas objects, dicts and groups are
            matched by id, and all else by position.
        batches: Each row's batch, such as its donor.
        metric: A metric's name, a function of two rows, or "precomputed" if `X` holds distances.
        metric_options: Keyword arguments for the metric, such as `{"p": 3}` for "minkowski".
        noise: The label of rows that are in no cluster, such as -1.
        noise_as: "drop" leaves those rows out, "singletons" gives each a cluster of its own,
            and "cluster" keeps them together.
        missing: "drop" leaves out rows that lack a label, a batch or a feature; by default they
            are an error.
        unmatched: For an id that some input lacks. "drop" leaves the row out.
        weights: A whole weight for each row, which equals that many copies of it.
        threads: The number of threads. It never changes a result.
    """
    policy = Policy(noise, noise_as, None, missing, unmatched)
    parsed = Metric.parse(metric, metric_options)
    return Job("points", labels, None, X, weights, policy, parsed, threads, _given(batches))


def batched_directions(
    X: Any,
    labels: Labels,
    *,
    batches: Labels,
    noise: Hashable = None,
    noise_as: NoiseAs = "drop",
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    weights: Any = None,
    threads: int | None = None,
) -> Job:
    """The arguments of such a measure whose metric is fixed.

    Args:
        X: The points, as a dense or sparse matrix or a data frame of numbers.
        labels: Each row's label, such as its cell type.
        batches: Each row's batch, such as its donor.
        noise: As for `batch_silhouette`, like the options below.
        noise_as: What becomes of the rows with that label.
        missing: What becomes of rows that lack a label, a batch or a feature.
        unmatched: What becomes of an id that some input lacks.
        weights: A whole weight for each row, which equals that many copies of it.
        threads: The number of threads. It never changes a result.
    """
    policy = Policy(noise, noise_as, None, missing, unmatched)
    return Job("points", labels, None, X, weights, policy, Metric(), threads, _given(batches))


class _BatchesAlone(Job):
    @property
    def role(self) -> str:
        return "batches"


def batches_alone(
    X: Any,
    batches: Labels,
    *,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    threads: int | None = None,
) -> Job:
    """The arguments of a measure of batches that needs no labels.

    Args:
        X: The points, as a dense or sparse matrix or a data frame of numbers, or their `Neighbors`.
        batches: Each row's batch, such as its donor. pandas objects, dicts and groups are matched
            by id, and all else by position.
        metric: A metric's name, a function of two rows, or "precomputed" if `X` holds distances.
        metric_options: Keyword arguments for the metric, such as `{"p": 3}` for "minkowski".
        missing: "drop" leaves out rows that lack a batch or a feature; by default they are an
            error.
        unmatched: For an id that one side lacks. "drop" leaves the row out.
        threads: The number of threads. It never changes a result.
    """
    # As in `assess`, a row without a batch never becomes a batch of its own.
    policy = Policy(missing=missing, unmatched="drop" if unmatched == "singletons" else unmatched)
    parsed = Metric.parse(metric, metric_options)
    job = _BatchesAlone("points", _given(batches), None, X, None, policy, parsed, threads)
    job.batches = job.labels
    return job


def _given(batches: Labels) -> Labels:
    if batches is None:
        raise InputError(Option("batches"), " is None. It must hold each row's batch.")
    return batches


def _summary(job: Job) -> Neighborhoods:
    """All the kinds below have the same one, and so share its search."""
    if Neighborhoods not in job.summaries:
        # Weakly, or the job and its summary would keep each other's arrays alive.
        clustering = partial(POINTS.summary_of, weakref.proxy(job))
        job.summaries[Neighborhoods] = Neighborhoods(job, clustering)
    return job.summaries[Neighborhoods]  # type: ignore[no-any-return]


def _has_neighbors(job: Job) -> bool:
    return job.has_partitions and (isinstance(job.X, Neighbors) or not is_shape(job.X))


# Of the kinds that claim a job, the last to register a measure gives the defaults.
NEIGHBORS = InputKind(
    name="internal",
    against="points",
    needs="the points or their Neighbors",
    defaults=("neighbor_purity", "graph_connectivity"),
    read=labelled_points,
    accepts=_has_neighbors,
    claims=lambda job: False,
    build=_summary,
    describe=lambda job, summary: summary._scored,
    doubts=lambda summary: summary._doubts,
    prepare=lambda summaries, needs: share_search(summaries),
    release=Neighborhoods.release,
)
# The same where a search is made or paid for anyway, so that "all" can include its measures.
NEIGHBORS_AT_HAND = replace(
    NEIGHBORS, claims=lambda job: isinstance(job.X, Neighbors) or job.batches is not None
)
BATCHED_NEIGHBORS = replace(
    NEIGHBORS,
    name="batch",
    needs="batches, and the points or their Neighbors",
    defaults=("ilisi", "kbet"),
    read=batches_alone,
    accepts=lambda job: job.batches is not None and _has_neighbors(job),
    claims=lambda job: True,
)
BATCHED_POINTS = replace(
    BATCHED_NEIGHBORS,
    needs="batches and the points",
    defaults=("ilisi", "kbet", "batch_silhouette", "bras", "isolated_labels"),
    read=batched_points,
    accepts=lambda job: job.batches is not None and POINTS.accepts(job),
)


def kept(
    compute: Callable[Concatenate[Neighborhoods, Own], Array],
) -> Callable[Concatenate[Neighborhoods, Own], Array]:
    """Keep values on the summary. The options are left out of the key: a scoring has one set."""

    @wraps(compute)
    def recall(rows: Neighborhoods, /, *args: Own.args, **options: Own.kwargs) -> Array:
        return rows.once(compute, lambda: compute(rows, *args, **options))

    return recall
