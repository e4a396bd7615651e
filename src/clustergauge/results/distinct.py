"""The result of `distinct`, and the sentences that other results borrow from it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

from clustergauge.kernels import Array
from clustergauge.measures.distinct.evidence import LEVEL
from clustergauge.measures.distinct.points import FEWEST_ROWS
from clustergauge.results.display import Display, Grid, PValue
from clustergauge.results.records import ReadOnly, Records, present
from clustergauge.results.result import ListResult
from clustergauge.results.wording import counted, feature_list, listing

SMALL = 30  # rows, under which a cluster shows only a wide gap
_GROUPS_NAMED = 3
_NO_PROOF = "That means no evidence of a gap, not proof that there is none."


class NeighbourPair(NamedTuple):
    """Two clusters that lie next to each other."""

    cluster: Hashable
    neighbour: Hashable
    p_value: float
    """Of the gap between them, allowing for the number of clusters."""
    joined: bool
    """Whether they end in one cluster, directly or through others."""


class JoinedCluster(NamedTuple):
    """A cluster as it was given."""

    label: Hashable
    size: int
    joined_to: Hashable
    """Its label after joining, which is that of the largest cluster in its group."""
    too_small: bool
    """Whether it was joined and has under 30 rows, too few to show a narrow gap."""


class _ByPair(ReadOnly):
    """Finds a pair in either order."""

    def __missing__(self, pair: Any) -> float:
        if isinstance(pair, tuple) and pair[::-1] in self:
            return float(self[pair[::-1]])
        raise KeyError(f"{pair!r} is not a pair of neighbouring clusters, so it was not tested.")

    def __reduce__(self) -> tuple[Any, ...]:
        return _ByPair, (dict(self),)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Distinctness(ListResult):
    """Which clusters are separated by a gap, and the labels once the others are joined.

    Attributes:
        clusters: The number of clusters after joining. 1 means that there is no sign of clusters.
        labels: Each row's label after joining, in the order of X. Noise keeps its label.
        ids: The ids of those rows, if they have any.
        pairs: Each pair of neighbouring clusters; the least distinct first.
        given: Each cluster as it was given, with its label after joining; the largest first.
        against: What was tested: the "points" or the "graph".
        metric: The name of the distance, for points.
        n: The number of rows tested.
        left_out: The number of other rows, by reason.
        features: The columns that were used as features, if known.
        notes: What a reader should know.
    """

    clusters: int
    labels: Array
    ids: Any = None
    pairs: Records[NeighbourPair]
    given: Records[JoinedCluster]
    against: Literal["points", "graph"]
    metric: str | None = None
    features: Sequence[str] = ()
    _lists: ClassVar[tuple[str, ...]] = "pairs", "given"
    _top: int = field(default=20)

    @cached_property
    def p_values(self) -> Mapping[tuple[Any, Any], float]:
        """By pair of neighbouring clusters, as in `p_values[a, b]`. At 0.05 or less, a gap."""
        return _ByPair({(pair.cluster, pair.neighbour): pair.p_value for pair in self.pairs})

    @cached_property
    def groups(self) -> Sequence[tuple[Any, ...]]:
        """The labels of each set of clusters that were joined into one, the largest first."""
        groups: dict[Hashable, list[Hashable]] = {}
        for each in self.given:
            groups.setdefault(each.joined_to, []).append(each.label)
        return tuple(tuple(group) for group in groups.values() if len(group) > 1)

    def _totals(self) -> dict[str, Any]:
        counts = {"clusters": self.clusters, "clusters_given": len(self.given)}
        return counts | present(**self._fields("against", "metric", "features"))

    def _in_brief(self) -> dict[str, Any]:
        """For the JSON of a result that holds this one."""
        return {"clusters": self.clusters, "joined": self.groups}

    def _reading(self, whose: str = "the") -> str:
        k = len(self.given)
        if k == 1:
            return "There is only one cluster, so there is no gap to test."
        if self.clusters == k:
            return f"{whose.capitalize()} {k:,} clusters are distinct from each other."
        if self.clusters == 1 and self.against == "points" and self.given[1].size < FEWEST_ROWS:
            return (
                f"{whose.capitalize()} clusters are too small to tell whether they are distinct: "
                f"that takes two of at least {FEWEST_ROWS} rows."
            )
        if self.clusters == 1:
            finding = (
                f"There is no sign of clusters: no gap was found among {whose} {k:,} clusters."
            )
        else:
            lists = (listing(each, 6, "other clusters") for each in self.groups[:_GROUPS_NAMED])
            named = "; or between ".join(lists)
            if more := len(self.groups[_GROUPS_NAMED:]):
                named += f"; or within {counted(more, 'more group', 'more groups')}"
            finding = (
                f"{whose.capitalize()} {k:,} clusters make {self.clusters:,} distinct ones: no gap "
                f"was found between {named}."
            )
        return " ".join(filter(None, [finding, _NO_PROOF, self._read_small()]))

    def _read_small(self) -> str:
        if not (small := [each.label for each in self.given if each.too_small]):
            return ""
        subject = f"Cluster {small[0]} is" if len(small) == 1 else f"Clusters {listing(small)} are"
        rows = "rows" if self.against == "points" else "nodes"
        return f"{subject} too small to show a narrow gap, with under {SMALL} {rows}."

    def _read_withheld(self) -> str:
        if not (count := sum(self.withheld.values())):
            return ""
        how = "Such rows still count where they fill a gap between clusters."
        if self.against == "graph":
            how = "The test leaves out such nodes and their edges."
        return f"{counted(count, 'row is', 'rows are')} in no cluster. {how}"

    def _joined_pairs(self, top: int) -> list[Grid]:
        """For the report of a result that holds this one."""
        joined = [pair for pair in self.pairs if pair.joined and pair.p_value > LEVEL]
        return _tables("Neighbours that are not distinct", joined, top)

    def _display(self) -> Display:
        tables = _tables("Neighbouring clusters, least distinct first", self.pairs, self._top)
        test = "for a gap: a valley in the density of rows"
        if self.against == "graph":
            test = "for a gap: fewer edges between clusters than cutting a random graph leaves"
        elif self.metric == "gower":
            test += ", beyond those that unrelated categories make"
        elif self.metric == "precomputed":
            test += ", counting any that categories in the data make"
        facts = {
            "Clusters": f"{len(self.given):,} given, {self.clusters:,} after joining",
            "Test": f"{test}; distinct if p is at most {LEVEL}",
            "Metric": self.metric or "",
            "Features": feature_list(self.features),
        }
        return self._framed("Whether the clusters are distinct", self._reading(), tables, facts)


def _tables(title: str, pairs: Sequence[NeighbourPair], top: int) -> list[Grid]:
    title += f" ({top:,} of {len(pairs):,})" if top < len(pairs) else ""
    rows = [
        (str(pair.cluster), str(pair.neighbour), PValue(pair.p_value), verdict_of(pair))
        for pair in pairs[:top]
    ]
    return [Grid(title, ("cluster", "neighbour", "p", "verdict"), rows)] if rows else []


def verdict_of(pair: NeighbourPair) -> str:
    if pair.p_value <= LEVEL:
        return "a gap, but joined through others" if pair.joined else "distinct"
    return "not distinct" if pair.joined else "kept apart"
