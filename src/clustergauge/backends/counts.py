"""The entries of two labelings, a block at a time, wherever they are."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from clustergauge.backends.device.cells import reduce_on_device, select_cells
from clustergauge.errors import InputError
from clustergauge.inputs.alignment import line_up, refuse_ids_elsewhere
from clustergauge.inputs.backend import backend_of
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.selection import Policy, Selection


def select_pair(
    truth: Labels, pred: Labels, weights: Any, policy: Policy, threads: int | None
) -> Selection:
    """Line up, encode and check two labelings in memory, and choose the rows to score."""
    aligned = line_up(
        {"pred": pred}, truth=truth, weights=weights, unmatched=policy.unmatched, threads=threads
    )
    if aligned.truth is None:
        raise InputError("truth is None. It must hold the reference label of each row.")
    return aligned.select(aligned.predictions["pred"], policy)[0]


def reduce_entries(
    inputs: tuple[Labels, Labels, Any],
    policy: Policy,
    threads: int | None,
    work: Callable[[Selection, int | None], Any],
    combine: Callable[[Any], Any],
    apart: Hashable = None,
) -> Any:
    """Work on each block of truth, pred and weights. Rows of the cluster `apart` stay unmerged."""
    if not (backend := backend_of(*inputs)):
        return work(select_pair(*inputs, policy, threads), threads)
    refuse_ids_elsewhere(policy.unmatched, *inputs)
    named = dict(zip(("truth", "pred", "weights"), inputs, strict=True))
    on_block = partial(_on_block, work, policy, threads or 1, apart)
    if backend == "device":
        return reduce_on_device(named, on_block, combine)
    from clustergauge.backends.dask.task_graph import reduce_blocks
    from clustergauge.inputs.dask_blocks import cut_into_blocks

    return reduce_blocks(cut_into_blocks(named), on_block, combine)


def _on_block(work: Any, policy: Policy, threads: int, apart: Hashable, *block: Any) -> Any:
    truth, pred, weights = block
    if backend_of(*block) == "device":
        return work(select_cells(truth, pred, weights, policy, apart), threads)
    return work(select_pair(truth, pred, weights, policy, threads), threads)
