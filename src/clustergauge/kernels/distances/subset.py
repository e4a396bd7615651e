"""The tiles of some of the rows, for metrics that take their scales from all of them."""

from clustergauge.kernels import Array
from clustergauge.kernels.distances.tiles import Tile, Tiles, TileSums


class SubsetTiles:
    """Its row i is row `rows[i]` of the whole. It gives sums, but no profile."""

    def __init__(self, whole: Tiles, rows: Array) -> None:
        self._whole, self._rows = whole, rows
        self.panel, self.symmetric = whole.panel, whole.symmetric
        self.seconds_per_pair = whole.seconds_per_pair

    def distances(self, sources: Array, targets: Array) -> Array:
        return self._whole.distances(self._rows[sources], self._rows[targets])

    def sums(self, tile: Tile) -> TileSums:
        sources = tile.sources._replace(rows=self._rows[tile.sources.rows])
        targets = tile.targets._replace(rows=self._rows[tile.targets.rows])
        return self._whole.sums(
            tile._replace(sources=sources, targets=sources if tile.diagonal else targets)
        )
