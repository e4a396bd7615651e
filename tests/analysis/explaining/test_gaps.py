"""`explain` names clusters that no gap parts, and communities that are not connected."""

import json

import networkx as nx
import numpy as np
from sklearn.datasets import make_blobs

import clustergauge as cg

X, BLOBS = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
NAMES = np.where((BLOBS == 0) & (X[:, 0] > 0.3), "east", np.array(["west", "b", "c"])[BLOBS])


def text(result):
    return " ".join(str(result).split())


def test_the_halves_of_one_cloud_are_named():
    found = cg.explain(X=X, labels=NAMES)
    assert "no gap was found between west and east" in text(found)
    assert "Neighbours that are not distinct" in text(found)
    data = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert data["distinct"] == {"clusters": 3, "joined": [["west", "east"]]}


def test_whole_clouds_are_called_distinct_and_weighted_rows_are_not_tested():
    said = text(cg.explain(X=X, labels=BLOBS))
    assert "The 3 clusters are distinct" in said
    assert "not distinct" not in said
    assert cg.explain(X=X, labels=BLOBS, weights=1 + BLOBS).distinct is None


def test_the_halves_of_a_planted_community_are_named():
    graph = nx.planted_partition_graph(3, 50, 0.4, 0.02, seed=0)
    found = cg.explain(X=graph, labels={v: 9 if v < 20 else v // 50 for v in graph})
    assert found.distinct.groups == ((0, 9),)
    assert "not connected" not in text(found)


def test_communities_count_their_connected_parts_either_way_along_an_edge():
    graph = nx.DiGraph(nx.ring_of_cliques(8, 4).edges)
    labels = {node: "abacadde"[node // 4] for node in graph}
    found = cg.explain(X=graph, labels=labels)
    assert {each.label: each.parts for each in found.clusters} == {
        name: nx.number_weakly_connected_components(graph.subgraph(nodes))
        for name, nodes in nx.utils.groups(labels).items()
    }
    assert "Cluster a is not connected." in text(found)
