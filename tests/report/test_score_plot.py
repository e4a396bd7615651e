import numpy as np
import pytest

import clustergauge as cg
from clustergauge.errors import InputError
from clustergauge.report import plot_scores


def drawn(axes, marker):
    """The x values of each dot, diamond or interval, by the name of its row."""
    names = [label.get_text() for label in axes.get_yticklabels()]
    lines = [line for line in axes.lines if line.get_transform() is axes.transData]
    return {
        names[int(line.get_ydata()[0])]: list(line.get_xdata())
        for line in lines
        if line.get_marker() == marker
    }


def test_each_candidate_has_a_dot_at_its_score_and_a_line_over_its_interval(penguins):
    ranking = cg.rank(penguins[["kmeans_3", "island"]], truth=penguins.species, confidence=0.9)
    figure = plot_scores(ranking, measures="ari")
    (axes,) = figure.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == list(ranking)
    assert drawn(axes, "o") == {name: [each.scores["ari"]] for name, each in ranking.items()}
    assert drawn(axes, "None") == {n: list(c.intervals["ari"][:2]) for n, c in ranking.items()}
    assert "90% confidence" in figure.get_supxlabel()


def test_candidates_and_measures_that_are_not_drawn_are_stated():
    rows = np.arange(80)
    candidates = {"k" * k: rows % k for k in range(2, 42)}
    measures = ["ari", "nmi", "rand", "fmi"]
    figure = plot_scores(cg.rank(candidates, truth=rows % 4, by="nmi", measures=measures))
    assert figure.axes[0].get_xlabel().startswith("nmi")
    assert "the best 30 of 40 candidates" in figure.get_supxlabel()
    assert "3 of 4 measures" in figure.get_supxlabel()


def test_a_ranking_against_both_shows_external_and_internal_measures(penguins, measurements):
    ranking = cg.rank(penguins[["kmeans_3", "island"]], truth=penguins.species, X=measurements)
    names = [axes.get_xlabel().split()[0] for axes in plot_scores(ranking).axes]
    assert names == ["ari", "ami", "cohesion", "silhouette"]


def test_an_unbounded_measure_gets_an_axis_of_its_own(penguins, measurements):
    scores = cg.assess(measurements, penguins.kmeans_3, measures=["davies_bouldin", "silhouette"])
    assert [drawn(axes, "o") for axes in plot_scores(scores).axes] == [
        {"silhouette": [scores["silhouette"]]},
        {"davies_bouldin ↓": [scores["davies_bouldin"]]},
    ]


def test_chance_levels_are_diamonds(penguins):
    scores = cg.compare(penguins.species, penguins.kmeans_3, measures=["rand"], baseline=True)
    assert drawn(plot_scores(scores).axes[0], "D") == {"rand": [scores.baselines["rand"]]}


def test_an_undefined_score_is_a_word_and_not_a_dot(words):
    figure = plot_scores(cg.assess([[0.0], [1.0]], [0, 0], measures=["silhouette"]))
    assert "undefined" in words(figure)
    assert drawn(figure.axes[0], "o") == {}


def test_only_scored_measures_of_a_result_can_be_drawn():
    with pytest.raises(InputError, match='Did you mean "ari"'):
        plot_scores(cg.compare([0, 1], [0, 1], measures=["ari"]), measures=["arri"])
    with pytest.raises(InputError, match="not a dict"):
        plot_scores({"ari": 0.5})


@pytest.mark.parametrize("measures", [["silhouette"], ["silhouette", "gap"]])
def test_a_setting_without_parameters_is_not_drawn_as_a_single_cluster(measures):
    def bands(X, k=6):
        return X[:, 0].argsort().argsort() * k // len(X)

    X = np.random.default_rng(0).normal(size=(36, 2))
    ranking = cg.sweep(bands, X, [{"k": [2, 3, 4]}, {}], measures=measures, resamples=2)
    assert ranking["bands"].clusters == 6
    (axes,) = plot_scores(ranking, measures="silhouette").axes
    assert drawn(axes, "o")["bands"] == [ranking["bands"].scores["silhouette"]]
