"""The result of `rank` and of `sweep`."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from clustergauge.results.candidate import Candidate
from clustergauge.results.display import Display, Grid, PValue
from clustergauge.results.frames import make_frame
from clustergauge.results.plain import present
from clustergauge.results.ranking_wording import describe_variants
from clustergauge.results.read_only import ByKey
from clustergauge.results.result import Result
from clustergauge.results.wording import OUTCOMES, feature_list, listing

_MOST_IN_MATRIX = 10
_MOST_CLUSTERS = 10


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(Result, ByKey[Hashable, Candidate]):
    """A read-only mapping from each name to its `Candidate`, best first.

    Attributes:
        candidates: The candidates, best first. Those without a score come last.
        by: The measure that orders them.
        better: Whether "higher" or "lower" is better on that measure.
        against: What it compares them with: "reference", "points", "graph" or "each other".
        winners: The name of the candidate that each measure picks, if it picks one.
        n: The number of rows behind the first candidate's score on that measure. The others have
            the same, unless their withheld rows are dropped.
        coverage: That of the first candidate.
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
    against: Literal["reference", "points", "graph", "each other"]
    winners: Mapping[str, Hashable]
    confidence: float
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    agreement: Mapping[Any, Mapping[Any, float]] = field(default_factory=dict)
    features: Sequence[str] = ()
    _unranked: Sequence[str] = ()  # measures that a candidate can raise by withholding rows
    _values: Mapping[Hashable, Candidate] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_values", {each.name: each for each in self.candidates})
        super().__post_init__()

    @property
    def best(self) -> Candidate | None:
        """The first candidate; None if the ranking measure names no winner."""
        return self[self.winners[self.by]] if self.by in self.winners else None

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: an undefined score is None."""
        return self._data(
            self._fields("by", "better", "against", "confidence", "winners", "variants"),
            candidates=[each._to_dict() for each in self.candidates],
            **present(agreement=self.agreement, features=self.features),
        )

    def to_frame(self, *, backend: str | None = None) -> Any:
        """A row for each candidate, in "pandas", "polars" or "pyarrow"."""
        everyone = self.candidates
        columns: dict[str, list[Any]] = {"name": [str(each.name) for each in everyone]}
        for key in ("n", "clusters", "coverage"):
            columns[key] = [getattr(each, key) for each in everyone]
        for key in everyone[0].overlap:
            columns[key] = [each.overlap[key] for each in everyone]
        for name in everyone[0].scores:
            columns[name] = [each.scores[name] for each in everyone]
            if any(name in each.intervals for each in everyone):
                spans = [each.intervals.get(name, (math.nan, math.nan)) for each in everyone]
                columns[f"{name}_low"] = [span[0] for span in spans]
                columns[f"{name}_high"] = [span[1] for span in spans]
            if any(name in each.baselines for each in everyone):
                columns[f"{name}_baseline"] = [c.baselines.get(name, math.nan) for c in everyone]
        columns["p_value"] = [math.nan if c.p_value is None else c.p_value for c in everyone]
        columns["tied"] = [each.tied for each in everyone]
        columns["flags"] = [", ".join(each.flags) for each in everyone]
        return make_frame(columns, backend)

    def _display(self) -> Display:
        everyone, level = self.candidates, f"{100 * self.confidence:g}%"
        facts = {
            "Rows": self._describe_rows(),
            "Order": f"by {self.by}, where {self.better} is better",
        }
        if any(each.p_value is not None for each in everyone):
            facts["Test"] = f"paired, at {level} confidence; p allows for the number of comparisons"
        if any(self.by in each.intervals for each in everyone):
            facts["Intervals"] = f"{level}, for {self.by}"
        facts["Variants"] = describe_variants(self.variants)
        facts["Features"] = feature_list(self.features)
        tables = [self._main_table(), *self._agreement_tables(), *self._jaccard_tables()]
        opponent = self.against if self.against == "each other" else f"the {self.against}"
        return self._framed(f"Candidates against {opponent}", self._reading(), tables, facts)

    def _describe_rows(self) -> str:
        if len({each.n for each in self.candidates}) > 1:
            least, most = (end(each.n for each in self.candidates) for end in (min, max))
            return f"from {least:,} to {most:,} for each candidate"
        return f"the same {self.n:,} for all, {sum(self.left_out.values()):,} left out"

    def _read_withheld(self) -> str:
        sentences = []
        for outcome, words in OUTCOMES.items():
            counts = ((each.name, each._withheld.count(outcome)) for each in self.candidates)
            if named := [f"{rows:,} by {name}" for name, rows in counts if rows]:
                sentences.append(f"Rows withheld: {listing(named)}. Each {words}.")
        return " ".join(sentences)

    def _reading(self) -> str:
        best, by, others = self.best, self.by, self.candidates[1:]
        known = [each.scores[by] for each in self.candidates if not math.isnan(each.scores[by])]
        if best is None:
            return f"No candidate has a value of {by}, so there is no best. The notes say why."
        score = best.scores[by]
        if by == "gap" and best.clusters == 1:
            return (
                "The gap finds no sign of clusters: no candidate's is clearly greater than that of "
                "a single cluster."
            )
        having = "" if len(known) == len(self) else " with a score"
        if self.against == "each other":
            return (
                f"The {len(known):,} candidates{having} agree with each other at a mean {by} of "
                f"{sum(known) / len(known):.3f}. {best.name} is the most typical, at {score:.3f}; "
                "that does not make it right."
            )
        sentences = [f"{best.name} is the best of {len(known):,}{having} by {by}, at {score:.3f}."]
        if best.flags:
            sentences.append(f"But it is {listing(best.flags)}, which can flatter a score.")
        if tied := [each.name for each in others if each.tied]:
            sentences.append(f"A paired test cannot tell it from {listing(tied)}.")
        elif equal := [each.name for each in others if math.isclose(each.scores[by], score)]:
            sentences.append(f"It shares that score with {listing(equal)}.")
        elif any(each.tied is False for each in others):
            sentences.append("It is clearly ahead of every other that could be tested.")
        return " ".join(sentences)

    def _main_table(self) -> Grid:
        everyone, by = self.candidates, self.by
        spans = [each.intervals.get(by) for each in everyone]
        is_partial = any(each.coverage < 1 for each in everyone)
        columns: dict[str, list[Any]] = {
            "candidate": [str(each.name) for each in everyone],
            "clusters": [each.clusters for each in everyone],
            "coverage": [each.coverage if is_partial else None for each in everyone],
            "in none": [each.overlap.get("in_no_group") for each in everyone],
            "in several": [each.overlap.get("in_several_groups") for each in everyone],
        }
        for name in everyone[0].scores:
            columns[name] = [each.scores[name] for each in everyone]
            if name == by:
                columns["low"] = [span and span.low for span in spans]
                columns["high"] = [span and span.high for span in spans]
                columns["shuffled"] = [each.baselines.get(by) for each in everyone]
        columns["p"] = [None if each.p_value is None else PValue(each.p_value) for each in everyone]
        columns["remarks"] = [self._remarks(each) for each in everyone]
        filled = {key: cells for key, cells in columns.items() if any(c is not None for c in cells)}
        return Grid("Candidates", list(filled), list(zip(*filled.values(), strict=True)))

    def _remarks(self, candidate: Candidate) -> str:
        lead = "most typical" if self.against == "each other" else "best"
        standing = [lead] if candidate is self.best else ["tied"] if candidate.tied else []
        return ", ".join([*standing, *candidate.flags])

    def _agreement_tables(self) -> list[Grid]:
        if not 0 < len(self.agreement) <= _MOST_IN_MATRIX:
            return []
        names = [name for name in self if name in self.agreement]
        rows = [
            (number, str(first), *(self.agreement[first].get(second) for second in names))
            for number, first in enumerate(names, 1)
        ]
        columns = ["no.", "candidate", *(str(row[0]) for row in rows)]
        return [Grid(f"Each pair, by {self.by}", columns, rows)]

    def _jaccard_tables(self) -> list[Grid]:
        if self.best is None or not (jaccard := self.best.jaccard):
            return []
        weakest = sorted(jaccard, key=jaccard.__getitem__)[:_MOST_CLUSTERS]
        title = f"Clusters of {self.best.name}, least stable first"
        if len(weakest) < len(jaccard):
            title += f" ({len(weakest)} of {len(jaccard):,})"
        return [Grid(title, ("cluster", "jaccard"), [(str(key), jaccard[key]) for key in weakest])]
