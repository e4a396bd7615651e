"""The best one-to-one matching in a sparse table. Rows and columns may stay unmatched.

Cells that plainly belong to it are fixed first, which settles most real tables. The rest is
the Hungarian method by shortest augmenting paths, which looks only at the cells near each row.
Where it has to look far, as with many unrelated clusters, `kernels.assignment.auction` takes over.
"""

import math
from heapq import heappop, heappush
from typing import Any

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import group_maxima


def best_matching(rows: Array, columns: Array, gains: Array) -> Array:
    """The cells, in order, with the greatest sum of gains and at most one to a row or column.

    Cells come in order of row, and their gains are above 0.
    """
    leads_row, rival_in_row = _leaders(rows, gains)
    leads_column, rival_in_column = _leaders(columns, gains)
    # Taking such a cell evicts at most its two rivals, so it never loses.
    chosen = leads_row & leads_column & (gains - rival_in_row >= rival_in_column)
    rest = np.flatnonzero(~_is_taken(rows, chosen) & ~_is_taken(columns, chosen))
    if len(rest):
        chosen[rest[_solve(rows[rest], columns[rest], gains[rest])]] = True
    return np.flatnonzero(chosen)


def _leaders(lines: Array, gains: Array) -> tuple[Array, Array]:
    """Whether each cell is its line's one leader, and the best gain there but the leader's."""
    count = lines.max() + 1
    greatest = np.flatnonzero(gains == group_maxima(lines, gains, count)[lines])
    leads = np.arange(len(gains)) == group_maxima(lines[greatest], greatest, count)[lines]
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
    if len(gains) < sizes.COMPILED_CELLS:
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

    from clustergauge.kernels.assignment.auction import match_by_auction

    return match_by_auction(rows, columns, gains)


def add_rows(first: int, table: Any, matching: Any, scratch: Any, most_visits: int) -> int:
    """Keep the matching best while rows from `first` on join it. Returns the next row to add.

    A new row takes a column, whose holder takes another, and so on, until one takes a free
    column or goes without. Prices on the columns make each step's loss at least 0, so that
    Dijkstra's search finds the chain that loses least. This runs on lists, or compiled.
    """
    starts, rows, columns, gains = table
    cell_of_row, row_of_column, prices = matching
    losses, reached_by = scratch
    visits = 0
    for new_row in range(first, len(cell_of_row)):
        if visits > most_visits:
            return new_row
        queue, settled = [(0.0, 0, 0)][:0], [(0.0, 0)][:0]  # empty, but Numba sees their types
        row, loss_so_far = new_row, 0.0
        least_loss, last_row, last_cell = 0.0, new_row, -1
        while True:
            if loss_so_far < least_loss:
                least_loss, last_row, last_cell = loss_so_far, row, -1
            for cell in range(starts[row], starts[row + 1]):
                visits += 1
                column = columns[cell]
                loss = loss_so_far + prices[column] - gains[cell]
                if loss < least_loss and row_of_column[column] < 0:
                    least_loss, last_row, last_cell = loss, row, cell
                elif loss < least_loss and loss < losses[column]:
                    losses[column], reached_by[column] = loss, cell
                    heappush(queue, (loss, visits, column))  # ties go breadth first
            while queue and queue[0][0] > losses[queue[0][2]]:
                heappop(queue)
            if not queue or queue[0][0] >= least_loss:
                break
            loss, _, column = heappop(queue)
            settled.append((loss, column))
            losses[column] = -math.inf
            row = row_of_column[column]
            loss_so_far = loss + gains[cell_of_row[row]] - prices[column]

        for loss, column in settled:
            prices[column] += least_loss - loss
            losses[column] = math.inf
        for _, _, column in queue:
            losses[column] = math.inf
        while True:
            given_up, cell_of_row[last_row] = cell_of_row[last_row], last_cell
            if last_cell >= 0:
                row_of_column[columns[last_cell]] = last_row
            if last_row == new_row:
                break
            last_cell = reached_by[columns[given_up]]
            last_row = rows[last_cell]
    return len(cell_of_row)
