"""Cohesion, which judges each cluster by the cuts of one graph of nearest neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from clustergauge.backends.geometry import find_nearest
from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.dominance import dominance_notes
from clustergauge.inputs.metric import BOOLEAN_METRICS
from clustergauge.inputs.points import Points
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import points_of_test
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.kernels.cuts import neighbour_graph, sweep_largest_component
from clustergauge.kernels.distances.search import TieOrder, scrambled
from clustergauge.kernels.pool import blas_on_one_thread
from clustergauge.measures.decorators import measure
from clustergauge.measures.points.kind import POINTS, labelled_points
from clustergauge.measures.registry import InputKind, Options, leading_kinds, shared
from clustergauge.measures.summary import ScoredRows, Shuffles, ShuffleTest
from clustergauge.messages import Note

_NEAREST_ROWS = 15
_QUICK_ROWS = 3000
MOST_ROWS = 10_000
FEWEST_ROWS = 12  # of a cluster

_SMALLEST_PART = 1 / 20  # of a cluster; less than this is a few stray rows, not a second cluster
_HEAD_START = 0.01  # for the inner conductance, which tends to 0 in a long and thin cluster
_NARROW_NECK = 0.3
_OUTER_WEIGHT = 2


@dataclass(frozen=True, eq=False)
class NeighbourGraph:
    """Shared by all candidates. It keeps each cluster's cuts, as candidates often repeat one."""

    edges: Any
    _inner: dict[bytes, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, points: Points, task: Task) -> "NeighbourGraph":
        count, ties = min(_NEAREST_ROWS, len(points) - 1), TieOrder.fair(len(points))
        nearest, _ = find_nearest(points, task.metric, count, task.threads, ties)
        return cls(neighbour_graph(nearest.indices))

    def outer_conductances(self, codes: Array, k: int) -> Array:
        """A node whose code is `k` is in no cluster."""
        own = np.repeat(codes, np.diff(self.edges.indptr))
        volumes = np.bincount(own, self.edges.data, k + 1)
        cuts = np.bincount(own, self.edges.data * (own != codes[self.edges.indices]), k + 1)
        lighter = np.minimum(volumes, volumes.sum() - volumes)
        conductances: Array = np.divide(cuts, lighter, out=np.ones(k + 1), where=lighter > 0)[:k]
        return conductances

    def inner_cuts(self, nodes: Array) -> tuple[float, float]:
        """The inner conductance of a cluster, and the relative width of its narrowest neck."""
        if (key := nodes.tobytes()) not in self._inner:
            self._inner[key] = _inner_cuts(self.edges[nodes][:, nodes])
        return self._inner[key]


def _inner_cuts(cluster: Any) -> tuple[float, float]:
    sweep = sweep_largest_component(cluster)
    if sweep.nodes < (1 - _SMALLEST_PART) * cluster.shape[0]:
        return 0.0, 0.0
    cuts, is_balanced = sweep.cuts, sweep.sizes >= _SMALLEST_PART * sweep.nodes
    widest = np.minimum(np.maximum.accumulate(cuts), np.maximum.accumulate(cuts[::-1])[::-1])
    # One more node's edges on both sides keep chance from making necks among light cuts.
    necks = (cuts + sweep.mean_degree) / (widest + sweep.mean_degree)
    return (cuts / sweep.volumes)[is_balanced].min(), necks[is_balanced].min()


@dataclass(eq=False)
class LinkedRows:
    """A clustering on the graph of the test's rows, in which the rows that it withholds stay."""

    chosen: Rows
    graph: NeighbourGraph | None  # None once released, or if it cannot be built
    codes: Array  # of the graph's nodes; the number of clusters stands for a withheld row
    notes: list[str]
    _shared: dict[str, Any] = field(default_factory=dict, init=False)
    _whole = True

    @classmethod
    def of(cls, task: Task) -> "LinkedRows":
        chosen, test = task.select().without_space().compact(), points_of_test(task.rows)
        codes = np.full(len(task.rows), -1)
        codes[chosen.input_positions] = chosen.labels.codes
        if chosen.withheld.penalized_at is not None:
            codes[chosen.withheld.penalized_at] = len(chosen.labels.names)
        nodes = np.flatnonzero((codes := codes[test.input_positions]) >= 0)
        notes = dominance_notes(test.space, task.metric)
        if (count := len(nodes)) > MOST_ROWS:
            nodes = np.sort(nodes[np.argpartition(scrambled(nodes), MOST_ROWS)[:MOST_ROWS]])
            text = f"The cohesion is that of a random {MOST_ROWS:,} of the {count:,} rows."
            notes.append(Note("sampled_rows", text))
        if chosen.weights is not None or len(chosen.labels.names) < 2:
            return cls(chosen, None, codes[nodes], notes)
        if (key := (NeighbourGraph, nodes.tobytes())) not in task.rows.cache:
            points = test.space.take(nodes if len(nodes) < len(test) else None)
            task.rows.cache[key] = NeighbourGraph.of(points, task)
        return cls(chosen, task.rows.cache[key], codes[nodes], notes)

    @property
    def weighted(self) -> bool:
        return self.chosen.weights is not None

    def release(self) -> None:
        self.graph = None


def _shuffled(rows: LinkedRows, options: Options, seed: int | None) -> Shuffles:
    def draws() -> Iterator[LinkedRows]:
        rng, clustered = np.random.default_rng(seed), rows.codes < len(rows.chosen.labels.names)
        while True:
            codes = rows.codes.copy()
            codes[clustered] = rng.permutation(codes[clustered])
            yield replace(rows, graph=rows.graph and NeighbourGraph(rows.graph.edges), codes=codes)

    return Shuffles(draws(), lambda measure: ShuffleTest(cost=300 * len(rows.codes) + 1e6))


def _accepts(task: Task) -> bool:
    rows = task.rows
    return POINTS.accepts(task) and isinstance(rows.space, Points) and not rows.space_is_candidate


LINKED_ROWS = InputKind(
    name="internal",
    against="points",
    needs="the points in memory",
    defaults=(),
    read=labelled_points,
    accepts=_accepts,
    claims=lambda task: False,
    build=LinkedRows.of,
    describe=lambda task, rows: replace(ScoredRows.of(rows.chosen), notes=rows.notes),
    penalty=lambda rows: rows.chosen.withheld.penalty,
    release=LinkedRows.release,
    influence=POINTS.influence,
    shuffles=_shuffled,
)


def _suits(task: Task) -> bool:
    """Not with categories: each combination of them would be a component of the graph."""
    has_categories = task.metric.takes_categories or task.metric.name in BOOLEAN_METRICS
    is_plain = task.rows.weights is None and not has_categories and POINTS in leading_kinds([task])
    return is_plain and len(task.rows) >= 4 * _NEAREST_ROWS


def _adds_little_time(task: Task) -> bool:
    return _suits(task) and len(task.rows) < _QUICK_ROWS and not task.metric.function


@shared
def _cohesions(rows: LinkedRows) -> Array:
    if rows.graph is None:
        raise UndefinedMeasureError("cohesion is undefined for a single cluster.")
    k = len(rows.chosen.labels.names)
    counts, order = np.bincount(rows.codes, minlength=k)[:k], np.argsort(rows.codes, kind="stable")
    ends, inner, neck = counts.cumsum(), np.zeros(k), np.zeros(k)
    with blas_on_one_thread():
        for each in np.flatnonzero(counts >= FEWEST_ROWS):
            nodes = order[ends[each] - counts[each] : ends[each]]
            inner[each], neck[each] = rows.graph.inner_cuts(nodes)
    inner, outer = inner + _HEAD_START, rows.graph.outer_conductances(rows.codes, k)
    values: Array = (neck / _NARROW_NECK).clip(0, 1) * inner / (inner + _OUTER_WEIGHT * outer)
    return values


@measure(
    LINKED_ROWS,
    cost="n² d at most, for n up to 10,000",
    weights="none",
    any_metric=True,
    family="density",
    by_cluster=_cohesions,
    joins_defaults=_adds_little_time,
    leads_rankings=_suits,
)
def cohesion(rows: LinkedRows) -> float:
    """Cohesion: how much harder the clusters are to cut in two than to cut out.

        Σⱼ (nⱼ / n) min(1, wⱼ / 0.3) (iⱼ + 0.01) / (iⱼ + 0.01 + 2 oⱼ)

    It suits clusters of any shape. Each row is linked to its 15 nearest neighbours. A link weighs
    the number of rows that the neighbourhoods of its ends share, counting each end in its own, or
    a tenth of that if only one end lists the other. Past 10,000 rows, a fixed random 10,000 are
    linked. Withheld rows stay in this graph, and score 0.

    Cluster j has nⱼ of the n rows. Its outer conductance oⱼ is the weight of the links that leave
    it, over the volume of the lighter side. Its rows are then put in the order of its Fiedler
    vector, and cut at each place that leaves a twentieth of them on both sides. Its inner
    conductance iⱼ is the least of those cuts' conductances. Its neck wⱼ is the least ratio of such
    a cut to the heaviest cut on either side, whichever is lighter, with the mean degree added to
    both. A cluster scores 0 if it has under 12 rows, or if over a twentieth of it lies outside its
    largest connected part. After Kannan, Vempala and Vetta (2004).

    Examples:
        >>> import clustergauge as cg
        >>> X = [[x + 50 * side, y] for side in (0, 1) for x in range(5) for y in range(5)]
        >>> cg.cohesion(X, [0] * 25 + [1] * 25)
        1.0
    """
    return float(np.average(_cohesions(rows), weights=np.bincount(rows.chosen.labels.codes)))
