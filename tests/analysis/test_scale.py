"""`scale=True` scores the standardised features, and describes them in their own units."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import scale

import clustergauge as cg
from clustergauge import report

LABELS = np.arange(120) % 3
X = np.random.default_rng(0).normal(size=(120, 3)) + 9 * np.eye(3)[LABELS % 2 + 1]
X = X * [1000, 1, 0.01] + [5000, 0, 7]
EXPECTED = silhouette_score(scale(X), LABELS)
SILHOUETTES = {
    "assess": lambda: cg.assess(X, LABELS, scale=True)["silhouette"],
    "silhouettes": lambda: cg.silhouettes(X, LABELS, scale=True).mean,
    "rank": lambda: cg.rank({"a": LABELS}, X=X, scale=True)["a"].scores["silhouette"],
    "explain": lambda: cg.explain(X=X, labels=LABELS, scale=True).silhouettes.mean,
    "study": lambda: cg.study({1: {2: [LABELS]}}, X={1: X}, scale=True).mean[1][2]["silhouette"],
    "embeddings": lambda: cg.rank_embeddings(
        {"a": X}, LABELS, batches=np.arange(120) % 2, scale=True
    )["a"].scores["silhouette"],
}


@pytest.mark.parametrize("verb", SILHOUETTES)
def test_each_verb_scores_the_scaled_features(verb):
    assert SILHOUETTES[verb]() == pytest.approx(EXPECTED)


def test_a_feature_that_is_constant_but_for_rounding_counts_for_nothing():
    totals = np.random.default_rng(0).dirichlet([1, 1, 1], 120).sum(axis=1)
    assert np.ptp(totals) > 0
    found = cg.assess(np.column_stack([X, totals]), LABELS, scale=True)
    assert found["silhouette"] == pytest.approx(EXPECTED)


def test_distinct_sees_the_gap_that_a_wide_feature_hides():
    assert cg.distinct(X, LABELS, scale=True).groups == ((0, 2),)


def test_profiles_are_in_the_datas_own_units():
    frame = pd.DataFrame(X, columns=[*"abc"]).assign(flag=LABELS == 1)
    frame.loc[0, "a"] = np.nan
    found = cg.explain(X=frame, labels=LABELS, scale=True, missing="drop")
    profile = {each.feature: each for each in found.profiles if each.label == 1}
    assert profile["c"].inside == pytest.approx(X[LABELS == 1, 2].mean())
    assert profile["a"].outside == pytest.approx(X[1:][LABELS[1:] != 1, 0].mean())
    assert (profile["flag"].category, profile["flag"].inside) == (True, 1)


def test_a_plot_finds_its_components_after_scaling():
    titles = (report.plot_points(X, LABELS, scale=on).axes[0].get_xlabel() for on in (False, True))
    share = np.linalg.eigvalsh(np.corrcoef(X.T))[-1] / 3
    assert [title.split()[2] for title in titles] == ["(100%", f"({share:.0%}"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cg.assess(X, LABELS, scale=True, metric="gower"), "needs no common scale"),
        (lambda: cg.assess(X > 0, LABELS, scale=True, metric="jaccard"), "needs no common scale"),
        (lambda: cg.assess(X, LABELS, scale="minmax"), "True or False"),
        (lambda: cg.assess(X, LABELS, scale=True, metric="precomputed"), "not for precomputed"),
        (lambda: cg.assess(cg.Graph(np.ones((120, 120))), LABELS, scale=True), "needs points"),
        (lambda: cg.rank({"a": LABELS}, truth=LABELS, scale=True), "needs points"),
        (lambda: cg.explain(LABELS, LABELS, scale=True), "needs points"),
        (
            lambda: cg.assess(sparse.eye_array(120, 10**6), LABELS, scale=True),
            "sparse points dense",
        ),
    ],
)
def test_what_cannot_be_scaled_is_refused(call, cause):
    with pytest.raises(cg.InputError, match=cause):
        call()
