"""Building blocks in the array API standard alone, so that they run on any library's device."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import numpy as np

from clustergauge.errors import InputError, missing_extra
from clustergauge.kernels import Array

DeviceArray: TypeAlias = Any
"""A CuPy array, a PyTorch tensor, or another array that follows the standard."""


class Device:
    """An array library's functions, `xp`, and the one device that all the work stays on."""

    def __init__(self, *arrays: DeviceArray) -> None:
        try:
            import array_api_compat as compat
        except ImportError:
            raise missing_extra("Input on a device", "array-api-compat", "gpu") from None
        homes = [(compat.array_namespace(array), compat.device(array)) for array in arrays]
        self.xp, self._device = homes[0]
        if any(home != homes[0] for home in homes):
            found = ", ".join(f"{type(a).__name__} on {compat.device(a)}" for a in arrays)
            raise InputError(f"The inputs must share one library and one device, but are {found}.")

    def active(self) -> AbstractContextManager[Any]:
        """All work goes inside this: CuPy runs on its current device, wherever the arrays are."""
        import array_api_compat as compat

        return self._device if compat.is_cupy_namespace(self.xp) else nullcontext()

    def require_float64(self) -> None:
        if "float64" not in self.xp.__array_namespace_info__().dtypes(device=self._device):
            raise InputError(
                f"Exact sums need 64-bit floats, which the device {self._device} lacks. "
                "Move the input to the CPU."
            )

    def send(self, values: Array) -> DeviceArray:
        return self.xp.asarray(np.array(values, order="C"), device=self._device)

    def fetch(self, values: DeviceArray) -> Array:
        import array_api_compat as compat

        if compat.is_torch_array(values) or compat.is_cupy_array(values):
            return np.asarray(compat.to_device(values, "cpu"))
        return np.from_dlpack(values, device="cpu")

    def arange(self, stop: int) -> DeviceArray:
        return self.xp.arange(stop, dtype=self.xp.int64, device=self._device)

    def floats_at(self, matrix: DeviceArray, rows: Array) -> DeviceArray:
        """A float64 copy of some rows."""
        return self.xp.astype(self.xp.take(matrix, self.send(rows), axis=0), self.xp.float64)

    def group_sums(self, groups: DeviceArray, values: DeviceArray) -> DeviceArray:
        """The sum of the rows of `values` in each run of the sorted `groups`.

        Neighbours are added in pairs until one row is left of each run. That is as accurate as
        pairwise summation and, unlike a GPU's atomic adds, always gives the same result.
        """
        xp = self.xp
        while True:
            indexes = self.arange(groups.shape[0])
            firsts = indexes[(indexes - xp.searchsorted(groups, groups)) % 2 == 0]
            if firsts.shape == groups.shape:
                return values
            seconds = xp.clip(firsts + 1, max=groups.shape[0] - 1)
            paired = (seconds > firsts) & (xp.take(groups, seconds) == xp.take(groups, firsts))
            paired = xp.reshape(paired, (-1,) + (1,) * (values.ndim - 1))
            partners = xp.where(paired, xp.take(values, seconds, axis=0), 0)
            groups, values = xp.take(groups, firsts), xp.take(values, firsts, axis=0) + partners
