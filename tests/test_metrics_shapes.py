"""Shapes and places that scikit-learn's functions were not made for: a right score or a refusal."""

import anndata
import numpy as np
import pandas as pd
import pytest
from elsewhere import Scalar, in_dask, on_device
from sklearn import metrics as theirs

import clustergauge as cg
from clustergauge import metrics

pytestmark = pytest.mark.filterwarnings("error")

TRUTH, PRED = np.array([0, 0, 0, 1, 1, 1]), np.array([0, 0, 1, 1, 1, 1])
X = np.array([[0.0, 1], [1, 0], [2, 2], [6, 5], [7, 7], [5, 8]])
ARI = pytest.approx(theirs.adjusted_rand_score(TRUTH, PRED))
SILHOUETTE = pytest.approx(theirs.silhouette_score(X, PRED))


@pytest.mark.parametrize("scalar", [Scalar, np.array])
def test_scalars_count_by_value(scalar):
    truth, pred = list(map(scalar, TRUTH)), list(map(scalar, PRED))
    assert metrics.adjusted_rand_score(truth, pred) == ARI
    assert metrics.silhouette_score(X, pred) == SILHOUETTE
    assert metrics.contingency_matrix(truth, pred).tolist() == [[2, 1], [0, 3]]


@pytest.mark.parametrize(
    ("truth", "pred"),
    [
        (dict(enumerate(TRUTH)), dict(reversed(list(enumerate(PRED))))),
        ([{0, 1, 2}, {3, 4, 5}], [{0, 1}, {2, 3, 4, 5}]),
        (
            [frozenset({0, 1, 2}), frozenset({3, 4, 5})],
            [frozenset({0, 1}), frozenset({2, 3, 4, 5})],
        ),
        (TRUTH, [frozenset({0, 1}), frozenset({2, 3, 4, 5})]),
        (TRUTH, cg.Groups([[0, 1], [2, 3, 4, 5]])),
    ],
)
def test_what_goes_by_id_is_sent_to_the_functions_that_read_it(truth, pred):
    with pytest.raises(ValueError, match=r"clustergauge\.ari"):
        metrics.adjusted_rand_score(truth, pred)
    with pytest.raises(ValueError, match=r"clustergauge\.silhouette"):
        metrics.silhouette_score(X, pred)
    assert (cg.ari(truth, pred), cg.silhouette(X, pred)) == (ARI, SILHOUETTE)


def test_tuples_of_members_are_not_a_perfect_match():
    with pytest.raises(ValueError, match="Groups"):
        metrics.adjusted_rand_score([(0, 1, 2), (3, 4, 5)], [(0, 1), (2, 3, 4, 5)])


def test_a_series_of_groups_is_not_a_perfect_match():
    truth, pred = (pd.Series(map(frozenset, each)) for each in (["abc", "def"], ["ab", "cdef"]))
    with pytest.raises(ValueError, match="groups"):
        metrics.adjusted_rand_score(truth, pred)


def test_a_column_is_refused_as_in_scikit_learn():
    column = pd.DataFrame({"cluster": PRED})
    with pytest.raises(ValueError, match=r"np\.ravel"):
        metrics.adjusted_rand_score(TRUTH, column)
    assert metrics.adjusted_rand_score(TRUTH, np.ravel(column)) == ARI


def test_repeated_frozensets_are_labels():
    assert metrics.adjusted_rand_score([frozenset([label]) for label in TRUTH], PRED) == ARI


@pytest.mark.parametrize("cut", [3, 4])
@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_batches_are_told_to_concatenate(cut, shape):
    batches = np.split(PRED.reshape(shape), [cut])
    for function, first in (metrics.adjusted_rand_score, batches), (metrics.silhouette_score, X):
        with pytest.raises(ValueError, match="concatenate"):
            function(first, batches)
    assert metrics.adjusted_rand_score(TRUTH, np.concatenate(batches).ravel()) == ARI


def test_anndata_is_told_which_part_to_pass():
    data = anndata.AnnData(X)
    with pytest.raises(ValueError, match="obsm"):
        metrics.silhouette_score(data, PRED)
    with pytest.raises(ValueError, match=r"\.obs\["):
        metrics.adjusted_rand_score(TRUTH, data)


@pytest.mark.parametrize("put", [in_dask, on_device])
def test_input_elsewhere_is_fetched(put):
    assert metrics.adjusted_rand_score(put(TRUTH), put(PRED)) == ARI
    assert metrics.silhouette_score(put(X), put(PRED)) == SILHOUETTE
    assert metrics.silhouette_samples(put(X.astype(np.float32)), PRED).dtype == np.float32
    table = put(theirs.cluster.contingency_matrix(TRUTH, PRED))
    expected = theirs.mutual_info_score(TRUTH, PRED)
    assert metrics.mutual_info_score(None, None, contingency=table) == pytest.approx(expected)
    biclusters = put(np.eye(2, dtype=bool)), put(np.eye(2, dtype=bool))
    assert metrics.consensus_score(biclusters, biclusters) == 1


@pytest.mark.parametrize(
    "points", [theirs.pairwise_distances(X), X * [1, 1e6]], ids=["distances", "one wide feature"]
)
def test_points_that_are_only_suspicious_get_no_warning(points):
    for name in "silhouette_score", "davies_bouldin_score", "calinski_harabasz_score":
        found, expected = (getattr(each, name)(points, PRED) for each in (metrics, theirs))
        assert found == pytest.approx(expected)
