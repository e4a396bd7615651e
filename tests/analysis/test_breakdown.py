"""Values by row and by cluster."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from elsewhere import in_dask, on_device
from reference.density import dbcv
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_samples

import clustergauge as cg

RNG = np.random.default_rng(0)
TRUTH, PRED = RNG.integers(3, size=40), RNG.integers(-1, 4, size=40)
X = RNG.normal(2 * np.eye(3)[TRUTH])
OF_ROWS = ["bcubed_precision", "bcubed_recall", "bcubed_f1", "element_centric"]


def by_definition(truth, pred, weights):
    same_class, same_cluster = (labels[:, None] == labels for labels in (truth, pred))
    both, a, b = (
        pairs @ weights for pairs in (same_class & same_cluster, same_class, same_cluster)
    )
    return dict(
        zip(OF_ROWS, [both / b, both / a, 2 * both / (a + b), both / np.maximum(a, b)], strict=True)
    )


@pytest.mark.parametrize("noise_as", ["drop", "singletons", "cluster"])
@pytest.mark.parametrize("weights", [None, RNG.random(40)])
def test_each_row_gets_its_value_in_input_order(noise_as, weights, path):
    scores = cg.compare(TRUTH, PRED, measures="all", noise=-1, noise_as=noise_as, weights=weights)
    kept = (PRED != -1) | (noise_as != "drop")
    pred = np.where((PRED == -1) & (noise_as == "singletons"), np.arange(40) + 9, PRED)
    amounts = np.ones(40) if weights is None else weights
    assert list(scores.by_row) == OF_ROWS
    for name, expected in by_definition(TRUTH[kept], pred[kept], amounts[kept]).items():
        assert scores.by_row[name][kept] == pytest.approx(expected)
        assert np.isnan(scores.by_row[name][~kept]).all()
        if name != "bcubed_f1":
            means = {
                k: np.average(expected, weights=amounts[kept] * (PRED[kept] == k))
                for k in set(PRED[kept])
            }
            assert scores.by_cluster[name] == pytest.approx(means)


@pytest.mark.parametrize(("noise_as", "of_noise"), [("penalize", 0), ("drop", np.nan)])
def test_silhouettes_go_into_frames_with_the_index_of_the_points(noise_as, of_noise):
    points = pd.DataFrame(X, pd.Index([f"c{i}" for i in range(40)], name="cell"))
    labels = pd.Series(PRED, points.index)[:2:-1]
    scores = cg.assess(points, labels, noise_as=noise_as, unmatched="drop")
    kept = (PRED != -1) & (np.arange(40) > 2)
    expected = pd.Series(silhouette_samples(X[kept], PRED[kept]), points.index[kept])
    frame = scores.by_row.to_frame(backend="pandas")
    by_row = expected.reindex(points.index[3:], fill_value=of_noise).reindex(points.index)
    pd.testing.assert_series_equal(frame["silhouette"], by_row, check_names=False)
    assert frame.index.name == "cell"
    assert scores.by_row.to_frame(backend="polars")["id"].to_list() == list(points.index)
    clusters = scores.by_cluster.to_frame(backend="pandas")["silhouette"]
    assert clusters.to_dict() == pytest.approx(expected.groupby(PRED[kept]).mean().to_dict())


def test_a_table_has_values_by_cluster_alone():
    scores = cg.compare(cg.Contingency([[3, 1], [1, 0]], clusters=["a", "b"]), measures="all")
    assert scores.by_cluster["purity"] == {"a": 0.75, "b": 1}
    with pytest.raises(KeyError, match="no such values"):
        scores.by_row["bcubed_recall"]


def test_labels_that_changed_after_scoring_give_no_values():
    pred = PRED + 1
    scores = cg.compare(TRUTH, pred, measures=OF_ROWS)
    pred[:10] = 0
    with pytest.raises(cg.InputError, match="changed"):
        scores.by_row["bcubed_recall"]


def test_the_values_are_pickled_with_the_scores():
    scores = pickle.loads(pickle.dumps(cg.assess(dict(enumerate(X)), PRED)))
    kept, expected = PRED != -1, np.zeros(40)
    expected[kept] = silhouette_samples(X[kept], PRED[kept])
    assert scores.by_row["silhouette"] == pytest.approx(expected)
    assert scores.by_row.to_frame(backend="pandas").index.tolist() == list(range(40))


OF_POINTS = [
    "silhouette",
    "macro_silhouette",
    "within_ss",
    "davies_bouldin",
    "simplified_silhouette",
]


def of_points_by_definition(X, labels):
    """Values by row and by cluster, for labels that run from 0."""
    members = labels == np.arange(labels.max() + 1)[:, None]
    centroids = np.array([X[rows].mean(axis=0) for rows in members])
    distances, sizes = cdist(centroids, X), members.sum(axis=1)
    a, b = distances.T[members.T], np.where(members, np.inf, distances).min(axis=0)
    by_row = dict.fromkeys(OF_POINTS[:2], silhouette_samples(X, labels))
    by_row["simplified_silhouette"] = (b - a) / np.maximum(a, b) * (sizes[labels] > 1)
    by_cluster = {name: members @ values / sizes for name, values in by_row.items()}
    radii, gaps = members @ a / sizes, cdist(centroids, centroids)
    np.fill_diagonal(gaps, np.inf)
    by_cluster["within_ss"] = members @ a**2
    by_cluster["davies_bouldin"] = ((radii[:, None] + radii) / gaps).max(axis=1)
    return by_row, {name: dict(enumerate(values)) for name, values in by_cluster.items()}


@pytest.mark.parametrize("scale", [1, 1e120])
@pytest.mark.parametrize(("noise_as", "of_noise"), [("penalize", 0), ("drop", np.nan)])
def test_measures_of_points_have_their_values_by_row_and_by_cluster(
    noise_as, of_noise, scale, path
):
    labels = np.append(PRED[:-1], 4)  # the last row is alone
    weights, kept = np.append(np.arange(39) % 3 + 1, 1), labels != -1
    scores = cg.assess(X * scale, labels, measures=OF_POINTS, noise_as=noise_as, weights=weights)
    copies = np.repeat(np.arange(40), weights * kept)
    by_row, by_cluster = of_points_by_definition(X[copies] * scale, labels[copies])
    assert (set(scores.by_row), set(scores.by_cluster)) == (set(by_row), set(by_cluster))
    for name, expected in by_row.items():
        assert scores.by_row[name][copies] == pytest.approx(expected)
        np.testing.assert_array_equal(scores.by_row[name][~kept], of_noise)
    for name, expected in by_cluster.items():
        assert scores.by_cluster[name] == pytest.approx(expected)


@pytest.mark.parametrize("move", [in_dask, on_device])
def test_points_that_are_not_in_memory_have_values_by_cluster(move):
    scores = cg.assess(move(X), move(TRUTH), measures=OF_POINTS)
    for name, expected in of_points_by_definition(X, TRUTH)[1].items():
        assert scores.by_cluster[name] == pytest.approx(expected)


def test_dbcv_gives_each_cluster_its_validity_and_a_lone_row_0():
    # In one dimension, both rows of a pair have its length as their core distance.
    points, labels = [[0], [1], [50], [11], [15]], ["a", "a", "alone", "b", "b"]
    scores = cg.assess(points, labels, measures="dbcv")
    assert scores.by_cluster["dbcv"] == pytest.approx({"a": 0.9, "alone": 0, "b": 0.6})


@pytest.mark.parametrize("options", [{}, {"confidence": 0.9, "baseline": True}])
def test_scores_do_not_keep_the_points_alive(options):
    points = X.copy()
    alive = weakref.ref(points)
    scores = cg.assess(points, TRUTH, measures="all", **options)
    del points
    gc.collect()
    assert alive() is None
    by_row, by_cluster = of_points_by_definition(X, TRUTH)
    for name, expected in by_row.items():
        assert scores.by_row[name] == pytest.approx(expected)
    for name, expected in by_cluster.items():
        assert scores.by_cluster[name] == pytest.approx(expected)
    validities = list(scores.by_cluster["dbcv"].values())
    assert np.average(validities, weights=np.bincount(TRUTH)) == pytest.approx(dbcv(X, TRUTH))
