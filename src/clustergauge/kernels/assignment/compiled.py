"""The loop of `search`, from the same source, and the bids of `auction`."""

from clustergauge.kernels import Array
from clustergauge.kernels.assignment import search
from clustergauge.kernels.compiled.jit import kernel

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
