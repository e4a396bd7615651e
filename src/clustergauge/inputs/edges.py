"""Reads the edges of a graph from a matrix, from another library's graph, or from a list."""

from collections.abc import Hashable
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.ids import ABSENT, as_ids, index_of, positions_in
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import run_starts
from clustergauge.kernels.matrices import is_sparse
from clustergauge.messages import Either, Option

_ROUNDING = 1e-6  # two weights of one edge that differ by less than this share are the same


class Edges(NamedTuple):
    """Between nodes numbered from 0. An undirected edge stands here once, in either direction."""

    nodes: int
    sources: Array
    targets: Array
    weights: Array | None

    @classmethod
    def checked(cls, nodes: int, sources: Any, targets: Any, weights: Any, ids: Any) -> "Edges":
        ends = (
            np.array(each, np.int32 if nodes < 2**31 else np.int64) for each in (sources, targets)
        )
        edges = cls(nodes, next(ends), next(ends), None if weights is None else _numbers(weights))
        if edges.weights is None:
            return edges
        for fault, advice in (
            (~np.isfinite(edges.weights), "Give every edge a finite weight, or leave it out."),
            (edges.weights < 0, "These measures need weights of 0 or more: leave such edges out."),
        ):
            if fault.any():
                edge = int(fault.argmax())
                weight = edges.weights[edge]
                kind = "missing" if np.isnan(weight) else "negative" if weight < 0 else "infinite"
                raise InputError(f"The weight of {edges.name(edge, ids)} is {kind}. {advice}")
        if edges.weights.max(initial=0) > 1e300 / max(len(edges.weights), 1):
            raise InputError("The weights are too large to add up. Divide them by the largest.")
        return edges._replace(weights=None) if (edges.weights == 1).all() else edges

    @property
    def amounts(self) -> Array:
        return np.ones(len(self.sources)) if self.weights is None else self.weights

    @property
    def total(self) -> float:
        return float(len(self.sources) if self.weights is None else self.weights.sum())

    def name(self, edge: int, ids: Any) -> str:
        ends = np.array([self.sources[edge], self.targets[edge]])
        return "the edge from {!r} to {!r}".format(*(ends if ids is None else ids[ends]).tolist())

    def only(self, kept: Array) -> "Edges":
        weights = None if self.weights is None else self.weights[kept]
        return Edges(self.nodes, self.sources[kept], self.targets[kept], weights)

    def among(self, nodes: Array) -> "Edges":
        """The subgraph of some nodes, numbered in that order."""
        number = np.full(self.nodes, ABSENT, self.sources.dtype)
        number[nodes] = np.arange(len(nodes))
        edges = Edges(len(nodes), number[self.sources], number[self.targets], self.weights)
        return edges.only((edges.sources != ABSENT) & (edges.targets != ABSENT))


def from_networkx(graph: Any, weight: Hashable) -> tuple[Edges, Array]:
    """As in NetworkX itself, an edge without the attribute weighs 1."""
    ids, number = as_ids(iter(graph)), dict(zip(graph, count()))
    listed = list(iter(graph.edges(data=True)))
    sources, targets = ([number[edge[end]] for edge in listed] for end in (0, 1))
    offered = set(chain.from_iterable(edge[2] for edge in listed))
    is_weighted = bool(listed) and _has_attribute(weight, offered)
    weights = [edge[2].get(weight, 1) for edge in listed] if is_weighted else None
    return Edges.checked(len(ids), sources, targets, weights, ids), ids


def from_igraph(graph: Any, weight: Hashable) -> tuple[Edges, Array]:
    is_named = "name" in graph.vs.attributes()
    ids = as_ids(graph.vs["name"]) if is_named else np.arange(graph.vcount())
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int64, 2 * graph.ecount())
    is_weighted = len(ends) and _has_attribute(weight, set(graph.es.attributes()))
    weights = graph.es[weight] if is_weighted else None
    return Edges.checked(len(ids), ends[::2], ends[1::2], weights, ids), ids


def from_matrix(matrix: Any, directed: bool, weighted: bool) -> tuple[Edges, Any]:
    """Also gives the pandas index that names the nodes, if there is one."""
    from scipy.sparse import csr_array

    given, ids = matrix, None
    if not is_sparse(matrix) and index_of(matrix) is None:
        matrix = matrix if np.ma.isMA(matrix) else _as_array(matrix)
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        found = (
            f"its shape is {matrix.shape}" if matrix.shape else f"it is a {type(given).__name__}"
        )
        raise InputError(
            "A graph is a square matrix, with a row and a column for each node, or a NetworkX or "
            f"igraph graph. But {found}. For a list of edges, pass networkx.Graph(edges)."
        )
    if index_of(matrix) is not None:
        matrix, ids = _from_frame(matrix)
    at: tuple[Array, ...]
    if is_sparse(matrix):
        entries = matrix.tocoo()
        at, weights = (entries.row, entries.col), entries.data
    else:
        matrix = _numbers(matrix) if np.ma.isMA(matrix) or matrix.dtype == object else matrix
        weights = matrix[at := np.nonzero(matrix)]
    # This adds up the entries that a sparse matrix repeats, and only then are they weights.
    summed = csr_array((_numbers(weights), at), shape=matrix.shape).tocoo()
    edges = Edges.checked(matrix.shape[0], summed.row, summed.col, summed.data, ids)
    edges = edges.only(summed.data > 0)
    edges = edges if weighted else edges._replace(weights=None)
    return edges if directed else _undirected(edges, ids), ids


def without_repeats(edges: Edges, directed: bool, ids: Array) -> tuple[Edges, int]:
    """Each edge once, and how many lines repeated another in the same direction."""
    sources, targets = edges.sources.astype(np.int64), edges.targets.astype(np.int64)
    backward = (sources > targets) & (not directed)
    pairs = np.where(backward, targets * edges.nodes + sources, sources * edges.nodes + targets)
    order = np.argsort(keys := 2 * pairs + backward)
    starts = run_starts(pairs[order])
    kept = edges.only(order[starts])
    if edges.weights is not None:
        low, high = (f.reduceat(edges.weights[order], starts) for f in (np.minimum, np.maximum))
        if (differs := high - low > _ROUNDING * high).any():
            edge = int(differs.argmax())
            raise InputError(
                f"The list gives {kept.name(edge, ids)} two weights, {low[edge]:.10g} and "
                f"{high[edge]:.10g}. List each edge once, with its total weight.",
                *()
                if directed
                else (" If direction matters, pass ", Option("directed", True), "."),
            )
        kept = kept._replace(weights=(low + high) / 2)
    return kept, len(keys) - len(run_starts(keys[order]))


def _undirected(edges: Edges, ids: Any) -> Edges:
    """From the entries of a matrix, which must be symmetric."""
    from scipy.sparse import csr_array, triu

    matrix = csr_array((edges.amounts, (edges.sources, edges.targets)), shape=(edges.nodes,) * 2)
    mirrored = matrix.T.tocsr()
    uneven = (matrix * (1 - _ROUNDING) > mirrored).tocoo()
    if uneven.nnz:
        row, column = uneven.row[0], uneven.col[0]
        edge = Edges(edges.nodes, uneven.row, uneven.col, None).name(0, ids)
        raise InputError(
            f"The matrix is not symmetric: {edge} weighs {matrix[row, column]:.10g}, and the way "
            f"back {matrix[column, row]:.10g}. If direction matters, pass ",
            Either("Graph(A, directed=True). If not, pass", "--directed. If not, save"),
            " A + A.T.",
        )
    upper = triu(matrix + mirrored, format="coo")
    return Edges.checked(edges.nodes, upper.row, upper.col, upper.data / 2, ids)


def _from_frame(frame: Any) -> tuple[Array, Any]:
    # A CSV file gives its header back as text, whatever the index is.
    rows, columns = (as_ids(map(str, axis)) for axis in (frame.index, frame.columns))
    order, numbers = positions_in(columns, rows), np.arange(len(rows))
    if np.array_equal(np.sort(order), numbers):
        return frame.to_numpy()[:, order], frame.index
    for unnamed, named in (frame.columns, frame.index), (frame.index, frame.columns):
        if list(unnamed) == numbers.tolist():
            return frame.to_numpy(), named
    raise InputError(
        "The rows and the columns of the frame must name the same nodes, each of them once. "
        "If both are in the same order, pass its .to_numpy()."
    )


def _has_attribute(weight: Hashable, offered: set[Hashable]) -> bool:
    if weight not in (None, "weight", *offered):
        names = ", ".join(sorted(map(repr, offered))) or "none"
        raise InputError(
            f"No edge has the attribute {weight!r}. They have: {names}. Name one of those as the "
            "weight, or pass weight=None to count each edge as 1."
        )
    return weight is not None and weight in offered


def _as_array(values: Any) -> Array:
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError("The rows of the graph's matrix differ in length.") from None


def _numbers(weights: Any) -> Array:
    """A copy, with NaN for what is missing."""
    values = weights if np.ma.isMA(weights) else _as_array(weights)
    try:
        if values.dtype.kind in "biufO":
            return np.asarray(np.ma.filled(values.astype(np.float64), np.nan))
    except (TypeError, ValueError):
        pass
    raise InputError("The weights of a graph must be real numbers. Convert them to floats.")
