"""Measures that ask, of each pair of rows, whether both labelings keep it together.

Pair counts are Python integers, since their products pass 2**63 near 100,000 rows. Dividing
two such integers rounds only once.
"""

import math

from clustergauge.errors import UndefinedMeasureError
from clustergauge.measures.labels.contingency import Contingency, PairCounts
from clustergauge.measures.labels.kind import external
from clustergauge.measures.labels.sums import sqrt


@external(symmetric=True, weights="whole", linear=True, inflated=True, rewards_singletons=True)
def rand(table: Contingency) -> float:
    """Rand index: the share of pairs that both labelings keep together, or both keep apart.

        (TP + TN) / (TP + FP + FN + TN)

    TP pairs are together in both labelings, FP only in the prediction, FN only in the reference,
    and TN in neither. With many clusters nearly all pairs are apart in both, so even random labels
    score close to 1. `ari` corrects for that. Rand (1971).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.rand([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.6667
    """
    pairs = table.pairs
    return (pairs.tp + pairs.tn) / pairs.total


@external(
    bounds=(-0.5, 1.0),
    symmetric=True,
    adjusted=True,
    weights="whole",
    linear=True,
    scale="1 is identical and 0 is chance",
)
def ari(table: Contingency) -> float:
    """Adjusted Rand index: agreement on pairs, beyond what chance gives.

        (TP - E[TP]) / ((A + B) / 2 - E[TP]),  where E[TP] = A B / N

    Of all N pairs, A share a class, B share a cluster, and TP share both. 1 means identical
    partitions; unrelated ones score about 0, whatever their number of clusters. Large clusters
    dominate it: if small ones matter as much, see `ami`. Hubert and Arabie (1985).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.ari([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.2424
    """
    pairs = table.pairs
    # Each of the three is multiplied by twice the number of pairs, to keep it whole.
    observed = 2 * pairs.tp * pairs.total
    chance = 2 * pairs.same_class * pairs.same_cluster
    best = (pairs.same_class + pairs.same_cluster) * pairs.total
    return (observed - chance) / (best - chance)


@external(weights="whole", linear=True, rewards_singletons=True)
def pair_precision(table: Contingency) -> float:
    """Pair precision: of the pairs that the prediction joins, the share that belong together.

        TP / (TP + FP)

    TP pairs are together in both labelings, and FP only in the prediction. Wrong merges lower it.
    It is undefined when the prediction joins no pair. Manning, Raghavan and Schütze (2008).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.pair_precision([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.6667
    """
    if not table.pairs.same_cluster:
        raise UndefinedMeasureError("pair_precision is undefined: the prediction joins no rows.")
    return table.pairs.tp / table.pairs.same_cluster


@external(weights="whole", linear=True, favours="fewer")
def pair_recall(table: Contingency) -> float:
    """Pair recall: of the pairs that belong together, the share that the prediction joins.

        TP / (TP + FN)

    TP pairs are together in both labelings, and FN only in the reference. Wrong splits lower it. It
    is undefined when the reference joins no pair. Manning, Raghavan and Schütze (2008).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.pair_recall([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.3333
    """
    if not table.pairs.same_class:
        raise UndefinedMeasureError("pair_recall is undefined: the reference joins no rows.")
    return table.pairs.tp / table.pairs.same_class


@external(symmetric=True, weights="whole", linear=True, inflated=True)
def fmi(table: Contingency) -> float:
    """Fowlkes-Mallows index: the geometric mean of pair precision and pair recall.

        TP / √((TP + FP) (TP + FN))

    TP pairs are together in both labelings, FP only in the prediction, FN only in the reference. It
    is 0 when no pair is together in both. Random labels with few clusters score well above 0.
    Fowlkes and Mallows (1983).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.fmi([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.4714
    """
    pairs = table.pairs
    product = pairs.same_class * pairs.same_cluster
    return pairs.tp / sqrt(product) if product else 0.0


@external(symmetric=True, weights="whole", linear=True)
def pair_f1(table: Contingency) -> float:
    """Pair F1: the harmonic mean of pair precision and pair recall.

        2 TP / (2 TP + FP + FN)

    TP pairs are together in both labelings, FP only in the prediction, FN only in the reference. It
    is the Dice coefficient of the two sets of joined pairs, and so 0 when no pair is together in
    both. Manning, Raghavan and Schütze (2008).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.pair_f1([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.4444
    """
    pairs = table.pairs
    return 2 * pairs.tp / (pairs.same_class + pairs.same_cluster)


@external(symmetric=True, weights="whole")
def pair_jaccard(table: Contingency) -> float:
    """Pair Jaccard index: of the pairs that either labeling joins, the share that both join.

        TP / (TP + FP + FN)

    TP pairs are together in both labelings, FP only in the prediction, FN only in the reference. It
    ranks clusterings as `pair_f1` does. Gösgens, Tikhonov and Prokhorenkova (2021).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.pair_jaccard([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.2857
    """
    pairs = table.pairs
    return pairs.tp / (pairs.tp + pairs.fp + pairs.fn)


@external(bounds=(-1.0, 1.0), symmetric=True, adjusted=True, weights="whole", linear=True)
def pair_correlation(table: Contingency) -> float:
    """Pair correlation: Pearson's correlation, over pairs, of "same class" and "same cluster".

        (N TP - A B) / √(A B (N - A) (N - B))

    Of all N pairs, A share a class, B share a cluster, and TP share both. It is also known as phi,
    or Hubert's normalised Γ. It is undefined when a labeling joins every pair or none. Gösgens,
    Tikhonov and Prokhorenkova (2021).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.pair_correlation([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.2722
    """
    pairs = table.pairs
    spread = pairs.same_class * pairs.same_cluster * (pairs.tn + pairs.fp) * (pairs.tn + pairs.fn)
    if not spread:
        raise UndefinedMeasureError(
            "pair_correlation is undefined: one labeling joins every pair of rows, or none."
        )
    return _beyond_chance(pairs) / sqrt(spread)


@external(bounds=(-1.0, 1.0), symmetric=True, adjusted=True, weights="whole", linear=True)
def adjusted_fmi(table: Contingency) -> float:
    """Adjusted Fowlkes-Mallows index: `fmi`, beyond what chance gives.

        (FMI - E[FMI]) / (1 - E[FMI]),  where E[FMI] = √(A B) / N

    Of all N pairs, A share a class and B a cluster. The mean is over shuffles of the labels, as
    Hubert and Arabie (1985) adjust the Rand index. It is undefined when a labeling joins no pair.

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.adjusted_fmi([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.2629
    """
    pairs = table.pairs
    product = pairs.same_class * pairs.same_cluster
    if not product:
        raise UndefinedMeasureError("adjusted_fmi is undefined: one labeling joins no rows.")
    # 1 - E[FMI] cancels for a giant cluster, so multiply through by 1 + E[FMI].
    expected = sqrt(product) / pairs.total
    return _beyond_chance(pairs) / (pairs.total**2 - product) * (1 + expected) / expected


@external(bounds=(-math.inf, 1.0), adjusted=True, weights="whole", linear=True)
def adjusted_wallace(table: Contingency) -> float:
    """Adjusted Wallace coefficient: `pair_recall`, beyond what chance gives.

        (TP / A - B / N) / (1 - B / N)

    Of all N pairs, A share a class, B share a cluster, and TP share both. This is the direction
    from reference to prediction: how surely two rows of one class share a cluster. Swap the
    arguments for the other, which adjusts `pair_precision`; `ari` is the harmonic mean of the two.
    Severiano, Pinto, Ramirez and Carriço (2011).

    Examples:
        >>> import clustergauge as cg
        >>> round(cg.adjusted_wallace([0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]), 4)
        0.1667
    """
    pairs = table.pairs
    best = pairs.same_class * (pairs.total - pairs.same_cluster)
    if not best:
        raise UndefinedMeasureError(
            "adjusted_wallace is undefined: the reference joins no rows, or the prediction all."
        )
    return _beyond_chance(pairs) / best


def _beyond_chance(pairs: PairCounts) -> int:
    """TP - E[TP], multiplied by the number of pairs to keep it whole."""
    return pairs.tp * pairs.total - pairs.same_class * pairs.same_cluster
