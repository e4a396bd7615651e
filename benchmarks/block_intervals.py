"""How often 95% intervals hold when rows come in blocks that differ, such as donors.

    python benchmarks/block_intervals.py [SAMPLES]

Each donor has its own mix of four classes, its own shift of the points, and its own rate of errors.
An interval holds if it contains the mean score of all the samples. A paired test compares two
candidates that are equally good on average, so any difference that it finds is a false alarm.
"""

import sys

import numpy as np
from timing import print_header, print_row

import clustergauge as cg

CLASSES, MEAN_ROWS = 4, 60
SETTINGS = {  # the number of donors, the spread of their log sizes, and the beta of their errors
    "20 donors of one size": (20, 0.0, (2, 8)),
    "20 donors of very uneven sizes": (20, 0.8, (2, 8)),
    "20 donors, a few with most of the errors": (20, 0.4, (0.5, 5)),
    "8 donors": (8, 0.4, (2, 8)),
}


def draw(rng, donors, spread, beta):
    """Points, classes, two equally good candidates, and each row's donor."""
    sizes = np.ceil(MEAN_ROWS * rng.lognormal(0, spread, donors)).astype(int)
    donor = np.repeat(np.arange(donors), sizes)
    mixes = rng.dirichlet([3] * CLASSES, donors).cumsum(axis=1)
    truth = (rng.random((len(donor), 1)) > mixes[donor, :-1]).sum(axis=1)
    X = 4 * np.eye(CLASSES)[truth] + rng.normal(size=(donors, CLASSES))[donor]
    X += rng.normal(size=X.shape)
    wrong = rng.random((2, len(donor))) < rng.beta(*beta, (2, donors))[:, donor]
    return X, truth, *np.where(wrong, rng.integers(CLASSES, size=wrong.shape), truth), donor


def trial(X, truth, first, second, donor):
    """Each score with its interval, and whether the paired test raised an alarm."""
    labels = cg.compare(truth, first, measures=["ari", "ami"], confidence=0.95, blocks=donor)
    points = cg.assess(X, first, measures="silhouette", confidence=0.95, blocks=donor)
    found = [(each[name], *each.intervals[name][:2]) for each in (labels, points) for name in each]
    ranking = cg.rank({"a": first, "b": second}, truth=truth, measures="ari", blocks=donor)
    return found, not ranking.candidates[1].tied


def held(found):
    scores, lows, highs = np.transpose(found)
    return np.mean((lows <= scores.mean()) & (scores.mean() <= highs))


if __name__ == "__main__":
    samples, rng = int(sys.argv[1]) if sys.argv[1:] else 600, np.random.default_rng(0)
    print_header("Donors", "ARI, without blocks", "ARI", "AMI", "Silhouette", "False alarms")
    for title, setting in SETTINGS.items():
        drawn = [draw(rng, *setting) for _ in range(samples)]
        by_row = (cg.compare(*each[1:3], measures="ari", confidence=0.95) for each in drawn)
        shares = [held([(each["ari"], *each.intervals["ari"][:2]) for each in by_row])]
        found, alarms = zip(*(trial(*each) for each in drawn), strict=True)
        shares += [*map(held, np.swapaxes(found, 0, 1)), np.mean(alarms)]
        print_row(title, *(f"{share:.0%}" for share in shares))
