"""What holds for every external measure in the registry, on any labels."""

import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from reference import external as reference

import clustergauge as cg

pytestmark = pytest.mark.usefixtures("path")

MEASURES = cg.list_measures(kind="external")
NOISE = -1

label = st.integers(NOISE, 4)
labelings = st.lists(st.tuples(label, label), min_size=1, max_size=24).map(
    lambda rows: tuple(map(list, zip(*rows, strict=True)))
)
generators = st.integers(0, 1000).map(np.random.default_rng)


def scores(*labels, **options):
    """Of the labels as they are given, unless the options have another rule for noise."""
    return dict(cg.compare(*labels, measures="all", **{"noise_as": "cluster", **options}))


def close(expected):
    return pytest.approx(expected, rel=1e-10, abs=1e-13, nan_ok=True)


def is_similarity(measure):
    return measure.bounds[1] == 1 and measure.better == "higher" and measure.name != "reduced_mi"


def by_definition(measure, truth, pred, **options):
    identical = len(set(truth)) == len(set(pred)) == len(set(zip(truth, pred, strict=True)))
    if identical and is_similarity(measure):
        return 1.0
    try:
        return float(getattr(reference, measure.name)(truth, pred, **options))
    except ZeroDivisionError:
        return math.nan


def are_signs(labels):
    return set(labels) == {-1, 1}


def alone(pred):
    return [f"alone {row}" if x == NOISE else x for row, x in enumerate(pred)]


@given(labelings)
@example(([0, 0, 0, 0], [0, 1, 2, 3]))
@example(([0, 1, 2, 3], [0, 0, 0, 0]))
@example(([0, 0, 0, 0], [0, 0, 1, 1]))
@example(([0, 1, 2, 3], [0, 0, 1, 1]))
@example(([0, 0, 1, 1], [0, 1, 2, 3]))
@example(([0, 0, 1, 1], [0, 1, 0, 1]))
@example(([0, 1, 2], [2, 1, 0]))
@example(([0], [0]))
def test_each_measure_equals_its_definition_and_is_undefined_where_that_is(labels):
    assert scores(*labels) == close({m.name: by_definition(m, *labels) for m in MEASURES})


@given(labelings, st.sampled_from(["arithmetic", "geometric", "max", "min"]))
@example(([0, 0, 1, 1], [0, 1, 2, 3]), "min")
def test_each_average_equals_its_definition(labels, average):
    found = scores(*labels, average=average)
    for measure in (each for each in MEASURES if "average" in each.options):
        assert found[measure.name] == close(by_definition(measure, *labels, average=average))


@given(labelings)
def test_each_function_gives_what_compare_gives(labels):
    for name, value in scores(*labels).items():
        if math.isnan(value):
            with pytest.raises(cg.UndefinedMeasureError, match=name):
                getattr(cg, name)(*labels)
        else:
            assert getattr(cg, name)(*labels) == value
            assert type(getattr(cg, name)(*labels)) is float


@given(labelings, generators)
def test_names_do_not_matter(labels, rng):
    truth, pred = labels
    words, numbers = rng.permutation(list("abcdef")), rng.permutation(6) * 10**12
    assert scores(words[truth], numbers[pred]) == close(scores(truth, pred))


@given(labelings, generators)
def test_the_order_of_rows_does_not_matter(labels, rng):
    order = rng.permutation(len(labels[0]))
    assert scores(*np.array(labels)[:, order]) == close(scores(*labels))


@given(labelings)
def test_symmetric_measures_let_the_labelings_change_places(labels):
    names = [measure.name for measure in MEASURES if measure.symmetric]
    # A reference of just -1 and 1 has two classes, whatever the noise label is.
    noisy = [] if any(map(are_signs, labels)) else [{"noise": NOISE}]
    for rule in [{"noise_as": "cluster"}, *noisy]:
        swapped = cg.compare(*labels[::-1], measures=names, **rule)
        assert dict(swapped) == close(dict(cg.compare(*labels, measures=names, **rule)))


def test_no_other_measure_is_symmetric():
    truth, pred = reference.labels_of(
        [[7, 2, 0, 1, 0], [1, 3, 3, 0, 0], [0, 0, 1, 2, 0], [0, 0, 0, 0, 2]]
    )
    forward, backward = scores(truth, pred), scores(pred, truth)
    for measure in MEASURES:
        assert (forward[measure.name] == close(backward[measure.name])) == measure.symmetric


@given(labelings)
def test_scores_stay_in_range_and_none_beats_the_reference_itself(labels):
    found, perfect = scores(*labels), scores(labels[0], labels[0])
    for measure in (each for each in MEASURES if not math.isnan(found[each.name])):
        assert measure.bounds[0] <= found[measure.name] <= measure.bounds[1]
        sign = {"higher": 1, "lower": -1, None: 0}[measure.better]
        assert sign * (perfect[measure.name] - found[measure.name]) >= -1e-12


def test_scores_worsen_as_errors_grow():
    rng = np.random.default_rng(0)
    truth, wrong, luck = rng.integers(5, size=3000), rng.integers(5, size=3000), rng.random(3000)
    steps = [scores(truth, np.where(luck < share, wrong, truth)) for share in (0, 0.2, 0.5, 1)]
    # No whole cluster survives even the first of these steps.
    for measure in (each for each in MEASURES if each.better and each.family != "entities"):
        changes = np.diff([step[measure.name] for step in steps])
        assert (changes < 0 if measure.better == "higher" else changes > 0).all(), measure.name


def test_adjusted_measures_average_zero_over_all_shuffles():
    truth, pred = [0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 1, 1]
    names = [measure.name for measure in MEASURES if measure.adjusted]
    shuffles = [
        list(cg.compare(truth, x, measures=names).values()) for x in set(permutations(pred))
    ]
    assert np.mean(shuffles, axis=0) == close(np.zeros(len(names)))


@given(labelings, generators, st.sampled_from(["penalize", "drop", "singletons", "cluster"]))
def test_whole_weights_equal_repeated_rows(labels, rng, noise_as):
    weights = rng.integers(0, 4, len(labels[0]))
    assume(weights[np.not_equal(labels, NOISE).all(axis=0)].any())
    options = {"noise": NOISE, "noise_as": noise_as}
    expected = close(scores(*np.repeat(labels, weights, axis=1), **options))
    assert scores(*labels, weights=weights, **options) == expected
    assert scores(*labels, weights=weights.astype(float), **options) == expected


@given(labelings, generators)
def test_fractional_weights_count_in_proportion_or_leave_a_measure_undefined(labels, rng):
    weights = 2 * rng.integers(0, 4, len(labels[0])) + 1
    expected = scores(*labels, weights=weights)
    expected["split_join"] /= 8
    expected |= {measure.name: math.nan for measure in MEASURES if measure.weights == "whole"}
    assert scores(*labels, weights=weights / 8) == close(expected)


@given(labelings)
def test_dropping_noise_equals_removing_its_rows(labels):
    truth, pred = np.array(labels)
    kept = (pred != NOISE) & (truth != 0)
    assume(kept.any())
    found = cg.compare(truth, pred, measures="all", noise=NOISE, noise_as="drop", truth_noise=0)
    assert dict(found) == close(scores(truth[kept], pred[kept]))
    assert (found.n, found.coverage) == close((kept.sum(), kept[truth != 0].mean()))


@given(labelings)
def test_dropping_noise_removes_the_rows_that_are_noise_on_either_side(labels):
    truth, pred = np.array(labels)
    tested, kept = truth != NOISE, (truth != NOISE) & (pred != NOISE)
    assume(kept.any() and not are_signs(truth))
    found = cg.compare(truth, pred, measures="all", noise=NOISE, noise_as="drop")
    assert dict(found) == close(scores(truth[kept], pred[kept]))
    assert (found.n, found.coverage) == close((kept.sum(), kept[tested].mean()))
    left_out = {"truth_noise": sum(~tested), "noise": sum(tested & ~kept)}
    assert found.left_out == {reason: rows for reason, rows in left_out.items() if rows}


@given(labelings, generators, st.booleans(), st.sampled_from(["penalize", "singletons"]))
def test_noise_as_singletons_equals_a_label_for_each_row(labels, rng, weighted, noise_as):
    truth, pred = labels
    weights = rng.random(len(pred)) if weighted else None
    found = scores(truth, pred, noise=NOISE, noise_as=noise_as, weights=weights)
    classes = truth if are_signs(truth) else alone(truth)
    assert found == close(scores(classes, alone(pred), weights=weights))


@given(labelings)
@example(([0, 0, 1, 1], [-1, -1, 1, 1]))
@example(([0, 0, 1, 1], [-1, -1, -1, -1]))
def test_compare_takes_minus_one_as_noise_unless_the_labels_are_signs(labels):
    truth, pred = [label + 1 for label in labels[0]], labels[1]
    clusters = pred if are_signs(pred) else alone(pred)
    assert dict(cg.compare(truth, pred, measures="all")) == close(scores(truth, clusters))


@given(labelings)
def test_noise_as_a_cluster_equals_labels_that_are_not_noise(labels):
    expected = dict(cg.compare(*np.add(labels, 1), measures="all"))
    assert scores(*labels, noise=NOISE, noise_as="cluster") == close(expected)


@given(labelings)
def test_dropping_missing_labels_equals_removing_their_rows(labels):
    kept = (np.array(labels) != 0).all(axis=0)
    assume(kept.any())
    with_gaps = ([x or None for x in labeling] for labeling in labels)
    assert scores(*with_gaps, missing="drop") == close(scores(*np.array(labels)[:, kept]))


@given(labelings, st.sampled_from(["penalize", "singletons", "cluster"]))
def test_a_table_stands_in_for_the_two_labelings(labels, noise_as):
    table, options = cg.Contingency.from_labels(*labels), {"noise": NOISE, "noise_as": noise_as}
    assert scores(table, **options) == close(scores(*labels, **options))


@pytest.mark.parametrize("clusters", [7, 300])
def test_the_number_of_threads_changes_no_bit(clusters):
    rng = np.random.default_rng(0)
    truth, pred = rng.integers(clusters, size=(2, 20_000))
    for weights in (None, rng.random(20_000)):
        found = [scores(truth, pred, weights=weights, threads=count) for count in (1, 2, 8)]
        assert repr(found[0]) == repr(found[1]) == repr(found[2])
