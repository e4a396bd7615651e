"""The table of a few close integers, in as few steps as can be: people ask for it in loops."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from clustergauge.kernels import Array, sizes

_ANY_KERNEL = "clustergauge.kernels.compiled.jit"

# The labels in use and their sizes, for both sides; then each cell's row, column and count.
SmallTable = tuple[Array, Array, Array, Array, Array, Array, Array]


@cache
def _compiled() -> Callable[[Array, Array, int], Any]:
    from clustergauge.kernels.counting.compiled.cells import small_table

    return small_table


def count_small(first: Array, second: Array) -> SmallTable | None:
    """For int64 labels. None if their table would be too large to hold densely.

    Counts are exact, so it changes nothing that compiled code takes over once it is loaded.
    """
    most = max(sizes.DENSE_CELLS, len(first))
    # Arrays of another layout would compile anew.
    if _ANY_KERNEL in sys.modules and first.flags.carray and second.flags.carray:
        table: SmallTable = _compiled()(first, second, most)
        return table if len(table[0]) else None
    low, other_low = first.item(first.argmin()), second.item(second.argmin())
    height = first.item(first.argmax()) - low + 1
    width = second.item(second.argmax()) - other_low + 1
    if height * width > most:
        return None
    keys = (first - low if low else first) * width
    keys += second - other_low if other_low else second
    dense = np.bincount(keys, None, height * width).reshape(height, width)
    down, across = np.add.reduce(dense, 1), np.add.reduce(dense, 0)
    rows, columns = down.nonzero()[0], across.nonzero()[0]
    if len(rows) < height or len(columns) < width:
        dense, down, across = dense[rows][:, columns], down[rows], across[columns]
    cells = dense.nonzero()
    rows, columns = rows + low if low else rows, columns + other_low if other_low else columns
    return rows, down, columns, across, cells[0], cells[1], dense[cells]
