"""The result of `compare` and of `assess`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from clustergauge.inference import Interval
from clustergauge.measures.registry import find_measure
from clustergauge.results.breakdown import ByCluster, ByRow
from clustergauge.results.context import coverage_of
from clustergauge.results.display import Display, Grid, Result, json_number, make_frame
from clustergauge.results.read_only import protect_mappings
from clustergauge.results.wording import (
    describe_range,
    feature_fact,
    headline,
    read_agreement,
    read_fit,
    row_facts,
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Scores(Result, Mapping[str, float]):
    """A read-only mapping from each measure asked for to its score; NaN where it is undefined.

    Attributes:
        n: The number of rows scored.
        coverage: The share of all input rows that were scored as members of a cluster.
            Rows left out do not count, nor do noise and unmatched rows scored as singletons.
        left_out: The number of rows that were not scored, by reason.
        classes: The number of reference classes; None for `assess`.
        clusters: The number of predicted clusters.
        total_weight: The weight of the rows scored, if it is not `n`.
        variants: The options that each measure used, such as its average or metric.
        undefined: The reason for each NaN.
        intervals: Confidence intervals, if asked for.
        baselines: What shuffled labels score, if asked for.
        p_values: How often shuffled labels score as well.
        one_cluster: What a single cluster would score.
        singletons: What a cluster for each row would score.
        by_cluster: For each measure that has such values, a mapping from cluster to value.
        by_row: Likewise, an array in input order, with NaN where a row was left out. Both are
            worked out when first read, and have a `to_frame`.
        features: The columns that were used as features, if known.
        notes: What a reader should know about these scores.
    """

    _values: Mapping[str, float]
    n: int
    clusters: int
    classes: int | None = None
    total_weight: float | None = None
    _unclustered: int = 0
    _identical: bool = False
    _headline: str | None = None  # the measure that the first sentence reads
    _misplaced: float | None = None  # the share of rows with a negative silhouette
    left_out: Mapping[str, int] = field(default_factory=dict)
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    undefined: Mapping[str, str] = field(default_factory=dict)
    intervals: Mapping[str, Interval] = field(default_factory=dict)
    baselines: Mapping[str, float] = field(default_factory=dict)
    p_values: Mapping[str, float] = field(default_factory=dict)
    one_cluster: Mapping[str, float] = field(default_factory=dict)
    singletons: Mapping[str, float] = field(default_factory=dict)
    by_cluster: ByCluster = field(default_factory=ByCluster)
    by_row: ByRow = field(default_factory=ByRow)
    features: Sequence[str] = ()
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        protect_mappings(self)

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    @property
    def coverage(self) -> float:
        return coverage_of(self.n, self.left_out, self._unclustered)

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: an undefined score is None."""
        optional = {
            "classes": self.classes,
            "total_weight": self.total_weight,
            "features": list(self.features),
            "undefined": dict(self.undefined),
            "intervals": {name: each._asdict() for name, each in self.intervals.items()},
            **{key: _json_numbers(values) for key, values in self._chance_levels().items()},
        }
        return {
            "schema": 1,
            "n": self.n,
            "scores": _json_numbers(self),
            "variants": {name: dict(options) for name, options in self.variants.items()},
            "coverage": self.coverage,
            "left_out": dict(self.left_out),
            "clusters": self.clusters,
            **{key: value for key, value in optional.items() if value},
            "notes": list(self.notes),
        }

    def to_frame(self, *, backend: str | None = None) -> Any:
        """A row for each measure, in "pandas", "polars" or "pyarrow"; by default, any there is."""
        extras = self._extra_columns("baseline", "p_value", "one_cluster", "singletons")
        numbers = {
            title: [values.get(name, math.nan) for name in self]
            for title, values in {"score": self, **extras}.items()
        }
        variants = [self._variant(name) for name in self]
        return make_frame({"measure": list(self), **numbers, "variant": variants}, backend)

    def _chance_levels(self) -> dict[str, Mapping[str, float]]:
        names = ("baselines", "p_values", "one_cluster", "singletons")
        return {name: getattr(self, name) for name in names}

    def _extra_columns(self, *chance_titles: str) -> dict[str, Mapping[str, float]]:
        columns: dict[str, Mapping[str, float]] = {
            "low": {name: each.low for name, each in self.intervals.items()},
            "high": {name: each.high for name, each in self.intervals.items()},
            **dict(zip(chance_titles, self._chance_levels().values(), strict=True)),
        }
        return {title: values for title, values in columns.items() if values}

    def _variant(self, name: str) -> str:
        def words(option: str, value: Any) -> str:
            if option == "base":
                return {math.e: "nats", 2: "bits"}.get(value, f"base {value:g}")
            return (
                value
                if isinstance(value, str)
                else f"{option}={value:g}"
                if isinstance(value, float)
                else f"{option}={value}"
            )

        return ", ".join(words(*option) for option in self.variants.get(name, {}).items())

    def _reading(self) -> str:
        if self._headline is None:
            return ""
        measure, value = find_measure(self._headline), self[self._headline]
        if self.classes is None:
            return read_fit(measure, value, self._misplaced)
        return read_agreement(measure, value, self._identical, not self.left_out)

    def _display(self) -> Display:
        extras = self._extra_columns("shuffled", "p", "one cluster", "singletons")
        rows = [
            (
                name,
                score,
                *(values.get(name) for values in extras.values()),
                describe_range(find_measure(name)),
                find_measure(name).better,
                self._variant(name),
            )
            for name, score in self.items()
        ]
        table = Grid("Scores", ("measure", "score", *extras, "range", "better", "variant"), rows)
        groups = f"{self.clusters:,}"
        if self.classes is not None:
            groups += f", against {self.classes:,} in the reference"
        facts = [*row_facts(self.n, self.left_out, self.coverage), ("Clusters", groups)]
        if self.total_weight is not None:
            facts.append(("Weight", f"{self.total_weight:,.10g} in all"))
        if self.intervals:
            levels = sorted({each.confidence for each in self.intervals.values()})
            facts.append(("Intervals", " and ".join(f"{100 * level:g}%" for level in levels)))
        if self.features:
            facts.append(feature_fact(self.features))
        title = (
            "Clusters against the points"
            if self.classes is None
            else "Clusters against a reference"
        )
        reading = headline(
            self._reading(), n=self.n, left_out=self.left_out, unclustered=self._unclustered
        )
        return Display(title, reading, [table], facts, self.notes)


def _json_numbers(values: Mapping[str, float]) -> dict[str, float | None]:
    return {name: json_number(value) for name, value in values.items()}
