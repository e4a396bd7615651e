"""The inputs of a job side by side, and the account of the rows that are not scored as given."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, get_args

import numpy as np

from clustergauge.inputs.interfaces import Joined
from clustergauge.inputs.labels import MISSING, Labeling, as_objects, encode
from clustergauge.inputs.options import AS_GIVEN, RowOptions
from clustergauge.inputs.weights import Weights, count_rows
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import count_cells

Key = TypeVar("Key")
Amount = TypeVar("Amount", int, float)
Way: TypeAlias = Literal["noise", "missing", "unmatched_id", "in_no_group"]
"""How a candidate withholds a row."""
Outcome: TypeAlias = Literal["singletons", "penalized", "dropped", "ungrouped"]
"""How such a row counts."""

Grouping: TypeAlias = Literal["batches", "segments", "blocks"]
"""A column that says which group each row belongs to, and is no clustering of the rows."""
GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)


@dataclass(frozen=True, eq=False)
class Withheld:
    """The rows of the test that a candidate put in no cluster."""

    counts: Mapping[tuple[Way, Outcome], int] = field(default_factory=dict)
    weights: Mapping[Outcome, float] = field(default_factory=dict)
    test_weight: float = 1.0  # of all rows of the test, these among them
    penalized_at: Array | None = None  # the input rows that are out of the distances, but count
    test_rows: int | None = None  # in the whole test, where a result's `n` counts only a sample

    @property
    def coverage(self) -> float:
        """The share of the test's rows that the candidate put in a cluster."""
        return max(self.test_weight - sum(self.weights.values()), 0) / self.test_weight

    @property
    def penalized_weight(self) -> float:
        return self.weights.get("penalized", 0)

    @property
    def penalty(self) -> float:
        """What scales a score against points: the coverage, less any rows that were dropped."""
        scored = self.test_weight - self.weights.get("dropped", 0)
        return (scored - self.penalized_weight) / scored if self.penalized_weight else 1.0

    @property
    def by_way(self) -> dict[str, int]:
        return add_counts(*({str(way): rows} for (way, _), rows in self.counts.items()))

    @property
    def dropped(self) -> "Withheld":
        """The part that a table must remember, since it does not hold those rows."""
        counts = {key: rows for key, rows in self.counts.items() if key[1] == "dropped"}
        if not counts:
            return NOTHING_WITHHELD
        return Withheld(counts, {"dropped": self.weights["dropped"]}, self.test_weight)

    @classmethod
    def total(cls, parts: Sequence["Withheld"], rows: Sequence[float]) -> "Withheld":
        """Of several tests together, given the weights that they scored."""
        weights = add_counts(*(part.weights for part in parts))
        test_weight = sum(rows) + weights.get("dropped", 0)
        return cls(add_counts(*(part.counts for part in parts)), weights, test_weight or 1.0)

    def count(self, outcome: Outcome) -> int:
        return sum(rows for (_, its), rows in self.counts.items() if its == outcome)


NOTHING_WITHHELD = Withheld()


class InputRows(NamedTuple):
    """The rows of all inputs together, which positions refer to."""

    size: int = 0  # the number that the first input has; those of the others follow
    ids: Any = None  # as an array or a pandas index
    index: Any = None  # the pandas index that they begin with, if any
    has_index: bool = False  # whether any input has one


@dataclass(slots=True, eq=False)
class Rows(Joined):
    """Coded columns with the same entries. An entry is a row, or several if `weights` say so.

    A join gives every row of any input, with marks where an input lacks it. `select` gives the rows
    that are scored.
    """

    candidates: dict[Hashable, Labeling]
    truth: Labeling | None = None
    weights: Weights | None = None
    groupings: Mapping[str, Labeling] = field(default_factory=dict)  # any of the `GROUPINGS`
    space: Any = None  # a `Space`
    space_rows: Array | None = None  # each entry's row in it, or `ABSENT`; None if the same
    space_is_candidate: bool = False  # as in a ranking of embeddings, so it fixes no rows
    # Masks of the entries that lack a weight or an id, by their key in `left_out`.
    unusable: Mapping[str, Array] = field(default_factory=dict)
    options: RowOptions = field(default_factory=lambda: AS_GIVEN)
    inputs: InputRows = field(default_factory=InputRows)
    is_by_id: bool = False  # whether the ids decided which row is which
    is_part: bool = False  # a segment or block, whose gaps and noise were settled on all rows
    positions: Array | None = None  # of each entry among the input rows; None if nothing moved
    left_out: Mapping[str, int] = field(default_factory=dict)  # rows, by reason
    withheld: Withheld = NOTHING_WITHHELD  # by the first candidate
    notes: Sequence[str] = ()  # on how the inputs were read
    features: Sequence[str] = ()  # the columns that became the points, if they came from files
    table: Any = field(default=None, init=False)  # the `Contingency` whose cells these are
    cache: dict[Hashable, Any] = field(default_factory=dict, init=False)  # what candidates share

    @classmethod
    def of(
        cls, labels: Labeling, truth: Labeling | None = None, weights: Weights | None = None
    ) -> "Rows":
        """For labels that are to be scored as they are."""
        return cls({"labels" if truth is None else "pred": labels}, truth, weights)

    def __len__(self) -> int:
        for column in (*self.candidates.values(), self.truth, self.batches, self.space_rows):
            if column is not None:
                return len(column)
        return len(self.space)

    def _as_rows(self, options: RowOptions) -> "Rows":
        return self

    @property
    def labels(self) -> Labeling:
        """The first candidate, which is usually the only one."""
        return next(iter(self.candidates.values()))

    @property
    def reference(self) -> Labeling:
        """`truth`, where it is known to be there."""
        assert self.truth is not None
        return self.truth

    @property
    def batches(self) -> Labeling | None:
        return self.groupings.get("batches")

    @property
    def n(self) -> int:
        return count_rows(self.weights, len(self))

    @property
    def amounts(self) -> Array:
        """The weight of each entry."""
        return np.ones(len(self), np.int64) if self.weights is None else self.weights.values

    @property
    def input_positions(self) -> Array:
        return np.arange(len(self)) if self.positions is None else self.positions

    @property
    def is_grouped(self) -> bool:
        """Whether entries stand for several equal rows, which can no longer be told apart."""
        return self.weights is not None and self.weights.rows is not None and not self.inputs.size

    def only(self, *names: Hashable) -> "Rows":
        return replace(self, candidates={name: self.candidates[name] for name in names})

    def with_labels(self, labels: Labeling) -> "Rows":
        """With these in place of the first candidate, and no other."""
        return replace(self, candidates={next(iter(self.candidates)): labels})

    def compact(self) -> "Rows":
        """Without unused names. No label or batch may be missing."""
        return replace(
            self,
            candidates={name: each.compact() for name, each in self.candidates.items()},
            truth=None if self.truth is None else self.truth.compact(),
            groupings={} if self.batches is None else {"batches": self.batches.compact()},
        )

    def take(self, entries: Array) -> "Rows":
        """Some entries. The space stays whole until `with_space_taken`, since that copies it."""
        space_rows = entries if self.space_rows is None else self.space_rows[entries]
        return replace(
            self,
            candidates={name: each.take(entries) for name, each in self.candidates.items()},
            truth=None if self.truth is None else self.truth.take(entries),
            weights=None if self.weights is None else self.weights.take(entries),
            groupings={role: each.take(entries) for role, each in self.groupings.items()},
            space_rows=None if self.space is None else space_rows,
            unusable={reason: mask[entries] for reason, mask in self.unusable.items()},
            positions=entries if self.positions is None else self.positions[entries],
        )

    def without_space(self) -> "Rows":
        """For a result to keep, which must not keep the points alive."""
        return replace(self, space=None, space_rows=None)

    def with_space_taken(self) -> "Rows":
        """With a row of the space for each entry."""
        if (rows := self.space_rows) is None or not len(rows):
            return self
        is_whole = len(rows) == len(self.space) and np.array_equal(rows, np.arange(len(rows)))
        return replace(
            self, space=self.space if is_whole else self.space._take(rows), space_rows=None
        )


def role_of(name: Hashable) -> str:
    """What errors call a candidate."""
    return str(name) if name in ("pred", "labels") else f"candidate {name!r}"


def add_counts(*tallies: Mapping[Key, Amount]) -> dict[Key, Amount]:
    total: dict[Key, Amount] = {}
    for tally in tallies:
        for reason, rows in tally.items():
            if rows:
                total[reason] = total.get(reason, 0) + rows
    return total


def concatenate(parts: Iterable[Rows]) -> Rows:
    """Weighted pairs of labelings end to end, with their labels matched by value."""
    parts = list(parts)
    amounts = [part.weights for part in parts if part.weights is not None]
    values = np.concatenate([each.values for each in amounts])
    rows = [each.row_counts for each in amounts]
    if values.sum(dtype=float) >= 2**62:
        values = values.astype(float)
    return Rows(
        {next(iter(parts[0].candidates)): _unite([part.labels for part in parts])},
        _unite([part.reference for part in parts]),
        Weights(values, np.concatenate(rows)),
        {role: _unite([part.groupings[role] for part in parts]) for role in parts[0].groupings},
        options=parts[0].options,
        left_out=add_counts(*(part.left_out for part in parts)),
        withheld=Withheld.total([part.withheld for part in parts], [values.sum().item()]),
    )


def _unite(labelings: list[Labeling]) -> Labeling:
    """Several labelings end to end, with one code for equal names other than `UnmatchedLabel`."""
    names = [each.names for each in labelings]
    if len({(part.dtype.kind if part.dtype.kind in "iuU" else part.dtype) for part in names}) > 1:
        names = [as_objects(part) for part in names]  # NumPy's common type would merge labels
    united = encode(np.concatenate(names))
    starts = np.cumsum([0, *map(len, names[:-1])])
    unmatched = [at + each.unmatched_codes() for at, each in zip(starts, labelings, strict=True)]
    if len(alone := np.concatenate(unmatched)):
        united = united.with_own_clusters(alone, np.concatenate(names)[alone])
    places = [
        np.where(each.codes < 0, MISSING, start + each.codes)
        for start, each in zip(starts, labelings, strict=True)
    ]
    return Labeling(np.append(united.codes, MISSING)[np.concatenate(places)], united.names)


def group_equal_rows(rows: Rows, apart: Array | None, threads: int | None) -> Rows:
    """One weighted entry for all rows with equal labels, but for those that a mask keeps `apart`.

    Missing labels stay, and rows of weight 0 are grouped by themselves, for `select` to count.
    """
    if apart is not None:
        rest = group_equal_rows(rows.take(np.flatnonzero(~apart)), None, threads)
        return concatenate([rest, rows.take(np.flatnonzero(apart))])
    columns, weights = [rows.reference, *rows.groupings.values()], rows.weights
    keys = [_with_missing_last(each) for each in columns]
    if weights is not None and not weights.values.all():
        keys.append((weights.values == 0, 2))
    down, height = keys[0]
    for codes, count in keys[1:]:
        wide = np.int32 if height * count < 2**31 else np.int64
        shifted = np.multiply(codes, height, dtype=wide, casting="unsafe")
        down, height = np.add(shifted, down, out=shifted, casting="unsafe"), height * count
    across, width = _with_missing_last(rows.labels)
    amounts = [None] if weights is None else [weights.values, weights.rows]
    if weights is not None:  # counting passes over a cell whose first sum is 0
        amounts.reverse()
    down, across, sums = count_cells(down, across, (height, width), amounts, threads)

    def decoded(codes: Array, labeling: Labeling) -> Labeling:
        return Labeling(np.where(codes < len(labeling.names), codes, MISSING), labeling.names)

    own = np.unravel_index(down, [max(count, 1) for _, count in keys], order="F")
    truth, *groups = map(decoded, own, columns)
    return Rows(
        {next(iter(rows.candidates)): decoded(across, rows.labels)},
        truth,
        Weights(sums[-1], sums[0]),
        dict(zip(rows.groupings, groups, strict=True)),
        options=rows.options,
    )


def _with_missing_last(labeling: Labeling) -> tuple[Array, int]:
    """Codes from 0, and how many there can be."""
    count = len(labeling.names)
    if (gaps := labeling.missing_rows()) is None:
        return labeling.codes, count
    return np.where(gaps, np.int64(count), labeling.codes), count + 1
