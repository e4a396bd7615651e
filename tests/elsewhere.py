"""Puts test data in Dask, or on a device from which NumPy cannot convert it."""

import os
from functools import cache
from importlib import import_module

import dask.array as da
import numpy as np
from hypothesis import strategies as st

from clustergauge.inputs.arrays import is_on_device


def on_device(values):
    """On array-api-strict's second device, or where CLUSTERGAUGE_TEST_DEVICE says.

    That is "cupy", or "torch:" and a device, such as "torch:cuda".
    """
    library, _, device = os.environ.get("CLUSTERGAUGE_TEST_DEVICE", "array_api_strict").partition(
        ":"
    )
    xp, values = import_module(library), np.array(values)
    if library == "array_api_strict":
        return xp.asarray(values, device=xp.Device("device1"))
    if library == "cupy":
        return xp.asarray(values)
    tensor = xp.asarray(values, device=device)
    if not is_on_device(tensor):  # a CPU tensor would take the in-memory route
        return tensor.as_subclass(_not_on_the_cpu(xp.Tensor))
    return tensor


@cache
def _not_on_the_cpu(tensor_type):
    return type("Tensor", (tensor_type,), {"is_cpu": False})


class Scalar:
    """As a 0-d tensor on a GPU: it hashes by identity, and NumPy cannot convert it."""

    shape = ()

    def __init__(self, value):
        self.value = int(value)

    def item(self):
        return self.value

    def __array__(self, *_, **__):
        raise TypeError("It is on a device.")


def in_dask(values, cuts=(3,)):
    """A Dask array with its rows cut at these places. Equal cuts make empty chunks."""
    values = np.asarray(values)
    edges = [0, *sorted(min(cut, len(values)) for cut in cuts), len(values)]
    return da.from_array(values, chunks=(tuple(np.diff(edges).tolist()), *values.shape[1:]))


CUTS = st.lists(st.integers(0, 30), max_size=10)
