"""Labelled points that are held in memory, and the route by which each of their sums is found."""

from functools import cached_property

import numpy as np

from clustergauge.backends.geometry import Geometry, geometry, typical_distance
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.distances import linear, passes
from clustergauge.kernels.distances.bounds import Bounds, cluster_shapes
from clustergauge.kernels.distances.centroids import Centroids, find_centroids, sum_spreads
from clustergauge.kernels.distances.nearness import Nearness, RowSilhouettes, contrast
from clustergauge.kernels.distances.pruning import pruned_pass
from clustergauge.kernels.distances.squares import Split
from clustergauge.kernels.distances.tiles import DistanceProfile
from clustergauge.kernels.matrices import Matrix, is_sparse

_CLUSTERS_IN_SHARED_PASS = 2048


class MemoryRows:
    def __init__(
        self,
        points: Points,
        labels: Labeling,
        weights: Weights | None,
        metric: Metric,
        threads: int | None,
        positions: Array | None,
    ) -> None:
        self.points, self.codes, self.metric, self.threads = points, labels.codes, metric, threads
        self.weights = None if weights is None else weights.values
        self.positions = positions  # of each row in the input; None if none was left out
        count = len(labels.names)
        self.sizes = (
            np.bincount(self.codes, minlength=count)
            if self.weights is None
            else group_sums(self.codes, self.weights, count)
        )
        self._nearness: Nearness | None = None

    def centroids(self) -> Centroids:
        return self._centroids

    def spreads(self, centroids: Centroids) -> Array:
        codes = self.codes if len(centroids.sizes) > 1 else np.zeros_like(self.codes)
        return sum_spreads(self._scaled[0], codes, self.weights, centroids, self.threads)

    def simplified_sums(self, centroids: Centroids) -> Array:
        rows, own_sizes = Split(self._scaled[0]), self.sizes[self.codes]
        found = linear.to_centroids(
            rows, self.codes, centroids, lambda squares, _: squares, self.threads
        )
        return self._by_cluster(
            contrast(np.sqrt(found.own / own_sizes), np.sqrt(found.other), own_sizes)
        )

    def silhouette_sums(self) -> Array:
        return self._by_cluster(self._scaled_silhouettes.values)

    def profile(self) -> DistanceProfile:
        tiles, _, threads = self.geometry
        shift = typical_distance(tiles, len(self.codes), self.weights)
        nearness, profile = passes.all_pairs(tiles, self.layout, threads, shift)
        self._nearness = nearness
        return profile

    @property
    def silhouettes(self) -> RowSilhouettes:
        """For each row, with `a` and `b` in the units of the points."""
        found, exponent = self._scaled_silhouettes, self._silhouette_exponent
        with np.errstate(over="ignore"):
            return found._replace(a=np.ldexp(found.a, exponent), b=np.ldexp(found.b, exponent))

    def sampled_silhouettes(self, rows: Array) -> Array:
        """The exact silhouettes of some rows."""
        tiles, _, threads = self.geometry
        nearness = passes.against_all(tiles, self.layout, rows, threads)
        return RowSilhouettes.of(nearness, self.sizes[self.codes[rows]]).values

    @property
    def needs_pairs(self) -> bool:
        """Whether finding every row's silhouette still takes a pass of distance tiles."""
        return self._nearness is None and not self.metric.is_plain("cosine", "sqeuclidean")

    @cached_property
    def geometry(self) -> Geometry:
        return geometry(self.points, self.weights, self.metric, self.threads)

    @cached_property
    def layout(self) -> passes.Layout:
        return passes.Layout(self.codes, self.sizes)

    @cached_property
    def _scaled(self) -> tuple[Matrix, int]:
        return self.points.in_safe_units()

    @cached_property
    def _centroids(self) -> Centroids:
        values, exponent = self._scaled
        return find_centroids(
            Split(values), self.codes, self.weights, self.sizes, self.threads, exponent
        )

    @property
    def _silhouette_exponent(self) -> int:
        if self.metric.is_plain("cosine", "sqeuclidean"):
            return 2 * self._scaled[1] if self.metric.degree else 0
        return self.geometry.exponent

    @cached_property
    def _scaled_silhouettes(self) -> RowSilhouettes:
        if self._nearness is None:
            self._nearness = self._find_nearness()
        return RowSilhouettes.of(self._nearness, self.sizes[self.codes])

    def _find_nearness(self) -> Nearness:
        if self.metric.is_plain("cosine"):
            return linear.cosine(
                self.points.exactly_as_given(), self.codes, self.weights, self.sizes, self.threads
            )
        if self.metric.is_plain("sqeuclidean"):
            return linear.squared_euclidean(
                self._scaled[0], self.codes, self._centroids, self.threads
            )
        tiles, _, threads = self.geometry
        if self._suits_bounds:
            members = [self.layout.members(cluster) for cluster in range(len(self.sizes))]
            shapes = cluster_shapes(
                self._scaled[0], self.weights, members, self._centroids, threads
            )
            bounds = Bounds(self._scaled[0], self._centroids, shapes)
            if (nearness := pruned_pass(tiles, self.layout, bounds, threads)) is not None:
                return nearness
        return passes.all_pairs(tiles, self.layout, threads)[0]

    @property
    def _suits_bounds(self) -> bool:
        n, k = len(self.codes), len(self.sizes)
        return (
            self.metric.is_plain("euclidean")
            and not is_sparse(self.points.values)
            and n >= max(sizes.COMPILED_POINTS, sizes.BOUNDED_CLUSTER_ROWS * k)
            and k > 2  # with two clusters, every row needs both
        )

    @property
    def _likely_share(self) -> float:
        """Of all ordered pairs, roughly how many this labeling would visit by itself."""
        return min(2.5 / len(self.sizes), 0.5) if self._suits_bounds else 0.5

    def _by_cluster(self, values: Array) -> Array:
        weighted = values if self.weights is None else values * self.weights
        return np.bincount(self.codes, weighted, len(self.sizes))


def share_pass(labelings: list[MemoryRows]) -> None:
    """Find silhouettes from common distances, for the labelings where that saves work."""
    batches: list[list[MemoryRows]] = []
    for rows in sorted(labelings, key=lambda rows: len(rows.sizes)):
        if rows.needs_pairs:
            batch = next((batch for batch in batches if _can_join(batch, rows)), None)
            batches.append([rows]) if batch is None else batch.append(rows)
    for batch in batches:
        if sum(rows._likely_share for rows in batch) > 1:  # a shared pass visits every ordered pair
            tiles, _, threads = shared = batch[0].geometry
            found = passes.shared_pass(tiles, [rows.layout for rows in batch], threads)
            for rows, nearness in zip(batch, found, strict=True):
                rows.geometry, rows._nearness = shared, nearness


def _can_join(batch: list[MemoryRows], rows: MemoryRows) -> bool:
    first = batch[0]
    return (
        rows.points is first.points
        and (
            rows.metric is first.metric
            or (first.metric.is_plain(rows.metric.name) and rows.metric == first.metric)
        )
        and (
            rows.weights is first.weights
            or np.array_equal(np.asarray(rows.weights), np.asarray(first.weights))
        )
        and sum(len(each.sizes) for each in (*batch, rows)) <= _CLUSTERS_IN_SHARED_PASS
    )
