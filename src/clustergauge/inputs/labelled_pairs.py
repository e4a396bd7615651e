"""A reference that says of some pairs whether they match, and nothing of the others."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import in_memory
from clustergauge.inputs.ids import Keyed
from clustergauge.inputs.interfaces import Shape
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.pairs import Sources, components, pair_keys, read_pairs
from clustergauge.kernels import Array
from clustergauge.messages import Either

_IF_TWO_TABLES = Either(
    ' For ids of two tables, pass sources=("A", "B").',
    " For ids of two tables, pass --sources A,B.",
)


class LabelledPairs(Shape):
    """Pairs of ids that were each marked as a match or a non-match, such as by clerical review.

    It is a reference for `compare`, `curve`, `rank` and `explain`. A pair is predicted to match if
    its two records are in one cluster. Pairs that were not labelled count for nothing. If the list
    holds every true pair, and so all others are non-matches, use `Links` instead.

    Args:
        left: One id of each pair; or all the pairs, in any form that `Links` takes.
        right: The other id of each pair.
        is_match: True or 1 for a match, and False or 0 for a non-match. With a data frame, it may
            be the name of a column. Labels that contradict each other are refused.
        sources: The names of two tables, as for `Links`.

    Examples:
        >>> import clustergauge as cg
        >>> labelled = cg.LabelledPairs(["a", "a", "c"], ["b", "c", "d"], [True, False, True])
        >>> scores = cg.compare(labelled, {"a": 0, "b": 0, "c": 0, "d": 1, "e": 1})
        >>> scores["pair_precision"], scores["pair_recall"]
        (0.5, 0.5)
    """

    _may_have_noise = False
    _is_partial = True

    def __init__(
        self,
        left: Any,
        right: Iterable[Hashable] | None = None,
        is_match: Any = None,
        *,
        sources: Sources = None,
    ) -> None:
        self._ids, (first, second), marks, _, self._tables_known = read_pairs(
            left, right, is_match, "is_match", sources
        )
        matches, count = _read_verdicts(marks, len(first)), len(self._ids)
        self._entities = components(first[matches], second[matches], count)
        wrong = np.flatnonzero(~matches & (self._entities[first] == self._entities[second]))
        if len(wrong):
            a, b = self._ids[[first[wrong[0]], second[wrong[0]]]].tolist()
            raise InputError(
                f"The labels contradict each other in {len(wrong):,} of the pairs. For one, {a!r} "
                f"and {b!r} are marked as a non-match, but the matches make them one entity. "
                "Correct those labels, or leave them out.",
                "" if self._tables_known else _IF_TWO_TABLES,
                code="contradictory_pairs",
            )
        kept = np.sort(np.unique(pair_keys(first, second, count), return_index=True)[1])
        kept = kept[first[kept] != second[kept]]
        if not len(kept):
            raise InputError("There are no labelled pairs of two records.", code="no_rows")
        self._ends, self._is_match = (first[kept], second[kept]), matches[kept]

    def __repr__(self) -> str:
        pairs, matches = len(self._is_match), self._is_match.sum()
        return f"LabelledPairs: {pairs:,} pairs, {matches:,} of them matches"

    @property
    def _unsourced_matches(self) -> tuple[Array, Array, int] | None:
        left, right = (end[self._is_match] for end in self._ends)
        return None if self._tables_known else (left, right, len(self._ids))

    @property
    def _refusal(self) -> str:
        return (
            "Labelled pairs say nothing of the other pairs, so they serve only as a reference for "
            "precision, recall and F1."
        )

    def _as_labels(self, role: str) -> Keyed:
        return Keyed(self._ids, Labeling.of_rows(self, len(self._ids)))


def _read_verdicts(marks: Any, pairs: int) -> Array:
    if marks is None:
        raise InputError(
            "is_match is missing. Give each pair True or False. If these are all the true pairs, "
            "pass Links of them."
        )
    marks = in_memory(marks, "is_match")
    if np.ma.is_masked(marks):
        marks = marks.tolist()  # with None for each masked entry
    needs_listing = np.iterable(marks) and not hasattr(marks, "__array__")
    values = np.asarray(list(marks) if needs_listing else marks)
    if values.shape != (pairs,):
        raise InputError(
            f"is_match must hold one value for each of the {pairs:,} pairs, but its shape is "
            f"{values.shape}."
        )
    if strays := [each for each in dict.fromkeys(values.tolist()) if each not in {0, 1}]:
        raise InputError(
            f"Each pair must be marked as true or false, or as 1 or 0, but one has {strays[0]!r}. "
            "Settle the pairs that are unsure or unlabelled, or leave them out.",
            code="unclear_verdict",
        )
    return values.astype(bool)
