"""Fits copies of an estimator, or calls a function in its place, on the rows of a sweep."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from inspect import signature
from itertools import product
from typing import Any

import numpy as np

from clustergauge.analysis.pipelines import pairs_taken, steps_of
from clustergauge.errors import InputError
from clustergauge.inputs.arrays import is_sparse_tensor
from clustergauge.inputs.graph import Graph
from clustergauge.inputs.ids import as_ids, ids_of, index_of
from clustergauge.inputs.joining import line_up, read_space
from clustergauge.inputs.labels import is_graph, library_of
from clustergauge.inputs.points import Points
from clustergauge.inputs.shapes import read_shapes
from clustergauge.inputs.task import require_partition
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import dense, is_sparse

ParamGrid = Mapping[str, Iterable[Any]] | Sequence[Mapping[str, Iterable[Any]]]


@dataclass(frozen=True)
class Recipe:
    """An estimator, and one setting of its parameters."""

    name: str
    estimator: Any
    params: Mapping[str, Any]
    preparing_steps: int = 0  # the leading steps of a pipeline that make the space to score in
    on_graph: bool = False

    def labels(self, X: Any, random_state: int, is_prepared: bool = False) -> Array:
        """Fits a copy on X. `random_state` replaces only the random states that are None."""
        model = self.model(random_state)
        with self.named_in_errors():
            if not _is_estimator(model):
                found = _call(model, X, deepcopy(dict(self.params)), random_state)
                if self.on_graph:
                    return _one_for_each_row(_by_node(found, X), X, " or sets of nodes,")
                return _one_for_each_row(found, X)
            if is_prepared and self.preparing_steps:
                *later, model = steps_of(model)[self.preparing_steps :]
                for step in later:
                    X = fit_transform(step, X)
            return fit_labels(model, X)

    def model(self, random_state: int) -> Any:
        """An unfitted copy of the estimator with this setting; a function as it is."""
        if not _is_estimator(self.estimator):
            return self.estimator
        model = fresh_copy(self.estimator)
        with self.named_in_errors():
            model.set_params(**deepcopy(dict(self.params)))
        model.set_params(**dict.fromkeys(unseeded(model), random_state))
        return model

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            error.add_note(f"This happened while fitting {self.name}.")
            raise


def recipes_of(estimator: Any, grid: ParamGrid) -> list[Recipe]:
    if isinstance(estimator, type) or not (_is_estimator(estimator) or callable(estimator)):
        raise InputError(
            "estimator must be an object with get_params and set_params, such as KMeans(), or a "
            f"function f(X, **params) that returns labels, not {estimator!r}."
        )
    recipes: dict[str, Recipe] = {}
    for part in grid if isinstance(grid, list | tuple) else [grid]:
        for params in _settings(part):
            words = (f"{key}={_short(value)}" for key, value in params.items())
            name = ", ".join(words) or getattr(estimator, "__name__", type(estimator).__name__)
            name += f" ({len(recipes) + 1})" if name in recipes else ""
            recipes[name] = Recipe(name, estimator, params)
    if not recipes:
        raise InputError("grid holds no setting. Give each parameter at least one value.")
    return list(recipes.values())


def fresh_copy(estimator: Any) -> Any:
    clone = getattr(estimator, "__sklearn_clone__", None)
    return clone() if clone else deepcopy(estimator)


def unseeded(model: Any) -> list[str]:
    """The names of its random states that are None."""
    params = model.get_params() if hasattr(model, "get_params") else {}
    return [k for k, v in params.items() if k.rpartition("__")[2] == "random_state" and v is None]


def fit_transform(step: Any, X: Any) -> Any:
    if hasattr(step, "fit_transform"):
        return step.fit_transform(X, None)
    return step.fit(X, None).transform(X)


def fit_labels(model: Any, X: Any) -> Array:
    if getattr(model, "copy", True) is not True and pairs_taken(model):
        X = deepcopy(X)  # HDBSCAN would overwrite the distances that are to be scored
    if hasattr(model, "fit_predict"):
        return np.asarray(model.fit_predict(X))
    if hasattr(model, "fit"):
        model.fit(X)
        if hasattr(model, "labels_"):
            return np.asarray(model.labels_)
        if hasattr(model, "predict"):
            return np.asarray(model.predict(X))
    raise InputError(
        f"{type(model).__name__} gives no labels. It needs fit_predict, or fit and then "
        "labels_ or predict."
    )


def count_rows(X: Any) -> int:
    if hasattr(X, "vcount"):
        return int(X.vcount())
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take_rows(X: Any, rows: Array, precomputed: bool) -> Any:
    """Some rows of X, in the kind of container that the estimator was given."""
    if is_graph(X):
        part, others = X.copy(), np.setdiff1d(np.arange(count_rows(X)), rows)
        if hasattr(X, "vcount"):
            part.delete_vertices(others.tolist())
        else:
            part.remove_nodes_from(as_ids(iter(X))[others].tolist())
        return part
    if is_sparse(X):
        X = X.tocsr()
    elif precomputed:
        X = np.asarray(X)
    if precomputed:
        return X[rows][:, rows]
    if isinstance(X, Sequence):
        return [X[row] for row in rows]
    return X.take(rows) if library_of(X) in ("pandas", "pyarrow") else X[rows]


def are_equal(first: Any, second: Any) -> bool:
    """Whether two arrays, frames or sparse matrices hold the same values, but for rounding."""
    if np.shape(first) != np.shape(second):
        return False
    if is_sparse(first) and is_sparse(second):
        return bool(abs(1.0 * first - second).max() <= 1e-12 * abs(first).max())
    first, second = np.asarray(dense(first)), np.asarray(dense(second))
    if first.dtype.kind == second.dtype.kind == "f":
        return np.allclose(first, second, rtol=1e-12, atol=0, equal_nan=True)
    return np.array_equal(first, second)


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and hasattr(value, "set_params")


def _call(function: Any, X: Any, params: Mapping[str, Any], random_state: int) -> Any:
    own = signature(function).parameters
    seeds = [key for key in ("random_state", "seed") if key in own]
    unset = [key for key in seeds if own[key].default in (None, own[key].empty)]
    return function(X, **{**dict.fromkeys(unset, random_state), **params})


def _by_node(found: Any, X: Any) -> Any:
    """Communities, or labels by id, as a label for each node in the graph's own order."""
    graph = read_space(Graph(X, directed=True, weight=None), None, 1)
    role = "the function's result"
    if ids_of(labels := read_shapes({role: found}, graph)[role]) is None:
        return labels
    rows = line_up({"labels": labels}, X=graph)
    require_partition(rows.labels, role)
    if len(rows) > count_rows(X) or rows.labels.missing_rows() is not None:
        raise InputError(
            "The function must put each node of the graph, and no other, in a cluster. Give a "
            "node that is in no community one of its own, or the label -1.",
            code="nodes_not_covered",
        )
    return rows.labels.names[rows.labels.codes].tolist()


def _one_for_each_row(labels: Any, X: Any, other_form: str = "") -> Array:
    rows = count_rows(X)
    ids, own_ids = index_of(X), index_of(labels)
    if ids is not None and own_ids is not None and not ids.equals(own_ids):
        raise InputError(
            "The function returned a series whose index is not that of X. If its rows are in X's "
            "order, return series.to_numpy(); if its index holds X's ids, series.loc[X.index]."
        )
    is_list = isinstance(labels, list | tuple)
    # NumPy would turn 1 into "1" beside text, and fail on a pair of centres and labels.
    is_plain = not is_list or (len(set(map(type, labels))) == 1 and np.isscalar(labels[0]))
    found = np.asanyarray(labels) if is_plain else np.fromiter(labels, object)
    if found.shape != (rows,):
        size = f" of shape {found.shape}" if found.ndim else ""
        raise InputError(
            f"The function must return one label for each of the {rows:,} rows, in their order,"
            f"{other_form} not a {type(labels).__name__}{size}."
        )
    return found


def _settings(grid: Any) -> list[dict[str, Any]]:
    if not isinstance(grid, Mapping):
        raise InputError(
            'grid must map parameters to their values, as in {"n_clusters": range(2, 9)}, or be '
            f"a list of such mappings. It is a {type(grid).__name__}. X comes before it."
        )
    for key, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"The values of {key} in grid must be a list, such as [{values!r}].")
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _short(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else " ".join(str(value).split())


def fit_input(X: Any, points: Points | None) -> Any:
    """X for the estimator: as given, so that it keeps its columns, unless none could read it."""
    if points is not None and points.categorical is not None:
        points = None  # their codes are not for estimators
    if isinstance(X, Mapping) and not is_sparse(X):
        return list(X.values()) if points is None else points.as_given()
    if points is None:
        return X
    is_flat = len(getattr(X, "shape", ())) == 1  # vectors in a series, or condensed distances
    may_be_reordered = points.precomputed and index_of(X) is not None
    return points.as_given() if is_flat or may_be_reordered or is_sparse_tensor(X) else X


def graph_input(X: Any, graph: Graph, estimator: Any) -> Any:
    """A function gets a NetworkX or igraph graph as it is. Otherwise it is the adjacency matrix."""
    from scipy.sparse import csr_matrix, diags

    if is_graph(X) and not _is_estimator(estimator):
        return X
    nodes, sources, targets, _ = graph._edges
    matrix = csr_matrix((graph._edges.amounts, (sources, targets)), (nodes, nodes))
    return matrix if graph._directed else matrix + matrix.T - diags(matrix.diagonal())


def with_ids_of(X: Any, labels: Array) -> Any:
    """The labels under X's own ids, if it has any, so that the two join by id."""
    if isinstance(X, Graph):
        by_position = X._ids is None or X._ids_are_positions
        return labels if by_position else dict(zip(X._ids.tolist(), labels.tolist(), strict=True))
    if isinstance(X, Mapping) and not is_sparse(X):
        return dict(zip(X, labels.tolist(), strict=True))
    if (index := index_of(X)) is None:
        return labels
    import pandas as pd

    return pd.Series(labels, index)
