"""A pass of distance tiles that visits only the clusters that `Bounds` leaves in."""

from itertools import combinations_with_replacement, product

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import run_starts
from clustergauge.kernels.distances.bounds import Bounds
from clustergauge.kernels.distances.nearness import Nearness
from clustergauge.kernels.distances.passes import Layout, even_spans, run_tiles
from clustergauge.kernels.distances.tiles import Runs, Tile, Tiles
from clustergauge.kernels.pool import blas_on_one_thread

_TRIAL_ROWS = 256
_CANDIDATES_AT_A_TIME = 1 << 21
_SYMMETRIC_SHARE = 0.5  # of all ordered pairs, which is what the plain pass visits


def pruned_pass(
    tiles: Tiles, layout: Layout, bounds: Bounds, threads: int | None
) -> Nearness | None:
    """Every row's `Nearness`; None if the bounds leave more work than the plain pass does."""
    n = len(layout.order)
    trial = layout.order[:: -(-n // _TRIAL_ROWS)]
    with blas_on_one_thread():  # its own threads would go on spinning, and slow the tiles
        _, clusters = bounds.candidates(trial, layout.codes, threads)
    own_pairs = float(layout.counts @ layout.counts) / 2
    if own_pairs + layout.counts[clusters].sum() * n / len(trial) > _SYMMETRIC_SHARE * n * n:
        return None
    nearness = Nearness.unknown(n)
    _sum_own_clusters(tiles, layout, nearness.own, threads)
    for span in even_spans(n, max(_CANDIDATES_AT_A_TIME * len(trial) // len(clusters), 1)):
        rows, clusters = bounds.candidates(layout.order[span], layout.codes, threads)
        means = sum_candidates(tiles, layout, rows, clusters, threads) / layout.sizes[clusters]
        np.minimum.at(nearness.other, rows, means)
        nearest = means == nearness.other[rows]
        nearness.neighbour[layout.order[span]] = len(layout.sizes)
        np.minimum.at(nearness.neighbour, rows[nearest], clusters[nearest])
    return nearness


def _chunks(rows: Array, panel: int) -> list[Runs]:
    return [Runs(rows[span]) for span in even_spans(len(rows), panel)]


def _sum_own_clusters(tiles: Tiles, layout: Layout, own: Array, threads: int | None) -> None:
    requests = [
        Tile(sources, targets, mirror=True)
        for cluster in np.flatnonzero(layout.counts > 1).tolist()
        for sources, targets in combinations_with_replacement(
            _chunks(layout.members(cluster), tiles.panel), 2
        )
    ]
    results = run_tiles(tiles.sums, requests, tiles, sum(t.pairs for t in requests), threads)
    for sums, tile in zip(results, requests, strict=True):
        own[tile.targets.rows] += sums.forward[0]
        if sums.mirrored is not None:
            own[tile.sources.rows] += sums.mirrored[0]


def sum_candidates(
    tiles: Tiles, layout: Layout, rows: Array, clusters: Array, threads: int | None
) -> Array:
    """The sum of distances from each `rows[i]` to `clusters[i]`, which is sorted."""
    sums = np.zeros(len(rows))
    requests, homes = [], []
    starts = run_starts(clusters)
    for cluster, wanted, home in zip(
        clusters[starts], np.split(rows, starts[1:]), np.split(sums, starts[1:]), strict=True
    ):
        sources = _chunks(layout.members(cluster), tiles.panel)
        for span, chunk in product(even_spans(len(wanted), tiles.panel), sources):
            requests.append(Tile(chunk, Runs(wanted[span])))
            homes.append(home[span])
    results = run_tiles(tiles.sums, requests, tiles, sum(t.pairs for t in requests), threads)
    for found, home in zip(results, homes, strict=True):
        home += found.forward[0]
    return sums
