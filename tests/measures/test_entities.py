"""Measures of whole clusters. Their definitions are tested with all other external measures."""

import pytest

import clustergauge as cg

NAMES = ("cluster_precision", "cluster_recall", "cluster_f1")
TRUTH, PRED = list("aaabbcdde"), [1, 1, 2, 3, 3, 4, 5, 6, 7]


def test_whole_cluster_scores_agree_with_er_evaluation():
    scores = cg.compare(TRUTH, PRED, measures=NAMES)
    assert list(scores.values()) == pytest.approx([0.4285714286, 0.6, 0.5])  # version 2.3.0


def test_one_light_stray_row_spoils_a_cluster():
    assert cg.cluster_recall([0, 0, 1, 2], [0, 0, 0, 1], weights=[1, 1, 1e-20, 1]) == 1 / 3


def test_whole_cluster_scores_have_a_chance_level_but_no_interval_or_paired_test():
    truth, pred = [0, 0, 1, 1], [0, 0, 1, 1]
    found = cg.compare(truth, pred, measures="cluster_f1", baseline=True)
    assert found.baselines["cluster_f1"] == pytest.approx(1 / 3, abs=0.05)
    scores = cg.compare(TRUTH * 2, PRED * 2, measures=NAMES, confidence=0.95)
    assert not scores.intervals
    assert any(note.startswith("No interval for cluster_precision") for note in scores.notes)
    ranking = cg.rank({"a": PRED * 2, "b": TRUTH * 2}, truth=TRUTH * 2, by="cluster_f1")
    assert (ranking.best.name, ranking["a"].p_value) == ("b", None)
