"""Arguments as scikit-learn takes them: by position, with its checks and its warnings."""

import inspect
import warnings
from collections.abc import Mapping
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from clustergauge.errors import InputError
from clustergauge.inputs.arrays import backend_of, in_memory, is_array, is_lazy
from clustergauge.inputs.device_arrays import fetched
from clustergauge.inputs.ids import Keyed, check_lengths, index_of
from clustergauge.inputs.labels import Labeling, Labels, encode, library_of
from clustergauge.inputs.metric import BOOLEAN_METRICS, Metric, MetricName
from clustergauge.inputs.points import Points, read_points
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.shapes import read_shapes
from clustergauge.kernels import Array
from clustergauge.kernels.matrices import is_sparse
from clustergauge.kernels.pool import thread_count

# These tune how scikit-learn works, and never change its result.
_TUNING = ("working_memory", "ensure_all_finite", "X_norm_squared", "Y_norm_squared")
_KEEP_FLOAT32 = ("euclidean", "l2", "nan_euclidean", "cosine", "precomputed")
_FLOATS = (float, np.floating)


def fetch(inputs: Mapping[str, Any]) -> Mapping[str, Any]:
    """The inputs in memory, wherever they were."""
    if not (backend := backend_of(*inputs.values())):
        return inputs
    if backend == "dask":
        from clustergauge.inputs.dask_blocks import fetch_together

        inputs = fetch_together(inputs)
    return {role: np.asarray(v) if is_lazy(v) else fetched(v) for role, v in inputs.items()}


def read_labels(labels: Labels, role: str) -> Labeling:
    return _complete(_by_position(fetch({role: labels}))[0], role)


def read_pair(labels_true: Labels, labels_pred: Labels) -> Rows:
    first, second = _by_position(fetch({"labels_true": labels_true, "labels_pred": labels_pred}))
    truth, pred = _complete(first, "labels_true"), _complete(second, "labels_pred")
    check_lengths({"labels_true": truth, "labels_pred": pred})
    return Rows.of(pred, truth)


def check_discrete(names: Array, role: str) -> None:
    """Refuse infinite labels, and warn of fractional ones, which are likely to be measurements."""
    if (floats := _finite_floats(names, role)) is not None and (floats % 1).any():
        warn(
            f"Labels should be discrete values, but {role} holds continuous ones, such as "
            f"{floats[floats % 1 > 0][0]}. Each distinct value is scored as a cluster."
        )


def read_labelled_points(
    X: Any, labels: Labels, metric: Metric, threads: int | None
) -> tuple[Points, Labeling]:
    X, labels = fetch({"X": X, "labels": labels}).values()
    X = np.asarray(X) if _is_untidy_frame(X) else in_memory(X, "X")
    points = read_points(X, metric.name == "precomputed", threads)
    if points.incomplete is not None:
        raise InputError(
            f"X has a NaN at row {points.incomplete.argmax()}. Leave such rows out, or fill them."
        )
    if metric.name in BOOLEAN_METRICS and (X if is_sparse(X) else np.asarray(X)).dtype != bool:
        warn(f"X was converted to boolean for the metric {metric.name}: all but 0 is True.")
    (labels,) = _by_position({"labels": _flattened(labels)})
    labeling = _complete(labels, "labels", threads)
    if labeling.names.dtype.kind in "fO":
        _finite_floats(labeling.compact().names, "labels")
    check_lengths({"X": points, "labels": labeling})
    return points, labeling


def read_metric(metric: MetricName, keywords: dict[str, Any]) -> tuple[Metric, int | None]:
    """The metric with its own options, and the number of threads that `n_jobs` asks for."""
    options = {name: value for name, value in keywords.items() if name not in _TUNING}
    n_jobs = options.pop("n_jobs", None)
    if metric == "gower":
        raise InputError('scikit-learn has no metric "gower". Pass it to clustergauge.silhouette.')
    if metric == "nan_euclidean":
        options.pop("copy", None)
        if not np.isnan(gap := options.pop("missing_values", np.nan)):
            metric = partial(_euclidean_with_gaps, gap=gap)
    parsed = Metric.parse(metric, {} if metric == "precomputed" else options)
    if n_jobs is None:
        return parsed, None
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}.")
    threads = int(n_jobs)
    return parsed, threads if threads > 0 else max(thread_count(None) + 1 + threads, 1)


def distance_type(X: Any, points: Points, metric: MetricName) -> type[np.floating[Any]]:
    """scikit-learn keeps float32 for the metrics that it does not hand to SciPy."""
    single = (X if is_sparse(X) else points.values).dtype == np.float32
    return np.float32 if single and (callable(metric) or metric in _KEEP_FLOAT32) else np.float64


def sample_rows(n: int, sample_size: Any, random_state: Any) -> Array | None:
    """The start of a permutation by NumPy's legacy generator; None for all the rows."""
    if random_state is not None and not isinstance(random_state, Integral | np.random.RandomState):
        raise InputError(
            f"random_state must be a whole number, a RandomState or None, not {random_state!r}."
        )
    if sample_size is None:
        return None
    if not isinstance(sample_size, Integral) or int(sample_size) < 1:
        raise InputError(f"sample_size must be a whole number, 1 or more, not {sample_size!r}.")
    if isinstance(random_state, Integral):
        random_state = np.random.RandomState(int(random_state))
    rows: Array = (random_state or np.random).permutation(n)
    return rows[: int(sample_size)]


def read_biclusters(biclusters: Any, role: str) -> tuple[Array, Array]:
    parts = [np.asarray(fetched(p)) for p in biclusters] if isinstance(biclusters, tuple) else []
    if (
        len(parts) != 2
        or not all(part.ndim == 2 and part.size and part.dtype.kind in "biuf" for part in parts)
        or len(parts[0]) != len(parts[1])
        or not all(np.isfinite(part).all() for part in parts)
    ):
        raise InputError(
            f"{role} must be a tuple (rows, columns) of two indicator matrices, "
            "each with one line for each bicluster."
        )
    return parts[0], parts[1]


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the first line outside this package."""
    package, frame, level = Path(__file__).parents[1], inspect.currentframe(), 1
    while frame and Path(frame.f_code.co_filename).is_relative_to(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def _euclidean_with_gaps(u: Array, v: Array, *, gap: float, squared: bool = False) -> float:
    """The distance over the features that both rows have, scaled up to all the features."""
    differences = (u - v)[(u != gap) & (v != gap)]
    if not len(differences):
        raise InputError(f"Two rows have no feature in common that is not {gap}, so no distance.")
    square = float(differences @ differences) * len(u) / len(differences)
    return square if squared else float(np.sqrt(square))


def _by_position(labelings: Mapping[str, Labels]) -> list[Labels]:
    """The labelings, if none is in a shape that goes by id."""
    if all(type(v) is np.ndarray and v.ndim == 1 and v.dtype != object for v in labelings.values()):
        return list(labelings.values())
    shapes = read_shapes({role: _flat(value, role) for role, value in labelings.items()})
    for role, value in shapes.items():
        if isinstance(value, Keyed):
            raise InputError(
                f"{role} goes by id, as a dict and groups do, but clustergauge.metrics takes a "
                "label for each row, by position. Pass it to one of clustergauge's own functions, "
                "such as clustergauge.ari or clustergauge.silhouette."
            )
    return list(shapes.values())


def _flat(labels: Labels, role: str) -> Labels:
    """Refuse a single row or column, as scikit-learn does, and take objects out of pandas."""
    if is_array(labels) and len(shape := tuple(labels.shape)) > 1 and 1 in shape:
        raise InputError(
            f"{role} must be one-dimensional, but its shape is {shape}. Flatten it with np.ravel."
        )
    is_objects = index_of(labels) is not None and labels.ndim == 1 and labels.dtype == object
    return labels.to_numpy() if is_objects else labels


def _complete(labels: Labels, role: str, threads: int | None = None) -> Labeling:
    labeling = encode(labels, role, threads)
    if (missing := labeling.missing_rows()) is not None:
        raise InputError(
            f"{role} has no label at row {missing.argmax()}. Leave such rows out, or give them one."
        )
    return labeling


def _is_untidy_frame(X: Any) -> bool:
    """Whether pandas holds some numbers as objects, text, categories or a sparse column."""
    kinds = X.dtypes if library_of(X) == "pandas" and X.ndim == 2 else ()
    return any(kind.kind == "O" or kind.name.startswith("Sparse") for kind in kinds)


def _flattened(labels: Labels) -> Labels:
    """A single column of labels, as a plain sequence, with scikit-learn's warning."""
    nested = isinstance(labels, list) and labels and isinstance(labels[0], list | np.ndarray)
    single = nested and all(np.shape(entry) == (1,) for entry in labels)
    column = np.asarray(labels, object) if single else labels
    if getattr(column, "shape", ())[1:] != (1,):
        return labels
    warn("labels is a column-vector, of shape (n, 1). It was flattened, as by ravel().")
    return np.asarray(in_memory(column, "labels")).ravel()


def _finite_floats(names: Array, role: str) -> Array | None:
    """The labels that are floats, which must be finite; None if there are none."""
    if names.dtype.kind == "O":
        floats = [name for name in names.tolist() if isinstance(name, _FLOATS)]
        names = np.array(floats) if floats else names
    if names.dtype.kind != "f":
        return None
    if np.isinf(names).any():
        raise InputError(f"{role} holds infinity, which is not a label.")
    return names
