"""The records for clustered graphs, and the decorator that registers a measure of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from clustergauge.backends.reading import read_task
from clustergauge.inputs.graph import Graph
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.options import OF_REFERENCE, RowOptions, row_options
from clustergauge.inputs.task import Task
from clustergauge.measures.decorators import measure
from clustergauge.measures.registry import InputKind, Options
from clustergauge.measures.uncertainty import Shuffles, ShuffleTest
from clustergauge.summaries.cuts import Cuts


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


def _shuffled(cuts: Cuts, options: Options, seed: int | None) -> Shuffles:
    """The labels are dealt out to the nodes anew, and the edges stay."""
    nodes = np.arange(len(cuts.graph))

    def draws() -> Iterator[Cuts]:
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
    needs="a Graph",
    defaults=("modularity", "edge_coverage", "conductance", "normalized_cut", "map_equation"),
    read=labelled_graph,
    accepts=lambda task: task.holds == "edges" and task.has_partitions,
    claims=lambda task: not task.rows.space._directed,
    build=Cuts.of,
    describe=lambda task, cuts: replace(rows := cuts.scored, notes=[*task.caveats, *rows.notes]),
    doubts=lambda cuts: cuts.graph._notes,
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
