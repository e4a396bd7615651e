"""Each group beside its best match, for groups that overlap."""

import numpy as np

from clustergauge.analysis.notes import input_notes
from clustergauge.inputs.covers import Cover
from clustergauge.inputs.labels import as_objects
from clustergauge.inputs.task import Task
from clustergauge.measures.overlap import BestMatches, best_matches
from clustergauge.results.groups_explanation import GroupMatch, GroupsExplanation
from clustergauge.results.records import Records
from clustergauge.results.result import row_fields
from clustergauge.summaries.overlap import Overlap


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
    names = np.append(as_objects(other.names), np.array([None]))[best.partner]
    of_own = best.shared / own.sizes
    of_match = best.shared / np.append(other.sizes, np.nan)[best.partner]
    precision, recall = (of_match, of_own) if is_reference else (of_own, of_match)
    columns = own.names, own.sizes, names, best.shared, precision, recall, best.f1
    order = np.lexsort((-own.sizes, best.f1))
    return Records(GroupMatch, *(column[order] for column in columns))
