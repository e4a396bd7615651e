"""Points, their labels and a metric, with the sums that internal measures read."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from clustergauge.backends.device.points import device_backend, read_on_device
from clustergauge.backends.memory import MemoryRows, share_pass
from clustergauge.backends.primitives import Backend, RowFormula, Target, no_rows
from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.alignment import align, line_up, refuse_ids_elsewhere, require_points
from clustergauge.inputs.backend import backend_of
from clustergauge.inputs.device_arrays import DevicePoints, fetched
from clustergauge.inputs.doubts import point_doubts
from clustergauge.inputs.label_doubts import label_doubts
from clustergauge.inputs.labels import Labels, encode
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.inputs.selection import Policy, Selection
from clustergauge.kernels import Array
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.nearness import Nearness
from clustergauge.kernels.distances.tiles import DistanceProfile, Extremes
from clustergauge.kernels.pool import check_threads
from clustergauge.summaries.scored import ScoredRows


class Clustering:
    """Each sum is computed when a measure first asks for it, and then kept."""

    def __init__(
        self, rows: Backend, chosen: Selection, metric: Metric, threads: int | None, weighted: bool
    ) -> None:
        self._backend: Backend | None = rows
        self._in_memory = isinstance(rows, MemoryRows)
        self._measured = rows.measured if isinstance(rows, MemoryRows) else {}
        self._selection = chosen  # in Dask, it has one entry for each cluster
        self.metric, self.threads, self.weighted = metric, threads, weighted
        self.names, self.n, self.k = chosen.labels.names, chosen.n, len(rows.sizes)
        self.sizes = rows.sizes  # each cluster's weight: int64 if whole, else float64
        self.total: float = rows.sizes.sum().item()
        if not 1e-100 <= self.total <= 1e100:  # products of weights must fit a float
            raise InputError(
                f"The weights add up to {self.total:.3g}, but with points their sum must lie "
                "between 1e-100 and 1e100. Divide them by their mean."
            )
        self.left_out = chosen.left_out
        self.penalized = chosen.penalized  # the weight of noise that counts as silhouette 0
        self._whole = rows.sizes.dtype.kind == "i"
        self._sums: dict[tuple[RowFormula, Target], Array] = {}
        self._shared: dict[Any, Any] = {}

    @classmethod
    def of(
        cls, points: Points | DevicePoints, chosen: Selection, metric: Metric, threads: int | None
    ) -> "Clustering":
        """From rows already chosen: `points` has one row for each entry of `chosen`."""
        if not len(chosen.labels):
            raise no_rows(chosen.left_out)
        chosen = replace(chosen, labels=chosen.labels.compact())
        rows = (
            MemoryRows(points, chosen, metric, threads)
            if isinstance(points, Points)
            else device_backend(points, chosen, metric)
        )
        return cls(rows, chosen, metric, threads, chosen.weights is not None)

    @property
    def unpenalized_share(self) -> float:
        """What turns a mean over the clustered rows into one with the penalized noise at 0."""
        return self.total / (self.total + self.penalized)

    @cached_property
    def centroids(self) -> Centroids:
        if self.metric.name == "precomputed":
            raise UndefinedMeasureError("Centroids need the points, not precomputed distances.")
        return self.rows.centroids

    @cached_property
    def spreads(self) -> Array:
        return self.rows.spreads(self.centroids)

    @cached_property
    def profile(self) -> DistanceProfile:
        return self.rows.profile()

    @cached_property
    def extremes(self) -> Extremes:
        """From bounds, unless a pass over all pairs has been made, or is quicker."""
        by_bounds = isinstance(self.rows, MemoryRows) and "profile" not in vars(self)
        found = self.in_memory("Pruning").extremes() if by_bounds else None
        return found or Extremes(self.profile.least_gap, self.profile.largest_diameter)

    def sum_by_cluster(self, formula: RowFormula, to: Target = "rows") -> Array:
        """Each cluster's weighted sum of `formula(nearness, own_sizes)`, on any backend.

        The formula sees some rows at a time, in units of its backend's choosing, and must be
        picklable. Its sums are kept, so pass the same function each time.
        """
        if to == "centroids":
            _ = self.centroids
        if (formula, to) not in self._sums:
            self._sums[formula, to] = self.rows.sum_by_cluster(formula, to)
        return self._sums[formula, to]

    def nearness(self, to: Target = "rows") -> tuple[Nearness, int]:
        """Of every row in memory, and the exponent of its unit, 2**exponent.

        To "rows", `own` is the sum of distances to the row's cluster, and `other` the least mean
        distance to another. To "centroids", they are the plain Euclidean distances to its own
        centroid and to the nearest other one.
        """
        if to == "centroids":
            _ = self.centroids
        return self._measured.get(to) or self.in_memory("A value for each row").nearness(to)

    @property
    def codes(self) -> Array:
        """The cluster of every row in memory, even after `release`."""
        return (self._selection.labels if self._in_memory else self.in_memory("Each row")).codes

    def release(self) -> None:
        """Let go of the points. What has been computed can still be read."""
        self._backend = None

    @property
    def rows(self) -> Backend:
        if self._backend is None:
            raise UndefinedMeasureError("This needs the points, which a result does not keep.")
        return self._backend

    @property
    def _scored(self) -> ScoredRows:
        scored = replace(ScoredRows.of(self._selection), total=self.total, notes=self._doubts)
        return scored if self._in_memory else replace(scored, sizes=self.sizes, units=None)

    @property
    def _doubts(self) -> list[str]:
        """Notes on input that may not be what it was taken for."""
        doubts = label_doubts(self.names, self.n, "the clustering")
        if isinstance(self._backend, MemoryRows):
            doubts += point_doubts(self._backend.points, self.metric)
        return doubts

    def in_memory(self, task: str) -> MemoryRows:
        if not isinstance(self.rows, MemoryRows):
            raise UndefinedMeasureError(f"{task} needs the points in memory, as a NumPy array.")
        return self.rows

    def require_clusters(self, subject: str) -> None:
        if self.k < 2:
            raise UndefinedMeasureError(f"{subject} is undefined for a single cluster.")


def summarise(
    X: Any, labels: Labels, weights: Any, metric: Metric, policy: Policy, threads: int | None
) -> Clustering:
    """Line up and check what an internal measure is given, and choose the rows to score."""
    check_threads(threads)
    if X is None:
        raise InputError("X is None. It must hold the points, a row for each.")
    require_points(X)
    if backend_of(X) or backend_of(labels, weights) == "dask":
        refuse_ids_elsewhere(policy.unmatched, X, labels, weights)
    if backend_of(X, labels, weights) == "dask":
        from clustergauge.backends.dask.points import read_in_dask

        chosen, backend = read_in_dask(X, labels, weights, metric, policy, threads)
        return Clustering(backend, chosen, metric, threads, weights is not None)
    labels, weights = fetched(labels), fetched(weights)
    if backend_of(X):  # its rows go by position, so the labels must be a plain column
        X = read_on_device(X, metric)
        labels, weights = align({"labels": labels, "weights": weights})
        labels = encode(labels, "labels", threads)
    aligned = line_up(
        {"labels": labels},
        X=X,
        weights=weights,
        unmatched=policy.unmatched,
        metric=metric,
        threads=threads,
    )
    chosen, points = aligned.select(aligned.predictions["labels"], policy)
    return Clustering.of(points, chosen, metric, threads)


def share_distances(clusterings: list[Clustering]) -> None:
    """Find the nearness of rows in several labelings of the same rows, from one distance pass."""
    share_pass(
        [each.rows for each in clusterings if isinstance(each.rows, MemoryRows) and each.k > 1]
    )
