"""What the files hold, as the library takes it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from clustergauge.inputs.alignment import is_shape
from clustergauge.inputs.ids import without_ids
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.mixed import with_categories
from clustergauge.inputs.points import read_points
from clustergauge.kernels import Array
from clustergauge.results.context import with_context


@dataclass(frozen=True)
class Loaded:
    """Labelings that line up; or where rows on one side only count, each with its own ids."""

    truth: Any
    candidates: dict[str, Any]
    options: dict[str, Any]  # on noise, missing values, weights and threads
    left_out: dict[str, int]
    notes: Sequence[str]
    spaces: dict[str, Any] = field(default_factory=dict)  # the points, the graph, or embeddings
    batches: Labeling | None = None
    ids: Array | None = None
    features: Sequence[str] = ()
    categories: dict[int, Array] = field(default_factory=dict)  # names, by column of codes

    @property
    def labels(self) -> Any:
        """The labeling to score, where there is just one."""
        (only,) = self.candidates.values()
        return only

    @property
    def points(self) -> Any:
        return next(iter(self.spaces.values()), None)

    def named_points(self, metric: str) -> Any:
        """The points, if there are any, with the names by which notes call their columns."""
        if self.points is None or is_shape(self.points):
            return self.points
        points = read_points(self.points, metric == "precomputed", self.options["threads"])
        width = self.points.shape[1]
        names = self.features if len(self.features) == width else map(str, range(1, width + 1))
        points = with_categories(points, self.categories, tuple(names))
        return replace(points, category_names=self.categories)

    def on_common_rows(self, metric: str) -> "Loaded":
        """Without the rows that `rank` drops because some candidate lacks them."""
        gaps = lacked(self.candidates.values())
        if self.options.get("unmatched") != "drop" or not gaps.any():
            return self
        rows, weights = np.flatnonzero(~gaps), self.options["weights"]
        return replace(
            self,
            truth=self.truth and self.truth.take(rows),
            candidates={name: each.take(rows) for name, each in self.candidates.items()},
            spaces={name: _at(rows, X, metric) for name, X in self.spaces.items()},
            ids=None if self.ids is None else self.ids[rows],
            options=self.options | {"weights": weights and weights.take(rows)},
        )

    def told(self, result: Any) -> Any:
        """The result, with what happened to the rows on their way from the files."""
        notes = [note for note in dict.fromkeys(self.notes) if note not in result.notes]
        return with_context(result, left_out=self.left_out, notes=notes, features=self.features)


def _at(rows: Array, points: Any, metric: str) -> Any:
    if is_shape(points):
        return points._take(rows)
    return points[rows][:, rows] if metric == "precomputed" else points[rows]


def lacked(labelings: Iterable[Any]) -> Any:
    masks = (without_ids(each).unmatched_rows() for each in labelings)
    return np.logical_or.reduce([mask for mask in masks if mask is not None])
