"""Seeded inputs for the benchmarks. Each function takes the number of rows first."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs


def labels(n, k, uneven=False):
    """Two labelings that agree on 80% of the rows. Uneven sizes are log-normal."""
    generator = np.random.default_rng(0)
    shares = generator.lognormal(0, 1, k) if uneven else np.ones(k)
    truth, other = generator.choice(k, (2, n), p=shares / shares.sum())
    return truth, np.where(generator.random(n) < 0.8, truth, other)


def strings(n, k):
    return tuple(pd.Series([f"cluster {code}" for code in each]) for each in labels(n, k))


def categories(n, k):
    names = [f"cluster {code}" for code in range(k)]
    return tuple(pd.Series(pd.Categorical.from_codes(each, names)) for each in labels(n, k))


def wide_integers(n, k):
    names = np.random.default_rng(1).integers(-(2**62), 2**62, k)
    return tuple(names[each] for each in labels(n, k))


def blobs(n, d, k, dtype=np.float64):
    X, y = make_blobs(n, d, centers=k, cluster_std=3.0, random_state=0)
    return X.astype(dtype), y


def random_labels(n, d, k):
    X, y = blobs(n, d, k)
    return X, np.random.default_rng(0).permutation(y)


def kmeans(X, k):
    return KMeans(k, n_init=1, max_iter=20, random_state=0).fit_predict(X)


def no_clusters(n, d, k):
    """One Gaussian cloud, cut up by k-means."""
    X = np.random.default_rng(0).normal(size=(n, d))
    return X, kmeans(X, k)


def many_labelings(n, d):
    X, _ = blobs(n, d, 30)
    return X, {k: kmeans(X, k) for k in range(2, 22)}


def candidates(n, d):
    """70 clusterings of overlapping blobs, from five methods."""
    X, _ = make_blobs(n, d, centers=8, random_state=0)
    trees = {method: linkage(X, method) for method in ("ward", "average", "complete", "single")}
    runs = {f"k-means {k}": kmeans(X, k) for k in range(2, 16)}
    for method, tree in trees.items():
        runs |= {f"{method} {k}": fcluster(tree, k, "maxclust") for k in range(2, 16)}
    return X, runs


def digits(n):
    """Alpaydin and Kaynak's handwritten digits, as scikit-learn ships them."""
    X, y = load_digits(return_X_y=True)
    return X[:n], y[:n]


def mixed(n, k=10):
    """Eight numbers and four categories, which all depend on the cluster."""
    X, y = blobs(n, 12, k)
    frame = pd.DataFrame(X[:, :8]).add_prefix("number ")
    for column in range(8, 12):
        frame[f"category {column}"] = pd.cut(X[:, column], 6, labels=list("abcdef"))
    return frame, y


def documents(n, words, k):
    """Rows like TF-IDF: about 60 Zipf-distributed words each, at length 1."""
    generator = np.random.default_rng(0)
    topics, rows = generator.integers(k, size=n), np.repeat(np.arange(n), 100)
    columns = (generator.zipf(1.3, len(rows)) + topics[rows] * (words // k)) % words
    X = sparse.csr_array(
        (np.ones(len(rows)), (rows.astype(np.int32), columns.astype(np.int32))), (n, words)
    )
    return sparse.csr_array(X / sparse.linalg.norm(X, axis=1)[:, None]), topics
