import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics


@pytest.fixture
def runs():
    Path("old.csv").write_text("id,e\na,1\nb,1\n=1+1,1\nd,2\ne,2\n")
    Path("new.csv").write_text("id,e\ne,y\nd,y\n=1+1,y\nb,x\na,x\n")
    return "explain old.csv new.csv --id id"


def test_moved_rows_are_listed_by_id_and_exported_as_text(run, runs):
    result = run(f"{runs} --moved moved.csv --json").json
    assert [row["id"] for row in result["moved"]] == ["=1+1"]
    assert (result["pairs"]["fn"], result["pairs"]["fp"]) == (2, 2)
    assert pd.read_csv("moved.csv")["id"].tolist() == ["'=1+1"]


def test_large_files_are_only_counted_unless_the_moved_rows_are_asked_for(run, runs, monkeypatch):
    by_id = run(f"{runs} --json").json
    monkeypatch.setattr(sys.modules["clustergauge.cli.explain"], "MOST_ROWS_BY_ID", 4)
    counted = run(f"{runs} --json").json
    assert not counted.get("moved")
    assert "--moved" in counted["notes"][0]
    assert "those that moved are listed only with" in counted["notes"][0]
    assert all(counted[key] == by_id[key] for key in ("classes", "splits", "merges", "n_moved"))
    assert run(f"{runs} --moved moved.csv --json").json["moved"] == by_id["moved"]


def test_from_points_the_rows_with_negative_silhouettes_are_exported(run, penguins):
    run("explain p.csv:species --points 'p.csv:bill_*' --id id --moved rows.csv")
    values = metrics.silhouette_samples(penguins.filter(like="bill_"), penguins["species"])
    assert set(pd.read_csv("rows.csv")["id"]) == set(penguins["id"][values < 0]) != set()


def test_scaled_features_are_told_in_the_file_s_own_units(run, penguins):
    command = "explain p.csv:species --points 'p.csv:bill_*' --id id --scale"
    result = run(f"{command} --json --plot features=features.png").json
    bills = penguins.filter(like="bill_")
    means = bills.groupby(penguins["species"]).mean()
    assert len(result["profiles"]) == means.size
    for each in result["profiles"]:
        assert each["inside"] == pytest.approx(means.loc[each["label"], each["feature"]])
    scaled = metrics.silhouette_score((bills - bills.mean()) / bills.std(), penguins["species"])
    assert result["scores"]["silhouette"] == pytest.approx(scaled)
    assert Path("features.png").stat().st_size


def test_changes_list_the_rows_of_either_file_alone(run, runs):
    Path("new.csv").write_text("id,e\ne,y\nd,y\n=1+1,y\nb,x\nf,z\ng,z\n")
    result = run(f"{runs} --changes --json --moved moved.csv --html page.html").json
    assert [row["id"] for row in result["removed"]] == ["a"]
    assert result["added"] == [{"id": "f", "label": "z"}, {"id": "g", "label": "z"}]
    assert [(row["after"], row["size_before"], row["size_after"]) for row in result["shares"]] == [
        ("x", 3, 1),
        ("z", 0, 2),
        ("y", 2, 3),
    ]
    assert result["left_out"] == {"unmatched_id": 3}
    assert pd.read_csv("moved.csv").columns.tolist() == ["id", "before", "after"]
    assert "What changed" in Path("page.html").read_text()
    assert run("explain old.csv old.csv --id id --changes --json").json["n_moved"] == 0


def test_categories_of_a_file_are_told_by_name(run):
    Path("t.csv").write_text("kind,town,age\n0,Rome,1\n0,Rome,2\n1,Oslo,3\n1,Oslo,4\n1,,5\n")
    profiles = run("explain t.csv:kind --points t.csv --metric gower --json").json["profiles"]
    towns = [(each["category"], each["inside"]) for each in profiles if each["feature"] == "town"]
    assert towns == [("Rome", 1), ("Oslo", 1)]


@pytest.mark.parametrize(
    "against",
    ["r.csv:t --missing drop", "--points r.csv:x --missing drop", "--points r.csv:x"],
)
def test_the_page_of_explain_numbers_rows_as_the_input_does_when_some_are_left_out(run, against):
    truth = [0] * 400 + [1] * 400
    labels = [None] * 50 + truth[50:]
    labels[776] = 0
    columns = {"t": truth, "k": pd.array(labels), "x": [9 * t + i % 2 for i, t in enumerate(truth)]}
    pd.DataFrame(columns).to_csv("r.csv", index=False)
    run(f"explain r.csv:k {against} --html r.html")
    page = Path("r.html").read_text("utf-8")
    assert ">777<" in page
    assert ">727<" not in page


def test_genes_keep_their_names(run):
    anndata = pytest.importorskip("anndata")
    types = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 3)) + 5 * np.eye(3)[types + 1]
    cells = anndata.AnnData(X, obs={"leiden": types})
    cells.var_names = ["LYZ", "CD3D", "MS4A1"]
    cells.write_h5ad("cells.h5ad")
    profiles = run("explain cells.h5ad:leiden --points cells.h5ad:X --json").json["profiles"]
    best = max((each for each in profiles if each["label"] == 1), key=lambda each: each["effect"])
    assert best["feature"] == "MS4A1"


def test_dates_in_a_file_are_profiled_as_dates_in_any_time_zone(run):
    days = pd.date_range("2024-01-01", periods=20)
    frame = pd.DataFrame({"joined": days, "spend": np.arange(20) % 3 + 0.5})
    frame.assign(cluster=np.arange(20) // 10).to_csv("d.csv", index=False)
    words = "explain d.csv:cluster --points d.csv --metric gower"
    command = [sys.executable, "-m", "clustergauge", *words.split()]
    out = subprocess.check_output(command, env=os.environ | {"TZ": "Asia/Tokyo"}, encoding="utf-8")
    assert "up to 2024-01-10 " in out
    assert "after 2024-01-10 " in out


def test_the_page_of_scores_profiles_scaled_features_in_their_own_units(run, penguins):
    run("assess p.csv p.csv:species --features *_mm,*_g --scale --html page.html")
    mass = penguins.body_mass_g[penguins.species == "Gentoo"].mean()
    assert f"{mass:.0f}" in Path("page.html").read_text("utf-8").replace(",", "")
