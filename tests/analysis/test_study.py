"""Methods × data sets × seeds."""

import csv
import io
import json
import math
import shutil
import statistics
import subprocess
from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score, homogeneity_score, silhouette_score

import clustergauge as cg
from clustergauge import report
from clustergauge.analysis import study_tests as tests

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
    assert study.notes == [
        "There are too few data sets to tell a pair of methods apart at the 5% level. For "
        "Wilcoxon's test of 3 methods, that takes at least 7."
    ]
    json.dumps(study.to_dict(), allow_nan=False)


def t_test(first, second):
    """Student's test with the larger deviation for both, read on the fewer runs' freedom."""
    sd = max(statistics.stdev(first), statistics.stdev(second))
    moments = np.mean(first), sd, len(first), np.mean(second), sd, len(second)
    t = stats.ttest_ind_from_stats(*moments).statistic
    return 2 * stats.t.sf(abs(t), min(len(first), len(second)) - 1)


def test_runs_are_compared_by_a_t_test_with_the_larger_variance(study):
    first, second = RNG.normal(size=4), RNG.normal(0.5, 3, size=7)
    assert tests.conservative_t(first, second) == pytest.approx(t_test(first, second))
    good, poor = (study.scores["a"][method]["ari"] for method in ("good", "poor"))
    assert study.welch["a"]["ari"]["good", "poor"] == pytest.approx(3 * t_test(good, poor))
    assert study.welch["a"]["ari"]["good", "poor"] < 0.001  # no floor, as permuting would have


def test_against_tests_one_method_and_corrects_for_its_pairs_alone():
    found = cg.study({"a": RUNS["a"]}, truth=TRUTH, measures="ari", against="fair")
    scores = {method: own["ari"] for method, own in found.scores["a"].items()}
    least = min(t_test(scores["fair"], scores[other]) for other in ("good", "poor"))
    assert min(found.welch["a"]["ari"].values()) == pytest.approx(2 * least)
    assert ("good", "poor") not in found.welch["a"]["ari"]
    assert "fair beats poor, and loses to good." in " ".join(str(found).split())
    with pytest.raises(cg.InputError, match="Choose from: 'good', 'fair', 'poor'"):
        cg.study(RUNS, truth=TRUTH, against="ours")


def accuracy_study(**percents):
    truth = np.arange(100) % 2
    runs = {
        method: [np.where(np.arange(100) < right, truth, 1 - truth) for right in own]
        for method, own in percents.items()
    }
    return cg.study({"d": runs}, truth={"d": truth}, measures="accuracy")


def test_equal_methods_with_two_optima_seldom_differ():
    rate = 0.0
    for i, j in product(range(6), repeat=2):  # both means are 80
        found = accuracy_study(a=[83] * i + [73] * (5 - i), b=[86] * j + [66] * (5 - j))
        if found.welch["d"]["accuracy"].get(("a", "b"), 1) <= 0.05:
            rate += stats.binom.pmf(i, 5, 0.7) * stats.binom.pmf(j, 5, 0.7)
    assert 0 < rate <= 0.05


@pytest.mark.parametrize(
    ("others", "verdict"),
    [
        ({"b": [60, 61, 62], "c": [70, 70, 70]}, "a beats the rest."),
        ({"b": [80, 95, 89], "c": [99, 70, 90]}, "a cannot be told from the rest."),
        ({"b": [80, 95, 89], "c": [60, 61, 62]}, "a beats c, and cannot be told from b."),
        ({"b": [60]}, "a has no test against b."),
    ],
)
def test_the_headline_says_whom_the_best_can_be_told_from(others, verdict):
    text = " ".join(str(accuracy_study(a=[90, 91, 92], **others)).split())
    assert text.startswith(f"a has the best mean accuracy, 0.910. {verdict}")
    assert "Welch" not in text


def test_few_data_sets_tell_no_method_apart_though_their_seeds_do(study):
    text = " ".join(str(study).split())
    assert "Across data sets, good cannot be told from the rest." in text
    assert "On 4 of 4 data sets, the runs of good beat the rest." in text


def test_methods_that_never_vary_get_no_p_value():
    assert accuracy_study(a=[90] * 5, b=[60] * 5).welch["d"]["accuracy"] == {}


def test_large_rank_tests_are_scipys():
    table = (RNG.normal(size=(60, 4)) + np.arange(4) / 5).round(1)
    expected = stats.friedmanchisquare(*table.T).pvalue
    assert tests.friedman(stats.rankdata(table, axis=1), 0) == pytest.approx(expected)
    assert tests.friedman(stats.rankdata(table[:30], axis=1), 0) == pytest.approx(
        stats.friedmanchisquare(*table[:30].T).pvalue, abs=0.03
    )
    for differences in (table[:, 0] - table[:, 2]).round(1), RNG.normal(0.3, size=25):
        assert tests.wilcoxon(differences) == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_small_rank_tests_count_every_arrangement():
    ranks = np.array([[1, 2, 3], [1.5, 1.5, 3], [2, 1, 3]])
    every = [
        stats.friedmanchisquare(*np.transpose(rows)).statistic
        for rows in product(*map(permutations, ranks))
    ]
    assert tests.friedman(ranks, 0) == pytest.approx(np.mean(np.array(every) >= every[0] - 1e-9))
    signed = np.array([1.5, 1.5, 3, -4, 5])
    sums = np.abs(np.array([*product((1, -1), repeat=5)]) @ signed)
    assert tests.wilcoxon(np.array([1, 1, 2, -3, 4, 0.0])) == pytest.approx(np.mean(sums >= 7))


def test_holms_correction_steps_down():
    adjusted = tests.holm({"a": 0.04, "b": 0.01, "c": 0.03})
    assert adjusted == pytest.approx({"a": 0.06, "b": 0.03, "c": 0.06})


def test_a_missing_run_is_shown_and_a_single_one_has_no_deviation():
    runs = {"a": {"x": [TRUTH["a"], None], "y": RUNS["a"]["poor"][:2]}, "e": {"y": [TRUTH["e"]]}}
    found = cg.study(runs, truth=TRUTH, measures="ari")
    assert found.mean["a"]["x"]["ari"] == 1
    assert math.isnan(found.sd["a"]["x"]["ari"])
    assert math.isnan(found.mean["e"]["x"]["ari"])
    assert found.ranks["ari"] == {"x": 1, "y": 2}
    lines = report.to_markdown(found).splitlines()
    assert lines[0] == "| method | a | e | mean rank on 1 of 2 data sets |"
    assert lines[2] == "| x | **1.0000** | missing | **1.00** |"
    assert "Runs are missing for x on a (1 of 2) and x on e" in found.notes[0]


def test_a_table_has_fixed_decimals_and_no_negative_zero():
    truth = np.r_[1, np.arange(1, 700) % 10]
    nearly_one = np.r_[np.zeros(697, int), 1, 2, 3]
    found = cg.study({"d": {"m": [nearly_one] * 2}}, truth={"d": truth}, measures=["ari"])
    assert -5e-5 < adjusted_rand_score(truth, nearly_one) < 0
    assert r"\textbf{0.0 $\pm$ 0.0}" in report.to_latex(found, percent=True, digits=1)
    assert "*0.0000 ± 0.0000" in str(found)
    assert report.to_csv(found, digits=2).splitlines()[1] == "d,m,2,0.00,0.00"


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
    rows = [line.split(" | ")[2:4] for line in report.to_markdown(found).splitlines()[2:]]
    assert [["**" in cell for cell in row] for row in rows] == [[0, 1], [0, 0], [1, 1], [0, 0]]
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
    assert rf"ari (\%) & good & \textbf{{{mean:.1f} $\pm$ {sd:.1f}}} & " in latex
    assert r"measure & method & a & b\_1 & c \& d & e & mean rank \\" in latex
    ends = [r"& \textbf{1.00} \\", r"& \underline{2.00} \\", r"& 3.00 \\"]
    assert [latex.count(end) for end in ends] == [3, 3, 3]
    assert [latex.count(word) for word in ("textbf", "underline", "midrule")] == [15, 15, 3]
    assert "textbf" not in report.to_latex(study, bold=False)
    first = next(csv.DictReader(io.StringIO(report.to_csv(study, digits=1, percent=True))))
    assert (first["ari (%)"], first["ari_sd (%)"]) == (f"{mean:.1f}", f"{sd:.1f}")
    assert report.to_html(study).count("<b>") == report.to_html(study).count("<u>") == 15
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


def test_ranks_say_how_many_data_sets_they_rest_on():
    runs = {name: {m: own[m] for m in ("good", "poor")} for name, own in RUNS.items()}
    found = cg.study(runs | {"a": RUNS["a"]}, truth=TRUTH, measures="ari")
    assert str(found).startswith("good has the best mean rank by ari on 1 of 4 data sets, 1.00.")
    assert "mean rank on 1 of 4 data sets" in report.to_latex(found)


def test_a_method_without_any_run_does_not_stop_the_ranking():
    runs = {name: own | {"crashed": [None]} for name, own in RUNS.items()}
    assert cg.study(runs, truth=TRUTH).ranks["ari"] == {"good": 1, "fair": 2, "poor": 3}
    assert "good beats the rest" in str(cg.study({"a": runs["a"]}, truth=TRUTH))


def test_against_narrows_the_correction_across_data_sets_too():
    found = cg.study(RUNS, truth=TRUTH, against="good")
    assert found.wilcoxon["ari"]["good", "poor"] == pytest.approx(2 * 2 / 2**4)
    assert found.notes[0].endswith("at least 7.")
    assert report.plot_ranks(found).axes[0].texts


def test_latex_spells_out_greek_letters():
    found = cg.study({"a": {"β-VAE, k≥2": RUNS["a"]["good"]}}, truth=TRUTH)
    assert r"$\beta$-VAE, k$\geq$2 & " in report.to_latex(found)
