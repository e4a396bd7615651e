"""How often a study's tests find a difference between equally good methods, at the 5% level.

    python benchmarks/study_alarms.py [STUDIES]

Each row counts the studies in which any test of a kind raised an alarm.
"""

import sys
from itertools import combinations

import numpy as np
from scipy.stats import rankdata
from timing import print_header, print_row

from clustergauge.analysis.study_statistics import friedman, holm, welch, wilcoxon

# Each has a mean of 0. k-means often ends in one of two optima.
SCORES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: 1 - rng.exponential(size=size),
    "two optima": lambda rng, size: (rng.random(size) < 0.7) - 0.7,
}


def any_alarm(test, rows):
    tests = {pair: test(*rows[list(pair)]) for pair in combinations(range(len(rows)), 2)}
    return min(each.p_value for each in holm(tests).values()) <= 0.05


def between_seeds(rows):
    return any_alarm(lambda first, second: welch(first, second, 0), rows)


def by_ranks(rows):
    return friedman(rankdata(rows.T, axis=1), 0).p_value <= 0.05


def by_pairs(rows):
    return any_alarm(lambda first, second: wilcoxon(first - second, 0), rows)


SETTINGS = [  # the test, its number of runs or of data sets, and each method's spread
    ("Welch, 3 methods, 5 seeds", between_seeds, 5, [1, 1, 1]),
    ("Welch, 2 methods, 5 seeds", between_seeds, 5, [1, 1]),
    ("Welch, 2 methods, 5 seeds, one twice as variable", between_seeds, 5, [1, 2]),
    ("Friedman, 3 methods, 4 data sets", by_ranks, 4, [1, 1, 1]),
    ("Wilcoxon, 3 methods, 8 data sets", by_pairs, 8, [1, 1, 1]),
]

if __name__ == "__main__":
    studies, rng = int(sys.argv[1]) if sys.argv[1:] else 2000, np.random.default_rng(0)
    print_header("False alarms", *SCORES)
    for title, test, size, spreads in SETTINGS:
        draws = (
            draw(rng, (studies, len(spreads), size)) * np.c_[spreads] for draw in SCORES.values()
        )
        print_row(title, *(f"{np.mean([*map(test, each)]):.1%}" for each in draws))
