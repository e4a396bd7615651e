"""The records for clustered graphs, and the decorator that registers a measure of them."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any, Concatenate, ParamSpec, Protocol, cast

import numpy as np

from clustergauge.inputs.graph import Graph
from clustergauge.inputs.job import Job
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.selection import Missing, NoiseAs, Policy
from clustergauge.measures.decorators import measure
from clustergauge.measures.registry import InputKind, Options
from clustergauge.measures.uncertainty import Shuffles, ShuffleTest
from clustergauge.summaries.cuts import Cuts

Own = ParamSpec("Own")


def labelled_graph(
    graph: Any,
    labels: Labels,
    *,
    noise: Hashable = None,
    noise_as: NoiseAs = "drop",
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    threads: int | None = None,
) -> Job:
    """The arguments of a graph measure.

    Args:
        graph: A `Graph`, a symmetric matrix of weights, or a NetworkX or igraph graph.
        labels: Each node's cluster, or the communities as groups of nodes.
        noise: The label of nodes that are in no cluster, such as -1.
        noise_as: "drop" leaves those nodes out, with their edges. "singletons" gives each a
            cluster of its own, and "cluster" keeps them together.
        missing: "drop" leaves out nodes that lack a label; by default they are an error.
        unmatched: For an id that one side lacks. "drop" leaves the node out. "singletons" gives a
            node without a label a cluster of its own, and leaves out a label without a node.
        threads: The number of threads. It never changes a result.
    """
    policy = Policy(noise, noise_as, None, missing, unmatched)
    X = graph if isinstance(graph, Graph) else Graph(graph)
    return Job("points", labels, X=X, policy=policy, threads=threads)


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
    accepts=lambda job: isinstance(job.X, Graph) and job.has_partitions,
    claims=lambda job: not job.X._directed,
    build=Cuts.of,
    describe=lambda job, cuts: replace(rows := cuts.scored, notes=[*job.caveats, *rows.notes]),
    doubts=lambda cuts: cuts.graph._notes,
    shuffles=_shuffled,
)
DIRECTED_GRAPH = replace(
    GRAPH,
    defaults=("modularity",),
    accepts=lambda job: GRAPH.accepts(job) and job.X._directed,
    claims=lambda job: True,
    excludes="Only modularity is defined for a directed graph. For the others, make it undirected.",
)


class GraphFunction(Protocol[Own]):
    def __call__(
        self,
        graph: Any,
        labels: Labels,
        noise: Hashable = None,
        noise_as: NoiseAs = "drop",
        missing: Missing = "raise",
        unmatched: Unmatched = "raise",
        threads: int | None = None,
        *args: Own.args,
        **options: Own.kwargs,
    ) -> float: ...


def of_graph(
    **facts: Any,
) -> Callable[[Callable[Concatenate[Cuts, Own], float]], GraphFunction[Own]]:
    """Register a function of a graph's cuts, with the facts that `measure` takes."""
    return cast(Any, measure(GRAPH, weights="none", cost="edges", **facts))  # type: ignore[no-any-return]
