"""Whether there is a gap between two clusters: a valley along a line, or a neck among neighbours.

A test of their means would always say yes, since the boundary was drawn to part them. These tests
ask about the density of the rows, which no boundary changes.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.cuts import neighbour_graph, sweep_largest_component
from clustergauge.kernels.matrices import squared_norms
from clustergauge.kernels.pool import spans

OTHER = 2  # the side of a row that lies between the two clusters, and is in neither

_ROWS_FOR_AXIS = 400  # of each cluster
_CORE = 0.8  # a cluster's core reaches this many standard deviations from its median
_VALLEY_DEPTH = 0.9  # a valley has under this share of the density of either core
# In units of the distance between the medians: the width of a slab, and where it is tried.
_SLABS = {
    0.8: np.array([0.5]),
    0.4: np.linspace(0.38, 0.62, 3),
    0.2: np.linspace(0.25, 0.75, 7),
    0.08: np.linspace(0.25, 0.75, 15),
    0.03: np.linspace(0.25, 0.75, 41),
}
# The most that rows may be crowded in a valley, as a share of their crowding in the cores.
_CROWDING_OF_BLOBS, _CROWDING_OF_CURVES, _CROWDING_OF_VOIDS = 0.9, 0.5, 0.02
_CROWDING_RADIUS = 0.25
_CROWDING_MARGIN = 0.6  # in standard errors of a count
# In nats. A cluster that is further from a Gaussian may be curved; or further yet, may wind.
_BLOB_NEGENTROPY, _CURVE_NEGENTROPY = 0.2, 1.1
_NECK_WIDTH = 0.6  # a neck has under this share of the links that cross either cluster
_NECK_NEIGHBOURS = 10, 25
_LINKS_PER_ROW = 7  # the links of one row come and go together, so they count as only so many
_MOST_CROSSING = 0.05  # of a cluster's nearest neighbours may be in the other, for a neck
_ROWS_FOR_GRAPH, _FEWEST_NODES = 1000, 6
_CONCLUSIVE, _HOPELESS = 1e-4, 0.1  # p-values beyond which further work changes no verdict


def gap_p_value(rows: Array, sides: Array) -> float:
    """`sides` are 0, 1 or `OTHER`. The rows are in random order, so the first are a sample."""
    p_value = _valley_p_value(rows, sides)
    if p_value > _CONCLUSIVE:
        p_value = min(p_value, _neck_p_value(rows[:_ROWS_FOR_GRAPH], sides[:_ROWS_FOR_GRAPH]))
    return min(2 * p_value, 1.0)


# A valley along the line that best parts the clusters


class Valley(NamedTuple):
    """A slab across that line, on which the clusters' medians lie at 0 and 1."""

    p_value: float
    centre: float
    width: float


def _valley_p_value(rows: Array, sides: Array) -> float:
    places, axis = _places(rows, sides)
    first, second = (np.median(places[sides == side]) for side in (0, 1))
    if not second > first:
        return 1.0
    places = (places - first) / (second - first)
    spreads = [np.quantile(abs(places[sides == side] - side), 0.68) for side in (0, 1)]
    cores = _CORE * np.array(spreads) + 1e-9
    ordered = np.sort(places)
    valley = min(_deepest_slab(ordered, cores, width) for width in _SLABS)
    if valley.p_value > _HOPELESS or rows.shape[1] == 1:
        return valley.p_value
    view = _view(rows, sides, axis, places)
    return 1.0 if _is_bend(rows, view, sides, cores, valley) else valley.p_value


def _places(rows: Array, sides: Array) -> tuple[Array, Array]:
    """Each row's place on an axis that was fitted without it, and the last such axis.

    In many dimensions, an axis can be found that parts any rows that it has seen.
    """
    folds, places = np.empty(len(rows), int), np.empty(len(rows))
    members = [np.flatnonzero(sides == side) for side in (0, 1, OTHER)]
    count = 2 if min(map(len, members[:2])) >= _ROWS_FOR_AXIS else 5
    for own in members:
        folds[own] = np.arange(len(own)) % count
    for fold in range(count):
        first, second = (rows[own[folds[own] != fold][:_ROWS_FOR_AXIS]] for own in members[:2])
        start, end = first.mean(axis=0), second.mean(axis=0)
        axis = np.linalg.solve(_covariance(np.vstack([first - start, second - end])), end - start)
        axis /= np.linalg.norm(axis) or 1
        places[folds == fold] = (rows[folds == fold] - start) @ axis / ((end - start) @ axis or 1)
    return places, axis


def _covariance(offsets: Array) -> Array:
    """Shrunk towards a sphere as far as it is uncertain (Ledoit and Wolf, 2004)."""
    n, width = offsets.shape
    sample = offsets.T @ offsets / n
    sphere = np.eye(width) * (sample.trace() / width or 1)
    error = ((squared_norms(offsets) ** 2).mean() - (sample**2).sum()) / n
    excess = ((sample - sphere) ** 2).sum()
    share = max(error / excess, 1e-6) if error < excess else 1
    shrunk: Array = (1 - share) * sample + share * sphere
    return shrunk


def _deepest_slab(places: Array, cores: Array, width: float) -> Valley:
    """A binomial test of whether a slab is emptier than both cores. `places` are sorted."""
    from scipy.special import bdtr

    def count(low: Array, high: Array) -> Array:
        return np.searchsorted(places, high, "right") - np.searchsorted(places, low)

    centres = _SLABS[width]
    low, high = centres - width / 2, centres + width / 2
    starts = np.array([np.full(len(low), -cores[0]), np.maximum(1 - cores[1], high)])
    ends = np.array([np.minimum(cores[0], low), np.full(len(low), 1 + cores[1])])
    in_slab, in_cores, odds = count(low, high), count(starts, ends), width / (ends - starts)
    chance = 1 - 1 / (1 + _VALLEY_DEPTH * odds)
    p_values = bdtr(in_slab, in_slab + in_cores, chance).max(axis=0)
    best, tries = p_values.argmin(), max(0.6 / width, 1)  # as many as fit side by side
    return Valley(min(p_values[best] * tries, 1), centres[best], width)


def _view(rows: Array, sides: Array, axis: Array, places: Array) -> Array:
    """The rows' places, and their offsets on the two widest axes across this one, in one unit."""
    some = rows[:_ROWS_FOR_GRAPH] - rows[:_ROWS_FOR_GRAPH].mean(axis=0)
    some -= np.outer(some @ axis, axis)
    widest = np.linalg.eigh(some.T @ some)[1][:, 1:][:, -2:]
    first, second = (np.median(rows[sides == side] @ axis) for side in (0, 1))
    return np.column_stack([places, rows @ widest / (second - first or 1)])


def _is_bend(rows: Array, view: Array, sides: Array, cores: Array, valley: Valley) -> bool:
    """Whether the slab is thin only because it crosses a curved cloud where the cores run along it.

    The rows that pass through it are then nearly as crowded as those in the cores.
    """
    from scipy.spatial.distance import cdist

    def crowding(some: Array, place: float | None = None) -> float:
        probes = view[some := some[:100]]
        probes[:, 0] = probes[:, 0] if place is None else place
        is_near = cdist(probes, view, "sqeuclidean") <= _CROWDING_RADIUS**2
        is_near[np.arange(len(some)), some] = False
        return np.count_nonzero(is_near) / max(len(some), 1)

    offsets = abs(view[:, 0] - valley.centre)
    passing = np.argsort(offsets)[: max(np.count_nonzero(offsets <= 0.3 * valley.width), 8)]
    in_cores = (np.flatnonzero(abs(view[:, 0] - side) <= cores[side]) for side in (0, 1))
    in_valley, in_core = crowding(passing, valley.centre), min(map(crowding, in_cores))
    if in_valley <= _CROWDING_OF_VOIDS * in_core:
        return False
    negentropies = (_negentropy(view[sides == side][:400]) for side in (0, 1))
    if in_valley > _CROWDING_OF_CURVES * in_core:
        is_crowded = in_valley + _CROWDING_MARGIN * in_valley**0.5 > _CROWDING_OF_BLOBS * in_core
        return is_crowded or any(each > _BLOB_NEGENTROPY for each in negentropies)
    if max(negentropies) <= _CURVE_NEGENTROPY:
        return False
    # The arms of a spiral may meet outside the slab, so the links between them must be few too.
    some = rows[:_ROWS_FOR_GRAPH]
    graph = neighbour_graph(nearest_rows(some, some, 16)[:, 1:])
    between, inside = _cuts(graph, sides[:_ROWS_FOR_GRAPH])
    return between > _NECK_WIDTH * inside > 0


def _negentropy(rows: Array) -> float:
    """How much closer rows lie to their neighbours than in a Gaussian of the same covariance."""
    axes, scales, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    white = axes[:, scales >= 1e-9 * scales[0]] * np.sqrt(len(rows))
    return float(white.shape[1] * (_gaussian_log_spacing(white.shape) - _log_spacing(white)))


def _log_spacing(rows: Array) -> float:
    from scipy.spatial import KDTree

    return float(np.log(KDTree(rows).query(rows, [5])[0] + 1e-9).mean())


@cache
def _gaussian_log_spacing(shape: tuple[int, int]) -> float:
    return _log_spacing(np.random.default_rng(0).normal(size=shape))


# A neck in the graph of nearest neighbours, for clusters that no line parts


def _neck_p_value(rows: Array, sides: Array) -> float:
    """A binomial test of whether fewer links leave a cluster than cross either one."""
    from scipy.special import betainc

    counts = np.bincount(sides, minlength=2)[:2]
    if counts.min() < _FEWEST_NODES:
        return 1.0
    # A hundred rows show at little cost that most pairs are too well linked to have a neck.
    probes = np.flatnonzero(sides == counts.argmin())[:100]
    if (sides[nearest_rows(rows[probes], rows, 6)] == 1 - counts.argmin()).mean() > _MOST_CROSSING:
        return 1.0
    nearest, p_value = nearest_rows(rows, rows, max(_NECK_NEIGHBOURS) + 1), 1.0
    for count in _NECK_NEIGHBOURS:
        graph = neighbour_graph(nearest[:, 1 : count + 1])
        between, inside = _cuts(graph * (_LINKS_PER_ROW * len(rows) / graph.sum()), sides)
        if between > _NECK_WIDTH * inside > 0:
            break
        p_value = min(p_value, betainc(inside + 1e-9, between + 1, 1 / (1 + _NECK_WIDTH)))
    return p_value * len(_NECK_NEIGHBOURS)


def nearest_rows(queries: Array, rows: Array, count: int) -> Array:
    """For each query, at most so many of the rows, nearest first. Near ties fall as they may."""
    count, centre = min(count, len(rows)), rows.mean(axis=0)
    norms, found = squared_norms(rows := rows - centre), [np.zeros((0, count), int)]
    low_bits = (1 << len(rows).bit_length()) - 1
    for span in spans(len(queries), 128):
        squares = (some := queries[span] - centre) @ (-2 * rows.T)
        squares += norms
        squares += squared_norms(some)[:, None]
        # With each row's number in the last bits, a plain partition does for an indirect one.
        keys = squares.view(np.int64)
        keys &= ~low_bits
        keys |= np.arange(len(rows))
        keys.partition(count - 1)
        found.append(np.sort(keys[:, :count]) & low_bits)
    return np.vstack(found)


def _cuts(graph: Any, sides: Array) -> tuple[float, float]:
    """The least weight that leaves either cluster, and the least across the middle of either."""
    leaving, crossing = [], []
    for side in (0, 1):
        own = np.flatnonzero(sides == side)
        inner = (edges := graph[own])[:, own]
        sweep = sweep_largest_component(inner)
        leaving.append(max(edges.sum() - inner.sum(), 0))
        crossing.append(sweep.middle_cut if sweep.nodes >= _FEWEST_NODES else 0)
    return min(leaving), min(crossing)
