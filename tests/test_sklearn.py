import math
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import clone, config_context, metrics
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import clustergauge as cg
from clustergauge.errors import InputError
from clustergauge.sklearn import scorer, scorers

X, TRUTH = make_blobs(120, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
ALL_ROWS = [(np.arange(120), np.arange(120))]


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


class Fixed:
    def __init__(self, labels):
        self.labels = labels

    def predict(self, X):
        return self.labels


def singletons(labels):
    return np.where(labels == -1, 1000 + np.arange(len(labels)), labels)


@pytest.mark.parametrize(
    "measure",
    [*cg.list_measures(kind="external"), *cg.list_measures(kind="internal")],
    ids=lambda measure: measure.name,
)
def test_every_measure_has_a_scorer_on_which_higher_is_better(measure):
    score, shuffled = scorer(measure.name), np.random.default_rng(0).permutation(TRUTH)
    right, wrong = score(Fixed(TRUTH), X, TRUTH), score(Fixed(shuffled), X, TRUTH)
    assert right > wrong if measure.better else math.isfinite(right)


@pytest.mark.parametrize(
    ("measure", "y"), [("silhouette", None), ("davies_bouldin", None), ("ami", TRUTH)]
)
def test_a_grid_search_finds_the_planted_blobs(measure, y):
    search = GridSearchCV(
        KMeans(random_state=0), {"n_clusters": [2, 3, 5]}, scoring=scorer(measure), cv=2
    )
    assert search.fit(X, y).best_params_ == {"n_clusters": 3}


def test_held_out_rows_score_as_with_scikit_learns_scorer():
    model = KMeans(4, random_state=0)
    expected = cross_val_score(model, X, TRUTH, scoring="adjusted_rand_score", cv=3)
    assert cross_val_score(model, X, TRUTH, scoring=scorer("ari"), cv=3) == pytest.approx(expected)


WITHOUT_PREDICT = {
    "dbscan": DBSCAN(eps=1.0),
    "hdbscan": HDBSCAN(copy=True),
    "ward": AgglomerativeClustering(3),
    "one cluster": AgglomerativeClustering(1),
    "unseeded": SpectralClustering(7, gamma=0.1, n_init=1),
    "after pca": make_pipeline(StandardScaler(), PCA(1), AgglomerativeClustering(3)),
}


@pytest.mark.parametrize("name", WITHOUT_PREDICT)
def test_an_estimator_without_predict_is_scored_only_on_the_rows_of_its_fit(name):
    model = clone(WITHOUT_PREDICT[name]).fit(X[:60])
    labels = (model[-1] if name == "after pca" else model).labels_.copy()
    expected = metrics.adjusted_rand_score(TRUTH[:60], singletons(labels))
    assert scorer("ari")(model, pd.DataFrame(X[:60]), TRUTH[:60]) == pytest.approx(expected)
    for rows in slice(60, None), slice(30), slice(59, None, -1):
        with pytest.raises(InputError, match=r"cv=\[\(rows, rows\)\].*sweep") as error:
            scorer("ari")(model, X[rows], TRUTH[rows])
        assert error.value.code == "other_rows"


def test_a_search_over_folds_has_no_score_until_it_is_given_all_rows():
    search = GridSearchCV(DBSCAN(), {"eps": [1.0]}, scoring=scorer("ari"), cv=2)
    with pytest.raises(cg.InputError, match="rows, rows"):
        search.fit(X, TRUTH)
    expected = metrics.adjusted_rand_score(TRUTH, singletons(DBSCAN(1.0).fit_predict(X)))
    assert search.set_params(cv=ALL_ROWS).fit(X, TRUTH).best_score_ == pytest.approx(expected)


def test_the_weights_of_a_fit_need_not_be_those_of_the_score():
    points, truth, weights = np.array([[0.0], [0.1], [5], [5.1]]), [0, 0, 1, 1], [3, 3, 3, 3]
    assert scorer("ari")(DBSCAN().fit(points, sample_weight=weights), points, truth) == 1
    assert scorer("ari")(DBSCAN().fit(points), points, truth, sample_weight=weights) < 1


def test_a_step_that_transforms_otherwise_while_it_is_fitted_does_not_hide_the_labels():
    class Shifting(StandardScaler):
        def fit_transform(self, X, y=None):
            return super().fit_transform(X) + 1

    model = make_pipeline(Shifting(), DBSCAN()).fit(X)
    expected = metrics.adjusted_rand_score(TRUTH, singletons(model[-1].labels_))
    assert scorer("ari")(model, X, TRUTH) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_dbscan_can_be_searched_in_a_pipeline_and_an_undefined_score_ranks_last():
    scoring = scorer("silhouette", noise=-1, noise_as="singletons")
    model, grid = make_pipeline(StandardScaler(), DBSCAN()), {"dbscan__eps": [9, 0.1, 0.5]}
    search = GridSearchCV(model, grid, scoring=scoring, cv=ALL_ROWS, error_score="raise").fit(X)
    assert search.cv_results_["rank_test_score"].tolist() == [3, 2, 1]


def test_a_pipeline_is_scored_after_its_scaler_unless_told_otherwise():
    points = X * [1, 100]
    model = make_pipeline(StandardScaler(), make_pipeline(KMeans(3, random_state=0))).fit(points)
    labels, scaled = model.predict(points), StandardScaler().fit_transform(points)
    for transformed, space in (None, scaled), (True, scaled), (False, points):
        found = scorer("silhouette", transformed=transformed)(model, points)
        assert found == pytest.approx(metrics.silhouette_score(space, labels))


def test_several_measures_are_scored_at_once_with_their_options():
    scoring = scorers(["nmi", "silhouette", "davies_bouldin"], average="max", metric="manhattan")
    model = KMeans(random_state=0)
    search = GridSearchCV(model, {"n_clusters": [4]}, scoring=scoring, refit="nmi", cv=ALL_ROWS)
    results, labels = search.fit(X, TRUTH).cv_results_, search.best_estimator_.labels_
    assert [
        results[f"mean_test_{name}"][0] for name in ("nmi", "silhouette", "davies_bouldin")
    ] == pytest.approx(
        [
            metrics.normalized_mutual_info_score(TRUTH, labels, average_method="max"),
            metrics.silhouette_score(X, labels, metric="manhattan"),
            -metrics.davies_bouldin_score(X, labels),
        ]
    )


def test_sample_weights_count_as_copies():
    weights, labels = np.arange(120) % 3, np.arange(120) // 30
    expected = metrics.adjusted_rand_score(TRUTH.repeat(weights), labels.repeat(weights))
    assert scorer("ari")(Fixed(labels), X, TRUTH, sample_weight=weights) == pytest.approx(expected)


def test_a_scorer_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(scorer("ari", noise=-1)))(Fixed(TRUTH), X, TRUTH) == 1


def test_an_external_measure_asks_for_y():
    with pytest.raises(InputError, match="ari needs reference labels"):
        scorer("ari")(Fixed(TRUTH), X)


@pytest.mark.parametrize(
    ("measure", "options", "message"),
    [
        ("silhouete", {}, 'Did you mean "silhouette"'),
        ("nmi", {"avrage": "max"}, 'Did you mean "average"'),
        ("nmi", {"average": "mean"}, "average cannot be"),
        ("ari", {"noise_as": "skip"}, "noise_as cannot be"),
        ("silhouette", {"metric": "cosin"}, "metric cannot be"),
    ],
)
def test_bad_options_are_refused_before_any_search(measure, options, message):
    with pytest.raises(InputError, match=message):
        scorer(measure, **options)


WEIGHTS = 1 + 9 * (np.arange(120) % 7 == 0)
NOISY = np.where(np.arange(120) % 7 == 0, 0, TRUTH)


def weighted_ari(model):
    return metrics.adjusted_rand_score(NOISY.repeat(WEIGHTS), model.labels_.repeat(WEIGHTS))


def search_with(scoring, model=None, refit=True, **params):
    model = model or KMeans(random_state=0)
    search = GridSearchCV(
        model, {"n_clusters": [3]}, scoring=scoring, refit=refit, cv=ALL_ROWS, error_score="raise"
    )
    return clone(search).fit(X, NOISY, **params)


def test_weights_reach_each_scorer_in_a_dict():
    scoring = {"ari": scorer("ari"), "rand": scorer("rand")}
    search = search_with(scoring, refit="ari", sample_weight=WEIGHTS)
    assert search.best_score_ == pytest.approx(weighted_ari(search.best_estimator_))


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize(("request_", "name"), [(True, "sample_weight"), ("counts", "counts")])
def test_routed_weights_reach_the_scorers_that_ask_for_them(routing, request_, name):
    model = KMeans(random_state=0).set_fit_request(sample_weight=False)
    asking = scorer("ari").set_score_request(sample_weight=request_)
    declining = scorer("ari").set_score_request(sample_weight=False)
    search = search_with({"ari": asking, "plain": declining}, model, "ari", **{name: WEIGHTS})
    best = search.best_estimator_
    assert search.best_score_ == pytest.approx(weighted_ari(best))
    plain = metrics.adjusted_rand_score(NOISY, best.labels_)
    assert search.cv_results_["mean_test_plain"][0] == pytest.approx(plain)
    together = scorers(["ari", "rand"]).set_score_request(sample_weight=request_)
    assert search_with(together, model, "ari", **{name: WEIGHTS}).best_score_ == search.best_score_


def test_routed_weights_are_never_ignored_in_silence(routing):
    model = KMeans(random_state=0).set_fit_request(sample_weight=True)
    with pytest.raises(UnsetMetadataPassedError, match=r"scorer\('ari'\)\.set_score_request"):
        search_with(scorer("ari"), model, sample_weight=WEIGHTS)


def test_a_request_needs_routing_to_be_on():
    with pytest.raises(RuntimeError, match="enable_metadata_routing=True"):
        scorer("ari").set_score_request(sample_weight=True)


def test_a_scorer_is_named_as_scikit_learn_names_its_own():
    assert [scorer(name).__name__ for name in ("ari", "vi")] == ["ari", "neg_vi"]
    assert repr(scorer("ari", noise=-1)) == "scorer('ari', noise=-1)"


@pytest.mark.parametrize("last", [KMeans(3, random_state=0), DBSCAN()])
@pytest.mark.parametrize("wrapper", ["search", "search within", "frozen"])
def test_a_wrapped_pipeline_is_scored_on_what_its_last_step_sees(wrapper, last):
    points, scoring = X * [1, 100], scorer("silhouette")
    pipeline, search = partial(make_pipeline, StandardScaler()), partial(GridSearchCV, cv=ALL_ROWS)
    model = {
        "search": lambda: search(pipeline(last), {}, scoring=scoring).fit(points),
        "search within": lambda: pipeline(search(last, {}, scoring=scoring)).fit(points),
        "frozen": lambda: FrozenEstimator(pipeline(last).fit(points)),
    }[wrapper]()
    scaled = StandardScaler().fit_transform(points)
    expected = metrics.silhouette_score(scaled, clone(last).fit_predict(scaled))
    assert scoring(model, points) == pytest.approx(expected)


def test_a_search_that_kept_no_estimator_is_refused():
    with pytest.raises(InputError, match="refit=True"):
        scorer("ari")(search_with(scorer("ari"), refit=False), X, TRUTH)


def test_an_unfitted_estimator_gets_the_weights_unless_it_declines_them(routing):
    points, truth, weights = np.array([[0.0], [0.1], [5], [5.1]]), [0, 0, 1, 1], [3, 3, 3, 3]
    assert scorer("ari")(DBSCAN(), points, truth, sample_weight=weights) == 1
    declining = DBSCAN().set_fit_request(sample_weight=False)  # too few rows: all are noise
    assert scorer("ari")(declining, points, truth, sample_weight=weights) == 0


def test_distances_from_test_rows_to_training_rows_are_refused():
    model, distances = DBSCAN(eps=2, metric="precomputed"), metrics.pairwise_distances(X)
    score = partial(cross_val_score, model, distances, TRUTH, scoring=scorer("ari"))
    with pytest.raises(InputError, match=r"cv=\[\(rows, rows\)\]"):
        score(cv=2, error_score="raise")
    expected = metrics.adjusted_rand_score(TRUTH, DBSCAN(eps=2).fit_predict(X))
    assert score(cv=ALL_ROWS) == pytest.approx([expected])


def test_pandas_inputs_go_by_position_as_in_scikit_learn():
    y, weights = pd.Series(NOISY), pd.Series(WEIGHTS, index=np.arange(120)[::-1])
    model = KMeans(3, random_state=0).fit(X)
    assert scorer("ari")(model, X, y, sample_weight=weights) == pytest.approx(weighted_ari(model))


def test_penalized_noise_counts_as_a_silhouette_of_zero():
    labels = np.where(np.arange(120) < 30, -1, TRUTH)
    found = scorer("silhouette", noise=-1, noise_as="penalize")(Fixed(labels), X)
    assert found == pytest.approx(0.75 * metrics.silhouette_score(X[30:], TRUTH[30:]))


@pytest.mark.parametrize("measure", ["ari", "silhouette"])
def test_a_search_does_not_pick_the_setting_that_is_nearly_all_noise(measure):
    points, truth = make_blobs(120, centers=[[0, 0], [5, 0], [0, 5]], random_state=2)
    grid = {"eps": [0.3, 1.1]}
    runs = [DBSCAN(eps).fit_predict(points) for eps in grid["eps"]]
    assert np.mean(runs[0] == -1) > 0.85

    def by_definition(labels):
        if measure == "ari":
            return metrics.adjusted_rand_score(truth, singletons(labels))
        return metrics.silhouette_samples(points[labels >= 0], labels[labels >= 0]).sum() / 120

    usual, dropping = (
        GridSearchCV(DBSCAN(), grid, scoring=each, cv=ALL_ROWS).fit(points, truth)
        for each in (scorer(measure), scorer(measure, noise_as="drop"))
    )
    assert usual.cv_results_["mean_test_score"] == pytest.approx([*map(by_definition, runs)])
    assert (usual.best_params_, dropping.best_params_) == ({"eps": 1.1}, {"eps": 0.3})


def test_a_scorer_that_singletons_inflate_refuses_noise_until_told_what_to_do():
    labels = np.where(np.arange(120) < 30, -1, TRUTH)
    with pytest.raises(InputError) as error:
        scorer("nmi")(Fixed(labels), X, TRUTH)
    assert error.value.code == "inflated_by_singletons"
    expected = pytest.approx(metrics.normalized_mutual_info_score(TRUTH, singletons(labels)))
    assert scorer("nmi", noise_as="singletons")(Fixed(labels), X, TRUTH) == expected
    assert scorers(["ari", "nmi"])(Fixed(labels), X, TRUTH)["nmi"] == expected
    assert scorer("nmi", noise_as="drop")(Fixed(labels), X, TRUTH) == pytest.approx(1)


@pytest.mark.parametrize(
    "wrap", [scorer, lambda name: scorers([name]), lambda name: {name: scorer(name)}]
)
def test_a_refusal_stops_a_search_that_would_record_nan(wrap):
    points, blob = make_blobs(100, random_state=0)
    search = GridSearchCV(DBSCAN(), {"eps": [50, 0.7]}, scoring=wrap("ari"), refit="ari")
    with pytest.raises(cg.InputError, match="cv="):
        search.fit(points, blob)
