"""The result of `explain` for two labelings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from clustergauge.analysis.explaining.disputes import DisputedPair, Fault
from clustergauge.analysis.explaining.matches import ClassMatch, MovedRow
from clustergauge.results.context import coverage_of
from clustergauge.results.display import Display, Result
from clustergauge.results.explanation_wording import summarise_labels
from clustergauge.results.records import Records, lists_as_data
from clustergauge.summaries.contingency import Contingency, PairCounts


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Explanation(Result):
    """How a clustering differs from a reference. The lists are whole; only printing cuts them.

    Attributes:
        table: The contingency table of the rows scored.
        classes: Each class with its matched cluster, precision and recall; the worst first.
        splits: The classes that lie in several clusters, costliest first. Their pairs sum to FN.
        merges: The clusters that hold several classes, costliest first. Their pairs sum to FP.
        moved: The rows outside their class's cluster, in input order. None if only a table, or
            rows that are not in memory, were given.
        n_moved: The number of those rows, which a table is enough for.
        disputed: The pairs of rows that only one labeling keeps together. None with weights, with
            more than 100,000 such pairs, and where `moved` is.
        left_out: The number of rows that were not scored, by reason.
        notes: What a reader should know.
    """

    table: Contingency
    classes: Records[ClassMatch]
    splits: Records[Fault]
    merges: Records[Fault]
    moved: Records[MovedRow] | None
    n_moved: int
    disputed: Records[DisputedPair] | None
    left_out: Mapping[str, int]
    notes: Sequence[str]
    _top: int
    _unclustered: int

    @property
    def n(self) -> int:
        """The number of rows scored."""
        return self.table.n

    @property
    def coverage(self) -> float:
        """The share of all input rows that were scored as members of a cluster."""
        return coverage_of(self.n, self.left_out, self._unclustered)

    @property
    def pairs(self) -> PairCounts | None:
        """The four pair counts; None for fractional weights."""
        return self.table.pairs if self.table._whole else None

    def to_dict(self, *, limit: int | None = 10_000) -> dict[str, Any]:
        """Strict JSON. Each list stops at `limit`, and "omitted" counts what is beyond it."""
        lists = ("classes", "splits", "merges", "moved", "disputed")
        return {
            "schema": 1,
            "n": self.n,
            "coverage": self.coverage,
            "left_out": dict(self.left_out),
            "shape": list(self.table.shape),
            "pairs": self.pairs and self.pairs._asdict(),
            "n_moved": self.n_moved,
            **lists_as_data({name: getattr(self, name) for name in lists}, limit),
            "notes": list(self.notes),
        }

    def to_frame(self, *, backend: str | None = None) -> Any:
        """`classes` as a data frame. Each of the other lists has a `to_frame` of its own."""
        return self.classes.to_frame(backend=backend)

    def _display(self) -> Display:
        return summarise_labels(self)
