"""Read AnnData's .h5ad files."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustergauge.errors import InputError, missing_extra
from clustergauge.files.arrays import columns_table, offer_matrices
from clustergauge.files.database import Database, reason
from clustergauge.files.table import INDEX, Request, Table


def read_h5ad(database: Database, path: Path, request: Request) -> Table:
    """The columns of `obs`, with its index as the id; `obsm` entries and `X` are the matrices."""
    name = request.file.name
    obs, embeddings = _read_element(path, name, "obs", "obsm")
    index = str(obs.index.name or INDEX)
    arrays = {str(key): _series_array(series) for key, series in obs.items()}
    while index in arrays:
        index = f"_{index}"
    table = columns_table(database, name, {index: obs.index.to_numpy(object), **arrays})
    table.key = table.columns[0] = replace(table.columns[0], is_index=True)
    places = {key: f"obsm/{key}" for key in embeddings} | {"X": "X"}
    matrices = {key: partial(_read_matrix, path, name, at) for key, at in places.items()}
    offer_matrices(table, matrices, request)
    return table


def _read_matrix(path: Path, name: str, place: str) -> Any:
    matrix, _ = _read_element(path, name, place)
    return matrix.tocsr() if hasattr(matrix, "tocsr") else np.asarray(matrix)


def _read_element(path: Path, name: str, place: str, group: str = "obsm") -> tuple[Any, list[str]]:
    """One element of the file, and the keys of one group. The expression matrix stays on disk."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError:
        raise missing_extra("Reading an .h5ad file", "anndata", "anndata") from None
    try:
        with h5py.File(path, "r") as store:
            if place == "obs" and not isinstance(store[place], h5py.Group):
                raise ValueError("it predates anndata 0.7, so save it again")
            return read_elem(store[place]), list(store.get(group, ()))
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{name} is not a whole AnnData file: {reason(error)}.") from error


def _series_array(series: Any) -> NDArray[Any]:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return np.asarray(series)
    values: NDArray[Any] = series.astype(object).astype(str).to_numpy(object, copy=True)
    values[series.isna().to_numpy()] = None
    return values
