"""A clustering that is held as matched pairs of ids."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import as_numbers, in_memory
from clustergauge.inputs.headings import names_distances
from clustergauge.inputs.ids import Keyed
from clustergauge.inputs.interfaces import Shape
from clustergauge.inputs.labels import Labeling, Origin, column_name
from clustergauge.inputs.pairs import Sources, distinct_pairs, read_pairs
from clustergauge.kernels import Array
from clustergauge.kernels.merging.dendrogram import by_first_row, spanning_forest
from clustergauge.messages import Either, Message


class Links(Shape):
    """Pairs of ids that a matcher takes for the same entity, with or without its scores.

    Clusters are the connected components of the links that count, and a row in no link is a cluster
    of its own. Repeats, both directions and self-links are all welcome. Without scores, links stand
    wherever a labeling can. With scores, `cut` them at a threshold, or pass them to `curve`.

    Args:
        left: One id of each pair. Beside a list or an array, ids are its row numbers, from 0.
            Or all the pairs: as a data frame with columns such as `id_l` and `id_r`, or as a
            pandas MultiIndex.
        right: The other id of each pair.
        scores: A number for each pair, which is higher for a surer match. Negate distances.
            With a data frame, it may be the name of a column.
        ids: Every record, linked or not. With two tables, a pair of such lists.
        sources: The names of two tables, such as `("A", "B")`, if `left` holds ids of one and
            `right` of the other. The ids then become `("A", id)` and `("B", id)`. That is the
            default under headings such as `ltable_id`. False means one table.

    Examples:
        >>> import clustergauge as cg
        >>> links = cg.Links(["a", "b"], ["b", "c"], [0.9, 0.4])
        >>> dict(links.cut(0.5))
        {'a': 0, 'b': 0, 'c': 1}
        >>> cg.ari({"a": "Ada", "b": "Ada", "c": "Cy", "d": "Di"}, links.cut(0.5))
        1.0
    """

    _may_have_noise = False

    def __init__(
        self,
        left: Any,
        right: Iterable[Hashable] | None = None,
        scores: Any = None,
        *,
        ids: Any = None,
        sources: Sources = None,
    ) -> None:
        self._ids, ends, scores, self._sources, tables_known = read_pairs(
            left, right, scores, "scores", sources, ids
        )
        self._tables_known = tables_known or ids is not None
        self._has_all_ids, self._count = ids is not None, len(ends[0])
        values = None if scores is None else _read_scores(scores, self._count)
        self._all_ends, self._all_scores = ends, None if values is None else values.copy()
        # Only the links that join two clusters change the clustering at any threshold.
        self._dendrogram, joining = spanning_forest(*ends, values, len(self._ids))
        self._ends = ends[0][joining], ends[1][joining]
        self._scores = None if values is None else values[joining]

    def __repr__(self) -> str:
        scored = "" if self._scores is None else "scored "
        return f"Links: {self._count:,} {scored}pairs of {len(self._ids):,} ids"

    def cut(self, threshold: float | None = None) -> Mapping[Hashable, int]:
        """A mapping from each id to its cluster, when links count from this score up.

        Without a threshold, every link counts. When the result is scored, each row that it lacks
        is a cluster of its own.
        """
        if threshold is None:
            return LinkCut(self, None)
        if self._scores is None:
            raise InputError("These links have no scores, so leave the threshold out.")
        if not isinstance(threshold, Real) or math.isnan(threshold):
            raise InputError(f"The threshold must be a number, not {threshold!r}.")
        with np.errstate(over="ignore"):  # in the scores' own precision, float32's 0.7 reaches 0.7
            return LinkCut(self, self._scores.dtype.type(threshold))

    @property
    def _unsourced_matches(self) -> tuple[Array, Array, int] | None:
        return None if self._tables_known else (*self._all_ends, len(self._ids))

    @property
    def _refusal(self) -> str:
        return Message(
            "Scored links make a different clustering at each threshold. ",
            Either(
                "Score them all with curve(truth, links), or pass one, such as links.cut(0.5).",
                "Score them all with the curve command.",
            ),
        )

    def _as_labels(self, role: str) -> Keyed:
        if self._scores is None:
            return LinkCut(self, None)._as_labels(role)
        return self._as_records()

    def _as_records(self) -> Keyed:
        return Keyed(self._ids, Labeling.of_rows(self, len(self._ids)), not self._has_all_ids)


class LinkCut(Shape, Mapping[Hashable, int]):
    """The clusters of the links from a threshold up, numbered in the order of their first ids."""

    _may_have_noise = False

    def __init__(self, links: Links, threshold: Any) -> None:
        self._links, self._threshold, self._ids = links, threshold, links._ids
        merges = len(links._ends[0]) if threshold is None else (links._scores >= threshold).sum()
        self._labels = by_first_row(links._dendrogram.cut(int(merges)))

    @property
    def _counting(self) -> Any:
        """A mask or slice that picks the links that reach the threshold."""
        return (
            slice(None) if self._threshold is None else self._links._all_scores >= self._threshold
        )

    @property
    def _unsourced_matches(self) -> tuple[Array, Array, int] | None:
        (left, right), counting = self._links._all_ends, self._counting
        return None if self._links._tables_known else (left[counting], right[counting], len(self))

    @cached_property
    def _pairs(self) -> tuple[Array, Array]:
        """The links that count, each once, as positions among the ids."""
        (left, right), counting = self._links._all_ends, self._counting
        return distinct_pairs(left[counting], right[counting], len(self._ids))

    @cached_property
    def _by_id(self) -> dict[Hashable, int]:
        return dict(zip(self._ids.tolist(), self._labels.tolist(), strict=True))

    def __getitem__(self, key: Hashable) -> int:
        return self._by_id[key]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._by_id)

    def __len__(self) -> int:
        return len(self._ids)

    def __repr__(self) -> str:
        return f"{len(self):,} linked ids in {self._labels.max(initial=-1) + 1:,} clusters"

    def _as_labels(self, role: str) -> Keyed:
        scores = self._links._all_scores
        if (
            role == "truth"
            and scores is not None
            and np.isin(scores, (0, 1)).all()
            and not scores.all()
        ):
            raise InputError(
                "The reference marks its pairs as 1 or 0, as if only some pairs were labelled. If "
                "so, pass LabelledPairs(left, right, is_match). If it holds every true pair, pass "
                "Links of those alone.",
                code="verdicts_as_scores",
            )
        names = np.arange(self._labels.max(initial=-1) + 1)
        labels = Labeling(self._labels, names, True, Origin(self, np.arange(len(self))))
        return Keyed(self._ids, labels, not self._links._has_all_ids)


def _read_scores(scores: Any, links: int) -> Array:
    name = str(column_name(scores) or "")
    scores = in_memory(scores, "scores")
    values = as_numbers(list(scores) if isinstance(scores, Iterator) else scores, "scores")
    values = values if values.dtype == np.float32 else values.astype(np.float64, copy=False)
    if values.shape != (links,):
        raise InputError(
            f"scores must hold one number for each of the {links:,} pairs, but its shape is "
            f"{values.shape}."
        )
    if (missing := np.isnan(values)).any():
        raise InputError(
            f"The score is missing or NaN in {np.count_nonzero(missing):,} of the pairs, the first "
            f"at position {missing.argmax()}. Leave those pairs out, or give them a score."
        )
    if names_distances(name) and values.max(initial=0) > 0:
        raise InputError(
            f'The scores "{name}" are named like distances, but a surer match needs a higher '
            "score. If lower is surer, pass -scores, and negate the thresholds too. If higher is, "
            "pass np.asarray(scores).",
            code="distances_as_scores",
        )
    return values
