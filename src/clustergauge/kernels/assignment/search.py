"""The search for shortest augmenting paths."""

import math
from heapq import heappop, heappush
from typing import Any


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
