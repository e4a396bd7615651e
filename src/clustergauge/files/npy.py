"""Read NumPy's .npy and .npz files. Nothing in them is ever unpickled."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.files.arrays import array_table, named_arrays_table
from clustergauge.files.database import reading, reason
from clustergauge.files.table import FileRequest, Table

_NO_OBJECTS = "Arrays of Python objects are never loaded; save them with .astype(str)."


def read_npy(request: FileRequest) -> Table:
    name, path = request.file.name, request.path
    try:
        array: Any = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, OSError) as error:
        raise InputError(
            f"{name} is not a whole .npy file of numbers or strings: {reason(error)}. {_NO_OBJECTS}"
        ) from error
    if path != Path(request.file.path).expanduser():
        array = np.array(array)  # Windows cannot remove a scratch copy that is still mapped
    return array_table(array, request)


def read_npz(request: FileRequest) -> Table:
    name, path = request.file.name, request.path
    arrays: dict[str, Any] = {}
    unreadable = {}
    errors = zipfile.BadZipFile, zlib.error, EOFError
    with reading(name, ".npz file", *errors), zipfile.ZipFile(path) as archive:
        for entry in archive.namelist():
            key = entry.removesuffix(".npy")
            try:
                with archive.open(entry) as stream:
                    arrays[key] = np.lib.format.read_array(stream, allow_pickle=False)
            except ValueError:
                unreadable[key] = f'"{key}" in {name} holds no numbers or strings. {_NO_OBJECTS}'
    if {"format", "shape", "data"} <= set(arrays):
        from scipy.sparse import load_npz

        with path.open("rb") as stream:
            return array_table(load_npz(stream), request)
    return named_arrays_table(arrays, unreadable, request)
