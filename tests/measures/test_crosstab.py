"""A contingency table as a data frame, and in a notebook."""

import re

import numpy as np
import pandas as pd
import pytest

import clustergauge as cg

RANDOM = np.random.default_rng(0)
TRUTH = pd.Series(RANDOM.choice(["gentoo", "adelie", "chinstrap"], 60), name="species")
PRED = pd.Series(RANDOM.choice([10, 2, -1, 7], 60), name="k-means")


def test_the_frame_is_that_of_pandas_crosstab():
    expected = pd.crosstab(TRUTH, PRED)
    halves = [cg.Contingency.from_labels(TRUTH[at::2], PRED[at::2]) for at in (0, 1)]
    for table in cg.Contingency.from_labels(TRUTH, PRED), sum(halves), cg.Contingency(expected):
        pd.testing.assert_frame_equal(table.to_frame(), expected)


def test_weights_are_summed_in_the_frame():
    weights = RANDOM.random(60)
    expected = pd.crosstab(TRUTH, PRED, weights, aggfunc="sum").fillna(0)
    table = cg.Contingency.from_labels(TRUTH, PRED, weights=weights)
    pd.testing.assert_frame_equal(table.to_frame(), expected)


def test_without_an_index_the_first_column_holds_the_classes_and_no_label_is_lost():
    pytest.importorskip("polars")
    table = cg.Contingency.from_labels(["a", "b", "b"], ["class", "x", "x"])
    columns = table.to_frame(backend="polars").to_dict(as_series=False)
    assert columns == {"class_": ["a", "b"], "class": [1, 0], "x": [0, 2]}
    mixed = cg.Contingency.from_labels([1, "1"], [1, "1"], as_given="labels")
    assert mixed.to_frame(backend="polars").shape == (2, 3)
    assert set(mixed.to_frame().columns) == {1, "1"}


def test_a_huge_table_is_refused_as_a_frame_and_cut_in_a_notebook():
    table = cg.Contingency.from_labels(np.arange(100_000), np.arange(100_000)[::-1])
    with pytest.raises(cg.InputError, match=r"25,000,000 cells. Use to_sparse"):
        table.to_frame()
    assert table.to_sparse().sum() == 100_000
    html = table._repr_html_()
    assert "30 of 100,000 classes and 30 of 100,000 clusters" in html
    assert html.count("<td>1</td>") == 30


def test_a_notebook_shows_the_counts_and_labels_stay_text():
    html = cg.Contingency.from_labels(TRUTH, PRED)._repr_html_()
    counts = [int(each) for each in re.findall(r"<td>(\d+)", html)]
    assert counts == pd.crosstab(TRUTH, PRED).to_numpy().ravel().tolist()
    assert "Shown" not in html
    named = pd.Series(["<script>"], name="<b>")
    html = cg.Contingency.from_labels(named, named)._repr_html_()
    assert (html.count("&lt;script&gt;"), html.count("&lt;b&gt;")) == (2, 2)


def test_an_empty_table_has_an_empty_frame():
    table = cg.Contingency([[0]])
    assert table.to_frame().shape == (0, 0)
    assert "0 rows" in table._repr_html_()
