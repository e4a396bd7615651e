"""What a verb is asked to do, checked before any input is read."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from clustergauge.backends.reading import read_task
from clustergauge.errors import InputError
from clustergauge.inputs.joining import line_up
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.options import RowOptions, checked_options
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.scaling import check_scale, scaled
from clustergauge.inputs.selection import Against
from clustergauge.inputs.task import Task
from clustergauge.kernels.pool import check_threads
from clustergauge.measures.options import check_fraction, check_seed, gather_options
from clustergauge.measures.registry import DEFAULTS, Measure, Options
from clustergauge.messages import Option


@dataclass(frozen=True, kw_only=True)
class Plan:
    measures: Sequence[str] | None = None  # from `names_asked`
    by: str | None = None  # the measure that ranks
    by_is_default: bool = False  # so that another may rank where it cannot
    options: Options | None = None
    variants: Options = field(default_factory=dict)  # options that a verb has keywords for
    rules: RowOptions = field(default_factory=lambda: checked_options({}))
    metric: Metric = field(default_factory=Metric)
    scale: bool = False
    confidence: float | None = None
    baseline: bool = False
    tolerance: float | None = None
    seed: int | None = 0
    threads: int | None = None
    breakdown: bool = True  # values by row and by cluster, which keep their summary alive

    def __post_init__(self) -> None:
        check_fraction("confidence", self.confidence, 0.95)
        check_fraction("tolerance", self.tolerance, 0.001)
        if not isinstance(self.scale, bool | np.bool_):
            raise InputError(Option("scale"), f" must be True or False, not {self.scale!r}.")
        if self.scale:
            check_scale(self.metric)
        check_seed(self.seed)
        check_threads(self.threads)

    def names(self, defaults: Sequence[str]) -> list[str]:
        """The measures asked for, with these where a verb's defaults are meant."""
        asked = self.measures or [DEFAULTS]
        return [*dict.fromkeys([*defaults, *asked[1:]] if asked[0] is DEFAULTS else asked)]

    def options_of(self, measures: Sequence[Measure]) -> Options:
        """It refuses any option that none of them has."""
        if self.tolerance is not None and not any(each._traits.estimate for each in measures):
            raise InputError(
                Option("tolerance"),
                " applies to the silhouette alone. Add it to the measures.",
                code="idle_option",
            )
        return gather_options(measures, self.options, **self.variants)

    def read(
        self,
        against: Against,
        judge: Any,
        labels: Labels,
        weights: Any = None,
        **groupings: Labels,
    ) -> Task:
        """One clustering, and the reference or the space that is its `judge`."""
        inputs = {"weights": weights, **groupings}
        task = read_task(
            against, judge, labels, self.rules, **inputs, metric=self.metric, threads=self.threads
        )
        return replace(task, rows=scaled(task.rows)) if self.scale and against == "points" else task

    def line_up(self, candidates: Mapping[Any, Labels], **inputs: Any) -> Rows:
        """Several clusterings in memory, with any `truth`, `X`, `weights` and groupings."""
        rows = line_up(
            candidates, **inputs, options=self.rules, metric=self.metric, threads=self.threads
        )
        return scaled(rows, for_ranking=True) if self.scale else rows

    def task(self, rows: Rows, against: Against, *names: Hashable) -> Task:
        """For the candidate named, or else the only one. A second name is its reference's."""
        name, *peer = names or rows.candidates
        return Task(rows, against, name, self.metric, self.threads, tuple(peer))
