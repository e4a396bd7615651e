"""Reads files of arrays: NumPy's, Matrix Market's, MATLAB's and AnnData's. None is unpickled."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustergauge.errors import InputError, missing_extra
from clustergauge.files.arrays import array_table, columns_table, named_arrays_table, offer_matrices
from clustergauge.files.database import reason, reporting_damage
from clustergauge.files.table import INDEX, FileRequest, Table

_NO_OBJECTS = "Arrays of Python objects are never loaded; save them as text or numbers."
_SAVE_AGAIN = "Load it, and save it again with save('copy.mat', '-v7')."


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
    with reporting_damage(name, ".npz file", *errors), zipfile.ZipFile(path) as archive:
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


def read_mtx(request: FileRequest) -> Table:
    from scipy.io import mmread

    errors = ValueError, RuntimeError, OverflowError
    with (
        reporting_damage(request.file.name, "Matrix Market file", *errors),
        request.path.open("rb") as file,
    ):
        matrix = mmread(file)
    return array_table(matrix, request)


def read_mat(request: FileRequest) -> Table:
    """Each variable is an array, and so is each field of a struct, as in `result.labels`."""
    name = request.file.name
    arrays, unreadable = {}, {}
    for variable, content in _mat_variables(request.path, name).items():
        for key, value in _mat_fields(variable, content):
            if (array := _mat_array(value)) is not None:
                arrays[key] = array
            else:
                unreadable[key] = (
                    f'"{key}" in {name} is no array of numbers and no cell array of single values. '
                    "Convert a categorical or string array with cellstr, and a table with "
                    "writetable."
                )
    return named_arrays_table(arrays, unreadable, request)


def _mat_variables(path: Path, name: str) -> dict[str, Any]:
    from scipy.io.matlab import MatReadError, loadmat

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        start = stream.read(20)
        if start.startswith(b"MATLAB 7.3"):
            raise InputError(f"{name} is a MAT-file of version 7.3, which is HDF5. {_SAVE_AGAIN}")
        if start.startswith(b"# Created by Octave"):
            raise InputError(f"{name} is in Octave's own text format. {_SAVE_AGAIN}")
        errors = MatReadError, ValueError, TypeError, IndexError, OSError, zlib.error
        with reporting_damage(name, "MAT-file", *errors):
            variables = loadmat(stream)
    return {key: value for key, value in variables.items() if not key.startswith("__")}


def _mat_fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if type(value) is np.ndarray and value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _mat_fields(f"{name}.{field}", value[field].item())
    else:
        yield name, value


def _mat_array(value: Any) -> Any:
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


def read_h5ad(request: FileRequest) -> Table:
    """The columns of `obs`, with its index as the id; `obsm` entries and `X` are the matrices."""
    obs, keys = _read_h5ad_element(request, "obs")
    index = str(obs.index.name or INDEX)
    arrays = {str(key): _series_array(series) for key, series in obs.items()}
    while index in arrays:
        index = f"_{index}"
    table = columns_table(request, {index: obs.index.to_numpy(object), **arrays})
    table.key = table.columns[0] = replace(table.columns[0], is_index=True)
    group = _h5ad_group(request)
    elements = {key: f"{group}/{key}" for key in keys} | ({"X": "X"} if group == "obsm" else {})
    if not elements:
        raise InputError(
            f"{request.file.name} holds no graph in obsp. Add one with scanpy.pp.neighbors."
        )
    matrices = {key: partial(_read_h5ad_matrix, request, at) for key, at in elements.items()}
    offer_matrices(table, matrices, request)
    if elements.get("X") == "X":
        table.matrix_columns["X"] = lambda: [*map(str, _read_h5ad_element(request, "var")[0].index)]
    return table


def _h5ad_group(request: FileRequest) -> str:
    return "obsp" if request.holds == "graph" else "obsm"


def _read_h5ad_matrix(request: FileRequest, element: str) -> Any:
    matrix, _ = _read_h5ad_element(request, element)
    return matrix.tocsr() if hasattr(matrix, "tocsr") else np.asarray(matrix)


def _read_h5ad_element(request: FileRequest, element: str) -> tuple[Any, list[str]]:
    """One element of the file, and the keys of its matrices, which stay on disk."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError:
        raise missing_extra("Reading an .h5ad file", "anndata", "anndata") from None
    errors = OSError, KeyError, ValueError
    with (
        reporting_damage(request.file.name, "AnnData file", *errors),
        h5py.File(request.path, "r") as store,
    ):
        if element == "obs" and not isinstance(store[element], h5py.Group):
            raise ValueError("it predates anndata 0.7, so save it again")
        return read_elem(store[element]), list(store.get(_h5ad_group(request), ()))


def _series_array(series: Any) -> NDArray[Any]:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return np.asarray(series)
    values: NDArray[Any] = series.astype(object).astype(str).to_numpy(object, copy=True)
    values[series.isna().to_numpy()] = None
    return values
