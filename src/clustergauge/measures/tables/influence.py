"""What deleting one row does to a sum over a table.

All rows of a cell do the same, so every array here has one entry for each cell that is not empty.
"""

from typing import NamedTuple

from clustergauge.kernels import Array
from clustergauge.summaries.contingency import Contingency


class CellInfluence(NamedTuple):
    """How much a sum falls when a row is deleted, up to a constant that all rows share."""

    row: Array | float
    stray: Array | float  # the same, if the row had no other in its cell
    # How much of `row` is owed to one other row: of the same cell, class only, or cluster only.
    cell_mate: Array | float = 0.0
    class_mate: Array | float = 0.0
    cluster_mate: Array | float = 0.0


class Side(NamedTuple):
    """The classes of a table, or its clusters."""

    table: Contingency
    is_truth: bool

    @property
    def sizes(self) -> Array:
        return self.table.class_sizes if self.is_truth else self.table.cluster_sizes

    @property
    def of_cell(self) -> Array:
        return self.table._cells.class_of if self.is_truth else self.table._cells.cluster_of

    def influence(
        self, row: Array, stray: Array, cell_mate: Array | float, mate: Array | float
    ) -> CellInfluence:
        """Where only the rows of one group matter to each other."""
        mates = (mate, 0.0) if self.is_truth else (0.0, mate)
        return CellInfluence(row, stray, cell_mate, *mates)


def margins_of_cells(table: Contingency) -> tuple[Array, Array]:
    """The size of each cell's class, and of its cluster."""
    return table.class_sizes[table._cells.class_of], table.cluster_sizes[table._cells.cluster_of]


def largest_cell(table: Contingency) -> float:
    """The most rows that a cell can hold, in any shuffle."""
    return float(min(table.class_sizes.max(), table.cluster_sizes.max()))
