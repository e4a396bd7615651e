import igraph as ig
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import clustergauge as cg

EDGES = [("d", "c", 3), ("c", "b", 1), ("b", "a", 2), ("a", "a", 1)]
G = nx.Graph()
G.add_weighted_edges_from(EDGES)
G.add_node("e")
A = nx.to_numpy_array(G, nodelist=[*"abcde"])
LABELS = dict(zip("abcde", [0, 0, 1, 1, 2], strict=True))
IN_ORDER = list(LABELS.values())
EXPECTED = pytest.approx(nx.community.modularity(G, ["ab", "cd", "e"]))
FRAME = pd.DataFrame(A, [*"abcde"], [*"abcde"])


@pytest.mark.parametrize(
    "form",
    [np.array, np.ndarray.tolist, np.float32, np.uint8, pd.DataFrame, np.ma.array]
    + [getattr(sparse, name) for name in ("csr_array", "csc_matrix", "coo_array", "dok_array")],
)
def test_any_kind_of_matrix_is_a_graph(form):
    assert cg.modularity(form(A), IN_ORDER) == EXPECTED


def test_repeated_sparse_entries_add_up_and_stay_as_they_were():
    rows, columns = np.tile(A.nonzero(), 2)
    halves = sparse.coo_array((np.uint8(80 * A[rows, columns]), (rows, columns)), shape=A.shape)
    assert cg.modularity(halves, IN_ORDER) == EXPECTED
    assert halves.nnz == len(rows)


def test_named_nodes_are_joined_with_the_labels_by_id():
    graphs = G, FRAME.iloc[::-1], FRAME.reset_index(drop=True), cg.Graph(A, ids=[*"abcde"])
    for graph in graphs:
        for labels in LABELS, pd.Series(LABELS)[::-1], cg.Groups([[*"ab"], [*"cd"]], ids=LABELS):
            assert cg.modularity(graph, labels) == EXPECTED
    with pytest.raises(cg.InputError, match="must be its row numbers"):
        cg.modularity(G, IN_ORDER)
    with pytest.raises(cg.InputError, match="lacks 1 of the 5 ids"):
        cg.modularity(G, [{*"ab"}, {*"cd"}])
    assert cg.modularity(G, [{*"ab"}, {*"cd"}], unmatched="singletons") == EXPECTED


def test_a_list_beside_nodes_that_are_out_of_order_is_refused():
    numbered = nx.relabel_nodes(G, dict(zip("abcde", range(5), strict=True)))
    with pytest.raises(cg.InputError, match=r"dict\(enumerate.*dict\(zip"):
        cg.modularity(numbered, IN_ORDER)
    assert cg.modularity(numbered, dict(enumerate(IN_ORDER))) == EXPECTED
    assert cg.modularity(numbered, dict(zip(numbered, [1, 1, 0, 0, 2], strict=True))) == EXPECTED
    assert cg.modularity(nx.from_numpy_array(A), pd.Series(IN_ORDER)[::-1]) == EXPECTED


def test_parallel_edges_add_up_and_any_attribute_can_be_the_weight():
    parallel = nx.MultiGraph([(u, v) for u, v, count in EDGES for _ in range(count)])
    parallel.add_node("e")
    assert cg.modularity(parallel, LABELS) == EXPECTED
    calls = nx.from_numpy_array(A, edge_attr="calls")
    for graph in calls, ig.Graph.from_networkx(calls):
        assert cg.modularity(cg.Graph(graph, weight="calls"), IN_ORDER) == EXPECTED
        assert cg.edge_coverage(cg.Graph(graph, weight=None), IN_ORDER) == 3 / 4
        with pytest.raises(cg.InputError, match="They have: 'calls'"):
            cg.Graph(graph, weight="cals")


@pytest.mark.parametrize("names", [[*"vwxyz"], [5, 4, 3, 2, 1]])
def test_igraphs_vertices_go_by_number_and_by_name(names):
    g = ig.Graph.from_networkx(nx.from_numpy_array(A))
    g.vs["name"] = names
    found, by_name = ig.VertexClustering(g, IN_ORDER), dict(zip(names, IN_ORDER, strict=True))
    for labels in found.membership, cg.Groups(found), by_name, pd.Series(by_name)[::-1]:
        assert cg.modularity(g, labels) == EXPECTED
    assert cg.rank({"a": cg.Groups(found), "b": by_name}, X=g)["a"].scores["modularity"] == EXPECTED
    assert cg.explain(X=g, labels=[0, 1, 1, 1, 2]).misplaced[0].id == names[0]


def test_names_that_could_be_vertex_numbers_are_refused_with_advice_that_works():
    g = ig.Graph.from_networkx(nx.from_numpy_array(A))
    g.vs["name"] = [4, 0, 3, 1, 2]
    by_name = dict(zip(g.vs["name"], IN_ORDER, strict=True))
    assert cg.modularity(g, by_name) == EXPECTED
    for labels in IN_ORDER, dict(enumerate(IN_ORDER)):
        with pytest.raises(cg.InputError, match="could go by either"):
            cg.modularity(g, labels)
    assert cg.modularity(cg.Graph(g, ids=range(g.vcount())), IN_ORDER) == EXPECTED
    assert cg.modularity(cg.Graph(g, ids=g.vs["name"]), by_name) == EXPECTED


def test_an_asymmetric_matrix_is_refused_but_rounding_is_not():
    upper = np.triu(A, 1) + np.diag(A.diagonal()) / 2
    for lopsided in upper, upper.T, sparse.csr_array(upper):
        with pytest.raises(cg.InputError, match="directed=True"):
            cg.Graph(lopsided)
    assert cg.modularity(upper + upper.T, IN_ORDER) == EXPECTED
    assert cg.modularity(A + 1e-14 * upper, IN_ORDER) == EXPECTED


@pytest.mark.parametrize(
    ("adjacency", "cause"),
    [
        (-FRAME, "from 'a' to 'a' is negative"),
        (nx.Graph([(0, 1, {"weight": -1})]), "negative"),
        (nx.Graph([(0, 1, {"weight": None})]), "missing"),
        (nx.Graph([(0, 1, {"weight": "heavy"})]), "real numbers"),
        (np.where(A == 3, np.nan, A), "missing"),
        (np.ma.masked_equal(A, 3), "missing"),
        (np.where(A == 3, np.inf, A), "infinite"),
        (A * 1e307, "too large"),
        (A * 1j, "real numbers"),
        ([(0, 1), (1, 2), (2, 0)], "list of edges"),
        ([[0, 1], [1]], "differ in length"),
        ("edges.txt", "it is a str"),
        (nx.Graph(), "no nodes"),
        (FRAME.rename(columns=str.upper), "same nodes"),
        (ig.Graph(2, vertex_attrs={"name": ["a", "a"]}), "Two nodes have the id 'a'"),
    ],
)
def test_what_is_no_graph_is_refused(adjacency, cause):
    with pytest.raises(cg.InputError, match=cause):
        cg.Graph(adjacency)


def test_a_graph_or_labels_in_dask_are_refused():
    da = pytest.importorskip("dask.array")
    for graph, labels in (da.from_array(A), IN_ORDER), (A, da.from_array(IN_ORDER)):
        with pytest.raises(cg.InputError, match="must be in memory"):
            cg.modularity(graph, labels)


def as_listed(edges, nodes, directed=False):
    nodes, (*ends, weights) = list(nodes), zip(*edges, strict=True)
    sources, targets = (np.array([*map(nodes.index, each)]) for each in ends)
    return cg.Graph._from_positions(sources, targets, weights, np.array(nodes, object), directed)


def test_an_edge_that_is_listed_in_both_directions_counts_once():
    listed = [*EDGES, ("c", "d", 3), ("a", "b", 2)]
    graph = as_listed(listed, LABELS)
    assert cg.modularity(graph, LABELS) == EXPECTED
    again = as_listed([*listed, EDGES[0]], LABELS)
    scores = cg.assess(again, LABELS)
    assert scores["modularity"] == EXPECTED
    assert scores.notes[0].startswith("1 of the edges listed repeat")
    with pytest.raises(cg.InputError, match="two weights, 1 and 2"):
        as_listed([(1, 2, 1), (2, 1, 2)], [1, 2])
    both = as_listed([(1, 2, 1), (2, 1, 2)], [1, 2], directed=True)
    assert cg.modularity(both, {1: 0, 2: 1}) == pytest.approx(-4 / 9)
