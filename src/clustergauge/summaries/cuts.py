"""The summary of a clustered graph: the weight inside each cluster, and across its border."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from clustergauge.backends.primitives import no_rows
from clustergauge.errors import InputError
from clustergauge.inputs.alignment import Aligned
from clustergauge.inputs.graph import Graph, refuse_elsewhere
from clustergauge.inputs.job import Job
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.selection import Selection
from clustergauge.kernels import Array
from clustergauge.kernels.counting.edges import edge_sums
from clustergauge.kernels.pool import check_threads
from clustergauge.messages import Option
from clustergauge.summaries.scored import ScoredRows


@dataclass(frozen=True, eq=False)
class Cuts:
    """An undirected edge counts at both its ends, so a loop counts twice."""

    graph: Graph  # of the nodes that are scored
    chosen: Selection  # their labels, with no unused names
    threads: int | None
    _shared: dict[str, Any] = field(default_factory=dict, init=False)
    _whole = True
    weighted = False  # it is the edges that have weights, and never the rows

    @classmethod
    def of(cls, job: Job) -> "Cuts":
        """Nodes that are left out take their edges with them."""
        aligned = aligned_graph(job)
        chosen, graph = aligned.select(aligned.predictions[job.role], job.policy)
        if not len(chosen.labels):
            raise no_rows(chosen.left_out)
        return cls(graph, replace(chosen, labels=chosen.labels.compact()), job.threads)

    def relabelled(self, codes: Array, names: Array) -> "Cuts":
        return Cuts(self.graph, Selection(Labeling(codes, names, True), None, None), self.threads)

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


def aligned_graph(job: Job) -> Aligned:
    """The job's inputs, once it is known to ask nothing that has no meaning for a graph."""
    check_threads(job.threads)
    refuse_elsewhere(job.labels)
    if job.weights is not None:
        raise InputError(
            "A graph has weights on its edges, not on its nodes. Leave out ", Option("weights"), "."
        )
    if job.metric.name != "euclidean":
        raise InputError("A graph has edges, not distances. Leave out ", Option("metric"), ".")
    if job.batches is not None:
        raise InputError("No measure of a graph uses batches. Leave out ", Option("batches"), ".")
    if job.policy.noise_as == "penalize":
        raise InputError(
            Option("noise_as", "penalize"),
            " is for scores against the points. To keep the noise in a graph, pass ",
            Option("noise_as", "singletons"),
            ".",
        )
    return job.aligned


def graph_notes(graph: Graph) -> list[str]:
    kept, full = graph._edges, graph._full or graph._edges
    if not (lost := len(full.sources) - len(kept.sources)):
        return list(graph._notes)
    share = ""
    if full.weights is not None and full.total:
        share = f", and {100 * (1 - kept.total / full.total):.3g}% of their weight"
    return [
        *graph._notes,
        f"The nodes that were left out took with them {lost:,} of the {len(full.sources):,} "
        f"edges{share}. Scores of what remains cannot be compared with those of the whole graph.",
    ]
