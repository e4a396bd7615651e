"""Reads the inputs of a job, so that row i of one is row i of the others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.ids import ABSENT, Keyed, as_ids, positions_in, without_ids
from clustergauge.inputs.joining import Join, Unmatched, check_lengths, index_of, join, keys_of
from clustergauge.inputs.labels import (
    MISSING,
    Labeling,
    Labels,
    Origin,
    UnmatchedLabel,
    as_objects,
    encode,
    is_graph,
    library_of,
)
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.mixed import read_features
from clustergauge.inputs.points import Points
from clustergauge.inputs.selection import (
    InputRows,
    Policy,
    Reasons,
    Selection,
    add_counts,
    keep_rows,
    select,
)
from clustergauge.inputs.shapes import keyed, read_shapes
from clustergauge.inputs.weights import Weights, check_weights
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import is_sparse

__all__ = [
    "Aligned",
    "align",
    "check_lengths",
    "index_of",
    "is_shape",
    "line_up",
    "refuse_ids_elsewhere",
    "require_points",
]

Namer = Callable[[Any], str] | None


@dataclass(slots=True, eq=False)
class Aligned:
    """Checked inputs with the same entries, in the order of the first input."""

    predictions: dict[str, Labeling]
    truth: Labeling | None
    points: Any  # `Points`, a shape that has their `len`, `take` and `incomplete`, or None
    weights: Weights | None
    inputs: InputRows
    positions: Array | None = None  # of each entry among the input rows; None if nothing moved
    left_out: dict[str, int] = field(default_factory=dict)
    batches: Labeling | None = None

    def __len__(self) -> int:
        return self.inputs.size if self.positions is None else len(self.positions)

    @property
    def ids(self) -> Any:
        return self.inputs.ids

    @property
    def incomplete(self) -> Array | None:
        """A mask of the points that lack a feature."""
        return getattr(self.points, "incomplete", None)

    def take(self, entries: Array | None) -> "Aligned":
        if entries is None:
            return self
        return replace(
            self,
            predictions={role: each.take(entries) for role, each in self.predictions.items()},
            truth=None if self.truth is None else self.truth.take(entries),
            batches=None if self.batches is None else self.batches.take(entries),
            points=None if self.points is None else _points_at(self.points, entries),
            weights=None if self.weights is None else self.weights.take(entries),
            positions=entries if self.positions is None else self.positions[entries],
        )

    def without(self, reasons: Reasons) -> "Aligned":
        entries, left_out = keep_rows(reasons, self.weights)
        return replace(self.take(entries), left_out=add_counts(self.left_out, left_out))

    def select(self, labels: Labeling, policy: Policy) -> tuple[Selection, Any]:
        """The entries that a policy keeps of one prediction, and their points."""
        chosen = select(labels, self.truth, self.weights, policy, self.incomplete, self.batches)
        points = self.points
        if points is not None and chosen.positions is not None:
            points = take_points(points, chosen.positions)
        if self.positions is not None:
            entries = slice(None) if chosen.positions is None else chosen.positions
            chosen.positions = self.positions[entries]
            chosen.left_out = add_counts(self.left_out, chosen.left_out)
        chosen.inputs = self.inputs
        return chosen, points


def line_up(
    predictions: Mapping[str, Labels],
    *,
    truth: Labels = None,
    X: Any = None,
    batches: Labels = None,
    weights: Any = None,
    unmatched: Unmatched = "raise",
    metric: Metric | None = None,
    copy_singletons: bool = True,
    outer: bool = False,
    name_absent: bool = False,
    partitions: bool = True,
    threads: int | None = None,
) -> Aligned:
    """Read labelings of any shape, with their points and weights, and join them.

    The keys of `predictions` name them in errors. Without `copy_singletons`, an unmatched row
    stays one entry whatever its weight, for a caller that will leave it out. With `outer`, every
    id of any labeling is a row, whose label is missing in those that lack it, or with
    `name_absent` an unmatched singleton in a prediction. Shapes that are no partitions, such as
    overlapping groups, are refused unless `partitions` is off.
    """
    given: dict[str, Any] = {"truth": truth, "X": X, **predictions}
    given |= {"batches": batches, "weights": weights}
    given = {role: v for role, v in given.items() if v is not None or role in predictions}
    read: dict[str, Any] = {}
    if is_shape(X):
        given["X"] = X._as_rows()
        read["X"] = without_ids(given["X"])
    elif X is not None:
        X = given["X"] = keyed(X, "X") if isinstance(X, Mapping) and not is_sparse(X) else X
        precomputed = metric is not None and metric.name == "precomputed"
        values = _columns_in_row_order(X) if precomputed else without_ids(X)
        read["X"] = read_features(values, metric, threads)
    if weights is not None:
        given["weights"] = keyed(weights, "weights") if isinstance(weights, Mapping) else weights
        read["weights"] = check_weights(without_ids(given["weights"]))
    labelings = read_shapes({r: v for r, v in given.items() if r not in read}, read.get("X"))
    read |= {role: encode(without_ids(value), role, threads) for role, value in labelings.items()}
    for role in labelings if partitions else ():
        if (origin := read[role].origin) and origin.shape._refusal:
            raise InputError(
                f"This needs one label for each row of {role}. ", origin.shape._refusal
            )

    given |= labelings
    keys = {role: key for role, value in given.items() if (key := keys_of(value)) is not None}
    if hasattr(type(X), "_meet"):  # a graph's nodes may go by number as well as by name
        read["X"], keys = X._meet({role: read[role] for role in given}, keys)
    alone = [role for role, value in labelings.items() if getattr(value, "others_alone", False)]
    lenient = labelings if outer else alone
    joined = join({role: read[role] for role in given}, keys, unmatched, predictions, lenient)
    aligned = Aligned(
        {role: read[role] for role in predictions},
        read.get("truth"),
        read.get("X"),
        read.get("weights"),
        InputRows(len(next(iter(read.values()))), next(iter(keys.values()), None)),
        batches=read.get("batches"),
    )
    if joined is None:
        return aligned
    # What to call the cluster of a row that a labeling lacks; None leaves its label missing.
    namers: dict[str, Namer] = dict.fromkeys(labelings, None if outer else _unmatched)
    namers |= dict.fromkeys(predictions if name_absent else (), _unmatched)
    return _rearranged(
        aligned, joined, namers | dict.fromkeys(alone, "only {}".format), copy_singletons
    )


def is_shape(X: Any) -> bool:
    """Whether this stands in place of points, as a graph does.

    Its `_as_rows()` gives it back with no ids of its own, and `Keyed` if its rows have any.
    """
    return hasattr(type(X), "_as_rows")


def require_points(X: Any) -> None:
    """For work on coordinates or distances, which nothing can stand in place of."""
    if is_shape(X) or is_graph(X):
        raise InputError(
            f"This needs the points, not a {type(X).__name__}. For that, use assess, or rank for "
            "several clusterings."
        )


def align(inputs: Mapping[str, Any]) -> list[Any]:
    """The inputs unread, with each pandas object put in the row order of the first such object."""
    given = {role: value for role, value in inputs.items() if value is not None}
    keys = {role: index for role, value in given.items() if (index := index_of(value)) is not None}
    first = next(iter(keys.values()), None)
    if all(index.equals(first) for index in keys.values()) or not (joined := join(given, keys)):
        return list(inputs.values())
    return [None if v is None else v.iloc[joined.rows[role]] for role, v in inputs.items()]


def refuse_ids_elsewhere(unmatched: Unmatched, *inputs: Any) -> None:
    """Rows in Dask or on a device go by position alone."""
    if unmatched != "raise" or any(
        isinstance(v, Mapping) or hasattr(v, "_as_labels") for v in inputs
    ):
        raise InputError(
            "Rows in Dask or on a device go by position, so they cannot meet a dict, groups, "
            "memberships or a tree, and none can be unmatched. Join the inputs first, or fetch "
            "them into memory."
        )


def _columns_in_row_order(distances: Any) -> Any:
    """A frame of distances whose rows were sorted or shuffled, with its columns following them."""
    if isinstance(distances, Keyed):
        raise InputError(
            "A dict does not say which column of distances is which row. Pass a pandas DataFrame "
            "with the ids on both axes, such as pd.DataFrame(X) for a dict of dicts."
        )
    if index_of(distances) is None or distances.shape != (len(distances),) * 2:
        return distances
    # A CSV file gives its header back as text, whatever the index is.
    rows, columns = (as_ids(map(str, axis)) for axis in (distances.index, distances.columns))
    order = positions_in(columns, rows)
    if not np.array_equal(np.sort(order), np.arange(len(order))):
        return distances
    # Columns that were never named are numbered too, so the diagonal decides.
    entries, each = distances.to_numpy(), np.arange(len(order))
    is_better = np.count_nonzero(entries[each, order] == 0) > np.count_nonzero(
        entries[each, each] == 0
    )
    return distances.iloc[:, order] if is_better else distances


def _rearranged(
    aligned: Aligned, joined: Join, namers: Mapping[str, Namer], copy_singletons: bool
) -> Aligned:
    positions, rows = joined.kept, joined.rows
    weights = aligned.weights and aligned.weights.take(rows["weights"])
    lacking = [rows[role] == ABSENT for role in aligned.predictions if namers[role] is _unmatched]
    if copy_singletons and weights is not None and weights.whole and np.any(lacking):
        source, weights = weights.copied(np.any(lacking, axis=0) & (weights.values > 0))
        positions, rows = positions[source], {role: own[source] for role, own in rows.items()}

    def at_rows(role: str, labeling: Labeling) -> Labeling:
        return _filled(labeling, rows[role], joined.ids[positions], namers[role])

    leads = library_of(aligned.ids) == "pandas" and joined.first == len(aligned.ids)
    return Aligned(
        {role: at_rows(role, labeling) for role, labeling in aligned.predictions.items()},
        None if aligned.truth is None else at_rows("truth", aligned.truth),
        None if aligned.points is None else _points_at(aligned.points, rows["X"]),
        weights,
        InputRows(joined.first, joined.ids, aligned.ids if leads else None),
        positions,
        add_counts({"unmatched_id": len(joined.ids) - len(joined.kept)}),
        None if aligned.batches is None else at_rows("batches", aligned.batches),
    )


def _unmatched(row: Any) -> str:
    return UnmatchedLabel(f"unmatched {row}")


def _filled(labeling: Labeling, rows: Array, ids: Array, namer: Namer) -> Labeling:
    """The labels of some rows. Each that is absent gets a cluster of its own, or else no label."""
    absent = np.flatnonzero(rows == ABSENT)
    if not len(absent):
        return labeling.take(rows)
    codes = np.append(labeling.codes, MISSING).astype(np.int64, copy=False)[rows]
    origin = labeling.origin
    origin = origin and Origin(origin.shape, np.append(origin.rows, ABSENT)[rows])
    if namer is None:
        unlisted = rows == ABSENT
        if labeling.unlisted is not None:
            unlisted |= labeling.unlisted[rows]
        return Labeling(codes, labeling.names, False, origin, unlisted)
    codes[absent] = len(labeling.names) + np.arange(len(absent))
    own = np.fromiter(map(namer, ids[absent].tolist()), object, len(absent))
    return Labeling(
        codes, np.concatenate([as_objects(labeling.names), own]), labeling.complete, origin
    )


def take_points(points: Any, rows: Array) -> Any:
    """Some rows of the points, or of a graph or neighbours that stand for them."""
    return points._take(rows) if hasattr(points, "_take") else points.take(rows)


def _points_at(points: Points, rows: Array) -> Any:
    if np.array_equal(rows, np.arange(len(points))):
        return points
    mask = getattr(points, "incomplete", None)
    if mask is None or not mask[rows].any():
        return take_points(points, rows)
    return replace(points.take(rows), incomplete=mask[rows])
