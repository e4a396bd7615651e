"""Names clusters after classes: one to one, or each by its majority."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from numbers import Real
from typing import Any, Literal

import numpy as np

from clustergauge.analysis.notes import input_notes
from clustergauge.analysis.weak_matches import commonest_cells, weak_cells, weak_match_notes
from clustergauge.errors import check_choice
from clustergauge.inputs.ids import Keyed
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels, as_objects, encode
from clustergauge.inputs.selection import Missing, Policy
from clustergauge.inputs.shapes import keyed, read_shapes
from clustergauge.kernels import Array
from clustergauge.measures.matching import matched_cells
from clustergauge.measures.registry import evaluate, find_measure
from clustergauge.results.context import coverage_of
from clustergauge.results.display import Display, Grid, Result, make_frame
from clustergauge.results.plain import plain
from clustergauge.results.wording import headline, row_facts
from clustergauge.summaries.contingency import Contingency
from clustergauge.summaries.tabulation import tabulate

MatchBy = Literal["one_to_one", "majority"]

_PAIRS_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Matching(Result, Mapping[Any, Any]):
    """A read-only mapping from each matched cluster to its class, the largest overlap first.

    Attributes:
        accuracy: The share of rows whose cluster is matched with their class.
        n: The number of rows scored.
        left_out: The number of rows that were not scored, by reason.
        by: The rule: "one_to_one" or "majority".
        notes: What a reader should know, such as which matches are weak.
    """

    _table: Contingency
    _cells: Array
    accuracy: float
    n: int
    left_out: Mapping[str, int]
    by: MatchBy = "one_to_one"
    notes: Sequence[str] = ()
    _unclustered: int = 0

    def __getitem__(self, cluster: Hashable) -> Any:
        return self._classes[cluster]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._cells)

    @property
    def coverage(self) -> float:
        """The share of all input rows that were scored as members of a cluster."""
        return coverage_of(self.n, self.left_out, self._unclustered)

    @property
    def weak_clusters(self) -> list[Any]:
        """The clusters in which the matched class has half of the rows or fewer, weakest first."""
        table = self._table
        return _listed(table.clusters[table._cells.cluster_of[weak_cells(table, self._cells)]])

    @property
    def unmatched_clusters(self) -> list[Any]:
        """The clusters that got no class."""
        return _listed(np.delete(self._table.clusters, self._table._cells.cluster_of[self._cells]))

    @property
    def unmatched_classes(self) -> list[Any]:
        """The classes that got no cluster."""
        return _listed(np.delete(self._table.classes, self._table._cells.class_of[self._cells]))

    def rename(self, pred: Labels) -> Any:
        """The prediction under the classes' names, as a NumPy array in its own row order.

        A dict or groups, whose rows have no order, come back as a dict from id to name.

        Only clusters with the same class merge, because a label without a class never takes a
        class's name. Among numbers, it keeps its own if that is free, and else gets the next free
        one. Among other names, it becomes text such as "unmatched 3". A missing label is None.
        """
        if not any(isinstance(label, frozenset) for label in self._table.clusters[:1]):
            pred = read_shapes({"pred": pred}, None)["pred"]
        elif isinstance(pred, Mapping):
            pred = keyed(pred, "pred")
        if isinstance(pred, Keyed):
            return dict(zip(_listed(pred.ids), self._renamed(pred.values).tolist(), strict=True))
        return self._renamed(pred)

    def _renamed(self, pred: Labels) -> Array:
        labeling, classes = encode(pred, "pred"), self._table.classes
        used = np.zeros(len(labeling.names) + 1, bool)  # the last place is for a missing label
        used[labeling.codes] = True
        labels = _listed(labeling.names[used[:-1]])
        names = self._classes | _free_names([x for x in labels if x not in self], _listed(classes))
        renamed = [names[label] for label in labels] + [None] * int(used[-1])
        return _narrowed(renamed)[(np.cumsum(used) - 1)[labeling.codes]]  # type: ignore[no-any-return]

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON."""
        columns = self._columns()
        pairs = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        return {
            "schema": 1,
            "n": self.n,
            "by": self.by,
            "accuracy": self.accuracy,
            "pairs": plain(pairs),
            "unmatched_clusters": plain(self.unmatched_clusters),
            "unmatched_classes": plain(self.unmatched_classes),
            "weak_clusters": plain(self.weak_clusters),
            "coverage": self.coverage,
            "left_out": dict(self.left_out),
            "notes": list(self.notes),
        }

    def to_frame(self, *, backend: str | None = None) -> Any:
        """A row for each matched pair, in "pandas", "polars" or "pyarrow"."""
        columns = self._columns()
        for title in ("cluster", "class"):
            if len(set(map(type, columns[title]))) > 1:  # a column of a frame has one type
                columns[title] = list(map(repr, columns[title]))
        return make_frame(columns, backend)

    @cached_property
    def _classes(self) -> dict[Any, Any]:
        columns = self._columns()
        return dict(zip(columns["cluster"], columns["class"], strict=True))

    def _columns(self, most: int | None = None) -> dict[str, list[Any]]:
        table, cells = self._table, self._cells[:most]
        clusters, classes = table._cells.cluster_of[cells], table._cells.class_of[cells]
        return {
            "cluster": _listed(table.clusters[clusters]),
            "class": _listed(table.classes[classes]),
            "shared": table._cells.counts[cells].tolist(),
            "cluster_size": table.cluster_sizes[clusters].tolist(),
            "class_size": table.class_sizes[classes].tolist(),
        }

    def _display(self) -> Display:
        columns = self._columns(_PAIRS_SHOWN)
        rows = [(str(a), str(b), *sizes) for a, b, *sizes in zip(*columns.values(), strict=True)]
        classes, clusters = self._table.shape
        matched = f"{len(self):,} of {clusters:,} clusters and {classes:,} classes"
        if self.by == "majority":
            named = classes - len(self.unmatched_classes)
            matched = f"all {clusters:,} clusters, with {named:,} of {classes:,} classes"
        shown = f"; the largest {_PAIRS_SHOWN} are shown" if len(self) > _PAIRS_SHOWN else ""
        facts = [
            *row_facts(self.n, self.left_out, self.coverage),
            (
                "Matched",
                matched + shown,
            ),
        ]
        rule = (
            "With each cluster named after its commonest class"
            if self.by == "majority"
            else "Under the best one-to-one matching"
        )
        reading = f"{rule}, accuracy is {self.accuracy:.3f}."
        return Display(
            "Clusters matched with classes",
            headline(reading, n=self.n, left_out=self.left_out, unclustered=self._unclustered),
            [Grid("Matched pairs", [title.replace("_", " ") for title in columns], rows)],
            facts,
            self.notes,
        )


def match(
    truth: Labels | Contingency,
    pred: Labels = None,
    *,
    by: MatchBy = "one_to_one",
    noise: Hashable = None,
    truth_noise: Hashable = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    weights: Any = None,
    threads: int | None = None,
) -> Matching:
    """Match clusters with classes. `rename` then gives the prediction under the classes' names.

    A cluster is only matched with a class that it shares a row with. Noise is left out, and never
    matched. Options that are not listed here are those of `compare`.

    Args:
        by: "one_to_one" gives a class to one cluster at most, so that the most rows agree: it is
            the matching behind `accuracy`. "majority" names each cluster after its commonest
            class, as `purity` does, and of classes that tie takes the first in sorted order.
    """
    check_choice("by", by, ("one_to_one", "majority"))
    policy = Policy(noise, "drop", truth_noise, missing, unmatched)
    table = tabulate(truth, pred, weights, policy, threads)
    choose, score = (commonest_cells, "purity") if by == "majority" else (matched_cells, "accuracy")
    cells = choose(table)
    cells = cells[np.argsort(-table._cells.counts[cells], kind="stable")]
    notes = [*input_notes(table._scored, policy), *weak_match_notes(table, cells)]
    share = evaluate(find_measure(score), table, {})
    unclustered = table._scored.unclustered(policy)
    return Matching(table, cells, share, table.n, table.left_out, by, notes, unclustered)


def _listed(names: Array) -> list[Any]:
    return as_objects(names).tolist()  # type: ignore[no-any-return]


def _free_names(labels: list[Any], classes: list[Any]) -> dict[Any, Any]:
    """A name for each label, which no class and no other label has."""
    taken, names = set(classes), {}
    if all(map(_is_number, classes)):
        names = {label: label for label in labels if _is_number(label) and label not in taken}
        free = count(math.floor(max([*classes, *names])) + 1)
        return {label: names[label] if label in names else next(free) for label in labels}
    for label in labels:
        name = f"unmatched {label}"
        while name in taken:
            name += "'"
        taken.add(name)
        names[label] = name
    return names


def _is_number(label: Any) -> bool:
    return isinstance(label, Real) and abs(label) != math.inf


def _narrowed(names: list[Any]) -> Array:
    """As numbers if that loses nothing, and else as objects."""
    if all(isinstance(name, int | float | np.number) for name in names):
        numbers = np.array(names)
        if numbers.tolist() == names:
            return numbers
    return np.fromiter(names, object, len(names))
