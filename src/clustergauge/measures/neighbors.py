"""Measures of how labels lie among each row's nearest neighbours."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.distances.search import Nearest
from clustergauge.measures.decorators import Formula, measure, other_form
from clustergauge.measures.neighborhoods.kind import NEIGHBORS, NEIGHBORS_AT_HAND, kept
from clustergauge.measures.neighborhoods.lisi import (
    PERPLEXITY,
    medians_by_label,
    neighbors_for,
    scaled_lisi,
)
from clustergauge.measures.options import Count
from clustergauge.summaries.neighborhoods import Need, Neighborhoods

SEARCH_COST = "n² d at most, in one search for all"


def reserve_neighbors(rows: Neighborhoods, neighbors: int) -> None:
    rows.search.reserve(neighbors)


def reserve_for_lisi(rows: Neighborhoods, perplexity: int) -> None:
    rows.search.reserve(neighbors_for(perplexity))


def _of_neighbors(**traits: Any) -> Callable[[Formula], Formula]:
    def decorate(formula: Formula) -> Formula:
        facts: dict[str, Any] = {"weights": "none", "cost": SEARCH_COST, "any_metric": True}
        function = measure(NEIGHBORS, **facts, on_request=True, **traits)(formula)
        other_form(formula.__name__, NEIGHBORS_AT_HAND, **traits)(formula)
        return function

    return decorate


@kept
def _purities(rows: Neighborhoods, neighbors: int = 15) -> Array:
    codes = rows.labels.codes

    def share(span: slice, nearest: Nearest) -> Array:
        return (codes[nearest.indices] == codes[span, None]).mean(axis=1)  # type: ignore[no-any-return]

    return rows.each_row(share, Need("neighbor_purity", neighbors))


@_of_neighbors(reserve=reserve_neighbors, by_row=_purities)
def neighbor_purity(rows: Neighborhoods, *, neighbors: Count = 15) -> float:
    """Neighbour purity: the share of a row's nearest neighbours that have its label.

        the mean over rows of (neighbours with the row's label) / neighbors

    It asks nothing of a cluster's shape. A single cluster scores 1, so it favours few clusters.
    `X` may be `Neighbors`. It is the neighbourhood hit of Paulovich et al. (2008).

    Args:
        neighbors: How many other rows to look at.

    Examples:
        >>> import clustergauge as cg
        >>> cg.neighbor_purity([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1], neighbors=2)
        0.8
    """
    return float(_purities(rows, neighbors).mean())


@kept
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


@kept
def _connected_shares(rows: Neighborhoods, neighbors: int = 14) -> Array:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    codes, indices = (
        rows.labels.codes,
        rows.search.nearest(Need("graph_connectivity", neighbors)).indices,
    )
    alike = codes[indices] == codes[:, None]
    starts = np.append(0, alike.sum(axis=1).cumsum())
    graph = csr_array((np.ones(starts[-1]), indices[alike], starts), (len(codes), len(codes)))
    components = connected_components(graph, directed=False)[1]
    largest = np.zeros(len(rows.labels.names), np.int64)
    np.maximum.at(largest, codes, np.bincount(components)[components])
    return largest / np.bincount(codes)


@_of_neighbors(reserve=reserve_neighbors, by_cluster=_connected_shares)
def graph_connectivity(rows: Neighborhoods, *, neighbors: Count = 14) -> float:
    """Graph connectivity: how much of each label hangs together in the graph of neighbours.

        the mean over labels of (rows in the label's largest component) / (rows of the label)

    Two rows of a label are joined if either is among the other's nearest. A cell type that batches
    have torn apart scores low. `X` may be `Neighbors`. Luecken et al. (2022). scib-metrics asks
    for paths in both directions, and can be far lower.

    Args:
        neighbors: How many other rows each is joined to.

    Examples:
        >>> import clustergauge as cg
        >>> cg.graph_connectivity([[0], [1], [4], [5], [8], [9]], [0, 0, 1, 1, 0, 0], neighbors=1)
        0.75
    """
    return float(_connected_shares(rows, neighbors).mean())
