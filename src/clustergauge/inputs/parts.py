"""Cuts the rows of a task into its segments, or leaves out one block of them at a time."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.gaps import refuse_gaps
from clustergauge.inputs.noise import with_noise_settled
from clustergauge.inputs.rows import InputRows, Rows, group_equal_rows
from clustergauge.inputs.selection import can_count_first, rows_of_test
from clustergauge.inputs.task import Task
from clustergauge.inputs.weights import count_rows
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import run_starts
from clustergauge.messages import Option

MOST_SEGMENTS = 10_000
MOST_BLOCKS = 50  # each costs one more scoring, so more blocks are pooled at random


def segments_of(task: Task) -> Iterator[tuple[Hashable, Task]]:
    """Each segment's name and rows. The rows that have no segment come last, named None."""
    rows = _ready_to_cut(task, "segments")
    column = rows.groupings["segments"]
    last = len(column.names)
    codes = np.where(column.codes < 0, np.int64(last), column.codes)
    order = np.argsort(codes.astype(np.min_scalar_type(last)), kind="stable")
    starts = run_starts(codes[order])
    if len(starts) > MOST_SEGMENTS:
        raise InputError(
            Option("segments"),
            f" has {len(starts):,} different values, and at most {MOST_SEGMENTS:,} are scored. "
            "Name a coarser column, such as the day in place of the time.",
            code="too_many_segments",
        )
    names = [*_as_keys(column.names), None]
    for entries in np.split(order, starts[1:]):
        yield names[codes[entries[0]]], _part(task, rows, entries)


def _as_keys(names: Array) -> list[Hashable]:
    """Python's own values. At nanoseconds, NumPy would make integers of times."""
    is_fine = names.dtype.kind in "Mm" and np.datetime_data(names.dtype)[0] == "ns"
    return list((names.astype(f"{names.dtype.kind}8[us]") if is_fine else names).tolist())


def count_blocks(rows: Rows) -> int:
    """The number of blocks with rows in the test. Refuses such a row if it has no block."""
    test = rows_of_test(rows)
    if (lacking := test.groupings["blocks"].missing_rows()) is not None:
        raise InputError(
            Option("blocks"),
            f" has no value for {count_rows(test.weights, lacking):,} of the rows that are scored. "
            "Give each row its block.",
            code="missing_block",
        )
    return len(np.unique(test.groupings["blocks"].codes))


def without_each_block(task: Task, seed: int | None) -> list[Callable[[], Task]]:
    """For each block, a function that gives the task without it. Candidates share the blocks."""
    rows = _ready_to_cut(task, "blocks")
    column = rows.groupings["blocks"]
    used = np.unique(rows_of_test(rows).groupings["blocks"].codes)
    pool_of = np.full(len(column.names) + 1, -1, np.int8)
    pool_of[used] = np.random.default_rng(seed or 0).permutation(len(used)) % MOST_BLOCKS
    pools = pool_of[column.codes]

    def without(pool: int) -> Task:
        return _part(task, rows, np.flatnonzero(pools != pool))

    return [partial(without, pool) for pool in range(min(len(used), MOST_BLOCKS))]


def _part(task: Task, rows: Rows, entries: Array) -> Task:
    """As if only these entries had been given."""
    part, inputs = rows.take(entries), rows.inputs
    ids = None if inputs.ids is None else inputs.ids[part.input_positions]
    own = InputRows(0 if rows.is_grouped else len(entries), ids, has_index=inputs.has_index)
    return replace(task, rows=replace(part, positions=None, inputs=own))


def _ready_to_cut(task: Task, role: str) -> Rows:
    """Whatever depends on all the rows is settled first, and equal rows are counted as one."""
    rows = task.rows.only(task.name)
    refuse_gaps(rows)
    if rows.options["truth_sample"] == "by_size":
        _require_whole_entities(rows, role)
    if task.against == "reference" and can_count_first(rows):
        rows = group_equal_rows(rows, None, task.threads)
    truth = rows.truth and with_noise_settled(rows.truth)
    return replace(rows.with_labels(with_noise_settled(rows.labels)), truth=truth, is_part=True)


def _require_whole_entities(rows: Rows, role: str) -> None:
    """The size of an entity is its chance to be drawn, which a part of it would not show."""
    labelled = rows.reference.codes >= 0
    entities, groups = rows.reference.codes[labelled], rows.groupings[role].codes[labelled]
    group_of = np.zeros(len(rows.reference.names), groups.dtype)
    group_of[entities] = groups
    if (group_of[entities] != groups).any():
        raise InputError(
            f"Some sampled entities lie in several {role}. With ",
            Option("truth_sample", "by_size"),
            " each must lie in one. Name a column that is the same for all rows of an entity.",
            code="entities_cut",
        )
