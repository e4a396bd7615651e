"""The rows that a sweep fits, and the ids that its labelings inherit from them."""

from collections.abc import Mapping
from typing import Any

from clustergauge.inputs.ids import index_of
from clustergauge.inputs.points import Points
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import is_sparse


def fit_input(X: Any, points: Points | None) -> Any:
    """X as it is, since a pipeline may want its columns, unless no estimator would read it so."""
    if points is not None and points.categorical is not None:
        points = None  # their codes are not for estimators
    if isinstance(X, Mapping) and not is_sparse(X):
        return list(X.values()) if points is None else points.as_given()
    if points is None:
        return X
    is_flat = len(getattr(X, "shape", ())) == 1  # vectors in a series, or condensed distances
    may_be_reordered = points.precomputed and index_of(X) is not None
    return points.as_given() if is_flat or may_be_reordered else X


def with_ids_of(X: Any, labels: Array) -> Any:
    if isinstance(X, Mapping) and not is_sparse(X):
        return dict(zip(X, labels.tolist(), strict=True))
    if (index := index_of(X)) is None:
        return labels
    import pandas as pd

    return pd.Series(labels, index)
