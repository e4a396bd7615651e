"""The best one-to-one matching in a sparse table. Rows and columns may stay unmatched.

Cells that plainly belong to it are fixed first, which settles most real tables. The rest is
the Hungarian method by shortest augmenting paths, which looks only at the cells near each row.
Where it has to look far, as with many unrelated clusters, the auction in `compiled.py` takes over.
"""

import math
from typing import Any

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.assignment.search import add_rows
from clustergauge.kernels.counting.cells import group_leaders, group_maxima
from clustergauge.kernels.payback import pays


def best_matching(rows: Array, columns: Array, gains: Array) -> Array:
    """The cells, in order, with the greatest sum of gains and at most one to a row or column.

    Cells come in order of row, and their gains are above 0.
    """
    leads_row, next_in_row = _leaders(rows, gains)
    leads_column, next_in_column = _leaders(columns, gains)
    # Taking such a cell evicts at most its two runners-up, so it never loses.
    chosen = leads_row & leads_column & (gains - next_in_row >= next_in_column)
    rest = np.flatnonzero(~_is_taken(rows, chosen) & ~_is_taken(columns, chosen))
    if len(rest):
        chosen[rest[_solve(rows[rest], columns[rest], gains[rest])]] = True
    return np.flatnonzero(chosen)


def _leaders(lines: Array, gains: Array) -> tuple[Array, Array]:
    """Whether each cell is its line's one leader, and the best gain there but the leader's."""
    count = lines.max() + 1
    leads = np.arange(len(gains)) == group_leaders(lines, gains, count)[lines]
    return leads, group_maxima(lines, np.where(leads, 0, gains), count)[lines]


def _is_taken(lines: Array, chosen: Array) -> Array:
    taken = np.zeros(lines.max() + 1, bool)
    taken[lines[chosen]] = True
    return taken.take(lines)


def _renumbered(lines: Array) -> Array:
    return (np.cumsum(np.bincount(lines) > 0) - 1).take(lines)


def _solve(rows: Array, columns: Array, gains: Array) -> Array:
    rows, columns = _renumbered(rows), _renumbered(columns)
    # On a grid of 50 bits every sum below is exact. Rounding errors would break ties, and a
    # search would then go through all that ties before it took a free column.
    gains = np.rint(np.ldexp(gains.astype(float), 50 - math.frexp(gains.max())[1]))
    height, width = rows[-1] + 1, columns.max() + 1
    table: Any = (np.searchsorted(rows, np.arange(height + 1)), rows, columns, gains)
    matching: Any = (np.full(height, -1), np.full(width, -1), np.zeros(width))
    scratch: Any = (np.full(width, math.inf), np.full(width, -1))
    if len(gains) < sizes.COMPILED_CELLS or not pays("add_rows", 2e-5 * len(gains)):
        add = add_rows
        table, matching, scratch = (
            [array.tolist() for array in arrays] for arrays in (table, matching, scratch)
        )
    else:
        from clustergauge.kernels.assignment.compiled import add_rows as add

    row = 0
    for _ in range(1 + sizes.SEARCHES_PER_CELL * len(gains) // sizes.SEARCHED_CELLS):
        row = add(row, table, matching, scratch, sizes.SEARCHED_CELLS)  # Ctrl-C works in between
        if row == height:
            held = np.asarray(matching[0])
            return held[held >= 0]

    from clustergauge.kernels.assignment.compiled import match_by_auction

    return match_by_auction(rows, columns, gains)
