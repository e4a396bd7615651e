"""A piece of the scored rows in the memory of a Dask worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clustergauge.inputs.units import Units
from clustergauge.kernels import Array
from clustergauge.kernels.distances import linear
from clustergauge.kernels.distances.centroids import Centroids, find_centroids, sum_spreads
from clustergauge.kernels.distances.nearness import Nearness
from clustergauge.kernels.distances.squares import Split


@dataclass(frozen=True, eq=False)
class ArrayPiece:
    values: Array
    codes: Array
    weights: Array
    threads: int
    low: Array | None = None  # what rounding took from `values`, if they are directions

    def __len__(self) -> int:
        return len(self.codes)

    def __sizeof__(self) -> int:
        """Dask spills and places its results by this."""
        return self.values.nbytes + self.codes.nbytes + self.weights.nbytes

    @classmethod
    def joined(cls, pieces: Sequence["ArrayPiece"]) -> "ArrayPiece":
        columns = zip(*((each.values, each.codes, each.weights) for each in pieces), strict=True)
        values, codes, weights = map(np.concatenate, columns)
        return cls(values, codes, weights, pieces[0].threads)

    def take(self, rows: Array) -> "ArrayPiece":
        return ArrayPiece(self.values[rows], self.codes[rows], self.weights[rows], self.threads)

    def in_units(self, units: Units) -> "ArrayPiece":
        if units.change_nothing:
            return self
        return replace(self, values=units.scaled(self.values - units.origin))

    def directions(self) -> tuple["ArrayPiece", Array]:
        (high, low), zero = linear.unit_rows(self.values, True, self.threads)
        return replace(self, values=high, low=low), zero

    def centroids(self, codes: Array, sizes: Array) -> Centroids:
        return find_centroids(self._rows, codes, self.weights, sizes, self.threads)

    def spreads(self, codes: Array, centroids: Centroids) -> Array:
        return sum_spreads(self.values, codes, self.weights, centroids, self.threads)

    def nearness(self, centroids: Centroids, added: Array) -> Nearness:
        return linear.to_centroids(
            self._rows, self.codes, centroids, lambda squares, _: squares + added, self.threads
        )

    @property
    def _rows(self) -> Split:
        return Split(self.values, self.low)
