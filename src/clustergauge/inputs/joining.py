"""Finds which row of each input is which, by position or by id."""

from collections.abc import Collection, Mapping, Sized
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.ids import ABSENT, Keyed, as_ids, example, positions_in
from clustergauge.inputs.labels import library_of
from clustergauge.kernels import Array
from clustergauge.messages import Message, Option

Unmatched: TypeAlias = Literal["raise", "drop", "singletons"]

_RULES = Message(
    "Pass ",
    Option("unmatched", "drop"),
    " to score only the rows that both have, or ",
    Option("unmatched", "singletons"),
    " to give each row that a prediction lacks a cluster of its own.",
)


class Join(NamedTuple):
    ids: Array  # of all rows, those of the first input first
    first: int  # the number of those
    kept: Array  # the positions in `ids` of the rows to score
    rows: dict[str, Array]  # each input's own number for each of those, or `ABSENT`


def index_of(value: Any) -> Any:
    """The index of a pandas Series or DataFrame; None for anything else."""
    if type(value) is np.ndarray or value is None:
        return None
    return value.index if library_of(value) == "pandas" and hasattr(value, "iloc") else None


def keys_of(value: Any) -> Any:
    return value.ids if isinstance(value, Keyed) else index_of(value)


def join(
    inputs: Mapping[str, Sized],
    keys: Mapping[str, Any],
    unmatched: Unmatched = "raise",
    predictions: Collection[str] = (),
    lenient: Collection[str] = (),
) -> Join | None:
    """None if the rows already go by position. `keys` holds the ids of the inputs that have any.

    An id that a `lenient` input lacks is never unmatched for that.
    """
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
    everyone, rows = _unite(ids)
    keep = _rows_to_keep(everyone, rows, unmatched, predictions, lenient, bool(differing))
    kept = np.flatnonzero(keep)
    return Join(
        everyone,
        len(next(iter(ids.values()))),
        kept,
        {role: own[kept] for role, own in rows.items()},
    )


def check_lengths(inputs: Mapping[str, Sized | None]) -> None:
    (first, rows), *others = ((r, len(value)) for r, value in inputs.items() if value is not None)
    for role, length in others:
        if length != rows:
            raise InputError(
                f"{first} has {rows:,} rows but {role} has {length:,}. "
                "They must describe the same rows, in the same order."
            )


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
    everyone, positions = next(iter(ids.values())), {}
    for role, own in ids.items():
        found = np.arange(len(own)) if own is everyone else positions_in(everyone, own)
        if len(new := np.flatnonzero(found == ABSENT)):
            found[new] = len(everyone) + np.arange(len(new))
            everyone = np.concatenate([everyone, own[new]])
        positions[role] = found
    rows = {role: np.full(len(everyone), ABSENT) for role in ids}
    for role, found in positions.items():
        rows[role][found] = np.arange(len(found))
    return everyone, rows


def _rows_to_keep(
    ids: Array,
    rows: Mapping[str, Array],
    unmatched: Unmatched,
    predictions: Collection[str],
    lenient: Collection[str],
    in_pandas: bool,
) -> Array:
    has = {role: own != ABSENT for role, own in rows.items()}
    first, *others = has
    by_position = " To go by position, pass .to_numpy() of each." * in_pandas
    for role in others:
        if has[first].any() and has[role].any() and not (has[first] & has[role]).any():
            raise InputError(
                f"{first} and {role} have no id in common: one has ids such as "
                f"{example(ids[has[first]])}, and the other such as {example(ids[has[role]])}. "
                f"Give them the same ids, of the same type.{by_position}"
            )
    strict = [role for role in has if role not in lenient]
    for lacker in strict if unmatched == "raise" else ():
        if not has[lacker].all():
            holder = next(role for role in has if (has[role] > has[lacker]).any())
            lacking = ids[has[holder] > has[lacker]]
            raise InputError(
                f"{lacker} lacks {len(lacking):,} of the {np.count_nonzero(has[holder]):,} ids of "
                f"{holder}, such as {example(lacking)}. ",
                _RULES if predictions else "Give them the same ids.",
                by_position,
            )
    needed = [has[role] for role in strict if unmatched != "singletons" or role not in predictions]
    keep: Array = np.logical_and.reduce([np.ones(len(ids), bool), *needed])
    return keep
