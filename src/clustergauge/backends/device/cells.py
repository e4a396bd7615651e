"""Counts a block of labels on its device. Only the cells that occur are fetched."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from clustergauge.inputs.device_arrays import device_of, encode_on, weights_on
from clustergauge.inputs.labels import Labeling, position_of
from clustergauge.inputs.selection import Policy, Selection, select
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array
from clustergauge.kernels.device import Device, DeviceArray


def select_cells(truth: Any, pred: Any, weights: Any, policy: Policy, apart: Hashable) -> Selection:
    """As `select_pair`, with one entry for each cell, and for each row in the cluster `apart`."""
    device = device_of(truth, pred, weights)
    with device.active():
        return _select(device, truth, pred, weights, policy, apart)


def _select(
    device: Device, truth: Any, pred: Any, weights: Any, policy: Policy, apart: Hashable
) -> Selection:
    truth, pred = encode_on(device, truth, "truth", policy), encode_on(device, pred, "pred", policy)
    columns, shape = [truth.codes, pred.codes], [len(truth.names), len(pred.names)]
    if apart is not None and (code := position_of(pred.names, apart)) is not None:
        rows = pred.codes.shape[0]
        columns.append(device.xp.where(pred.codes == code, device.arange(rows), 0))
        shape.append(rows)
    weights = None if weights is None else weights_on(device, weights)
    codes, amounts = count_on(device, columns, shape, weights)
    return select(Labeling(codes[1], pred.names), Labeling(codes[0], truth.names), amounts, policy)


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
