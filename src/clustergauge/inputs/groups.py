"""A clustering that is held as collections of ids."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from enum import Enum
from itertools import chain
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import in_memory, is_array
from clustergauge.inputs.ids import (
    ABSENT,
    Keyed,
    as_ids,
    example,
    positions_in,
    repeated,
    vertex_names,
)
from clustergauge.inputs.interfaces import Shape
from clustergauge.inputs.labels import Labeling, Mark, Origin, as_objects, encode
from clustergauge.kernels import Array


class RowIn(Enum):
    """The labels of rows that are not in exactly one group."""

    NO_GROUP = "no group"
    SEVERAL = "several groups"


@dataclass(frozen=True, eq=False)
class Overlapping(Shape):
    """What the labels of overlapping groups stand for."""

    members: Any  # a sparse matrix of rows by groups, filled for the rows that are in several
    refusal: str

    @property
    def _refusal(self) -> str:
        return self.refusal


class Groups(Shape):
    """A clustering given by its members: a collection of ids for each cluster.

    Groups stand wherever a labeling can, and are joined with the other input by id. Beside a list
    or an array, the ids are its row numbers, from 0. If groups overlap, `compare`, `rank` and
    `explain` use the measures that allow it, such as `omega`.

    Args:
        groups: Sets, lists or arrays of ids, as NetworkX and igraph give them. They are numbered
            from 0, unless they come in a mapping from each group's name to its ids.
        ids: Every row, if some are in no group. To a measure of partitions, each of those is a
            cluster of its own.

    Examples:
        >>> import clustergauge as cg
        >>> cg.ari(["a", "a", "b", "b"], cg.Groups([[2, 3], [0, 1]]))
        1.0
    """

    _vertex_names: Array | None = None  # of igraph's vertices, whose numbers are the ids

    def __init__(
        self,
        groups: Iterable[Iterable[Hashable]] | Mapping[Any, Iterable[Hashable]],
        ids: Iterable[Hashable] | None = None,
    ) -> None:
        self._names, collections = _named(groups)
        self._group_of = np.repeat(np.arange(len(collections)), [len(c) for c in collections])
        self._ids, self._row_of = _number_members(_concatenated(collections), ids)
        _refuse_masks(collections, self._ids, self._row_of)
        if is_of_igraph(groups) and ids is None:
            self._vertex_names = vertex_names(groups.graph)  # type: ignore[union-attr]

    def __repr__(self) -> str:
        return f"Groups: {len(self._ids):,} ids in {len(self._names):,} groups"

    def _by_name(self, others: Sequence[Any]) -> "Groups":
        """igraph's clustering with its vertices' names for ids, if the other inputs go by those.

        `others` holds their ids, with None for an input that has none.
        """
        names = self._vertex_names
        if names is None or np.array_equal(names, np.arange(len(names))):
            return self
        are_numbers = set(names.tolist()) == set(range(len(names)))
        by_position = (ids is None or type(ids).__name__ == "RangeIndex" for ids in others)
        if are_numbers and any(by_position):
            raise InputError(
                "The vertices of this igraph clustering could go by their numbers or by their "
                "names. For the numbers, pass clustering.membership. For the names, pass "
                'dict(zip(g.vs["name"], clustering.membership)).',
                code="nodes_out_of_order",
            )
        if len(repeated(names)) or any(
            ids is None or (positions_in(names, as_ids(ids)) == ABSENT).all() for ids in others
        ):
            return self
        named = copy(self)
        named._ids, named._vertex_names = names[self._ids], None
        return named

    def _as_labels(self, role: str) -> Keyed:
        codes = np.full(len(self._ids), ABSENT)
        codes[self._row_of] = self._group_of
        unlisted = codes == ABSENT
        if len(shared := self._row_of[codes[self._row_of] != self._group_of]):
            return Keyed(self._ids, self._overlapping(codes, shared, unlisted, role))
        labels = Labeling(codes, self._names, complete=True)
        if not unlisted.any():
            return Keyed(self._ids, labels)
        own = np.array([f"only {each}" for each in self._ids[unlisted].tolist()], object)
        marks = np.where(unlisted, np.uint8(Mark.UNGROUPED), np.uint8(Mark.LISTED))
        return Keyed(self._ids, replace(labels.with_own_clusters(unlisted, own), marks=marks))

    def _overlapping(self, codes: Array, shared: Array, unlisted: Array, role: str) -> Labeling:
        """A row in one group has it as its label. The others have a label from `RowIn`."""
        from scipy.sparse import csr_array

        rows, groups = shape = len(self._ids), len(self._names)
        codes[unlisted], codes[shared] = groups, groups + 1
        names = np.append(as_objects(self._names), np.array([RowIn.NO_GROUP, RowIn.SEVERAL]))
        is_shared = codes > groups
        own = np.flatnonzero(is_shared[self._row_of])
        entries = np.ones(len(own), bool), (self._row_of[own], self._group_of[own])
        refusal = (
            f"The groups of {role} overlap: {np.count_nonzero(is_shared):,} of the ids, such "
            f"as {example(self._ids[shared[:1]])}, are in more than one. Measures of partitions "
            "cannot score that, but omega can, against reference groups or labels."
        )
        origin = Origin(Overlapping(csr_array(entries, shape), refusal), np.arange(rows))
        return Labeling(codes, names, True, origin)


def is_of_igraph(value: Any) -> bool:
    """Whether it is a clustering or a cover of a graph, as igraph and leidenalg give them."""
    return hasattr(type(value), "subgraphs") and hasattr(type(value), "graph")


def _named(groups: Any) -> tuple[Array, list[Any]]:
    groups = in_memory(groups, "groups")
    if hasattr(type(groups), "columns") or not _holds_items(groups):
        raise InputError(
            f"Groups takes a collection of ids for each group, not a {type(groups).__name__}."
        )
    if hasattr(groups, "items"):  # a mapping, or a pandas Series
        names, members = as_ids(groups.keys()), [each for _, each in groups.items()]
        if len(again := repeated(names)):
            raise InputError(f"Two groups have the name {example(again)}. Give each its own.")
    else:
        members = groups.to_pylist() if hasattr(groups, "to_pylist") else list(groups)
        names = np.arange(len(members))
    for each in members:
        if not _holds_items(each) or (is_array(each) and len(each.shape) != 1):
            raise InputError(
                f"Each group must be a collection of ids, but one is a {type(each).__name__}. "
                "One label for each row, or a dict from id to label, needs no Groups."
            )
    return names, [each if type(each) in (np.ndarray, set) else list(each) for each in members]


def _refuse_masks(collections: list[Any], ids: Array, row_of: Array) -> None:
    """Marks of membership would be read as the ids 0 and 1, each listed many times."""
    lengths = set(map(len, collections))
    if len(lengths) != 1 or len(used := np.flatnonzero(np.bincount(row_of))) > 2:
        return
    if set(ids[used].tolist()) <= {0, 1} and any(len(set(c)) < len(c) for c in collections):
        raise InputError(
            "Groups takes the ids of each group's members, but these are marks of 0 and 1, or of "
            "True and False. For a mask of each group, pass Groups(map(np.flatnonzero, masks)). "
            "For a matrix with a column for each group, the masks are matrix.T."
        )


def _holds_items(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _concatenated(collections: list[Any]) -> Array:
    dtypes = {getattr(each, "dtype", None) for each in collections}
    if len(dtypes) == 1 and is_array(collections[0]):
        return as_ids(np.concatenate(collections))
    return as_ids(chain.from_iterable(collections))


def _number_members(members: Array, ids: Iterable[Hashable] | None) -> tuple[Array, Array]:
    """The id of each row, and the row of each member."""
    try:
        coded = encode(members)
    except InputError:
        raise InputError(
            "The ids in a group must be hashable, as numbers and text are. If each group comes "
            "with its scores, pass Groups(ids for ids, scores in groups)."
        ) from None
    if coded.missing_rows() is not None:
        raise InputError("A group holds a missing id, such as None or NaN. Leave it out.")
    coded = coded.compact()
    if ids is None:
        return coded.names, coded.codes
    if not _holds_items(ids):
        raise InputError(f"ids must list every row, as range(n) does. It is {ids!r}.")
    known = as_ids(ids)
    if len(again := repeated(known)):
        raise InputError(f"ids holds {example(again)} more than once. List each row once.")
    rows = positions_in(known, coded.names)
    if len(strays := coded.names[rows == ABSENT]):
        raise InputError(f"A group holds {example(strays)}, which ids lacks. Add it to ids.")
    return known, rows[coded.codes]
