"""A reference that labels only a sample of the entities."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.entities import sampled_scores

import clustergauge as cg

SCHEMES = ("uniform", "by_size")
TRUTH = ["a", "a", "a", "b", "b", "c", None, None, None, None, None, None, None]
PRED = [1, 1, 2, 2, 2, 3, 1, 1, 3, 4, 4, 5, 2]
LABELLED = {row: label for row, label in enumerate(TRUTH) if label}


def estimates(truth, pred, **options):
    return cg.compare(truth, pred, **{"truth_sample": "uniform", **options})


def defined(truth, pred, scheme="uniform"):
    return pytest.approx(sampled_scores(truth, pred, scheme))


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("scheme", SCHEMES)
@given(st.lists(st.tuples(st.none() | st.integers(0, 3), st.integers(0, 5)), max_size=30))
def test_estimates_equal_their_definition(scheme, rows):
    truth, pred = zip((0, 0), (0, 0), *rows, strict=True)
    assert dict(estimates(truth, pred, truth_sample=scheme)) == defined(truth, pred, scheme)


@pytest.mark.parametrize("missing", ["raise", "drop"])
@pytest.mark.parametrize("unmatched", ["raise", "drop", "singletons"])
@pytest.mark.parametrize(
    "truth", [TRUTH, LABELLED, pd.Series(LABELLED), cg.Groups([[0, 1, 2], [3, 4], [5]])]
)
def test_clusters_keep_their_full_size_in_every_shape_and_policy(truth, missing, unmatched):
    rules = {"missing": missing, "unmatched": unmatched}
    scores = estimates(truth, pd.Series(PRED), **rules)
    assert dict(scores) == defined(TRUTH, PRED)
    assert (scores.n, scores.coverage, scores.classes, scores.clusters) == (6, 1, 3, 5)
    ranking = cg.rank({"a": pd.Series(PRED)}, truth=truth, truth_sample="uniform", **rules)
    assert dict(ranking["a"].scores) == defined(TRUTH, PRED)
    assert (ranking.by, ranking.n, ranking.coverage) == ("pair_f1", 6, 1)


@pytest.mark.parametrize(
    ("scheme", "expected"), [("uniform", [0.38088, 0.80006]), ("by_size", [0.3673, 0.78264])]
)
def test_pair_estimates_agree_with_er_evaluation(scheme, expected):
    """Version 2.3.0. It adds a correction for bias, which fades as the sample grows."""
    rows = np.arange(6000)
    truth = np.where(rows < 3000, rows * 7 // 30, np.nan)
    scores = estimates(truth, (rows % 5000) // 6, truth_sample=scheme)
    assert [scores["pair_precision"], scores["pair_recall"]] == pytest.approx(expected, abs=2e-4)


def test_the_references_noise_marks_unlabelled_rows():
    scores = estimates([each or "?" for each in TRUTH], PRED, truth_noise="?")
    assert dict(scores) == defined(TRUTH, PRED)
    assert len(scores.notes) == 1


def test_each_function_takes_the_option():
    expected = sampled_scores(TRUTH, PRED, "by_size")
    found = {name: getattr(cg, name)(TRUTH, PRED, truth_sample="by_size") for name in expected}
    assert found == pytest.approx(expected)


def test_other_measures_are_undefined():
    scores = estimates(TRUTH, PRED, measures=["ari", "cluster_f1", "pair_f1"])
    assert [math.isnan(value) for value in scores.values()] == [True, True, False]
    with pytest.raises(cg.UndefinedMeasureError, match="sample of entities"):
        cg.nmi(TRUTH, PRED, truth_sample="uniform")
    assert dict(estimates(TRUTH, PRED, measures="all")) == defined(TRUTH, PRED)


def test_a_sample_that_matches_its_clusters_is_not_called_identical():
    scores = estimates([0, 0, None, None], [7, 7, 7, 7])
    assert scores["pair_precision"] == pytest.approx(1 / 3)
    assert "same partition" not in repr(scores)


def test_predicted_noise_follows_its_rule_in_labelled_and_unlabelled_rows():
    alone = [("alone", row) if label == 2 else label for row, label in enumerate(PRED)]
    kept = [pair for pair in zip(TRUTH, PRED, strict=True) if pair[1] != 2]
    assert dict(estimates(TRUTH, PRED, noise=2, noise_as="cluster")) == defined(TRUTH, PRED)
    assert dict(estimates(TRUTH, PRED, noise=2, noise_as="singletons")) == defined(TRUTH, alone)
    penalized = estimates(TRUTH, PRED, noise=2)
    assert dict(penalized) == defined(TRUTH, alone)
    assert (penalized.n, penalized.coverage, penalized.withheld) == (6, 9 / 13, {"noise": 4})
    dropped = estimates(TRUTH, PRED, noise=2, noise_as="drop")
    assert dict(dropped) == defined(*zip(*kept, strict=True))
    assert dropped.left_out == {"noise": 3}


def test_a_labelled_row_that_the_prediction_lacks_follows_unmatched():
    pred = dict(list(enumerate(PRED))[1:])
    with pytest.raises(cg.InputError, match="pred lacks 1 of the 13 ids") as refusal:
        estimates(LABELLED, pred, missing="drop")
    assert refusal.value.code == "unmatched_id"
    for rule in "penalize", "singletons":
        assert dict(estimates(LABELLED, pred, unmatched=rule)) == defined(TRUTH, [99, *PRED[1:]])
    dropped = estimates(LABELLED, pred, unmatched="drop")
    assert (dict(dropped), dropped.left_out) == (defined(TRUTH[1:], PRED[1:]), {"unmatched_id": 1})


def test_a_labelled_row_without_a_cluster_follows_missing():
    with pytest.raises(cg.InputError, match="pred has 1 missing label"):
        estimates(TRUTH, [None, *PRED[1:]])
    assert dict(estimates(TRUTH, [None, *PRED[1:]], missing="drop")) == defined(TRUTH[1:], PRED[1:])


def test_in_rank_a_labelled_row_that_one_candidate_lacks_changes_only_its_score():
    runs = {"whole": dict(enumerate(PRED)), "short": dict(list(enumerate(PRED))[1:])}
    short = {"drop": (TRUTH[1:], PRED[1:]), "penalize": (TRUTH, [99, *PRED[1:]])}
    for rule, (truth, pred) in short.items():
        ranking = cg.rank(runs, truth=LABELLED, truth_sample="uniform", unmatched=rule)
        assert dict(ranking["whole"].scores) == defined(TRUTH, PRED)
        assert dict(ranking["short"].scores) == defined(truth, pred)
        assert (ranking["whole"].n, ranking["short"].n) == (6, 5 if rule == "drop" else 6)
        assert (ranking["whole"].coverage, ranking["short"].coverage) == pytest.approx((1, 12 / 13))


def test_rank_scores_the_points_on_every_row():
    X = np.arange(26.0).reshape(13, 2)
    ranking = cg.rank({"a": PRED}, truth=TRUTH, X=X, truth_sample="uniform")
    assert ranking["a"].scores["silhouette"] == cg.silhouette(X, PRED)


def test_whole_weights_are_copies():
    weights = [2, 1, 3, 1, 0, 2, 4, 1, 0, 1, 1, 2, 3]
    copies = [np.repeat(np.array(each, object), weights).tolist() for each in (TRUTH, PRED)]
    found = estimates(TRUTH, PRED, weights=weights, truth_sample="by_size")
    assert dict(found) == defined(*copies, "by_size")


def test_input_without_the_unlabelled_rows_or_any_labelled_is_refused():
    with pytest.raises(cg.InputError, match="A table lacks the unlabelled rows"):
        estimates(cg.Contingency([[2, 1]]), None)
    with pytest.raises(cg.InputError, match="truth labels no row"):
        estimates([None, None], [0, 0])


def test_the_result_says_how_many_entities_were_sampled():
    scores = estimates(TRUTH, PRED, confidence=0.95, baseline=True)
    assert "all 13 rows, from 3 entities" in scores.notes[0]
    assert any("under 10 entities" in note for note in scores.notes)
    assert json.loads(json.dumps(scores.to_dict(), allow_nan=False))["truth_sample"] == "uniform"


def in_part(classes, size, option):
    """A reference without its last two rows, and clusters that merge those with its first class."""
    labelled = np.repeat(np.arange(classes), size).tolist()
    truth = [*labelled, None, None] if option == "missing" else dict(enumerate(labelled))
    return truth, [*labelled, 0, 0]


@pytest.mark.parametrize("option", ["missing", "unmatched"])
@pytest.mark.parametrize(("classes", "size"), [(10, 2), (10, 10), (60, 50)])
def test_what_may_be_a_sample_is_refused_until_it_is_declared_or_dropped(classes, size, option):
    truth, pred = in_part(classes, size, option)
    for rule in "raise", "penalize", "singletons":
        with pytest.raises(cg.InputError) as refusal:
            cg.compare(truth, pred, **{option: rule})
        assert refusal.value.code == "undeclared_sample"
    with pytest.raises(cg.InputError) as refusal:
        cg.rank({"a": pred}, truth=truth, **{option: "penalize"})
    assert refusal.value.code == "undeclared_sample"
    assert cg.pair_precision(truth, pred, **{option: "drop"}) == 1
    # The rows of the first class have two false partners each.
    expected = classes * (size - 1) / (classes * (size - 1) + 2)
    assert cg.pair_precision(truth, pred, truth_sample="uniform") == pytest.approx(expected)


@pytest.mark.parametrize("option", ["missing", "unmatched"])
@pytest.mark.parametrize(("classes", "size"), [(9, 2), (10, 11), (60, 51)])
def test_few_or_large_classes_are_no_sample_and_the_other_rows_are_left_out(classes, size, option):
    scores = cg.compare(*in_part(classes, size, option), measures="ari", **{option: "penalize"})
    assert (scores["ari"], scores.n, scores.coverage) == (1, classes * size, 1)
    assert sum(scores.left_out.values()) == 2


def population(rng):
    """A tenth of the rows are split off, and one cluster merges 40 entities."""
    truth = np.repeat(np.arange(1500), rng.geometric(0.25, 1500))
    pred = np.where(rng.random(len(truth)) < 0.1, 2000 + np.arange(len(truth)), truth)
    return truth, pred, np.where(truth < 40, 0, pred)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_intervals_hold_the_true_scores_though_the_sample_may_miss_a_huge_merge(scheme):
    rng = np.random.default_rng(0)
    truth, _, pred = population(rng)
    exact, held, widths = sampled_scores(truth.tolist(), pred.tolist(), "uniform"), [], []
    for _ in range(60):
        drawn = rng.choice(truth if scheme == "by_size" else 1500, 80)
        sample = np.where(np.isin(truth, drawn), truth, np.nan)
        scores = estimates(sample, pred, truth_sample=scheme, confidence=0.95)
        ends = scores.intervals
        assert all(ends[name].low <= scores[name] <= ends[name].high for name in scores)
        widths.append(ends["bcubed_recall"].high - ends["bcubed_recall"].low)
        held.append([ends[name].low <= exact[name] <= ends[name].high for name in exact])
    assert np.mean(held, axis=0).min() >= 0.9
    assert np.mean(widths) < 0.2


def test_the_paired_test_finds_a_clear_lead_but_not_one_that_unseen_clusters_could_undo():
    rng = np.random.default_rng(0)
    truth, good, merged = population(rng)
    sample = np.where((truth >= 40) & (truth < 240), truth, np.nan)
    split = np.where(rng.random(len(truth)) < 0.1, -2 - np.arange(len(truth)), good)
    for leader, tied in (good, False), (merged, True):
        ranking = cg.rank({"leader": leader, "split": split}, truth=sample, truth_sample="uniform")
        assert (ranking.best.name, ranking["split"].tied) == ("leader", tied)


def test_a_row_in_none_of_the_links_of_a_sampled_reference_was_not_sampled():
    pred, truth = [0, 0, 0, 0, 1, 1, 1, 1], cg.Links([0, 4], [1, 5])
    # Each of the four labelled rows has three partners, of which one is right.
    assert cg.pair_precision(truth, pred, truth_sample="uniform") == pytest.approx(1 / 3)
    links = cg.Links([0, 1, 2, 4, 5, 6], [1, 2, 3, 5, 6, 7], [0.9] * 6)
    curve = cg.curve(truth, links, truth_sample="uniform", measures=["pair_precision"])
    assert curve["pair_precision"][-1] == pytest.approx(1 / 3)
