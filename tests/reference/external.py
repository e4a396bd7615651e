"""Each external measure straight from its definition: slow, in fractions and 50-digit logarithms.

A function takes two lists of labels. It divides by zero where its definition does.
"""

import math
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import combinations
from math import comb

import mpmath
import numpy as np
from scipy.optimize import minimize_scalar

mp = mpmath.mp.clone()
mp.dps = 50


def labels_of(table):
    """Two labelings with this contingency table."""
    return [np.repeat(index, np.ravel(table)).tolist() for index in np.indices(np.shape(table))]


def _real(number):
    return mp.mpf(number.numerator) / number.denominator


def _groups(labels):
    return [{row for row, x in enumerate(labels) if x == name} for name in dict.fromkeys(labels)]


def _mean(values):
    values = list(values)
    return sum(values, Fraction()) / len(values)


# Pairs


def pair_counts(truth, pred):
    """TP, FP, FN and TN."""
    kinds = Counter(
        (truth[i] == truth[j], pred[i] == pred[j]) for i, j in combinations(range(len(truth)), 2)
    )
    return kinds[True, True], kinds[False, True], kinds[True, False], kinds[False, False]


def rand(truth, pred):
    tp, fp, fn, tn = pair_counts(truth, pred)
    return Fraction(tp + tn, tp + fp + fn + tn)


def _expected_tp(tp, fp, fn, tn):
    return Fraction((tp + fn) * (tp + fp), tp + fp + fn + tn)


def ari(truth, pred):
    tp, fp, fn, _ = counts = pair_counts(truth, pred)
    return (tp - _expected_tp(*counts)) / (Fraction(2 * tp + fp + fn, 2) - _expected_tp(*counts))


def pair_precision(truth, pred):
    tp, fp, _, _ = pair_counts(truth, pred)
    return Fraction(tp, tp + fp)


def pair_recall(truth, pred):
    return pair_precision(pred, truth)


def fmi(truth, pred):
    if not pair_counts(truth, pred)[0]:
        return 0
    return mp.sqrt(_real(pair_precision(truth, pred) * pair_recall(truth, pred)))


def pair_f1(truth, pred):
    tp, fp, fn, _ = pair_counts(truth, pred)
    return Fraction(2 * tp, 2 * tp + fp + fn)


def pair_jaccard(truth, pred):
    tp, fp, fn, _ = pair_counts(truth, pred)
    return Fraction(tp, tp + fp + fn)


def pair_correlation(truth, pred):
    tp, fp, fn, tn = pair_counts(truth, pred)
    return (tp * tn - fp * fn) / mp.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))


def adjusted_fmi(truth, pred):
    tp, fp, fn, _ = counts = pair_counts(truth, pred)
    expected = _real(_expected_tp(*counts)) / mp.sqrt((tp + fp) * (tp + fn))
    return (fmi(truth, pred) - expected) / (1 - expected)


def adjusted_wallace(truth, pred):
    tp, fp, fn, tn = pair_counts(truth, pred)
    expected = Fraction(tp + fp, tp + fp + fn + tn)
    return (pair_recall(truth, pred) - expected) / (1 - expected)


# Information


def entropy(truth, pred=None):
    n, sizes = mp.mpf(len(truth)), Counter(Counter(truth).values())
    return -mp.fsum(repeats * size / n * mp.log(size / n) for size, repeats in sizes.items())


def _joint_entropy(truth, pred):
    return entropy(list(zip(truth, pred, strict=True)))


def conditional_entropy(truth, pred):
    return _joint_entropy(truth, pred) - entropy(pred)


def mi(truth, pred):
    return mp.chop(entropy(truth) + entropy(pred) - _joint_entropy(truth, pred), 1e-40)


@cache
def expected_information(n, a, b):
    """The mean of one cell's term in the mutual information, given its margins."""
    return mp.fsum(
        mp.mpf(comb(a, x) * comb(n - a, b - x))
        / comb(n, b)
        * x
        / n
        * mp.log(mp.mpf(n * x) / (a * b))
        for x in range(max(1, a + b - n), min(a, b) + 1)
    )


def expected_mi(truth, pred):
    classes, clusters = (Counter(Counter(labels).values()).items() for labels in (truth, pred))
    n = len(truth)
    return mp.fsum(i * j * expected_information(n, a, b) for a, i in classes for b, j in clusters)


def _mean_entropy(truth, pred, average):
    u, v = entropy(truth), entropy(pred)
    means = {
        "arithmetic": (u + v) / 2,
        "geometric": mp.sqrt(u * v),
        "max": max(u, v),
        "min": min(u, v),
    }
    return means[average]


def nmi(truth, pred, average="arithmetic"):
    if not entropy(truth) or not entropy(pred):
        return 0
    return mi(truth, pred) / _mean_entropy(truth, pred, average)


def ami(truth, pred, average="arithmetic"):
    if not entropy(truth) or not entropy(pred):
        return 0
    chance = expected_mi(truth, pred)
    return (mi(truth, pred) - chance) / mp.chop(_mean_entropy(truth, pred, average) - chance, 1e-40)


def homogeneity(truth, pred):
    return mi(truth, pred) / entropy(truth) if entropy(truth) else 1


def completeness(truth, pred):
    return homogeneity(pred, truth)


def v_measure(truth, pred, beta=1):
    h, c = homogeneity(truth, pred), completeness(truth, pred)
    return (1 + beta) * h * c / (beta * h + c) if h or c else 0


def vi(truth, pred):
    return conditional_entropy(truth, pred) + conditional_entropy(pred, truth)


def normalized_vi(truth, pred):
    joint = _joint_entropy(truth, pred)
    return vi(truth, pred) / joint if joint else 0


# Matching


def _best_matching(truth, pred, gain):
    """Tries every way to give each class an unused cluster, or none."""
    classes, clusters = _groups(truth), _groups(pred)

    @cache
    def best(place, used):
        if place == len(classes):
            return Fraction()
        u = classes[place]
        options = (
            gain(u, v) + best(place + 1, used | {j})
            for j, v in enumerate(clusters)
            if j not in used and u & v
        )
        return max([best(place + 1, used), *options])

    return best(0, frozenset())


def accuracy(truth, pred):
    return _best_matching(truth, pred, lambda u, v: len(u & v)) / len(truth)


def normalized_accuracy(truth, pred):
    k = len(set(truth))
    recall = _best_matching(truth, pred, lambda u, v: Fraction(len(u & v), len(u))) / k
    return (recall - Fraction(1, k)) / (1 - Fraction(1, k))


def pair_sets_index(truth, pred):
    total = _best_matching(truth, pred, lambda u, v: Fraction(len(u & v), max(len(u), len(v))))
    a, b = (sorted(Counter(labels).values(), reverse=True) for labels in (truth, pred))
    expected = sum(Fraction(x * y, len(truth) * max(x, y)) for x, y in zip(a, b, strict=False))
    return max((total - expected) / (max(len(a), len(b)) - expected), 0)


def purity(truth, pred):
    return Fraction(sum(max(len(u & v) for u in _groups(truth)) for v in _groups(pred)), len(pred))


def inverse_purity(truth, pred):
    return purity(pred, truth)


def f_measure(truth, pred):
    return sum(
        Fraction(len(u), len(truth))
        * max(Fraction(2 * len(u & v), len(u) + len(v)) for v in _groups(pred))
        for u in _groups(truth)
    )


def split_join(truth, pred):
    return len(truth) * (2 - purity(truth, pred) - inverse_purity(truth, pred))


def reduced_mi(truth, pred):
    q = len(set(truth))

    def length(clusters):
        """Send each row's class in turn, with odds from the earlier rows of its cluster."""
        rows = list(zip(truth, clusters, strict=True))
        mates, alike = (
            np.array([x[:i].count(v) for i, v in enumerate(x)]) for x in (clusters, rows)
        )

        def at(power):
            return math.fsum(np.log((mates + q * 10**power) / (alike + 10**power)))

        start = min(np.linspace(-4, 4, 33), key=at)
        near = max(start - 0.25, -4), min(start + 0.25, 4)
        return min(at(start), minimize_scalar(at, bounds=near, options={"xatol": 1e-10}).fun)

    if q in (1, len(truth)):
        return math.nan
    unaided = length([0] * len(truth))
    return (unaided - length(list(pred))) / (unaided - length(list(truth)))


# Per row


def _groups_of_rows(truth, pred):
    """The class and the cluster of each row, as sets of rows."""
    classes, clusters = ({row: g for g in _groups(x) for row in g} for x in (truth, pred))
    return [(classes[row], clusters[row]) for row in range(len(truth))]


def bcubed_precision(truth, pred):
    return _mean(Fraction(len(u & v), len(v)) for u, v in _groups_of_rows(truth, pred))


def bcubed_recall(truth, pred):
    return bcubed_precision(pred, truth)


def bcubed_f1(truth, pred):
    return 2 / (1 / bcubed_precision(truth, pred) + 1 / bcubed_recall(truth, pred))


def element_centric(truth, pred):
    """One minus half the L1 distance between even spreads over a row's class and its cluster."""

    def similarity(u, v):
        gaps = (Fraction(row in u, len(u)) - Fraction(row in v, len(v)) for row in u | v)
        return 1 - sum(map(abs, gaps)) / 2

    return _mean(similarity(u, v) for u, v in _groups_of_rows(truth, pred))


# Whole clusters


def cluster_precision(truth, pred):
    classes = list(_groups(truth))
    return _mean(Fraction(cluster in classes) for cluster in _groups(pred))


def cluster_recall(truth, pred):
    return cluster_precision(pred, truth)


def cluster_f1(truth, pred):
    precision, recall = cluster_precision(truth, pred), cluster_recall(truth, pred)
    return precision and 2 * precision * recall / (precision + recall)
