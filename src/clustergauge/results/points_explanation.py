"""The result of `explain` for points and their labels."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any, ClassVar, NamedTuple

from clustergauge.results.display import Display, Grid
from clustergauge.results.plain import present
from clustergauge.results.records import Records, first_of
from clustergauge.results.result import ListResult
from clustergauge.results.silhouettes import Silhouettes
from clustergauge.results.wording import counted, feature_list, how_many

_SHOWN = 5  # features and typical rows of each cluster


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


class DistinguishingFeature(NamedTuple):
    """A feature, or one of its categories, in which a cluster differs from the other rows."""

    label: Hashable
    feature: Hashable
    """Its name, or else its position from 0."""
    category: Hashable
    """None for a feature that is a number."""
    inside: float
    """The cluster's mean in the feature's own units, or its share of the category."""
    outside: float
    """The same for all the other rows."""
    effect: float
    """Their difference, in standard deviations of all the rows."""


class TypicalRow(NamedTuple):
    """A row that lies near the rest of its cluster."""

    id: Hashable
    label: Hashable
    distance: float
    """Its mean distance to them."""


def feature_title(entry: DistinguishingFeature) -> str:
    name = entry.feature if isinstance(entry.feature, str) else f"column {entry.feature}"
    return name if entry.category is None else f"{name}: {entry.category}"


def by_cluster(entries: Iterable[Any], clusters: int, each: int) -> list[list[Any]]:
    """The first entries of the first clusters."""
    runs = groupby(entries, key=lambda entry: entry.label)
    return [list(islice(run, each)) for _, run in islice(runs, clusters)]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PointsExplanation(ListResult):
    """What each cluster is, and where the clustering fits its points badly.

    Attributes:
        clusters: Each cluster with its mean silhouette and nearest neighbour; the weakest first.
        misplaced: The rows with a negative silhouette; the worst first.
        profiles: The 10 features, or `top` if that is more, that most set each cluster apart; the
            largest cluster first. Empty for precomputed distances.
        typical: As many rows of each cluster, from its medoid outwards.
        silhouettes: The values of every row.
        n: The number of rows scored.
        metric: The name of the distance.
        left_out: The number of rows that were not scored, by reason.
        features: The columns that were used as features, if known.
        notes: What a reader should know.
    """

    clusters: Records[ClusterFit]
    misplaced: Records[MisplacedRow]
    profiles: Records[DistinguishingFeature]
    typical: Records[TypicalRow]
    silhouettes: Silhouettes
    metric: str
    features: Sequence[str] = ()
    _lists: ClassVar[tuple[str, ...]] = "clusters", "misplaced", "profiles", "typical"

    def _totals(self) -> dict[str, Any]:
        scores = {"silhouette": self.silhouettes.mean}
        return {"scores": scores, "metric": self.metric, **present(features=self.features)}

    def _display(self) -> Display:
        top, weakest = self._top, self.clusters[0]
        tables = [
            *first_of("Clusters, weakest first", self.clusters, top, label="cluster"),
            *self._descriptions(),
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

    def _descriptions(self) -> list[Grid]:
        profiles = by_cluster(self.profiles, self._top, _SHOWN)
        typical = by_cluster(self.typical, self._top, _SHOWN)
        features = [
            (str(each.label), feature_title(each), each.inside, each.outside, each.effect)
            for run in profiles
            for each in run
        ]
        rows = [(str(run[0].label), ", ".join(str(row.id) for row in run)) for run in typical]
        has_shares = any(each.category is not None for run in profiles for each in run)
        which = "each cluster"
        if len(self.clusters) > self._top:
            which = f"the {counted(len(typical), 'largest cluster', 'largest clusters')}"
        values = "means, or shares of a category" if has_shares else "means"
        columns = "cluster", "feature", "inside", "outside", "effect"
        grids = [
            Grid(f"What sets {which} apart ({values})", columns, features),
            Grid(f"Typical rows of {which}", ("cluster", "most typical first"), rows),
        ]
        return [grid for grid in grids if grid.rows]
