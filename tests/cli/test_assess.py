from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.preprocessing import scale

FEATURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("scaled", [False, True])
def test_scores_equal_those_of_scikit_learn(run, penguins, metric, scaled):
    X, labels = scale(penguins[FEATURES]) if scaled else penguins[FEATURES], penguins["species"]
    result = run(f"assess p.csv p.csv:species --metric {metric} --json {'--scale' * scaled}").json
    assert (result["features"], result["n"]) == (FEATURES, 342)
    scores = result["scores"]
    assert scores["silhouette"] == pytest.approx(metrics.silhouette_score(X, labels, metric=metric))
    assert scores["calinski_harabasz"] == pytest.approx(metrics.calinski_harabasz_score(X, labels))


def test_a_metric_takes_its_options(run, penguins):
    X, labels = scale(penguins[FEATURES]), penguins["species"]
    line = "assess p.csv p.csv:species --scale --metric minkowski --metric-options p=3 --json"
    expected = metrics.silhouette_score(X, labels, metric="minkowski", p=3)
    assert run(line).json["scores"]["silhouette"] == pytest.approx(expected)


def test_hundreds_of_features_are_counted_rather_than_listed(run):
    np.save("x.npy", np.random.default_rng(0).random((4, 384)))
    np.save("k.npy", [0, 0, 1, 1])
    assert "384: 1, 2, 3, 4, 5, 6, 7, 8, ..., 383, 384" in run("assess x.npy k.npy").out


def test_the_features_asked_for_are_used_and_shown(run, penguins):
    done = run("assess p.csv p.csv:species --features 'bill_*,body_mass_g'")
    names = ["bill_length_mm", "bill_depth_mm", "body_mass_g"]
    assert ", ".join(names) in done.out
    assert f"{metrics.silhouette_score(penguins[names], penguins['species']):.4f}" in done.out


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_the_scale_comes_from_the_rows_scored_with_their_weights(run, unit):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.random(40), "y": 9 * random.random(40), "flat": 7.0})
    table["k"], table["w"] = random.integers(-1, 3, size=40), random.integers(4, size=40)
    table.loc[table["k"] == -1, "x"] += 100
    table.assign(x=table["x"] * unit).to_csv("x.csv", index=False)
    copies = table.loc[table.index.repeat(table["w"])].query("k != -1")
    expected = metrics.silhouette_score(scale(copies[["x", "y"]]), copies["k"])
    line = "assess x.csv x.csv:k --weights x.csv:w --scale --json"
    assert run(f"{line} --noise-as drop").json["scores"]["silhouette"] == pytest.approx(expected)

    copies = table.loc[table.index.repeat(table["w"])]
    X, clustered = scale(copies[["x", "y"]]), copies["k"] != -1
    expected = metrics.silhouette_samples(X[clustered], copies["k"][clustered]).sum() / len(copies)
    assert run(line).json["scores"]["silhouette"] == pytest.approx(expected)


def test_precomputed_distances_lose_the_rows_and_columns_without_a_label(run):
    X = np.random.default_rng(0).random((9, 2))
    np.save("d.npy", cdist(X, X))
    Path("k.txt").write_text("1\n1\nNA\n2\n2\n1\n2\n1\n2\n")
    expected = metrics.silhouette_score(np.delete(X, 2, axis=0), [1, 1, 2, 2, 1, 2, 1, 2])
    line = "assess d.npy k.txt --metric precomputed --json"
    assert run(line).json["scores"]["silhouette"] == pytest.approx(expected * 8 / 9)
    assert run(f"{line} --missing drop").json["scores"]["silhouette"] == pytest.approx(expected)


def test_a_tolerance_gives_an_interval_that_narrow(run):
    random = np.random.default_rng(0)
    labels = random.integers(3, size=3_000)
    np.save("x.npy", X := random.normal(size=(3_000, 2)) + 3 * labels[:, None])
    np.save("k.npy", labels)
    interval = run("assess x.npy k.npy --tolerance 0.05 --json").json["intervals"]["silhouette"]
    assert interval["low"] <= metrics.silhouette_score(X, labels) <= interval["high"]
    assert 0 < interval["high"] - interval["low"] <= 0.1


@pytest.mark.parametrize(
    "line",
    ["assess s.csv s.csv:k", "rank s.csv:k --points s.csv", "explain s.csv:k --points s.csv"],
)
def test_a_feature_that_swamps_the_rest_is_named_with_the_flag_that_cures_it(run, line):
    rows = (f"{n % 3},{n * 7919 % 90_000},{n % 5},{n % 2}\n" for n in range(30))
    Path("s.csv").write_text("x,postcode,y,k\n" + "".join(rows))
    (note,) = (note for note in run(f"{line} --json").json["notes"] if "postcode" in note)
    assert "--scale" in note
    assert not any("postcode" in note for note in run(f"{line} --scale --json").json["notes"])


@pytest.mark.parametrize("ids", [["id_a", "b", "cluster", "d", "e"], [4, 2, 0, 1, 3]])
def test_the_columns_of_labelled_distances_follow_their_rows(run, ids):
    x, labels = np.array([0, 1, 5, 7, 8.0]), [0, 0, 1, 1, 1]
    distances = pd.DataFrame(abs(x[:, None] - x), ids, ids)
    distances.iloc[[3, 0, 4, 1, 2]].to_csv("d.csv")
    pd.Series(labels, ids, name="k").to_csv("k.csv")
    found = run("assess d.csv k.csv --id index --header yes --metric precomputed --json").json
    expected = metrics.silhouette_score(x[:, None], labels)
    assert found["scores"]["silhouette"] == pytest.approx(expected)


@pytest.mark.parametrize("most_bytes", [1000, 1 << 31])
def test_a_tolerance_serves_each_verb_and_a_file_too_large_to_hold(run, monkeypatch, most_bytes):
    monkeypatch.setattr("clustergauge.files.numbers._MOST_BYTES_IN_MEMORY", most_bytes)
    labels = np.arange(3000) % 3
    X = np.random.default_rng(0).normal(size=(3000, 3)) + 2 * np.eye(3)[labels]
    pd.DataFrame(X, columns=[*"uvw"]).assign(cluster=labels).to_parquet("big.parquet")
    expected = metrics.silhouette_score(X, labels)
    points, flags = "--points big.parquet", "big.parquet:cluster --tolerance 0.002 --json"
    found = (
        run(f"assess big.parquet {flags} --plot silhouettes.png").json["scores"]["silhouette"],
        run(f"rank {flags} {points}").json["candidates"][0]["scores"]["silhouette"],
        run(f"explain {flags} {points}").json["scores"]["silhouette"],
    )
    assert all(1e-9 < abs(each - expected) < 0.002 for each in found)
    assert Path("silhouettes.png").stat().st_size
