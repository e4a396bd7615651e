import inspect
import json
import math
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import clustergauge as cg
from clustergauge.analysis.refits import stability
from clustergauge.errors import InputError
from clustergauge.inputs.options import checked_options

CENTRES = [[0, 0], [10, 1], [2, 11], [13, 12], [24, 5]]
X, TRUTH = make_blobs(120, centers=CENTRES[:3], random_state=0)
WARD = AgglomerativeClustering()


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


class Slicer:
    """Cuts the first feature into equal parts. It knows nothing of scikit-learn."""

    def __init__(self, parts=2):
        self.parts = parts

    def get_params(self):
        return {"parts": self.parts}

    def set_params(self, **params):
        vars(self).update(params)

    def fit(self, X):
        self.labels_ = X[:, 0].argsort().argsort() * self.parts // len(X)


@pytest.mark.parametrize("by", [None, "silhouette", "stability", "gap"])
@pytest.mark.parametrize("planted", [3, 5])
def test_a_sweep_finds_the_planted_number_of_blobs(by, planted):
    points, _ = make_blobs(150, centers=CENTRES[:planted], random_state=planted)
    best = cg.sweep(WARD, points, {"n_clusters": range(2, 8)}, by=by, resamples=8).best
    assert (best.params, best.clusters) == ({"n_clusters": planted}, planted)


@pytest.mark.parametrize("shape", [np.eye(2), np.eye(5), [[3, 3], [-0.2, 0.2]]])
def test_the_gap_statistic_finds_one_cluster_in_uniform_data(shape):
    points = np.random.default_rng(0).random((200, len(shape))) @ shape
    ranking = cg.sweep(WARD, points, {"n_clusters": range(2, 6)}, by="gap")
    assert (ranking.best.name, ranking.best.clusters) == ("one cluster", 1)
    said = " ".join(repr(ranking).split())
    assert "use distinct" in said
    assert not any(claim in said for claim in ("no sign of clusters", "flatter"))


def test_a_grid_that_holds_one_cluster_gets_no_other():
    ranking = cg.sweep(Slicer(), X, {"parts": [1, 2]}, measures=["gap", "stability"])
    assert set(ranking) == {"parts=1", "parts=2"}
    assert math.isnan(ranking["parts=1"].scores["stability"])


def test_a_measure_that_ranks_nothing_may_stand_beside_the_gap():
    best = cg.sweep(Slicer(), X, {"parts": [2]}, by="gap", measures="total_ss", resamples=2).best
    assert list(best.scores) == ["gap", "gap_error", "total_ss"]


def test_the_gap_is_the_log_of_uniform_scatter_over_observed_scatter():
    points = np.repeat([0, 0.1, 0.9, 1], 500)[:, None]
    gaps = cg.sweep(Slicer(), points, {"parts": [1, 2]}, measures="gap")
    # A uniform interval of width w has variance w² / 12.
    assert gaps["parts=1"].scores["gap"] == pytest.approx(math.log(1 / 12 / points.var()), abs=0.02)
    assert gaps["parts=2"].scores["gap"] == pytest.approx(math.log(1 / 48 / 0.05**2), abs=0.02)


def test_the_gap_is_undefined_where_the_data_sets_the_number_of_clusters():
    ranking = cg.sweep(DBSCAN(), X, {"eps": [0.5, 3, 50]}, by="gap", resamples=3)
    assert ranking.best is None
    assert len(ranking) == 3


def test_stability_is_the_mean_ari_and_the_mean_best_jaccard():
    labels = np.array([0, 0, 0, 1, 1, 1, -1, -1])
    refits = [
        (np.array([0, 1, 2, 3, 4]), np.array([5, 5, 6, 6, 6])),
        (np.array([0, 1, 6, 7]), np.array([-1, -1, -1, -1])),
    ]
    found = stability(labels, refits, checked_options({}), None)
    first = metrics.adjusted_rand_score([0, 0, 0, 1, 1], [5, 5, 6, 6, 6])
    assert found.overall == pytest.approx((first + 0) / 2)
    assert found.jaccard == pytest.approx({0: (2 / 3 + 1 / 2) / 2, 1: 2 / 3})


def test_only_the_clusters_that_cut_a_blob_are_unstable():
    found = cg.sweep(KMeans(), X, {"n_clusters": [4]}, by="stability", resamples=10).best
    whole = [k for k in range(4) if np.sum(found.labels == k) == 40]
    assert sorted(found.jaccard, key=found.jaccard.get)[2:] in (whole, whole[::-1])


def test_a_sweep_ranks_as_rank_does_on_the_same_labels():
    runs = {f"eps={eps}": DBSCAN(eps).fit_predict(X) for eps in (0.3, 0.9, 2)}
    found = cg.sweep(DBSCAN(), X, {"eps": [0.3, 0.9, 2]}, truth=TRUTH).to_dict()
    expected = cg.rank(runs, X=X, truth=TRUTH, noise=-1).to_dict()
    assert [each.pop("params")["eps"] for each in found["candidates"]] == [2, 0.9, 0.3]
    assert found == expected


@pytest.mark.parametrize(("estimator", "key"), [(KMeans(), "n_clusters"), (Slicer(), "parts")])
def test_the_estimator_is_left_as_it_was(estimator, key):
    before = pickle.dumps(estimator)
    cg.sweep(estimator, X, {key: [3]}, measures=["stability", "gap"], resamples=2)
    assert pickle.dumps(estimator) == before


def test_the_same_seed_gives_the_same_sweep():
    def run(seed):
        model = make_pipeline(StandardScaler(), KMeans())
        grid = {"kmeans__n_clusters": [7]}
        return cg.sweep(model, X, grid, measures=["stability", "gap"], resamples=3, seed=seed)

    assert run(1).to_dict() == run(1).to_dict() != run(2).to_dict()


def test_an_estimators_own_seed_is_kept():
    best = cg.sweep(KMeans(random_state=5), X, {"n_clusters": [9]}).best
    assert (best.labels == KMeans(9, random_state=5).fit_predict(X)).all()


def test_several_grids_may_swap_a_step_that_picks_columns_by_name():
    model = make_pipeline(make_column_transformer((StandardScaler(), ["x", "y"])), KMeans())
    grid = [{"kmeans__n_clusters": [2]}, {"kmeans": [GaussianMixture(3)]}]
    frame = pd.DataFrame(X, columns=["x", "y"])
    ranking = cg.sweep(model, frame, grid, measures=["gap", "stability"], resamples=3)
    data = json.loads(json.dumps(ranking.to_dict(), allow_nan=False))
    assert data["candidates"][0]["params"] == {"kmeans": "GaussianMixture(n_components=3)"}
    assert not hasattr(grid[1]["kmeans"][0], "means_")


def test_subsamples_of_a_distance_matrix_stay_square():
    model = AgglomerativeClustering(metric="precomputed", linkage="average")
    distances, grid = metrics.pairwise_distances(X), {"n_clusters": [3, 6]}
    best = cg.sweep(model, distances, grid, metric="precomputed", by="stability", resamples=3).best
    assert (best.clusters, best.scores["stability"]) == (3, 1)


def test_text_can_be_swept_against_a_reference():
    texts, model = ["red apple", "blue sea"] * 10, make_pipeline(CountVectorizer(), KMeans())
    grid, options = {"kmeans__n_clusters": [1, 2]}, {"measures": ["ari", "stability"]}
    best = cg.sweep(model, texts, grid, truth=[0, 1] * 10, resamples=2, **options).best
    assert best.scores == {"ari": 1, "stability": 1}


def test_a_sweep_does_not_import_scikit_learn():
    script = (
        f"import sys, numpy, clustergauge\n{inspect.getsource(Slicer)}\n"
        "X = numpy.arange(40.0)[:, None]\n"
        "clustergauge.sweep(Slicer(), X, {'parts': [2, 3]}, measures=['gap', 'stability'])\n"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_failed_fit_names_its_setting():
    with pytest.raises(ValueError, match="while fitting n_clusters=500"):
        cg.sweep(KMeans(), X, {"n_clusters": [2, 500]})


@pytest.mark.parametrize(
    ("estimator", "grid", "options", "message"),
    [
        (KMeans, {}, {}, "must be an object"),
        (StandardScaler(), {}, {}, "gives no labels"),
        (WARD, X, {}, "grid must map"),
        (WARD, {"n_clusters": 3}, {}, r"such as \[3\]"),
        (WARD, {"n_clusters": []}, {}, "no setting"),
        (WARD, {}, {"resamples": 1}, "resamples must"),
        (WARD, {}, {"subsample": 80}, "subsample must"),
        (WARD, {}, {"by": "ari"}, "needs reference labels"),
        (WARD, {}, {"by": "stabilty"}, 'Did you mean "stability"'),
    ],
)
def test_bad_input_is_refused_with_its_cause(estimator, grid, options, message):
    with pytest.raises(InputError, match=message):
        cg.sweep(estimator, X, grid, **options)
