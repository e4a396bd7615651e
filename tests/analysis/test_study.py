"""Methods × data sets × seeds."""

import csv
import io
import json
import math
import shutil
import statistics
import subprocess
from itertools import combinations, permutations, product

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score, homogeneity_score, silhouette_score

import clustergauge as cg
from clustergauge import report
from clustergauge.analysis import study_statistics as tests

RNG = np.random.default_rng(0)
TRUTH = {name: RNG.integers(3, size=90) for name in ("a", "b_1", "c & d", "e")}
QUALITY = {"good": 0.95, "fair": 0.6, "poor": 0.2}
RUNS = {
    name: {
        method: [np.where(RNG.random(90) < p, truth, RNG.permutation(truth)) for _ in range(5)]
        for method, p in QUALITY.items()
    }
    for name, truth in TRUTH.items()
}


@pytest.fixture(scope="module")
def study():
    return cg.study(RUNS, truth=TRUTH)


def test_each_cell_is_the_mean_and_sample_deviation_of_its_runs(study):
    assert list(study.mean["a"]["good"]) == ["accuracy", "nmi", "ari"]
    for name, method in product(TRUTH, QUALITY):
        scores = [adjusted_rand_score(TRUTH[name], run) for run in RUNS[name][method]]
        assert study.mean[name][method]["ari"] == pytest.approx(statistics.mean(scores))
        assert study.sd[name][method]["ari"] == pytest.approx(statistics.stdev(scores))


def test_methods_that_always_keep_their_order_get_the_least_p_values(study):
    assert study.ranks["ari"] == {"good": 1, "fair": 2, "poor": 3}
    assert study.friedman["ari"] == pytest.approx(6 / 6**4)
    assert study.wilcoxon["ari"]["poor", "good"] == pytest.approx(3 * 2 / 2**4)
    assert study.welch["a"]["ari"]["good", "poor"] == pytest.approx(3 * 2 / math.comb(10, 5))
    assert study.notes == [
        "There are too few data sets to tell a pair of methods apart at the 5% level. For "
        "Wilcoxon's test of 3 methods, that takes at least 7."
    ]
    json.dumps(study.to_dict(), allow_nan=False)


def test_welchs_test_is_scipys_unless_permuting_gives_more():
    first, second = RNG.normal(size=40), RNG.normal(0.5, 3, size=35)
    expected = stats.ttest_ind(first, second, equal_var=False).pvalue
    assert tests.welch(first, second, 0).p_value == pytest.approx(expected)
    pool = np.array([0.5, 0.5, 0.5, 0.51, 0.9, 0.9, 0.91, 0.5])
    splits = ((pool[[*some]], np.delete(pool, some)) for some in combinations(range(8), 4))
    t = np.array([abs(a.mean() - b.mean()) / np.hypot(a.std(), b.std()) for a, b in splits])
    assert tests.welch(pool[:4], pool[4:], 0).p_value == pytest.approx(np.mean(t >= t[0] - 1e-9))
    assert tests.welch(np.full(5, 0.1), np.full(5, 0.1), 0).p_value == 1
    assert tests.welch(np.full(5, 0.1), np.full(5, 0.7), 0).p_value == pytest.approx(2 / 252)


def test_small_rank_tests_count_every_arrangement():
    ranks = np.array([[1, 2, 3], [1.5, 1.5, 3], [2, 1, 3]])
    every = [
        stats.friedmanchisquare(*np.transpose(rows)).statistic
        for rows in product(*map(permutations, ranks))
    ]
    assert tests.friedman(ranks, 0).p_value == pytest.approx(
        np.mean(np.array(every) >= every[0] - 1e-9)
    )
    signed = np.array([1.5, 1.5, 3, -4, 5])
    sums = np.abs(np.array([*product((1, -1), repeat=5)]) @ signed)
    assert tests.wilcoxon(np.array([1, 1, 2, -3, 4, 0.0]), 0).p_value == pytest.approx(
        np.mean(sums >= 7)
    )


def test_holms_correction_steps_down():
    given = {key: tests.Test(p, 0) for key, p in {"a": 0.04, "b": 0.01, "c": 0.03}.items()}
    assert [each.p_value for each in tests.holm(given).values()] == pytest.approx(
        [0.06, 0.03, 0.06]
    )


def test_a_missing_run_is_shown_and_a_single_one_has_no_deviation():
    runs = {"a": {"x": [TRUTH["a"], None], "y": RUNS["a"]["poor"][:2]}, "e": {"y": [TRUTH["e"]]}}
    found = cg.study(runs, truth=TRUTH, measures="ari")
    assert found.mean["a"]["x"]["ari"] == 1
    assert math.isnan(found.sd["a"]["x"]["ari"])
    assert math.isnan(found.mean["e"]["x"]["ari"])
    assert found.ranks["ari"] == {"x": 1, "y": 2}
    lines = report.to_markdown(found).splitlines()
    assert lines[2] == "| a | x | 1 of 2 | **1.0000** |"
    assert lines[4] == "| e | x | 0 | missing |"
    assert "Runs are missing for x on a and x on e" in found.notes[0]


def test_three_runs_are_too_few_to_tell():
    runs = {"a": {method: own[:3] for method, own in RUNS["a"].items()}}
    assert "too few runs" in cg.study(runs, truth=TRUTH).notes[0]


def test_an_inflated_measure_is_not_ranked_marked_or_tested_where_the_runs_noise_differs():
    rows, fair = np.arange(90), RUNS["a"]["fair"]
    noisy = {"fair": fair, "poor": [np.where(rows < 80, -1, run) for run in RUNS["a"]["poor"]]}
    runs = {"a": noisy, "e": {method: RUNS["e"][method] for method in noisy}}
    found = cg.study(runs, truth=TRUTH, measures=["homogeneity", "ari"])
    alone = (np.where(rows < 80, 10 + rows, run) for run in noisy["poor"])
    inflated = [homogeneity_score(TRUTH["a"], run) for run in alone]
    assert found.scores["a"]["poor"]["homogeneity"] == pytest.approx(inflated)
    assert min(inflated) > max(homogeneity_score(TRUTH["a"], run) for run in fair)
    assert found.ranks["homogeneity"] == found.ranks["ari"] == {"fair": 1, "poor": 2}
    assert [bool(tests) for own in found.welch.values() for tests in own.values()] == [0, 1, 1, 1]
    assert [line.count("**") // 2 for line in report.to_markdown(found).splitlines()[2:]] == [
        1,
        0,
        2,
        0,
    ]
    assert "unranked" in [note.code for note in found.notes]


def test_points_give_internal_measures_and_lower_can_be_better():
    X = RNG.normal(5 * np.eye(3)[TRUTH["a"]])
    found = cg.study({"a": RUNS["a"]}, X={"a": X}, measures=["silhouette", "davies_bouldin"])
    expected = [silhouette_score(X, run) for run in RUNS["a"]["fair"]]
    assert found.scores["a"]["fair"]["silhouette"] == pytest.approx(expected)
    assert found.ranks["davies_bouldin"]["good"] == 1


@pytest.mark.parametrize(
    ("runs", "cause"),
    [
        ({"a": {"x": TRUTH["a"]}}, r"pass \[labels\]"),
        ({"a": {"x": [{0, 1}, {2}]}}, r"pass \[labels\]"),
        ({"a": {"x": dict(enumerate(TRUTH["a"]))}}, r"pass \[labels\]"),
        ({"x": [TRUTH["a"]]}, "each data set to its methods"),
        ({"z": {"x": [[0]]}}, "none for z"),
        ({"a": {"x": [TRUTH["a"], [0, 1]]}}, "In run 2 of x on a: truth has 90 rows"),
        ({"a": {"x": [None]}}, "every run is missing"),
    ],
)
def test_what_is_no_study_is_refused(runs, cause):
    with pytest.raises(cg.InputError, match=cause):
        cg.study(runs, truth=TRUTH)


def test_exports_take_digits_percent_and_bold(study):
    mean, sd = (100 * numbers["a"]["good"]["ari"] for numbers in (study.mean, study.sd))
    latex = report.to_latex(study, digits=1, percent=True)
    assert rf"\textbf{{{mean:.1f} $\pm$ {sd:.1f}}} \\" in latex
    assert (latex.count("textbf"), latex.count("midrule")) == (12, 4)
    assert "textbf" not in report.to_latex(study, bold=False)
    first = next(csv.DictReader(io.StringIO(report.to_csv(study, digits=1, percent=True))))
    assert (first["ari (%)"], first["ari_sd (%)"]) == (f"{mean:.1f}", f"{sd:.1f}")
    assert report.to_html(study).count("<b>") == 12
    assert study.to_frame(backend="polars")["ari"][0] == study.mean["a"]["good"]["ari"]


def test_percent_and_bold_suit_each_measure_of_a_ranking_or_of_scores():
    truth, runs = [0, 0, 0, 1, 1, 1], {"same": [0, 0, 0, 1, 1, 1], "other": [0, 0, 1, 1, 1, 1]}
    ranking = cg.rank(runs, truth=truth, measures=["rand", "split_join"])
    head, _, best, other = report.to_markdown(
        ranking, digits=1, percent=True, bold=True
    ).splitlines()
    assert "| rand (%) | split_join |" in head
    assert "| **100.0** | **0.0** |" in best
    assert "| 66.7 | 2.0 |" in other
    scores = cg.compare(truth, runs["other"], measures=["rand", "split_join"])
    assert report.to_csv(scores, digits=1, percent=True).split()[1:] == [
        "rand",
        "(%),66.7",
        "split_join,2.0",
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_table_compiles(study, tmp_path):
    body = report.to_latex(study, percent=True)
    document = (
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "t.tex").write_text(document, encoding="utf-8")
    subprocess.run(
        ["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, capture_output=True
    )
    assert (tmp_path / "t.pdf").stat().st_size


def test_graphs_and_overlapping_groups_get_their_own_measures_by_default():
    halves, chain = [0, 0, 1, 1], cg.Graph(np.eye(4, k=1) + np.eye(4, k=-1))
    on_graph = cg.study({"d": {"m": [halves]}}, X={"d": chain})
    assert on_graph.mean["d"]["m"]["modularity"] == pytest.approx(2 / 3 - 1 / 2)
    runs = {"d": {"hard": [halves], "overlapping": [cg.Groups([[0, 1, 2], [2, 3]])]}}
    for measures in None, "all":
        means = cg.study(runs, truth={"d": halves}, measures=measures).mean["d"]
        assert means["hard"]["omega"] == 1
        assert all(math.isfinite(value) for own in means.values() for value in own.values())


def test_runs_may_be_sets_of_groups_or_an_arrow_column_of_lists():
    import pyarrow as pa

    runs = {"sets": [{frozenset({0, 1}), frozenset({2, 3})}], "arrow": pa.array([[5, 5, 7, 7]])}
    means = cg.study({"d": runs}, truth={"d": [0, 0, 1, 1]}).mean["d"]
    assert means["sets"]["ari"] == means["arrow"]["ari"] == 1
