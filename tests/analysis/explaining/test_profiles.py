import json
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfVectorizer

import clustergauge as cg
from clustergauge.errors import InputError

RNG = np.random.default_rng(0)
LABELS = np.repeat(["a", "b", "c"], [30, 20, 10])
X = pd.DataFrame(RNG.normal(size=(60, 4)), columns=list("wxyz"))
X["x"] += 4 * (LABELS == "a")
X["z"] -= 6 * (LABELS == "c")
WEIGHTS = [None, RNG.integers(1, 5, 60)]


def of(records, label):
    return [each for each in records if each.label == label]


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_profile_has_the_means_inside_and_outside_and_their_gap_in_deviations(weights, form):
    values = np.maximum(X.to_numpy(), 0)
    found = cg.explain(X=form(values), labels=LABELS, weights=weights)
    weights = np.ones(60) if weights is None else weights
    deviations = np.sqrt(np.diag(np.cov(values.T, aweights=weights, ddof=0)))
    for label in "abc":
        inside, outside = (
            np.average(values[rows], 0, weights[rows])
            for rows in (label == LABELS, label != LABELS)
        )
        effects = (inside - outside) / deviations
        order = [j for j in np.argsort(-abs(effects)) if form is np.asarray or effects[j] > 0]
        assert [each.feature for each in of(found.profiles, label)] == order
        expected = np.c_[inside, outside, effects][order]
        values_found = np.ravel([each[3:] for each in of(found.profiles, label)])
        np.testing.assert_allclose(values_found, expected.ravel())


def test_the_units_of_a_column_change_no_order():
    plain = cg.explain(X=X, labels=LABELS).profiles
    rescaled = cg.explain(X=X * [1e-200, 1e150, 3, 1] + [0, 0, 0, 1e6], labels=LABELS).profiles
    assert [each[:2] for each in rescaled] == [each[:2] for each in plain]
    assert [each.effect for each in rescaled] == pytest.approx([each.effect for each in plain])


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_typical_rows_start_from_the_medoid(weights, metric):
    distances, ids = cdist(X, X), [f"r{i}" for i in range(60)]
    points = distances if metric == "precomputed" else X
    found = cg.explain(X=points, labels=LABELS, ids=ids, weights=weights, metric=metric)
    for label in "abc":
        (rows,) = np.nonzero(label == LABELS)
        sums = distances[np.ix_(rows, rows)] @ (np.ones(60) if weights is None else weights)[rows]
        expected = [ids[row] for row in rows[np.argsort(sums)][:10]]
        assert [each.id for each in of(found.typical, label)] == expected
    assert bool(found.profiles) == (metric != "precomputed") == ("apart" in repr(found))


def test_rows_that_are_left_out_have_no_say():
    labels = pd.Series([*LABELS, "noise", None])
    more = pd.concat([X, X[:2] + 99], ignore_index=True)
    found = cg.explain(X=more[::-1], labels=labels, noise="noise", missing="drop")
    clean = cg.explain(X=X, labels=LABELS)
    pd.testing.assert_frame_equal(found.profiles.to_frame(), clean.profiles.to_frame())
    assert [each.id for each in found.typical] == [each.id for each in clean.typical]


def test_single_rows_of_noise_get_no_profile():
    labels = [-1, -1, *[0] * 28, *[1] * 30]
    found = cg.explain(X=X, labels=labels, noise=-1, noise_as="singletons")
    assert {each.label for each in [*found.profiles, *found.typical]} == {0, 1}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_categories_booleans_and_dates_are_told_by_their_shares(frame):
    days = np.array([f"2020-01-0{day}" for day in (1, 2, 3, 4, 5, 6, 7)], "datetime64[ms]")
    table = {
        "town": [None, "Oslo", "Oslo", "Rome", "Rome", "Rome", "Rome"],
        "member": [True, False, False, False, True, True, False],
        "joined": days,
        "age": [1, 20, 30, 40, 50, 60, 70],
    }
    found = cg.explain(X=frame(table), labels=[0, 0, 0, 0, 1, 1, 1], metric="gower", missing="drop")
    assert {each.feature: each[2:5] for each in of(found.profiles, 0)} == {
        "town": ("Oslo", 2 / 3, 0),
        "member": (False, 1, 1 / 3),
        "joined": ("up to 2020-01-04", 1, 0),
        "age": (None, 30, 60),
    }
    assert "town: Oslo" in repr(found)
    json.dumps(found.to_dict(), allow_nan=False)
    assert len(found.profiles.to_frame(backend="polars")) == 8


def test_to_hamming_numbers_are_categories():
    found = cg.explain(X=[[7], [7], [3], [9]], labels=[0, 0, 1, 1], metric="hamming")
    assert [each[:5] for each in of(found.profiles, 0)] == [(0, 0, 7, 1, 0)]


def test_terms_are_named_and_only_those_present_are_listed():
    texts = ["cat purr", "cat purr fur", "dog bark", "dog bark fur"]
    vectorizer = TfidfVectorizer().fit(texts)
    names = vectorizer.get_feature_names_out()
    found = cg.explain(X=vectorizer.transform(texts), labels=[0, 0, 1, 1], feature_names=names)
    assert [each[:2] for each in found.profiles] == [
        (0, "cat"),
        (0, "purr"),
        (1, "bark"),
        (1, "dog"),
    ]


def test_memory_follows_the_non_zeros_and_not_clusters_times_terms():
    rows, labels = np.arange(2000), np.arange(2000) // 2
    terms = sparse.csr_array((1 + rows % 2, (rows, labels * 200)), (2000, 200_000), float)
    cg.explain(X=terms[:50], labels=labels[:50])
    tracemalloc.start()
    found = cg.explain(X=terms, labels=labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 200_000 * 8 / 10
    assert [each[:5] for each in found.profiles] == [
        (k, 200 * k, None, 1.5, 0) for k in range(1000)
    ]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_constant_sets_nothing_apart_and_a_single_row_has_a_profile(form):
    found = cg.explain(X=form([[0.1, 1], [0.1, 1], [0.1, 1], [0.1, 5]]), labels=[0, 0, 0, 1])
    assert [each[:5] for each in of(found.profiles, 1)] == [(1, 1, None, 5, 1)]
    assert of(found.typical, 1) == [(3, 1, 0)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"X": X, "feature_names": ["one"]}, "4 columns but feature_names has 1"),
        ({"X": X, "feature_names": dict.fromkeys("abcd")}, "get_feature_names_out"),
        ({"X": cdist(X, X), "feature_names": range(60), "metric": "precomputed"}, "no features"),
    ],
)
def test_names_that_do_not_fit_the_features_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        cg.explain(labels=LABELS, **options)
