"""Invariants over every internal measure, and the rules for edge cases."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clustergauge as cg

pytestmark = pytest.mark.usefixtures("path")

MEASURES = [each for each in cg.list_measures(kind="internal") if not each._traits.on_request]
WEIGHTED = [measure.name for measure in MEASURES if measure.weights != "none"]


@st.composite
def clusterings(draw):
    generator = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, k, d = draw(st.integers(4, 90)), draw(st.integers(2, 9)), draw(st.integers(1, 5))
    labels = generator.integers(k, size=n)
    X = (
        generator.normal(size=(n, d))
        + draw(st.sampled_from([0, 4])) * generator.normal(size=(k, d))[labels]
    )
    return X, labels, generator


metrics = st.sampled_from(["euclidean", "manhattan", "cosine", "sqeuclidean", "chebyshev"])


def assert_same(first, second):
    assert dict(first) == pytest.approx(dict(second), rel=1e-9, abs=1e-9, nan_ok=True)


@given(clusterings())
def test_scores_ignore_cluster_names_and_row_order(case):
    X, labels, generator = case
    order, names = generator.permutation(len(X)), generator.permutation(list("abcdefghi"))
    scores = cg.assess(X, labels, measures="all")
    assert_same(cg.assess(X[order], names[labels][order], measures="all"), scores)
    for measure in MEASURES:
        low, high = measure.bounds
        assert measure.name in scores.undefined or low <= scores[measure.name] <= high


@given(clusterings(), metrics)
def test_a_whole_weight_equals_that_many_copies(case, metric):
    X, labels, generator = case
    X[0] = 0
    weights = np.append(2, generator.integers(0, 4, len(X) - 1))
    copies = np.repeat(X, weights, axis=0), np.repeat(labels, weights)
    for measures in (WEIGHTED, ["silhouette"]):  # alone, the silhouette takes its own routes
        options = {"measures": measures, "metric": metric}
        assert_same(cg.assess(X, labels, weights=weights, **options), cg.assess(*copies, **options))


@given(clusterings())
def test_noise_is_removed_rows_or_clusters_of_one(case):
    X, labels, generator = case
    noise = np.append(False, generator.random(len(X) - 1) < 0.3)
    noisy, options = np.where(noise, -1, labels), {"measures": WEIGHTED}
    assert_same(
        cg.assess(X, noisy, noise=-1, noise_as="drop", **options),
        cg.assess(X[~noise], labels[~noise], **options),
    )
    alone = np.where(noise, 100 + np.arange(len(X)), labels)
    assert_same(
        cg.assess(X, noisy, noise=-1, noise_as="singletons", **options),
        cg.assess(X, alone, **options),
    )


@pytest.mark.parametrize("measure", MEASURES, ids=lambda measure: measure.name)
def test_true_clusters_score_better_than_shuffled_ones(measure):
    generator, labels = np.random.default_rng(0), np.arange(60) % 3
    X = generator.normal(size=(60, 2)) + 12 * labels[:, None]
    function = getattr(cg, measure.name)
    gain = function(X, labels) - function(X, generator.permutation(labels))
    assert np.sign(round(gain, 6)) == {"higher": 1, "lower": -1, None: 0}[measure.better]


def test_halving_every_weight_changes_only_the_sums_of_squares():
    generator, labels = np.random.default_rng(0), np.arange(30) % 3
    X, weights = generator.normal(size=(30, 2)), generator.integers(1, 5, 30)
    whole, halved = (
        cg.assess(X, labels, weights=w, measures="all") for w in (weights, weights / 2)
    )
    for measure in MEASURES:
        factor = 0.5 if measure.name.endswith("_ss") else 1
        expected = whole[measure.name] * factor if measure.weights == "any" else math.nan
        assert halved[measure.name] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("X", "labels", "undefined", "reason"),
    [
        (
            [[0], [1], [3]],
            [0, 0, 0],
            set(WEIGHTED) - {"within_ss", "between_ss", "total_ss"},
            "single",
        ),
        (
            [[0.1]] * 3 + [[0.7]] * 3,
            [0, 0, 0, 1, 1, 1],
            {"calinski_harabasz", "pbm", "dunn"},
            "distinct",
        ),
        (
            [[-2], [2], [-1], [1], [9], [11]],
            [0, 0, 1, 1, 2, 2],
            {"davies_bouldin", "xie_beni"},
            "same centroid",
        ),
        (
            [[0.1], [0.2], [0.6], [0.6], [0.1], [0.2]],
            [0, 0, 0, 1, 1, 1],
            {"davies_bouldin", "xie_beni"},
            "same",
        ),
        (np.eye(7) / 3, [0, 0, 0, 1, 1, 2, 2], {"point_biserial"}, "equal"),
    ],
)
def test_undefined_scores_give_their_reason(X, labels, undefined, reason):
    scores = cg.assess(X, labels, measures=WEIGHTED)
    assert {name for name, value in scores.items() if math.isnan(value)} == undefined
    for name in undefined:
        assert reason in scores.undefined[name]
        with pytest.raises(cg.UndefinedMeasureError, match=reason):
            getattr(cg, name)(X, labels)


def test_rows_alone_or_with_no_distance_have_silhouette_zero():
    assert cg.silhouette([[0], [1], [5]], [0, 1, 2]) == 0
    assert cg.silhouette(np.full((6, 2), 2.5), [0, 0, 0, 1, 1, 1]) == 0


def test_of_equally_near_clusters_the_first_is_the_neighbour():
    X = np.repeat([[0.0], [1.0], [-1.0], [50.0], [51.0], [90.0]], 10, axis=0)
    assert set(cg.silhouettes(X, np.repeat(list("abcdef"), 10)).neighbours[:10]) == {"b"}


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "seuclidean", "minkowski"])
def test_no_input_is_changed(metric):
    generator = np.random.default_rng(0)
    inputs = generator.normal(size=(50, 3)) * 1e100, np.arange(50) % 4, generator.integers(1, 3, 50)
    before = [each.copy() for each in inputs]
    cg.assess(*inputs[:2], weights=inputs[2], measures="all", metric=metric)
    assert all(map(np.array_equal, inputs, before))


@pytest.mark.parametrize("weight", [1e-200, 1e200])
def test_weights_whose_products_would_not_fit_a_float_are_refused(weight):
    with pytest.raises(cg.InputError, match="Divide them by their mean"):
        cg.dunn([[0], [1], [5], [6]], [0, 0, 1, 1], weights=[weight] * 4)
