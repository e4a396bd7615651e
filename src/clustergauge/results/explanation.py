"""The results of `explain` against reference labels, whole or a sample."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import numpy as np

from clustergauge.inputs.labels import as_objects
from clustergauge.kernels import Array
from clustergauge.kernels.counting.cells import group_maxima
from clustergauge.measures.labels.contingency import Contingency, PairCounts, for_display
from clustergauge.measures.labels.matching import matched_made_cells
from clustergauge.measures.summary import STRAYS
from clustergauge.results.display import Display, Grid
from clustergauge.results.records import Records, first_of
from clustergauge.results.result import ListResult
from clustergauge.results.wording import counted, how_many, same_partition

UNMATCHED = -1
NOT_SAMPLED = "(not sampled)"
LARGEST_MATRIX = 12  # classes or clusters, for the contingency table to be printed


class ClassMatch(NamedTuple):
    """A class, and the cluster that the best one-to-one matching gives it."""

    label: Hashable
    size: float
    """Its rows, or their total weight."""
    cluster: Hashable
    """None if no cluster is left for it."""
    shared: float
    """Its rows that lie in that cluster."""
    precision: float
    """The share of the cluster that is this class; NaN without a cluster."""
    recall: float
    """The share of the class that lies in the cluster."""
    f1: float


class MovedRow(NamedTuple):
    """A row that lies outside the cluster matched with its class."""

    id: Hashable
    truth: Hashable
    pred: Hashable
    expected: Hashable
    """The cluster matched with its class; None if there is none."""


class Fault(NamedTuple):
    """A class that was split over several clusters, or a cluster that merges several classes."""

    label: Hashable
    """The class that was split, or the cluster that merges."""
    size: float
    """Its rows, or their total weight."""
    pairs: float
    """The pairs of its rows that lie in different parts."""
    parts: tuple[tuple[Hashable, float], ...]
    """The label and size of each part, largest first."""


class DisputedPair(NamedTuple):
    """Two rows, by id, that only one of the labelings keeps together."""

    first: Hashable
    second: Hashable
    together_in: str
    """Either "truth" or "pred"."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Explanation(ListResult):
    """How a clustering differs from a reference. The lists are whole; only printing cuts them.

    Attributes:
        table: The contingency table of the rows scored.
        classes: Each class with its matched cluster, precision and recall; the worst first.
        splits: The classes that lie in several clusters, costliest first. Their pairs sum to FN.
        merges: The clusters that hold several classes, costliest first. Their pairs sum to FP.
        moved: The rows outside their class's cluster, in input order. None if only a table, or
            rows that are not in memory, were given.
        n_moved: The number of those rows, which a table is enough for.
        disputed: The pairs of rows that only one labeling keeps together. None with weights, with
            more than 100,000 such pairs, and where `moved` is None.
        n: The number of rows scored.
        left_out: The number of rows that were not scored, by reason.
        notes: What a reader should know.
    """

    table: Contingency
    classes: Records[ClassMatch]
    splits: Records[Fault]
    merges: Records[Fault]
    moved: Records[MovedRow] | None
    n_moved: int
    disputed: Records[DisputedPair] | None
    _partners: Array  # the code of each class's cluster, or UNMATCHED
    _lists: ClassVar[tuple[str, ...]] = "classes", "splits", "merges", "moved", "disputed"

    @property
    def pairs(self) -> PairCounts | None:
        """The four pair counts; None for fractional weights."""
        return self.table.pairs if self.table._whole else None

    @property
    def _shape(self) -> tuple[int, int]:
        """The classes and the clusters, without the singletons made of withheld rows."""
        classes, clusters = self.table.shape
        return classes - self.table._lone_classes, clusters - self.table._singletons

    def _totals(self) -> dict[str, Any]:
        pairs = self.pairs and self.pairs._asdict()
        return {"shape": self.table.shape, "pairs": pairs, "n_moved": self.n_moved}

    def _display(self) -> Display:
        top, (classes, clusters) = self._top, self._shape
        tables = [
            *first_of("Classes, worst first", self.classes, top, label="class"),
            *([self._matched_table()] if max(classes, clusters) <= LARGEST_MATRIX else []),
            *first_of("Split classes", self.splits, top, label="class", parts="clusters"),
            *first_of("Merging clusters", self.merges, top, label="cluster", parts="classes"),
            *first_of("Rows that moved", self.moved, top),
        ]
        if len(self.disputed or ()) <= top:
            tables += first_of("Pairs in dispute", self.disputed, top)
        facts = {
            "Classes": how_many(classes, top, "worst"),
            "Clusters": f"{clusters:,}",
        }
        if pairs := self.pairs:
            facts["Pairs"] = (
                f"{pairs.tp:,} kept together, {pairs.fn:,} split (FN), {pairs.fp:,} merged (FP)"
            )
        return self._framed("How the clusters differ", self._reading(), tables, facts)

    def _reading(self) -> str:
        if not self.n_moved:
            return f"{same_partition(not self.left_out)}: nothing is split and nothing is merged."
        splits, merges = real_splits(self.table), real_merges(self.table)
        split = counted(int(splits.sum()), "class is", "classes are")
        merging = counted(int(merges.sum()), "cluster merges", "clusters merge")
        sentences = [
            f"{self.n_moved:,} of {self.n:,} rows {'lies' if self.n_moved == 1 else 'lie'} "
            "outside the cluster that matches their class.",
            f"{split} split, and {merging} several classes.",
            self._read_strays(),
        ]
        faults = [
            *_costliest(self.splits, self.table.classes[splits], "the split of"),
            *_costliest(self.merges, self.table.clusters[merges], "the merge in cluster"),
        ]
        if faults:
            pairs, name = max(faults, key=lambda fault: fault[0])
            sentences.append(
                f"The costliest error is {name}: {counted(pairs, 'pair', 'pairs')} of rows."
            )
        return " ".join(filter(None, sentences))

    def _read_strays(self) -> str:
        """Why the lists are longer than the counts in the headline, if they are."""
        counts = real_splits(self.table).sum() + real_merges(self.table).sum()
        if counts == len(self.splits) + len(self.merges):
            return ""
        return f"A group is not counted if only {STRAYS:.0%} of its rows or fewer stray."

    def _matched_table(self) -> Grid:
        """Clusters stand in the order of their classes, so that matches run down the diagonal."""
        table, matches = for_display(self.table, matched_made_cells(self.table))
        partners = np.full(table.shape[0], UNMATCHED)
        partners[table._cells.class_of[matches]] = table._cells.cluster_of[matches]
        down = np.argsort(partners == UNMATCHED, kind="stable")
        matched = partners[partners != UNMATCHED]
        across = np.append(matched, np.setdiff1d(np.arange(table.shape[1]), matched))
        counts = table.to_numpy()[np.ix_(down, across)].tolist()
        rows = [(str(name), *row) for name, row in zip(table.classes[down], counts, strict=True)]
        columns = ["class", *map(str, table.clusters[across])]
        return Grid("Matched table: classes down, clusters across", columns, rows)


def real_splits(table: Contingency) -> Array:
    """A mask of the classes that have more than a few rows outside their largest part."""
    return _are_divided(table._cells.class_of, table._cells.counts, table.class_sizes)


def real_merges(table: Contingency) -> Array:
    """Likewise of the clusters. One that holds most of two classes merges, even if one is tiny."""
    cells = table._cells
    is_most = cells.counts > table.class_sizes[cells.class_of] / 2
    swallows = np.bincount(cells.cluster_of[is_most], minlength=table.shape[1]) > 1
    merges: Array = swallows | _are_divided(cells.cluster_of, cells.counts, table.cluster_sizes)
    return merges


def _are_divided(group_of: Array, counts: Array, sizes: Array) -> Array:
    outside = sizes - group_maxima(group_of, counts, len(sizes))
    divided: Array = outside > sizes * STRAYS * (1 + 1e-12)
    return divided


def _costliest(faults: Records[Fault], among: Array, words: str) -> list[tuple[float, str]]:
    """The pairs and the name of the first fault whose label is among these, if any is."""
    wanted = set(as_objects(among).tolist())
    labels = faults._column("label")
    places = (i for i, label in enumerate(as_objects(labels).tolist()) if label in wanted)
    return [(faults[i].pairs, f"{words} {faults[i].label}") for i in islice(places, 1)]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SampleExplanation(ListResult):
    """What went wrong with a sample of entities. The lists are those of an `Explanation`.

    A row of any other entity has the label "(not sampled)", and is listed only if it lies in a
    cluster with sampled rows.

    Attributes:
        classes: Each entity with its matched cluster, precision and recall.
        splits: The entities that lie in several clusters, costliest first.
        merges: The clusters that hold a sampled entity and any other, costliest first.
        moved: The rows of those clusters that are out of place. None if they are not in memory.
        n: The number of rows in the sample.
        notes: What a reader should know.
    """

    classes: Records[ClassMatch]
    splits: Records[Fault]
    merges: Records[Fault]
    moved: Records[MovedRow] | None
    _lists: ClassVar[tuple[str, ...]] = "classes", "splits", "merges", "moved"

    def _totals(self) -> dict[str, Any]:
        return {}

    def _display(self) -> Display:
        top = self._top
        reading = (
            f"Of {counted(len(self.classes), 'sampled entity', 'sampled entities')}, "
            f"{counted(len(self.splits), 'is', 'are')} split. "
            f"{counted(len(self.merges), 'cluster merges', 'clusters merge')} one with another "
            "entity, sampled or not."
        )
        tables = [
            *first_of("Entities, worst first", self.classes, top, label="entity"),
            *first_of("Split entities", self.splits, top, label="entity", parts="clusters"),
            *first_of("Merging clusters", self.merges, top, label="cluster", parts="entities"),
            *first_of("Rows out of place", self.moved, top),
        ]
        return self._framed("How the sampled entities were clustered", reading, tables, {})
