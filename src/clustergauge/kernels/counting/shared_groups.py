"""How many groups each pair of rows shares on either side, without meeting every pair.

Rows in few groups are counted by subsets. A pair that shares a and b groups has C(a, r) C(b, s)
subsets of r and s groups in common, and inclusion and exclusion undoes that. Subsets double with
each group, so a row in many is instead met with each row that it shares a group with.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations, product
from math import comb
from typing import Any, NamedTuple, TypeVar

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_sums, run_starts, some_members
from clustergauge.kernels.pool import in_order

Result = TypeVar("Result")

# A step is one row met in one group. A subset takes less time than this many, but also memory.
STEPS_PER_SUBSET = 60
FEW_GROUPS = 4  # of both sides together: such a row is always counted by subsets
MANY_GROUPS = 12  # past this it never is, since alternating sums lose digits
BLOCK_STEPS = 1 << 21
_MOST_FOR_INT64 = 1 << 26  # the weight whose square, times the subsets of a pair, still fits


class RowPairs(NamedTuple):
    """Some rows, each with all that share a group with it, itself among them."""

    row: Array
    other: Array
    code: Array  # the pair shares `first[code]` and `second[code]` groups
    first: Array
    second: Array


class SharedGroups:
    """For two sparse matrices of rows by groups, in CSR form with sorted indices."""

    def __init__(self, first: Any, second: Any, weights: Array, threads: int | None) -> None:
        self._merged_into: Array | slice = slice(None)
        if (_degrees(first) + _degrees(second)).max() > FEW_GROUPS:
            self._merged_into, count = _compact(
                *_number_tuples([_number_rows(first), _number_rows(second)])
            )
            kept = some_members(self._merged_into, count)
            first, second = first[kept], second[kept]
            weights = group_sums(self._merged_into, weights, count)
        self._sides, self._weights, self._threads = (first, second), weights, threads
        self._degrees = _degrees(first), _degrees(second)
        self._is_met, self._steps = self._plan()

    @property
    def steps(self) -> float:
        return float(self._steps.sum())

    def count_pairs(self) -> dict[tuple[int, int], int]:
        """The pairs of rows, by the groups that they share on each side. Weights are whole."""
        total = int(self._weights.sum())
        weights = self._weights if total < _MOST_FOR_INT64 else self._weights.astype(object)
        ordered: Counter[tuple[int, int]] = Counter()
        for r, s, rows, sums in self._subset_sums(weights):
            common = int(weights[rows].dot(sums))
            for a, b, factor in _alternating(r, s):
                ordered[a, b] += factor * common
        both_ways = weights * np.where(self._is_met, 1, 2)

        def tally(met: RowPairs) -> dict[tuple[int, int], int]:
            return _tally(met.code, met.first, met.second, weights[met.row] * both_ways[met.other])

        for found in self._meet(tally):
            ordered.update(found)
        width = int(self._degrees[1].max()) + 1
        code, keys = _shrink(self._degrees[0] * width + self._degrees[1])
        ordered.subtract(_tally(code, *np.divmod(keys, width), weights))  # each row with itself
        pairs = {key: count // 2 for key, count in ordered.items() if count and key != (0, 0)}
        return {(0, 0): comb(total, 2) - sum(pairs.values()), **pairs}

    def sum_by_row(self, terms: Callable[[Array, Array], Array]) -> Array:
        """For each row, the weighted sums of `terms(a, b)` over all rows, itself among them.

        `terms` gives an array for each kind of term, which must be 0 where no group is shared.
        """
        weights = self._weights.astype(float)
        sums = np.zeros((len(terms(*np.zeros((2, 1), int))), len(weights)))
        for r, s, rows, common in self._subset_sums(weights):
            a, b, factors = np.transpose(_alternating(r, s))
            sums[:, rows] += np.outer(terms(a, b) @ factors, common)

        def add_up(met: RowPairs) -> Array:
            back = np.flatnonzero(~self._is_met[met.other])  # those will not meet this row
            to, source = np.r_[met.row, met.other[back]], np.r_[met.other, met.row[back]]
            code, amounts = np.r_[met.code, met.code[back]], weights[source]
            values = terms(met.first, met.second)
            return np.array([np.bincount(to, v[code] * amounts, len(weights)) for v in values])

        for found in self._meet(add_up):
            sums += found
        return sums[:, self._merged_into]

    def _plan(self) -> tuple[Array, Array]:
        """Which rows it is cheaper to meet with others, and the steps that each row takes."""
        groups = self._degrees[0] + self._degrees[1]
        by_subsets = STEPS_PER_SUBSET << groups.clip(max=MANY_GROUPS)
        if groups.max() <= FEW_GROUPS:
            return np.zeros(len(groups), bool), by_subsets
        by_meeting = sum(side @ side.sum(axis=0) for side in self._sides)
        is_met = (groups > MANY_GROUPS) | ((groups > FEW_GROUPS) & (by_meeting < by_subsets))
        return is_met, np.where(is_met, by_meeting, by_subsets)

    def _subset_sums(self, weights: Array) -> Iterator[tuple[int, int, Array, Array]]:
        """For r and s: some rows, and for each the weight in all its subsets of so many groups."""
        counted = np.flatnonzero(~self._is_met)
        shapes = self._degrees[0][counted] * (MANY_GROUPS + 1) + self._degrees[1][counted]
        batches = [counted[each] for each in _split_by(shapes.astype(np.uint8))]
        first, second = (_number_subsets(side, batches) for side in self._sides)
        for (r, (left, _)), (s, (right, width)) in product(enumerate(first), enumerate(second)):
            if not (r or s) or not (able := [index for index in left if index in right]):
                continue
            keys = [left[i][:, None] * width + right[i] for i in able]
            codes, distinct = _shrink(np.concatenate(keys, axis=None))
            parts = _cut_like(codes, keys)
            amounts = np.zeros(len(distinct), weights.dtype)
            for index, part in zip(able, parts, strict=True):
                np.add.at(amounts, part.ravel(), np.tile(weights[batches[index]], len(part)))
            for index, part in zip(able, parts, strict=True):
                yield r, s, batches[index], amounts[part].sum(axis=0)

    def _meet(self, work: Callable[[RowPairs], Result]) -> Iterator[Result]:
        from scipy.sparse import hstack

        if not len(met := np.flatnonzero(self._is_met)):
            return iter(())
        # One product counts both sides, as the digits of a number in this base.
        base = int(self._degrees[1].max()) + 1
        first, second = (side.astype(np.int64) for side in self._sides)
        own = hstack([first[met] * base, second[met]], format="csr")
        members = hstack([first, second], format="csr").T.tocsr()

        def meet(block: Array) -> Result:
            shared = own[block] @ members
            code, keys = _shrink(shared.data)
            rows = np.repeat(met[block], _degrees(shared))
            return work(RowPairs(rows, shared.indices, code, *np.divmod(keys, base)))

        blocks = _split_by(np.cumsum(self._steps[met]) // max(BLOCK_STEPS, len(self._steps)))
        return in_order(meet, blocks, self._threads, "Counting shared groups")


def _alternating(r: int, s: int) -> list[tuple[int, int, int]]:
    """What a common subset of r and s groups adds to the pairs that share exactly a and b."""
    return [
        (a, b, (-1) ** (r - a + s - b) * comb(r, a) * comb(s, b))
        for a, b in product(range(r + 1), range(s + 1))
    ]


def _tally(code: Array, first: Array, second: Array, amounts: Array) -> dict[tuple[int, int], int]:
    sums = group_sums(code, amounts, len(first))
    return {(int(first[i]), int(second[i])): int(sums[i]) for i in np.flatnonzero(sums)}


def _number_subsets(side: Any, batches: list[Array]) -> list[tuple[dict[int, Array], int]]:
    """For each size from 0: by batch, a number for each subset of each row; and a bound on them."""
    groups = [_groups_of(side, rows) for rows in batches]
    numbered = [({i: np.zeros((1, len(rows)), np.int64) for i, rows in enumerate(batches)}, 1)]
    for size in range(1, max(map(len, groups), default=0) + 1):
        picks = {
            index: own[np.transpose(list(combinations(range(len(own)), size)))]
            for index, own in enumerate(groups)
            if len(own) >= size
        }
        columns = np.concatenate([each.reshape(size, -1) for each in picks.values()], axis=1)
        codes, count = _number_tuples(columns)
        parts = _cut_like(codes, [each[0] for each in picks.values()])
        numbered.append((dict(zip(picks, parts, strict=True)), count))
    return numbered


def _number_rows(side: Any) -> Array:
    """The same number for rows that are in the same groups."""
    numbers, used = np.zeros(side.shape[0], np.int64), 1
    for rows in _split_by(_degrees(side)):
        if len(groups := _groups_of(side, rows)):
            codes, count = _number_tuples(groups)
            numbers[rows], used = codes + used, used + count
    return numbers


def _number_tuples(columns: Any) -> tuple[Array, int]:
    """The same number for equal tuples of numbers that are not negative; and a bound on them."""
    keys = columns[0].astype(np.int64)
    for column in columns[1:]:
        width = int(column.max()) + 1
        if (int(keys.max()) + 1) * width >= 2**63:
            keys = _shrink(keys)[0]
        keys = keys * width + column
    codes, distinct = _shrink(keys)
    return codes, len(distinct)


def _shrink(keys: Array) -> tuple[Array, Array]:
    """Codes that are small enough to index an array, and the key that each stands for."""
    if (bound := int(keys.max()) + 1) <= 2 * len(keys):
        return keys, np.arange(bound)
    distinct, codes = np.unique(keys, return_inverse=True)
    return codes, distinct


def _compact(codes: Array, bound: int) -> tuple[Array, int]:
    numbers = np.cumsum(some_members(codes, bound) >= 0)
    return numbers[codes] - 1, int(numbers[-1])


def _degrees(side: Any) -> Array:
    return np.asarray(np.diff(side.indptr), np.int64)


def _groups_of(side: Any, rows: Array) -> Array:
    """A column for each of some rows that are in equally many groups."""
    starts = side.indptr[rows]
    groups: Array = side.indices[starts + np.arange(side.indptr[rows[0] + 1] - starts[0])[:, None]]
    return groups


def _split_by(values: Array) -> list[Array]:
    """The positions of each distinct value."""
    order = np.argsort(values, kind="stable")
    return np.split(order, run_starts(values[order]))[1:]


def _cut_like(flat: Array, arrays: list[Array]) -> list[Array]:
    """A part for each array, with the same last axis and all its others in one."""
    parts = np.split(flat, np.cumsum([each.size for each in arrays])[:-1])
    return [part.reshape(-1, each.shape[-1]) for part, each in zip(parts, arrays, strict=True)]
