"""Gets a fitted estimator's labels for the rows that a scorer is given."""

from collections.abc import Iterator, Sequence
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np

from clustergauge.analysis.fitting import (
    are_equal,
    count_rows,
    fit_labels,
    fit_transform,
    fresh_copy,
    take_rows,
    unseeded,
)
from clustergauge.analysis.pipelines import Prepared, name_of, pairs_taken, unfrozen
from clustergauge.errors import InputError
from clustergauge.kernels.matrices import is_sparse


def labels_of(steps: Sequence[Any], X: Any, space: Prepared, weights: Any) -> Any:
    """A model that cannot predict has labels only for the rows that it was fitted on."""
    model = unfrozen(steps[-1])
    # AffinityPropagation has a `predict` that fails on precomputed affinities.
    if hasattr(model, "predict") and getattr(model, "affinity", None) != "precomputed":
        return model.predict(_inputs(steps, space))
    if not hasattr(model, "labels_") and not _fitted_state(model):
        require_all_pairs(model, inputs := _inputs(steps, space))
        return _fit(fresh_copy(model), inputs, weights)
    cause = "cannot predict, and has no labels_ for these rows."
    if hasattr(model, "labels_") and len(model.labels_) == count_rows(X):
        if any(_was_fitted_on(model, each, weights) for each in _inputs_of_fit(steps, X, space)):
            return model.labels_
        if any(map(unseeded, steps)):
            cause += " If it was fitted on them, set each random_state so that this can be checked."
    raise _other_rows(model, cause)


def transform(step: Any, X: Any) -> Any:
    return step.transform(X)


def require_all_pairs(step: Any, X: Any) -> None:
    """Refuses a matrix of test rows by training rows, which is square if the folds are equal."""
    if not pairs_taken(step):
        return
    matrix = X if is_sparse(X) else np.asarray(X)
    if matrix.shape == matrix.shape[::-1] and matrix.ndim == 2:
        diagonal = matrix.diagonal()
        if np.allclose(diagonal, diagonal[0], atol=1e-4) or abs(matrix - matrix.T).max() < 1e-8:
            return
    raise _other_rows(step, "takes a precomputed matrix, and this one relates the rows to others.")


def _other_rows(step: Any, cause: str) -> InputError:
    return InputError(
        f"{name_of(step)} {cause} To fit and score on the same rows, give the search "
        "cv=[(rows, rows)], where rows = np.arange(len(X)), or use clustergauge.sweep.",
        code="other_rows",
    )


def _inputs(steps: Sequence[Any], space: Prepared) -> Any:
    X = space.X
    for step in steps[space.steps : -1]:
        X = step.transform(X)
    return X


def _inputs_of_fit(steps: Sequence[Any], X: Any, space: Prepared) -> Iterator[Any]:
    """What the last step got, if fitted on X. `fit_transform` can differ from `transform`."""
    yield _inputs(steps, space)
    if len(steps) > 1:
        for step in steps[:-1]:
            X = fit_transform(fresh_copy(step), X)
        yield X


def _was_fitted_on(model: Any, X: Any, weights: Any) -> bool:
    """Checked by fitting a copy: the number of rows is no proof, as two folds may share it."""
    require_all_pairs(model, X)
    if hasattr(model, "components_") and len(getattr(model, "core_sample_indices_", ())):
        cores = take_rows(X, model.core_sample_indices_, False)
        return are_equal(model.components_, cores)  # DBSCAN keeps these rows
    # Different rows can get the same labels, but hardly the same tree or affinities.
    kept = {
        name: value
        for name, value in _fitted_state(model).items()
        if name != "labels_" and _describes_rows(value, len(model.labels_))
    }
    is_seeded = isinstance(getattr(model, "random_state", 0), Integral)
    for own_weights in [None] if weights is None else [weights, None]:
        labels = _fit(copy := fresh_copy(model), X, own_weights)
        agree = [are_equal(value, getattr(copy, name, None)) for name, value in kept.items()]
        if (all if is_seeded else any)(agree or [_are_same_clusters(labels, model.labels_)]):
            return True
    return False


def _fitted_state(model: Any) -> dict[str, Any]:
    state = getattr(model, "__dict__", {})
    return {name: value for name, value in state.items() if name.endswith("_")}


def _describes_rows(value: Any, rows: int) -> bool:
    if not (isinstance(value, np.ndarray) or is_sparse(value)) or value.dtype.kind not in "iuf":
        return False
    is_by_row = value.shape[:1] in ((rows,), (rows - 1,))  # a tree has one merge fewer
    return bool(is_by_row and value.size and value.min() != value.max())


def _are_same_clusters(first: Any, second: Any) -> bool:
    pairs = set(zip(np.asarray(first).tolist(), np.asarray(second).tolist(), strict=True))
    return len(pairs) == len(dict(pairs)) == len({label for _, label in pairs})


def _fit(model: Any, X: Any, weights: Any) -> Any:
    if weights is not None and _takes_weights(model):
        return model.fit_predict(X, sample_weight=weights)
    return fit_labels(model, X)


def _takes_weights(model: Any) -> bool:
    if not hasattr(model, "fit_predict") or "sample_weight" not in signature(model.fit).parameters:
        return False
    routing: Any = model.get_metadata_routing() if hasattr(model, "get_metadata_routing") else None
    return not hasattr(routing, "fit") or routing.fit.requests.get("sample_weight") is not False
