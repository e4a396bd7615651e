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
from clustergauge.analysis.explaining.row_names import ids_of, row_names
from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.weak_matches import weak_match_notes
from clustergauge.backends.primitives import no_rows
from clustergauge.errors import InputError
from clustergauge.inputs.alignment import line_up
from clustergauge.inputs.backend import backend_of
from clustergauge.inputs.column_names import column_name
from clustergauge.inputs.job import Job
from clustergauge.inputs.selection import Policy, Selection
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array
from clustergauge.measures.matching import matched_cells
from clustergauge.messages import Option
from clustergauge.results.explanation import DisputedPair, Explanation, MovedRow
from clustergauge.results.records import Records
from clustergauge.summaries.contingency import Contingency
from clustergauge.summaries.tabulation import tabulate

MOST_DISPUTED_PAIRS = 100_000


def explain_labelings(job: Job, ids: Any, top: int) -> Explanation:
    if is_counted(job):
        return explain_table(job, ids, top)
    aligned = line_up(
        {"pred": job.labels},
        truth=job.truth,
        weights=job.weights,
        unmatched=job.policy.unmatched,
        threads=job.threads,
    )
    ids = row_names(ids, aligned, (job.truth, job.labels, job.weights))
    chosen, _ = aligned.select(aligned.predictions["pred"], job.policy)
    found = explain_rows(chosen, ids, job.policy, top, job.threads)
    found.table._columns = column_name(job.truth), column_name(job.labels)
    return found


def is_counted(job: Job) -> bool:
    """Whether there is only a table to go by, and no single rows."""
    grouped = isinstance(job.weights, Weights) and job.weights.rows is not None
    refused = job.labels is None or job.policy.noise_as == "penalize"  # tabulate says why
    elsewhere = backend_of(job.truth, job.labels, job.weights)
    return bool(isinstance(job.truth, Contingency) or refused or grouped or elsewhere)


def explain_table(job: Job, ids: Any, top: int) -> Explanation:
    table = tabulate(job.truth, job.labels, job.weights, job.policy, job.threads)
    if ids is not None:
        raise InputError(
            Option("ids"), " need both labelings in memory, with one label for each row."
        )
    return _explanation(table, None, None, job.policy, top)


def explain_rows(
    chosen: Selection, ids: Array | None, policy: Policy, top: int, threads: int | None
) -> Explanation:
    if not len(chosen.labels):
        raise no_rows(chosen.left_out)
    table = Contingency._of(chosen, threads)
    return _explanation(table, *_rows_at_fault(table, chosen, ids), policy, top)


def _explanation(
    table: Contingency,
    moved: Records[MovedRow] | None,
    disputed: Records[DisputedPair] | None,
    policy: Policy,
    top: int,
) -> Explanation:
    return Explanation(
        table=table,
        classes=match_classes(table),
        splits=splits_of(table),
        merges=merges_of(table),
        moved=moved,
        n_moved=count_moved(table) if moved is None else len(moved),
        disputed=disputed,
        n=table.n,
        left_out=table.left_out,
        notes=[*input_notes(table._scored, policy), *weak_match_notes(table, matched_cells(table))],
        _partners=partners_of(table),
        _top=top,
        _unclustered=table._scored.unclustered(policy),
    )


def _rows_at_fault(
    table: Contingency, chosen: Selection, ids: Array | None
) -> tuple[Records[MovedRow], Records[DisputedPair] | None]:
    assert chosen.truth is not None
    truth, pred = chosen.truth.compact().codes, chosen.labels.compact().codes
    strays = np.flatnonzero(partners_of(table)[truth] != pred)
    if chosen.positions is not None:  # a noise row of weight 3 has become three entries
        strays = strays[np.unique(chosen.positions[strays], return_index=True)[1]]
    moved = moved_rows(table, ids_of(strays, chosen.positions, ids), truth[strays], pred[strays])
    if chosen.weights is not None or table.pairs.fn + table.pairs.fp > MOST_DISPUTED_PAIRS:
        return moved, None
    split, merging = (np.bincount(groups) > 1 for groups in table._cells[:2])
    involved = np.flatnonzero(split[truth] | merging[pred])
    names = ids_of(involved, chosen.positions, ids)
    return moved, list_disputed_pairs(names, truth[involved], pred[involved])
