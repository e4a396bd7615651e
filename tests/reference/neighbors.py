"""The measures of neighbours and batches, row by row, from a matrix of all distances."""

from collections import Counter

import numpy as np
from scipy.optimize import brentq
from scipy.special import entr, softmax
from scipy.stats import chisquare


def lowest_nearest(distances, count):
    """Ties go to the lower row number."""
    others = np.where(np.eye(len(distances)), np.inf, distances)
    return np.argsort(others, kind="stable")[:, :count]


def splitmix(seed):
    """The first output of SplitMix64."""
    z = (seed + 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def nearest(distances, count):
    """Ties go to the rows that come next after a row's own, in a ring ordered by that hash."""
    ring, lists = sorted(range(len(distances)), key=splitmix), {}
    for place, row in enumerate(ring):
        others = np.array(ring[place + 1 :] + ring[:place])
        lists[row] = others[np.argsort(distances[row, others], kind="stable")[:count]]
    return np.array([lists[row] for row in range(len(ring))])


def purities(distances, labels, neighbors=15):
    lists = nearest(distances, neighbors)
    return np.array([np.mean(labels[near] == own) for own, near in zip(labels, lists, strict=True)])


def scaled_lisi(distances, labels, perplexity=30):
    values = []
    for row, near in enumerate(nearest(distances, 3 * perplexity - 1)):
        gaps = distances[row, near] - distances[row, near[0]]

        def surplus(beta, gaps=gaps):
            return entr(softmax(-beta * gaps)).sum() - np.log(perplexity)

        if np.count_nonzero(gaps == 0) >= perplexity:
            weights = (gaps == 0) / np.count_nonzero(gaps == 0)
        else:
            weights = softmax(-brentq(surplus, 0, 100 / gaps[gaps > 0][0], xtol=1e-30) * gaps)
        values.append(1 / sum(weights[labels[near] == name].sum() ** 2 for name in set(labels)))
    return (np.array(values) - 1) / (len(set(labels)) - 1)


def kbet_passes(distances, batches, neighbors=49):
    names, sizes = np.unique(batches, return_counts=True)
    hoods = np.column_stack([np.arange(len(batches)), nearest(distances, neighbors)])
    seen = (batches[hoods][:, :, None] == names).sum(axis=1)
    return chisquare(seen, sizes * (neighbors + 1) / len(batches), axis=1).pvalue >= 0.05


def kbet_within_labels(distances, labels, batches):
    """For each label that has several batches, the share of its tested rows that pass."""
    shares, hoods = {}, np.column_stack([np.arange(len(batches)), nearest(distances, 49)])
    for label in set(labels):
        names, sizes = np.unique(batches[labels == label], return_counts=True)
        size = min(50, max(10, int(sizes.mean() / 4)))
        own = [hood[labels[hood] == label][:size] for hood in hoods[labels == label]]
        seen = [(batches[hood][:, None] == names).sum(axis=0) for hood in own if len(hood) >= 10]
        if len(names) > 1:
            tests = [chisquare(each, sizes * each.sum() / sizes.sum()).pvalue for each in seen]
            shares[label] = np.mean(np.array(tests) >= 0.05)
    return shares


def connected_shares(distances, labels, neighbors=14):
    part = np.arange(len(labels))
    for row, near in enumerate(nearest(distances, neighbors)):
        for other in near[labels[near] == labels[row]]:
            part[part == part[other]] = part[row]
    return {
        name: max(Counter(part[labels == name]).values()) / np.sum(labels == name)
        for name in set(labels)
    }


def silhouette_of(row, distances, clusters, among, pooled=False):
    own = among & (clusters == clusters[row])
    if own.sum() == 1:
        return 0.0
    a = distances[row, own].sum() / (own.sum() - 1)
    rivals = [among & (clusters == name) for name in set(clusters[among & ~own])]
    b = min(distances[row, rows].mean() for rows in ([among & ~own] if pooled else rivals))
    return (b - a) / max(a, b) if max(a, b) else 0.0


def overlaps(distances, labels, batches, pooled=False):
    values = np.full(len(labels), np.nan)
    for row, name in enumerate(labels):
        among = labels == name
        if 1 < len(set(batches[among])) < among.sum():
            values[row] = 1 - abs(silhouette_of(row, distances, batches, among, pooled))
    return values


def isolated_fits(distances, labels, batches):
    spread = {name: len(set(batches[labels == name])) for name in set(labels)}
    everyone = np.ones(len(labels), bool)
    return np.array(
        [
            (silhouette_of(row, distances, labels, everyone) + 1) / 2
            if spread[name] == min(spread.values())
            else np.nan
            for row, name in enumerate(labels)
        ]
    )


def mean_over_labels(values, labels):
    return np.nanmean([values[labels == name].mean() for name in set(labels)])
