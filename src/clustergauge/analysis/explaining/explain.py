"""Finds what went wrong in a clustering."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any, overload

import numpy as np

from clustergauge.analysis.explaining.disputes import (
    DisputedPair,
    list_disputed_pairs,
    merges_of,
    splits_of,
)
from clustergauge.analysis.explaining.matches import (
    MovedRow,
    count_moved,
    match_classes,
    moved_rows,
    partners_of,
)
from clustergauge.analysis.explaining.of_labels import Explanation
from clustergauge.analysis.explaining.of_points import (
    MisplacedRow,
    PointsExplanation,
    cluster_fits,
    misplaced_entries,
)
from clustergauge.analysis.explaining.records import Records
from clustergauge.analysis.scoring import noise_notes
from clustergauge.analysis.weak_matches import weak_match_notes
from clustergauge.errors import InputError
from clustergauge.inputs.alignment import align, check_lengths, index_of
from clustergauge.inputs.labels import Labels, encode
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.places import in_memory, place_of
from clustergauge.inputs.selection import Missing, NoiseAs, Policy, Selection
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array
from clustergauge.kernels.pool import check_threads
from clustergauge.measures.matching import matched_cells
from clustergauge.summaries.clustering import summarise
from clustergauge.summaries.contingency import Contingency, select_pair
from clustergauge.summaries.tabulation import no_rows, tabulate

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
    weights: Any = None,
    threads: int | None = None,
) -> Explanation: ...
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
    weights: Any = None,
    threads: int | None = None,
) -> Explanation | PointsExplanation:
    """Find what went wrong: `explain(truth, pred)`, or from points `explain(X=X, labels=labels)`.

    Options that are not listed here are those of `compare` and `assess`.

    Args:
        truth: The reference or the earlier run, or a `Contingency` that stands for both labelings.
        pred: The predicted labels, or the later run.
        X: The points, if there is no reference.
        labels: The cluster of each point.
        ids: A name for each row. By default its pandas index, or else its position from 0.
        top: How many entries of each list are printed.
    """
    policy = Policy(noise, noise_as, truth_noise, missing)
    check_threads(threads)
    if not (isinstance(top, Integral) and top >= 1):
        raise InputError(f"top must be a whole number, 1 or more, not {top!r}.")
    if truth is not None and X is None and labels is None:
        return _from_labels(truth, pred, ids, weights, policy, top, threads)
    if X is not None and labels is not None and truth is pred is truth_noise is None:
        distance = Metric.parse(metric, metric_options)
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
    if isinstance(truth, Contingency) or pred is None or grouped or place_of(truth, pred, weights):
        table = tabulate(truth, pred, weights, policy, threads)
        if ids is not None:
            raise InputError("ids need both labelings in memory, with one label for each row.")
    else:
        inputs = {"truth": truth, "pred": pred, "weights": weights}
        (truth, pred, weights), ids = _with_ids(inputs, ids)
        truth = encode(truth, "truth", threads)
        check_lengths({"truth": truth, "ids": ids})
        chosen = select_pair(truth, pred, weights, policy, threads)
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
        left_out=table.left_out,
        notes=[*noise_notes(table, policy), *weak_match_notes(table, matched_cells(table))],
        _top=top,
        _singleton_noise=table._noise_rows if policy.splits_noise else 0,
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
    from clustergauge.analysis.silhouettes import Silhouettes

    (X, labels, weights), ids = _with_ids({"X": X, "labels": labels, "weights": weights}, ids)
    labels = encode(labels, "labels", threads)
    check_lengths({"labels": labels, "ids": ids})
    clustering = summarise(in_memory(X, "X"), labels, weights, metric, policy, threads)
    clusters, worst = cluster_fits(clustering), misplaced_entries(clustering)
    rows, names = clustering.in_memory("explain"), clustering.names
    misplaced = Records(
        MisplacedRow,
        _ids_of(worst, rows.positions, ids),
        names[rows.codes[worst]],
        rows.silhouettes.values[worst],
        names[rows.silhouettes.neighbour[worst]],
    )
    return PointsExplanation(
        clusters=clusters,
        misplaced=misplaced,
        silhouettes=Silhouettes._of(clustering, policy),
        n=clustering.n,
        metric=metric.title,
        left_out=clustering.left_out,
        notes=noise_notes(clustering, policy),
        _top=top,
        _singleton_noise=clustering._noise_rows if policy.splits_noise else 0,
    )


def _with_ids(inputs: Mapping[str, Any], ids: Any) -> tuple[list[Any], Array | None]:
    """The inputs in one row order, and the ids in that order."""
    *aligned, ids = align({**inputs, "ids": ids})
    if ids is None:
        ids = next((index for index in map(index_of, aligned) if index is not None), None)
    if ids is None:
        return aligned, None
    if isinstance(ids, Sequence) and not isinstance(ids, str | bytes):
        return aligned, np.fromiter(ids, object, len(ids))
    if (values := np.asarray(in_memory(ids, "ids"))).ndim != 1:
        raise InputError("ids must hold one id for each row, as a list, array or series does.")
    return aligned, values


def _ids_of(entries: Array, positions: Array | None, ids: Array | None) -> Array:
    rows = entries if positions is None else positions[entries]
    return rows if ids is None else ids[rows]
