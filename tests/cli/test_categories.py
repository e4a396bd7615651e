import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score

PEOPLE = pd.DataFrame(
    {
        "id": list("abcdef"),
        "name": ["Al", "Bo", "Cy", "Di", "Ed", "Flo"],
        "age": [20, 25, 30, 50, 55, 70],
        "town": ["Ely", "Ely", "Rye", "Rye", "Rye", "Ely"],
        "zone": [1, 9, 1, 2, 2, 9],
        "joined": pd.to_datetime([0, 1, 5, 20, 21, 40], unit="D"),
        "kmeans": list("xxyyzz"),
        "kind": list("pppqqq"),
    }
)


def gaps(column):
    values = PEOPLE[column].to_numpy().astype(np.int64)
    return np.abs(values[:, None] - values) / np.ptp(values)


def differs(column):
    return 1.0 * (PEOPLE[column].to_numpy()[:, None] != PEOPLE[column].to_numpy())


def silhouette(*distances):
    return pytest.approx(silhouette_score(sum(distances), PEOPLE.kind, metric="precomputed"))


@pytest.fixture(autouse=True)
def people():
    PEOPLE.to_csv("t.csv", index=False)
    PEOPLE.to_parquet("t.parquet")


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_gower_takes_numbers_categories_and_dates_but_no_ids_or_clusterings(run, name):
    result = run(f"assess {name} {name}:kind --metric gower --json --html g.html").json
    assert result["features"] == ["age", "town", "zone", "joined"]
    expected = silhouette(gaps("age"), differs("town"), gaps("zone"), gaps("joined"))
    assert result["scores"]["silhouette"] == expected


def test_numbers_may_be_declared_as_categories(run):
    line = "t.csv:kind --features age,zone --categories zone --metric gower --json"
    expected = silhouette(gaps("age"), differs("zone"))
    assert run(f"assess t.csv {line}").json["scores"]["silhouette"] == expected
    assert (
        run(f"rank --points t.csv {line}").json["candidates"][0]["scores"]["silhouette"] == expected
    )


def test_hamming_takes_text_and_words_among_numbers(run):
    PEOPLE.replace({"zone": {9: "many"}}).to_csv("t.csv", index=False)
    result = run("assess t.csv t.csv:kind --features town,zone --metric hamming --json").json
    assert result["scores"]["silhouette"] == silhouette(differs("town"), differs("zone"))
    assert "--categories" in run("assess t.csv t.csv:kind --metric gower", 2).err


def test_a_missing_category_leaves_its_row_out(run):
    PEOPLE.assign(town=["NA", *PEOPLE.town[1:]]).to_csv("t.csv", index=False)
    assert run("explain t.csv:kind --points t.csv --metric gower --json").json["n"] == 5


def test_text_that_is_passed_over_brings_a_mention_of_gower(run):
    assert "--metric gower" in run("assess t.csv t.csv:kind --json").out
    assert "--metric gower" in run("assess t.csv t.csv:kind --features town", 2).err
    PEOPLE.drop(columns=["town", "joined"]).to_csv("t.csv", index=False)
    assert "gower" not in run("assess t.csv t.csv:kind --json").out


def test_gower_takes_no_scale(run):
    assert "--scale" in run("assess t.csv t.csv:kind --metric gower --scale", 2).err
