import numpy as np
import pytest

import clustergauge as cg
from clustergauge.report import plot_contingency, plot_flow


def cells(figure):
    """The number written in each cell of a heat map, by its class and cluster."""
    axes = figure.axes[0]
    across = [label.get_text() for label in axes.get_xticklabels()]
    down = [label.get_text() for label in axes.get_yticklabels()]
    return {(down[y], across[x]): t.get_text() for t in axes.texts for x, y in [t.get_position()]}


def small_print(figure):
    return figure.get_supxlabel().replace("\n", " ")


def test_the_heat_map_puts_each_cluster_under_the_class_it_matches():
    table = cg.Contingency([[0, 2, 7], [5, 0, 1], [0, 9, 0]], classes=list("abc"))
    figure = plot_contingency(table)
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ["2", "0", "1"]
    assert cells(figure) == {
        ("a", "2"): "7",
        ("a", "1"): "2",
        ("b", "0"): "5",
        ("b", "2"): "1",
        ("c", "1"): "9",
    }
    assert sorted(each.get_xy() for each in figure.axes[0].patches) == [
        (place - 0.5, place - 0.5) for place in range(3)
    ]
    assert figure.get_suptitle().startswith("87.5% of rows")  # 21 of 24


def test_merged_classes_stand_together():
    figure = plot_contingency(list("aabbcd"), list("xxyyxy"))
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == list("acbd")


def test_one_wrong_row_in_a_million_is_not_rounded_to_100_percent():
    figure = plot_contingency(cg.Contingency([[500_000, 1], [0, 500_000]]))
    assert figure.get_suptitle().startswith("99.9%")


def test_pooling_loses_no_row():
    random = np.random.default_rng(0)
    figure = plot_contingency(random.integers(0, 200, 5000), random.integers(0, 300, 5000))
    assert sum(map(int, cells(figure).values())) == 5000


@pytest.mark.parametrize("plot", [plot_contingency, plot_flow])
@pytest.mark.parametrize(("classes", "clusters"), [(3000, 3000), (3, 3000), (3000, 3)])
def test_thousands_of_groups_are_pooled_and_the_figure_says_so(plot, classes, clusters):
    rows = np.arange(9000)
    figure = plot(rows % classes, rows % clusters)
    assert "of 3,000" in small_print(figure)
    assert "pooled" in small_print(figure)
    assert max(figure.get_size_inches()) < 9


@pytest.mark.parametrize("plot", [plot_contingency, plot_flow])
def test_rows_left_out_are_stated(plot):
    labels = [0, 0, 1, 1, None], [0, -1, 1, -1, 1]
    assert "Rows left out: 1 (missing)." in small_print(plot(*labels, missing="drop"))
    figure = plot(*labels, noise_as="drop", missing="drop")
    assert "Rows left out: 1 (missing), 2 (noise)." in small_print(figure)


WITHHOLDING = list("aaaaabbbcc"), [4, 4, 4, -1, -2, 7, 7, None, -1, -1]


def test_the_heat_map_has_one_column_for_withheld_rows_and_matches_it_with_no_class():
    figure = plot_contingency(*WITHHOLDING, missing="penalize")
    assert cells(figure) == {
        ("a", "4"): "3",
        ("b", "7"): "2",
        ("a", "(withheld)"): "2",
        ("b", "(withheld)"): "1",
        ("c", "(withheld)"): "2",
    }
    across = [label.get_text() for label in figure.axes[0].get_xticklabels()]
    assert sorted(across[round(each.get_x() + 0.5)] for each in figure.axes[0].patches) == [
        "4",
        "7",
    ]
    assert "Coverage is only 50%" in figure.get_suptitle()


def test_the_flow_has_one_bar_for_withheld_rows():
    axes = plot_flow(*WITHHOLDING, missing="penalize").axes[0]
    assert sorted(text.get_text() for text in axes.texts[3:]) == [
        "(withheld) (5)",
        "4 (3)",
        "7 (2)",
    ]
    ends = [each.get_paths()[0].vertices for each in axes.collections]
    assert [np.ptp(end[end[:, 0] == 1, 1]) for end in ends] == pytest.approx(
        [0.3, 0.2, 0.2, 0.2, 0.1]
    )


@pytest.mark.parametrize("plot", [plot_contingency, plot_flow])
def test_withheld_rows_do_not_count_as_a_cluster_in_the_small_print(plot):
    rows = np.arange(400)
    assert "of 40 clusters" in small_print(plot(rows % 40, np.where(rows < 120, -1, rows % 40)))


@pytest.mark.parametrize("plot", [plot_contingency, plot_flow])
def test_weights_are_stated(plot):
    assert "weight" in small_print(plot([0, 1], [0, 1], weights=[0.5, 2]))


def test_a_ribbon_is_as_thick_as_its_share_of_the_rows():
    figure = plot_flow(cg.Contingency([[6, 1], [0, 3]]))
    ends = [each.get_paths()[0].vertices for each in figure.axes[0].collections]
    for x in (0, 1):
        assert [np.ptp(end[end[:, 0] == x, 1]) for end in ends] == pytest.approx([0.6, 0.3, 0.1])


def test_the_flow_says_how_much_it_does_not_draw():
    rows = np.arange(100)
    assert "Not drawn: the 90.0% of rows in both pools." in small_print(plot_flow(rows, rows))
