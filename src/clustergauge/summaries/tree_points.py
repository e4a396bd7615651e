"""A tree together with the points that it was built from."""

from dataclasses import dataclass

import numpy as np

from clustergauge.backends.geometry import distance_block, geometry
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.kernels import Array, sizes
from clustergauge.kernels.distances.tiles import BlockTiles
from clustergauge.kernels.matrices import is_sparse
from clustergauge.kernels.merging.cophenetic import sums_by_blocks, sums_by_differences
from clustergauge.kernels.merging.dendrogram import Dendrogram, sides
from clustergauge.summaries.scored import ScoredRows

_WIDE = 256  # from so many columns on, matrix products beat differences


@dataclass(frozen=True, eq=False)
class TreePoints:
    dendrogram: Dendrogram
    heights: Array | None  # of every merge, though rows that are left out make some idle
    points: Points
    metric: Metric
    threads: int | None
    weighted: bool
    scored: ScoredRows

    @property
    def joined_pairs(self) -> Array:
        """The pairs of rows that meet at each gap."""
        pairs: Array = np.multiply(*sides(self.dendrogram.gaps, np.ones(len(self.points))))
        return pairs

    def distance_sums(self, heights: Array) -> Array:
        """Σ e, Σ e² and Σ e h over pairs, where e is a rising linear function of the distance."""
        points, metric, tree = self.points, self.metric, self.dendrogram
        if points.precomputed:
            tiles = geometry(points, None, metric, self.threads).tiles
            assert isinstance(tiles, BlockTiles)
            one_way = tiles.block
            return sums_by_blocks(
                lambda a, b: one_way(a, b) + one_way(b, a).T, tree, heights, self.threads
            )
        is_tall = len(points) >= sizes.COMPILED_POINTS and points.values.shape[1] < _WIDE
        if is_tall and metric.is_plain("euclidean", "manhattan") and not is_sparse(points.values):
            values, manhattan = points.in_safe_units()[0], metric.name == "manhattan"
            return sums_by_differences(values, manhattan, tree, heights, self.threads)
        threads = 1 if metric.function else self.threads  # it may not be safe to share
        return sums_by_blocks(distance_block(points, metric, threads), tree, heights, threads)
