"""The sums that external measures are made of, after each step of a sequence of merges.

Every function gives an array whose entry i is the value after i steps. Entropies add up terms of
one sign, from the end at which they are 0, so that small values keep their digits.
"""

from collections.abc import Callable
from itertools import permutations
from typing import Any

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.merging.dendrogram import NEVER, running_sum
from clustergauge.measures import entities, entropies, per_row
from clustergauge.measures.registry import shared
from clustergauge.summaries.entity_sample import Terms
from clustergauge.summaries.merges import Merges, SampledMerges


@shared
def pair_counts(merges: Merges) -> tuple[Array, Array, int, int]:
    """The exact numbers of pairs in one cell, in one cluster, in one class, and in all."""
    weights, classes = merges.exact(merges.weights), merges.exact(merges.class_sizes)
    n = merges.total
    copies = (int(weights.dot(weights)) - n) // 2
    return (
        running_sum(copies, merges.true_pairs),
        running_sum(copies, merges.joined_pairs),
        (int(classes.dot(classes)) - n) // 2,
        n * (n - 1) // 2,
    )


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
    entities.exact_clusters: _exact_clusters,
    per_row._precision: lambda merges: _shares_of_cluster(merges, _evenly(merges)),
    per_row._recall: lambda merges: _shares_of_class(merges, _evenly(merges)),
}
