"""Rows that one file lacks: `--unmatched`, and the gate on coverage."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.preprocessing import scale

from clustergauge.files import join, read

PAIR = "compare t.csv:t k.csv:k --id id"
ALONE = "--id id --unmatched singletons"
TRUTH = [0, 0, 0, 1, 1, 1, 2, 2]
FILLED = [7, 7, -2, 8, 8, -3, 8, -4]  # the prediction, with a label of its own where it has none
POINTS = np.array([[0.0], [1], [3], [9], [10], [12], [14], [20]])
WEIGHTS = [1, 2, 3, 1, 1, 0, 2, 2]


@pytest.fixture(autouse=True, params=["in one query", "in turn"])
def files(request, folder, monkeypatch):
    """The prediction lacks c, f and h, and adds z."""
    if request.param == "in turn":
        monkeypatch.setattr(join, "_MOST_AT_ONCE", 1)
    columns = {"id": list("abcdefgh"), "t": TRUTH, "x": POINTS.ravel(), "w": WEIGHTS}
    pd.DataFrame(columns).assign(half=np.divide(WEIGHTS, 2)).to_csv("t.csv", index=False)
    Path("k.csv").write_text("id,k\nz,7\ng,8\ne,8\nd,8\nb,7\na,7\n")


@pytest.mark.parametrize("rule", ["", "--unmatched penalize", "--unmatched singletons"])
def test_each_row_that_the_prediction_lacks_is_a_cluster_of_its_own(run, rule):
    found = run(f"{PAIR} {rule} --json").json
    assert found["scores"]["ari"] == pytest.approx(metrics.adjusted_rand_score(TRUTH, FILLED))
    assert (found["n"], found["clusters"], found["coverage"]) == (8, 2, 5 / 8)
    assert (found["withheld"], found["left_out"]) == ({"unmatched_id": 3}, {"unmatched_id": 1})


def test_drop_leaves_them_out_and_counts_them(run):
    found = run(f"{PAIR} --unmatched drop --json").json
    expected = metrics.adjusted_rand_score([0, 0, 1, 1, 2], [7, 7, 8, 8, 8])
    assert found["scores"]["ari"] == pytest.approx(expected)
    assert (found["n"], found["left_out"]) == (5, {"unmatched_id": 4})


def test_raise_names_them_and_the_rules_that_work(run):
    message = run(f"{PAIR} --unmatched raise", 2).err
    assert "3 only in t.csv; 1 only in k.csv" in message
    for rule in ("drop", "penalize"):
        assert f"--unmatched {rule}" in message
        run(f"{PAIR} --unmatched {rule}")
    run("compare t.csv:t t.csv:w --id id --unmatched raise")


def test_each_copy_of_a_weighted_row_stands_alone(run):
    truth, pred = np.repeat(TRUTH, WEIGHTS), np.repeat(FILLED, WEIGHTS)
    pred = np.where(pred < 0, -1 - np.arange(len(pred)), pred)
    found = run(f"{PAIR} --unmatched singletons --weights t.csv:w --json").json
    assert found["scores"]["ari"] == pytest.approx(metrics.adjusted_rand_score(truth, pred))
    assert found["n"] == 7
    found = run(f"assess t.csv:x k.csv:k {ALONE} --weights t.csv:w --json").json
    expected = metrics.silhouette_score(np.repeat(POINTS, WEIGHTS, axis=0), pred)
    assert found["scores"]["silhouette"] == pytest.approx(expected)


def test_a_row_of_fractional_weight_is_one_cluster(run):
    table = pd.crosstab(np.array(TRUTH), np.array(FILLED), np.array(WEIGHTS), aggfunc="sum")
    expected = metrics.mutual_info_score(None, None, contingency=table.fillna(0).to_numpy())
    line = f"{PAIR} --unmatched singletons --weights t.csv:half --measures mi --json"
    assert run(line).json["scores"]["mi"] == pytest.approx(expected)


def test_points_are_the_reference_where_there_is_no_other(run):
    held = np.array(FILLED) > 0
    own = metrics.silhouette_score(POINTS[held], np.array(FILLED)[held])
    alone = metrics.silhouette_score(POINTS, FILLED)
    for rule, expected in {"penalize": own * 5 / 8, "singletons": alone, "drop": own}.items():
        found = run(f"assess t.csv:x k.csv:k --id id --unmatched {rule} --json").json
        assert found["scores"]["silhouette"] == pytest.approx(expected)
        assert found["coverage"] == 5 / 8


def test_explain_lists_lacking_rows_by_their_ids(run):
    run(f"explain t.csv:t k.csv:k {ALONE} --moved moved.csv")
    assert {"c", "f"} <= set(pd.read_csv("moved.csv").iloc[:, 0])


@pytest.mark.parametrize("rule", ["", "--unmatched singletons", "--unmatched drop"])
def test_a_short_candidate_costs_the_others_no_rows(run, rule):
    line = f"rank k.csv:k t.csv:w --truth t.csv:t --id id {rule} --json"
    found = {each["name"]: each["scores"]["ari"] for each in run(line).json["candidates"]}
    short = ([0, 0, 1, 1, 2], [7, 7, 8, 8, 8]) if "drop" in rule else (TRUTH, FILLED)
    expected = {"k": short, "w": (TRUTH, WEIGHTS)}
    assert found == pytest.approx(
        {name: metrics.adjusted_rand_score(*pair) for name, pair in expected.items()}
    )


@pytest.mark.parametrize(
    "against", ["--truth all.csv:t", "--points all.csv --features x,y --scale --by silhouette"]
)
def test_under_drop_a_candidate_on_rows_of_its_own_is_never_clearly_ahead(run, against):
    truth, random = np.arange(300) % 3, np.random.default_rng(0)
    rows = pd.DataFrame({"id": range(300), "t": truth, "rough": np.arange(300) // 2 % 3})
    rows = rows.assign(x=10 * truth + random.normal(size=300), y=random.normal(size=300))
    rows.loc[200:, "y"] *= 50
    rows[["id", "t"]][:200].rename(columns={"t": "short"}).to_csv("short.csv", index=False)
    line = f"rank short.csv all.csv:rough {against} --id id --unmatched drop"
    rows[:200].to_csv("all.csv", index=False)
    assert ("clearly ahead" in run(line).out) == ("--truth" in against)
    assert run(f"{line} --json").json["candidates"][1]["tied"] is False

    rows.to_csv("all.csv", index=False)
    assert "clearly ahead" not in run(f"{line} --html r.html").out
    assert "unmatched 2" not in Path("r.html").read_text("utf-8")
    found = run(f"{line} --json").json
    score, given = metrics.adjusted_rand_score, truth
    if "--points" in against:
        score, given = metrics.silhouette_score, scale(rows[["x", "y"]])
    expected = {"short": score(given[:200], truth[:200]), "rough": score(given, rows["rough"])}
    scores = {each["name"]: each["scores"][found["by"]] for each in found["candidates"]}
    assert scores == pytest.approx(expected)
    assert [each["clusters"] for each in found["candidates"]] == [3, 3]


def test_candidates_that_share_no_row_can_each_meet_the_reference(run):
    Path("m.csv").write_text("id,m\nc,1\nf,1\n")
    assert run(f"rank k.csv m.csv --truth t.csv:t {ALONE} --json").json["n"] == 8
    Path("m.csv").write_text("id,m\ncc,1\nff,1\n")
    assert "No id is in every file" in run(f"rank k.csv m.csv --truth t.csv:t {ALONE}", 2).err


def test_a_row_without_an_id_is_left_out_under_any_rule(run):
    Path("u.csv").write_text("id,u\na,1\nb,1\n,2\n,2\nq,3\n")
    found = run(f"compare u.csv k.csv {ALONE} --json").json
    assert (found["n"], found["left_out"]) == (3, {"unmatched_id": 4, "missing_id": 2})


def test_a_repeated_id_is_refused_though_the_prediction_lacks_it(run):
    Path("u.csv").write_text("id,u\na,1\nq,1\nq,1\n")
    assert 'repeats "q"' in run(f"compare u.csv k.csv {ALONE}", 2).err


def test_singletons_of_separate_shards_stay_apart(run):
    Path("u.csv").write_text("id,t\nz,0\ny,0\nx,1\n")
    run(f"{PAIR} --unmatched singletons --save-table a.parquet")
    run(f"compare u.csv k.csv {ALONE} --save-table b.parquet")
    expected = metrics.adjusted_rand_score([*TRUTH, 0, 0, 1], [*FILLED, 7, -5, -6])
    assert run("merge a.parquet b.parquet --json").json["scores"]["ari"] == pytest.approx(expected)


@pytest.mark.parametrize("rule", ["penalize", "singletons", "drop"])
@pytest.mark.parametrize(
    "line", ["compare t.csv:t k.csv:k", "assess t.csv:x k.csv:k", "rank k.csv:k --truth t.csv:t"]
)
def test_a_gate_on_coverage_sees_the_lacking_rows(run, line, rule):
    line += f" --id id --unmatched {rule} --fail-under coverage="
    assert "Failed: coverage is 0.625" in run(f"{line}0.63", 1).err
    run(f"{line}0.625")


def test_rows_that_the_reference_lacks_do_not_lower_the_coverage(run):
    Path("u.csv").write_text("id,u\na,1\nb,1\nd,2\n")
    assert run("compare u.csv k.csv --id id --fail-under coverage=1 --json").json["n"] == 3


def test_read_fills_the_rows_of_the_first_file():
    data = read("t.csv:t", "k.csv:k", id="id")
    assert data.ids.tolist() == list("abcdefgh")
    assert data.labels["k"][:3].tolist() == ["7", "7", "unmatched c"]
