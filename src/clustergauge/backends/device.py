"""Labels and points on a device. They stay there, and only counts and sums are fetched."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clustergauge.backends.chunks import ChunkedPoints, DeviceChunk, MapReduce, MeasuredRows
from clustergauge.backends.geometry import typical_distance
from clustergauge.errors import InputError
from clustergauge.inputs.arrays import in_block, is_on_device
from clustergauge.inputs.device_arrays import (
    DevicePoints,
    cut_into_blocks,
    encode_on,
    read_points_on,
    weights_on,
)
from clustergauge.inputs.gaps import refuse_gaps_in_block
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.options import RowOptions
from clustergauge.inputs.points import ChunkUnits
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import rows_to_keep_apart
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.kernels.device import Device, DeviceArray
from clustergauge.kernels.distances import passes
from clustergauge.kernels.distances.centroids import Centroids
from clustergauge.kernels.distances.device_tiles import DeviceTiles, gaps_between, squares_between
from clustergauge.kernels.distances.linear import PARALLEL
from clustergauge.kernels.distances.squares import HighLowPair
from clustergauge.kernels.pool import spans
from clustergauge.messages import Option

_METRICS = ("euclidean", "sqeuclidean", "cosine", "manhattan", "chebyshev")


def reduce_on_device(
    inputs: Mapping[str, Any], work: Callable[..., Any], combine: Callable[[Any], Any]
) -> Any:
    def run(rows: slice, parts: list[Any]) -> Any:
        with in_block(rows):
            return work(*parts)

    return combine(run(*block) for block in cut_into_blocks(inputs))


def count_block_on_device(truth: Any, pred: Any, weights: Any, options: RowOptions) -> Rows:
    """As `group_equal_rows`, for a block of which some input is on a device."""
    device = Device(*filter(is_on_device, (truth, pred, weights)))
    with device.active():
        truth, classes = encode_on(device, truth, "truth")
        pred, clusters = encode_on(device, pred, "pred")
        columns, shape, xp = [truth, pred], [len(classes), len(clusters)], device.xp
        weights = None if weights is None else weights_on(device, weights)

        def counted(columns: list[DeviceArray], shape: list[int]) -> Rows:
            codes, amounts = _count_cells(device, columns, shape, weights)
            sides = Labeling(codes[1], clusters), Labeling(codes[0], classes)
            return replace(Rows.of(*sides, amounts), options=options)

        cells = counted(columns, shape)
        if cells.labels.missing_rows() is not None or cells.reference.missing_rows() is not None:
            sides = Labeling(device.fetch(pred), clusters), Labeling(device.fetch(truth), classes)
            refuse_gaps_in_block(replace(Rows.of(*sides), options=options))
        if weights is None or (apart := rows_to_keep_apart(cells, "reference")) is None:
            return cells
        # Counted again with their numbers as a third code, the rows of those cells stay single.
        keys = (cells.reference.codes[apart] + 1) * (len(clusters) + 1) + cells.labels.codes[apart]
        wanted, own = device.send(np.unique(keys)), (truth + 1) * (len(clusters) + 1) + pred
        places = xp.clip(xp.searchsorted(wanted, own), max=wanted.shape[0] - 1)
        numbers = xp.where(xp.take(wanted, places) == own, device.arange(pred.shape[0]), 0)
        return counted([*columns, numbers], [*shape, pred.shape[0]])


def _count_cells(
    device: Device, columns: list[DeviceArray], shape: list[int], weights: DeviceArray | None
) -> tuple[list[Array], Weights]:
    """The combinations of codes, from -1 up, that occur. Rows of weight 0 are counted apart."""
    xp = device.xp
    keys = xp.zeros_like(columns[0]) if weights is None else xp.astype(weights == 0, xp.int64)
    span = 2
    for codes, size in zip(columns, shape, strict=True):
        if span * (size + 1) >= 2**63:  # renumber, so that the keys cannot overflow
            keys, span = xp.unique_inverse(keys).inverse_indices, keys.shape[0]
        keys, span = keys * (size + 1) + (codes + 1), span * (size + 1)
    order = xp.argsort(keys, stable=True)
    keys = xp.take(keys, order)
    starts = xp.searchsorted(keys, xp.sort(xp.unique_values(keys)))
    rows = np.diff(device.fetch(starts), append=keys.shape[0])
    sums = (
        rows if weights is None else device.fetch(device.group_sums(keys, xp.take(weights, order)))
    )
    firsts = xp.take(order, starts)
    return [device.fetch(xp.take(codes, firsts)) for codes in columns], Weights(sums, rows)


def read_on_device(X: DeviceArray, metric: Metric) -> DevicePoints:
    if not metric.is_plain(*_METRICS):
        raise InputError(
            "On a device, the ",
            Option("metric"),
            f" must be one of {', '.join(_METRICS)}, without options. "
            f"For {metric.title}, move X to memory.",
        )
    with (device := Device(X)).active():
        return read_points_on(device, X)


def device_backend(points: DevicePoints, chosen: Rows, metric: Metric) -> ChunkedPoints:
    device, X, codes = points.device, points.X, chosen.labels.codes.astype(np.int64)
    weights = chosen.amounts
    cluster_sizes = group_sums(codes, weights, len(chosen.labels.names))
    parts = spans(len(codes), sizes.DEVICE_ENTRIES // X.shape[1])
    with device.active():
        blocks = (device.floats_at(X, points.rows[part]) for part in parts)
        ends = device.xp.min, device.xp.max
        extremes = [device.fetch(end(block, axis=0)) for block in blocks for end in ends]
    units = ChunkUnits.spanning(np.array(extremes))
    chunks = _DeviceChunks(device, X, points.rows, codes, weights, cluster_sizes, units, metric)
    return ChunkedPoints(cluster_sizes, units, metric, chunks.map_reduce, chunks.pair_pass, True)


@dataclass(frozen=True, eq=False)
class _DeviceChunks:
    device: Device
    X: DeviceArray
    positions: Array  # of each scored row in X
    codes: Array
    weights: Array
    sizes: Array
    units: ChunkUnits
    metric: Metric

    def map_reduce(self, work: Callable[[Any], Any], combine: Callable[[list[Any]], Any]) -> Any:
        step = sizes.DEVICE_ENTRIES // self.X.shape[1]
        results: list[Any] = []
        for rows in spans(len(self.codes), step):
            with self.device.active():
                results.append(work(self._chunk(rows)))
            if len(results) * step > len(self.sizes):  # merges are few, and results stay small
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
        return DeviceChunk(self.device, HighLowPair(values), self.codes[rows], self.weights[rows])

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
