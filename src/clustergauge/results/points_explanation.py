"""The result of `explain` for points and their labels."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import count_cells, run_starts
from clustergauge.results.context import coverage_of
from clustergauge.results.display import Display, Result
from clustergauge.results.explanation_wording import summarise_points
from clustergauge.results.records import Records, lists_as_data
from clustergauge.summaries.clustering import Clustering

if TYPE_CHECKING:
    from clustergauge.analysis.silhouettes import Silhouettes


class ClusterFit(NamedTuple):
    """How well one cluster stands apart."""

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
    silhouettes: "Silhouettes"
    n: int
    metric: str
    left_out: Mapping[str, int]
    features: Sequence[str] = ()
    notes: Sequence[str]
    _top: int
    _unclustered: int

    @property
    def coverage(self) -> float:
        """The share of all input rows that were scored as members of a cluster."""
        return coverage_of(self.n, self.left_out, self._unclustered)

    def to_dict(self, *, limit: int | None = 10_000) -> dict[str, Any]:
        """Strict JSON. Each list stops at `limit`, and "omitted" counts what is beyond it."""
        return {
            "schema": 1,
            "n": self.n,
            "scores": {"silhouette": self.silhouettes.mean},
            "metric": self.metric,
            "coverage": self.coverage,
            "left_out": dict(self.left_out),
            **lists_as_data({"clusters": self.clusters, "misplaced": self.misplaced}, limit),
            **({"features": list(self.features)} if self.features else {}),
            "notes": list(self.notes),
        }

    def to_frame(self, *, backend: str | None = None) -> Any:
        """`clusters` as a data frame. `misplaced` has a `to_frame` of its own."""
        return self.clusters.to_frame(backend=backend)

    def _display(self) -> Display:
        return summarise_points(self)


def cluster_fits(clustering: Clustering) -> Records[ClusterFit]:
    rows, names, sizes = clustering.in_memory("explain"), clustering.names, clustering.sizes
    means, each = clustering.silhouette_sums / sizes, rows.silhouettes
    weights = np.ones(len(rows.codes)) if rows.weights is None else rows.weights
    negative = np.bincount(rows.codes, weights * (each.values < 0), clustering.k) / sizes
    shape = clustering.k, clustering.k
    own, other, (votes,) = count_cells(rows.codes, each.neighbour, shape, [weights], rows.threads)
    commonest = np.lexsort((-votes, own))[run_starts(own)]
    columns = names, sizes, means, negative, names[other[commonest]], votes[commonest] / sizes
    order = np.argsort(means, kind="stable")
    return Records(ClusterFit, *(column[order] for column in columns))


def misplaced_entries(clustering: Clustering) -> Array:
    values = clustering.in_memory("explain").silhouettes.values
    negative = np.flatnonzero(values < 0)
    return negative[np.argsort(values[negative], kind="stable")]
