"""Finds the space in which an estimator's clusters are scored, for scorers and sweeps alike.

Steps are told apart by their names and attributes, since a sweep does not import scikit-learn.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from clustergauge.errors import InputError
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.points import Points, read_points
from clustergauge.messages import Option

_PREPARING = {
    *("StandardScaler", "MinMaxScaler", "RobustScaler", "MaxAbsScaler"),
    *("SimpleImputer", "KNNImputer", "IterativeImputer", "OneHotEncoder", "OrdinalEncoder"),
}
_VECTORIZERS = {"CountVectorizer", "HashingVectorizer"}
_MARKS_OF_REDUCING = ("n_components", "get_support", "pooling_func")


class Prepared(NamedTuple):
    X: Any
    steps: int  # the leading ones that X has gone through


def steps_of(estimator: Any) -> list[Any]:
    """Out of nested pipelines and fitted searches, without "passthrough". The last one clusters."""
    if estimator is None or isinstance(estimator, str):
        return []
    if (inner := unfrozen(estimator)) is not estimator:
        return [type(estimator)(step) for step in steps_of(inner)]
    if hasattr(estimator, "best_estimator_"):
        return steps_of(estimator.best_estimator_)
    if hasattr(estimator, "cv_results_"):
        raise InputError("This search kept no estimator to score. Fit it with refit=True.")
    if isinstance(getattr(estimator, "steps", None), list | tuple):
        return [step for _, each in estimator.steps for step in steps_of(each)]
    return [estimator]


def unfrozen(step: Any) -> Any:
    return unfrozen(step.estimator) if type(step).__name__ == "FrozenEstimator" else step


def name_of(step: Any) -> str:
    return type(unfrozen(step)).__name__


def check_transformed(transformed: bool | None) -> None:
    if transformed not in (None, True, False):
        raise InputError(
            Option("transformed"),
            f" must be None, True or False, not {transformed!r}.",
            code="bad_option",
        )


def scored_space(
    steps: Sequence[Any],
    X: Any,
    transformed: bool | None,
    metric: Metric,
    apply: Callable[[Any, Any], Any],
) -> Prepared:
    """X after the steps that prepare its features, or after those that `transformed` asks for.

    A step that reduces X is left out: it could discard whatever the clusters fit badly.
    """
    if transformed is None and metric.name == "gower":  # it scales and encodes by itself
        transformed = False
    for count, step in enumerate(steps[:-1]):
        if transformed is False or (transformed is None and _reduces(step)):
            return Prepared(X, count)
        after = apply(step, X)
        if transformed is None and not _prepares(steps[: count + 1], X, after):
            raise InputError(
                f"The pipeline's step {name_of(step)} changes the distances between rows, so say "
                "where to score them. Pass ",
                Option("transformed", True),
                " for the points that the last step sees, or ",
                Option("transformed", False),
                " for X as given.",
                code="unclear_space",
            )
        X = after
    return Prepared(X, len(steps) - 1)


def pairs_taken(step: Any) -> Literal["distances", "affinities"] | None:
    """What the step reads X as, if not as features."""
    names = ("metric", "distance", "dissimilarity", "affinity", "kernel")
    settings = {name: str(getattr(step, name, "")) for name in names}
    if "precomputed" in (settings["affinity"], settings["kernel"]):
        return "distances" if hasattr(step, "linkage") else "affinities"  # a linkage's older name
    return "distances" if any(s.startswith("precomputed") for s in settings.values()) else None


def metric_for(step: Any, asked: Metric) -> Metric:
    """The metric in which to score what this step is given."""
    taken = pairs_taken(step)
    if taken == "affinities":
        raise InputError(
            f"{name_of(step)} takes a precomputed affinity or kernel, which holds no distances for "
            "a measure of points. Score it against reference labels, as ari does; or score its "
            "labels with assess, on the points or on Graph(X).",
            code="affinities_as_distances",
        )
    if taken and not asked.is_plain("euclidean", "precomputed"):
        raise InputError(
            f"{name_of(step)} takes precomputed distances, so the metric {asked.title} has no "
            "features to work on. Leave out ",
            Option("metric"),
            ".",
            code="idle_option",
        )
    return Metric("precomputed") if taken else asked


def numeric_points(X: Any) -> Points | None:
    """None if X holds text, categories or other things that need encoding."""
    if isinstance(X, Sequence) and X and isinstance(X[0], str | bytes):
        return None  # NumPy would pad every text to the longest
    try:
        return read_points(X)
    except InputError:
        return None


def _reduces(step: Any) -> bool:
    return any(hasattr(step, mark) for mark in _MARKS_OF_REDUCING)


def _prepares(steps: Sequence[Any], before: Any, after: Any) -> bool:
    """Whether the last of these steps, which turned `before` into `after`, only prepares X."""
    *earlier, step = steps
    if _is_a(step, {"TfidfTransformer"}) and earlier and _is_a(earlier[-1], _VECTORIZERS):
        return True  # together, they are a TfidfVectorizer
    if _is_a(step, _PREPARING):
        return True
    parts = _parts(step)
    if (points := numeric_points(before)) is None:  # nothing can be scored without this step
        return not any(map(_reduces, parts))
    only_prepare = all(_is_a(part, _PREPARING) for part in parts)
    return only_prepare and bool(after.shape[1] >= points.values.shape[1])


def _parts(step: Any) -> list[Any]:
    """The transformers inside a ColumnTransformer or FeatureUnion, or else the step."""
    if hasattr(step, "transformers"):
        inner = [*(each[1] for each in step.transformers), step.remainder]
    elif hasattr(step, "transformer_list"):
        inner = [each[1] for each in step.transformer_list]
    else:
        return [step]
    return [part for each in inner for own in steps_of(each) for part in _parts(own)]


def _is_a(step: Any, classes: set[str]) -> bool:
    return any(kind.__name__ in classes for kind in type(unfrozen(step)).__mro__)
