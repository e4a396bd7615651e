"""Precision and recall on labelled pairs, with their intervals and paired tests."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.gaps import has_labelled_pairs
from clustergauge.inputs.pairs import components
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.task import Task, no_rows
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import some_members
from clustergauge.measures.decorators import other_form
from clustergauge.measures.labels.contingency import PairCounts
from clustergauge.measures.labels.kind import two_labelings
from clustergauge.measures.links.links import LINK_MEASURES, are_linked, has_links
from clustergauge.measures.registry import (
    OF_PAIRS,
    InputKind,
    Measure,
    Options,
    evaluate,
    find_measure,
)
from clustergauge.measures.summary import PairedInfluence, ScoredRows
from clustergauge.messages import Note

_FEWEST_GROUPS = 10


@dataclass(frozen=True, eq=False)
class JudgedPairs:
    """The labelled pairs whose two records are both scored."""

    chosen: Rows
    numbers: Array  # among all the labelled pairs
    left: Array  # as entries of `chosen`
    right: Array
    is_match: Array

    _whole, weighted = True, False

    @classmethod
    def of(cls, chosen: Rows) -> "JudgedPairs":
        assert chosen.reference.origin is not None
        labelled, records = chosen.reference.origin
        entries = np.full(len(labelled._ids), -1)
        entries[records] = np.arange(len(records))
        left, right = (entries[end] for end in labelled._ends)
        if not len(kept := np.flatnonzero((left >= 0) & (right >= 0))):
            raise no_rows(chosen.left_out)
        return cls(chosen, kept, left[kept], right[kept], labelled._is_match[kept])

    @cached_property
    def together(self) -> Array:
        codes = self.chosen.labels.codes
        return np.equal(codes[self.left], codes[self.right])

    @cached_property
    def linked(self) -> Array:
        """If the clusters came from links, whether each pair is one of those."""
        return are_linked(self.chosen.labels, self.left, self.right)

    @cached_property
    def pairs(self) -> PairCounts:
        return self._count(self.together)

    @property
    def links(self) -> PairCounts:
        return self._count(self.linked)

    def _count(self, predicted: Array) -> PairCounts:
        return PairCounts(*np.bincount(2 * ~predicted + ~self.is_match, minlength=4).tolist())

    @property
    def _scored(self) -> ScoredRows:
        text = (
            f"The scores describe these {len(self.numbers):,} labelled pairs, which are seldom a "
            "random sample of all pairs."
        )
        rows = replace(ScoredRows.of(self.chosen), units=None, labelled_pairs=self.pairs)
        entities = self.chosen.reference.shape_given._entities[self.chosen.reference.codes]
        return replace(rows, classes=len(np.unique(entities)), notes=[Note("labelled_pairs", text)])


def _ratio_terms(measure: Measure, judged: JudgedPairs) -> tuple[Array, Array]:
    """Masks of the pairs that are right, and of those that count. For F1, as Jaccard's index."""
    found = judged.linked if measure.name in LINK_MEASURES else judged.together
    counted = {"precision": found, "recall": judged.is_match, "f1": found | judged.is_match}
    return found & judged.is_match, counted[measure.name.partition("_")[2]]


def _groups(*candidates: JudgedPairs) -> Array:
    """Each pair's group. Pairs of one entity or one cluster are right or wrong together."""
    first, rows = candidates[0], len(candidates[0].chosen)
    ends = [(first.left[first.is_match], first.right[first.is_match])]
    for labels in (each.chosen.labels for each in candidates):
        ends.append((np.arange(rows), some_members(labels.codes, len(labels.names))[labels.codes]))
    left, right = map(np.concatenate, zip(*ends, strict=True))
    return np.asarray(components(left, right, rows)[first.left])


def wilson_interval(
    measure: Measure, judged: JudgedPairs, confidence: float
) -> tuple[float, float]:
    """With an effective number of pairs, which allows for the dependence within groups."""
    from statistics import NormalDist

    groups = _groups(judged)
    right, counted = (np.bincount(groups, each) for each in _ratio_terms(measure, judged))
    share, n = right.sum() / counted.sum(), counted.sum()
    # One imagined group that is all right or all wrong keeps a few errors from seeming typical.
    size = counted @ counted / n
    squares = ((right - share * counted) ** 2).sum() + size**2 / 2
    n /= min(max(squares / (n * share * (1 - share) + size / 2), 1), size)
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    margin = z * math.sqrt(share * (1 - share) * n + z**2 / 4)
    ends = np.clip((n * share + z**2 / 2 + np.array([-margin, margin])) / (n + z**2), 0, 1)
    low, high = (2 * ends / (1 + ends) if measure.name.endswith("f1") else ends).tolist()
    score = evaluate(measure, judged, {})
    return min(low, score), max(high, score)


def _paired_influence(
    measure: Measure, first: Task, second: Task, options: Options, seed: int | None
) -> Iterator[PairedInfluence]:
    """F1 rises with Jaccard's index, so a test of one is a test of the other."""
    both = [LABELLED.summary_of(task) for task in (first, second)]
    groups, shares, influences = _groups(*both), [], []
    for right, counted in (_ratio_terms(measure, each) for each in both):
        shares.append(right.sum() / counted.sum())
        influences.append(np.bincount(groups, right - shares[-1] * counted) / counted.sum())
    values = (influences[0] - influences[1])[np.bincount(groups) > 0]
    if len(values) < _FEWEST_GROUPS:
        raise UndefinedMeasureError(f"The pairs lie in under {_FEWEST_GROUPS} separate groups.")
    yield PairedInfluence(shares[0] - shares[1], values, np.ones(len(values), np.int64))


LABELLED = InputKind(
    name="external",
    against="reference",
    needs="labelled pairs",
    defaults=OF_PAIRS,
    read=two_labelings,
    accepts=lambda task: has_labelled_pairs(task.rows) and not task.labels.refusal,
    claims=lambda task: True,
    excludes="From labelled pairs, only the precision, recall and F1 of pairs and links are known.",
    build=lambda task: JudgedPairs.of(task.select()),
    describe=lambda task, judged: judged._scored,
    interval=wilson_interval,
    paired=_paired_influence,
)


# Their formulas read only the counts of pairs.
for _name in (*LABELLED.defaults, *LINK_MEASURES):
    _traits: dict[str, Any] = {"joins_defaults": has_links} if _name in LINK_MEASURES else {}
    other_form(_name, LABELLED, symmetric=False, **_traits)(find_measure(_name)._formula)
