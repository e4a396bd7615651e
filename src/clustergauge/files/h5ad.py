"""Read AnnData's .h5ad files."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustergauge.errors import InputError, missing_extra
from clustergauge.files.arrays import columns_table, offer_matrices
from clustergauge.files.database import reading
from clustergauge.files.table import INDEX, FileRequest, Table


def read_h5ad(request: FileRequest) -> Table:
    """The columns of `obs`, with its index as the id; `obsm` entries and `X` are the matrices."""
    obs, keys = _read_element(request, "obs")
    index = str(obs.index.name or INDEX)
    arrays = {str(key): _series_array(series) for key, series in obs.items()}
    while index in arrays:
        index = f"_{index}"
    table = columns_table(request, {index: obs.index.to_numpy(object), **arrays})
    table.key = table.columns[0] = replace(table.columns[0], is_index=True)
    group = _matrices_in(request)
    elements = {key: f"{group}/{key}" for key in keys} | ({"X": "X"} if group == "obsm" else {})
    if not elements:
        raise InputError(
            f"{request.file.name} holds no graph in obsp. Add one with scanpy.pp.neighbors."
        )
    matrices = {key: partial(_read_matrix, request, at) for key, at in elements.items()}
    offer_matrices(table, matrices, request)
    return table


def _matrices_in(request: FileRequest) -> str:
    return "obsp" if request.holds == "graph" else "obsm"


def _read_matrix(request: FileRequest, element: str) -> Any:
    matrix, _ = _read_element(request, element)
    return matrix.tocsr() if hasattr(matrix, "tocsr") else np.asarray(matrix)


def _read_element(request: FileRequest, element: str) -> tuple[Any, list[str]]:
    """One element of the file, and the keys of its matrices, which stay on disk."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError:
        raise missing_extra("Reading an .h5ad file", "anndata", "anndata") from None
    errors = OSError, KeyError, ValueError
    with reading(request.file.name, "AnnData file", *errors), h5py.File(request.path, "r") as store:
        if element == "obs" and not isinstance(store[element], h5py.Group):
            raise ValueError("it predates anndata 0.7, so save it again")
        return read_elem(store[element]), list(store.get(_matrices_in(request), ()))


def _series_array(series: Any) -> NDArray[Any]:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return np.asarray(series)
    values: NDArray[Any] = series.astype(object).astype(str).to_numpy(object, copy=True)
    values[series.isna().to_numpy()] = None
    return values
