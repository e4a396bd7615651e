"""The result of `explain` for points and their labels."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from clustergauge.results.display import Display
from clustergauge.results.plain import present
from clustergauge.results.records import Records, first_of, lists_as_data
from clustergauge.results.result import Result
from clustergauge.results.silhouettes import Silhouettes
from clustergauge.results.wording import feature_list, how_many


class ClusterFit(NamedTuple):
    """How well one cluster is separated from the others."""

    label: Hashable
    size: float
    """Its rows, or their total weight."""
    silhouette: float
    """The mean over its rows."""
    negative: float
    """The share of it that has a silhouette below 0."""
    neighbour: Hashable
    """The other cluster that is the nearest for most of its rows."""
    neighbour_share: float
    """The share of it for which that cluster is the nearest."""


class MisplacedRow(NamedTuple):
    """A row that is on average closer to another cluster than to its own."""

    id: Hashable
    label: Hashable
    silhouette: float
    neighbour: Hashable


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PointsExplanation(Result):
    """Where a clustering fits its points badly. The lists are whole; only printing cuts them.

    Attributes:
        clusters: Each cluster with its mean silhouette and nearest neighbour; the weakest first.
        misplaced: The rows with a negative silhouette; the worst first.
        silhouettes: The values of every row.
        n: The number of rows scored.
        metric: The name of the distance.
        left_out: The number of rows that were not scored, by reason.
        features: The columns that were used as features, if known.
        notes: What a reader should know.
    """

    clusters: Records[ClusterFit]
    misplaced: Records[MisplacedRow]
    silhouettes: Silhouettes
    metric: str
    features: Sequence[str] = ()
    _top: int

    def to_dict(self, *, limit: int | None = 10_000) -> dict[str, Any]:
        """Strict JSON. Each list stops at `limit`, and "omitted" counts what is beyond it."""
        main = {"scores": {"silhouette": self.silhouettes.mean}, "metric": self.metric}
        lists = lists_as_data(self._fields("clusters", "misplaced"), limit)
        return self._data(main, **lists, **present(features=self.features))

    def to_frame(self, *, backend: str | None = None) -> Any:
        """`clusters` as a data frame. `misplaced` has a `to_frame` of its own."""
        return self.clusters.to_frame(backend=backend)

    def _display(self) -> Display:
        top, weakest = self._top, self.clusters[0]
        tables = [
            *first_of("Clusters, weakest first", self.clusters, top, label="cluster"),
            *first_of("Rows with a negative silhouette", self.misplaced, top, label="cluster"),
        ]
        reading = (
            f"{self.silhouettes._reading()} Cluster {weakest.label} is the weakest, at "
            f"{weakest.silhouette:.3f}, and cluster {weakest.neighbour} is its nearest."
        )
        facts = {
            "Clusters": how_many(len(self.clusters), top, "weakest"),
            "Metric": self.metric,
            "Features": feature_list(self.features),
        }
        return self._framed("Where the clusters are weak", reading, tables, facts)
