"""What changed between two clusterings, of which neither is the reference."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from clustergauge.analysis.explaining.labelings import explain_rows, explain_table, is_counted
from clustergauge.analysis.explaining.row_names import ids_of, row_names
from clustergauge.analysis.notes import input_notes
from clustergauge.errors import InputError
from clustergauge.inputs.alignment import line_up
from clustergauge.inputs.job import Job
from clustergauge.inputs.labels import Labeling, as_objects, position_of
from clustergauge.inputs.selection import Policy, Selection, split_noise_alike
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.messages import Option
from clustergauge.results.changes import ChangeExplanation, ClusterShare, OneSidedRow
from clustergauge.results.explanation import UNMATCHED, Explanation
from clustergauge.results.records import Records


class _Side(NamedTuple):
    """The clusters of one run, with all their rows, whether or not the other run has them."""

    names: Array
    sizes: Array
    scored: Array  # the code here of each cluster of the table


def explain_changes(job: Job, ids: Any, top: int) -> ChangeExplanation:
    if job.policy.unmatched == "singletons":
        raise InputError(
            Option("changes", True),
            " lists the rows that only one side has. Leave out ",
            Option("unmatched", "singletons"),
            ".",
        )
    policy = job.policy
    if policy.noise_as == "drop" and policy.truth_noise is None:
        policy = replace(policy, truth_noise=policy.noise)
    if not is_counted(job):
        return _from_rows(job, policy, ids, top)
    found = explain_table(replace(job, policy=policy), ids, top)
    table, (classes, clusters) = found.table, map(np.arange, found.table.shape)
    sides = (
        _Side(table.classes, table.class_sizes, classes),
        _Side(table.clusters, table.cluster_sizes, clusters),
    )
    return _as_changes(found, policy, sides, None, None)


def _from_rows(job: Job, policy: Policy, ids: Any, top: int) -> ChangeExplanation:
    aligned = line_up(
        {"pred": job.labels},
        truth=job.truth,
        weights=job.weights,
        unmatched=policy.unmatched,
        outer=True,
        threads=job.threads,
    )
    ids = row_names(ids, aligned, (job.truth, job.labels, job.weights))
    assert aligned.truth is not None
    before, after = aligned.truth, aligned.predictions["pred"]
    came, went = _lacked(before), _lacked(after)
    common = aligned.without({"unmatched_id": came | went})
    chosen = _split_noise_before(common.select(common.predictions["pred"], policy)[0], policy)
    assert chosen.truth is not None
    weights = np.ones(len(after), np.int64) if aligned.weights is None else aligned.weights.values

    def side(labels: Labeling, lacked: Array, scored: Labeling) -> _Side:
        has = ~lacked & (labels.codes >= 0)
        sizes = group_sums(labels.codes[has], weights[has], len(labels.names))
        return _Side(labels.names, sizes, np.unique(scored.codes))

    def listed(labels: Labeling, mask: Array) -> Records[OneSidedRow]:
        entries, names = np.flatnonzero(mask), _or_none(labels.names)
        own = ids_of(entries, aligned.positions, ids)
        return Records(OneSidedRow, own, names[labels.codes[entries]])

    sides = side(before, came, chosen.truth), side(after, went, chosen.labels)
    found = explain_rows(chosen, ids, policy, top, job.threads)
    return _as_changes(
        found, policy, sides, listed(after, came & ~went), listed(before, went & ~came)
    )


def _lacked(labels: Labeling) -> Array:
    """The rows that a run does not have at all, unlike those whose label is missing."""
    if (marked := labels.unmatched_rows()) is not None:
        return marked
    return (labels.codes < 0) & (False if labels.unlisted is None else labels.unlisted)


def _split_noise_before(chosen: Selection, policy: Policy) -> Selection:
    if not policy.splits_noise or chosen.truth is None:
        return chosen
    (before,), source, weights = split_noise_alike([chosen.truth], chosen.weights, policy.noise)
    return replace(chosen if source is None else chosen.take(source), truth=before, weights=weights)


def _as_changes(
    found: Explanation,
    policy: Policy,
    sides: tuple[_Side, _Side],
    added: Records[OneSidedRow] | None,
    removed: Records[OneSidedRow] | None,
) -> ChangeExplanation:
    rows = found.table._scored
    # One label marks the noise of both runs, so only its absence from both is worth a note.
    was_only_before = not rows.noise_rows and position_of(sides[0].names, policy.noise) is not None
    noted = replace(policy, noise=None if was_only_before else policy.noise, truth_noise=None)
    notes = [
        note.replace("the reference", "the earlier run") if "the reference" in note else note
        for note in input_notes(rows, noted)
    ]
    fields: dict[str, Any] = vars(found) | {"notes": notes}
    shares = _shares(found._partners, *sides, policy)
    return ChangeExplanation(**fields, shares=shares, added=added, removed=removed)


def _shares(partners: Array, before: _Side, after: _Side, policy: Policy) -> Records[ClusterShare]:
    """Each cluster beside its match, the greatest change of share first."""
    matched = np.flatnonzero(partners != UNMATCHED)
    old, new = before.scored[matched], after.scored[partners[matched]]
    is_cluster = (old < len(before.names)) & (new < len(after.names))  # and no row of noise
    old, new = old[is_cluster], new[is_cluster]
    if policy.noise_as != "cluster":
        noise = (
            position_of(before.names, policy.truth_noise),
            position_of(after.names, policy.noise),
        )
        if policy.splits_noise:
            noise = position_of(before.names, policy.noise), noise[1]
        if noise[0] is not None and noise[1] is not None and noise[0] not in old:
            old, new = np.append(old, noise[0]), np.append(new, noise[1])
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
