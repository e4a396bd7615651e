"""Measures of overlapping groups, pair by pair. A side is a list of sets of the rows 0 to n - 1."""

import math
from collections import Counter
from itertools import combinations
from statistics import fmean


def together(groups, i, j):
    return sum(i in group and j in group for group in groups)


def omega(truth, pred, n):
    pairs = list(combinations(range(n), 2))
    first, second = ([together(side, *pair) for pair in pairs] for side in (truth, pred))
    observed = fmean(a == b for a, b in zip(first, second, strict=True))
    tally = Counter(second)
    expected = sum(tally[a] for a in first) / len(pairs) ** 2
    return 1.0 if expected == 1 else (observed - expected) / (1 - expected)


def overlapping_nmi(truth, pred, n, variant="max"):
    everyone = set(range(n))

    def bits(*parts):
        return sum(len(part) / n * math.log2(n / len(part)) for part in parts if part)

    def information(x, y):
        alike, unlike = bits(x & y, everyone - x - y), bits(x - y, y - x)
        apart = bits(x, everyone - x) + bits(y, everyone - y)
        return apart - alike - unlike if alike > unlike - 1e-13 else 0.0

    has_no_entropy = all(group == everyone for group in (*truth, *pred))
    are_same = all(x in pred for x in truth) and all(y in truth for y in pred)
    if has_no_entropy or (are_same and variant == "lfk"):
        return 1.0
    sides = [
        [(max(information(x, y) for y in other), bits(x, everyone - x)) for x in own]
        for own, other in ((truth, pred), (pred, truth))
    ]
    if variant == "lfk":
        return fmean(fmean(told / whole if whole else 0 for told, whole in side) for side in sides)
    told, whole = ([sum(group[i] for group in side) for side in sides] for i in (0, 1))
    return fmean(told) / max(whole)


def best_match_f1(truth, pred, n):
    f1 = [[2 * len(x & y) / (len(x) + len(y)) for y in pred] for x in truth]
    return (fmean(map(max, f1)) + fmean(map(max, zip(*f1, strict=True)))) / 2


def precision_of_row(truth, pred, n, i):
    counts = [(together(truth, i, j), together(pred, i, j)) for j in range(n)]
    shares = [min(a / b, 1) for a, b in counts if b]
    return fmean(shares) if shares else math.nan


def bcubed_precision(truth, pred, n):
    return fmean(precision_of_row(truth, pred, n, i) for i in set().union(*pred))


def bcubed_recall(truth, pred, n):
    return bcubed_precision(pred, truth, n)


def bcubed_f1(truth, pred, n):
    precision, recall = bcubed_precision(truth, pred, n), bcubed_recall(truth, pred, n)
    return 2 * precision * recall / (precision + recall) if precision else 0.0
