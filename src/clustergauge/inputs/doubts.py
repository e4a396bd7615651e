"""Labels and points that can be scored, but that are probably not what was meant."""

from typing import Any

import numpy as np

from clustergauge.inputs.distance_matrix import resembles_distances
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import Matrix, dense, is_sparse, row_width, spaced_rows
from clustergauge.messages import Either, Message, Note, Option

_NAMES_EXAMINED = 32
_FEWEST_MEASUREMENTS = 4
_MANY_MEASUREMENTS = 50


def label_doubts(names: Array, rows: int, role: str) -> list[str]:
    """From the distinct labels in use, and the number of rows that they label."""
    count = len(names)
    if names.dtype.kind not in "fOU" or not (2 * count > rows or count > _MANY_MEASUREMENTS):
        return []
    some = names[:: -(-count // _NAMES_EXAMINED)].tolist()
    if count >= _FEWEST_MEASUREMENTS and 2 * sum(map(_is_fraction, some)) > len(some):
        return [
            Note(
                "measurements_as_labels",
                f"The labels of {role} look like measurements: {count:,} different numbers, most "
                "with a fraction, each scored as a cluster. Pass the clusters instead, or for two "
                "measurements use ",
                Either("continuous_mi.", "continuous_mi in Python."),
            )
        ]
    if 1 < count == rows and all(isinstance(name, tuple | range | frozenset) for name in some):
        return [
            Note(
                "collections_as_labels",
                f"Each entry of {role} is a different {type(some[0]).__name__}, so each was scored "
                "as one row in a cluster of its own. For groups of ids, pass Groups(...); for "
                "pairs of an id and its label, pass dict(...).",
            )
        ]
    return []


def _is_fraction(name: Any) -> bool:
    try:
        return float(name) % 1 > 0
    except (TypeError, ValueError, OverflowError):
        return False


_LIKE_DISTANCES = Note(
    "distances_as_features",
    Either("X", "The table of points"),
    " is square and symmetric with a diagonal of zeros, like a distance matrix, but its rows were "
    "scored as features. If it holds distances, pass ",
    Option("metric", "precomputed"),
    ".",
)
_SCALE = Message(Either("scale the features first.", "pass --scale."))

# The entries that a first look reads, and a second look if the first finds something.
_FIRST_LOOK, _SECOND_LOOK = 1 << 11, 1 << 19


def point_doubts(points: Points, metric: Metric) -> list[str]:
    """Sentences about the scored rows, which hold no NaN. It reads a bounded number of them."""
    if points.precomputed or len(points) < 3:
        return []
    if points.categorical is None and (points.like_distances or resembles_distances(points.values)):
        return [_LIKE_DISTANCES]
    doubts: list[str] = []
    if points.numbers_as_text is not None:
        doubts.append(
            Note(
                "numbers_as_text",
                f"{_title(points, points.numbers_as_text)} holds numbers written as text, which "
                "were only matched as equal or not. If they are amounts, convert them to numbers. "
                "If they are codes, give the column a categorical type.",
            )
        )
    if points.rounded_column is not None:
        doubts.append(
            Note(
                "rounded_integers",
                f"{_title(points, points.rounded_column)} holds integers that span more than "
                "2**53, so floats rounded the small gaps between them. Scores that rest on those "
                "gaps are inexact.",
            )
        )
    if (
        metric.degree is not None
        and "w" not in metric.options  # the features have been weighed already
        and _dominant_column(points, metric, _FIRST_LOOK) is not None
        and (column := _dominant_column(points, metric, _SECOND_LOOK)) is not None
    ):
        doubts.append(
            Note(
                "dominant_feature",
                f"{_title(points, column)} makes up nearly all of the distances, so the others "
                "hardly "
                "count. If that comes from its units, " + _SCALE,
            )
        )
    return doubts


def _title(points: Points, column: int) -> str:
    return f'The feature "{points.names[column]}"' if points.names else f"Column {column} of X"


def _dominant_column(points: Points, metric: Metric, entries: int) -> int | None:
    sample, columns = _sample(points.values, entries)
    if len(columns) < 2 or not points.magnitude:
        return None
    sample = sample / np.float64(points.magnitude)
    sample -= sample.mean(axis=0)
    variances = np.einsum("ij,ij->j", sample, sample) / len(sample)
    largest = variances.argmax()
    if variances[largest] < 0.95 * variances.sum():
        return None
    others = np.sqrt(variances[np.ptp(sample, axis=0) > 0])
    if len(others) < 2:
        return None
    others = np.delete(others, others.argmax())
    rest = others.sum() if metric.name == "manhattan" else np.linalg.norm(others)
    # Clusters that lie far apart along one axis are no fault of its units. The gaps between
    # neighbouring values leave that out: for a normal variable, this is about its deviation.
    distinct = np.unique(sample[:, largest])
    spread = np.median(np.diff(distinct)) * len(distinct) / 2.5
    # A few rows, or a plane, are often long and thin.
    margin = 6 if len(others) > 1 and len(points) >= 20 else 30
    return int(columns[largest]) if spread > margin * rest else None


def _sample(values: Matrix, entries: int) -> tuple[Array, Array]:
    """Some rows, and the numbers of the columns that they are given in."""
    count = max(entries // row_width(values), 16)
    if not is_sparse(values):
        return values[spaced_rows(len(values), count)], np.arange(values.shape[1])
    # Filled in, m rows have up to m times as many columns as one.
    sample = values[spaced_rows(values.shape[0], max(int(count**0.5), 16))]
    columns = np.unique(sample.indices)
    return dense(sample[:, columns]), columns
