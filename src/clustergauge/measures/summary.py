"""The types that all summaries share: the rows scored, the jackknife, and shuffles."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.ids import ABSENT
from clustergauge.inputs.rows import NOTHING_WITHHELD, Rows, Withheld
from clustergauge.kernels import Array

PENALIZED = -2
STRAYS = 0.05  # the share of a group that may lie elsewhere before it counts as split or merged

_MOST_TO_NAME = 50
_LARGEST_MEAN_SIZE = 50
FEWEST_ROWS = 10
LEAST_P_VALUE = 0.001  # none is reported as less


def are_entities(rows: int, classes: int, clusters: int) -> bool:
    """Whether the classes are too many to look at in turn, and classes or clusters are small."""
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


class Nesting(NamedTuple):
    """How one labeling only divides the groups of the other."""

    is_finer: bool  # whether the clusters divide the classes, and not the classes the clusters
    is_exact: bool  # without stray rows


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
    nesting: Nesting | None = None
    is_sample: bool = False  # of entities, whose rows are `n`; the clusters are those of all rows
    pair_scores: Mapping[str, float] | None = None  # for the report, if the classes are entities
    labelled_pairs: Any = None  # their `PairCounts`, if the reference is labelled pairs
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


class Influence(NamedTuple):
    """The delete-one jackknife of a score."""

    values: Array  # how much it falls when a row of each unit is deleted, up to a constant
    copies: Array  # the rows in each unit
    of_pairs: float = 0.0  # the variance owed to pairs of rows, which the jackknife counts twice
    curvature: float = 0.0  # beside the values' skew, how the variance grows with the score
    loss: float = 0.0  # what one more misplaced row would cost
    gain: float = 0.0  # the least step that the score can take for the better


class PairedInfluence(NamedTuple):
    """The same for the difference of two scores on the same rows."""

    difference: float
    values: Array
    copies: Array


class Estimated(NamedTuple):
    """A score to a tolerance, and an interval for its exact value."""

    value: float
    low: float
    high: float
    source: str  # what it was estimated from, in words
    has_rows: bool  # whether the summary now gives estimates of the values by row and by cluster


class ShuffleTest(NamedTuple):
    """How one measure is tested against shuffled labels."""

    cost: float  # the work of one shuffle, counted in rows shuffled
    mean: float | None = None  # over all shuffles, if that has a closed form
    # Whether a bound puts the p-value under the least, given the mean of so many shuffles.
    is_far_beyond: Callable[[float, float], bool] = lambda mean, shuffles: False
    # Scores a shuffle in place of the formula, such as from a sample of its rows.
    estimate: Callable[[Any, np.random.Generator], float] | None = None
    # Where the mean is known, a statistic that ranks shuffles as the measure does; higher is
    # better. Measures with equal statistics share one scoring of the shuffles.
    statistic: Callable[[Any], float] | None = None


class Shuffles(NamedTuple):
    """An endless supply of summaries with shuffled labels, and how to test against them."""

    draws: Iterator[Any]
    test_of: Callable[[Any], ShuffleTest]  # for each measure
    all_alike: bool = False  # whether every shuffle gives the same score
    obstacle: str = ""  # why none can be drawn
    trivial: Mapping[str, Any] = {}  # summaries of "one_cluster" and "singletons", or None


def require_rows(copies: Array) -> None:
    if copies.dtype.kind != "i":
        raise UndefinedMeasureError(
            "Fractional weights do not say how many rows were seen. Whole weights count as copies."
        )
    if copies.sum() < FEWEST_ROWS:
        raise UndefinedMeasureError(
            f"Sampling error cannot be judged from under {FEWEST_ROWS} rows."
        )


def centred(values: Array, copies: Array) -> Array:
    deviations: Array = values - (values * copies).sum() / copies.sum()
    return deviations


def ratio(part: float, whole: float, if_undefined: str) -> float:
    if not whole:
        raise UndefinedMeasureError(if_undefined)
    return part / whole
