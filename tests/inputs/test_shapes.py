"""Clusterings as people hold them: each is scored right, or sent the right way."""

import warnings

import anndata
import array_api_strict as xp
import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

import clustergauge as cg

TRUTH, PRED = [0, 0, 0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1, 2, 1]
ARI = pytest.approx(adjusted_rand_score(TRUTH, PRED))
X = np.random.default_rng(0).normal(size=(8, 2)) + np.c_[TRUTH]
SILHOUETTE = pytest.approx(silhouette_score(X, PRED))
IDS = list("abcdefgh")


class Tensor:
    """Like PyTorch's, it hashes by identity."""

    def __init__(self, values):
        self.values = np.asarray(values)
        self.shape = self.values.shape

    def item(self):
        return self.values.item()

    def __array__(self, dtype=None, copy=None):
        return self.values


def members(labels, ids=range(8), kind=set):
    return [kind(i for i, x in zip(ids, labels, strict=True) if x == y) for y in set(labels)]


@pytest.mark.parametrize(
    "scalar",
    [Tensor, np.array, xp.asarray, pa.scalar, lambda x: Tensor([x]), lambda x: (Tensor(x), "a")],
)
def test_scalars_count_by_value_as_labels_and_as_noise(scalar):
    truth, pred = [*map(scalar, TRUTH)], [*map(scalar, PRED)]
    assert cg.ari(truth, pred) == ARI
    assert cg.ari(np.fromiter(truth, object), pd.Series(np.fromiter(pred, object))) == ARI
    kept = np.array(PRED) != 2
    expected = adjusted_rand_score(np.array(TRUTH)[kept], np.array(PRED)[kept])
    assert cg.ari(truth, pred, noise=scalar(2), noise_as="drop") == pytest.approx(expected)
    expected = adjusted_rand_score(TRUTH, np.where(kept, PRED, 10 + np.arange(len(PRED))))
    assert cg.ari(truth, pred, noise=scalar(2)) == pytest.approx(expected)


@pytest.mark.parametrize("gap", [Tensor(np.nan), pa.scalar(None, pa.int8()), np.ma.masked])
def test_a_scalar_that_holds_nothing_is_missing(gap):
    with pytest.raises(cg.InputError, match="1 missing label"):
        cg.ari([0, gap, 1], [0, 0, 1])


def test_tensors_as_ids_count_by_value():
    pred = {Tensor(row): label for row, label in enumerate(PRED)}
    assert cg.ari(TRUTH, pred) == ARI
    assert cg.ari(TRUTH, members(PRED, [*map(Tensor, range(8))])) == ARI
    with pytest.raises(cg.InputError, match="id 0 more than once"):
        cg.ari(TRUTH, pred | {Tensor(0): 1})


@pytest.mark.parametrize(
    "shaped",
    [
        lambda x: np.c_[x],
        lambda x: np.array([x]),
        lambda x: np.reshape(x, (1, -1, 1)),
        lambda x: np.ma.array([x]),
        lambda x: csr_array(np.c_[x]),
        lambda x: Tensor([x]),
        lambda x: [[label] for label in x],
        lambda x: [x],
        lambda x: [np.array(x)],
        lambda x: pd.DataFrame({"c": x}),
        lambda x: pd.DataFrame([x]),
        lambda x: pl.DataFrame({"c": x}),
        lambda x: pl.DataFrame([x], orient="row"),
        lambda x: pa.table({"c": x}),
    ],
)
def test_a_single_row_or_column_is_a_labeling(shaped):
    assert cg.ari(shaped(TRUTH), shaped(PRED)) == ARI
    assert cg.silhouette(X, shaped(PRED)) == SILHOUETTE


def test_a_column_of_a_frame_keeps_its_index():
    assert cg.ari(pd.Series(TRUTH, IDS), pd.DataFrame({"c": PRED}, IDS)[::-1]) == ARI


@pytest.mark.parametrize("kind", [set, frozenset])
@pytest.mark.parametrize("holder", [list, tuple, iter, lambda x: np.fromiter(x, object)])
def test_a_list_of_sets_is_a_list_of_groups(kind, holder):
    assert cg.ari(holder(members(TRUTH, IDS, kind)), holder(members(PRED, IDS, kind)[::-1])) == ARI
    assert cg.ari(TRUTH, holder(members(PRED, kind=kind))) == ARI
    assert cg.silhouette(X, holder(members(PRED, kind=kind))) == SILHOUETTE


def test_frozensets_are_labels_if_they_repeat_or_there_is_one_for_each_row():
    assert cg.ari([frozenset([x, "z"]) for x in TRUTH], PRED) == ARI
    sets = [frozenset("ab"), frozenset("bc"), frozenset("cd")]
    assert cg.purity([0, 0, 1], sets, as_given="labels") == 1


def test_communities_of_networkx_and_igraph():
    graph = nx.karate_club_graph()
    clubs = nx.get_node_attributes(graph, "club")
    found = nx.community.greedy_modularity_communities(graph)
    labels = [next(i for i, group in enumerate(found) if node in group) for node in graph]
    expected = pytest.approx(adjusted_rand_score(list(clubs.values()), labels))
    assert cg.ari(clubs, found) == expected
    assert cg.ari(clubs, set(found)) == expected
    clustering = igraph.VertexClustering(igraph.Graph(34), labels)
    assert cg.ari(clubs, clustering) == expected
    assert cg.ari(clubs, cg.Groups(clustering)) == expected
    with pytest.raises(cg.InputError, match="type is Graph"):
        cg.ari(labels, graph)


@pytest.mark.parametrize("kind", [list, tuple, lambda ids: np.array(list(ids))])
def test_other_collections_are_sent_to_groups(kind):
    truth, pred = members(TRUTH, kind=kind), members(PRED, kind=kind)
    with pytest.raises(cg.InputError, match="Groups"):
        cg.ari(truth, pred)
    assert cg.ari(cg.Groups(truth), cg.Groups(pred)) == ARI


@pytest.mark.parametrize("kind", [list, set, tuple, frozenset])
def test_a_dict_of_members_is_sent_to_groups_which_keep_their_names(kind):
    named = dict(zip("xyz", members(PRED, kind=kind), strict=True))
    with pytest.raises(cg.InputError, match="Groups"):
        cg.ari(named, named)
    assert cg.ari(TRUTH, cg.Groups(named)) == cg.ari(TRUTH, cg.Groups(pd.Series(named))) == ARI
    assert cg.Contingency.from_labels(TRUTH, cg.Groups(named)).clusters.tolist() == list("xyz")


def test_one_list_without_repeats_may_be_a_group_or_a_row():
    with pytest.raises(cg.InputError, match="Groups"):
        cg.ari(TRUTH, [list(range(8))])


def test_a_row_of_ids_in_no_group_is_alone():
    pred = cg.Groups([[0, 1, 2], [], [3, 4, 4]], ids=range(8))
    expected = adjusted_rand_score(TRUTH, [0, 0, 0, 1, 1, 2, 3, 4])
    assert cg.ari(TRUTH, pred) == pytest.approx(expected)


def test_overlapping_groups_are_no_partition():
    with pytest.raises(cg.InputError, match=r"overlap.*'c'.*omega"):
        cg.ari([set("abc"), set("cd")], [set("ab"), set("cd")])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([PRED], "one is a int"),
        ([["ab", "cd"]], "one is a str"),
        ([{"a": 0}], "needs no Groups"),
        ([[[0, None]]], "missing id"),
        ([[[[0, 1], [2, 3]]]], "hashable"),
        ([[[0, 9]], range(3)], "9, which ids lacks"),
        ([[[0]], [0, 1, 1]], "1 more than once"),
        ([[[0]], 3], "list every row"),
    ],
)
def test_what_is_no_set_of_groups_is_refused(arguments, cause):
    with pytest.raises(cg.InputError, match=cause):
        cg.Groups(*arguments)


ONE_HOT = np.eye(3, dtype=int)[PRED]
ADVICE = {
    "image": (np.reshape(PRED, (2, 4)), ".ravel()", np.ravel),
    "float volume": (np.reshape(PRED, (2, 2, 2)) * 1.0, ".ravel()", np.ravel),
    "columns": (np.c_[PRED, TRUTH], "[:, 0]", lambda x: x[:, 0]),
    "one-hot": (ONE_HOT, "argmax(axis=1)", lambda x: x.argmax(axis=1)),
    "sparse one-hot": (csr_array(ONE_HOT), "argmax(axis=1)", lambda x: x.argmax(axis=1)),
    "nested one-hot": (ONE_HOT.tolist(), "np.argmax(..., axis=1)", lambda x: np.argmax(x, axis=1)),
    "dummies": (pd.get_dummies(PRED), "idxmax(axis=1)", lambda x: x.idxmax(axis=1)),
    "transposed": (ONE_HOT.T * 0.7 + 0.1, "argmax(axis=0)", lambda x: x.argmax(axis=0)),
    "logits": (ONE_HOT - 0.3, "argmax(-1)", lambda x: x.argmax(-1)),
    "batches": ([Tensor(PRED[:7]), Tensor(PRED[7:])], "np.concatenate", np.concatenate),
    "array batches": (np.split(np.array(PRED), 2), "np.concatenate", np.concatenate),
    "frame": (pd.DataFrame({"id": IDS, "c": PRED}), "the one column", lambda x: x["c"]),
    "lazy frame": (pl.LazyFrame({"c": PRED}), ".collect()", lambda x: x.collect()["c"]),
    "model": (KMeans(3, n_init=1).fit(np.c_[PRED]), ".labels_", lambda x: x.labels_),
    "anndata": (
        anndata.AnnData(obs=pd.DataFrame({"leiden": PRED}, IDS)),
        'obs["leiden"]',
        lambda x: x.obs["leiden"],
    ),
}


@pytest.mark.parametrize("shape", ADVICE)
def test_following_the_advice_gives_the_right_score(shape):
    value, advice, follow = ADVICE[shape]
    with pytest.raises(cg.InputError) as refusal:
        cg.ari(TRUTH, value)
    assert advice in str(refusal.value)
    assert ("argmax" in str(refusal.value)) == ("argmax" in advice)
    assert cg.ari(TRUTH, follow(value)) == ARI


def test_a_mask_that_could_be_one_hot_is_told_both_ways():
    with pytest.raises(cg.InputError, match=r"argmax.*ravel"):
        cg.ari(TRUTH, np.array([[0, 0, 0, 0], [1, 1, 1, 1]]))


@pytest.mark.parametrize(
    "wrap", [lambda x: x, lambda x: pd.Series(pd.arrays.ArrowExtensionArray(x))]
)
def test_nulls_in_arrow_dictionaries_are_missing(wrap):
    chunks = [
        pa.DictionaryArray.from_arrays([0, 1, None, 2], ["a", None, "b"]),
        pa.DictionaryArray.from_arrays([1, 2, 0], [None, "b", "a"]),
    ]
    table = cg.Contingency.from_labels(wrap(pa.chunked_array(chunks)), [0] * 7, missing="drop")
    assert (table.classes.tolist(), table.class_sizes.tolist()) == (["a", "b"], [2, 2])
    assert table.left_out == {"missing": 3}


@pytest.mark.parametrize("labels", [np.arange(200.0), [1.1, 1.2, 2.1, 2.2, 3.0] * 40, IDS * 25])
def test_ordinary_labels_raise_no_doubt(labels):
    with warnings.catch_warnings(action="error"):
        assert cg.ari(labels, labels) == 1
