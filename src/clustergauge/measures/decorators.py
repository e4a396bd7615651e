"""Turns a formula over a summary into a registered, public function of users' input."""

import inspect
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from clustergauge.errors import InputError, InputWarning
from clustergauge.inputs.dominance import dominance_notes
from clustergauge.measures.options import check_fraction, check_option, check_seed
from clustergauge.measures.registry import (
    Better,
    InputKind,
    Measure,
    Traits,
    Weighting,
    evaluate,
    find_measure,
    form_for,
    register,
)
from clustergauge.messages import Option

Formula = Callable[..., float]

_SECTION = re.compile(r"\n+(?=(?:Args|Examples):\n)")
_KEYWORD = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
_ESTIMATE_OPTIONS = (
    _KEYWORD("tolerance", default=None, annotation=float | None),
    _KEYWORD("seed", default=0, annotation=int | None),
)


def measure(
    kind: InputKind,
    *,
    bounds: tuple[float, float] = (0.0, 1.0),
    better: Better = "higher",
    symmetric: bool = False,
    adjusted: bool = False,
    weights: Weighting = "any",
    cost: str = "n",
    any_metric: bool = False,
    family: str | None = None,
    read: Callable[..., Any] | None = None,
    **traits: Any,
) -> Callable[[Formula], Formula]:
    """Register a function of a kind's summary. Its keyword arguments become the measure's options.

    Without `any_metric`, its distances are Euclidean. `read` gives its function other arguments
    than those of its kind. `traits` are the fields of `Traits`.
    """

    def decorate(formula: Formula) -> Formula:
        own = _keywords(formula)
        entry = Measure(
            name=formula.__name__,
            kind=kind.name,
            family=family or formula.__module__.rpartition(".")[2],
            bounds=bounds,
            better=better,
            symmetric=symmetric,
            adjusted=adjusted,
            weights=weights,
            cost=cost,
            options={
                **({"metric": "euclidean"} if any_metric else {}),
                **{p.name: p.default for p in own},
            },
            description=_SECTION.split(inspect.getdoc(formula) or "")[0],
            _formula=formula,
            _keywords={each.name: each.annotation for each in own},
            _input=kind,
            _traits=Traits(**traits),
        )
        register(entry)
        return _public_function(entry, read or kind.read)

    return decorate


def other_form(name: str, kind: InputKind, **traits: Any) -> Callable[[Formula], Formula]:
    """Register what a measure is for one more kind of input. It stays one entry and function."""

    def decorate(formula: Formula) -> Formula:
        first = find_measure(name)
        facts = {fact: traits.pop(fact) for fact in ("weights", "symmetric") if fact in traits}
        register(replace(first, **facts, _formula=formula, _input=kind, _traits=Traits(**traits)))
        return formula

    return decorate


def _keywords(formula: Formula) -> list[inspect.Parameter]:
    return list(inspect.signature(formula).parameters.values())[1:]


def _public_function(entry: Measure, read: Callable[..., Any]) -> Formula:
    shortcut, arguments = entry._input.shortcut, list(inspect.signature(read).parameters.values())
    estimate = entry._traits.estimate
    positional = [each for each in arguments if each.kind != each.KEYWORD_ONLY]
    parameters = [*positional, *_keywords(entry._formula), *arguments[len(positional) :]]
    parameters += _ESTIMATE_OPTIONS if estimate else []
    signature = inspect.Signature(parameters, return_annotation=float)

    def function(*inputs: Any, **keywords: Any) -> float:
        if len(inputs) == 2 and not keywords and (quick := shortcut(*inputs)) is not None:
            return evaluate(entry, quick, keywords)
        options = {name: keywords.pop(name) for name in entry._keywords if name in keywords}
        for name, value in options.items():
            check_option(name, value, entry._keywords[name])
        tolerance, seed = (
            (keywords.pop(each.name, each.default) for each in _ESTIMATE_OPTIONS)
            if estimate
            else (None, 0)
        )
        for name in keywords.keys() - signature.parameters.keys():
            raise TypeError(f"{entry.name}() got an unexpected keyword argument {name!r}")
        check_fraction("tolerance", tolerance, 0.001)
        check_seed(seed)
        task = read(*inputs, **keywords)
        if "metric" not in entry.options and task.metric.name not in ("euclidean", "precomputed"):
            raise InputError(
                f"{entry.name} is defined for Euclidean distances only. Leave out ",
                Option("metric"),
                ".",
            )
        form = form_for(entry.name, [task])
        summary = form._input.summary_of(task)
        for note in dominance_notes(task.rows.space, task.metric):
            warnings.warn(note, InputWarning, stacklevel=2)
        found = estimate and tolerance and estimate(summary, tolerance, 0.95, seed)
        return found.value if found else evaluate(form, summary, options)

    # Not functools.wraps: that would also show the formula's signature in place of this one.
    for attribute in ("__module__", "__name__", "__qualname__"):
        setattr(function, attribute, getattr(entry._formula, attribute))
    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__doc__ = _with_arguments(entry._formula, read)
    return function


def _with_arguments(formula: Formula, read: Callable[..., Any]) -> str:
    """The formula's docstring, with the arguments of its kind before those of its own."""
    text, *sections = _SECTION.split(inspect.getdoc(formula) or "")
    common = _SECTION.split(inspect.getdoc(read) or "")[-1]
    own = [section.removeprefix("Args:") for section in sections if section.startswith("Args:")]
    return "\n\n".join([text, "".join([common, *own]), *sections[len(own) :]])
