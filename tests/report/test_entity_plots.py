"""Output for many small clusters."""

import re

import numpy as np
import pytest

import clustergauge as cg
from clustergauge import report

TRUTH = np.repeat(np.arange(100), 3)
MERGED = np.where(TRUTH < 61, 0, TRUTH)
PRED = np.r_[MERGED[:-1], 500]  # also splits the last class
PRECISION = 298 / (183 * 91 + 38 * 3 + 1)


def widths(axes):
    return [bar.get_width() for bar in axes.patches if bar.get_width()]


def test_the_worst_merge_is_named_and_drawn_whole():
    figure = report.plot_errors(TRUTH, PRED)
    merges, splits = figure.axes
    assert figure.get_suptitle().endswith("183 rows of 61 classes, in cluster 0")
    assert (sum(widths(merges)), widths(splits)) == (183, [2, 1])
    assert [label.get_text() for label in splits.get_yticklabels()] == ["99"]


def test_errors_go_by_their_wrong_pairs_and_not_their_size():
    truth, pred = [*"aaaaaaab", *"cccddd"], [0] * 8 + [1] * 6
    assert "6 rows of 2 classes, in cluster 1" in report.plot_errors(truth, pred).get_suptitle()


def test_a_perfect_clustering_has_no_errors_to_draw():
    assert "no class is split" in report.plot_errors(TRUTH, TRUTH).get_suptitle()


def test_a_merge_into_unlabelled_rows_is_drawn():
    figure = report.plot_errors({0: "a", 1: "a", 2: "a"}, PRED, truth_sample="uniform")
    assert figure.get_suptitle().endswith("183 rows of 2+ classes, in cluster 0")
    assert widths(figure.axes[0]) == [3, 180]


def test_every_class_and_cluster_is_counted_under_its_size():
    (axes,) = report.plot_sizes(TRUTH, PRED).axes
    names = [label.get_text() for label in axes.get_xticklabels()]
    classes, clusters = (
        {names[round(bar.get_center()[0])]: bar.get_height() for bar in bars}
        for bars in axes.containers
    )
    assert (classes, clusters) == ({"3-4": 100}, {"1": 1, "2": 1, "3-4": 38, "129-256": 1})


def test_the_heat_map_names_a_merge_that_its_pools_could_hide():
    assert "183 rows" in " ".join(report.plot_contingency(TRUTH, PRED).get_supxlabel().split())


@pytest.mark.parametrize("verb", [cg.compare, cg.explain])
def test_a_page_on_entities_leads_with_pair_precision(verb):
    page = report.to_html(verb(TRUTH, PRED))
    assert f'"reading">Pair precision is {PRECISION:.3f}' in page
    assert "Pair precision is" not in report.to_html(verb(TRUTH % 3, PRED % 3))


def test_a_page_on_entities_draws_errors_and_sizes():
    page = report.to_html(cg.compare(TRUTH, PRED), errors=cg.explain(TRUTH, PRED))
    titles = [text.split()[:3] for text in re.findall('alt="([^"]*)', page)]
    assert titles == [["Worst", "false", "merge:"], ["The", "largest", "cluster"]]


def test_text_leads_with_pair_scores_only_where_they_were_asked_for():
    plain = cg.compare(TRUTH, PRED)
    assert "pair_precision" not in plain.to_dict()["scores"]
    assert repr(plain).startswith("The labelings")
    assert repr(cg.compare(TRUTH, PRED, measures="all")).startswith("Pair precision is")
