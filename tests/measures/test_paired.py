import numpy as np
import pytest
from pipeline import paired_test
from scipy import stats

from clustergauge import UndefinedMeasureError, list_measures
from clustergauge.measures import inference

OF_CELLS = (
    "normalized_accuracy",
    "pair_sets_index",
    "f_measure",
    "split_join",
    "element_centric",
    "cluster_precision",
    "cluster_recall",
    "cluster_f1",
    "reduced_mi",
)
RANKING = [m.name for m in list_measures(kind="external") if m.better and m.name not in OF_CELLS]


def noisy(rng, truth, agreement):
    return np.where(rng.random(len(truth)) < agreement, truth, rng.permutation(truth))


def p_value(name, truth, *pair, weights=None):
    return paired_test(name, "reference", pair, truth=truth, weights=weights)


def p_value_of_points(X, *pair, name="silhouette"):
    return paired_test(name, "points", pair, X=X)


def test_the_test_of_accuracy_is_mcnemars():
    truth = np.arange(200) % 2
    first, second = truth.copy(), truth.copy()
    first[:15] ^= 1
    second[10:30] ^= 1  # so 10 rows are wrong in the first alone, and 15 in the second alone
    expected = stats.chi2.sf((15 - 10) ** 2 / (15 + 10), 1)
    assert p_value("accuracy", truth, first, second) == pytest.approx(expected)


@pytest.mark.parametrize("name", RANKING)
def test_a_clearly_worse_candidate_is_told_apart_and_a_renamed_one_is_not(name):
    rng, truth = np.random.default_rng(0), np.arange(400) % 5
    good, bad = noisy(rng, truth, 0.9), noisy(rng, truth, 0.5)
    assert (
        pytest.approx(p_value(name, truth, good, bad), rel=1e-9, abs=0)
        == p_value(name, truth, bad, good)
        < 1e-6
    )
    assert p_value(name, truth, good, 9 - 2 * good) == 1


@pytest.mark.parametrize("name", ["ari", "ami", "fmi", "bcubed_f1", "accuracy"])
def test_trivial_candidates_lose_to_a_good_one(name):
    rng, rows = np.random.default_rng(1), np.arange(200)
    good = noisy(rng, rows % 4, 0.9)
    assert p_value(name, rows % 4, good, rows * 0) < 1e-6
    assert p_value(name, rows % 4, good, rows) < 1e-6


def test_equally_good_candidates_are_told_apart_about_as_often_as_the_level():
    rng, found = np.random.default_rng(2), []
    for truth in rng.integers(6, size=(400, 200)):
        common = noisy(rng, truth, 0.7)  # shared errors, which an unpaired test would count
        found.append(p_value("ari", truth, noisy(rng, common, 0.9), noisy(rng, common, 0.9)))
    assert 0.14 <= np.mean(np.array(found) <= 0.2) <= 0.26


def test_whole_weights_give_the_p_value_of_repeated_rows(path):
    rng, truth = np.random.default_rng(3), np.arange(60) % 4
    labelings = np.array([truth, noisy(rng, truth, 0.8), noisy(rng, truth, 0.7)])
    weights = rng.integers(1, 4, size=60)
    repeated = p_value("ami", *labelings.repeat(weights, axis=1))
    assert p_value("ami", *labelings, weights=weights) == pytest.approx(repeated)


def test_silhouettes_differ_only_when_one_labeling_is_better():
    rng, of_equals, of_unequals = np.random.default_rng(4), [], []
    for truth in rng.integers(3, size=(150, 80)):
        X, first = rng.normal(4 * np.eye(3)[truth]), noisy(rng, truth, 0.85)
        of_equals.append(p_value_of_points(X, first, noisy(rng, truth, 0.85)))
        of_unequals.append(p_value_of_points(X, first, noisy(rng, truth, 0.3)))
    assert 0.11 <= np.mean(np.array(of_equals) <= 0.2) <= 0.29
    assert np.mean(np.array(of_unequals) <= 0.05) > 0.9


def test_a_small_evaluation_sample_settles_only_a_difference_that_is_beyond_doubt(monkeypatch):
    rng = np.random.default_rng(5)
    truth = rng.integers(3, size=2500)
    X, first = rng.normal(4 * np.eye(3)[truth]), noisy(rng, truth, 0.85)
    others = noisy(rng, truth, 0.83), noisy(rng, truth, 0.5)
    close, far = (p_value_of_points(X, first, other) for other in others)
    monkeypatch.setattr(inference, "_BEYOND_DOUBT", 0)
    assert close == p_value_of_points(X, first, others[0])
    assert max(far, p_value_of_points(X, first, others[1])) < 1e-23


def test_a_measure_without_an_interval_has_no_paired_test():
    rows = np.arange(20)
    with pytest.raises(UndefinedMeasureError, match="No sound way"):
        p_value("f_measure", rows % 2, rows % 3, rows % 4)
    with pytest.raises(UndefinedMeasureError, match="only the silhouette"):
        p_value_of_points(rows[:, None], rows % 2, rows % 3, name="dunn")
