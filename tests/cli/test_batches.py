import numpy as np
import pandas as pd
import pytest

import clustergauge as cg

TYPES, DONORS = np.arange(200) % 2, np.arange(200) // 100
MIXED = np.random.default_rng(0).normal(size=(200, 2)) + 6 * TYPES[:, None]
APART = MIXED + [0, 30] * DONORS[:, None]
RANK = "rank cells.csv:type --points apart.csv --points mixed.parquet --id cell"


@pytest.fixture(autouse=True)
def cells():
    index = pd.RangeIndex(200, name="cell")
    pd.DataFrame({"type": TYPES, "donor": DONORS}, index).to_csv("cells.csv")
    pd.DataFrame(APART, index, ["u", "v"]).iloc[::-1].to_csv("apart.csv")
    pd.DataFrame(MIXED, index, ["u", "v"]).sample(frac=1, random_state=0).to_parquet(
        "mixed.parquet"
    )


def test_batches_are_joined_and_are_no_feature(run):
    pd.read_csv("cells.csv").assign(u=MIXED[:, 0], v=MIXED[:, 1]).to_csv("all.csv", index=False)
    result = run("assess all.csv all.csv:type --batches all.csv:donor --json --html a.html").json
    assert result["features"] == ["u", "v"]
    assert result["scores"] == pytest.approx(dict(cg.assess(MIXED, TYPES, batches=DONORS)))


def test_embeddings_are_ranked_each_with_its_own_order_of_rows(run):
    ranking = run(f"{RANK} --batches cells.csv:donor --json --html r.html --plot r.png").json
    expected = cg.rank_embeddings(
        {"mixed.parquet": MIXED, "apart.csv": APART}, TYPES, batches=DONORS
    )
    assert [each["name"] for each in ranking["candidates"]] == ["mixed.parquet", "apart.csv"]
    for each in ranking["candidates"]:
        assert each["scores"] == pytest.approx(dict(expected[each["name"]].scores))


def test_the_means_of_embeddings_have_gates(run):
    gates = "--fail-under total=1 --relative-to mixed.parquet --max-drop batch_correction=0.1"
    failed = run(f"{RANK} --batches cells.csv:donor {gates}", 1).err
    assert "total is" in failed
    assert "for apart.csv" in failed


@pytest.mark.parametrize(
    ("flags", "advice"),
    [("", "--batches"), ("--batches cells.csv:donor --confidence 0.9", "no --confidence")],
)
def test_flags_that_do_not_suit_embeddings_are_refused(run, flags, advice):
    assert advice in run(f"{RANK} {flags}", 2).err


def test_the_mixing_is_scored_without_labels(run):
    found = run("assess apart.csv --batches cells.csv:donor --id cell --json --html a.html").json
    assert found["scores"] == {"ilisi": 0, "kbet": 0}
    asked = "assess apart.csv --batches cells.csv:donor --id cell --measures silhouette"
    assert "silhouette needs labels" in run(asked, status=2).err
