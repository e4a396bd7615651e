"""The silhouettes that are found without pairs, or through a linear map, against all pairs."""

import subprocess
import sys
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import clustergauge as cg
from clustergauge.kernels import sizes
from clustergauge.kernels.distances import passes

METRICS = ["cityblock", "hamming", "correlation", "seuclidean", "mahalanobis"]


@pytest.fixture
def columns(path, monkeypatch):
    """Sums go by columns on both paths, however small the input."""
    monkeypatch.setattr(sizes, "COLUMN_COST", 0)


def by_definition(distances, labels):
    labels = np.asarray(labels)
    members = labels[:, None] == np.unique(labels)
    sums, counts = distances @ members, members.sum(axis=0)
    own = counts[members.argmax(axis=1)]
    a = sums[members] / np.maximum(own - 1, 1)
    b = np.where(members, np.inf, sums / counts).min(axis=1)
    larger = np.maximum(a, b)
    return np.where((own > 1) & (larger > 0), (b - a) / np.where(larger > 0, larger, 1), 0), a, b


def distances_of(X, metric):
    scales = {
        "seuclidean": lambda: {"V": X.var(axis=0, ddof=1)},
        "mahalanobis": lambda: {"VI": np.linalg.inv(np.cov(X.T))},
    }
    distances = cdist(X, X, metric, **scales.get(metric, dict)())
    np.fill_diagonal(distances, 0)
    return distances


def sample(clusters, rows=240):
    """Columns of distinct floats, of a few fractions, and of a few integers."""
    rng = np.random.default_rng(clusters)
    labels = rng.permutation(np.arange(rows) % clusters)
    X = rng.normal(size=(rows, 6)) + rng.normal(size=(clusters, 6))[labels]
    X[:, 2], X[:, 3], X[:, 4] = X[:, 2].round(1), X[:, 3].round() / 8, X[:, 4].round()
    return X, labels


@pytest.mark.parametrize("clusters", [2, 5, 40, 200])
@pytest.mark.parametrize("metric", METRICS)
def test_each_row_has_the_value_and_means_of_the_definition(columns, metric, clusters):
    X, labels = sample(clusters)
    found = cg.silhouettes(X, labels, metric=metric)
    expected = by_definition(distances_of(X, metric), labels)
    np.testing.assert_allclose([found.values, found.a, found.b], expected, atol=1e-11)


@pytest.mark.parametrize("metric", METRICS)
def test_a_whole_weight_counts_as_copies(columns, metric):
    X, labels = sample(20)
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    copies = np.repeat(np.arange(len(X)), weights)
    expected = by_definition(distances_of(X[copies], metric), labels[copies])[0].mean()
    assert cg.silhouette(X, labels, metric=metric, weights=weights) == pytest.approx(
        expected, 1e-10
    )


@pytest.mark.parametrize("metric", ["cityblock", "hamming", "gower", "correlation"])
def test_sparse_rows_score_as_dense_ones(columns, metric, monkeypatch):
    monkeypatch.setattr(sizes, "DENSIFIED_ENTRIES", 0)
    rng = np.random.default_rng(1)
    labels, weights = np.arange(200) % 19, rng.integers(1, 4, 200)
    X = rng.integers(-3, 4, (200, 40)) * (rng.random((200, 40)) < 0.1) / 3
    X[np.arange(200), labels] += rng.random(200) < 0.8  # a column that most of a cluster fills
    X[:, 38], X[:, 39] = 0, 1
    copies = np.repeat(np.arange(200), weights)
    scaled = X / np.where(np.ptp(X, axis=0), np.ptp(X, axis=0), 1) if metric == "gower" else X
    distances = distances_of(scaled[copies], metric.replace("gower", "cityblock"))
    expected = by_definition(distances, labels[copies])[0].mean()
    found = cg.silhouette(csr_array(X), labels, metric=metric, weights=weights)
    assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("as_matrix", [np.asarray, csr_array])
@pytest.mark.parametrize("scale", [1.0, 2.0**-900, 2.0**900])
def test_manhattan_keeps_tiny_gaps_between_clusters_far_from_the_rest(columns, as_matrix, scale):
    rng = np.random.default_rng(2)
    labels = np.arange(120) % 4
    X = np.zeros((120, 12))
    X[:, :3] = rng.normal(size=(120, 3)) * 1e-3 + np.array([1e12, 1e12, -3e11, 0])[labels, None]
    expected = by_definition(distances_of(X, "cityblock"), labels)[0]
    found = cg.silhouettes(as_matrix(X * scale), labels, metric="manhattan").values
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_linear_map_does_not_blur_clusters_that_lie_close_together_far_out(path, metric):
    rng = np.random.default_rng(3)
    labels = np.arange(90) % 5
    X = rng.normal(size=(90, 3))
    X[labels < 2] = 7.3 + X[labels < 2] * 1e-13
    expected = by_definition(distances_of(X, metric), labels)[0]
    np.testing.assert_allclose(cg.silhouettes(X, labels, metric=metric).values, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("seuclidean", {"V": np.arange(1.0, 7) ** 9}),
        ("mahalanobis", {"VI": np.eye(6) + 0.3 * np.tri(6)}),
        ("mahalanobis", {"VI": np.ones((6, 6))}),
        ("correlation", {"w": np.arange(6.0)}),
        ("cosine", {"w": np.arange(6.0)}),
    ],
)
def test_given_scales_and_weights_of_features_are_applied(path, metric, options):
    X, labels = sample(5)
    distances = cdist(X, X, metric, **options)
    np.fill_diagonal(distances, 0)
    found = cg.silhouettes(X, labels, metric=metric, metric_options=options)
    expected = by_definition(distances, labels)
    np.testing.assert_allclose([found.values, found.a, found.b], expected, atol=1e-9)


@pytest.mark.parametrize(("offset", "scale"), [(2.0**45, 1.0), (0, 2.0**1015), (0, 2.0**-1070)])
def test_correlation_ignores_the_offset_and_scale_of_the_rows(path, offset, scale):
    rng = np.random.default_rng(4)
    X, labels = rng.integers(-200, 200, (60, 7)).astype(float), np.arange(60) % 3
    expected = by_definition(distances_of(X, "correlation"), labels)[0]
    found = cg.silhouettes(X * scale + offset, labels, metric="correlation").values
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_constant_row_has_no_correlation(path):
    X, labels = sample(3)
    X[17] = 0.1
    with pytest.raises(cg.UndefinedMeasureError, match="rows 0 and 17"):
        cg.silhouette(X, labels, metric="correlation")


def test_hamming_is_exact_and_a_tie_goes_to_the_first_cluster(columns):
    X = [[0, 0, 0], [0, 0, 1], [1, 1, 0], [1, 1, 1], [2, 2, 0], [2, 2, 1]]
    found = cg.silhouettes(X, list("aabbcc"), metric="hamming")
    assert found.values.tolist() == pytest.approx([float(1 - Fraction(1, 3) / Fraction(5, 6))] * 6)
    assert found.neighbours.tolist() == list("bbaaaa")


@pytest.mark.parametrize("metric", [*METRICS, "gower"])
def test_threads_change_no_digit(columns, metric):
    X, labels = sample(40)
    one, three = (cg.silhouettes(X, labels, metric=metric, threads=count) for count in (1, 3))
    assert one.values.tolist() == three.values.tolist()


@pytest.mark.parametrize("metric", METRICS)
def test_rank_and_intervals_agree_with_those_of_precomputed_distances(columns, metric):
    X, labels = sample(6)
    candidates = {str(count): labels % count for count in (2, 3, 4, 6)}
    options = {"measures": ["silhouette"], "confidence": 0.9}
    given = [(X, metric), (distances_of(X, metric), "precomputed")]
    found, expected = (cg.assess(rows, labels, metric=name, **options) for rows, name in given)
    assert found.intervals["silhouette"] == pytest.approx(expected.intervals["silhouette"])
    found, expected = (cg.rank(candidates, X=rows, metric=name, **options) for rows, name in given)
    for ours, theirs in zip(found.candidates, expected.candidates, strict=True):
        assert (ours.name, dict(ours.scores)) == (theirs.name, pytest.approx(dict(theirs.scores)))


@pytest.mark.parametrize("metric", ["manhattan", "hamming", "gower", "correlation"])
def test_few_clusters_need_no_pairs(metric, monkeypatch):
    X, labels = sample(5, rows=1000)
    monkeypatch.setattr(passes, "run_tiles", None)
    assert -1 < cg.silhouette(X, labels, metric=metric) < 1


def test_memory_does_not_grow_with_the_clusters(monkeypatch):
    monkeypatch.setattr(sizes, "COLUMN_COST", 0)
    X, labels = sample(2000, rows=2500)
    cg.silhouette(X[:50], labels[:50] % 2, metric="manhattan")
    tracemalloc.start()
    cg.silhouette(X, labels, metric="manhattan", threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2500 * 2000 * 8 / 4  # a quarter of the sums for all rows and clusters


def test_small_input_loads_no_numba():
    program = (
        "import sys, numpy as np, clustergauge as cg\n"
        "X, labels = np.random.default_rng(0).random((2000, 90)), np.arange(2000) % 25\n"
        "for metric in ('manhattan', 'hamming', 'gower', 'correlation'):\n"
        "    cg.silhouette(X, labels, metric=metric)\n"
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
