import numpy as np
import pytest
from pipeline import clustering_of
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

import clustergauge as cg
from clustergauge.measures.points import silhouette_uncertainty as jackknife
from clustergauge.measures.points.silhouette import silhouette_values


def blobs(rng, rows, clusters=3):
    labels = rng.integers(clusters, size=rows)
    return rng.normal(2.0 * np.eye(clusters)[labels]), labels


def interval(X, labels, **options):
    scores = cg.assess(X, labels, measures="silhouette", confidence=0.95, **options)
    return scores.intervals["silhouette"]


def check_influence_values(X, labels, metric, distances):
    without = np.array(
        [
            silhouette_score(distances[np.ix_(kept, kept)], labels[kept], metric="precomputed")
            for kept in ~np.eye(len(X), dtype=bool)
        ]
    )
    clustering = clustering_of(X, labels, metric=metric)
    values = jackknife.silhouette_influence(silhouette_values, clustering, 0).values
    assert values - values.mean() == pytest.approx(without.mean() - without, abs=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "precomputed"])
def test_influence_values_are_what_deleting_each_row_does(path, metric):
    rng = np.random.default_rng(0)
    X, labels = blobs(rng, 45)
    labels[:6] = [3, 4, 4, 5, 5, 5]
    X[7] = X[8]
    distances = cdist(
        X, X, {"manhattan": "cityblock", "precomputed": "chebyshev"}.get(metric, metric)
    )
    np.fill_diagonal(distances, 0)
    if metric == "precomputed":
        X = distances = distances * rng.uniform(1, 2, distances.shape)  # not even symmetric
    check_influence_values(X, labels, metric, distances)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_influence_values_hold_where_most_rows_are_too_far_to_matter(path, metric):
    rng = np.random.default_rng(6)
    labels = np.arange(240) % 6
    X = 6.0 * labels[:, None] + rng.standard_t(2, (240, 2))
    check_influence_values(X, labels, metric, cdist(X, X, metric))


def test_whole_weights_give_the_interval_of_repeated_rows(path):
    rng = np.random.default_rng(1)
    X, labels = blobs(rng, 50)
    labels[:2], weights = [3, 4], np.append([1, 2], rng.integers(4, size=48))
    repeated = interval(X.repeat(weights, axis=0), labels.repeat(weights))
    assert interval(X, labels, weights=weights) == pytest.approx(repeated)


def test_the_interval_holds_the_mean_silhouette_about_as_often_as_promised():
    rng = np.random.default_rng(2)
    found = [cg.assess(*blobs(rng, 80), measures="silhouette", confidence=0.8) for _ in range(300)]
    mean = np.mean([scores["silhouette"] for scores in found])
    lows, highs, _ = np.transpose([scores.intervals["silhouette"] for scores in found])
    assert 0.75 <= np.mean((lows <= mean) & (mean <= highs)) <= 0.88


def test_an_evaluation_sample_gives_nearly_the_same_interval_and_follows_the_seed(monkeypatch):
    X, labels = blobs(np.random.default_rng(3), 900)
    exact = interval(X, labels)
    monkeypatch.setattr(jackknife, "UNSAMPLED_UP_TO", 0)
    sampled = interval(X, labels, seed=1)
    assert sampled == pytest.approx(exact, abs=0.05 * (exact.high - exact.low))
    assert sampled == interval(X, labels, seed=1, threads=1) != interval(X, labels, seed=2)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_interval_ignores_the_scale_of_the_points(scale):
    X, labels = blobs(np.random.default_rng(4), 40)
    assert interval(X * scale, labels) == pytest.approx(interval(X, labels))


def test_coincident_points_have_no_sampling_error():
    assert interval(np.ones((12, 2)), np.arange(12) % 3)[:2] == (0, 0)


@pytest.mark.parametrize(
    ("measure", "labels", "reason"),
    [
        ("dunn", np.arange(20) % 2, "only the silhouette"),
        ("silhouette", np.arange(20).clip(0, 1), "all but one"),
    ],
)
def test_a_score_of_points_without_a_sound_interval_says_why(measure, labels, reason):
    scores = cg.assess(np.arange(20.0)[:, None], labels, measures=measure, confidence=0.95)
    assert not scores.intervals
    assert any(reason in note for note in scores.notes)


def test_an_interval_that_would_take_too_long_is_refused(monkeypatch):
    monkeypatch.setattr(jackknife, "MOST_DISTANCES", 100)
    scores = cg.assess(*blobs(np.random.default_rng(5), 20), measures="silhouette", confidence=0.9)
    assert any("too long" in note for note in scores.notes)
