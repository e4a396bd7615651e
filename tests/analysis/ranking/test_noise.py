import math

import numpy as np
import pytest
from sklearn import metrics
from sklearn.cluster import DBSCAN

import clustergauge as cg

LABELS = np.arange(240) % 3
X = np.random.default_rng(3).normal(size=(240, 2)) + 2.5 * LABELS[:, None]
WORSE = np.where(np.arange(240) % 5, LABELS, (LABELS + 1) % 3)
BY_CENTRE = np.clip(np.round(X.mean(axis=1) / 2.5), 0, 2).astype(int)
FIT = metrics.silhouette_samples(X, LABELS)
TRIMMED = np.where(np.quantile(FIT, 0.4) < FIT, LABELS, -1)
RUNS = {"worse": WORSE, "trimmed": TRIMMED}


def penalized(points, labels):
    kept = labels != -1
    return metrics.silhouette_samples(points[kept], labels[kept]).sum() / len(labels)


def text(result):
    return " ".join(str(result).split())


def test_a_winner_that_picked_the_rows_is_named_and_has_no_clear_lead():
    ranking, kept = cg.rank(RUNS, X=X, noise=-1), TRIMMED != -1
    expected = metrics.silhouette_score(X[kept], WORSE[kept])
    assert ranking["worse"].scores["silhouette"] == pytest.approx(expected)
    assert ranking.best.name == "trimmed"
    assert ranking["worse"].p_value < 0.001
    assert ranking["worse"].tied is None
    assert "no clear lead" in text(ranking)
    assert "clearly ahead" not in text(ranking)
    assert any("trimmed picked the rows" in n and '"penalize"' in n for n in ranking.notes)


def test_a_winner_on_rows_that_a_loser_picked_keeps_its_lead():
    runs = {"loser": np.where(np.arange(240) < 20, -1, WORSE), "plain": LABELS}
    ranking = cg.rank(runs, X=X, noise=-1)
    assert "loser picked the rows" in text(ranking)
    assert "plain is the best" in text(ranking)
    assert ranking["loser"].tied is False


def test_noise_that_all_candidates_share_picks_nothing():
    ranking = cg.rank({"a": TRIMMED, "b": np.where(TRIMMED < 0, -1, WORSE)}, X=X, noise=-1)
    assert "picked" not in text(ranking)
    assert "clearly ahead" in text(ranking)


@pytest.mark.parametrize(
    ("trimmed", "options"),
    [
        (TRIMMED, {"noise": -1, "noise_as": "drop"}),
        (np.where(TRIMMED < 0, np.nan, TRIMMED), {"missing": "drop"}),
        ({row: label for row, label in enumerate(TRIMMED) if label >= 0}, {"unmatched": "drop"}),
    ],
)
def test_no_way_of_withholding_rows_earns_a_clear_lead(trimmed, options):
    ranking = cg.rank({"worse": WORSE, "trimmed": trimmed}, truth=LABELS, **options)
    assert (ranking.best.name, ranking["worse"].tied) == ("trimmed", None)
    assert "no clear lead" in text(ranking)
    assert ranking["trimmed"].coverage == ranking.coverage == 0.6


def test_under_the_penalty_no_score_depends_on_another_candidate(path):
    runs = RUNS | {"plain": LABELS, "sparse": np.where(np.arange(240) < 30, LABELS, -1)}
    ranking = cg.rank(runs, X=X, noise=-1, noise_as="penalize")
    for name, labels in runs.items():
        assert ranking[name].scores["silhouette"] == pytest.approx(penalized(X, labels))
    assert (ranking.n, ranking.coverage, ranking["trimmed"].n) == (240, 1, 240)


def test_other_measures_name_no_winner_among_candidates_whose_rows_differ():
    options = {"X": X, "noise": -1, "noise_as": "penalize"}
    assert list(cg.rank(RUNS, **options).winners) == ["silhouette"]
    ranking, kept = cg.rank(RUNS, by="calinski_harabasz", **options), TRIMMED != -1
    expected = metrics.calinski_harabasz_score(X[kept], LABELS[kept])
    assert ranking["trimmed"].scores["calinski_harabasz"] == pytest.approx(expected)
    assert (ranking.best, list(ranking)) == (None, list(RUNS))
    assert [each.n for each in ranking.values()] == [240, 144]
    assert "names no best" in text(ranking)
    alike = {"b": np.where(kept, WORSE, -1), "a": TRIMMED}
    assert cg.rank(alike, by="calinski_harabasz", **options).best.name == "a"


def test_a_candidate_of_nothing_but_noise_has_no_penalized_score():
    runs = {"none": np.full(240, -1), "plain": LABELS}
    ranking = cg.rank(runs, X=X, noise=-1, noise_as="penalize", confidence=0.9)
    assert list(ranking) == ["plain", "none"]
    assert math.isnan(ranking["none"].scores["silhouette"])


def test_the_penalty_means_singletons_against_a_reference_and_needs_points():
    with pytest.raises(cg.InputError, match="singletons"):
        cg.rank(RUNS, truth=LABELS, noise=-1, noise_as="penalize")
    ranking = cg.rank(RUNS, truth=LABELS, X=X, noise=-1, noise_as="penalize")
    alone = np.where(TRIMMED < 0, 10 + np.arange(240), TRIMMED)
    expected = metrics.adjusted_rand_score(LABELS, alone)
    assert ranking["trimmed"].scores["ari"] == pytest.approx(expected)


def test_a_sweep_names_who_picked_the_rows_and_takes_the_penalty():
    arguments = DBSCAN(min_samples=6), X, {"eps": [0.55, 0.65]}
    assert any("eps=0.55 picked the rows" in note for note in cg.sweep(*arguments).notes)
    for each in cg.sweep(*arguments, noise_as="penalize").values():
        assert each.scores["silhouette"] == pytest.approx(penalized(X, each.labels))


def test_every_verb_gives_the_penalized_silhouette_and_counts_weights_as_copies(path):
    weights = 1 + np.arange(240) % 4
    rows = np.repeat(np.arange(240), weights)
    options = {"noise": -1, "noise_as": "penalize", "weights": weights}
    found = [
        cg.silhouette(X, TRIMMED, **options),
        cg.assess(X, TRIMMED, **options)["silhouette"],
        cg.assess(X, TRIMMED, tolerance=0.001, **options)["silhouette"],
        cg.silhouettes(X, TRIMMED, **options).mean,
        cg.explain(X=X, labels=TRIMMED, **options).silhouettes.mean,
        cg.rank(RUNS, X=X, **options)["trimmed"].scores["silhouette"],
    ]
    assert found == pytest.approx([penalized(X[rows], TRIMMED[rows])] * len(found))


def test_a_sampled_silhouette_counts_the_penalty():
    rng = np.random.default_rng(0)
    labels = rng.integers(-1, 2, 3000)
    points = rng.normal(size=(3000, 2)) + 6 * labels[:, None]
    scores = cg.assess(points, labels, noise=-1, noise_as="penalize", tolerance=0.03)
    low, high, _ = scores.intervals["silhouette"]
    assert low < penalized(points, labels) < high < low + 0.06


def deletions(points, labels):
    return np.array([penalized(points[k], labels[k]) for k in ~np.eye(len(labels), dtype=bool)])


def test_the_penalized_interval_and_test_follow_from_deleting_each_row():
    points, first = X[:120], TRIMMED[:120]
    second = np.where(np.arange(120) % 4, BY_CENTRE[:120], -1)
    options = {"noise": -1, "noise_as": "penalize", "measures": "silhouette", "confidence": 0.95}
    ranking = cg.rank({"first": first, "second": second}, X=points, **options)
    one, other = deletions(points, first), deletions(points, second)

    low, high, _ = ranking["first"].intervals["silhouette"]
    assert (high - low) / 2 == pytest.approx(1.96 * math.sqrt(120 * one.var()), rel=0.1)
    lead = penalized(points, first) - penalized(points, second)
    variance = 120 * (one - other).var() + lead**2 / 120
    expected = math.erfc(abs(lead) / math.sqrt(2 * variance))
    assert ranking.candidates[1].p_value == pytest.approx(expected)


@pytest.mark.parametrize(("measure", "noise_as"), [("silhouette", "penalize"), ("dbcv", "drop")])
def test_shuffles_count_noise_as_the_score_does(measure, noise_as):
    points, labels = X[:40], TRIMMED[:40]
    kept, options = labels != -1, {"measures": measure, "baseline": True}
    noisy = cg.assess(points, labels, noise=-1, noise_as=noise_as, **options)
    clean = cg.assess(points[kept], labels[kept], **options)
    assert noisy.baselines[measure] == pytest.approx(kept.mean() * clean.baselines[measure])
    assert noisy.p_values == clean.p_values
