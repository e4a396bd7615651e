"""The measures of a graph, entry by entry of its matrix. The diagonal holds each loop's weight."""

from itertools import product
from math import log2, nan

import numpy as np


def modularity(W, labels, resolution=1, directed=False):
    A = W if directed else W + np.diag(W.diagonal())
    total, pairs = A.sum(), product(range(len(A)), repeat=2)
    together = [(i, j) for i, j in pairs if labels[i] == labels[j]]
    excess = (A[i, j] - resolution * A[i].sum() * A[:, j].sum() / total for i, j in together)
    return sum(excess) / total


def edge_coverage(W, labels):
    return np.triu(W)[np.equal.outer(labels, labels)].sum() / np.triu(W).sum()


def sides(W, labels):
    """By cluster: its cut, its volume, and the volume of the rest."""
    degrees, masks = W.sum(axis=1) + W.diagonal(), {c: labels == c for c in set(labels.tolist())}
    return {c: (W[m][:, ~m].sum(), degrees[m].sum(), degrees[~m].sum()) for c, m in masks.items()}


def conductances(W, labels):
    return {c: cut / min(two) if min(two) else nan for c, (cut, *two) in sides(W, labels).items()}


def conductance(W, labels):
    return np.nanmean(list(conductances(W, labels).values()))


def normalized_cut(W, labels):
    return sum(cut / volume for cut, volume, _ in sides(W, labels).values() if volume)


def map_equation(W, labels):
    """In its expanded form, as sums of p log p."""

    def plogp(weights):
        return sum(each / W.sum() * log2(each / W.sum()) for each in weights if each)

    exits = {c: cut for c, (cut, _, _) in sides(W, labels).items()}
    uses = [cut + W[labels == c].sum() for c, cut in exits.items()]
    return plogp([sum(exits.values())]) - 2 * plogp(exits.values()) - plogp(W.sum(1)) + plogp(uses)
