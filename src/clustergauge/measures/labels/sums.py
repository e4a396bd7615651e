"""The sums that external measures are made of, their slopes, and each row's influence.

A formula that reads its table only through `table.pairs` and functions marked `@sum_of` needs no
second form for its interval: it is run again on a table whose sums are perturbed a little.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, NamedTuple

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.measures.labels.contingency import Contingency, PairCounts
from clustergauge.measures.registry import Measure, Options, shared

Number = Callable[[Contingency], float]

_TINY = 1e-40


class CellInfluence(NamedTuple):
    """How much a sum falls when a row is deleted, up to a constant that all rows share.

    All rows of a cell have the same influence, so each array has an entry for each filled cell.
    """

    row: Array | float
    stray: Array | float  # the same, if the row had no other in its cell
    # How much of `row` is owed to one other row: of the same cell, class only, or cluster only.
    cell_mate: Array | float = 0.0
    class_mate: Array | float = 0.0
    cluster_mate: Array | float = 0.0


class Side(NamedTuple):
    """The classes of a table, or its clusters."""

    table: Contingency
    is_truth: bool

    @property
    def sizes(self) -> Array:
        return self.table.class_sizes if self.is_truth else self.table.cluster_sizes

    @property
    def of_cell(self) -> Array:
        return self.table._cells.class_of if self.is_truth else self.table._cells.cluster_of

    def influence(
        self, row: Array, stray: Array, cell_mate: Array | float, mate: Array | float
    ) -> CellInfluence:
        """Where only the rows of one group matter to each other."""
        mates = (mate, 0.0) if self.is_truth else (0.0, mate)
        return CellInfluence(row, stray, cell_mate, *mates)


def margins_of_cells(table: Contingency) -> tuple[Array, Array]:
    """The size of each cell's class, and of its cluster."""
    return table.class_sizes[table._cells.class_of], table.cluster_sizes[table._cells.cluster_of]


def largest_cell(table: Contingency) -> float:
    """The most rows that a cell can hold, in any shuffle."""
    return float(min(table.class_sizes.max(), table.cluster_sizes.max()))


@dataclass(frozen=True, eq=False)
class Sum:
    """How a sum over a table changes when a row is deleted, and when labels are shuffled."""

    influence: Callable[[Contingency], CellInfluence]
    value: Number | None = None  # None if shuffles leave it as it is
    mean: Number | None = None  # over all shuffles, if that has a closed form
    swap: Number = lambda _: 0.0  # the most that it can change when two rows swap clusters
    step: Number = lambda _: 0.0  # about what it gains when two lone rows come to share a cell


def sum_of(terms: Mapping[Sum, float]) -> Callable[[Number], Number]:
    """Marks a function of a table as these sums times these factors, however it is computed."""

    def decorate(compute: Number) -> Number:
        recall = shared(compute)

        @wraps(compute)
        def value(table: Any) -> Any:
            return recall(table) if isinstance(table, Contingency) else table.sum_of(value, terms)

        return value

    return decorate


def share_of_rows(
    influence: Callable[[Contingency], CellInfluence], swap: int, mean: Number | None = None
) -> Callable[[Number], Number]:
    """Marks a mean over rows as a sum of its own. A swap moves it by at most `swap` rows."""

    def decorate(compute: Number) -> Number:
        own = Sum(influence, compute, mean, lambda t: swap / t.total, lambda t: 1 / t.total)
        return sum_of({own: 1})(compute)

    return decorate


def _on_pairs(side: Side) -> CellInfluence:
    mates = (side.sizes - 1.0)[side.of_cell]
    return side.influence(mates, mates, 1.0, 1.0)


SAME_CLASS = Sum(lambda table: _on_pairs(Side(table, True)))
SAME_CLUSTER = Sum(lambda table: _on_pairs(Side(table, False)))
TOGETHER = Sum(
    lambda table: CellInfluence(table._cells.counts - 1.0, 0.0, 1.0),
    value=lambda table: table.pairs.tp,
    mean=lambda table: table.pairs.same_class * table.pairs.same_cluster / table.pairs.total,
    swap=lambda table: 2 * (largest_cell(table) - 1),
    step=lambda _: 1.0,
)


class NotASum(UndefinedMeasureError):
    """A formula read something of its table that is no sum."""


class ComplexStep(complex):
    """A number with an imaginary step. A formula's branches see only its real part."""

    def __bool__(self) -> bool:
        return bool(self.real)

    def __lt__(self, other: complex) -> bool:
        return self.real < other.real

    def __gt__(self, other: complex) -> bool:
        return self.real > other.real

    def __le__(self, other: complex) -> bool:
        return self.real <= other.real

    def __ge__(self, other: complex) -> bool:
        return self.real >= other.real


def _keeping_type(operation: Callable[..., complex]) -> Callable[..., ComplexStep]:
    return lambda *operands: ComplexStep(operation(*operands))


for _name in ("add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "rtruediv", "pow", "neg"):
    setattr(ComplexStep, f"__{_name}__", _keeping_type(getattr(complex, f"__{_name}__")))


def sqrt(value: float) -> float:
    """For formulas: `math.sqrt` takes no `ComplexStep`."""
    return value**0.5  # type: ignore[no-any-return]


class _PerturbedTable:
    """Stands in for a table, with some of its sums perturbed, and notes which are read."""

    def __init__(self, table: Contingency, steps: Mapping[Sum, complex]) -> None:
        self._table, self._steps = table, steps
        self.shape, self.total = table.shape, table.total
        self.read: dict[Sum, None] = {}

    def sum_of(self, value: Number, terms: Mapping[Sum, float]) -> Any:
        self.read |= dict.fromkeys(terms)
        steps = (factor * self._steps.get(each, 0) for each, factor in terms.items())
        return ComplexStep(value(self._table) + sum(steps))

    @property
    def pairs(self) -> PairCounts:
        return PairCounts(
            self.sum_of(lambda table: table.pairs.tp, {TOGETHER: 1}),
            self.sum_of(lambda table: table.pairs.fp, {SAME_CLUSTER: 1, TOGETHER: -1}),
            self.sum_of(lambda table: table.pairs.fn, {SAME_CLASS: 1, TOGETHER: -1}),
            self.sum_of(lambda t: t.pairs.tn, {SAME_CLASS: -1, SAME_CLUSTER: -1, TOGETHER: 1}),
        )

    def __getattr__(self, name: str) -> Any:
        raise NotASum(
            "No sound way is known to find the sampling error of a score that reads single cells."
        )


def perturbed_score(
    measure: Measure, table: Contingency, options: Options, steps: Mapping[Sum, complex]
) -> complex:
    return measure._formula(_PerturbedTable(table, steps), **measure._own(options))


def derivatives(
    measure: Measure, table: Contingency, options: Options, step: Mapping[Sum, float]
) -> tuple[float, float]:
    """The measure's first and second derivative along a small step in its sums.

    The step is imaginary, so the first loses no digits, and no denominator can pass through 0.
    """
    perturbed = perturbed_score(
        measure, table, options, {each: 1j * size for each, size in step.items()}
    )
    change = perturbed - perturbed_score(measure, table, options, {})
    return change.imag, -2 * change.real


def slopes(measure: Measure, table: Contingency, options: Options) -> dict[Sum, float]:
    """The measure's derivative in each of its sums; empty if the score is 0/0."""
    unperturbed = _PerturbedTable(table, {})
    try:
        score = measure._formula(unperturbed, **measure._own(options))
    except NotASum:
        raise
    except (ZeroDivisionError, UndefinedMeasureError):
        return {}
    read: Iterable[Sum] = unperturbed.read if isinstance(score, ComplexStep) else ()
    return {each: derivatives(measure, table, options, {each: _TINY})[0] / _TINY for each in read}
