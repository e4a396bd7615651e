"""Files that resemble a case of doubt: each is scored rightly, or refused for that cause."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score

X, BLOB = make_blobs(120, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
FRAME = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "cluster": BLOB})
RANDOM = np.random.default_rng(0).integers(8, size=120)
ASSESS = "assess a.csv a.csv:cluster"


def score(run, line, measure):
    return run(f"{line} --json --measures {measure}").json["scores"][measure]


@pytest.mark.parametrize("name", ["tenure", "Q1", "price_index", "key"])
def test_whole_measurements_are_features(run, name):
    FRAME.assign(**{name: RANDOM}).to_csv("a.csv", index=False)
    assert score(run, ASSESS, "silhouette") == pytest.approx(
        silhouette_score(np.c_[X, RANDOM], BLOB)
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("mine", KMeans(6, random_state=0).fit_predict(X)),
        ("group", RANDOM),
        ("subject", 1000 + np.arange(120) % 40),
    ],
)
def test_labels_and_repeated_ids_are_doubted_as_features(run, refusal, name, values):
    FRAME.assign(**{name: values}).to_csv("a.csv", index=False)
    refusal(ASSESS, "doubtful_feature")
    expected = pytest.approx(silhouette_score(X, BLOB))
    assert score(run, f"{ASSESS} --features x,y", "silhouette") == expected


def test_pandas_numbers_above_a_named_index_are_a_header(run):
    index = pd.Index([f"c{row}" for row in range(120)], name="barcode")
    pd.Series(BLOB, index).to_csv("t.csv")
    pd.Series(RANDOM, index).to_csv("p.csv")
    pd.DataFrame(X, index.rename("spot name")).to_csv("x.csv")
    expected = pytest.approx(adjusted_rand_score(BLOB, RANDOM))
    assert score(run, "compare t.csv p.csv --id barcode", "ari") == expected
    assert score(run, "compare t.csv:0 p.csv:0", "ari") == expected
    assert score(run, "assess x.csv t.csv:0", "silhouette") == pytest.approx(
        silhouette_score(X, BLOB)
    )


@pytest.mark.parametrize("names", [("Grade 1", "Grade 2", "None"), ("Europe", "Asia", "NA")])
def test_a_class_that_could_be_a_gap(refusal, names):
    pd.DataFrame({"t": np.array(names)[BLOB], "p": RANDOM}).to_csv("a.csv", index=False)
    refusal("compare a.csv:t a.csv:p", "class_like_gap")


@pytest.mark.parametrize(
    ("name", "marks"), [("status", ["accepted", "rejected", "accepted"]), ("same_id", [1, 0, 1])]
)
def test_a_verdict_beside_pairs(run, refusal, name, marks):
    pd.DataFrame({"id": [*"abcd"], "t": [0, 0, 1, 1]}).to_csv("t.csv", index=False)
    pd.DataFrame({"id1": [*"abc"], "id2": [*"bcd"], name: marks}).to_csv("e.csv", index=False)
    refusal("compare t.csv e.csv --id id --pairs id1,id2", "unused_number")
    assert score(run, f"compare t.csv e.csv:{name} --id id --threshold 1", "ari") == 1


def test_barcodes_as_r_spells_them_confirm_or_contradict_the_order(run, refusal):
    barcodes = pd.Series([f"A{row}C-1" for row in range(120)])
    pd.DataFrame({"barcode": barcodes, "t": BLOB}).to_csv("t.csv", index=False)
    other = pd.DataFrame({"cell": barcodes.str.replace("-", "."), "p": BLOB})
    other.to_csv("p.csv", index=False)
    assert score(run, "compare t.csv:t p.csv:p", "ari") == 1
    other[::-1].to_csv("p.csv", index=False)
    refusal("compare t.csv:t p.csv:p", "contradicted_order")


def test_text_in_folders_by_value_has_no_order(refusal):
    FRAME.to_csv("t.csv", index=False)
    for label, part in FRAME.groupby("cluster"):
        Path(f"parts/k={label}").mkdir(parents=True)
        part.to_csv(f"parts/k={label}/a.csv", index=False)
    refusal("compare t.csv:cluster 'parts/*/a.csv:cluster'", "contradicted_order")


def test_edges_from_one_where_the_last_node_has_none(run, refusal):
    graph = nx.relabel_nodes(nx.barbell_graph(4, 0), lambda node: node + 1)
    nx.write_edgelist(graph, "e.txt", data=False)
    pd.DataFrame({"id": range(9), "c": [2, *[0] * 4, *[1] * 4]}).to_csv("c.csv", index=False)
    refusal(line := "assess c.csv --graph e.txt --id id", "shifted_ids")
    expected = nx.community.modularity(graph, [{1, 2, 3, 4}, {5, 6, 7, 8}])
    assert score(run, f"{line} --as-given ids", "modularity") == pytest.approx(expected)


def test_an_adjacency_matrix_whose_nodes_look_like_twin_headings(run):
    graph = nx.relabel_nodes(nx.barbell_graph(3, 0), dict(enumerate("ABCDEF")))
    nx.to_pandas_adjacency(graph).to_csv("g.csv")
    pd.DataFrame({"id": [*"ABCDEF"], "c": [0, 0, 0, 1, 1, 1]}).to_csv("c.csv", index=False)
    assert score(run, "assess c.csv --graph g.csv --id id", "modularity") == pytest.approx(5 / 14)


def test_distances_whose_columns_are_in_another_order(refusal):
    np.save("d.npy", cdist(X, X)[:, ::-1])
    FRAME.to_csv("a.csv", index=False)
    refusal("assess d.npy a.csv:cluster", "distances_as_features")
