"""Each row's nearest other rows: found here, or as another library found them."""

from collections.abc import Collection, Mapping
from copy import copy
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np

from clustergauge.backends.geometry import find_nearest
from clustergauge.errors import InputError
from clustergauge.inputs.arrays import in_memory, is_sparse_tensor, require_memory
from clustergauge.inputs.graph import Graph
from clustergauge.inputs.ids import ABSENT
from clustergauge.inputs.interfaces import Space
from clustergauge.inputs.joining import line_up
from clustergauge.inputs.labels import is_graph
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import Doubted, checked_options
from clustergauge.kernels import Array
from clustergauge.kernels.distances.search import Nearest, TieOrder
from clustergauge.kernels.matrices import as_kernel_input, is_sparse
from clustergauge.kernels.pool import check_threads
from clustergauge.measures.neighbors.given import Lists, from_arrays, from_sparse, ids_of_neighbors
from clustergauge.messages import Option


class Neighbors(Space):
    """Each row's nearest other rows, which the measures of neighbours take in place of points.

    Where a row is listed among its own neighbours, as scikit-learn and pynndescent list it, that
    entry is passed over. If some rows have fewer neighbours than others, all keep that many.
    Duplicate rows that scanpy's matrix leaves out of each other's lists are put back.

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
    _nearest: Nearest  # with ties in the fair order of the measures
    _indices: Array  # with ties as they were given, or else by row number
    _offered: int | None  # the count that defaults fall to; None if some lists have lost entries
    _exponent = 0  # the distances are held in units of 2**exponent
    _metric_title = "as given"
    _thinned = False  # whether some were lost with rows that were left out

    def __init__(self, indices: Any, distances: Any = None) -> None:
        indices = in_memory(indices, "indices") if is_sparse_tensor(indices) else indices
        if is_sparse(indices) and distances is None:
            lists = from_sparse(indices)
        elif distances is None or is_sparse(indices) or is_sparse(distances):
            raise InputError(
                "Neighbors takes two arrays, indices and distances, or one sparse matrix of "
                "distances. To search among points, call Neighbors.find."
            )
        else:
            lists, self._ids = from_arrays(indices, distances), ids_of_neighbors(indices)
        self._nearest, self._indices = lists.fairly_nearest(), lists.nearest().indices
        self._offered = None if lists.has_gaps else self._indices.shape[1]

    @classmethod
    def find(
        cls,
        X: Any,
        neighbors: int,
        *,
        metric: MetricName = "euclidean",
        metric_options: Mapping[str, Any] | None = None,
        as_given: Doubted | Collection[Doubted] = (),
        threads: int | None = None,
    ) -> Self:
        """Search exactly. A row is never its own neighbour, and ties go to the lower row number.

        That is the order of `indices`. The measures break ties fairly, as they do among points.

        Args:
            X: The points, as for `assess`. If its rows have ids, the result keeps them.
            neighbors: How many other rows to find for each. 89 serve every measure's defaults.
            metric: A metric's name, a function of two rows, or "precomputed".
            metric_options: Keyword arguments for the metric.
            as_given: "features" takes X as features, although it looks like something else.
            threads: The number of threads. It never changes a result.
        """
        check_threads(threads)
        require_memory("The points, for a search among them,", X)
        if X is None or is_graph(X) or isinstance(X, Graph | Neighbors):
            raise InputError(f"X must hold the points, a row for each, not {type(X).__name__}.")
        distance = Metric.parse(metric, metric_options)
        options = checked_options({"as_given": as_given})
        rows = line_up({}, X=X, options=options, metric=distance, threads=threads)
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
        found, count, n = cls.__new__(cls), int(neighbors), len(rows)
        search = partial(find_nearest, rows.space, distance, threads=threads)
        # One more than was asked for shows whether a tie runs past the end of a list.
        more, found._exponent = search(min(count + 1, n - 1), ties=TieOrder.fair(n))
        found._nearest = Nearest(*(each[:, :count].copy() for each in more))
        if (more.distances[:, count:] == more.distances[:, count - 1 : count]).any():
            shown = search(count, ties=TieOrder.by_row_number(n))[0]
        else:
            shown = TieOrder.by_row_number(n).applied(found._nearest)
        found._indices, found._offered = shown.indices, count
        found._metric_title, found._ids = distance.title, rows.inputs.ids
        return found

    @property
    def indices(self) -> Array:
        """The neighbours' row numbers: rows × neighbours, nearest first."""
        return as_kernel_input(self._indices)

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
        kept = indices != ABSENT
        lists = Lists(indices[kept], self._nearest.distances[rows][kept], kept.sum(axis=1))
        part._nearest = lists.fairly_nearest()
        part._indices = part._nearest.indices
        part._ids, part._thinned = None, self._thinned or part.indices.shape[1] < indices.shape[1]
        return part
