"""The result of `explain` for groups that overlap."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from clustergauge.results.display import Display
from clustergauge.results.records import Records, first_of
from clustergauge.results.result import ListResult
from clustergauge.results.wording import how_many, overlap_facts


class GroupMatch(NamedTuple):
    """A group, and the group of the other side with which it has the highest F1."""

    label: Hashable
    size: float
    """Its rows, or their total weight."""
    match: Hashable
    """None if it shares no row with any."""
    shared: float
    """The rows that are in both."""
    precision: float
    """Their share of the predicted group; NaN if there is none."""
    recall: float
    """Their share of the reference's group; NaN if there is none."""
    f1: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GroupsExplanation(ListResult):
    """Each group's best match on the other side. The lists are whole; only printing cuts them.

    Attributes:
        classes: The reference's groups, the worst matched first.
        clusters: The predicted groups, likewise.
        overlap: For "truth" and "pred", the rows "in_no_group" and "in_several_groups".
        n: The number of rows scored.
        left_out: The number of rows that were not scored, by reason.
        notes: What a reader should know.
    """

    classes: Records[GroupMatch]
    clusters: Records[GroupMatch]
    overlap: Mapping[str, Mapping[str, int]]
    _lists: ClassVar[tuple[str, ...]] = "classes", "clusters"

    def _totals(self) -> dict[str, Any]:
        return {"shape": (len(self.classes), len(self.clusters)), "overlap": self.overlap}

    def _display(self) -> Display:
        top, headings = self._top, {"label": "group", "match": "best match"}
        tables = [
            *first_of("Reference groups, worst first", self.classes, top, **headings),
            *first_of("Predicted groups, worst first", self.clusters, top, **headings),
        ]
        facts = {
            "Reference groups": how_many(len(self.classes), top, "worst"),
            "Predicted groups": f"{len(self.clusters):,}",
            **overlap_facts(self.overlap),
        }
        return self._framed("How the groups differ", self._reading(), tables, facts)

    def _reading(self) -> str:
        sides = {"reference": self.classes, "predicted": self.clusters}
        if not all(sides.values()):
            return "One side has no groups, so nothing is matched."
        if all(groups[0].f1 == 1 for groups in sides.values()):
            return "Every group has its equal on the other side."
        return " ".join(
            f"The worst matched {side} group is {groups[0].label}, at an F1 of {groups[0].f1:.3f}."
            for side, groups in sides.items()
            if groups[0].f1 < 1
        )
