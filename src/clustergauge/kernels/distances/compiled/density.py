"""The loops of `kernels.distances.square_density`. `columns` has a row for each coordinate."""

import math

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.distances import density
from clustergauge.kernels.jit import kernel

TILE = 256

_snapped = kernel()(density.snapped)


@kernel()
def _fill_squares(columns: Array, row: int, start: int, squares: Array) -> None:
    """Squared distances from `row` to the rows from `start` on, always summed in one order."""
    for j in range(len(squares)):
        squares[j] = 0.0
    for axis in range(len(columns)):
        own, others = columns[axis, row], columns[axis, start:]
        for j in range(len(squares)):
            squares[j] += (own - others[j]) * (own - others[j])


@kernel(reorder_sums=True)
def _sum_of_powers(squares: Array, nearest: float, power: float, spare: Array) -> float:
    """Σ (nearest / square)^power over the squares above 0, for a whole or half power."""
    negligible = 2.0 ** (-90 / power)  # leaving these out also avoids slow subnormal numbers
    whole, has_half = int(power), power % 1 > 0
    for j in range(len(squares)):
        ratio = nearest / squares[j]
        squares[j] = ratio if negligible < ratio <= 1 else 0.0
        spare[j] = math.sqrt(squares[j]) if has_half else 1.0
    while whole:
        for j in range(len(squares)):
            spare[j] *= squares[j] if whole & 1 else 1.0
            squares[j] *= squares[j]
        whole >>= 1
    total = 0.0
    for j in range(len(squares)):
        total += spare[j]
    return total


@kernel()
def _least_above_zero(values: Array) -> float:
    """0 if there is none. Such floats are ordered as their bits are, and integers vectorise."""
    bits, least = values.view(np.uint64), ~np.uint64(0)
    for j in range(len(bits)):
        least = min(least, bits[j] - np.uint64(1))
    return np.uint64(least + np.uint64(1)).view(np.float64)


@kernel()
def fill_cores(
    columns: Array, edges: Array, codes: Array, first: int, last: int, power: float, cores: Array
) -> None:
    room, spare = np.empty(edges[codes[last - 1] + 1] - edges[codes[first]]), np.empty(TILE)
    for row in range(first, last):
        start = edges[codes[row]]
        squares = room[: edges[codes[row] + 1] - start]
        for tile in range(0, len(squares), 4 * TILE):
            _fill_squares(columns, row, start + tile, squares[tile : tile + 4 * TILE])
        nearest, total = _least_above_zero(squares), 0.0
        for tile in range(0, len(squares), TILE):
            total += _sum_of_powers(squares[tile : tile + TILE], nearest, power, spare)
        cores[row] = nearest * ((len(squares) - 1) / max(total, 1.0)) ** (1 / power)


@kernel()
def grow_trees(
    columns: Array,
    cores: Array,
    ranks: Array,
    reach: Array,
    parent: Array,
    edges: Array,
    outside: Array,
    first: int,
    last: int,
    pairs: int,
) -> None:
    """Go on with Prim's method in these clusters, until about so many pairs are spent.

    A cluster's first `outside[cluster]` entries hold the rows that are not yet in its tree, each
    with the reach and the parent's rank of its best link so far. The row that joined last is next.
    """
    room = np.empty(TILE)
    for cluster in range(first, last):
        start = edges[cluster]
        while outside[cluster] and pairs > 0:
            newest = start + outside[cluster]
            for tile in range(start, newest, TILE):
                squares = room[: min(TILE, newest - tile)]
                _fill_squares(columns, newest, tile, squares)
                _offer(
                    squares, ranks[newest], cores[newest], cores[tile:], reach[tile:], parent[tile:]
                )
            best = start + _best_link(reach[start:newest], ranks[start:], parent[start:])
            for axis in range(len(columns)):
                _swap(columns[axis], best, newest - 1)
            for floats in (cores, reach):
                _swap(floats, best, newest - 1)
            for integers in (ranks, parent):
                _swap(integers, best, newest - 1)
            pairs -= outside[cluster]
            outside[cluster] -= 1


@kernel()
def _offer(
    squares: Array, rank: int, core: float, cores: Array, reach: Array, parent: Array
) -> None:
    """Let each outside row take its link to a row, if that is better than the one it has."""
    for j in range(len(squares)):
        offered = max(max(_snapped(squares[j]), core), cores[j])
        if (offered < reach[j]) | ((offered == reach[j]) & (rank < parent[j])):
            reach[j], parent[j] = offered, rank


@kernel()
def _best_link(reach: Array, ranks: Array, parent: Array) -> int:
    best, least = 0, (math.inf, 0, 0)
    for j in range(len(reach)):
        if reach[j] <= least[0]:
            link = reach[j], min(ranks[j], parent[j]), max(ranks[j], parent[j])
            if link < least:
                best, least = j, link
    return best


@kernel()
def _swap(values: Array, first: int, second: int) -> None:
    values[first], values[second] = values[second], values[first]


@kernel()
def least_reaches(
    columns: Array, lows: Array, highs: Array, cores: Array, codes: Array, first: int, last: int
) -> Array:
    """For each of these rows, the least reach to another cluster from its own, so far.

    Tile t of the rows lies in the box from `lows[t]` to `highs[t]`, which rules most tiles out.
    """
    found, room, least = np.empty(last - first), np.empty(TILE), math.inf
    for row in range(first, last):
        if codes[row] != codes[row - 1]:
            least = math.inf
        for tile in range(len(lows) if cores[row] < least else 0):
            start, stop = tile * TILE, min((tile + 1) * TILE, len(cores))
            to_box = 0.0
            for axis in range(len(columns)):
                own = columns[axis, row]
                to_box += max(max(lows[tile, axis] - own, own - highs[tile, axis]), 0.0) ** 2
            if to_box >= least or codes[start] == codes[row] == codes[stop - 1]:
                continue
            _fill_squares(columns, row, start, room[: stop - start])
            for j in range(stop - start):
                if room[j] < least and codes[start + j] != codes[row]:
                    least = min(least, max(room[j], cores[row], cores[start + j]))
        found[row - first] = least
    return found
