"""The neighbour search, and the measures of neighbours and batches."""

import numpy as np
import real
from case import Case, Unavailable
from sklearn.neighbors import NearestNeighbors

import clustergauge as cg

# scib-metrics has no neighbor_purity, and its graph_connectivity is another variant.
SHARED = ["ilisi", "clisi", "kbet", "batch_silhouette", "bras", "isolated_labels"]
EIGHT = [*SHARED, "graph_connectivity", "neighbor_purity"]


def fashion(rows):
    return real.points(rows, "fashion50", "classes")[:1]


def fashion_in_batches(rows):
    X, classes = real.points(rows, "fashion50", "classes")
    batches = np.arange(len(X)) % 4
    return X + (0.5 * np.eye(4, 50, dtype=X.dtype))[batches], classes, batches


def our_search(X):
    return cg.Neighbors.find(X, 90).distances.mean()


def brute_search(X):
    return NearestNeighbors(n_neighbors=90, algorithm="brute").fit(X).kneighbors()[0].mean()


def our_measures(X, labels, batches):
    scores = cg.assess(X, labels, batches=batches, measures=EIGHT)
    return np.mean([scores[name] for name in SHARED])


def scib_measures(X, labels, batches):
    """With the approximate search that its own benchmarks use."""
    try:
        import scib_metrics as scib
    except ImportError as error:
        raise Unavailable("scib-metrics is not installed.") from error
    nearest = scib.nearest_neighbors.pynndescent(X, 90, n_jobs=-1)
    scib.graph_connectivity(nearest.subset_neighbors(15), labels)
    return np.mean(
        [
            scib.ilisi_knn(nearest, batches),
            scib.clisi_knn(nearest, labels),
            scib.kbet(nearest.subset_neighbors(50), batches)[0],
            scib.silhouette_batch(X, labels, batches),
            scib.bras(X, labels, batches),
            scib.isolated_labels(X, labels, batches),
        ]
    )


CASES = [
    Case(
        "90 exact neighbours, Fashion-MNIST's 50 components",
        real.ROWS,
        fashion,
        our_search,
        brute_search,
        agree=1e-6,
        pairs=True,
    ),
    Case(
        "Eight measures of neighbours and batches, the same points",
        real.ROWS,
        fashion_in_batches,
        our_measures,
        scib_measures,
        "scib-metrics",
        agree=1e-3,
        peer_compiles=True,
        pairs=True,
    ),
]
