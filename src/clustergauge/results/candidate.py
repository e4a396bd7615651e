"""One clustering among those that were ranked."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from clustergauge.inference import Interval
from clustergauge.inputs.rows import NOTHING_WITHHELD, Withheld
from clustergauge.kernels import Array
from clustergauge.results.plain import present
from clustergauge.results.read_only import protect_mappings


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    """One clustering in a `Ranking`.

    Attributes:
        name: Its key or column name.
        scores: Its score on each measure; NaN where that is undefined.
        n: The number of rows behind its score on the ranking measure.
        clusters: Its number of clusters, without the withheld rows.
        coverage: The share of the test's rows that it puts in a cluster.
        withheld: The number of the others, by how they are withheld.
        overlap: Under measures of groups, its rows "in_no_group" and "in_several_groups".
        flags: Any of "one cluster", "nearly all singletons" and "mostly noise".
        tied: Whether a paired test cannot tell it from the best. None if there is no test.
        p_value: That test's p-value, multiplied by the number of pairs of candidates.
        undefined: The reason for each NaN.
        intervals: Confidence intervals, if asked for.
        baselines: What its labels score when shuffled, if asked for.
        params: From `sweep`, the parameters that gave it.
        labels: From `sweep`, the label of each row.
        jaccard: From `sweep`, the stability of each cluster, if stability was asked for.
    """

    name: Hashable
    scores: Mapping[str, float]
    n: int
    clusters: int
    _withheld: Withheld = field(default=NOTHING_WITHHELD, repr=False)
    coverage: float = field(init=False)
    flags: tuple[str, ...] = ()
    tied: bool | None = None
    p_value: float | None = None
    overlap: Mapping[str, int] = field(default_factory=dict, repr=False)
    undefined: Mapping[str, str] = field(default_factory=dict, repr=False)
    intervals: Mapping[str, Interval] = field(default_factory=dict, repr=False)
    baselines: Mapping[str, float] = field(default_factory=dict, repr=False)
    params: Mapping[str, Any] = field(default_factory=dict, repr=False)
    labels: Array | None = field(default=None, repr=False)
    jaccard: Mapping[Any, float] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "coverage", self._withheld.coverage)
        protect_mappings(self)

    @property
    def withheld(self) -> Mapping[str, int]:
        return self._withheld.by_way

    def _to_dict(self) -> dict[str, Any]:
        always = (
            "name",
            "n",
            "scores",
            "clusters",
            "coverage",
            "withheld",
            "flags",
            "tied",
            "p_value",
        )
        optional = present(
            overlap=self.overlap,
            undefined=self.undefined,
            intervals={name: each._asdict() for name, each in self.intervals.items()},
            baselines=self.baselines,
            params=self.params,
            jaccard=self.jaccard,
        )
        return {key: getattr(self, key) for key in always} | optional
