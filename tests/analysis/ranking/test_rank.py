import math
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics
from sklearn.datasets import make_blobs

import clustergauge as cg
from clustergauge.errors import InputError
from clustergauge.inputs.labels import encode
from clustergauge.inputs.weights import Weights
from clustergauge.kernels.distances import passes

X, TRUTH = make_blobs(300, centers=[[0, 0], [6, 0], [0, 6], [6, 6]], random_state=0)
PEERS = {"ari": metrics.adjusted_rand_score, "ami": metrics.adjusted_mutual_info_score}


def spoiled(share, seed=0, truth=TRUTH, into=None):
    rng = np.random.default_rng(seed)
    wrong = rng.integers(truth.max() + 1, size=len(truth)) if into is None else into
    return np.where(rng.random(len(truth)) < share, wrong, truth)


def singletons(labels):
    return np.where(labels == -1, 1000 + np.arange(len(labels)), labels)


RUNS = {"poor": spoiled(0.6, 1), "good": spoiled(0.05, 2), "fair": spoiled(0.3, 3)}
NOISY = {"some": spoiled(0.2, 4, into=-1), "few": spoiled(0.05, 5, into=-1), "none": RUNS["fair"]}


def test_candidates_come_best_first_with_the_scores_of_a_peer(path):
    ranking = cg.rank(RUNS, truth=TRUTH, X=X, by="ami")
    assert list(ranking) == ["good", "fair", "poor"]
    for name, labels in RUNS.items():
        scores = ranking[name].scores
        assert scores["ami"] == pytest.approx(PEERS["ami"](TRUTH, labels))
        assert scores["silhouette"] == pytest.approx(metrics.silhouette_score(X, labels))


def test_a_measure_where_lower_is_better_ranks_upwards():
    assert list(cg.rank(RUNS, truth=TRUTH, by="vi")) == ["good", "fair", "poor"]
    assert cg.rank(RUNS, X=X, by="davies_bouldin").best.name == "good"


def test_the_first_measure_ranks_unless_by_names_another():
    assert cg.rank(RUNS, truth=TRUTH).by == "ari"
    assert cg.rank(RUNS, X=X).by == "cohesion"
    assert cg.rank(RUNS, truth=TRUTH, measures=["fmi", "ari"]).by == "fmi"
    assert list(cg.rank(RUNS, truth=TRUTH, measures="fmi", by="ami").best.scores) == ["ami", "fmi"]


@pytest.mark.parametrize(
    ("kind", "given"), [("external", {"truth": TRUTH}), ("internal", {"X": X})]
)
def test_all_means_every_measure_that_the_input_allows(kind, given):
    scores = cg.rank(RUNS, measures="all", **given).best.scores
    assert list(scores) == [m.name for m in cg.list_measures(kind=kind) if not m._traits.on_request]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_data_frame_ranks_as_its_columns_do(frame):
    assert cg.rank(frame(RUNS), truth=TRUTH).to_dict() == cg.rank(RUNS, truth=TRUTH).to_dict()


def test_pandas_rows_are_matched_by_index():
    shuffled = pd.DataFrame(RUNS).sample(frac=1, random_state=0)
    found = cg.rank(shuffled, truth=pd.Series(TRUTH)).best.scores["ari"]
    assert found == pytest.approx(PEERS["ari"](TRUTH, RUNS["good"]))


def test_a_ranking_says_when_measures_pick_different_winners():
    truth = np.repeat(np.arange(11), [100] + [10] * 10)
    runs = {"halved": truth + 11 * (np.arange(200) < 50), "lumped": (truth + 4) // 5}
    picks = {m: max(runs, key=lambda name: peer(truth, runs[name])) for m, peer in PEERS.items()}
    assert picks == {"ari": "lumped", "ami": "halved"}
    ranking = cg.rank(runs, truth=truth, measures=["ari", "ami"])
    assert ranking.winners == picks
    assert "ari picks lumped; ami picks halved" in ranking.notes[0]


def test_equal_scores_are_no_disagreement():
    ranking = cg.rank({"a": RUNS["good"], "b": 3 - RUNS["good"]}, truth=TRUTH, X=X)
    assert set(ranking.winners.values()) == {"a"}
    assert ranking["b"].tied


def test_degenerate_candidates_are_flagged():
    runs = {
        "one": np.zeros(300, int),
        "alone": np.maximum(np.arange(300), 9),
        "noise": spoiled(0.7, into=-1),
        "sound": TRUTH,
    }
    ranking = cg.rank(runs, truth=TRUTH, X=X, noise=-1)
    assert {name: each.flags for name, each in ranking.items()} == {
        "one": ("one cluster",),
        "alone": ("nearly all singletons",),
        "noise": ("mostly noise",),
        "sound": (),
    }
    assert ranking["noise"].clusters == 4
    assert ranking["noise"].coverage == np.mean(runs["noise"] != -1)


def test_against_a_reference_noise_counts_as_singletons(path):
    ranking = cg.rank(NOISY, truth=TRUTH, noise=-1)
    for name, labels in NOISY.items():
        assert ranking[name].scores["ari"] == pytest.approx(PEERS["ari"](TRUTH, singletons(labels)))
        assert ranking[name].n == 300


def test_against_points_each_candidate_pays_for_its_own_noise(path):
    runs = {**NOISY, "picky": spoiled(0.9, into=-1)}
    ranking = cg.rank(runs, X=X, noise=-1)
    for name, labels in runs.items():
        kept = labels != -1
        expected = kept.mean() * metrics.silhouette_score(X[kept], labels[kept])
        assert ranking[name].scores["silhouette"] == pytest.approx(expected)
        assert ranking[name].n == 300
    assert ranking.left_out == {}
    assert (list(ranking)[-1], ranking["picky"].flags) == ("picky", ("mostly noise",))


def test_calling_its_errors_noise_makes_a_candidate_perfect_only_if_noise_is_dropped():
    honest = RUNS["fair"]
    runs = {"honest": honest, "evasive": np.where(honest == TRUTH, honest, -1)}
    kept, dropped = (cg.rank(runs, truth=TRUTH, noise_as=rule) for rule in (None, "drop"))
    expected = PEERS["ari"](TRUTH, singletons(runs["evasive"]))
    assert kept["evasive"].scores["ari"] == pytest.approx(expected)
    assert expected < dropped["evasive"].scores["ari"] == 1
    for ranking in kept, dropped:
        assert ranking["honest"].scores["ari"] == pytest.approx(PEERS["ari"](TRUTH, honest))


def staggered(withheld):
    return {n: np.where((np.arange(300) + 100 * n) % 300 < withheld, -1, TRUTH) for n in range(3)}


@pytest.mark.parametrize("withheld", [100, 240])
def test_candidates_are_scored_though_no_row_is_clustered_by_all(withheld):
    runs = staggered(withheld)
    by_points, dropped = cg.rank(runs, X=X), cg.rank(runs, truth=TRUTH, noise_as="drop")
    for name, labels in runs.items():
        kept = labels != -1
        expected = metrics.silhouette_samples(X[kept], labels[kept]).sum() / 300
        assert by_points[name].scores["silhouette"] == pytest.approx(expected)
        assert (dropped[name].scores["ari"], dropped[name].n) == (1, 300 - withheld)


def test_against_each_other_a_pair_drops_its_own_noise_and_may_have_no_rows_left():
    ranking = cg.rank(staggered(100), noise_as="drop")
    assert [(each.scores["ari"], each.n) for each in ranking.values()] == [(1, 100)] * 3
    ranking = cg.rank(staggered(240), noise_as="drop")
    assert ranking.best is None
    assert "no best" in repr(ranking)


def test_a_row_missing_in_one_candidate_is_dropped_for_it_alone():
    runs = {"whole": RUNS["fair"], "patchy": [None] * 20 + RUNS["good"][20:].tolist()}
    with pytest.raises(InputError, match="candidate 'patchy' has 20 missing labels"):
        cg.rank(runs, truth=TRUTH)
    ranking = cg.rank(runs, truth=TRUTH, X=X, missing="drop")
    for name, start in ("whole", 0), ("patchy", 20):
        scores, labels = ranking[name].scores, runs[name][start:]
        assert scores["ari"] == pytest.approx(PEERS["ari"](TRUTH[start:], labels))
        assert scores["silhouette"] == pytest.approx(metrics.silhouette_score(X[start:], labels))
        assert (ranking[name].n, ranking[name].coverage) == (300 - start, (300 - start) / 300)


def test_the_paired_test_separates_a_clear_gap_and_not_a_slight_one():
    twin = RUNS["good"].copy()
    twin[0] = (TRUTH[0] + 1) % 4
    for given in {"truth": TRUTH}, {"X": X, "by": "silhouette"}:
        ranking = cg.rank({**RUNS, "twin": twin}, **given)
        assert [name for name in ranking if ranking[name].tied] == ["good", "twin"]
        assert ranking["poor"].tied is False


def test_equally_good_candidates_are_rarely_told_apart():
    alarms = 0
    for trial in range(100):
        runs = {n: spoiled(0.3, seed=[trial, n]) for n in range(8)}
        alarms += not all(c.tied for c in cg.rank(runs, truth=TRUTH, measures="ari").values())
    assert alarms <= 7


def test_p_values_grow_with_the_number_of_pairs():
    runs = {"a": spoiled(0.1, 1), "b": spoiled(0.3, 2)}
    more = {**runs, "c": RUNS["poor"], "d": spoiled(0.9)}
    alone, among_four = (cg.rank(each, truth=TRUTH)["b"].p_value for each in (runs, more))
    assert 0 < among_four == pytest.approx(6 * alone, rel=1e-9, abs=0)


def test_a_measure_without_a_paired_test_says_so_once_a_level_is_asked_for():
    assert "No paired test" not in str(cg.rank(RUNS, X=X, by="calinski_harabasz"))
    ranking = cg.rank(RUNS, X=X, by="calinski_harabasz", confidence=0.95)
    assert {each.tied for each in ranking.values()} == {None}
    assert any(note.startswith("No paired test of calinski_harabasz") for note in ranking.notes)


def assert_same_candidates(found, expected):
    assert list(found) == list(expected)
    for name, candidate in expected.items():
        assert found[name].scores == pytest.approx(candidate.scores, nan_ok=True)
        assert (found[name].p_value or 0) == pytest.approx(candidate.p_value or 0, rel=1e-6, abs=0)
        assert (found[name].clusters, found[name].flags) == (candidate.clusters, candidate.flags)


@pytest.mark.parametrize("noise_as", ["singletons", "drop", "cluster"])
@pytest.mark.parametrize("has_truth", [True, False])
def test_grouped_entries_rank_as_their_rows_do(path, noise_as, has_truth):
    counted = Counter(zip(TRUTH, *NOISY.values(), strict=True))
    truth, *columns = map(encode, np.array(list(counted)).T)
    rows, options = np.array(list(counted.values())), {"noise": -1, "noise_as": noise_as}
    runs = dict(zip(NOISY, columns, strict=True))
    found = cg.rank(
        runs, truth=truth if has_truth else None, weights=Weights(rows, rows), **options
    )
    expected = cg.rank(NOISY, truth=TRUTH if has_truth else None, **options)
    assert_same_candidates(found, expected)
    assert (found.n, found.left_out) == (expected.n, expected.left_out)
    assert found["some"].coverage == np.mean((NOISY["some"] != -1) | (noise_as == "cluster"))


@pytest.mark.parametrize("noise_as", [None, "singletons"])
def test_a_whole_weight_ranks_as_copies_of_the_row(noise_as):
    weights = np.random.default_rng(0).integers(0, 4, 300)
    copy = np.repeat(np.arange(300), weights)
    options = {"noise": -1, "noise_as": noise_as}
    found = cg.rank(NOISY, truth=TRUTH, X=X, weights=weights, **options)
    copies = {name: labels[copy] for name, labels in NOISY.items()}
    options["measures"] = list(found.best.scores)  # cohesion takes no weights
    assert_same_candidates(found, cg.rank(copies, truth=TRUTH[copy], X=X[copy], **options))


def test_fractional_weights_rank_without_a_test():
    ranking = cg.rank(NOISY, truth=TRUTH, by="vi", noise=-1, weights=np.linspace(0.1, 1, 300))
    assert (ranking.best.name, ranking.best.tied) == ("few", None)
    assert math.isnan(ranking.best.scores["ari"])


def test_silhouettes_of_many_candidates_share_one_distance_pass(monkeypatch):
    monkeypatch.delattr(passes, "all_pairs")
    assert (
        cg.rank({n: spoiled(n / 10) for n in range(6)}, X=X, measures="silhouette").best.name == 0
    )


def test_without_reference_or_points_candidates_are_scored_against_each_other():
    ranking = cg.rank(NOISY, noise=-1, measures=["ari", "homogeneity"])
    for name, labels in NOISY.items():
        others = {key: singletons(NOISY[key]) for key in NOISY if key != name}
        pairs = {key: PEERS["ari"](other, singletons(labels)) for key, other in others.items()}
        pure = [metrics.homogeneity_score(other, singletons(labels)) for other in others.values()]
        assert ranking.agreement[name] == pytest.approx(pairs)
        assert ranking[name].scores["ari"] == pytest.approx(np.mean(list(pairs.values())))
        assert ranking[name].scores["homogeneity"] == pytest.approx(np.mean(pure))


def test_intervals_and_baselines_are_those_of_compare():
    options = {"confidence": 0.9, "baseline": True, "measures": ["ari", "nmi"]}
    best = cg.rank(RUNS, truth=TRUTH, **options).best
    alone = cg.compare(TRUTH, RUNS["good"], **options)
    assert (best.intervals, best.baselines) == (alone.intervals, alone.baselines)


def test_dbcv_keeps_each_candidates_own_penalty_for_noise():
    ranking = cg.rank(NOISY, X=X, noise=-1, measures=["dbcv", "silhouette"])
    for name, labels in NOISY.items():
        assert ranking[name].scores["dbcv"] == pytest.approx(cg.dbcv(X, labels, noise=-1))


@pytest.mark.parametrize(
    ("candidates", "options", "message"),
    [
        ({}, {"truth": TRUTH}, "empty"),
        ([TRUTH, TRUTH], {}, "must map names"),
        ({"a": TRUTH}, {}, "Pass truth or X"),
        ({"a": TRUTH, "b": None}, {}, "'b' is None"),
        ({"a": TRUTH[1:]}, {"truth": TRUTH}, "candidate 'a' has 299"),
        ({"a": []}, {"truth": []}, "no rows"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "same name"),
        (RUNS, {"truth": TRUTH, "by": "silhouette"}, "needs the points"),
        (RUNS, {"X": X, "by": "ari"}, "needs reference labels"),
        (RUNS, {"X": X, "by": "total_ss"}, "ranks nothing"),
        (RUNS, {"truth": TRUTH, "by": "arri"}, 'Did you mean "ari"'),
        (RUNS, {"noise_as": "skip"}, "noise_as cannot be"),
    ],
)
def test_bad_input_is_refused_with_its_cause(candidates, options, message):
    with pytest.raises(InputError, match=message):
        cg.rank(candidates, **options)
