"""What every result has: its rows, its notes, and ways to be printed and saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypeVar

from clustergauge.inputs.rows import NOTHING_WITHHELD, Withheld
from clustergauge.measures.summary import ScoredRows
from clustergauge.results.display import Display, Grid, as_html, as_text
from clustergauge.results.records import lists_as_data, plain, protect_mappings
from clustergauge.results.wording import LOW_COVERAGE, describe_withheld, percent

AnyResult = TypeVar("AnyResult", bound="Result")

_REASONS = {
    "missing": "with a missing value",
    "noise": "labelled as noise",
    "truth_noise": "noise in the reference",
    "zero_weight": "of weight 0",
    "missing_weight": "with a missing weight",
    "missing_id": "without an id",
    "unmatched_id": "with an unmatched id",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """The base of every result. It prints well in a terminal and in a notebook."""

    n: int
    left_out: Mapping[str, int] = field(default_factory=dict)
    notes: Sequence[str] = ()
    _withheld: Withheld = NOTHING_WITHHELD

    def __post_init__(self) -> None:
        protect_mappings(self)

    @property
    def coverage(self) -> float:
        """The share of the test's rows that the clustering put in a cluster."""
        return self._withheld.coverage

    @property
    def withheld(self) -> Mapping[str, int]:
        """The number of the test's rows that are in no cluster, by how they were withheld."""
        return self._withheld.by_way

    def __repr__(self) -> str:
        return as_text(self._display())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        return as_html("results/notebook.html", display=self._display())

    def _display(self) -> Display:
        raise NotImplementedError

    def _framed(
        self, title: str, reading: str, tables: Sequence[Grid], facts: Mapping[str, str]
    ) -> Display:
        """A display with the counts of rows and the notes added. Empty facts are not shown."""
        others, share = sum(self.left_out.values()), percent(self.coverage)
        sentences = [reading, self._read_withheld()]
        if self.coverage < LOW_COVERAGE:
            sentences = [f"Coverage is only {share}.", *sentences[::-1]]
        reading = " ".join(filter(None, sentences))
        rows = {
            "Rows": f"{self.n:,} scored, {others:,} left out"
            + f"; coverage {share}" * (self.coverage < 1),
            "Left out": "; ".join(
                f"{count:,} {_REASONS.get(why, why.replace('_', ' '))}"
                for why, count in self.left_out.items()
            ),
        }
        shown = [(label, text) for label, text in {**rows, **facts}.items() if text]
        return Display(title, reading, tables, shown, self.notes)

    def _read_withheld(self) -> str:
        return describe_withheld(self._withheld, self.n)

    def _data(self, main: Mapping[str, Any], **details: Any) -> dict[str, Any]:
        """Strict JSON, with the keys that all results share."""
        rows = {"coverage": self.coverage, "left_out": self.left_out, "withheld": self.withheld}
        data = {"schema": 1, "n": self.n, **main, **rows, **details, "notes": self.notes}
        return {key: plain(value) for key, value in data.items()}

    def _fields(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ListResult(Result):
    """A result whose findings are lists of typed records, which give its data and its frame."""

    _lists: ClassVar[tuple[str, ...]]  # the names of those fields, the main one first
    _top: int  # how many records of each list are printed

    def to_dict(self, *, limit: int | None = 10_000) -> dict[str, Any]:
        """Strict JSON. Each list stops at `limit`, and "omitted" counts what is beyond it."""
        return self._data(self._totals(), **lists_as_data(self._fields(*self._lists), limit))

    def to_frame(self, *, backend: str | None = None) -> Any:
        """The first list as a data frame. Each of the others has a `to_frame` of its own."""
        return getattr(self, self._lists[0]).to_frame(backend=backend)

    def _totals(self) -> dict[str, Any]:
        """What the JSON holds besides the lists."""
        raise NotImplementedError


def row_fields(rows: ScoredRows) -> dict[str, Any]:
    """The fields of a `Result` that account for its rows. Penalized rows count as scored."""
    n = rows.n + rows.withheld.count("penalized")
    return {"n": n, "left_out": rows.left_out, "_withheld": rows.withheld}


def with_notes(result: AnyResult, *notes: str) -> AnyResult:
    return replace(result, notes=[*notes, *result.notes])
