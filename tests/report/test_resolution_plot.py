from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from sklearn.cluster import KMeans

import clustergauge as cg
from clustergauge import report

RNG = np.random.default_rng(0)
U = RNG.random(3000) ** 2
NESTED = {f"k={k}": RNG.permutation(k)[(U * k).astype(int)] for k in (16, 2, 8, 4)}


def parts(figure, kind):
    return [each for each in figure.axes[0].collections if isinstance(each, kind)]


def levels(figure):
    return [text.get_text().split("\n")[0] for text in figure.axes[0].get_yticklabels()]


def test_nested_clusterings_are_a_tree_without_crossings():
    figure = report.plot_resolutions(pd.DataFrame(NESTED))
    assert levels(figure) == ["k=2", "k=4", "k=8", "k=16"]
    for lines, count in zip(parts(figure, LineCollection), (4, 8, 16), strict=True):
        ends = [segment[:, 0] for segment in lines.get_segments()]
        assert len(ends) == count
        assert all(np.prod(one - other) >= 0 for one, other in combinations(ends, 2))
    for nodes in parts(figure, PathCollection):
        assert np.diff(np.sort(nodes.get_offsets()[:, 0])).min() > 0.999


def test_nodes_and_lines_grow_with_their_rows_and_weights_count_as_copies():
    runs = {"coarse": [*"aaab"], "fine": [*"xyyz"]}
    weighted = report.plot_resolutions(runs, weights=[5, 1, 1, 3])
    copied = report.plot_resolutions({k: np.repeat(v, [5, 1, 1, 3]) for k, v in runs.items()})
    for figure in weighted, copied:
        names = [text.get_text() for text in figure.axes[0].texts][2:]
        area = dict(zip(names, parts(figure, PathCollection)[1].get_sizes(), strict=True))
        assert (area["x"] - area["y"]) / (area["z"] - area["y"]) == pytest.approx(3)
        thin, middle, thick = sorted(parts(figure, LineCollection)[0].get_linewidths())
        assert (thick - thin) / (middle - thin) == pytest.approx(3)


@pytest.mark.parametrize(
    ("names", "order"),
    [
        (["res.0.5", "res.0.25", "res.1"], [1, 0, 2]),
        (["eps=0.01, m=5", "eps=0.1, m=5", "eps=1e-05, m=5"], [1, 0, 2]),
        (["ward 3", "means 2", "louvain"], [0, 1, 2]),
    ],
)
def test_levels_follow_the_number_in_their_names_with_few_clusters_on_top(names, order):
    runs = dict(zip(names, (NESTED[f"k={k}"] for k in (4, 2, 8)), strict=True))
    assert levels(report.plot_resolutions(runs)) == [names[index] for index in order]


def test_the_figure_says_what_it_leaves_out():
    runs = {k: np.where(U > 0.9, -1, np.arange(3000) % k) for k in [*range(2, 21), 1000]}
    figure = report.plot_resolutions(runs, noise=-1)
    words = " ".join(figure.get_supxlabel().split())
    assert "16 of 20 clusterings" in words
    assert "20 largest clusters" in words
    assert [text.get_text() for text in figure.axes[0].texts][-2:] == ["980 others", "noise"]


def test_it_draws_on_given_axes_and_names_stay_text():
    figure = Figure()
    left, right = figure.subplots(1, 2)
    runs = {"$\\a$": ["$\\b$"] * 2, "b": [0, 1]}
    assert report.plot_resolutions(runs, ax=right, title="$\\c$") is figure
    figure.draw_without_rendering()
    assert (right.get_title(), len(left.texts), len(right.texts)) == ("$\\c$", 0, 4)


def test_a_sweep_and_its_page_have_the_tree_and_other_rankings_say_what_to_pass():
    swept = cg.sweep(KMeans(n_init=1), U[:60, None], {"n_clusters": [10, 2, 3]})
    assert levels(report.plot_resolutions(swept)) == [f"n_clusters={k}" for k in (2, 3, 10)]
    assert "How the clusters split" in report.to_html(swept)
    with pytest.raises(cg.InputError, match="candidates themselves"):
        report.plot_resolutions(cg.rank(NESTED))
