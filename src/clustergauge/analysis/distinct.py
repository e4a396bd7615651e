"""`distinct`: whether a clustering's clusters are real, or pieces cut from one cloud."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Unpack

import numpy as np

from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.plan import Plan
from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.arrays import require_memory
from clustergauge.inputs.joining import require_points
from clustergauge.inputs.labels import Labels, as_objects
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import OF_REFERENCE, RowOptions, row_options
from clustergauge.inputs.points import Points
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import points_of_test
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import as_kernel_input
from clustergauge.measures.distinct.communities import gaps_in_graph
from clustergauge.measures.distinct.evidence import Evidence
from clustergauge.measures.distinct.points import gaps_among_points
from clustergauge.measures.summary import ScoredRows
from clustergauge.messages import Note
from clustergauge.results.distinct import SMALL, Distinctness, JoinedCluster, NeighbourPair
from clustergauge.results.records import Records
from clustergauge.results.result import row_fields

MOST_CLUSTERS = 1000  # of points
_MOST_FOR_OTHER_VERBS = 100  # clusters of points that `rank` and `explain` test unasked
_NEIGHBOUR_GRAPH_NOTE = (
    "The graph looks like one of near neighbours, so two communities were distinct only if far "
    "fewer edges link them than cross either one. If it was built from points, test those: they "
    "can show a fainter gap."
)


@row_options(without=OF_REFERENCE)
def distinct(
    X: Any,
    labels: Labels,
    *,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    scale: bool = False,
    seed: int | None = 0,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
) -> Distinctness:
    """Test each pair of neighbouring clusters for a gap, and join those that show none.

    The labels may have been fitted to these same rows. "Not distinct" means that there is no
    evidence of a gap, not that there is none. The arguments are those of `assess`.

    Args:
        X: The points, as a dense or sparse matrix or a data frame; or a graph.
        labels: Each row's cluster.
        seed: The seed of the samples and folds. The same seed gives the same result.

    Examples:
        >>> import clustergauge as cg
        >>> X = [[x] for x in (*range(40), *range(100, 120))]
        >>> found = cg.distinct(X, [0] * 20 + [1] * 20 + [2] * 20)
        >>> found.clusters, found.groups
        (2, ((0, 1),))
    """
    distance = Metric.parse(metric, metric_options)
    plan = Plan(rules=rules, metric=distance, scale=scale, seed=seed, threads=threads)
    require_memory("For distinct, X and its labels", X, labels)
    return distinct_in(plan.read("points", X, labels), seed)


def distinct_if_quick(task: Task, seed: int | None) -> Distinctness | None:
    """For the verdicts of other verbs. None if this input cannot be tested, or not quickly."""
    is_testable = task.holds == "edges" or isinstance(task.rows.space, Points)
    if is_testable and task.has_partitions and task.rows.weights is None:
        with suppress(UndefinedMeasureError):
            return distinct_in(task, seed, _MOST_FOR_OTHER_VERBS)
    return None


def distinct_in(task: Task, seed: int | None, most: int = MOST_CLUSTERS) -> Distinctness:
    if task.holds != "edges":
        require_points(task.rows.space)
    task.require_partitions()
    chosen = task.select().compact()
    rows = ScoredRows.of(chosen)
    k, codes = rows.cluster_count, np.full(len(task.rows), -1)
    if not k:
        raise UndefinedMeasureError("There is nothing to test: no row is in a cluster.")
    codes[chosen.input_positions] = np.where(chosen.labels.codes < k, chosen.labels.codes, -1)
    notes = [*input_notes(task.rows), *task.caveats]
    # The tests number the clusters by their first rows, so that their labels change nothing.
    by_first = np.argsort(np.unique(codes[codes >= 0], return_index=True)[1])
    numbers = np.append(np.argsort(by_first), -1)
    if k == 1:
        evidence = Evidence(np.zeros((0, 2), int), np.zeros(0), np.zeros(1, int))
    elif task.holds == "edges":
        evidence = _in_graph(chosen, numbers[codes[chosen.input_positions]], seed)
        if evidence.by_necks:
            notes.append(Note("graph_of_neighbours", _NEIGHBOUR_GRAPH_NOTE))
        if chosen.space._directed:
            notes.append(Note("direction_ignored", "The test counts edges either way."))
    elif k > most:
        raise UndefinedMeasureError(
            f"distinct takes at most {most:,} clusters of points, and these are {k:,}. Test the "
            "rows of some of them at a time.",
            code="too_many_clusters",
        )
    else:
        # Withheld rows stay, or a method could make a gap by calling the rows in it noise.
        test = points_of_test(task.rows)
        own = numbers[codes[test.input_positions]]
        evidence = gaps_among_points(test.space, own, task.metric, seed, task.threads)
    evidence = Evidence(by_first[evidence.pairs], evidence.p_values, evidence.groups[numbers[:-1]])
    return _result(task, rows, codes, evidence, notes)


def _in_graph(chosen: Rows, codes: Array, seed: int | None) -> Evidence:
    clustered = np.flatnonzero(codes >= 0)
    return gaps_in_graph(chosen.space._edges.among(clustered), codes[clustered], seed)


def _result(
    task: Task, rows: ScoredRows, codes: Array, evidence: Evidence, notes: list[str]
) -> Distinctness:
    """`codes` hold the cluster of each of the task's rows, or -1."""
    names, sizes = rows.clusters[: rows.cluster_count], rows.sizes[: rows.cluster_count]
    by_size = np.argsort(-sizes, kind="stable")
    _, firsts, groups, counts = np.unique(
        evidence.groups[by_size], return_index=True, return_inverse=True, return_counts=True
    )
    leaders, is_joined = np.empty((2, len(names)), int)
    leaders[by_size], is_joined[by_size] = by_size[firsts][groups], counts[groups] > 1
    given = names, sizes, names[leaders], (is_joined > 0) & (sizes < SMALL)

    pairs = np.take_along_axis(evidence.pairs, _ranks(names)[evidence.pairs].argsort(), 1)
    joined = leaders[pairs[:, 0]] == leaders[pairs[:, 1]]
    tested = names[pairs[:, 0]], names[pairs[:, 1]], evidence.p_values, joined
    weakest = np.lexsort((~joined, -evidence.p_values))
    is_graph = task.holds == "edges"
    return Distinctness(
        clusters=len(firsts),
        labels=as_kernel_input(_joined_labels(task, codes, names[leaders])),
        ids=task.rows.inputs.ids,
        pairs=Records(NeighbourPair, *(column[weakest] for column in tested)),
        given=Records(JoinedCluster, *(column[by_size] for column in given)),
        against="graph" if is_graph else "points",
        metric=None if is_graph else task.metric.title,
        features=task.rows.features,
        notes=notes,
        **row_fields(rows),
    )


def _ranks(names: Array) -> Array:
    """Each label's place in sorted order, or else its own place if labels cannot be sorted."""
    try:
        return np.argsort(np.argsort(names, kind="stable"))
    except TypeError:
        return np.arange(len(names))


def _joined_labels(task: Task, codes: Array, new_names: Array) -> Array:
    """Rows that were left out follow their cluster. Noise keeps its label, and a blank is None."""
    labels = task.labels
    names = (
        labels.names.copy()
        if labels.missing_rows() is None
        else np.append(as_objects(labels.names), [None])
    )
    names[labels.codes[codes >= 0]] = new_names[codes[codes >= 0]]
    joined: Array = names[np.maximum(labels.codes, -1, dtype=int)]
    return joined
