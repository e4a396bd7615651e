"""The result of `silhouettes`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from clustergauge.kernels import Array
from clustergauge.measures.registry import find_measure
from clustergauge.results.display import Display, Grid
from clustergauge.results.frames import make_frame
from clustergauge.results.result import Result
from clustergauge.results.wording import read_fit

_CLUSTERS_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Silhouettes(Result):
    """Each array has one entry for each row that is in a cluster.

    Attributes:
        values: The row's silhouette, (b - a) / max(a, b).
        a: Its mean distance to the rest of its cluster; 0 if it is alone.
        b: Its least mean distance to another cluster.
        neighbours: The label of that other cluster.
        labels: Its own label.
        rows: Its position in the input.
        mean: The silhouette of the whole clustering, in which a withheld row counts as 0.
        by_cluster: The mean silhouette under each label.
        n: The number of rows scored.
        left_out: The number of rows that were not scored, by reason.
        notes: What a reader should know.
    """

    values: Array
    a: Array
    b: Array
    neighbours: Array
    labels: Array
    rows: Array
    mean: float
    by_cluster: Mapping[Any, float]
    _misplaced: float | None

    def to_frame(self, *, backend: str | None = None) -> Any:
        """The arrays as columns, in "pandas", "polars" or "pyarrow"."""
        columns = {
            "row": self.rows,
            "label": self.labels.tolist(),
            "silhouette": self.values,
            "a": self.a,
            "b": self.b,
            "neighbour": self.neighbours.tolist(),
        }
        return make_frame(columns, backend, labels=("label", "neighbour"))

    def _display(self) -> Display:
        weakest = sorted(self.by_cluster.items(), key=lambda item: item[1])[:_CLUSTERS_SHOWN]
        grid = Grid("Clusters", ("cluster", "silhouette"), [(str(k), mean) for k, mean in weakest])
        facts = {"Clusters": f"{len(weakest):,} of {len(self.by_cluster):,}, weakest first"}
        return self._framed("Silhouettes", self._reading(), [grid], facts)

    def _reading(self) -> str:
        return read_fit(find_measure("silhouette"), self.mean, self._misplaced)
