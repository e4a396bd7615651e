"""Points, their labels and a metric, with the sums that internal measures read."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from clustergauge.backends.chunks import Backend, ChunkedPoints, RowFormula, Target
from clustergauge.backends.estimates import Estimate, Goal, estimate_mean
from clustergauge.backends.memory import MemoryRows, share_pass
from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.device_arrays import DevicePoints
from clustergauge.inputs.dominance import dominance_notes
from clustergauge.inputs.joining import require_points
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.tiles import DistanceProfile, Extremes, Nearness
from clustergauge.measures.summary import ScoredRows
from clustergauge.messages import Option


class Clustering:
    """Each sum is computed when a measure first asks for it, and then kept."""

    def __init__(
        self, rows: Backend, chosen: Rows, metric: Metric, threads: int | None, weighted: bool
    ) -> None:
        self._backend: Backend | None = rows
        self._in_memory = isinstance(rows, MemoryRows)
        self._measured = rows.measured if isinstance(rows, MemoryRows) else {}
        self.chosen = chosen  # in Dask, it has one entry for each cluster
        self.metric, self.threads, self.weighted = metric, threads, weighted
        self.names, self.n, self.k = chosen.labels.names, chosen.n, len(rows.sizes)
        self.sizes = rows.sizes  # each cluster's weight: int64 if whole, else float64
        self.total: float = rows.sizes.sum().item()
        if not 1e-100 <= self.total <= 1e100:  # products of weights must fit a float
            raise InputError(
                f"The weights add up to {self.total:.3g}, but with points their sum must lie "
                "between 1e-100 and 1e100. Divide them by their mean."
            )
        self.withheld = chosen.withheld
        self._whole = rows.sizes.dtype.kind == "i"
        self._sums: dict[tuple[RowFormula, Target], Array] = {}
        self._shared: dict[Any, Any] = {}

    @classmethod
    def of(cls, points: Any, chosen: Rows, metric: Metric, threads: int | None) -> "Clustering":
        """From rows already chosen: `points` has one row for each entry of `chosen`."""
        chosen = chosen.without_space().with_labels(chosen.labels.compact())
        weighted = chosen.weights is not None
        rows: Backend
        if isinstance(points, Points):
            rows = MemoryRows(points, chosen, metric, threads)
        elif isinstance(points, DevicePoints):
            from clustergauge.backends.device import device_backend

            rows = device_backend(points, chosen, metric)
        else:
            from clustergauge.backends.dask.points import dask_backend

            weighted = points.weighted
            chosen, rows = dask_backend(points, chosen, metric, threads)
        return cls(rows, chosen, metric, threads, weighted)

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

    def estimate(self, formula: RowFormula, goal: Goal) -> Estimate | None:
        """Estimate a formula's sums. They and the rows' nearness then replace the exact ones."""
        if isinstance(rows := self.rows, MemoryRows):
            found = rows.estimate(formula, goal)
        elif isinstance(rows, ChunkedPoints) and (mapped := rows.as_euclidean()) is not None:
            over_chunks = mapped.over_chunks_in_units
            found = estimate_mean(over_chunks, lambda: mapped.centroids, self.sizes, formula, goal)
        else:
            raise InputError(
                Option("tolerance"),
                " needs the points in memory, or else in Dask with a Euclidean metric. Leave it "
                "out for the exact value.",
                code="needs_memory",
            )
        if found is not None:
            self._sums[formula, "rows"] = found.sums
        return found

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
        return (self.chosen.labels if self._in_memory else self.in_memory("Each row")).codes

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
        scored = replace(ScoredRows.of(self.chosen), total=self.total, notes=self.notes)
        return scored if self._in_memory else replace(scored, sizes=self.sizes, units=None)

    @property
    def notes(self) -> list[str]:
        return dominance_notes(getattr(self._backend, "points", None), self.metric)

    def in_memory(self, task: str) -> MemoryRows:
        if not isinstance(self.rows, MemoryRows):
            raise UndefinedMeasureError(f"{task} needs the points in memory, as a NumPy array.")
        return self.rows

    def require_clusters(self, subject: str) -> None:
        if self.k < 2:
            raise UndefinedMeasureError(f"{subject} is undefined for a single cluster.")


def summarise(task: Task) -> Clustering:
    require_points(task.rows.space)
    task.require_partitions()
    chosen = task.select()
    return Clustering.of(chosen.space, chosen, task.metric, task.threads)


def share_distances(clusterings: list[Clustering]) -> None:
    """Find the nearness of rows in several labelings of the same rows, from one distance pass."""
    share_pass(
        [each.rows for each in clusterings if isinstance(each.rows, MemoryRows) and each.k > 1]
    )
