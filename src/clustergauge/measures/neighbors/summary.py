"""Rows with their labels, batches and neighbours as kinds of input, which share one search."""

import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, Unpack

import numpy as np

from clustergauge.backends.geometry import find_nearest
from clustergauge.backends.reading import read_task
from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.arrays import HOW_TO_FETCH, require_memory
from clustergauge.inputs.dominance import dominance_notes
from clustergauge.inputs.joining import line_up
from clustergauge.inputs.labels import Labeling, Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import OF_REFERENCE, RowOptions, row_options
from clustergauge.inputs.points import Points
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances import passes
from clustergauge.kernels.distances.search import Nearest, TieOrder
from clustergauge.kernels.distances.tiles import Nearness, SubsetTiles
from clustergauge.kernels.pool import check_threads, in_order, spans
from clustergauge.measures.neighbors.search import Neighbors
from clustergauge.measures.points.clustering import Clustering
from clustergauge.measures.points.kind import POINTS, labelled_points
from clustergauge.measures.registry import InputKind
from clustergauge.measures.summary import ScoredRows
from clustergauge.messages import Message, Option

Value = TypeVar("Value")
Own = ParamSpec("Own")


@dataclass(frozen=True)
class Need:
    """The neighbours that a measure needs, and the option that says so."""

    measure: str
    count: int
    option: str = "neighbors"
    per_unit: int = 1  # the rows of a neighbourhood for each unit of that option

    def advice(self, held: int) -> str:
        most = held if self.per_unit == 1 else (held + 1) // self.per_unit
        return Message(" To use fewer, set ", Option(self.option), f" to {most}.") if most else ""


@dataclass(eq=False)
class Search:
    """Runs when its result is first read, for the most neighbours that have been reserved."""

    X: Any  # `Points` or `Neighbors`
    metric: Metric
    threads: int | None
    reserved: int = 0
    found: Nearest | None = None

    def reserve(self, count: int) -> None:
        if count < len(self.X):  # else the measure is undefined, and should cost nothing
            self.reserved = max(self.reserved, count)

    def nearest(self, need: Need) -> Nearest:
        count, held = need.count, len(self.X) - 1
        if isinstance(self.X, Neighbors):
            self.found = self.X._nearest
            if (held := self.found.indices.shape[1]) < count:
                after = ", once rows are left out" if self.X._thinned else ""
                keeping = Message(
                    " To keep the rows of noise, pass ", Option("noise_as", "singletons"), "."
                )
                raise InputError(
                    f"{need.measure} needs {count:,} neighbours of each row besides itself, but "
                    f"some have only {held:,}{after}. Pass more neighbours, or the points.",
                    need.advice(held),
                    keeping if self.X._thinned else "",
                    code="too_few_neighbors",
                )
        elif held < count:
            raise UndefinedMeasureError(
                f"Each row needs {count:,} neighbours, but only {len(self.X):,} rows are scored.",
                need.advice(held),
            )
        if self.found is None or self.found.indices.shape[1] < count:
            self.reserve(count)
            ties = TieOrder.fair(len(self.X))
            self.found = find_nearest(self.X, self.metric, self.reserved, self.threads, ties)[0]
        return Nearest(*(each[:, :count] for each in self.found))


class Neighborhoods:
    """Values by row are kept once computed, so that they outlive the points and the neighbours."""

    def __init__(self, task: Task, clustering: Callable[[], Clustering]) -> None:
        space, metric = task.rows.space, task.metric
        if space is None:
            raise InputError("X is None. It must hold the points, or their Neighbors.")
        if not isinstance(space, Points | Neighbors):
            raise InputError(
                f"Neighbours need all rows in memory. {HOW_TO_FETCH}", code="needs_memory"
            )
        if isinstance(space, Neighbors) and metric.title not in ("euclidean", space._metric_title):
            raise InputError(
                "These neighbours have been found already. Leave out ",
                Option("metric"),
                ".",
                code="idle_option",
            )
        chosen = task.select()
        X, self.chosen = chosen.space, replace(chosen.without_space(), truth=None).compact()
        self.labels, self.threads = self.chosen.labels, task.threads
        self.search = Search(X, metric, task.threads)
        self.clustering = clustering  # of the same rows, shared with the measures of points
        self.weighted = chosen.weights is not None
        self._whole = chosen.weights is None or chosen.weights.whole
        self._shared: dict[Any, Any] = {}
        self._notes = dominance_notes(X, metric)

    @property
    def batches(self) -> Labeling:
        assert self.chosen.batches is not None
        return self.chosen.batches

    @property
    def _scored(self) -> ScoredRows:
        return replace(ScoredRows.of(self.chosen), notes=self._notes)

    def each_row(self, formula: Callable[[slice, Nearest], Array], need: Need) -> Array:
        """`formula(rows, their nearest)`, for some rows at a time."""
        indices, distances = self.search.nearest(need)
        tasks = spans(len(indices), sizes.TASK_COORDINATES // (32 * need.count))

        def work(rows: slice) -> Array:
            return formula(rows, Nearest(indices[rows], distances[rows]))

        return np.concatenate(list(in_order(work, tasks, self.threads)))

    def members(self) -> list[Array]:
        """The rows of each label."""
        order = np.argsort(self.labels.codes, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.labels.codes))[:-1])

    def means_by_label(self, values: Array) -> Array:
        codes, weights = self.labels.codes, self.chosen.weights
        amounts = np.ones(len(codes)) if weights is None else weights.values
        return np.bincount(codes, values * amounts) / np.bincount(codes, amounts)

    def mixed_labels(self) -> Iterator[tuple[Array, Rows, Array]]:
        """Each label's rows, clustered by batch, with the size of each batch.

        A label with one batch, or a batch for each row, is skipped.
        """
        weights = self.chosen.weights
        for rows in self.members():
            batches, own = self.batches.take(rows).compact(), weights and weights.take(rows)
            counts = np.bincount(batches.codes, None if own is None else own.values)
            if 1 < len(counts) < counts.sum():
                yield rows, Rows.of(batches, None, own), counts

    def nearness_within(self, rows: Array, chosen: Rows, metric: Metric) -> Nearness:
        """Of some rows among themselves, in the clusters of `chosen`."""
        if not metric.is_plain("seuclidean", "mahalanobis", "gower"):
            points = self.search.X.take(rows)
            return Clustering.of(points, chosen, metric, self.threads).nearness()[0]
        # These metrics must go on taking their scales from all the rows.
        tiles, _, threads = self.clustering().in_memory("This metric").geometry
        layout = passes.Layout(chosen.labels.codes, ScoredRows.of(chosen).sizes)
        return passes.all_pairs(SubsetTiles(tiles, rows), layout, threads)[0]

    def once(self, key: Any, compute: Callable[[], Value]) -> Value:
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]  # type: ignore[no-any-return]

    def release(self) -> None:
        """Let go of the points and the neighbours."""
        self.__dict__.pop("search", None)
        self.__dict__.pop("clustering", None)


def cached(
    compute: Callable[Concatenate[Neighborhoods, Own], Array],
) -> Callable[Concatenate[Neighborhoods, Own], Array]:
    """Keep values on the summary. The options are left out of the key: a scoring has one set."""

    @wraps(compute)
    def recall(rows: Neighborhoods, /, *args: Own.args, **options: Own.kwargs) -> Array:
        return rows.once(compute, lambda: compute(rows, *args, **options))

    return recall


def share_search(summaries: Sequence[Neighborhoods]) -> None:
    """Labelings of the same rows have the same neighbours."""
    searches: dict[int, Search] = {}
    for each in summaries:
        each.search = searches.setdefault(id(each.search.X), each.search)


@row_options(without=OF_REFERENCE, infer_noise=False)
def batched_points(
    X: Any,
    labels: Labels,
    *,
    batches: Labels,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    weights: Any = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Task:
    """The arguments of a measure of batches within labels.

    Args:
        X: The points, as a dense or sparse matrix or a data frame of numbers.
        labels: Each row's label, such as its cell type. pandas objects, dicts and groups are
            matched by id, and all else by position.
        batches: Each row's batch, such as its donor.
        metric: A metric's name, a function of two rows, or "precomputed" if `X` holds distances.
        metric_options: Keyword arguments for the metric, such as `{"p": 3}` for "minkowski".
        weights: A whole weight for each row, which equals that many copies of it.
        threads: The number of threads. It never changes a result.
    """
    inputs = {"batches": _given(batches), "weights": weights}
    distance = Metric.parse(metric, metric_options)
    return read_task("points", X, labels, rules, **inputs, metric=distance, threads=threads)


@row_options(without=OF_REFERENCE, infer_noise=False)
def batched_directions(
    X: Any,
    labels: Labels,
    *,
    batches: Labels,
    weights: Any = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Task:
    """The arguments of a measure of batches within labels, whose metric is fixed.

    Args:
        X: The points, as a dense or sparse matrix or a data frame of numbers.
        labels: Each row's label, such as its cell type. pandas objects, dicts and groups are
            matched by id, and all else by position.
        batches: Each row's batch, such as its donor.
        weights: A whole weight for each row, which equals that many copies of it.
        threads: The number of threads. It never changes a result.
    """
    inputs = {"batches": _given(batches), "weights": weights}
    return read_task("points", X, labels, rules, **inputs, threads=threads)


@row_options(without=("noise", "noise_as", *OF_REFERENCE), infer_noise=False)
def batches_alone(
    X: Any,
    batches: Labels,
    *,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Task:
    """The arguments of a measure of batches that needs no labels.

    Args:
        X: The points, as a dense or sparse matrix or a data frame of numbers, or their `Neighbors`.
        batches: Each row's batch, such as its donor. pandas objects, dicts and groups are matched
            by id, and all else by position.
        metric: A metric's name, a function of two rows, or "precomputed" if `X` holds distances.
        metric_options: Keyword arguments for the metric, such as `{"p": 3}` for "minkowski".
        threads: The number of threads. It never changes a result.
    """
    check_threads(threads)
    require_memory("Batches, and the rows that they describe,", X, batches)
    distance = Metric.parse(metric, metric_options)
    rows = line_up(
        {}, X=X, batches=_given(batches), options=rules, metric=distance, threads=threads
    )
    return Task(with_one_label(rows), "points", "labels", distance, threads)


def with_one_label(rows: Rows) -> Rows:
    """For the measures of batches that need no labels."""
    one_label = Labeling(np.zeros(len(rows), np.int64), np.zeros(1, np.int64), True)
    return replace(rows, candidates={"labels": one_label})


def _given(batches: Labels) -> Labels:
    if batches is None:
        raise InputError(Option("batches"), " is None. It must hold each row's batch.")
    return batches


def _summary(task: Task) -> Neighborhoods:
    """All the kinds below use one summary, and so share its search."""
    if Neighborhoods not in task.summaries:
        # Weakly, or the task and its summary would keep each other's arrays alive.
        clustering = partial(POINTS.summary_of, weakref.proxy(task))
        task.summaries[Neighborhoods] = Neighborhoods(task, clustering)
    return task.summaries[Neighborhoods]  # type: ignore[no-any-return]


def _has_neighbors(task: Task) -> bool:
    return task.has_partitions and task.holds in ("points", "neighbors")


# Of the kinds that claim a task, the last to register a measure gives the defaults.
NEIGHBORS = InputKind(
    name="internal",
    against="points",
    needs="the points or their neighbours",
    defaults=("neighbor_purity", "graph_connectivity"),
    read=labelled_points,
    accepts=_has_neighbors,
    claims=lambda task: False,
    build=_summary,
    describe=lambda task, summary: summary._scored,
    penalty=lambda summary: summary.chosen.withheld.penalty,
    prepare=lambda summaries, needs: share_search(summaries),
    release=Neighborhoods.release,
)
# The same where a search is made or paid for anyway, so that "all" can include its measures.
NEIGHBORS_AT_HAND = replace(
    NEIGHBORS, claims=lambda task: task.holds == "neighbors" or task.rows.batches is not None
)
BATCHED_NEIGHBORS = replace(
    NEIGHBORS,
    name="batch",
    needs="batches, and the points or their neighbours",
    defaults=("ilisi", "kbet"),
    read=batches_alone,
    accepts=lambda task: task.rows.batches is not None and _has_neighbors(task),
    claims=lambda task: True,
)
BATCHED_POINTS = replace(
    BATCHED_NEIGHBORS,
    needs="batches and the points",
    defaults=("ilisi", "kbet", "batch_silhouette", "bras", "isolated_labels"),
    read=batched_points,
    accepts=lambda task: task.rows.batches is not None and POINTS.accepts(task),
)
