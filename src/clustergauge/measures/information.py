"""Measures that ask how much a row's cluster tells about its class.

U is the reference and V the prediction.
"""

import math
from functools import wraps
from typing import Any

from clustergauge.errors import UndefinedMeasureError
from clustergauge.inputs.job import Job
from clustergauge.measures.entropies import (
    class_entropy,
    class_given_cluster,
    cluster_entropy,
    cluster_given_class,
    expected_class_given_cluster,
    expected_cluster_given_class,
    expected_information,
    mutual_information,
)
from clustergauge.measures.options import Average, Base, NotNegative
from clustergauge.measures.registry import UNBOUNDED
from clustergauge.measures.tables.kind import LABELINGS, external, two_labelings
from clustergauge.measures.tables.sums import sqrt
from clustergauge.messages import Option
from clustergauge.summaries.contingency import Contingency
from clustergauge.summaries.tabulation import tabulate_alone


@wraps(two_labelings)
def _one_or_two_labelings(*inputs: Any, **options: Any) -> Job:
    job = two_labelings(*inputs, **options)
    if job.labels is None and not isinstance(job.truth, Contingency):
        job.summaries[LABELINGS] = tabulate_alone(job.truth, job.weights, job.policy, job.threads)
    return job


@external(bounds=UNBOUNDED, better=None, read=_one_or_two_labelings)
def entropy(table: Contingency, *, base: Base = math.e) -> float:
    """Entropy H(U): how hard it is to guess a row's label.

    It is 0 for one cluster and log n for all singletons. Give it one labeling; given two, as
    in `compare`, it describes the reference. `base=2` gives bits.
    """
    return class_entropy(table) / math.log(base)


@external(bounds=UNBOUNDED, better="lower", linear=True)
def conditional_entropy(table: Contingency, *, base: Base = math.e) -> float:
    """Conditional entropy H(U|V): how hard it is to guess a row's class, given its cluster.

    It is 0 when each cluster holds one class.
    """
    return class_given_cluster(table) / math.log(base)


@external(bounds=UNBOUNDED, symmetric=True, linear=True, inflated=True)
def mi(table: Contingency, *, base: Base = math.e) -> float:
    """Mutual information: how much a row's cluster tells about its class.

    It is at most the smaller of the two entropies, and grows with the number of clusters even
    for random labels. To compare clusterings, use `ami`.
    """
    return mutual_information(table) / math.log(base)


@external(bounds=UNBOUNDED, better=None, symmetric=True, weights="whole")
def expected_mi(table: Contingency, *, base: Base = math.e) -> float:
    """Expected mutual information: the mean of `mi` over all shuffles of the labels.

    It is computed exactly, not sampled. Vinh, Epps and Bailey (2010).
    """
    return expected_information(table) / math.log(base)


@external(symmetric=True, linear=True, inflated=True)
def nmi(table: Contingency, *, average: Average = "arithmetic") -> float:
    """Normalised mutual information: `mi` over an average of the two entropies.

    It is not adjusted for chance: many small clusters score high even when random. The
    textbook NMI has `average="geometric"`. Strehl and Ghosh (2002).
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

    1 means identical partitions; unrelated ones score about 0. Small clusters count for more
    than in `ari`. The textbook AMI has `average="max"`. Vinh, Epps and Bailey (2010).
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


@external(linear=True)
def homogeneity(table: Contingency) -> float:
    """Homogeneity: how nearly each cluster holds a single class.

    It is 1 - H(U|V) / H(U), and splitting clusters never lowers it.
    Rosenberg and Hirschberg (2007).
    """
    return mutual_information(table) / whole if (whole := class_entropy(table)) else 1.0


@external(linear=True)
def completeness(table: Contingency) -> float:
    """Completeness: how nearly each class lies in a single cluster.

    It is 1 - H(V|U) / H(V), and one big cluster scores 1. Rosenberg and Hirschberg (2007).
    """
    return mutual_information(table) / whole if (whole := cluster_entropy(table)) else 1.0


@external(symmetric=True, linear=True, inflated=True)
def v_measure(table: Contingency, *, beta: NotNegative = 1.0) -> float:
    """V-measure: the harmonic mean of homogeneity and completeness.

    `beta` above 1 favours completeness. At `beta=1` it is symmetric, and equals `nmi` with the
    arithmetic average. Rosenberg and Hirschberg (2007).
    """
    both = class_entropy(table) + beta * cluster_entropy(table)
    return (1 + beta) * mutual_information(table) / both if both else 0.0


@external(bounds=UNBOUNDED, better="lower", symmetric=True, linear=True)
def vi(table: Contingency, *, base: Base = math.e) -> float:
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
    joint = distance + mutual_information(table)
    return distance / joint if joint else 0.0
