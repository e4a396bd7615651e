"""Points, their labels and a metric, with the sums that internal measures read."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from clustergauge.backends.memory import MemoryRows, share_pass
from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.alignment import line_up, refuse_ids_elsewhere
from clustergauge.inputs.backend import place_of
from clustergauge.inputs.device_arrays import fetched
from clustergauge.inputs.doubts import point_doubts
from clustergauge.inputs.label_doubts import label_doubts
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.inputs.selection import Policy, Selection
from clustergauge.kernels import Array
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.tiles import DistanceProfile
from clustergauge.kernels.pool import check_threads
from clustergauge.summaries.scored import ScoredRows
from clustergauge.summaries.tabulation import no_rows

Value = TypeVar("Value")


class Rows(Protocol):
    """Labelled points, wherever they live. Every sum is weighted, and has one entry a cluster."""

    def centroids(self) -> Centroids: ...

    def spreads(self, centroids: Centroids) -> Array:
        """The sums of distances to the centroid, in its units. One centroid serves all rows."""

    def simplified_sums(self, centroids: Centroids) -> Array:
        """The sums of silhouettes that measure to centroids."""

    def silhouette_sums(self) -> Array: ...

    def profile(self) -> DistanceProfile:
        """From a pass over all pairs, which may as well serve `silhouette_sums` too."""


class Clustering:
    """Each sum is computed when a measure first asks for it, and then kept."""

    def __init__(
        self,
        rows: Rows,
        names: Array,
        sizes: Array,
        metric: Metric,
        *,
        n: int,
        weighted: bool,
        left_out: dict[str, int],
        noise_rows: int,
        selection: Selection | None = None,
        penalized: float = 0,
        threads: int | None = None,
    ) -> None:
        self.rows = rows
        self.names = names
        self.sizes = sizes  # each cluster's weight: int64 if whole, else float64
        self.metric = metric
        self.k = len(names)
        self.n = n
        self.total: float = sizes.sum().item()
        if not 1e-100 <= self.total <= 1e100:  # products of weights must fit a float
            raise InputError(
                f"The weights add up to {self.total:.3g}, but with points their sum must lie "
                "between 1e-100 and 1e100. Divide them by their mean."
            )
        self.weighted = weighted
        self.left_out = left_out
        self.threads = threads
        self.penalized = penalized  # the weight of noise that counts as silhouette 0
        self._noise_rows = noise_rows
        self._selection = selection  # None if the labels are not in memory
        self._whole = sizes.dtype.kind == "i"
        self._shared: dict[Any, Any] = {}

    @classmethod
    def of(
        cls, points: Points, chosen: Selection, metric: Metric, threads: int | None
    ) -> "Clustering":
        """From rows already chosen: `points` has one row for each entry of `chosen`."""
        if not len(chosen.labels):
            raise no_rows(chosen.left_out)
        labels, weights = chosen.labels.compact(), chosen.weights
        rows = MemoryRows(points, labels, weights, metric, threads, chosen.positions)
        return cls(
            rows,
            labels.names,
            rows.sizes,
            metric,
            n=len(labels) if weights is None or weights.rows is None else int(weights.rows.sum()),
            weighted=weights is not None,
            left_out=chosen.left_out,
            noise_rows=chosen.noise_rows,
            selection=replace(chosen, labels=labels),
            penalized=chosen.penalized,
            threads=threads,
        )

    @property
    def unpenalized_share(self) -> float:
        """What turns a mean over the clustered rows into one with the penalized noise at 0."""
        return self.total / (self.total + self.penalized)

    @property
    def centroids(self) -> Centroids:
        if self.metric.name == "precomputed":
            raise UndefinedMeasureError("Centroids need the points, not precomputed distances.")
        return self._once("centroids", self.rows.centroids)

    @property
    def spreads(self) -> Array:
        return self._once("spreads", lambda: self.rows.spreads(self.centroids))

    @property
    def silhouette_sums(self) -> Array:
        self.require_clusters("The silhouette")
        return self._once("silhouette_sums", self.rows.silhouette_sums)

    @property
    def profile(self) -> DistanceProfile:
        return self._once("profile", self.rows.profile)

    @property
    def _scored(self) -> ScoredRows:
        if self._selection is not None:
            return replace(ScoredRows.of(self._selection), total=self.total, notes=self._doubts)
        facts: Any = {
            "left_out": self.left_out,
            "noise_rows": self._noise_rows,
            "notes": self._doubts,
        }
        return ScoredRows(
            n=self.n, total=self.total, clusters=self.names, sizes=self.sizes, **facts
        )

    @property
    def _doubts(self) -> list[str]:
        """Notes on input that may not be what it was taken for."""
        doubts = label_doubts(self.names, self.n, "the clustering")
        if isinstance(self.rows, MemoryRows):
            doubts += point_doubts(self.rows.points, self.metric)
        return doubts

    def in_memory(self, task: str) -> MemoryRows:
        if not isinstance(self.rows, MemoryRows):
            raise UndefinedMeasureError(f"{task} needs the points in memory, as a NumPy array.")
        return self.rows

    def require_clusters(self, subject: str) -> None:
        if self.k < 2:
            raise UndefinedMeasureError(f"{subject} is undefined for a single cluster.")

    def _once(self, key: str, compute: Callable[[], Value]) -> Value:
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]  # type: ignore[no-any-return]


def summarise(
    X: Any, labels: Labels, weights: Any, metric: Metric, policy: Policy, threads: int | None
) -> Clustering:
    """Line up and check what an internal measure is given, and choose the rows to score."""
    check_threads(threads)
    if X is None:
        raise InputError("X is None. It must hold the points, a row for each.")
    if place_of(X) or place_of(labels, weights) == "dask":
        refuse_ids_elsewhere(policy.unmatched, X, labels, weights)
    if place_of(X, labels, weights) == "dask":
        from clustergauge.backends.dask.points import summarise_in_dask

        return summarise_in_dask(X, labels, weights, metric, policy, threads)
    labels, weights = fetched(labels), fetched(weights)
    if place_of(X) == "device":
        from clustergauge.backends.device.points import summarise_on_device

        return summarise_on_device(X, labels, weights, metric, policy, threads)
    aligned = line_up(
        {"labels": labels},
        X=X,
        weights=weights,
        unmatched=policy.unmatched,
        precomputed=metric.name == "precomputed",
        threads=threads,
    )
    chosen, points = aligned.select(aligned.predictions["labels"], policy)
    assert points is not None
    return Clustering.of(points, chosen, metric, threads)


def share_distances(clusterings: list[Clustering]) -> None:
    """Find the silhouettes of several labelings of the same rows, from one distance pass."""
    share_pass(
        [each.rows for each in clusterings if isinstance(each.rows, MemoryRows) and each.k > 1]
    )
