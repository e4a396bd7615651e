"""Tables of labels that stay where they are, in Dask or on a device: blocks' tables, added up."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from clustergauge.inputs.backend import place_of
from clustergauge.inputs.concatenation import concatenate
from clustergauge.inputs.selection import Missing, Policy, Selection, select
from clustergauge.summaries.contingency import Contingency, select_pair


def count_blocks(
    truth: Any, pred: Any, weights: Any, missing: Missing, threads: int | None
) -> Contingency:
    count = partial(_count, policy=Policy(missing=missing), threads=threads or 1)
    table: Contingency = _map_reduce(truth, pred, weights, count, Contingency.merge)
    return table


def split_noise(
    table: Contingency, truth: Any, pred: Any, weights: Any, policy: Policy
) -> Selection:
    """Apply a policy that makes singletons of noise rows with fractional weights.

    The table has only their sums, so a second pass fetches them: each is a cell of the result.
    """
    cells = table._as_selection()
    if (noise := cells.labels.rows_named(policy.noise)) is not None:
        rows = _map_reduce(truth, pred, weights, partial(_noise, noise=policy.noise), concatenate)
        cells = concatenate([cells.take(np.flatnonzero(~noise)), rows])
    chosen = select(cells.labels, cells.truth, cells.weights, policy)
    chosen.left_out = table.left_out | chosen.left_out
    return chosen


def _map_reduce(
    truth: Any, pred: Any, weights: Any, work: Callable[..., Any], combine: Callable[[Any], Any]
) -> Any:
    if place_of(truth, pred, weights) == "dask":
        from clustergauge.inputs.dask_blocks import map_reduce
    else:
        from clustergauge.inputs.device_arrays import map_reduce
    return map_reduce({"truth": truth, "pred": pred, "weights": weights}, work, combine)


def _count(*block: Any, policy: Policy, threads: int) -> Contingency:
    return Contingency._of(_entries(block, policy, threads, None), threads)


def _noise(*block: Any, noise: Hashable) -> Selection:
    entries = _entries(block, Policy(missing="drop"), 1, noise)
    mask = entries.labels.rows_named(noise)
    return entries.take(np.flatnonzero([] if mask is None else mask))


def _entries(block: tuple[Any, ...], policy: Policy, threads: int, apart: Hashable) -> Selection:
    truth, pred, weights = block
    if place_of(*block) == "device":
        from clustergauge.backends.device.cells import select_cells

        return select_cells(truth, pred, weights, policy, apart)
    return select_pair(truth, pred, weights, policy, threads)
