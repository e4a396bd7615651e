"""Measures of communities in a graph. Each is a sum or a mean of one value for each cluster.

A cluster's volume is the weight of its nodes' edges, counted at each end. Its cut is the part of
that which leads to other clusters, and the rest is inside it.
"""

import math

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.measures.decorators import other_form
from clustergauge.measures.graphs.summary import DIRECTED_GRAPH, GraphCuts, of_graph
from clustergauge.measures.options import NotNegative
from clustergauge.measures.registry import UNBOUNDED

_MODULARITY_SCALE = (
    "where 1 is the limit. Random graphs score well above 0 too, so use distinct to test for "
    "communities"
)


def cluster_modularities(cuts: GraphCuts, *, resolution: float = 1.0) -> Array:
    total = _total(cuts.volume)
    expected = (cuts.volume / total) * (cuts.in_volume / total)
    terms: Array = cuts.inside / total - resolution * expected
    return terms


def cluster_coverages(cuts: GraphCuts) -> Array:
    return cuts.inside / _total(cuts.volume)


def cluster_conductances(cuts: GraphCuts) -> Array:
    smaller_side = cuts.volume
    # Only the largest cluster can outweigh the rest, and subtracting it would lose their digits.
    largest = smaller_side.argmax()
    smaller_side[largest] = min(smaller_side[largest], np.delete(smaller_side, largest).sum())
    return _ratios(cuts.cut, smaller_side)


def cluster_normalized_cuts(cuts: GraphCuts) -> Array:
    return _ratios(cuts.cut, cuts.volume)


def cluster_code_lengths(cuts: GraphCuts) -> Array:
    """The bits spent on entering each cluster, on visiting its nodes, and on leaving it."""
    total = _total(cuts.graph._strengths)
    visits, exits = cuts.graph._strengths / total, cuts.cut / total
    uses = exits + np.bincount(cuts.codes, visits)
    visiting = np.bincount(cuts.codes, _bits(visits, uses[cuts.codes]))
    lengths: Array = _bits(exits, exits.sum()) + visiting + _bits(exits, uses)
    return lengths


@of_graph(bounds=(-math.inf, 1.0), by_cluster=cluster_modularities, scale=_MODULARITY_SCALE)
def modularity(cuts: GraphCuts, *, resolution: NotNegative = 1.0) -> float:
    """Modularity: the share of the edges inside clusters, beyond what chance would put there.

        sum over clusters of  inside / s - resolution * (volume / s)^2

    s is the volume of the whole graph. Chance rewires the edges and keeps each node's degree. In a
    directed graph, the square is the product of the shares that start and that end in the cluster.
    One cluster scores 0, but the best split of even a random graph scores well above that.
    Newman and Girvan (2004); Reichardt and Bornholdt (2006).

    Args:
        resolution: Above 1 it favours smaller clusters, and below 1 larger ones.

    Examples:
        >>> import clustergauge as cg
        >>> chain = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0]]
        >>> round(cg.modularity(chain, [0, 0, 1, 1]), 4)
        0.1667
    """
    return float(cluster_modularities(cuts, resolution=resolution).sum())


@other_form("modularity", DIRECTED_GRAPH, by_cluster=cluster_modularities, scale=_MODULARITY_SCALE)
def _directed_modularity(cuts: GraphCuts, *, resolution: float = 1.0) -> float:
    return float(cluster_modularities(cuts, resolution=resolution).sum())


@of_graph(by_cluster=cluster_coverages, favours="fewer")
def edge_coverage(cuts: GraphCuts) -> float:
    """Edge coverage: the share of the edges' weight that lies inside clusters.

        sum over clusters of  inside / s

    s is the volume of the whole graph. Merging clusters never lowers it, and one cluster scores 1.
    NetworkX's coverage counts edges, whatever they weigh. Fortunato (2010).

    Examples:
        >>> import clustergauge as cg
        >>> chain = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0]]
        >>> round(cg.edge_coverage(chain, [0, 0, 1, 1]), 4)
        0.6667
    """
    return float(cuts.inside.sum() / _total(cuts.volume))


@of_graph(better="lower", by_cluster=cluster_conductances)
def conductance(cuts: GraphCuts) -> float:
    """Conductance: how much of a cluster's weight leads out of it, on average.

        mean over clusters of  cut / min(volume, s - volume)

    s is the volume of the whole graph. A cluster that has no edges, or all of them, has no value
    and is not in the mean. Small clusters count as much as large ones. Gleich (2005).

    Examples:
        >>> import clustergauge as cg
        >>> chain = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0]]
        >>> round(cg.conductance(chain, [0, 0, 1, 1]), 4)
        0.3333
    """
    values = cluster_conductances(cuts)
    if np.isnan(values).all():
        raise UndefinedMeasureError("conductance needs at least two clusters that have edges.")
    return float(np.nanmean(values))


@of_graph(bounds=UNBOUNDED, better="lower", by_cluster=cluster_normalized_cuts, favours="fewer")
def normalized_cut(cuts: GraphCuts) -> float:
    """Normalized cut: the shares of their weight that the clusters send out, added up.

        sum over clusters of  cut / volume

    A cluster without edges adds nothing. It tends to grow with the number of clusters, so compare
    clusterings that have equally many. Shi and Malik (2000).

    Examples:
        >>> import clustergauge as cg
        >>> chain = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0]]
        >>> round(cg.normalized_cut(chain, [0, 0, 1, 1]), 4)
        0.6667
    """
    return float(np.nansum(cluster_normalized_cuts(cuts)))


@of_graph(
    bounds=UNBOUNDED,
    better="lower",
    by_cluster=cluster_code_lengths,
    # Modularity would favour whichever run had maximised it, at resolution 1.
    leads_rankings=lambda task: not task.rows.space._directed,
)
def map_equation(cuts: GraphCuts) -> float:
    """Map equation: the bits for each step of a random walk, if each cluster has its own code.

        q H(Q) + sum over clusters of  p H(P)

    The walk changes cluster at the rate q, and H(Q) is the entropy of the cluster that it enters.
    It uses a cluster's code at the rate p, for its nodes and for its exit, and H(P) is the entropy
    of those. A loop counts once. This is the two-level code length of Infomap. Clusters are worth
    having if it is less than with one cluster. Rosvall and Bergstrom (2008).

    Examples:
        >>> import clustergauge as cg
        >>> chain = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0]]
        >>> round(cg.map_equation(chain, [0, 0, 1, 1]), 4)
        2.3333
    """
    return float(cluster_code_lengths(cuts).sum())


def _total(weights: Array) -> float:
    if not (total := float(weights.sum())):
        raise UndefinedMeasureError("The nodes that were scored have no edges between them.")
    return total


def _ratios(parts: Array, wholes: Array) -> Array:
    ratios: Array = np.divide(parts, wholes, out=np.full(len(parts), np.nan), where=wholes > 0)
    return ratios


def _bits(rates: Array, uses: Array) -> Array:
    """Each codeword's bits per step, given its rate and the rate at which its code is used."""
    shares = np.divide(rates, uses, out=np.ones(len(rates)), where=rates > 0)
    bits: Array = -rates * np.log2(shares)
    return bits
