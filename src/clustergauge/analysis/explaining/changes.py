"""What changed from one run to the next: each cluster's share, its status and its stable id."""

from hashlib import blake2b
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from clustergauge.analysis.explaining.labelings import explain_rows
from clustergauge.analysis.explaining.row_names import ids_at, or_none, row_names
from clustergauge.errors import InputError
from clustergauge.inputs.labels import Labeling, Mark, as_objects
from clustergauge.inputs.noise import noise_codes
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import select_changes, with_arrivals_absent
from clustergauge.inputs.task import Task, require_clustered
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.messages import Option
from clustergauge.results.changes import (
    ChangeExplanation,
    ClusterShare,
    ClusterStatus,
    OneSidedRow,
    StableId,
)
from clustergauge.results.explanation import UNMATCHED, Explanation, real_merges, real_splits
from clustergauge.results.records import Records

_FRESH_IDS = 10**15, 2**53  # far from any counter, and exact as floats, as JSON may make them


class _Run(NamedTuple):
    """The clusters of one run, with all their rows, whether or not the other run has them."""

    names: Array
    sizes: Array
    scored: Array  # for each cluster of the contingency table, its code in `names`
    noise: Array  # the codes of its noise labels

    @classmethod
    def of(cls, given: Labeling, scored: Labeling, rows: Rows) -> "_Run":
        has = given.codes >= 0
        sizes = group_sums(given.codes[has], rows.amounts[has], len(given.names))
        noise = noise_codes(given, rows)
        return cls(given.names, sizes, np.unique(scored.codes), noise[sizes[noise] > 0])

    @property
    def clusters(self) -> Array:
        """The codes of the labels that have rows, and are not noise."""
        return np.setdiff1d(np.flatnonzero(self.sizes), self.noise)


def explain_changes(task: Task, ids: Any, top: int) -> ChangeExplanation:
    if task.is_sample:
        raise InputError(
            Option("changes", True),
            " compares two whole runs. Leave out ",
            Option("truth_sample"),
            ".",
            code="idle_option",
        )
    task.require_partitions()
    rows, names = with_arrivals_absent(task.rows), row_names(ids, task.rows, None)
    chosen = require_clustered(select_changes(rows))
    found = explain_rows(chosen, task, names, top)
    before, after = rows.reference, rows.labels

    def one_sided(labels: Labeling, other: Labeling) -> Records[OneSidedRow] | None:
        has, lacks = (each.rows_marked(Mark.ABSENT) for each in (labels, other))
        mask = (
            np.zeros(len(rows), bool) if lacks is None else lacks if has is None else lacks & ~has
        )
        entries = np.flatnonzero(mask)
        own = ids_at(entries, rows.positions, names), or_none(labels.names)[labels.codes[entries]]
        return None if rows.is_grouped else Records(OneSidedRow, *own)

    sides = _Run.of(before, chosen.reference, rows), _Run.of(after, chosen.labels, rows)
    statuses, stable = _with_stable_ids(found, *sides, rows)
    absent = after.rows_marked(Mark.ABSENT)
    listed = np.arange(len(rows)) if absent is None else np.flatnonzero(~absent)
    own = ids_at(listed, rows.positions, names), stable[after.codes[listed]]
    return ChangeExplanation(
        **vars(found),
        statuses=statuses,
        stable_ids=None if rows.is_grouped else Records(StableId, *own),
        shares=_shares(found._partners, *sides),
        added=one_sided(after, before),
        removed=one_sided(before, after),
    )


def _matched(partners: Array, before: _Run, after: _Run) -> tuple[Array, Array]:
    """The codes of the earlier and the later clusters that are matched."""
    matched = np.flatnonzero(partners != UNMATCHED)
    old, new = before.scored[matched], after.scored[partners[matched]]
    is_cluster = (old < len(before.names)) & (new < len(after.names))  # not a withheld row
    return old[is_cluster], new[is_cluster]


def _shares(partners: Array, before: _Run, after: _Run) -> Records[ClusterShare]:
    """Each cluster beside its match, and noise beside noise; the greatest change of share first."""
    old, new = _matched(partners, before, after)
    if len(before.noise) and len(after.noise):
        old, new = np.append(old, before.noise[0]), np.append(new, after.noise[0])
    gone = np.setdiff1d(np.flatnonzero(before.sizes), old)
    fresh = np.setdiff1d(np.flatnonzero(after.sizes), new)
    old = np.concatenate([old, gone, np.full(len(fresh), UNMATCHED)])
    new = np.concatenate([new, np.full(len(gone), UNMATCHED), fresh])
    sizes = np.append(before.sizes, 0)[old], np.append(after.sizes, 0)[new]
    shares = sizes[0] / (before.sizes.sum() or 1), sizes[1] / (after.sizes.sum() or 1)
    change = shares[1] - shares[0]
    order = np.lexsort((-shares[1], -np.abs(change).round(12)))
    columns = or_none(before.names)[old], or_none(after.names)[new], *sizes, *shares, change
    return Records(ClusterShare, *(column[order] for column in columns))


def _statuses(found: Explanation, before: _Run, after: _Run, rows: Rows) -> tuple[Array, Array]:
    """For each later cluster, what became of it, and the earlier one whose id it keeps."""
    count = len(after.names)
    old, new = _matched(found._partners, before, after)
    predecessor = np.full(count, UNMATCHED)
    predecessor[new] = old
    earlier, later = rows.reference.codes, rows.labels.codes
    is_known = (later >= 0) & (earlier >= 0) & ~np.isin(earlier, before.noise)
    stayed = is_known & (earlier == np.append(predecessor, UNMATCHED)[later])
    known, kept = (group_sums(later[m], rows.amounts[m], count) for m in (is_known, stayed))
    gained, lost = after.sizes - kept, np.append(before.sizes, 0)[predecessor] - kept
    cases = {
        "new": known == 0,
        "merged": np.isin(np.arange(count), after.scored[real_merges(found.table)]),
        "split": (predecessor == UNMATCHED)
        | np.isin(predecessor, before.scored[real_splits(found.table)]),
        "unchanged": np.isclose(gained + lost, 0, atol=1e-12 * after.sizes),
        "grown": gained >= lost,
    }
    return np.select([*cases.values()], [*cases], "shrunk"), predecessor


def _with_stable_ids(
    found: Explanation, before: _Run, after: _Run, rows: Rows
) -> tuple[Records[ClusterStatus], Array]:
    """The later clusters and then the retired ones; and the id for each later code."""
    status, predecessor = _statuses(found, before, after, rows)
    live, retired = after.clusters, np.setdiff1d(before.clusters, predecessor)
    ids = np.full(len(after.names) + 1, None)
    ids[live] = inherited = or_none(before.names)[predecessor[live]]
    fresh = live[predecessor[live] == UNMATCHED]
    ids[fresh] = _fresh_ids(len(fresh), before, rows)
    gone, nothing = as_objects(before.names)[retired], np.full(len(retired), None)
    columns = (
        (ids[live], gone),
        (status[live], np.full(len(retired), "retired")),
        (inherited, gone),
        (as_objects(after.names)[live], nothing),
        (np.append(before.sizes, 0)[predecessor[live]], before.sizes[retired]),
        (after.sizes[live], np.zeros(len(retired), after.sizes.dtype)),
    )
    return Records(ClusterStatus, *map(np.concatenate, columns)), ids


def _fresh_ids(count: int, before: _Run, rows: Rows) -> list[Any]:
    """Random ids, seeded by a hash of both runs.

    Counting on from the highest id would reuse one that an even earlier run had retired.
    """
    taken, ids = as_objects(before.names)[before.clusters].tolist(), rows.inputs.ids
    digest = blake2b(repr([taken, None if ids is None else ids.tolist()]).encode(), digest_size=16)
    for each in rows.reference, rows.labels:
        digest.update(each.codes.astype("<i8").tobytes())
    rng = np.random.default_rng(int.from_bytes(digest.digest()))
    write = int if all(isinstance(name, Integral) for name in taken) else str
    used, fresh = set(taken), dict[Any, None]()
    while len(fresh) < count:
        drawn = map(write, rng.integers(*_FRESH_IDS, count - len(fresh)).tolist())
        fresh |= {each: None for each in drawn if each not in used}
    return list(fresh)
