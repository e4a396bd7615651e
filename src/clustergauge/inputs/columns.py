"""Checks the shape of labels and weights that are read in blocks, before they are cut."""

from typing import Any

from clustergauge.errors import InputError


def as_column(values: Any, role: str) -> Any:
    """A one-dimensional view of an array with a single row or column, in any library.

    A block could not tell: one row cut from a matrix looks like a whole labeling.
    """
    shape = tuple(values.shape)
    if len(shape) == 1:
        return values
    if not shape:
        raise InputError(f"{role} must have one entry for each row, but is a single value.")
    if len(shape) == 2 and 1 in shape:
        return values[:, 0] if shape[1] == 1 else values[0, :]
    raise InputError(
        f"{role} must be one-dimensional, but its shape is {shape}. If each entry is a label, as "
        "in an image, flatten it with .reshape(-1). If each row is one-hot or holds "
        "probabilities, take .argmax(1). Otherwise pass a single column."
    )
