"""Compiled code is loaded only when it repays the wait, and NumPy gives the same until then."""

from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import silhouette_samples

import clustergauge as cg
from clustergauge.kernels import payback, sizes
from clustergauge.kernels.counting import factorize
from clustergauge.kernels.distances.tiles import BlockTiles
from clustergauge.kernels.payback import pays


@pytest.fixture
def cache(monkeypatch, tmp_path):
    """As in a fresh process, with an empty cache."""
    monkeypatch.setattr(sizes, "PRICE_OF_COMPILING", 1.0)
    monkeypatch.setattr(payback, "_spent", Counter())
    monkeypatch.setattr(payback, "_loaded", set())
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    payback._is_cached.cache_clear()
    (tmp_path / "kernels").mkdir()
    yield tmp_path / "kernels"
    payback._is_cached.cache_clear()


@pytest.mark.usefixtures("cache")
def test_one_long_job_pays_for_compiling_and_then_short_ones_use_it():
    assert not pays("sum_tile", 0.1)
    assert pays("sum_tile", 60)
    assert pays("sum_tile", 1e-6)
    assert not pays("moments", 0.1)


@pytest.mark.parametrize(("is_cached", "fewest", "most"), [(True, 20, 100), (False, 200, 700)])
def test_a_loop_of_short_jobs_pays_in_the_end(cache, is_cached, fewest, most):
    if is_cached:
        (cache / "tiles.sum_tile-30.py311.nbi").touch()
    assert fewest < [pays("sum_tile", 0.01) for _ in range(1000)].index(True) < most


@pytest.mark.parametrize(("width", "dtype"), [(5, float), (40, float), (40, np.float32)])
@pytest.mark.parametrize("offset", [0, 1000])
def test_numpy_skips_most_pairs_too(monkeypatch, width, dtype, offset):
    rng, labels = np.random.default_rng(0), np.arange(3000) % 20
    X = rng.standard_t(5, (3000, width)) + 2 * rng.normal(size=(20, width))[labels] + offset
    X[100:200], X[labels == 7] = X[:100], X[7]
    X, pairs, sums = X.astype(dtype), [], BlockTiles.sums
    monkeypatch.setattr(BlockTiles, "sums", lambda *a: (pairs.append(a[1].pairs), sums(*a))[1])
    expected = silhouette_samples(X.astype(float) - offset, labels)
    assert cg.silhouettes(X, labels).values == pytest.approx(expected, abs=1e-6)
    assert 0 < sum(pairs) < 0.25 * 3000**2


@pytest.mark.parametrize("stem", ["id", "né", "a rather long identifier ", "\0", "x" * 70])
@pytest.mark.parametrize("price", [0, np.inf])
def test_many_texts_are_numbered_in_their_order(monkeypatch, stem, price):
    monkeypatch.setattr(sizes, "COMPILED_ROWS", 0)
    monkeypatch.setattr(sizes, "PRICE_OF_COMPILING", price)
    ids = [f"{number}{stem}" for number in np.random.default_rng(0).permutation(500)]
    ids += ["", ids[0] + "\0" * (stem == "\0"), ids[1]]
    left, right = ids[::2][:250], ids[1::2][:250]
    assert list(cg.Links(left, right).cut()) == sorted({*left, *right})
    assert cg.Contingency.from_labels(ids, ids).classes.tolist() == sorted(set(ids))
    assert cg.ari(ids, [ids.index(each) for each in ids]) == 1


def test_texts_that_share_a_hash_stay_apart():
    mixed = 0x9E3779B97F4A7C15 ^ 0x9E3779B97F4A7C15 >> 29
    codes, known = factorize._by_sorting(np.array([[1, 0], [0, mixed], [1, 0]], np.uint64))
    assert known[codes].tolist() == [[1, 0], [0, mixed], [1, 0]]
