"""The compiled loop of `search`, and the auction for tables in which its paths grow long.

Rows bid for columns, and each bid raises a price by at least a step. When every row holds a
column, the matching is within a step for each row of the best. The step shrinks from round to
round, to about the number of rows times 2**-58 of the largest gain (Bertsekas's ε-scaling).
"""

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.assignment import search
from clustergauge.kernels.jit import kernel

_STEP_BITS = 4

add_rows = kernel()(search.add_rows)


@kernel()
def bid(
    starts: Array,
    lots: Array,
    values: Array,
    waiting: Array,
    owners: Array,
    held: Array,
    prices: Array,
    step: int,
    visits: int,
) -> int:
    """Let the `waiting` bidders bid, and then those they outbid, for about so many cell visits.

    Returns how many still wait; they are at the front of `waiting`.
    """
    count = len(waiting)
    while count and visits > 0:
        outbid = 0
        for bidder in waiting[:count]:
            best = second = -(2**62)
            for cell in range(starts[bidder], starts[bidder + 1]):
                profit = values[cell] - prices[lots[cell]]
                second = max(second, min(profit, best))
                if profit > best:
                    best, held[bidder] = profit, cell
            visits -= starts[bidder + 1] - starts[bidder]
            lot = lots[held[bidder]]
            prices[lot] += best - second + step
            if owners[lot] >= 0:
                waiting[outbid] = owners[lot]
                outbid += 1
            owners[lot] = bidder
        count = outbid
    return count


def match_by_auction(rows: Array, columns: Array, gains: Array) -> Array:
    """The cells of the matching. Rows and columns are numbered from 0 without gaps."""
    # An auction must match everything. So the table is joined with its mirror image, and a row
    # or column goes without by taking its own image, for no gain.
    height, width = rows.max() + 1, columns.max() + 1
    lines = int(height + width)
    bidders = np.concatenate([rows, height + columns, np.arange(lines)])
    lots = np.concatenate([columns, width + rows, width + np.arange(height), np.arange(width)])
    bits = 58 - lines.bit_length()  # a price can reach the sum of a gain for each line
    values = np.rint(np.ldexp(gains / gains.max(), bits)).astype(np.int64)
    values = np.concatenate([values, values, np.zeros(lines, np.int64)])
    order = np.argsort(bidders, kind="stable")
    table = np.searchsorted(bidders[order], np.arange(lines + 1)), lots[order], values[order]

    prices, held = np.zeros((2, lines), np.int64)
    for step_bits in reversed(range(0, bits, _STEP_BITS)):
        owners, waiting = np.full(lines, -1), np.arange(lines)
        while len(waiting):
            left = bid(*table, waiting, owners, held, prices, 1 << step_bits, sizes.SEARCHED_CELLS)
            waiting = waiting[:left]
    cells: Array = order[held]
    return cells[cells < len(rows)]
