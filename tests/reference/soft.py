"""The soft measures and the C-index, pair by pair."""

import numpy as np
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import silhouette_samples


def togetherness(shares):
    return 1 - pdist(shares, "cityblock") / 2


def fuzzy_rand(first, second):
    return 1 - np.mean(abs(togetherness(first) - togetherness(second)))


def fuzzy_ari(first, second):
    """A shuffle is as likely to set any pair of one side against any pair of the other."""
    chance = 1 - np.mean(abs(np.subtract.outer(togetherness(first), togetherness(second))))
    return (fuzzy_rand(first, second) - chance) / (1 - chance)


def of_points(X, shares):
    pulls = shares**2
    centres = pulls.T @ X / pulls.sum(axis=0)[:, None]
    second, first = np.sort(shares, axis=1).T[-2:]
    spread = np.sum(pulls * cdist(X, centres, "sqeuclidean"))
    return {
        "fuzzy_silhouette": np.average(
            silhouette_samples(X, shares.argmax(axis=1)), weights=first - second
        ),
        "xie_beni": spread / (len(X) * pdist(centres, "sqeuclidean").min()),
        "partition_coefficient": pulls.sum() / len(X),
        "partition_entropy": -np.sum(shares * np.log(shares)) / len(X),
    }


def c_index(distances, labels):
    within = distances[pdist(np.c_[labels], "hamming") == 0]
    ordered = np.sort(distances)
    least, greatest = ordered[: len(within)].sum(), ordered[-len(within) :].sum()
    return (within.sum() - least) / (greatest - least)
