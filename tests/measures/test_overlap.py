"""The measures of overlapping groups, against their definitions and their peers."""

import math

import bcubed
import numpy as np
import pytest
from clusim import sim
from clusim.clustering import Clustering
from hypothesis import assume, given
from hypothesis import strategies as st
from reference import overlap as reference
from sklearn.metrics import adjusted_rand_score

import clustergauge as cg
from clustergauge.kernels.counting import shared_groups
from clustergauge.measures.groups import overlap, summary

BCUBED = ["bcubed_precision", "bcubed_recall", "bcubed_f1"]
NAMES = ["omega", "overlapping_nmi", "best_match_f1", *BCUBED]
ROWS = 9
TRUTH = [set(range(12)), set(range(9, 22)), set(range(18, 30)), {0, 1, 28, 29}]
PRED = [set(range(10)), set(range(8, 25)), set(range(22, 30))]

covers = st.lists(st.sets(st.integers(0, ROWS - 1), min_size=1), min_size=1, max_size=10)
labelings = st.lists(st.tuples(*[st.integers(0, 4)] * 2), min_size=2, max_size=24).map(
    lambda rows: np.array(rows).T
)


@pytest.fixture(params=["subsets", "meetings", "both"])
def method(request, monkeypatch):
    cost, few = {"subsets": (0, 4), "meetings": (10**6, 0), "both": (10**6, 4)}[request.param]
    monkeypatch.setattr(shared_groups, "STEPS_PER_SUBSET", cost)
    monkeypatch.setattr(shared_groups, "FEW_GROUPS", few)
    monkeypatch.setattr(shared_groups, "BLOCK_STEPS", 50)
    if request.param != "subsets":
        for module in summary, overlap:
            monkeypatch.setattr(module, "PAIRS_AT_ONCE", 1)


def close(expected):
    return pytest.approx(expected, abs=1e-11, nan_ok=True)


def scores(truth, pred, **options):
    return dict(cg.compare(truth, pred, measures=NAMES, **options))


def by_definition(truth, pred, n):
    return close({name: getattr(reference, name)(truth, pred, n) for name in NAMES})


def has_overlap(*sides):
    return any(sum(map(len, side)) > len(set().union(*side)) for side in sides)


def groups_of(labels):
    return [set(np.flatnonzero(labels == each).tolist()) for each in np.unique(labels)]


@given(covers, covers)
def test_each_measure_equals_its_definition(method, truth, pred):
    assume(has_overlap(truth, pred))
    sides = cg.Groups(truth, ids=range(ROWS)), cg.Groups(pred)
    assert scores(*sides) == by_definition(truth, pred, ROWS)
    expected = reference.overlapping_nmi(truth, pred, ROWS, "lfk")
    assert cg.overlapping_nmi(*sides, variant="lfk") == close(expected)


@given(covers, covers, st.lists(st.integers(1, 3), min_size=ROWS, max_size=ROWS))
def test_weights_equal_repeated_rows_and_count_in_proportion(method, truth, pred, weights):
    assume(has_overlap(truth, pred))
    sides = [cg.Groups(side, ids=range(ROWS)) for side in (truth, pred)]
    source = np.repeat(np.arange(ROWS), weights).tolist()
    copies = [[{i for i, row in enumerate(source) if row in g} for g in s] for s in (truth, pred)]
    found = scores(*sides, weights=weights)
    assert found == by_definition(*copies, len(source))
    assert scores(*sides, weights=np.divide(weights, 7)) == close(found | {"omega": math.nan})


def test_huge_weights_do_not_overflow(method):
    large, larger = (cg.omega(TRUTH, PRED, weights=[each] * 30) for each in (10**6, 10**15))
    assert larger == pytest.approx(large, abs=1e-6)


@given(labelings)
def test_on_partitions_omega_is_ari(path, labels):
    expected = close(adjusted_rand_score(*labels))
    assert cg.omega(*labels) == expected
    assert cg.omega(*map(groups_of, labels)) == expected
    assert cg.omega(cg.Contingency.from_labels(*labels)) == expected


@given(labelings)
def test_on_partitions_extended_bcubed_is_unchanged(labels):
    truth, pred = labels
    ranking = cg.rank({"hard": pred, "other": [{0, 1}, {1}]}, truth=truth, measures=BCUBED)
    assert dict(ranking["hard"].scores) == close(dict(cg.compare(truth, pred, measures=BCUBED)))


def test_an_id_in_no_disjoint_group_is_a_cluster_only_to_measures_of_partitions():
    truth, pred = [{0, 1, 2}, {3, 4, 5}], [{0, 1}, {2, 3}]
    found = scores(truth, cg.Groups(pred, ids=range(6)))
    expected = {name: getattr(reference, name)(truth, pred, 6) for name in NAMES[:3]}
    expected |= cg.compare(truth, [0, 0, 1, 1, 2, 3], measures=BCUBED)
    assert found == close(expected)


def test_rows_in_fifty_groups_each_are_counted_exactly():
    rng = np.random.default_rng(0)
    members = [rng.random((120, 300)) < np.where(np.arange(300) < 40, 0.45, 0.01) for _ in "ab"]
    first, second = ((m.T.astype(int) @ m)[np.triu_indices(300, 1)] for m in members)
    chance = (
        np.bincount(first, minlength=121) @ np.bincount(second, minlength=121) / len(first) ** 2
    )
    sides = [cg.Groups(map(np.flatnonzero, m), ids=range(300)) for m in members]
    assert cg.omega(*sides) == close((np.mean(first == second) - chance) / (1 - chance))


def test_the_number_of_threads_changes_no_bit(method):
    weights = np.random.default_rng(0).random(30)
    found = {repr(scores(TRUTH, PRED, weights=weights, threads=count)) for count in (1, 3)}
    assert len(found) == 1


def test_past_the_limit_the_measures_that_count_no_pairs_remain(monkeypatch):
    monkeypatch.setattr(summary, "MOST_STEPS", 100)
    monkeypatch.setattr(summary, "MORE_STEPS_PER_ROW", 0)
    found = cg.compare(TRUTH, PRED)
    assert set(found.undefined) == {"omega", "bcubed_f1"}
    assert "Use overlapping_nmi or best_match_f1" in found.undefined["omega"]


def test_past_the_limit_of_intersections_leaving_out_the_common_row_helps(monkeypatch):
    monkeypatch.setattr(summary, "MOST_INTERSECTIONS", 0)
    pairs = [{row, row + 1} for row in range(0, 20, 2)]
    with pytest.raises(cg.UndefinedMeasureError, match="leave out the rows"):
        cg.best_match_f1([each | {20} for each in pairs], [each | {20} for each in pairs])
    assert cg.best_match_f1(pairs, pairs) == 1


@pytest.mark.parametrize("weights", [None, [0.1, 0.7, 0.3, 0.2, 0.9]])
def test_repeating_a_group_adds_its_entropy_again(weights):
    once = [{0, 1, 2}, {2, 3, 4}]
    assert cg.overlapping_nmi(once, once[::-1], weights=weights) == 1
    assert cg.overlapping_nmi(once * 4, once, weights=weights) == close((4 + 1) / 2 / 4)


def test_of_equal_matches_the_first_group_is_named(method):
    found = cg.explain([{0, 1}, {0, 2}, {0, 3}], [{0, 4}, {0, 5}, {0, 6}])
    assert [each.match for each in (*found.classes, *found.clusters)] == [0] * 6


def test_the_values_agree_with_cdlib_clusim_and_bcubed():
    found = scores(TRUTH, PRED)
    # cdlib 0.4.1: overlapping_normalized_mutual_information_MGH and _LFK
    assert found["overlapping_nmi"] == close(0.4773810644137228)
    assert cg.overlapping_nmi(TRUTH, PRED, variant="lfk") == close(0.5180148306511213)
    lists = (Clustering().from_cluster_list(list(map(list, side))) for side in (TRUTH, PRED))
    assert found["omega"] == close(sim.omega_index(*lists))
    of_rows = [
        {i: {k for k, g in enumerate(s) if i in g} for i in range(30)} for s in (PRED, TRUTH)
    ]
    assert found["bcubed_precision"] == close(bcubed.precision(*of_rows))
    assert found["bcubed_recall"] == close(bcubed.recall(*of_rows))


def test_groups_that_share_no_row_can_be_each_others_best_match():
    truth, pred = [set(range(85)), {0, 1}], [{99}, {0, 50}]
    found = cg.overlapping_nmi(cg.Groups(truth, ids=range(100)), pred)
    assert found == close(reference.overlapping_nmi(truth, pred, 100))


def test_bcubed_has_values_by_row_and_by_group(method):
    pred = [{0, 1, 9}, {9, 10, 29}]
    found = cg.compare(TRUTH, pred, measures=["bcubed_precision", "best_match_f1"])
    rows = [reference.precision_of_row(TRUTH, pred, 30, row) for row in range(30)]
    assert found.by_row["bcubed_precision"].tolist() == close(rows)
    means = {k: np.mean([rows[row] for row in group]) for k, group in enumerate(pred)}
    assert dict(found.by_cluster["bcubed_precision"]) == close(means)
    assert dict(found.by_cluster["best_match_f1"]) == close({0: 4 / 7, 1: 2 / 7})


def test_a_side_without_groups_has_no_best_matches():
    found = cg.compare(TRUTH, cg.Groups([]))
    assert (found["omega"], found["overlapping_nmi"]) == (0, 0)
    assert set(found.undefined) == {"best_match_f1", "bcubed_f1"}


@pytest.mark.parametrize("kind", [bool, int, float])
def test_marks_of_membership_are_not_taken_for_ids(kind):
    labels = np.array([0, 0, 1, 1, 2, 2])
    matrix = np.eye(3, dtype=kind)[labels]
    for marks in matrix, matrix.T, matrix.T.tolist():
        with pytest.raises(cg.InputError, match=r"Groups\(map\(np.flatnonzero, masks\)\)"):
            cg.Groups(marks)
    assert cg.omega(labels, cg.Groups(map(np.flatnonzero, matrix.T))) == 1
    assert cg.omega([0, 0], cg.Groups([[0, 1]])) == 1


def test_all_measures_of_points_refuse_overlapping_groups_clearly():
    with pytest.raises(cg.InputError, match="overlap"):
        cg.assess([[0.0], [1.0], [2.0]], cg.Groups([[0, 1], [1, 2]]), measures="all")
