"""Tests of whether two clusterings of the same rows are equally good."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from clustergauge.inference.jackknife import cell_effects
from clustergauge.inference.silhouette import copies_of, point_effects
from clustergauge.inference.spread import centred
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.selection import Selection
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array
from clustergauge.measures.registry import Measure, evaluate
from clustergauge.summaries.clustering import Clustering
from clustergauge.summaries.contingency import Contingency

_ROUNDING = 1e-12
_BEYOND_DOUBT = 1e-23  # ten standard errors


def paired_p_value(
    measure: Measure,
    truth: Labeling,
    first: Labeling,
    second: Labeling,
    weights: Weights | None,
    options: Mapping[str, Any],
) -> float:
    """The two-sided p-value of the difference in two predictions' scores against one reference."""
    truth = truth.compact()
    (first_score, first_effects), (second_score, second_effects) = (
        _score_and_effects(measure, truth, pred.compact(), weights, options)
        for pred in (first, second)
    )
    copies = np.ones(len(truth), np.int64) if weights is None else weights.values
    return _p_value(first_score - second_score, first_effects - second_effects, copies)


def paired_p_value_of_points(
    measure: Measure, first: Clustering, second: Clustering, seed: int | None
) -> float:
    """The same for two labelings of the same points. Only the silhouette has such a test."""
    clusters = max(first.k, second.k)

    def test(rough: bool) -> float:
        one, other = (point_effects(measure, c, clusters, seed, rough) for c in (first, second))
        difference = evaluate(measure, first, {}) - evaluate(measure, second, {})
        if first.penalized or second.penalized:
            return _p_value(difference, *_on_all_rows(first, one.falls, second, other.falls))
        return _p_value(difference, one.falls - other.falls, copies_of(first))

    glance = test(rough=True)
    return glance if glance < _BEYOND_DOUBT else test(rough=False)


def _on_all_rows(
    first: Clustering, first_falls: Array, second: Clustering, second_falls: Array
) -> tuple[Array, Array]:
    """Each row's effect on the difference, and its copies, where each side has its own noise.

    The last entry stands for the rows that both call noise.
    """
    both = [each.in_memory("A paired test") for each in (first, second)]
    places = [np.arange(len(r.codes)) if r.positions is None else r.positions for r in both]
    entries = max(each.max() for each in places) + 2
    effects, copies = np.zeros(entries), np.zeros(entries, np.int64)
    effects[places[0]] = first_falls
    effects[places[1]] -= second_falls
    copies[places[0]], copies[places[1]] = copies_of(first), copies_of(second)
    copies[-1] = first.total + first.penalized - copies.sum()
    return effects, copies


def _score_and_effects(
    measure: Measure,
    truth: Labeling,
    pred: Labeling,
    weights: Weights | None,
    options: Mapping[str, Any],
) -> tuple[float, Array]:
    """Every name must be in use, so that the table numbers its margins as the labelings do."""
    table = Contingency._of(Selection(pred, truth, weights), None)
    score = evaluate(measure, table, options)
    cells, width = table._cells, np.int64(table.shape[1])
    effects = cell_effects(measure, table, options)
    cell_of_entry = np.searchsorted(
        cells.class_of * width + cells.cluster_of, truth.codes * width + pred.codes
    )
    return score, effects[cell_of_entry]


def _p_value(difference: float, effects: Array, copies: Array) -> float:
    if abs(difference) < _ROUNDING:
        return 1.0
    variance = (copies * centred(effects, copies) ** 2).sum()
    # As in McNemar's test, take the variance that there would be if the two were equally good.
    variance += difference**2 / copies.sum()
    return math.erfc(abs(difference) / math.sqrt(2 * variance))
