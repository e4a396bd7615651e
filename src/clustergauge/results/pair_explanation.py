"""What `explain` finds from pairs: wrong ones among labelled pairs, or suspects among links."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from clustergauge.measures.labels.contingency import PairCounts
from clustergauge.results.display import Display
from clustergauge.results.records import Records, first_of
from clustergauge.results.result import ListResult
from clustergauge.results.wording import counted, describe_labelled


class WrongPair(NamedTuple):
    """A labelled pair that the clustering gets wrong."""

    left: Hashable
    right: Hashable
    is_match: bool
    left_cluster: Hashable
    right_cluster: Hashable
    linked: bool | None
    """Whether the matcher listed this very pair; None if the clusters did not come from links."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PairsExplanation(ListResult):
    """The labelled pairs that a clustering gets wrong. Only printing cuts the lists short.

    Attributes:
        wrong_pairs: First the non-matches whose records are in one cluster, which are also
            `false_matches`; then the matches whose records are not, or `missed_matches`.
        pairs: The counts of all labelled pairs: `tp`, `fp`, `fn` and `tn`.
        n: The number of records in the labelled pairs.
        notes: What a reader should know.
    """

    wrong_pairs: Records[WrongPair]
    pairs: PairCounts
    _lists: ClassVar[tuple[str, ...]] = ("wrong_pairs",)

    @property
    def false_matches(self) -> Records[WrongPair]:
        return self.wrong_pairs._take(slice(self.pairs.fp))

    @property
    def missed_matches(self) -> Records[WrongPair]:
        return self.wrong_pairs._take(slice(self.pairs.fp, None))

    def _totals(self) -> dict[str, Any]:
        return {"pairs": self.pairs._asdict()}

    def _display(self) -> Display:
        pairs, top = self.pairs, self._top
        reading = f"All {pairs.total:,} labelled pairs are right."
        if pairs.fp or pairs.fn:
            reading = (
                f"Of {pairs.total:,} labelled pairs, the clusters join "
                f"{counted(pairs.fp, 'non-match', 'non-matches')} and miss "
                f"{counted(pairs.fn, 'match', 'matches')}."
            )
        tables = [
            *first_of("Non-matches that were joined", self.false_matches, top),
            *first_of("Matches that were missed", self.missed_matches, top),
        ]
        facts = {"Labelled pairs": describe_labelled(pairs)}
        return self._framed("The labelled pairs that are wrong", reading, tables, facts)


class Suspect(NamedTuple):
    """A cluster of three records or more, and its weakest cut into two parts."""

    cluster: Hashable
    size: int
    suspicion: float
    """log(pairs across the cut / (strength of the links across × density)). It only ranks."""
    density: float
    """The share of its pairs that are linked."""
    bridges: int
    """The links without which it would fall apart."""
    smaller: int
    """The records in the smaller part."""
    crossing: int
    """The links between the two parts."""
    left: Hashable
    """With `right`, the link to review: the weakest of those. None if there is none."""
    right: Hashable
    score: float
    """That link's score."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinksExplanation(ListResult):
    """The clusters that are likeliest to be false merges, judged from their links alone.

    Attributes:
        suspects: Each cluster of three records or more, the most suspect first.
        clusters: The number of all clusters.
        n: The number of records.
        notes: What a reader should know.
    """

    suspects: Records[Suspect]
    clusters: int
    _lists: ClassVar[tuple[str, ...]] = ("suspects",)

    def _totals(self) -> dict[str, Any]:
        return {"clusters": self.clusters}

    def _display(self) -> Display:
        reading = (
            "The most suspect cluster has all its pairs linked."
            if self.suspects
            else "No cluster has three records or more."
        )
        if self.suspects and (first := self.suspects[0]).density < 1:
            reading = (
                f"Cluster {first.cluster} is the likeliest false merge: "
                f"{counted(first.crossing, 'link joins', 'links join')} {first.smaller:,} of its "
                f"records to the other {first.size - first.smaller:,}."
            )
            if first.crossing:
                reading += f" Review the link between {first.left} and {first.right}."
        tables = first_of("Clusters, most suspect first", self.suspects, self._top)
        facts = {
            "Clusters": f"{self.clusters:,}; {len(self.suspects):,} have three records or more"
        }
        return self._framed("Suspected false merges", reading, tables, facts)
