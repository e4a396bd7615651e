"""Measures that ask how much a row's cluster tells about its class.

U is the reference and V the prediction.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.measures.labels.contingency import Contingency, tabulate
from clustergauge.measures.labels.entropies import (
    class_entropy,
    class_given_cluster,
    cluster_entropy,
    cluster_given_class,
    expected_class_given_cluster,
    expected_cluster_given_class,
    expected_information,
    mutual_information,
)
from clustergauge.measures.labels.kind import LABELINGS, external, two_labelings
from clustergauge.measures.labels.sums import sqrt
from clustergauge.measures.options import Average, Base, NotNegative
from clustergauge.measures.registry import UNBOUNDED
from clustergauge.messages import Option

_CONCENTRATIONS = 1e-4, 1e4


@wraps(two_labelings)
def _one_or_two_labelings(truth: Any, pred: Any = None, **options: Any) -> Task:
    if pred is not None or isinstance(truth, Contingency):
        return two_labelings(truth, pred, **options)
    truth = list(truth) if isinstance(truth, Iterator) else truth
    task = two_labelings(truth, truth, **options)
    cells = tabulate(task)._as_rows()  # only its second side has the noise dealt with
    task.summaries[LABELINGS] = Contingency._of(replace(cells, truth=cells.labels), task.threads)
    return task


@external(bounds=UNBOUNDED, better=None, read=_one_or_two_labelings)
def entropy(table: Contingency, *, base: Base = math.e) -> float:
    """Entropy H(U): how hard it is to guess a row's label.

        H(U) = Σᵢ (aᵢ / n) log(n / aᵢ)

    Label i has aᵢ of the n rows. It is 0 for one cluster and log n for all singletons. Give it one
    labeling; given two, as in `compare`, it describes the reference. Shannon (1948).

    Args:
        base: The base of logarithms: 2 gives bits, and the default gives nats.

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.entropy([0, 0, 1, 1, 2, 2], base=2), 4)
        1.585
    """
    return class_entropy(table) / math.log(base)


@external(bounds=UNBOUNDED, better="lower", linear=True, favours="more")
def conditional_entropy(table: Contingency, *, base: Base = math.e) -> float:
    """Conditional entropy H(U|V): how hard it is to guess a row's class, given its cluster.

        H(U|V) = Σᵢⱼ (nᵢⱼ / n) log(bⱼ / nᵢⱼ)

    Cluster j has bⱼ of the n rows, and nᵢⱼ of them are of class i. It is 0 when each cluster holds
    one class. Rosenberg and Hirschberg (2007).

    Args:
        base: The base of logarithms: 2 gives bits, and the default gives nats.

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.conditional_entropy([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.231
    """
    return class_given_cluster(table) / math.log(base)


@external(bounds=UNBOUNDED, symmetric=True, linear=True, inflated=True, favours="more")
def mi(table: Contingency, *, base: Base = math.e) -> float:
    """Mutual information: how much a row's cluster tells about its class.

        MI = Σᵢⱼ (nᵢⱼ / n) log(n nᵢⱼ / (aᵢ bⱼ))

    Class i has aᵢ of the n rows, cluster j has bⱼ, and they share nᵢⱼ. It is at most the smaller of
    the two entropies, and grows with the number of clusters even for random labels. To compare
    clusterings, use `ami`. Vinh, Epps and Bailey (2010).

    Args:
        base: The base of logarithms: 2 gives bits, and the default gives nats.

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.mi([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.4621
    """
    return mutual_information(table) / math.log(base)


@external(bounds=UNBOUNDED, better=None, symmetric=True, weights="whole")
def expected_mi(table: Contingency, *, base: Base = math.e) -> float:
    """Expected mutual information: the mean of `mi` over all shuffles of the labels.

        E[MI] = Σᵢⱼ Σₓ P(nᵢⱼ = x) (x / n) log(n x / (aᵢ bⱼ))

    Class i has aᵢ of the n rows and cluster j has bⱼ, so their overlap nᵢⱼ is hypergeometric. It is
    computed exactly, not sampled. Vinh, Epps and Bailey (2010).

    Args:
        base: The base of logarithms: 2 gives bits, and the default gives nats.

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.expected_mi([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.2773
    """
    return expected_information(table) / math.log(base)


@external(symmetric=True, linear=True, inflated=True, rewards_singletons=True)
def nmi(table: Contingency, *, average: Average = "arithmetic") -> float:
    """Normalised mutual information: `mi` over an average of the two entropies.

        MI / average(H(U), H(V))

    U is the reference and V the prediction. It is not adjusted for chance: many small clusters
    score high even when random. The textbook NMI has `average="geometric"`. Strehl and
    Ghosh (2002).

    Args:
        average: Of the two entropies: "arithmetic", "geometric", "max" or "min".

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.nmi([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.5158
    """
    low, high = sorted((class_entropy(table), cluster_entropy(table)))
    means = {
        "arithmetic": (low + high) / 2,
        "geometric": sqrt(low) * sqrt(high),
        "min": low,
        "max": high,
    }
    return mutual_information(table) / means[average] if means[average] else 0.0


@external(
    bounds=(-math.inf, 1.0),
    symmetric=True,
    adjusted=True,
    weights="whole",
    linear=True,
    scale="1 is the most and 0 is chance",
)
def ami(table: Contingency, *, average: Average = "arithmetic") -> float:
    """Adjusted mutual information: shared information, beyond what chance gives.

        (MI - E[MI]) / (average(H(U), H(V)) - E[MI])

    U is the reference and V the prediction. 1 means identical partitions; unrelated ones score
    about 0. Small clusters count for more than in `ari`. The textbook AMI has `average="max"`.
    Vinh, Epps and Bailey (2010).

    Args:
        average: Of the two entropies: "arithmetic", "geometric", "max" or "min".

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.ami([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.2988
    """
    low, high = sorted((class_entropy(table), cluster_entropy(table)))
    if not low and average in ("min", "geometric"):
        return 0.0
    if average == "min" and table.total in table.shape:
        raise UndefinedMeasureError(
            "ami is 0/0 when one labeling is all singletons, with ", Option("average", "min"), "."
        )
    # With H the smaller entropy, MI = H - its conditional entropy, so H drops out of MI - E[MI].
    lesser, greater = class_given_cluster(table), cluster_given_class(table)
    if greater < lesser:
        lesser, greater, by_chance = greater, lesser, expected_cluster_given_class(table)
    else:
        by_chance = expected_class_given_cluster(table)
    shares = {"min": 0.0, "arithmetic": 0.5, "max": 1.0}
    share = shares[average] if average in shares else 1 / (1 + sqrt(high / low))
    mean_above_low = share * (greater - lesser)
    return (by_chance - lesser) / (by_chance + mean_above_low)


@external(linear=True, favours="more")
def homogeneity(table: Contingency) -> float:
    """Homogeneity: how nearly each cluster holds a single class.

        1 - H(U|V) / H(U)

    U is the reference and V the prediction. Splitting clusters never lowers it. Rosenberg and
    Hirschberg (2007).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.homogeneity([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.6667
    """
    return mutual_information(table) / whole if (whole := class_entropy(table)) else 1.0


@external(linear=True, favours="fewer")
def completeness(table: Contingency) -> float:
    """Completeness: how nearly each class lies in a single cluster.

        1 - H(V|U) / H(V)

    U is the reference and V the prediction. One big cluster scores 1. Rosenberg and
    Hirschberg (2007).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.completeness([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.4206
    """
    return mutual_information(table) / whole if (whole := cluster_entropy(table)) else 1.0


@external(symmetric=True, linear=True, inflated=True, rewards_singletons=True)
def v_measure(table: Contingency, *, beta: NotNegative = 1.0) -> float:
    """V-measure: the harmonic mean of homogeneity and completeness.

        (1 + β) h c / (β h + c)

    h is `homogeneity` and c is `completeness`. At `beta=1` it is symmetric, and equals `nmi` with
    the arithmetic average. Rosenberg and Hirschberg (2007).

    Args:
        beta: Above 1 favours completeness, and below 1 homogeneity.

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.v_measure([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.5158
    """
    both = class_entropy(table) + beta * cluster_entropy(table)
    return (1 + beta) * mutual_information(table) / both if both else 0.0


@external(bounds=UNBOUNDED, better="lower", symmetric=True, linear=True)
def vi(table: Contingency, *, base: Base = math.e) -> float:
    """Variation of information: what is lost and gained in going from classes to clusters.

        H(U|V) + H(V|U)

    U is the reference and V the prediction. It is a true distance between partitions, from 0 for
    identical ones up to log n. Meilă (2007).

    Args:
        base: The base of logarithms: 2 gives bits, and the default gives nats.

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.vi([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.8676
    """
    return (class_given_cluster(table) + cluster_given_class(table)) / math.log(base)


@external(better="lower", symmetric=True, rewards_singletons=True)
def normalized_vi(table: Contingency) -> float:
    """Normalised variation of information: `vi` over the joint entropy H(U,V).

        (H(U|V) + H(V|U)) / H(U,V)

    U is the reference and V the prediction. It is still a true distance: 0 for identical
    partitions, and 1 for independent ones. Vinh, Epps and Bailey (2010).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.normalized_vi([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.6525
    """
    distance = class_given_cluster(table) + cluster_given_class(table)
    joint = distance + mutual_information(table)
    return distance / joint if joint else 0.0


@external(family="reduced", bounds=(-math.inf, 1.0), weights="whole", by_convention=False)
def reduced_mi(table: Contingency) -> float:
    """Reduced mutual information: NMI without its reward for too many clusters.

        (L(one cluster) - L(prediction)) / (L(one cluster) - L(reference))

    L is the length of a message that gives each row's class to someone who knows its cluster,
    counting what it takes to describe the table, in the best Dirichlet-multinomial code with a
    concentration from 1e-4 to 1e4. Labels that help less than they cost score below 0. It is
    undefined if the reference is one class or all singletons. Jerdee, Kirkley and Newman (2024).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.reduced_mi([0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 0, 1, 1, 2, 2]), 4)
        0.8333
    """
    classes, q = table.class_sizes, table.shape[0]
    if q in (1, table.total):
        what = "one class" if q == 1 else "all singletons"
        raise UndefinedMeasureError(f"reduced_mi is undefined when the reference is {what}.")
    unaided = _code_length(np.array([table.total]), classes, q)
    saved = unaided - _code_length(table.cluster_sizes, table._cells.counts, q)
    return saved / (unaided - _code_length(classes, classes, q))


def _code_length(cluster_sizes: Array, cells: Array, q: int) -> float:
    """The least over all concentrations, on ever finer grids, as there can be several minima."""
    sizes, counts = (np.unique(each, return_counts=True) for each in (cluster_sizes, cells))
    low, high = _CONCENTRATIONS
    for points in 81, 41, 41, 41, 41, 41:
        alphas = np.geomspace(low, high, points)
        lengths = _log_rising(q * alphas, *sizes) - _log_rising(alphas, *counts)
        best = int(lengths.argmin())
        low, high = alphas[max(best - 1, 0)], alphas[min(best + 1, points - 1)]
    return float(lengths[best])


def _log_rising(starts: Array, counts: Array, repeats: Array) -> Array:
    """For each start x, the sum of log Γ(x + count) / Γ(x)."""
    from scipy.special import gammaln

    x, end = starts[:, None], starts[:, None] + counts
    # For a large x the two logs nearly cancel, so Stirling's series takes their difference.
    series = (x - 0.5) * np.log1p(counts / x) + counts * (np.log(end) - 1)
    series += _stirling_rest(end) - _stirling_rest(x)
    sums: Array = (np.where(x > 30, series, gammaln(end) - gammaln(x)) * repeats).sum(axis=1)
    return sums


def _stirling_rest(x: Array) -> Array:
    return np.divide(np.polyval([-1 / 1680, 1 / 1260, -1 / 360, 1 / 12], x**-2), x)
