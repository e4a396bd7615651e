"""Measures that judge clusters by density, whatever their shape."""

import math
from dataclasses import replace

import numpy as np

from clustergauge.backends.geometry import distance_block
from clustergauge.backends.memory import MemoryRows
from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.counting.cells import group_maxima
from clustergauge.kernels.distances import blocks
from clustergauge.kernels.distances.density import BlockDensity, Density, Forest
from clustergauge.kernels.matrices import dense, is_sparse
from clustergauge.kernels.payback import pays
from clustergauge.measures.points.clustering import Clustering
from clustergauge.measures.points.kind import internal
from clustergauge.measures.registry import shared

MOST_DENSIFIED_ENTRIES = 50_000_000


@shared
def _validities(clustering: Clustering) -> Array:
    rows = clustering.in_memory("dbcv")
    if rows.points.precomputed:
        raise UndefinedMeasureError("dbcv needs the points, not precomputed distances.")
    members = rows.sizes[rows.sizes > 1]
    if len(members) < 2:
        raise UndefinedMeasureError("dbcv needs at least two clusters of two or more rows.")

    # Squares order links just as distances do, so their roots are left until the end.
    root = 0.5 if rows.metric.is_plain("euclidean") else 1.0
    density = _density(rows, np.concatenate([[0], members.cumsum()]))
    cores = density.cores(root * rows.points.values.shape[1])
    inner, sparseness = _interior(density.forest(cores), members)
    sparseness, separation = sparseness**root, density.gaps(cores, inner) ** root
    larger = np.maximum(sparseness, separation)
    validities = np.zeros(clustering.k)
    validities[rows.sizes > 1] = (separation - sparseness) / np.where(larger > 0, larger, 1)
    return validities


@internal(
    bounds=(-1.0, 1.0),
    cost="n² d",
    weights="none",
    any_metric=True,
    needs=("spanning trees",),
    by_cluster=_validities,
)
def dbcv(clustering: Clustering) -> float:
    """Density-based clustering validation: are clusters denser than the gaps between them?

        Σⱼ (nⱼ / n) (gⱼ - sⱼ) / max(gⱼ, sⱼ)

    It suits clusters of any shape, as from DBSCAN. Cluster j has nⱼ of all n rows. Under mutual
    reachability, sⱼ is its sparsest inner link and gⱼ its least gap to another. Noise counts as 0
    even when it is dropped. Moulavi, Jaskowiak, Campello, Zimek and Sander (2014).

    As in the authors' code, a cluster of one row is noise, a duplicate of a row adds nothing to
    its density, and a tree without inner links or rows uses all that it has. That code has
    `metric="sqeuclidean"`. Links often tie: the one that reaches the denser row goes first, so
    outlying rows tend to be leaves. Rows of equal density go by their coordinates, and so the
    order of the rows never matters.

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.dbcv([[0], [1], [3], [8], [10]], [0, 0, 0, 1, 1]), 4)
        0.68
    """
    rows = clustering.n + clustering.chosen.left_out.get("noise", 0)
    return math.fsum(clustering.sizes * _validities(clustering)) / rows


def _density(rows: MemoryRows, edges: Array) -> Density:
    """Of the rows that are not alone, in order of cluster and then of their coordinates."""
    values = rows.points.values
    if is_sparse(values) and math.prod(values.shape) > MOST_DENSIFIED_ENTRIES:
        raise UndefinedMeasureError(
            f"dbcv takes a sparse matrix of at most {MOST_DENSIFIED_ENTRIES:,} entries, zeros "
            "included. Reduce its dimensions first."
        )
    values = dense(values)
    order = np.lexsort((*values.T[::-1], rows.codes, rows.sizes[rows.codes] == 1))
    points = replace(rows.points, values=values[order].astype(np.float64, copy=False))
    if not rows.metric.is_plain("euclidean", "sqeuclidean"):
        threads = 1 if rows.metric.function else rows.threads
        return BlockDensity(distance_block(points, rows.metric, threads), edges, threads)
    values = points.in_safe_units()[0][: edges[-1]]
    seconds = len(values) * (2e-5 + len(values) * (5e-9 + 1e-9 * values.shape[1]))
    if len(values) < sizes.COMPILED_POINTS or not pays("grow_trees", seconds):
        return BlockDensity(blocks.by_scipy(values, "sqeuclidean", {}, False), edges, 1)

    from clustergauge.kernels.distances.square_density import SquareDensity

    return SquareDensity(values, edges, rows.threads)


def _interior(forest: Forest, members: Array) -> tuple[Array, Array]:
    """A mask of the rows that are not leaves, and each cluster's greatest reach between them."""
    n, k = len(forest.parent), len(members)
    codes, is_child = np.repeat(np.arange(k), members), forest.parent != np.arange(n)
    degrees = is_child + np.bincount(forest.parent[is_child], minlength=n)
    inner_rows = (degrees > 1) | (members == 2)[codes]
    inner_links = is_child & inner_rows & inner_rows[forest.parent]
    inner_links |= (np.bincount(codes[inner_links], minlength=k) == 0)[codes]
    return inner_rows, group_maxima(codes[inner_links], forest.reach[inner_links], k)
