"""Every way of counting a sparse table gives the cells that a Counter does."""

from collections import Counter

import numpy as np
import pytest

from clustergauge.kernels import sizes
from clustergauge.kernels.counting.cells import close_gaps, count_cells, some_members

METHODS = {
    "sorting": {},
    "partners": {"PRICE_OF_COMPILING": 0, "COMPILED_ROWS": 0},
    "radix": {"PRICE_OF_COMPILING": 0, "COMPILED_ROWS": 0, "UNSHARED_ROWS": 0, "TASK_ROWS": 512},
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("agreement", [0, 0.5, 0.95, 1])
@pytest.mark.parametrize(("shape", "dtype"), [((900, 7), np.int16), ((70_000, 70_000), np.int32)])
def test_cells_are_those_of_a_counter(monkeypatch, method, agreement, shape, dtype):
    for name, size in METHODS[method].items():
        monkeypatch.setattr(sizes, name, size)
    rng = np.random.default_rng(0)
    first = rng.choice([0, shape[0] - 1, *rng.integers(shape[0], size=500)], 3000).astype(dtype)
    strays = rng.choice([0, 1, shape[1] - 1], 3000)
    second = np.where(rng.random(3000) < agreement, first % shape[1], strays).astype(dtype)
    rows, columns, (counts,) = count_cells(first, second, shape, [None], 2)
    found = list(zip(zip(rows, columns, strict=True), counts, strict=True))
    assert found == sorted(Counter(zip(first, second, strict=True)).items())


@pytest.mark.usefixtures("path")
def test_closing_gaps_renumbers_the_codes_in_use():
    codes = np.array([5, 2, 5, 3])
    used, totals = close_gaps(codes, np.array([1, 10, 100, 1000]), 7)
    assert (used.tolist(), totals.tolist()) == ([2, 3, 5], [10, 1000, 101])
    assert codes.tolist() == [2, 0, 2, 1]


def test_a_member_is_found_even_for_a_code_on_one_row():
    codes = np.zeros(10_000, int)
    codes[4321] = 2
    members = some_members(codes, 3)
    assert (codes[members[0]], members[1], members[2]) == (0, -1, 4321)
