"""Modularity, with each library's graph already built. The rows are the edges."""

import numpy as np
from case import Case

import clustergauge as cg


def planted(edges, communities=200, inside=0.7):
    """Both libraries' graphs, and the labels as each prefers them. The nodes are in no order."""
    import igraph

    rng, size = np.random.default_rng(0), max(edges // 10 // communities, 1)
    nodes = size * communities
    sources, strangers = rng.integers(nodes, size=(2, edges))
    mates = sources // size * size + strangers % size
    number = rng.permutation(nodes)
    ends = number[
        np.column_stack([sources, np.where(rng.random(edges) < inside, mates, strangers)])
    ]
    theirs, labels = igraph.Graph(nodes, ends), np.argsort(number) // size
    return cg.Graph(theirs), labels, theirs, labels.tolist()


CASES = [
    Case(
        "Modularity, 5M edges",
        5_000_000,
        planted,
        lambda graph, labels, *_: cg.modularity(graph, labels),
        lambda _, __, graph, membership: graph.modularity(membership),
        peer_name="igraph",
    )
]
