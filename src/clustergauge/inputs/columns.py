"""Checks the shape of labels and weights that are read in blocks, before they are cut."""

from typing import Any

from clustergauge.errors import InputError


def column_view(values: Any, role: str) -> Any:
    """A one-dimensional view of an array with a single row or column, in any library.

    A block could not tell: one row cut from a matrix looks like a whole labeling.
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
