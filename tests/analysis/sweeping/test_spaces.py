"""The space in which scorers and sweeps score an estimator's clusters."""

import numpy as np
import pandas as pd
import pytest
from sklearn import clone
from sklearn.cluster import (
    HDBSCAN,
    AffinityPropagation,
    AgglomerativeClustering,
    KMeans,
    SpectralClustering,
)
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA, KernelPCA, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.feature_selection import VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.manifold import Isomap
from sklearn.metrics import adjusted_rand_score, pairwise_distances, silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    StandardScaler,
    normalize,
    scale,
)
from threadpoolctl import threadpool_limits

import clustergauge as cg
from clustergauge.sklearn import scorer

X, TRUTH = make_blobs(60, centers=[[0, 0, 1], [6, 0, 2], [0, 6, 3]], random_state=0)
X *= [1, 30, 0.1]
D = pairwise_distances(X)
KMEANS = KMeans(3, random_state=0)
GRID = {"kmeans__n_clusters": [2, 3]}
FRAME = pd.DataFrame(X, columns=list("xyz"), index=np.arange(60)[::-1] + 100)
MIXED = FRAME.assign(kind=np.array(list("pqr"))[TRUTH])
GAPPY = np.where(np.arange(180).reshape(60, 3) == 4, np.nan, X)
TEXTS = [f"{('red', 'blue', 'green')[kind]} word{row % 7}" for row, kind in enumerate(TRUTH)]


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


def by_scorer(model, data, **options):
    model = clone(model).fit(data)
    labels = (model[-1] if hasattr(model, "steps") else model).labels_
    return scorer("silhouette", **options)(model, data), labels


def by_sweep(model, data, **options):
    best = cg.sweep(model, data, {}, **options).best
    return best.scores["silhouette"], best.labels


either = pytest.mark.parametrize("score", [by_scorer, by_sweep])


def refusal(function, *inputs, **options):
    with pytest.raises(cg.InputError) as error:
        function(*inputs, **options)
    return error.value.code


SPACES = {
    "reduced": ([PCA(1)], X, X),
    "selected": ([VarianceThreshold(100), StandardScaler()], X, X),
    "scaled": (["passthrough", StandardScaler(), PCA(2), Normalizer()], FRAME, scale(X)),
    "nested": ([make_pipeline(StandardScaler(), PCA(1))], X, scale(X)),
    "frozen": (
        [FrozenEstimator(make_pipeline(StandardScaler()).fit(X[:9]))],
        X,
        (X - X[:9].mean(0)) / X[:9].std(0),
    ),
    "imputed": ([SimpleImputer()], GAPPY, np.where(np.isnan(GAPPY), np.nanmean(GAPPY, 0), X)),
    "encoded": (
        [make_column_transformer((OneHotEncoder(), ["kind"]), remainder=StandardScaler()), PCA(1)],
        MIXED,
        np.hstack([np.eye(3)[TRUTH], scale(X)]),
    ),
    "text": (
        [CountVectorizer(), TfidfTransformer(), TruncatedSVD(2, random_state=0)],
        TEXTS,
        TfidfVectorizer().fit_transform(TEXTS),
    ),
}


@either
@pytest.mark.parametrize("name", SPACES)
def test_a_pipeline_is_scored_after_it_prepares_and_before_it_reduces(score, name):
    steps, data, space = SPACES[name]
    found, labels = score(make_pipeline(*steps, KMEANS), data)
    assert found == pytest.approx(silhouette_score(space, labels))


@either
@pytest.mark.parametrize(
    ("step", "space"),
    [
        (Normalizer(), normalize(X)),
        (FunctionTransformer(np.cbrt), np.cbrt(X)),
        (make_column_transformer(("passthrough", [0])), X[:, :1]),
    ],
)
def test_any_other_step_is_refused_until_the_space_is_named(score, step, space):
    model = make_pipeline(step, KMEANS)
    assert refusal(score, model, X) == "unclear_space"
    for transformed, points in (True, space), (False, X):
        found, labels = score(model, X, transformed=transformed)
        assert found == pytest.approx(silhouette_score(points, labels))


@either
def test_an_encoder_that_also_reduces_is_refused(score):
    step = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=PCA(1))
    assert refusal(score, make_pipeline(step, KMEANS), MIXED) == "unclear_space"


def test_a_grid_may_change_only_the_steps_after_the_space():
    model = make_pipeline(StandardScaler(), PCA(), KMEANS)
    grid = {"pca": [PCA(1), "passthrough"], **GRID}
    for each in cg.sweep(model, X, grid).candidates:
        assert each.scores["silhouette"] == pytest.approx(silhouette_score(scale(X), each.labels))
    assert refusal(cg.sweep, model, X, grid, transformed=True) == "several_spaces"
    grid = {"standardscaler": [StandardScaler(), MinMaxScaler()], **GRID}
    assert refusal(cg.sweep, model, X, grid) == "several_spaces"
    for each in cg.sweep(model, X, grid, transformed=False).candidates:
        assert each.scores["silhouette"] == pytest.approx(silhouette_score(X, each.labels))
    best = cg.sweep(model, X, grid, truth=TRUTH, measures="ari").best
    assert best.scores["ari"] == pytest.approx(adjusted_rand_score(TRUTH, best.labels))


@pytest.mark.parametrize(
    "data", [FRAME, dict(zip(FRAME.index, X, strict=True)), pd.Series(list(X), FRAME.index)]
)
def test_the_ids_of_the_rows_outlast_the_scaler(data):
    truth = pd.Series(TRUTH, FRAME.index).sample(frac=1, random_state=0)
    best = cg.sweep(make_pipeline(StandardScaler(), KMEANS), data, GRID, truth=truth).best
    assert best.scores["ari"] == pytest.approx(adjusted_rand_score(TRUTH, best.labels))
    assert best.scores["silhouette"] == pytest.approx(silhouette_score(scale(X), best.labels))


def test_the_gap_of_a_pipeline_is_that_of_its_later_steps_on_the_prepared_points():
    options = {"measures": "gap", "resamples": 3}
    whole = cg.sweep(make_pipeline(StandardScaler(), PCA(2), KMEANS), X, GRID, **options)
    later = cg.sweep(make_pipeline(PCA(2), KMEANS), scale(X), GRID, **options)
    for each in later.candidates:
        assert whole[each.name].scores["gap"] == pytest.approx(each.scores["gap"])


@either
@pytest.mark.parametrize(
    "model",
    [
        AgglomerativeClustering(3, metric="precomputed", linkage="average"),
        make_pipeline(Isomap(n_neighbors=40, metric="precomputed"), KMEANS),
    ],
)
def test_what_an_estimator_takes_as_distances_is_scored_as_distances(score, model):
    found, labels = score(model, D)
    assert found == pytest.approx(silhouette_score(X, labels))
    assert refusal(score, model, D, metric="cosine") == "idle_option"


def test_a_sweep_keeps_distances_that_the_estimator_would_overwrite():
    model, distances = HDBSCAN(metric="precomputed", copy=False), D.copy()
    cg.sweep(model, distances, {"min_cluster_size": [5, 9]}, by="stability", resamples=2)
    assert (distances == D).all()


def test_a_grid_cannot_take_one_matrix_for_both_features_and_distances():
    model, grid = AgglomerativeClustering(linkage="average"), {"metric": ["precomputed", "l1"]}
    assert refusal(cg.sweep, model, D, grid) == "several_spaces"


@pytest.mark.parametrize(
    "model",
    [
        SpectralClustering(3, affinity="precomputed", random_state=0),
        AffinityPropagation(affinity="precomputed", random_state=0),
        make_pipeline(KernelPCA(2, kernel="precomputed"), KMEANS),
    ],
)
def test_affinities_are_scored_only_against_a_reference(model):
    affinities = np.exp(-(pairwise_distances(scale(X)) ** 2))
    for score in by_scorer, by_sweep:
        assert refusal(score, model, affinities) == "affinities_as_distances"
    fitted = clone(model)
    expected = pytest.approx(adjusted_rand_score(TRUTH, fitted.fit_predict(affinities)))
    assert scorer("ari")(fitted, affinities, TRUTH) == expected
    assert cg.sweep(model, affinities, {}, truth=TRUTH).best.scores["ari"] == expected
    assert list(cg.sweep(model, affinities, {}, by="stability", resamples=2).best.scores) == [
        "stability"
    ]
