"""The options that choose a measure's variant, checked against its formula's signature."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from numbers import Integral, Real
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, get_args, get_origin

from clustergauge.errors import InputError, check_choice, did_you_mean
from clustergauge.measures.registry import Measure, Options, list_measures
from clustergauge.messages import Option


class Rule(NamedTuple):
    """Annotates an option's type with the values that it may take."""

    words: str
    holds: Callable[[Any], bool]


Average: TypeAlias = Literal["arithmetic", "geometric", "max", "min"]
Base: TypeAlias = Annotated[float, Rule("a number above 1, such as 2 for bits", lambda x: x > 1)]
NotNegative: TypeAlias = Annotated[float, Rule("a number, 0 or more", lambda x: x >= 0)]
Count: TypeAlias = Annotated[int, Rule("a whole number, 1 or more", lambda x: x >= 1)]


class AtMost(int):
    """A default number of neighbours, which is lowered if the given `Neighbors` hold fewer."""


def value_used(value: Any, space: Any) -> Any:
    """An option's value, with an `AtMost` default lowered to the neighbours that `space` has."""
    if isinstance(value, AtMost):
        return int(min(value, getattr(space, "_offered", None) or value))
    return value


_TYPES = {
    float: (Real, "a number"),
    int: (Integral, "a whole number"),
    bool: (bool, "true or false"),
}


def gather_options(
    measures: Sequence[Measure], options: Options | None, **keywords: Any
) -> Options:
    """A verb's `options=`, with its own `keywords`, which may belong to no chosen measure."""
    if not isinstance(options, Mapping | None):
        raise InputError(
            Option("options"), f' must be a dict, as in {{"beta": 2}}, not {options!r}.'
        )
    gathered = dict(options or {})
    for name, value in gathered.items():
        takers = [measure for measure in measures if name in measure._keywords]
        for measure in takers or _refuse(name, measures):
            check_option(name, value, measure._keywords[name])
    for name, value in keywords.items():
        owner = _first_with_option(name)
        check_option(name, value, owner._keywords[name])
        if value != owner.options[name] and gathered.setdefault(name, value) != value:
            raise InputError(
                Option(name, value), " and ", Option("options"), " disagree. Give it only once."
            )
    return gathered


@cache
def _first_with_option(name: str) -> Measure:
    return next(measure for measure in list_measures() if name in measure._keywords)


def check_option(name: str, value: Any, annotation: Any) -> None:
    if get_origin(annotation) is Literal:
        check_choice(name, value, get_args(annotation))
        return
    plain, *rules = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
    if plain not in _TYPES:
        return
    numbers, words = _TYPES[plain]
    is_typed = isinstance(value, numbers)
    if not (is_typed and math.isfinite(value) and all(rule.holds(value) for rule in rules)):
        raise InputError(
            Option(name), f" must be {rules[0].words if rules else words}, not {value!r}."
        )


def _refuse(name: str, measures: Sequence[Measure]) -> Any:
    if any(name in measure.options for measure in measures):
        raise InputError("Pass ", Option(name), " by itself, not in ", Option("options"), ".")
    if owners := [measure.name for measure in list_measures() if name in measure._keywords]:
        raise InputError(
            f"{name} is an option of {', '.join(owners)}, which is not being scored. Add that to ",
            Option("measures"),
            ", or leave the option out.",
        )
    offered = list(dict.fromkeys(name for measure in measures for name in measure._keywords))
    raise InputError(
        f'These measures have no option "{name}".{did_you_mean(name, offered)} '
        f"They have: {', '.join(offered) or 'none'}."
    )


def check_fraction(name: str, value: float | None, example: float) -> None:
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(
            Option(name),
            f" must lie between 0 and 1, such as {example}, not {value!r}.",
            code="bad_option",
        )


def check_seed(seed: int | None) -> None:
    if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(
            Option("seed"), f" must be a whole number, 0 or more, not {seed!r}.", code="bad_option"
        )
