"""The silhouette of each row and of each cluster."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.scoring import misplaced_share
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels, as_objects
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.selection import Missing, NoiseAs, Policy
from clustergauge.kernels import Array
from clustergauge.measures.registry import evaluate, find_measure
from clustergauge.results.context import coverage_of
from clustergauge.results.display import Display, Grid, Result, make_frame
from clustergauge.results.read_only import ReadOnly
from clustergauge.results.wording import headline, read_fit, row_facts
from clustergauge.summaries.clustering import Clustering, summarise

_CLUSTERS_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Silhouettes(Result):
    """Each array has one entry for each row scored.

    Attributes:
        values: The row's silhouette, (b - a) / max(a, b).
        a: Its mean distance to the rest of its cluster; 0 if it is alone.
        b: Its least mean distance to another cluster.
        neighbours: The label of that other cluster.
        labels: Its own label.
        rows: Its position in the input.
        mean: The silhouette of the whole clustering, in which penalized noise counts as 0.
        by_cluster: The mean silhouette under each label.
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
    left_out: Mapping[str, int]
    notes: Sequence[str] = ()
    _n: int
    _unclustered: int
    _misplaced: float | None

    @property
    def coverage(self) -> float:
        """The share of all input rows that were scored as members of a cluster."""
        return coverage_of(self._n, self.left_out, self._unclustered)

    @classmethod
    def _of(cls, clustering: Clustering, policy: Policy) -> "Silhouettes":
        memory = clustering.in_memory("Each row's silhouette")
        mean = evaluate(find_measure("silhouette"), clustering, {})
        found, names = memory.silhouettes, clustering.names
        means = (clustering.silhouette_sums / clustering.sizes).tolist()
        return cls(
            values=found.values,
            a=found.a,
            b=found.b,
            neighbours=names[found.neighbour],
            labels=names[memory.codes],
            rows=np.arange(len(memory.codes)) if memory.positions is None else memory.positions,
            mean=mean,
            by_cluster=ReadOnly(zip(as_objects(names), means, strict=True)),
            left_out=ReadOnly(clustering.left_out),
            notes=input_notes(clustering._scored, policy),
            _n=clustering.n,
            _unclustered=clustering._scored.unclustered(policy),
            _misplaced=misplaced_share(find_measure("silhouette"), clustering, clustering._scored),
        )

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
        return make_frame(columns, backend)

    def _display(self) -> Display:
        weakest = sorted(self.by_cluster.items(), key=lambda item: item[1])[:_CLUSTERS_SHOWN]
        table = Grid("Clusters", ("cluster", "silhouette"), [(str(k), mean) for k, mean in weakest])
        facts = row_facts(self._n, self.left_out, self.coverage)
        facts.append(("Clusters", f"{len(weakest):,} of {len(self.by_cluster):,}, weakest first"))
        reading = headline(
            read_fit(find_measure("silhouette"), self.mean, self._misplaced),
            n=self._n,
            left_out=self.left_out,
            unclustered=self._unclustered,
        )
        return Display("Silhouettes", reading, [table], facts, self.notes)


def silhouettes(
    X: Any,
    labels: Labels,
    *,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    noise: Hashable = None,
    noise_as: NoiseAs = "drop",
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    weights: Any = None,
    threads: int | None = None,
) -> Silhouettes:
    """The exact silhouette of each row and each cluster. The arguments are those of `assess`."""
    policy, parsed = (
        Policy(noise, noise_as, None, missing, unmatched),
        Metric.parse(metric, metric_options),
    )
    return Silhouettes._of(summarise(X, labels, weights, parsed, policy, threads), policy)
