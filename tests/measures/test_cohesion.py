import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from elsewhere import in_dask, on_device
from reference import cohesion as reference
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV

import clustergauge as cg
from clustergauge.kernels import cuts
from clustergauge.measures.neighbors import cohesion
from clustergauge.sklearn import scorer, scorers


def touching(counts=(30, 45, 70), seed=0, gap=3.5, dimensions=3):
    """Clouds in a row, which are near enough for links to cross between them."""
    labels = np.repeat(np.arange(len(counts)), counts)
    X = np.random.default_rng(seed).normal(size=(len(labels), dimensions))
    X[:, 0] += gap * labels
    return X, labels


def close(expected):
    return pytest.approx(expected, abs=1e-9)


def by_cluster(X, labels, **options):
    return dict(cg.assess(X, labels, measures="cohesion", **options).by_cluster["cohesion"])


X, LABELS = touching()
EXPECTED = reference.cohesion(X, LABELS)
NOISY = np.where(np.arange(len(X)) % 7 == 0, -1, LABELS)


def test_it_equals_its_definition_for_clusters_of_every_size(path):
    X, labels = touching((11, 12, 50, 51, 200, 201))
    expected = reference.by_cluster(X, labels)
    assert expected[0] == 0 < min(expected[k] for k in range(1, 6))
    assert by_cluster(X, labels) == close(expected)
    assert cg.cohesion(X, labels) == close(sum(map(expected.get, labels)) / len(X))


def test_it_equals_its_definition_where_the_iteration_gives_up(monkeypatch):
    monkeypatch.setattr(cuts, "_MOST_STEPS", 5)
    assert cg.cohesion(X, LABELS) == close(EXPECTED)


@pytest.mark.parametrize("seed", range(4))
def test_it_equals_its_definition_for_clusters_that_are_merged_or_cut(seed):
    X, labels = touching((40, 40, 60), seed, gap=4.5, dimensions=2)
    wrong = np.where(labels < 2, 0, 1 + (X[:, 1] > 0))
    assert by_cluster(X, wrong) == close(reference.by_cluster(X, wrong))
    assert cg.cohesion(X, wrong) < cg.cohesion(X, labels) - 0.2


@pytest.mark.parametrize(("strays", "is_whole"), [(3, True), (4, False)])
def test_a_twentieth_of_a_cluster_may_lie_apart(strays, is_whole):
    X, labels = touching((57, 60), gap=40)
    labels[57 : 57 + strays] = 0
    assert (by_cluster(X, labels)[0] > 0) == is_whole
    assert by_cluster(X, labels) == close(reference.by_cluster(X, labels))


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "chebyshev", "correlation"])
def test_it_takes_any_metric_by_name_or_as_distances(metric, path):
    expected = close(reference.cohesion(X, LABELS, metric))
    distances = cdist(X, X, metric.replace("manhattan", "cityblock"))
    np.fill_diagonal(distances, 0)
    assert cg.cohesion(X, LABELS, metric=metric) == expected
    assert cg.cohesion(distances, LABELS, metric="precomputed") == expected


def test_the_form_of_the_points_and_their_order_do_not_matter(path):
    order = np.random.default_rng(0).permutation(len(X))
    frame = pd.DataFrame(X, [f"r{row}" for row in range(len(X))])
    for points, labels in [
        (sparse.csr_array(X), LABELS),
        (X * 1e-200, LABELS),
        (X + 1e6, LABELS),
        (X[order], np.array(list("cab"))[LABELS[order]]),
        (frame.iloc[order], pd.Series(LABELS, frame.index)),
    ]:
        assert cg.cohesion(points, labels) == close(EXPECTED)
    assert cg.cohesion(X, LABELS, metric=lambda a, b: math.dist(a, b)) == close(EXPECTED)


def test_noise_stays_in_the_graph_and_scores_zero(path):
    expected = reference.cohesion(X, NOISY)
    assert 0 < expected < EXPECTED
    assert cg.cohesion(X, NOISY, noise=-1) == close(expected)
    assert cg.cohesion(X, NOISY, noise=-1, noise_as="singletons") == close(expected)
    missing = np.where(NOISY < 0, None, NOISY)
    assert cg.cohesion(X, missing, missing="penalize") == close(expected)
    assert by_cluster(X, NOISY, noise=-1) == close(reference.by_cluster(X, NOISY))


def test_noise_that_is_dropped_leaves_the_graph(path):
    expected = reference.cohesion(X[NOISY >= 0], NOISY[NOISY >= 0])
    assert cg.cohesion(X, NOISY, noise=-1, noise_as="drop") == close(expected)


@pytest.mark.parametrize("copies", [2, 20, 120])
def test_clusters_of_equal_rows_are_whole_and_their_halves_are_not(copies, path):
    X, labels = touching((120 // copies,) * 2)
    X += 40 * labels[:, None]
    X, labels = X.repeat(copies, axis=0), labels.repeat(copies)
    halves = 2 * labels + np.arange(len(X)) % 2
    if copies == 20:  # each row's neighbours are its copies, so the graph is in pieces
        assert cg.cohesion(X, labels) == 0
    else:
        assert cg.cohesion(X, labels) > 0.9 > 0.5 > cg.cohesion(X, halves)


def test_candidates_do_not_change_the_scores_of_each_other():
    runs = {"true": LABELS, "merged": LABELS.clip(1), "noisy": NOISY, "renamed": 5 - LABELS}
    for rule in "penalize", "drop":
        options = {"noise": -1, "noise_as": rule}
        ranking = cg.rank(runs, X=X, **options)
        for name, labels in runs.items():
            assert ranking[name].scores["cohesion"] == cg.cohesion(X, labels, **options)


def test_candidates_share_one_search_for_neighbours(monkeypatch):
    searches, find = [], cohesion.find_nearest
    monkeypatch.setattr(cohesion, "find_nearest", lambda *a: searches.append(a) or find(*a))
    cg.rank({"true": LABELS, "merged": LABELS.clip(1), "noisy": NOISY}, X=X)
    assert len(searches) == 1


def test_many_rows_are_sampled_with_a_note(monkeypatch):
    X, labels = touching((200, 300, 400), gap=5)
    sampled, find = [], cohesion.find_nearest
    monkeypatch.setattr(cohesion, "MOST_ROWS", 300)
    monkeypatch.setattr(cohesion, "find_nearest", lambda *a: sampled.append(a[0]) or find(*a))
    scores = cg.assess(X, labels, measures="cohesion")
    assert scores.notes == ["The cohesion is that of a random 300 of the 900 rows."]
    rows = cdist(sampled[0].as_given(), X).argmin(axis=1)
    assert len(set(rows)) == 300
    assert np.bincount(labels[rows]) == pytest.approx([67, 100, 133], abs=25)
    values = reference.by_cluster(X[rows], labels[rows])
    assert scores["cohesion"] == close(sum(map(values.get, labels)) / 900)
    assert cg.cohesion(X, labels) == scores["cohesion"]
    ranking = cg.rank({"true": labels, "merged": labels.clip(1)}, X=X)
    assert [note.code for note in ranking.notes].count("sampled_rows") == 1


def test_it_is_undefined_for_one_cluster_and_with_weights():
    with pytest.raises(cg.UndefinedMeasureError, match="single cluster"):
        cg.cohesion(X, np.zeros(len(X), int))
    with pytest.raises(cg.UndefinedMeasureError, match="takes no weights"):
        cg.cohesion(X, LABELS, weights=1 + LABELS)
    assert cg.cohesion([[0], [1]], [0, 1]) == cg.cohesion(X, range(len(X))) == 0


def test_assess_shows_it_where_it_is_quick_and_can_judge(monkeypatch):
    assert cg.assess(X, LABELS)["cohesion"] == close(EXPECTED)
    assert "cohesion" not in cg.assess(X[::3], LABELS[::3])
    assert "cohesion" not in cg.assess(X, LABELS, weights=1 + LABELS)
    assert "cohesion" not in cg.assess(X > 0, LABELS, metric="hamming")
    assert "cohesion" not in cg.assess(X, LABELS, metric=lambda a, b: math.dist(a, b))
    monkeypatch.setattr("clustergauge.measures.neighbors.cohesion._QUICK_ROWS", len(X))
    assert "cohesion" not in cg.assess(X, LABELS)
    for measures in "cohesion", "all":
        assert cg.assess(X, LABELS, measures=measures)["cohesion"] == close(EXPECTED)


@pytest.mark.parametrize("place", [in_dask, on_device])
def test_points_that_are_not_in_memory_have_none(place):
    assert "cohesion" not in cg.assess(place(X), place(LABELS))
    with pytest.raises(cg.InputError, match="cohesion needs the points in memory"):
        cg.cohesion(place(X), place(LABELS))
    with pytest.raises(cg.InputError, match="cohesion needs the points in memory"):
        cg.assess(place(X), place(LABELS), measures="cohesion")


def test_shuffled_labels_score_near_zero_and_give_no_p_value():
    scores = cg.assess(X, NOISY, noise=-1, measures="cohesion", baseline=True, confidence=0.9)
    assert 0 <= scores.baselines["cohesion"] < 0.05
    assert not scores.p_values
    assert not scores.intervals


def test_its_results_survive_pickling_and_json():
    scores = cg.assess(X, LABELS)
    again = pickle.loads(pickle.dumps(scores))
    assert dict(again.by_cluster["cohesion"]) == close(reference.by_cluster(X, LABELS))
    ranking = cg.rank({"true": LABELS, "merged": LABELS.clip(1)}, X=X)
    for result in scores, ranking:
        data = json.dumps(result.to_dict(), allow_nan=False)
        assert json.dumps(pickle.loads(pickle.dumps(result)).to_dict()) == data


def test_a_search_picks_the_number_of_clusters_by_it():
    model, everything = KMeans(3, n_init=2, random_state=0), [(np.arange(len(X)),) * 2]
    expected = close(reference.cohesion(X, model.fit_predict(X)))
    assert scorer("cohesion")(model, X) == scorers(["cohesion"])(model, X)["cohesion"] == expected
    far, _ = touching(gap=7)
    grid = {"n_clusters": [2, 3, 4]}
    search = GridSearchCV(model, grid, scoring=scorer("cohesion"), cv=everything).fit(far)
    assert search.best_params_ == {"n_clusters": 3}
