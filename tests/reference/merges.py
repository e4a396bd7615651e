"""Links and trees by their definitions, a pair of rows at a time."""

from itertools import combinations

import numpy as np


def components(n, links, threshold):
    labels = list(range(n))
    for left, right, score in links:
        if score >= threshold:
            labels = [labels[left] if label == labels[right] else label for label in labels]
    return labels


def subtrees(linkage):
    """The leaves under each merge."""
    under = [[leaf] for leaf in range(len(linkage) + 1)]
    for first, second, *_ in linkage:
        under.append(under[int(first)] + under[int(second)])
    return under[len(linkage) + 1 :]


def after_merges(linkage, count):
    labels = np.arange(len(linkage) + 1)
    for leaves in subtrees(linkage)[:count]:
        labels[leaves] = leaves[0]
    return labels


def dendrogram_purity(linkage, classes):
    """A leaf whose class is None is left out."""
    shares, under = [], subtrees(linkage)
    for i, j in combinations(range(len(classes)), 2):
        if classes[i] is not None and classes[i] == classes[j]:
            leaves = next(each for each in under if i in each and j in each)
            labelled = [classes[leaf] for leaf in leaves if classes[leaf] is not None]
            shares.append(labelled.count(classes[i]) / len(labelled))
    return np.mean(shares) if shares else np.nan


def random_linkage(rng, leaves, heights):
    nodes, rows = [(leaf, 1) for leaf in range(leaves)], []
    for merge, height in enumerate(heights):
        (a, a_size), (b, b_size) = (nodes.pop(rng.integers(len(nodes))) for _ in range(2))
        nodes.append((leaves + merge, a_size + b_size))
        rows.append([a, b, height, a_size + b_size])
    return np.array(rows, float).reshape(-1, 4)
