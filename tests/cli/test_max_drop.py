import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

RANK = "rank r.csv:old r.csv:{} --truth r.csv:truth --relative-to old --max-drop "


@pytest.fixture(autouse=True)
def releases():
    """Of the ten true pairs, old finds all, and new six."""
    columns = {"truth": [0] * 5 + [1], "old": [0] * 5 + [1], "new": [0] * 4 + [1, 2], "one": 0}
    pd.DataFrame(columns | {"x": [0, 1, 2, 3, 4, 20]}).to_csv("r.csv", index=False)


def test_a_candidate_that_is_too_much_worse_fails(run):
    done = run(RANK.format("new") + "pair_recall=0.39 --json", 1)
    assert "pair_recall is 0.6 for new and 1 for old: 0.4 worse" in done.err
    assert done.json["winners"]["ari"] == "old"


def test_a_drop_of_just_the_limit_passes(run):
    run(RANK.format("new") + "pair_recall=0.4")


def test_a_better_candidate_passes(run):
    run("rank r.csv:old r.csv:new --truth r.csv:truth --relative-to new --max-drop ari=0,vi=0")


def test_a_rise_is_a_drop_where_lower_is_better(run):
    assert "vi is" in run(RANK.format("new") + "vi=0.1", 1).err


@pytest.mark.parametrize("baseline", ["old", "one"])
def test_an_undefined_score_fails_on_either_side(run, baseline):
    line = f"rank r.csv:old r.csv:one --points r.csv:x --relative-to {baseline}"
    assert "undefined for one" in run(f"{line} --max-drop silhouette=2", 1).err


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--truth r.csv:truth --relative-to old", "go together"),
        ("--truth r.csv:truth --max-drop ari=0.1", "go together"),
        ("--truth r.csv:truth --relative-to olde --max-drop ari=0.1", "one of: old, new"),
        ("--truth r.csv:truth --relative-to old --max-drop ari=-0.1", "ari=0.1"),
        ("--relative-to old --max-drop ari=0.1", "--truth"),
    ],
)
def test_a_gate_that_could_never_fail_is_refused(run, flags, advice):
    assert advice in run(f"rank r.csv:old r.csv:new {flags}", 2).err


@pytest.fixture
def cut_short():
    """The new release is right on all that it has, but stops after 60 of the 100 rows."""
    rows = pd.DataFrame({"id": range(100), "truth": np.arange(100) % 4})
    rows["old"] = rows.truth.mask(rows.id >= 95, 0)
    rows["new"] = rows.truth.mask(rows.id >= 60, rows.id)  # as it is to count
    rows["x"] = 10 * rows.truth + rows.id / 100
    rows.drop(columns="new").to_csv("r.csv", index=False)
    rows[["id", "new"]][:60].to_csv("new.csv", index=False)
    return rows


SHORT = "rank new.csv r.csv:old --id id --relative-to old --json"


def test_a_release_that_is_cut_short_fails_and_ranks_last(run, cut_short):
    done = run(f"{SHORT} --truth r.csv:truth --max-drop ari=0.01", 1)
    assert "Failed: ari is" in done.err
    assert [(each["name"], each["scores"]["ari"]) for each in done.json["candidates"]] == [
        (name, pytest.approx(metrics.adjusted_rand_score(cut_short.truth, cut_short[name])))
        for name in ("old", "new")
    ]
    assert [each["coverage"] for each in done.json["candidates"]] == [1, 0.6]


def test_a_release_that_is_cut_short_fails_and_ranks_last_against_points(run, cut_short):
    done = run(f"{SHORT} --points r.csv:x --max-drop silhouette=0.01", 1)
    X = cut_short[["x"]]
    assert [(each["name"], each["scores"]["silhouette"]) for each in done.json["candidates"]] == [
        ("old", pytest.approx(metrics.silhouette_score(X, cut_short.old))),
        ("new", pytest.approx(0.6 * metrics.silhouette_score(X[:60], cut_short.new[:60]))),
    ]


def test_a_gate_on_measures_that_singletons_inflate_cannot_pass_a_short_release(run, cut_short):
    line = f"{SHORT} --truth r.csv:truth --max-drop purity=0,pair_precision=0"
    done = run(line, 1)
    assert "Add coverage, ari or pair_recall" in done.err
    assert done.json["winners"].get("purity") is None
    for added in ("coverage", "ari", "pair_recall"):
        assert f"Failed: {added} is" in run(f"{line},{added}=0.1", 1).err
        run(f"{line},{added}=0.9")


def test_a_drop_in_coverage_fails_though_the_lacking_rows_are_dropped(run, cut_short):
    line = f"{SHORT} --truth r.csv:truth --unmatched drop --max-drop"
    run(f"{line} ari=0")
    assert "coverage is 0.6 for new and 1 for old" in run(f"{line} coverage=0.39", 1).err
