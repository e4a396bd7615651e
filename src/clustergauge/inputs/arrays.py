"""Tells where a value lives, and whether it is a scalar, a column or more."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, Literal

import numpy as np

from clustergauge.errors import InputError
from clustergauge.kernels import Array
from clustergauge.kernels.device import Device

HOW_TO_FETCH = "Fetch them first: with .compute() from Dask, .cpu() in PyTorch or .get() in CuPy."
PLAIN_TYPES = frozenset({int, str, float, bool, bytes, type(None)})
_IN_MEMORY = (np.ndarray, list, type(None))
# A comma before exactly three digits may group thousands, so it is no decimal mark here.
_NUMBER = re.compile(r"[-+−]?(\d+(\.\d*|,(?!\d{3}$)\d+)?|\.\d+)([eE][-+]?\d{1,3})?")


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
        # NumPy shares a CPU tensor's memory, and is the faster route. SciPy reads a sparse one.
        return not (value.is_cpu or is_sparse_tensor(value))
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
        tensor = (value.float() if narrow else value).detach()
        return _from_sparse_tensor(tensor.cpu()) if is_sparse_tensor(tensor) else tensor.numpy()
    return value


def is_sparse_tensor(value: Any) -> bool:
    return hasattr(type(value), "is_cpu") and "sparse" in str(getattr(value, "layout", ""))


def _from_sparse_tensor(tensor: Any) -> Any:
    """A SciPy matrix. A single row or column, or a tensor that SciPy cannot hold, is filled in."""
    from scipy.sparse import csr_array

    if tensor.ndim != 2 or 1 in tensor.shape or tensor.dense_dim():
        return tensor.to_dense().numpy()
    entries = tensor.to_sparse().coalesce()
    at = tuple(entries.indices().numpy())
    return csr_array((entries.values().numpy(), at), shape=tuple(tensor.shape))


def require_memory(subject: str, *inputs: Any) -> None:
    if backend_of(*inputs):
        raise InputError(f"{subject} must be in memory. {HOW_TO_FETCH}", code="needs_memory")


@contextmanager
def in_block(rows: slice) -> Iterator[None]:
    """Say which block an error is about, since its row numbers count from the block's start."""
    try:
        yield
    except InputError as error:
        where = f"In rows {rows.start:,} to {rows.stop - 1:,}, counting from the first of them: "
        raise error._prefixed(where) from None


def by_value(item: Any) -> Any:
    """A tensor or array that holds one value, as that value: two equal tensors hash apart."""
    if type(item) in PLAIN_TYPES or isinstance(item, np.generic):
        return item
    if isinstance(item, tuple | frozenset):
        parts = [by_value(part) for part in item]
        changed = any(new is not old for new, old in zip(parts, item, strict=True))
        return (tuple if isinstance(item, tuple) else frozenset)(parts) if changed else item
    if hasattr(item, "as_py"):  # an Arrow scalar
        return item.as_py()
    if not is_array(item) or any(length != 1 for length in item.shape):
        return item
    if isinstance(item, np.ndarray):
        return None if np.ma.is_masked(item) else by_value(np.asarray(item).flat[0])
    return item.item() if hasattr(item, "item") else _only_value(item)


def is_array(value: Any) -> bool:
    if not hasattr(value, "shape") or isinstance(value, np.generic):
        return False
    return any(hasattr(type(value), way) for way in ("__array__", "__dlpack__", "item", "toarray"))


def _only_value(array: Any) -> Any:
    return (Device(array).fetch(array) if is_on_device(array) else np.asarray(array)).flat[0]


def spelled_number(text: str) -> Decimal | None:
    """The number that a text spells, such as "-1", "-1.0", "-1,0" or "-1.000e+00"."""
    return Decimal(text.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(text) else None


def as_numbers(values: Any, role: str) -> Array:
    """An array of booleans, integers or floats, with NaN for masked entries."""
    try:
        filled = np.ma.filled(values.astype(float), np.nan) if np.ma.isMA(values) else values
        numbers = np.asarray(filled)
        if numbers.dtype.kind not in "biufO":
            raise TypeError(f"they have the type {numbers.dtype}")
        return numbers.astype(np.float64) if numbers.dtype.kind == "O" else numbers
    except (TypeError, ValueError) as error:
        raise InputError(f"{role} must all be numbers: {error}.") from None


def column_view(values: Any, role: str) -> Any:
    """A one-dimensional view of an array with a single row or column, in any library.

    Call it before cutting into blocks: one row cut from a matrix looks like a whole labeling.
    """
    shape = tuple(values.shape)
    if len(shape) == 1:
        return values
    if not shape:
        raise InputError(f"{role} must have one entry for each row, but is a single value.")
    if shape.count(1) >= len(shape) - 1:
        long = next((axis for axis, length in enumerate(shape) if length != 1), 0)
        return values[tuple(slice(None) if axis == long else 0 for axis in range(len(shape)))]
    raise InputError(
        f"{role} must be one-dimensional, but its shape is {shape}. If each entry is a label, as "
        "in an image, flatten it with .reshape(-1). If each row is one-hot or holds "
        "probabilities, take .argmax(1). Otherwise pass a single column."
    )
