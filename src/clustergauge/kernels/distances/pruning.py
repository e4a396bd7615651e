"""A pass of distance tiles that visits only the clusters that `Bounds` leaves in."""

from itertools import combinations_with_replacement, product

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import run_starts
from clustergauge.kernels.distances.bounds import Bounds, Candidates
from clustergauge.kernels.distances.nearness import Nearness
from clustergauge.kernels.distances.passes import Layout, even_spans, run_tiles
from clustergauge.kernels.distances.tiles import Runs, Tile, Tiles
from clustergauge.kernels.matrices import spaced_rows
from clustergauge.kernels.pool import blas_on_one_thread

_TRIAL_ROWS = 256
_CANDIDATES_AT_A_TIME = 1 << 21
_SYMMETRIC_SHARE = 0.5  # of all ordered pairs, which is what the plain pass visits


def pruned_pass(
    tiles: Tiles, layout: Layout, bounds: Bounds, threads: int | None
) -> Nearness | None:
    """Every row's `Nearness`; None if the bounds leave more work than the plain pass does."""
    n = len(layout.order)
    with blas_on_one_thread():  # its own threads would go on spinning, and slow the tiles
        rivals_per_row = _trial(layout, bounds, threads)
        if rivals_per_row is None:
            return None
        nearness = Nearness.unknown(n)
        _sum_own_clusters(tiles, layout, nearness.own, threads)
        for span in even_spans(n, max(int(_CANDIDATES_AT_A_TIME / (1 + rivals_per_row)), 1)):
            found = bounds.screen(layout.order[span], layout.codes, threads)
            # A measured mean is a lower ceiling than any bound gives.
            _measure(tiles, layout, found.likeliest, nearness, threads)
            _measure(tiles, layout, found.rivals.within(nearness.other), nearness, threads)
    return nearness


def _trial(layout: Layout, bounds: Bounds, threads: int | None) -> float | None:
    """The rivals that a row keeps after screening, on average; None if pruning would not pay."""
    n, counts = len(layout.order), layout.counts
    trial = layout.order[spaced_rows(n, _TRIAL_ROWS)]
    found, expected = bounds.screen(trial, layout.codes, threads), np.zeros(n)
    expected[trial] = found.estimates
    needed = np.concatenate([found.likeliest.clusters, found.rivals.within(expected).clusters])
    pairs = float(counts @ counts) / 2 + counts[needed].sum() * n / len(trial)
    return len(found.rivals.rows) / len(trial) if pairs <= _SYMMETRIC_SHARE * n * n else None


def _measure(
    tiles: Tiles, layout: Layout, pairs: Candidates, nearness: Nearness, threads: int | None
) -> None:
    """Take in the mean distances of `pairs`. Of clusters that tie, the first is the neighbour."""
    rows, clusters, _ = pairs.by_cluster()
    means = sum_candidates(tiles, layout, rows, clusters, threads) / layout.sizes[clusters]
    nearness.neighbour[rows[means < nearness.other[rows]]] = len(layout.sizes)
    np.minimum.at(nearness.other, rows, means)
    nearest = means == nearness.other[rows]
    np.minimum.at(nearness.neighbour, rows[nearest], clusters[nearest])


def _chunks(rows: Array, panel: int) -> list[Runs]:
    return [Runs(rows[span]) for span in even_spans(len(rows), panel)]


def _sum_own_clusters(tiles: Tiles, layout: Layout, own: Array, threads: int | None) -> None:
    requests = [
        Tile(sources, targets, mirror=True, one_cluster=True)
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
    if not len(rows):
        return sums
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
