"""A chunk of the scored rows in memory: all of them, or those of a Dask block."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from clustergauge.inputs.units import Units
from clustergauge.kernels import Array
from clustergauge.kernels.distances import linear
from clustergauge.kernels.distances.centroids import Centroids, find_centroids, sum_spreads
from clustergauge.kernels.distances.directions import directions
from clustergauge.kernels.distances.nearness import Nearness
from clustergauge.kernels.distances.squares import Split


@dataclass(frozen=True, eq=False)
class ArrayChunk:
    values: Array
    codes: Array
    weights: Any  # an array; None will do where the chunk holds all the rows
    threads: int | None
    low: Array | None = None  # what rounding took from `values`, if they are directions

    def __len__(self) -> int:
        return len(self.codes)

    def __sizeof__(self) -> int:
        """Dask spills and assigns its results by this."""
        return int(self.values.nbytes + self.codes.nbytes + self.weights.nbytes)

    @classmethod
    def joined(cls, chunks: Sequence["ArrayChunk"]) -> "ArrayChunk":
        columns = zip(*((each.values, each.codes, each.weights) for each in chunks), strict=True)
        values, codes, weights = map(np.concatenate, columns)
        return cls(values, codes, weights, chunks[0].threads)

    def take(self, rows: Array) -> "ArrayChunk":
        return ArrayChunk(self.values[rows], self.codes[rows], self.weights[rows], self.threads)

    def in_units(self, units: Units) -> "ArrayChunk":
        if units.change_nothing:
            return self
        return replace(self, values=units.scaled(self.values - units.origin))

    def directions(self) -> tuple["ArrayChunk", Array]:
        (high, low), zero = directions(Split(self.values), self.threads)
        return replace(self, values=high, low=low), zero

    def centroids(self, codes: Array, sizes: Array) -> Centroids:
        return find_centroids(self._rows, codes, self.weights, sizes, self.threads)

    def spreads(self, codes: Array, centroids: Centroids) -> Array:
        return sum_spreads(self.values, codes, self.weights, centroids, self.threads)

    def nearness(self, centroids: Centroids, added: Array) -> Nearness:
        """Where a mean distance is the squared distance to a centroid, plus its `added`."""
        finish = (lambda squares, _: squares + added) if added.any() else lambda squares, _: squares
        return linear.to_centroids(self._rows, self.codes, centroids, finish, self.threads)

    @property
    def _rows(self) -> Split:
        return Split(self.values, self.low)
