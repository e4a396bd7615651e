"""What each kind of input must offer, so that the pipeline can join and select any of them.

The members are private because public classes, such as `Tree` and `Graph`, inherit them.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from clustergauge.kernels import Array


class Shape:
    """A clustering that is more than a column of labels: groups, links, a tree or memberships."""

    _may_have_noise: ClassVar[bool] = True  # False if we number its clusters, as for a tree
    _is_partial: ClassVar[bool] = False  # whether, as a reference, it is meant to lack rows
    _noise_codes: tuple[int, ...] = ()  # labels that are noise, whatever the other labels are

    @property
    def _refusal(self) -> str:
        """Why measures of partitions cannot score it, if they cannot."""
        return ""

    @property
    def _caveats(self) -> Sequence[str]:
        """Notes to add when measures of partitions do score it."""
        return ()

    @property
    def _unsourced_matches(self) -> tuple[Array, Array, int] | None:
        """Its matches and its number of ids, if nothing says whether they span two tables."""
        return None

    def _as_labels(self, role: str) -> Any:
        """A `Labeling`, which is `Keyed` if the rows have ids. `role` names it in errors."""
        raise NotImplementedError


class Space:
    """What a clustering is scored against without a reference: points, neighbours or a graph."""

    _holds: ClassVar[str]  # "points", "neighbors", "edges", or a word of its own
    _ids: Any = None  # an array or a pandas index

    def __len__(self) -> int:
        raise NotImplementedError

    @property
    def _incomplete(self) -> Array | None:
        """A mask of the rows that lack a feature."""
        return None

    def _take(self, rows: Array) -> Self:
        """Some complete rows, without their ids."""
        raise NotImplementedError

    def _match_ids(
        self, inputs: Mapping[str, Any], ids: dict[str, Any]
    ) -> tuple[Self, dict[str, Any]]:
        """The space to score and the ids to join by, given the ids of the inputs that have any."""
        return self, ids


class Joined:
    """Input that holds both sides, joined already: a contingency table, or rows from files."""

    def _as_rows(self, options: Any) -> Any:
        """Its `Rows`, under these `RowOptions` unless it has its own."""
        raise NotImplementedError
