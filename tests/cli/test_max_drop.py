import pandas as pd
import pytest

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
