"""Explains a clustering from its points: what each cluster is, and where it is weak."""

from typing import Any

import numpy as np

from clustergauge.analysis.explaining.feature_table import FeatureTable, names_of_features
from clustergauge.analysis.explaining.profiles import (
    distinguishing_features,
    first_of_each,
    no_features,
)
from clustergauge.analysis.explaining.row_names import ids_at, row_names
from clustergauge.analysis.silhouettes import silhouettes_of
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import count_cells, run_starts
from clustergauge.measures.silhouette import cluster_silhouettes, row_silhouettes
from clustergauge.messages import Note
from clustergauge.results.points_explanation import (
    ClusterFit,
    MisplacedRow,
    PointsExplanation,
    TypicalRow,
)
from clustergauge.results.records import Records
from clustergauge.results.silhouettes import Silhouettes
from clustergauge.summaries.clustering import Clustering, summarise

_KEPT = 10  # features and typical rows for each cluster, unless `top` is more


def explain_points(
    task: Task, ids: Any, top: int, X: Any, feature_names: Any = None, unscaled: Any = None
) -> PointsExplanation:
    """`X` is as the user gave it, and `unscaled` is the task's space in its first units."""
    clustering = summarise(task)
    found, rows = silhouettes_of(clustering, task), clustering.in_memory("explain")
    points, positions = rows.points, clustering.chosen.input_positions
    ids, names = row_names(ids, task.rows, positions), names_of_features(feature_names, points)
    ranks, most = _largest_first(clustering), max(top, _KEPT)

    profiles, notes = no_features(), list(found.notes)
    if not points.precomputed:
        table = FeatureTable.of(X, rows, names)
        if unscaled is not None:
            own_rows = task.rows.take(positions).space_rows
            table = FeatureTable(unscaled.take(own_rows), names, are_terms=False)
        profiles = distinguishing_features(
            table, rows.codes, rows.weights, clustering.names, ranks, most
        )
        if table.nameless:
            coded = ", ".join(str(names[column]) for column in table.nameless)
            text = f"Left out of the profiles, as only their codes are known: {coded}."
            notes.append(Note("nameless_categories", text))
    negative = np.flatnonzero(found.values < 0)
    worst = negative[np.argsort(found.values[negative], kind="stable")]
    columns = found.labels[worst], found.values[worst], found.neighbours[worst]
    return PointsExplanation(
        clusters=_cluster_fits(clustering),
        misplaced=Records(MisplacedRow, ids_at(worst, found.rows, ids), *columns),
        profiles=profiles,
        typical=_typical_rows(clustering, found, ids, ranks, most),
        silhouettes=found,
        metric=task.metric.title,
        features=task.rows.features,
        notes=notes,
        _top=top,
        **found._fields("n", "left_out", "_withheld"),
    )


def _largest_first(clustering: Clustering) -> Array:
    """Each cluster's rank; -1 for a withheld row that stands alone."""
    ranks = np.argsort(np.argsort(-clustering.sizes, kind="stable"))
    ranks[clustering.k - clustering.chosen.labels.singletons :] = -1
    return ranks


def _typical_rows(
    clustering: Clustering, found: Silhouettes, ids: Array | None, ranks: Array, most: int
) -> Records[TypicalRow]:
    """The medoid first: the row with the least sum of distances to its cluster."""
    codes, sums = clustering.codes, clustering.nearness()[0].own
    best = first_of_each(np.lexsort((sums, ranks[codes])), codes, ranks, most)
    return Records(TypicalRow, ids_at(best, found.rows, ids), found.labels[best], found.a[best])


def _cluster_fits(clustering: Clustering) -> Records[ClusterFit]:
    rows, names, sizes = clustering.in_memory("explain"), clustering.names, clustering.sizes
    means, each = cluster_silhouettes(clustering), row_silhouettes(clustering)
    weights = np.ones(len(rows.codes)) if rows.weights is None else rows.weights
    negative = np.bincount(rows.codes, weights * (each.values < 0), clustering.k) / sizes
    shape = clustering.k, clustering.k
    own, other, (votes,) = count_cells(rows.codes, each.neighbour, shape, [weights], rows.threads)
    commonest = np.lexsort((-votes, own))[run_starts(own)]
    columns = names, sizes, means, negative, names[other[commonest]], votes[commonest] / sizes
    order = np.argsort(means, kind="stable")
    return Records(ClusterFit, *(column[order] for column in columns))
