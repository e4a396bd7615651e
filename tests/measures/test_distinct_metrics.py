"""`distinct` beyond dense Euclidean points: one cloud is one cluster, and real ones are kept."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

import clustergauge as cg

N = 240
THREE = np.arange(N) % 3


def kmeans(X, k):
    return KMeans(k, n_init=1, random_state=0).fit_predict(X)


def documents(rng, topics):
    common = 1 / np.arange(1, 501)
    shares = normalize([common + rng.permutation(common) for _ in range(topics)], "l1")
    return TfidfTransformer().fit_transform(rng.multinomial(50, shares[np.arange(N) % topics]))


def letters(rng, count):
    return rng.choice(list("abcd"[:count]), N)


def three_letters(rng):
    return np.where(rng.random(N) < 0.85, np.array(list("abc"))[THREE], letters(rng, 3))


CLOUDS = {
    "long and centred": ("cosine", lambda rng: rng.normal(size=(N, 5)) * [4, 1, 1, 1, 1]),
    "long and wide": ("cosine", lambda rng: rng.normal(size=(N, 80)) / np.arange(1, 81)),
    "profiles": ("correlation", lambda rng: rng.normal(size=(N, 6))),
    "amounts": ("braycurtis", lambda rng: rng.gamma(np.arange(1, 11), size=(N, 10))),
    "rare counts": ("euclidean", lambda rng: rng.poisson(1 / np.arange(1, 101), (N, 100))),
    "few flags": ("jaccard", lambda rng: rng.random((N, 6)) < 0.5),
    "many flags": ("hamming", lambda rng: rng.random((N, 80)) < 0.5 / np.arange(1, 81) ** 0.7),
    "words": ("cosine", lambda rng: documents(rng, 1).toarray()),
}


@pytest.mark.parametrize("kind", CLOUDS)
def test_one_cloud_is_one_cluster_under_its_metric(kind):
    metric, draw = CLOUDS[kind]
    for seed, k in enumerate([2, 4]):
        X = draw(np.random.default_rng(seed))
        labels = kmeans(normalize(X) if metric == "cosine" else X.astype(float), k)
        assert cg.distinct(X, labels, metric=metric).clusters == 1


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
def test_the_distances_within_one_cloud_show_one_cluster(metric):
    for seed in range(3):
        X = np.random.default_rng(seed).uniform(-1, 1, (N, 8)) * [3, 1, 1, 1, 1, 1, 1, 1]
        assert cg.distinct(pdist(X, metric), kmeans(X, 2), metric="precomputed").clusters == 1


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
def test_the_distances_among_three_clouds_show_three(metric):
    X = np.random.default_rng(0).normal(size=(N, 8)) + 8 * np.eye(8)[THREE]
    found = cg.distinct(pdist(X, metric), kmeans(X, 6), metric="precomputed")
    assert cg.ari(THREE, found.labels) == 1


@pytest.mark.parametrize(
    "metric",
    ["manhattan", "chebyshev", "cosine", "correlation", "braycurtis", "canberra", "seuclidean"],
)
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_three_clouds_are_kept_under_each_metric(metric, form):
    X = np.random.default_rng(0).normal(4, size=(N, 4)) + 12 * np.eye(4)[THREE]
    assert cg.distinct(form(X), THREE, metric=metric).clusters == 3


@pytest.mark.parametrize("metric", ["jaccard", "hamming", "yule"])
@pytest.mark.parametrize("columns", [24, 90])
def test_three_patterns_of_flags_are_kept(metric, columns):
    chances = np.where(np.arange(columns) % 3 == THREE[:, None], 0.8, 0.1)
    X = np.random.default_rng(0).random((N, columns)) < chances
    assert cg.distinct(X, THREE, metric=metric).clusters == 3


def test_directions_are_kept_whatever_their_lengths():
    rng, angles = np.random.default_rng(0), THREE * 2 * np.pi / 3
    X = np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.15, (N, 2))
    assert cg.distinct(X * rng.lognormal(0, 3, (N, 1)), THREE, metric="cosine").clusters == 3


def test_topics_are_kept_among_hashed_words_and_empty_documents():
    words = documents(np.random.default_rng(0), 3).tocoo()
    kept = words.row >= 6
    X = csr_array((words.data[kept], (words.row[kept], words.col[kept] * 30_011)), (N, 2**24))
    assert cg.distinct(X, THREE, metric="cosine").clusters == 3


def test_many_clusters_are_kept_among_many_columns_of_noise():
    rng, truth = np.random.default_rng(0), np.arange(3000) % 12
    X = rng.normal(size=(3000, 800)) + rng.normal(0, 0.22, (12, 800))[truth]
    assert cg.distinct(X, truth).clusters == 12


@pytest.mark.parametrize("k", [2, 6])
@pytest.mark.parametrize("numbers", [0, 3])
def test_unrelated_categories_make_no_clusters(k, numbers):
    rng = np.random.default_rng(k)
    related = rng.normal(size=(N, 1)) + rng.normal(0, 0.3, (N, numbers))
    table = pd.DataFrame(related / 6, columns=list("xyz"[:numbers]))
    table = table.assign(a=letters(rng, 2), b=letters(rng, 3))
    assert cg.distinct(table, kmeans(pd.get_dummies(table), k), metric="gower").clusters == 1


def test_categories_that_go_together_make_clusters():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: three_letters(rng) for name in "uvwxy"})
    assert cg.distinct(table, THREE, metric="gower").clusters == 3


def test_clusters_that_an_unrelated_category_split_are_joined_again():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(10 * THREE), "a": letters(rng, 2)})
    found = cg.distinct(table, 2 * THREE + (table.a == "a").to_numpy(), metric="gower")
    assert cg.ari(THREE, found.labels) == 1
