import json
import math
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.datasets import make_blobs

import clustergauge as cg
from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.labels import encode
from clustergauge.inputs.options import checked_options
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.weights import Weights

ROWS = st.lists(st.tuples(st.integers(0, 4), st.integers(-1, 4)), min_size=1, max_size=30)
TRUTH = list("aaaaabbbcc")
PRED = [1, 1, 1, 2, 2, 3, 3, 3, 3, 3]


def disputes(truth, pred):
    return [
        (i, j, "truth" if truth[i] == truth[j] else "pred")
        for i, j in combinations(range(len(truth)), 2)
        if (truth[i] == truth[j]) != (pred[i] == pred[j])
    ]


def singletons(labels):
    return [100 + row if label == -1 else label for row, label in enumerate(labels)]


def test_the_worked_example_has_three_pairs_in_dispute():
    found = cg.explain([1, 1, 2, 3, 3], [2, 2, 3, 1, 2])
    assert list(found.disputed) == [(0, 4, "pred"), (1, 4, "pred"), (3, 4, "truth")]


def test_each_class_gets_its_cluster_precision_and_recall():
    found = cg.explain(TRUTH, PRED)
    lost, split, whole = found.classes
    assert (lost.label, lost.cluster, lost.recall, lost.f1) == ("c", None, 0, 0)
    assert math.isnan(lost.precision)
    assert split == ("a", 5, 1, 3, 1.0, 0.6, 0.75)
    assert whole == ("b", 3, 3, 3, 0.6, 1.0, 0.75)
    assert list(found.splits) == [("a", 5, 6, ((1, 3), (2, 2)))]
    assert list(found.merges) == [(3, 5, 6, (("b", 3), ("c", 2)))]


@pytest.mark.parametrize("noise_as", ["penalize", "singletons", "cluster"])
@given(rows=ROWS)
def test_splits_and_merges_account_for_exactly_the_disputed_pairs(path, noise_as, rows):
    truth, pred = zip(*rows, strict=True)
    found = cg.explain(truth, pred, noise=-1, noise_as=noise_as)
    expected = disputes(truth, pred if noise_as == "cluster" else singletons(pred))
    assert list(found.disputed) == expected
    for faults, labels, side in (found.splits, truth, "truth"), (found.merges, pred, "pred"):
        costs = Counter(labels[row] for row, _, together in expected if together == side)
        assert {fault.label: fault.pairs for fault in faults} == costs
        assert [fault.pairs for fault in faults] == sorted(costs.values(), reverse=True)


@given(rows=ROWS)
def test_the_moved_rows_are_the_fewest_that_any_matching_leaves(path, rows):
    truth, pred = zip(*rows, strict=True)
    for noise_as in "penalize", "cluster":
        found = cg.explain(truth, pred, noise=-1, noise_as=noise_as)
        counts, staying = metrics.cluster.contingency_matrix(truth, pred), 0
        if noise_as == "penalize" and -1 in pred:  # noise is at home only as a class of one row
            staying = np.count_nonzero((counts[:, 0] == 1) & (counts.sum(axis=1) == 1))
            counts = counts[:, 1:]
        staying += counts[linear_sum_assignment(counts, maximize=True)].sum()
        assert found.n_moved == len(rows) - staying
    home = {match.label: match.cluster for match in found.classes}
    assert list(found.moved) == [
        (i, t, p, home[t]) for i, (t, p) in enumerate(rows) if home[t] != p
    ]


def test_moved_rows_keep_their_ids_when_other_rows_are_left_out():
    ids = ["007", 7, *range(100, 110)]
    labels = [None, "a", *TRUTH], [1, -1, *PRED]
    found = cg.explain(*labels, ids=ids, missing="drop")
    assert [row.id for row in found.moved] == [7, 103, 104, 108, 109]
    assert (found.left_out, found.withheld) == ({"missing": 1}, {"noise": 1})
    found = cg.explain(*labels, ids=ids, noise_as="drop", missing="drop")
    assert [row.id for row in found.moved] == [103, 104, 108, 109]
    assert found.disputed[0] == (100, 103, "truth")
    assert found.left_out == {"missing": 1, "noise": 1}


def test_the_pandas_index_serves_as_ids():
    truth, pred = (pd.Series(each, index=list("qrstuvwxyz")) for each in (TRUTH, PRED))
    assert [row.id for row in cg.explain(truth, pred[::-1]).moved] == list("tuyz")


@pytest.mark.parametrize("noise_as", ["drop", "singletons"])
def test_a_table_or_grouped_entries_explain_as_their_rows_do(noise_as):
    options = {"noise": 2, "noise_as": noise_as}
    expected = cg.explain(TRUTH, PRED, **options).to_dict() | {"moved": None, "disputed": None}
    table = cg.Contingency.from_labels(TRUTH, PRED)
    assert cg.explain(table, **options).to_dict() == expected
    rows = np.array([3, 2, 3, 2])
    entries = Rows.of(encode([1, 2, 3, 3]), encode(list("aabc")), Weights(rows, rows))
    assert cg.explain(replace(entries, options=checked_options(options))).to_dict() == expected


def printed_table(found):
    block = next(each for each in repr(found).split("\n\n") if each.startswith("Matched table"))
    _, head, _, *lines = (line.split() for line in block.splitlines())
    return [head[1:], *lines]


def test_the_matched_table_has_one_last_column_for_all_withheld_rows():
    found = cg.explain(list("aaaabbbb"), [4, 4, -1, -2, 7, 7, 7, None], missing="penalize")
    assert printed_table(found) == [
        ["4", "7", "(withheld)"],
        ["a", "2", "0", "2"],
        ["b", "0", "3", "1"],
    ]


def test_the_matched_table_has_one_last_row_for_noise_in_the_reference():
    found = cg.explain([0, 0, 0, -1, -1, -1], [4, 4, -1, 4, -1, -1], noise=-1)
    assert printed_table(found) == [["4", "(withheld)"], ["0", "2", "1"], ["(withheld)", "1", "2"]]


def test_a_whole_weight_costs_the_pairs_of_its_copies_and_moves_once():
    found = cg.explain(list("aab"), [1, -1, 2], weights=[4, 3, 1], noise=-1, noise_as="singletons")
    assert found.splits[0].pairs == 4 * 3 + 3
    assert [row.id for row in found.moved] == [1]


def test_fractional_weights_cost_the_product_of_their_weights():
    found = cg.explain(list("aab"), [1, 2, 3], weights=[0.5, 1.5, 1])
    assert (found.splits[0].pairs, found.pairs) == (0.75, None)
    assert "0.75 pairs" in repr(found)


def test_costs_stay_exact_beyond_64_bits():
    many = 10**12 + 1
    found = cg.explain(cg.Contingency([[many, many], [0, 1]]))
    assert (found.splits[0].pairs, found.merges[0].pairs) == (many * many, many)


def test_the_text_stays_short_with_100000_clusters():
    rng = np.random.default_rng(0)
    truth = np.arange(300_000) // 3
    pred = np.where(rng.random(300_000) < 0.2, rng.integers(100_000, size=300_000), truth)
    found = cg.explain(truth, pred)
    assert len(repr(found).splitlines()) < 70
    assert found.disputed is None
    data = found.to_dict(limit=5)
    assert (len(data["splits"]), data["omitted"]["classes"]) == (5, 99_995)


def test_top_sets_how_much_is_printed():
    text = repr(cg.explain(TRUTH, PRED, top=1))
    assert "Rows that moved (1 of 4)" in text


def test_identical_partitions_have_nothing_to_explain():
    found = cg.explain(TRUTH, [label.upper() for label in TRUTH])
    assert [*found.splits, *found.merges, *found.moved, *found.disputed] == []
    assert "same partition" in repr(found)


def test_any_labels_and_ids_give_strict_json():
    days = np.array(["2020-01-01", "2020-01-02", "2020-01-03"], "datetime64[ns]")
    found = cg.explain([(1, 2), (1, 2), b"x"], [math.inf, "a", "a"], ids=days)
    data = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert data["disputed"][0]["first"].startswith("2020-01-01")


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_every_list_becomes_a_frame(backend):
    found = cg.explain([*TRUTH, 1], [*PRED, 3])
    for records in found.classes, found.splits, found.merges, found.moved, found.disputed:
        frame = pa.table(records.to_frame(backend=backend))
        assert (frame.num_rows, tuple(frame.column_names)) == (len(records), records[0]._fields)


def test_from_points_the_weak_clusters_and_misplaced_rows_follow_the_definition(path):
    X, labels = make_blobs(200, centers=[[0, 0], [2, 0], [9, 0], [9, 9]], random_state=0)
    found = cg.explain(X=X, labels=labels, ids=np.arange(200) + 1000)
    values = metrics.silhouette_samples(X, labels)
    means = np.array([cdist(X, X[labels == k]).mean(axis=1) for k in range(4)]).T
    nearest = np.where(labels[:, None] == np.arange(4), np.inf, means).argmin(axis=1)
    assert [fit.label for fit in found.clusters] == sorted(
        range(4), key=lambda k: values[labels == k].mean()
    )
    for fit in found.clusters:
        own = labels == fit.label
        ((neighbour, votes),) = Counter(nearest[own]).most_common(1)
        expected = 50, values[own].mean(), np.mean(values[own] < 0), neighbour, votes / 50
        assert fit[1:] == pytest.approx(expected)
    worst = np.argsort(values)[: np.sum(values < 0)]
    assert len(worst) > 3
    assert [(r.id, r.neighbour) for r in found.misplaced] == [(1000 + i, nearest[i]) for i in worst]


@pytest.mark.parametrize(("noise_as", "left_out"), [("penalize", {}), ("drop", {"noise": 1})])
def test_from_points_rows_keep_their_positions_beside_noise(noise_as, left_out):
    X, labels = [[50], [0], [1], [9], [10], [11]], [-1, 0, 0, 0, 1, 1]
    found = cg.explain(X=X, labels=labels, noise_as=noise_as)
    assert [(row.id, row.label, row.neighbour) for row in found.misplaced] == [(3, 0, 1)]
    data = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert (data["left_out"], data["withheld"]) == (left_out, {"noise": 1})
    assert "Cluster 0 is the weakest" in " ".join(repr(found).split())


def test_neighbours_cannot_stand_for_the_points():
    X, labels = make_blobs(30, random_state=0)
    with pytest.raises(InputError, match=r"Neighbors.*assess") as error:
        cg.explain(X=cg.Neighbors.find(X, 5), labels=labels)
    assert error.value.code == "needs_points"


def test_from_points_one_cluster_has_no_explanation():
    with pytest.raises(UndefinedMeasureError, match="single cluster"):
        cg.explain(X=[[0], [1]], labels=[0, 0])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((), {}, "either two labelings"),
        ((PRED,), {"X": [[0]] * 10}, "X=X, labels=labels"),
        ((TRUTH,), {}, "pred is missing"),
        (([], []), {}, "no rows"),
        ((TRUTH, PRED), {"ids": [1, 2]}, "ids has 2"),
        ((TRUTH, PRED), {"ids": "sample"}, "one id for each row"),
        ((cg.Contingency([[1]]),), {"ids": [1]}, "ids need both labelings"),
        ((TRUTH, PRED), {"top": 0}, "top must be"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, options, message):
    with pytest.raises(InputError, match=message):
        cg.explain(*arguments, **options)
