"""A clustered graph as a kind of input: the weight inside each cluster, and across its border."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np

from clustergauge.backends.reading import read_task
from clustergauge.inputs.graph import Graph
from clustergauge.inputs.labels import Labeling, Labels
from clustergauge.inputs.options import OF_REFERENCE, RowOptions, row_options
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import edge_sums
from clustergauge.measures.decorators import measure
from clustergauge.measures.registry import InputKind, Options
from clustergauge.measures.summary import ScoredRows, Shuffles, ShuffleTest
from clustergauge.messages import Note


@dataclass(frozen=True, eq=False)
class GraphCuts:
    """The edge weights by cluster. An undirected edge counts at both ends, and a loop twice."""

    graph: Graph  # of the nodes that are scored
    chosen: Rows  # their labels, with no unused names
    threads: int | None
    _shared: dict[str, Any] = field(default_factory=dict, init=False)
    _whole = True
    weighted = False  # it is the edges that have weights, and never the rows

    @classmethod
    def of(cls, task: Task) -> "GraphCuts":
        """Nodes that are left out take their edges with them."""
        chosen = task.select()
        return cls(chosen.space, chosen.compact(), task.threads)

    def relabelled(self, codes: Array, names: Array) -> "GraphCuts":
        return GraphCuts(self.graph, Rows.of(Labeling(codes, names, True)), self.threads)

    @property
    def codes(self) -> Array:
        return self.chosen.labels.codes

    @property
    def k(self) -> int:
        return len(self.chosen.labels.names)

    @cached_property
    def _sums(self) -> tuple[Array, Array, Array]:
        _, sources, targets, weights = self.graph._edges
        sums = edge_sums(sources, targets, weights, self.codes, self.k, self.threads)
        inside, leaving, entering = sums
        if self.graph._directed:
            return inside, leaving, entering
        return 2 * inside, leaving + entering, leaving + entering

    @property
    def inside(self) -> Array:
        return self._sums[0]

    @property
    def cut(self) -> Array:
        """The weight that leaves each cluster."""
        return self._sums[1]

    @property
    def volume(self) -> Array:
        """The weight that starts in each cluster."""
        volume: Array = self.inside + self.cut
        return volume

    @property
    def in_volume(self) -> Array:
        """The weight that ends in each cluster."""
        volume: Array = self.inside + self._sums[2]
        return volume

    @property
    def scored(self) -> ScoredRows:
        return replace(ScoredRows.of(self.chosen), notes=graph_notes(self.graph))


def graph_notes(graph: Graph) -> list[str]:
    kept, full = graph._edges, graph._full or graph._edges
    if not (lost := len(full.sources) - len(kept.sources)):
        return list(graph._notes)
    share = ""
    if full.weights is not None and full.total:
        share = f", and {100 * (1 - kept.total / full.total):.3g}% of their weight"
    return [
        *graph._notes,
        Note(
            "edges_left_out",
            f"The nodes that were left out took with them {lost:,} of the {len(full.sources):,} "
            f"edges{share}.",
        ),
    ]


@row_options(without=OF_REFERENCE, infer_noise=False)
def labelled_graph(
    graph: Any,
    labels: Labels,
    *,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Task:
    """The arguments of a graph measure.

    Args:
        graph: A `Graph`, a symmetric matrix of weights, or a NetworkX or igraph graph.
        labels: Each node's cluster, or the communities as groups of nodes.
        threads: The number of threads. It never changes a result.
    """
    X = graph if isinstance(graph, Graph) else Graph(graph)
    return read_task("points", X, labels, rules, threads=threads)


def _shuffled(cuts: GraphCuts, options: Options, seed: int | None) -> Shuffles:
    """The labels are dealt out to the nodes anew, and the edges stay."""
    nodes = np.arange(len(cuts.graph))

    def draws() -> Iterator[GraphCuts]:
        rng = np.random.default_rng(seed)
        while True:
            yield cuts.relabelled(rng.permutation(cuts.codes), nodes[: cuts.k])

    test = ShuffleTest(cost=len(nodes) + len(cuts.graph._edges.sources) / 2)
    trivial = {
        "one_cluster": cuts.relabelled(np.zeros_like(nodes), nodes[:1]),
        "singletons": cuts.relabelled(nodes, nodes),
    }
    return Shuffles(draws(), lambda measure: test, cuts.k in (1, len(nodes)), trivial=trivial)


GRAPH = InputKind(
    name="graph",
    against="points",
    needs="a graph",
    defaults=("modularity", "edge_coverage", "conductance", "normalized_cut", "map_equation"),
    read=labelled_graph,
    accepts=lambda task: task.holds == "edges" and task.has_partitions,
    claims=lambda task: not task.rows.space._directed,
    build=GraphCuts.of,
    describe=lambda task, cuts: replace(rows := cuts.scored, notes=[*task.caveats, *rows.notes]),
    shuffles=_shuffled,
)
DIRECTED_GRAPH = replace(
    GRAPH,
    defaults=("modularity",),
    accepts=lambda task: GRAPH.accepts(task) and task.rows.space._directed,
    claims=lambda task: True,
    excludes="Only modularity is defined for a directed graph. For the others, make it undirected.",
)


of_graph = partial(measure, GRAPH, weights="none", cost="edges")
"""Register a function of a graph's cuts, with the facts that `measure` takes."""
