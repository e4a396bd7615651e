"""Every verb reads dicts, groups and columns as it reads the same labels in an array."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_samples, silhouette_score

import clustergauge as cg
from clustergauge import report

X, TRUTH = make_blobs(60, centers=[[0, 0], [5, 0], [0, 5]], random_state=0)
PRED = np.where(np.arange(60) % 7, TRUTH, (TRUTH + 1) % 3)
MOVED = list(range(0, 60, 7))
NAMES = [f"row {number}" for number in range(60)]
WARD = AgglomerativeClustering(3).fit_predict(X)
MEASUREMENTS = np.linspace(0.01, 0.99, 60)


def members(labels):
    return [np.flatnonzero(labels == label).tolist() for label in range(3)]


def by_name(values, start=0):
    return dict(reversed(list(zip(NAMES, values, strict=True))[start:]))


def swept(points, **options):
    return cg.sweep(AgglomerativeClustering(), points, {"n_clusters": [3]}, **options).best.scores


SHAPES = {
    "dict": lambda labels: dict(reversed(list(enumerate(labels.tolist())))),
    "sets": lambda labels: list(map(set, members(labels))),
    "frozensets": lambda labels: list(map(frozenset, members(labels))),
    "groups": lambda labels: cg.Groups(members(labels)),
    "column": lambda labels: labels[:, None],
    "frame": lambda labels: pd.DataFrame({"cluster": labels}),
    "scalars": lambda labels: list(map(np.array, labels)),
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_every_verb_takes_every_shape_of_labeling(shape):
    truth, pred = shape(TRUTH), shape(PRED)
    ari = pytest.approx(adjusted_rand_score(TRUTH, PRED))
    silhouette = pytest.approx(silhouette_score(X, PRED))
    assert cg.compare(truth, pred)["ari"] == ari
    assert cg.assess(X, pred)["silhouette"] == silhouette
    assert cg.silhouettes(X, pred).values == pytest.approx(silhouette_samples(X, PRED))
    ranked = cg.rank({"pred": pred, "plain": TRUTH}, truth=truth, X=X)["pred"].scores
    assert (ranked["ari"], ranked["silhouette"]) == (ari, silhouette)
    assert cg.rank({"pred": pred, "truth": truth}).best.scores["ari"] == ari
    assert swept(X, truth=truth)["ari"] == pytest.approx(adjusted_rand_score(TRUTH, WARD))
    assert sorted(row.id for row in cg.explain(truth, pred).moved) == MOVED
    misplaced = np.flatnonzero(silhouette_samples(X, PRED) < 0).tolist()
    assert sorted(row.id for row in cg.explain(X=X, labels=pred).misplaced) == misplaced
    renamed = cg.match(TRUTH + 10, pred).rename(pred)
    assert [renamed[row] for row in range(60)] == (PRED + 10).tolist()


def test_frozensets_that_were_matched_as_labels_are_renamed_as_labels():
    pred = [frozenset("a"), frozenset("b"), frozenset("a")]
    assert cg.match(["x", "y", "x"], pred).rename(pred[:2]).tolist() == ["x", "y"]


CALLS = {
    "compare": lambda pred, **options: cg.compare(by_name(TRUTH), pred, **options),
    "match": lambda pred, **options: cg.match(by_name(TRUTH), pred, **options),
    "explain": lambda pred, **options: cg.explain(by_name(TRUTH), pred, **options),
    "rank": lambda pred, **options: cg.rank({"a": pred}, truth=by_name(TRUTH), **options),
    "assess": lambda pred, **options: cg.assess(by_name(X), pred, **options),
    "silhouettes": lambda pred, **options: cg.silhouettes(by_name(X), pred, **options),
    "explain points": lambda pred, **options: cg.explain(X=by_name(X), labels=pred, **options),
}
PLOTS = {
    "contingency": lambda pred, **options: report.plot_contingency(by_name(TRUTH), pred, **options),
    "flow": lambda pred, **options: report.plot_flow(by_name(TRUTH), pred, **options),
    "points": lambda pred, **options: report.plot_points(by_name(X), pred, **options),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_id_that_one_side_lacks_is_refused_until_unmatched_says_what_to_do(call):
    with pytest.raises(cg.InputError, match='unmatched="drop"'):
        call(by_name(PRED, 10))
    assert call(by_name(PRED, 10), unmatched="drop").left_out == {"unmatched_id": 10}
    extra = by_name(PRED, 10) | {"stranger": 0}
    assert call(extra, unmatched="singletons").left_out == {"unmatched_id": 1}


@pytest.mark.parametrize("plot", PLOTS.values(), ids=PLOTS)
def test_a_plot_joins_by_id_and_says_what_it_left_out(plot):
    with pytest.raises(cg.InputError, match='unmatched="drop"'):
        plot(by_name(PRED, 10))
    small_print = plot(by_name(PRED, 10), unmatched="drop").get_supxlabel()
    assert "10 (unmatched id)" in " ".join(small_print.split())


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_measurements_as_labels_are_refused(call):
    with pytest.raises(cg.InputError, match="look like measurements"):
        call(by_name(MEASUREMENTS))


def test_a_ranking_names_the_candidate_that_is_in_doubt():
    with pytest.raises(cg.InputError, match="candidate 'odd' look like measurements"):
        cg.rank({"fine": PRED, "odd": MEASUREMENTS}, truth=TRUTH)


@pytest.mark.parametrize("weights", [None, 1 + np.arange(60) % 3])
def test_a_ranking_scores_unmatched_rows_by_the_rule_asked_for(weights):
    runs = {"short": by_name(PRED, 10), "whole": by_name(WARD)}
    options = {"truth": by_name(TRUTH), "X": by_name(X)}
    if weights is not None:
        options["weights"] = by_name(weights)
    rows = np.repeat(np.arange(60), 1 if weights is None else weights)
    dropped, kept = cg.rank(runs, unmatched="drop", **options), rows[rows >= 10]
    assert dropped["whole"].scores["ari"] == pytest.approx(
        adjusted_rand_score(TRUTH[rows], WARD[rows])
    )
    assert dropped["short"].scores["silhouette"] == pytest.approx(
        silhouette_score(X[kept], PRED[kept])
    )
    alone = cg.rank(runs, unmatched="singletons", **options)["short"]
    padded = np.where(rows < 10, 100 + np.arange(len(rows)), PRED[rows])
    assert alone.scores["ari"] == pytest.approx(adjusted_rand_score(TRUTH[rows], padded))
    assert alone.scores["silhouette"] == pytest.approx(silhouette_score(X[rows], padded))
    assert (alone.clusters, alone.coverage) == (3, len(kept) / len(rows))
    penalized = cg.rank(runs, unmatched="penalize", **options)["short"].scores
    assert penalized["ari"] == pytest.approx(adjusted_rand_score(TRUTH[rows], padded))
    total = silhouette_samples(X[kept], PRED[kept]).sum()
    assert penalized["silhouette"] == pytest.approx(total / len(rows))


def test_a_sweep_joins_its_reference_with_the_rows_of_its_points():
    expected = pytest.approx(adjusted_rand_score(TRUTH[10:], WARD[10:]))
    for points in (
        pd.DataFrame(X, NAMES),
        dict(zip(NAMES, X, strict=True)),
        pd.Series(list(X), NAMES),
    ):
        assert swept(points, truth=by_name(TRUTH, 10), unmatched="drop")["ari"] == expected
        with pytest.raises(cg.InputError, match="unmatched"):
            swept(points, truth=by_name(TRUTH, 10))


def test_a_sweep_fits_condensed_and_reordered_distances_as_a_square_matrix():
    model = AgglomerativeClustering(metric="precomputed", linkage="average")
    expected = silhouette_score(X, AgglomerativeClustering(3, linkage="average").fit_predict(X))
    for distances in pdist(X), pd.DataFrame(cdist(X, X), NAMES, NAMES).iloc[::-1]:
        best = cg.sweep(model, distances, {"n_clusters": [3]}, metric="precomputed").best
        assert best.scores["silhouette"] == pytest.approx(expected)


def test_rows_keep_their_input_numbers_when_others_are_left_out():
    pred = dict(list(enumerate(PRED.tolist()))[10:])
    assert [row.id for row in cg.explain(TRUTH, pred, unmatched="drop").moved] == MOVED[2:]
    named = cg.explain(TRUTH, pred, unmatched="drop", ids=NAMES)
    assert [row.id for row in named.moved] == [NAMES[row] for row in MOVED[2:]]
    assert cg.silhouettes(X, pred, unmatched="drop").rows.tolist() == list(range(10, 60))


def test_names_for_joined_rows_go_by_id_and_are_never_guessed():
    truth, pred = by_name(TRUTH), pd.Series(PRED, NAMES)
    assert {row.id for row in cg.explain(truth, pred).moved} == {NAMES[row] for row in MOVED}
    with pytest.raises(cg.InputError, match="a dict or a pandas Series"):
        cg.explain(truth, pred, ids=range(60))
    for ids in by_name(range(60)), pd.Series(range(60), NAMES):
        assert sorted(row.id for row in cg.explain(truth, pred, ids=ids).moved) == MOVED
    with pytest.raises(cg.InputError, match="no entry for the row 'row 0'"):
        cg.explain(truth, pred, ids=by_name(range(60), 1))
