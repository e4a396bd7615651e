import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import clustergauge as cg

PAIR = "compare p.csv:species p.csv:kmeans_3"


@pytest.fixture
def noisy():
    random = np.random.default_rng(0)
    columns = {"t": random.integers(3, size=80), "k": random.integers(-1, 3, size=80)}
    return pd.DataFrame({"id": range(80), **columns, "w": random.integers(1, 9, size=80) / 4})


def test_scores_equal_those_of_scikit_learn_with_blank_rows_as_singletons(run, all_penguins):
    result = run(f"{PAIR} --average max --json").json
    truth, pred = all_penguins["species"], all_penguins["kmeans_3"]
    assert (result["n"], result["left_out"], result["withheld"]) == (344, {}, {"missing": 2})
    assert (result["clusters"], result["coverage"]) == (3, pytest.approx(342 / 344))
    assert result["scores"]["ari"] == pytest.approx(metrics.adjusted_rand_score(truth, pred))
    expected = metrics.adjusted_mutual_info_score(truth, pred, average_method="max")
    assert result["scores"]["ami"] == pytest.approx(expected)


def test_dropping_blanks_scores_the_rows_that_have_both_labels(run, penguins):
    result = run(f"{PAIR} --missing drop --average max --json").json
    truth, pred = penguins["species"], penguins["kmeans_3"]
    assert (result["schema"], result["n"], result["left_out"]) == (1, 342, {"missing": 2})
    assert result["scores"]["ari"] == pytest.approx(metrics.adjusted_rand_score(truth, pred))
    expected = metrics.adjusted_mutual_info_score(truth, pred, average_method="max")
    assert result["scores"]["ami"] == pytest.approx(expected)


def test_the_table_tells_the_range_direction_variant_and_rows(run):
    done = run(PAIR)
    (line,) = (line.split() for line in done.out.splitlines() if line.startswith("nmi "))
    assert line[2:] == ["0", "to", "1", "higher", "arithmetic"]
    assert "344 scored, 0 left out; coverage 99.4%" in done.out
    assert "2 of 344 rows were withheld" in " ".join(done.out.split())
    assert done.err == ""
    assert "342 scored, 2 left out" in run(f"{PAIR} --missing drop").out


def test_rows_are_joined_by_id_and_the_unmatched_are_counted(run, penguins):
    shuffled = penguins.sample(300, random_state=0)
    shuffled[["id", "kmeans_3"]].to_csv("k.csv", index=False)
    line = "compare p.csv:species k.csv --id id --json"
    result = run(line).json
    assert (result["n"], result["withheld"]) == (344, {"unmatched_id": 44})
    result = run(f"{line} --unmatched drop").json
    expected = metrics.adjusted_rand_score(shuffled["species"], shuffled["kmeans_3"])
    assert result["scores"]["ari"] == pytest.approx(expected)
    assert result["left_out"] == {"unmatched_id": 44}


def test_both_labelings_can_come_from_standard_input(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("p.csv").read_bytes())))
    piped = run("compare -:species -:kmeans_3 --json").json
    assert piped["scores"] == run(f"{PAIR} --json").json["scores"]


@pytest.mark.parametrize("noise_as", ["penalize", "singletons", "drop", "cluster"])
@pytest.mark.parametrize(
    ("name", "kind"), [("n.csv", int), ("n.csv", float), ("n.parquet", int), ("n.parquet", float)]
)
def test_noise_is_found_whether_it_is_saved_as_text_or_a_number(run, noisy, name, kind, noise_as):
    getattr(noisy.astype({"k": kind, "t": kind}), f"to_{name[2:]}")(name, index=False)
    kept = noisy[(noisy["t"] != 0) & ((noisy["k"] != -1) | (noise_as != "drop"))]
    pred = kept["k"].mask((kept["k"] == -1) & (noise_as != "cluster"), kept["id"] + 10)
    flags = f"--noise -1 --noise-as {noise_as} --truth-noise 0 --json"
    result = run(f"compare {name}:t {name}:k {flags}").json
    assert result["n"] == len(kept)
    assert result["scores"]["ari"] == pytest.approx(metrics.adjusted_rand_score(kept["t"], pred))


@pytest.mark.parametrize("factor", [1, 4])
def test_noise_rows_keep_their_own_weights_as_singletons(run, noisy, factor):
    noisy["w"] *= factor
    noisy.to_csv("n.csv", index=False)
    noisy.iloc[::-1].to_csv("w.csv", index=False)
    flags = "--id id --weights w.csv:w --noise -1 --noise-as singletons --measures mi,nmi --json"
    copies = noisy.loc[noisy.index.repeat(noisy["w"] * 4 // factor)]
    own = np.arange(len(copies)) if factor == 4 else copies["id"]  # whole weights are copies
    expected = metrics.normalized_mutual_info_score(
        copies["t"], np.where(copies["k"] == -1, own + 10, copies["k"])
    )
    assert run(f"compare n.csv:t n.csv:k {flags}").json["scores"]["nmi"] == pytest.approx(expected)


def test_fractional_weights_whose_sums_are_whole_are_still_fractional(run):
    Path("w.csv").write_text("t,k,w\na,1,0.5\na,1,1.5\nb,1,1\nb,2,2\n")
    assert run("compare w.csv:t w.csv:k --weights w.csv:w --json").json["scores"]["ari"] is None


def test_intervals_and_baselines_are_those_of_the_library(run, penguins):
    flags = "--missing drop --measures ari,nmi --confidence 0.9 --baseline --seed 3 --json"
    result = run(f"{PAIR} {flags}").json
    options = {"measures": ["ari", "nmi"], "confidence": 0.9, "baseline": True, "seed": 3}
    expected = cg.compare(penguins["species"], penguins["kmeans_3"], **options).to_dict()
    assert result["intervals"]["ari"] == pytest.approx(expected["intervals"]["ari"])
    assert result["baselines"] == pytest.approx(expected["baselines"])


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--fail-under ari=0.7", 0),
        ("--fail-under ari=0.8", 1),
        ("--fail-under ari=0.7,accuracy=0.99", 1),
        ("--measures nmi --fail-under ari=0.7", 0),
        ("--fail-over vi=0.1", 1),
        ("--fail-over vi=2", 0),
    ],
)
def test_a_threshold_sets_the_status_and_the_scores_are_still_printed(run, flags, status):
    done = run(f"{PAIR} {flags} --json", status)
    assert done.json["n"] == 344
    assert ("Failed" in done.err) == bool(status)


def test_an_undefined_score_fails_its_threshold(run):
    done = run("compare p.csv:species p.csv:id --fail-under pair_precision=0", 1)
    assert "pair_precision is undefined" in done.err


def test_saved_tables_of_shards_merge_into_the_scores_of_the_whole(run, noisy):
    noisy.loc[3, "t"] = None
    noisy.to_csv("whole.csv", index=False)
    Path("tables").mkdir()
    for number, shard in enumerate((noisy[:30], noisy[30:])):
        shard.to_csv("shard.csv", index=False)
        run(f"compare shard.csv:t shard.csv:k --noise -1 --save-table tables/{number}.parquet")
    flags = "--noise -1 --noise-as singletons --json"
    whole = run(f"compare whole.csv:t whole.csv:k {flags}").json
    run("merge 'tables/*.parquet' --save-table sum.parquet")
    for tables in ("tables", "tables/0.parquet tables/1.parquet", "sum.parquet"):
        merged = run(f"merge {tables} {flags}").json
        assert merged["scores"] == pytest.approx(whole["scores"])
        assert (merged["n"], merged["left_out"]) == (79, {"missing": 1})
    assert "named twice" in run("merge tables tables/0.parquet", 2).err


def test_a_gate_on_merged_tables_sees_the_rows_that_the_prediction_lacked(run):
    Path("t.csv").write_text("id,t\na,0\nb,0\nc,1\nd,1\n")
    Path("p.csv").write_text("id,p\na,x\nb,x\n")
    run("compare t.csv p.csv --id id --save-table s.parquet")
    assert "coverage is 0.5" in run("merge s.parquet --fail-under coverage=0.9", 1).err


def test_tables_with_one_label_as_a_number_and_as_text_are_not_merged(run):
    cg.Contingency.from_labels([1, 2], [1, 2]).save("a.parquet")
    cg.Contingency.from_labels(["1", "2"], ["1", "2"]).save("b.parquet")
    assert "the number 1 and the text '1'" in run("merge a.parquet b.parquet", 2).err


def test_a_join_that_spills_gives_the_same_scores(run):
    random = np.random.default_rng(0)
    truth = random.integers(9, size=600_000)
    pred = (truth + (random.random(len(truth)) < 0.2)) % 7
    ids = random.permutation(len(truth))
    Path("parts").mkdir()
    pd.DataFrame({"id": np.arange(len(truth)), "t": truth}).to_parquet("t.parquet")
    for number, part in enumerate(np.array_split(ids, 3)):
        pd.DataFrame({"id": part, "k": pred[part]}).to_parquet(f"parts/{number}.parquet")
    result = run("compare t.parquet parts --id id --memory-limit 40MB --measures ari --json").json
    assert result["scores"]["ari"] == pytest.approx(metrics.adjusted_rand_score(truth, pred))
    assert "--memory-limit" in run("compare t.parquet parts --id id --memory-limit 1MB", 2).err
