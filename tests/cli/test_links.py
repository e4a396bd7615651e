from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

# Three entities, with four true pairs. The record 6 is in no pair, and 3-4 is a false match.
TRUTH = pd.DataFrame({"unique_id": range(1, 7), "entity": list("aaabbc")})
PAIRS = pd.DataFrame(
    {
        "match_weight": [4.0, 2.0, 1.0, -1.0],
        "match_probability": [0.9, 0.8, 0.7, 0.3],
        "unique_id_l": [1, 4, 2, 3],
        "unique_id_r": [2, 5, 3, 4],
        "name_l": "x",
        "name_r": "y",
    }
)
PLAIN = PAIRS[["unique_id_l", "unique_id_r", "match_probability"]]
RECALLS, PRECISIONS = [0.25, 0.5, 1, 1], [1, 1, 1, 0.4]


@pytest.fixture(autouse=True)
def matches():
    TRUTH.iloc[::-1].to_csv("truth.csv", index=False)
    PAIRS.to_parquet("pairs.parquet")


def check_curve(result):
    assert result["scores"]["pair_recall"] == pytest.approx(RECALLS)
    assert result["scores"]["pair_precision"] == pytest.approx(PRECISIONS)
    assert (result["n"], result["clusters"]) == (6, [5, 4, 3, 2])


def test_splinks_numbers_in_parquet_meet_the_digits_of_a_csv_with_no_flag(run):
    result = run("curve truth.csv pairs.parquet --json").json
    check_curve(result)
    assert result["best"]["pair_f1"]["threshold"] == 0.7
    assert [result["harmful_links"][0][end] for end in ("left", "right")] == ["3", "4"]


def test_the_score_may_be_named_after_the_colon(run):
    assert run("curve truth.csv pairs.parquet:match_weight --json").json["thresholds"][-1] == -1


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        (["id1", "id2", "score"], ""),
        (["left_id", "right_id", "similarity"], ""),
        (["this", "that", "score"], ""),
        (False, ""),
        (["p", "q", "r"], ":r --pairs p,q"),
    ],
)
def test_pairs_are_found_under_other_headings(run, header, flags):
    PLAIN.to_csv("pairs.csv", header=header, index=False)
    check_curve(run(f"curve truth.csv pairs.csv{flags} --id unique_id --json").json)
    run(f"compare truth.csv pairs.csv{flags} --id unique_id --threshold 0.7 --fail-under ari=1")


def test_dedupes_array_of_pairs_and_scores_is_read(run):
    scored = np.zeros(4, [("pairs", int, 2), ("score", "f4")])
    scored["pairs"], scored["score"] = PLAIN.iloc[:, :2], PLAIN.match_probability
    np.save("scored.npy", scored)
    check_curve(run("curve truth.csv scored.npy --id unique_id --json").json)
    cut = run("curve truth.csv scored.npy --id unique_id --threshold 0.7 --json").json
    assert cut["scores"]["pair_f1"] == 1


@pytest.mark.parametrize("flags", ["", "--id source_dataset,unique_id"])
def test_records_of_several_sources_go_by_source_and_id(run, flags):
    def split(ids, side=""):
        return {f"source_dataset{side}": np.where(ids > 3, "b", "a"), f"unique_id{side}": ids % 3}

    TRUTH.assign(**split(TRUTH.unique_id)).to_csv("truth.csv", index=False)
    pairs = PAIRS.assign(**split(PAIRS.unique_id_l, "_l"), **split(PAIRS.unique_id_r, "_r"))
    pairs.to_parquet("pairs.parquet")
    check_curve(run(f"curve truth.csv pairs.parquet {flags} --json").json)
    refused = run("curve truth.csv:entity pairs.parquet --id unique_id", 2)
    assert "--id source_dataset,unique_id" in refused.err


@pytest.mark.parametrize("verb", ["curve", "compare"])
def test_a_threshold_scores_one_cut_with_the_unlinked_rows_alone(run, verb):
    line = (
        f"{verb} truth.csv pairs.parquet --threshold 0.8 --measures pair_recall --unmatched raise"
    )
    result = run(f"{line} --json --html cut.html").json
    assert (result["scores"], result["n"], result["clusters"]) == ({"pair_recall": 0.5}, 6, 4)


@pytest.mark.parametrize("flags", ["", "--threshold 0.7"])
def test_a_record_that_the_reference_lacks_still_links_others(run, flags):
    TRUTH.drop(1).to_csv("truth.csv", index=False)
    result = run(f"curve truth.csv pairs.parquet {flags} --json --fail-under pair_f1=1").json
    assert (result["n"], result["left_out"]) == (5, {"unmatched_id": 1})
    assert (
        "--unmatched drop" in run(f"curve truth.csv pairs.parquet {flags} --unmatched raise", 2).err
    )


def test_rank_takes_links_beside_labels(run):
    TRUTH.assign(old=list("aabccd")).to_csv("old.csv", index=False)
    line = "rank old.csv:old pairs.parquet --truth truth.csv --threshold 0.3 --id unique_id"
    done = run(f"{line} --relative-to old --max-drop pair_precision=0.5 --html r.html", 1)
    assert "pair_precision is 0.4 for pairs.parquet and 1 for old" in done.err


def test_pairs_without_scores_stand_for_their_components(run):
    Path("sure.csv").write_text("p,q\n1,2\n3,2\n5,4\n")
    line = "compare truth.csv sure.csv --id unique_id --pairs p,q --json"
    assert run(line).json["scores"]["ari"] == 1


def test_a_curve_has_its_files_and_its_gate(run):
    line = "curve truth.csv pairs.parquet --plot c.png --plot precision_recall=p.svg --html c.html"
    assert len(run(f"{line} --csv --fail-under pair_f1=1").out.splitlines()) == 5
    assert all(Path(name).stat().st_size for name in ("c.png", "p.svg", "c.html"))
    failed = run(
        "curve truth.csv pairs.parquet --by pair_recall --fail-under pair_precision=0.5", 1
    )
    assert "pair_precision is 0.4" in failed.err


@pytest.mark.parametrize(
    ("flags", "precisions", "recalls"),
    [
        ("--noise -1", [1, 0.5, 0.75, 0.3], [1 / 3, 1 / 3, 1, 1]),
        ("--noise -1 --noise-as drop", [1, 1], [1 / 3, 1]),
        ("--truth-noise -1", [1, 1], [1 / 3, 1]),
        ("--noise-as cluster", PRECISIONS, RECALLS),
    ],
)
def test_a_curve_is_told_what_minus_one_in_the_reference_means(run, flags, precisions, recalls):
    TRUTH.assign(entity=[0, 0, 0, -1, -1, 2]).to_csv("truth.csv", index=False)
    line = "curve truth.csv pairs.parquet --json"
    assert "pass --noise -1" in run(line, 2).err
    scores = run(f"{line} {flags}").json["scores"]
    assert scores["pair_precision"] == pytest.approx(precisions)
    assert scores["pair_recall"] == pytest.approx(recalls)
    cut = run(f"{line} {flags} --threshold 0.3").json["scores"]
    assert cut["pair_precision"] == pytest.approx(precisions[-1])


def test_weights_reach_the_curve(run):
    TRUTH.assign(w=[1, 1, 1, 1, 0, 1]).to_csv("truth.csv", index=False)
    result = run("curve truth.csv:entity pairs.parquet --weights truth.csv:w --json").json
    assert result["scores"]["pair_precision"][-1] == 0.5


@pytest.mark.parametrize(("start", "flags"), [(0, ""), (1, "--by-position")])
def test_ids_may_be_the_row_numbers_of_a_bare_list(run, start, flags):
    Path("bare.txt").write_text("label\n" + "c\n" * start + "a\na\na\nb\nb\n" + "c\n" * (1 - start))
    (PLAIN - [1 - start, 1 - start, 0]).to_csv("pairs.csv", index=False)
    check_curve(run(f"curve bare.txt pairs.csv {flags} --json").json)


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("a,b,score\n1,2,\n", "curve truth.csv x.csv --id unique_id", "first at row 1"),
        ("a,b,score\n1,,0.5\n", "curve truth.csv x.csv --id unique_id", "lacks one of its two"),
        ("a,b,distance\n1,2,0.5\n", "curve truth.csv x.csv --id unique_id", "x.csv:COLUMN"),
        ("a,b,score\n1,\uff12,0.5\n", "curve truth.csv x.csv --id unique_id", "their spelling"),
        ("a,b,score\n1,2,0.5\n", "curve truth.csv:entity x.csv", "--by-position"),
        ("a,b,score\n0,2,0.5\n", "curve truth.csv:entity x.csv", '--id "unique_id"'),
        ("p,q,r,s\n1,2,3,4\n", "curve truth.csv x.csv --id unique_id", "--pairs A,B"),
        ("", "compare truth.csv pairs.parquet --id unique_id", "--threshold"),
        ("", "compare truth.csv pairs.parquet --pairs unique_id_l,unique_id_r", "--threshold"),
        ("", "curve truth.csv pairs.parquet --clusters 2", "--threshold"),
        ("", "compare p.csv:species p.csv:kmeans_3 --threshold 1", "Leave them out"),
    ],
)
def test_unclear_pairs_are_refused_with_the_fix(run, text, line, advice):
    Path("x.csv").write_text(text, "utf-8")
    assert advice in run(line, 2).err


@pytest.fixture
def tree(penguins):
    few = penguins.iloc[::8]
    few.to_csv("few.csv", index=False)
    matrix = linkage(few[["bill_length_mm", "bill_depth_mm"]], "ward")
    np.save("z.npy", matrix)
    np.savetxt("z.txt", matrix)
    pd.DataFrame(matrix).to_csv("z.csv")
    return lambda *cut: adjusted_rand_score(few.species, fcluster(matrix, *cut))


@pytest.mark.parametrize("name", ["z.npy", "z.txt", "z.csv"])
def test_a_linkage_matrix_has_a_point_for_each_cut(run, tree, name):
    result = run(f"curve few.csv:species {name} --json").json
    assert result["scores"]["ari"][-3] == pytest.approx(tree(3, "maxclust"))


def test_noise_in_the_reference_stands_alone_at_every_cut_of_a_tree(run):
    matrix = linkage(np.array([[0], [1], [3], [10], [14], [19], [40]]), "average")
    np.save("z.npy", matrix)
    np.save("t.npy", [0, 0, -1, 1, 1, -1, -1])
    result = run("curve t.npy z.npy --noise -1 --json").json
    cuts = (fcluster(matrix, k, "maxclust") for k in range(6, 0, -1))
    expected = [adjusted_rand_score([0, 0, 2, 1, 1, 3, 4], cut) for cut in cuts]
    assert result["scores"]["ari"] == pytest.approx(expected)


def test_a_tree_is_cut_by_clusters_or_by_height(run, tree):
    for flags, cut in ("--clusters 4", (4, "maxclust")), ("--threshold 9", (9, "distance")):
        result = run(f"compare few.csv:species z.npy {flags} --json").json
        assert result["scores"]["ari"] == pytest.approx(tree(*cut))


def test_a_whole_tree_is_scored_against_labels_or_points(run, tree):
    result = run("compare few.csv:species z.npy --tree --json --html t.html").json
    assert "dendrogram_purity" in result["scores"]
    result = run("assess 'few.csv:bill_*' z.txt --tree --json --html t.html").json
    assert "cophenetic_correlation" in result["scores"]


def test_the_leaves_of_a_tree_go_by_position(run, tree):
    assert "leave out --id" in run("curve few.csv:species z.npy --id id", 2).err
    assert "the same rows" in run("curve p.csv:species z.npy", 2).err
