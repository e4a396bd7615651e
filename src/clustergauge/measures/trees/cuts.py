"""Scores every cut at once: a measure's own formula runs on the running sums of the merges."""

from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.kernels.merging.dendrogram import NEVER, running_sum
from clustergauge.kernels.pool import spans
from clustergauge.measures.labels import entropies, per_row
from clustergauge.measures.labels.contingency import PairCounts
from clustergauge.measures.labels.sums import NotASum
from clustergauge.measures.registry import Measure, Options, shared, within_bounds
from clustergauge.measures.sampled.summary import Terms
from clustergauge.measures.trees.summary import Merges, SampledMerges

_CUTS_AT_A_TIME = 1 << 15  # a formula's temporary arrays then stay in the cache

# The sums that external measures are made of, after each step of a sequence of merges.
#
# Every function gives an array whose entry i is the value after i steps. Entropies add up terms of
# one sign, from the end at which they are 0, so that small values keep their digits.


def identical(merges: Merges) -> Array:
    """Whether the clusters are the classes."""
    same = np.zeros(len(merges.classes), bool)
    steps = len(merges.classes) - len(merges.class_sizes)
    same[steps] = merges.meetings.step.max(initial=-1) < steps
    return same


def _exact_clusters(merges: Merges) -> Array:
    """The number of clusters that equal a class.

    A class is a cluster from the step that completes it to the step that adds another row.
    """
    order, gaps = merges.by_class
    starts = np.flatnonzero(np.append(True, gaps == NEVER))
    ends = np.append(starts[1:], len(order)) - 1
    first, last = order[starts], order[ends]
    completed = np.maximum.reduceat(np.append(-1, np.where(gaps == NEVER, -1, gaps)), starts)
    borders = np.concatenate([[len(gaps)], merges.steps, [len(gaps)]])
    spoiled = np.minimum(borders[first], borders[last + 1])
    is_ever = (last - first == ends - starts) & (completed < spoiled)
    gained, lost = (
        np.bincount(steps[is_ever] + 1, minlength=len(order) + 1) for steps in (completed, spoiled)
    )
    return np.cumsum(gained - lost)[:-1]


@shared
def sampled_sums(merges: SampledMerges) -> Terms:
    """What the estimates from a sample of entities are ratios of."""
    factors, classes = merges.factors, merges.class_sizes
    _, class_of, left, right = merges.meetings
    rows = factors[merges.classes] * merges.weights
    (s, t), (a, b) = merges.sides(rows), merges.sizes
    copies = (rows * (merges.weights - 1)).sum()
    return Terms(
        true_pairs=running_sum(copies, merges.by_step(2 * factors[class_of] * left * right)),
        cluster_pairs=running_sum(copies, s * b + t * a),
        class_pairs=np.full(len(rows), (factors * classes * (classes - 1)).sum()),
        precision=_shares_of_cluster(merges, factors),
        recall=_shares_of_class(merges, factors),
        rows=np.full(len(rows), rows.sum()),
    )


def _shares_of_cluster(merges: Merges, by_class: Array) -> Array:
    """Σ count² / the size of its cluster, over cells, with a factor for each class."""
    _, class_of, left, right = merges.meetings
    gains = merges.by_step(2 * by_class[class_of] * left * right)
    alone = by_class[merges.classes] * merges.weights
    (s, t), (a, b) = merges.sides(alone * merges.weights, gains), merges.sizes
    return running_sum(alone.sum(), (gains - s * (b / a) - t * (a / b)) / (a + b))


def _shares_of_class(merges: Merges, by_class: Array) -> Array:
    """Σ count² / the size of its class, over cells, with a factor for each class."""
    _, class_of, left, right = merges.meetings
    factors = by_class / merges.class_sizes
    alone = factors[merges.classes] * merges.weights * merges.weights
    return running_sum(alone.sum(), merges.by_step(2 * factors[class_of] * left * right))


def _evenly(merges: Merges) -> Array:
    return np.full(len(merges.class_sizes), 1 / merges.total)


def _mixing(left: Array, right: Array) -> Array:
    """The entropy that is lost when two parts become one, times the total weight."""
    lost: Array = left * np.log1p(right / left) + right * np.log1p(left / right)
    return lost


@shared
def _information_lost(merges: Merges) -> Array:
    """At each step, Σ log(a row's class's share of its cluster before / after), over the total.

    That is the clusters' `_mixing` less the cells', but the difference could cancel.
    """
    step, _, *parts = merges.meetings
    lost = np.zeros(len(merges.steps))
    for (a, b), (x, y) in zip(permutations(merges.sizes), permutations(parts), strict=True):
        lost += (a - merges.by_step(x)) * np.log1p(b / a)  # the classes that the other side lacks
        a, b = a[step], b[step]
        logs = np.log(x / a * ((a + b) / (x + y)))
        excess = ((b - y) * (x / a) - y * ((a - x) / a)) / (x + y)
        lost += merges.by_step(x * np.log1p(excess, out=logs, where=np.abs(excess) < 0.5))
    lost /= merges.total
    return lost.clip(0)


def _cluster_entropy(merges: Merges) -> Array:
    return _remaining(_mixing(*merges.sizes) / merges.total)


def _cluster_given_class(merges: Merges) -> Array:
    _, _, left, right = merges.meetings
    return _remaining(merges.by_step(_mixing(left, right)) / merges.total)


def _remaining(steps: Array) -> Array:
    return running_sum(0.0, steps[::-1])[::-1]


@shared
def _class_entropy(merges: Merges) -> Array:
    sizes = merges.class_sizes
    entropy = (sizes * np.log1p((sizes.sum() - sizes) / sizes)).sum() / merges.total
    return np.full(len(merges.classes), entropy)


def _mutual_information(merges: Merges) -> Array:
    information, lost = _remaining(_information_lost(merges)), _class_given_cluster(merges)
    return np.where(lost < information, _class_entropy(merges) - lost, information)


@shared
def _class_given_cluster(merges: Merges) -> Array:
    return running_sum(0.0, _information_lost(merges))


# Each function of a table that formulas read, and its values along a sequence of merges.
RUNNING: dict[Any, Callable[[Merges], Array]] = {
    entropies.class_entropy: _class_entropy,
    entropies.cluster_entropy: _cluster_entropy,
    entropies.cluster_given_class: _cluster_given_class,
    entropies.class_given_cluster: _class_given_cluster,
    entropies.mutual_information: _mutual_information,
    per_row.exact_clusters: _exact_clusters,
    per_row._precision: lambda merges: _shares_of_cluster(merges, _evenly(merges)),
    per_row._recall: lambda merges: _shares_of_class(merges, _evenly(merges)),
}


class _Fork(Exception):
    """A formula came to a branch that its cuts take differently."""


class _ByCut(np.ndarray[Any, Any]):
    """A number for each cut. Used as a condition, it raises `_Fork` unless all cuts agree."""

    def __bool__(self) -> bool:
        truths = np.asarray(self, bool)
        if truths.any() and not truths.all():
            raise _Fork(truths)
        return bool(truths[0])


class _CutTables:
    """Stands in for the tables of several cuts, each given by the steps that lead to it."""

    def __init__(self, merges: Merges, steps: Array) -> None:
        self._merges, self._steps = merges, steps
        self.total = merges.total

    def running(self, compute: Callable[[Merges], Array]) -> Any:
        if compute not in self._merges._shared:
            self._merges._shared[compute] = compute(self._merges)
        return self._merges._shared[compute][self._steps].view(_ByCut)

    def sum_of(self, value: Any, terms: Mapping[Any, float]) -> Any:
        if value not in RUNNING:
            raise NotASum
        return self.running(RUNNING[value])

    @property
    def shape(self) -> tuple[int, Any]:
        clusters = len(self._merges.classes) - self._steps
        return len(self._merges.class_sizes), clusters.view(_ByCut)

    @property
    def _identical(self) -> Any:
        return self.running(identical)

    @cached_property
    def pairs(self) -> PairCounts:
        """As floats, but as Python integers where formulas would cancel.

        That happens where nearly all pairs are together on one side.
        """
        together, joined, same_class, total = self._merges.pair_counts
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
        every = sampled_sums(self._merges)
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
        tables = _CutTables(merges, steps[cuts])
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
