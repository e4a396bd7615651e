"""Read MATLAB's .mat files, up to version 7."""

import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.files.arrays import named_arrays_table
from clustergauge.files.database import reading
from clustergauge.files.table import FileRequest, Table

_SAVE_AGAIN = "Load it, and save it again with save('copy.mat', '-v7')."


def read_mat(request: FileRequest) -> Table:
    """Each variable is an array, and so is each field of a struct, as in `result.labels`."""
    name = request.file.name
    arrays, unreadable = {}, {}
    for variable, content in _load(request.path, name).items():
        for key, value in _fields(variable, content):
            if (array := _as_array(value)) is not None:
                arrays[key] = array
            else:
                unreadable[key] = (
                    f'"{key}" in {name} is no array of numbers and no cell array of single values. '
                    "Convert a categorical or string array with cellstr, and a table with "
                    "writetable."
                )
    return named_arrays_table(arrays, unreadable, request)


def _load(path: Path, name: str) -> dict[str, Any]:
    from scipy.io.matlab import MatReadError, loadmat

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        start = stream.read(20)
        if start.startswith(b"MATLAB 7.3"):
            raise InputError(f"{name} is a MAT-file of version 7.3, which is HDF5. {_SAVE_AGAIN}")
        if start.startswith(b"# Created by Octave"):
            raise InputError(f"{name} is in Octave's own text format. {_SAVE_AGAIN}")
        errors = MatReadError, ValueError, TypeError, IndexError, OSError, zlib.error
        with reading(name, "MAT-file", *errors):
            variables = loadmat(stream)
    return {key: value for key, value in variables.items() if not key.startswith("__")}


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if type(value) is np.ndarray and value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}.{field}", value[field].item())
    else:
        yield name, value


def _as_array(value: Any) -> Any:
    if hasattr(value, "tocsr"):
        return value
    if type(value) is not np.ndarray or value.dtype.names:
        return None
    if value.dtype == object:
        cells = list(value.flat)
        if not all(type(c) is np.ndarray and c.dtype.kind in "biufU" and c.size < 2 for c in cells):
            return None
        return np.array([_cell_text(cell) for cell in cells], object).reshape(value.shape)
    if value.dtype.kind == "U":
        return np.strings.rstrip(value)  # the rows of a character matrix are padded
    # MATLAB's numbers are doubles, but the id 7 must match the 7 of a text file.
    is_vector = value.dtype.kind == "f" and value.size == max(value.shape)
    if is_vector and (np.abs(value) < 2**53).all() and not (value % 1).any():
        return value.astype(np.int64)
    return value


def _cell_text(cell: Any) -> str | None:
    value = cell.item() if cell.size else None
    if isinstance(value, float):
        value = None if np.isnan(value) else int(value) if value.is_integer() else value
    return None if value is None else str(value)
