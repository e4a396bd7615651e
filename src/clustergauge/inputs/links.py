"""A clustering that is held as matched pairs of ids."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import in_memory
from clustergauge.inputs.headings import names_distances
from clustergauge.inputs.ids import Keyed, as_ids
from clustergauge.inputs.interfaces import Shape
from clustergauge.inputs.joining import align
from clustergauge.inputs.labels import Labeling, Origin, column_name, encode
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
        right: The other id of each pair.
        scores: A number for each pair, which is higher for a surer match. Negate distances.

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
        self, left: Iterable[Hashable], right: Iterable[Hashable], scores: Any = None
    ) -> None:
        left, right, scores = align({"left": left, "right": right, "scores": scores})
        self._ids, ends = _number_ids(in_memory(left, "left"), in_memory(right, "right"))
        self._count = len(ends[0])
        values = None if scores is None else _read_scores(scores, self._count)
        # Only the links that join two clusters matter at any threshold, so only they are kept.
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
            return _Components(self._ids, self._dendrogram.cut(len(self._ends[0])))
        if self._scores is None:
            raise InputError("These links have no scores, so leave the threshold out.")
        if not isinstance(threshold, Real) or math.isnan(threshold):
            raise InputError(f"The threshold must be a number, not {threshold!r}.")
        with np.errstate(over="ignore"):  # in the scores' own precision, float32's 0.7 reaches 0.7
            merges = np.count_nonzero(self._scores >= self._scores.dtype.type(threshold))
        return _Components(self._ids, self._dendrogram.cut(int(merges)))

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
            components: Any = self.cut()
            return components._as_labels(role)  # type: ignore[no-any-return]
        each = np.arange(len(self._ids))
        return Keyed(self._ids, Labeling(each, each, True, Origin(self, each)), others_alone=True)


class _Components(Shape, Mapping[Hashable, int]):
    """Clusters by id, numbered in the order of their first ids."""

    def __init__(self, ids: Array, labels: Array) -> None:
        self._ids, self._labels = ids, by_first_row(labels)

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
        names = np.arange(self._labels.max(initial=-1) + 1)
        return Keyed(self._ids, Labeling(self._labels, names, True), others_alone=True)


def _read_ids(ids: Any, role: str) -> Labeling:
    try:
        coded = encode(ids, role)
    except InputError:
        raise InputError(
            f"{role} must be one column with an id for each pair, such as a number, text or a "
            "tuple. For a list of pairs, pass Links(*zip(*pairs))."
        ) from None
    if (missing := coded.missing_rows()) is not None:
        raise InputError(
            f"{role} lacks an id in {np.count_nonzero(missing):,} of the pairs, the first at "
            f"position {missing.argmax()}. Leave those pairs out."
        )
    return coded


def _texts(ids: Any) -> list[Any] | None:
    """As a list, if it is a column that starts with text."""
    is_column = isinstance(ids, list) or len(getattr(ids, "shape", ())) == 1
    if not (is_column and isinstance(next(iter(ids), None), str)) or np.ma.isMA(ids):
        return None
    return ids if isinstance(ids, list) else np.asarray(ids).tolist()


def _number_ids(left: Any, right: Any) -> tuple[Array, tuple[Array, Array]]:
    """The distinct ids in order, and both ends of each link as positions among them."""
    if (first := _texts(left)) and (second := _texts(right)) and len(first) == len(second):
        # Text is slow to number, so that is done once for both sides.
        with suppress(InputError):  # the sides then say which of them is at fault
            both = _read_ids(first + second, "left")
            codes = both.codes.astype(np.int32, copy=False)
            return both.names, (codes[: len(first)], codes[len(first) :])
    left, right = _read_ids(left, "left"), _read_ids(right, "right")
    if len(left) != len(right):
        raise InputError(
            f"left has {len(left):,} ids but right has {len(right):,}. Give both ids of each pair."
        )
    used = [np.zeros(len(side.names), bool) for side in (left, right)]
    used[0][left.codes] = used[1][right.codes] = True
    names = as_ids(left.names[used[0]]), as_ids(right.names[used[1]])
    everyone = encode(np.concatenate(names)).compact()
    positions = [np.zeros(len(each), np.int32) for each in used]
    positions[0][used[0]], positions[1][used[1]] = np.split(everyone.codes, [len(names[0])])
    return as_ids(everyone.names), (positions[0][left.codes], positions[1][right.codes])


def _read_scores(scores: Any, links: int) -> Array:
    name = str(column_name(scores) or "")
    scores = in_memory(scores, "scores")
    scores = list(scores) if isinstance(scores, Iterator) else scores
    try:
        values = np.ma.filled(scores.astype(float), np.nan) if np.ma.isMA(scores) else scores
        values = np.asarray(values)
        if values.dtype.kind not in "biufO":
            raise TypeError(f"they have the type {values.dtype}")
        values = values if values.dtype == np.float32 else values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"scores must all be numbers: {error}.") from None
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
            "score. "
            "If lower is surer, pass -scores, and negate the thresholds too. If higher is, pass "
            "np.asarray(scores).",
            code="distances_as_scores",
        )
    return values
