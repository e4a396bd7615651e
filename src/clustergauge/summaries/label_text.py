"""Labels as JSON texts that keep their type: 1, 1.0, true and "1" each come back as they were."""

import json
import math
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.labels import UnmatchedLabel

# What JSON lacks is written as {tag: value}. Tags are part of the saved format: only add to them.
_TAGS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "hex": (int, hex, lambda text: int(text, 16)),
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "tuple": (tuple, lambda parts: list(map(_to_json, parts)), tuple),
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "timedelta": (
        timedelta,
        lambda d: [d.days, d.seconds, d.microseconds],
        lambda p: timedelta(*p),
    ),
    "datetime64": (np.datetime64, lambda moment: _ticks(moment), lambda p: _from_ticks("M8", *p)),
    "timedelta64": (np.timedelta64, lambda span: _ticks(span), lambda p: _from_ticks("m8", *p)),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "unmatched": (UnmatchedLabel, str, UnmatchedLabel),  # from version 2
}


def to_texts(labels: list[Any]) -> list[str]:
    """One line of ASCII for each label."""
    return list(map(json.JSONEncoder().encode, map(_to_json, labels)))


def from_texts(texts: list[str]) -> list[Any]:
    return list(map(json.JSONDecoder(object_hook=_from_tagged).decode, texts))


def _to_json(label: Any) -> Any:
    if isinstance(label, np.generic) and label.dtype.kind not in "mM":
        label = label.item()
    kind = type(label)
    if (
        kind in (str, bool, type(None))
        or (kind is int and label.bit_length() <= 128)  # Python limits the digits of a decimal
        or (kind is float and math.isfinite(label))
    ):
        return label
    for tag, (tagged_type, write, _) in _TAGS.items():
        # Named tuples and pandas' times are subclasses that stand for their plain values.
        if kind is tagged_type or (
            tagged_type in (tuple, datetime, timedelta) and isinstance(label, tagged_type)
        ):
            tagged = {tag: write(label)}
            if from_texts([json.dumps(tagged)]) == [label]:
                return tagged
    raise InputError(
        f"The label {label!r}, of type {kind.__name__}, cannot be saved without loss. Convert such "
        "labels to numbers, text, bytes, dates, times or tuples of these before counting them."
    )


def _from_tagged(tagged: dict[str, Any]) -> Any:
    ((tag, value),) = tagged.items()
    return _TAGS[tag][2](value)


def _ticks(value: Any) -> list[Any]:
    return [int(value.view(np.int64)), *np.datetime_data(value.dtype)]


def _from_ticks(kind: str, ticks: int, unit: str, step: int) -> Any:
    return np.array(ticks, np.int64).view(f"{kind}[{step}{unit}]")[()]
