import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.merges import after_merges, components
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import AgglomerativeClustering, KMeans

import clustergauge as cg

X = np.random.default_rng(0).normal(size=(30, 2))


def partition(labels):
    return pd.factorize(np.asarray(labels))[0].tolist()


@given(st.integers(0, 2**32))
def test_a_cut_of_links_is_the_components_of_those_that_reach_the_threshold(path, seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(0, 90)
    left, right = rng.integers(0, 20, (2, count))
    scores = rng.choice([-np.inf, *range(20), np.inf], count)
    links = cg.Links(left, right, scores)
    for threshold in (-np.inf, 5, 12, 17.5, np.inf):
        cut = links.cut(threshold)
        expected = components(20, zip(left, right, scores, strict=True), threshold)
        assert list(cut) == sorted({*left, *right})
        assert list(cut.values()) == partition([expected[row] for row in cut])


@pytest.mark.parametrize("column", [list, iter, pd.Series, pl.Series, np.array])
@pytest.mark.parametrize("ids", [list("abcd"), [10**15, -3, 7, 0], [0.5, 1.5, 2.5, 3.5]])
def test_links_without_scores_are_a_labeling_on_either_side(column, ids):
    a, b, c, d = ids
    links, labels = cg.Links(column([a, b, c]), column([b, a, c])), {a: 0, b: 0, c: 1, d: 2}
    assert cg.ari(labels, links) == cg.ari(links, labels) == cg.ari(links, links.cut()) == 1
    assert cg.compare(labels, links).coverage == 1


def test_ids_may_be_tuples_or_of_mixed_types():
    links = cg.Links([("a", 1), 1], [("b", 1), "x"])
    assert cg.ari({("a", 1): 0, ("b", 1): 0, 1: 1, "x": 1, "1": 2}, links) == 1


def test_columns_of_pandas_meet_by_their_index():
    left, right = pd.Series([0, 2]), pd.Series([1, 3])
    cut = cg.Links(left, right, pd.Series([0.1, 0.9], index=[1, 0])).cut(0.5)
    assert dict(cut) == {0: 0, 1: 0, 2: 1, 3: 2}


def test_a_float32_score_reaches_the_threshold_that_it_was_written_as():
    assert dict(cg.Links([0], [1], np.float32([0.7])).cut(0.7)) == {0: 0, 1: 0}


def test_links_serve_the_other_verbs():
    links, truth = cg.Links([0, 2, 1], [1, 3, 2], [0.9, 0.8, 0.1]), [0, 0, 1, 1, 2]
    ranking = cg.rank({each: links.cut(each) for each in (0.1, 0.8, 0.9)}, truth=truth)
    assert ranking.best.name == 0.8
    assert cg.silhouette(X[:5], links.cut(0.8)) == cg.silhouette(X[:5], truth)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([0, 1], [1, 2], [0.5, np.nan]), "NaN in 1 of the pairs, the first at position 1"),
        (([0, 1], [1, 2], [0.5, None]), "missing or NaN"),
        (([0, 1], [1, 2], ["a", "b"]), "must all be numbers"),
        (([0, 1], [1, 2], [0.5]), "one number for each of the 2 pairs"),
        (([0, 1], [1]), "left has 2 ids but right has 1"),
        (([0, 1], [1, None]), "right lacks an id"),
        (("ab", "cd"), "one column"),
    ],
)
def test_faulty_links_are_refused(arguments, words):
    with pytest.raises(cg.InputError, match=words):
        cg.Links(*arguments)


@pytest.mark.parametrize("shape", [cg.Links([0], [1], [0.5]), cg.Tree([[0, 1, 1, 2]])])
@pytest.mark.parametrize(
    "use",
    [
        lambda shape: cg.ari([0, 0], shape),
        lambda shape: cg.compare(shape, [0, 0]),
        lambda shape: cg.compare([0, 0], shape, measures="ari"),
        lambda shape: cg.explain([0, 0], shape),
        lambda shape: cg.silhouette([[0], [1]], shape),
        lambda shape: cg.curve(shape, shape),
    ],
)
def test_many_cuts_in_place_of_one_lead_to_curve_or_to_a_cut(shape, use):
    with pytest.raises(cg.InputError, match=r"curve\(truth.*\.cut\("):
        use(shape)


@pytest.mark.parametrize("method", ["single", "ward", "centroid"])
def test_a_tree_is_cut_in_the_order_of_its_merges(path, method):
    matrix = linkage(X, method)
    for clusters, labels in cg.Tree(matrix).cuts(range(1, 31)).items():
        assert labels.tolist() == partition(after_merges(matrix, 30 - clusters))


def test_a_cut_by_height_is_scipys():
    matrix = linkage(X.round(), "complete")
    for height in (*matrix[:, 2], 0.5, 100):
        expected = partition(fcluster(matrix, height, "distance"))
        assert cg.Tree(matrix).cut(height=height).tolist() == expected


def test_a_height_that_the_merges_pass_twice_is_refused():
    tree = cg.Tree([[0, 1, 1, 2], [2, 3, 3, 2], [5, 6, 2, 4], [4, 7, 4, 5]])
    assert tree.cut(height=3.5).tolist() == tree.cut(2).tolist() == [0, 0, 0, 0, 1]
    for height in (2, 2.5, 3):
        with pytest.raises(cg.InputError, match="Cut by clusters"):
            tree.cut(height=height)


@pytest.mark.parametrize("distances", [False, True])
def test_a_fitted_model_is_cut_as_it_cuts_itself(distances):
    model = AgglomerativeClustering(4, compute_distances=distances).fit(X)
    assert cg.Tree(model).cut(4).tolist() == partition(model.labels_)


def test_rank_takes_the_cuts_of_a_tree():
    points = X + 20 * (np.arange(30) % 3)[:, None]
    assert cg.rank(cg.Tree(linkage(points, "ward")).cuts(range(2, 7)), X=points).best.name == 3


@pytest.mark.parametrize(
    ("tree", "words"),
    [
        ([[0, 1, 1]], "not 4 columns"),
        ([[0, 3, 1, 2], [1, 2, 2, 3]], "joins node 3"),
        ([[0, 0.5, 1, 2]], "joins node 0.5"),
        ([[0, np.nan, 1, 2]], "joins node nan"),
        ([[0, 1, 1, 2], [1, 2, 2, 2]], "node 1 more than once"),
        ([[0, 1, np.nan, 2]], "height nan"),
        ([[0, 1, -1, 2]], "height -1"),
        ([[0, 1, 1, 2], [2, 3, 2, 2]], "3 leaves under it"),
        ("tree", "no matrix"),
        (AgglomerativeClustering(), "after its fit"),
        (KMeans(), "holds no tree"),
    ],
)
def test_a_malformed_tree_is_refused(tree, words):
    with pytest.raises(cg.InputError, match=words):
        cg.Tree(tree)


def test_a_model_that_stopped_early_is_told_to_go_on():
    model = AgglomerativeClustering(5, connectivity=np.ones((30, 30)), compute_full_tree=False)
    with pytest.raises(cg.InputError, match="compute_full_tree=True"):
        cg.Tree(model.fit(X))
    assert len(cg.Tree(model.set_params(compute_full_tree=True).fit(X)).cut(2)) == 30


PAIRS = pd.MultiIndex.from_tuples([("a", "b"), ("b", "c")])
INDEXED_BY_PAIRS = {
    "index": PAIRS,
    "series": pd.Series([0.5, 0.5], PAIRS),
    "frame": pd.DataFrame({"name": [1, 0], "city": [1, 1]}, PAIRS),
}


@pytest.mark.parametrize("pairs", INDEXED_BY_PAIRS.values(), ids=INDEXED_BY_PAIRS)
@pytest.mark.parametrize(
    "form", [list, pd.Series, lambda values: pd.Series(values, PAIRS).iloc[::-1]]
)
def test_scores_and_verdicts_stay_with_their_pairs(pairs, form):
    links = cg.Links(pairs, scores=form([0.1, 0.9]))
    assert dict(links.cut(0.5)) == {"a": 0, "b": 1, "c": 1}
    labelled = cg.LabelledPairs(pairs, is_match=form([False, True]))
    assert cg.compare(labelled, {"a": 0, "b": 1, "c": 1})["pair_recall"] == 1


def test_scores_that_are_indexed_by_other_pairs_are_refused():
    scores = pd.Series([0.1, 0.9], pd.MultiIndex.from_tuples([("a", "b"), ("a", "c")]))
    with pytest.raises(cg.InputError) as refusal:
        cg.Links(PAIRS, scores=scores)
    assert refusal.value.code == "unmatched_id"


def test_a_masked_verdict_is_unclear():
    with pytest.raises(cg.InputError) as refusal:
        cg.LabelledPairs([1, 2], [2, 3], np.ma.array([True, False], mask=[False, True]))
    assert refusal.value.code == "unclear_verdict"


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (cg.Links, "sources", True),
        (cg.Links, "sources", {"A", "B"}),
        (cg.Links, "ids", 5),
        (cg.Links, "ids", pl.DataFrame({"id": [1, 2], "age": [30, 40]})),
        (cg.LabelledPairs, "is_match", True),
    ],
)
def test_an_argument_of_the_wrong_type_beside_pairs_is_named(kind, name, value):
    with pytest.raises(cg.InputError, match=f"^{name} must"):
        kind([1], [2], **{name: value})
