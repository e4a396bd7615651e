"""Each row's nearest other rows: found here, or as another library found them."""

from collections.abc import Mapping
from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np

from clustergauge.backends.nearest import find_nearest
from clustergauge.errors import InputError
from clustergauge.inputs.backend import require_memory
from clustergauge.inputs.graph import Graph
from clustergauge.inputs.ids import ABSENT
from clustergauge.inputs.interfaces import Space
from clustergauge.inputs.joining import line_up
from clustergauge.inputs.labels import is_graph
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.neighbor_lists import first_of, from_arrays, from_sparse, ids_of_neighbors
from clustergauge.kernels import Array
from clustergauge.kernels.distances.search import Nearest
from clustergauge.kernels.matrices import frozen, is_sparse
from clustergauge.kernels.pool import check_threads
from clustergauge.messages import Option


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
        return frozen(self._nearest.indices)

    @property
    def distances(self) -> Array:
        """The distances to them."""
        held = self._nearest.distances
        return frozen(np.ldexp(held, self._exponent) if self._exponent else held)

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
