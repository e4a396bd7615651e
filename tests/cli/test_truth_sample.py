import numpy as np
import pandas as pd
import pytest

# The one labelled entity has two rows, in a cluster of five: 2 of their 8 ordered pairs are true.
PRED = pd.DataFrame({"id": range(8), "cluster": [0, 0, 0, 0, 0, 1, 1, 2]})
SAMPLE = "--id id --truth-sample uniform --measures pair_precision --json"


@pytest.fixture(autouse=True)
def sampled():
    PRED.to_parquet("pred.parquet")
    pd.DataFrame({"id": [1, 0], "entity": "a"}).to_csv("truth.csv", index=False)
    pairs = {"id_l": [0, 1, 2, 3, 5], "id_r": [1, 2, 3, 4, 6], "score": [0.9, 0.5, 0.5, 0.5, 0.5]}
    pd.DataFrame(pairs).to_csv("pairs.csv", index=False)


@pytest.mark.parametrize(
    "rules", ["", "--unmatched raise --missing raise", "--unmatched singletons --html r.html"]
)
def test_clusters_keep_their_unlabelled_rows_under_every_rule(run, rules):
    result = run(f"compare truth.csv pred.parquet {SAMPLE} {rules}").json
    assert result["scores"]["pair_precision"] == 0.25


def test_empty_cells_are_the_unlabelled_rows_of_one_file(run):
    PRED.assign(entity=["a", "a"] + [None] * 6).to_csv("both.csv", index=False)
    result = run(f"compare both.csv:entity both.csv:cluster {SAMPLE[8:]} --missing raise").json
    assert result["scores"]["pair_precision"] == 0.25


def test_a_short_candidate_takes_no_rows_from_the_clusters_of_another(run):
    PRED.iloc[:3].to_csv("short.csv", index=False)
    line = f"rank pred.parquet short.csv --truth truth.csv {SAMPLE} --html r.html"
    assert "--by pair_f1" in run(line, 2).err
    candidates = run(f"{line} --by pair_f1 --fail-under pair_precision=0.5").json["candidates"]
    assert [each["scores"]["pair_precision"] for each in candidates] == [0.5, 0.25]


def test_a_curve_and_its_cuts_are_estimated_from_the_sample(run):
    assert run(f"curve truth.csv pairs.csv {SAMPLE}").json["scores"]["pair_precision"] == [1, 0.25]
    cut = run(f"curve truth.csv pairs.csv {SAMPLE} --threshold 0.5").json
    assert cut["scores"]["pair_precision"] == 0.25


@pytest.fixture
def entities():
    """Twelve labelled entities of two rows. Each one's cluster has an unlabelled third row."""
    rows = pd.DataFrame({"id": range(36), "cluster": np.arange(36) // 3})
    rows.to_parquet("pred.parquet")
    labelled = rows.assign(entity=rows.cluster.mask(rows.id % 3 == 2))
    labelled.to_csv("both.csv", index=False)
    labelled[["id", "entity"]].dropna().to_csv("truth.csv", index=False)
    left = rows.id[rows.id % 3 < 2]
    pd.DataFrame({"id_l": left, "id_r": left + 1, "score": 0.9}).to_csv("pairs.csv", index=False)


@pytest.mark.parametrize(
    ("line", "drop"),
    [
        ("compare truth.csv pred.parquet", "--unmatched drop"),
        ("compare both.csv:entity both.csv:cluster", "--missing drop"),
        ("rank pred.parquet --truth truth.csv", "--unmatched drop"),
        ("curve truth.csv pairs.csv", "--unmatched drop"),
        ("compare truth.csv pairs.csv --threshold 0.5", "--unmatched drop"),
    ],
)
def test_an_undeclared_sample_is_refused_with_three_flags_that_settle_it(run, entities, line, drop):
    line += " --id id --measures pair_precision --json"
    message = run(line, 2).err
    assert "12 small classes, and no label for 12 of the clustered rows" in message
    # Of the two pairs that a labelled row is in, one is true. Dropping hides the other.
    for flag, expected in {
        "--truth-sample uniform": 0.5,
        "--truth-sample by_size": 0.5,
        drop: 1,
    }.items():
        assert flag in message
        found = run(f"{line} {flag}").json
        assert found.get("candidates", [found])[0]["scores"]["pair_precision"] == pytest.approx(
            [expected] if line.startswith("curve") else expected
        )


def test_a_reference_of_a_few_classes_just_leaves_out_the_rows_that_it_lacks(run):
    found = run("compare truth.csv pred.parquet --id id --measures pair_precision --json").json
    assert (found["scores"], found["left_out"]) == ({"pair_precision": 1}, {"unmatched_id": 6})


@pytest.mark.parametrize("noise", ["", "--noise -1"])
def test_rows_that_share_only_the_noise_label_hide_no_merge(run, entities, noise):
    rows = pd.read_parquet("pred.parquet")
    rows.assign(cluster=rows.cluster.mask(rows.id % 3 == 2, -1)).to_parquet("pred.parquet")
    found = run(f"compare truth.csv pred.parquet --id id {noise} --json").json
    assert (found["scores"]["ari"], found["left_out"]) == (1, {"unmatched_id": 12})


def test_a_sample_needs_a_weight_for_every_row(run):
    line = f"compare truth.csv pred.parquet {SAMPLE} --weights"
    pd.DataFrame({"id": [0, 1], "w": 1}).to_csv("w.csv", index=False)
    assert "every row" in run(f"{line} w.csv", 2).err
    pd.DataFrame({"id": range(8), "w": [1, 1, 1, 0, 0, 1, 1, 1]}).to_csv("w.csv", index=False)
    assert run(f"{line} w.csv").json["scores"]["pair_precision"] == 0.5
