import numpy as np
import pytest
from reference import cohesion as reference
from scipy import sparse
from scipy.sparse import linalg

from clustergauge.kernels import cuts


def strip(n):
    return reference.links(np.random.default_rng(n).uniform(size=(n, 2)) * [3, 1])


def fiedler(weights):
    return cuts.fiedler_vector(sparse.csr_array(weights), np.asarray(weights.sum(axis=1)))


def alignment(first, second):
    return abs(first @ second) / np.linalg.norm(first) / np.linalg.norm(second)


@pytest.fixture
def factorised(monkeypatch):
    calls, eigsh = [], linalg.eigsh
    monkeypatch.setattr(linalg, "eigsh", lambda *a, **k: calls.append(a) or eigsh(*a, **k))
    return calls


@pytest.mark.parametrize("n", [30, 50, 51, 200, 201, 400])
def test_the_fiedler_vector_is_that_of_a_whole_decomposition_at_every_size(n, factorised):
    weights = strip(n)
    assert alignment(fiedler(weights), reference.fiedler_vector(weights)) > 1 - 1e-7
    assert not factorised


def test_a_long_chain_is_factorised_and_gives_half_a_wave(factorised):
    n = 3000
    chain = sparse.diags_array([np.ones(n - 1)] * 2, offsets=[-1, 1], format="csr")
    assert alignment(fiedler(chain), np.cos(np.pi * np.arange(n) / (n - 1))) > 1 - 1e-9
    assert len(factorised) == 1


@pytest.mark.parametrize("n", [2, 3, 20, 70])
def test_any_cut_of_a_clique_crosses_an_edge_for_each_pair(n):
    sweep, sides = cuts.sweep_largest_component(sparse.csr_array(1 - np.eye(n))), np.arange(1, n)
    assert sweep.cuts == pytest.approx(sides * (n - sides))
    assert sweep.volumes == pytest.approx(np.minimum(sides, n - sides) * (n - 1))


def test_only_the_largest_component_is_swept_and_its_bridge_is_the_lightest_cut():
    weights = sparse.block_diag([1 - np.eye(size) for size in (4, 6, 9)]).toarray()
    weights[9, 10] = weights[10, 9] = 0.5
    sweep = cuts.sweep_largest_component(sparse.csr_array(weights))
    at = sweep.cuts.argmin()
    assert (sweep.nodes, sweep.cuts[at], sweep.sizes[at], sweep.volumes[at]) == (15, 0.5, 6, 30.5)
