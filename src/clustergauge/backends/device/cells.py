"""Counts a block of labels on its device. Only the cells that occur are fetched."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from clustergauge.inputs.backend import in_block, is_on_device
from clustergauge.inputs.device_arrays import cut_into_blocks, encode_on, weights_on
from clustergauge.inputs.labels import Labeling, position_of
from clustergauge.inputs.selection import Policy, Selection, select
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


def select_cells(truth: Any, pred: Any, weights: Any, policy: Policy, apart: Hashable) -> Selection:
    """As `select_pair`, with one entry for each cell, and for each row in the cluster `apart`."""
    device = Device(*filter(is_on_device, (truth, pred, weights)))
    with device.active():
        truth, classes = encode_on(device, truth, "truth", policy)
        pred, clusters = encode_on(device, pred, "pred", policy)
        columns, shape = [truth, pred], [len(classes), len(clusters)]
        if apart is not None and (code := position_of(clusters, apart)) is not None:
            columns.append(device.xp.where(pred == code, device.arange(pred.shape[0]), 0))
            shape.append(pred.shape[0])
        weights = None if weights is None else weights_on(device, weights)
        codes, amounts = count_on(device, columns, shape, weights)
    return select(Labeling(codes[1], clusters), Labeling(codes[0], classes), amounts, policy)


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
