"""Each class beside its own cluster, and the rows that lie elsewhere."""

import numpy as np

from clustergauge.inputs.labels import as_objects
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums
from clustergauge.measures.matching import matched_cells
from clustergauge.results.explanation import UNMATCHED, ClassMatch, MovedRow
from clustergauge.results.records import Records
from clustergauge.summaries.contingency import Contingency


def partners_of(table: Contingency) -> Array:
    """The code of each class's cluster, or `UNMATCHED`."""
    cells, matched = table._cells, matched_cells(table)
    partners = np.full(table.shape[0], UNMATCHED)
    partners[cells.class_of[matched]] = cells.cluster_of[matched]
    return partners


def count_moved(table: Contingency) -> int:
    return table.n - int(table._cells.rows[matched_cells(table)].sum())


def match_classes(table: Contingency) -> Records[ClassMatch]:
    """The classes that lose the most rows come first."""
    cells, matched = table._cells, matched_cells(table)
    sizes, partners = table.class_sizes, partners_of(table)
    shared = group_sums(cells.class_of[matched], cells.counts[matched], len(sizes))
    partner_sizes = np.append(table.cluster_sizes, np.nan)[partners]
    f1 = np.nan_to_num(shared / (sizes / 2 + partner_sizes / 2))
    order = np.lexsort((f1, shared - sizes))
    names = _cluster_names(table, partners)
    columns = table.classes, sizes, names, shared, shared / partner_sizes, shared / sizes, f1
    return Records(ClassMatch, *(column[order] for column in columns))


def moved_rows(table: Contingency, ids: Array, truth: Array, pred: Array) -> Records[MovedRow]:
    """From the ids and the codes, as the table numbers them, of the rows that moved."""
    expected = _cluster_names(table, partners_of(table)[truth])
    return Records(MovedRow, ids, table.classes[truth], table.clusters[pred], expected)


def _cluster_names(table: Contingency, codes: Array) -> Array:
    return np.append(as_objects(table.clusters), np.array([None]))[codes]
