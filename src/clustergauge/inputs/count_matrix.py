"""A matrix of counts, as one weighted entry for each cell that is not empty."""

from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.labels import Labeling, Labels, encode
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.weights import Weights, check_amounts
from clustergauge.kernels import Array


def read_counts(counts: Any, classes: Labels, clusters: Labels) -> Rows:
    if hasattr(counts, "iloc") and counts.ndim == 2:  # as from pandas.crosstab
        classes = counts.index.tolist() if classes is None else classes
        clusters = counts.columns.tolist() if clusters is None else clusters
    shape, class_of, cluster_of, amounts = _entries(counts)
    truth = _margin_names(classes, shape[0], "classes").take(class_of)
    pred = _margin_names(clusters, shape[1], "clusters").take(cluster_of)
    rows = amounts if amounts.dtype.kind == "i" else np.ceil(amounts.clip(0, 1e9)).astype(int)
    return Rows.of(pred, truth, Weights(amounts, rows))


def _entries(counts: Any) -> tuple[tuple[int, ...], Array, Array, Array]:
    """A matrix's shape, and the row, column and value of each entry that is not 0."""
    try:
        matrix = counts.tocoo() if hasattr(counts, "tocoo") else np.asarray(counts)
    except ValueError:
        raise InputError("counts must be a matrix, with rows of equal length.") from None
    if matrix.ndim != 2:
        raise InputError(
            f"counts must be a matrix, but its shape is {matrix.shape}. "
            "To count labels, use Contingency.from_labels(truth, pred)."
        )
    if isinstance(matrix, np.ndarray):
        values = check_amounts(matrix.ravel(), "counts")
        filled = np.flatnonzero(values)
        return matrix.shape, *np.divmod(filled, matrix.shape[1]), values[filled]
    values = check_amounts(matrix.data, "counts")
    filled = np.flatnonzero(values)
    return matrix.shape, matrix.row[filled], matrix.col[filled], values[filled]


def _margin_names(names: Labels, length: int, role: str) -> Labeling:
    labeling = encode(np.arange(length) if names is None else names, role)
    if labeling.missing_rows() is not None or not (
        len(labeling) == len(np.unique(labeling.codes)) == length
    ):
        raise InputError(f"{role} must be {length:,} different labels, to match the counts.")
    return labeling
