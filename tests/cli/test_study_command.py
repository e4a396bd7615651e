from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

HEADER = "dataset,method,seed,labels,truth\n"
RUNS = """\
birds,few,0,p.csv:kmeans_2,p.csv:species
birds,few,1,p.csv:kmeans_3,
birds,many,0,p.csv:kmeans_4,p.csv:species
birds,many,1,p.csv:kmeans_5,p.csv:species
"""


def write(rows, header=HEADER):
    Path("runs.csv").write_text(header + rows, encoding="utf-8")


def cell(result, method, what):
    return next(each[what] for each in result.json["results"] if each["method"] == method)


def test_a_manifest_gives_the_mean_and_deviation_of_its_runs(
    run, all_penguins, folder, monkeypatch
):
    write(RUNS)
    (folder / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    result = run("study ../runs.csv --json")
    truth = all_penguins.species
    scores = [adjusted_rand_score(truth, all_penguins[f"kmeans_{k}"]) for k in (2, 3)]
    assert cell(result, "few", "mean")["ari"] == pytest.approx(np.mean(scores))
    assert cell(result, "few", "sd")["ari"] == pytest.approx(np.std(scores, ddof=1))
    assert list(cell(result, "few", "mean")) == ["accuracy", "nmi", "ari"]


def test_a_manifest_may_name_points_in_place_of_truth(run, penguins):
    write("birds,NA,p.csv:kmeans_3,p.csv:*_mm\n", "Data set,Method,Labels,Points\n")
    expected = silhouette_score(penguins.filter(like="_mm"), penguins.kmeans_3)
    assert cell(run("study runs.csv --json"), "NA", "mean") == {
        "silhouette": pytest.approx(expected)
    }


def test_a_run_without_labels_is_shown_as_missing(run):
    write(RUNS + "birds,many,2,,\nbirds,crashed,0,,\n")
    text = " ".join(run("study runs.csv").out.split())
    assert "Runs are missing for many on birds (1 of 3) and crashed on birds" in text
    assert "crashed missing" in text


def test_a_study_takes_a_method_to_test_and_draws_its_ranks(run):
    write(RUNS + RUNS.replace("birds", "islands").replace("species", "island"))
    result = run("study runs.csv --against many --plot ranks.svg --html page.html --json")
    assert result.json["against"] == "many"
    assert "Mean rank by accuracy" in Path("ranks.svg").read_text("utf-8")
    assert "Mean rank by accuracy" in Path("page.html").read_text("utf-8")
    assert "--against must name a method" in run("study runs.csv --against ours", status=2).err


def test_runs_are_joined_by_id_and_noise_is_scored_as_singletons(run):
    pd.DataFrame({"id": [*"abcd"], "class": [0, 0, 1, 1]}).to_csv("t.csv", index=False)
    pd.DataFrame({"id": [*"cadb"], "cluster": [-1, 0, -1, 0]}).to_csv("a.csv", index=False)
    write("birds,dbscan,0,a.csv,t.csv\n")
    result = run("study runs.csv --id id --noise -1 --measures ari --json")
    expected = adjusted_rand_score([0, 0, 1, 1], [0, 0, 1, 2])
    assert cell(result, "dbscan", "mean")["ari"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (RUNS + "birds,few,2,p.csv:kmeans_2,\n", "twice with the labels"),
        (RUNS + "birds,few,1,p.csv:island,\n", "twice with the seed 1"),
        (RUNS + "birds,few,2,p.csv:kmeans_4,p.csv:island\n", "differ in their truth"),
        (RUNS + "fish,few,0,p.csv:kmeans_4,\n", "No row names the truth of fish"),
        (RUNS + "birds,few,7,p.csv:kmeans_9,\n", "In run 7 of few on birds"),
        (RUNS + "Birds,few,2,p.csv:kmeans_4,\n", 'both "birds" and "Birds"'),
        (RUNS + "birds,,7,p.csv:kmeans_2,\n", "a method in every row"),
    ],
)
def test_a_faulty_manifest_is_refused(run, rows, cause):
    write(rows)
    assert cause in " ".join(run("study runs.csv", status=2).err.split())


def test_tables_take_digits_percent_and_bold(run, all_penguins):
    ranked = "rank p.csv:kmeans_* --truth p.csv:species --measures ari"
    best = 100 * adjusted_rand_score(all_penguins.species, all_penguins.kmeans_3)
    assert rf"\textbf{{{best:.1f}}}" in run(f"{ranked} --latex --percent --digits 1 --bold").out
    write(RUNS)
    assert "**" in run("study runs.csv --markdown").out
    assert "**" not in run("study runs.csv --markdown --no-bold").out
    assert "--markdown or --latex" in run(f"{ranked} --csv --bold", status=2).err
