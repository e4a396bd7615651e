"""Sorts the pieces in a Dask graph by cluster, onto shelves of bounded size."""

from functools import partial
from itertools import pairwise
from operator import getitem
from typing import NamedTuple

import numpy as np

from clustergauge.backends.dask.chunk import ArrayPiece
from clustergauge.backends.dask.task_graph import Key, TaskGraph
from clustergauge.errors import InputError
from clustergauge.kernels import Array
from clustergauge.kernels.distances.passes import Layout, Panel


class Shelf(NamedTuple):
    """Several whole clusters, or a part of a large one."""

    rows: slice  # of all the rows, in order of cluster
    clusters: slice
    ends_cluster: bool

    def layout(self, piece: ArrayPiece) -> Layout:
        """Of the shelf's rows, with its clusters numbered from 0."""
        codes = piece.codes - self.clusters.start
        return Layout(codes, np.bincount(codes, piece.weights))

    def panels(self, piece: ArrayPiece, length: int) -> list[Panel]:
        return [
            panel._replace(
                first=panel.first + self.clusters.start,
                ends_cluster=panel.ends_cluster and self.ends_cluster,
            )
            for panel in self.layout(piece).panels(length)
        ]


def plan_shelves(counts: Array, longest: int) -> list[Shelf]:
    """For clusters of `counts` rows."""
    starts, shelves, at = np.concatenate([[0], np.cumsum(counts)]), [], 0
    while at < starts[-1]:
        first, fitting = (np.searchsorted(starts, [at, at + longest], "right") - 1).tolist()
        stop = max(fitting, first + 1) if at == starts[first] else first + 1
        end = min(int(starts[stop]), at + longest)
        shelves.append(Shelf(slice(at, end), slice(first, stop), bool(end == starts[stop])))
        at = end
    return shelves


def fill_shelves(
    graph: TaskGraph, pieces: list[Key], counts: Array, shelves: list[Shelf]
) -> list[Key]:
    """A piece for each shelf. Within a cluster, rows keep their order."""
    edges = np.array([0, *(shelf.rows.stop for shelf in shelves)])
    places, shares = graph.share(np.cumsum(counts) - counts), []
    for piece in pieces:
        shares.append(graph.add(partial(_deal, edges), piece, places))
        places = graph.add(_next_places, piece, places)
    return [
        graph.add(
            partial(_shelve, shelf.rows.stop - shelf.rows.start),
            [graph.add(getitem, dealt, number) for dealt in shares],
        )
        for number, shelf in enumerate(shelves)
    ]


def changed_between_passes() -> InputError:
    return InputError("The rows changed between two passes over them. Call .persist() first.")


def _deal(edges: Array, piece: ArrayPiece, free_places: Array) -> list[ArrayPiece]:
    """The piece's share of each shelf, given each cluster's first place that is still free."""
    order = np.argsort(piece.codes, kind="stable")
    codes = piece.codes[order]
    places = free_places[codes] + np.arange(len(codes)) - np.searchsorted(codes, codes)
    return [piece.take(order[a:b]) for a, b in pairwise(np.searchsorted(places, edges))]


def _next_places(piece: ArrayPiece, free_places: Array) -> Array:
    return free_places + np.bincount(piece.codes, minlength=len(free_places))


def _shelve(rows: int, shares: list[ArrayPiece]) -> ArrayPiece:
    piece = ArrayPiece.joined(shares)
    if len(piece) != rows:
        raise changed_between_passes()
    return piece.take(np.argsort(piece.codes, kind="stable"))
