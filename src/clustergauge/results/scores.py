"""The results of `compare`, `assess` and `silhouettes`, with their values by row and by cluster."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any, TypeVar

import numpy as np

from clustergauge.inputs.labels import library_of
from clustergauge.kernels import Array
from clustergauge.measures.inference import Interval
from clustergauge.measures.labels.contingency import PairCounts
from clustergauge.measures.registry import find_measure
from clustergauge.measures.summary import Nesting
from clustergauge.results.display import Display, Grid, PValue
from clustergauge.results.records import ByKey, make_frame, present
from clustergauge.results.result import Result
from clustergauge.results.wording import (
    confidence_levels,
    counted,
    describe_labelled,
    describe_range,
    feature_list,
    overlap_facts,
    read_agreement,
    read_fit,
)

Values = TypeVar("Values")
_PAIR_SENTENCES = {
    "pair_precision": "Pair precision is {:.3f}: {} of the pairs that the clusters join are wrong.",
    "pair_recall": "Pair recall is {:.3f}: {} of the true pairs are missed.",
}
_CHANCE_LEVELS = ("baselines", "p_values", "one_cluster", "singletons")
_CLUSTERS_SHOWN = 12


class _Lazy(Mapping[str, Values]):
    def __init__(self, sources: Mapping[str, Callable[[], Values]] | None = None) -> None:
        self._sources, self._known = dict(sources or {}), dict[str, Values]()

    def __getitem__(self, name: str) -> Values:
        if name not in self._sources:
            raise KeyError(
                f"{name} has no such values here. These do: {', '.join(self) or 'none'}."
            )
        if name not in self._known:
            self._known[name] = self._sources[name]()
        return self._known[name]

    def __contains__(self, name: object) -> bool:
        return name in self._sources

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def __repr__(self) -> str:
        return f"{type(self).__name__}: {', '.join(self) or 'no measure'}"

    def __getstate__(self) -> dict[str, Any]:
        """The values themselves, since the functions that compute them cannot be pickled."""
        return vars(self) | {"_known": dict(self), "_sources": dict.fromkeys(self)}


class ByCluster(_Lazy[Mapping[Any, float]]):
    """A read-only mapping from a measure to its value for each cluster."""

    def to_frame(self, *, backend: str | None = None) -> Any:
        """A row for each cluster, in "pandas", "polars" or "pyarrow"."""
        names = list(dict.fromkeys(name for values in self.values() for name in values))
        columns = {
            key: [values.get(name, np.nan) for name in names] for key, values in self.items()
        }
        return _indexed(columns, "cluster", names, backend)


class ByRow(_Lazy[Array]):
    """A read-only mapping from a measure to its value for each input row; NaN if left out."""

    def __init__(
        self,
        sources: Mapping[str, Callable[[], Array]] | None = None,
        ids: Callable[[], Any] = lambda: None,
    ) -> None:
        super().__init__(sources)
        self._ids = _Lazy({"ids": ids})

    def to_frame(self, *, backend: str | None = None) -> Any:
        """A column for each measure. The input's ids are a pandas index, or else a column "id"."""
        return _indexed(dict(self), "id", self._ids["ids"], backend)


def _indexed(columns: dict[str, Any], title: str, index: Any, backend: str | None) -> Any:
    frame = make_frame(columns, backend)
    if index is None or not columns:
        return frame
    if library_of(frame) == "pandas":
        frame = frame.set_axis(index)
        is_named = library_of(index) == "pandas" or frame.index.nlevels > 1
        return frame if is_named else frame.rename_axis(title)
    keys = list(index.tolist() if hasattr(index, "tolist") else index)
    return make_frame({title: keys, **columns}, backend, labels=[title])


def read_pairs(scores: Mapping[str, float]) -> str:
    """A sentence for each of pair precision and recall that is among the scores."""
    return " ".join(
        sentence.format(score, _shortfall(score))
        for name, sentence in _PAIR_SENTENCES.items()
        if not math.isnan(score := scores.get(name, math.nan))
    )


def _shortfall(score: float) -> str:
    if score in (0, 1):
        return "none" if score else "all"
    return "under 0.1%" if score > 0.999 else f"{min(1 - score, 0.999):.1%}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Scores(Result, ByKey[str, float]):
    """A read-only mapping from each measure asked for to its score; NaN where it is undefined.

    Attributes:
        n: The number of rows scored, with the withheld rows that count against the score.
        coverage: The share of the test's rows that the clustering put in a cluster.
        withheld: The number of the others, by how they were withheld: "noise", "missing",
            "unmatched_id" or "in_no_group".
        left_out: The number of rows that were not scored, by reason.
        classes: The number of reference classes; None for `assess`.
        clusters: The number of predicted clusters, without the withheld rows.
        overlap: From measures of groups: for "truth" and "pred", the rows "in_no_group" and
            "in_several_groups".
        total_weight: The weight of the rows scored, if it is not `n`.
        truth_sample: How the entities were drawn, if the reference is a sample. Then `n` and
            `classes` describe the sample, and `coverage` and `clusters` all rows.
        labelled_pairs: Their counts `tp`, `fp`, `fn` and `tn`, if the reference is
            `LabelledPairs`. Then `n` and `clusters` describe only the records in those pairs.
        blocks: The number of blocks that the intervals rest on, if they were given.
        by_segment: The `Scores` of each segment's rows, if segments were given. Rows without a
            segment are under None.
        variants: The options that each measure used, such as its average or metric.
        undefined: The reason for each NaN.
        intervals: Confidence intervals, if asked for.
        baselines: What shuffled labels score, if asked for.
        p_values: Against a reference, how often shuffled labels score as well.
        one_cluster: What a single cluster would score.
        singletons: What a cluster for each row would score.
        by_cluster: For each measure that has such values, a mapping from cluster to value.
        by_row: Likewise, an array in input order, with NaN where a row was left out and 0
            where it was penalized. Both are worked out when first read, and have a `to_frame`.
        features: The columns that were used as features, if known.
        notes: What a reader should know about these scores.
    """

    _values: Mapping[str, float]
    clusters: int
    classes: int | None = None
    total_weight: float | None = None
    truth_sample: str | None = None
    labelled_pairs: PairCounts | None = None
    blocks: int | None = None
    by_segment: Mapping[Any, "Scores"] = field(default_factory=dict)
    _has_labels: bool = True  # without them, only the mixing of batches is scored
    _identical: bool = False
    _nesting: Nesting | None = None
    _headline: str | None = None  # the measure that the first sentence reads
    _pair_scores: Mapping[str, float] = field(default_factory=dict)  # only for entities
    _misplaced: float | None = None  # the share of rows with a negative silhouette
    _flags: tuple[str, ...] = ()  # remarks on the sizes of the clusters, for a ranking
    overlap: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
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

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON: an undefined score is None."""
        optional = present(
            **self._fields("classes", "total_weight", "truth_sample", "features", "undefined"),
            blocks=self.blocks,
            by_segment=[
                {
                    "segment": segment_name(key) if isinstance(key, date | timedelta) else key,
                    **each.to_dict(),
                }
                for key, each in self.by_segment.items()
            ],
            overlap=self.overlap,
            labelled_pairs=self.labelled_pairs and self.labelled_pairs._asdict(),
            intervals={name: each._asdict() for name, each in self.intervals.items()},
            **self._fields(*_CHANCE_LEVELS),
        )
        main = {"scores": self._values, "variants": self.variants}
        return self._data(main, clusters=self.clusters, **optional)

    def to_frame(self, *, backend: str | None = None) -> Any:
        """A row for each measure, in "pandas", "polars" or "pyarrow"; by default, any there is.

        With segments, their rows follow, and the column "segment" is empty for all rows together.
        """
        parts: dict[str | None, Scores] = {None: self}
        parts |= {segment_name(key): each for key, each in self.by_segment.items()}
        own = {segment: each._frame_columns() for segment, each in parts.items()}
        segments = {"segment": [key for key in parts for _ in self]} if self.by_segment else {}
        columns = {
            title: [v for each in own.values() for v in each.get(title, [math.nan] * len(self))]
            for title in own[None]
        }
        return make_frame(segments | columns, backend)

    def _frame_columns(self) -> dict[str, list[Any]]:
        extras = self._extra_columns("baseline", "p_value", "one_cluster", "singletons")
        numbers = {
            title: [values.get(name, math.nan) for name in self]
            for title, values in {"score": self, **extras}.items()
        }
        variants = [self._variant(name) for name in self]
        return {"measure": list(self), **numbers, "variant": variants}

    def _extra_columns(self, *chance_titles: str) -> dict[str, Mapping[str, float]]:
        return present(
            low={name: each.low for name, each in self.intervals.items()},
            high={name: each.high for name, each in self.intervals.items()},
            **dict(zip(chance_titles, self._fields(*_CHANCE_LEVELS).values(), strict=True)),
        )

    def _variant(self, name: str) -> str:
        def words(option: str, value: Any) -> str:
            if option == "base":
                return {math.e: "nats", 2: "bits"}.get(value, f"base {value:g}")
            if isinstance(value, float):
                return f"{option}={value:g}"
            return value if isinstance(value, str) else f"{option}={value}"

        return ", ".join(words(*option) for option in self.variants.get(name, {}).items())

    def _reading(self) -> str:
        sentences = self._read_pairs(), self._read_headline(), self._read_segments()
        return " ".join(filter(None, sentences))

    def _read_segments(self) -> str:
        name = self._headline or next(iter(self))
        better = find_measure(name).better
        found = {key: each[name] for key, each in self.by_segment.items()}
        found = {key: score for key, score in found.items() if not math.isnan(score)}
        if better is None or len(set(found.values())) < 2:
            return ""
        worst = (min if better == "higher" else max)(found, key=found.__getitem__)
        return (
            f'Of {len(self.by_segment):,} segments, "{segment_name(worst)}" has the worst {name}: '
            f"{found[worst]:.3f}."
        )

    def _table_of_segments(self) -> Grid:
        """All rows together come first. An interval follows its score."""
        parts = [("(all)", self), *((segment_name(k), each) for k, each in self.by_segment.items())]
        columns: list[tuple[str, list[Any]]] = [
            ("segment", [name for name, _ in parts]),
            ("rows", [each.n for _, each in parts]),
        ]
        if any(each.coverage < 1 for _, each in parts):
            columns.append(("coverage", [each.coverage for _, each in parts]))
        for name in self:
            columns.append((name, [each[name] for _, each in parts]))
            spans = [each.intervals.get(name) for _, each in parts]
            for end in ("low", "high") if any(spans) else ():
                columns.append((end, [span and getattr(span, end) for span in spans]))
        titles, cells = zip(*columns, strict=True)
        return Grid("By segment", titles, list(zip(*cells, strict=True)))

    def _read_pairs(self) -> str:
        """With many small clusters, wrong merges and wrong splits are what a reader can act on."""
        if self.truth_sample and self.classes:
            sample = counted(self.classes, "sampled entity", "sampled entities")
            return f"Estimated from {sample}. {read_pairs(self)}"
        if self.labelled_pairs:
            return f"Scored on {self.labelled_pairs.total:,} labelled pairs. {read_pairs(self)}"
        is_of_pairs = self._headline is None or (self._pair_scores and not self._identical)
        return read_pairs(self) if is_of_pairs else ""

    def _read_headline(self) -> str:
        if self._headline is None:
            return ""
        measure, value = find_measure(self._headline), self[self._headline]
        if self.classes is None:
            return read_fit(measure, value, self._misplaced)
        return read_agreement(measure, value, self._identical, not self.left_out, self._nesting)

    def _display(self) -> Display:
        extras = self._extra_columns("shuffled", "p", "one cluster", "singletons")
        if "p" in extras:
            extras["p"] = {name: PValue(value) for name, value in extras["p"].items()}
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
        if self.classes is not None and not self.truth_sample:
            groups += f", against {self.classes:,} in the reference"
        if self.labelled_pairs or not self._has_labels:
            groups = ""
        levels = confidence_levels(self.intervals.values())
        facts = {
            "Groups" if self.overlap else "Clusters": groups,
            "Labelled pairs": describe_labelled(self.labelled_pairs) if self.labelled_pairs else "",
            **overlap_facts(self.overlap),
            "Weight": "" if self.total_weight is None else f"{self.total_weight:,.10g} in all",
            "Intervals": levels
            + (f", over {self.blocks:,} blocks" if levels and self.blocks else ""),
            "Features": feature_list(self.features),
        }
        against = "the points" if self.classes is None else "a reference"
        if any(find_measure(name).kind == "graph" for name in self):
            against = "the graph"
        tables = [table, self._table_of_segments()] if self.by_segment else [table]
        title = f"Clusters against {against}" if self._has_labels else "The mixing of batches"
        return self._framed(title, self._reading(), tables, facts)


def segment_name(segment: Any) -> str:
    if isinstance(segment, datetime | timedelta):
        return str(segment).removesuffix(" 00:00:00").removesuffix(", 0:00:00")
    return "(none)" if segment is None else str(segment)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Silhouettes(Result):
    """Each array has one entry for each row that is in a cluster.

    Attributes:
        values: The row's silhouette, (b - a) / max(a, b).
        a: Its mean distance to the rest of its cluster; 0 if it is alone.
        b: Its least mean distance to another cluster.
        neighbours: The label of that other cluster.
        labels: Its own label.
        rows: Its position in the input.
        mean: The silhouette of the whole clustering, in which a withheld row counts as 0.
        by_cluster: The mean silhouette under each label.
        n: The number of rows scored.
        left_out: The number of rows that were not scored, by reason.
        notes: What a reader should know.
    """

    values: Array
    a: Array
    b: Array
    neighbours: Array
    labels: Array
    rows: Array
    mean: float
    by_cluster: Mapping[Any, float]
    _misplaced: float | None
    _column: Any = None  # the name of the column that the labels came in

    def to_frame(self, *, backend: str | None = None) -> Any:
        """The arrays as columns, in "pandas", "polars" or "pyarrow"."""
        columns = {
            "row": self.rows,
            "label": self.labels.tolist(),
            "silhouette": self.values,
            "a": self.a,
            "b": self.b,
            "neighbour": self.neighbours.tolist(),
        }
        return make_frame(columns, backend, labels=("label", "neighbour"))

    def _display(self) -> Display:
        weakest = sorted(self.by_cluster.items(), key=lambda item: item[1])[:_CLUSTERS_SHOWN]
        grid = Grid("Clusters", ("cluster", "silhouette"), [(str(k), mean) for k, mean in weakest])
        facts = {"Clusters": f"{len(weakest):,} of {len(self.by_cluster):,}, weakest first"}
        return self._framed("Silhouettes", self._reading(), [grid], facts)

    def _reading(self) -> str:
        return read_fit(find_measure("silhouette"), self.mean, self._misplaced)
