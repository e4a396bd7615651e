"""Metrics at the edges of what floats hold, against 120-digit arithmetic."""

from decimal import Decimal

import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from point_reference import centroid_measures, distance_measures
from scipy import sparse

import clustergauge as cg

RNG = np.random.default_rng(0)
LABELS = np.arange(15) % 3
X = RNG.normal(size=(15, 4)) + 2 * np.eye(4)[LABELS]
COUNTS = (100 * X[:, 0]).astype(int).tolist()
W = [3, 0, 0.5, 1]


@pytest.fixture(autouse=True)
def digits():
    with mpmath.workdps(120):
        yield


def precise(points):
    return np.array([[mpmath.mpf(value) for value in row] for row in np.array(points, object)])


def matrix_of(points, distance):
    rows = precise(points)
    matrix = np.array([[distance(x, y) if x is not y else 0 for y in rows] for x in rows])
    np.fill_diagonal(matrix, 0)
    return (matrix / matrix.max()).astype(float)


def cosine(x, y, w=1):
    return 1 - sum(w * x * y) / mpmath.sqrt(sum(w * x * x) * sum(w * y * y))


def correlation(x, y, w=(1, 1, 1, 1)):
    return cosine(x - sum(w * x) / sum(w), y - sum(w * y) / sum(w), w)


def minkowski(p, w=1):
    return lambda x, y: sum(w * abs(x - y) ** p) ** (1 / mpmath.mpf(p))


def standardised(points, metric):
    centred = precise(points) - precise(points).sum(axis=0) / len(points)
    covariance = centred.T @ centred / (len(points) - 1)
    if metric == "seuclidean":
        return minkowski(2, 1 / covariance.diagonal())
    inverse = np.array((mpmath.matrix(covariance.tolist()) ** -1).tolist())
    return lambda x, y: mpmath.sqrt((x - y) @ inverse @ (x - y))


def assert_exact(given, points, distance, metric, options=None):
    matrix = matrix_of(points, distance)
    expected = distance_measures(matrix, LABELS)
    chosen = {"metric": metric, "metric_options": options}
    for name, value in expected.items():
        assert getattr(cg, name)(given, LABELS, **chosen) == pytest.approx(value, rel=1e-9, abs=0)
    # dbcv takes no matrix, but a function can look it up. Ties go by the rows' coordinates.
    order = sorted(range(15), key=lambda row: list(points[row]))
    ranks = np.repeat(np.argsort(order)[:, None], len(points[0]), axis=1)
    looked_up = cg.dbcv(
        ranks, LABELS, metric=lambda x, y: matrix[order[int(x[0])], order[int(y[0])]]
    )
    assert cg.dbcv(given, LABELS, **chosen) == pytest.approx(looked_up, abs=1e-9)


@pytest.mark.parametrize("p", [0.003, 0.5, 3, 60, 400, 10**6])
@pytest.mark.parametrize("w", [None, W])
def test_minkowski_is_exact_for_any_power(p, w, path):
    points = X + np.outer(LABELS == 2, [1e6, 0, 0, 0])
    for given in (points, sparse.csr_array(points)):
        assert_exact(given, points, minkowski(p, w or 1), "minkowski", {"p": p, "w": w})


@pytest.mark.parametrize(
    "offset", [1e6, 1e12, 1e15, [1e14, -3e14, 7e13, 1e11], [1e40, 0, 0, 0]], ids=str
)
@pytest.mark.parametrize("distance", [cosine, correlation])
def test_angles_are_exact_far_from_the_origin(offset, distance, path):
    if distance is correlation and np.max(offset) == 1e40:
        offset = np.array(offset) / 1e24
    points, metric = X + offset, distance.__name__
    assert_exact(points, points, distance, metric)
    assert_exact(sparse.csr_array(points), points, distance, metric)
    if np.min(offset):
        assert_exact(points, points, lambda x, y: distance(x, y, W), metric, {"w": W})


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_parallel_rows_are_at_no_distance(metric, path):
    points = np.outer(np.arange(1, 16), [3, 7, -11, 1])
    assert not cg.silhouettes(points, LABELS, metric=metric).values.any()
    with pytest.raises(cg.UndefinedMeasureError, match="distinct"):
        cg.dunn(points, LABELS, metric=metric)


def columns_of(rows):
    return dict(zip("abcd", map(list, zip(*rows, strict=True)), strict=True))


CONTAINERS = {
    "list": list,
    "objects": lambda rows: np.array(rows, object),
    "Series": pd.Series,
    "pandas": pd.DataFrame,
    "pandas objects": lambda rows: pd.DataFrame(rows, dtype=object),
    "nullable": lambda rows: pd.DataFrame(columns_of(rows)).convert_dtypes(),
    "Polars": lambda rows: pl.DataFrame(columns_of(rows)),
    "Arrow": lambda rows: pa.table(columns_of(rows)),
}


def beside_floats(start):
    return [[start + count, *row[1:]] for count, row in zip(COUNTS, X.tolist(), strict=True)]


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("start", [2**60, -(2**62)])
def test_huge_integers_beside_floats_keep_their_gaps(container, start, path):
    rows = beside_floats(start)
    expected = centroid_measures(np.array(rows, object), LABELS)
    found = cg.assess(container(rows), LABELS, measures=list(expected))
    assert dict(found) == pytest.approx({k: float(v) for k, v in expected.items()}, rel=1e-9)
    assert_exact(container(rows), rows, minkowski(2), "euclidean")


def test_huge_integers_keep_their_gaps_in_any_type_and_beside_missing_values():
    expected = pytest.approx(cg.silhouette(beside_floats(0), LABELS), abs=1e-12)
    rows = [*beside_floats(2**60), [None, 0.0, 0.0, 0.0]]
    unsigned = [*beside_floats(2**63 + 1000), [2**63, np.nan, 0.0, 0.0]]
    nullable = pd.DataFrame(rows, dtype=object).astype({0: "Int64", 1: float, 2: float, 3: float})
    for given in (
        rows,
        nullable,
        pl.DataFrame(columns_of(rows)),
        pl.DataFrame(columns_of(rows), schema_overrides={"a": pl.Int128}),
        pa.table(columns_of(rows)),
        pd.DataFrame(unsigned),
        [*beside_floats(10**40), None],
        [*beside_floats(Decimal(10**20)), None],
    ):
        assert cg.silhouette(given, [*LABELS, 0], missing="drop") == expected


@pytest.mark.parametrize(
    ("metric", "distance"),
    [
        ("manhattan", minkowski(1)),
        ("cosine", cosine),
        ("correlation", correlation),
        ("canberra", lambda x, y: sum(abs(x - y) / (abs(x) + abs(y)))),
        ("braycurtis", lambda x, y: sum(abs(x - y)) / sum(abs(x + y))),
        ("seuclidean", None),
        ("mahalanobis", None),
    ],
)
def test_every_kind_of_metric_sees_the_gaps_between_huge_integers(metric, distance, path):
    integers = (30 * X).astype(np.int64) + np.array([4, 3, 7, 1]) * 2**58
    rows = integers.tolist()
    assert_exact(integers, rows, distance or standardised(rows, metric), metric)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_weights_count_as_copies_in_the_scales_of_a_metric(metric, path):
    weights = np.array([1, 1, 9, 0, 2, 1, 1, 1, 1, 3, 1, 1, 1, 1, 1])
    points = X + 1e9
    copies, labels = np.repeat(points, weights, axis=0), np.repeat(LABELS, weights)
    expected = distance_measures(matrix_of(copies, standardised(copies, metric)), labels)
    found = cg.assess(points, LABELS, metric=metric, weights=weights, measures=list(expected))
    assert dict(found) == pytest.approx(expected, rel=1e-9)
    shares = cg.dunn(points, LABELS, metric=metric, weights=weights / 100)
    assert shares == pytest.approx(expected["dunn"], rel=1e-9)


def test_mahalanobis_is_exact_for_nearly_dependent_features(path):
    points = X @ (np.ones((4, 4)) + 1e-6 * np.eye(4))
    assert_exact(points, points, standardised(points, "mahalanobis"), "mahalanobis")


@pytest.mark.parametrize(("scale", "unit"), [(1e-200, 1), (1e200, 1), (1e-140, 1e-280)])
def test_given_scales_are_exact_at_any_size(scale, unit, path):
    points, variances = X * scale, np.array([1, 2, 30, 0.1]) * unit
    distance = minkowski(2, 1 / variances)
    assert_exact(points, points, distance, "seuclidean", {"V": variances})
    assert_exact(points, points, distance, "mahalanobis", {"VI": np.diag(1 / variances)})


def test_haversine_is_exact_between_antipodes():
    places = np.array([[0.3, 0.5], [0.3, 0.5], [-0.3 + 1e-8, 0.5 - np.pi]])
    found = cg.silhouettes(places, [0, 0, 1], metric="haversine")
    assert found.b[0] == pytest.approx(np.pi - 1e-8, abs=1e-14)
