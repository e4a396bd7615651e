"""Finds a feature whose units make it decide nearly all of the distances."""

from typing import Any

import numpy as np

from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import (
    Matrix,
    dense,
    is_sparse,
    row_width,
    spaced_rows,
    without_empty_columns,
)
from clustergauge.messages import Either, Note

# The entries that a first look reads, and a second look if the first finds something.
_FIRST_LOOK, _SECOND_LOOK = 1 << 11, 1 << 19


def dominance_notes(space: Any, metric: Metric) -> list[str]:
    """A note on such a feature, from a sample of the rows. Only points in memory are checked."""
    is_weighed = "w" in metric.options
    if not isinstance(space, Points) or metric.degree is None or is_weighed or len(space) < 3:
        return []
    if _dominant_column(space, metric, _FIRST_LOOK) is None:
        return []
    if (column := _dominant_column(space, metric, _SECOND_LOOK)) is None:
        return []
    return [
        Note(
            "dominant_feature",
            f"{space.title_of(column)} makes up nearly all of the distances. ",
            Either(
                "To give the features equal weight, scale X, or call assess with scale=True.",
                "With --scale, the features count alike.",
            ),
        )
    ]


def _dominant_column(points: Points, metric: Metric, entries: int) -> int | None:
    sample, columns = _sample(points.values, entries)
    if len(columns) < 2:
        return None
    sample = sample[~np.isnan(sample).any(axis=1)]
    if len(sample) < 3:
        return None
    sample = sample / np.float64(np.abs(sample).max() or 1)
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
    sample, columns = without_empty_columns(sample)
    return dense(sample), columns
