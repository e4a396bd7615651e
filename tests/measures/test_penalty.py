"""Against points, a score is that of the clustered rows, times or over the coverage."""

import numpy as np
import pandas as pd
import point_reference
import pytest
from reference import cohesion, density, soft
from reference import neighbors as brute
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.special import softmax

import clustergauge as cg

RNG = np.random.default_rng(0)
LABELS, BATCHES = np.arange(48) % 3, RNG.integers(2, size=48)
X = RNG.normal(size=(48, 3)) + 2 * np.eye(3)[LABELS] + 0.5 * BATCHES[:, None]
WITHHELD = np.isin(np.arange(48), [0, 5, 6, 17, 30, 31, 32, 40, 47])
KEPT, COVERAGE = ~WITHHELD, 39 / 48
OPTIONS = {"neighbors": 6, "perplexity": 3}

MEASURES = {m.name: m for kind in ("internal", "batch") for m in cg.list_measures(kind=kind)}
BY_SEARCH = ["neighbor_purity", "graph_connectivity", "clisi", "ilisi", "kbet"]
LOWER = {"within_ss", "davies_bouldin", "xie_beni", "c_index", "partition_entropy"}

WAYS = {
    "noise": ("noise_as", {"noise": 9}, np.where(WITHHELD, 9, LABELS)),
    "missing": ("missing", {}, np.where(WITHHELD, np.nan, LABELS)),
    "unmatched_id": ("unmatched", {}, pd.Series(LABELS)[KEPT].to_dict()),
}


def of_points(X, labels):
    scores = point_reference.distance_measures(cdist(X, X), labels)
    scores |= point_reference.centroid_measures(X, labels)
    return {name: float(value) for name, value in scores.items()}


def by_definition(X, labels, batches):
    distances, angles = cdist(X, X), squareform(pdist(X, "cosine"))
    by_row = {
        "batch_silhouette": brute.overlaps(distances, labels, batches),
        "bras": brute.overlaps(angles, labels, batches, pooled=True),
        "isolated_labels": brute.isolated_fits(distances, labels, batches),
    }
    return {
        **of_points(X, labels),
        **{name: brute.mean_over_labels(values, labels) for name, values in by_row.items()},
        "c_index": soft.c_index(pdist(X), labels),
        "cohesion": cohesion.cohesion(X, labels),
        "dbcv": float(density.dbcv(X, labels.tolist())),
        "neighbor_purity": brute.purities(distances, labels, 6).mean(),
        "graph_connectivity": np.mean([*brute.connected_shares(distances, labels, 6).values()]),
        "clisi": 1 - np.median(brute.scaled_lisi(distances, labels, 3)),
        "ilisi": np.median(brute.scaled_lisi(distances, batches, 3)),
        "kbet": brute.kbet_passes(distances, batches, 6).mean(),
    }


def penalized(scores, coverage=COVERAGE):
    return {
        name: value if name == "total_ss" else value * coverage ** (-1 if name in LOWER else 1)
        for name, value in scores.items()
    }


def close(expected):
    return pytest.approx(expected, rel=1e-8)


@pytest.fixture(scope="module")
def clustered():
    return by_definition(X[KEPT], LABELS[KEPT], BATCHES[KEPT])


@pytest.fixture(scope="module")
def with_penalty(clustered):
    """Withheld rows stay in cohesion's graph, so its penalty is part of its definition."""
    return penalized(clustered) | {"cohesion": cohesion.cohesion(X, np.where(KEPT, LABELS, -1))}


def test_no_measure_of_points_or_batches_lacks_its_definition_here(clustered):
    assert clustered.keys() == MEASURES.keys()
    assert all(clustered.values())


@pytest.mark.parametrize("way", WAYS)
def test_each_score_is_the_dropped_one_times_or_over_the_coverage(
    path, clustered, with_penalty, way
):
    option, named, labels = WAYS[way]
    asked = {"batches": BATCHES, "measures": list(MEASURES), "options": OPTIONS, **named}
    scores = cg.assess(X, labels, **asked, **{option: "penalize"})
    assert dict(scores) == close(with_penalty)
    assert (scores.n, scores.clusters, scores.coverage) == (48, 3, COVERAGE)
    assert (scores.withheld, scores.left_out) == ({way: 9}, {})
    dropped = cg.assess(X, labels, **asked, **{option: "drop"})
    of_all_rows = {"dbcv": clustered["dbcv"] * COVERAGE} if way == "noise" else {}  # by its paper
    assert dict(dropped) == close(clustered | of_all_rows)
    assert (dropped.n, dropped.coverage, dropped.left_out) == (39, COVERAGE, {way: 9})


@pytest.mark.parametrize("name", sorted(MEASURES.keys() - {"ilisi", "kbet"}))
def test_each_function_penalizes_the_noise_that_it_is_told_of(with_penalty, name):
    options = {key: OPTIONS[key] for key in MEASURES[name].options.keys() & OPTIONS.keys()}
    options |= {"batches": BATCHES} if MEASURES[name].kind == "batch" else {}
    found = getattr(cg, name)(X, np.where(WITHHELD, -1, LABELS), noise=-1, **options)
    assert found == close(with_penalty[name])


def test_neighbours_that_were_found_before_are_penalized_alike(path, clustered):
    found, labels = cg.Neighbors.find(X, 20), np.where(WITHHELD, -1, LABELS)
    scores = cg.assess(found, labels, batches=BATCHES, measures=BY_SEARCH, options=OPTIONS)
    assert dict(scores) == close(penalized({name: clustered[name] for name in BY_SEARCH}))


def test_a_penalized_row_scores_0_and_one_that_is_left_out_has_no_score():
    labels, distances = np.where(WITHHELD, -1, LABELS), cdist(X[KEPT], X[KEPT])
    expected = {
        "silhouette": point_reference.row_silhouettes(distances, LABELS[KEPT])[0],
        "neighbor_purity": brute.purities(distances, LABELS[KEPT]),
    }
    for rule, value in ("penalize", 0), ("drop", np.nan):
        scores = cg.assess(X, labels, measures=list(expected), noise_as=rule)
        for name, values in expected.items():
            assert scores.by_row[name][KEPT] == close(values)
            np.testing.assert_array_equal(scores.by_row[name][WITHHELD], value)


@pytest.mark.parametrize("unit", [1, 0.25])
def test_the_coverage_goes_by_weight(path, unit):
    weights = np.arange(48) % 4
    rows = np.repeat(np.arange(48), weights * KEPT)
    coverage = len(rows) / weights.sum()
    expected = {
        name: value * (unit if name.endswith("_ss") else 1)
        for name, value in penalized(of_points(X[rows], LABELS[rows]), coverage).items()
        if unit == 1 or MEASURES[name].weights == "any"
    }
    labels = np.where(WITHHELD, -1, LABELS)
    scores = cg.assess(X, labels, weights=weights * unit, measures=list(expected))
    assert (dict(scores), scores.coverage) == (close(expected), close(coverage))


def test_rows_that_are_dropped_or_lack_a_feature_are_no_part_of_the_penalty():
    points, labels = X.copy(), np.where(WITHHELD, -1.0, LABELS)
    points[1:3, 0], labels[7:10] = np.nan, np.nan
    kept = KEPT & ~np.isnan(points[:, 0]) & ~np.isnan(labels)
    expected = penalized(of_points(X[kept], LABELS[kept]), 34 / 43)
    scores = cg.assess(points, labels, missing="drop", measures=list(expected))
    assert dict(scores) == close(expected)
    assert (scores.n, scores.coverage, scores.left_out) == (43, close(34 / 46), {"missing": 5})


def test_the_penalty_stops_at_the_end_of_a_measures_range():
    points, labels = np.c_[[0.0, 10, 1, 11, 5, 6, 7]], [0, 0, 1, 1, -1, -1, -1]
    assert 4 / 7 < soft.c_index(pdist(points[:4]), labels[:4]) < 1
    assert cg.c_index(points, labels, noise=-1) == 1


def test_memberships_are_penalized_for_their_blank_rows(path):
    shares = softmax(X, axis=1)
    given = cg.Memberships(np.where(np.c_[WITHHELD], np.nan, shares))
    expected = soft.of_points(X[KEPT], shares[KEPT])
    assert dict(cg.assess(X, given, missing="penalize")) == close(penalized(expected))
    assert dict(cg.assess(X, given, missing="drop")) == close(expected)
