"""Estimates from a sample of entities, from their definitions, a row at a time."""

from collections import defaultdict


def _groups(labels):
    members = defaultdict(set)
    for row, label in enumerate(labels):
        members[label].add(row)
    return members


def sampled_scores(truth, pred, scheme):
    """`truth` is None outside the sampled entities."""
    classes, clusters = _groups(truth), _groups(pred)
    mates = [(classes[t], clusters[p]) for t, p in zip(truth, pred, strict=True) if t is not None]

    def total(value):
        return sum(value(c, k) / (len(c) if scheme == "by_size" else 1) for c, k in mates)

    right, rows = total(lambda c, k: len(c & k) - 1), total(lambda c, k: 1)
    joined, belonging = total(lambda c, k: len(k) - 1), total(lambda c, k: len(c) - 1)
    precision = total(lambda c, k: len(c & k) / len(k)) / rows
    recall = total(lambda c, k: len(c & k) / len(c)) / rows
    return {
        "pair_f1": 2 * right / (joined + belonging),
        "pair_precision": right / joined,
        "pair_recall": right / belonging,
        "bcubed_f1": 2 * precision * recall / (precision + recall),
        "bcubed_precision": precision,
        "bcubed_recall": recall,
    }
