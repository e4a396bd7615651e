import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from clustergauge.kernels import sizes
from clustergauge.kernels.assignment import paths as assignment


@pytest.fixture(autouse=True, params=["search", "auction"])
def method(request, path, monkeypatch):
    if request.param == "auction":
        monkeypatch.setattr(sizes, "SEARCHED_CELLS", 3)
        monkeypatch.setattr(sizes, "SEARCHES_PER_CELL", 0)


@pytest.mark.parametrize("shape", [(1, 5), (6, 6), (8, 30), (30, 8), (70, 70)])
@pytest.mark.parametrize("filled", [0.05, 0.3, 1.0])
@pytest.mark.parametrize("levels", [1, 3, 10**9])
def test_the_matching_gains_as_much_as_scipys(shape, filled, levels):
    rng = np.random.default_rng(0)
    for _ in range(8):
        table = rng.integers(1, levels + 1, shape) * (rng.random(shape) < filled)
        table[0, 0] += 1
        rows, columns = table.nonzero()
        cells = assignment.best_matching(rows, columns, table[rows, columns])
        assert len(set(rows[cells])) == len(set(columns[cells])) == len(cells)
        best = table[linear_sum_assignment(table, maximize=True)].sum()
        assert table[rows[cells], columns[cells]].sum() == best


def test_the_largest_cell_gives_way_to_its_two_runners_up():
    cells = assignment.best_matching(np.array([0, 0, 1]), np.array([0, 1, 0]), np.array([5, 3, 3]))
    assert cells.tolist() == [1, 2]
