"""Soft clusterings against labels, against each other and against points."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import soft as reference
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score, rand_score, silhouette_samples
from sklearn.mixture import GaussianMixture

import clustergauge as cg
from clustergauge import report
from clustergauge.kernels import sizes
from clustergauge.measures.soft import summary

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(3, size=30)
X = RNG.normal(3 * np.eye(3)[TRUTH])
U, V = softmax(X, axis=1), RNG.dirichlet(np.ones(4), 30)
HARD, COPIES = np.eye(3)[TRUTH], RNG.integers(3, size=30)
FUZZY = ["fuzzy_rand", "fuzzy_ari"]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_on_hard_labels_the_fuzzy_indices_are_rand_and_ari(rows):
    truth, pred = np.array(rows).T
    expected = {
        "fuzzy_rand": rand_score(truth, pred),
        "fuzzy_ari": adjusted_rand_score(truth, pred),
    }
    one_hot = [cg.Memberships(np.eye(4)[labels]) for labels in (truth, pred)]
    for pair in (truth, pred), (truth, one_hot[1]), one_hot:
        assert dict(cg.compare(*pair, measures=list(expected))) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["fuzzy_rand", "fuzzy_ari"])
@pytest.mark.parametrize("weights", [None, COPIES])
def test_soft_on_either_side_or_both_follows_the_definition(name, weights):
    rows = np.repeat(np.arange(30), 1 if weights is None else weights)
    given = [(TRUTH, HARD), (cg.Memberships(U), U), (cg.Memberships(V), V)]
    for (truth, first), (pred, second) in (given[:2], given[1::-1], given[1:], [given[2]] * 2):
        expected = getattr(reference, name)(first[rows], second[rows])
        assert getattr(cg, name)(truth, pred, weights=weights) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("points", [X, X + 1e9, csr_array(X)])
@pytest.mark.parametrize("weights", [None, COPIES])
def test_against_points_the_defaults_follow_their_definitions(points, weights, path):
    rows = np.repeat(np.arange(30), 1 if weights is None else weights)
    exact = points.toarray() if hasattr(points, "toarray") else points - points[0]
    scores = cg.assess(points, cg.Memberships(U), weights=weights)
    assert dict(scores) == pytest.approx(reference.of_points(exact[rows], U[rows]), rel=1e-8)
    assert scores.notes == []


def test_other_measures_score_the_likeliest_labels_and_say_so():
    scores = cg.compare(TRUTH, cg.Memberships(U))
    assert scores["ari"] == pytest.approx(adjusted_rand_score(TRUTH, U.argmax(axis=1)))
    assert "likeliest" in scores.notes[0]
    assert "fuzzy_ari" in str(scores).splitlines()[0]
    assert cg.silhouette(X, cg.Memberships(U)) == cg.silhouette(X, U.argmax(axis=1))


def test_soft_and_hard_candidates_are_ranked_together():
    runs = {"soft": cg.Memberships(U), "random": cg.Memberships(V), "hard": TRUTH}
    ranking = cg.rank(runs, truth=TRUTH)
    assert list(ranking) == ["hard", "soft", "random"]
    assert ranking["soft"].scores["fuzzy_ari"] == pytest.approx(reference.fuzzy_ari(HARD, U))
    assert "fuzzy" in report.to_csv(ranking)
    by_points = cg.rank(runs, X=X)
    assert dict(by_points["soft"].scores) == pytest.approx(reference.of_points(X, U))
    assert by_points["hard"].scores["xie_beni"] == pytest.approx(cg.xie_beni(X, TRUTH))


def test_a_frame_goes_by_index_and_a_row_of_nan_is_missing():
    frame = pd.DataFrame(U.copy(), [f"r{i}" for i in range(30)], list("abc"))
    frame.iloc[0, 1] = np.nan
    expected = pytest.approx(reference.fuzzy_ari(HARD[1:], U[1:]))
    truth = pd.Series(TRUTH, frame.index)
    assert cg.fuzzy_ari(truth, cg.Memberships(frame[::-1]), missing="drop") == expected
    assert cg.fuzzy_ari(TRUTH, cg.Memberships(frame), missing="drop") == expected
    assert sorted(cg.match(truth, cg.Memberships(frame), missing="drop")) == list("abc")
    alone = pytest.approx(reference.fuzzy_ari(HARD, with_rows_alone(U, [0])))
    assert cg.fuzzy_ari(truth, cg.Memberships(frame[1:]), unmatched="singletons") == alone
    assert cg.fuzzy_ari(truth, cg.Memberships(frame), missing="penalize") == alone


def with_rows_alone(shares, rows):
    """Each of these rows is wholly in a new cluster, of which no other row has a share."""
    shares = shares.copy()
    shares[rows] = 0
    return np.hstack([shares, np.eye(len(shares))[:, rows]])


def withholding(side, withheld, way):
    """The hard or the soft clustering without those rows, and the option that allows it."""
    if way == "noise":
        return np.where(withheld, -1, TRUTH), {"noise": -1}
    if way == "missing":
        labels, shares = np.where(withheld, np.nan, TRUTH), np.where(np.c_[withheld], np.nan, U)
    else:
        labels, shares = pd.Series(TRUTH)[~withheld], pd.DataFrame(U)[~withheld]
    return labels if side == "hard" else cg.Memberships(shares), {way: "penalize"}


SIDES = {
    "hard": (pd.Series(TRUTH), HARD),
    "soft": (cg.Memberships(pd.DataFrame(U)), U),
    "other": (cg.Memberships(pd.DataFrame(V)), V),
}


@pytest.mark.parametrize("weights", [None, COPIES], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "withheld", [[0], [0, 1, 2, 7, 28, 29], range(1, 30)], ids=["one", "some", "all but one"]
)
@pytest.mark.parametrize(
    ("first", "second", "way"),
    [
        ("soft", "hard", "noise"),
        *(
            (*pair, way)
            for pair in [("soft", "hard"), ("hard", "soft"), ("other", "soft")]
            for way in ("missing", "unmatched")
        ),
    ],
)
def test_a_withheld_row_is_together_with_no_other(path, first, second, way, withheld, weights):
    (truth, classes), (_, shares) = SIDES[first], SIDES[second]
    withheld = np.isin(np.arange(30), withheld)
    pred, rule = withholding(second, withheld, way)
    rows = np.repeat(np.arange(30), 1 if weights is None else weights)
    clusters = with_rows_alone(shares[rows], np.flatnonzero(withheld[rows]))
    weights = None if weights is None else pd.Series(weights)
    scores = cg.compare(truth, pred, measures=FUZZY, weights=weights, **rule)
    for name in FUZZY:
        expected = pytest.approx(getattr(reference, name)(classes[rows], clusters), abs=1e-12)
        assert scores[name] == expected
        assert getattr(cg, name)(truth, pred, weights=weights, **rule) == expected
    assert (scores.n, scores.coverage) == pytest.approx((len(set(rows)), 1 - withheld[rows].mean()))


@pytest.mark.parametrize("first", ["hard", "other"])
def test_memberships_that_lack_rows_are_scored_on_the_rest_if_those_are_dropped(first):
    (truth, classes), shares = SIDES[first], cg.Memberships(pd.DataFrame(U)[5:])
    scores = cg.compare(truth, shares, measures=FUZZY, unmatched="drop")
    assert dict(scores) == pytest.approx(
        {name: getattr(reference, name)(classes[5:], U[5:]) for name in FUZZY}
    )


def test_noise_in_a_hard_reference_is_together_with_no_row_either():
    noisy, shares = np.r_[-1, -1, -1, TRUTH[3:]], U.copy()
    shares[2:5] = np.nan
    sides = with_rows_alone(HARD, [0, 1, 2]), with_rows_alone(U, [2, 3, 4])
    scores = cg.compare(noisy, cg.Memberships(shares), measures=FUZZY, noise=-1, missing="penalize")
    assert dict(scores) == pytest.approx({name: getattr(reference, name)(*sides) for name in FUZZY})


def test_against_points_a_singleton_has_no_memberships():
    shares = cg.Memberships(np.vstack([[np.nan] * 3, U[1:]]))
    with pytest.raises(cg.UndefinedMeasureError, match="no memberships"):
        cg.partition_coefficient(X, shares, missing="singletons")


def test_what_rows_lack_of_1_is_one_more_cluster():
    scores = cg.compare(TRUTH, cg.Memberships(V[:, :3]), measures="fuzzy_ari")
    assert scores["fuzzy_ari"] == pytest.approx(reference.fuzzy_ari(HARD, V))
    assert [note.code for note in scores.notes] == ["leftover_membership"]


def test_the_rest_is_never_the_likeliest_cluster():
    shares, labels = U * np.linspace(0.1, 1, 30)[:, None], U.argmax(axis=1)
    scores = cg.compare(TRUTH, cg.Memberships(shares), measures="ari")
    assert scores["ari"] == pytest.approx(adjusted_rand_score(TRUTH, labels))
    assert [note.code for note in scores.notes] == ["likeliest_cluster"]
    second, first = np.sort(shares, axis=1).T[-2:]
    expected = np.average(silhouette_samples(X, labels), weights=first - second)
    assert cg.fuzzy_silhouette(X, cg.Memberships(shares)) == pytest.approx(expected)


EMPTIED = np.where(np.c_[:30] < 4, 0, U)


@pytest.mark.parametrize("columns", [[0, 1, 2], list("abc"), [1, 5, 9]])
def test_a_row_without_a_share_is_withheld_as_noise(columns):
    soft = cg.Memberships(pd.DataFrame(EMPTIED, columns=columns))
    alone = pytest.approx(reference.fuzzy_ari(HARD, with_rows_alone(U, range(4))))
    scores = cg.compare(TRUTH, soft, measures="fuzzy_ari")
    assert (scores["fuzzy_ari"], scores.withheld, scores.notes) == (alone, {"noise": 4}, [])
    assert cg.fuzzy_ari(TRUTH, soft, noise=-1) == alone
    together = pytest.approx(reference.fuzzy_ari(HARD, np.c_[EMPTIED, np.arange(30) < 4]))
    assert cg.fuzzy_ari(TRUTH, soft) == together
    assert cg.compare(TRUTH, soft, noise_as="cluster")["fuzzy_ari"] == together
    kept = reference.of_points(X[4:], U[4:])
    assert dict(cg.assess(X, soft, noise_as="drop")) == pytest.approx(kept)
    penalized = kept["fuzzy_silhouette"] * 26 / 30
    assert cg.assess(X, soft)["fuzzy_silhouette"] == pytest.approx(penalized)


def test_a_reference_row_without_a_share_must_be_explained():
    soft = cg.Memberships(EMPTIED)
    with pytest.raises(cg.InputError, match="truth_noise=-1"):
        cg.compare(soft, TRUTH)
    for rule, expected in [
        ({"truth_noise": -1}, reference.fuzzy_ari(U[4:], HARD[4:])),
        ({"noise": -1}, reference.fuzzy_ari(with_rows_alone(U, range(4)), HARD)),
    ]:
        assert cg.compare(soft, TRUTH, **rule)["fuzzy_ari"] == pytest.approx(expected)


def test_a_column_named_minus_one_is_noise_as_that_label_is():
    soft = cg.Memberships(pd.get_dummies(TRUTH - 1 + (TRUTH > 1), dtype=float))
    assert cg.compare(TRUTH, soft).withheld == {"noise": np.count_nonzero(TRUTH == 0)}


@pytest.mark.parametrize("kind", ["spherical", "diag"])
def test_a_wide_mixture_in_float32_is_read_as_it_was_meant(kind):
    rng = np.random.default_rng(1)
    seen, new = (rng.normal(0, 60, (200, 3000)).astype(np.float32) for _ in range(2))
    shares = GaussianMixture(3, covariance_type=kind, random_state=0).fit(seen).predict_proba(new)
    exact, labels = shares / shares.sum(axis=1, keepdims=True, dtype=float), np.arange(200) % 3
    expected = pytest.approx(np.sum(exact**2) / 200, abs=1e-6)
    for read in shares, shares.astype(str).astype(float):
        assert cg.partition_coefficient(read) == expected
        assert not cg.compare(labels, cg.Memberships(read), measures="fuzzy_rand").notes


def test_a_share_that_rounded_below_zero_is_zero():
    shares = [[1 + 1e-7, -1e-7], [0.5, 0.5]]
    assert cg.partition_entropy(shares) == pytest.approx(np.log(2) / 2)


def test_against_a_sample_of_entities_the_likeliest_labels_are_scored():
    soft = cg.Memberships([[0.7, 0.3], [0.6, 0.4], [0.9, 0.1], [0.2, 0.8]])
    scores = cg.compare({0: "x", 1: "x"}, soft, truth_sample="by_size")
    assert (scores["bcubed_precision"], scores["bcubed_recall"]) == pytest.approx((2 / 3, 1))


@pytest.mark.parametrize("weights", [None, COPIES])
def test_sparse_memberships_follow_the_definitions(weights, monkeypatch):
    monkeypatch.setattr(sizes, "DENSIFIED_ENTRIES", 0)
    listed = np.where(V > 0.3, V, 0) * (np.c_[:30] > 2)
    soft = cg.Memberships(csr_array(np.c_[np.zeros((30, 5)), listed]))
    rows = np.repeat(np.arange(30), 1 if weights is None else weights)
    full, is_empty = np.c_[listed, 1 - listed.sum(axis=1)][rows], ~listed[rows].any(axis=1)
    for truth, classes in (TRUTH, HARD), (cg.Memberships(U), U):
        scores = cg.compare(truth, soft, weights=weights)
        expected = reference.fuzzy_ari(classes[rows], with_rows_alone(full, is_empty))
        assert scores["fuzzy_ari"] == pytest.approx(expected)
    rows, full = rows[~is_empty], full[~is_empty]
    expected = reference.of_points(X[rows], full + 1e-300)
    second, first = np.sort(listed[rows], axis=1).T[-2:]
    each = silhouette_samples(X[rows], listed[rows].argmax(axis=1))
    expected["fuzzy_silhouette"] = np.average(each, weights=first - second)
    assert dict(cg.assess(X, soft, weights=weights, noise_as="drop")) == pytest.approx(expected)


@pytest.mark.parametrize("rounded", [U.round(2), U.round(4), U.astype(np.float32)])
def test_rounded_shares_are_neither_refused_nor_given_a_rest(rounded):
    scores = cg.compare(TRUTH, cg.Memberships(rounded), measures="fuzzy_ari")
    assert scores["fuzzy_ari"] == pytest.approx(reference.fuzzy_ari(HARD, U), abs=0.005)
    assert scores.notes == []


@pytest.mark.parametrize(
    ("given", "advice", "follow"),
    [
        (U.T, "transpose", np.transpose),
        (np.log(U), "np.exp", np.exp),
        (X - 5, "softmax", lambda logits: softmax(logits, axis=1)),
        (100 * U, "divide each row", lambda x: x / x.sum(axis=1, keepdims=True)),
    ],
)
def test_what_are_no_memberships_is_refused_with_advice_that_works(given, advice, follow):
    with pytest.raises(cg.InputError, match=advice):
        cg.Memberships(given)
    found = cg.fuzzy_ari(TRUTH, cg.Memberships(follow(given)))
    assert found == pytest.approx(reference.fuzzy_ari(HARD, U))


def test_a_bare_matrix_or_vector_is_sent_to_memberships():
    for shares in U, U / 2:
        for bare in shares, shares.tolist(), csr_array(shares), pd.DataFrame(shares):
            with pytest.raises(cg.InputError, match="Memberships"):
                cg.fuzzy_ari(TRUTH, bare)
    with pytest.raises(cg.InputError, match="column_stack"):
        cg.Memberships(U[:, 0])


def test_soft_against_soft_is_refused_past_its_limit(monkeypatch):
    monkeypatch.setattr(summary, "MOST_SOFT_ROWS", 29)
    with pytest.raises(cg.InputError, match="limit is 29 rows"):
        cg.fuzzy_rand(cg.Memberships(U), cg.Memberships(V))
    assert cg.fuzzy_rand(cg.Memberships(U), cg.Memberships(HARD)) == pytest.approx(
        reference.fuzzy_rand(U, HARD)
    )


def test_memberships_cannot_meet_rows_in_dask():
    for score, other in (cg.compare, TRUTH), (cg.assess, X):
        with pytest.raises(cg.InputError, match="Dask"):
            score(da.from_array(other), cg.Memberships(U))


def test_half_precision_shares_are_taken_to_sum_to_one():
    shares, labels = np.random.default_rng(0).dirichlet(np.ones(3), 30), np.arange(30) % 3
    half = shares.astype(np.float16)
    for rows in half, half.astype(np.float32):
        scores = cg.compare(labels, cg.Memberships(rows), measures=["fuzzy_rand"])
        exact = cg.fuzzy_rand(labels, cg.Memberships(shares))
        assert scores["fuzzy_rand"] == pytest.approx(exact, abs=1e-3)
        assert not scores.notes
