"""The summary of a clustered graph: the weight inside each cluster, and across its border."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from clustergauge.inputs.graph import Graph
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.task import Task
from clustergauge.kernels import Array
from clustergauge.kernels.counting.edges import edge_sums
from clustergauge.messages import Note
from clustergauge.summaries.scored import ScoredRows


@dataclass(frozen=True, eq=False)
class Cuts:
    """An undirected edge counts at both its ends, so a loop counts twice."""

    graph: Graph  # of the nodes that are scored
    chosen: Rows  # their labels, with no unused names
    threads: int | None
    _shared: dict[str, Any] = field(default_factory=dict, init=False)
    _whole = True
    weighted = False  # it is the edges that have weights, and never the rows

    @classmethod
    def of(cls, task: Task) -> "Cuts":
        """Nodes that are left out take their edges with them."""
        chosen = task.select()
        return cls(chosen.space, chosen.compact(), task.threads)

    def relabelled(self, codes: Array, names: Array) -> "Cuts":
        return Cuts(self.graph, Rows.of(Labeling(codes, names, True)), self.threads)

    @property
    def codes(self) -> Array:
        return self.chosen.labels.codes

    @property
    def k(self) -> int:
        return len(self.chosen.labels.names)

    @cached_property
    def _sums(self) -> tuple[Array, Array, Array]:
        _, sources, targets, weights = self.graph._edges
        sums = edge_sums(sources, targets, weights, self.codes, self.k, self.threads)
        inside, leaving, entering = sums
        if self.graph._directed:
            return inside, leaving, entering
        return 2 * inside, leaving + entering, leaving + entering

    @property
    def inside(self) -> Array:
        return self._sums[0]

    @property
    def cut(self) -> Array:
        """The weight that leaves each cluster."""
        return self._sums[1]

    @property
    def volume(self) -> Array:
        """The weight that starts in each cluster."""
        volume: Array = self.inside + self.cut
        return volume

    @property
    def in_volume(self) -> Array:
        """The weight that ends in each cluster."""
        volume: Array = self.inside + self._sums[2]
        return volume

    @property
    def scored(self) -> ScoredRows:
        return replace(ScoredRows.of(self.chosen), notes=graph_notes(self.graph))


def graph_notes(graph: Graph) -> list[str]:
    kept, full = graph._edges, graph._full or graph._edges
    if not (lost := len(full.sources) - len(kept.sources)):
        return list(graph._notes)
    share = ""
    if full.weights is not None and full.total:
        share = f", and {100 * (1 - kept.total / full.total):.3g}% of their weight"
    return [
        *graph._notes,
        Note(
            "edges_left_out",
            f"The nodes that were left out took with them {lost:,} of the {len(full.sources):,} "
            f"edges{share}. Scores of what remains cannot be compared with those of the whole graph.",
        ),
    ]
