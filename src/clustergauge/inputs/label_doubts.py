"""Signs that what was given as labels is something else."""

from typing import Any

from clustergauge.kernels import Array
from clustergauge.messages import Either, Message

_NAMES_EXAMINED = 32
_FEWEST_MEASUREMENTS = 4
_MANY_MEASUREMENTS = 50


def label_doubts(names: Array, rows: int, role: str) -> list[str]:
    """From the distinct labels in use, and the number of rows that they label."""
    count = len(names)
    if names.dtype.kind not in "fOU" or not (2 * count > rows or count > _MANY_MEASUREMENTS):
        return []
    some = names[:: -(-count // _NAMES_EXAMINED)].tolist()
    if count >= _FEWEST_MEASUREMENTS and 2 * sum(map(_is_fraction, some)) > len(some):
        return [
            f"The labels of {role} look like measurements: {count:,} different numbers, most with "
            "a fraction, each scored as a cluster. Pass the clusters instead, or for two "
            "measurements use " + Message(Either("continuous_mi.", "continuous_mi in Python."))
        ]
    if 1 < count == rows and all(isinstance(name, tuple | range | frozenset) for name in some):
        return [
            f"Each entry of {role} is a different {type(some[0]).__name__}, so each was scored as "
            "one row in a cluster of its own. For groups of ids, pass Groups(...); for pairs of an "
            "id and its label, pass dict(...)."
        ]
    return []


def _is_fraction(name: Any) -> bool:
    try:
        return float(name) % 1 > 0
    except (TypeError, ValueError, OverflowError):
        return False
