"""What to call each row, and a missing label, in a list of findings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import in_memory
from clustergauge.inputs.ids import ABSENT, as_ids, example, index_of, positions_in, repeated
from clustergauge.inputs.labels import as_objects
from clustergauge.inputs.rows import Rows
from clustergauge.kernels import Array
from clustergauge.messages import Option

_IDS = Option("ids")


def row_names(ids: Any, rows: Rows, needed: Array | None) -> Array | None:
    """A name for each input row: from `ids`, or else the inputs' own. None for row numbers.

    Only the rows at the `needed` positions must have one; None stands for all.
    """
    own_ids = rows.inputs.ids
    if ids is None:
        return None if own_ids is None else np.asarray(own_ids)
    if rows.is_grouped:
        raise InputError(
            _IDS, " need both labelings in memory, with one label for each row.", code="needs_rows"
        )
    names, joined, count = _as_array(ids), rows.is_by_id, len(rows)
    keys: Any = list(ids) if isinstance(ids, Mapping) else index_of(ids)
    if isinstance(ids, Mapping) or (keys is not None and own_ids is not None):
        if joined or isinstance(ids, Mapping) or not keys.equals(own_ids):
            own = np.arange(count) if own_ids is None else as_ids(own_ids)
            return _looked_up(names, as_ids(keys), own, needed)
    elif joined:
        if rows.inputs.has_index or own_ids.dtype.kind != "i":
            raise InputError(
                "The inputs were joined by their own ids, and ",
                _IDS,
                " has none to say which order it follows. Leave it out, or make it a dict or a "
                "pandas Series with the same ids.",
            )
        return _looked_up(names, np.arange(len(names)), own_ids, needed)
    if len(names) != count:
        raise InputError(
            f"The labels have {count:,} rows but ",
            _IDS,
            f" has {len(names):,}. It must name each row.",
        )
    return names


def _as_array(ids: Any) -> Array:
    ids = list(ids.values()) if isinstance(ids, Mapping) else ids
    if isinstance(ids, Sequence) and not isinstance(ids, str | bytes):
        return np.fromiter(ids, object, len(ids))
    if (values := np.asarray(in_memory(ids, "ids"))).ndim != 1:
        raise InputError(_IDS, " must hold one id for each row, as a list, array or series does.")
    return values


def _looked_up(names: Array, keys: Array, wanted: Array, scored: Array | None) -> Array:
    """The name of each `wanted` key. Only those at the `scored` positions must have one."""
    if len(again := repeated(keys)):
        raise InputError(
            f"The pandas index of ids holds {example(again)} more than once. To go by position, "
            "pass ids.to_numpy()."
        )
    indices, needed = positions_in(keys, wanted), slice(None) if scored is None else scored
    if len(nameless := wanted[needed][indices[needed] == ABSENT]):
        raise InputError(
            _IDS, f" has no entry for the row {example(nameless)}. It must name each row."
        )
    found: Array = names[indices]
    return found


def ids_at(entries: Array, positions: Array | None, ids: Array | None) -> Array:
    rows = entries if positions is None else positions[entries]
    return rows if ids is None else ids[rows]


def or_none(names: Array) -> Array:
    """The names, and None for the code -1."""
    return np.append(as_objects(names), np.array([None]))
