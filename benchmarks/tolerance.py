"""How often the interval of `tolerance=` holds the exact silhouette, and how far rows are off.

    python benchmarks/tolerance.py [SEEDS]

In the first table, every set has 20,000 rows. Its exact values are scikit-learn's, in
double precision.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec

import datasets
import numpy as np
import real
from sklearn.metrics import silhouette_samples
from timing import duration, print_header, print_row, timed

import clustergauge as cg

ROWS, TOLERANCE = 20_000, 1e-3


def by_kmeans(X):
    return X, datasets.kmeans(X, 8)


def with_outliers(rng):
    X, labels = datasets.blobs(ROWS, d=8, k=10)
    X[:10] *= 10 ** rng.uniform(2, 5, (10, 1))
    return X, labels


def with_duplicates(rng):
    X, labels = datasets.blobs(300, d=8, k=10)
    rows = rng.zipf(1.3, ROWS) % 300
    return X[rows], labels[rows]


def with_tiny_clusters(rng):
    X, labels = datasets.blobs(ROWS, d=8, k=5)
    labels[:1000] = 5 + datasets.kmeans(X[:1000], 400)
    return X, labels


def of_real(name, labels, rng):
    return real.points(ROWS, name, labels)


SETS = {
    "Sentences × 384, classes": partial(of_real, "text", "classes"),
    "Fashion-MNIST × 784, classes": partial(of_real, "fashion", "classes"),
    "Its 50 components, k-means": partial(of_real, "fashion50", "kmeans"),
    "Letters × 16, classes": partial(of_real, "letters", "classes"),
    "Log-normal × 8, k-means": lambda rng: by_kmeans(rng.lognormal(0, 1.5, (ROWS, 8))),
    "Cauchy × 8, round 10 centres": lambda rng: (
        rng.standard_cauchy((ROWS, 8)) + 5 * rng.normal(size=(10, 8))[np.arange(ROWS) % 10],
        np.arange(ROWS) % 10,
    ),
    "Blobs × 8, with 10 far outliers": with_outliers,
    "300 points × 8, repeated": with_duplicates,
    "Random labels × 16": lambda rng: datasets.random_labels(ROWS, d=16, k=10),
    "5 blobs and 400 tiny clusters × 8": with_tiny_clusters,
    "Blobs × 2": lambda rng: datasets.blobs(ROWS, d=2, k=5),
    "Blobs × 16, moved by 10⁹": lambda rng: datasets.blobs(ROWS, d=16, k=10),
}


def cells(name, seeds):
    X, labels = SETS[name](np.random.default_rng(0))
    offset = 1e9 if "moved" in name else 0
    X = X.astype(float) + offset if offset else X
    exact = silhouette_samples(X.astype(float) - offset, labels, n_jobs=1)
    held, errors, row_errors = [], [], []
    for seed in range(seeds):
        options = {"tolerance": TOLERANCE, "seed": seed, "threads": 1, "as_given": "labels"}
        scores = cg.assess(X, labels, measures="silhouette", **options)
        low, high, _ = scores.intervals["silhouette"]
        if low == high:
            return name, "exact", "", ""
        held.append(low <= exact.mean() <= high)
        errors.append(abs(scores["silhouette"] - exact.mean()))
        row_errors.append(np.sqrt(np.mean((scores.by_row["silhouette"] - exact) ** 2)))
    return name, f"{np.mean(held):.0%}", f"{max(errors):.5f}", f"{np.mean(row_errors):.3f}"


def beside_silhouette_scalable():
    """With its defaults, 64 draws and one thread. It is timed only if it is installed."""
    from silhouette_scalable import compute_local

    print_header("Estimate", "Time", "Error", "silhouette-scalable's time", "Its error")
    for name, (X, labels), tolerance in [
        ("A million × 16, 100 blobs", datasets.blobs(1_000_000, d=16, k=100), 1e-4),
        ("200,000 jittered Fashion-MNIST × 50", real.jittered(200_000, "fashion50", 20), 2e-4),
    ]:
        exact = cg.silhouette(X, labels)
        ours, seconds = timed(partial(cg.silhouette, tolerance=tolerance), X, labels, seconds=3)
        theirs, their_seconds = timed(partial(compute_local, seed=0), X, labels)
        errors = (f"{abs(each - exact):.5f}" for each in (ours, theirs["global_silhouette"]))
        title = f"{name}, to ±{tolerance:g}"
        print_row(title, duration(seconds), next(errors), duration(their_seconds), next(errors))


if __name__ == "__main__":
    print_header(f"To ±{TOLERANCE}", "Interval held", "Largest error", "Error of a row")
    with ProcessPoolExecutor() as pool:
        for row in pool.map(partial(cells, seeds=int(sys.argv[1]) if sys.argv[1:] else 200), SETS):
            print_row(*row)
    if find_spec("silhouette_scalable"):
        beside_silhouette_scalable()
