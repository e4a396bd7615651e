"""How much of a clustering survives when it is fitted again on part of the rows."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.labels import Labeling, as_objects, encode, position_of
from clustergauge.inputs.selection import Policy, Selection, select
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_maxima
from clustergauge.measures.pairs import ari
from clustergauge.measures.tables.influence import margins_of_cells
from clustergauge.summaries.contingency import Contingency

TRIVIAL = "One cluster, or all singletons, is stable whatever the data."


class Stability(NamedTuple):
    overall: float
    jaccard: dict[Any, float]


def stability(
    labels: Array, refits: Iterable[tuple[Array, Array]], noise: Hashable, threads: int | None
) -> Stability:
    """Compare the labels with each refit, which gives the rows drawn and their new labels.

    Overall, it is the mean ARI. For a cluster, it is the mean of its greatest Jaccard index with
    any new cluster, over the subsamples that hold some of it, as in Hennig (2007).
    Noise counts as singletons, so a setting gains nothing by always leaving the same rows out.
    """
    original = encode(labels).compact()
    count = len(original.names)
    clusters = np.arange(count)
    if noise is not None and (code := position_of(original.names, noise)) is not None:
        clusters = np.delete(clusters, code)
    if len(clusters) < 2 or np.bincount(original.codes)[clusters].max() == 1:
        raise UndefinedMeasureError(TRIVIAL)

    codes = _with_singletons(original, noise).codes
    numbers = np.arange(codes.max() + 1)
    scores, overlap, seen = [], np.zeros(len(numbers)), np.zeros(len(numbers))
    for rows, new_labels in refits:
        before, after = Labeling(codes[rows], numbers), _with_singletons(encode(new_labels), noise)
        table = Contingency._of(Selection(after, before, None), threads)
        scores.append(ari(table, threads=threads))
        overlap[table.classes] += _best_jaccard(table)
        seen[table.classes] += 1
    drawn = clusters[seen[clusters] > 0]
    names, means = as_objects(original.names[drawn]), overlap[drawn] / seen[drawn]
    return Stability(float(np.mean(scores)), dict(zip(names, means.tolist(), strict=True)))


def _with_singletons(labels: Labeling, noise: Hashable) -> Labeling:
    return select(labels, None, None, Policy(noise, "singletons")).labels


def _best_jaccard(table: Contingency) -> Array:
    shared = table._cells.counts
    union = np.add(*margins_of_cells(table)) - shared
    return group_maxima(table._cells.class_of, shared / union, table.shape[0])
