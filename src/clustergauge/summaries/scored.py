"""What any summary can say of the rows behind it, whatever their kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from clustergauge.inputs.ids import ABSENT
from clustergauge.inputs.selection import Policy, Selection
from clustergauge.kernels import Array

_MOST_TO_NAME = 50
_LARGEST_MEAN_SIZE = 50


def are_entities(rows: int, classes: int, clusters: int) -> bool:
    """Whether the classes are too many to look at in turn, and those or the clusters small."""
    return classes > _MOST_TO_NAME and rows <= _LARGEST_MEAN_SIZE * max(classes, clusters)


class RowIndex(NamedTuple):
    unit_of_row: Array  # for each input row; `ABSENT` if it was left out
    ids: Any  # None if the rows have none

    @classmethod
    def of(cls, chosen: Selection, units: Array | None = None) -> "RowIndex":
        """From the unit of each entry, which by default is the entry itself."""
        units = np.arange(len(chosen.labels)) if units is None else units
        if chosen.positions is None:
            return cls(units, chosen.inputs.ids)
        unit_of_row = np.full(max(chosen.inputs.size, chosen.positions.max() + 1), ABSENT)
        unit_of_row[chosen.positions] = units
        _, ids, index = chosen.inputs
        ids = index if index is not None and len(index) == len(unit_of_row) else ids
        return cls(unit_of_row, None if ids is None else ids[: len(unit_of_row)])


class Units(NamedTuple):
    """What a measure's values by row are given for: single rows, or cells of like rows."""

    cluster_of: Array
    weights: Array | None
    locate: Callable[[], RowIndex] | None  # None if the rows themselves are not at hand


@dataclass(frozen=True, kw_only=True)
class ScoredRows:
    n: int
    total: float  # their weight
    clusters: Array  # the names
    sizes: Array
    left_out: Mapping[str, int]
    noise_rows: int = 0
    unmatched_rows: int = 0
    classes: int | None = None
    identical: bool = False  # whether two labelings are the same partition
    is_sample: bool = False  # of entities, whose rows are `n`; the clusters are those of all rows
    pair_scores: Mapping[str, float] | None = None  # for the report, if the classes are entities
    units: Units | None = None
    notes: Sequence[str] = ()
    # For each side that is read as groups, the rows in none and in several.
    overlap: Mapping[str, Mapping[str, int]] = field(default_factory=dict)

    def unclustered(self, policy: Policy) -> int:
        """The rows that were scored as singletons, or in no group, for want of a cluster."""
        lacking = self.unmatched_rows + self.overlap.get("pred", {}).get("in_no_group", 0)
        return lacking + (self.noise_rows if policy.splits_noise else 0)

    @classmethod
    def of(cls, chosen: Selection) -> "ScoredRows":
        labels, weights = chosen.labels.compact(), chosen.weights
        amounts = None if weights is None else weights.values
        sizes = np.bincount(labels.codes, amounts)
        return cls(
            n=chosen.n,
            total=sizes.sum().item(),
            clusters=labels.names,
            sizes=sizes,
            left_out=chosen.left_out,
            noise_rows=chosen.noise_rows,
            unmatched_rows=chosen.count_unmatched(),
            classes=None if chosen.truth is None else len(chosen.truth.compact().names),
            units=Units(labels.codes, amounts, lambda: RowIndex.of(chosen)),
        )
