"""The sums over all pairs of leaves that correlate their distances with their merges' heights.

Each pass gives Σ e, Σ e² and Σ e h, where h is the height of a pair's merge and e is its distance
over a typical one, less 1. So variances do not cancel, and squares do not overflow.
"""

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.blocks import Block
from clustergauge.kernels.matrices import as_kernel_input
from clustergauge.kernels.merging.dendrogram import Dendrogram
from clustergauge.kernels.pool import in_order, spans

_TITLE = "Distances"


def _scale(block: Block, leaves: int) -> float:
    rows = np.arange(0, leaves, -(-leaves // 16))
    distances = block(rows, rows)[np.triu_indices(len(rows), 1)]
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def sums_by_blocks(block: Block, tree: Dendrogram, heights: Array, threads: int | None) -> Array:
    """For any metric."""
    order, gaps = tree
    typical, panels = _scale(block, len(order)), spans(len(order), sizes.BLOCK_PANEL)

    def within(panel: slice) -> Array:
        rows, own = order[panel], gaps[panel.start : panel.stop - 1]
        upper = np.triu(np.ones((len(own), len(own)), bool))
        merges = np.maximum.accumulate(np.where(upper, own, 0), axis=1)
        return _sums(block(rows, rows)[:-1, 1:][upper] / typical - 1, heights[merges[upper]])

    def between(first: slice, second: slice) -> Array:
        down = np.maximum.accumulate(gaps[first.start : second.start][::-1])[::-1]
        across = np.maximum.accumulate(gaps[second.start - 1 : second.stop - 1])
        merges = np.maximum(down[: first.stop - first.start, None], across)
        return _sums(block(order[first], order[second]) / typical - 1, heights[merges])

    def tile(pair: tuple[slice, slice]) -> Array:
        return within(pair[0]) if pair[0] == pair[1] else between(*pair)

    tiles = [(first, second) for i, second in enumerate(panels) for first in panels[: i + 1]]
    return sum(in_order(tile, tiles, threads, _TITLE, 1e-8 * len(order) ** 2), np.zeros(3))


def sums_by_differences(
    values: Array, manhattan: bool, tree: Dendrogram, heights: Array, threads: int | None
) -> Array:
    """For Euclidean or Manhattan distances between dense rows."""
    from clustergauge.kernels.merging.compiled import TARGETS, sums_up_to

    rows = as_kernel_input(values[tree.order], np.float64)

    def block(sources: Array, targets: Array) -> Array:
        return np.linalg.norm(rows[sources, None] - rows[targets], 1 if manhattan else 2, axis=2)  # type: ignore[no-any-return]

    fixed = (
        rows,
        manhattan,
        as_kernel_input(tree.gaps),
        as_kernel_input(heights),
        _scale(block, len(rows)),
    )
    longest_first = spans(len(rows), TARGETS)[::-1]
    seconds = len(rows) ** 2 * (2e-10 + 2e-11 * rows.shape[1])
    parts = in_order(
        lambda span: sums_up_to(*fixed, span.start, span.stop),
        longest_first,
        threads,
        _TITLE,
        seconds,
    )
    return sum(parts, np.zeros(3))


def _sums(excess: Array, heights: Array) -> Array:
    return np.array([excess.sum(), (excess * excess).sum(), (excess * heights).sum()])
