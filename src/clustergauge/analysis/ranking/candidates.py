"""The candidates, lined up on the rows that all of them are scored on."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from clustergauge.inputs.alignment import Aligned
from clustergauge.inputs.job import Against, Job
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.selection import NoiseAs, noise_in_any
from clustergauge.inputs.weights import count_rows
from clustergauge.kernels import Array

MOSTLY_NOISE = "mostly noise"


class Outline(NamedTuple):
    """What a candidate looks like, whatever it is scored against."""

    clusters: int
    coverage: float
    flags: tuple[str, ...]
    overlap: Mapping[str, int] = {}


@dataclass(frozen=True)
class AlignedCandidates:
    """Everywhere, a candidate goes by its index in `names`."""

    names: list[Hashable]
    outlines: list[Outline]
    rows: Aligned
    template: Job  # holds the settings that all candidates share
    notes: list[str]
    pickers: Sequence[int]  # candidates that lack rows which another has, and so chose `rows`

    @property
    def noise(self) -> Hashable:
        return self.template.policy.noise

    @property
    def labelings(self) -> list[Labeling]:
        return list(self.rows.predictions.values())

    @property
    def n(self) -> int:
        return count_rows(self.rows.weights, len(self.rows))

    def job(self, against: Against, labels: Labeling, noise_as: NoiseAs = "cluster") -> Job:
        truth, X = (self.rows.truth, None) if against == "reference" else (None, self.rows.points)
        policy = replace(self.template.policy, noise_as=noise_as, unmatched="raise")
        inputs: Any = {"labels": labels, "truth": truth, "X": X, "weights": self.rows.weights}
        return replace(self.template, against=against, policy=policy, **inputs)

    def noise_of(self, labeling: Labeling) -> Array:
        return noise_in_any([labeling], self.noise)

    def without_noise(self, indexes: Sequence[int]) -> "AlignedCandidates":
        """Only the rows that all these candidates put in a cluster."""
        labelings = self.labelings
        noise = noise_in_any([labelings[index] for index in indexes], self.noise)
        return replace(self, rows=self.rows.without({"noise": noise})) if noise.any() else self


def pickers_of(indexes: Sequence[int], withheld: Callable[[int], Array]) -> list[int]:
    """The candidates that withhold a row which some other candidate does not."""
    by_all = reduce(np.logical_and, map(withheld, indexes))
    return [index for index in indexes if (withheld(index) & ~by_all).any()]
