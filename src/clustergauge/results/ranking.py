"""The result of `rank` and of `sweep`."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from clustergauge.inference import Interval
from clustergauge.kernels import Array
from clustergauge.results.context import coverage_of
from clustergauge.results.display import Display, Result, make_frame
from clustergauge.results.plain import plain
from clustergauge.results.ranking_wording import summarise_ranking
from clustergauge.results.read_only import protect_mappings


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    """One clustering in a `Ranking`.

    Attributes:
        name: Its key or column name.
        scores: Its score on each measure; NaN where that is undefined.
        n: The number of rows behind its score on the ranking measure.
        clusters: Its number of clusters, without noise.
        coverage: The share of the input rows that it puts in a cluster.
        flags: Any of "one cluster", "nearly all singletons" and "mostly noise".
        tied: Whether a paired test cannot tell it from the best. None if there is no test, or if
            the best is ahead only on rows that it picked itself.
        p_value: That test's p-value, multiplied by the number of pairs of candidates.
        undefined: The reason for each NaN.
        intervals: Confidence intervals, if asked for.
        baselines: What its labels score when shuffled, if asked for.
        params: From `sweep`, the parameters that gave it.
        labels: From `sweep`, the label of each row.
        jaccard: From `sweep`, the stability of each cluster, if stability was asked for.
    """

    name: Hashable
    scores: Mapping[str, float]
    n: int
    clusters: int
    coverage: float
    flags: tuple[str, ...] = ()
    tied: bool | None = None
    p_value: float | None = None
    undefined: Mapping[str, str] = field(default_factory=dict, repr=False)
    intervals: Mapping[str, Interval] = field(default_factory=dict, repr=False)
    baselines: Mapping[str, float] = field(default_factory=dict, repr=False)
    params: Mapping[str, Any] = field(default_factory=dict, repr=False)
    labels: Array | None = field(default=None, repr=False)
    jaccard: Mapping[Any, float] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        protect_mappings(self)

    def _to_dict(self) -> dict[str, Any]:
        always = ("name", "n", "scores", "clusters", "coverage", "flags", "tied", "p_value")
        optional = {
            "undefined": self.undefined,
            "intervals": {name: each._asdict() for name, each in self.intervals.items()},
            "baselines": self.baselines,
            "params": self.params,
            "jaccard": self.jaccard,
        }
        present = {key: value for key, value in optional.items() if value}
        return {key: getattr(self, key) for key in always} | present


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(Result, Mapping[Hashable, Candidate]):
    """A read-only mapping from each name to its `Candidate`, best first.

    Attributes:
        candidates: The candidates, best first. Those without a score come last.
        by: The measure that orders them.
        better: Whether "higher" or "lower" is better on that measure.
        against: What it compares them with: "reference", "points" or "each other".
        winners: The name of the candidate that each measure picks, if it picks one.
        n: The number of rows behind the ranking measure, the same for every candidate.
        left_out: The number of other rows, by reason.
        confidence: The level of the paired tests and of any intervals.
        variants: The options that each measure used, such as its average or metric.
        agreement: Against each other, the score of each pair: `agreement[first][second]`.
        features: The columns that were used as features, if known.
        notes: What a reader should know about this ranking.
    """

    candidates: Sequence[Candidate]
    by: str
    better: Literal["higher", "lower"]
    against: Literal["reference", "points", "each other"]
    winners: Mapping[str, Hashable]
    n: int
    left_out: Mapping[str, int]
    confidence: float
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    agreement: Mapping[Any, Mapping[Any, float]] = field(default_factory=dict)
    features: Sequence[str] = ()
    notes: Sequence[str] = ()
    _best_picked_rows: bool = False
    _same_rows: bool = True
    _by_name: Mapping[Hashable, Candidate] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_by_name", {each.name: each for each in self.candidates})
        protect_mappings(self)

    def __getitem__(self, name: Hashable) -> Candidate:
        return self._by_name[name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self.candidates)

    @property
    def best(self) -> Candidate | None:
        """The first candidate; None if the ranking measure names no winner."""
        return self[self.winners[self.by]] if self.by in self.winners else None

    @property
    def coverage(self) -> float:
        """The share of the input rows that were scored. Each candidate's own `coverage` differs."""
        return coverage_of(self.n, self.left_out)

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: an undefined score is None."""
        always = ("by", "better", "against", "n", "left_out", "confidence", "winners", "variants")
        optional = {"agreement": self.agreement, "features": self.features}
        data = {
            "schema": 1,
            **{key: getattr(self, key) for key in always},
            "coverage": self.coverage,
            "candidates": [each._to_dict() for each in self.candidates],
            **{key: value for key, value in optional.items() if value},
            "notes": self.notes,
        }
        return {key: plain(value) for key, value in data.items()}

    def to_frame(self, *, backend: str | None = None) -> Any:
        """A row for each candidate, in "pandas", "polars" or "pyarrow"."""
        everyone = self.candidates
        columns: dict[str, list[Any]] = {"name": [str(each.name) for each in everyone]}
        for key in ("n", "clusters", "coverage"):
            columns[key] = [getattr(each, key) for each in everyone]
        for name in everyone[0].scores:
            columns[name] = [each.scores[name] for each in everyone]
            if any(name in each.intervals for each in everyone):
                spans = [each.intervals.get(name, (math.nan, math.nan)) for each in everyone]
                columns[f"{name}_low"] = [span[0] for span in spans]
                columns[f"{name}_high"] = [span[1] for span in spans]
            if any(name in each.baselines for each in everyone):
                columns[f"{name}_baseline"] = [
                    each.baselines.get(name, math.nan) for each in everyone
                ]
        columns["p_value"] = [math.nan if c.p_value is None else c.p_value for c in everyone]
        columns["tied"] = [each.tied for each in everyone]
        columns["flags"] = [", ".join(each.flags) for each in everyone]
        return make_frame(columns, backend)

    def _display(self) -> Display:
        return summarise_ranking(self)
