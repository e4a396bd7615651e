"""Each row's nearest other rows: found here, or as another library found them."""

from collections.abc import Mapping
from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np

from clustergauge.backends.geometry import find_nearest
from clustergauge.errors import InputError
from clustergauge.inputs.arrays import in_memory, require_memory
from clustergauge.inputs.graph import Graph
from clustergauge.inputs.ids import ABSENT, index_of
from clustergauge.inputs.interfaces import Space
from clustergauge.inputs.joining import line_up
from clustergauge.inputs.labels import is_graph
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.kernels import Array
from clustergauge.kernels.distances.search import Nearest
from clustergauge.kernels.matrices import as_kernel_input, is_sparse
from clustergauge.kernels.pool import check_threads
from clustergauge.messages import Option

_ROUNDING = 1e-5  # of the largest distance: a float32 search can put a true 0 below it


def from_arrays(indices: Any, distances: Any) -> Nearest:
    """A row's own entry is passed over, and so is the -1 with which an index fills a short list."""
    indices, distances = _table(indices, "indices"), _table(distances, "distances")
    if indices.shape != distances.shape:
        raise InputError(
            f"indices has the shape {indices.shape}, but distances has {distances.shape}. "
            "Each needs a row for each point and a column for each neighbour."
        )
    if indices.dtype.kind == "f" and (distances.dtype.kind != "f" or (indices % 1 != 0).any()):
        raise InputError(
            "indices must hold row numbers, but it holds floats. scikit-learn returns the "
            "distances first: if the two have changed places, swap them."
        )
    n = len(indices)
    if (outside := (indices < ABSENT) | (indices >= n)).any():
        raise InputError(
            f"indices holds {indices[outside][0]}, but its {n:,} rows are numbered from 0 to "
            f"{n - 1:,}. If they count from 1, subtract 1. The neighbours must come from among "
            "the same rows."
        )
    indices = indices.astype(np.int64)
    ordered = np.sort(indices)
    if (again := (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != ABSENT)).any():
        raise InputError(
            f"Row {again.any(axis=1).argmax()} of indices lists the neighbour "
            f"{ordered[:, 1:][again][0]} twice. List each once, and fill a short list with -1."
        )
    listed = indices != ABSENT
    distances = _checked(np.where(listed, distances, 0))
    others = listed & (indices != np.arange(n)[:, None])
    farthest = np.maximum.accumulate(np.where(others, distances, 0), axis=1)
    if (falling := others & (distances < farthest)).any():
        raise InputError(
            f"The distances of row {falling.any(axis=1).argmax()} do not rise. If they are "
            "similarities, turn them into distances. Otherwise put the nearest first in both "
            "arrays, with np.take_along_axis(array, np.argsort(distances), 1)."
        )
    return first_of(Nearest(indices, distances), others)


def ids_of_neighbors(indices: Any) -> Any:
    """The index of a pandas frame, unless the frame's entries could be taken for its ids."""
    ids = index_of(indices)
    if ids is not None and ids.dtype.kind in "iu" and (ids != np.arange(len(ids))).any():
        raise InputError(
            "The entries of indices could be row numbers, or ids from its pandas index. For row "
            "numbers, pass indices.to_numpy(). For ids, pass "
            "indices.apply(indices.index.get_indexer).to_numpy()."
        )
    return ids


def from_sparse(matrix: Any) -> tuple[Nearest, bool]:
    """Also says whether some rows store more neighbours than others."""
    n = matrix.shape[0]
    if matrix.shape != (n, n) or not n:
        raise InputError(
            f"A sparse matrix of neighbours must be square, but its shape is {matrix.shape}. "
            "If it holds the points, pass it to Neighbors.find."
        )
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    others = entries.row != entries.col
    rows, columns = entries.row[others], entries.col[others].astype(np.int64)
    distances = _checked(entries.data[others])
    order = np.lexsort((columns, distances, rows))
    counts = np.bincount(rows, minlength=n)
    ends = np.cumsum(counts)
    if len(order) and np.allclose(distances[order[ends[counts > 0] - 1]], 1, rtol=0, atol=1e-6):
        raise InputError(
            "The largest entry of every row is 1, so this matrix seems to hold connectivities, "
            'not distances. Pass adata.obsp["distances"], or scikit-learn\'s graph with '
            'mode="distance". If they are distances, pass Neighbors(indices, distances).'
        )
    nearest = order[(ends - counts)[:, None] + np.arange(counts.min())]
    return Nearest(columns[nearest], distances[nearest]), bool(counts.min() < counts.max())


def first_of(nearest: Nearest, usable: Array) -> Nearest:
    """The first usable entries of each row, as many as every row has."""
    count = usable.sum(axis=1).min(initial=usable.shape[1])
    kept = usable & (usable.cumsum(axis=1, dtype=np.int32) <= count)
    return Nearest(*(each[kept].reshape(len(usable), count) for each in nearest))


def _table(values: Any, role: str) -> Array:
    values = in_memory(values, role)
    try:
        table = np.asarray(values)
    except ValueError:  # lists of different lengths
        table = np.empty(0)
    if table.ndim != 2 or table.dtype.kind not in "iuf" or not table.size:
        raise InputError(
            f"{role} must be a table of numbers, with a row for each point and a column for each "
            "neighbour."
        )
    return table


def _checked(distances: Array) -> Array:
    distances = distances.astype(np.float64)
    finite = np.isfinite(distances)
    least = -_ROUNDING * distances.max(where=finite, initial=0)
    if (wrong := ~finite | (distances < least)).any():
        raise InputError(
            f"The distances to neighbours must be finite, and 0 or more, but one is "
            f"{distances[wrong][0]}."
        )
    return distances.clip(0, out=distances)


class Neighbors(Space):
    """Each row's nearest other rows, which the measures of neighbours take in place of points.

    Where a row is listed among its own neighbours, as scikit-learn and pynndescent list it, that
    entry is passed over. If some rows have fewer neighbours than others, all keep that many.

    Args:
        indices: Each row's neighbours, nearest first, as row numbers from 0. Or, by itself, a
            sparse matrix of the distances to them, such as scanpy's `adata.obsp["distances"]`.
        distances: The distances to those neighbours, in the same shape.

    Examples:
        >>> import clustergauge as cg
        >>> cg.Neighbors.find([[0], [1], [3], [8]], 2).indices.tolist()
        [[1, 2], [0, 2], [1, 0], [2, 1]]
    """

    _holds = "neighbors"
    _exponent = 0  # the distances are held in units of 2**exponent
    _metric_title = "as given"
    _uneven = False  # whether some rows of a sparse matrix had more than others
    _thinned = False  # whether some were lost with rows that were left out

    def __init__(self, indices: Any, distances: Any = None) -> None:
        if is_sparse(indices) and distances is None:
            self._nearest, self._uneven = from_sparse(indices)
        elif distances is None or is_sparse(indices) or is_sparse(distances):
            raise InputError(
                "Neighbors takes two arrays, indices and distances, or one sparse matrix of "
                "distances. To search among points, call Neighbors.find."
            )
        else:
            self._nearest, self._ids = from_arrays(indices, distances), ids_of_neighbors(indices)

    @classmethod
    def find(
        cls,
        X: Any,
        neighbors: int,
        *,
        metric: MetricName = "euclidean",
        metric_options: Mapping[str, Any] | None = None,
        threads: int | None = None,
    ) -> Self:
        """Search exactly. A row is never its own neighbour, and ties go to the lower row number.

        Args:
            X: The points, as for `assess`. If its rows have ids, the result keeps them.
            neighbors: How many other rows to find for each. 89 serve every measure's defaults.
            metric: A metric's name, a function of two rows, or "precomputed".
            metric_options: Keyword arguments for the metric.
            threads: The number of threads. It never changes a result.
        """
        check_threads(threads)
        require_memory("The points, for a search among them,", X)
        if X is None or is_graph(X) or isinstance(X, Graph | Neighbors):
            raise InputError(f"X must hold the points, a row for each, not {type(X).__name__}.")
        distance = Metric.parse(metric, metric_options)
        rows = line_up({}, X=X, metric=distance, threads=threads)
        if rows.space.incomplete is not None:
            raise InputError(
                f"X has a missing value in row {rows.space.incomplete.argmax()}. Leave out such "
                "rows first, or pass the points themselves to assess, with ",
                Option("missing", "drop"),
                ".",
            )
        if not (isinstance(neighbors, Integral) and 0 < neighbors < len(rows)):
            raise InputError(
                Option("neighbors"),
                f" must be a whole number, 1 or more, and below the {len(rows):,} rows of X. "
                f"It is {neighbors!r}.",
            )
        found = cls.__new__(cls)
        found._nearest, found._exponent = find_nearest(
            rows.space, distance, int(neighbors), threads
        )
        found._metric_title, found._ids = distance.title, rows.inputs.ids
        return found

    @property
    def indices(self) -> Array:
        """The neighbours' row numbers: rows × neighbours, nearest first."""
        return as_kernel_input(self._nearest.indices)

    @property
    def distances(self) -> Array:
        """The distances to them."""
        held = self._nearest.distances
        return as_kernel_input(np.ldexp(held, self._exponent) if self._exponent else held)

    def __len__(self) -> int:
        return len(self._nearest.indices)

    def __repr__(self) -> str:
        return f"<Neighbors: {self.indices.shape[1]:,} for each of {len(self):,} rows>"

    def _take(self, rows: Array) -> Self:
        """The neighbours of some rows, among those rows alone."""
        renumbered = np.full(len(self), ABSENT)
        renumbered[rows] = np.arange(len(rows))
        indices, part = renumbered[self._nearest.indices[rows]], copy(self)
        part._nearest = first_of(Nearest(indices, self._nearest.distances[rows]), indices != ABSENT)
        part._ids, part._thinned = None, self._thinned or part.indices.shape[1] < indices.shape[1]
        return part
