"""Finds the weak communities of a graph, and the nodes that belong elsewhere."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from clustergauge.analysis.explaining.row_names import row_names
from clustergauge.analysis.notes import input_notes
from clustergauge.inputs.graph import Graph
from clustergauge.inputs.ids import ABSENT
from clustergauge.inputs.labels import as_objects
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import count_cells, run_starts
from clustergauge.measures.graph import cluster_conductances, cluster_modularities
from clustergauge.measures.graph_kind import GRAPH
from clustergauge.measures.registry import form_for
from clustergauge.messages import Note
from clustergauge.results.graph_explanation import Community, GraphExplanation, MisplacedNode
from clustergauge.results.records import Records
from clustergauge.results.result import row_fields
from clustergauge.summaries.cuts import Cuts

_ROUNDING = 1e-9  # sums of the same weights in another order are a tie


def explain_graph(task: Task, ids: Any, top: int) -> GraphExplanation:
    form_for("modularity", [task])  # refuses labels that are no partition
    cuts = Cuts.of(task)
    rows = GRAPH.describe(task, cuts)
    notes = input_notes(task.rows, rows)
    modularity = float(cluster_modularities(cuts).sum()) if cuts.volume.any() else math.nan
    if cuts.graph._directed:
        cuts = replace(cuts, graph=Graph._of(cuts.graph._edges, directed=False))
        text = "Only the modularity heeds direction. The lists count edges either way."
        notes.append(Note("direction_ignored", text))
    nodes, clusters, weights = _links(cuts)
    is_own = cuts.codes[nodes] == clusters
    own = np.bincount(nodes[is_own], weights[is_own], len(cuts.graph))
    outward = nodes[~is_own], clusters[~is_own], weights[~is_own]
    positions = cuts.chosen.input_positions
    names = row_names(ids, task.rows, positions)
    return GraphExplanation(
        clusters=_communities(cuts, rows.sizes, *outward),
        misplaced=_misplaced(cuts, positions if names is None else names[positions], own, *outward),
        modularity=modularity,
        notes=notes,
        _top=top,
        **row_fields(rows),
    )


def _links(cuts: Cuts) -> tuple[Array, Array, Array]:
    """The weight from each node to each cluster. A loop follows its node, so it is left out."""
    edges = cuts.graph._edges
    edges = edges.only((edges.sources != edges.targets) & (edges.amounts > 0))
    nodes, others = np.r_[edges.sources, edges.targets], np.r_[edges.targets, edges.sources]
    return _summed(nodes, cuts.codes[others], np.tile(edges.amounts, 2), edges.nodes, cuts)


def _summed(
    owners: Array, clusters: Array, weights: Array, count: int, cuts: Cuts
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
    cuts: Cuts, sizes: Array, nodes: Array, clusters: Array, weights: Array
) -> Records[Community]:
    between = _summed(cuts.codes[nodes], clusters, weights, cuts.k, cuts)
    neighbours, amounts = _heaviest(*between, cuts.k)
    shares = np.divide(amounts, cuts.volume, out=np.zeros(cuts.k), where=amounts > 0)
    names, conductances = cuts.chosen.labels.names, cluster_conductances(cuts)
    columns = names, sizes, conductances, np.append(as_objects(names), [None])[neighbours], shares
    order = np.lexsort((-shares, -conductances.round(12)))
    return Records(Community, *(column[order] for column in columns))


def _misplaced(
    cuts: Cuts, ids: Array, own: Array, nodes: Array, clusters: Array, weights: Array
) -> Records[MisplacedNode]:
    neighbours, amounts = _heaviest(nodes, clusters, weights, len(own))
    strays = np.flatnonzero(amounts > own * (1 + _ROUNDING))
    worst = strays[np.argsort((own - amounts)[strays], kind="stable")]
    names = cuts.chosen.labels.names
    columns = ids, names[cuts.codes], own, names[neighbours], amounts
    return Records(MisplacedNode, *(column[worst] for column in columns))
