import json
import re

import pandas as pd
import pytest

import clustergauge as cg
from clustergauge import report
from clustergauge.errors import InputError

BLAME = re.compile(r"error|truth|expected|reference|wrong|\bclass(es)?\b(?!=)|worst|false", re.I)
BEFORE = dict(zip("abcdefgh", "xxxxyyyz", strict=True))
AFTER = dict(zip("abcdefijkl", [1, 1, 1, 2, 2, 2, 2, 3, 3, 3], strict=True))


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_rows_on_one_side_only_are_listed_and_count_in_their_own_side_s_shares(form):
    found = cg.explain(form(BEFORE), form(AFTER), changes=True)
    assert list(found.removed) == [("g", "y"), ("h", "z")]
    assert list(found.added) == [("i", 2), ("j", 3), ("k", 3), ("l", 3)]
    assert [each[:6] for each in found.shares] == [
        (None, 3, 0, 3, 0, 0.3),
        ("x", 1, 4, 3, 0.5, 0.3),
        ("z", None, 1, 0, 0.125, 0),
        ("y", 2, 3, 4, 0.375, 0.4),
    ]
    assert "2 rows are there only before, and 4 only after" in " ".join(repr(found).split())


def test_the_usual_keys_keep_their_values_but_a_removed_row_is_not_withheld():
    usual = cg.explain(BEFORE, AFTER, unmatched="drop").to_dict()
    data = json.loads(json.dumps(cg.explain(BEFORE, AFTER, changes=True).to_dict()))
    assert {key: data[key] for key in usual} == usual | {"notes": [], "coverage": 1, "withheld": {}}
    assert (data["n_added"], data["n_removed"], len(data["shares"])) == (4, 2, 4)


def test_a_missing_label_is_not_a_row_that_came_or_went():
    with pytest.raises(InputError, match="missing label"):
        cg.explain(BEFORE, AFTER | {"a": None}, changes=True)
    found = cg.explain(BEFORE, AFTER | {"a": None}, changes=True, missing="drop")
    assert (len(found.removed), found.left_out) == (2, {"unmatched_id": 6, "missing": 1})


def test_shares_are_of_the_weight():
    options = {"changes": True, "weights": [1, 2, 5]}
    expected = {(0, 0, 3, 1, 3 / 8, 1 / 8), (1, 1, 5, 7, 5 / 8, 7 / 8)}
    assert {each[:6] for each in cg.explain([0, 0, 1], [0, 1, 1], **options).shares} == expected
    table = cg.Contingency.from_labels([0, 0, 1], [0, 1, 1], weights=[1, 2, 5])
    assert {each[:6] for each in cg.explain(table, changes=True).shares} == expected


@pytest.mark.parametrize(("rule", "rows", "joined"), [("drop", 2, 0), ("singletons", 5, 0)])
def test_one_label_marks_the_noise_of_both_runs(rule, rows, joined):
    found = cg.explain([0, 0, -1, -1, -1], [5, 5, -1, -1, 6], changes=True, noise=-1, noise_as=rule)
    assert (found.n, found.pairs.fn, found.pairs.fp) == (rows, 0, joined)
    assert (-1, -1, 3, 2) in [each[:4] for each in found.shares]
    assert sum(each.share_before for each in found.shares) == pytest.approx(1)
    assert not BLAME.search(repr(found))


@pytest.mark.parametrize(
    "runs", [(BEFORE, AFTER), ([i // 2 for i in range(300)], [i // 3 for i in range(300)])]
)
def test_neither_text_nor_page_blames_either_run(runs):
    found = cg.explain(*runs, changes=True)
    page = re.sub(r'<style>.*</style>|src="[^"]*"| id="\w+"', "", report.to_html(found), flags=re.S)
    assert not BLAME.search(repr(found) + page)
    assert "<img" in page


@pytest.mark.parametrize(
    ("truth", "pred", "splits", "merges"),
    [
        ([0] * 100 + [1] * 100, [0] * 95 + [1] * 105, 0, 0),
        ([0] * 100 + [1] * 100, [0] * 94 + [1] * 106, 1, 1),
        ([0, 0, 1, 1], [0, 1, 2, 2], 1, 0),
        ([0] * 100 + [1] * 2, [0] * 102, 0, 1),
    ],
    ids=["strays", "more than strays", "an entity cut in two", "an entity swallowed"],
)
def test_a_few_stray_rows_are_no_split_or_merge_in_the_headline(truth, pred, splits, merges):
    found, changes = cg.explain(truth, pred), cg.explain(truth, pred, changes=True)
    for result in found, changes:
        reading = " ".join(repr(result).split("\n\n")[0].split())
        assert re.search(rf"\. {splits} \w+ \w+ split, and {merges} ", reading)
    assert sum(each.pairs for each in found.splits) == found.pairs.fn
