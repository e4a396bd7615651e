"""The sums of the least and of the greatest distances, in a few passes that keep none of them.

Each pass counts the distances in narrow bins round the two cut-offs, and the next looks into the
bin that holds each. It stops when what is left unsorted in a bin cannot change the sum.
"""

import math
from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.blocks import Block
from clustergauge.kernels.pool import in_order, spans

_BINS = 1 << 12
_SAMPLED_ROWS = 512
_PRECISION = 1e-12  # as a share of the difference of the two sums


class ExtremeSums(NamedTuple):
    """Sums of as many distances as there are pairs within clusters, each less a `typical` one."""

    within: float
    least: float
    greatest: float
    typical: float


class _Window(NamedTuple):
    """Where the cut-off for the least of `sign` times the distances is being looked for."""

    sign: int
    low: float
    high: float

    def tally(self, values: Array, copies: Array | None) -> Array:
        """The count and the sum of the values below the window, and then of those in each bin."""
        values = values if self.sign > 0 else -values
        near = np.flatnonzero(values <= self.high)
        values, copies = values[near], None if copies is None else copies[near]
        scale = _BINS / (self.high - self.low) if self.high > self.low else 0.0
        bins = ((values - self.low).clip(0) * scale).astype(np.int64).clip(max=_BINS - 1) + 1
        bins[values < self.low] = 0
        amounts = values if copies is None else values * copies
        return np.stack([np.bincount(bins, each, _BINS + 1) for each in (copies, amounts)])

    def settle(self, tally: Array, wanted: int, span: float) -> tuple[float, float, "_Window"]:
        """The sum as best known, the most that it can be off, and where to look next."""
        counts, sums = tally
        so_far = counts.cumsum()
        if so_far[0] > wanted:
            return 0.0, math.inf, self._replace(low=-span, high=self.low)
        if so_far[-1] < wanted:
            return 0.0, math.inf, self._replace(low=self.high, high=span)
        last = max(int(np.searchsorted(so_far, wanted)), 1)
        needed, width = wanted - so_far[last - 1], (self.high - self.low) / _BINS
        total = math.fsum(sums[:last]) + (needed * sums[last] / counts[last] if needed else 0)
        # The margin keeps a value that rounding put in this bin inside the next window.
        low, high = self.low + (last - 1.01) * width, self.low + (last + 0.01) * width
        resolved = width <= np.spacing(max(abs(low), abs(high)))
        doubt = 0.0 if resolved else min(needed, counts[last] - needed) * width
        return total, doubt, self._replace(low=low, high=high)


def extreme_sums(
    block: Block, codes: Array, weights: Array | None, within_pairs: int, threads: int | None
) -> ExtremeSums:
    """Over pairs of rows, where a row of whole weight w stands for w copies."""
    n = len(codes)
    some = np.arange(0, n, -(-n // _SAMPLED_ROWS))
    sample = block(some, some)[np.triu_indices(len(some), 1 if len(some) > 1 else 0)]
    shift = float(np.median(sample))  # so that nearly equal distances keep their differences
    share = within_pairs / math.comb(n if weights is None else int(weights.sum()), 2)
    levels = np.clip([share / 2 - 0.001, 2 * share + 0.001], 0, 1)
    windows = [_Window(sign, *np.quantile(sign * (sample - shift), levels)) for sign in (1, -1)]

    def one_pass() -> Iterator[tuple[float, float, Array]]:
        def visit(
            values: Array, copies: Array | None, together: Array
        ) -> tuple[float, float, Array]:
            values -= shift
            inside = values[together] if copies is None else (values * copies)[together]
            tallies = np.stack([window.tally(values, copies) for window in windows])
            return float(inside.sum()), float(np.abs(values).max(initial=0)), tallies

        return _over_pairs(visit, block, codes, weights, threads)

    while True:
        within, span, tallies = 0.0, 0.0, np.zeros((2, 2, _BINS + 1))
        for part, reach, tally in one_pass():
            within, span, tallies = within + part, max(span, reach), tallies + tally
        settled = [w.settle(t, within_pairs, span) for w, t in zip(windows, tallies, strict=True)]
        (least, doubt, _), (negated, other_doubt, _) = settled
        if doubt + other_doubt <= _PRECISION * max(-negated - least, 0):
            return ExtremeSums(within, least, -negated, shift)
        windows = [window for _, _, window in settled]


def _over_pairs(
    visit: Callable[[Array, Array | None, Array], tuple[float, float, Array]],
    block: Block,
    codes: Array,
    weights: Array | None,
    threads: int | None,
) -> Iterator[tuple[float, float, Array]]:
    """Visit each tile's distances, their numbers of copies, and a mask of those within clusters."""
    panels = [np.arange(span.start, span.stop) for span in spans(len(codes), sizes.BLOCK_PANEL)]

    def tile(pair: tuple[Array, Array]) -> tuple[float, float, Array]:
        down, across = pair
        values = block(down, across).astype(np.float64, copy=False)
        together = codes[down, None] == codes[across]
        copies = None if weights is None else np.outer(weights[down].astype(float), weights[across])
        if down is not across:
            return visit(
                values.ravel(), None if copies is None else copies.ravel(), together.ravel()
            )
        upper = ~np.tri(len(down), k=0 if copies is None else -1, dtype=bool)
        if copies is not None and weights is not None:
            np.fill_diagonal(copies, weights[down] * (weights[down] - 1.0) / 2)
        return visit(values[upper], None if copies is None else copies[upper], together[upper])

    return in_order(tile, list(combinations_with_replacement(panels, 2)), threads, "Distances")
