"""Arrays as tables: a labeling, a table of numbered columns, a label image, or named arrays."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clustergauge.errors import InputError, did_you_mean
from clustergauge.files.source import is_pattern
from clustergauge.files.table import (
    FileRequest,
    Table,
    check_width,
    key_parts,
    matching,
    name_list,
    typed_table,
)
from clustergauge.inputs.headings import fold
from clustergauge.inputs.point_shapes import check_height

MOST_ZEROS = 10_000_000
WHOLE_FILE = ""  # the name of the matrix that a file gives when no column is asked for


@dataclass(eq=False)
class Image(Table):
    """A table with a row for each element of an array, the last axis changing fastest."""

    shape: tuple[int, ...] = ()
    is_column_major: bool = False


def array_table(array: Any, request: FileRequest) -> Table:
    """The table of a file that holds one array."""
    name, shape = request.file.name, array.shape
    if not shape or 0 in shape or (array.dtype.names and array.ndim > 1):
        raise InputError(f"{name} has the shape {shape}; it must be a column or a table.")
    if array.dtype.names:
        return columns_table(request, dict(_record_fields(array)))
    if sparse := hasattr(array, "tocsr"):
        check_height(array, name)
    is_whole = not request.columns and request.file.id is None
    if _is_table(array, request):
        check_width(name, shape[1])
        columns = (_as_ids(column) if request.for_pairs else column for column in array.T)
        return columns_table(request, {str(n): column for n, column in enumerate(columns, 1)})
    is_matrix = request.for_points or (sparse and request.holds == "memberships")
    if is_matrix and is_whole and (array.ndim < 3 or request.flatten):
        matrix = _as_matrix(array)
        table = columns_table(request, {}, matrix.shape[0])
        table.matrices[WHOLE_FILE] = lambda: matrix
        return _as_image(table, array[..., 0]) if array.ndim > 2 else table
    if not request.for_points and request.file.id is None:
        if len(_extent(shape)) == 1 or (request.flatten and is_whole):
            return _as_image(columns_table(request, {"1": array}), array)
        if is_whole and array.ndim == 2:
            raise InputError(
                f"{name} has the shape {shape}, so the labels could be any of its columns. Name "
                f"one, as in {name}:1. If it is a label image, pass --flatten; if it has a column "
                "for each cluster, --memberships; if it is a linkage matrix, --tree."
            )
    if array.ndim > 2:
        raise InputError(
            f"{name} has the shape {shape}, which is no column and no table. If it is an image, "
            "pass --flatten, with no column and no --id."
        )
    check_width(name, math.prod(shape[1:]))
    matrix = _dense(array).reshape(shape[0], -1)
    return columns_table(request, {str(n + 1): column for n, column in enumerate(matrix.T)})


def _record_fields(array: Any) -> Iterator[tuple[str, Any]]:
    """A field of several values, such as dedupe's `pairs`, gives `pairs_1`, `pairs_2`, ..."""
    for key in array.dtype.names:
        if array[key].ndim == 1:
            yield key, array[key]
        else:
            columns = array[key].reshape(len(array), -1).T
            yield from ((f"{key}_{number}", column) for number, column in enumerate(columns, 1))


def _is_table(array: Any, request: FileRequest) -> bool:
    """Whether its columns are wanted, as those of pairs are. A square graph is a matrix."""
    if not isinstance(array, np.ndarray) or array.ndim != 2:
        return False
    is_square = array.shape[0] == array.shape[1]
    return request.holds in ("links", "memberships") or (request.holds == "graph" and not is_square)


def _as_ids(column: NDArray[Any]) -> NDArray[Any]:
    """An array has one type, so ids that stand beside scores were saved as floats."""
    if column.dtype.kind == "f" and (np.abs(column) < 2**53).all() and not (column % 1).any():
        return column.astype(np.int64)
    return column


def named_arrays_table(
    arrays: Mapping[str, Any], unreadable: Mapping[str, str], request: FileRequest
) -> Table:
    """The table of a file of named arrays. `unreadable` says what to do about the other entries.

    The arrays asked for set the number of rows. Vectors of that length are the columns, and
    matrices of that height can be the points.
    """
    name = request.file.name
    names = [*arrays, *unreadable]
    if len(names) == len(arrays) == 1 and not any(matching(a, names) for a in request.columns):
        (array,) = arrays.values()
        if not request.names or array.dtype.names:
            return array_table(array, request)
    asked = {key: arrays[key] for key in _asked_arrays(arrays, unreadable, request)}
    deepest = max(asked, key=lambda key: len(_extent(asked[key].shape)))
    takes_matrices = request.for_points or request.holds == "memberships"
    wide = [key for key in ([deepest] if request.flatten else asked) if takes_matrices]
    wide = [key for key in wide if len(_extent(asked[key].shape)) > 1]
    labels = {key: array for key, array in asked.items() if key not in wide}
    for key, array in labels.items():
        if len(_extent(array.shape)) > 1 and not request.flatten:
            raise InputError(
                f'"{key}" in {name} has the shape {array.shape}, and a labeling is one row or one '
                "column. If it is a label image, pass --flatten."
            )
    model = next(iter(labels.values())) if labels else _first_feature(asked[deepest])
    extent = _extent(model.shape)
    columns = {key: array for key, array in arrays.items() if _extent(array.shape) == extent}
    matrices = {
        key: partial(_as_matrix, array)
        for key, array in arrays.items()
        if key not in columns
        and (array.ndim == 2 or (request.flatten and array.ndim > 2))
        and _extent(array.shape[:-1]) == extent
    }
    if not all(key in (columns if key in labels else matrices) for key in asked):
        raise InputError(
            f"These arrays of {name} do not line up: {_shapes(asked)}. Labelings need one shape, "
            "and points a row for each label; transpose points that have a column for each."
        )
    table = columns_table(request, columns, math.prod(extent))
    offer_matrices(table, matrices, request)
    return _as_image(table, model)


def _asked_arrays(
    arrays: Mapping[str, Any], unreadable: Mapping[str, str], request: FileRequest
) -> list[str]:
    name, id = request.file.name, request.file.id
    names = [*arrays, *unreadable]
    if not names:
        raise InputError(f"{name} is empty: it has no arrays.")
    contents = (
        f"Its arrays: {name_list([_shapes({k: a}) for k, a in arrays.items()], 30) or 'none'}."
    )
    parts = [] if id is None else [id] if matching(id, names) else key_parts(id)
    ids = [names[index] for part in parts for index in matching(part, names)]
    found = [] if request.columns else [key for key in names if key not in ids]
    if len(found) > 1:
        raise InputError(f"Say which array of {name} is meant, as in {name}:{found[0]}. {contents}")
    for asked in request.columns:
        keys = [names[index] for index in matching(asked, names)]
        if not keys:
            advice = "".join(f" {text}" for text in unreadable.values())
            raise InputError(
                f'{name} has no array "{asked}".{did_you_mean(asked, names)} {contents}{advice}'
            )
        if is_pattern(asked) and not request.flatten:  # it passes over matrices and settings
            keys = [k for k in keys if k in unreadable or _is_vector(arrays[k])] or keys
        found += keys
    for key in found + ids:
        if key in unreadable:
            raise InputError(unreadable[key])
        if 0 in arrays[key].shape:
            raise InputError(f'"{key}" in {name} is empty: it has no rows.')
    return found + ids


def _shapes(arrays: Mapping[str, Any]) -> str:
    return name_list(f"{key} {array.shape}" for key, array in arrays.items())


def _extent(shape: tuple[int, ...]) -> tuple[int, ...]:
    """A shape without its axes of length one, so that a single row or column is a vector."""
    return tuple(length for length in shape if length != 1) or (1,)


def _is_vector(array: Any) -> bool:
    return len(_extent(array.shape)) == 1 and math.prod(array.shape) > 1


def _dense(array: Any) -> NDArray[Any]:
    if not hasattr(array, "toarray"):
        return np.asarray(array)
    if math.prod(array.shape) > MOST_ZEROS + 2 * array.nnz:
        raise InputError(
            f"A sparse matrix of the shape {array.shape} would be read as columns, with all its "
            f"zeros, and the limit is {MOST_ZEROS:,} of those. For points, a graph or memberships, "
            "name the whole matrix. Save labels as one dense column.",
            code="too_sparse",
        )
    return np.asarray(array.toarray())


def _first_feature(points: Any) -> NDArray[Any]:
    return np.asarray(points[..., 0]) if points.ndim > 2 else np.empty(points.shape[0], bool)


def _as_matrix(array: Any) -> Any:
    """Points with their features on the last axis."""
    if hasattr(array, "tocsr"):
        return array.tocsr()
    return array.reshape(-1, array.shape[-1] if array.ndim > 1 else 1)


def _as_image(table: Table, array: Any) -> Table:
    if len(shape := _extent(array.shape)) == 1:
        return table
    strides = np.squeeze(_dense(array)).strides
    return Image(**vars(table), shape=shape, is_column_major=strides[0] < strides[-1])


def check_shapes(tables: Sequence[Table]) -> None:
    """Refuse to match the elements of images that do not cover the same pixels."""
    images = [table for table in tables if isinstance(table, Image)]
    flat = next((table for table in tables if not isinstance(table, Image)), None)
    for image in images:
        if image.shape != images[0].shape:
            raise InputError(
                f"{images[0].name} has the shape {images[0].shape} and {image.name} has "
                f"{image.shape}, so their elements do not line up. Save them in one shape."
            )
        if flat and image.is_column_major:
            raise InputError(
                f"{image.name} is an image stored column by column, so {flat.name} could follow "
                f"either its rows or its columns. Save both in the shape {image.shape}."
            )
    if images and flat:
        flat.add_note(
            "image_order", f"{flat.name} was taken to follow {images[0].name} row by row."
        )


def offer_matrices(
    table: Table, matrices: Mapping[str, Callable[[], Any]], request: FileRequest
) -> None:
    """Give a table its matrices. Asking for the column `x` must not bring the matrix `X`."""
    taken = {fold(column.name) for column in table.columns if column.name in request.columns}
    table.matrices = {
        key: load
        for key, load in matrices.items()
        if key in request.columns or fold(key) not in taken
    }


def columns_table(request: FileRequest, arrays: Mapping[str, Any], rows: int = 0) -> Table:
    """A table of these columns. If there are none, it has that many `rows`."""
    database, name = request.database, request.file.name
    if not arrays:
        return Table(database, name, f"range({rows})", [], rows)
    check_width(name, len(arrays))
    relation = database.new_name()
    # DuckDB's names ignore case, so it sees only numbers.
    plain = {f"c{n}": _plain(_dense(array).reshape(-1)) for n, array in enumerate(arrays.values())}
    database.connection.register(relation, plain)
    table = typed_table(request, relation, list(arrays))
    if any(array.dtype.kind in "SU" for array in arrays.values()):
        table.missing = ("nan",)  # what NaN becomes in an array of strings
    return table


def _plain(array: NDArray[Any]) -> NDArray[Any]:
    """An array as DuckDB takes it: contiguous native numbers, or Python strings."""
    if array.dtype.kind in "biu":
        return np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    if array.dtype.kind == "f":
        return np.ascontiguousarray(array, np.float32 if array.itemsize <= 4 else np.float64)
    if array.dtype == object:
        return array
    if array.dtype.kind == "S":
        array = np.strings.decode(array, "utf-8", "backslashreplace")
    texts = array.astype(str).astype(object)
    if array.dtype.kind in "cmM":
        texts[np.isnan(array)] = None
    return texts
