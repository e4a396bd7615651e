"""What to call each row in a list of findings."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.alignment import Aligned, index_of
from clustergauge.inputs.backend import in_memory
from clustergauge.inputs.ids import ABSENT, as_ids, example, positions_in, repeated
from clustergauge.kernels import Array
from clustergauge.messages import Option

_IDS = Option("ids")


def row_names(ids: Any, aligned: Aligned, inputs: Iterable[Any]) -> Array | None:
    """A name for each input row: from `ids`, or else the inputs' own. None for row numbers."""
    if ids is None:
        return None if aligned.ids is None else np.asarray(aligned.ids)
    names, joined = _as_array(ids), aligned.positions is not None
    rows = len(next(iter(aligned.predictions.values())))
    keys: Any = list(ids) if isinstance(ids, Mapping) else index_of(ids)
    if isinstance(ids, Mapping) or (keys is not None and aligned.ids is not None):
        if joined or isinstance(ids, Mapping) or not keys.equals(aligned.ids):
            own = np.arange(rows) if aligned.ids is None else as_ids(aligned.ids)
            return _looked_up(names, as_ids(keys), own, aligned.positions)
    elif joined:
        if any(index_of(each) is not None for each in inputs) or aligned.ids.dtype.kind != "i":
            raise InputError(
                "The inputs were joined by their own ids, and ",
                _IDS,
                " has none to say which order it follows. Leave it out, or make it a dict or a "
                "pandas Series with the same ids.",
            )
        return _looked_up(names, np.arange(len(names)), aligned.ids, aligned.positions)
    if len(names) != rows:
        raise InputError(
            f"The labels have {rows:,} rows but ",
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
    """Only the rows that are scored need a name."""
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


def ids_of(entries: Array, positions: Array | None, ids: Array | None) -> Array:
    rows = entries if positions is None else positions[entries]
    return rows if ids is None else ids[rows]
