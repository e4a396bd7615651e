"""How much of a clustering survives when it is fitted again on part of the rows."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.labels import Labeling, as_objects, encode
from clustergauge.inputs.options import RowOptions
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import with_withheld_alone
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_maxima
from clustergauge.measures.registry import evaluate, find_measure
from clustergauge.measures.tables.influence import margins_of_cells
from clustergauge.summaries.contingency import Contingency

TRIVIAL = "One cluster, or all singletons, is stable whatever the data."


class Stability(NamedTuple):
    overall: float
    jaccard: dict[Any, float]


def stability(
    labels: Array, refits: Iterable[tuple[Array, Array]], rules: RowOptions, threads: int | None
) -> Stability:
    """Compare the labels with each refit, which gives the rows drawn and their new labels.

    Overall, it is the mean ARI. For a cluster, it is the mean of its greatest Jaccard index with
    any new cluster, over the subsamples that hold some of it, as in Hennig (2007).
    Noise counts as singletons, so a setting gains nothing by always leaving the same rows out.
    """
    original = with_withheld_alone(encode(labels), rules).compact()
    clusters = np.arange(len(original.names) - original.singletons)
    if len(clusters) < 2 or np.bincount(original.codes)[clusters].max() == 1:
        raise UndefinedMeasureError(TRIVIAL)

    codes = original.codes
    numbers = np.arange(codes.max() + 1)
    scores, overlap, seen = [], np.zeros(len(numbers)), np.zeros(len(numbers))
    for rows, new_labels in refits:
        before, after = (
            Labeling(codes[rows], numbers),
            with_withheld_alone(encode(new_labels), rules),
        )
        table = Contingency._of(Rows.of(after, before), threads)
        scores.append(evaluate(find_measure("ari"), table, {}))
        overlap[table.classes] += _best_jaccard(table)
        seen[table.classes] += 1
    drawn = clusters[seen[clusters] > 0]
    names, means = as_objects(original.names[drawn]), overlap[drawn] / seen[drawn]
    return Stability(float(np.mean(scores)), dict(zip(names, means.tolist(), strict=True)))


def _best_jaccard(table: Contingency) -> Array:
    shared = table._cells.counts
    union = np.add(*margins_of_cells(table)) - shared
    return group_maxima(table._cells.class_of, shared / union, table.shape[0])
