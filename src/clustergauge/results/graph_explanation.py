"""The result of `explain` for a graph and its communities."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from clustergauge.results.display import Display
from clustergauge.results.records import Records, first_of
from clustergauge.results.result import ListResult
from clustergauge.results.wording import counted, how_many


class Community(NamedTuple):
    """How well one cluster is cut off from the rest of the graph."""

    label: Hashable
    size: int
    conductance: float
    """NaN if it has no edges, or all of them."""
    neighbour: Hashable
    """The other cluster that it has the most weight to; None if no edge leaves it."""
    neighbour_share: float
    """The share of its nodes' weight that leads there."""


class MisplacedNode(NamedTuple):
    """A node with more weight to another cluster than to the rest of its own."""

    id: Hashable
    label: Hashable
    own_weight: float
    neighbour: Hashable
    neighbour_weight: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GraphExplanation(ListResult):
    """Where communities fit their graph badly. The lists are whole; only printing cuts them.

    Attributes:
        clusters: Each cluster with its most linked neighbour; the highest conductance first.
        misplaced: The nodes with more weight to another cluster; the greatest excess first.
        modularity: That of the whole clustering; NaN if there are no edges.
        n: The number of nodes scored.
        left_out: The number of nodes that were not scored, by reason.
        notes: What a reader should know.
    """

    clusters: Records[Community]
    misplaced: Records[MisplacedNode]
    modularity: float
    _lists: ClassVar[tuple[str, ...]] = "clusters", "misplaced"

    def _totals(self) -> dict[str, Any]:
        return {"scores": self._fields("modularity")}

    def _reading(self) -> str:
        if math.isnan(self.modularity):
            return "The nodes that were scored have no edges between them."
        opening, weakest = f"The modularity is {self.modularity:.3f}.", self.clusters[0]
        if weakest.neighbour is None:
            return f"{opening} No edge joins two clusters."
        strays = counted(len(self.misplaced), "node has", "nodes have")
        return (
            f"{opening} Cluster {weakest.label} is the weakest, with a conductance of "
            f"{weakest.conductance:.3f}, and is linked most to cluster {weakest.neighbour}. "
            f"{strays if self.misplaced else 'No node has'} more weight to another cluster."
        )

    def _display(self) -> Display:
        top = self._top
        tables = [
            *first_of("Clusters, weakest first", self.clusters, top, label="cluster"),
            *first_of("Nodes linked more to another cluster", self.misplaced, top, label="cluster"),
        ]
        facts = {"Clusters": how_many(len(self.clusters), top, "weakest")}
        return self._framed("Where the communities are weak", self._reading(), tables, facts)
