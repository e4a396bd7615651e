"""How `--noise` finds its label in files and in merged tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

TRUTH, PRED = [0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1]
ARI = pytest.approx(metrics.adjusted_rand_score(TRUTH, PRED))
WITH_ONE_ALONE = pytest.approx(metrics.adjusted_rand_score([*TRUTH, 0], [*PRED, 2]))


def save(name, **columns):
    pd.DataFrame(columns).to_csv(name, sep=";", index=False)


@pytest.mark.parametrize("typed", ["-1", "-1.0", "-1e0"])
@pytest.mark.parametrize("written", ["-1", "-1.00", f"{-1:.18e}", "-1,0", "−1", "-01", "-1."])
def test_noise_is_found_however_its_number_is_written(run, typed, written):
    save("k.csv", t=[*TRUTH, 0, written], k=[*PRED, written, 1])
    line = f"compare k.csv:t k.csv:k --noise {typed} --truth-noise {typed} --json"
    found = run(line).json
    assert (found["scores"]["ari"], found["withheld"]) == (WITH_ONE_ALONE, {"noise": 1})


@pytest.mark.parametrize("other", ["-1,000", "-10", "-1.0000000000000000001", "1"])
def test_another_number_is_no_noise(run, other):
    save("k.csv", t=TRUTH, k=["a"] * 2 + [other] * 4)
    assert run("compare k.csv:t k.csv:k --noise -1 --json").json["scores"]["ari"] == ARI


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.float64])
def test_noise_is_found_among_typed_numbers(run, dtype):
    pd.DataFrame({"t": [*TRUTH, 0], "k": np.array([*PRED, -1], dtype)}).to_parquet("k.parquet")
    line = "compare k.parquet:t k.parquet:k --json --noise-as drop --noise"
    assert run(f"{line} -1.00").json["scores"]["ari"] == ARI
    assert [run(f"{line} {absent}").json["n"] for absent in ("-1.5", "1e99", "x")] == [7] * 3


def test_two_spellings_in_one_column_are_both_noise(run):
    save("k.csv", t=[*TRUTH, 0, 1, 1], k=[*PRED, "-1", "-1.0", "-1.0"], w=[1] * 7 + [0.5] * 2)
    found = run("compare k.csv:t k.csv:k --noise -1 --noise-as drop --json").json
    assert (found["scores"]["ari"], found["left_out"]) == (ARI, {"noise": 3})
    line = "compare k.csv:t k.csv:k --noise -1e0 --noise-as singletons --weights k.csv:w --json"
    found = run(line).json
    assert (found["clusters"], found["withheld"]) == (2, {"noise": 3})
    doubled = np.repeat([[*TRUTH, 0, 1, 1], [*PRED, 2, 3, 4]], [2] * 7 + [1] * 2, axis=1)
    assert found["scores"]["nmi"] == pytest.approx(metrics.normalized_mutual_info_score(*doubled))


@pytest.mark.parametrize("spelt", ["%d", "%.1f", "%.18e"])
def test_minus_one_is_noise_in_any_spelling_unless_it_is_called_a_cluster(run, spelt):
    truth = [*TRUTH, 0, 0]
    np.savetxt("t.txt", truth)
    np.savetxt("k.txt", [*PRED, -1, -1], spelt)
    for rule, last in {"": [2, 3], "--noise-as cluster": [2, 2]}.items():
        found = run(f"compare t.txt k.txt {rule} --json").json["scores"]["ari"]
        assert found == pytest.approx(metrics.adjusted_rand_score(truth, PRED + last))
    assert run("compare t.txt k.txt --noise-as drop --json").json["scores"]["ari"] == ARI


@pytest.mark.parametrize(
    "line", ["compare k.csv:t k.csv:k", "rank k.csv:k --truth k.csv:t", "merge k.parquet"]
)
def test_minus_one_in_the_reference_is_refused_with_three_flags_that_settle_it(run, line):
    save("k.csv", t=[*TRUTH, -1, -1, -1], k=[*PRED, -1, -1, 0])
    run("compare k.csv:t k.csv:k --noise -1 --save-table k.parquet")
    meanings = {
        "--truth-noise -1": (TRUTH, PRED),
        "--noise -1": ([*TRUTH, 2, 3, 4], [*PRED, 2, 3, 0]),
        "--noise-as cluster": ([*TRUTH, 2, 2, 2], [*PRED, 2, 2, 0]),
    }
    message = run(line, 2).err
    for flag, labels in meanings.items():
        assert f"pass {flag}." in message
        found = run(f"{line} {flag} --json").json
        scores = found.get("candidates", [found])[0]["scores"]
        assert scores["ari"] == pytest.approx(metrics.adjusted_rand_score(*labels))


@pytest.mark.parametrize("spelt", ["-1", "-1.0", "−1"])
def test_noise_on_both_sides_may_be_spelt_differently_on_each(run, spelt):
    save("k.csv", t=[*TRUTH, spelt, spelt], k=[*PRED, -1, -1])
    line = "compare k.csv:t k.csv:k --noise -1 --json"
    expected = metrics.adjusted_rand_score([*TRUTH, 2, 3], [*PRED, 2, 3])
    assert run(line).json["scores"]["ari"] == pytest.approx(expected)
    assert run(f"{line} --noise-as drop").json["left_out"] == {"truth_noise": 2}


@pytest.mark.parametrize("spelt", ["{:.1f}", "{:.18e}"])
def test_shards_that_spell_labels_differently_share_their_clusters_and_noise(run, spelt):
    save("a.csv", t=[*TRUTH, 0], k=[*PRED, -1])
    save("b.csv", t=[*TRUTH, 0], k=[spelt.format(label) for label in [*PRED, -1]])
    for name in "ab":
        run(f"compare {name}.csv:t {name}.csv:k --save-table {name}.parquet")
    found = run("merge a.parquet b.parquet --noise -1 --json").json
    assert found["withheld"] == {"noise": 2}
    expected = metrics.adjusted_rand_score([*TRUTH, 0] * 2, [*PRED, 8, *PRED, 9])
    assert found["scores"]["ari"] == pytest.approx(expected)


@pytest.mark.parametrize("verb", ["assess k.csv:x* k.csv:k", "rank k.csv:k --points k.csv:x*"])
def test_penalized_noise_counts_as_silhouette_0_and_has_a_say_in_the_scale(run, verb):
    points = np.array([[0, 1], [1, 0], [4, 3], [5, 5], [6, 4], [5, 3], [90, 2.0]])
    Path("k.csv").write_text(
        "x1,x2,k\n"
        + "".join(f"{x},{y},{k}\n" for (x, y), k in zip(points, [*PRED, -1], strict=True))
    )
    found = run(f"{verb} --scale --json").json
    scores = found.get("candidates", [found])[0]["scores"]
    expected = metrics.silhouette_samples((points / points.std(axis=0))[:6], PRED).sum() / 7
    assert scores["silhouette"] == pytest.approx(expected)
