"""Files of true or labelled pairs as the reference, two tables, floors and suspects."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROWS = np.arange(60)
TRUE, FOUND = (ROWS * 7 + 1) % 60, np.where(ROWS < 45, (ROWS * 7 + 1) % 60, (ROWS * 7 + 8) % 60)
FOUND[59] = TRUE[45]


def save(name, **columns):
    pd.DataFrame(columns).to_csv(name, index=False)


@pytest.mark.parametrize(
    ("gold", "found", "flags"),
    [
        (("ltable_id", "rtable_id"), ("ltable_id", "rtable_id"), ""),
        (("ltable_id", "rtable_id"), ("id_l", "id_r"), ""),
        (("id1", "id2"), ("id1", "id2"), "--sources shop,depot"),
        (("shop", "depot"), ("shop", "depot"), "--pairs shop,depot --sources A,B"),
        (("idAbt", "idBuy"), ("id_l", "id_r"), "--truth-pairs idAbt,idBuy --sources A,B"),
    ],
)
def test_true_pairs_between_two_tables(run, gold, found, flags):
    save("gold.csv", **dict(zip(gold, (ROWS, TRUE), strict=True)))
    save("found.csv", **dict(zip(found, (ROWS, FOUND), strict=True)))
    scores = run(f"compare gold.csv found.csv {flags} --json --html r.html").json["scores"]
    assert set(scores.values()) == {0.75}
    assert {"pair_precision", "link_recall"} <= scores.keys()


def test_pairs_that_may_be_of_two_tables_are_refused_until_that_is_settled(run):
    save("gold.csv", id_l=ROWS, id_r=TRUE)
    save("found.csv", id_l=ROWS, id_r=FOUND)
    assert "--sources A,B" in run("compare gold.csv found.csv", 2).err
    assert run("compare gold.csv found.csv --sources one --json").json["n"] == 60


def test_true_pairs_against_clusters_and_against_other_ids(run):
    save("gold.csv", id_l=["a", "c"], id_r=["b", "d"])
    save("clusters.csv", id=[*"abcde"], cluster=[0, 0, 1, 2, 0])
    scores = run("compare gold.csv clusters.csv --json").json["scores"]
    assert (scores["pair_precision"], scores["pair_recall"]) == (1 / 3, 1 / 2)
    save("other.csv", id_l=["x"], id_r=["y"])
    assert "shares none" in run("compare gold.csv other.csv", 2).err


@pytest.fixture
def matcher(run):
    """Two entities of four records, which the link from 3 to 4 merges at 0.6; and one of two."""
    inner = [pair for at in (0, 4) for pair in combinations(range(at, at + 4), 2)]
    left, right = zip(*inner, (3, 4), (8, 9), strict=True)
    save(
        "pairs.csv", unique_id_l=left, unique_id_r=right, match_probability=[0.9] * 12 + [0.6, 0.3]
    )
    return {"unique_id_l": [0, 4, 8, 0, 1], "unique_id_r": [1, 7, 9, 7, 20]}


@pytest.mark.parametrize(
    "marks",
    [
        {"clerical_match_score": [1.0, 1, 1, 0, 0]},
        {"is_match": ["yes", "yes", "yes", "no", "no"]},
        {"label": [1, 1, 1, 0, 0], "reviewer": [*"aabbc"]},
    ],
)
def test_labelled_pairs_in_every_command(run, matcher, marks):
    save("labels.csv", **matcher, **marks)
    for verb in "compare", "curve":
        found = run(f"{verb} labels.csv pairs.csv --threshold 0.5 --json --html r.html").json
        assert (found["scores"]["pair_precision"], found["scores"]["link_precision"]) == (2 / 3, 1)
        assert found["labelled_pairs"] == {"tp": 2, "fp": 1, "fn": 1, "tn": 1}
    curve = run("curve labels.csv pairs.csv --json --html r.html").json
    assert curve["thresholds"] == [0.9, 0.6, 0.3]
    run("explain labels.csv pairs.csv --threshold 0.5 --moved wrong.csv")
    assert pd.read_csv("wrong.csv")[["left", "right"]].to_numpy().tolist() == [[0, 7], [8, 9]]
    save("old.csv", unique_id=range(10), cluster=np.arange(10) // 4)
    line = "rank pairs.csv old.csv:cluster --truth labels.csv --threshold 0.5 --json --html r.html"
    assert [each["scores"]["pair_f1"] for each in run(line).json["candidates"]] == [1, 2 / 3]


def test_marks_that_are_all_matches_may_or_may_not_be_all_the_true_pairs(run, matcher):
    save("labels.csv", unique_id_l=[0], unique_id_r=[1], is_match=[1])
    line = "compare labels.csv{} pairs.csv --threshold 0.8 --json"
    assert "--as-given pairs" in run(line.format(""), 2).err
    assert run(line.format(":is_match")).json["scores"]["pair_precision"] == 1
    assert run(line.format(" --as-given pairs")).json["scores"]["pair_precision"] == 1 / 12


def test_a_floor_picks_the_threshold_or_fails(run, matcher):
    save("labels.csv", **matcher, is_match=[1, 1, 1, 0, 0])
    line = "curve labels.csv pairs.csv --by pair_recall --json"
    assert run(line).json["best"]["pair_recall"]["threshold"] == 0.3
    best = run(f"{line} --at-least pair_precision=0.99").json["best"]["pair_recall"]
    assert (best["threshold"], best["intervals"]["pair_recall"]["confidence"]) == (0.9, 0.95)
    run(f"{line} --at-least pair_precision=0.99,pair_recall=0.99", 1)


@pytest.mark.usefixtures("matcher")
def test_suspects_need_no_reference(run):
    (suspect,) = run("explain pairs.csv --threshold 0.5 --json --html r.html").json["suspects"]
    assert (int(suspect["left"]), int(suspect["right"]), suspect["score"]) == (3, 4, 0.6)
    assert "Review the link" in Path("r.html").read_text("utf-8")
