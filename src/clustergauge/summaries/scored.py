"""What any summary can say of the rows behind it, whatever their kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from clustergauge.inputs.ids import ABSENT
from clustergauge.inputs.rows import NOTHING_WITHHELD, Rows, Withheld
from clustergauge.kernels import Array

PENALIZED = -2

_MOST_TO_NAME = 50
_LARGEST_MEAN_SIZE = 50


def are_entities(rows: int, classes: int, clusters: int) -> bool:
    """Whether the classes are too many to look at in turn, and those or the clusters small."""
    return classes > _MOST_TO_NAME and rows <= _LARGEST_MEAN_SIZE * max(classes, clusters)


class RowIndex(NamedTuple):
    unit_of_row: Array  # for each input row; `ABSENT` if it was left out, or `PENALIZED`
    ids: Any  # None if the rows have none

    @classmethod
    def of(cls, chosen: Rows, units: Array | None = None) -> "RowIndex":
        """From the unit of each entry, which by default is the entry itself."""
        units = np.arange(len(chosen)) if units is None else units
        positions, penalized = chosen.input_positions, chosen.withheld.penalized_at
        last = max(positions.max(), -1 if penalized is None else penalized.max())
        unit_of_row = np.full(max(chosen.inputs.size, last + 1), ABSENT)
        unit_of_row[positions] = units
        if penalized is not None:
            unit_of_row[penalized] = PENALIZED
        ids, index = chosen.inputs.ids, chosen.inputs.index
        ids = index if index is not None and len(index) == len(unit_of_row) else ids
        return cls(unit_of_row, None if ids is None else ids[: len(unit_of_row)])


class Units(NamedTuple):
    """What a measure's values by row are given for: single rows, or cells of like rows."""

    cluster_of: Array
    weights: Array | None
    locate: Callable[[], RowIndex] | None  # None if the rows themselves are not at hand


@dataclass(frozen=True, kw_only=True)
class ScoredRows:
    n: int  # of the rows in the summary, which leaves out any that are penalized
    total: float  # their weight
    clusters: Array  # the names
    sizes: Array
    singletons: int = 0  # so many of the last clusters are withheld rows
    left_out: Mapping[str, int]
    withheld: Withheld = NOTHING_WITHHELD
    classes: int | None = None
    identical: bool = False  # whether two labelings are the same partition
    is_sample: bool = False  # of entities, whose rows are `n`; the clusters are those of all rows
    pair_scores: Mapping[str, float] | None = None  # for the report, if the classes are entities
    units: Units | None = None
    notes: Sequence[str] = ()
    # For each side that is read as groups, the rows in none and in several.
    overlap: Mapping[str, Mapping[str, int]] = field(default_factory=dict)

    @classmethod
    def of(cls, chosen: Rows) -> "ScoredRows":
        chosen = chosen.without_space()
        labels, weights = chosen.labels.compact(), chosen.weights
        amounts = None if weights is None else weights.values
        sizes = np.bincount(labels.codes, amounts)
        return cls(
            n=chosen.n,
            total=sizes.sum().item(),
            clusters=labels.names,
            sizes=sizes,
            singletons=labels.singletons,
            left_out=chosen.left_out,
            withheld=chosen.withheld,
            classes=None if chosen.truth is None else len(chosen.truth.compact().names),
            units=Units(labels.codes, amounts, lambda: RowIndex.of(chosen)),
        )

    @property
    def cluster_count(self) -> int:
        """The clusters that the candidate made, without the rows that it withheld."""
        return len(self.clusters) - self.singletons
