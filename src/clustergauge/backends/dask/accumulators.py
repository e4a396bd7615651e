"""Groups of rows that visit the shelves in order, and gather what their silhouettes need."""

import math
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from clustergauge.backends.dask.chunk import ArrayPiece
from clustergauge.backends.dask.partitions import Shelf
from clustergauge.backends.geometry import Geometry, geometry
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.bounds import Bounds
from clustergauge.kernels.distances.nearness import Nearness
from clustergauge.kernels.distances.passes import Panel, Tally, run_tiles
from clustergauge.kernels.distances.pruning import sum_rivals
from clustergauge.kernels.distances.tiles import DistanceProfile, Profiling, Runs, Tile, TileSums
from clustergauge.kernels.matrices import magnitude

_TRIAL_ROWS = 256
_MOST_RIVALS = 16  # for a row, on average: it bounds what a group carries


@dataclass(frozen=True, eq=False)
class Group:
    """Consecutive panels of one shelf."""

    piece: ArrayPiece
    panels: list[slice]  # of `piece`
    home: Shelf
    start: int  # on that shelf

    @classmethod
    def of(cls, number: int, count: int, shelf: Shelf, piece: ArrayPiece) -> "Group":
        panels = [panel.span for panel in shelf.panels(piece, sizes.COMPILED_PANEL)]
        panels = panels[len(panels) * number // count : len(panels) * (number + 1) // count]
        start, stop = panels[0].start, panels[-1].stop
        within = [slice(panel.start - start, panel.stop - start) for panel in panels]
        return cls(piece.take(np.arange(start, stop)), within, shelf, start)

    def among(self, shelf: Shelf, piece: ArrayPiece) -> tuple[ArrayPiece, int]:
        """A shelf's rows with the group's, and where the group's begin."""
        if shelf == self.home:
            return piece, self.start
        return ArrayPiece.joined([piece, self.piece]), len(piece)


def geometry_of(piece: ArrayPiece, metric: Metric) -> Geometry:
    # If the metric has a degree, the pieces are in safe units and must all stay in them.
    points = Points(piece.values, 1.0 if metric.degree else magnitude(piece.values, 1))
    return geometry(points, piece.weights, metric, piece.threads)


@dataclass(frozen=True, eq=False)
class Thorough:
    """Meets every row. With a `profile`, it adds to that too."""

    group: Group
    metric: Metric
    tally: Tally
    profile: DistanceProfile | None

    def visit(self, shelf: Shelf, piece: ArrayPiece) -> "Thorough":
        both, start = self.group.among(shelf, piece)
        tiles, exponent, threads = geometry_of(both, self.metric)
        tally, profile = deepcopy(self.tally), self.profile
        profiling = profile and Profiling(both.codes, math.ldexp(profile.shift, -exponent))

        def measure(pair: tuple[Panel, slice]) -> TileSums:
            source, span = pair
            rows = np.arange(start + span.start, start + span.stop)
            if rows[0] == source.span.start:
                return tiles.sums(Tile(source.runs, source.runs, True, profiling))
            return tiles.sums(Tile(source.runs, Runs(rows), False, profiling))

        pairs = list(product(shelf.panels(piece, sizes.COMPILED_PANEL), self.group.panels))
        results = run_tiles(measure, pairs, tiles, len(piece) * len(self.group.piece), threads)
        for sums, (source, span) in zip(results, pairs, strict=True):
            forward = np.ldexp(sums.forward, exponent) if exponent else sums.forward
            tally.digest(source, span, forward)()
            if profile and sums.profile:
                profile = profile.joined(_rescaled(sums.profile, exponent))
        return replace(self, tally=tally, profile=profile)

    def nearness(self, cluster_sizes: Array) -> Nearness:
        return self.tally.nearness


def _rescaled(profile: DistanceProfile, exponent: int) -> DistanceProfile:
    return DistanceProfile(*np.ldexp(profile, [exponent] * 5 + [2 * exponent]).tolist())


class _Wanted(NamedTuple):
    """Pairs of a row and a cluster, in order of cluster."""

    rows: Array
    clusters: Array


@dataclass(frozen=True, eq=False)
class Selective:
    """Meets only each row's own cluster, and those that the bounds leave in."""

    group: Group
    wanted: _Wanted
    sums: Array  # of distances, for each pair that is wanted

    @classmethod
    def of(cls, group: Group, bounds: Bounds) -> "Selective | None":
        """None if the bounds rule out too little."""
        codes, threads = group.piece.codes, group.piece.threads
        everyone = np.arange(len(codes))
        trial = everyone[:: -(-len(codes) // _TRIAL_ROWS)]
        if len(bounds.rivals(trial, codes, threads)[0]) > _MOST_RIVALS * len(trial):
            return None
        rows, clusters = bounds.rivals(everyone, codes, threads)
        rows, clusters = np.concatenate([everyone, rows]), np.concatenate([codes, clusters])
        order = np.argsort(clusters, kind="stable")
        return cls(group, _Wanted(rows[order], clusters[order]), np.zeros(len(order)))

    def visit(self, shelf: Shelf, piece: ArrayPiece) -> "Selective":
        first, stop = shelf.clusters.start, shelf.clusters.stop
        here = slice(*np.searchsorted(self.wanted.clusters, [first, stop]))
        if here.start == here.stop:
            return self
        both, start = self.group.among(shelf, piece)
        tiles, _, threads = geometry_of(both, Metric())
        rows, clusters = self.wanted.rows[here] + start, self.wanted.clusters[here] - first
        sums = self.sums.copy()
        sums[here] += sum_rivals(tiles, shelf.layout(piece), rows, clusters, threads)
        return replace(self, sums=sums)

    def nearness(self, cluster_sizes: Array) -> Nearness:
        (rows, clusters), found = self.wanted, Nearness.unknown(len(self.group.piece))
        own = clusters == self.group.piece.codes[rows]
        found.own[rows[own]] = self.sums[own]
        np.minimum.at(found.other, rows[~own], (self.sums / cluster_sizes[clusters])[~own])
        return found
