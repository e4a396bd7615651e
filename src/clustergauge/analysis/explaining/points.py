"""Explains a clustering from its points: what each cluster is, and where it is weak."""

from typing import Any

import numpy as np

from clustergauge.analysis.explaining.feature_table import FeatureTable, names_of_features
from clustergauge.analysis.explaining.profiles import (
    distinguishing_features,
    first_of_each,
    no_features,
)
from clustergauge.analysis.explaining.row_names import ids_of, row_names
from clustergauge.analysis.silhouettes import silhouettes_of
from clustergauge.inputs.alignment import line_up
from clustergauge.inputs.backend import in_memory
from clustergauge.inputs.job import Job
from clustergauge.inputs.labels import Labeling, position_of
from clustergauge.inputs.selection import Policy
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import count_cells, run_starts
from clustergauge.measures.silhouette import cluster_silhouettes, row_silhouettes
from clustergauge.results.points_explanation import (
    ClusterFit,
    MisplacedRow,
    PointsExplanation,
    TypicalRow,
)
from clustergauge.results.records import Records
from clustergauge.results.silhouettes import Silhouettes
from clustergauge.summaries.clustering import Clustering

_KEPT = 10  # features and typical rows for each cluster, unless `top` is more


def explain_points(
    job: Job, ids: Any, given: Any, top: int, feature_names: Any = None, unscaled: Any = None
) -> PointsExplanation:
    """`given` holds the inputs as passed, and `unscaled` the rows of X in their first units."""
    X, policy = in_memory(job.X, "X"), job.policy
    aligned = line_up(
        {"labels": job.labels},
        X=X,
        weights=job.weights,
        unmatched=policy.unmatched,
        metric=job.metric,
        threads=job.threads,
    )
    ids, names = row_names(ids, aligned, given), names_of_features(feature_names, aligned.points)
    chosen, points = aligned.select(aligned.predictions["labels"], policy)
    clustering = Clustering.of(points, chosen, job.metric, job.threads)
    found, rows = silhouettes_of(clustering, policy), clustering.in_memory("explain")
    ranks, most = _largest_first(clustering, policy), max(top, _KEPT)
    profiles, notes = no_features(), list(found.notes)
    if not points.precomputed:
        table = FeatureTable.of(X, rows, names)
        if unscaled is not None:
            table = FeatureTable(unscaled.take(chosen.positions), names, are_terms=False)
        profiles = distinguishing_features(
            table, rows.codes, rows.weights, clustering.names, ranks, most
        )
        if table.nameless:
            coded = ", ".join(str(names[column]) for column in table.nameless)
            notes.append(f"Left out of the profiles, as only their codes are known: {coded}.")
    negative = np.flatnonzero(found.values < 0)
    worst = negative[np.argsort(found.values[negative], kind="stable")]
    columns = found.labels[worst], found.values[worst], found.neighbours[worst]
    return PointsExplanation(
        clusters=_cluster_fits(clustering),
        misplaced=Records(MisplacedRow, ids_of(worst, found.rows, ids), *columns),
        profiles=profiles,
        typical=_typical_rows(clustering, found, ids, ranks, most),
        silhouettes=found,
        metric=job.metric.title,
        notes=notes,
        _top=top,
        **found._fields("n", "left_out", "_unclustered"),
    )


def _largest_first(clustering: Clustering, policy: Policy) -> Array:
    """Each cluster's rank; -1 for a row that stands alone as noise, or for want of a label."""
    names = clustering.names
    ranks = np.argsort(np.argsort(-clustering.sizes, kind="stable"))
    if (unmatched := Labeling(np.arange(len(names)), names).unmatched_rows()) is not None:
        ranks[unmatched] = -1
    if policy.splits_noise and (noise := position_of(names, policy.noise)) is not None:
        ranks[names == names[noise : noise + 1]] = -1
    return ranks


def _typical_rows(
    clustering: Clustering, found: Silhouettes, ids: Array | None, ranks: Array, most: int
) -> Records[TypicalRow]:
    """The medoid first: the row with the least sum of distances to its cluster."""
    codes, sums = clustering.codes, clustering.nearness()[0].own
    best = first_of_each(np.lexsort((sums, ranks[codes])), codes, ranks, most)
    return Records(TypicalRow, ids_of(best, found.rows, ids), found.labels[best], found.a[best])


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
