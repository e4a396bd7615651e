"""The shapes, rules and limits of input in memory hold in Dask and on a device too."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from elsewhere import Scalar, in_dask, on_device
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, silhouette_samples, silhouette_score

import clustergauge as cg

anywhere = pytest.mark.parametrize("put", [in_dask, on_device])

TRUTH, PRED = np.arange(12) // 4, np.array([0, 0, 0, -1, 1, 1, 1, 2, 2, -1, 2, 2])
X = np.random.default_rng(0).normal(size=(12, 2)) + 2 * TRUTH[:, None]
KEPT = PRED >= 0


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@anywhere
@pytest.mark.parametrize("shape", [(-1, 1), (1, -1), (-1, 1, 1)])
def test_a_single_row_or_column_is_a_labeling(put, shape):
    pred = put(PRED.reshape(shape))
    assert cg.ari(put(TRUTH), pred) == pytest.approx(adjusted_rand_score(TRUTH, PRED))
    assert cg.silhouette(put(X), pred) == pytest.approx(silhouette_score(X, PRED))


def test_a_dask_frame_of_one_column_is_a_labeling():
    frame = dd.from_pandas(pd.DataFrame({"truth": TRUTH, "pred": PRED}), npartitions=2)
    assert cg.ari(frame[["truth"]], frame[["pred"]]) == adjusted_rand_score(TRUTH, PRED)
    with pytest.raises(cg.InputError, match="single column"):
        cg.ari(frame, frame)


def test_a_matrix_in_chunks_of_one_row_is_no_labeling():
    truth, pred = (da.from_array(np.eye(4)[labels], chunks=1) for labels in (TRUTH, PRED))
    with pytest.raises(cg.InputError, match=r"reshape\(-1\).*argmax\(1\)"):
        cg.ari(truth, pred)
    assert cg.ari(truth.argmax(1), pred.argmax(1)) == adjusted_rand_score(TRUTH, PRED)
    image = in_dask(PRED.reshape(4, 3))
    assert cg.ari(TRUTH, image.reshape(-1)) == adjusted_rand_score(TRUTH, PRED)


@anywhere
@pytest.mark.parametrize("scalar", [np.array, Scalar])
def test_noise_may_be_an_array_of_one_value(put, scalar):
    found = cg.ari(put(TRUTH), put(PRED), noise=scalar(-1), noise_as="drop")
    assert found == pytest.approx(adjusted_rand_score(TRUTH[KEPT], PRED[KEPT]))
    found = cg.silhouette(put(X), put(PRED), noise=scalar(-1), noise_as="drop")
    assert found == pytest.approx(silhouette_score(X[KEPT], PRED[KEPT]))


@anywhere
def test_penalized_noise_counts_as_a_silhouette_of_zero(put):
    weights = 1 + np.arange(12) % 3
    rows = np.repeat(np.flatnonzero(KEPT), weights[KEPT])
    expected = silhouette_samples(X[rows], PRED[rows]).sum() / weights.sum()
    options = {"noise": -1, "noise_as": "penalize", "weights": put(weights)}
    found = cg.assess(put(X), put(PRED), measures=["silhouette"], **options)
    assert found["silhouette"] == pytest.approx(expected)


@anywhere
def test_what_goes_by_id_is_refused(put):
    for function, first in (cg.ari, TRUTH), (cg.silhouette, X):
        with pytest.raises(cg.InputError) as refusal:
            function(put(first), dict(enumerate(PRED)))
        assert refusal.value.code == "needs_memory"
        with pytest.raises(cg.InputError):
            function(put(first), [{0, 1, 2}, set(range(3, 12))])


@anywhere
@pytest.mark.parametrize("rule", ["penalize", "singletons", "drop"])
def test_a_rule_for_unmatched_ids_changes_nothing_in_rows_that_go_by_position(put, rule):
    found = cg.ari(put(TRUTH), put(PRED), unmatched=rule)
    assert found == pytest.approx(adjusted_rand_score(TRUTH, PRED))
    found = cg.silhouette(put(X), put(PRED), unmatched=rule)
    assert found == pytest.approx(silhouette_score(X, PRED))


def test_degrees_under_haversine_are_refused_in_dask():
    with pytest.raises(cg.InputError, match="radians"):
        cg.silhouette(in_dask(X + 45), in_dask(PRED), metric="haversine")
    found = cg.silhouette(da.radians(in_dask(X + 45)), in_dask(PRED), metric="haversine")
    assert found == pytest.approx(silhouette_score(np.radians(X + 45), PRED, metric="haversine"))


def test_scales_must_be_given_in_dask_and_fit_the_points():
    weights = 1 + 5 * (np.arange(12) == 2)
    rows = np.repeat(np.arange(12), weights)
    given = {"X": in_dask(X), "labels": PRED, "weights": weights}
    with pytest.raises(cg.InputError, match="metric_options"):
        cg.silhouette(**given, metric="seuclidean")
    variances = {"V": X[rows].var(axis=0, ddof=1)}
    found = cg.silhouette(**given, metric="seuclidean", metric_options=variances)
    assert found == pytest.approx(silhouette_score(X[rows], PRED[rows], metric="seuclidean"))
    with pytest.raises(cg.InputError, match="shape"):
        cg.silhouette(**given, metric="mahalanobis", metric_options={"VI": np.eye(3)})


def test_minkowski_with_a_large_p_is_exact_in_dask():
    line = X[:, :1]  # where every p gives the same distances
    found = cg.silhouette(in_dask(line), PRED, metric="minkowski", metric_options={"p": 400})
    assert found == pytest.approx(silhouette_score(line, PRED), rel=1e-9)


@anywhere
@pytest.mark.parametrize("far", [10**9, 10**13])
def test_cosine_is_exact_far_from_the_origin(put, far):
    points = np.column_stack([np.round(20 * X), np.full(12, far)]).astype(np.int64)
    squares = cdist(points[:, :2], points[:, :2], "sqeuclidean")  # in proportion, this far out
    expected = silhouette_score(squares, PRED, metric="precomputed")
    assert cg.silhouette(put(points), PRED, metric="cosine") == pytest.approx(expected, rel=1e-9)
