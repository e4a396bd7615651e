"""Overlapping groups, each timed beside one ARI of scikit-learn on as many rows."""

import numpy as np
from case import Case
from sklearn.metrics import adjusted_rand_score

import clustergauge as cg

GROUPS = 1000


def _labelings(rows, rng):
    truth = rng.integers(GROUPS, size=rows)
    return truth, np.where(rng.random(rows) < 0.8, truth, rng.integers(GROUPS, size=rows))


def _members(labels, rng, crowded):
    """A fifth of the rows get a second group, and `crowded` rows get 50."""
    twice = np.flatnonzero(rng.random(len(labels)) < 0.2)
    second = (labels[twice] + rng.integers(1, GROUPS, len(twice))) % GROUPS
    many = [rng.choice(GROUPS, 50, replace=False) for _ in range(crowded)]
    rows = np.concatenate([np.arange(len(labels)), twice, np.repeat(np.arange(crowded), 50)])
    groups = np.concatenate([labels, second, *many])
    return np.split(rows[np.argsort(groups, kind="stable")], np.cumsum(np.bincount(groups))[:-1])


def _overlapping(rows, crowded=0):
    rng = np.random.default_rng(0)
    labelings = _labelings(rows, rng)
    return *labelings, *(_members(each, rng, crowded) for each in labelings)


def _case(name, measure, rows, crowded=0):
    return Case(
        name,
        rows,
        lambda rows: _overlapping(rows, crowded),
        lambda _, __, truth, pred: measure(cg.Groups(truth), cg.Groups(pred)),
        lambda truth, pred, _, __: adjusted_rand_score(truth, pred),
        "scikit-learn's ARI",
        agree=None,
    )


CASES = [
    _case("Omega, 1M rows, a fifth in two groups", cg.omega, 1_000_000),
    _case("The same with 4M rows", cg.omega, 4_000_000),
    _case("Omega, 1M rows, 200 of them in 50 groups", cg.omega, 1_000_000, crowded=200),
    _case("Overlapping NMI, 1M rows", cg.overlapping_nmi, 1_000_000),
    _case("Overlapping B-cubed, 1M rows", cg.bcubed_f1, 1_000_000),
    Case(
        "Reduced MI, 1M rows, 1,000 clusters",
        1_000_000,
        lambda rows: _labelings(rows, np.random.default_rng(0)),
        cg.reduced_mi,
        adjusted_rand_score,
        "scikit-learn's ARI",
        agree=None,
    ),
]
