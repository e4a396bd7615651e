from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clustergauge as cg

CIRCLES, FOUND = [[1, 2, 3, 4], [3, 4, 5], [1, 6]], [[1, 2, 3], [4, 5, 6, 7]]


@pytest.fixture(autouse=True)
def found():
    Path("found.txt").write_text("1 2 3\n4 5 6 7\n")


def check_groups(run, arguments):
    result = run(f"compare {arguments} --overlapping --json").json
    assert result["n"] == 7
    assert result["scores"] == pytest.approx(dict(cg.compare(cg.Groups(CIRCLES), cg.Groups(FOUND))))


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("# circles\n1 2 3 4\n3 4 5\n1 6\n", ""),
        ("circle0\t1\t2\t3\t4\ncircle1\t3\t4\t5\ncircle2\t1\t6\n", ""),
        ("id,group\n1,a\n2,a\n3,a\n4,a\n3,b\n4,b\n5,b\n1,c\n6,c\n7,\n", "--id id"),
        ("1 a\n2 a\n3 a\n4 a\n3 b\n4 b\n5 b\n1 c\n6 c\n", "--id 1"),
    ],
)
def test_groups_overlap_only_if_the_flag_says_so(run, text, flags):
    Path("circles").write_text(text)
    assert "--overlapping" in run(f"compare circles found.txt {flags}", 2).err
    check_groups(run, f"circles found.txt {flags}")


def test_first_cells_that_could_be_names_are_never_taken_for_members(run):
    Path("circles").write_text("family\t1\t2\t3\t4\nwork\t3\t4\t5\nchess\t1\t6\n")
    assert "named-clusters" in run("compare circles found.txt --overlapping", 2).err
    check_groups(run, "circles found.txt --format named-clusters --format auto")


def test_every_verb_against_a_reference_takes_overlapping_groups(run):
    Path("circles").write_text("1 2 3 4\n3 4 5\n1 6\n")
    Path("same").write_text("6 1\n5 4 3\n4 3 2 1\n")
    line = "rank found.txt same --truth circles --overlapping --json --html r.html"
    assert run(f"{line} --fail-under omega=1").json["winners"]["omega"] == "same"
    assert run("explain circles same --overlapping --json --html e.html").json["shape"] == [3, 3]
    run(
        "compare circles found.txt --overlapping --html c.html --plot c.png --fail-under omega=1", 1
    )


def test_overlapping_groups_need_ids(run):
    assert "--id" in run("compare p.csv:species p.csv:kmeans_3 --overlapping", 2).err


SHARES = np.array([[1, 0], [0.8, 0.2], [0, 1]])
SOFT = pd.DataFrame({"id": list("xyz"), "p_a": SHARES[:, 0], "p_b": SHARES[:, 1]})


@pytest.mark.parametrize(
    "arguments",
    [
        "truth.csv soft.csv --id id",
        "'soft.csv:p_*' truth.csv --id id",
        "truth.csv:label soft.npy",
        "truth.csv:label soft.npz:shares",
        "truth.csv lists.parquet --id id",
    ],
)
def test_memberships_are_read_from_columns(run, arguments):
    Path("truth.csv").write_text("id,label\nx,a\ny,a\nz,b\n")
    SOFT.iloc[[2, 0, 1]].to_csv("soft.csv", index=False)
    np.save("soft.npy", SHARES)
    np.savez("soft.npz", shares=SHARES, other=np.ones(2))
    pd.DataFrame({"id": SOFT.id, "shares": list(SHARES)}).to_parquet("lists.parquet")
    result = run(f"compare {arguments} --memberships --json --html m.html").json
    assert result["scores"]["fuzzy_rand"] == pytest.approx((0.8 + 1 + 0.8) / 3)


def test_a_row_of_zeros_among_memberships_is_noise(run):
    Path("soft.csv").write_text("t,p_a,p_b\n0,1,0\n0,0,0\n1,0,0\n1,0.1,0.3\n1,0,1\n")
    result = run("compare soft.csv:t 'soft.csv:p_*' --memberships --measures rand --json").json
    assert result["scores"]["rand"] == pytest.approx(7 / 10)


@pytest.mark.parametrize(
    ("rows", "advice"),
    [
        ("0.9,0.4\n0.5,0.2", "row 1 sum to 1.3"),
        ("0.5,0.5\n-0.1,-2", "row 2, column 1"),
        ("0.9,0.4\n0.1,0.6", "Save its transpose"),
    ],
)
def test_wrong_memberships_are_refused_in_the_words_of_the_shell(run, rows, advice):
    Path("soft.csv").write_text(f"p_a,p_b\n{rows}\n")
    np.save("truth.npy", [0, 1])
    error = run("compare truth.npy soft.csv --memberships", 2).err
    assert advice in error
    assert "(" not in error


def test_memberships_are_no_features(run):
    SOFT.assign(x=[0.5, 1, 5]).to_csv("soft.csv", index=False)
    assert "--memberships" in run("assess soft.csv 'soft.csv:p_*'", 2).err
    result = run("assess soft.csv 'soft.csv:p_*' --memberships --json --html m.html").json
    assert result["features"] == ["x"]
    assert result["scores"]["partition_coefficient"] == pytest.approx((1 + 0.68 + 1) / 3)


@pytest.mark.parametrize(
    ("rule", "soft"),
    # Alone, w agrees with the reference on x and y, and not on z.
    [("", (2.6 + 2) / 6), ("--unmatched drop", 2.6 / 3)],
)
def test_rank_takes_memberships_that_lack_a_row_beside_labels_that_keep_it(run, rule, soft):
    Path("truth.csv").write_text("id,label\nw,b\nx,a\ny,a\nz,b\n")
    Path("hard.csv").write_text("id,hard\nw,1\nx,1\ny,2\nz,2\n")
    SOFT.to_csv("soft.csv", index=False)
    line = "rank soft.csv hard.csv --truth truth.csv --id id --memberships --by fuzzy_rand"
    ranking = run(f"{line} {rule} --json --html r.html").json
    scores = {each["name"]: each["scores"]["fuzzy_rand"] for each in ranking["candidates"]}
    assert scores == pytest.approx({"soft.csv": soft, "hard": 2 / 6})
