"""Points on a device. They stay there; their labels and weights plan the work from memory."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from clustergauge.backends.chunks import ChunkedPoints, MapReduce
from clustergauge.backends.device_chunk import DeviceChunk
from clustergauge.backends.geometry import typical_distance
from clustergauge.backends.primitives import MeasuredRows
from clustergauge.errors import InputError
from clustergauge.inputs.device_arrays import DevicePoints, read_points_on
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.units import Units
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.device import Device, DeviceArray
from clustergauge.kernels.distances import passes
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.device_tiles import DeviceTiles, gaps_between, squares_between
from clustergauge.kernels.distances.linear import PARALLEL
from clustergauge.kernels.distances.squares import Split
from clustergauge.kernels.pool import spans
from clustergauge.messages import Option

METRICS = ("euclidean", "sqeuclidean", "cosine", "manhattan", "chebyshev")


def read_on_device(X: DeviceArray, metric: Metric) -> DevicePoints:
    if not metric.is_plain(*METRICS):
        raise InputError(
            "On a device, the ",
            Option("metric"),
            f" must be one of {', '.join(METRICS)}, without options. "
            f"For {metric.title}, move X to memory.",
        )
    with (device := Device(X)).active():
        return read_points_on(device, X)


def device_backend(points: DevicePoints, chosen: Rows, metric: Metric) -> ChunkedPoints:
    device, X, codes = points.device, points.X, chosen.labels.codes.astype(np.int64)
    weights = np.ones(len(codes), np.int64) if chosen.weights is None else chosen.weights.values
    cluster_sizes = group_sums(codes, weights, len(chosen.labels.names))
    parts = spans(len(codes), sizes.DEVICE_ENTRIES // X.shape[1])
    with device.active():
        blocks = (device.floats_at(X, points.rows[part]) for part in parts)
        ends = device.xp.min, device.xp.max
        extremes = [device.fetch(end(block, axis=0)) for block in blocks for end in ends]
    units = Units.spanning(np.array(extremes))
    chunks = _DeviceChunks(device, X, points.rows, codes, weights, cluster_sizes, units, metric)
    return ChunkedPoints(cluster_sizes, units, metric, chunks.map_reduce, chunks.pair_pass)


@dataclass(frozen=True, eq=False)
class _DeviceChunks:
    device: Device
    X: DeviceArray
    positions: Array  # of each scored row in X
    codes: Array
    weights: Array
    sizes: Array
    units: Units
    metric: Metric

    def map_reduce(self, work: Callable[[Any], Any], combine: Callable[[list[Any]], Any]) -> Any:
        step = sizes.DEVICE_ENTRIES // self.X.shape[1]
        results: list[Any] = []
        for rows in spans(len(self.codes), step):
            with self.device.active():
                results.append(work(self._chunk(rows)))
            if len(results) * step > len(self.sizes):  # so that neither time nor memory runs away
                results = [combine(results)]
        return combine(results)

    def pair_pass(self, centroids: Callable[[], Centroids] | None) -> MapReduce:
        block = self._cosines if self.metric.name == "cosine" else self._distances
        tiles = DeviceTiles(self.device, block, self.weights)
        layout = passes.Layout(self.codes, self.sizes)
        with self.device.active():  # which holds for this thread alone
            shift = None if centroids else typical_distance(tiles, len(self.codes), self.weights)
            nearness, profile = passes.all_pairs(tiles, layout, 1, shift)
        return lambda work, _: work(MeasuredRows(nearness, self.codes, self.weights, profile))

    def _chunk(self, rows: Array | slice) -> DeviceChunk:
        values = self.device.floats_at(self.X, self.positions[rows])
        return DeviceChunk(self.device, Split(values), self.codes[rows], self.weights[rows])

    def _distances(self, sources: Array, targets: Array) -> DeviceArray:
        xp, name = self.device.xp, self.metric.name
        down, across = (self._chunk(rows).in_units(self.units).rows for rows in (sources, targets))
        if name in ("manhattan", "chebyshev"):
            combine = xp.sum if name == "manhattan" else xp.max
            return gaps_between(self.device, down.high, across.high, combine)
        squares = squares_between(self.device, down, across)
        return xp.sqrt(squares) if name == "euclidean" else squares

    def _cosines(self, sources: Array, targets: Array) -> DeviceArray:
        device, xp = self.device, self.device.xp
        down, zero_down = self._chunk(sources).directions()
        across, zero_across = self._chunk(targets).directions()
        distances = squares_between(device, down.rows, across.rows) / 2
        distances = xp.where(distances < PARALLEL, 0.0, distances)
        return xp.where(device.send(zero_down[:, None]) | device.send(zero_across), 1.0, distances)
