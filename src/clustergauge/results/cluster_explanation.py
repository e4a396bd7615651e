"""The results of `explain` for points, for a graph and for overlapping groups."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any, ClassVar, NamedTuple

from clustergauge.results.display import Display, Grid
from clustergauge.results.distinct import Distinctness
from clustergauge.results.records import Records, first_of, present
from clustergauge.results.result import ListResult
from clustergauge.results.scores import Silhouettes
from clustergauge.results.wording import counted, feature_list, how_many, listing, overlap_facts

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
        distinct: Which clusters are separated by a gap. None with weights, or past 100 clusters.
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
    distinct: Distinctness | None
    metric: str
    features: Sequence[str] = ()
    _lists: ClassVar[tuple[str, ...]] = "clusters", "misplaced", "profiles", "typical"

    def _totals(self) -> dict[str, Any]:
        scores = {"silhouette": self.silhouettes.mean}
        optional = present(
            distinct=self.distinct and self.distinct._in_brief(), features=self.features
        )
        return {"scores": scores, "metric": self.metric, **optional}

    def _display(self) -> Display:
        top, weakest = self._top, self.clusters[0]
        tables = [
            *first_of("Clusters, weakest first", self.clusters, top, label="cluster"),
            *(self.distinct._joined_pairs(top) if self.distinct else ()),
            *self._descriptions(),
            *first_of("Rows with a negative silhouette", self.misplaced, top, label="cluster"),
        ]
        reading = (
            f"{self.silhouettes._reading()} Cluster {weakest.label} is the weakest, at "
            f"{weakest.silhouette:.3f}, and cluster {weakest.neighbour} is its nearest."
        )
        reading += f" {self.distinct._reading()}" if self.distinct else ""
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
            Grid(
                f"Typical rows of {which}", ("cluster", "most typical first"), rows, names_rows=True
            ),
        ]
        return [grid for grid in grids if grid.rows]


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
    parts: int
    """The number of its connected parts; 1 if it is connected."""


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
        distinct: Which communities are better separated than those of a random graph.
        n: The number of nodes scored.
        left_out: The number of nodes that were not scored, by reason.
        notes: What a reader should know.
    """

    clusters: Records[Community]
    misplaced: Records[MisplacedNode]
    modularity: float
    distinct: Distinctness | None
    _lists: ClassVar[tuple[str, ...]] = "clusters", "misplaced"

    def _totals(self) -> dict[str, Any]:
        optional = present(distinct=self.distinct and self.distinct._in_brief())
        return {"scores": self._fields("modularity"), **optional}

    def _reading(self) -> str:
        if math.isnan(self.modularity):
            return "The nodes that were scored have no edges between them."
        sentences = [self._read_weakest(), self.distinct._reading() if self.distinct else ""]
        if broken := [each.label for each in self.clusters if each.parts > 1]:
            subject = "Cluster {} is" if len(broken) == 1 else "Clusters {} are"
            sentences.append(f"{subject.format(listing(broken))} not connected.")
        return " ".join(filter(None, sentences))

    def _read_weakest(self) -> str:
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
            *(self.distinct._joined_pairs(top) if self.distinct else ()),
            *first_of("Nodes linked more to another cluster", self.misplaced, top, label="cluster"),
        ]
        facts = {"Clusters": how_many(len(self.clusters), top, "weakest")}
        return self._framed("Where the communities are weak", self._reading(), tables, facts)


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
