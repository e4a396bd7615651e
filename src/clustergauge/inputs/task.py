"""One candidate among some rows, and what it is to be scored against."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.gaps import is_sample
from clustergauge.inputs.labels import Labeling
from clustergauge.inputs.links import LinkCut
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.rows import Rows, role_of
from clustergauge.inputs.selection import Against, select, select_peers
from clustergauge.messages import Option


class NothingClusteredError(UndefinedMeasureError):
    """A candidate withholds every row, and none of them is scored as a singleton."""

    code = "nothing_clustered"


@dataclass(eq=False)
class Task:
    rows: Rows
    against: Against
    name: Hashable
    metric: Metric = field(default_factory=Metric)
    threads: int | None = None
    peer: tuple[Hashable, ...] = ()  # the name of any other candidate that stands as the reference
    summaries: dict[Any, Any] = field(default_factory=dict, init=False)  # by kind, once built

    def __post_init__(self) -> None:
        if self.against == "points" and self.holds == "edges":
            _refuse_beside_graph(self)

    @property
    def labels(self) -> Labeling:
        return self.rows.candidates[self.name]

    @property
    def holds(self) -> str:
        """What it is scored against, if not a reference: "points", "neighbors" or "edges"."""
        space = self.rows.space
        return "points" if space is None or self.against == "reference" else space._holds

    @property
    def is_sample(self) -> bool:
        return self.against == "reference" and is_sample(self.rows)

    @property
    def sides(self) -> dict[str, Labeling]:
        """The labelings that are compared, by what errors call them."""
        truth = self.rows.candidates[self.peer[0]] if self.peer else self.rows.truth
        truth = truth if self.against == "reference" else None
        return ({} if truth is None else {"truth": truth}) | {role_of(self.name): self.labels}

    @property
    def shapes(self) -> list[Any]:
        """The `Shape` of each side that is not plain labels."""
        return [each.shape_given for each in self.sides.values() if each.origin]

    @property
    def is_against_links(self) -> bool:
        truth = self.sides.get("truth")
        return not self.peer and truth is not None and isinstance(truth.shape_given, LinkCut)

    @property
    def is_plain(self) -> bool:
        """Whether it has one label for each row, against a whole reference or points."""
        return self.holds == "points" and not self.shapes and not self.is_sample

    @property
    def refusals(self) -> list[str]:
        """Why measures of partitions cannot score these shapes, if they cannot."""
        return [each.refusal for each in self.sides.values() if each.refusal]

    @property
    def has_partitions(self) -> bool:
        return not self.refusals

    @property
    def caveats(self) -> list[str]:
        """What to know when measures of partitions score them."""
        return [note for shape in self.shapes for note in shape._caveats]

    def require_partitions(self) -> None:
        for role, labeling in self.sides.items():
            require_partition(labeling, role)

    def select(self, as_groups: bool = False) -> Rows:
        """The rows to score."""
        if self.peer:
            return require_clustered(select_peers(self.rows, self.name, self.peer[0], as_groups))
        return require_clustered(select(self.rows, self.against, self.name, as_groups=as_groups))


def require_clustered(chosen: Rows) -> Rows:
    if len(chosen):
        return chosen
    if chosen.withheld.counts:
        raise NothingClusteredError("There are no rows to score: no row is in a cluster.")
    raise no_rows(chosen.left_out)


def require_partition(labeling: Labeling, role: str) -> None:
    if labeling.refusal:
        raise InputError(
            f"This needs one label for each row of {role}. ", labeling.refusal, code="no_partition"
        )


def _refuse_beside_graph(task: Task) -> None:
    idle = {
        "weights": (
            task.rows.weights is not None,
            "A graph has weights on its edges, not on its nodes.",
        ),
        "metric": (task.metric.name != "euclidean", "A graph has edges, not distances."),
        "batches": (task.rows.batches is not None, "No measure of a graph uses batches."),
    }
    for option, (is_given, cause) in idle.items():
        if is_given:
            raise InputError(f"{cause} Leave out ", Option(option), ".", code="idle_option")


def no_rows(left_out: Mapping[str, int]) -> InputError:
    reasons = ", ".join(f"{rows:,} for {why.replace('_', ' ')}" for why, rows in left_out.items())
    cause = f"all were left out ({reasons})" if left_out else "the input is empty"
    return InputError(f"There are no rows to score: {cause}.", code="no_rows")
