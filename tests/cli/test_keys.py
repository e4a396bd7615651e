import pandas as pd
import pytest

ROWS = pd.DataFrame(
    {"source": list("aaabbb"), "no": [1, 2, 3, 1, 2, 3], "label": list("xxyyzz")},
)


@pytest.mark.parametrize("save", ["to_csv", "to_parquet"])
def test_a_key_may_have_several_columns(run, save):
    ROWS.to_csv("a.csv", index=False)
    getattr(ROWS.iloc[[4, 1, 5, 0, 3, 2]], save)("b", index=False)
    result = run("compare a.csv b --id source,no --json").json
    assert (result["n"], result["scores"]["ari"]) == (6, 1)


def test_the_error_on_a_repeated_id_offers_several_columns(run):
    ROWS.to_csv("a.csv", index=False)
    ROWS.to_csv("b.csv", index=False)
    assert "--id source,id" in run("compare a.csv:label b.csv:label --id no", 2).err


def test_a_column_with_that_very_name_is_the_key(run):
    both = ROWS.assign(**{"source,no": range(6)})
    both.to_csv("a.csv", index=False)
    both.assign(source="c").iloc[::-1].to_csv("b.csv", index=False)
    assert run("compare a.csv:label b.csv:label --id source,no --json").json["n"] == 6


def test_commas_within_the_columns_of_a_key_merge_no_ids(run):
    rows = pd.DataFrame({"x": ["a,b", "a", "a\\", None], "y": ["c", "b,c", "b,c", "d"], "z": 1})
    rows.to_csv("a.csv", index=False)
    rows.to_parquet("b.parquet")
    result = run("compare a.csv b.parquet --id x,y --json").json
    assert (result["n"], result["left_out"]) == (3, {"missing_id": 2})


def test_a_file_without_a_header_has_a_key_by_numbers(run):
    ROWS.to_csv("a.csv", index=False)
    ROWS.iloc[::-1].to_csv("b.csv", index=False, header=False)
    assert run("compare a.csv b.csv --id source,no --id 1,2 --json").json["scores"]["ari"] == 1


def test_no_column_of_a_key_is_a_feature(run):
    ROWS.assign(size=[1.5, 1, 5, 6, 9, 9.5]).to_csv("a.csv", index=False)
    assert run("assess a.csv a.csv:label --id source,no --json").json["features"] == ["size"]
