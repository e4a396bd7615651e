"""Candidates that withhold rows: as noise, as blanks, or by lacking them."""

import math

import numpy as np
import pytest
from scipy.stats import norm
from sklearn import metrics
from sklearn.cluster import DBSCAN

import clustergauge as cg

LABELS = np.arange(240) % 3
X = np.random.default_rng(3).normal(size=(240, 2)) + 2.5 * LABELS[:, None]
WORSE = np.where(np.arange(240) % 5, LABELS, (LABELS + 1) % 3)
BY_CENTRE = np.clip(np.round(X.mean(axis=1) / 2.5), 0, 2).astype(int)
FIT = metrics.silhouette_samples(X, LABELS)
TRIMMED = np.where(np.quantile(FIT, 0.4) < FIT, LABELS, -1)
KEPT = TRIMMED != -1
RUNS = {"worse": WORSE, "trimmed": TRIMMED}
WAYS = {
    "noise": (TRIMMED, "noise_as"),
    "missing": (np.where(KEPT, TRIMMED, np.nan), "missing"),
    "unmatched_id": ({row: label for row, label in enumerate(TRIMMED) if label >= 0}, "unmatched"),
}


def penalized(points, labels):
    kept = labels != -1
    return metrics.silhouette_samples(points[kept], labels[kept]).sum() / len(labels)


def ari(truth, labels):
    return metrics.adjusted_rand_score(truth, singletons(labels))


SCORES = {"truth": ("ari", ari), "X": ("silhouette", penalized)}


def singletons(labels):
    return np.where(labels == -1, 1000 + np.arange(len(labels)), labels)


def text(result):
    return " ".join(str(result).split())


def codes(result):
    return [note.code for note in result.notes]


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_withholding_rows_counts_against_that_candidate_alone(way):
    trimmed, option = WAYS[way]
    runs = {"trimmed": trimmed, "plain": LABELS, "worse": WORSE}
    ranking = cg.rank(runs, truth=LABELS, X=X, **{option: "penalize"})
    for name, labels in (runs | RUNS).items():
        assert ranking[name].scores["ari"] == pytest.approx(ari(LABELS, labels))
        assert ranking[name].scores["silhouette"] == pytest.approx(penalized(X, labels))
    own = ranking["trimmed"]
    assert (own.n, own.clusters, own.coverage, own.withheld) == (240, 3, 0.6, {way: 96})
    assert (ranking.best.name, ranking.coverage, ranking.left_out) == ("plain", 1, {})
    assert own.tied is False
    assert "Rows withheld: 96 by trimmed." in text(ranking)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("against", [{"truth": LABELS}, {"X": X}], ids=["reference", "points"])
def test_dropped_rows_leave_each_candidate_its_own_rows_and_no_paired_test(way, against):
    trimmed, option = WAYS[way]
    (judge,), (by, score) = against.values(), SCORES[next(iter(against))]
    ranking = cg.rank({"worse": WORSE, "trimmed": trimmed}, by=by, **against, **{option: "drop"})
    assert [each.scores[ranking.by] for each in ranking.values()] == pytest.approx(
        [score(judge[KEPT], LABELS[KEPT]), score(judge, WORSE)]
    )
    assert [(each.n, each.tied) for each in ranking.values()] == [(144, None), (240, None)]
    assert (ranking.coverage, ranking.left_out) == (0.6, {way: 96})
    assert "no_test" in codes(ranking)
    assert text(ranking).startswith("Coverage is only 60%.")


@pytest.mark.parametrize("noise_as", ["penalize", "drop"])
def test_candidates_with_the_same_noise_get_a_paired_test(noise_as):
    runs = {"a": TRIMMED, "b": np.where(KEPT, WORSE, -1)}
    ranking = cg.rank(runs, X=X, by="silhouette", noise_as=noise_as)
    assert ranking["b"].tied is False
    assert "96 by every candidate" in text(ranking)


def test_under_the_penalty_no_score_depends_on_another_candidate(path):
    runs = RUNS | {"plain": LABELS, "sparse": np.where(np.arange(240) < 30, LABELS, -1)}
    ranking = cg.rank(runs, X=X, noise=-1, noise_as="penalize")
    for name, labels in runs.items():
        assert ranking[name].scores["silhouette"] == pytest.approx(penalized(X, labels))
    assert (ranking.n, ranking.coverage, ranking["trimmed"].n) == (240, 1, 240)


def test_a_score_is_multiplied_by_the_coverage_or_divided_if_lower_is_better():
    ranking = cg.rank(RUNS | {"plain": LABELS}, X=X, by="calinski_harabasz")
    scores, clustered = ranking["trimmed"].scores, (X[KEPT], LABELS[KEPT])
    assert (scores["calinski_harabasz"], scores["davies_bouldin"]) == pytest.approx(
        (
            metrics.calinski_harabasz_score(*clustered) * 0.6,
            metrics.davies_bouldin_score(*clustered) / 0.6,
        )
    )
    assert list(ranking.winners) == list(scores)
    assert [each.n for each in ranking.values()] == [240] * 3


def test_a_candidate_of_nothing_but_noise_has_no_penalized_score():
    runs = {"none": np.full(240, -1), "plain": LABELS}
    ranking = cg.rank(runs, X=X, noise=-1, noise_as="penalize", confidence=0.9)
    assert list(ranking) == ["plain", "none"]
    assert math.isnan(ranking["none"].scores["silhouette"])
    assert "no row is in a cluster" in ranking["none"].undefined["silhouette"]


@pytest.mark.parametrize("points", [None, X], ids=["alone", "with points"])
def test_the_penalty_means_singletons_against_a_reference(points):
    ranking = cg.rank(RUNS, truth=LABELS, X=points, noise=-1, noise_as="penalize")
    assert ranking["trimmed"].scores["ari"] == pytest.approx(ari(LABELS, TRIMMED))


INFLATED = [
    "rand",
    "pair_precision",
    "conditional_entropy",
    "mi",
    "nmi",
    "homogeneity",
    "v_measure",
    "normalized_vi",
    "purity",
    "bcubed_precision",
]


@pytest.mark.parametrize("name", INFLATED)
def test_a_measure_that_singletons_inflate_cannot_rank_candidates_with_different_noise(name):
    with pytest.raises(cg.InputError) as error:
        cg.rank(RUNS, truth=LABELS, by=name)
    assert error.value.code == "inflated_by_singletons"
    ranking = cg.rank(RUNS, truth=LABELS, measures=["ari", name])
    assert list(ranking.winners) == ["ari"]
    assert "unranked" in codes(ranking)


def test_an_inflated_score_is_shown_though_it_names_no_winner():
    runs = {"worse": WORSE, "nothing": np.full(240, -1)}
    ranking = cg.rank(runs, truth=LABELS, measures=["ari", "nmi"])
    nmi = {
        name: metrics.normalized_mutual_info_score(LABELS, singletons(labels))
        for name, labels in runs.items()
    }
    assert {name: each.scores["nmi"] for name, each in ranking.items()} == pytest.approx(nmi)
    assert ranking["nothing"].scores["ari"] == 0 < 0.3 < nmi["nothing"]
    assert ranking.winners == {"ari": "worse"}


@pytest.mark.parametrize(
    ("worse", "noise_as", "scored"),
    [
        (np.where(KEPT, WORSE, -1), "penalize", (LABELS, singletons(TRIMMED))),
        (WORSE, "cluster", (LABELS, TRIMMED)),
        (WORSE, "drop", (LABELS[KEPT], TRIMMED[KEPT])),
    ],
    ids=["same noise", "cluster", "drop"],
)
def test_nmi_ranks_where_no_candidate_has_singletons_that_another_lacks(worse, noise_as, scored):
    ranking = cg.rank(RUNS | {"worse": worse}, truth=LABELS, by="nmi", noise_as=noise_as)
    expected = metrics.normalized_mutual_info_score(*scored)
    assert ranking["trimmed"].scores["nmi"] == pytest.approx(expected)
    assert "nmi" in ranking.winners


def test_equally_many_withheld_rows_are_not_the_same_rows():
    with pytest.raises(cg.InputError) as error:
        cg.rank({"a": TRIMMED, "b": np.roll(TRIMMED, 3)}, truth=LABELS, by="nmi")
    assert error.value.code == "inflated_by_singletons"


def test_a_sweep_penalizes_the_noise_of_each_setting():
    ranking = cg.sweep(DBSCAN(min_samples=6), X, {"eps": [0.55, 0.65]})
    for each in ranking.values():
        labels = DBSCAN(min_samples=6, **each.params).fit_predict(X)
        assert each.scores["silhouette"] == pytest.approx(penalized(X, labels))
        assert each.withheld == {"noise": np.sum(labels == -1)}


def test_a_sweep_picks_no_setting_by_a_measure_that_its_noise_inflates():
    arguments = DBSCAN(), X, {"eps": [0.01, 0.5]}
    with pytest.raises(cg.InputError) as error:
        cg.sweep(*arguments, truth=LABELS, by="homogeneity")
    assert error.value.code == "inflated_by_singletons"
    ranking = cg.sweep(*arguments, truth=LABELS, measures=["ari", "homogeneity"])
    assert ranking["eps=0.01"].scores == pytest.approx({"ari": 0, "homogeneity": 1})
    assert ranking.winners == {"ari": "eps=0.5"}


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


def deletions(judge, labels, score=penalized):
    return np.array([score(judge[k], labels[k]) for k in ~np.eye(len(labels), dtype=bool)])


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


@pytest.mark.parametrize("weights", [None, 1 + np.arange(90) % 5 // 2], ids=["rows", "weights"])
@pytest.mark.parametrize(("side", "judge"), [("truth", LABELS), ("X", X)], ids=["ari", "points"])
def test_candidates_that_withhold_different_rows_are_tested_on_all(side, judge, weights):
    by, score = SCORES[side]
    runs = {"first": TRIMMED[:90], "second": np.where(np.arange(90) % 4, BY_CENTRE[:90], -1)}
    ranking = cg.rank(runs, by=by, weights=weights, **{side: judge[:90]})

    rows = np.repeat(np.arange(90), 1 if weights is None else weights)
    (first, second), n = (each[rows] for each in runs.values()), len(rows)
    lead = score(judge[rows], first) - score(judge[rows], second)
    changes = deletions(judge[rows], first, score) - deletions(judge[rows], second, score)
    z = abs(lead) / math.sqrt(n * changes.var() + lead**2 / n)
    assert norm.isf(ranking.candidates[1].p_value / 2) == pytest.approx(z, rel=0.03)


@pytest.mark.parametrize(("measure", "noise_as"), [("silhouette", "penalize"), ("dbcv", "drop")])
def test_shuffles_count_noise_as_the_score_does(measure, noise_as):
    points, labels = X[:40], TRIMMED[:40]
    kept, options = labels != -1, {"measures": measure, "baseline": True}
    noisy = cg.assess(points, labels, noise=-1, noise_as=noise_as, **options)
    clean = cg.assess(points[kept], labels[kept], **options)
    assert noisy.baselines[measure] == pytest.approx(kept.mean() * clean.baselines[measure])
