"""Points on a device. They stay there; their labels and weights plan the work from memory."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clustergauge.backends.chunks import PieceRows
from clustergauge.backends.device.chunk import DevicePiece
from clustergauge.backends.geometry import typical_distance
from clustergauge.backends.primitives import MeasuredRows, RowFormula
from clustergauge.errors import InputError
from clustergauge.inputs.alignment import align, check_lengths
from clustergauge.inputs.device_arrays import check_points_on, extremes_on
from clustergauge.inputs.labels import encode
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.selection import Policy, select
from clustergauge.inputs.units import Units
from clustergauge.inputs.weights import check_weights
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.device import Device, DeviceArray
from clustergauge.kernels.distances import passes
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.device_tiles import DeviceTiles, gaps_between, squares_between
from clustergauge.kernels.distances.linear import PARALLEL
from clustergauge.kernels.distances.squares import Split
from clustergauge.kernels.distances.tiles import DistanceProfile
from clustergauge.kernels.pool import spans
from clustergauge.summaries.clustering import Clustering
from clustergauge.summaries.tabulation import no_rows

METRICS = ("euclidean", "sqeuclidean", "cosine", "manhattan", "chebyshev")


def summarise_on_device(
    X: DeviceArray, labels: Any, weights: Any, metric: Metric, policy: Policy, threads: int | None
) -> Clustering:
    if not metric.is_plain(*METRICS):
        raise InputError(
            f"On a device, the metric must be one of {', '.join(METRICS)}, without options. "
            f"For {metric.title}, move X to memory."
        )
    device = Device(X)
    with device.active():
        X, incomplete = check_points_on(device, X)
    labels, weights = align({"labels": labels, "weights": weights})
    labels, weights = encode(labels, "labels", threads), check_weights(weights)
    check_lengths({"X": range(X.shape[0]), "labels": labels, "weights": weights})
    chosen = select(labels, None, weights, policy, incomplete)
    if not (n := len(chosen.labels)):
        raise no_rows(chosen.left_out)
    labels, weights = chosen.labels.compact(), chosen.weights
    positions = np.arange(n) if chosen.positions is None else chosen.positions
    amounts = np.ones(n, np.int64) if weights is None else weights.values
    codes = labels.codes.astype(np.int64)
    cluster_sizes = group_sums(codes, amounts, len(labels.names))
    with device.active():
        units = Units.spanning(extremes_on(device, X, positions))
    pieces = _DevicePieces(device, X, positions, codes, amounts, cluster_sizes, units, metric)
    return Clustering(
        PieceRows(pieces, units, metric, cluster_sizes),
        labels.names,
        cluster_sizes,
        metric,
        n=n if weights is None or weights.rows is None else int(weights.rows.sum()),
        weighted=weights is not None,
        left_out=chosen.left_out,
        noise_rows=chosen.noise_rows,
        penalized=chosen.penalized,
        threads=threads,
    )


@dataclass(frozen=True, eq=False)
class _DevicePieces:
    device: Device
    X: DeviceArray
    positions: Array  # of each scored row in X
    codes: Array
    weights: Array
    sizes: Array
    units: Units
    metric: Metric
    measured: list[MeasuredRows] = field(default_factory=list)

    @property
    def has_measured(self) -> bool:
        return bool(self.measured)

    def reduce(self, work: Callable[[Any], Any], combine: Callable[[list[Any]], Any]) -> Any:
        step = sizes.DEVICE_ENTRIES // self.X.shape[1]
        results: list[Any] = []
        for rows in spans(len(self.codes), step):
            with self.device.active():
                results.append(work(self._piece(rows)))
            if len(results) * step > len(self.sizes):  # so that neither time nor memory runs away
                results = [combine(results)]
        return combine(results)

    def sum_from_pairs(self, formula: RowFormula, centroids: Callable[[], Centroids]) -> Array:
        if not self.measured:
            self._pass(None)
        return self.measured[0].sum_by_cluster(formula, self.sizes)

    def profile(self) -> DistanceProfile:
        with self.device.active():
            shift = typical_distance(self._tiles, len(self.codes), self.weights)
        return self._pass(shift)

    def _pass(self, shift: float | None) -> DistanceProfile:
        layout = passes.Layout(self.codes, self.sizes)
        with self.device.active():  # which holds for this thread alone
            nearness, profile = passes.all_pairs(self._tiles, layout, 1, shift)
        self.measured[:] = [MeasuredRows(nearness, self.codes, self.weights)]
        return profile

    @property
    def _tiles(self) -> DeviceTiles:
        block = self._cosines if self.metric.name == "cosine" else self._distances
        return DeviceTiles(self.device, block, self.weights)

    def _piece(self, rows: Array | slice) -> DevicePiece:
        values = self.device.floats_at(self.X, self.positions[rows])
        return DevicePiece(self.device, Split(values), self.codes[rows], self.weights[rows])

    def _distances(self, sources: Array, targets: Array) -> DeviceArray:
        xp, name = self.device.xp, self.metric.name
        down, across = (self._piece(rows).in_units(self.units).rows for rows in (sources, targets))
        if name in ("manhattan", "chebyshev"):
            combine = xp.sum if name == "manhattan" else xp.max
            return gaps_between(self.device, down.high, across.high, combine)
        squares = squares_between(self.device, down, across)
        return xp.sqrt(squares) if name == "euclidean" else squares

    def _cosines(self, sources: Array, targets: Array) -> DeviceArray:
        device, xp = self.device, self.device.xp
        down, zero_down = self._piece(sources).directions()
        across, zero_across = self._piece(targets).directions()
        distances = squares_between(device, down.rows, across.rows) / 2
        distances = xp.where(distances < PARALLEL, 0.0, distances)
        return xp.where(device.send(zero_down[:, None]) | device.send(zero_across), 1.0, distances)
