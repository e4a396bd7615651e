"""The candidates, lined up on the rows that all of them are scored on."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.points import Points
from clustergauge.inputs.selection import Policy, Selection, select
from clustergauge.inputs.weights import Weights
from clustergauge.kernels import Array

MOSTLY_NOISE = "mostly noise"


class Shape(NamedTuple):
    """What a candidate looks like, whatever it is scored against."""

    clusters: int
    coverage: float
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Field:
    """`labelings` and `rows` hold the same entries. `points` still holds all of the input."""

    names: list[Hashable]
    labelings: list[Labeling]
    shapes: list[Shape]
    rows: Selection
    points: Points | None
    noise: Hashable
    notes: list[str]
    pickers: Sequence[int]  # candidates that lack rows which another has, and so chose `rows`

    @property
    def n(self) -> int:
        return count_rows(self.rows.weights, len(self.rows.labels))

    def without_noise(self, players: Sequence[int]) -> "Field":
        """Only the rows that all these candidates put in a cluster."""
        noise = noise_in_any([self.labelings[place] for place in players], self.noise)
        if not noise.any():
            return self
        kept = np.flatnonzero(~noise)
        labelings = [labeling.take(kept) for labeling in self.labelings]
        return replace(self, labelings=labelings, rows=self.rows.without(noise, "noise"))


def noise_in_any(labelings: Sequence[Labeling], noise: Hashable) -> Array:
    mask = np.zeros(len(labelings[0]), bool)
    for labeling in labelings if noise is not None else ():
        if (rows := labeling.rows_named(noise)) is not None:
            mask |= rows
    return mask


def pickers_of(places: Sequence[int], withheld: Callable[[int], Array]) -> list[int]:
    """The candidates that withhold a row which some other candidate does not."""
    by_all = reduce(np.logical_and, map(withheld, places))
    return [place for place in places if (withheld(place) & ~by_all).any()]


def split_noise(
    labelings: Sequence[Labeling], rows: Selection, noise: Hashable
) -> tuple[list[Labeling], Selection]:
    """Make singletons of the noise in several labelings, which go on sharing their entries."""
    mask = noise_in_any(labelings, noise)
    if rows.weights is not None and mask.any():
        # An entry that stands for several rows must become those rows, in every labeling.
        marks = Labeling(mask.astype(np.int8), np.arange(2), True)
        copies = select(marks, None, rows.weights, Policy(1, "singletons"))
        if copies.positions is not None:
            labelings = [labeling.take(copies.positions) for labeling in labelings]
            rows = replace(rows.take(copies.positions), weights=copies.weights)
    policy = Policy(noise, "singletons")
    return [select(labeling, None, None, policy).labels for labeling in labelings], rows


def count_rows(weights: Weights | None, entries: int) -> int:
    return entries if weights is None or weights.rows is None else int(weights.rows.sum())
