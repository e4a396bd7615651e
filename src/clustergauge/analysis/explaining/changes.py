"""What changed between two clusterings, of which neither is the reference."""

from typing import Any, NamedTuple

import numpy as np

from clustergauge.analysis.explaining.labelings import explain_rows
from clustergauge.analysis.explaining.row_names import ids_at, row_names
from clustergauge.inputs.labels import Labeling, Mark, as_objects
from clustergauge.inputs.noise import noise_codes
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import select_changes
from clustergauge.inputs.task import Task, require_clustered
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.results.changes import ChangeExplanation, ClusterShare, OneSidedRow
from clustergauge.results.explanation import UNMATCHED
from clustergauge.results.records import Records


class _Side(NamedTuple):
    """The clusters of one run, with all their rows, whether or not the other run has them."""

    names: Array
    sizes: Array
    scored: Array  # the code here of each cluster of the table
    noise: Array  # the codes of its noise labels

    @classmethod
    def of(cls, given: Labeling, scored: Labeling, rows: Rows) -> "_Side":
        has = given.codes >= 0
        sizes = group_sums(given.codes[has], rows.amounts[has], len(given.names))
        noise = noise_codes(given, rows)
        return cls(given.names, sizes, np.unique(scored.codes), noise[sizes[noise] > 0])


def explain_changes(task: Task, ids: Any, top: int) -> ChangeExplanation:
    task.require_partitions()
    rows, names = task.rows, row_names(ids, task.rows, None)
    chosen = require_clustered(select_changes(rows))
    found = explain_rows(chosen, task, names, top)
    before, after = rows.reference, rows.labels

    def one_sided(labels: Labeling, other: Labeling) -> Records[OneSidedRow] | None:
        has, lacks = (each.rows_marked(Mark.ABSENT) for each in (labels, other))
        mask = (
            np.zeros(len(rows), bool) if lacks is None else lacks if has is None else lacks & ~has
        )
        entries = np.flatnonzero(mask)
        own = ids_at(entries, rows.positions, names), _or_none(labels.names)[labels.codes[entries]]
        return None if rows.is_grouped else Records(OneSidedRow, *own)

    sides = _Side.of(before, chosen.reference, rows), _Side.of(after, chosen.labels, rows)
    return ChangeExplanation(
        **vars(found),
        shares=_shares(found._partners, *sides),
        added=one_sided(after, before),
        removed=one_sided(before, after),
    )


def _shares(partners: Array, before: _Side, after: _Side) -> Records[ClusterShare]:
    """Each cluster beside its match, and noise beside noise; the greatest change of share first."""
    matched = np.flatnonzero(partners != UNMATCHED)
    old, new = before.scored[matched], after.scored[partners[matched]]
    is_cluster = (old < len(before.names)) & (new < len(after.names))  # and no withheld row
    old, new = old[is_cluster], new[is_cluster]
    if len(before.noise) and len(after.noise):
        old, new = np.append(old, before.noise[0]), np.append(new, after.noise[0])
    gone = np.setdiff1d(np.flatnonzero(before.sizes), old)
    fresh = np.setdiff1d(np.flatnonzero(after.sizes), new)
    old = np.concatenate([old, gone, np.full(len(fresh), UNMATCHED)])
    new = np.concatenate([new, np.full(len(gone), UNMATCHED), fresh])
    sizes = np.append(before.sizes, 0)[old], np.append(after.sizes, 0)[new]
    shares = sizes[0] / before.sizes.sum(), sizes[1] / after.sizes.sum()
    change = shares[1] - shares[0]
    order = np.lexsort((-shares[1], -np.abs(change).round(12)))
    columns = _or_none(before.names)[old], _or_none(after.names)[new], *sizes, *shares, change
    return Records(ClusterShare, *(column[order] for column in columns))


def _or_none(names: Array) -> Array:
    """The names, and None for the code -1."""
    return np.append(as_objects(names), np.array([None]))
