"""Sparse PyTorch tensors. These tests are skipped where PyTorch is not installed."""

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

import clustergauge as cg

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:Sparse .* tensor support is in beta")

LABELS, OTHER = np.arange(12) % 3, np.arange(12) // 4
X = np.eye(4)[LABELS] * np.arange(1, 13)[:, None]


@pytest.fixture(params=["to_sparse", "to_sparse_csr"])
def sparse(request):
    return lambda array: getattr(torch.as_tensor(array), request.param)()


def test_sparse_points_are_scored(sparse):
    assert cg.silhouette(sparse(X), LABELS) == pytest.approx(silhouette_score(X, LABELS))


def test_sparse_labels_and_memberships_are_scored(sparse):
    expected = pytest.approx(adjusted_rand_score(LABELS, OTHER))
    assert cg.ari(torch.as_tensor(LABELS).to_sparse(), sparse(OTHER[:, None])) == expected
    assert cg.ari(LABELS, cg.Memberships(sparse(np.eye(3)[OTHER]))) == expected


def test_a_sparse_graph_is_scored(sparse):
    ring = nx.cycle_graph(12)
    expected = nx.community.modularity(ring, [range(4), range(4, 8), range(8, 12)])
    found = cg.modularity(cg.Graph(sparse(nx.to_numpy_array(ring))), OTHER)
    assert found == pytest.approx(expected)
