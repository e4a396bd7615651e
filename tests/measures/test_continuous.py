import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist
from scipy.special import digamma
from sklearn.feature_selection import mutual_info_regression

import clustergauge as cg


def gaussians(correlation, shape=300):
    x, noise = np.random.default_rng(0).normal(size=(2, *np.atleast_1d(shape)))
    return x, correlation * x + math.sqrt(1 - correlation**2) * noise


def kraskov(x, y, k):
    """Equation 8 of Kraskov, Stögbauer and Grassberger (2004), from all the distances."""
    dx, dy = (cdist(v / v.std(axis=0), v / v.std(axis=0), "chebyshev") for v in (x, y))
    radii = np.sort(np.maximum(dx, dy))[:, [k]]
    nx, ny = ((d < radii).sum(axis=1) - 1 for d in (dx, dy))
    return digamma(k) + digamma(len(x)) - np.mean(digamma(nx + 1) + digamma(ny + 1))


@pytest.mark.parametrize("neighbors", [1, 3, 10])
def test_the_estimate_equals_its_definition_and_scikit_learns(neighbors):
    x, y = gaussians(0.7, (300, 2))
    assert cg.continuous_mi(x, y, neighbors=neighbors) == pytest.approx(kraskov(x, y, neighbors))
    (expected,) = mutual_info_regression(x[:, :1], y[:, 0], n_neighbors=neighbors, random_state=0)
    assert cg.continuous_mi(x[:, 0], y[:, 0], neighbors=neighbors) == pytest.approx(expected)


@pytest.mark.parametrize("correlation", [0, 0.6, -0.95])
def test_gaussians_give_their_known_information(correlation):
    expected = -math.log(1 - correlation**2) / 2
    assert cg.continuous_mi(*gaussians(correlation, 10_000)) == pytest.approx(expected, abs=0.03)


def test_units_containers_and_the_order_of_arguments_do_not_matter():
    x, y = gaussians(0.7)
    expected = pytest.approx(cg.continuous_mi(x, y))
    assert cg.continuous_mi(y, x) == expected
    assert cg.continuous_mi(x * 1e250, y * 1e-250) == cg.continuous_mi(x + 1e6, y) == expected
    assert cg.continuous_mi(pd.Series(x), pd.Series(y)[::-1]) == expected
    assert cg.continuous_mi(pl.Series(x), pa.array(y)) == expected
    assert cg.continuous_mi(pd.DataFrame({"x": x, "constant": 1.0}), y.tolist()) == expected
    assert cg.continuous_mi(x, y, base=2) * math.log(2) == expected


def test_repeated_values_give_about_the_discrete_information_in_any_order():
    x, y = (values > 0 for values in gaussians(0.9, 4000))
    found = cg.continuous_mi(x, y)
    assert found == pytest.approx(cg.mi(x, y), abs=0.04)
    assert cg.continuous_mi(x[::-1], y[::-1], threads=1) == pytest.approx(found, abs=1e-4)


def test_a_constant_tells_nothing():
    assert cg.continuous_mi([5] * 9, range(9)) == 0


def test_missing_values_are_an_error_unless_dropped():
    x, y = gaussians(0.7)
    y[0] = np.nan
    with pytest.raises(cg.InputError, match="y has 1 incomplete row, the first at row 0"):
        cg.continuous_mi(x, y)
    assert cg.continuous_mi(x, y, missing="drop") == cg.continuous_mi(x[1:], y[1:])


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, 2, 3], {}, "x has 4 rows but y has 3"),
        ([1, 2, 3, math.inf], {}, "In y.*finite"),
        (list("abcd"), {}, "In y.*real numbers"),
        ([1, 2, 3, 4], {"neighbors": 0}, "neighbors must be a whole number"),
        ([1, 2, 3, 4], {"neighbors": 4}, "more rows than neighbours"),
        ([1, 2, 3, 4], {"seed": -1}, "seed must"),
    ],
)
def test_bad_input_is_named(y, options, message):
    with pytest.raises(cg.ClustergaugeError, match=message):
        cg.continuous_mi([1, 2, 3, 4], y, **options)


def test_the_default_is_three_neighbors():
    x, noise = np.random.default_rng(5).normal(size=(2, 60, 1))
    assert cg.continuous_mi(x, x + noise) == pytest.approx(kraskov(x, x + noise, 3))
    assert cg.continuous_mi(x, x + noise, neighbors=7) == pytest.approx(kraskov(x, x + noise, 7))
