"""All that one scoring is given, before it is known which kind of input that is."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

from clustergauge.errors import check_choice
from clustergauge.inputs.alignment import Aligned, line_up
from clustergauge.inputs.backend import backend_of
from clustergauge.inputs.graph import as_graph
from clustergauge.inputs.ids import without_ids
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.selection import Policy
from clustergauge.inputs.shapes import read_shapes

Against: TypeAlias = Literal["reference", "points"]
TruthSample: TypeAlias = Literal["uniform", "by_size"]


@dataclass(eq=False)
class Job:
    """A clustering, and what it is scored against: `truth` for `compare`, or `X` for `assess`."""

    against: Against
    labels: Labels
    truth: Labels = None
    X: Any = None
    weights: Any = None
    policy: Policy = field(default_factory=Policy)
    metric: Metric = field(default_factory=Metric)
    threads: int | None = None
    batches: Labels = None
    truth_sample: TruthSample | None = None
    unlisted: int = field(default=0, kw_only=True)  # rows that, by that sample, no input lists
    summaries: dict[Any, Any] = field(default_factory=dict, init=False)  # by kind, once built

    def __post_init__(self) -> None:
        if self.truth_sample is not None:
            check_choice("truth_sample", self.truth_sample, get_args(TruthSample))
        self.X = as_graph(self.X)
        # Reading the shapes once lets several kinds of input share a generator of labels.
        if not backend_of(self.truth, self.labels, self.X, self.weights):
            given = {"truth": self.truth, self.role: self.labels}
            self.truth, self.labels = read_shapes(given, self.X).values()

    @property
    def role(self) -> str:
        """What errors call the clustering."""
        return "pred" if self.against == "reference" else "labels"

    @property
    def shapes(self) -> tuple[Any, Any]:
        """What the reference and the clustering were given as; None for plain labels."""
        truth, labels = (getattr(without_ids(x), "origin", None) for x in (self.truth, self.labels))
        return truth and truth.shape, labels and labels.shape

    @property
    def refusals(self) -> list[str]:
        """Why measures of partitions cannot score these shapes, if they cannot."""
        return [shape._refusal for shape in self.shapes if shape is not None and shape._refusal]

    @property
    def has_partitions(self) -> bool:
        return not self.refusals

    @property
    def caveats(self) -> list[str]:
        """What to know when measures of partitions score them."""
        return [shape._caveat for shape in self.shapes if shape is not None and shape._caveat]

    @property
    def notes(self) -> list[str]:
        """What to know of how the shapes were read, whatever scores them."""
        return [note for shape in self.shapes for note in getattr(shape, "_notes", ())]

    @cached_property
    def aligned(self) -> Aligned:
        """The inputs in memory, joined, with the clustering under its `role`."""
        return self.line_up()

    def line_up(self, outer: bool = False) -> Aligned:
        return line_up(
            {self.role: self.labels},
            truth=self.truth,
            X=self.X,
            batches=self.batches,
            weights=self.weights,
            unmatched=self.policy.unmatched,
            metric=self.metric,
            outer=outer,
            partitions=False,
            threads=self.threads,
        )
