"""Explains a clustering by its points or graph: what each cluster is, and where it is weak."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from clustergauge.analysis.distinct import distinct_if_quick
from clustergauge.analysis.explaining.profiles import (
    FeatureTable,
    distinguishing_features,
    first_of_each,
    names_of_features,
    no_features,
)
from clustergauge.analysis.explaining.row_names import ids_at, or_none, row_names
from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.plan import Plan
from clustergauge.analysis.verbs import silhouettes_of
from clustergauge.inputs.graph import Graph
from clustergauge.inputs.ids import ABSENT
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import count_cells, run_starts
from clustergauge.measures.graphs.graph import cluster_conductances, cluster_modularities
from clustergauge.measures.graphs.summary import GRAPH, GraphCuts
from clustergauge.measures.points.clustering import Clustering, summarise
from clustergauge.measures.points.silhouette import cluster_silhouettes, row_silhouettes
from clustergauge.measures.registry import form_for
from clustergauge.messages import Note
from clustergauge.results.cluster_explanation import (
    ClusterFit,
    Community,
    GraphExplanation,
    MisplacedNode,
    MisplacedRow,
    PointsExplanation,
    TypicalRow,
)
from clustergauge.results.records import Records
from clustergauge.results.result import row_fields
from clustergauge.results.scores import Silhouettes

_KEPT = 10  # features and typical rows for each cluster, unless `top` is more
_ROUNDING = 1e-9  # sums of the same weights in another order are a tie


def explain_points(
    task: Task,
    plan: Plan,
    ids: Any,
    top: int,
    X: Any,
    feature_names: Any = None,
) -> PointsExplanation:
    """`X` is as the user gave it."""
    clustering = summarise(task)
    found, rows = silhouettes_of(clustering, task, plan), clustering.in_memory("explain")
    points, positions = rows.points, clustering.chosen.input_positions
    ids, names = row_names(ids, task.rows, positions), names_of_features(feature_names, points)
    ranks, most = _largest_first(clustering), max(top, _KEPT)

    profiles, notes = no_features(), list(found.notes)
    if not points.precomputed:
        if (unscaled := task.rows.space.unscaled) is not None:
            points = unscaled.take(task.rows.take(positions).space_rows)
        table = FeatureTable.of(X, points, rows, names)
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
        distinct=distinct_if_quick(task, plan.seed),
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


def explain_graph(task: Task, plan: Plan, ids: Any, top: int) -> GraphExplanation:
    form_for("modularity", [task])  # refuses labels that are no partition
    cuts = GraphCuts.of(task)
    rows = GRAPH.describe(task, cuts)
    notes = input_notes(task.rows, rows)
    modularity = float(cluster_modularities(cuts).sum()) if cuts.volume.any() else math.nan
    if cuts.graph._directed:
        cuts = replace(cuts, graph=Graph._of(cuts.graph._edges, directed=False))
        text = "Only the modularity heeds direction. The lists count edges either way."
        notes.append(Note("direction_ignored", text))
    nodes, clusters, weights = _weights_to_clusters(cuts)
    is_own = cuts.codes[nodes] == clusters
    own = np.bincount(nodes[is_own], weights[is_own], len(cuts.graph))
    outward = nodes[~is_own], clusters[~is_own], weights[~is_own]
    positions = cuts.chosen.input_positions
    names = row_names(ids, task.rows, positions)
    return GraphExplanation(
        clusters=_communities(cuts, rows.sizes, *outward),
        misplaced=_misplaced(cuts, positions if names is None else names[positions], own, *outward),
        modularity=modularity,
        distinct=distinct_if_quick(task, plan.seed),
        notes=notes,
        _top=top,
        **row_fields(rows),
    )


def _weights_to_clusters(cuts: GraphCuts) -> tuple[Array, Array, Array]:
    """The weight from each node to each cluster, without self-loops, which favour no cluster."""
    edges = cuts.graph._edges
    edges = edges.only((edges.sources != edges.targets) & (edges.amounts > 0))
    nodes, others = np.r_[edges.sources, edges.targets], np.r_[edges.targets, edges.sources]
    return _summed(nodes, cuts.codes[others], np.tile(edges.amounts, 2), edges.nodes, cuts)


def _summed(
    owners: Array, clusters: Array, weights: Array, count: int, cuts: GraphCuts
) -> tuple[Array, Array, Array]:
    if len(owners):
        shape = count, cuts.k
        owners, clusters, (weights,) = count_cells(owners, clusters, shape, [weights], cuts.threads)
    return owners, clusters, weights


def _heaviest(owners: Array, clusters: Array, weights: Array, count: int) -> tuple[Array, Array]:
    """Each owner's most linked cluster, and the weight to it. Of several, the first."""
    best = np.lexsort((-weights, owners))[run_starts(owners)]
    neighbours, amounts = np.full(count, ABSENT), np.zeros(count)
    neighbours[owners[best]], amounts[owners[best]] = clusters[best], weights[best]
    return neighbours, amounts


def _communities(
    cuts: GraphCuts, sizes: Array, nodes: Array, clusters: Array, weights: Array
) -> Records[Community]:
    between = _summed(cuts.codes[nodes], clusters, weights, cuts.k, cuts)
    neighbours, amounts = _heaviest(*between, cuts.k)
    shares = np.divide(amounts, cuts.volume, out=np.zeros(cuts.k), where=amounts > 0)
    names, conductances = cuts.chosen.labels.names, cluster_conductances(cuts)
    nearest = or_none(names)[neighbours]
    columns = names, sizes, conductances, nearest, shares, _components(cuts)
    order = np.lexsort((-shares, -conductances.round(12)))
    return Records(Community, *(column[order] for column in columns))


def _components(cuts: GraphCuts) -> Array:
    """The number of connected parts of each cluster."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    edges, codes = cuts.graph._edges, cuts.codes
    edges = edges.only((codes[edges.sources] == codes[edges.targets]) & (edges.amounts > 0))
    inner = csr_array((edges.amounts, (edges.sources, edges.targets)), (edges.nodes,) * 2)
    parts = connected_components(inner, directed=False)[1]
    return np.bincount(codes[np.unique(parts, return_index=True)[1]], minlength=cuts.k)


def _misplaced(
    cuts: GraphCuts, ids: Array, own: Array, nodes: Array, clusters: Array, weights: Array
) -> Records[MisplacedNode]:
    neighbours, amounts = _heaviest(nodes, clusters, weights, len(own))
    strays = np.flatnonzero(amounts > own * (1 + _ROUNDING))
    worst = strays[np.argsort((own - amounts)[strays], kind="stable")]
    names = cuts.chosen.labels.names
    columns = ids, names[cuts.codes], own, names[neighbours], amounts
    return Records(MisplacedNode, *(column[worst] for column in columns))
