"""Lining rows up, weighing them, and leaving some out."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import clustergauge as cg

TRUTH, PRED, WEIGHTS = [0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 2, 2], [3, 1, 2, 1, 5, 1]
IDS = list("abcdef")


def shuffled(values):
    return pd.Series(values, IDS).iloc[[3, 0, 5, 1, 4, 2]]


def test_series_with_the_same_ids_are_aligned():
    weights = pd.Series(WEIGHTS, IDS)[::-1]
    found = cg.ari(pd.Series(TRUTH, IDS), shuffled(PRED), weights=weights)
    assert found == cg.ari(TRUTH, PRED, weights=WEIGHTS)


def test_a_series_beside_an_array_goes_by_position():
    assert cg.ari(pd.Series(TRUTH, IDS[::-1]), PRED) == cg.ari(TRUTH, PRED)


def test_equal_indexes_may_repeat_ids():
    assert cg.ari(pd.Series(TRUTH, [0] * 6), pd.Series(PRED, [0] * 6)) == cg.ari(TRUTH, PRED)


@pytest.mark.parametrize("ids", [list("abcdez"), list("aabcde"), range(6)])
def test_other_indexes_are_refused_with_the_way_to_go_by_position(ids):
    with pytest.raises(cg.InputError, match="to_numpy"):
        cg.ari(pd.Series(TRUTH, IDS), pd.Series(PRED, ids))


def test_weights_without_an_index_cannot_follow_two_orders():
    with pytest.raises(cg.InputError, match="weights has no index"):
        cg.ari(pd.Series(TRUTH, IDS), shuffled(PRED), weights=WEIGHTS)


@pytest.mark.parametrize(
    "container",
    [tuple, np.float32, np.uint8, pl.Series, pa.array, lambda x: pd.Series(x, dtype="Int64")],
)
def test_weights_come_in_any_container(container, path):
    expected = cg.ari(*np.repeat([TRUTH, PRED], WEIGHTS, axis=1))
    assert cg.ari(TRUTH, PRED, weights=container(WEIGHTS)) == expected


def test_narrow_weights_do_not_wrap_around(path):
    table = cg.Contingency.from_labels([0] * 3, [0] * 3, weights=np.full(3, 200, np.uint8))
    assert table.total == 600


@pytest.mark.parametrize("weight", [-1, -1e-300, math.inf, math.nan, None])
def test_a_bad_weight_is_named_by_its_position(weight):
    with pytest.raises(cg.InputError, match="position 1"):
        cg.nmi([0, 1, 1], [0, 1, 0], weights=[1, weight, 1])


@pytest.mark.parametrize("weights", [["1", "2"], [[1], [2]], 1, [1], [1j, 1], [1e308, 1e308]])
def test_weights_must_be_one_number_for_each_row(weights):
    with pytest.raises(cg.InputError, match="weights"):
        cg.nmi([0, 1], [0, 1], weights=weights)


def test_a_row_is_left_out_under_its_first_reason_only():
    truth, pred = [None, 0, 0, 1, 1, 2, 2], [-1, -1, -1, -1, 1, 1, 2]
    options = {"noise": -1, "truth_noise": 0, "missing": "drop", "weights": [0, 0, 1, 1, 1, 1, 1]}
    scores = cg.compare(truth, pred, noise_as="drop", **options)
    assert scores.left_out == {"missing": 1, "zero_weight": 1, "truth_noise": 1, "noise": 1}
    assert (scores.n, scores.coverage) == (3, 3 / 4)
    scores = cg.compare(truth, pred, **options)
    assert scores.left_out == {"missing": 1, "zero_weight": 1, "truth_noise": 1}
    assert (scores.n, scores.coverage, scores.withheld) == (4, 3 / 4, {"noise": 1})


def test_noise_is_compared_as_labels_are_but_for_minus_one_among_whole_numbers():
    assert cg.compare([0, 0, 1], ["-1", "a", "b"], noise=-1).withheld == {}
    assert cg.compare([0, 0, 1], np.array([-1, 0, 1]), noise="-1").withheld == {"noise": 1}
    assert cg.compare([0, 0, 1], np.array([2, 0, 1]), noise="2").withheld == {}
    assert cg.compare([0, 0, 1], np.array([-1.0, 0, 1]), noise=-1).withheld == {"noise": 1}
    assert cg.compare([0, 0, 1], np.array([255, 0, 1], np.uint8), noise=-1).withheld == {}


def test_nothing_but_noise_is_all_singletons_or_no_score_if_it_is_dropped():
    assert cg.ari([0, 1], [-1, -1], noise=-1) == 1
    assert cg.ari([0, 0, 1], [-1, -1, -1], noise=-1) == 0
    with pytest.raises(cg.UndefinedMeasureError) as refusal:
        cg.ari([0, 1], [-1, -1], noise=-1, noise_as="drop")
    assert refusal.value.code == "nothing_clustered"


def test_too_many_singletons_are_refused_before_they_are_made():
    with pytest.raises(cg.InputError, match="limit"):
        cg.ari([0, 1], [-1, 0], noise=-1, noise_as="singletons", weights=[10**12, 1])


@pytest.mark.parametrize(
    "options", [{"noise_as": "singleton"}, {"missing": "skip"}, {"noise": [-1]}, {"threads": 0}]
)
def test_a_bad_row_option_is_named(options):
    with pytest.raises(cg.InputError, match=next(iter(options))):
        cg.ari(TRUTH, PRED, **options)
