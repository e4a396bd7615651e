"""What every result says of its rows: how many were scored, and what became of the others."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from clustergauge.inputs.selection import add_counts
from clustergauge.results.plain import present

Reported = TypeVar("Reported")


def coverage_of(n: int, left_out: Mapping[str, int], unclustered: int = 0) -> float:
    """The share of all input rows that were scored as members of a cluster."""
    return (n - unclustered) / (n + sum(left_out.values()))


def with_context(
    result: Reported,
    *,
    left_out: Mapping[str, int] | None = None,
    notes: Iterable[str] = (),
    features: Iterable[str] = (),
) -> Reported:
    """A copy of a result that also reports what happened to the rows before they were scored."""
    old: Any = result
    changes = {"left_out": add_counts(left_out or {}, old.left_out), "notes": [*notes, *old.notes]}
    new: Reported = replace(old, **changes, **present(features=list(features)))
    return new
