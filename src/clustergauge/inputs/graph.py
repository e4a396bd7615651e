"""A graph, which stands in place of points: its nodes are the rows."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.backend import in_memory, require_memory
from clustergauge.inputs.edges import (
    Edges,
    from_igraph,
    from_matrix,
    from_networkx,
    without_repeats,
)
from clustergauge.inputs.ids import ABSENT, as_ids, check_lengths, example, positions_in, repeated
from clustergauge.inputs.interfaces import Space
from clustergauge.inputs.labels import is_graph
from clustergauge.kernels import Array

_OUT_OF_ORDER = (
    "The graph does not list its nodes in the order of their numbers. Label i was given to the "
    "node numbered i. If the labels follow the graph's own order, pass dict(zip(nodes, labels))."
)


class Graph(Space):
    """A network whose nodes are clustered. It stands in place of the points.

    Its nodes are joined with the labels by id. Beside a list or an array, NetworkX nodes must be
    its row numbers, from 0. igraph vertices are found by number as well as by name.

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
        """From a file's edges. One counts once, however often and, undirected, whichever way."""
        listed = Edges.checked(len(known), sources, targets, weights, known)
        edges, repeats = without_repeats(listed, directed, known)
        note = (
            f"{repeats:,} of the edges listed repeat an earlier one. Each edge was counted once: "
            "to count repeats, list it once with their number as its weight."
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
            return self._of(self._edges, self._directed, _notes=(*self._notes, _OUT_OF_ORDER)), ids
        return self, ids

    def _as_names(self, keys: Any, role: str) -> Array:
        """igraph's clusterings hold vertex numbers, even if the vertices have names."""
        ids = np.arange(len(self)) if keys is None else as_ids(keys)
        if keys is not None and len(again := repeated(ids)):
            raise InputError(f"{role} holds the id {example(again)} more than once. Keep one.")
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
