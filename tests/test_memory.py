"""Memory follows the entries of sparse input and of groups, whatever their shape."""

import json
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics

import clustergauge as cg
from clustergauge import report
from clustergauge.backends import geometry
from clustergauge.inputs import point_shapes

RNG = np.random.default_rng(0)
LABELS, WIDTH = np.arange(60) % 3, 1 << 26
COUNTS = RNG.poisson(0.3 + np.eye(3)[LABELS].repeat(4, axis=1)) + np.eye(12)[np.arange(60) % 12]
COLUMNS = np.sort(RNG.choice(WIDTH, 12, replace=False))
ENTRIES = sparse.coo_array(COUNTS)
HASHED = sparse.csr_array((ENTRIES.data, (ENTRIES.row, COLUMNS[ENTRIES.col])), (60, WIDTH))


@contextmanager
def little_memory():
    """Less than a byte for each column, with room for imports and for compiling."""
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 60_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "metric", ["euclidean", "cosine", "manhattan", "chebyshev", "canberra", "hamming", "gower"]
)
def test_hashed_features_score_as_their_used_columns_do(metric):
    if metric == "gower":
        distances = cdist(*[COUNTS / np.ptp(COUNTS, axis=0)] * 2, "cityblock") / WIDTH
    else:
        distances = cdist(COUNTS, COUNTS, metric.replace("manhattan", "cityblock"))
        distances *= 12 / WIDTH if metric == "hamming" else 1
    np.fill_diagonal(distances, 0)
    together = LABELS[:, None] == LABELS
    expected = {
        "silhouette": metrics.silhouette_score(distances, LABELS, metric="precomputed"),
        "calinski_harabasz": metrics.calinski_harabasz_score(COUNTS, LABELS),
        "davies_bouldin": metrics.davies_bouldin_score(COUNTS, LABELS),
        "dunn": distances[~together].min() / distances[together].max(),
    }
    own = cg.silhouettes(HASHED, LABELS, metric=metric).a
    assert own == pytest.approx((distances * together).sum(axis=1) / 19)
    with little_memory():
        scores = cg.assess(HASHED, LABELS, metric=metric, measures=list(expected))
    assert dict(scores) == pytest.approx(expected)


def test_hashed_features_are_explained_and_drawn_by_their_own_columns():
    report.plot_points(COUNTS, LABELS)
    with little_memory():
        found = cg.explain(X=HASHED, labels=LABELS)
        report.plot_points(HASHED, LABELS)
        cg.neighbor_purity(HASHED, LABELS)
    first = next(each for each in found.profiles if each.label == 0)
    effects = (COUNTS[LABELS == 0].mean(0) - COUNTS[LABELS != 0].mean(0)) / COUNTS.std(0)
    assert first.feature == COLUMNS[effects.argmax()]


@pytest.mark.parametrize("metric", ["correlation", "seuclidean"])
def test_a_metric_that_fills_in_zeros_has_a_limit(metric, monkeypatch):
    monkeypatch.setattr(geometry, "MOST_FILLED_COLUMNS", 12)
    with little_memory(), pytest.raises(cg.UndefinedMeasureError, match="Reduce their dimensions"):
        cg.silhouette(HASHED, LABELS, metric=metric)
    expected = metrics.silhouette_score(COUNTS, LABELS, metric=metric)
    assert cg.silhouette(sparse.csr_array(COUNTS), LABELS, metric=metric) == pytest.approx(expected)


def test_continuous_mi_does_not_fill_in_hashed_features():
    with little_memory(), pytest.raises(cg.InputError, match="Reduce its dimensions"):
        cg.continuous_mi(HASHED, COUNTS[:, 0])


def test_the_command_takes_hashed_features_and_sparse_memberships(tmp_path):
    sparse.save_npz(tmp_path / "x.npz", HASHED)
    sparse.save_npz(tmp_path / "u.npz", sparse.csr_array((np.ones(60), (range(60), LABELS << 20))))
    command = ["-m", "clustergauge", "assess", "x.npz", "u.npz", "--memberships", "--json"]
    done = subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True, check=True)
    expected = metrics.silhouette_score(COUNTS, LABELS)
    assert json.loads(done.stdout)["scores"]["fuzzy_silhouette"] == pytest.approx(expected)


def test_sparse_memberships_stay_sparse():
    rows = np.arange(8000)
    columns = np.r_[rows // 2, 4000 + rows] * 1000
    shares = sparse.coo_array((np.repeat([0.75, 0.25], 8000), (np.r_[rows, rows], columns)))
    with little_memory():
        scores = cg.compare(rows // 2, cg.Memberships(shares))
        assert cg.partition_coefficient(shares) == pytest.approx(0.75**2 + 0.25**2)
    assert scores["ari"] == 1
    assert 1 - scores["fuzzy_rand"] == pytest.approx(0.25 / 7999)


def two_edges(nodes):
    ends = [1, 2, nodes - 2, nodes - 1], [2, 1, nodes - 1, nodes - 2]
    return sparse.coo_array(([1, 1, 3, 3], ends), (nodes, nodes))


@pytest.mark.parametrize(
    "read", [cg.Graph, cg.Memberships, cg.Neighbors, lambda X: cg.assess(X, LABELS)]
)
def test_a_few_entries_cannot_claim_any_number_of_rows(read):
    with little_memory(), pytest.raises(cg.InputError) as refusal:
        read(two_edges(10**8))
    assert refusal.value.code == "empty_rows"


def test_empty_rows_that_are_meant_come_as_csr(monkeypatch):
    monkeypatch.setattr(point_shapes, "MOST_EMPTY_ROWS", 10)
    labels = np.arange(50) // 25
    with pytest.raises(cg.InputError, match="tocsr"):
        cg.modularity(two_edges(50), labels)
    assert cg.modularity(two_edges(50).tocsr(), labels) == pytest.approx(1 - 0.25**2 - 0.75**2)
    with pytest.raises(cg.InputError, match="from 2 to 1"):
        cg.Graph(sparse.tril(two_edges(50), format="csr"))


def test_rows_that_are_in_every_group_take_little_memory():
    truth = [[0, 1, *range(start, start + 4)] for start in range(2, 6002, 4)]
    pred = [group[:-1] for group in truth]
    with little_memory():
        scores = cg.compare(cg.Groups(truth), cg.Groups(pred))
        found = cg.explain(cg.Groups(truth), cg.Groups(pred))
    assert scores["best_match_f1"] == pytest.approx(10 / 11)
    assert all(each.label == each.match for each in found.classes)
