"""Explains a clustering by its pairs: those that labels show to be wrong, or that look wrong."""

import numpy as np

from clustergauge.analysis.explaining.row_names import or_none
from clustergauge.analysis.notes import input_notes
from clustergauge.errors import InputError
from clustergauge.inputs.labels import as_objects
from clustergauge.inputs.links import LinkCut, Links
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.task import Task, require_partition
from clustergauge.kernels.merging.weakest import weakest_cuts
from clustergauge.measures.links.labelled import JudgedPairs
from clustergauge.measures.links.links import has_links
from clustergauge.measures.summary import ScoredRows
from clustergauge.results.pair_explanation import (
    LinksExplanation,
    PairsExplanation,
    Suspect,
    WrongPair,
)
from clustergauge.results.records import Records
from clustergauge.results.result import row_fields


def explain_labelled_pairs(task: Task, top: int) -> PairsExplanation:
    require_partition(task.labels, "pred")
    judged = JudgedPairs.of(task.select())
    truth, pred = judged.chosen.reference, judged.chosen.labels
    ids, clusters = truth.shape_given._ids[truth.codes], pred.names[pred.codes]
    linked = as_objects(judged.linked) if has_links(task) else np.full(len(judged.left), None)

    (wrong,) = np.nonzero(judged.together != judged.is_match)
    wrong = wrong[np.argsort(judged.is_match[wrong], kind="stable")]
    left, right = judged.left[wrong], judged.right[wrong]
    columns = ids[left], ids[right], judged.is_match[wrong], clusters[left], clusters[right]
    return PairsExplanation(
        wrong_pairs=Records(WrongPair, *columns, linked[wrong]),
        pairs=judged.pairs,
        notes=input_notes(task.rows, judged._scored),
        _top=top,
        **row_fields(judged._scored),
    )


def explain_links(task: Task, top: int) -> LinksExplanation:
    """The task's reference stands for the links, and its candidate for their clusters."""
    require_partition(task.labels, "labels")
    chosen = task.select()
    links, labels, rows = _links_of(chosen), chosen.labels, ScoredRows.of(chosen)
    assert chosen.reference.origin is not None
    records = chosen.reference.origin.rows
    entries = np.full(len(links._ids) + 1, -1)
    entries[records] = np.arange(len(records))
    left, right = (entries[end] for end in links._all_ends)
    codes = np.append(labels.codes, -1)
    is_inner = (left >= 0) & (codes[left] == codes[right]) & (left != right)
    cut = labels.shape_given
    if isinstance(cut, LinkCut) and cut._links is links and cut._threshold is not None:
        is_inner &= cut._counting
    scores = np.full(len(left), np.nan) if links._all_scores is None else links._all_scores
    found = weakest_cuts(left[is_inner], right[is_inner], scores[is_inner], labels.codes)
    order = np.argsort(-found.suspicion, kind="stable")
    ids = or_none(links._ids[records])
    columns = (
        *(labels.names[found.cluster], found.size, found.suspicion, found.density, found.bridges),
        *(found.smaller, found.crossing, ids[found.left], ids[found.right], found.score),
    )
    return LinksExplanation(
        suspects=Records(Suspect, *(column[order] for column in columns)),
        clusters=rows.cluster_count,
        notes=input_notes(task.rows),
        _top=top,
        **row_fields(rows),
    )


def _links_of(chosen: Rows) -> Links:
    if not isinstance(links := chosen.reference.shape_given, Links):
        raise InputError("Suspects are found from links. Pass Links(left, right, scores) as X.")
    return links
