"""The result of `study`."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from clustergauge.measures.registry import find_measure
from clustergauge.results.display import Display, Grid, PValue, Score
from clustergauge.results.records import make_frame
from clustergauge.results.result import Result
from clustergauge.results.wording import listing

LEVEL = 0.05
ByMethod = Mapping[Any, Mapping[Any, Mapping[str, Any]]]  # by data set, method and measure
ByPair = Mapping[tuple[Any, Any], float]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Result):
    """Several methods on several data sets. A number is NaN where there is none.

    Attributes:
        mean: `mean[data_set][method][measure]`, over the runs that are there.
        sd: Their sample standard deviation, with n - 1, in the same way.
        scores: The score of each run, in the same way.
        welch: `welch[data_set][measure][first, second]` is the p-value of Welch's test of two
            methods' runs, with Holm's correction over the pairs. Either order of a pair will do.
        ranks: `ranks[measure][method]` is its mean rank, from 1 for the best, over the data sets
            on which every method has a score.
        friedman: `friedman[measure]` is the p-value of Friedman's test on those data sets.
        wilcoxon: `wilcoxon[measure][first, second]` is that of Wilcoxon's signed-rank test on
            them, with Holm's correction.
        n: The number of rows scored, in all runs together.
        left_out: The number of rows that were not scored, by reason.
        notes: What a reader should know, such as that there are too few runs to tell.
    """

    mean: ByMethod
    sd: ByMethod
    scores: ByMethod
    welch: Mapping[Any, Mapping[str, ByPair]]
    ranks: Mapping[str, Mapping[Any, float]]
    friedman: Mapping[str, float]
    wilcoxon: Mapping[str, ByPair]
    _runs: Mapping[tuple[Any, Any], tuple[int, int]]  # by data set and method: there, and listed
    _unranked: Collection[tuple[Any, str]] = ()  # data sets and measures that name no best

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: a number that is not there is None."""
        welch = [
            {"data_set": data_set, **test}
            for data_set, by_measure in self.welch.items()
            for test in _pair_tests(by_measure)
        ]
        results = [
            {"data_set": data_set, "method": method, "runs": runs, "missing_runs": listed - runs}
            | {key: getattr(self, key)[data_set][method] for key in ("mean", "sd", "scores")}
            for (data_set, method), (runs, listed) in self._runs.items()
        ]
        across = self._fields("ranks", "friedman") | {"wilcoxon": _pair_tests(self.wilcoxon)}
        return self._data({"results": results, "welch": welch, **across})

    def to_frame(self, *, backend: str | None = None) -> Any:
        """A row for each data set and method, in "pandas", "polars" or "pyarrow"."""
        grid = self._flat_table()
        columns = zip(grid.columns, zip(*grid.rows, strict=True), strict=True)
        plain = {
            name: [float(x) if isinstance(x, Score) else x for x in cells]
            for name, cells in columns
        }
        return make_frame(plain, backend)

    @property
    def _measures(self) -> list[str]:
        return list(self.ranks)

    def _flat_table(self) -> Grid:
        """With a column for each number, for programs and spreadsheets."""
        rows = [
            (str(data_set), str(method), runs, *(
                Score(numbers[data_set][method][name], measure=name)
                for name in self._measures
                for numbers in (self.mean, self.sd)
            ))
            for (data_set, method), (runs, _) in self._runs.items()
        ]  # fmt: skip
        titles = (title for name in self._measures for title in (name, f"{name}_sd"))
        return Grid("", ("data_set", "method", "runs", *titles), rows)

    def _display(self) -> Display:
        runs = sum(there for there, _ in self._runs.values())
        facts = {
            "Rows": f"{self.n:,} scored in {runs:,} runs, {sum(self.left_out.values()):,} left out",
            "Cells": "mean ± sample standard deviation; the best of each data set is marked",
        }
        tables = [self._main_table(), self._seed_table(), *self._rank_tables()]
        if len(tables := [table for table in tables if table.rows]) > 1:
            facts["Tests"] = "two-sided; the p-values of pairs have Holm's correction"
        return self._framed("Methods across data sets", self._reading(), tables, facts)

    def _reading(self) -> str:
        name = next((name for name in self._measures if self.ranks[name]), None)
        if name is None:
            return ""
        ranks = self.ranks[name]
        leaders = [method for method, rank in ranks.items() if rank == min(ranks.values())]
        verb = "has" if len(leaders) == 1 else "share"
        if len(self.mean) == 1:
            return f"{listing(leaders)} {verb} the best mean {name}."
        sentence = (
            f"{listing(leaders)} {verb} the best mean rank by {name}, {min(ranks.values()):.2f}."
        )
        if math.isnan(p_value := self.friedman[name]):
            return sentence
        finding = (
            "finds that the methods differ" if p_value <= LEVEL else "cannot tell the methods apart"
        )
        return f"{sentence} Friedman's test {finding} (p = {p_value:.2g})."

    def _best(self, data_set: Hashable, name: str) -> list[Any]:
        if (data_set, name) in self._unranked:
            return []
        better, sign = find_measure(name).better, {"higher": 1, "lower": -1, None: math.nan}
        gains = {method: sign[better] * own[name] for method, own in self.mean[data_set].items()}
        top = max((gain for gain in gains.values() if not math.isnan(gain)), default=math.nan)
        return [method for method, gain in gains.items() if math.isclose(gain, top, rel_tol=1e-12)]

    def _main_table(self) -> Grid:
        rows = []
        for data_set, means in self.mean.items():
            best = {name: self._best(data_set, name) for name in self._measures}
            for index, (method, own) in enumerate(means.items()):
                (runs, listed), sd = self._runs[data_set, method], self.sd[data_set][method]
                cells = [
                    Score(own[name], name, sd[name], method in best[name], is_missing=not runs)
                    for name in own
                ]
                count = runs if runs == listed else f"{runs} of {listed}"
                rows.append(("" if index else str(data_set), str(method), count, *cells))
        return Grid("Scores", ("data set", "method", "runs", *self._measures), rows)

    def _seed_table(self) -> Grid:
        """Each method against the best of its data set, where their runs can be compared."""
        rows = []
        for data_set, means in self.mean.items():
            best = {name: self._best(data_set, name)[:1] for name in self._measures}
            for method in means:
                pairs = ((self.welch[data_set][name], (method, *best[name])) for name in best)
                cells = [PValue(tests[pair]) if pair in tests else None for tests, pair in pairs]
                if any(cell is not None for cell in cells):
                    rows.append((str(data_set), str(method), *cells))
        titles = ("data set", "method", *(f"p, {name}" for name in self._measures))
        return Grid("Each method's runs against those of the best, by Welch's test", titles, rows)

    def _rank_tables(self) -> Sequence[Grid]:
        names = [name for name in self._measures if not math.isnan(self.friedman[name])]
        if not names:
            return []
        ranks: list[Sequence[Any]] = [
            (str(method), *(self.ranks[name][method] for name in names))
            for method in self.ranks[names[0]]
        ]
        ranks.append(("Friedman's p", *(PValue(self.friedman[name]) for name in names)))
        pairs = [
            (str(pair[0]), str(pair[1]), *(PValue(self.wilcoxon[name][pair]) for name in names))
            for pair in _each_once(self.wilcoxon[names[0]])
        ]
        return [
            Grid(
                "Mean ranks across data sets; 1 is best",
                ("method", *(f"by {n}" for n in names)),
                ranks,
            ),
            Grid(
                "Pairs across data sets, by Wilcoxon's test",
                ("method", "against", *(f"p, {n}" for n in names)),
                pairs,
            ),
        ]


def _each_once(tests: ByPair) -> list[tuple[Any, Any]]:
    pairs: dict[frozenset[Any], tuple[Any, Any]] = {}
    for pair in tests:
        pairs.setdefault(frozenset(pair), pair)
    return list(pairs.values())


def _pair_tests(by_measure: Mapping[str, ByPair]) -> list[dict[str, Any]]:
    return [
        {"measure": name, "methods": pair, "p_value": tests[pair]}
        for name, tests in by_measure.items()
        for pair in _each_once(tests)
    ]
