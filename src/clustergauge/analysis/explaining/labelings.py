"""Explains one labeling by another: matches, splits, merges and moved rows."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clustergauge.analysis.explaining.row_names import ids_at, or_none, row_names
from clustergauge.analysis.matching import weak_match_notes
from clustergauge.analysis.notes import input_notes
from clustergauge.inputs.labels import Labeling, as_objects
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.measures.groups.overlap import BestMatches, best_matches
from clustergauge.measures.groups.summary import Cover, Overlap
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.measures.labels.matching import matched_made_cells
from clustergauge.measures.sampled.summary import EntitySample
from clustergauge.results.cluster_explanation import GroupMatch, GroupsExplanation
from clustergauge.results.explanation import (
    NOT_SAMPLED,
    UNMATCHED,
    ClassMatch,
    DisputedPair,
    Explanation,
    Fault,
    MovedRow,
    SampleExplanation,
)
from clustergauge.results.records import Records
from clustergauge.results.result import row_fields

MOST_DISPUTED_PAIRS = 100_000


def explain_labelings(task: Task, ids: Any, top: int) -> Explanation:
    task.require_partitions()
    chosen = task.select()
    return explain_rows(chosen, task, row_names(ids, task.rows, chosen.input_positions), top)


def explain_rows(chosen: Rows, task: Task, ids: Array | None, top: int) -> Explanation:
    """Rows that come grouped, as in a table, are counted and not listed."""
    table = Contingency._of(chosen, task.threads)
    moved, disputed = (None, None) if task.rows.is_grouped else _rows_at_fault(table, chosen, ids)
    matched = matched_made_cells(table)
    return Explanation(
        table=table,
        classes=_match_classes(table, table.cluster_sizes),
        splits=_splits_of(table),
        merges=_merges_of(table),
        moved=moved,
        n_moved=_count_moved(table) if moved is None else len(moved),
        disputed=disputed,
        notes=[*input_notes(task.rows, table._scored), *weak_match_notes(table, matched)],
        _partners=_partners_of(table),
        _top=top,
        **row_fields(table._scored),
    )


def _rows_at_fault(
    table: Contingency, chosen: Rows, ids: Array | None
) -> tuple[Records[MovedRow], Records[DisputedPair] | None]:
    truth, pred = chosen.reference.compact().codes, chosen.labels.compact().codes
    expected = _partners_of(table)[truth]
    strays = np.flatnonzero(expected != pred)
    if chosen.positions is not None:  # a noise row of weight 3 has become three entries
        strays = strays[np.unique(chosen.positions[strays], return_index=True)[1]]
    moved = Records(
        MovedRow,
        ids_at(strays, chosen.positions, ids),
        table.classes[truth[strays]],
        table.clusters[pred[strays]],
        or_none(table.clusters)[expected[strays]],
    )
    if chosen.weights is not None or table.pairs.fn + table.pairs.fp > MOST_DISPUTED_PAIRS:
        return moved, None
    split, merging = (np.bincount(groups) > 1 for groups in table._cells[:2])
    involved = np.flatnonzero(split[truth] | merging[pred])
    names = ids_at(involved, chosen.positions, ids)
    return moved, _disputed_pairs(names, truth[involved], pred[involved])


def explain_sample(task: Task, ids: Any, top: int) -> SampleExplanation:
    """Unlabelled rows that share a cluster with sampled ones form the class `NOT_SAMPLED`."""
    task.require_partitions()
    chosen, sample = task.select(), EntitySample.of(task)
    table, truth, pred = sample.table, chosen.reference, chosen.labels
    is_labelled = truth.codes >= 0
    others = Labeling(
        np.where(is_labelled, truth.codes, np.int64(len(truth.names))),
        np.append(as_objects(truth.names), [NOT_SAMPLED]),
    )
    entries = np.flatnonzero(np.isin(pred.codes, pred.codes[is_labelled]))
    reached = replace(chosen, truth=others).take(entries).compact()
    wide = Contingency._of(reached, task.threads)
    classes, clusters = reached.reference.codes, reached.labels.codes
    expected = np.append(_partners_of(table), UNMATCHED)[classes]
    strays = np.flatnonzero(expected != clusters)
    strays = strays[np.unique(reached.input_positions[strays], return_index=True)[1]]
    names = ids_at(strays, reached.positions, row_names(ids, task.rows, reached.positions))
    labels = wide.classes[classes], wide.clusters[clusters], or_none(wide.clusters)[expected]
    moved = Records(MovedRow, names, *(column[strays] for column in labels))
    return SampleExplanation(
        classes=_match_classes(table, wide.cluster_sizes),
        splits=_splits_of(table),
        merges=_merges_of(wide),
        moved=None if task.rows.is_grouped else moved,
        notes=input_notes(task.rows),
        _top=top,
        **row_fields(sample._scored),
    )


def explain_groups(task: Task, top: int) -> GroupsExplanation:
    overlap = Overlap.of(task)
    rows, (of_truth, of_pred) = overlap._scored, best_matches(overlap)
    return GroupsExplanation(
        classes=_worst_first(overlap.truth, overlap.pred, of_truth, is_reference=True),
        clusters=_worst_first(overlap.pred, overlap.truth, of_pred, is_reference=False),
        overlap=rows.overlap,
        notes=input_notes(task.rows, rows),
        _top=top,
        **row_fields(rows),
    )


def _worst_first(
    own: Cover, other: Cover, best: BestMatches, is_reference: bool
) -> Records[GroupMatch]:
    names = or_none(other.names)[best.partner]
    of_own = best.shared / own.sizes
    of_match = best.shared / np.append(other.sizes, np.nan)[best.partner]
    precision, recall = (of_match, of_own) if is_reference else (of_own, of_match)
    columns = own.names, own.sizes, names, best.shared, precision, recall, best.f1
    order = np.lexsort((-own.sizes, best.f1))
    return Records(GroupMatch, *(column[order] for column in columns))


def _matches(table: Contingency) -> Array:
    """The matched cells. A withheld row is no match for a class, unless it is that whole class."""
    cells, matched = table._cells, matched_made_cells(table)
    if not table._singletons:
        return matched
    is_withheld = cells.cluster_of >= table._made
    is_whole_class = cells.counts == table.class_sizes[cells.class_of]
    return np.union1d(matched, np.flatnonzero(is_withheld & is_whole_class))


def _partners_of(table: Contingency) -> Array:
    """The code of each class's cluster, or `UNMATCHED`."""
    cells, matched = table._cells, _matches(table)
    partners = np.full(table.shape[0], UNMATCHED)
    partners[cells.class_of[matched]] = cells.cluster_of[matched]
    return partners


def _count_moved(table: Contingency) -> int:
    return table.n - int(table._cells.rows[_matches(table)].sum())


def _match_classes(table: Contingency, cluster_sizes: Array) -> Records[ClassMatch]:
    """The classes that lose the most rows come first. Clusters may have rows beyond the table."""
    cells, matched = table._cells, _matches(table)
    sizes, partners = table.class_sizes, _partners_of(table)
    shared = group_sums(cells.class_of[matched], cells.counts[matched], len(sizes))
    partner_sizes = np.append(cluster_sizes, np.nan)[partners]
    f1 = np.nan_to_num(shared / (sizes / 2 + partner_sizes / 2))
    order = np.lexsort((f1, shared - sizes))
    names = or_none(table.clusters)[partners]
    columns = table.classes, sizes, names, shared, shared / partner_sizes, shared / sizes, f1
    return Records(ClassMatch, *(column[order] for column in columns))


def _splits_of(table: Contingency) -> Records[Fault]:
    cells = table._cells
    return _faults(table, cells.class_of, table.classes, table.clusters[cells.cluster_of])


def _merges_of(table: Contingency) -> Records[Fault]:
    cells = table._cells
    return _faults(table, cells.cluster_of, table.clusters, table.classes[cells.class_of])


def _faults(table: Contingency, group_of: Array, names: Array, part_names: Array) -> Records[Fault]:
    """The groups that have several cells, the costliest first."""
    counts = table._cells.counts
    sizes = group_sums(group_of, counts, len(names))
    fits_int64 = not table._whole or table.total < 3_000_000_000
    exact = counts if fits_int64 else counts.astype(object)
    ordered_pairs = group_sums(group_of, exact * (sizes[group_of] - counts), len(names))
    pairs = ordered_pairs // 2 if table._whole else ordered_pairs / 2

    part_counts = np.bincount(group_of)
    faulty = np.flatnonzero(part_counts > 1)
    faulty = faulty[np.argsort(-pairs[faulty], kind="stable")]
    stops = np.cumsum(part_counts)[faulty]
    by_size = np.lexsort((-counts, group_of))
    parts = _Parts(part_names[by_size], counts[by_size], stops - part_counts[faulty], stops)
    return Records(Fault, names[faulty], sizes[faulty], pairs[faulty], parts)


@dataclass(frozen=True)
class _Parts:
    """A column whose value i is the run of labels and sizes from `starts[i]` to `stops[i]`."""

    labels: Array
    sizes: Array
    starts: Array
    stops: Array

    def __getitem__(self, span: slice) -> Array:
        runs = map(slice, self.starts[span].tolist(), self.stops[span].tolist())
        return np.fromiter(map(self._run, runs), object)

    def _run(self, run: slice) -> tuple[tuple[Hashable, float], ...]:
        labels, sizes = as_objects(self.labels[run]).tolist(), self.sizes[run].tolist()
        return tuple(zip(labels, sizes, strict=True))


def _disputed_pairs(ids: Array, truth: Array, pred: Array) -> Records[DisputedPair]:
    """Every disputed pair in row order, in time that grows with the rows plus those pairs."""
    split, merged = _pairs_across_parts(truth, pred), _pairs_across_parts(pred, truth)
    first, second = np.sort(np.hstack([split, merged]), axis=0)
    side = np.repeat(["truth", "pred"], [split.shape[1], merged.shape[1]])
    order = np.lexsort((second, first))
    return Records(DisputedPair, ids[first[order]], ids[second[order]], side[order])


def _pairs_across_parts(group_of: Array, part_of: Array) -> Array:
    """With rows sorted by group and part, each pairs with those after its part, in its group."""
    keys = group_of.astype(np.int64) * (int(part_of.max(initial=0)) + 1) + part_of
    rows = np.argsort(keys, kind="stable")
    keys, groups = keys[rows], group_of[rows]
    part_end = np.searchsorted(keys, keys, side="right")
    partners = np.searchsorted(groups, groups, side="right") - part_end
    first = np.repeat(np.arange(len(rows)), partners)
    nth_partner = np.arange(len(first)) - (np.cumsum(partners) - partners)[first]
    return np.stack([rows[first], rows[part_end[first] + nth_partner]])
