"""Cohesion as its docstring defines it, with dense matrices and whole eigendecompositions."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors


def links(X, metric="euclidean"):
    n = len(X)
    nearest = NearestNeighbors(n_neighbors=min(15, n - 1), metric=metric, algorithm="brute")
    lists = nearest.fit(X).kneighbors_graph().toarray()
    neighbourhoods = lists + np.eye(n)
    both, either = lists * lists.T, np.maximum(lists, lists.T)
    return (neighbourhoods @ neighbourhoods.T) * (both + (either - both) / 10)


def fiedler_vector(weights):
    roots = np.sqrt(weights.sum(axis=1))
    laplacian = np.eye(len(weights)) - weights / np.outer(roots, roots)
    return np.linalg.eigh(laplacian)[1][:, 1] / roots


def conductance(weights, inside):
    lighter = min(weights[inside].sum(), weights[~inside].sum())
    return weights[inside][:, ~inside].sum() / lighter


def of_cluster(weights, inside):
    size, own = inside.sum(), weights[inside][:, inside]
    parts = connected_components(own > 0)[1]
    largest = parts == np.bincount(parts).argmax()
    if size < 12 or (~largest).sum() > size / 20:
        return 0.0
    own = own[largest][:, largest]
    order = np.argsort(fiedler_vector(own))
    own, m = own[order][:, order], len(own)
    degrees, cuts = own.sum(axis=1), {j: own[:j, j:].sum() for j in range(1, m)}
    inners, necks = [], []
    for j, cut in cuts.items():
        if min(j, m - j) >= m / 20:
            inners.append(cut / min(degrees[:j].sum(), degrees[j:].sum()))
            before, after = (max(map(cuts.get, side)) for side in (range(1, j + 1), range(j, m)))
            necks.append((cut + degrees.mean()) / (min(before, after) + degrees.mean()))
    inner = min(inners) + 0.01
    return min(1, min(necks) / 0.3) * inner / (inner + 2 * conductance(weights, inside))


def by_cluster(X, labels, metric="euclidean"):
    """Rows labelled -1 are in the graph, and in no cluster."""
    weights = links(X, metric)
    return {k: of_cluster(weights, labels == k) for k in np.unique(labels[labels >= 0]).tolist()}


def cohesion(X, labels, metric="euclidean"):
    values = by_cluster(X, labels, metric)
    return np.mean([values.get(label, 0.0) for label in labels.tolist()])
