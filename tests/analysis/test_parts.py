"""Scores by segment, and intervals and tests over blocks."""

from datetime import date, datetime

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score, rand_score, silhouette_score

import clustergauge as cg
from clustergauge import report

RNG = np.random.default_rng(0)
TRUTH, PART = RNG.integers(3, size=600), RNG.integers(6, size=600)
PRED = np.where(RNG.random(600) < PART / 8, RNG.integers(3, size=600), TRUTH)
OTHER = np.where(RNG.random(600) < 0.4, RNG.integers(3, size=600), TRUTH)
X = RNG.normal(size=(600, 2)) + 4 * TRUTH[:, None]
DAYS = np.array(["mon", "tue", "wed", "thu", "fri", "sat"])


@pytest.mark.parametrize("weights", [None, RNG.integers(3, size=600)], ids=["plain", "weighted"])
@pytest.mark.parametrize("hold", [np.asarray, lambda values: da.from_array(values, 250)])
def test_a_segment_scores_as_its_rows_alone(hold, weights):
    found = cg.compare(hold(TRUTH), hold(PRED), segments=hold(DAYS[PART]), weights=weights)
    copies = np.repeat(np.arange(600), 1 if weights is None else weights)
    assert found["ari"] == pytest.approx(adjusted_rand_score(TRUTH[copies], PRED[copies]))
    for part, day in enumerate(DAYS):
        own = copies[PART[copies] == part]
        expected = adjusted_rand_score(TRUTH[own], PRED[own])
        assert found.by_segment[day]["ari"] == pytest.approx(expected)


def test_segments_of_points_follow_their_ids():
    shuffled = pd.Series(PART).sample(frac=1, random_state=0)
    found = cg.assess(pd.DataFrame(X), pd.Series(PRED), segments=shuffled).by_segment
    expected = [silhouette_score(X[part == PART], PRED[part == PART]) for part in range(6)]
    assert [each["silhouette"] for each in found.values()] == pytest.approx(expected)


def test_noise_is_decided_on_all_rows_and_not_on_a_segment():
    truth, pred = [0, 0, 1, 1, 2, 2, 3, 3], [0, 0, 2, 2, 1, 1, -1, -1]
    found = cg.compare(truth, pred, segments=[*"aaaabbbb"], measures=["pair_recall"])
    assert (found.by_segment["b"]["pair_recall"], found.by_segment["b"].coverage) == (0.5, 0.5)


def test_rows_without_a_segment_stay_in_the_score_and_are_shown():
    found = cg.compare(TRUTH, PRED, segments=[None if part else "x" for part in PART])
    assert found["ari"] == pytest.approx(adjusted_rand_score(TRUTH, PRED))
    assert {key: each.n for key, each in found.by_segment.items()} == {
        "x": (PART == 0).sum(),
        None: (PART > 0).sum(),
    }
    assert '"(none)" has the worst ari' in str(found)
    assert [line.split(",")[0] for line in report.to_csv(found).split()] == [
        *("segment", "(all)", "x", "(none)")
    ]
    assert found.to_frame().set_index(["segment", "measure"]).score["x", "ari"] == 1


@pytest.mark.parametrize(("unit", "key"), [("D", date(2026, 1, 1)), ("ns", datetime(2026, 1, 1))])
def test_days_are_dates(unit, key):
    found = cg.compare(
        TRUTH, PRED, segments=(np.datetime64("2026-01-01") + PART).astype(f"M8[{unit}]")
    )
    assert found.by_segment[key]["ari"] == 1
    assert found.to_dict()["by_segment"][0]["segment"] == "2026-01-01"


def test_labelled_pairs_count_in_the_segment_that_has_both_records():
    pairs = cg.LabelledPairs([0, 2, 0], [1, 3, 4], [True, True, False])
    pred, segments = dict(enumerate([0, 0, 1, 2, 0])), dict(enumerate("aabbb"))
    found = cg.compare(pairs, pred, segments=segments).by_segment
    assert [tuple(each.labelled_pairs) for each in found.values()] == [(1, 0, 0, 0), (0, 0, 1, 0)]


def test_entities_drawn_by_size_may_not_be_cut():
    with pytest.raises(cg.InputError, match="several segments"):
        cg.compare([0, 0, None], [0, 0, 1], segments=[*"abb"], truth_sample="by_size")


def jackknife_error(score):
    without = np.array([score(part != PART) for part in range(6)])
    return np.sqrt(5 / 6 * ((without - without.mean()) ** 2).sum())


@pytest.mark.parametrize(
    ("verb", "judge", "name", "peer"),
    [(cg.compare, TRUTH, "rand", rand_score), (cg.assess, X, "silhouette", silhouette_score)],
)
def test_an_interval_over_blocks_is_students_on_the_jackknife(verb, judge, name, peer):
    found = verb(judge, PRED, blocks=PART, measures=[name])
    reach = stats.t.ppf(0.975, 5) * jackknife_error(lambda rows: peer(judge[rows], PRED[rows]))
    low, high, level = found.intervals[name]
    assert (high, level, found.blocks) == (pytest.approx(found[name] + reach), 0.95, 6)
    assert low == pytest.approx(1 - (1 - found[name]) * np.exp(reach / (1 - found[name])))


def test_the_paired_test_over_blocks():
    def lead(rows):
        return rand_score(TRUTH[rows], PRED[rows]) - rand_score(TRUTH[rows], OTHER[rows])

    ranking = cg.rank({"a": PRED, "b": OTHER}, truth=TRUTH, blocks=PART, by="rand")
    expected = 2 * stats.t.sf(abs(lead(slice(None))) / jackknife_error(lead), 5)
    assert ranking.candidates[1].p_value == pytest.approx(expected)
    assert "over 6 blocks" in str(ranking)


def test_intervals_hold_where_donors_differ():
    rng, donor = np.random.default_rng(1), np.arange(2000) // 100
    held = 0
    for _ in range(100):
        truth = rng.integers(3, size=2000)
        pred = np.where(rng.random(2000) < rng.beta(1, 4, 20)[donor], (truth + 1) % 3, truth)
        low, high, _ = cg.compare(truth, pred, blocks=donor, measures="accuracy").intervals[
            "accuracy"
        ]
        held += low <= 0.8 <= high
    assert held >= 90


def test_blocks_that_cannot_give_an_interval():
    assert "under 3 blocks" in cg.compare(TRUTH, PRED, blocks=PART % 2).notes[0]
    assert not cg.compare(TRUTH, PRED, blocks=PART, baseline=True).p_values
    with pytest.raises(cg.InputError, match="no value for 1 of"):
        cg.compare(TRUTH, PRED, blocks=[None, *PART[1:]])
    with pytest.raises(cg.InputError, match="reference or the points"):
        cg.rank({"a": PRED, "b": OTHER}, blocks=PART)


def test_labelled_pairs_across_segments_are_counted_in_a_note():
    pairs = cg.LabelledPairs([*"ace"], [*"bdf"], [True] * 3)
    pred, segments = (dict(zip("abcdef", each, strict=True)) for each in ("001123", "xxyyxy"))
    scores = cg.compare(pairs, pred, segments=segments)
    assert "span two segments count only overall: 1." in scores.notes[-1]


def test_durations_are_shown_in_days():
    days = np.array([1, 1, 329, 329], "m8[D]").astype("m8[ns]")
    scores = cg.compare([0, 1, 0, 1], [0, 1, 0, 1], segments=days)
    assert [each["segment"] for each in scores.to_dict()["by_segment"]] == ["1 day", "329 days"]
    found = cg.explain(X=pd.DataFrame({"wait": days}), labels=[0, 0, 1, 1], metric="gower")
    assert [each.category for each in found.profiles] == ["up to 1 day", "after 1 day"]
