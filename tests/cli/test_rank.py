from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.preprocessing import scale

RUNS = [f"kmeans_{k}" for k in (2, 3, 4, 5)]


def scores_of(result):
    return {each["name"]: each["scores"][result["by"]] for each in result["candidates"]}


def test_columns_are_ranked_against_a_reference_best_first(run, all_penguins):
    result = run("rank 'p.csv:kmeans_*' --truth p.csv:species --by ami --json").json
    truth, runs = all_penguins["species"], all_penguins[RUNS]
    expected = {name: metrics.adjusted_mutual_info_score(truth, runs[name]) for name in RUNS}
    assert scores_of(result) == pytest.approx(expected)
    assert list(scores_of(result)) == sorted(expected, key=expected.get, reverse=True)


def test_columns_are_ranked_against_scaled_points(run, penguins):
    result = run("rank 'p.csv:kmeans_*' --points p.csv --scale --json").json
    X = scale(penguins[result["features"]])
    assert (X.shape[1], result["by"]) == (4, "cohesion")
    expected = {name: metrics.silhouette_score(X, penguins[name]) for name in RUNS}
    assert scores_of(result | {"by": "silhouette"}) == pytest.approx(expected)
    assert result["distinct"]["clusters"] == result["candidates"][0]["clusters"]


def test_two_candidates_alone_are_scored_against_each_other(run, penguins):
    result = run("rank p.csv:kmeans_2 p.csv:kmeans_3 --json").json
    expected = metrics.adjusted_rand_score(penguins["kmeans_2"], penguins["kmeans_3"])
    assert list(scores_of(result).values()) == pytest.approx([expected] * 2)


@pytest.mark.parametrize(("suffix", "flag"), [("csv", ""), ("parquet", "--each-file")])
def test_each_file_of_a_glob_is_a_candidate(run, penguins, all_penguins, suffix, flag):
    Path("runs").mkdir()
    expected = {}
    for seed, name in enumerate(RUNS):
        shuffled = penguins[["id", name]].sample(frac=1, random_state=seed)
        write = getattr(shuffled.rename(columns={name: "cluster"}), f"to_{suffix}")
        write(path := f"runs/{name}.{suffix}", index=False)
        expected[str(Path(path))] = metrics.adjusted_rand_score(
            all_penguins.species, all_penguins[name]
        )
    result = run(f"rank 'runs/*' --truth p.csv:species --id id {flag} --json").json
    assert scores_of(result) == pytest.approx(expected)


def test_one_noise_flag_serves_candidates_of_text_and_of_numbers(run):
    labels = [0, 0, 1, 1, -1, -1]
    columns = {"t": [0, 0, 1, 1, 2, 2], "number": labels, "text": map(str, labels)}
    pd.DataFrame(columns).to_parquet("k.parquet")
    result = run("rank 'k.parquet:*' --truth k.parquet:t --noise -1 --json").json
    expected = metrics.adjusted_rand_score(columns["t"], [0, 0, 1, 1, 2, 3])
    assert scores_of(result) == pytest.approx({"number": expected, "text": expected})


@pytest.mark.parametrize(("limit", "status"), [(0.75, 0), (0.85, 1)])
def test_a_threshold_applies_to_the_best_candidate(run, limit, status):
    done = run(f"rank 'p.csv:kmeans_*' --truth p.csv:species --fail-under ari={limit}", status)
    assert "kmeans_3 is the best" in done.out


def test_noise_rows_with_fractional_weights_are_singletons_by_default(run):
    table = {"t": list("aaabb"), "k": [-1, -1, 0, 0, 1], "w": [0.5, 1.5, 1, 1, 0.5]}
    pd.DataFrame(table).to_csv("k.csv", index=False)
    line = "rank k.csv:k --truth k.csv:t --weights k.csv:w --noise -1 --measures nmi --json"
    expected = metrics.normalized_mutual_info_score(list("aaaaaabbb"), list("xyyy00001"))
    assert scores_of(run(line).json) == pytest.approx({"k": expected})


def test_a_tiny_p_value_is_shown_as_a_bound_and_exported_whole(run):
    line = "rank 'p.csv:kmeans_*' --truth p.csv:species"
    assert run(line).out.count("<0.0001") == 2
    assert 0 < float(run(f"{line} --csv").out.splitlines()[-1].split(",")[-2]) < 1e-4


def test_the_page_has_a_tree_of_the_candidates_if_they_have_an_order(run):
    run("rank 'p.csv:kmeans_*' --truth p.csv:species --html r.html --plot resolutions=tree.png")
    assert "How the clusters split" in Path("r.html").read_text("utf-8")
    assert Path("tree.png").stat().st_size
    run("rank p.csv:kmeans_3 p.csv:species --html r.html")
    assert "How the clusters split" not in Path("r.html").read_text("utf-8")


def test_a_run_that_only_gained_rows_passes_a_gate_on_precision_but_not_the_reverse(run):
    rows = np.arange(200)
    pd.DataFrame({"id": rows, "person": rows // 5}).to_csv("truth.csv", index=False)
    new = pd.DataFrame({"id": rows, "cluster": rows // 10})[rows > 0]
    new.to_csv("new.csv", index=False)
    new[new.id % 5 < 4].to_csv("old.csv", index=False)
    line = "rank old.csv new.csv --truth truth.csv --id id --max-drop pair_precision=0.05"
    run(f"{line} --relative-to old.csv")
    assert "withheld" in run(f"{line} --relative-to new.csv", 1).err
