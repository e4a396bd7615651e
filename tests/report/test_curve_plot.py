import pytest

import clustergauge as cg
from clustergauge import report

TRUTH = {"<b>": 0, "b": 0, "c": 1, "d": 1}
LINKS = cg.Links(["<b>", "c", "<b>"], ["b", "d", "c"], [0.9, 0.8, 0.3])


def test_scores_are_drawn_against_the_threshold_with_the_best_marked():
    figure = report.plot_curve(cg.curve(TRUTH, LINKS), measures="pair_recall")
    line, best = figure.axes[0].lines
    assert line.get_xydata().tolist() == [[0.9, 0.5], [0.8, 1], [0.3, 1]]
    assert list(best.get_xdata()) == [0.3, 0.3]


def test_a_tree_is_drawn_against_its_clusters_and_other_scales_get_their_own_panel():
    tree = cg.Tree([[0, 1, 1, 2], [2, 3, 2, 3]])
    figure = report.plot_curve(cg.curve([0, 0, 1], tree, measures=["ari", "vi"]))
    assert len(figure.axes) == 2
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[2, 1], [1, 0]]


def test_precision_is_drawn_against_recall_if_the_curve_has_both():
    with pytest.raises(cg.InputError, match="Add pair_precision and pair_recall"):
        report.plot_precision_recall(cg.curve(TRUTH, LINKS, measures="ari"))
    curve = cg.curve(TRUTH, LINKS, measures=["pair_precision", "pair_recall"])
    (line,) = report.plot_precision_recall(curve).axes[0].lines
    assert line.get_xydata().tolist() == [[0.5, 1], [1, 1], [1, 1 / 3]]


def test_the_page_has_both_plots_and_no_ids():
    page = report.to_html(cg.curve(TRUTH, LINKS))
    assert page.count("<img") == 2
    assert "&lt;b&gt;" not in page
    assert "<b>" not in page


def test_the_cut_that_links_nothing_is_drawn_beyond_the_top_score():
    curve = cg.curve(list("abcd"), cg.Links([0, 2], [1, 3], [0.9, 0.5]), measures="bcubed_f1")
    scores, best = report.plot_curve(curve).axes[0].lines
    across, values = scores.get_data()
    assert 0.9 < across[0] == best.get_xdata()[0] < 1
    assert values[0] == 1
