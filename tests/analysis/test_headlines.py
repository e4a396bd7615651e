import re

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_samples

import clustergauge as cg
from clustergauge.kernels.distances import passes

X, LABELS = make_blobs(100, centers=3, cluster_std=4, random_state=0)
VERBS = {
    "compare": lambda pred, **options: cg.compare(LABELS, pred, **options),
    "compare without ari": lambda pred, **options: cg.compare(
        LABELS, pred, measures="vi", **options
    ),
    "match": lambda pred, **options: cg.match(LABELS, pred, **options),
    "explain": lambda pred, **options: cg.explain(LABELS, pred, **options),
    "explain points": lambda pred, **options: cg.explain(X=X, labels=pred, **options),
    "assess": lambda pred, **options: cg.assess(X, pred, **options),
    "silhouettes": lambda pred, **options: cg.silhouettes(X, pred, **options),
    "rank": lambda pred, **options: cg.rank({"a": pred, "b": LABELS}, truth=LABELS, **options),
}


def headline(result):
    return " ".join(str(result).partition("\n\n")[0].split())


@pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)
def test_a_headline_opens_with_coverage_under_90_percent(verb):
    low, enough = (verb(dict(enumerate(LABELS[:n])), unmatched="drop") for n in (89, 90))
    assert re.match(r"Coverage is only 89%\. [^.]*11 .*ach was left out\.", headline(low))
    assert "overage" not in headline(enough)
    assert (low.coverage, enough.coverage) == (0.89, 0.9)


@pytest.mark.parametrize("name", [name for name in VERBS if name != "rank"])
def test_rows_scored_as_singletons_for_want_of_a_label_lower_the_coverage(name):
    result = VERBS[name](dict(enumerate(LABELS[:60])), unmatched="singletons")
    assert headline(result).startswith(
        "Coverage is only 60%. 40 of 100 rows were withheld (absent), and each counted as a "
        "cluster of its own."
    )
    assert (result.n, result.withheld, result.left_out) == (100, {"unmatched_id": 40}, {})


@pytest.mark.parametrize("name", [name for name in VERBS if name != "rank"])
def test_a_headline_says_how_even_one_row_of_noise_counted(name):
    said = headline(VERBS[name](np.append(-1, LABELS[1:])))
    of_points = name in ("explain points", "assess", "silhouettes")
    assert "1 of 100 rows was withheld (noise)" in said
    assert ("counted against the score" if of_points else "a cluster of its own") in said


def test_a_ranking_has_the_coverage_of_its_best_and_names_who_withheld_rows():
    noisy = np.where(np.arange(100) < 30, -1, LABELS)
    ranking = cg.rank({"noisy": noisy, "whole": LABELS}, truth=LABELS, noise=-1)
    assert (ranking.to_dict()["coverage"], ranking["noisy"].coverage) == (1, 0.7)
    assert "Rows withheld: 30 by noisy." in headline(ranking)
    assert "coverage" in str(ranking)
    assert "coverage" not in str(cg.rank({"whole": LABELS}, truth=LABELS))


@pytest.mark.parametrize("name", ["assess", "silhouettes", "explain points"])
def test_a_headline_gives_the_share_of_rows_nearer_to_another_cluster(path, name):
    share = np.mean(silhouette_samples(X, LABELS) < 0)
    assert f"{share:.0%} of the clustered rows are nearer" in headline(VERBS[name](LABELS))


def test_the_share_of_misplaced_rows_counts_a_weight_as_copies():
    weights = 1 + np.arange(100) % 4
    copies = np.repeat(np.arange(100), weights)
    expected = headline(cg.assess(X[copies], LABELS[copies]))
    assert headline(cg.assess(X, LABELS, weights=weights)) == expected


def test_the_share_of_misplaced_rows_takes_no_second_pass(monkeypatch):
    calls, all_pairs = [], passes.all_pairs
    monkeypatch.setattr(passes, "all_pairs", lambda *args: calls.append(1) or all_pairs(*args))
    assert "nearer" in headline(cg.assess(X, LABELS, measures=["silhouette", "dunn"]))
    assert len(calls) == 1


def test_a_sampled_silhouette_claims_no_share_of_misplaced_rows():
    points, labels = make_blobs(2500, centers=4, random_state=0)
    scores = cg.assess(points, labels, tolerance=0.05, metric="chebyshev")
    assert "estimated" in scores.notes[0]
    assert "nearer" not in headline(scores)


def test_a_small_silhouette_across_a_wide_gap_is_not_called_overlap():
    points = np.random.default_rng(1).normal(size=(80, 500))
    points[40:, 0] += 20
    scores = cg.assess(points, np.arange(80) // 40)
    assert scores["silhouette"] < 0.25
    assert "No clustered row is nearer" in headline(scores)
    assert "overlap" not in str(scores)


def test_a_refinement_that_scores_1_is_not_called_the_same_partition():
    scores = cg.compare(np.arange(40) // 20, np.arange(40) // 10, measures="ami", average="min")
    assert scores["ami"] == pytest.approx(1)
    assert "same partition" not in headline(scores)
    assert "same partition:" in headline(cg.compare(LABELS, LABELS + 1))


def test_a_low_score_far_beyond_chance_is_not_called_random():
    scores = cg.compare(np.arange(2000) // 1000, np.arange(2000) // 20)
    assert scores["ari"] < 0.05
    assert "random" not in headline(scores)


def test_a_ranking_counts_only_the_candidates_that_have_a_score():
    runs = {"a": LABELS, "b": LABELS + 1, "flat": np.zeros(100, int)}
    said = headline(cg.rank(runs, X=X, by="calinski_harabasz"))
    assert "highest calinski_harabasz of the 2 with a score" in said
    assert "shares that score with b" in said


ROWS = np.arange(600)


@pytest.mark.parametrize(
    ("truth", "pred", "opening"),
    [
        (ROWS % 2, ROWS % 20, "The clustering only refines the reference: each cluster lies"),
        (ROWS % 20, ROWS % 2, "The clustering only merges classes of the reference: each class"),
        (ROWS % 2, np.where(ROWS < 9, 0, ROWS % 20), "one class, but for a few stray rows."),
        (ROWS % 2, ROWS, "The labelings agree very weakly"),  # singletons refine anything
        (ROWS % 20, ROWS * 0, "The labelings agree very weakly"),
        (ROWS < 12, ROWS % 20, "The labelings agree very weakly"),  # one class is nearly all
        (ROWS % 2, np.where(ROWS < 100, -1, ROWS % 20), "The labelings agree weakly"),
    ],
)
def test_a_clustering_that_only_divides_or_joins_the_classes_is_called_that(truth, pred, opening):
    assert opening in " ".join(str(cg.compare(truth, pred)).split())
