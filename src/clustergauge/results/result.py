"""What every result has: its rows, its notes, and ways to be printed and saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from clustergauge.results.context import coverage_of
from clustergauge.results.display import Display, Grid, as_html, as_text
from clustergauge.results.plain import plain
from clustergauge.results.read_only import protect_mappings
from clustergauge.results.wording import LOW_COVERAGE, percent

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
    """Prints well in a terminal and in a notebook."""

    n: int
    left_out: Mapping[str, int] = field(default_factory=dict)
    notes: Sequence[str] = ()
    _unclustered: int = 0  # rows that were scored, but as singletons or as noise

    def __post_init__(self) -> None:
        protect_mappings(self)

    @property
    def coverage(self) -> float:
        """The share of all input rows that were scored as members of a cluster."""
        return coverage_of(self.n, self.left_out, self._unclustered)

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
        """Adds what became of the rows, and the notes. Facts that are empty are not shown."""
        others, share = sum(self.left_out.values()), percent(self.coverage)
        if self.coverage < LOW_COVERAGE:
            reading = (
                f"Coverage is only {share}: {self.n - self._unclustered:,} of {self.n + others:,} "
                f"rows were scored{' as members of a cluster' if self._unclustered else ''}. "
                f"{reading}"
            ).rstrip()
        rows = {
            "Rows": f"{self.n:,} scored, {others:,} left out; coverage {share}",
            "Left out": "; ".join(
                f"{count:,} {_REASONS.get(why, why.replace('_', ' '))}"
                for why, count in self.left_out.items()
            ),
        }
        shown = [(label, text) for label, text in {**rows, **facts}.items() if text]
        return Display(title, reading, tables, shown, self.notes)

    def _data(self, main: Mapping[str, Any], **details: Any) -> dict[str, Any]:
        """Strict JSON, with the keys that all results share."""
        rows = {"coverage": self.coverage, "left_out": self.left_out}
        data = {"schema": 1, "n": self.n, **main, **rows, **details, "notes": self.notes}
        return {key: plain(value) for key, value in data.items()}

    def _fields(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}
