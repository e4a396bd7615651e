"""The rows of the benchmark for every threshold of links, and for whole trees."""

from functools import partial

import numpy as np
import pandas as pd
from case import Case
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

import clustergauge as cg


def scored_links(rows, per_row):
    """Entities of about five rows, a matcher's pairs, and its clusters at one threshold.

    About two pairs for each row lie within an entity. The rest are drawn at random and score lower.
    """
    rng = np.random.default_rng(0)
    truth = rng.integers(0, rows // 5, rows)
    by_entity = np.argsort(truth).astype(np.int32)
    left, right = rng.integers(0, rows, (2, rows * per_row), np.int32)
    near = rng.integers(0, rows - 2, 2 * rows)
    left[: len(near)] = by_entity[near]
    right[: len(near)] = by_entity[near + rng.integers(1, 3, len(near))]
    scores = rng.normal(size=len(left))
    scores[truth[left] == truth[right]] += 5
    clusters = np.arange(rows) + rows
    cut = cg.Links(left, right, scores).cut(3.5)
    clusters[list(cut)] = list(cut.values())
    return truth, left, right, scores, clusters


def whole_curve(truth, left, right, scores, clusters):
    curve = cg.curve(truth, cg.Links(left, right, scores), measures=["ari", "pair_f1"])
    return curve["ari"][curve.thresholds >= 3.5][-1]


def one_threshold(truth, left, right, scores, clusters):
    return adjusted_rand_score(truth, clusters)


def labelled_links(rows):
    """Also a tenth as many labelled pairs as rows, drawn from the links."""
    truth, left, right, scores, _ = scored_links(rows, 3)
    drawn = np.random.default_rng(1).choice(np.flatnonzero(left != right), rows // 10, False)
    labelled = left[drawn], right[drawn], truth[left[drawn]] == truth[right[drawn]]
    return truth, labelled, (left, right, scores)


def best_threshold(reference, links):
    return cg.curve(reference, cg.Links(*links), measures=["pair_f1"]).best().threshold


def ward_tree(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 16)) + 2 * rng.normal(size=(10, 16))[rng.integers(0, 10, rows)]
    return X, linkage(X, "ward")


def curve_case(per_row):
    name = f"Curve of ARI and pair F1, 1M rows, {per_row}M links"
    make = partial(scored_links, per_row=per_row)
    return Case(name, 1_000_000, make, whole_curve, one_threshold, "scikit-learn's ARI")


def text_pairs(rows):
    _, left, right, scores, _ = scored_links(rows // 2, 2)
    return *(pd.Series([f"rec-{each}" for each in side.tolist()]) for side in (left, right)), scores


CASES = [
    Case(
        "Links from 2M pairs of text",
        2_000_000,
        text_pairs,
        lambda *columns: len(cg.Links(*columns).cut()),
        lambda left, right, scores: len(pd.factorize(pd.concat([left, right]))[1]),
        "pandas.factorize",
    ),
    curve_case(3),
    curve_case(30),
    Case(
        "Curve of 3M links against 100,000 labelled pairs",
        1_000_000,
        labelled_links,
        lambda truth, labelled, links: best_threshold(cg.LabelledPairs(*labelled), links),
        lambda truth, labelled, links: best_threshold(truth, links),
        "our curve against labels",
        agree=None,
        peer_compiles=True,
    ),
    Case(
        "Cophenetic correlation, 10,000 × 16",
        10_000,
        ward_tree,
        lambda X, matrix: cg.cophenetic_correlation(X, cg.Tree(matrix)),
        lambda X, matrix: cophenet(matrix, pdist(X))[0],
        "SciPy",
        pairs=True,
    ),
]
