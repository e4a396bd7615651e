"""How often `distinct` finds clusters in one cloud, and how often it finds real ones.

    python benchmarks/distinct_alarms.py [SAMPLES]

Each sample is cut by k-means and by Ward's linkage into 2 to 6 clusters, by Leiden on its graph of
15 neighbours, and by HDBSCAN. A method that finds one cluster raises no alarm.
"""

import random
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import igraph
import numpy as np
from datasets import kmeans
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import HDBSCAN
from sklearn.datasets import load_digits, make_circles, make_moons, make_s_curve, make_swiss_roll
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from threadpoolctl import threadpool_limits
from timing import print_header, print_row

import clustergauge as cg


def blurred(rng, noise, *columns):
    return rng.normal(np.column_stack(columns), noise)


def arc(rng, n, angle, noise):
    angles = rng.uniform(0, angle, n)
    return blurred(rng, noise, np.cos(angles), np.sin(angles))


def parabola(rng):
    return blurred(rng, 0.3, x := rng.normal(size=1000), x**2)


def spiral(rng, n):
    angles = np.sqrt(rng.uniform(4, 100, n))
    return blurred(rng, 0.3, angles * np.cos(angles), angles * np.sin(angles))


def helix(rng):
    angles = np.outer(rng.random(1000), [3, 5, 7])
    return blurred(rng, 0.12, np.cos(angles), np.sin(angles), np.zeros((1000, 8)))


def branches(rng):
    return blurred(rng, 0.5, np.eye(10)[rng.integers(3, size=1000)] * rng.uniform(0, 8, (1000, 1)))


def seed_of(rng):
    return int(rng.integers(2**31))


CLOUDS = {
    "Gaussian, 600 × 2": lambda rng: rng.normal(size=(600, 2)),
    "Gaussian, 600 × 20": lambda rng: rng.normal(size=(600, 20)),
    "Gaussian, 200 × 200": lambda rng: rng.normal(size=(200, 200)),
    "Uniform, 800 × 1": lambda rng: rng.random((800, 1)),
    "Uniform, 1,000 × 2": lambda rng: rng.random((1000, 2)),
    "Exponential, 1,000 × 3": lambda rng: rng.exponential(size=(1000, 3)),
    "Log-normal, 800 × 4": lambda rng: rng.lognormal(size=(800, 4)),
    "Student's t, 800 × 5": lambda rng: rng.standard_t(3, (800, 5)),
    "Poisson counts, 1,000 × 3": lambda rng: rng.poisson(2, (1000, 3)),
    "Gaussian, 150 × 5, each row 6 times": lambda rng: rng.normal(size=(150, 5)).repeat(6, 0),
    "Half ring, 500 × 2": partial(arc, n=500, angle=np.pi, noise=0.06),
    "Thick arc, 2,000 × 2": partial(arc, n=2000, angle=4.5, noise=0.25),
    "Ring, 1,000 × 2": partial(arc, n=1000, angle=2 * np.pi, noise=0.1),
    "Parabola, 1,000 × 2": parabola,
    "Spiral, 1,000 × 2": partial(spiral, n=1000),
    "S-curve, 1,000 × 3": lambda rng: make_s_curve(1000, noise=0.05, random_state=seed_of(rng))[0],
    "Swiss roll, 1,000 × 3": lambda rng: make_swiss_roll(1000, random_state=seed_of(rng))[0],
    "Helix, 1,000 × 14": helix,
    "Three branches, 1,000 × 10": branches,
}


def leiden(X):
    neighbours = kneighbors_graph(X, 15)
    edges = np.argwhere(np.triu((neighbours + neighbours.T).toarray()))
    random.seed(0)
    return igraph.Graph(len(X), edges).community_leiden("modularity", resolution=0.5).membership


METHODS = {
    "k-means": kmeans,
    "Ward": lambda X, k: fcluster(linkage(X, "ward"), k, "maxclust"),
    "Leiden": lambda X, k: leiden(X),
    "HDBSCAN": lambda X, k: HDBSCAN(15, copy=True).fit_predict(X),
}


def two_gaussians(rng, n, columns, distance):
    X = rng.normal(size=(n, columns))
    X[::2, 0] += distance
    return X, kmeans(X, 2)


def two_spirals(rng):
    return np.vstack([spiral(rng, 500), -spiral(rng, 500)]), np.repeat([0, 1], 500)


PAIRS = {
    **{
        f"Gaussians {distance} deviations apart, {n:,} × {columns}": partial(
            two_gaussians, n=n, columns=columns, distance=distance
        )
        for n, columns, distance in [
            *((30, 2, 10), (100, 2, 4), (100, 5, 5), (400, 2, 3), (400, 2, 4), (400, 20, 4)),
            *((400, 100, 5), (2000, 10, 3)),
        ]
    },
    "Two moons, 500 × 2": lambda rng: make_moons(500, noise=0.08, random_state=seed_of(rng)),
    "Two rings, 500 × 2": lambda rng: make_circles(
        500, noise=0.05, factor=0.5, random_state=seed_of(rng)
    ),
    "Two spirals, 1,000 × 2": two_spirals,
}


def finds_clusters(X, labels):
    return max(labels) > 0 and cg.distinct(X, labels, as_given="features", threads=1).clusters > 1


@threadpool_limits.wrap(1)
def alarms(cloud, seed):
    X = CLOUDS[cloud](np.random.default_rng(seed)).astype(float)
    return [finds_clusters(X, cut(X, 2 + seed % 5)) for cut in METHODS.values()]


@threadpool_limits.wrap(1)
def is_found(pair, seed):
    return finds_clusters(*PAIRS[pair](np.random.default_rng(seed)))


def digits():
    X, truth = load_digits(return_X_y=True)
    print_header("Digits, k-means with k = 20", "Clusters", "ARI")
    for title, labels in ("As given", cut := kmeans(X, 20)), ("Joined", cg.distinct(X, cut).labels):
        print_row(title, str(len(set(labels))), f"{adjusted_rand_score(truth, labels):.2f}")


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 100)
    with ProcessPoolExecutor() as pool:
        print_header("False alarms", *METHODS)
        for cloud in CLOUDS:
            shares = np.mean([*pool.map(partial(alarms, cloud), seeds)], axis=0)
            print_row(cloud, *(f"{share:.0%}" for share in shares))
        print_header("Two real clusters", "Found")
        for pair in PAIRS:
            print_row(pair, f"{np.mean([*pool.map(partial(is_found, pair), seeds)]):.0%}")
    digits()
