"""The result of `explain` for one run and the next."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from clustergauge.inputs.rows import add_counts
from clustergauge.results.display import Display, Grid
from clustergauge.results.explanation import LARGEST_MATRIX, Explanation, real_merges, real_splits
from clustergauge.results.records import Records, first_of
from clustergauge.results.wording import counted

STATUSES = "unchanged", "grown", "shrunk", "merged", "split", "new", "retired"


class ClusterStatus(NamedTuple):
    """What became of a cluster."""

    cluster: Hashable
    """Its stable id: the label of the earlier cluster that it continues, or else a fresh one."""
    status: str
    """One of "unchanged", "grown", "shrunk", "merged", "split", "new" or "retired"."""
    before: Hashable
    """None if it continues no earlier cluster."""
    after: Hashable
    """Its label in the later run; None if it is retired."""
    size_before: float
    size_after: float


class StableId(NamedTuple):
    """A row of the later run, and the stable id of its cluster; None if it is in none."""

    id: Hashable
    cluster: Hashable


class ClusterShare(NamedTuple):
    """A cluster of the earlier run and its match in the later one. Either may be None."""

    before: Hashable
    after: Hashable
    size_before: float
    """Its rows, or their total weight, with those that the other run lacks."""
    size_after: float
    share_before: float
    """Of all the labelled rows of that run."""
    share_after: float
    change: float
    """The share after, less the share before."""


class OneSidedRow(NamedTuple):
    """A row that only one of the runs has, and its cluster there."""

    id: Hashable
    label: Hashable


class Move(NamedTuple):
    id: Hashable
    before: Hashable
    after: Hashable


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChangeExplanation(Explanation):
    """What changed from one run to the next. The rest is an `Explanation` of the rows in both.

    Attributes:
        shares: Each cluster's size and share before and after; the greatest change first.
        statuses: Each later cluster, and then each retired one, with its status and stable id.
        stable_ids: Each row of the later run under those ids. `dict(stable_ids)` can be the next
            earlier run; a row in no cluster has None, for which `missing="penalize"` allows. None
            if the rows are not in memory.
        added: The rows that only the later run has, likewise.
        removed: The rows that only the earlier run has, likewise.
    """

    shares: Records[ClusterShare]
    statuses: Records[ClusterStatus]
    stable_ids: Records[StableId] | None
    added: Records[OneSidedRow] | None
    removed: Records[OneSidedRow] | None
    _lists = "shares", *Explanation._lists, "added", "removed", "statuses"

    @property
    def status_counts(self) -> dict[str, int]:
        """The number of clusters with each status."""
        counts = Counter(self.statuses._column("status").tolist())
        return {status: counts[status] for status in STATUSES}

    def _totals(self) -> dict[str, Any]:
        counts = {
            f"n_{key}": None if rows is None else len(rows)
            for key, rows in self._fields("added", "removed").items()
        }
        return super()._totals() | counts | {"status_counts": self.status_counts}

    @property
    def _moves(self) -> Records[Move] | None:
        return None if self.moved is None else Records(Move, *self.moved._columns[:3])

    def _display(self) -> Display:
        top, (before, after) = self._top, self._shape
        tables = [
            *first_of("Clusters, greatest change first", self.shares, top),
            *([self._flows()] if max(before, after) <= LARGEST_MATRIX else []),
            *first_of("Clusters that lost rows", self.splits, top, label="before", parts="went to"),
            *first_of(
                "Clusters of mixed origin", self.merges, top, label="after", parts="came from"
            ),
            *first_of("Rows that moved", self._moves, top),
            *first_of("Rows only before", self.removed, top, label="before"),
            *first_of("Rows only after", self.added, top, label="after"),
        ]
        facts = {"Clusters": f"{before:,} before and {after:,} after, among the rows scored"}
        facts["Status"] = ", ".join(f"{n:,} {key}" for key, n in self.status_counts.items() if n)
        if pairs := self.pairs:
            facts["Pairs"] = (
                f"{pairs.tp:,} stayed together, {pairs.fn:,} were parted, {pairs.fp:,} were joined"
            )
        return self._in_neutral_words()._framed("What changed", self._reading(), tables, facts)

    def _read_withheld(self) -> str:
        earlier = counted(self.table._lone_classes, "row", "rows")
        before = f"The earlier run withheld {earlier}, each as a cluster of its own."
        return f"{super()._read_withheld()} {before * bool(self.table._lone_classes)}".strip()

    def _in_neutral_words(self) -> "ChangeExplanation":
        words = {"truth_noise": "noise", "unmatched_id": "on_one_side_only"}
        reasons = ({words.get(why, why): rows} for why, rows in self.left_out.items())
        return replace(self, left_out=add_counts(*reasons))

    def _flows(self) -> Grid:
        grid = self._matched_table()
        return Grid(
            "Rows in both: before down, after across", ["before", *grid.columns[1:]], grid.rows
        )

    def _reading(self) -> str:
        sentences = [f"None of the {self.n:,} rows compared moved to another cluster."]
        if self.n_moved:
            split, merged = real_splits(self.table).sum(), real_merges(self.table).sum()
            sentences = [
                f"{self.n_moved:,} of {self.n:,} rows moved to another cluster.",
                f"{counted(int(split), 'cluster was', 'clusters were')} split, and "
                f"{counted(int(merged), 'was', 'were')} merged from several.",
                self._read_strays(),
            ]
        if self.added or self.removed:
            sentences.append(
                f"{counted(len(self.removed or ()), 'row is', 'rows are')} there only before, "
                f"and {len(self.added or ()):,} only after."
            )
        return " ".join(filter(None, sentences))
