"""Turns a formula over a summary into a registered, public function of users' input."""

import inspect
import warnings
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Concatenate, Literal, ParamSpec, Protocol

from clustergauge.errors import InputError, InputWarning
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.selection import Missing, NoiseAs, Policy
from clustergauge.measures.options import check_options
from clustergauge.measures.registry import Weighting, evaluate, register
from clustergauge.summaries.clustering import Clustering, summarise
from clustergauge.summaries.contingency import Contingency
from clustergauge.summaries.tabulation import tabulate, tabulate_alone

Options = ParamSpec("Options")
Better = Literal["higher", "lower"] | None


# Typing cannot put keyword-only parameters beside a ParamSpec. When called, all but the
# first two are keyword-only.
class ExternalFunction(Protocol[Options]):
    def __call__(
        self,
        truth: Labels | Contingency,
        pred: Labels = None,
        noise: Hashable = None,
        noise_as: NoiseAs = "drop",
        truth_noise: Hashable = None,
        missing: Missing = "raise",
        unmatched: Unmatched = "raise",
        weights: Any = None,
        threads: int | None = None,
        *args: Options.args,
        **options: Options.kwargs,
    ) -> float: ...


class InternalFunction(Protocol):
    def __call__(
        self,
        X: Any,
        labels: Labels,
        *,
        metric: MetricName = "euclidean",
        metric_options: Mapping[str, Any] | None = None,
        noise: Hashable = None,
        noise_as: NoiseAs = "drop",
        missing: Missing = "raise",
        unmatched: Unmatched = "raise",
        weights: Any = None,
        threads: int | None = None,
    ) -> float: ...


def external(
    *,
    bounds: tuple[float, float] = (0.0, 1.0),
    better: Better = "higher",
    symmetric: bool = False,
    adjusted: bool = False,
    weights: Weighting = "any",
    cost: str = "n",
    needs_pred: bool = True,
) -> Callable[[Callable[Concatenate[Contingency, Options], float]], ExternalFunction[Options]]:
    """Register a function of a table. Its keyword arguments become the measure's options."""
    facts = {"bounds": bounds, "better": better, "symmetric": symmetric, "adjusted": adjusted}

    def decorate(formula: Callable[..., float]) -> Any:
        _, *own = inspect.signature(formula).parameters.values()
        defaults = {option.name: option.default for option in own}
        measure = register(formula, "external", defaults, weights=weights, cost=cost, **facts)

        def function(
            truth: Labels | Contingency,
            pred: Labels = None,
            *,
            noise: Hashable = None,
            noise_as: NoiseAs = "drop",
            truth_noise: Hashable = None,
            missing: Missing = "raise",
            unmatched: Unmatched = "raise",
            weights: Any = None,
            threads: int | None = None,
            **options: Any,
        ) -> float:
            for name in options.keys() - defaults.keys():
                raise TypeError(f"{measure.name}() got an unexpected keyword argument {name!r}")
            check_options(options)
            policy = Policy(noise, noise_as, truth_noise, missing, unmatched)
            if not needs_pred and pred is None and not isinstance(truth, Contingency):
                table = tabulate_alone(truth, weights, policy, threads)
            else:
                table = tabulate(truth, pred, weights, policy, threads)
            _warn_of(table._doubts)
            return evaluate(measure, table, options)

        signature = inspect.signature(function)
        first, second, *common, _ = signature.parameters.values()
        signature = signature.replace(parameters=[first, second, *own, *common])
        function.__signature__ = signature  # type: ignore[attr-defined]
        return _named_after(formula, function)

    return decorate


def internal(
    *,
    bounds: tuple[float, float],
    cost: str,
    better: Better = "higher",
    weights: Weighting = "any",
    any_metric: bool = False,
) -> Callable[[Callable[[Clustering], float]], InternalFunction]:
    """Register a function of a clustering. Without `any_metric`, its distances are Euclidean."""
    facts = {"bounds": bounds, "better": better, "symmetric": False, "adjusted": False}

    def decorate(formula: Callable[..., float]) -> Any:
        defaults = {"metric": "euclidean"} if any_metric else {}
        measure = register(formula, "internal", defaults, weights=weights, cost=cost, **facts)

        def function(
            X: Any,
            labels: Labels,
            *,
            metric: MetricName = "euclidean",
            metric_options: Mapping[str, Any] | None = None,
            noise: Hashable = None,
            noise_as: NoiseAs = "drop",
            missing: Missing = "raise",
            unmatched: Unmatched = "raise",
            weights: Any = None,
            threads: int | None = None,
        ) -> float:
            chosen = Metric.parse(metric, metric_options)
            if not any_metric and chosen.name not in ("euclidean", "precomputed"):
                raise InputError(f"{measure.name} is defined for Euclidean distances only.")
            policy = Policy(noise, noise_as, None, missing, unmatched)
            clustering = summarise(X, labels, weights, chosen, policy, threads)
            _warn_of(clustering._doubts)
            return evaluate(measure, clustering, {})

        return _named_after(formula, function)

    return decorate


def _warn_of(doubts: list[str]) -> None:
    for doubt in doubts:
        warnings.warn(doubt, InputWarning, stacklevel=3)


def _named_after(formula: Callable[..., float], function: Callable[..., float]) -> Any:
    # Not functools.wraps: that would also show the formula's signature in place of this one.
    for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(function, attribute, getattr(formula, attribute))
    return function
