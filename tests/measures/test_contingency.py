import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from reference import external as reference
from scipy import sparse

import clustergauge as cg
from clustergauge import Contingency

pytestmark = pytest.mark.usefixtures("path")

TRUTH, PRED = [40, -3, 40, 7, 7, 40], ["z", "z", "b", "b", "b", "z"]
COUNTS = [[0, 1], [2, 0], [1, 2]]


def cells_of(table):
    entries = table.to_sparse().tocoo()
    names = zip(
        table.classes[entries.row].tolist(), table.clusters[entries.col].tolist(), strict=True
    )
    return dict(zip(names, entries.data.tolist(), strict=True))


@pytest.mark.parametrize("container", [list, np.array])
def test_a_table_has_the_labels_in_use_in_sorted_order(container):
    table = Contingency.from_labels(container(TRUTH), container(PRED))
    assert table.to_numpy().tolist() == table.to_sparse().toarray().tolist() == COUNTS
    assert (table.classes.tolist(), table.clusters.tolist()) == ([-3, 7, 40], ["b", "z"])
    assert (table.class_sizes.tolist(), table.cluster_sizes.tolist()) == ([1, 2, 3], [3, 3])
    assert (table.shape, table.n, table.total) == ((3, 2), 6, 6)
    assert table.pairs == reference.pair_counts(TRUTH, PRED)


@pytest.mark.parametrize("shape", [(1, 1), (3, 4), (60, 70), (1, 9000), (9000, 1), (9000, 9000)])
@pytest.mark.parametrize("dtype", [np.int16, np.int64])
def test_counts_and_weights_equal_a_tally_of_the_rows(shape, dtype):
    rng = np.random.default_rng(0)
    truth, pred = ((k * rng.random(10_000) ** 4).astype(dtype) for k in shape)
    rows = list(zip(truth.tolist(), pred.tolist(), strict=True))
    assert cells_of(Contingency.from_labels(truth, pred)) == Counter(rows)

    weights, expected = rng.integers(1, 9, 10_000) / 4, Counter()
    for row, weight in zip(rows, weights, strict=True):
        expected[row] += weight
    weighted = Contingency.from_labels(truth, pred, weights=weights)
    assert (cells_of(weighted), weighted.n) == (expected, 10_000)


@pytest.mark.parametrize("form", [list, np.uint8, np.float64, sparse.csr_matrix, sparse.coo_array])
def test_a_matrix_of_any_form_makes_the_same_table(form):
    table = Contingency(form(COUNTS), classes=[-3, 7, 40], clusters=["b", "z"])
    assert table == Contingency.from_labels(TRUTH, PRED)
    assert hash(table) == hash(Contingency.from_labels(TRUTH, PRED))
    assert cg.ari(table) == cg.ari(TRUTH, PRED)


def test_a_crosstab_brings_its_labels():
    assert Contingency(pd.crosstab(np.array(TRUTH), np.array(PRED))) == Contingency.from_labels(
        TRUTH, PRED
    )


def test_empty_lines_and_stored_zeros_are_not_kept_and_repeated_entries_add_up():
    matrix = sparse.coo_array(([1, 2, 0, 4], ([0, 0, 1, 2], [2, 2, 1, 0])), (4, 3))
    table = Contingency(matrix)
    assert (table.shape, cells_of(table)) == ((2, 2), {(0, 2): 3, (2, 0): 4})


def test_a_huge_sparse_matrix_is_never_made_dense():
    table = Contingency(sparse.eye_array(200_000, format="csr") * 2)
    assert (table.n, table.pairs.tp) == (400_000, 200_000)


@pytest.mark.parametrize("counts", [[1, 2], [[1, -1]], [[1, np.nan]], [[1], [1, 2]], [["1"]]])
def test_what_is_no_matrix_of_counts_is_refused(counts):
    with pytest.raises(cg.InputError, match="counts must"):
        Contingency(counts)


@pytest.mark.parametrize("classes", [["a", "b"], ["a", "a", "b"], ["a", None, "b"]])
def test_names_must_match_the_matrix(classes):
    with pytest.raises(cg.InputError, match="3 different labels"):
        Contingency(COUNTS, classes=classes)


def test_tables_of_chunks_add_up_to_the_table_of_all_rows():
    truth, pred = np.random.default_rng(0).integers(30, size=(2, 200))
    parts = [Contingency.from_labels(truth[i : i + 7], pred[i : i + 7]) for i in range(0, 210, 7)]
    whole = Contingency.from_labels(truth, pred)
    assert Contingency.merge(iter(parts)) == sum(parts) == whole
    assert cg.compare(sum(parts), measures="all") == cg.compare(truth, pred, measures="all")


def test_tables_add_by_label_value_without_loss():
    parts = [
        np.array([1, 2**53 + 1]),
        np.array([1.0, 2.0**53]),
        np.array([2**64 - 1, 1], np.uint64),
        np.array(["1", "b"]),
    ]
    total = sum(Contingency.from_labels(labels, [0, 0]) for labels in parts)
    expected = {1: 3, 2**53 + 1: 1, 2**53: 1, 2**64 - 1: 1, "1": 1, "b": 1}
    assert cells_of(total) == {(label, 0): rows for label, rows in expected.items()}


def test_sums_keep_the_count_of_rows_left_out():
    part = Contingency.from_labels([0, None, 1], [0, 0, 1], missing="drop")
    assert ((part + part).n, (part + part).left_out) == (4, {"missing": 2})


def test_merge_takes_only_tables_and_at_least_one():
    for tables in ([], [COUNTS]):
        with pytest.raises(cg.InputError, match="merge"):
            Contingency.merge(tables)


def test_a_table_cannot_be_changed_through_what_it_was_given_or_gives():
    counts, names = np.array(COUNTS), np.array([1.5, 2.5, 3.5])
    table = Contingency(counts, classes=names)
    counts[:] = names[:] = table.to_numpy()[:] = table.to_sparse().data[:] = 9
    for view in (table.classes, table.clusters, table.class_sizes, table.cluster_sizes):
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 9
    assert (table.to_numpy().tolist(), table.classes.tolist()) == (COUNTS, [1.5, 2.5, 3.5])


def test_a_table_survives_pickling():
    table = Contingency.from_labels(TRUTH, PRED)
    score = cg.ami(table)
    assert cg.ami(copy := pickle.loads(pickle.dumps(table))) == score
    assert copy == table


def test_pairs_are_undefined_for_fractional_weights():
    with pytest.raises(cg.UndefinedMeasureError, match="fractional"):
        _ = Contingency([[0.5, 1]]).pairs


def test_a_table_is_scored_alone():
    with pytest.raises(cg.InputError, match="pass it alone"):
        cg.ari(Contingency(COUNTS), PRED)
    with pytest.raises(cg.InputError, match="pred is missing"):
        cg.ari(TRUTH)


def test_a_small_table_prints_its_counts_and_a_large_one_its_size():
    assert str(np.array(COUNTS)) in repr(Contingency(COUNTS))
    assert repr(Contingency(np.eye(50))) == "Contingency: 50 rows, 50 classes × 50 clusters"
