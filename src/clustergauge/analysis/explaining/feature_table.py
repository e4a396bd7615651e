"""The features as their owner knows them: names, units and categories."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clustergauge.backends.memory import MemoryRows
from clustergauge.errors import InputError
from clustergauge.inputs.ids import without_ids
from clustergauge.inputs.labels import Labeling, as_objects, encode
from clustergauge.inputs.mixed import _TIMES, _columns_of
from clustergauge.inputs.point_shapes import frame_columns, is_frame
from clustergauge.inputs.points import Points
from clustergauge.inputs.shapes import keyed
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import is_sparse
from clustergauge.messages import Option

_NAMES = Option("feature_names")


@dataclass(frozen=True)
class FeatureTable:
    """A row for each row scored."""

    points: Points
    names: Array
    are_terms: bool  # sparse input, in which a 0 says that something is absent
    categories: Mapping[int, tuple[Array, Array]] = field(default_factory=dict)  # codes, names
    nameless: tuple[int, ...] = ()  # columns of codes whose categories are not known

    @classmethod
    def of(cls, X: Any, rows: MemoryRows, names: Array) -> "FeatureTable":
        """`rows` are those scored of `X`, which is as the user gave it."""
        points = rows.points
        if _is_sparse(X) or is_sparse(points.values):
            return cls(points, names, True)
        natives, categories, nameless = _native_columns(X, points), {}, []
        for index in range(len(names)):
            native = None if natives is None else natives[index]
            is_coded = points.categorical is not None and points.categorical[index]
            if index in (known := points.category_names or {}):
                categories[index] = points.values[:, index].astype(np.intp), known[index]
            elif is_coded and native is None:
                nameless.append(index)
            elif found := _categories(rows, index, native, is_coded):
                categories[index] = found
        return cls(points, names, False, categories, tuple(nameless))


def names_of_features(given: Any, points: Points) -> Array:
    """Those given, or else the columns' own, or else their positions."""
    width = points.values.shape[1]
    if given is None:
        return np.arange(width) if points.names is None else np.array(points.names, object)
    if points.precomputed:
        raise InputError("Precomputed distances have no features. Leave out ", _NAMES, ".")
    if isinstance(given, str | bytes | Mapping | set | frozenset) or not np.iterable(given):
        raise InputError(
            _NAMES,
            f" must list a name for each column of X, in order, but is a {type(given).__name__}. "
            "For terms, pass the vectorizer's get_feature_names_out().",
        )
    names = np.array([str(name) for name in given], object)
    if len(names) != width:
        raise InputError(
            f"X has {width:,} columns but ", _NAMES, f" has {len(names):,}. It must name each."
        )
    return names


def _is_sparse(X: Any) -> bool:
    """A small sparse matrix has been made dense by the time that it is read."""
    if is_frame(X) and hasattr(X, "iloc"):
        return all(hasattr(kind, "fill_value") for kind in X.dtypes)
    return is_sparse(X)


def _native_columns(X: Any, points: Points) -> list[Any] | None:
    """None if the points hold all that there is to know."""
    X = without_ids(keyed(X, "X")) if isinstance(X, Mapping) else X
    if points.categorical is not None:
        table = _columns_of(X)
        return None if table is None else table[0]
    if is_frame(X):
        columns = frame_columns(X)[0]
        return columns if len(columns) == points.values.shape[1] else None
    return list(X.T) if type(X) is np.ndarray and X.dtype == bool and X.ndim == 2 else None


def _categories(
    rows: MemoryRows, index: int, native: Any, is_coded: bool
) -> tuple[Array, Array] | None:
    """Each row's code and their names, or None for a column of amounts."""
    points, values = rows.points, rows.points.values[:, index]
    if is_coded:
        return values.astype(np.intp), as_objects(encode(native).names)
    is_binary = native is not None and ((values == 0) | (values == 1)).all()
    if is_binary or (native is not None and points.categorical is not None):
        column = encode(native)
        if all(isinstance(each, bool | np.bool_) for each in column.names):
            return values.astype(np.intp), np.array([False, True], object)
        if isinstance(column.names[0], _TIMES):
            return _early_or_late(rows, values, column)
    if rows.metric.name != "hamming":  # which only asks whether numbers are equal
        return None
    distinct, codes = np.unique(values, return_inverse=True)
    distinct = distinct + (0 if points.origin is None else points.origin[index])
    return codes, np.array([int(x) if x.is_integer() else x for x in distinct.tolist()], object)


def _early_or_late(rows: MemoryRows, ticks: Array, times: Labeling) -> tuple[Array, Array]:
    """Dates and durations have no unit to print a mean in, so they are cut at their median."""
    order = np.argsort(ticks, kind="stable")
    below = np.cumsum(np.ones(len(ticks)) if rows.weights is None else rows.weights[order])
    middle = order[np.searchsorted(below, below[-1] / 2)]
    if ticks[middle] == ticks.max():  # nothing would lie after it
        middle = order[max(np.searchsorted(ticks[order], ticks.max()) - 1, 0)]
    time = times.names[times.codes[middle if rows.positions is None else rows.positions[middle]]]
    text = re.sub(r"[T ]00:00:00(\.0+)?$|\.0+$", "", str(time))
    names = np.array([f"up to {text}", f"after {text}"], object)
    return (ticks > ticks[middle]).astype(np.intp), names
