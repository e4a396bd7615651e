"""Labelled points that are held in memory, and the route by which each of their sums is found."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from clustergauge.backends import chunks
from clustergauge.backends.chunks import ArrayChunk, MeasuredRows, RowFormula, Target, suits_pruning
from clustergauge.backends.estimates import Estimate, Goal, estimate_mean
from clustergauge.backends.geometry import (
    Geometry,
    Mapped,
    Route,
    as_euclidean,
    column_cost,
    geometry,
    is_mapped,
    typical_distance,
    without_pairs,
)
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.inputs.rows import Rows
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.distances import passes
from clustergauge.kernels.distances.bounds import Bounds, Shapes, describe_clusters, pruned_pass
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.gaps import find_extremes
from clustergauge.kernels.distances.tiles import DistanceProfile, Extremes, Nearness
from clustergauge.kernels.matrices import Matrix, as_kernel_input, is_sparse

_CLUSTERS_IN_SHARED_PASS = 2048


class MemoryRows:
    def __init__(self, points: Points, chosen: Rows, metric: Metric, threads: int | None) -> None:
        self.points, self.metric, self.threads = points, metric, threads
        self._chosen = chosen
        self.codes, count = chosen.labels.codes, len(chosen.labels.names)
        self.weights = None if chosen.weights is None else chosen.weights.values
        self.positions = chosen.positions  # of each row in the input; None if none was left out
        self.sizes = (
            np.bincount(self.codes, minlength=count)
            if self.weights is None
            else group_sums(self.codes, self.weights, count)
        )
        self.measured: dict[Target, tuple[Nearness, int]] = {}

    def spreads(self, centroids: Centroids) -> Array:
        return chunks.spreads(centroids, self._chunk)

    def sum_by_cluster(self, formula: RowFormula, to: Target) -> Array:
        rows = MeasuredRows(self.nearness(to)[0], self.codes, self.weights)
        return rows.sum_by_cluster(formula, self.sizes)

    def nearness(self, to: Target) -> tuple[Nearness, int]:
        """Of every row, and the power of 2 that is its unit."""
        if to not in self.measured:
            self.measured[to] = (
                self._to_rows()
                if to == "rows"
                else (chunks.to_centroids(self.centroids, self._chunk), self.centroids.exponent)
            )
        return self.measured[to]

    def nearness_of(self, rows: Array) -> Nearness:
        """Of some rows to all the rows, in the units of `geometry`."""
        tiles, _, threads = self.geometry
        return passes.against_all(tiles, self.layout, rows, threads)

    def estimate(self, formula: RowFormula, goal: Goal) -> Estimate | None:
        """Needs `is_euclidean`. Afterwards, `nearness("rows")` gives the estimates."""
        rows, n = self._mapped[0] if self._mapped else self, len(self.codes)
        nearness = Nearness(np.empty(n), np.empty(n), np.empty(n, np.int32))

        def over_chunks(work: Callable[[Any], Any], combine: Any) -> Any:
            return work(rows._chunk)

        found = estimate_mean(
            over_chunks, lambda: rows.centroids, self.sizes, formula, goal, nearness
        )
        if found is not None:
            self.measured["rows"] = nearness, rows.scaled[1]
        return found

    def profile(self) -> DistanceProfile:
        self.geometry = geometry(self.points, self.weights, self.metric, self.threads)
        tiles, exponent, threads = self.geometry
        shift = typical_distance(tiles, len(self.codes), self.weights)
        nearness, profile = passes.all_pairs(tiles, self.layout, threads, shift)
        self.measured["rows"] = nearness, exponent
        return profile

    def extremes(self) -> Extremes | None:
        """In the units of `geometry`. None if only a pass over all pairs can find them."""
        if is_sparse(self.points.values) or not suits_pruning(
            self.metric, len(self.codes), max(len(self.sizes), 3)
        ):
            return None
        tiles, _, threads = self.geometry
        return find_extremes(tiles, self.scaled[0], self.layout, self.centroids, threads)

    @property
    def needs_pairs(self) -> bool:
        """Whether finding every row's nearness still takes a pass of distance tiles."""
        return not ("rows" in self.measured or self.metric.is_plain("sqeuclidean") or self._route)

    @property
    def is_euclidean(self) -> bool:
        """Whether the distances are Euclidean, if need be after a linear map."""
        return self.metric.is_plain("euclidean") or self._mapped is not None

    @cached_property
    def _mapped(self) -> tuple["MemoryRows", Mapped] | None:
        if (mapped := as_euclidean(self.points, self.weights, self.metric)) is None:
            return None
        return MemoryRows(mapped.points, self._chosen, Metric(), self.threads), mapped

    @property
    def _route(self) -> Route | None:
        return without_pairs(self.points, self.weights, self.metric, len(self.sizes))

    @cached_property
    def geometry(self) -> Geometry:
        return geometry(self.points, self.weights, self.metric, self.threads, self._likely_share)

    @cached_property
    def layout(self) -> passes.Layout:
        return passes.Layout(self.codes, self.sizes)

    @cached_property
    def scaled(self) -> tuple[Matrix, int]:
        return self.points.narrowed.in_safe_units()

    @cached_property
    def centroids(self) -> Centroids:
        return replace(self._chunk.centroids(self.codes, self.sizes), exponent=self.scaled[1])

    @property
    def _chunk(self) -> ArrayChunk:
        return ArrayChunk(self.scaled[0], self.codes, self.weights, self.threads)

    def _to_rows(self) -> tuple[Nearness, int]:
        if route := self._route:
            return route(self.layout, self.threads)
        if self._mapped:
            return self._nearness_after_map(*self._mapped), 0
        if self.metric.is_plain("sqeuclidean"):
            return chunks.squared_euclidean(self.centroids, self._chunk), 2 * self.scaled[1]
        tiles, exponent, threads = self.geometry
        if self._suits_pruning:
            values = as_kernel_input(self.scaled[0])
            parts = describe_clusters(values, self.weights, self.layout, self.centroids, threads)
            bounds = Bounds(values, self.centroids, Shapes.of(parts))
            if (nearness := pruned_pass(tiles, self.layout, bounds, threads)) is not None:
                return nearness, exponent
            tiles = geometry(self.points, self.weights, self.metric, threads).tiles
        return passes.all_pairs(tiles, self.layout, threads)[0], exponent

    def _nearness_after_map(self, euclidean: "MemoryRows", mapped: Mapped) -> Nearness:
        found, _ = euclidean.nearness("rows")
        if len(rows := mapped.blurred_rows(found, self.sizes[self.codes])):
            own, other, found.neighbour[rows] = self.nearness_of(rows)
            found.own[rows], found.other[rows] = np.ldexp([own, other], self.geometry.exponent)
        return found

    @property
    def _suits_pruning(self) -> bool:
        dense = not is_sparse(self.points.values)
        return dense and suits_pruning(self.metric, len(self.codes), len(self.sizes))

    @property
    def _column_cost(self) -> float:
        return column_cost(self.points, self.weights, self.metric, len(self.sizes))

    @property
    def _may_share(self) -> bool:
        """Many labelings that each go by columns can take longer than one pass for them all."""
        by_columns = "rows" not in self.measured and self._column_cost < 1
        return by_columns or (self.needs_pairs and not is_mapped(self.metric))

    @property
    def _likely_share(self) -> float:
        """Of all ordered pairs, roughly how many this labeling would visit by itself."""
        return (
            min(2.5 / len(self.sizes), 0.5)
            if self._suits_pruning
            else min(self._column_cost, 1) / 2
        )


def share_pass(labelings: list[MemoryRows]) -> None:
    """Find the nearness of rows from common distances, for the labelings where that saves work."""
    batches: list[list[MemoryRows]] = []
    for rows in sorted(labelings, key=lambda rows: len(rows.sizes)):
        if rows._may_share:
            if batch := next((batch for batch in batches if _can_join(batch, rows)), None):
                batch.append(rows)
            else:
                batches.append([rows])
    for batch in batches:
        if sum(rows._likely_share for rows in batch) > 1:  # a shared pass visits every ordered pair
            first = batch[0]
            shared = geometry(first.points, first.weights, first.metric, first.threads, 1)
            tiles, exponent, threads = shared
            found = passes.shared_pass(tiles, [rows.layout for rows in batch], threads)
            for rows, nearness in zip(batch, found, strict=True):
                rows.geometry, rows.measured["rows"] = shared, (nearness, exponent)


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
