import igraph as ig
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN, SpectralClustering
from sklearn.metrics import adjusted_rand_score

import clustergauge as cg

RING, CLIQUE_OF = nx.ring_of_cliques(12, 5), np.arange(60) // 5
ORDER = np.random.default_rng(0).permutation(60).tolist()
SIZES = {"size": [20, 5, 2]}


def ring(names):
    """Node v is called names[v], and the nodes are listed out of order."""
    graph = nx.Graph()
    graph.add_nodes_from((names[v], {"place": v}) for v in ORDER)
    graph.add_edges_from((names[u], names[v]) for u, v in RING.edges)
    return graph


def as_dict(graph, size):
    places = dict(graph.nodes(data="place"))
    return {node: places[node] // size for node in sorted(graph, key=places.get)}


def as_sets(graph, size):
    return list(nx.utils.groups(as_dict(graph, size)).values())


FORMS = {
    "dict": as_dict,
    "sets": as_sets,
    "frozensets": lambda graph, size: map(frozenset, as_sets(graph, size)),
    "series": lambda graph, size: pd.Series(as_dict(graph, size)),
    "array": lambda graph, size: np.array([place // size for _, place in graph.nodes("place")]),
}
NAMES = {"numbers": range(60), "from one": range(1, 61), "text": [f"n{v}" for v in range(60)]}


def assert_finds_the_cliques(ranking, order=ORDER):
    assert adjusted_rand_score(CLIQUE_OF[order], ranking.best.labels) == 1
    assert ranking.best.scores["modularity"] == pytest.approx(
        nx.community.modularity(RING, nx.utils.groups(dict(enumerate(CLIQUE_OF))).values())
    )


@pytest.mark.parametrize("names", NAMES)
@pytest.mark.parametrize("form", FORMS)
def test_a_function_gets_a_networkx_graph_and_may_answer_in_any_form(form, names):
    ranking = cg.sweep(FORMS[form], ring(NAMES[names]), SIZES)
    assert (ranking.by, ranking.against, ranking.best.name) == ("map_equation", "graph", "size=5")
    assert_finds_the_cliques(ranking)


def test_louvain_is_swept_past_its_resolution_limit():
    graph = nx.ring_of_cliques(30, 5)
    ranking = cg.sweep(nx.community.louvain_communities, graph, {"resolution": [0.3, 1, 3]})
    assert (ranking.best.params, ranking.best.clusters) == ({"resolution": 3}, 30)
    assert ranking.winners["modularity"] == "resolution=1"


@pytest.mark.parametrize("names", [None, NAMES["text"], NAMES["from one"], ORDER])
@pytest.mark.parametrize("as_clustering", [True, False])
def test_a_function_gets_an_igraph_graph_whatever_its_vertices_are_called(names, as_clustering):
    def cut(graph, size):
        labels = [place // size for place in graph.vs["place"]]
        return ig.VertexClustering(graph, labels) if as_clustering else labels

    attributes = {"place": list(range(60))} | ({"name": list(names)} if names else {})
    graph = ig.Graph(list(RING.edges), vertex_attrs=attributes)
    ranking = cg.sweep(cut, graph, SIZES, measures=["map_equation", "modularity", "stability"])
    assert_finds_the_cliques(ranking, slice(None))
    assert ranking.best.scores["stability"] == 1


@pytest.mark.parametrize("graph", [ring(NAMES["text"]), cg.Graph(ring(NAMES["text"]))])
def test_an_estimator_gets_the_adjacency_matrix(graph):
    ranking = cg.sweep(SpectralClustering(affinity="precomputed"), graph, {"n_clusters": [3, 12]})
    assert_finds_the_cliques(ranking)


@pytest.mark.parametrize("directed", [False, True])
def test_the_matrix_keeps_weights_loops_and_direction(directed):
    def halves(matrix):
        seen.append(matrix.toarray())
        return [0, 0, 1, 1]

    seen, weights = [], np.array([[3, 2, 0, 0], [0, 0, 0.5, 0], [0, 0, 0, 2], [0, 0, 1, 0]])
    weights = weights if directed else weights + weights.T
    ranking = cg.sweep(halves, cg.Graph(weights, directed, ids="abcd"), {})
    assert np.array_equal(seen, [weights])
    assert ranking.by == ("modularity" if directed else "map_equation")


def test_a_reference_is_matched_to_the_nodes_by_name():
    truth = dict(zip(NAMES["text"], np.arange(60) // 20, strict=True))
    ranking = cg.sweep(as_sets, ring(NAMES["text"]), SIZES, truth=truth)
    assert (ranking.by, ranking.best.name, ranking.best.scores["ari"]) == ("ari", "size=20", 1)


def test_stability_clusters_subgraphs_and_leaves_the_graph_whole():
    def cut(graph, size):
        seen.append(graph)
        return as_sets(graph, size)

    seen, graph = [], ring(NAMES["text"])
    ranking = cg.sweep(cut, graph, {"size": [5]}, by="stability", resamples=3)
    assert (ranking.against, ranking.best.scores["stability"]) == ("graph", 1)
    assert list(map(len, seen)) == [60, 48, 48, 48]
    assert all(nx.utils.graphs_equal(part, graph.subgraph(part)) for part in seen)


@pytest.mark.parametrize(
    ("found", "message"),
    [
        ([set(range(35)), set(range(30, 60))], "overlap"),
        ([set(range(30)), set(range(30, 55))], "each node of the graph"),
        ([set(range(30)), set(range(30, 65))], "and no other"),
        ({node: node // 5 for node in range(55)}, "or the label -1"),
        ([list(range(30)), list(range(30, 60))], "or sets of nodes"),
    ],
)
def test_what_is_no_partition_of_the_nodes_is_refused(found, message):
    with pytest.raises(cg.InputError, match=message):
        cg.sweep(lambda graph: found, RING, {})


def test_a_node_in_no_community_may_be_noise():
    found = {node: node // 5 if node < 55 else -1 for node in RING}
    best = cg.sweep(lambda graph: found, RING, {}).best
    assert (best.clusters, best.withheld) == (11, {"noise": 5})


def test_what_needs_points_or_distances_is_refused():
    with pytest.raises(cg.InputError, match="gap needs points"):
        cg.sweep(as_sets, RING, SIZES, by="gap")
    with pytest.raises(cg.InputError, match="silhouette needs the points"):
        cg.sweep(as_sets, RING, SIZES, by="silhouette")
    model, grid = DBSCAN(metric="precomputed", min_samples=2), {"eps": [1.5]}
    with pytest.raises(cg.InputError, match="Pass the distances as X"):
        cg.sweep(model, RING, grid)
    apart = nx.floyd_warshall_numpy(RING) + 9 * (CLIQUE_OF[:, None] != CLIQUE_OF)
    assert adjusted_rand_score(CLIQUE_OF, cg.sweep(model, apart, grid).best.labels) == 1
