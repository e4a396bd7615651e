"""The critical-difference diagram."""

from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clustergauge as cg
from clustergauge import report
from clustergauge.report.rank_plot import groups_alike

TRUTH = np.arange(100) % 2


def study_of(**percents):
    sets = range(len(percents["a"]))
    runs = {
        index: {
            method: [np.where(np.arange(100) < own[index], TRUTH, 1 - TRUTH)]
            for method, own in percents.items()
        }
        for index in sets
    }
    return cg.study(runs, truth=dict.fromkeys(sets, TRUTH), measures="accuracy")


def bars_of(figure):
    lines = (line for line in figure.axes[0].lines if line.get_gid() == "alike")
    return [tuple(line.get_xdata()) for line in lines]


def test_a_bar_joins_only_methods_that_cannot_be_told_apart():
    figure = report.plot_ranks(study_of(c=[60] * 10, a=[90, 80] * 5, b=[80, 90] * 4 + [70] * 2))
    assert [text.get_text() for text in figure.axes[0].texts] == [
        "a (1.40)",
        "b (1.60)",
        "c (3.00)",
    ]
    assert bars_of(figure) == [pytest.approx((1.4, 1.6), abs=0.03)]


def test_with_too_few_data_sets_one_bar_joins_all_and_the_figure_says_why():
    figure = report.plot_ranks(study_of(a=[90] * 3, b=[80] * 3, c=[70] * 3))
    assert bars_of(figure) == [pytest.approx((1, 3), abs=0.03)]
    assert "too few data sets" in " ".join(figure.get_supxlabel().split())


@given(st.sets(st.sampled_from(list(combinations(range(6), 2)))))
def test_the_bars_are_the_longest_runs_without_a_difference(differing):
    p_values = {pair: float(pair not in differing) for pair in permutations(range(6), 2)}
    runs = [range(a, b + 1) for a, b in combinations(range(6), 2)]
    alike = [run for run in runs if differing.isdisjoint(combinations(run, 2))]
    longest = [run for run in alike if not any(set(run) < set(other) for other in alike)]
    assert groups_alike(range(6), p_values) == longest


def test_one_data_set_has_no_diagram():
    with pytest.raises(cg.InputError, match="two data sets"):
        report.plot_ranks(study_of(a=[90], b=[80]))
