"""Counts the cells of a large, sparse table by radix sort, in time linear in the rows.

Each pair of codes is packed into one key. The keys are dealt into buckets by their top bits, so
that a bucket can be sorted within the processor's cache, and runs of equal keys are the cells.
"""

from itertools import pairwise

import numpy as np

from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting import compiled
from clustergauge.kernels.matrices import as_kernel_codes, as_kernel_input
from clustergauge.kernels.pool import in_order, spans

_MOST_BUCKET_BITS = 10


def count_by_radix(
    first: Array, second: Array, shape: tuple[int, int], amount: Array | None, threads: int | None
) -> tuple[Array, Array, Array]:
    """The pairs of codes that occur, in order, and each pair's rows or sum of `amount`."""
    column_bits = (shape[1] - 1).bit_length()
    key_bits = (shape[0] - 1).bit_length() + column_bits
    bucket_bits = min((64 * len(first) // sizes.TASK_ROWS).bit_length(), _MOST_BUCKET_BITS)
    low_bits = max(key_bits - bucket_bits, 0)
    keys, carried, edges = _deal(first, second, amount, column_bits, low_bits, bucket_bits, threads)

    # A task is a run of whole buckets, with about a quarter of the usual rows.
    cuts = np.flatnonzero(np.diff(4 * edges[:-1] // sizes.TASK_ROWS, prepend=-1))
    tasks = [edges[start : stop + 1] for start, stop in pairwise([*cuts, len(edges) - 1])]
    found = in_order(lambda task: compiled.sort(keys, carried, task, low_bits), tasks, threads)
    starts = np.cumsum([0, *found])
    rows, columns = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int64)
    sums = np.zeros(starts[-1], np.int64 if amount is None else amount.dtype)

    def merge(task: int) -> None:
        span, cells = slice(tasks[task][0], tasks[task][-1]), slice(*starts[task : task + 2])
        amounts = None if carried is None else carried[span]
        compiled.merge_runs(
            keys[span], amounts, column_bits, rows[cells], columns[cells], sums[cells]
        )

    list(in_order(merge, range(len(tasks)), threads))
    return rows, columns, sums


def _deal(
    first: Array,
    second: Array,
    amount: Array | None,
    column_bits: int,
    low_bits: int,
    bucket_bits: int,
    threads: int | None,
) -> tuple[Array, Array | None, Array]:
    """The keys and their amounts, in order of bucket and then of row, and the buckets' edges."""
    parts = spans(len(first), sizes.TASK_ROWS)
    counts = np.zeros((len(parts), 1 << bucket_bits), np.int64)

    def packing(part: int) -> tuple[Array, Array, int, int]:
        span = parts[part]
        return as_kernel_codes(first[span]), as_kernel_codes(second[span]), column_bits, low_bits

    list(in_order(lambda p: compiled.tally(*packing(p), counts[p]), range(len(parts)), threads))
    edges = np.concatenate([[0], counts.sum(axis=0).cumsum()])
    offsets = edges[:-1] + counts.cumsum(axis=0) - counts
    keys = np.empty(len(first), np.int64)
    carried = None if amount is None else np.empty(len(first), amount.dtype)

    def deal(part: int) -> None:
        amounts = None if amount is None else as_kernel_input(amount[parts[part]])
        compiled.deal(*packing(part), offsets[part], keys, amounts, carried)

    list(in_order(deal, range(len(parts)), threads, "Counting"))
    return keys, carried, edges
