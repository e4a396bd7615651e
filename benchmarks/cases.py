"""The rows of the benchmark for two labelings, and for labelled points."""

from functools import partial

import datasets
import numpy as np
import peers
import real
from case import Case
from genieclust.cluster_validity import generalised_dunn_index
from hdbscan.validity import validity_index
from sklearn import metrics

import clustergauge as cg


def ari(name, rows, make, **options):
    return Case(f"ARI, {name}", rows, make, cg.ari, metrics.adjusted_rand_score, **options)


def silhouette(name, make, metric="euclidean", rows=20_000, **options):
    ours, peer = (
        partial(each, metric=metric) for each in (cg.silhouette, metrics.silhouette_score)
    )
    options.setdefault("pairs", metric in ("euclidean", "seuclidean"))
    return Case(f"Silhouette, {name}", rows, make, ours, peer, **options)


def real_points(name, labels="classes"):
    return partial(real.points, name=name, labels=labels)


def labels(k, **options):
    return partial(datasets.labels, k=k, **options)


def blobs(d, k, **options):
    return partial(datasets.blobs, d=d, k=k, **options)


def on_20_000(X, y):
    return metrics.silhouette_score(X[:20_000], y[:20_000])


def ranked(X, labelings):
    ranking = cg.rank(labelings, X=X, by="silhouette", measures=["silhouette"]).to_dict()
    return max(candidate["scores"]["silhouette"] for candidate in ranking["candidates"])


def seeded_runs(rows):
    """Six data sets, ten methods and five seeds."""
    rng = np.random.default_rng(0)
    truth = {name: rng.integers(10, size=rows) for name in range(6)}

    def runs(classes, agreement):
        noise = rng.integers(10, size=(5, rows))
        return list(np.where(rng.random(noise.shape) < agreement, classes, noise))

    methods = dict(enumerate(np.linspace(0.5, 0.9, 10)))
    return {k: {m: runs(own, p) for m, p in methods.items()} for k, own in truth.items()}, truth


def studied(runs, truth):
    scores = cg.study(runs, truth=truth).scores
    return np.mean([method["ari"] for own in scores.values() for method in own.values()])


def each_ari(runs, truth):
    pairs = ((truth[k], run) for k, own in runs.items() for each in own.values() for run in each)
    return np.mean([metrics.adjusted_rand_score(*pair) for pair in pairs])


def ranked_by_default(X, labelings):
    return cg.rank(labelings, X=X).best.clusters


def distinct(name, make):
    def ours(X, labels):
        return cg.distinct(X, labels).clusters

    title, peer = f"Distinct, 200,000 × 50, {name}", "scikit-learn's silhouette on 20,000"
    return Case(title, 200_000, make, ours, on_20_000, peer, agree=None)


def estimate(name, rows, make, tolerance):
    ours, peer = partial(cg.silhouette, tolerance=tolerance), "scikit-learn on 20,000"
    return Case(
        f"Silhouette to ±{tolerance:g}, {name}", rows, make, ours, on_20_000, peer, agree=0.1
    )


def one_by_one(score):
    return lambda X, labelings: max(score(X, each) for each in labelings.values())


def dunn(X, labels):
    return generalised_dunn_index(X, labels, 1, 1)


MILLION = 1_000_000
FLOAT32 = 1e-5
JITTERED = partial(real.jittered, name="fashion50", k=20)
REAL = [
    *(
        silhouette(f"{title}, {words}", real_points(name, labels), agree=FLOAT32)
        for name, title in [
            ("text", "sentences × 384"),
            ("fashion", "Fashion-MNIST × 784"),
            ("fashion50", "its 50 components"),
        ]
        for labels, words in [("classes", "classes"), ("kmeans", "k-means")]
    ),
    silhouette("letters × 16", real_points("letters"), others=peers.SILHOUETTE),
    *(
        silhouette(f"letters, {metric}", real_points("letters"), metric)
        for metric in ("manhattan", "hamming", "correlation", "seuclidean")
    ),
    silhouette(
        "sentences, cosine", real_points("text"), "cosine", agree=FLOAT32, others=peers.COSINE
    ),
    silhouette("1,797 digits × 64", datasets.digits, rows=1797, others=peers.SILHOUETTE),
    Case(
        "Calinski-Harabasz, 1,797 digits",
        1797,
        datasets.digits,
        cg.calinski_harabasz,
        metrics.calinski_harabasz_score,
    ),
    Case(
        "Dunn, 50 components, k-means",
        20_000,
        real_points("fashion50", "kmeans"),
        cg.dunn,
        dunn,
        "genieclust",
        agree=FLOAT32,
        pairs=True,
    ),
]
LABELS = [
    ari("100 rows", 100, labels(5), others=peers.ARI),
    ari("1,000 rows", 1000, labels(10), others=peers.ARI),
    ari("10M rows, 100 clusters", 10 * MILLION, labels(100), others=peers.ARI),
    ari("1M rows, 100,000 clusters", MILLION, labels(100_000)),
    ari("10M rows, 1M clusters", 10 * MILLION, labels(MILLION)),
    ari("1M pandas strings", MILLION, partial(datasets.strings, k=100)),
    ari("1M pandas categories", MILLION, partial(datasets.categories, k=100)),
    ari("1M 64-bit ids", MILLION, partial(datasets.wide_integers, k=1000)),
    Case(
        "ARI with its interval, 1M rows",
        MILLION,
        labels(100),
        lambda *pair: cg.compare(*pair, measures="ari", confidence=0.95)["ari"],
        metrics.adjusted_rand_score,
    ),
    Case(
        "AMI, 100,000 rows, 300 clusters",
        100_000,
        labels(300),
        cg.ami,
        metrics.adjusted_mutual_info_score,
        others=peers.AMI,
    ),
    Case(
        "AMI, 10M rows, 100,000 uneven clusters",
        10 * MILLION,
        labels(100_000, uneven=True),
        cg.ami,
        cg.ari,
        "our ARI",
        agree=None,
    ),
    Case(
        "All external measures, 10M rows",
        10 * MILLION,
        labels(100),
        lambda *pair: cg.compare(*pair, measures="all")["ari"],
        cg.ari,
        "our ARI",
    ),
    Case(
        "Study of 300 runs of 1,000 rows, with three measures and all tests",
        1000,
        seeded_runs,
        studied,
        each_ari,
        "scikit-learn's 300 ARIs",
    ),
    Case(
        "Accuracy, 1M rows, 100,000 clusters",
        MILLION,
        labels(100_000),
        cg.accuracy,
        metrics.adjusted_rand_score,
        "scikit-learn's ARI",
        agree=None,
    ),
]
SYNTHETIC = [
    silhouette("20,000 × 16, 20 blobs", blobs(16, 20)),
    silhouette("20,000 × 16, random labels", partial(datasets.random_labels, d=16, k=20)),
    silhouette("20,000 × 384, random labels", partial(datasets.random_labels, d=384, k=20)),
    Case(
        "Gower silhouette, 1M × 12, 10 clusters",
        MILLION,
        datasets.mixed,
        partial(cg.silhouette, metric="gower"),
        lambda X, y: metrics.silhouette_score(X.iloc[:20_000, :8], y[:20_000], metric="manhattan"),
        "scikit-learn's Manhattan on 20,000",
        agree=None,
    ),
    silhouette(
        "cosine, 20,000 sparse rows",
        partial(datasets.documents, words=50_000, k=20),
        metric="cosine",
    ),
    Case(
        "Silhouette, 1M × 16, 100 blobs",
        MILLION,
        blobs(16, 100),
        cg.silhouette,
        on_20_000,
        "scikit-learn on 20,000",
        agree=2e-2,
        pairs=True,
    ),
    estimate("that million", MILLION, blobs(16, 100), 1e-4),
    estimate("ten million", 10 * MILLION, blobs(16, 100), 1e-4),
    estimate("a million × 2, 3 blobs", MILLION, blobs(2, 3), 1e-3),
    estimate("200,000 jittered Fashion-MNIST × 50", 200_000, JITTERED, 2e-4),
    Case(
        "Ranking 20 labelings by silhouette, 20,000 × 50",
        20_000,
        partial(datasets.many_labelings, d=50),
        ranked,
        one_by_one(metrics.silhouette_score),
        pairs=True,
        others={"our 20 calls": one_by_one(cg.silhouette)},
    ),
    Case(
        "Default ranking of 70 labelings, 1,500 × 2",
        1500,
        partial(datasets.candidates, d=2),
        ranked_by_default,
        one_by_one(metrics.silhouette_score),
        agree=None,
    ),
    Case(
        "Default ranking of 20 labelings, 200,000 × 50, for its growth",
        200_000,
        partial(datasets.many_labelings, d=50),
        ranked_by_default,
        lambda X, runs: ranked_by_default(X[::10], {k: each[::10] for k, each in runs.items()}),
        "ours on a tenth",
        agree=None,
        peer_compiles=True,
    ),
    distinct("30 blobs", blobs(50, 30)),
    distinct("one cloud in 30 pieces", partial(datasets.no_clusters, d=50, k=30)),
    distinct("jittered Fashion-MNIST, k-means", partial(real.jittered, name="fashion50", k=30)),
    Case(
        "Calinski-Harabasz, 1M × 32",
        MILLION,
        blobs(32, 100),
        cg.calinski_harabasz,
        metrics.calinski_harabasz_score,
        others=peers.CALINSKI_HARABASZ,
    ),
    Case(
        "Davies-Bouldin, 1M × 32",
        MILLION,
        blobs(32, 100),
        cg.davies_bouldin,
        metrics.davies_bouldin_score,
        others=peers.DAVIES_BOULDIN,
    ),
    Case("DBCV, 800 × 10", 800, blobs(10, 4), cg.dbcv, validity_index, "hdbscan", agree=None),
    # hdbscan settles tied distances by row order, so its value is only close.
    Case(
        "DBCV, 10,000 × 10",
        10_000,
        blobs(10, 10),
        cg.dbcv,
        validity_index,
        "hdbscan",
        agree=None,
        pairs=True,
    ),
]
