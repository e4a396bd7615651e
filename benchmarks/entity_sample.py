"""How often intervals from a sample of entities hold the true score, and how wide they are.

    python benchmarks/entity_sample.py [FOLDER] [--draws 1000]

FOLDER holds a matcher's results: truth.parquet (id, entity) and pairs.parquet (id, id, score).
Without it, only the made-up data sets are used. It fails if any interval covers too seldom.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from timing import print_header, print_row

import clustergauge as cg

ENTITIES = 200
LEAST_COVERAGE = 0.93
THRESHOLDS = (0.5, 0.7, 0.9)
FORMS = ("all rows", "linked rows", "links")
MEASURES = ("pair_precision", "pair_recall")


def cuts(rows, left, right, scores):
    """At each threshold, the clusters of all rows, and of those that the matcher linked."""
    for threshold in THRESHOLDS:
        kept = scores >= threshold
        links = coo_array((scores[kept], (left[kept], right[kept])), (rows, rows))
        pred = pd.Series(connected_components(links, directed=False)[1])
        yield {
            "all rows": pred,
            "linked rows": pred[np.union1d(left[kept], right[kept])],
            "links": cg.Links(left, right, scores).cut(threshold),
        }


def read_matcher(folder):
    truth, pairs = (pd.read_parquet(folder / f"{name}.parquet") for name in ("truth", "pairs"))
    left, right = (pd.Index(truth.iloc[:, 0]).get_indexer(pairs.iloc[:, side]) for side in (0, 1))
    return pd.factorize(truth.iloc[:, 1])[0], left, right, pairs.iloc[:, 2].to_numpy()


def made_up(rng, huge_entities=(), huge_merges=()):
    """3,000 entities of 5 rows on average, each a chain of links, with 150 stray links."""
    sizes = np.r_[rng.geometric(0.2, 3000), huge_entities].astype(int)
    truth, firsts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
    left = np.flatnonzero(truth[1:] == truth[:-1])
    is_huge = truth[left] >= 3000
    links = [(left, left + 1, rng.random(len(left)) ** np.where(is_huge, 1 / 70, 1 / 8))]
    links.append((*rng.integers(len(truth), size=(2, 150)), rng.random(150)))
    for count in huge_merges:
        hub, *others = rng.choice(firsts, count, replace=False)
        links.append((np.full(count - 1, hub), others, rng.uniform(0.6, 1, count - 1)))
    return truth, *map(np.concatenate, zip(*links, strict=True))


def draw(truth, scheme, rng):
    """The reference of the sampled entities."""
    if scheme == "uniform":
        chosen = rng.choice(truth.max() + 1, ENTITIES, replace=False)
    else:
        chosen = pd.unique(rng.choice(truth, 10 * ENTITIES))[:ENTITIES]
    return pd.Series(truth)[np.isin(truth, chosen)]


def simulate(truth, pred, exact, scheme, draws):
    """For each measure, the share of intervals that hold the true score, and their width."""
    rng = np.random.default_rng(1)
    asked = {"measures": list(exact), "truth_sample": scheme, "confidence": 0.95}
    found = [
        cg.compare(draw(truth, scheme, rng), pred, unmatched="penalize", **asked).intervals
        for _ in range(draws)
    ]
    for name, score in exact.items():
        low, high, _ = np.transpose([each[name] for each in found])
        yield ((low <= score) & (score <= high)).mean(), (high - low).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--measures", nargs="+", default=MEASURES)
    given, rng = parser.parse_args(), np.random.default_rng(0)
    data = {"matcher": read_matcher(given.folder)} if given.folder else {}
    data["huge false merges"] = made_up(rng, huge_merges=(20, 30, 50))
    data["huge entities"] = made_up(rng, huge_entities=(100, 150, 250))
    print_header("Data", "Sample", *(f"{form}: least held, mean width" for form in FORMS))
    least = 1.0
    for title, (truth, *links) in data.items():
        for scheme in ("uniform", "by_size"):
            found = {form: [] for form in FORMS}
            for preds in cuts(len(truth), *links):
                exact = cg.compare(truth, preds["all rows"], measures=given.measures)
                for form, pred in preds.items():
                    found[form] += simulate(truth, pred, exact, scheme, given.draws)
            figures = [
                (min(held), np.mean(widths)) for held, widths in map(np.transpose, found.values())
            ]
            least = min(least, *(held for held, _ in figures))
            print_row(title, scheme, *(f"{held:.1%}, {width:.2f}" for held, width in figures))
    raise SystemExit(f"An interval held only {least:.1%}." if least < LEAST_COVERAGE else 0)


if __name__ == "__main__":
    main()
