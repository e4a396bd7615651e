import math
from collections import Counter

import numpy as np
import pytest
from reference.external import mp

from clustergauge.kernels.counting.hypergeometric import (
    expected_conditional_entropy,
    expected_mutual_information,
)


def mean_over_cells(term, first, second):
    """Σ E[term(x, a, b)], in 50 digits."""
    n, total = sum(first), 0
    for a, a_repeats in Counter(first).items():
        for b, b_repeats in Counter(second).items():
            low = max(1, a + b - n)
            p = mp.mpf(math.comb(a, low) * math.comb(n - a, b - low)) / math.comb(n, b)
            for x in range(low, min(a, b) + 1):
                total += a_repeats * b_repeats * p * term(mp.mpf(x), a, b)
                p *= mp.mpf((a - x) * (b - x)) / ((x + 1) * (n - a - b + x + 1))
    return float(total)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([1, 2, 3, 3], [4, 4, 1]),
        ([254, 254], [254, 254]),  # means just below where the series takes over
        ([256, 256], [256, 256]),  # and just at it
        ([127, 129, 2000], [2250, 6]),
        ([1, 999], [998, 2]),
        ([1280] * 10, [1280] * 10),  # nearly Poisson, the series' hardest case
    ],
)
def test_expected_sums_are_exact_to_rounding(first, second, path):
    n, margins = sum(first), (np.array(first), np.array(second))
    entropy = mean_over_cells(lambda x, a, b: x / n * mp.log(b / x), first, second)
    information = mean_over_cells(lambda x, a, b: x / n * mp.log(n * x / (a * b)), first, second)
    assert expected_conditional_entropy(*margins, None) == pytest.approx(entropy, rel=1e-12, abs=0)
    assert expected_mutual_information(*margins, None) == pytest.approx(
        information, rel=1e-12, abs=0
    )
