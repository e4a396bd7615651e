"""Tells where an input's rows are, without importing the library that holds them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from clustergauge.errors import InputError

_IN_MEMORY = (np.ndarray, list, type(None))


def backend_of(*inputs: Any) -> Literal["dask", "device"] | None:
    """The backend that the work must go to; None if all the inputs are in ordinary memory."""
    others = [value for value in inputs if type(value) not in _IN_MEMORY]
    if not others:
        return None
    if any(map(is_lazy, others)):
        return "dask"
    return "device" if any(map(is_on_device, others)) else None


def is_lazy(value: Any) -> bool:
    # An xarray object has this method too, and it returns None unless Dask is behind it.
    return hasattr(type(value), "__dask_graph__") and value.__dask_graph__() is not None


def is_on_device(value: Any) -> bool:
    libraries = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    if "torch" in libraries and hasattr(value, "is_cpu"):
        return not value.is_cpu  # NumPy shares a CPU tensor's memory, and is the faster route
    return not libraries.isdisjoint({"cupy", "array_api_strict"})


def in_memory(value: Any, role: str) -> Any:
    """The value, ready for NumPy. Refuses what NumPy would have to fetch from elsewhere."""
    if backend := backend_of(value):
        where, fix = {
            "dask": ("a Dask collection", ".compute()"),
            "device": ("on a device", ".cpu() in PyTorch or .get() in CuPy"),
        }[backend]
        raise InputError(
            f"{role} is {where}, but this needs all its rows in memory. compare, assess and the "
            f"single measures take it as it is; here, fetch it first with {fix}.",
            code="needs_memory",
        )
    if hasattr(type(value), "is_cpu") and hasattr(value, "detach"):  # a PyTorch tensor
        narrow = value.is_floating_point() and value.element_size() < 4  # NumPy has no bfloat16
        return (value.float() if narrow else value).detach().numpy()
    return value


def require_memory(subject: str, *inputs: Any) -> None:
    if backend_of(*inputs):
        raise InputError(
            f"{subject} must be in memory. Fetch them first: with .compute() from Dask, .cpu() in "
            "PyTorch or .get() in CuPy.",
            code="needs_memory",
        )


@contextmanager
def in_block(rows: slice) -> Iterator[None]:
    """Say which block an error is about, since its row numbers count from the block's start."""
    try:
        yield
    except InputError as error:
        where = f"In rows {rows.start:,} to {rows.stop - 1:,}, counting from the first of them: "
        raise error._prefixed(where) from None
