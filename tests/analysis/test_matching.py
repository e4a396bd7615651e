import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import external as reference

import clustergauge as cg

TRUTH, PRED = list("aaabbbbcc"), [1, 1, 2, 2, 2, 2, 0, 3, 3]

label = st.sampled_from([0, 1, 2, 3, 2.5, 2**70, "1", "unmatched 1", (0, 1)])
number = st.integers(-1, 3)


def test_a_matching_maps_clusters_to_classes_with_the_largest_overlap_first():
    matching = cg.match(TRUTH, PRED)
    assert list(matching.items()) == [(2, "b"), (1, "a"), (3, "c")]
    assert (matching.accuracy, matching.n) == (7 / 9, 9)
    assert (matching.unmatched_clusters, matching.unmatched_classes) == ([0], [])
    assert cg.match(PRED, TRUTH).unmatched_classes == [0]
    assert (
        matching
        == cg.match(cg.Contingency.from_labels(TRUTH, PRED))
        == pickle.loads(pickle.dumps(matching))
    )


@given(
    rows=st.lists(st.tuples(label, label), min_size=1)
    | st.lists(st.tuples(number, number), min_size=1)
)
def test_renaming_keeps_the_partition_and_agrees_as_often_as_can_be(rows, path):
    truth, pred = map(list, zip(*rows, strict=True))
    renamed = cg.match(truth, pred, noise_as="cluster", as_given="labels").rename(pred).tolist()
    assert cg.vi(pred, renamed, as_given="labels") == 0
    agreements = sum(a == b for a, b in zip(truth, renamed, strict=True))
    assert agreements == reference.accuracy(truth, pred) * len(rows)


def test_labels_without_a_class_get_names_that_no_class_has():
    assert cg.match(TRUTH, PRED).rename([0, 1, 9]).tolist() == ["unmatched 0", "a", "unmatched 9"]
    truth, pred = np.array([0, 0, 0, 1, 1, 1]), np.array([5, 5, 0, 4, 4, -1])
    renamed = cg.match(truth, pred).rename(pred)
    assert (renamed.tolist(), renamed.dtype.kind) == ([0, 0, 2, 1, 1, -1], "i")


def test_noise_is_never_matched_and_missing_labels_stay_missing():
    pred = [-1, -1, 7, 8, None]
    matching = cg.match([0, 0, 0, 1, 1], pred, noise_as="drop", missing="drop")
    assert (dict(matching), matching.left_out) == ({7: 0, 8: 1}, {"missing": 1, "noise": 2})
    assert matching.rename(pred).tolist() == [-1, -1, 0, 1, None]


@pytest.mark.parametrize(("by", "accuracy"), [("one_to_one", 3 / 7), ("majority", 2 / 7)])
def test_withheld_rows_count_and_are_never_in_the_mapping(by, accuracy):
    """One to one, the singletons are clusters as in `compare`, and one of them gets class 0."""
    truth, pred = [0, 0, 0, 1, 1, 1, 1], [-1, -1, -1, 8, 8, -1, None]
    matching = cg.match(truth, pred, by=by, missing="penalize")
    assert (dict(matching), matching.unmatched_clusters) == ({8: 1}, [])
    assert (matching.accuracy, matching.withheld) == (accuracy, {"noise": 4, "missing": 1})
    assert matching.rename(pred).tolist() == [-1, -1, -1, 1, 1, -1, None]


def test_weights_can_change_the_matching():
    assert cg.match([0, 0, 1], [5, 5, 5], weights=[1, 1, 2.5]) == {5: 1}


def test_fifty_thousand_clusters_a_side_are_matched(path):
    truth = np.arange(150_000) // 3
    names = np.random.default_rng(0).permutation(50_000)
    pred = names[np.roll(truth, 1)]
    assert np.array_equal(cg.match(truth, pred).rename(pred), np.roll(truth, 1))


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_a_matching_becomes_a_frame_even_with_mixed_labels(backend):
    assert cg.match([1, "a", "a"], [0, 1, 1]).to_frame(backend=backend).shape == (2, 5)


def test_a_matching_prints_and_becomes_json():
    matching = cg.match([*TRUTH, None], [*PRED, 2], missing="drop")
    data = json.loads(json.dumps(matching.to_dict(), allow_nan=False))
    assert data["pairs"][0] == {
        "cluster": 2,
        "class": "b",
        "shared": 3,
        "cluster_size": 4,
        "class_size": 4,
    }
    assert data["left_out"] == {"missing": 1}
    assert "accuracy is 0.778" in repr(matching)
    assert "3 of 4 clusters and 3 classes" in repr(matching)


CELLS, CLUSTERS = ["B"] * 70 + ["T"] * 2, [0] * 40 + [1] * 32


def test_a_majority_matching_names_each_cluster_after_its_commonest_class():
    matching = cg.match(CELLS, CLUSTERS, by="majority")
    assert (dict(matching), matching.unmatched_classes) == ({0: "B", 1: "B"}, ["T"])
    assert (matching.accuracy, matching.weak_clusters, matching.notes) == (70 / 72, [], [])
    assert matching.rename([1, 0, 5]).tolist() == ["B", "B", "unmatched 5"]


def test_a_majority_is_by_weight_and_a_tie_is_flagged():
    assert dict(cg.match(["a", "a", "b"], [0, 0, 0], by="majority", weights=[1, 1, 3])) == {0: "b"}
    tie = cg.match(["b", "a"], [0, 0], by="majority")
    assert (dict(tie), tie.weak_clusters) == ({0: "a"}, [0])


def test_a_match_that_rests_on_few_rows_is_flagged_in_match_and_explain():
    matching = cg.match(CELLS, CLUSTERS)
    assert (dict(matching), matching.to_dict()["weak_clusters"]) == ({0: "B", 1: "T"}, [1])
    for result in matching, cg.explain(CELLS, CLUSTERS):
        (note,) = result.notes
        assert "cluster 1 is matched with T on only 2 of its 32 rows, while 30 are B" in note


def test_an_unknown_rule_of_matching_is_refused():
    with pytest.raises(cg.InputError, match="majority"):
        cg.match(CELLS, CLUSTERS, by="majorty")


def test_a_new_cluster_does_not_take_the_name_of_a_class_that_has_no_row_left():
    before, after = {"a": 0, "b": 0, "c": 1, "d": 2}, {"a": 7, "b": 7, "e": 1, "f": 0}
    assert cg.match(before, after, unmatched="drop").rename(after) == {
        "a": 0,
        "b": 0,
        "e": 4,
        "f": 3,
    }
