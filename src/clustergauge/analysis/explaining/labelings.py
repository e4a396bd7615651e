"""Explains one labeling by another: matches, splits, merges and the rows that moved."""

from typing import Any

import numpy as np

from clustergauge.analysis.explaining.disputes import list_disputed_pairs, merges_of, splits_of
from clustergauge.analysis.explaining.matches import (
    count_moved,
    match_classes,
    moved_rows,
    partners_of,
)
from clustergauge.analysis.explaining.row_names import ids_at, row_names
from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.weak_matches import of_made_clusters, weak_match_notes
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.measures.matching import matched_cells
from clustergauge.results.explanation import DisputedPair, Explanation, MovedRow
from clustergauge.results.records import Records
from clustergauge.results.result import row_fields
from clustergauge.summaries.contingency import Contingency

MOST_DISPUTED_PAIRS = 100_000


def explain_labelings(task: Task, ids: Any, top: int) -> Explanation:
    task.require_partitions()
    chosen = task.select()
    return explain_rows(chosen, task, row_names(ids, task.rows, chosen.input_positions), top)


def explain_rows(chosen: Rows, task: Task, ids: Array | None, top: int) -> Explanation:
    """Rows that come grouped, as in a table, are counted and not listed."""
    table = Contingency._of(chosen, task.threads)
    moved, disputed = (None, None) if task.rows.is_grouped else _rows_at_fault(table, chosen, ids)
    matched = of_made_clusters(table, matched_cells(table))
    return Explanation(
        table=table,
        classes=match_classes(table),
        splits=splits_of(table),
        merges=merges_of(table),
        moved=moved,
        n_moved=count_moved(table) if moved is None else len(moved),
        disputed=disputed,
        notes=[*input_notes(task.rows, table._scored), *weak_match_notes(table, matched)],
        _partners=partners_of(table),
        _top=top,
        **row_fields(table._scored),
    )


def _rows_at_fault(
    table: Contingency, chosen: Rows, ids: Array | None
) -> tuple[Records[MovedRow], Records[DisputedPair] | None]:
    truth, pred = chosen.reference.compact().codes, chosen.labels.compact().codes
    strays = np.flatnonzero(partners_of(table)[truth] != pred)
    if chosen.positions is not None:  # a noise row of weight 3 has become three entries
        strays = strays[np.unique(chosen.positions[strays], return_index=True)[1]]
    moved = moved_rows(table, ids_at(strays, chosen.positions, ids), truth[strays], pred[strays])
    if chosen.weights is not None or table.pairs.fn + table.pairs.fp > MOST_DISPUTED_PAIRS:
        return moved, None
    split, merging = (np.bincount(groups) > 1 for groups in table._cells[:2])
    involved = np.flatnonzero(split[truth] | merging[pred])
    names = ids_at(involved, chosen.positions, ids)
    return moved, list_disputed_pairs(names, truth[involved], pred[involved])
