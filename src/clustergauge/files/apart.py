"""Fetch each labeling with its own ids, for the jobs in which no row of any file may be lost."""

from dataclasses import replace
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.files.job import Job
from clustergauge.files.join import Join
from clustergauge.files.rows import AlignedRows, fetch_rows
from clustergauge.files.table import Table
from clustergauge.files.unmatched import report_unmatched
from clustergauge.inputs.ids import Keyed
from clustergauge.inputs.links import Links
from clustergauge.inputs.tree import Tree


def fetch_apart(job: Job) -> tuple[dict[str, Any], Any, dict[str, int], list[str]]:
    """The labelings and the weights, for the library to join; the rows with no id; and notes."""
    join = replace(job.join, optional=job.join.tables)
    left_out, notes = report_unmatched(join, join.store({}), refuse=False)
    labelings, notes = {}, [*job.notes, *notes]
    for field in job.labelings:
        if isinstance(field.shape, Links | Tree):
            labelings[field.name] = field.shape
        else:
            rows = _fetch_alone(replace(job, labelings=[field], weights=None), field.table)
            labelings[field.name] = _with_ids(rows.labelings[field.name], rows.ids, join)
            notes += rows.notes
    weights = None
    if job.weights:
        rows = _fetch_alone(replace(job, labelings=[]), job.weights.table)
        if missing := rows.left_out.get("missing_weight"):
            raise InputError(
                f'"{job.weights.column.name}" of {job.weights.table.name} is missing in '
                f"{missing:,} of its rows. Here every row needs a weight; 0 leaves one out."
            )
        weights = _with_ids(rows.weights, rows.ids, join)
    return labelings, weights, left_out, notes


def _fetch_alone(job: Job, table: Table) -> AlignedRows:
    keys = {table: job.join.keys[table]} if job.join.keys else {}
    join = Join(job.join.database, [table], keys)
    return fetch_rows(replace(job, join=join, unmatched="drop", notes=[]), counted=False)


def _with_ids(values: Any, ids: Any, join: Join) -> Any:
    if not join.keys:
        return values
    rows = np.flatnonzero(~np.ma.getmaskarray(ids))
    ids = np.ma.getdata(ids)[rows]
    if join.has_integer_ids:
        return Keyed(
            ids.astype(np.int64 if np.can_cast(ids.dtype, np.int64) else object), values.take(rows)
        )
    return Keyed(np.fromiter(map(str, ids.tolist()), object, len(ids)), values.take(rows))
