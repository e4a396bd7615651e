"""The silhouette's sampling error, by the delete-one jackknife."""

import numpy as np

from clustergauge.backends.chunks import RowFormula
from clustergauge.backends.memory import MemoryRows
from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_maxima
from clustergauge.kernels.distances.passes import Panel
from clustergauge.kernels.distances.tiles import Nearness, Runs, Tile
from clustergauge.kernels.pool import in_order, spans
from clustergauge.measures.points.clustering import Clustering
from clustergauge.measures.summary import Influence, require_rows

# Rows' silhouettes are not independent values: deleting a row moves `a` for the rest of its
# cluster, and `b` for rows nearby. One stray row, alone in its cluster, can sink a whole blob.
# So each row's deletion is measured on other rows, the evaluation sample, which may be all of them.

UNSAMPLED_UP_TO = 2048  # rows
SMALLEST_SAMPLE = 256
SAMPLE_PER_CLUSTER = 10
MOST_DISTANCES = 10_000_000_000
_SUMS_AT_ONCE = 1 << 21  # clusters × sampled rows
_TINY = np.finfo(float).tiny


def silhouette_influence(
    formula: RowFormula,
    clustering: Clustering,
    seed: int | None,
    clusters: int | None = None,
    rough: bool = False,
) -> Influence:
    """A value for each entry, and a last one, 0, for any penalized rows.

    Labelings of the same rows get the same evaluation sample, if given the same `clusters` and
    seed. Where it is not all rows, `rough` takes an eighth of it. Its noise adds to the variance.
    """
    rows = clustering.in_memory("An interval or a paired test")
    copies = np.ones(len(rows.codes), np.int64) if rows.weights is None else rows.weights
    require_rows(copies)
    if clustering.k == 1 or (clustering.k == 2 and clustering.sizes.min() == 1):
        raise UndefinedMeasureError("All rows, or all but one, are in a single cluster.")
    wanted = SAMPLE_PER_CLUSTER * (clusters or clustering.k)
    count = max(SMALLEST_SAMPLE, 1 << wanted.bit_length())
    count = len(copies) if len(copies) <= max(count, UNSAMPLED_UP_TO) else count
    if count * len(copies) > MOST_DISTANCES:
        raise UndefinedMeasureError(
            "With so many rows and clusters, the jackknife would take too long."
        )
    count //= 8 if rough and count < len(copies) else 1
    if (key := ("silhouette influence", count, seed)) not in clustering._shared:
        clustering._shared[key] = _jackknife(formula, clustering, copies, count, seed)
    values, of_pairs = clustering._shared[key]
    if clustering.withheld.penalized_weight:
        values = np.append(values, 0.0)
        copies = np.append(copies, clustering.withheld.penalized_weight)
    return Influence(values, copies, of_pairs, loss=_loss(formula, clustering))


def _loss(formula: RowFormula, clustering: Clustering) -> float:
    """What one more misplaced row would cost, with each outcome weighted by its own cost.

    Such a row scores -s in place of s, and costs its new cluster about s more. But if it is alone
    under its label, the cluster that it lies in loses its whole score.
    """
    n, sizes, sums = clustering.total, clustering.sizes, clustering.sum_by_cluster(formula)
    alone = np.count_nonzero(sizes == 1) / n
    losses = np.append(sums, 3 * sums.sum() / n).clip(0) / n
    weights = losses * np.append(alone * sizes / n, 1 - alone)
    return clustering.withheld.penalty * float((weights * losses).sum() / (weights.sum() or 1.0))


def _jackknife(
    formula: RowFormula, clustering: Clustering, copies: Array, count: int, seed: int | None
) -> tuple[Array, float]:
    """The influence values, and the part of their sum of squares owed to single sampled rows."""
    rows, total = clustering.in_memory("The silhouette"), int(copies.sum())
    sample, weights, scale = np.arange(len(copies)), copies.astype(float), 1.0
    if count < len(copies):
        picks = np.random.default_rng(seed).choice(total, count, replace=False)
        sample = np.searchsorted(np.cumsum(copies), picks, "right")
        weights, scale = np.ones(count), total / count
    on_sample = np.zeros(len(copies))
    panels = rows.layout.panels(2 * rows.geometry.tiles.panel)
    (nearness, exponent), own_sizes = rows.nearness("rows"), rows.sizes[rows.codes]
    radii = np.ldexp(nearness.own / np.maximum(own_sizes - 1, 1), exponent - rows.geometry.exponent)
    radii = group_maxima(rows.codes, radii, len(rows.sizes))

    def evaluate(span: slice) -> float:
        group = _EvaluationSample(formula, rows, copies, sample[span])

        def add_up(panel: Panel) -> float:
            deleted, affected = panel.runs.rows, group.affected_by(panel, radii)
            if not len(affected):
                return 0.0
            influence, amounts = group.influence(panel, affected), weights[span][affected]
            on_sample[deleted] += np.einsum("ji,j->i", influence, amounts)
            squares = np.einsum("ji,ji,j->i", influence, influence, amounts) * copies[deleted]
            # A deleted row has no influence on itself, though it has on its other copies.
            indices = rows.layout.indices[sample[span][affected]] - panel.span.start
            (inside,) = np.nonzero((indices >= 0) & (indices < len(deleted)))
            selves, own = deleted[indices[inside]], influence[inside, indices[inside]]
            np.subtract.at(on_sample, selves, own * amounts[inside] / copies[selves])
            return float(squares.sum() - (own**2 * amounts[inside]).sum())

        return sum(in_order(add_up, panels, rows.geometry.threads))

    at_once = min(max(_SUMS_AT_ONCE // len(rows.sizes), 32), SMALLEST_SAMPLE)
    squares = sum(in_order(evaluate, spans(count, at_once), 1, "Sampling error"))
    remaining = total + clustering.withheld.penalized_weight - 1
    values = (formula(nearness, own_sizes) + scale * on_sample) / remaining
    return values, max(squares, 0.0) * (scale / remaining) ** 2 / 2


class _EvaluationSample:
    """Some rows, and their sums of distances to every cluster."""

    def __init__(self, formula: RowFormula, rows: MemoryRows, copies: Array, sample: Array) -> None:
        self._rows, self._copies, self._sample = rows, copies, sample
        self._own, each = rows.codes[sample], np.arange(len(sample))
        self._sums = np.zeros((len(rows.sizes), len(sample)))
        panels = rows.layout.panels(4 * rows.geometry.tiles.panel)
        tiles = [Tile(panel.runs, Runs(sample)) for panel in panels]
        parts = in_order(rows.geometry.tiles.sums, tiles, rows.geometry.threads)
        for panel, part in zip(panels, parts, strict=True):
            self._sums[_clusters_of(panel)] += part.forward
        self._sizes = rows.sizes[self._own]
        self._a = self._sums[self._own, each] / np.maximum(self._sizes - 1, 1)
        means = self._sums / rows.sizes[:, None]
        means[self._own, each] = np.inf
        nearest = means.argmin(axis=0)
        self._b, second = np.partition(means, 1, axis=0)[:2]
        # For each cluster, the least mean distance to any other that is not the row's own.
        self._b_without = np.where(means == self._b, second, self._b)
        self._before = formula(Nearness(self._sums[self._own, each], self._b, nearest), self._sizes)

    def affected_by(self, panel: Panel, radii: Array) -> Array:
        """The sampled rows for which a panel's cluster is their own, or can become the nearest.

        `radii` holds each cluster's largest `a`. Twice the triangle inequality's bound on the
        farthest member holds for squared distances and cosines too.
        """
        clusters = _clusters_of(panel)
        sums, sizes = self._sums[clusters], self._rows.sizes[clusters, None]
        farthest = 2 * (sums / sizes + radii[clusters, None])
        is_near = sums - farthest <= self._b * (sizes - 1)
        return np.flatnonzero((is_near | (clusters[:, None] == self._own)).any(axis=0))

    def influence(self, panel: Panel, some: Array) -> Array:
        """How much some sampled rows' silhouettes (down) fall if one row (across) is deleted."""
        deleted, clusters = panel.runs.rows, _clusters_of(panel)
        lengths = np.diff(panel.runs.starts, append=len(deleted))

        def by_row(by_cluster: Array) -> Array:
            return by_cluster.T if len(clusters) == 1 else by_cluster.T.repeat(lengths, axis=1)

        tile = Tile(Runs(deleted, np.arange(len(deleted))), Runs(self._sample[some]))
        rest = self._rows.geometry.tiles.sums(tile).forward.T.copy()
        rest *= -1 / self._copies[deleted]
        rest += by_row(self._sums[clusters][:, some])

        is_own, left = clusters[:, None] == self._own[some], self._rows.sizes[clusters, None] - 1
        a = rest * by_row(is_own / np.maximum(left - 1, 1))
        a += by_row(np.where(is_own, 0, self._a[some]))
        b = np.multiply(rest, by_row(1 / np.maximum(left, 1)), out=rest)
        b += by_row(np.where(is_own | (left == 0), np.inf, 0))
        np.minimum(b, by_row(self._b_without[clusters][:, some]), out=b)
        larger = np.maximum(a, b)  # the formula in place, since these arrays hold every pair
        influence: Array = np.subtract(a, b, out=a)
        influence /= np.maximum(larger, _TINY, out=larger)
        influence *= by_row(1.0 * (self._sizes[some] - is_own > 1))  # a row left alone scores 0
        influence += self._before[some, None]
        return influence


def _clusters_of(panel: Panel) -> Array:
    return panel.first + np.arange(len(panel.runs.starts))
