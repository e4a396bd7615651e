"""Overlapping groups in compare, rank and explain."""

import json

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from reference import overlap as reference

import clustergauge as cg
from clustergauge import report

DEFAULTS = ["omega", "overlapping_nmi", "best_match_f1", "bcubed_f1"]
TRUTH = [{0, 1, 2, 3}, {3, 4, 5}, {0, 5}]
PRED = [{0, 1, 2}, {3, 4, 6}]


def by_definition(truth, pred, n):
    return pytest.approx({name: getattr(reference, name)(truth, pred, n) for name in DEFAULTS})


@pytest.mark.parametrize("unmatched", ["raise", "drop", "singletons"])
def test_the_rows_are_the_ids_of_either_side(unmatched):
    assert dict(cg.compare(TRUTH, PRED, unmatched=unmatched)) == by_definition(TRUTH, PRED, 7)


@pytest.mark.parametrize("hold", [dict, pd.Series])
def test_labels_with_ids_can_leave_rows_out(hold):
    labels = hold({6: "b", 0: "a", 1: "a", 2: "a", 3: "b", 4: "b"})
    assert dict(cg.compare(TRUTH, labels)) == by_definition(TRUTH, PRED, 7)
    assert dict(cg.compare(labels, TRUTH)) == by_definition(PRED, TRUTH, 7)


def test_results_count_the_rows_in_no_group_and_in_several():
    scores = cg.compare(TRUTH, cg.Groups(PRED, ids=range(9)))
    assert (scores.n, scores.classes, scores.clusters, scores.coverage) == (9, 3, 2, 6 / 9)
    assert json.loads(json.dumps(scores.to_dict()))["overlap"] == {
        "truth": {"in_no_group": 3, "in_several_groups": 3},
        "pred": {"in_no_group": 3, "in_several_groups": 0},
    }
    assert "0 rows, against 3 in the reference" in repr(scores)


@pytest.mark.parametrize("verb", [cg.ari, cg.match, cg.Contingency.from_labels])
def test_what_needs_a_partition_names_a_measure_that_does_not(verb):
    with pytest.raises(cg.InputError, match=r"overlap: 3 of the ids.*omega can"):
        verb(TRUTH, [0, 0, 0, 1, 1, 1])


def test_a_missing_label_is_not_taken_for_a_row_in_no_group():
    labels = {0: "a", 1: "a", 2: "a", 3: "b", 4: "b", 6: None}
    with pytest.raises(cg.InputError, match="1 missing label"):
        cg.compare(TRUTH, labels)
    with pytest.raises(cg.InputError, match="1 missing label"):
        cg.rank({"a": labels}, truth=TRUTH)
    expected = by_definition(TRUTH, [{0, 1, 2}, {3, 4}], 6)
    assert dict(cg.compare(TRUTH, labels, missing="drop")) == expected
    assert dict(cg.rank({"a": labels}, truth=TRUTH, missing="drop")["a"].scores) == expected


@pytest.mark.parametrize(
    "pred", [[0, 0, 0, 1, -1, -1], cg.Groups({0: [0, 1, 2], 1: [3], -1: [4, 5]})]
)
def test_noise_follows_its_rule(pred):
    groups = [{0, 1, 2}, {3}]
    assert dict(cg.compare(TRUTH, pred, noise=-1, noise_as="drop")) == by_definition(
        [{0, 1, 2, 3}, {3}, {0}], groups, 4
    )
    for noise_as in None, "singletons":
        found = cg.compare(TRUTH, pred, noise=-1, noise_as=noise_as)
        assert dict(found) == by_definition(TRUTH, [*groups, {4}, {5}], 6)


def test_a_row_cannot_be_both_noise_and_a_member():
    with pytest.raises(cg.InputError, match="shares rows with others"):
        cg.compare(TRUTH, cg.Groups({"a": [0, 1, 2], "noise": [2, 3]}), noise="noise")
    found = cg.compare(TRUTH, cg.Groups({"a": [0, 1, 2], "b": [0], "noise": [3]}), noise="noise")
    assert (found.withheld, found.left_out) == ({"noise": 1, "in_no_group": 2}, {})


def test_groups_cannot_meet_rows_in_dask():
    with pytest.raises(cg.InputError, match="Fetch them first"):
        cg.omega(cg.Groups(TRUTH), da.zeros(6, dtype=int))


@pytest.mark.parametrize("other", [[0, 0, 1, 1], [{0}, {0}, {1}, {0, 1}]])
def test_a_set_of_labels_for_each_row_is_not_taken_for_groups(other):
    with pytest.raises(cg.InputError, match=r"a set for each row.*Groups"):
        cg.compare([{0}, {0, 1}, {1}, {1}], other)
    found = cg.compare(cg.Groups({0: [0, 1], 1: [1, 2, 3]}), [0, 0, 1, 1])
    assert dict(found) == by_definition([{0, 1}, {1, 2, 3}], [{0, 1}, {2, 3}], 4)


def test_a_zero_for_related_groups_gets_a_note():
    truth = [set(range(start, start + 21)) for start in range(0, 200, 20)]
    pred = [{start, start + 1} for start in range(0, 200, 2)]
    scores = cg.compare(truth, pred)
    assert scores["overlapping_nmi"] == 0 < scores["omega"]
    assert any("count as a match" in note for note in scores.notes)
    note = cg.rank({"fine": pred, "same": truth}, truth=truth).notes[0]
    assert (note.code, note.partition(":")[0]) == ("about_score", "For fine")
    assert not cg.compare(truth, truth).notes


def test_a_ranking_mixes_groups_with_partitions_each_on_its_rows_and_the_references():
    candidates = {"sets": PRED, "labels": [0, 0, 0, 0, 1, 1, 2], "same": TRUTH}
    ranking = cg.rank(candidates, truth=TRUTH)
    assert (ranking.by, ranking.best.name, ranking.n) == ("omega", "same", 6)
    assert (ranking["sets"].n, ranking["labels"].n) == (7, 7)
    assert dict(ranking["sets"].scores) == by_definition(TRUTH, PRED, 7)
    assert dict(ranking["labels"].scores) == by_definition(TRUTH, [{0, 1, 2, 3}, {4, 5}, {6}], 7)
    best = ranking.to_dict()["candidates"][0]
    assert (best["clusters"], best["coverage"]) == (3, 1)
    assert ranking["sets"].coverage == 6 / 7
    assert best["overlap"] == {"in_no_group": 0, "in_several_groups": 3}


def omega_on_the_ids_of_either(first, second):
    ids = sorted(set().union(*first, *second))
    sides = ([set(map(ids.index, group)) for group in side] for side in (first, second))
    return reference.omega(*sides, len(ids))


def test_groups_are_ranked_against_each_other():
    candidates = {"a": TRUTH, "b": PRED, "c": [{0, 1}, {1, 2, 3, 4}]}
    ranking = cg.rank(candidates)
    for name, own in candidates.items():
        others = [each for each in candidates.values() if each is not own]
        expected = np.mean([omega_on_the_ids_of_either(each, own) for each in others])
        assert ranking[name].scores["omega"] == pytest.approx(expected)


def test_explain_gives_each_groups_best_match_both_ways():
    found = cg.explain(cg.Groups(dict(zip("xyz", TRUTH, strict=True))), [*PRED, {7}])
    assert list(found.classes) == [
        ("z", 2, 0, 1, 1 / 3, 1 / 2, 2 / 5),
        ("y", 3, 1, 2, 2 / 3, 2 / 3, 2 / 3),
        ("x", 4, 0, 3, 1, 3 / 4, 6 / 7),
    ]
    assert [(each.label, each.match) for each in found.clusters] == [(2, None), (1, "y"), (0, "x")]
    data = json.loads(json.dumps(found.to_dict(limit=1), allow_nan=False))
    assert data["omitted"] == {"classes": 2, "clusters": 2}
    assert len(found.to_frame()) == len(report.to_csv(found).splitlines()) - 1 == 3
    assert "Predicted groups" in report.to_html(cg.compare(TRUTH, PRED), errors=found)


def test_partitions_are_scored_against_the_points_beside_an_overlapping_reference():
    truth, X = cg.Groups([[0, 1, 2], [2, 3]]), [[0.0], [1.0], [10.0], [11.0]]
    ranking = cg.rank({"halves": [0, 0, 1, 1], "odd": [0, 1, 0, 1]}, truth=truth, X=X)
    assert ranking["halves"].scores["silhouette"] == pytest.approx(1 - (1 / 10.5 + 1 / 9.5) / 2)
