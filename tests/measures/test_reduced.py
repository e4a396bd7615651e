import numpy as np
import pytest

import clustergauge as cg

# clustering-mi 0.2.2: normalized_mutual_information(pred, truth)
PEER = [
    ([[40, 3, 2], [5, 30, 1], [0, 4, 25]], 0.5079624995908986),
    ([[9, 8, 0, 0, 1], [0, 1, 12, 7, 0]], 0.7002301234496414),
    ([[5, 4], [4, 5], [5, 5]], 1.2058851092395247e-06),
    ([[30000, 200, 7], [1500, 20000, 9000]], 0.828354227054033),
]


@pytest.mark.parametrize(("counts", "expected"), PEER)
def test_reduced_mi_agrees_with_its_authors_package(counts, expected):
    assert cg.reduced_mi(cg.Contingency(counts)) == pytest.approx(expected, abs=1e-8)


def test_singletons_earn_nothing_where_nmi_rewards_them():
    truth, singletons = np.arange(400) % 20, np.arange(400)
    assert cg.nmi(truth, singletons) > 0.6
    assert cg.reduced_mi(truth, singletons) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize(("truth", "cause"), [([0, 0, 0], "one class"), ([0, 1, 2], "singletons")])
def test_a_reference_that_tells_nothing_has_no_score_even_against_itself(truth, cause):
    with pytest.raises(cg.UndefinedMeasureError, match=cause):
        cg.reduced_mi(truth, truth)
