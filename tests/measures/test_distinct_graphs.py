"""`distinct` on graphs: its description length, its false alarms and its power."""

import math
from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.neighbors import kneighbors_graph

import clustergauge as cg


def louvain(graph, resolution=1):
    return nx.community.louvain_communities(graph, resolution=resolution, seed=0)


def blocks_of(graph, size):
    return {node: node // size for node in graph}


def weighted(graph, draw):
    nx.set_edge_attributes(graph, {edge: draw() for edge in graph.edges}, "weight")
    return graph


def neighbours_of(X):
    return nx.Graph(kneighbors_graph(X, 12))


def description_length(graph, labels):
    """-ln P(graph, labels) under the planted partition, but for terms without the labels."""

    def log_ways(n, k):
        return math.log(math.comb(n, k))

    def log_orders(n):
        return math.log(math.factorial(n))

    sizes, edges = Counter(labels.values()), graph.number_of_edges()
    inner = Counter(labels[u] for u, v in graph.edges if labels[u] == labels[v])
    outer = [(labels[u], labels[v]) for u, v in graph.edges if labels[u] != labels[v]]
    k, all_pairs = len(sizes), sum(a * b for a, b in combinations(sizes.values(), 2))
    length = log_ways(len(graph) - 1, k - 1) + log_ways(k + inner.total() - 1, k - 1)
    length += math.log(edges + 1) * (k > 1) - log_orders(len(outer))
    # With equal sizes, each share is the publication's 1 / C(k, 2).
    length -= sum(math.log(sizes[a] * sizes[b] / all_pairs) for a, b in outer)
    for label, size in sizes.items():
        volume = sum(degree for node, degree in graph.degree if labels[node] == label)
        length += log_orders(volume) - log_orders(inner[label]) - inner[label] * math.log(2)
        length += log_ways(size + volume - 1, volume) - log_orders(size)
    return length


@pytest.mark.parametrize("sizes", [(20, 20), (20, 20, 20), (12, 20, 31)])
def test_a_p_value_is_the_description_length_that_joining_would_add(sizes):
    graph = nx.random_partition_graph(sizes, 0.7, 0.05, seed=0)
    labels = dict(graph.nodes(data="block"))
    found = cg.distinct(graph, labels)
    assert found.clusters == len(sizes)
    for a, b in combinations(range(len(sizes)), 2):
        joined = {node: a if label == b else label for node, label in labels.items()}
        saved = description_length(graph, joined) - description_length(graph, labels)
        assert math.log(found.p_values[a, b]) == pytest.approx(-saved)


RANDOM = {
    "in pieces": lambda rng: nx.gnm_random_graph(200, 120, 0),
    "dense": lambda rng: nx.gnp_random_graph(60, 0.5, 0),
    "with hubs": lambda rng: nx.barabasi_albert_graph(200, 2, 0),
    "directed": lambda rng: nx.gnm_random_graph(150, 600, 0, directed=True),
    "bipartite": lambda rng: nx.bipartite.random_graph(60, 120, 0.05, 0),
    "heavy weights": lambda rng: weighted(
        nx.gnm_random_graph(200, 800, 0), lambda: rng.lognormal(0, 2)
    ),
    "no edges": lambda rng: nx.empty_graph(10),
}


@pytest.mark.parametrize("kind", RANDOM)
def test_a_random_graph_is_one_community(kind):
    graph = RANDOM[kind](np.random.default_rng(0))
    assert cg.distinct(graph, louvain(graph)).clusters == 1


@pytest.mark.parametrize("columns", [2, 10])
def test_the_neighbours_of_one_cloud_are_one_community(columns):
    graph = neighbours_of(np.random.default_rng(0).normal(size=(400, columns)))
    found = cg.distinct(graph, louvain(graph))
    assert found.clusters == 1 < len(found.given)
    assert [note.code for note in found.notes] == ["graph_of_neighbours"]


@pytest.mark.parametrize("mislabelled", [0, 40])
def test_the_neighbours_of_two_clouds_are_two_communities(mislabelled):
    truth = np.arange(400) % 2
    graph = neighbours_of(np.random.default_rng(0).normal(size=(400, 8)) + 2 * truth[:, None])
    if mislabelled:
        assert cg.distinct(graph, truth ^ (np.arange(400) < mislabelled)).clusters == 2
    else:
        found = cg.distinct(graph, louvain(graph, 2))
        assert found.clusters == 2 < len(found.given)
        assert cg.ari(truth, found.labels) > 0.9


def test_a_ring_keeps_its_thirty_cliques():
    graph = nx.ring_of_cliques(30, 5)
    assert cg.distinct(graph, blocks_of(graph, 5)).clusters == 30


def test_dense_communities_are_kept_although_their_links_close_many_triangles():
    graph = nx.planted_partition_graph(3, 50, 0.7, 0.3, seed=0)
    found = cg.distinct(graph, blocks_of(graph, 25))
    assert sorted(map(sorted, found.groups)) == [[0, 1], [2, 3], [4, 5]]
    assert not found.notes


def test_small_communities_are_kept_beside_large_ones():
    graph = nx.random_partition_graph([18] * 6 + [100] * 3, 0.5, 0.04, seed=0)
    assert cg.distinct(graph, dict(graph.nodes(data="block"))).clusters == 9


def test_communities_within_communities_are_kept():
    chances = 0.01 + np.kron(np.eye(2), np.full((4, 4), 0.1)) + 0.4 * np.eye(8)
    graph = nx.stochastic_block_model([30] * 8, chances, seed=0)
    found = cg.distinct(graph, blocks_of(graph, 30))
    assert found.clusters == 8
    assert max(found.p_values.values()) < 0.05


def test_a_few_heavy_edges_hide_no_communities():
    rng = np.random.default_rng(0)
    graph = weighted(nx.planted_partition_graph(4, 40, 0.4, 0.02, seed=0), lambda: rng.pareto(1))
    assert cg.distinct(graph, blocks_of(graph, 40)).clusters == 4


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_weights_alone_show_communities_in_any_unit(unit):
    truth = np.arange(60) // 20
    weights = np.where(truth[:, None] == truth, 0.9, 0.1) * unit
    assert cg.distinct(cg.Graph(weights), np.arange(60) // 10).clusters == 3


def test_a_graph_may_have_more_communities_than_points_may_have_clusters():
    truth = np.arange(9600) // 8
    members = csr_array((np.ones(9600), (np.arange(9600), truth)))
    assert cg.distinct(cg.Graph(members @ members.T), truth).clusters == 1200


def test_withheld_nodes_are_left_out_and_keep_their_label():
    graph = nx.planted_partition_graph(2, 40, 0.5, 0.02, seed=0)
    labels = np.where(np.arange(80) % 10, np.arange(80) // 40, -1)
    found = cg.distinct(graph, labels)
    assert found.clusters == 2
    assert found.labels.tolist() == labels.tolist()
