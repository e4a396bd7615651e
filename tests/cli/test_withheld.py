"""Noise, blanks and absent rows together, with no flag: in one file, in many, and in shards."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

WITHHELD = {"noise": 6, "missing": 6, "unmatched_id": 6}
WEIGHINGS = pytest.mark.parametrize("weights", [None, "whole", "quarters"])


@pytest.fixture
def rows():
    """The reference is saved as t.csv, and the prediction as k.csv."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"id": [f"r{row}" for row in range(60)], "t": random.integers(3, size=60)})
    table["k"] = table.t.mask(random.random(60) < 0.2, 3)
    table["whole"] = random.integers(1, 9, size=60)
    table["quarters"] = table.whole / 4
    table["way"] = [*WITHHELD, *["clustered"] * 7] * 6
    save(table, "t.csv", "k.csv")
    return table


def save(rows, truth, pred):
    rows.drop(columns=["k", "way"]).to_csv(truth, index=False)
    labels = rows.k.astype("Int64").mask(rows.way == "noise", -1).mask(rows.way == "missing")
    present = rows.assign(k=labels)[rows.way != "unmatched_id"]
    present[["id", "k"]][::-1].to_csv(pred, index=False)


def flags(weights, file="t.csv"):
    return "--id id --json --measures ami,nmi" + f" --weights {file}:{weights}" * bool(weights)


def check(found, rows, weights):
    """A whole weight is so many copies, each alone. A fractional one is a single cluster."""
    copies = rows.loc[rows.index.repeat(rows.whole if weights else 1)]
    own = copies.index if weights == "quarters" else np.arange(len(copies))
    clustered = copies.way == "clustered"
    pair = copies.t, np.where(clustered, copies.k, 100 + own)
    assert found["scores"]["nmi"] == pytest.approx(metrics.normalized_mutual_info_score(*pair))
    if weights != "quarters":
        assert found["scores"]["ami"] == pytest.approx(metrics.adjusted_mutual_info_score(*pair))
    assert found["coverage"] == pytest.approx(clustered.mean())
    assert found["clusters"] == copies.k[clustered].nunique()


@WEIGHINGS
def test_every_withheld_row_is_a_singleton(run, rows, weights):
    found = run(f"compare t.csv:t k.csv {flags(weights)}").json
    check(found, rows, weights)
    assert (found["n"], found["left_out"], found["withheld"]) == (60, {}, WITHHELD)


@WEIGHINGS
def test_each_of_many_files_withholds_rows_of_its_own(run, rows, weights):
    runs = {f"run{n}.csv": rows.assign(way=np.roll(rows.way[::-1], n)) for n in range(18)}
    runs["run0.csv"]["way"] = "clustered"
    for name, each in runs.items():
        save(each, "t.csv", name)
    found = run(f"rank 'run*.csv' --truth t.csv:t {flags(weights)}").json
    assert len(found["candidates"]) == 18
    for each in found["candidates"]:
        check(each, runs[each["name"]], weights)


def save_tables(run, rows, weights):
    Path("tables").mkdir()
    for number, shard in enumerate((rows[:20], rows[20:45], rows[45:])):
        save(shard, "a.csv", "b.csv")
        saving = f"--save-table tables/{number}.parquet"
        run(f"compare a.csv:t b.csv {flags(weights, 'a.csv')} {saving}")


@pytest.mark.parametrize("weights", [None, "whole"])
def test_shards_with_withheld_rows_merge_into_the_score_of_the_whole(run, rows, weights):
    save_tables(run, rows, weights)
    run("merge tables --save-table sum.parquet")
    for tables in ("tables", "sum.parquet"):
        found = run(f"merge {tables} --measures ami,nmi --json").json
        check(found, rows, weights)
        assert (found["n"], found["left_out"], found["withheld"]) == (60, {}, WITHHELD)


@pytest.mark.parametrize("way", ["missing", "unmatched_id"])
def test_merged_tables_keep_the_fractional_weights_of_blank_and_absent_rows(run, rows, way):
    rows = rows[rows.way.isin(["clustered", way])]
    save_tables(run, rows, "quarters")
    check(run("merge tables --measures nmi --json").json, rows, "quarters")


def test_noise_whose_fractional_weights_were_summed_is_refused_unless_it_is_dropped(run, rows):
    rows = rows[rows.way != "missing"]
    save_tables(run, rows, "quarters")
    assert "--noise-as drop" in run("merge tables", 2).err
    found = run("merge tables --noise-as drop --measures nmi --json").json
    copies = rows.loc[rows.index.repeat(rows.whole)].query("way != 'noise'")
    pred = np.where(copies.way == "clustered", copies.k, 100 + copies.index)
    expected = metrics.normalized_mutual_info_score(copies.t, pred)
    assert (found["scores"], found["left_out"]) == ({"nmi": pytest.approx(expected)}, {"noise": 6})


@pytest.mark.parametrize(
    "line", ["compare t.csv:t k.csv", "assess t.csv:whole k.csv", "rank k.csv --truth t.csv:t"]
)
def test_a_gate_on_coverage_counts_noise_blanks_and_absent_rows(run, rows, line):
    assert "Failed: coverage is 0.7," in run(f"{line} --id id --fail-under coverage=0.71", 1).err
    run(f"{line} --id id --fail-under coverage=0.7")
