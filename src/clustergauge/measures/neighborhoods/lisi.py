"""The local inverse Simpson's index: the effective number of labels round each row."""

import math
from typing import Any

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.labels import Labeling
from clustergauge.kernels import Array
from clustergauge.kernels.distances.search import Nearest
from clustergauge.summaries.neighborhoods import Need, Neighborhoods

PERPLEXITY = 30
_MOST_STEPS = 100
_LONGEST_STEP = 3.0  # in log β


def neighbors_for(perplexity: int) -> int:
    return 3 * perplexity - 1


def scaled_lisi(rows: Neighborhoods, labeling: Labeling, perplexity: int, measure: str) -> Array:
    """Each row's index, moved from the range of 1 to L to that of 0 to 1."""
    need, kinds = Need(measure, neighbors_for(perplexity), "perplexity", 3), len(labeling.names)
    if kinds < 2:
        noun = "label" if labeling is rows.labels else "batch"
        raise UndefinedMeasureError(f"There is only one {noun}, so there is nothing to mix.")

    def find_rates(span: slice, nearest: Nearest) -> Array:
        return _rates(_excess(nearest.distances, perplexity), perplexity)

    rates = rows.once(("rates", perplexity), lambda: rows.each_row(find_rates, need))

    def lisi(span: slice, nearest: Nearest) -> Array:
        weights = np.exp(-rates[span, None] * _excess(nearest.distances, perplexity))
        weights /= weights.sum(axis=1, keepdims=True)
        totals = label_totals(labeling.codes[nearest.indices], weights, kinds)
        return 1 / np.add.reduceat(totals.data**2, totals.indptr[:-1])

    scaled: Array = ((rows.each_row(lisi, need) - 1) / (kinds - 1)).clip(0, 1)
    return scaled


def label_totals(codes: Array, weights: Array, kinds: int) -> Any:
    """A sparse matrix of rows × labels, which grows with the neighbours and not with the labels."""
    from scipy.sparse import csr_array

    starts = np.arange(0, codes.size + 1, codes.shape[1])
    totals = csr_array((weights.ravel(), codes.ravel(), starts), (len(codes), kinds))
    totals.sum_duplicates()
    return totals


def _excess(distances: Array, perplexity: int) -> Array:
    """Distances less the least, so that weights do not all vanish, in units that put β near 1."""
    excess = distances - distances[:, :1]
    # With so many tied for nearest, no β is steep enough, and in the limit they share the weight.
    tied = excess[:, perplexity - 1] == 0
    with np.errstate(over="ignore"):
        excess /= np.where(tied, 1, excess[:, perplexity])[:, None]
    excess[tied] = np.where(excess[tied] > 0, np.inf, 0)
    return np.minimum(excess, 1e9, out=excess)  # type: ignore[no-any-return]


def _rates(excess: Array, perplexity: int) -> Array:
    """Each row's β, by Newton's method on log β, which bisects if a step leaves the bracket."""
    logs = np.ones(len(excess))
    low, high = np.full(len(excess), -np.inf), np.full(len(excess), np.inf)
    unsettled = np.flatnonzero(excess[:, perplexity - 1] > 0)
    for _ in range(_MOST_STEPS):
        if not len(unsettled):
            break
        now = logs[unsettled]
        energies = excess[unsettled] * np.exp(now)[:, None]
        weights = np.exp(-energies)
        total = weights.sum(axis=1)
        weights *= energies
        mean = weights.sum(axis=1) / total
        variance = np.einsum("ij,ij->i", weights, energies) / total - mean**2
        surplus = np.log(total) + mean - math.log(perplexity)  # of entropy, which falls as β grows
        below = low[unsettled] = np.where(surplus > 0, now, low[unsettled])
        above = high[unsettled] = np.where(surplus < 0, now, high[unsettled])
        step = (surplus / np.maximum(variance, 1e-200)).clip(-_LONGEST_STEP, _LONGEST_STEP)
        settled = np.abs(step) < 1e-7  # the error that is left is about the square of that
        outside = ~settled & ((now + step <= below) | (now + step >= above))
        logs[unsettled] += step
        logs[unsettled[outside]] = (below[outside] + above[outside]) / 2
        unsettled = unsettled[~settled]
    return np.exp(logs)


def medians_by_label(rows: Neighborhoods, values: Array) -> Array:
    return np.array([np.median(values[members]) for members in rows.members()])
