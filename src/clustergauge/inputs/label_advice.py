"""Errors for values that are no labeling. Each says what to pass for what the value may be."""

from collections.abc import Mapping, Sequence, Set, Sized
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import is_array

_ROWS_EXAMINED = 1000
_SHARES = (
    "For one-hot rows or probabilities, pass Memberships(...), or .argmax(axis=1) for the "
    "likeliest labels."
)
_FLATTEN = "If it is a label image, flatten it with .ravel()."


def not_a_labeling(value: Any, role: str) -> InputError:
    problem = (
        f"{role} must hold one label for each row, as a list, array or series does. "
        f"Its type is {type(value).__name__}."
    )
    if hasattr(type(value), "obsm"):
        return InputError(f'{problem} Pass a column of it, such as adata.obs["leiden"].')
    if hasattr(type(value), "as_clustering"):
        return InputError(f"{problem} Pass one cut of it, such as its .as_clustering().")
    if is_query(value):  # first, since Spark's columns have every attribute
        return InputError(
            f"{problem} To count two columns where they live, pass "
            'Contingency.from_frame(frame, "truth", "pred"). Or fetch the column first, as with '
            ".collect().",
            code="lazy_column",
        )
    if hasattr(value, "communities"):
        return InputError(f"{problem} Pass Groups(...) of its .communities.")
    if hasattr(value, "labels_"):
        return InputError(f"{problem} Pass its .labels_.")
    return InputError(problem)


def is_query(value: Any) -> bool:
    """A query, an expression or a stream of batches, whose values are not at hand."""
    kind = type(value)
    package = kind.__module__.lstrip("_").partition(".")[0]
    if package == "pyarrow":
        return not hasattr(kind, "__len__") or "Scanner" in kind.__name__
    is_expression = kind.__name__ == "Expr" and package in ("polars", "narwhals")
    return (
        hasattr(kind, "collect")
        or is_expression
        or package in ("pyspark", "ibis", "duckdb", "sqlalchemy")
    )


def too_many_axes(value: Any, role: str) -> InputError:
    shape = tuple(value.shape)
    problem = f"{role} must be one-dimensional, but its shape is {shape}."
    if not shape:
        return InputError(f"{problem} Pass a label for each row.")
    if hasattr(value, "columns"):
        advice = "Pass the one column that holds the labels."
        if hasattr(value, "idxmax") and _are_shares(value.iloc[:_ROWS_EXAMINED].to_numpy()):
            advice = "Pass Memberships(...), or .idxmax(axis=1) for each row's likeliest column."
        else:
            advice += " If each column is a cluster's probabilities, pass Memberships(...)."
        return InputError(f"{problem} {advice}")
    if hasattr(value, "tocsr"):
        return InputError(f"{problem} {_SHARES}")
    return InputError(f"{problem} {_array_advice(np.asarray(value))}")


def nested(items: Sequence[Any], role: str) -> InputError:
    """For entries that are collections themselves."""
    inner = next((item for item in items if _is_collection(item)), None)
    problem = f"{role} must be one-dimensional, with a hashable label for each row."
    if isinstance(items[0], tuple) and any(map(is_array, items[0])):
        return InputError(
            f"{problem} If each entry is a group with its scores, as dedupe gives them, pass "
            "Groups(ids for ids, scores in ...)."
        )
    if inner is None or isinstance(inner, Mapping):
        return InputError(f"{problem} Pass the one field of each entry that is its label.")
    advice = [f"Each entry is a {type(inner).__name__}. If it is a group of ids, pass Groups(...)."]
    if isinstance(inner, Set):
        advice.append("If each set is one row's label, make it a frozenset.")
        return InputError(" ".join([problem, *advice]))
    join = "torch.cat" if hasattr(inner, "detach") else "np.concatenate"
    advice.append(
        f"If it is a batch of labels, or a line of an image, concatenate them with {join}(...)."
    )
    if not hasattr(inner, "detach") and _are_shares(_as_matrix(items[:_ROWS_EXAMINED]), 0):
        advice.append(
            "If it is one-hot, or holds probabilities, pass Memberships(...), or "
            "np.argmax(..., axis=1) for the likeliest labels."
        )
    return InputError(" ".join([problem, *advice]))


def _array_advice(values: Any) -> str:
    head = values.flat[: 100 * _ROWS_EXAMINED]
    or_image = f" {_FLATTEN}" * bool(np.isin(head, (0, 1)).all())
    if values.ndim == 2 and _are_shares(values[:_ROWS_EXAMINED]):
        return _SHARES + or_image
    if values.ndim == 2 and _are_shares(values.T[:_ROWS_EXAMINED]):
        return (
            "Its columns sum to 1: if each is one row's probabilities, pass .argmax(axis=0)."
            + or_image
        )
    if values.dtype.kind == "f" and (head % 1 > 0).any():
        return (
            "It holds no whole labels. If its last axis scores the clusters, pass .argmax(-1). For "
            "a matrix of each row's share in each cluster, pass Memberships(...)."
        )
    return f"{_FLATTEN} If each column is a labeling, pass one, such as [:, 0]."


def _are_shares(rows: Any, least_sum: float = 0.99) -> bool:
    if rows.ndim != 2 or rows.dtype.kind not in "biuf" or not rows.size:
        return False
    return bool(rows.min() >= 0 and least_sum <= (sums := rows.sum(1)).min() <= sums.max() <= 1.01)


def _as_matrix(items: Sequence[Any]) -> Any:
    try:
        return np.array(items, float)
    except (TypeError, ValueError):
        return np.empty(0)


def _is_collection(item: Any) -> bool:
    if is_array(item):
        return len(item.shape) > 0
    return isinstance(item, Sized) and not isinstance(item, str | bytes | tuple | frozenset)
