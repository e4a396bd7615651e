"""A formula for one row runs on every backend."""

import gc
import weakref

import dask
import numpy as np
import pipeline
import pytest
from elsewhere import in_dask, on_device
from scipy.spatial.distance import cdist

import clustergauge as cg

LABELS, WEIGHTS = np.arange(12) % 3, 1 + np.arange(12) // 5
X = np.random.default_rng(0).normal(size=(12, 2)) + LABELS[:, None]
MEMBERS = np.eye(3)[LABELS] * WEIGHTS[:, None]

everywhere = pytest.mark.parametrize("put", [np.array, in_dask, on_device])


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def clustering_of(points, metric="euclidean"):
    return pipeline.clustering_of(points, LABELS, WEIGHTS, metric, 1)


def ratio(nearness, own_sizes):
    return nearness.own / nearness.other / own_sizes


def expected_sums(to_clusters):
    own = to_clusters[np.arange(12), LABELS]
    return own / np.where(MEMBERS, np.inf, to_clusters).min(axis=1) @ MEMBERS


@everywhere
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
def test_a_formula_sees_each_rows_distances_to_clusters(put, metric):
    means = cdist(X, X, metric) @ MEMBERS / MEMBERS.sum(axis=0)
    found = clustering_of(put(X), metric).sum_by_cluster(ratio)
    assert found == pytest.approx(expected_sums(means))


@everywhere
def test_a_formula_sees_each_rows_distances_to_centroids(put):
    sizes = MEMBERS.sum(axis=0)
    distances = cdist(X, MEMBERS.T @ X / sizes[:, None])
    found = clustering_of(put(X)).sum_by_cluster(ratio, to="centroids")
    assert found == pytest.approx(expected_sums(distances) / sizes)


@pytest.mark.parametrize("put", [np.array, in_dask])
def test_a_new_formula_takes_no_second_pass_over_pairs(put):
    def metric(x, y):
        calls.append(1)
        return np.abs(x - y).sum()

    calls = []
    clustering = clustering_of(put(X), metric)
    assert clustering.profile.largest_diameter > 0
    assert calls
    calls.clear()
    clustering.sum_by_cluster(ratio)
    assert not calls


def test_a_released_clustering_keeps_its_results_but_not_the_points():
    points = X.copy()
    clustering, reference = clustering_of(points), weakref.ref(points)
    clustering.sum_by_cluster(ratio)
    clustering.release()
    del points
    gc.collect()
    assert reference() is None
    assert clustering.nearness()[0].own == pytest.approx((cdist(X, X) @ MEMBERS)[range(12), LABELS])
    with pytest.raises(cg.UndefinedMeasureError, match="does not keep"):
        clustering.nearness("centroids")
