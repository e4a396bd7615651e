import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fclusterdata
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import silhouette_score

import clustergauge as cg
from clustergauge.errors import InputError
from clustergauge.report import plot_scores

X, TRUTH = make_blobs(120, centers=[(0, 0), (9, 0), (0, 9), (9, 9)], random_state=0)


def ward(X, k):
    return fclusterdata(X, k, "maxclust", method="ward")


def notes_on(word, ranking):
    return [note for note in ranking.notes if word in note]


def marks(axes, kind):
    return [line for line in axes.lines if line.get_gid() == kind]


def test_a_function_is_swept_like_an_estimator():
    found = cg.sweep(ward, X, {"k": range(2, 7)}, measures=["silhouette", "gap"], resamples=3)
    assert found.best.params == {"k": 4}
    assert found["k=3"].scores["silhouette"] == pytest.approx(silhouette_score(X, ward(X, 3)))


def test_a_function_gets_a_seed_only_if_it_asks_for_one():
    def at_random(X, k, random_state=None):
        return np.random.default_rng(random_state).integers(k, size=len(X))

    first, second, other = (cg.sweep(at_random, X, {"k": [2]}, seed=seed) for seed in (0, 0, 1))
    assert (first.best.labels == second.best.labels).all()
    assert (first.best.labels != other.best.labels).any()


@pytest.mark.parametrize("result", [None, (X[:2], TRUTH), TRUTH[1:], [{0, 1}, {2}], KMeans()])
def test_a_function_that_returns_anything_but_labels_is_refused(result):
    with pytest.raises(InputError, match="one label for each of the 120 rows"):
        cg.sweep(lambda X, k: result, X, {"k": [2]})


def test_a_series_in_another_order_is_refused_and_the_advice_works():
    frame, backwards = pd.DataFrame(X), pd.Series(TRUTH)[::-1]
    with pytest.raises(InputError, match=r"series\.loc\[X\.index\]"):
        cg.sweep(lambda X: backwards, frame, {})
    found = cg.sweep(lambda X: backwards.loc[X.index], frame, {}, truth=pd.Series(TRUTH))
    assert found.best.scores["ari"] == 1


def test_a_note_says_when_the_best_lies_at_the_edge():
    assert "3 is the greatest k tried" in notes_on("edge", cg.sweep(ward, X, {"k": [2, 3]}))[0]
    assert "5 is the least k tried" in notes_on("edge", cg.sweep(ward, X, {"k": [5, 6, 7]}))[0]
    assert notes_on("edge", cg.rank({f"ward_{k}": ward(X, k) for k in (5, 6, 7)}, X=X))
    assert not notes_on("edge", cg.sweep(ward, X, {"k": [3, 4, 5]}))


def test_neither_a_perfect_score_nor_a_seed_is_at_an_edge():
    assert not notes_on("edge", cg.sweep(ward, X, {"k": [2, 3, 4]}, truth=TRUTH))
    assert not notes_on("edge", cg.sweep(KMeans(3), X, {"random_state": [1, 2]}))
    assert not notes_on("edge", cg.rank({f"run {i}": np.roll(TRUTH, i) for i in range(3)}, X=X))


@pytest.mark.parametrize(
    "measure", [m for m in cg.list_measures() if m._traits.favours], ids=lambda m: m.name
)
def test_a_measure_said_to_favour_more_or_fewer_clusters_picks_that_end(measure):
    nested = {k: ward(X, k) for k in (2, 3, 9, 60)}
    truth = np.where(np.arange(len(X)) % 5, TRUTH, 0)
    graph = 1.0 * (np.linalg.norm(X[:, None] - X, axis=2) < 8) - np.eye(len(X))
    against = {"external": {"truth": truth}, "internal": {"X": X}, "graph": {"X": cg.Graph(graph)}}
    ranking = cg.rank(nested, measures=measure.name, **against[measure.kind])
    assert ranking.best.name == {"more": 60, "fewer": 2}[measure._traits.favours]
    assert notes_on(f"always favours {measure._traits.favours} clusters", ranking)


def test_a_sweep_is_drawn_against_its_number_with_intervals_and_ties():
    iris, species = load_iris(return_X_y=True)
    found = cg.sweep(ward, iris, {"k": [6, 2, 4, 3]}, truth=species, measures="ari", confidence=0.9)
    (axes,) = plot_scores(found).axes
    assert axes.get_xlabel() == "k"
    assert axes.lines[0].get_xydata().tolist() == [
        [k, found[f"k={k}"].scores["ari"]] for k in (2, 3, 4, 6)
    ]
    assert [tuple(line.get_ydata()) for line in marks(axes, "interval")] == [
        found[f"k={k}"].intervals["ari"][:2] for k in (2, 3, 4, 6)
    ]
    tied = sorted(each.params["k"] for each in found.candidates[1:] if each.tied)
    assert [line.get_xdata()[0] for line in marks(axes, "tied")] == tied != []
    assert marks(axes, "best")[0].get_xdata()[0] == found.best.params["k"]


def test_each_value_of_another_parameter_has_its_own_line():
    grid = {"n_clusters": [2, 3, 4], "linkage": ["ward", "single"]}
    axes = plot_scores(cg.sweep(AgglomerativeClustering(), X, grid)).axes[0]
    names = [text.get_text() for text in axes.get_legend().get_texts()]
    assert names == ["linkage=single", "linkage=ward"]


def test_the_gaps_single_cluster_stands_at_one():
    found = cg.sweep(ward, X, {"k": [2, 3]}, measures="gap", resamples=3)
    (axes,) = plot_scores(found).axes
    assert axes.lines[0].get_xdata().tolist() == [1, 2, 3]


def test_names_are_ordered_by_their_number_not_as_text():
    ranking = cg.rank({f"leiden_{r}": ward(X, k) for k, r in enumerate([0.5, 2, 10], 2)}, X=X)
    axes = plot_scores(ranking).axes[-1]
    assert (axes.get_xlabel(), axes.lines[0].get_xdata().tolist()) == ("leiden", [0.5, 2, 10])
