"""Runs a measure's own formula on many cuts at once, through a table whose sums are arrays."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.kernels.pool import spans
from clustergauge.measures.cuts import running_sums
from clustergauge.measures.registry import Measure, Options, within_bounds
from clustergauge.measures.tables.sums import NotASum
from clustergauge.summaries.contingency import PairCounts
from clustergauge.summaries.entity_sample import Terms
from clustergauge.summaries.merges import Merges, SampledMerges

_CUTS_AT_A_TIME = 1 << 15  # a formula's temporary arrays then stay in the cache


class _Fork(Exception):
    """A formula came to a branch that its cuts take differently."""


class _ByCut(np.ndarray[Any, Any]):
    """A number for each cut. It is true or false if it is so for all of them."""

    def __bool__(self) -> bool:
        truths = np.asarray(self, bool)
        if truths.any() and not truths.all():
            raise _Fork(truths)
        return bool(truths[0])


class Cuts:
    """Stands in for the tables of several cuts, each given by the steps that lead to it."""

    def __init__(self, merges: Merges, steps: Array) -> None:
        self._merges, self._steps = merges, steps
        self.total = merges.total

    def running(self, compute: Callable[[Merges], Array]) -> Any:
        if compute not in self._merges._shared:
            self._merges._shared[compute] = compute(self._merges)
        return self._merges._shared[compute][self._steps].view(_ByCut)

    def sum_of(self, value: Any, terms: Mapping[Any, float]) -> Any:
        if value not in running_sums.RUNNING:
            raise NotASum
        return self.running(running_sums.RUNNING[value])

    @property
    def shape(self) -> tuple[int, Any]:
        clusters = len(self._merges.classes) - self._steps
        return len(self._merges.class_sizes), clusters.view(_ByCut)

    @property
    def _identical(self) -> Any:
        return self.running(running_sums.identical)

    @cached_property
    def pairs(self) -> PairCounts:
        """As floats, but as Python integers where formulas would cancel.

        That happens where nearly all pairs are together on one side.
        """
        together, joined, same_class, total = running_sums.pair_counts(self._merges)
        tp, joined = together[self._steps], joined[self._steps]
        counts = tp, joined - tp, same_class - tp, total - same_class - joined + tp
        is_delicate = (np.maximum(joined, same_class) > 0.999 * total).view(_ByCut)
        kind = object if is_delicate else np.float64
        by_cut: list[Any] = [each.astype(kind).view(_ByCut) for each in counts]
        return PairCounts(*by_cut)

    @cached_property
    def sums(self) -> Terms:
        """As an `EntitySample` has them."""
        assert isinstance(self._merges, SampledMerges)
        every = running_sums.sampled_sums(self._merges)
        return Terms(*(each[self._steps].view(_ByCut) for each in every))

    def __getattr__(self, name: str) -> Any:
        raise NotASum


def score_cuts(
    measure: Measure, merges: Merges, steps: Array, options: Options
) -> tuple[Array, str]:
    """The score after each number of steps, and the reason for any NaN.

    Raises `NotASum` if the formula reads anything that merges do not keep up to date.
    """
    values, reason = np.full(len(steps), np.nan), ""
    if measure.weights == "whole" and not merges._whole:
        return values, f"{measure.name} counts rows, so it is undefined for fractional weights."
    waiting = [np.arange(part.start, part.stop) for part in spans(len(steps), _CUTS_AT_A_TIME)]
    while waiting:
        cuts = waiting.pop()
        tables = Cuts(merges, steps[cuts])
        try:
            agreed = measure._input.convention(measure, tables)
            own = measure._own(options)
            values[cuts] = measure._formula(tables, **own) if agreed is None else agreed
        except _Fork as fork:
            waiting += [cuts[fork.args[0]], cuts[~fork.args[0]]]
        except NotASum:
            raise
        except UndefinedMeasureError as error:
            reason = error._message
        else:
            for extreme in (values[cuts].min(), values[cuts].max()):
                within_bounds(measure, float(extreme))
    return values.clip(*measure.bounds) + 0.0, reason
