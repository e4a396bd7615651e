"""How often a study's tests find a difference between equally good methods, at the 5% level.

    python benchmarks/study_alarms.py [STUDIES]

Each row counts the studies in which any test of a kind raised an alarm.
"""

import sys
from itertools import combinations

import numpy as np
from scipy.stats import rankdata
from timing import print_header, print_row

from clustergauge.analysis.study_tests import conservative_t, friedman, holm, varies, wilcoxon

# Each has a mean of 0. k-means often ends in one of two optima.
SCORES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: 1 - rng.exponential(size=size),
    "two optima": lambda rng, size: (rng.random(size) < 0.7) - 0.7,
}


def any_alarm(p_values):
    return min(holm(dict(enumerate(p_values))).values(), default=1) <= 0.05


def between_seeds(rows):
    pairs = combinations(rows, 2)
    return any_alarm(conservative_t(a, b) for a, b in pairs if varies(a) or varies(b))


def by_ranks(rows):
    return friedman(rankdata(rows.T, axis=1), 0) <= 0.05


def by_pairs(rows):
    return any_alarm(wilcoxon(first - second) for first, second in combinations(rows, 2))


SETTINGS = [  # the test, its number of runs or of data sets, and each method's spread
    ("t test, 5 methods, 5 seeds", between_seeds, 5, [1] * 5),
    ("t test, 2 methods, 5 seeds", between_seeds, 5, [1, 1]),
    ("t test, 2 methods, 10 seeds", between_seeds, 10, [1, 1]),
    ("t test, 2 methods, 5 seeds, one twice as variable", between_seeds, 5, [1, 2]),
    ("t test, 2 methods, 5 seeds, one constant", between_seeds, 5, [1, 0]),
    ("Friedman, 3 methods, 4 data sets", by_ranks, 4, [1, 1, 1]),
    ("Wilcoxon, 3 methods, 8 data sets", by_pairs, 8, [1, 1, 1]),
]

if __name__ == "__main__":
    studies, rng = int(sys.argv[1]) if sys.argv[1:] else 50_000, np.random.default_rng(0)
    print_header("False alarms", *SCORES)
    for title, test, size, spreads in SETTINGS:
        draws = (
            draw(rng, (studies, len(spreads), size)) * np.c_[spreads] for draw in SCORES.values()
        )
        print_row(title, *(f"{np.mean([*map(test, each)]):.1%}" for each in draws))
    for seeds in 5, 10:
        pairs = rng.normal(size=(studies, 2, seeds)) + np.c_[[0, 2]]
        found = np.mean([*map(between_seeds, pairs)])
        print(f"A lead of two standard deviations is found with {seeds} seeds: {found:.0%}")
