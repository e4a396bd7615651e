"""Finds what went wrong in a clustering."""

from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Any, overload

import numpy as np

from clustergauge.analysis.explaining.communities import explain_graph
from clustergauge.analysis.explaining.disputes import list_disputed_pairs, merges_of, splits_of
from clustergauge.analysis.explaining.groups import explain_groups
from clustergauge.analysis.explaining.matches import (
    count_moved,
    match_classes,
    moved_rows,
    partners_of,
)
from clustergauge.analysis.explaining.row_names import row_names
from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.silhouettes import silhouettes_of
from clustergauge.analysis.weak_matches import weak_match_notes
from clustergauge.backends.primitives import no_rows
from clustergauge.errors import InputError
from clustergauge.inputs.alignment import line_up
from clustergauge.inputs.backend import backend_of, in_memory
from clustergauge.inputs.graph import Graph, as_graph
from clustergauge.inputs.job import Job
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels, is_graph
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.selection import Missing, NoiseAs, Policy, Selection
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import count_cells, run_starts
from clustergauge.kernels.pool import check_threads
from clustergauge.measures.matching import matched_cells
from clustergauge.measures.silhouette import cluster_silhouettes, row_silhouettes
from clustergauge.messages import Option
from clustergauge.results.explanation import DisputedPair, Explanation, MovedRow
from clustergauge.results.graph_explanation import GraphExplanation
from clustergauge.results.groups_explanation import GroupsExplanation
from clustergauge.results.points_explanation import ClusterFit, MisplacedRow, PointsExplanation
from clustergauge.results.records import Records
from clustergauge.summaries.clustering import Clustering
from clustergauge.summaries.contingency import Contingency
from clustergauge.summaries.overlap import has_overlap
from clustergauge.summaries.tabulation import tabulate

MOST_DISPUTED_PAIRS = 100_000


@overload
def explain(
    truth: Labels | Contingency,
    pred: Labels = None,
    *,
    ids: Any = None,
    top: int = 10,
    noise: Hashable = None,
    noise_as: NoiseAs = "drop",
    truth_noise: Hashable = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    weights: Any = None,
    threads: int | None = None,
) -> Explanation: ...
@overload
def explain(
    *,
    X: Graph,
    labels: Labels,
    ids: Any = None,
    top: int = 10,
    noise: Hashable = None,
    noise_as: NoiseAs = "drop",
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    threads: int | None = None,
) -> GraphExplanation: ...
@overload
def explain(
    *,
    X: Any,
    labels: Labels,
    ids: Any = None,
    top: int = 10,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    noise: Hashable = None,
    noise_as: NoiseAs = "drop",
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    weights: Any = None,
    threads: int | None = None,
) -> PointsExplanation: ...
def explain(
    truth: Labels | Contingency = None,
    pred: Labels = None,
    *,
    X: Any = None,
    labels: Labels = None,
    ids: Any = None,
    top: int = 10,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    noise: Hashable = None,
    noise_as: NoiseAs = "drop",
    truth_noise: Hashable = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    weights: Any = None,
    threads: int | None = None,
) -> Explanation | GroupsExplanation | PointsExplanation | GraphExplanation:
    """Find what went wrong: `explain(truth, pred)`, or from points `explain(X=X, labels=labels)`.

    If groups overlap, the result is a `GroupsExplanation`, which names groups and no rows.
    Options that are not listed here are those of `compare` and `assess`.

    Args:
        truth: The reference or the earlier run, or a `Contingency` that stands for both labelings.
        pred: The predicted labels, or the later run.
        X: The points or a graph, if there is no reference.
        labels: The cluster of each point or node.
        ids: A name for each row. By default its id in the inputs, or else its position from 0.
        top: How many entries of each list are printed.
    """
    policy = Policy(noise, noise_as, truth_noise, missing, unmatched)
    check_threads(threads)
    if not (isinstance(top, Integral) and top >= 1):
        raise InputError(Option("top"), f" must be a whole number, 1 or more, not {top!r}.")
    if isinstance(truth, Graph) or is_graph(truth):
        raise InputError("A graph stands in place of points: pass explain(X=graph, labels=labels).")
    if truth is not None and X is None and labels is None:
        job = Job("reference", pred, truth, weights=weights, policy=policy, threads=threads)
        if has_overlap(job):
            return explain_groups(job, top)
        return _from_labels(job.truth, job.labels, ids, weights, policy, top, threads)
    if X is not None and labels is not None and truth is pred is truth_noise is None:
        distance = Metric.parse(metric, metric_options)
        if isinstance(X := as_graph(X), Graph):
            job = Job("points", labels, None, X, weights, policy, distance, threads)
            return explain_graph(job, ids, [labels], top)
        return _from_points(X, labels, ids, weights, distance, policy, top, threads)
    raise InputError(
        "explain takes either two labelings, as in explain(truth, pred), or points and their "
        "labels, as in explain(X=X, labels=labels)."
    )


def _from_labels(
    truth: Labels,
    pred: Labels,
    ids: Any,
    weights: Any,
    policy: Policy,
    top: int,
    threads: int | None,
) -> Explanation:
    moved = disputed = None
    grouped = isinstance(weights, Weights) and weights.rows is not None
    refused = pred is None or policy.noise_as == "penalize"  # tabulate says why
    if isinstance(truth, Contingency) or refused or grouped or backend_of(truth, pred, weights):
        table = tabulate(truth, pred, weights, policy, threads)
        if ids is not None:
            raise InputError(
                Option("ids"), " need both labelings in memory, with one label for each row."
            )
    else:
        aligned = line_up(
            {"pred": pred},
            truth=truth,
            weights=weights,
            unmatched=policy.unmatched,
            threads=threads,
        )
        ids = row_names(ids, aligned, (truth, pred, weights))
        chosen, _ = aligned.select(aligned.predictions["pred"], policy)
        if not len(chosen.labels):
            raise no_rows(chosen.left_out)
        table = Contingency._of(chosen, threads)
        moved, disputed = _rows_at_fault(table, chosen, ids)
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
    moved = moved_rows(table, _ids_of(strays, chosen.positions, ids), truth[strays], pred[strays])
    if chosen.weights is not None or table.pairs.fn + table.pairs.fp > MOST_DISPUTED_PAIRS:
        return moved, None
    split, merging = (np.bincount(groups) > 1 for groups in table._cells[:2])
    involved = np.flatnonzero(split[truth] | merging[pred])
    names = _ids_of(involved, chosen.positions, ids)
    return moved, list_disputed_pairs(names, truth[involved], pred[involved])


def _from_points(
    X: Any,
    labels: Labels,
    ids: Any,
    weights: Any,
    metric: Metric,
    policy: Policy,
    top: int,
    threads: int | None,
) -> PointsExplanation:
    aligned = line_up(
        {"labels": labels},
        X=in_memory(X, "X"),
        weights=weights,
        unmatched=policy.unmatched,
        metric=metric,
        threads=threads,
    )
    ids = row_names(ids, aligned, (X, labels, weights))
    chosen, points = aligned.select(aligned.predictions["labels"], policy)
    assert points is not None
    clustering = Clustering.of(points, chosen, metric, threads)
    found = silhouettes_of(clustering, policy)
    negative = np.flatnonzero(found.values < 0)
    worst = negative[np.argsort(found.values[negative], kind="stable")]
    columns = found.labels[worst], found.values[worst], found.neighbours[worst]
    return PointsExplanation(
        clusters=_cluster_fits(clustering),
        misplaced=Records(MisplacedRow, _ids_of(worst, found.rows, ids), *columns),
        silhouettes=found,
        metric=metric.title,
        _top=top,
        **found._fields("n", "left_out", "notes", "_unclustered"),
    )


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


def _ids_of(entries: Array, positions: Array | None, ids: Array | None) -> Array:
    rows = entries if positions is None else positions[entries]
    return rows if ids is None else ids[rows]
