"""A graph, which stands in place of points, and its edges from a matrix, a library or a file."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from itertools import chain, count
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import in_memory, require_memory, spelled_number
from clustergauge.inputs.headings import names_ids
from clustergauge.inputs.ids import (
    ABSENT,
    as_ids,
    check_lengths,
    columns_by_row,
    example,
    index_of,
    positions_in,
    repeated,
    vertex_names,
)
from clustergauge.inputs.interfaces import Space
from clustergauge.inputs.labels import is_graph
from clustergauge.inputs.point_shapes import check_height
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import run_starts
from clustergauge.kernels.matrices import is_sparse
from clustergauge.messages import Either, Note, Option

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
    is_weighted = bool(listed) and _has_attribute(
        weight, offered, lambda key: (edge[2].get(key) for edge in listed)
    )
    weights = [edge[2].get(weight, 1) for edge in listed] if is_weighted else None
    return Edges.checked(len(ids), sources, targets, weights, ids), ids


def from_igraph(graph: Any, weight: Hashable) -> tuple[Edges, Array]:
    ids = np.arange(graph.vcount()) if (names := vertex_names(graph)) is None else names
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int64, 2 * graph.ecount())
    is_weighted = len(ends) and _has_attribute(
        weight, set(graph.es.attributes()), graph.es.__getitem__
    )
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
        check_height(matrix, "The graph")
        entries = matrix.tocoo()
        at, weights = (entries.row, entries.col), entries.data
    else:
        matrix = _numbers(matrix) if np.ma.isMA(matrix) or matrix.dtype == object else matrix
        weights = matrix[at := np.nonzero(matrix)]
    nodes, linked, names = matrix.shape[0], None, ids
    if is_sparse(matrix) and nodes > 2 * len(weights):  # SciPy would keep numbers for each node
        linked, ends = np.unique(np.concatenate(at), return_inverse=True)
        nodes, at, names = len(linked), tuple(ends.reshape(2, -1)), linked
    # This adds up the entries that a sparse matrix repeats, and only then are they weights.
    summed = csr_array((_numbers(weights), at), shape=(nodes, nodes)).tocoo()
    edges = Edges.checked(nodes, summed.row, summed.col, summed.data, names)
    edges = edges.only(summed.data > 0)
    edges = edges if weighted else edges._replace(weights=None)
    edges = edges if directed else _undirected(edges, names)
    if linked is not None:
        sources, targets = linked[edges.sources], linked[edges.targets]
        edges = Edges.checked(matrix.shape[0], sources, targets, edges.weights, ids)
    return edges, ids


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
            advice = (" If direction matters, pass ", Option("directed", True), ".")
            raise InputError(
                f"The list gives {kept.name(edge, ids)} two weights, {low[edge]:.10g} and "
                f"{high[edge]:.10g}. List each edge once, with its total weight.",
                *(() if directed else advice),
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
            Either(
                "Graph(A, directed=True). If not, pass A + A.T.",
                "--directed. If not, add its transpose to it.",
            ),
        )
    upper = triu(matrix + mirrored, format="coo")
    return Edges.checked(edges.nodes, upper.row, upper.col, upper.data / 2, ids)


def _from_frame(frame: Any) -> tuple[Array, Any]:
    if (order := columns_by_row(frame)) is not None:
        return frame.to_numpy()[:, order], frame.index
    for unnamed, named in (frame.columns, frame.index), (frame.index, frame.columns):
        if list(unnamed) == list(range(len(frame))):
            return frame.to_numpy(), named
    raise InputError(
        "The rows and the columns of the frame must name the same nodes, each of them once. "
        "If both are in the same order, pass its .to_numpy()."
    )


def _has_attribute(
    weight: Hashable, offered: set[Hashable], values_of: Callable[[Any], Iterable[Any]]
) -> bool:
    """Whether the edges have `weight`. If not, refuses other numbers that may be the weights."""
    unweighted = Either("weight=None", "--as-given pairs")
    if weight not in (None, "weight", *offered):
        names = ", ".join(sorted(map(repr, offered))) or "none"
        raise InputError(
            f"No edge has the attribute {weight!r}. They have: {names}. Name one of those as the "
            "weight, or pass ",
            unweighted,
            " to count each edge as 1.",
        )
    for key in sorted(offered, key=str) if weight == "weight" and weight not in offered else ():
        numbers = [n for n in map(_as_number, values_of(key)) if n is not None]
        are_ids = names_ids(str(key)) and len({float(n) // 1 for n in numbers}) == len(numbers)
        if len(set(numbers)) > 1 and not (are_ids or str(key).startswith("_")):
            raise InputError(
                f'The edges have no "weight", but have numbers in {key!r}. If those are their '
                "weights, ",
                Either(f"pass Graph(graph, weight={key!r})", f"name them as FILE:{key}"),
                ". If every edge counts as 1, pass ",
                unweighted,
                ".",
                code="unused_number",
            )
    return weight is not None and weight in offered


def _as_number(value: Any) -> Any:
    if isinstance(value, str):
        return spelled_number(value)
    return value if isinstance(value, Real) else None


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


class Graph(Space):
    """A network whose nodes are clustered. It stands in place of the points.

    Its nodes are joined with the labels by id. Beside a list or an array, NetworkX nodes must be
    0, 1, 2 and so on, in that order. igraph vertices are found by number as well as by name.

    Args:
        adjacency: A square matrix of weights, dense, sparse or a labelled pandas frame; or a
            NetworkX or igraph graph. Parallel edges add up. The diagonal holds each loop's weight.
        directed: Whether row i of a matrix holds the edges that leave node i. If not, the matrix
            must be symmetric. NetworkX and igraph graphs say this for themselves.
        weight: The attribute of the edges that holds their weight. With None, each weighs 1.
        ids: An id for each node, in the graph's own order, in place of any that it has.

    Examples:
        >>> import clustergauge as cg
        >>> chain = [[0, 2, 0, 0], [2, 0, 1, 0], [0, 1, 0, 2], [0, 0, 2, 0]]
        >>> graph = cg.Graph(chain, ids=["a", "b", "c", "d"])
        >>> cg.edge_coverage(graph, [{"a", "b"}, {"c", "d"}])
        0.8
    """

    _holds = "edges"
    _is_numbered = False  # whether the nodes go by number too, as igraph's do
    _notes: tuple[str, ...] = ()
    _full: Edges | None = None  # before any node was left out

    def __init__(
        self,
        adjacency: Any,
        directed: bool = False,
        *,
        weight: Hashable = "weight",
        ids: Iterable[Hashable] | None = None,
    ) -> None:
        require_memory("A graph and its labels", adjacency)
        if is_graph(adjacency):
            from_library = from_igraph if hasattr(adjacency, "vcount") else from_networkx
            self._edges, self._ids = from_library(adjacency, weight)
            self._is_numbered = from_library is from_igraph and ids is None
            directed = adjacency.is_directed()
        elif isinstance(adjacency, Graph):
            raise InputError("This is a Graph already. Pass it as it is.")
        elif weight not in ("weight", None):
            raise InputError("A matrix holds its weights itself. Leave out weight.")
        else:
            matrix = in_memory(adjacency, "The graph")
            self._edges, self._ids = from_matrix(matrix, directed, weight is not None)
        self._directed = bool(directed)
        if ids is not None:
            self._ids = as_ids(ids)
            check_lengths({"The graph": self, "ids": self._ids})
        if not len(self):
            raise InputError("The graph has no nodes.")
        if self._ids is not None and len(again := repeated(as_ids(self._ids))):
            raise InputError(
                f"Two nodes have the id {example(again)}. Give each its own, or number them with "
                f"Graph(..., ids=range({len(self)}))."
            )

    @classmethod
    def _from_positions(
        cls, sources: Array, targets: Array, weights: Any, known: Array, directed: bool
    ) -> "Graph":
        """From a file's edges. Repeats count once, as do both directions of an undirected edge."""
        listed = Edges.checked(len(known), sources, targets, weights, known)
        edges, repeats = without_repeats(listed, directed, known)
        note = Note(
            "repeated_edges",
            f"{repeats:,} of the edges listed repeat an earlier one. Each edge was counted once.",
        )
        return cls._of(edges, directed, _ids=known, _notes=(note,) if repeats else ())

    @classmethod
    def _of(cls, edges: Edges, directed: bool, **fields: Any) -> Self:
        graph = cls.__new__(cls)
        vars(graph).update(_edges=edges, _directed=directed, **fields)
        return graph

    def __len__(self) -> int:
        return self._edges.nodes

    def __repr__(self) -> str:
        kind = "directed " * self._directed + "weighted " * (self._edges.weights is not None)
        return f"Graph: {len(self):,} nodes and {len(self._edges.sources):,} {kind}edges"

    def _take(self, rows: Array) -> Self:
        """The subgraph of the nodes at these positions, which has no ids."""
        edges, full = self._edges.among(rows), self._full or self._edges
        return self._of(edges, self._directed, _notes=self._notes, _full=full)

    @cached_property
    def _strengths(self) -> Array:
        """The weight of each node's edges, with a loop counted once."""
        nodes, sources, targets, _ = self._edges
        amounts = self._edges.amounts
        arriving = np.bincount(targets, amounts * (sources != targets), nodes)
        return np.bincount(sources, amounts, nodes) + arriving

    @cached_property
    def _ids_are_positions(self) -> bool:
        return self._has_whole_ids and np.array_equal(self._ids, np.arange(len(self)))

    @property
    def _ids_are_shuffled_positions(self) -> bool:
        return self._has_whole_ids and self._ids.min() == 0 and self._ids.max() == len(self) - 1

    @property
    def _has_whole_ids(self) -> bool:
        return isinstance(self._ids, np.ndarray) and self._ids.dtype.kind == "i"

    def _match_ids(
        self, inputs: Mapping[str, Any], ids: dict[str, Any]
    ) -> tuple[Self, dict[str, Any]]:
        """Nodes may go by number as well as by name."""
        if self._ids_are_positions:
            return self, {} if list(ids) == ["X"] else ids
        if self._is_numbered:
            check_lengths({"X": self, **{r: value for r, value in inputs.items() if r not in ids}})
            names = {r: self._ids if r == "X" else self._as_names(ids.get(r), r) for r in inputs}
            return self, names
        if len(ids) < len(inputs) and self._ids_are_shuffled_positions:
            raise InputError(
                "The graph does not list its nodes in the order of their numbers, so a list of "
                "labels could follow either. If label i is for the node numbered i, pass "
                "dict(enumerate(labels)). If they follow the graph's own order, as its adjacency "
                "matrix does, pass dict(zip(graph, labels)).",
                code="nodes_out_of_order",
            )
        return self, ids

    def _as_names(self, keys: Any, role: str) -> Array:
        """igraph's clusterings hold vertex numbers, even if the vertices have names."""
        ids = np.arange(len(self)) if keys is None else as_ids(keys)
        if keys is not None and len(again := repeated(ids)):
            raise InputError(f"{role} holds the id {example(again)} more than once. Keep one.")
        if keys is not None and np.array_equal(ids, self._ids):
            return ids
        if ids.dtype.kind != "i" or not len(ids) or ids.min() < 0 or ids.max() >= len(self):
            return ids
        are_names = positions_in(self._ids, ids) != ABSENT
        # Whole numbers that leave vertices out could be names, of which the graph lacks some.
        if are_names.all() or (are_names.any() and len(ids) < len(self)):
            raise InputError(
                f"The graph's vertices have numbers for names, and {role} could go by either. For "
                "igraph's own vertex numbers, pass Graph(g, ids=range(g.vcount())). For the names, "
                'pass Graph(g, ids=g.vs["name"]).'
            )
        names: Array = self._ids if keys is None else self._ids[ids]
        return names


def as_graph(X: Any) -> Any:
    """A NetworkX or igraph graph as a `Graph`. Anything else stays as it is."""
    return Graph(X) if is_graph(X) else X
