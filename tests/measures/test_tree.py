import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import merges as reference
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import AgglomerativeClustering

import clustergauge as cg

X = np.random.default_rng(0).normal(size=(301, 5))
MATRIX = linkage(X, "average")
EXPECTED = pytest.approx(cophenet(MATRIX, pdist(X))[0], abs=1e-12)


@given(st.integers(0, 2**32))
def test_dendrogram_purity_is_its_definition(path, seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 16)
    matrix = reference.random_linkage(rng, n, rng.random(n - 1))
    truth = [0, *rng.choice([0, 1, 2, None], n - 1)]
    scores = cg.compare(truth, cg.Tree(matrix), missing="drop")
    expected = reference.dendrogram_purity(matrix, truth)
    assert dict(scores) == pytest.approx({"dendrogram_purity": expected}, nan_ok=True)


def test_a_leaf_of_weight_2_is_two_leaves_that_merge_first():
    copied = reference.dendrogram_purity([[0, 3], [4, 1], [5, 2]], "abaa")
    tree = cg.Tree([[0, 1, 1, 2], [3, 2, 2, 3]])
    assert cg.dendrogram_purity(list("aba"), tree, weights=[2, 1, 1]) == pytest.approx(copied)


@pytest.mark.parametrize("method", ["single", "ward", "centroid"])
@pytest.mark.parametrize(
    "metric", ["euclidean", "cityblock", "cosine", "correlation", "chebyshev", "mahalanobis"]
)
def test_cophenetic_correlation_is_scipys(path, method, metric):
    matrix = linkage(X, method)
    found = cg.cophenetic_correlation(X, cg.Tree(matrix), metric=metric)
    assert found == pytest.approx(cophenet(matrix, pdist(X, metric))[0], abs=1e-12)


def test_points_in_any_form_or_unit_give_the_same_correlation(path):
    tree = cg.Tree(MATRIX)
    for points in (csr_array(X), X * 1e200, X * 1e-200, pd.DataFrame(X)):
        assert cg.assess(points, tree)["cophenetic_correlation"] == EXPECTED
    for distances in (pdist(X), squareform(pdist(X))):
        assert cg.cophenetic_correlation(distances, tree, metric="precomputed") == EXPECTED
    assert cg.cophenetic_correlation(X, MATRIX * [1, 1, 1e300, 1]) == EXPECTED
    assert len({cg.cophenetic_correlation(X, tree, threads=count) for count in (1, 3)}) == 1


def test_a_function_serves_as_the_metric():
    matrix = linkage(X[:20])
    found = cg.cophenetic_correlation(X[:20], matrix, metric=lambda a, b: abs(a - b).max())
    assert found == pytest.approx(cophenet(matrix, pdist(X[:20], "chebyshev"))[0])


def test_gower_distances_take_columns_of_text():
    frame = pd.DataFrame({"size": X[:20, 0], "colour": list("ab") * 10})
    distances = pdist(X[:20, :1]) / np.ptp(X[:20, 0]) + pdist(np.arange(20)[:, None] % 2)
    matrix = linkage(distances, "average")
    found = cg.cophenetic_correlation(frame, matrix, metric="gower")
    assert found == pytest.approx(cophenet(matrix, distances)[0])


def test_rows_that_are_left_out_take_their_pairs_with_them(path):
    kept = np.arange(len(X)) % 7 > 0
    heights = squareform(squareform(cophenet(MATRIX))[kept][:, kept])
    found = cg.cophenetic_correlation(np.where(kept[:, None], X, np.nan), MATRIX, missing="drop")
    assert found == pytest.approx(np.corrcoef(heights, pdist(X[kept]))[0, 1])


@pytest.mark.parametrize(
    ("points", "matrix", "words"),
    [
        ([[0], [1]], [[0, 1, 1, 2]], "not all equal"),
        ([[0]], np.empty((0, 4)), "not all equal"),
        ([[0], [1], [3]], [[0, 1, 1, 2], [2, 3, np.inf, 3]], "finite"),
        (np.eye(3), [[0, 1, 1, 2], [2, 3, 2, 3]], "all distances are equal"),
        (np.zeros((3, 2)), [[0, 1, 1, 2], [2, 3, 2, 3]], "all distances are equal"),
    ],
)
def test_a_constant_has_no_correlation(path, points, matrix, words):
    with pytest.raises(cg.UndefinedMeasureError, match=words):
        cg.cophenetic_correlation(points, matrix)


def test_a_model_without_heights_is_told_to_keep_them():
    model = AgglomerativeClustering(linkage="average")
    with pytest.raises(cg.UndefinedMeasureError, match="compute_distances=True"):
        cg.cophenetic_correlation(X, model.fit(X))
    assert cg.cophenetic_correlation(X, model.set_params(compute_distances=True).fit(X)) == EXPECTED


def test_no_leaf_of_a_tree_is_noise():
    scores = cg.assess(X, cg.Tree(MATRIX), noise=3)
    assert (scores["cophenetic_correlation"], scores.n, scores.coverage) == (EXPECTED, len(X), 1)


def test_the_correlation_of_a_tree_takes_no_weights():
    assert "no weights" in cg.assess(X, cg.Tree(MATRIX), weights=np.ones(len(X))).notes[-1]


def test_rank_compares_whole_trees():
    matrices = {method: linkage(X, method) for method in ("single", "average", "ward")}
    ranking = cg.rank({name: cg.Tree(matrix) for name, matrix in matrices.items()}, X=X)
    assert ranking.best.name == max(matrices, key=lambda m: cophenet(matrices[m], pdist(X))[0])
    assert ranking["average"].scores["cophenetic_correlation"] == EXPECTED
