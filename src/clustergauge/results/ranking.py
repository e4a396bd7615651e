"""The results of `rank`, `sweep` and `rank_embeddings`, and the candidates in them."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from clustergauge.inputs.rows import NOTHING_WITHHELD, Withheld
from clustergauge.kernels import Array
from clustergauge.measures.inference import Interval
from clustergauge.results.display import Display, Grid, PValue
from clustergauge.results.distinct import Distinctness
from clustergauge.results.records import ByKey, make_frame, present, protect_mappings
from clustergauge.results.result import Result
from clustergauge.results.wording import OUTCOMES, feature_list, listing

_MOST_IN_MATRIX = 10  # candidates, in the table of each pair's agreement
_MOST_CLUSTERS = 10  # in the table of the least stable
BIOLOGY, MIXING, TOTAL = "bio_conservation", "batch_correction", "total"
SHARES = {BIOLOGY: 0.6, MIXING: 0.4}
LEAST_BIOLOGY = 0.2  # under this, mixing counts in proportion, since random numbers mix perfectly
_TITLES = {BIOLOGY: "Biology kept", MIXING: "Batches mixed"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    """One clustering in a `Ranking`.

    Attributes:
        name: Its key or column name.
        scores: Its score on each measure; NaN where that is undefined.
        n: The number of rows behind its score on the ranking measure.
        clusters: Its number of clusters, without the withheld rows.
        coverage: The share of the test's rows that it puts in a cluster.
        withheld: The number of the others, by how they are withheld.
        overlap: Under measures of groups, its rows "in_no_group" and "in_several_groups".
        flags: Any of "one cluster", "nearly all singletons" and "mostly noise".
        tied: Whether a paired test cannot tell it from the best. None if there is no test.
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
    _withheld: Withheld = field(default=NOTHING_WITHHELD, repr=False)
    coverage: float = field(init=False)
    flags: tuple[str, ...] = ()
    tied: bool | None = None
    p_value: float | None = None
    overlap: Mapping[str, int] = field(default_factory=dict, repr=False)
    undefined: Mapping[str, str] = field(default_factory=dict, repr=False)
    intervals: Mapping[str, Interval] = field(default_factory=dict, repr=False)
    baselines: Mapping[str, float] = field(default_factory=dict, repr=False)
    params: Mapping[str, Any] = field(default_factory=dict, repr=False)
    labels: Array | None = field(default=None, repr=False)
    jaccard: Mapping[Any, float] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "coverage", self._withheld.coverage)
        protect_mappings(self)

    @property
    def withheld(self) -> Mapping[str, int]:
        return self._withheld.by_way

    def _to_dict(self) -> dict[str, Any]:
        always = (
            "name",
            "n",
            "scores",
            "clusters",
            "coverage",
            "withheld",
            "flags",
            "tied",
            "p_value",
        )
        optional = present(
            overlap=self.overlap,
            undefined=self.undefined,
            intervals={name: each._asdict() for name, each in self.intervals.items()},
            baselines=self.baselines,
            params=self.params,
            jaccard=self.jaccard,
        )
        return {key: getattr(self, key) for key in always} | optional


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
        distinct: Against the points or a graph, whether the winner's clusters are distinct. None
            with weights, or for over 100 clusters of points.
        blocks: The number of blocks that the tests and intervals rest on, if they were given.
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
    distinct: Distinctness | None = None
    blocks: int | None = None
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
            **present(
                agreement=self.agreement,
                distinct=self.distinct and self.distinct._in_brief(),
                blocks=self.blocks,
                features=self.features,
            ),
        )

    def to_frame(self, *, backend: str | None = None) -> Any:
        """A row for each candidate, in "pandas", "polars" or "pyarrow"."""
        everyone = self.candidates
        columns: dict[str, list[Any]] = {"name": [str(each.name) for each in everyone]}
        for key in ("n", "clusters", "coverage"):
            columns[key] = [getattr(each, key) for each in everyone]
        for key in everyone[0].overlap:
            columns[key] = [each.overlap.get(key) for each in everyone]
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
            facts["Test"] = (
                f"paired{f' over {self.blocks:,} blocks' if self.blocks else ''}, at {level} "
                "confidence; p allows for the number of comparisons"
            )
        if any(self.by in each.intervals for each in everyone):
            facts["Intervals"] = f"{level}, for {self.by}"
        facts["Variants"] = _describe_variants(self.variants)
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
            counts = {each.name: each._withheld.count(outcome) for each in self.candidates}
            named = [f"{rows:,} by {name}" for name, rows in counts.items() if rows]
            if named and len(self) > 1 and len(set(counts.values())) == 1:
                named = [f"{max(counts.values()):,} by every candidate"]
            sentences += [f"Rows withheld: {listing(named)}. Each {words}."] if named else []
        if len({each._withheld.count("dropped") for each in self.candidates}) > 1:
            sentences.append(
                "So the scores are of different rows, and do not show which is better."
            )
        return " ".join(sentences)

    def _reading(self) -> str:
        best, by, others = self.best, self.by, self.candidates[1:]
        known = [each.scores[by] for each in self.candidates if not math.isnan(each.scores[by])]
        if best is None:
            return f"No candidate has a value of {by}, so there is no best. The notes say why."
        score = best.scores[by]
        having = "" if len(known) == len(self) else " with a score"
        if self.against == "each other":
            return (
                f"The {len(known):,} candidates{having} agree with each other at a mean {by} of "
                f"{sum(known) / len(known):.3f}. {best.name} is the most typical, at {score:.3f}; "
                "that does not make it right."
            )
        count = f"{len(known):,}{having}"
        sentences = [f"{best.name} is the best of {count} by {by}, at {score:.3f}."]
        lacks_reference = self.against != "reference" and not isinstance(self, EmbeddingRanking)
        if lacks_reference:  # not "best": the points may have no clusters at all
            extreme = "highest" if self.better == "higher" else "lowest"
            lead = "is the gap's pick" if by == "gap" else f"has the {extreme} {by}"
            sentences = [f"{best.name} {lead} of the {count}, at {score:.3f}."]
        if best.flags and by != "gap":  # the gap allows for the number of clusters
            sentences.append(f"But it is {listing(best.flags)}, which can flatter a score.")
        if tied := [each.name for each in others if each.tied]:
            sentences.append(f"A paired test cannot tell it from {listing(tied)}.")
        elif equal := [each.name for each in others if math.isclose(each.scores[by], score)]:
            sentences.append(f"It shares that score with {listing(equal)}.")
        elif self.against == "reference" and any(each.tied is False for each in others):
            sentences.append("It is clearly ahead of every other that could be tested.")
        if self.distinct is not None and best.clusters > 1:
            sentences.append(self.distinct._reading("its"))
        elif lacks_reference:
            sentences.append("To test whether there are clusters at all, use distinct.")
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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EmbeddingRanking(Ranking):
    """The result of `rank_embeddings`, which shows the measures under their two means."""

    _groups: Mapping[str, Sequence[str]]  # the measures behind each mean

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: an undefined score is None."""
        return super().to_dict() | {"groups": {k: list(v) for k, v in self._groups.items()}}

    def _display(self) -> Display:
        tables = [self._table("Embeddings", [TOTAL, *self._groups])]
        tables += [self._table(_TITLES[mean], names) for mean, names in self._groups.items()]
        facts = {
            "Rows": self._describe_rows(),
            "Total": " + ".join(f"{share} × {mean}" for mean, share in SHARES.items()),
            "Means": f"of the measures in each table, from 0 to 1. {BIOLOGY} counts only what is "
            f"above chance, and where it is under {LEAST_BIOLOGY}, {MIXING} shrinks in proportion",
            "Variants": _describe_variants(self.variants),
        }
        return self._framed("Embeddings of the same rows", self._reading(), tables, facts)

    def _table(self, title: str, names: Sequence[str]) -> Grid:
        rows = [(str(each.name), *(each.scores[n] for n in names)) for each in self.candidates]
        return Grid(title, ["embedding", *names], rows)

    def _reading(self) -> str:
        if (best := self.best) is None:
            return super()._reading()
        sentences = [super()._reading()]
        for mean, praise in (BIOLOGY, "the biology is kept"), (MIXING, "the batches are mixed"):
            own = best.scores[mean]
            others = [each for each in self.candidates if not math.isclose(each.scores[mean], own)]
            if ahead := [each.name for each in others if each.scores[mean] > own]:
                sentences.append(f"By {mean}, {praise} better in {listing(ahead)}.")
        return " ".join(sentences)


def _describe_variants(variants: Mapping[str, Mapping[str, Any]]) -> str:
    users: dict[str, list[str]] = {}
    for measure, options in variants.items():
        for option, value in options.items():
            shown = f"{value:g}" if isinstance(value, float) else value
            users.setdefault(f"{option} {shown}", []).append(measure)
    return "; ".join(f"{setting} for {listing(names)}" for setting, names in users.items())
