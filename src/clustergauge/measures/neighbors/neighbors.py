"""Measures of how well neighbours share their labels, and the local Simpson index behind LISI."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.labels import Labeling
from clustergauge.kernels import Array
from clustergauge.kernels.distances.search import Nearest
from clustergauge.measures.decorators import Formula, measure, other_form
from clustergauge.measures.neighbors.summary import (
    NEIGHBORS,
    NEIGHBORS_AT_HAND,
    Need,
    Neighborhoods,
    cached,
)
from clustergauge.measures.options import AtMost, Count, value_used

PERPLEXITY = 30
SEARCH_COST = "n² d at most, in one search for all"
_FOR_PURITY, _FOR_CONNECTIVITY = AtMost(15), AtMost(14)
_SHUFFLED_ROWS, _MOST_SHUFFLES = 100_000, 20
_MOST_STEPS = 100
_LONGEST_STEP = 3.0  # in log β


def neighbors_for(perplexity: int) -> int:
    return 3 * perplexity - 1


def scaled_lisi(rows: Neighborhoods, labeling: Labeling, perplexity: int, measure: str) -> Array:
    """Each row's LISI, rescaled from 1..L to 0..1, where L is the number of labels."""
    need, kinds = Need(measure, neighbors_for(perplexity), "perplexity", 3), len(labeling.names)
    if kinds < 2:
        noun = "label" if measure == "clisi" else "batch"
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


def reserve_neighbors(rows: Neighborhoods, neighbors: int, **_: Any) -> None:
    rows.search.reserve(neighbors)


def reserve_for_lisi(rows: Neighborhoods, perplexity: int) -> None:
    rows.search.reserve(neighbors_for(perplexity))


def _of_neighbors(**traits: Any) -> Callable[[Formula], Formula]:
    """Registers a measure that "all" includes only where the neighbours cost nothing more."""

    def decorate(formula: Formula) -> Formula:
        facts: dict[str, Any] = {"weights": "none", "cost": SEARCH_COST, "any_metric": True}
        function = measure(NEIGHBORS, **facts, on_request=True, **traits)(formula)
        other_form(formula.__name__, NEIGHBORS_AT_HAND, **traits)(formula)
        return function

    return decorate


@cached
def _purities(rows: Neighborhoods, neighbors: int = _FOR_PURITY) -> Array:
    codes = rows.labels.codes

    def share(span: slice, nearest: Nearest) -> Array:
        return (codes[nearest.indices] == codes[span, None]).mean(axis=1)  # type: ignore[no-any-return]

    return rows.each_row(share, Need("neighbor_purity", value_used(neighbors, rows.search.X)))


@_of_neighbors(reserve=reserve_neighbors, by_row=_purities)
def neighbor_purity(rows: Neighborhoods, *, neighbors: Count = _FOR_PURITY) -> float:
    """Neighbour purity: the share of a row's nearest neighbours that have its label.

        the mean over rows of (neighbours with the row's label) / neighbors

    It asks nothing of a cluster's shape. A single cluster scores 1, so it favours few clusters.
    `X` may be `Neighbors`. It is the neighbourhood hit of Paulovich et al. (2008).

    Args:
        neighbors: How many other rows to look at. The default falls to the number that `Neighbors`
            holds.

    Examples:
        >>> import clustergauge as cg
        >>> cg.neighbor_purity([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1], neighbors=2)
        0.8
    """
    return float(_purities(rows, neighbors).mean())


@cached
def _separations(rows: Neighborhoods, perplexity: int = PERPLEXITY) -> Array:
    return 1 - scaled_lisi(rows, rows.labels, perplexity, "clisi")


@_of_neighbors(
    reserve=reserve_for_lisi,
    by_row=_separations,
    by_cluster=lambda rows, **options: medians_by_label(rows, _separations(rows, **options)),
)
def clisi(rows: Neighborhoods, *, perplexity: Count = PERPLEXITY) -> float:
    """Cell-type LISI: how nearly the typical row's neighbourhood holds a single label.

        (L - the median LISI) / (L - 1),  where a row's LISI = 1 / Σ (a label's weight)²

    There are L labels. A row's nearest 3 × perplexity - 1 are weighted by exp(-β × distance), with
    the β that makes the weights' entropy log(perplexity). Values by row are on the same scale, and
    those by cluster are their medians. `X` may be `Neighbors`. Korsunsky et al. (2019), scaled as
    by Luecken et al. (2022).

    Args:
        perplexity: The effective number of neighbours.

    Examples:
        >>> import clustergauge as cg
        >>> cg.clisi([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1], perplexity=1)
        1.0
    """
    return float(np.median(_separations(rows, perplexity)))


def purity_by_chance(rows: Neighborhoods) -> float:
    """The chance that two rows share their label."""
    sizes, n = np.bincount(rows.labels.codes), len(rows.labels)
    return float(sizes @ (sizes - 1.0) / (n * (n - 1)))


def clisi_by_chance(rows: Neighborhoods, perplexity: int = PERPLEXITY) -> float:
    """The most that shuffled labels score. Few rows need more shuffles, as their median varies."""
    random, n = np.random.default_rng(0), len(rows.labels)
    count = np.clip(_SHUFFLED_ROWS // n, 1, _MOST_SHUFFLES)
    shuffles = (rows.labels.take(random.permutation(n)) for _ in range(count))
    return 1 - min(float(np.median(scaled_lisi(rows, s, perplexity, "clisi"))) for s in shuffles)


@cached
def _connected_shares(rows: Neighborhoods, neighbors: int = _FOR_CONNECTIVITY) -> Array:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    need = Need("graph_connectivity", value_used(neighbors, rows.search.X))
    codes, indices = rows.labels.codes, rows.search.nearest(need).indices
    alike = codes[indices] == codes[:, None]
    starts = np.append(0, alike.sum(axis=1).cumsum())
    graph = csr_array((np.ones(starts[-1]), indices[alike], starts), (len(codes), len(codes)))
    components = connected_components(graph, directed=False)[1]
    largest = np.zeros(len(rows.labels.names), np.int64)
    np.maximum.at(largest, codes, np.bincount(components)[components])
    return largest / np.bincount(codes)


@_of_neighbors(reserve=reserve_neighbors, by_cluster=_connected_shares)
def graph_connectivity(rows: Neighborhoods, *, neighbors: Count = _FOR_CONNECTIVITY) -> float:
    """Graph connectivity: how much of each label hangs together in the graph of neighbours.

        the mean over labels of (rows in the label's largest component) / (rows of the label)

    Two rows of a label are joined if either is among the other's nearest. A cell type that batches
    have torn apart scores low. `X` may be `Neighbors`. Luecken et al. (2022). scib-metrics asks
    for paths in both directions, and can be far lower.

    Args:
        neighbors: How many other rows each is joined to. The default falls to the number that
            `Neighbors` holds.

    Examples:
        >>> import clustergauge as cg
        >>> cg.graph_connectivity([[0], [1], [4], [5], [8], [9]], [0, 0, 1, 1, 0, 0], neighbors=1)
        0.75
    """
    return float(_connected_shares(rows, neighbors).mean())
