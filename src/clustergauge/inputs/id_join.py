"""Matches the rows of several inputs by their ids."""

from collections.abc import Mapping, Sized
from typing import Any, NamedTuple

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.ids import (
    ABSENT,
    BY_POSITION,
    as_ids,
    check_lengths,
    example,
    index_of,
    positions_in,
)
from clustergauge.inputs.labels import library_of
from clustergauge.kernels import Array


class IdJoin(NamedTuple):
    ids: Array  # of all rows, those of the first input first
    rows: dict[str, Array]  # each input's own number for each of them, or `ABSENT`


def align(inputs: Mapping[str, Any]) -> list[Any]:
    """The inputs unread, with each pandas object put in the row order of the first such object."""
    given = {role: value for role, value in inputs.items() if value is not None}
    ids = {role: index for role, value in given.items() if (index := index_of(value)) is not None}
    first = next(iter(ids.values()), None)
    if all(index.equals(first) for index in ids.values()) or not (joined := join_by_id(given, ids)):
        return list(inputs.values())
    for role, rows in joined.rows.items():
        if len(lacked := joined.ids[rows == ABSENT]):
            raise InputError(
                f"{role} lacks {len(lacked):,} of the ids, such as {example(lacked)}. Give all the "
                f"same ids.{BY_POSITION}",
                code="unmatched_id",
            )
    return [None if v is None else v.iloc[joined.rows[role]] for role, v in inputs.items()]


def join_by_id(inputs: Mapping[str, Sized], keys: Mapping[str, Any]) -> IdJoin | None:
    """None if the rows go by position. `keys` holds the ids of the inputs that have any."""
    indexed = [role for role, index in keys.items() if library_of(index) == "pandas"]
    plain = {role: value for role, value in inputs.items() if role not in keys}
    differing = [role for role in indexed[1:] if not keys[role].equals(keys[indexed[0]])]
    if not differing and len(indexed) == len(keys):
        check_lengths(inputs)
        return None
    if differing and plain:
        raise InputError(
            f"{indexed[0]} and {differing[0]} have different pandas indexes, and "
            f"{next(iter(plain))} has no index to say which it follows. Make it a pandas Series "
            "with the same ids, or pass .to_numpy() of each to go by position."
        )
    ids = {role: _unique_ids(key, role) if role in indexed else key for role, key in keys.items()}
    if plain:
        check_lengths({**plain, **{role: inputs[role] for role in indexed}})
        ids = dict.fromkeys(plain, _ids_of_plain(plain, ids, indexed)) | ids
    joined = IdJoin(*_unite(ids))
    _require_common_ids(joined, BY_POSITION * bool(differing))
    return joined


def _unique_ids(index: Any, role: str) -> Array:
    ids = as_ids(index)
    if not index.is_unique:
        raise InputError(
            f"The pandas index of {role} holds {example(ids[index.duplicated()])} more than once, "
            "so its rows cannot be matched by id. To go by position, pass .to_numpy() of each."
        )
    return ids


def _ids_of_plain(
    plain: Mapping[str, Sized], ids: Mapping[str, Array], indexed: list[str]
) -> Array:
    """A list or an array follows a pandas object by position, and else has its row numbers."""
    name, value = next(iter(plain.items()))
    numbers = np.arange(len(value))
    for role in (role for role in ids if role not in indexed):
        strays = ids[role][positions_in(numbers, ids[role]) == ABSENT]
        if len(strays) and not indexed:
            raise InputError(
                f"{name} has no ids, so those of {role} must be its row numbers, from 0 to "
                f"{len(numbers) - 1:,}. But one is {example(strays)}. Give {name} the same ids: "
                "make it a dict, or a pandas object with them as its index."
            )
        if not len(strays) and indexed and ids[indexed[0]].tolist() != numbers.tolist():
            raise InputError(
                f"The ids of {role} could be row numbers of {name}, or entries of the index of "
                f"{indexed[0]}. For the index, make {name} a pandas object with that index too. "
                f"For row numbers, pass .to_numpy() of {indexed[0]}."
            )
    return ids[indexed[0]] if indexed else numbers


def _unite(ids: Mapping[str, Array]) -> tuple[Array, dict[str, Array]]:
    """All ids, and each input's row for each."""
    all_ids, positions = next(iter(ids.values())), {}
    for role, own in ids.items():
        found = np.arange(len(own)) if own is all_ids else positions_in(all_ids, own)
        if len(new := np.flatnonzero(found == ABSENT)):
            found[new] = len(all_ids) + np.arange(len(new))
            all_ids = np.concatenate([all_ids, own[new]])
        positions[role] = found
    rows = {role: np.full(len(all_ids), ABSENT) for role in ids}
    for role, found in positions.items():
        rows[role][found] = np.arange(len(found))
    return all_ids, rows


def _require_common_ids(joined: IdJoin, advice: str) -> None:
    has = {role: own != ABSENT for role, own in joined.rows.items()}
    first, *others = has
    for role in others:
        if has[first].any() and has[role].any() and not (has[first] & has[role]).any():
            raise InputError(
                f"{first} and {role} have no id in common: one has ids such as "
                f"{example(joined.ids[has[first]])}, and the other such as "
                f"{example(joined.ids[has[role]])}. Give them the same ids, of the same type."
                f"{advice}",
                code="no_common_id",
            )
