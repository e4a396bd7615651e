"""Adds up a graph's edges by the clusters at their ends."""

from functools import reduce

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.matrices import frozen, frozen_codes
from clustergauge.kernels.pool import in_order, spans


def edge_sums(
    sources: Array,
    targets: Array,
    weights: Array | None,
    codes: Array,
    count: int,
    threads: int | None,
) -> Array:
    """Three rows: the weight of the edges inside each cluster, leaving it, and entering it."""
    if len(sources) < max(sizes.COMPILED_ROWS, 1):
        start, end = codes[sources], codes[targets]
        amounts = np.ones(len(sources)) if weights is None else weights
        parts = (start, start == end), (start, start != end), (end, start != end)
        return np.array([np.bincount(at, amounts * kept, count) for at, kept in parts], float)

    from clustergauge.kernels.counting.compiled.edges import add_edges

    # The codes are read in no order, so the narrower they are, the more of them stay in the cache.
    narrow = frozen(codes, np.uint16) if count <= 1 << 16 else frozen_codes(codes)

    def add_up(span: slice) -> Array:
        sums = np.zeros((count, 3))
        part = None if weights is None else frozen(weights[span])
        add_edges(frozen_codes(sources[span]), frozen_codes(targets[span]), part, narrow, sums)
        return sums

    tasks = spans(len(sources), max(sizes.TASK_ROWS, 12 * count))
    return reduce(np.add, in_order(add_up, tasks, threads, "Reading edges")).T
