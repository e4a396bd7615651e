"""Input that looks like something else is refused, and each way out gives the right answer."""

import dask.array as da
import igraph as ig
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.neighbors import kneighbors_graph

import clustergauge as cg

approx = pytest.approx
X, LABELS = datasets.make_blobs(90, centers=[[0, 0], [5, 0], [0, 5]], random_state=2)
OTHER = np.where(np.arange(90) % 7, LABELS, 0)
D = cdist(X, X)
SILHOUETTE, ARI = approx(silhouette_score(X, LABELS)), approx(adjusted_rand_score(LABELS, OTHER))
FRAME = pd.DataFrame(X, columns=["x", "y"])


def refusal(call, *inputs, **options):
    with pytest.raises(cg.InputError) as caught:
        call(*inputs, **options)
    return caught.value


MEASURED = np.arange(90) // 2 + 0.25
VERBS_OF_LABELS = {
    "function": lambda labels, **options: cg.ari(LABELS, labels, **options),
    "compare": lambda labels, **options: cg.compare(labels, LABELS, **options)["ari"],
    "rank": lambda labels, **options: cg.rank({"a": labels}, truth=LABELS, **options)["a"].scores[
        "ari"
    ],
    "table": lambda labels, **options: cg.ari(
        cg.Contingency.from_labels(LABELS, labels, **options)
    ),
    "dask": lambda labels, **options: cg.ari(LABELS, da.from_array(labels, 7), **options),
}


@pytest.mark.parametrize("verb", VERBS_OF_LABELS.values(), ids=VERBS_OF_LABELS)
@pytest.mark.parametrize("labels", [MEASURED, MEASURED.astype(str)], ids=["floats", "text"])
def test_measurements_are_no_labels(verb, labels):
    assert refusal(verb, labels).code == "measurements_as_labels"
    expected = adjusted_rand_score(LABELS, labels.astype(str))
    assert verb(labels, as_given="labels") == approx(expected)


def test_a_short_block_of_a_few_fractional_labels_is_not_judged_alone():
    labels = np.arange(90) % 5 + 0.5
    expected = adjusted_rand_score(LABELS, labels.astype(str))
    assert cg.ari(LABELS, da.from_array(labels, 5)) == approx(expected)
    found = cg.silhouette(da.from_array(X, (5, 2)), labels)
    assert found == approx(silhouette_score(X, labels.astype(str)))


def test_a_number_beside_its_text():
    mixed = [label if row % 2 else str(label) for row, label in enumerate(OTHER.tolist())]
    assert refusal(cg.ari, LABELS, mixed).code == "respelled_labels"
    assert cg.ari(LABELS, [str(label) for label in mixed]) == ARI
    apart = adjusted_rand_score(LABELS, [repr(label) for label in mixed])
    assert cg.ari(LABELS, mixed, as_given="labels") == approx(apart)
    assert cg.ari(LABELS, [label or "none" for label in OTHER.tolist()]) == ARI


def test_a_different_tuple_in_every_row():
    pairs = list(enumerate(OTHER))
    assert refusal(cg.ari, LABELS, pairs).code == "collections_as_labels"
    assert cg.ari(LABELS, dict(pairs)) == ARI
    assert cg.ari(LABELS, pairs, as_given="labels") == 0
    gold, found = (pd.MultiIndex.from_tuples(each) for each in (["ab", "cd"], ["ab", "de"]))
    assert "Links(*zip(*pairs))" in str(refusal(cg.pair_recall, [("a", 1), ("b", 2)], [0, 0]))
    assert cg.pair_recall(gold, found) == 0.5
    links = [cg.Links(*zip(*each, strict=True)) for each in (gold, found)]
    assert cg.pair_recall(*links) == 0.5


def test_groups_with_scores_and_lists_of_duplicates_are_sent_on():
    truth = dict(zip("abcd", [0, 0, 1, 1], strict=True))
    found = [(("a", "b"), np.array([0.9, 0.9])), (("c", "d"), np.array([0.7, 0.6]))]
    for call in (lambda: cg.ari(truth, found), lambda: cg.Groups(found)):
        assert "Groups(ids for ids, scores in" in str(refusal(call))
    assert cg.ari(truth, cg.Groups(ids for ids, scores in found)) == 1
    assert "Links" in str(refusal(cg.ari, truth, {"a": ["b"], "b": ["a"], "c": ["d"], "d": ["c"]}))


RELATIONS = {
    "distances": D,
    "float32": np.float32(D),
    "frame": pd.DataFrame(D),
    "kernel": np.exp(-D),
    "adjacency": 1.0 * (D < 2) - np.eye(90),
    "neighbours": kneighbors_graph(X, 10, mode="distance"),
    "connectivities": sparse.csr_array(np.where(D < 1.5, np.exp(-D), 0) - np.eye(90)),
}


@pytest.mark.filterwarnings("ignore::clustergauge.InputWarning")
@pytest.mark.parametrize("matrix", RELATIONS.values(), ids=RELATIONS)
def test_relations_between_rows_are_no_features(matrix):
    for verb in (cg.silhouette, cg.assess, cg.silhouettes, cg.neighbor_purity):
        assert refusal(verb, matrix, LABELS).code == "distances_as_features"
    assert refusal(cg.rank, {"a": LABELS}, X=matrix).code == "distances_as_features"
    assert refusal(cg.Neighbors.find, matrix, 3).code == "distances_as_features"
    assert len(cg.Neighbors.find(matrix, 3, as_given="features")) == 90
    expected = approx(silhouette_score(matrix, LABELS), abs=1e-6)
    assert cg.silhouette(matrix, LABELS, as_given="features") == expected


def test_the_other_ways_out_for_a_square_matrix():
    assert cg.silhouette(D, LABELS, metric="precomputed") == SILHOUETTE
    weights = RELATIONS["connectivities"]
    groups = [np.flatnonzero(label == LABELS) for label in range(3)]
    expected = nx.community.modularity(nx.from_scipy_sparse_array(weights), groups)
    assert cg.assess(cg.Graph(weights), LABELS)["modularity"] == approx(expected)


@pytest.mark.parametrize(
    "points",
    [
        np.random.default_rng(0).random((90, 90)),
        np.random.default_rng(0).poisson(0.5, (90, 90)),
        sparse.random(90, 90, density=0.02, random_state=0).toarray(),
        np.eye(90),
    ],
)
def test_square_features_are_features(points):
    assert cg.silhouette(points, LABELS) == approx(silhouette_score(points, LABELS))


@pytest.mark.filterwarnings("ignore::clustergauge.InputWarning")
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patient", 1000 + np.arange(90)[::-1]),
        ("customer_id", np.arange(90) ** 3),
        ("cluster", OTHER),
        ("k10", np.arange(90) % 10),
    ],
)
def test_ids_and_labels_in_a_frame_are_no_features(library, name, values):
    frame = library({"x": X[:, 0], "y": X[:, 1], name: values})
    assert refusal(cg.silhouette, frame, LABELS).code == "doubtful_feature"
    assert cg.silhouette(frame[["x", "y"]], LABELS) == SILHOUETTE
    expected = silhouette_score(np.c_[X, values], LABELS)
    assert cg.silhouette(frame, LABELS, as_given="features") == approx(expected)


def test_the_labels_own_column_is_no_feature():
    frame = FRAME.assign(mine=LABELS)
    assert refusal(cg.assess, frame, frame["mine"]).code == "doubtful_feature"


def test_whole_measurements_in_a_frame_are_features():
    frame = FRAME.assign(children=np.arange(90) % 4, smoker=np.arange(90) % 2, age=20 + OTHER)
    assert cg.silhouette(frame, LABELS) == approx(silhouette_score(frame, LABELS))


def test_numbers_held_as_text_under_gower():
    text = (FRAME.round(1) + 0).astype(str)  # without -0.0
    assert refusal(cg.silhouette, text, LABELS, metric="gower").code == "numbers_as_text"
    amounts = FRAME.round(1).to_numpy()
    expected = silhouette_score(amounts / np.ptp(amounts, axis=0), LABELS, metric="manhattan")
    assert cg.silhouette(text.astype(float), LABELS, metric="gower") == approx(expected)
    expected = silhouette_score(amounts, LABELS, metric="hamming")
    assert cg.silhouette(text, LABELS, metric="gower", as_given="features") == approx(expected)


def test_integers_that_no_shift_can_save():
    points, labels = [[0], [1], [2**60], [2**60 + 1], [2**60 + 5]], [0, 0, 1, 1, 1]
    assert refusal(cg.silhouette, points, labels).code == "rounded_integers"
    assert cg.silhouette(points, labels, as_given="features") == approx(1)
    far_apart = np.random.default_rng(0).integers(10**18, 2 * 10**18, (90, 2))
    assert cg.silhouette(far_apart, LABELS) == approx(silhouette_score(far_apart / 1e18, LABELS))


def test_as_given_takes_known_words():
    assert refusal(cg.ari, LABELS, OTHER, as_given="label").code == "bad_option"
    assert cg.ari(LABELS, OTHER, as_given=["labels", "features"]) == ARI


def test_scores_that_are_named_like_distances():
    pairs = pd.DataFrame({"l": [0, 2, 1], "r": [1, 3, 2], "distance": [0.1, 0.2, 0.9]})
    left, right, distance = (pairs[name] for name in pairs)
    assert refusal(cg.Links, left, right, distance).code == "distances_as_scores"
    assert cg.ari(list("aabb"), cg.Links(left, right, -distance).cut(-0.5)) == 1
    assert cg.ari(list("abbc"), cg.Links(left, right, np.asarray(distance)).cut(0.5)) == 1


def test_matlabs_linkage_is_named_and_a_height_may_round_below_zero():
    merges = hierarchy.linkage(X, "ward")
    matlab = hierarchy.to_mlab_linkage(merges)
    assert "from_mlab_linkage" in str(refusal(cg.Tree, matlab))
    converted = hierarchy.from_mlab_linkage(matlab)
    converted[0, 2] = -1e-16
    assert cg.ari(hierarchy.fcluster(merges, 3, "maxclust"), cg.Tree(converted).cut(3)) == 1


EDGES = [(3, 0, 4), (0, 5, 2), (5, 3, 4), (5, 1, 1), (1, 2, 5), (2, 4, 3), (4, 1, 5)]
SIDES = {0: "a", 3: "a", 5: "a", 1: "b", 2: "b", 4: "b"}
PLAIN = nx.Graph([edge[:2] for edge in EDGES])
UNWEIGHTED = approx(nx.community.modularity(PLAIN, [{0, 3, 5}, {1, 2, 4}]))


@pytest.mark.parametrize("convert", [nx.Graph, ig.Graph.from_networkx])
@pytest.mark.parametrize("name", ["Weight", "count"])
def test_numbers_on_edges_are_not_passed_over(convert, name):
    graph = nx.empty_graph(6)
    graph.add_weighted_edges_from(EDGES, name)
    expected = nx.community.modularity(graph, [{0, 3, 5}, {1, 2, 4}], name)
    assert refusal(cg.modularity, convert(graph), SIDES).code == "unused_number"
    assert cg.modularity(cg.Graph(convert(graph), weight=name), SIDES) == approx(expected)
    assert cg.modularity(cg.Graph(convert(graph), weight=None), SIDES) == UNWEIGHTED


def test_words_and_ids_on_edges_are_beside_the_point():
    graph = nx.Graph((a, b, {"kind": f"k{w}", "id": 10 * a + b}) for a, b, w in EDGES)
    assert cg.modularity(graph, SIDES) == UNWEIGHTED


@pytest.mark.parametrize("name", [int, "node {}".format])
@pytest.mark.parametrize(
    "convert", [ig.Graph.from_networkx, lambda graph: ig.Graph.TupleList(graph.edges)]
)
@pytest.mark.parametrize("wrap", [lambda found: found, cg.Groups])
def test_an_igraph_clustering_meets_other_inputs_by_its_vertices_names(name, convert, wrap):
    named = nx.relabel_nodes(PLAIN, name)
    graph, truth = convert(named), {name(node): side for node, side in SIDES.items()}
    found = wrap(graph.community_fastgreedy().as_clustering(2))
    assert cg.ari(truth, found) == 1
    assert cg.modularity(graph, found) == UNWEIGHTED
    assert cg.modularity(named, found) == UNWEIGHTED
    if name is not int:
        assert cg.ari([truth[node] for node in graph.vs[graph.vs.attributes()[0]]], found) == 1
    backwards = ig.Graph.TupleList([*named.edges][::-1]).community_fastgreedy()
    assert cg.ari(found, wrap(backwards.as_clustering(2))) == 1
    assert "as_clustering" in str(refusal(cg.ari, truth, backwards))


def test_a_default_index_beside_vertices_with_numbers_for_names_is_a_doubt():
    graph = ig.Graph.TupleList(PLAIN.edges)
    found = graph.community_fastgreedy().as_clustering(2)
    by_vertex = pd.Series([SIDES[node] for node in graph.vs["name"]])
    for truth in (by_vertex, by_vertex.tolist()):
        assert refusal(cg.ari, truth, found).code == "nodes_out_of_order"
    assert cg.ari(by_vertex, found.membership) == 1
    by_name = pd.Series([SIDES[node] for node in range(6)])
    assert cg.ari(by_name, dict(zip(graph.vs["name"], found.membership, strict=True))) == 1


@pytest.mark.parametrize(
    "find",
    [
        nx.community.greedy_modularity_communities,
        lambda graph: next(nx.community.girvan_newman(graph)),
        lambda graph: nx.community.k_clique_communities(graph, 3),
        lambda graph: nx.community.louvain_communities(graph, seed=0),
        lambda graph: graph.nodes(data="side"),
    ],
)
def test_what_networkx_returns_is_taken_as_it_is(find):
    graph = PLAIN.copy()
    nx.set_node_attributes(graph, SIDES, "side")
    assert cg.modularity(graph, find(graph)) == UNWEIGHTED
    assert cg.ari(SIDES, find(graph)) == 1


def test_clean_input_gets_no_note():
    assert not cg.compare(LABELS, OTHER).notes
    assert not cg.compare(LABELS[:6], OTHER[:6]).notes
    assert not cg.assess(FRAME, LABELS).notes


def test_bands_of_a_feature_are_labels_and_the_feature_is_not():
    table = pd.DataFrame({"age": [20, 23, 29, 61, 64, 70], "height": [1.7, 1.6, 1.8] * 2})
    bands = table.age // 50
    assert cg.silhouette(table, bands) == pytest.approx(silhouette_score(table, bands))
