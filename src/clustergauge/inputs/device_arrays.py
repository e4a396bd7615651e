"""Input on a device, checked and encoded there a block at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import column_view, is_on_device
from clustergauge.inputs.id_join import align
from clustergauge.inputs.ids import check_lengths
from clustergauge.inputs.interfaces import Space
from clustergauge.inputs.labels import MISSING, Labeling, encode
from clustergauge.inputs.points import huge_integers
from clustergauge.inputs.weights import check_amounts
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.device import Device, DeviceArray
from clustergauge.kernels.pool import spans


@dataclass(frozen=True, eq=False)
class DevicePoints(Space):
    """Some rows of a matrix on a device. They are lined up and selected as `Points` are."""

    _holds = "points"

    device: Device
    X: DeviceArray
    rows: Array
    incomplete: Array | None = None  # a mask of those that hold a NaN

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def _incomplete(self) -> Array | None:
        return self.incomplete

    def _take(self, rows: Array) -> Self:
        return replace(self, rows=self.rows[rows], incomplete=None)


def cut_into_blocks(inputs: Mapping[str, Any]) -> list[tuple[slice, list[Any]]]:
    """Runs of rows, each with a view of every input."""
    aligned = zip(inputs, align(inputs), strict=True)
    whole = {role: _sliceable(role, value) for role, value in aligned if value is not None}
    lengths = {role: range(v.shape[0]) if is_on_device(v) else v for role, v in whole.items()}
    check_lengths(lengths)
    return [
        (span, [_take(whole[role], span) if role in whole else None for role in inputs])
        for span in spans(len(next(iter(lengths.values()))), sizes.DEVICE_ROWS) or [slice(0, 0)]
    ]


def encode_on(device: Device, labels: Any, role: str) -> tuple[DeviceArray, Array]:
    """A block's codes, on the device, and their names."""
    xp = device.xp
    if not is_on_device(labels):
        labeling = encode(labels, role)
        codes, names = device.send(labeling.codes.astype(np.int64)), labeling.names
    elif xp.isdtype((labels := _column(labels, role)).dtype, "real floating"):
        gaps = xp.isnan(labels)
        names, codes = xp.unique_inverse(xp.where(gaps, 0.0, _widened(device, labels)))
        codes, names = xp.where(gaps, MISSING, codes), device.fetch(names)
    else:
        names, codes = xp.unique_inverse(labels)
        names = device.fetch(names)
    return xp.astype(codes, xp.int64), names


def weights_on(device: Device, weights: Any) -> DeviceArray:
    """As `check_amounts`: int64 if all are whole, else float64."""
    xp = device.xp
    device.require_float64()
    if not is_on_device(weights):
        return device.send(check_amounts(weights, "weights"))
    weights = _column(weights, "weights")
    floats = xp.astype(weights, xp.float64)
    total = xp.sum(floats)
    if not xp.isfinite(total) or xp.any(floats < 0):
        check_amounts(device.fetch(floats), "weights")  # raises, and names the row
    whole = total < 2.0**62 and xp.all(floats == xp.round(floats))
    return xp.astype(weights, xp.int64) if whole else floats


def fetched(value: Any) -> Any:
    """The value in memory, if it was on a device."""
    if not is_on_device(value):
        return value
    device = Device(value)
    with device.active():
        return device.fetch(_widened(device, _detached(value)))


def read_points_on(device: Device, X: DeviceArray) -> DevicePoints:
    xp, X = device.xp, _detached(X)
    device.require_float64()
    _check_real(device, X, "X")
    if X.ndim != 2 or not X.shape[1]:
        raise InputError(
            "X must have a row for each point and a column for each feature, but its shape is "
            f"{tuple(X.shape)}. For a single feature, pass X.reshape(-1, 1)."
        )
    incomplete = np.zeros(X.shape[0], bool)
    for rows in spans(X.shape[0], sizes.DEVICE_ENTRIES // X.shape[1]):
        block = xp.astype(X[rows, :], xp.float64)
        if xp.isdtype(X.dtype, "integral") and xp.max(xp.abs(block)) >= 2.0**53:
            raise huge_integers()
        if xp.any(infinite := xp.isinf(block)):
            row, column = (int(indexes[0]) for indexes in xp.nonzero(infinite))
            raise InputError(
                f"X must be finite, but row {rows.start + row}, column {column} holds "
                f"{float(block[row, column])}."
            )
        incomplete[rows] = device.fetch(xp.any(xp.isnan(block), axis=1))
    return DevicePoints(device, X, np.arange(X.shape[0]), incomplete if incomplete.any() else None)


def _widened(device: Device, values: DeviceArray) -> DeviceArray:
    """NumPy has no bfloat16."""
    xp = device.xp
    narrow = xp.isdtype(values.dtype, "real floating") and values.dtype != xp.float64
    return xp.astype(values, xp.float32) if narrow else values


def _check_real(device: Device, values: DeviceArray, role: str) -> None:
    if device.xp.isdtype(values.dtype, "complex floating"):
        raise InputError(f"{role} must hold real numbers, but its type is {values.dtype}.")


def _column(values: DeviceArray, role: str) -> DeviceArray:
    _check_real(Device(values), values, role)
    return column_view(_detached(values), role)


def _sliceable(role: str, value: Any) -> Any:
    if not is_on_device(value):
        return check_amounts(value, role) if role == "weights" else encode(value, role)
    return _column(value, role)


def _detached(value: DeviceArray) -> DeviceArray:
    return value.detach() if hasattr(value, "detach") else value  # PyTorch would record gradients


def _take(value: Any, rows: slice) -> Any:
    if isinstance(value, Labeling):
        return Labeling(value.codes[rows], value.names)
    return value[rows, ...] if rows.stop > rows.start else value
