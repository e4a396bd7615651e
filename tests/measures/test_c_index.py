import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.soft import c_index
from scipy.spatial.distance import pdist, squareform

import clustergauge as cg
from clustergauge.kernels.distances import extremes

RNG = np.random.default_rng(0)
LABELS = RNG.integers(5, size=700)
CLOUDS = {
    "blobs": RNG.normal(np.eye(5)[LABELS]),
    "ties": RNG.integers(3, size=(700, 2)),
    "outliers": np.r_[RNG.normal(size=(697, 2)), RNG.normal(size=(3, 2)) * 1e9],
}


@pytest.mark.parametrize("cloud", CLOUDS)
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "precomputed"])
def test_the_c_index_is_that_of_all_distances_in_order(cloud, metric, path):
    distances = pdist(CLOUDS[cloud], metric.replace("precomputed", "chebyshev"))
    X = squareform(distances) if metric == "precomputed" else CLOUDS[cloud]
    assert cg.c_index(X, LABELS, metric=metric) == pytest.approx(
        c_index(distances, LABELS), abs=1e-9
    )


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2), st.integers(1, 3)), min_size=1))
def test_whole_weights_are_copies_however_poor_the_first_guess_of_the_cut_offs(rows):
    x, labels, weights = np.array([*rows, (0, 0, 2), (11, 1, 1)]).T
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(extremes, "_SAMPLED_ROWS", 2)
        found = cg.c_index(np.c_[x], labels, weights=weights)
    assert found == pytest.approx(c_index(pdist(np.c_[x.repeat(weights)]), labels.repeat(weights)))


def test_equal_distances_have_no_c_index_and_all_does_not_ask_for_it():
    with pytest.raises(cg.UndefinedMeasureError, match="all distances are equal"):
        cg.c_index(np.eye(6) / 3, [0, 0, 0, 1, 1, 1])
    assert "c_index" not in cg.assess(np.eye(6), [0, 0, 0, 1, 1, 1], measures="all")
