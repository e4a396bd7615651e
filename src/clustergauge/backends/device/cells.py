"""Counts a block of labels on its device. Only the cells that occur are fetched."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from clustergauge.inputs.backend import in_block, is_on_device
from clustergauge.inputs.device_arrays import cut_into_blocks, encode_on, weights_on
from clustergauge.inputs.gaps import refuse_gaps_in_block
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.options import RowOptions
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import rows_to_keep_apart
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array
from clustergauge.kernels.device import Device, DeviceArray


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
        (truth, classes), (pred, clusters) = (
            encode_on(device, truth, "truth"),
            encode_on(device, pred, "pred"),
        )
        columns, shape, xp = [truth, pred], [len(classes), len(clusters)], device.xp
        weights = None if weights is None else weights_on(device, weights)

        def counted(columns: list[DeviceArray], shape: list[int]) -> Rows:
            codes, amounts = count_on(device, columns, shape, weights)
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


def count_on(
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
