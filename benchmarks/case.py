"""One row of the benchmark."""

from collections.abc import Callable
from dataclasses import dataclass, field


class Unavailable(Exception):
    """A row's data or peer cannot be had here. The message says why."""


@dataclass
class Case:
    """`make(rows)` gives the arguments of `ours` and `peer`. `agree` is None if values differ."""

    name: str
    rows: int
    make: Callable
    ours: Callable
    peer: Callable
    peer_name: str = "scikit-learn"
    others: dict = field(default_factory=dict)
    agree: float | None = 1e-7
    peer_compiles: bool = False  # so its first call is not timed either
    pairs: bool = False  # whether the plain method is bound by arithmetic, not by reading
