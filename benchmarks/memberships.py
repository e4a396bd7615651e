"""The rows of the benchmark for soft clusterings."""

import datasets
import numpy as np
from case import Case
from sklearn.metrics import adjusted_rand_score

import clustergauge as cg


def soft_labels(n, k=10):
    truth, pred = datasets.labels(n, k)
    shares = np.random.default_rng(0).dirichlet(np.ones(k), n) / 2
    shares[np.arange(n), pred] += 0.5
    return truth, pred, shares


def fuzzy_ari(truth, pred, shares):
    return cg.fuzzy_ari(truth, cg.Memberships(shares))


def ari(truth, pred, shares):
    return adjusted_rand_score(truth, pred)


def on_a_tenth(*inputs):
    return fuzzy_ari(*(each[: len(each) // 10] for each in inputs))


CASES = [
    Case(name, 1_000_000, soft_labels, fuzzy_ari, peer, peer_name, agree=None)
    for name, peer, peer_name in [
        ("Fuzzy ARI, 1M × 10 against labels", ari, "scikit-learn's ARI"),
        ("The same, for its growth", on_a_tenth, "ours on a tenth"),
    ]
]
