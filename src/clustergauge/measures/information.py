"""Measures that ask how much a row's cluster tells about its class.

U is the reference and V the prediction. Each quantity is a sum of terms that cannot cancel
badly, so it keeps its digits near all singletons and near one giant cluster alike.
"""

import math

import numpy as np

from clustergauge.errors import UndefinedMeasureError
from clustergauge.kernels import Array
from clustergauge.kernels.counting.hypergeometric import expected_deviance, expected_surprisal
from clustergauge.measures.decorators import external
from clustergauge.measures.options import Average
from clustergauge.measures.registry import UNBOUNDED, shared
from clustergauge.summaries.contingency import Contingency


@external(bounds=UNBOUNDED, better=None, needs_pred=False)
def entropy(table: Contingency, *, base: float = math.e) -> float:
    """Entropy H(U): how hard it is to guess a row's label.

    It is 0 for one cluster and log n for all singletons. Give it one labeling; given two, as
    in `compare`, it describes the reference. `base=2` gives bits.
    """
    return class_entropy(table) / math.log(base)


@external(bounds=UNBOUNDED, better="lower")
def conditional_entropy(table: Contingency, *, base: float = math.e) -> float:
    """Conditional entropy H(U|V): how hard it is to guess a row's class, given its cluster.

    It is 0 when each cluster holds one class.
    """
    return class_given_cluster(table) / math.log(base)


@external(bounds=UNBOUNDED, symmetric=True)
def mi(table: Contingency, *, base: float = math.e) -> float:
    """Mutual information: how much a row's cluster tells about its class.

    It is at most the smaller of the two entropies, and grows with the number of clusters even
    for random labels. To compare clusterings, use `ami`.
    """
    return mutual_information(table) / math.log(base)


@external(bounds=UNBOUNDED, better=None, symmetric=True, weights="whole")
def expected_mi(table: Contingency, *, base: float = math.e) -> float:
    """Expected mutual information: the mean of `mi` over all shuffles of the labels.

    It is computed exactly, not sampled. Vinh, Epps and Bailey (2010).
    """
    least_entropy = min(class_entropy(table), cluster_entropy(table))
    if not least_entropy:
        return 0.0
    expected = least_entropy - _expected_remainder(table)
    if expected < 1e-4 * least_entropy:  # that difference has lost digits
        margins = table.class_sizes, table.cluster_sizes
        expected = expected_deviance(*margins, table._threads) / table.total
    return expected / math.log(base)


@external(symmetric=True)
def nmi(table: Contingency, *, average: Average = "arithmetic") -> float:
    """Normalised mutual information: `mi` over an average of the two entropies.

    It is not adjusted for chance: many small clusters score high even when random. The
    textbook NMI has `average="geometric"`. Strehl and Ghosh (2002).
    """
    if 1 in table.shape:
        return 0.0
    return mutual_information(table) / mean_of(
        class_entropy(table), cluster_entropy(table), average
    )


@external(bounds=(-math.inf, 1.0), symmetric=True, adjusted=True, weights="whole")
def ami(table: Contingency, *, average: Average = "arithmetic") -> float:
    """Adjusted mutual information: shared information, beyond what chance gives.

    1 means identical partitions; unrelated ones score about 0. Small clusters count for more
    than in `ari`. The textbook AMI has `average="max"`. Vinh, Epps and Bailey (2010).
    """
    if 1 in table.shape:
        return 0.0
    if average == "min" and table.total in table.shape:
        raise UndefinedMeasureError(
            'ami with average="min" is 0/0 when one labeling is all singletons.'
        )
    # With H the smaller entropy, MI = H - remainder, so H drops out of MI - E[MI] on paper.
    remainder, larger_remainder = sorted((class_given_cluster(table), cluster_given_class(table)))
    by_chance = _expected_remainder(table)
    low, high = sorted((class_entropy(table), cluster_entropy(table)))
    share = {"min": 0, "arithmetic": 0.5, "max": 1, "geometric": 1 / (1 + math.sqrt(high / low))}
    mean_above_low = share[average] * (larger_remainder - remainder)
    return (by_chance - remainder) / (by_chance + mean_above_low)


@external()
def homogeneity(table: Contingency) -> float:
    """Homogeneity: how nearly each cluster holds a single class.

    It is 1 - H(U|V) / H(U), and splitting clusters never lowers it.
    Rosenberg and Hirschberg (2007).
    """
    return _explained(table, class_given_cluster(table), class_entropy(table))


@external()
def completeness(table: Contingency) -> float:
    """Completeness: how nearly each class lies in a single cluster.

    It is 1 - H(V|U) / H(V), and one big cluster scores 1. Rosenberg and Hirschberg (2007).
    """
    return _explained(table, cluster_given_class(table), cluster_entropy(table))


@external(symmetric=True)
def v_measure(table: Contingency, *, beta: float = 1.0) -> float:
    """V-measure: the harmonic mean of homogeneity and completeness.

    `beta` above 1 favours completeness. At `beta=1` it is symmetric, and equals `nmi` with the
    arithmetic average. Rosenberg and Hirschberg (2007).
    """
    h = _explained(table, class_given_cluster(table), class_entropy(table))
    c = _explained(table, cluster_given_class(table), cluster_entropy(table))
    return (1 + beta) * h * c / (beta * h + c) if h and c else 0.0


@external(bounds=UNBOUNDED, better="lower", symmetric=True)
def vi(table: Contingency, *, base: float = math.e) -> float:
    """Variation of information: what is lost and gained in going from classes to clusters.

    It is H(U|V) + H(V|U): a true distance between partitions, from 0 for identical ones up to
    log n. Meilă (2007).
    """
    return (class_given_cluster(table) + cluster_given_class(table)) / math.log(base)


@external(better="lower", symmetric=True)
def normalized_vi(table: Contingency) -> float:
    """Normalised variation of information: `vi` over the joint entropy H(U,V).

    It is still a true distance: 0 for identical partitions, and 1 for independent ones.
    Vinh, Epps and Bailey (2010).
    """
    distance = class_given_cluster(table) + cluster_given_class(table)
    return distance / (distance + mutual_information(table)) if distance else 0.0


def mean_of(first: float, second: float, average: Average) -> float:
    return {
        "arithmetic": (first + second) / 2,
        "geometric": math.sqrt(first) * math.sqrt(second),
        "max": max(first, second),
        "min": min(first, second),
    }[average]


@shared
def class_entropy(table: Contingency) -> float:
    return _surprisal(table.class_sizes, table.total) / table.total


@shared
def cluster_entropy(table: Contingency) -> float:
    return _surprisal(table.cluster_sizes, table.cluster_sizes.sum()) / table.total


@shared
def class_given_cluster(table: Contingency) -> float:
    cells = table._cells
    return _surprisal(cells.counts, table.cluster_sizes[cells.cluster_of]) / table.total


@shared
def cluster_given_class(table: Contingency) -> float:
    cells = table._cells
    return _surprisal(cells.counts, table.class_sizes[cells.class_of]) / table.total


@shared
def mutual_information(table: Contingency) -> float:
    least_entropy = min(class_entropy(table), cluster_entropy(table))
    information = least_entropy - min(class_given_cluster(table), cluster_given_class(table))
    if information >= 1e-4 * least_entropy:
        return information
    # Near independence that difference has lost digits, so sum the definition itself.
    cells, n = table._cells, table.total
    a, b = table.class_sizes[cells.class_of], table.cluster_sizes[cells.cluster_of]
    ratios = cells.counts / a * (n / b)
    logs = np.log(ratios)
    if table._whole:
        products = a * b.astype(float)
        close = (ratios > 0.5) & (np.abs(ratios - 1) * products < 2**62)
        excess = (cells.counts * n - a * b)[close]  # exact, even if both products wrap around
        logs[close] = np.log1p(excess / products[close])
    return max(float((cells.counts * logs).sum()) / n, 0.0)


def _surprisal(parts: Array, wholes: Array | float) -> float:
    """Σ part × log(whole / part), accurate even where a part is nearly the whole."""
    return float((parts * np.log1p((wholes - parts) / parts)).sum())


def _explained(table: Contingency, remainder: float, whole: float) -> float:
    if not remainder or not whole:
        return 1.0
    return min(mutual_information(table) / whole, 1.0)


@shared
def _expected_remainder(table: Contingency) -> float:
    """The mean, over shuffles, of the smaller of the two conditional entropies."""
    coarse, fine = table.class_sizes, table.cluster_sizes
    if class_given_cluster(table) > cluster_given_class(table):
        coarse, fine = fine, coarse
    return expected_surprisal(coarse, fine, table._threads) / table.total
