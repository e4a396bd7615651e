"""Tells apart the shapes in which people hold a clustering: by position, by key, or as groups."""

from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain
from operator import length_hint
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import PLAIN_TYPES, by_value, is_array
from clustergauge.inputs.groups import Groups, is_of_igraph
from clustergauge.inputs.ids import (
    Keyed,
    as_ids,
    example,
    ids_of,
    is_index_of_pairs,
    repeated,
    without_ids,
)
from clustergauge.inputs.interfaces import Shape
from clustergauge.inputs.label_advice import is_query
from clustergauge.inputs.labels import Labeling, as_column, encode, is_graph


def read_shapes(labelings: Mapping[str, Any], space: Any = None) -> dict[str, Any]:
    """Each labeling as a column, or as `Keyed` labels. Reading them again changes nothing."""
    if all(map(_is_read, labelings.values())):
        return dict(labelings)
    held = _with_links({role: _rereadable(value) for role, value in labelings.items()})
    unsure = [role for role, value in held.items() if _are_distinct(value, frozenset)]
    if unsure:
        plain = (v for role, v in held.items() if role not in unsure and _is_plain(v))
        # A graph's nodes have ids, so the frozensets beside it are its communities.
        rows = (
            -1
            if isinstance(space, Keyed) and space.values._holds == "edges"
            else length_hint(without_ids(space), -1)
        )
        lengths = {*map(len, plain), rows}
        for role in unsure:
            held[role] = (encode if len(held[role]) in lengths else Groups)(held[role])
    _refuse_tuples_of_members(held)
    _refuse_sets_of_labels(labelings, held)
    read = {role: _read(value, role) for role, value in held.items()}
    for role, groups in held.items():
        if isinstance(groups, Groups) and groups._vertex_names is not None:
            others = [ids_of(space)] * (space is not None)
            for other in held.keys() - {role}:
                names = getattr(held[other], "_vertex_names", None)
                others.append(ids_of(read[other]) if names is None else names)
            read[role] = _read(groups._by_name(others), role)
    return read


def keyed(mapping: Mapping[Any, Any], role: str) -> Keyed:
    ids = as_ids(mapping)
    if not set(map(type, mapping)) <= PLAIN_TYPES and len(again := repeated(ids)):
        raise InputError(f"{role} holds the id {example(again)} more than once. Keep one of them.")
    return Keyed(ids, list(mapping.values()))


def _with_links(held: dict[str, Any]) -> dict[str, Any]:
    """A MultiIndex without repeats holds pairs, unless it is as long as some plain labels."""
    indexes = [role for role, value in held.items() if is_index_of_pairs(value) and value.is_unique]
    if not indexes:
        return held
    from clustergauge.inputs.links import Links

    rows = {len(v) for role, v in held.items() if role not in indexes and _is_plain(v)}
    return held | {role: Links(held[role]) for role in indexes if len(held[role]) not in rows}


def _is_read(value: Any) -> bool:
    if type(value) is np.ndarray:
        return value.ndim == 1 and value.dtype != object
    return value is None or isinstance(value, Keyed | Labeling)


def _rereadable(value: Any) -> Any:
    """The value in a form that can be read twice, with sets of ids as groups."""
    if _is_read(value) or isinstance(value, Shape) or is_query(value):
        return value
    if is_of_igraph(value):
        return Groups(value)
    if type(value).__name__ == "NodeDataView":  # NetworkX's pairs of a node and its attribute
        return dict(value)
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype == object:
        return Groups(value) if _all_are(value, set) else value
    if is_array(value):
        return as_column(value)
    if isinstance(value, Mapping | str | bytes) or not isinstance(value, Iterable):
        return value
    if isinstance(value, Set):
        return Groups(value) if _all_are(value, frozenset) else value
    if is_graph(value) or hasattr(value, "__array__"):
        return value
    items = value if isinstance(value, Sequence) else list(value)
    is_grouped = _all_are(items, Set) and not _all_are(items, frozenset)
    return Groups(items) if is_grouped else items


def _read(value: Any, role: str) -> Any:
    if isinstance(value, Shape):
        return value._as_labels(role)
    if not isinstance(value, Mapping):
        return value
    ids, labels, _ = keyed(value, role)
    first = by_value(labels[0]) if labels else None
    if isinstance(first, list | set) or is_array(first) or _are_disjoint(labels):
        raise InputError(
            f"{role} maps each key to a {type(first).__name__}. If the keys name groups of ids, "
            "pass Groups(...). If each id has a list of its duplicates, pass Links(left, right) of "
            "those pairs. Otherwise give each id one label, such as a number or text."
        )
    return Keyed(ids, encode(labels, role))


def _refuse_tuples_of_members(held: Mapping[str, Any]) -> None:
    """A tuple can be a label. But these would be all singletons, and score as a perfect match."""
    suspects = [role for role, value in held.items() if _are_disjoint(value)]
    if len(suspects) > 1:
        first, second = (set(chain.from_iterable(held[role])) for role in suspects[:2])
        if first == second:
            raise InputError(
                f"{suspects[0]} and {suspects[1]} divide the same values among their entries. "
                "If those are groups of ids, pass Groups(...) of each. If they are labels, pass "
                "them as text."
            )


def _refuse_sets_of_labels(given: Mapping[str, Any], held: Mapping[str, Any]) -> None:
    """A list of sets could also hold the labels of each row, and would score as other groups."""
    bare = {r: v for r, v in held.items() if isinstance(v, Groups) and v is not given[r]}
    if not bare:
        return
    rows = {len(v) for v in held.values() if isinstance(v, Sequence | Mapping)}
    rows |= {v.shape[0] for v in held.values() if is_array(v) and v.shape}
    rows |= {len(v._ids) for r, v in held.items() if isinstance(v, Groups) and r not in bare}
    crowded = [len(v._names) for v in bare.values() if len(v._names) >= 2 * len(v._ids)]
    rows |= {count for count in crowded if crowded.count(count) > 1}
    for role, groups in bare.items():
        if len(groups._names) > len(groups._ids) and len(groups._names) in rows:
            raise InputError(
                f"{role} may hold a set for each row, since it has {len(groups._names):,} sets of "
                f"only {len(groups._ids):,} values. If so, pass Groups(...) of a dict from each "
                "label to its rows. If each set is a group of ids, pass Groups(...) of them."
            )


def _is_plain(value: Any) -> bool:
    return is_array(value) or (
        isinstance(value, Sequence | Labeling) and not isinstance(value, Keyed)
    )


def _all_are(items: Iterable[Any], kind: Any) -> bool:
    return isinstance(next(iter(items), None), kind) and all(isinstance(x, kind) for x in items)


def _are_distinct(value: Any, kind: Any) -> bool:
    """Whether this is a list of such collections, with none repeated."""
    is_list = isinstance(value, Sequence) or (type(value) is np.ndarray and value.dtype == object)
    try:
        return is_list and _all_are(value, kind) and len(set(value)) == len(value)
    except TypeError:  # tuples that hold lists
        return False


def _are_disjoint(value: Any) -> bool:
    """Whether this is a list of hashable collections, not all single, that share no member."""
    if not _are_distinct(value, tuple | range | frozenset):
        return False
    return len(value) < sum(map(len, value)) == len(set(chain.from_iterable(value)))
