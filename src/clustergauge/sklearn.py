"""Scorers for scikit-learn's searches and cross-validation. Higher is always better."""

from collections.abc import Iterable, Mapping
from inspect import currentframe, signature
from itertools import islice
from traceback import walk_stack
from typing import Any, Generic, Self, TypeVar

from clustergauge.analysis.fitted import labels_of, require_all_pairs, transform
from clustergauge.analysis.pipelines import (
    Prepared,
    check_transformed,
    metric_for,
    scored_space,
    steps_of,
)
from clustergauge.analysis.plan import Plan
from clustergauge.analysis.verbs import assess, compare
from clustergauge.errors import InputError, did_you_mean
from clustergauge.inputs.ids import index_of
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.options import DECLARED, checked_options
from clustergauge.measures.registry import find_measure, list_measures, names_asked
from clustergauge.messages import Option
from clustergauge.results.scores import Scores

__all__ = ["scorer", "scorers"]

_COMPARE = signature(compare).parameters
_ROW_OPTIONS = tuple(name for name in DECLARED if name not in ("truth_sample", "unmatched"))
_KEYWORDS = sorted({key for m in list_measures() for key in m.options} & {*_COMPARE})
_OPTIONS = (
    *_ROW_OPTIONS,
    *_KEYWORDS,
    "options",
    "metric",
    "metric_options",
    "tolerance",
    "threads",
)

Result = TypeVar("Result")


def scorer(measure: str, *, transformed: bool | None = None, **options: Any) -> "_Scorer[float]":
    """A `scoring=` for one measure. Where lower is better, the score is negated.

    The clusters come from the estimator's `predict`. One without it, such as DBSCAN, is scored
    only on the rows that it was fitted on. An undefined score is NaN, which ranks last. A refusal
    stops a search, whatever its `error_score`.
    Under metadata routing, ask for weights with `.set_score_request(sample_weight=True)`.

    Args:
        measure: A name from `list_measures`. External measures need `y`; internal ones ignore it.
        transformed: Where a pipeline is scored. By default, after its scalers, imputers and
            encoders, and before any step that reduces or selects. True is for the points that
            its last step sees, and False for X as given.
        **options: Any of `noise`, `noise_as`, `truth_noise`, `missing`, `as_given`, `average`,
            `beta`, `base`, `options`, `metric`, `metric_options`, `tolerance` and `threads`, as in
            the verbs.
    """
    return _Scorer(find_measure(measure).name, transformed, options)


def scorers(
    measures: Iterable[str], *, transformed: bool | None = None, **options: Any
) -> "_Scorer[dict[str, float]]":
    """A `scoring=` for several measures, which finds the clusters once for all of them.

    It takes the options of `scorer`. Name the measure that chooses the best with `refit=`.
    """
    names = names_asked(measures or ())
    if names is None or names == ["all"]:
        plain = (m for kind in ("external", "internal") for m in list_measures(kind=kind))
        names = [measure.name for measure in plain if not measure._traits.on_request]
    return _Scorer(tuple(names), transformed, options)


class _Scorer(Generic[Result]):
    """Gives a number for one measure's name, and a dict for a tuple of names."""

    def __init__(
        self, measures: str | tuple[str, ...], transformed: bool | None, options: Mapping[str, Any]
    ) -> None:
        self._single = isinstance(measures, str)
        self._measures = (measures,) if isinstance(measures, str) else measures
        _check_scorer_options(self._measures, options)
        check_transformed(transformed)
        self._transformed, self._options = transformed, options
        self._weights_request: bool | str | None = None
        # scikit-learn's plots name an axis after this, and read "neg_" as a flipped sign.
        self.__name__ = "_and_".join(
            f"neg_{name}" if _is_negated(name) else name for name in self._measures
        )

    def __call__(self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Result:
        try:
            return self._score(estimator, X, y, sample_weight)
        except InputError as error:
            if not _is_called_by_search():
                raise
            return _Refusal(error)  # type: ignore[return-value]

    def _score(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> Result:
        external = [name for name in self._measures if find_measure(name).kind == "external"]
        internal = [name for name in self._measures if name not in external]
        if external and y is None:
            raise InputError(f"{external[0]} needs reference labels. Pass them as y: fit(X, y).")
        weights = _by_position(sample_weight)
        steps, space, options = steps_of(estimator), Prepared(X, 0), dict(self._options)
        if internal:
            metric = Metric.parse(options.get("metric", "euclidean"), options.get("metric_options"))
            space = scored_space(steps, X, self._transformed, metric, transform)
            if metric_for(reader := steps[space.steps], metric).name == "precomputed":
                options["metric"] = "precomputed"
                require_all_pairs(reader, space.X)
        labels = _by_position(labels_of(steps, X, space, weights))
        scores: dict[str, float] = {}
        for function, against, names in (compare, y, external), (assess, space.X, internal):
            if names:
                accepted = signature(function).parameters
                own = {key: value for key, value in options.items() if key in accepted}
                offered = {key for name in names for key in find_measure(name).options}
                own["options"] = {
                    k: v for k, v in (own.get("options") or {}).items() if k in offered
                }
                found = function(against, labels, measures=names, weights=weights, **own)
                self._refuse_inflated(found)
                scores |= found
        signed: Any = {
            name: 0.0 - scores[name] if _is_negated(name) else scores[name]
            for name in self._measures
        }
        result: Result = signed[self._measures[0]] if self._single else signed
        return result

    def _refuse_inflated(self, scores: Scores) -> None:
        """A search on such a score would pick the setting that calls the most rows noise."""
        name, is_default = self._measures[0], self._options.get("noise_as") in (None, "penalize")
        singletons = scores._withheld.count("singletons")
        if self._single and is_default and singletons and find_measure(name)._rewards_singletons:
            raise InputError(
                f"Each row of noise is a cluster of its own, which inflates {name}, so it cannot "
                'choose between settings. Use scorer("ari") or scorer("ami"), or for the score '
                "regardless, pass ",
                Option("noise_as", "singletons"),
                ".",
                code="inflated_by_singletons",
            )

    def __repr__(self) -> str:
        call = f"scorer({self._measures[0]!r}" if self._single else f"scorers({[*self._measures]}"
        space = {} if self._transformed is None else {"transformed": self._transformed}
        keywords = {**space, **self._options}
        return call + "".join(f", {key}={value!r}" for key, value in keywords.items()) + ")"

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Under metadata routing: True to get the weights, False not to, or their other name."""
        from sklearn import get_config

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_score_request has no effect without metadata routing. "
                "Call sklearn.set_config(enable_metadata_routing=True) first."
            )
        self._routing(sample_weight)  # raises for an invalid request
        self._weights_request = sample_weight
        return self

    def get_metadata_routing(self) -> Any:
        """What scikit-learn is to pass to this scorer."""
        return self._routing(self._weights_request)

    def _routing(self, weights_request: bool | str | None) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=weights_request)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without routing, scikit-learn asks this of every scorer in a dict."""
        return True


class _Refusal:
    """Carries an error past a search, which would record NaN and then pick its first setting.

    The search prints any score that is no number, outside its `except`, and that raises the error.
    """

    def __init__(self, error: InputError) -> None:
        self._error = error

    def __str__(self) -> str:
        raise self._error


def _is_called_by_search() -> bool:
    callers = (frame for frame, _ in islice(walk_stack(currentframe()), 5))
    names = {(frame.f_globals.get("__name__"), frame.f_code.co_name) for frame in callers}
    return ("sklearn.model_selection._validation", "_score") in names


def _check_scorer_options(measures: tuple[str, ...], options: Mapping[str, Any]) -> None:
    """Bad options are caught before a search fits anything."""
    for name in options.keys() - _OPTIONS:
        raise InputError(
            f"A scorer has no option {name}.{did_you_mean(name, _OPTIONS)} "
            f"Its options: {', '.join(_OPTIONS)}."
        )
    keywords = {name: options[name] for name in _KEYWORDS if name in options}
    plan = Plan(
        options=options.get("options"), variants=keywords, tolerance=options.get("tolerance")
    )
    plan.options_of([*map(find_measure, measures)])
    checked_options({name: options[name] for name in _ROW_OPTIONS if name in options})
    Metric.parse(options.get("metric", "euclidean"), options.get("metric_options"))


def _by_position(column: Any) -> Any:
    """scikit-learn ignores a pandas index."""
    return column if index_of(column) is None else column.to_numpy()


def _is_negated(name: str) -> bool:
    return find_measure(name).better == "lower"
