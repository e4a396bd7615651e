"""What `distinct` takes, which labels it gives back, and what its verdict says."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import clustergauge as cg

# Clusters 0 and 1 are the parts of one cloud, and 1 is the larger. Cluster 2 lies far off.
FAR = np.arange(200) >= 120
X = np.random.default_rng(0).normal(size=(200, 3)) + np.where(FAR[:, None], [1, 12, 5], [12, 1, 3])
GIVEN = np.where(FAR, 2, X[:, 2] > 2.6)
JOINED = np.where(FAR, 2, 1)
IDS = [f"r{row}" for row in range(200)]
SOME = np.arange(200) % 7 == 0


def said(found):
    return " ".join(str(found).split())


def test_the_parts_of_a_cloud_take_the_label_of_the_larger():
    found = cg.distinct(X, GIVEN)
    assert found.clusters == 2
    assert found.groups == ((1, 0),)
    assert found.labels.tolist() == JOINED.tolist()
    assert found.p_values[0, 1] == found.p_values[1, 0] > 0.05
    assert "no gap was found between 1 and 0" in said(found)
    assert "not proof" in said(found)


@pytest.mark.parametrize("names", [["a", "long name", "c"], [1, "b", 2.5], [9.0, 8.0, 7.0]])
def test_labels_keep_their_kind(names):
    found = cg.distinct(X, [names[code] for code in GIVEN])
    assert found.labels.tolist() == [names[code] for code in JOINED]


def test_the_order_of_the_labels_changes_no_p_value():
    near = np.where(FAR[:, None], X - [-9, 9, 2], X)
    first, second = cg.distinct(near, GIVEN), cg.distinct(near, 2 - GIVEN)
    assert {(a, b): second.p_values[2 - a, 2 - b] for a, b in first.p_values} == first.p_values


def test_a_thick_arc_and_a_spiral_are_one_cloud():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        angles = rng.uniform(0, 4.5, 2000)
        arc = rng.normal(np.column_stack([np.cos(angles), np.sin(angles)]), 0.25)
        assert cg.distinct(arc, angles > 2.25).clusters == 1
        angles = np.sqrt(rng.uniform(4, 100, 1000))
        spiral = rng.normal(np.column_stack([np.cos(angles), np.sin(angles)]).T * angles, 0.3).T
        assert cg.distinct(spiral, spiral[:, 1] > 3 + spiral[:, 0] / 2).clusters == 1
        assert cg.distinct(spiral, np.where(angles % 1 < 0.6, angles // 1, -1)).clusters == 1


@pytest.mark.parametrize("form", [pd.Series, pd.Series.to_dict, lambda s: s.astype("category")])
def test_labels_come_in_the_order_of_the_points(form):
    labels = pd.Series(GIVEN, IDS).sample(frac=1, random_state=0)
    found = cg.distinct(pd.DataFrame(X, IDS), form(labels))
    assert list(found.ids) == IDS
    assert found.labels.tolist() == JOINED.tolist()


def test_groups_and_memberships_are_taken():
    groups = cg.Groups([np.flatnonzero(code == GIVEN).tolist() for code in range(3)])
    for labels in groups, cg.Memberships(0.1 + 0.7 * np.eye(3)[GIVEN]):
        assert cg.distinct(X, labels).labels.tolist() == JOINED.tolist()


@pytest.mark.parametrize("rule", ["penalize", "singletons", "drop"])
def test_noise_keeps_its_label_and_a_blank_stays_blank(rule):
    noisy = cg.distinct(X, np.where(SOME, -1, GIVEN), noise_as=rule)
    assert noisy.labels.tolist() == np.where(SOME, -1, JOINED).tolist()
    blank = cg.distinct(X, np.where(SOME, np.nan, GIVEN), missing=rule)
    absent = cg.distinct(pd.DataFrame(X, IDS), pd.Series(GIVEN, IDS)[~SOME], unmatched=rule)
    assert blank.labels.tolist() == absent.labels.tolist() == np.where(SOME, None, JOINED).tolist()


def test_calling_the_middle_of_a_cloud_noise_makes_no_gap():
    cloud = np.random.default_rng(0).normal(size=(600, 2))
    labels = np.where(abs(cloud[:, 0]) < 0.5, -1, cloud[:, 0] > 0)
    assert cg.distinct(cloud, labels, noise_as="drop").clusters == 1


def test_an_incomplete_row_follows_its_cluster():
    found = cg.distinct(np.where(SOME[:, None], np.nan, X), GIVEN, missing="drop")
    assert found.n == 200 - SOME.sum()
    assert found.labels.tolist() == JOINED.tolist()


FORMS = {
    "huge": X * 1e200,
    "tiny": X * 1e-200,
    "far from 0": X + 1e9,
    "float32": X.astype(np.float32),
    "integers": (10 * X).astype(np.int16),
    "a constant column": np.column_stack([X, np.ones(200)]),
    "wide, huge": np.tile(X, 80) * 1e200,
    "wide, far from 0": np.tile(X, 80) + 1e9,
}


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "gower"])
@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_the_numbers_changes_nothing(form, metric):
    assert cg.distinct(FORMS[form], GIVEN, metric=metric).labels.tolist() == JOINED.tolist()


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "jaccard"])
@pytest.mark.parametrize("columns", [1, 100])
def test_identical_rows_are_one_cluster(metric, columns):
    assert cg.distinct(np.zeros((200, columns)), GIVEN, metric=metric).clusters == 1


def test_a_function_serves_as_the_metric():
    found = cg.distinct(X[::2], GIVEN[::2], metric=lambda a, b: abs(a - b).sum())
    assert cg.ari(FAR[::2], found.labels) == 1


def test_the_verdict_says_when_there_is_too_little_to_test():
    assert "only one cluster" in said(cg.distinct(X, np.zeros(200)))
    assert "too small to tell" in said(cg.distinct(X[:2], [0, 1]))
    small = np.where(np.arange(200) < 12, 3, GIVEN)
    assert "Cluster 3 is too small" in said(cg.distinct(X, small))


def test_the_seed_fixes_the_result_whatever_the_threads():
    first, second = (cg.distinct(np.tile(X, 30), GIVEN, seed=3, threads=n) for n in (1, 3))
    assert first.to_dict() == second.to_dict()


def test_the_result_can_be_stored_and_exported():
    found = cg.distinct(X, GIVEN)
    p_values, copy = dict(found.p_values), pickle.loads(pickle.dumps(found))
    assert dict(copy.p_values) == p_values
    assert str(copy) == str(found)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["clusters"] == 2
    assert found.to_frame(backend="pandas").p_value.tolist() == list(p_values.values())


def test_neighbours_alone_are_refused():
    nearest = (np.arange(200)[:, None] + [1, 2]) % 200
    with pytest.raises(cg.InputError) as caught:
        cg.distinct(cg.Neighbors(nearest, np.ones((200, 2))), GIVEN)
    assert caught.value.code == "needs_points"


def test_too_many_clusters_can_be_tested_some_at_a_time():
    points = np.vstack([X, np.random.default_rng(0).normal(size=(2000, 3))])
    labels = np.append(GIVEN, 3 + np.arange(2000) // 2)
    with pytest.raises(cg.UndefinedMeasureError) as caught:
        cg.distinct(points, labels)
    assert caught.value.code == "too_many_clusters"
    assert cg.distinct(points[labels < 3], labels[labels < 3]).clusters == 2
