"""The result of `match`, which renames a prediction."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from numbers import Real
from typing import Any, Literal

import numpy as np

from clustergauge.inputs.ids import Keyed
from clustergauge.inputs.labels import Labels, as_objects, encode
from clustergauge.inputs.shapes import keyed, read_shapes
from clustergauge.kernels import Array
from clustergauge.measures.labels.contingency import Contingency
from clustergauge.results.display import Display, Grid
from clustergauge.results.records import ByKey, make_frame, of_one_type
from clustergauge.results.result import Result

MatchBy = Literal["one_to_one", "majority"]

_PAIRS_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Matching(Result, ByKey[Any, Any]):
    """A read-only mapping from each matched cluster to its class, the largest overlap first.

    Attributes:
        accuracy: The share of rows whose cluster is matched with their class.
        n: The number of rows scored.
        left_out: The number of rows that were not scored, by reason.
        by: The rule: "one_to_one" or "majority".
        notes: What a reader should know, such as which matches are weak.
    """

    _table: Contingency
    _known_classes: Array  # with those whose rows were all left out
    _cells: Array
    _weak: Array
    accuracy: float
    by: MatchBy

    @property
    def weak_clusters(self) -> list[Any]:
        """The clusters in which the matched class has half of the rows or fewer, weakest first."""
        return _listed(self._table.clusters[self._table._cells.cluster_of[self._weak]])

    @property
    def unmatched_clusters(self) -> list[Any]:
        """The clusters that got no class."""
        made = self._table.clusters[: self._table._made]
        return _listed(np.delete(made, self._table._cells.cluster_of[self._cells]))

    @property
    def unmatched_classes(self) -> list[Any]:
        """The classes that got no cluster."""
        return _listed(np.delete(self._table.classes, self._table._cells.class_of[self._cells]))

    def rename(self, pred: Labels) -> Any:
        """The prediction under the classes' names, as a NumPy array in its own row order.

        A dict or groups, whose rows have no order, come back as a dict from id to name.

        Only clusters with the same class merge, because a label without a class never takes a
        class's name, even if that class had no row left to score. Among numbers, such a label
        keeps its own if that is free, and else gets the next free one. Among other names, it
        becomes text such as "unmatched 3". A missing label is None.
        """
        if not any(isinstance(label, frozenset) for label in self._table.clusters[:1]):
            pred = read_shapes({"pred": pred}, None)["pred"]
        elif isinstance(pred, Mapping):
            pred = keyed(pred, "pred")
        if isinstance(pred, Keyed):
            return dict(zip(_listed(pred.ids), self._renamed(pred.values).tolist(), strict=True))
        return self._renamed(pred)

    def _renamed(self, pred: Labels) -> Array:
        labeling, classes = encode(pred, "pred"), self._known_classes
        used = np.zeros(len(labeling.names) + 1, bool)  # the last entry is for a missing label
        used[labeling.codes] = True
        labels = _listed(labeling.names[used[:-1]])
        names = self._values | _free_names([x for x in labels if x not in self], _listed(classes))
        renamed = [names[label] for label in labels] + [None] * int(used[-1])
        return _narrowed(renamed)[(np.cumsum(used) - 1)[labeling.codes]]  # type: ignore[no-any-return]

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON."""
        columns = self._columns()
        pairs = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        lists = self._fields("unmatched_clusters", "unmatched_classes", "weak_clusters")
        return self._data({"by": self.by, "accuracy": self.accuracy, "pairs": pairs, **lists})

    def to_frame(self, *, backend: str | None = None) -> Any:
        """A row for each matched pair, in "pandas", "polars" or "pyarrow"."""
        columns = self._columns()
        names = {title: of_one_type(columns[title], repr) for title in ("cluster", "class")}
        return make_frame(columns | names, backend)

    @cached_property
    def _values(self) -> dict[Any, Any]:  # type: ignore[override]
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
        grid = Grid("Matched pairs", [title.replace("_", " ") for title in columns], rows)
        classes, pairs = self._table.shape[0], len(self._cells)
        clusters = self._table._made
        if self.by == "majority":
            rule = "With each cluster named after its commonest class"
            named = classes - len(self.unmatched_classes)
            matched = f"all {clusters:,} clusters, with {named:,} of {classes:,} classes"
        else:
            rule = "Under the best one-to-one matching"
            matched = f"{pairs:,} of {clusters:,} clusters and {classes:,} classes"
        if pairs > _PAIRS_SHOWN:
            matched += f"; the largest {_PAIRS_SHOWN} are shown"
        reading = f"{rule}, accuracy is {self.accuracy:.3f}."
        return self._framed("Clusters matched with classes", reading, [grid], {"Matched": matched})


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
