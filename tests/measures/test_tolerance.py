"""The silhouette to a tolerance: its interval, its rows, and every way to ask for it."""

import json
from functools import cache

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_samples, silhouette_score

import clustergauge as cg
from clustergauge import report
from clustergauge.kernels.distances import draws
from clustergauge.sklearn import scorer

N = 4000
LABELS = np.arange(N) % 4
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 6)) + RNG.normal(size=(4, 6))[LABELS]
TOLERANCE = 0.002


def with_outliers():
    return np.vstack([X[:5] * 10.0 ** np.arange(2, 7)[:, None], X[5:]]), LABELS


KINDS = {
    "blobs": lambda: (X, LABELS),
    "a plane": lambda: (X[:, :2], LABELS),
    "float32": lambda: (np.tile(X, 6).astype(np.float32), LABELS),
    "heavy tails": lambda: (X / abs(np.random.default_rng(1).normal(size=(N, 1))) ** 0.6, LABELS),
    "outliers": with_outliers,
    "duplicates": lambda: (X[np.arange(N) % 12], LABELS),
    "random labels": lambda: (X, np.random.default_rng(1).integers(4, size=N)),
    "tiny clusters": lambda: (X, np.where(np.arange(N) < 300, 4 + np.arange(N) * 2 // 3, LABELS)),
    "tight and far apart": lambda: (X + 1e5 * (LABELS[:, None] // 2), LABELS),
    "a cluster of copies": lambda: (np.where(LABELS[:, None] == 0, 0.5, X), LABELS),
}


@cache
def exact_rows(kind):
    points, labels = KINDS[kind]()
    return silhouette_samples(points.astype(float), labels)


def estimated(points, labels, **options):
    options = {"tolerance": TOLERANCE, "measures": "silhouette", **options}
    scores = cg.assess(points, labels, **options)
    low, high, _ = scores.intervals["silhouette"]
    assert 0 < high - low <= 2 * options["tolerance"], "it should be an estimate"
    return scores


@pytest.mark.parametrize("kind", KINDS)
def test_the_interval_holds_and_each_row_is_close(kind):
    exact, held = exact_rows(kind), 0
    for seed in range(8):
        scores = estimated(*KINDS[kind](), seed=seed)
        low, high, _ = scores.intervals["silhouette"]
        held += low <= exact.mean() <= high
        assert scores["silhouette"] == pytest.approx(exact.mean(), abs=TOLERANCE)
        assert np.std(scores.by_row["silhouette"] - exact) < 0.03
    assert held >= 6


@pytest.mark.parametrize("change", [lambda x: x + 1e9, lambda x: x * 1e-200, lambda x: x * 1e200])
def test_an_offset_or_a_unit_changes_nothing(change):
    found = estimated(change(X), LABELS)["silhouette"]
    assert found == pytest.approx(exact_rows("blobs").mean(), abs=TOLERANCE)


def test_sparse_points_are_estimated_unless_they_lie_far_out(monkeypatch):
    monkeypatch.setattr(draws.sizes, "DENSIFIED_ENTRIES", 0)
    points = (X - 1).clip(0)
    expected = silhouette_score(points, LABELS)
    found = estimated(sparse.csr_array(points), LABELS)["silhouette"]
    assert found == pytest.approx(expected, abs=TOLERANCE)
    far = sparse.csr_array(np.column_stack([points, np.full(N, 1e6)]))
    assert cg.silhouette(far, LABELS, tolerance=TOLERANCE) == pytest.approx(expected, abs=1e-9)


VARIANCES = np.arange(1.0, 7)
METRICS = [
    ("seuclidean", {"V": VARIANCES}),
    ("mahalanobis", {"VI": np.linalg.inv(np.cov(X.T))}),
    ("minkowski", {"p": 2, "w": VARIANCES - 1}),
]


def in_dask(values):
    return da.from_array(values, chunks=(1500, -1)[: np.ndim(values)])


@pytest.mark.parametrize("put", [np.asarray, in_dask])
@pytest.mark.parametrize(("metric", "options"), METRICS)
def test_metrics_that_map_to_the_euclidean_one(metric, options, put):
    scores = estimated(put(X), put(LABELS), metric=metric, metric_options=options)
    expected = silhouette_score(X, LABELS, metric=metric, **options)
    assert scores["silhouette"] == pytest.approx(expected, abs=TOLERANCE)
    assert "members of each nearby cluster" in scores.notes[0]


@pytest.mark.parametrize("put", [np.asarray, in_dask])
def test_weights_are_copies_and_noise_counts_as_0(put):
    weights, labels = np.where(X[:, 0] > 1, 4, np.arange(N) % 5 > 0), LABELS.copy()
    labels[::7] = -1
    copies = np.repeat(np.arange(N), weights * (labels >= 0))
    expected = silhouette_samples(X[copies], labels[copies]).sum() / weights.sum()
    found = estimated(put(X), put(labels), weights=put(weights))["silhouette"]
    assert found == pytest.approx(expected, abs=TOLERANCE)


def test_the_rows_agree_with_their_mean_and_their_parts():
    found, exact = cg.silhouettes(X, LABELS, tolerance=TOLERANCE), exact_rows("blobs")
    assert found.mean == pytest.approx(found.values.mean(), abs=1e-12)
    assert found.mean == cg.silhouette(X, LABELS, tolerance=TOLERANCE) != exact.mean()
    assert found.values == pytest.approx((found.b - found.a) / np.maximum(found.a, found.b))
    assert found.by_cluster == pytest.approx(
        dict(pd.Series(exact).groupby(LABELS).mean()), abs=0.01
    )
    distances = np.linalg.norm(X[LABELS == 0] - X[0], axis=1)
    assert found.a[0] == pytest.approx(distances.sum() / (len(distances) - 1), rel=0.03)
    assert "estimated" in found.notes[-1]
    assert report.plot_silhouettes(found).axes


def test_the_seed_fixes_it_whatever_the_threads():
    points, labels = np.tile(X, (3, 1)), np.tile(LABELS, 3)
    one, three, other = (
        cg.silhouette(points, labels, tolerance=TOLERANCE, seed=seed, threads=threads)
        for seed, threads in [(1, 1), (1, 3), (2, 1)]
    )
    assert one == three != other


def test_pairs_grow_with_the_rows_and_not_with_their_square(monkeypatch):
    pairs, plain = [], draws.distance_sums

    def counted(sources, weights, targets):
        pairs[-1] += len(sources) * len(targets)
        return plain(sources, weights, targets)

    monkeypatch.setattr(draws, "distance_sums", counted)
    for copies in (2, 20):
        pairs.append(0)
        cg.silhouette(np.tile(X, (copies, 1)), np.tile(LABELS, copies), tolerance=0.01, threads=1)
    assert 0 < pairs[1] < 12 * pairs[0]


def test_a_tolerance_that_would_cost_as_much_gives_the_exact_value():
    scores = cg.assess(X, LABELS, tolerance=1e-6)
    assert scores["silhouette"] == pytest.approx(exact_rows("blobs").mean(), abs=1e-12)
    assert "is exact" in scores.notes[0]


def test_other_metrics_sample_rows_for_the_score_and_keep_each_row_exact():
    expected = silhouette_samples(X, LABELS, metric="chebyshev")
    scores = estimated(X, LABELS, metric="chebyshev", tolerance=0.02)
    assert scores["silhouette"] == pytest.approx(expected.mean(), abs=0.02)
    assert "silhouette" not in scores.by_row
    rows = cg.silhouettes(X, LABELS, metric="chebyshev", tolerance=0.02)
    assert rows.values == pytest.approx(expected)


def test_every_verb_takes_it():
    expected = pytest.approx(exact_rows("blobs").mean(), abs=TOLERANCE)
    options = {"by": "silhouette", "measures": ["silhouette"], "tolerance": TOLERANCE}
    ranking = cg.rank({"all": LABELS, "twin": 3 - LABELS, "two": LABELS // 2}, X=X, **options)
    assert ranking["all"].scores["silhouette"] == expected
    assert any("too coarse to tell" in note and "two" not in note for note in ranking.notes)
    assert json.dumps(ranking.to_dict())
    swept = cg.sweep(lambda X, k: LABELS % k, X, {"k": [4]}, **options)
    assert swept.best.scores["silhouette"] == expected
    explained = cg.explain(X=X, labels=LABELS, tolerance=TOLERANCE)
    assert explained.silhouettes.mean == expected
    model = KMeans(3, random_state=0).fit(X)
    found, exact = (
        scorer("silhouette", tolerance=0.01)(model, X),
        silhouette_score(X, model.labels_),
    )
    assert 1e-9 < abs(found - exact) < 0.01


@pytest.mark.parametrize(
    "call",
    [
        lambda: cg.silhouette(X, LABELS, tolerance=0),
        lambda: cg.rank({"a": LABELS}, truth=LABELS, tolerance=0.01),
        lambda: cg.explain(LABELS, LABELS, tolerance=0.01),
        lambda: scorer("ari", tolerance=0.01),
    ],
)
def test_a_tolerance_that_means_nothing_is_refused(call):
    with pytest.raises(cg.InputError, match="tolerance"):
        call()
