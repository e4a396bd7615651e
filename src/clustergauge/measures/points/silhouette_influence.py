"""The delete-one jackknife of the silhouette.

Rows' silhouettes are not independent values: deleting a row moves `a` for the rest of its
cluster, and `b` for rows nearby. One stray row, alone in its cluster, can sink a whole blob.
So each row's deletion is judged by other rows, its viewers: all of them, or a sample.
"""

from typing import NamedTuple

import numpy as np

from clustergauge.backends.memory import MemoryRows
from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_maxima
from clustergauge.kernels.distances.nearness import contrast
from clustergauge.kernels.distances.passes import Panel
from clustergauge.kernels.distances.tiles import Runs, Tile
from clustergauge.kernels.pool import in_order, spans
from clustergauge.measures.uncertainty import Influence, require_rows
from clustergauge.summaries.clustering import Clustering

ALL_VIEW_UP_TO = 2048  # rows
FEWEST_VIEWERS = 256
VIEWERS_PER_CLUSTER = 10
MOST_DISTANCES = 10_000_000_000
_SUMS_AT_ONCE = 1 << 21  # clusters × viewers
_TINY = np.finfo(float).tiny


class RowEffects(NamedTuple):
    # Of the silhouette, when each row is deleted, less its fall when a penalized noise row is.
    falls: Array
    of_pairs: float  # the part of their sum of squares that is owed to single viewers


def silhouette_influence(
    clustering: Clustering, seed: int | None, clusters: int | None = None, rough: bool = False
) -> Influence:
    """A value for each entry, and a last one for any penalized noise."""
    falls, of_pairs = point_effects(clustering, clusters or clustering.k, seed, rough)
    copies = copies_of(clustering)
    if clustering.penalized:
        falls, copies = np.append(falls, 0.0), np.append(copies, clustering.penalized)
    return Influence(falls, copies, of_pairs, loss=_loss(clustering))


def _loss(clustering: Clustering) -> float:
    """What one more misplaced row would cost, with each outcome weighted by its own cost.

    Such a row scores -s in place of s, and costs its new cluster about s more. But if it is alone
    under its label, the cluster that it lies in loses its whole score.
    """
    n, sizes, sums = clustering.total, clustering.sizes, clustering.silhouette_sums
    alone = np.count_nonzero(sizes == 1) / n
    losses = np.append(sums, 3 * sums.sum() / n).clip(0) / n
    weights = losses * np.append(alone * sizes / n, 1 - alone)
    return clustering.unpenalized_share * float((weights * losses).sum() / (weights.sum() or 1.0))


def copies_of(clustering: Clustering) -> Array:
    rows = clustering.in_memory("An interval or a paired test")
    return np.ones(len(rows.codes), np.int64) if rows.weights is None else rows.weights


def point_effects(
    clustering: Clustering, clusters: int, seed: int | None, rough: bool = False
) -> RowEffects:
    """Labelings of the same rows get the same viewers, if given the same `clusters` and seed.

    Where viewers are sampled, `rough` takes an eighth of them. Their noise adds to the variance.
    """
    require_rows(copies := copies_of(clustering))
    if clustering.k == 1 or (clustering.k == 2 and clustering.sizes.min() == 1):
        raise UndefinedMeasureError("All rows, or all but one, are in a single cluster.")
    count = max(FEWEST_VIEWERS, 1 << (VIEWERS_PER_CLUSTER * clusters).bit_length())
    count = len(copies) if len(copies) <= max(count, ALL_VIEW_UP_TO) else count
    if count * len(copies) > MOST_DISTANCES:
        raise UndefinedMeasureError("With so many rows and clusters, it would take too long.")
    count //= 8 if rough and count < len(copies) else 1
    if (key := ("silhouette effects", count, seed)) not in clustering._shared:
        rows = clustering.in_memory("The silhouette")
        clustering._shared[key] = _jackknife(rows, copies, clustering.penalized, count, seed)
    return clustering._shared[key]  # type: ignore[no-any-return]


def _jackknife(
    rows: MemoryRows, copies: Array, penalized: float, count: int, seed: int | None
) -> RowEffects:
    total = int(copies.sum())
    viewers, weights, scale = np.arange(len(copies)), copies, 1.0
    if count < len(copies):
        picks = np.random.default_rng(seed).choice(total, count, replace=False)
        viewers = np.searchsorted(np.cumsum(copies), picks, "right")
        weights, scale = np.ones(count), total / count
    on_viewers = np.zeros(len(copies))
    panels = rows.layout.panels(2 * rows.geometry.tiles.panel)
    with np.errstate(over="ignore"):
        radii = np.ldexp(rows.silhouettes.a, -rows.geometry.exponent)
    radii = group_maxima(rows.codes, radii, len(rows.sizes))

    def view(span: slice) -> float:
        group = _Viewers(rows, copies, viewers[span])

        def add_up(panel: Panel) -> float:
            deleted, affected = panel.runs.rows, group.affected_by(panel, radii)
            if not len(affected):
                return 0.0
            falls, amounts = group.falls(panel, affected), weights[span][affected].astype(float)
            on_viewers[deleted] += np.einsum("ji,j->i", falls, amounts)
            squares = np.einsum("ji,ji,j->i", falls, falls, amounts) * copies[deleted]
            # A deleted row is no viewer of itself, though its other copies are.
            places = rows.layout.places[viewers[span][affected]] - panel.span.start
            (inside,) = np.nonzero((places >= 0) & (places < len(deleted)))
            selves, own = deleted[places[inside]], falls[inside, places[inside]]
            np.subtract.at(on_viewers, selves, own * amounts[inside] / copies[selves])
            return float(squares.sum() - (own**2 * amounts[inside]).sum())

        return sum(in_order(add_up, panels, rows.geometry.threads))

    at_once = min(max(_SUMS_AT_ONCE // len(rows.sizes), 32), FEWEST_VIEWERS)
    squares = sum(in_order(view, spans(count, at_once), 1, "Sampling error"))
    remaining = total + penalized - 1
    falls = (rows.silhouettes.values + scale * on_viewers) / remaining
    return RowEffects(falls, max(squares, 0.0) * (scale / remaining) ** 2 / 2)


class _Viewers:
    """Some rows, and their sums of distances to every cluster."""

    def __init__(self, rows: MemoryRows, copies: Array, viewers: Array) -> None:
        self._rows, self._copies, self._viewers = rows, copies, viewers
        self._own, each = rows.codes[viewers], np.arange(len(viewers))
        self._sums = np.zeros((len(rows.sizes), len(viewers)))
        panels = rows.layout.panels(4 * rows.geometry.tiles.panel)
        tiles = [Tile(panel.runs, Runs(viewers)) for panel in panels]
        parts = in_order(rows.geometry.tiles.sums, tiles, rows.geometry.threads)
        for panel, part in zip(panels, parts, strict=True):
            self._sums[_clusters_of(panel)] += part.forward
        self._sizes = rows.sizes[self._own]
        self._a = self._sums[self._own, each] / np.maximum(self._sizes - 1, 1)
        means = self._sums / rows.sizes[:, None]
        means[self._own, each] = np.inf
        self._b, second = np.partition(means, 1, axis=0)[:2]
        # For each cluster, the least mean distance to any other that is not the viewer's own.
        self._rivals = np.where(means == self._b, second, self._b)
        self._before = contrast(self._a, self._b, self._sizes)

    def affected_by(self, panel: Panel, radii: Array) -> Array:
        """The viewers for which a panel's cluster is their own, or can become the nearest.

        `radii` holds each cluster's largest `a`. Twice the triangle inequality's bound on the
        farthest member holds for squared distances and cosines too.
        """
        clusters = _clusters_of(panel)
        sums, sizes = self._sums[clusters], self._rows.sizes[clusters, None]
        farthest = 2 * (sums / sizes + radii[clusters, None])
        is_near = sums - farthest <= self._b * (sizes - 1)
        return np.flatnonzero((is_near | (clusters[:, None] == self._own)).any(axis=0))

    def falls(self, panel: Panel, some: Array) -> Array:
        """How much some viewers' silhouettes (down) fall if one row (across) is deleted."""
        deleted, clusters = panel.runs.rows, _clusters_of(panel)
        lengths = np.diff(panel.runs.starts, append=len(deleted))

        def by_row(by_cluster: Array) -> Array:
            return by_cluster.T if len(clusters) == 1 else by_cluster.T.repeat(lengths, axis=1)

        tile = Tile(Runs(deleted, np.arange(len(deleted))), Runs(self._viewers[some]))
        rest = self._rows.geometry.tiles.sums(tile).forward.T.copy()
        rest *= -1 / self._copies[deleted]
        rest += by_row(self._sums[clusters][:, some])

        is_own, left = clusters[:, None] == self._own[some], self._rows.sizes[clusters, None] - 1
        a = rest * by_row(is_own / np.maximum(left - 1, 1))
        a += by_row(np.where(is_own, 0, self._a[some]))
        b = np.multiply(rest, by_row(1 / np.maximum(left, 1)), out=rest)
        b += by_row(np.where(is_own | (left == 0), np.inf, 0))
        np.minimum(b, by_row(self._rivals[clusters][:, some]), out=b)
        larger = np.maximum(a, b)
        falls: Array = np.subtract(a, b, out=a)
        falls /= np.maximum(larger, _TINY, out=larger)
        falls *= by_row(1.0 * (self._sizes[some] - is_own > 1))  # a viewer left alone scores 0
        falls += self._before[some, None]
        return falls


def _clusters_of(panel: Panel) -> Array:
    return panel.first + np.arange(len(panel.runs.starts))
