"""Measures how often intervals hold the mean score, and how often paired tests reject.

    python benchmarks/calibration.py labels --size 400
    python benchmarks/calibration.py points --size 400

Each setting's figures go to standard error as they come, and a Markdown table to standard output.
"""

import argparse
import itertools
import math
import sys
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from clustergauge import UndefinedMeasureError
from clustergauge.analysis.plan import Plan
from clustergauge.inputs.labels import encode
from clustergauge.measures.inference import interval, paired_p_value
from clustergauge.measures.registry import evaluate, find_measure

ROWS = (100, 1000, 10_000)
CLUSTERS = (3, 20, 200)
AGREEMENTS = (0.0, 0.15, 0.4, 0.8, 0.98)
MIDDLING = (0.4, 0.8)  # away from independence and from perfection
WITH_INTERVALS = {
    "labels": ("ari", "pair_precision", "nmi", "ami", "accuracy", "purity", "bcubed_f1"),
    "points": ("silhouette",),
}
WITH_TESTS = {"labels": ("ari", "ami", "accuracy"), "points": ("silhouette",)}
SHARE_OF_SIZE = {("points", 1000): 0.5, ("points", 10_000): 0.1}  # these samples are slow
WORSE = 0.8  # a worse candidate has this share of the agreement
ENOUGH_TO_JUDGE = 200  # samples


class Setting(NamedTuple):
    kind: str
    rows: int
    clusters: int
    skewed: bool
    agreement: float


class Figures(NamedTuple):
    """Percentages, by measure."""

    samples: int
    covered: dict[str, float]
    false_alarms: dict[str, float]
    power: dict[str, float]


class Simulation:
    """Classes have equal chances, or chances 1, 1/2, 1/3... Points lie in a blob for each class.

    A candidate gives a row its class with the chance `agreement`, and else a class drawn anew.
    """

    def __init__(self, setting: Setting, seed: int) -> None:
        self.setting = setting
        self.rng = np.random.default_rng([seed, *setting[1:4], round(100 * setting.agreement)])
        chances = np.arange(1.0, setting.clusters + 1) ** -int(setting.skewed)
        self.chances = chances / chances.sum()
        self.centres = self.rng.normal(scale=4, size=(setting.clusters, 8))
        self.samples = 0
        self.intervals, self.of_equals, self.of_unequals = (defaultdict(list) for _ in range(3))

    def run(self, samples: int) -> Figures:
        for _ in range(samples):
            self._sample()
        return Figures(
            self.samples,
            {name: _coverage(*np.transpose(found)) for name, found in self.intervals.items()},
            {name: _rejected(found) for name, found in self.of_equals.items()},
            {name: _rejected(found) for name, found in self.of_unequals.items()},
        )

    def _sample(self) -> None:
        kind, agreement = self.setting.kind, self.setting.agreement
        truth = self._classes()
        points = self.rng.normal(self.centres[truth]) if kind == "points" else None
        plan, against = Plan(threads=1), "reference" if points is None else "points"
        rows = plan.line_up(
            {0: self._candidate(truth, agreement)},
            **({"truth": truth} if points is None else {"X": points}),
        )
        first = plan.task(rows, against, 0)
        summary = find_measure(WITH_INTERVALS[kind][0])._input.summary_of(first)
        for measure in map(find_measure, WITH_INTERVALS[kind]):
            try:
                low, high, _ = interval(measure, summary, {}, 0.95, seed=0)
                self.intervals[measure.name].append((evaluate(measure, summary, {}), low, high))
            except UndefinedMeasureError:
                continue

        rivals = [(self.of_equals, agreement)]
        if agreement in MIDDLING and self.samples % 4 == 0:
            rivals.append((self.of_unequals, WORSE * agreement))
        for p_values, level in rivals:
            rows.candidates[1] = encode(self._candidate(truth, level))
            rows.cache.clear()
            second = plan.task(rows, against, 1)
            for measure in map(find_measure, WITH_TESTS[kind]):
                p_values[measure.name].append(paired_p_value(measure, first, second, {}, seed=0))
        self.samples += 1

    def _classes(self) -> np.ndarray:
        return self.rng.choice(self.setting.clusters, self.setting.rows, p=self.chances)

    def _candidate(self, truth: np.ndarray, agreement: float) -> np.ndarray:
        return np.where(self.rng.random(len(truth)) < agreement, truth, self._classes())


def _coverage(scores: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> float:
    return 100 * float(np.mean((lows <= scores.mean()) & (scores.mean() <= highs)))


def _rejected(p_values: list[float]) -> float:
    return 100 * float(np.mean(np.array(p_values) <= 0.05))


def misses(setting: Setting, figures: Figures) -> list[str]:
    if figures.samples < ENOUGH_TO_JUDGE:
        return []
    most = 98 if setting.agreement in MIDDLING else 100
    return [
        *(f"{m} covers {x:.1f}%" for m, x in figures.covered.items() if not 92 <= x <= most),
        *(f"{m} rejects {x:.1f}%" for m, x in figures.false_alarms.items() if x > 7),
    ]


def measure_setting(setting: Setting, size: int, seed: int) -> Figures:
    """Among so many settings, some miss by luck alone. So one that misses gets more samples."""
    samples = math.ceil(size * SHARE_OF_SIZE.get(setting[:2], 1))
    simulation = Simulation(setting, seed)
    figures = simulation.run(samples)
    if misses(setting, figures):
        figures = simulation.run(4 * samples)
    print(setting, figures, file=sys.stderr, flush=True)
    return figures


def table(results: dict[Setting, Figures]) -> str:
    lines = [
        "| Rows | Clusters | Mean coverage | Lowest | Highest, middling | False alarms | Power |",
        "| ---: " * 7 + "|",
    ]
    for (rows, clusters), group in itertools.groupby(results.items(), lambda item: item[0][1:3]):
        covered, middling, alarms, power = [], [], [], []
        for setting, figures in group:
            covered += figures.covered.values()
            middling += figures.covered.values() if setting.agreement in MIDDLING else ()
            alarms += figures.false_alarms.values()
            power += figures.power.values()
        extremes = [f"{min(covered):.1f}", f"{max(middling):.1f}", f"{max(alarms):.1f}"]
        if figures.samples < ENOUGH_TO_JUDGE:
            extremes = ["", "", f"{np.mean(alarms):.1f} (mean)"]
        cells = [
            f"{rows:,}",
            clusters,
            f"{np.mean(covered):.1f}",
            *extremes,
            f"{np.mean(power):.0f}",
        ]
        lines.append("| " + " | ".join(map(str, cells)) + " |")
    for setting, figures in results.items():
        if missed := misses(setting, figures):
            lines.append(f"\nMissed at {setting}: {', '.join(missed)}.")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("kind", choices=WITH_INTERVALS, help="what the candidates are scored by")
    parser.add_argument("--size", type=int, default=400, help="samples of each setting")
    parser.add_argument("--rows", type=int, nargs="+", default=ROWS)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    grid = itertools.product([args.kind], args.rows, CLUSTERS, (False, True), AGREEMENTS)
    settings = itertools.starmap(Setting, grid)
    print(table({each: measure_setting(each, args.size, args.seed) for each in settings}))


if __name__ == "__main__":
    main()
