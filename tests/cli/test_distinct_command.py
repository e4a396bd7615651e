"""`distinct`, and the pages of other commands that rest on it."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clustergauge.analysis import rank

LINE = "distinct a.csv:x a.csv:k"


@pytest.fixture(autouse=True)
def rows():
    """An even stretch of 90 rows, cut into =a and b, and far from it a stretch of 40 called c."""
    table = pd.DataFrame(
        {
            "id": [f"patient{n:03}" for n in range(130)],
            "x": np.r_[0:90, 300:340] + 0.5,
            "k": np.repeat(["=a", "b", "c"], [50, 40, 40]),
        }
    )
    table.to_csv("a.csv", index=False)
    return table


def test_pieces_of_one_stretch_are_joined(run):
    found = run(f"{LINE} --json --seed 3 --threads 1").json
    assert (found["clusters_given"], found["clusters"], found["against"]) == (3, 2, "points")
    gaps = {(p["cluster"], p["neighbour"]): p["p_value"] <= 0.05 for p in found["pairs"]}
    assert gaps == {("=a", "b"): False, ("b", "c"): True}


def test_five_clusters_of_the_penguins_make_as_many_as_there_are_species(run, penguins):
    found = run("distinct p.csv p.csv:kmeans_5 --scale --json").json
    assert (found["clusters"], found["n"]) == (penguins.species.nunique(), len(penguins))


def test_halves_of_a_clique_are_joined(run):
    edges = [*combinations(range(24), 2), *combinations(range(24, 48), 2), (0, 24)]
    pd.DataFrame(edges, columns=["source", "target"]).to_csv("edges.csv", index=False)
    labels = np.repeat(["a", "b", "c"], [14, 10, 24])
    pd.DataFrame({"id": range(48), "k": labels}).to_csv("nodes.csv", index=False)
    found = run("distinct nodes.csv:k --graph edges.csv --id id --json --joined j.csv").json
    assert (found["clusters"], found["against"]) == (2, "graph")
    joined = pd.read_csv("j.csv", index_col="id").joined.sort_index()
    assert joined.tolist() == ["a"] * 24 + ["c"] * 24


def test_the_joined_labels_are_written_by_id_and_safe_for_a_spreadsheet(run, rows):
    rows.loc[[0, 1], "k"] = None, "outlier"
    rows[["id", "k"]][::-1].to_csv("k.csv", index=False)
    run("distinct a.csv:x k.csv:k --id id --noise outlier --joined j.csv")
    assert Path("j.csv").read_text().splitlines() == [
        "id,label,joined",
        "patient000,,",
        "patient001,outlier,outlier",
        *(f"patient{n:03},'=a,'=a" for n in range(2, 50)),
        *(f"patient{n:03},b,'=a" for n in range(50, 90)),
        *(f"patient{n:03},c,c" for n in range(90, 130)),
    ]


def test_a_row_without_an_id_is_written_without_one(run, rows):
    rows.assign(id=pd.array([None, *range(1, 130)])).to_csv("b.csv", index=False)
    rows.assign(id=range(130))[1:].to_csv("k.csv", index=False)
    run("distinct b.csv:x k.csv:k --id id --missing drop --joined j.csv")
    assert Path("j.csv").read_text().splitlines()[1:3] == [",,", "1,'=a,'=a"]


def test_the_joined_labels_never_replace_an_input(run):
    before = Path("a.csv").read_bytes()
    run(f"{LINE} --joined a.csv", 2)
    assert Path("a.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("gate", "status", "message"),
    [
        ("--fail-under clusters=2,coverage=1 --fail-over clusters=2", 0, ""),
        ("--fail-under clusters=3", 1, "clusters is 2, under the limit of 3."),
        ("--fail-over clusters=1", 1, "clusters is 2, over the limit of 1."),
        ("--noise b --fail-under coverage=0.9", 1, f"coverage is {90 / 130}"),
        ("--fail-under silhouette=0.5", 2, "as in --fail-under clusters=2"),
    ],
)
def test_thresholds_apply_to_the_clusters_left_and_to_coverage(run, gate, status, message):
    assert message in run(f"{LINE} {gate}", status).err


def test_weights_and_misplaced_arguments_are_refused(run, refusal):
    assert "Leave out --weights" in refusal(f"{LINE} --weights a.csv:x", "idle_option")
    assert "distinct labels.txt --graph" in run("distinct a.csv:k", 2).err


def test_a_whole_tree_is_refused_and_a_cut_of_it_is_tested(run, rows):
    from scipy.cluster.hierarchy import linkage

    np.save("tree.npy", linkage(rows[["x"]], "ward"))
    line = "distinct a.csv:x tree.npy --tree --json"
    assert "--clusters" in run(line, 2).err
    assert run(f"{line} --clusters 3").json["clusters"] == 2


def test_the_table_the_plot_and_the_page_are_written(run):
    table = run(f"{LINE} --csv --plot d.svg --html d.html").out.splitlines()
    assert table[0] == "cluster,neighbour,p_value,joined,verdict"
    assert [line.split(",")[-1] for line in table[1:]] == ["not distinct", "distinct"]
    assert "not distinct" in Path("d.svg").read_text("utf-8")
    assert Path("d.html").read_text("utf-8").count("<img") == 1


@pytest.mark.parametrize(
    "line", ["distinct D/a.csv:x D/a.csv:k", "rank D/a.csv:k --points a.csv:x"]
)
def test_a_page_numbers_the_clusters_that_are_named_after_rows(run, rows, folder, line):
    rows.assign(k=rows.groupby("k").id.transform("first")).to_csv("a.csv", index=False)
    printed = run(f"{line.replace('D/', f'{folder.as_posix()}/')} --id id --html d.html").out
    page = Path("d.html").read_text("utf-8")
    assert "patient000" in printed
    assert "#1 and #2" in page
    assert "patient" not in page
    assert folder.name not in page


def test_the_page_of_a_large_ranking_starts_no_exact_silhouette(run, monkeypatch):
    labels = np.arange(6000) % 3
    x = np.random.default_rng(0).normal(100 * labels)
    pd.DataFrame({"x": x, "k": labels}).to_csv("a.csv", index=False)
    monkeypatch.setattr(rank, "_MOST_EXACT_ROWS", 1000)
    monkeypatch.delattr("clustergauge.backends.memory.MemoryRows._to_rows")
    run("rank a.csv:k --points a.csv:x --html r.html")
    page = Path("r.html").read_text("utf-8")
    assert "is estimated, to within" in page
    assert "3 clusters are distinct" in page
