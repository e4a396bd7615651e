"""The weekly job: segments, blocks, lasting ids and their gates."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

import clustergauge as cg


@pytest.fixture
def log():
    rng = np.random.default_rng(0)
    truth, day = rng.integers(4, size=900), rng.integers(3, size=900)
    pred = np.where(rng.random(900) < day / 4, rng.integers(4, size=900), truth)
    days = (pd.Timestamp("2026-03-01") + pd.to_timedelta(day, "D")).date
    table = pd.DataFrame({"truth": truth, "pred": pred, "day": days, "x": rng.normal(truth * 3)})
    table.to_parquet("log.parquet")
    table.to_csv("log.csv", index=False)
    return table


@pytest.mark.parametrize("file", ["log.csv", "log.parquet"])
def test_segments_in_the_json_the_table_and_the_gate(run, log, file):
    line = f"compare {file}:truth {file}:pred --segments {file}:day"
    found = {e["segment"]: e["scores"]["ari"] for e in run(f"{line} --json").json["by_segment"]}
    expected = {str(day): adjusted_rand_score(g.truth, g.pred) for day, g in log.groupby("day")}
    assert found == pytest.approx(expected)
    assert "2026-03-02" in run(f"{line} --csv").out
    failed = run(f"{line} --fail-under ari=0.4 --html r.html", 1).err
    assert (failed.count("Failed"), "In the segment 2026-03-03" in failed) == (1, True)
    assert "By segment" in Path("r.html").read_text("utf-8")


def test_segments_of_points(run, log):
    line = "assess log.csv:x log.csv:pred --segments log.csv:day --json"
    expected = [silhouette_score(g[["x"]], g.pred) for _, g in log.groupby("day")]
    assert [e["scores"]["silhouette"] for e in run(line).json["by_segment"]] == pytest.approx(
        expected
    )


def test_blocks_give_what_python_gives(run, log):
    found = run("compare log.csv:truth log.csv:pred --blocks log.csv:day --json").json
    expected = cg.compare(log.truth, log.pred, blocks=log.day).intervals["ari"]
    assert tuple(found["intervals"]["ari"].values()) == pytest.approx(expected)
    line = "rank log.csv:pred log.csv:truth --truth log.csv:truth --blocks log.csv:day --json"
    assert run(line).json["candidates"][1]["tied"]  # three days cannot show it


def test_lasting_ids_statuses_and_the_gate_on_moved_rows(run):
    Path("old.csv").write_text("id,entity\na,10\nb,10\nc,11\nd,12\n")
    Path("new.csv").write_text("id,cluster\nz,0\nc,1\nb,1\na,1\nd,2\n")
    line = "explain old.csv new.csv --id id --changes --stable-ids ids.csv --statuses what.csv"
    run(f"{line} --fail-over moved=0.25")
    ids = pd.read_csv("ids.csv", index_col="id").cluster
    assert (ids[[*"abcd"]].tolist(), ids["z"] in (10, 11, 12)) == ([10, 10, 10, 12], False)
    assert pd.read_csv("what.csv").status.tolist() == ["new", "merged", "unchanged", "retired"]
    assert "moved is 0.25" in run(f"{line} --fail-over moved=0.2", 1).err
    again = run("explain ids.csv new.csv --id id --changes --json").json
    assert again["status_counts"]["unchanged"] == 3


def test_ids_that_a_spreadsheet_would_run_stay_stable_through_json(run):
    Path("old.csv").write_text("id,entity\n@bob,010\n-x1,010\nc,=b\nd,=b\ne,\n")
    Path("new.csv").write_text("id,cluster\n@bob,1\n-x1,1\nc,2\nd,2\ne,\n")
    line = "new.csv --id id --changes --stable-ids"
    assert "in .json" in " ".join(run(f"explain old.csv {line} ids.csv", 2).err.split())
    assert not Path("ids.csv").exists()
    run(f"explain old.csv {line} ids.json")
    run(f"explain ids.json {line} again.json --fail-over moved=0.2")
    expected = {"@bob": "010", "-x1": "010", "c": "=b", "d": "=b", "e": None}
    assert json.loads(Path("again.json").read_text()) == expected


def test_explain_takes_a_sample(run):
    Path("sample.csv").write_text("id,person\na,ann\nb,ann\n")
    Path("run.csv").write_text("id,cluster\na,0\nb,0\nc,0\nd,1\n")
    line = "explain sample.csv run.csv --id id --truth-sample uniform --html r.html --moved m.csv"
    assert run(f"{line} --json").json["merges"][0]["pairs"] == 2
    assert pd.read_csv("m.csv").id.tolist() == ["c"]
