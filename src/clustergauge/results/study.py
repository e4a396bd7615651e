"""The result of `study`."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from clustergauge.measures.registry import find_measure
from clustergauge.results.display import Display, Grid, MeanRank, PValue, Score
from clustergauge.results.records import make_frame
from clustergauge.results.result import Result
from clustergauge.results.wording import counted, listing

LEVEL = 0.05
ByMethod = Mapping[Any, Mapping[Any, Mapping[str, Any]]]  # by data set, method and measure
ByPair = Mapping[tuple[Any, Any], float]


class _Panel(NamedTuple):
    """What one table shows: for each column, its title, and its data set and measure."""

    measure: str | None
    columns: Sequence[tuple[str, tuple[Any, str]]]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Result):
    """Several methods on several data sets. A number is NaN where there is none.

    Attributes:
        mean: `mean[data_set][method][measure]`, over the runs that are there.
        sd: Their sample standard deviation, with n - 1, in the same way.
        scores: The score of each run, in the same way.
        welch: `welch[data_set][measure][first, second]` is the p-value of the conservative t test
            of two methods' runs, with Holm's correction over the pairs tested. Either order of a
            pair will do. A pair is absent if neither method's runs vary, or one has a single run.
        ranks: `ranks[measure][method]` is its mean rank, from 1 for the best, over the data sets
            on which every method has a score.
        friedman: `friedman[measure]` is the p-value of Friedman's test on those data sets.
        wilcoxon: `wilcoxon[measure][first, second]` is that of Wilcoxon's signed-rank test on
            them, with Holm's correction.
        against: The method that was tested against each other one. If None, all pairs were.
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
    against: Hashable = None
    _all_pairs: Mapping[str, ByPair]  # `wilcoxon` as it is without `against`, for the diagram
    _ranked_on: Mapping[str, int]  # by measure, the number of data sets behind its ranks
    _runs: Mapping[tuple[Any, Any], tuple[int, int]]  # by data set and method: scored, listed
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
        return self._data({"results": results, "against": self.against, "welch": welch, **across})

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

    @property
    def _methods(self) -> list[Hashable]:
        return list(next(iter(self.mean.values())))

    @property
    def _tested_across(self) -> list[str]:
        """The measures that were tested across data sets."""
        return [name for name in self._measures if not math.isnan(self.friedman[name])]

    def _display(self) -> Display:
        counts = [scored for scored, _ in self._runs.values() if scored]
        runs = counted(max(counts), "run", "runs")
        runs = runs if min(counts) == max(counts) else f"{min(counts)} to {runs}"
        facts = {
            "Rows": f"{self.n:,} scored in {counted(sum(counts), 'run', 'runs')}, "
            f"{sum(self.left_out.values()):,} left out",
            "Cells": f"mean ± standard deviation of {runs}; the best and the second are marked",
        }
        panels = self._panels()
        tests = [table for table in map(self._test_table, panels) if table.rows]
        if tests:
            facts["Tests"] = (
                "on one data set, a conservative t test of the runs"
                + "; on all, Wilcoxon's test of the means" * bool(self._tested_across)
                + ". The p-values are two-sided, with Holm's correction"
            )
        tables = [*map(self._score_table, panels), *tests]
        return self._framed("Methods across data sets", self._reading(), tables, facts)

    def _reading(self) -> str:
        name = next((name for name in self._measures if self.ranks[name]), None)
        if name is None:
            return ""
        leaders = self._leaders(name)
        opening = f"{listing(leaders)} {'has' if len(leaders) == 1 else 'share'} the best mean"
        subject = leaders[0] if self.against is None else self.against
        if len(self.mean) == 1:
            (data_set,) = self.mean
            opening += f" {name}, {self.mean[data_set][leaders[0]][name]:z.3f}."
            tests, gains = self.welch[data_set][name], self._gains(data_set, name)
            return f"{opening} {_verdict(subject, tests, gains)}".strip()
        opening += f" rank by {name}{self._rank_basis(name)}, {self.ranks[name][leaders[0]]:.2f}."
        if name not in self._tested_across:
            return opening
        gains = {method: -rank for method, rank in self.ranks[name].items()}
        overall = self.friedman[name]
        finding = "finds that some methods differ" if overall <= LEVEL else "finds no difference"
        verdict = _verdict(subject, self._across(name, self.wilcoxon), gains)
        sentences = [
            f"{opening} Across data sets, {verdict}",
            f"Friedman's test {finding} ({describe_p(overall)}).",
        ]
        if wins := sum(self._beats_the_rest(subject, data_set, name) for data_set in self.mean):
            sentences.append(
                f"On {wins} of {len(self.mean)} data sets, the runs of {subject} beat the rest."
            )
        return " ".join(sentences)

    def _beats_the_rest(self, subject: Hashable, data_set: Hashable, name: str) -> bool:
        gains, tests = self._gains(data_set, name), self.welch[data_set][name]
        return {_relation(subject, m, tests, gains) for m in gains if m != subject} == {"beats"}

    def _rank_basis(self, name: str) -> str:
        used = self._ranked_on[name]
        return "" if used == len(self.mean) else f" on {used} of {len(self.mean)} data sets"

    def _across(self, name: str, tests: Mapping[str, ByPair]) -> ByPair:
        """A pair differs across data sets only if Friedman's test finds a difference too."""
        return {pair: max(p, self.friedman[name]) for pair, p in tests[name].items()}

    def _leaders(self, name: str) -> list[Any]:
        ranks = self.ranks[name]
        return [method for method, rank in ranks.items() if rank == min(ranks.values())]

    def _gains(self, data_set: Hashable, name: str) -> dict[Any, float]:
        """Each method's mean, signed so that more is better. Empty if they cannot be ranked."""
        better = find_measure(name).better
        if better is None or (data_set, name) in self._unranked:
            return {}
        sign = 1 if better == "higher" else -1
        means = {method: own[name] for method, own in self.mean[data_set].items()}
        return {method: sign * mean for method, mean in means.items() if not math.isnan(mean)}

    def _panels(self) -> list[_Panel]:
        """One for each measure, with data sets across. A single data set has measures across."""
        if len(self.mean) == 1:
            return [
                _Panel(None, [(name, (next(iter(self.mean)), name)) for name in self._measures])
            ]
        return [
            _Panel(name, [(str(data_set), (data_set, name)) for data_set in self.mean])
            for name in self._measures
        ]

    def _score_table(self, panel: _Panel) -> Grid:
        columns: list[tuple[str, Any]] = [(t, self._scores(*key)) for t, key in panel.columns]
        if panel.measure and (ranks := self.ranks[panel.measure]):
            places = _places({method: -rank for method, rank in ranks.items()})
            cells = {method: MeanRank(ranks[method], place=places[method]) for method in ranks}
            heading = f"mean rank{self._rank_basis(panel.measure)}"
            columns.append((heading, [cells.get(method) for method in self._methods]))
        title = f"Scores by {panel.measure}" if panel.measure else "Scores"
        return self._by_method(title, panel.measure or "method", columns)

    def _scores(self, data_set: Hashable, name: str) -> list[Score]:
        places, sd = _places(self._gains(data_set, name)), self.sd[data_set]
        return [
            Score(own[name], name, sd[m][name], places.get(m, 0), not self._runs[data_set, m][0])
            for m, own in self.mean[data_set].items()
        ]

    def _test_table(self, panel: _Panel) -> Grid:
        """It has no rows if nothing was tested."""
        columns = []
        for title, (data_set, name) in panel.columns:
            gains = self._gains(data_set, name)
            best = max(gains, key=gains.__getitem__, default=None)
            columns.append((title, self._p_values(self.welch[data_set][name], best)))
        if panel.measure in self._tested_across:
            best = self._leaders(panel.measure)[0]
            columns.append(("all data sets", self._p_values(self.wilcoxon[panel.measure], best)))
        columns = [(title, cells) for title, cells in columns if cells.count(None) < len(cells)]
        whom = "the best in each column" if self.against is None else self.against
        title = f"p-values{f' by {panel.measure}' if panel.measure else ''}, against {whom}"
        return self._by_method(title, "method", columns) if columns else Grid(title, (), ())

    def _p_values(self, tests: ByPair, best: Hashable) -> list[PValue | None]:
        pairs = ((best if self.against is None else self.against, m) for m in self._methods)
        return [PValue(tests[pair]) if pair in tests else None for pair in pairs]

    def _by_method(self, title: str, corner: str, columns: Sequence[tuple[str, Any]]) -> Grid:
        titles, cells = zip(*columns, strict=True)
        return Grid(
            title, (corner, *titles), list(zip(map(str, self._methods), *cells, strict=True))
        )

    def _paper_table(self) -> Grid:
        """The tables of scores as one, with a block of rows for each measure."""
        tables = [self._score_table(panel) for panel in self._panels()]
        titles = max((table.columns[1:] for table in tables), key=len)
        if len({table.columns[1:] for table in tables if len(table.columns) > len(titles)}) > 1:
            titles = (*titles[:-1], "mean rank where comparable")
        if len(tables) == 1:
            return Grid("", ("method", *titles), tables[0].rows)
        rows = [
            ("" if index else table.columns[0], *row, *[None] * (len(titles) + 1 - len(row)))
            for table in tables
            for index, row in enumerate(table.rows)
        ]
        return Grid("", ("measure", "method", *titles), rows)


def describe_p(p_value: float) -> str:
    """Permutations cannot tell smaller values apart."""
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def _places(gains: Mapping[Any, float]) -> dict[Any, int]:
    """1 for the best, 2 for the second unless it is the last, and else 0. Ties share a place."""
    rounded = {method: float(f"{gain:.12g}") for method, gain in gains.items()}
    levels = sorted(set(rounded.values()), reverse=True)
    marked = dict(zip(levels[: 2 if len(levels) > 2 else 1], (1, 2), strict=False))
    return {method: marked.get(gain, 0) for method, gain in rounded.items()}


def _relation(subject: Hashable, other: Hashable, tests: ByPair, gains: Mapping[Any, float]) -> str:
    if (subject, other) not in tests:
        return "has no test against"
    if tests[subject, other] > LEVEL:
        return "cannot be told from"
    return "beats" if gains[subject] > gains[other] else "loses to"


def _verdict(subject: Hashable, tests: ByPair, gains: Mapping[Any, float]) -> str:
    """How one method stands against each of the others."""
    groups: dict[str, list[Any]] = {}
    others = [method for method in gains if method != subject]
    for method in others:
        groups.setdefault(_relation(subject, method, tests, gains), []).append(method)
    parts = [
        f"{relation} {'the rest' if len(whom) == len(others) > 1 else listing(whom)}"
        for relation, whom in sorted(groups.items())
    ]
    return f"{subject} {', and '.join(parts)}." if parts else ""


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
