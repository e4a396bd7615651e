"""Row weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import as_numbers, in_memory
from clustergauge.kernels import Array

MOST_SINGLETONS = 200_000_000


@dataclass(frozen=True, slots=True, eq=False)
class Weights:
    """Entry i stands for `rows[i]` rows (1 by default), which together weigh `values[i]`.

    Once checked, `values` holds int64 if every weight is whole, and float64 otherwise.
    """

    values: Array
    rows: Array | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def whole(self) -> bool:
        return self.values.dtype.kind == "i"

    @property
    def row_counts(self) -> Array:
        return np.ones(len(self), np.int64) if self.rows is None else self.rows

    def take(self, entries: Array) -> "Weights":
        return Weights(self.values[entries], None if self.rows is None else self.rows[entries])

    def look_up(self, entries: Array) -> "Weights":
        """Like `take`, but the entry -1 is one that has no weight, and gets 1."""
        rows = None if self.rows is None else np.append(self.rows, 1)[entries]
        return Weights(np.append(self.values, 1)[entries], rows)

    def copied(self, mask: Array) -> tuple[Array, "Weights"]:
        """Turn each masked entry of weight w into w of weight 1. Also gives each source."""
        if (count := int(self.values[mask].sum())) > MOST_SINGLETONS:
            raise InputError(
                f"With these weights there would be {count:,} singletons, and the limit is "
                f'{MOST_SINGLETONS:,}. Scale the weights down, or "drop" those rows.',
                code="too_many_singletons",
            )
        copies = np.where(mask, self.values, 1)
        source = np.repeat(np.arange(len(copies)), copies)
        copy_number = np.arange(len(source)) - (np.cumsum(copies) - copies)[source]
        rows = np.ones(len(source), np.int64) if self.rows is None else self.rows[source]
        is_copy = mask[source]
        values = np.where(is_copy, 1, self.values[source])
        return source, Weights(values, np.where(is_copy, copy_number < rows, rows))


def count_rows(weights: Weights | None, entries: Array | int) -> int:
    """The number of rows that entries stand for. `entries` is a mask, or the number of all."""
    if weights is None or weights.rows is None:
        return entries if isinstance(entries, int) else int(np.count_nonzero(entries))
    return int((weights.rows if isinstance(entries, int) else weights.rows[entries]).sum())


def check_weights(weights: Any) -> Weights | None:
    if weights is None:
        return None
    if isinstance(weights, Weights):
        rows = None if weights.rows is None else np.asarray(weights.rows, np.int64)
        return Weights(check_amounts(weights.values, "weights"), rows)
    return Weights(check_amounts(weights, "weights"))


def check_amounts(amounts: Any, role: str) -> Array:
    """One finite amount, 0 or more, for each row: int64 if all are whole, else float64."""
    values = as_numbers(in_memory(amounts, role), role)
    if values.dtype.kind == "f":
        values = values.astype(np.float64, copy=False)
    if values.ndim != 1:
        raise InputError(f"{role} must hold one number for each row, not shape {values.shape}.")
    with np.errstate(over="ignore", invalid="ignore"):
        total = values.sum(dtype=np.float64)
    if not np.isfinite(total) or values.min(initial=0) < 0:
        bad = np.flatnonzero(~np.isfinite(values) | (values < 0))
        cause = (
            f"the one at position {bad[0]} is {values[bad[0]]}" if len(bad) else "their sum is not"
        )
        raise InputError(f"{role} must be finite and not negative, but {cause}.")
    if total < 2**62 and (values.dtype.kind != "f" or (values == np.rint(values)).all()):
        return values.astype(np.int64, copy=False)
    return values.astype(np.float64, copy=False)
