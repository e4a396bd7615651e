"""Turns users' inputs into `Rows`, whether they are in memory, in Dask or on a device."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import HOW_TO_FETCH, backend_of, require_memory
from clustergauge.inputs.device_arrays import fetched
from clustergauge.inputs.doubts import refuse_doubts
from clustergauge.inputs.gaps import is_sample, refuse_gaps_in_block
from clustergauge.inputs.graph import as_graph
from clustergauge.inputs.id_join import align
from clustergauge.inputs.interfaces import Joined, Shape, Space
from clustergauge.inputs.joining import line_up, require_points
from clustergauge.inputs.labels import Labels, column_name, encode
from clustergauge.inputs.memberships import Memberships
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.options import RowOptions, without_doubts
from clustergauge.inputs.rows import Rows, concatenate, group_equal_rows
from clustergauge.inputs.selection import Against, rows_to_keep_apart
from clustergauge.inputs.task import Task
from clustergauge.kernels.pool import check_threads
from clustergauge.messages import Option


def read_task(
    against: Against,
    judge: Any,
    labels: Labels,
    options: RowOptions,
    *,
    weights: Any = None,
    metric: Metric | None = None,
    threads: int | None = None,
    **groupings: Labels,
) -> Task:
    """Reads one clustering and `judge`: the reference, points or graph to score it against."""
    check_threads(threads)
    metric = metric or Metric()
    groupings = {role: each for role, each in groupings.items() if each is not None}
    if isinstance(judge, Joined) and (against == "reference" or isinstance(judge, Rows)):
        if labels is not None or weights is not None or groupings:
            raise InputError(
                "A table already holds both labelings and their weights: pass it alone."
            )
        rows = judge._as_rows(options)
    elif against == "reference":
        rows = _read_pair(judge, labels, groupings, weights, options, threads)
    else:
        rows = _read_points(judge, labels, groupings, weights, options, metric, threads)
    if against == "reference" and is_sample(rows) and rows.table is not None:
        raise InputError(
            "A table lacks the unlabelled rows, which ",
            Option("truth_sample"),
            " needs. Pass the two labelings.",
            code="needs_rows",
        )
    return Task(rows, against, next(iter(rows.candidates)), metric, threads)


def _read_pair(
    truth: Labels,
    pred: Labels,
    groupings: Mapping[str, Labels],
    weights: Any,
    options: RowOptions,
    threads: int | None,
) -> Rows:
    """Rows that are not in memory are counted where they lie, and only their cells are fetched."""
    if pred is None:
        raise InputError("pred is missing. Pass two labelings, or one Contingency table.")
    if truth is None:
        raise InputError("truth is None. It must hold the reference label of each row.")
    named = {"truth": truth, "pred": pred, "weights": weights, **groupings}
    if not (backend := backend_of(*named.values())):
        return _line_up_pair(named, options, threads)
    _refuse_ids(*named.values())
    count = partial(_count_block, [*named], without_doubts(options), threads or 1)
    if backend == "device":
        if groupings:
            require_memory(f"With {' and '.join(groupings)}, the labels", *named.values())
        from clustergauge.backends.device import reduce_on_device

        cells = reduce_on_device(named, count, _add_up)
    else:
        from clustergauge.backends.dask.task_graph import reduce_blocks
        from clustergauge.inputs.dask_blocks import cut_into_blocks

        cells = reduce_blocks(cut_into_blocks(named), count, _add_up)
    cells.reference.column, cells.labels.column = column_name(truth), column_name(pred)
    cells.options = options
    refuse_doubts(cells)
    return cells  # type: ignore[no-any-return]


def _line_up_pair(named: Mapping[str, Any], options: RowOptions, threads: int | None) -> Rows:
    others = {role: each for role, each in named.items() if role != "pred"}
    return line_up({"pred": named["pred"]}, **others, options=options, threads=threads)


def _count_block(roles: list[str], options: RowOptions, threads: int, *parts: Any) -> Rows:
    if backend_of(*parts) == "device":
        from clustergauge.backends.device import count_block_on_device

        truth, pred, weights = parts
        return count_block_on_device(truth, pred, weights, options)
    rows = _line_up_pair(dict(zip(roles, parts, strict=True)), options, threads)
    refuse_gaps_in_block(rows)
    return group_equal_rows(rows, rows_to_keep_apart(rows, "reference"), threads)


def _add_up(blocks: Iterable[Rows]) -> Rows:
    cells = concatenate(blocks)
    return group_equal_rows(cells, rows_to_keep_apart(cells, "reference"), 1)


def _read_points(
    X: Any,
    labels: Labels,
    groupings: Mapping[str, Labels],
    weights: Any,
    options: RowOptions,
    metric: Metric,
    threads: int | None,
) -> Rows:
    X = as_graph(X)
    if X is None and not isinstance(labels, Memberships):  # some measures of these need no points
        require_points(X)
    if isinstance(X, Space) and X._holds != "points":
        require_memory("A graph or neighbours, and their labels,", labels, weights)
    for role, each in groupings.items():
        require_memory(f"The {role}, and the rows that they describe,", X, labels, each, weights)
    if backend_of(X) or backend_of(labels, weights) == "dask":
        _refuse_ids(X, labels, weights)
    if backend_of(X, labels, weights) == "dask":
        from clustergauge.backends.dask.points import read_in_dask

        rows = read_in_dask(X, labels, weights, metric, without_doubts(options))
        refuse_doubts(replace(rows, options=options))
        return rows
    labels, weights = fetched(labels), fetched(weights)
    if backend_of(X):  # its rows go by position, so the labels must be a plain column
        from clustergauge.backends.device import read_on_device

        X = read_on_device(X, metric)
        labels, weights = align({"labels": labels, "weights": weights})
        labels = encode(labels, "labels", threads)
    inputs: Any = {"X": X, "weights": weights, **groupings}
    return line_up({"labels": labels}, **inputs, options=options, metric=metric, threads=threads)


def _refuse_ids(*inputs: Any) -> None:
    if any(isinstance(each, Mapping | Shape) for each in inputs):
        raise InputError(
            "Rows in Dask or on a device go by position, so they cannot be joined with a dict, "
            f"groups, links, memberships or a tree. {HOW_TO_FETCH}",
            code="needs_memory",
        )
