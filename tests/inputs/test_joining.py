"""Inputs with ids are joined by id, and `unmatched=` rules on the ids that one side lacks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import dok_array
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, rand_score, silhouette_score

import clustergauge as cg

IDS = list("abcdefgh")
TRUTH, PRED = [0, 0, 0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1, 2, 1]
ARI = pytest.approx(adjusted_rand_score(TRUTH, PRED))
X = np.random.default_rng(0).normal(size=(8, 2)) + np.c_[TRUTH]
SILHOUETTE = pytest.approx(silhouette_score(X, PRED))


def by_id(values, ids=IDS):
    return dict(zip(ids, values, strict=True))


def backwards(mapping):
    return dict(reversed(mapping.items()))


def as_groups(labels):
    return cg.Groups([[i for i in labels if labels[i] == x] for x in set(labels.values())])


SHAPES = st.sampled_from([dict, pd.Series, as_groups])
LABELS = st.dictionaries(st.integers(1, 12), st.integers(0, 2))


@given(LABELS, LABELS, SHAPES, SHAPES, st.sampled_from([int, str]))
def test_each_rule_scores_the_rows_that_it_names(truth, pred, one, other, kind):
    truth, pred = ({kind(i): x for i, x in (side | {0: 0}).items()} for side in (truth, pred))
    both = [i for i in truth if i in pred]
    dropped = rand_score([truth[i] for i in both], [pred[i] for i in both])
    filled = rand_score(list(truth.values()), [pred.get(i, 100 + int(i)) for i in truth])
    assert cg.rand(one(truth), other(pred), unmatched="drop") == pytest.approx(dropped)
    assert cg.rand(one(truth), other(pred), unmatched="singletons") == pytest.approx(filled)
    assert cg.rand(one(truth), other(pred), unmatched="penalize") == pytest.approx(filled)
    table = cg.Contingency.from_labels(one(truth), other(pred), unmatched="singletons")
    assert table.left_out.get("unmatched_id", 0) == len(pred) - len(both)
    if truth.keys() != pred.keys():
        with pytest.raises(cg.InputError, match="unmatched="):
            cg.rand(one(truth), other(pred))


def test_points_and_weights_go_by_key_too():
    assert cg.silhouette(by_id(X), backwards(by_id(PRED))) == SILHOUETTE
    assert cg.silhouette(pd.DataFrame(X, IDS), backwards(by_id(PRED))) == SILHOUETTE
    weights = [1, 2, 3, 1, 1, 4, 1, 2]
    expected = adjusted_rand_score(np.repeat(TRUTH, weights), np.repeat(PRED, weights))
    found = cg.ari(by_id(TRUTH), by_id(PRED), weights=backwards(by_id(weights)))
    assert found == pytest.approx(expected)


def test_points_that_the_labels_lack():
    labels = dict(enumerate(PRED[:6]))
    dropped, filled = silhouette_score(X[:6], PRED[:6]), silhouette_score(X, [*PRED[:6], 8, 9])
    assert cg.silhouette(X, labels, unmatched="drop") == pytest.approx(dropped)
    assert cg.silhouette(X, labels, unmatched="singletons") == pytest.approx(filled)
    assert cg.silhouette(X, labels, unmatched="penalize") == pytest.approx(dropped * 6 / 8)


def test_an_incomplete_point_matters_only_if_it_is_matched():
    holed, labels = np.vstack([X, [np.nan, 0], [0, np.nan]]), dict(enumerate(PRED))
    assert cg.silhouette(holed, labels, unmatched="drop") == SILHOUETTE
    assert cg.silhouette(holed, labels | {9: 0}, unmatched="drop", missing="drop") == SILHOUETTE


def test_each_copy_of_an_unmatched_row_is_alone():
    found = cg.pair_recall([0, 0, 0], {0: 7, 1: 7}, weights=[1, 1, 2], unmatched="singletons")
    assert found == pytest.approx(1 / 6)


def test_an_unmatched_row_is_no_noise_and_its_table_can_be_saved(tmp_path):
    pred = {0: 7, 1: 7, 2: -1}
    options = {"noise": -1, "unmatched": "singletons"}
    assert cg.pair_recall([0] * 4, pred, noise_as="drop", **options) == pytest.approx(1 / 3)
    assert cg.pair_recall([0] * 4, pred, **options) == pytest.approx(1 / 6)
    table = cg.Contingency.from_labels([0] * 5, pred, unmatched="singletons")
    table.save(tmp_path / "table.parquet")
    assert cg.Contingency.load(tmp_path / "table.parquet") == table


@pytest.mark.parametrize("unmatched", ["raise", "drop", "singletons", "penalize"])
def test_ids_beside_a_list_must_be_its_row_numbers(unmatched):
    with pytest.raises(cg.InputError, match=r"from 0 to 7. But one is 8"):
        cg.ari(TRUTH, by_id(PRED, range(1, 9)), unmatched=unmatched)
    assert cg.ari(by_id(TRUTH, range(1, 9)), by_id(PRED, range(1, 9))) == ARI
    assert cg.ari(TRUTH, backwards(by_id(PRED, np.arange(8))), unmatched=unmatched) == ARI


def test_ids_of_another_type_are_not_all_made_singletons():
    with pytest.raises(cg.InputError, match=r"no id in common.* 0, .* '0'"):
        cg.ari(by_id(TRUTH, range(8)), by_id(PRED, "01234567"), unmatched="singletons")


def test_a_list_follows_a_series_that_a_dict_is_joined_to():
    assert cg.ari(pd.Series(TRUTH, IDS), backwards(by_id(PRED)), weights=[1] * 8) == ARI


def test_ids_that_could_be_row_numbers_or_an_index_are_refused():
    truth, pred, weights = pd.Series(TRUTH)[::-1], dict(enumerate(PRED)), np.ones(8)
    with pytest.raises(cg.InputError, match="could be row numbers"):
        cg.ari(truth, pred, weights=weights)
    assert cg.ari(truth, pred, weights=pd.Series(weights, truth.index)) == ARI


@pytest.mark.parametrize("ids", [IDS, range(8)])
@pytest.mark.parametrize("header", [list, lambda ids: [*map(str, ids)]])
def test_a_labelled_distance_matrix_is_reordered_on_both_axes(ids, header):
    order = [3, 0, 6, 1, 7, 2, 5, 4]
    frame, labels = pd.DataFrame(cdist(X, X), ids, header(ids)), pd.Series(PRED, ids)
    for moved in (frame.iloc[order], frame.iloc[:, order], frame.iloc[order, order]):
        assert cg.silhouette(moved, labels, metric="precomputed") == SILHOUETTE
    found = cg.silhouette(frame, labels.iloc[order[:6]], metric="precomputed", unmatched="drop")
    assert found == pytest.approx(silhouette_score(X[order[:6]], np.array(PRED)[order[:6]]))


def test_columns_that_were_never_named_go_by_position():
    frame = pd.DataFrame(cdist(X, X), index=[3, 0, 6, 1, 7, 2, 5, 4])
    assert cg.silhouette(frame, PRED, metric="precomputed") == SILHOUETTE


def test_a_sparse_matrix_that_is_a_dict_is_no_dict_of_rows():
    assert cg.silhouette(dok_array(X), PRED) == SILHOUETTE


def test_against_a_reference_a_penalized_row_is_a_singleton():
    expected = adjusted_rand_score(TRUTH, [0, 0, 0, 7, 8, 9, 2, 10])
    assert cg.ari(TRUTH, PRED, noise=1, noise_as="penalize") == pytest.approx(expected)
