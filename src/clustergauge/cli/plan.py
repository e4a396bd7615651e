"""Which measures to score, and with which options: all checked before any file is read."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any, get_args

from clustergauge.analysis.plan import Plan
from clustergauge.cli.options import KIND_FLAGS, VARIANTS, ScoreFlags, comma_list
from clustergauge.cli.thresholds import COVERAGE, MEANS, Threshold, parse_threshold
from clustergauge.errors import InputError
from clustergauge.inputs.options import RowOptions
from clustergauge.inputs.selection import Against
from clustergauge.measures.options import gather_options
from clustergauge.measures.registry import DEFAULTS, Measure, _every_form, find_measure, names_asked

_SPELLED_OUT = {bool: (True, False), type(None): (None,)}


def plan_scores(
    flags: ScoreFlags, rules: RowOptions, against: Against | None, drops: Sequence[Threshold] = ()
) -> tuple[Plan, list[Threshold]]:
    """The plan, and the thresholds. A measure that has a threshold is scored."""
    sides = {"under": comma_list(flags.fail_under), "over": comma_list(flags.fail_over)}
    limits = [parse_threshold(text, side, against) for side in sides for text in sides[side]]
    names = names_asked(comma_list(flags.measures) or None, against) or [DEFAULTS]
    if names != ["all"]:
        names += [
            each.measure for each in (*limits, *drops) if each.measure not in (COVERAGE, *MEANS)
        ]
    # Only the files tell which kind of input this is, so the defaults may be those of any.
    forms = [m for m in _every_form() if against in (None, m._input.against)]
    defaults = {name for m in forms for name in m._input.defaults if DEFAULTS in names}
    possible = [m for m in forms if names == ["all"] or m.name in (*names, *defaults)]
    options = _read_options(flags.options, possible)
    keywords = {name: value for name, value in asdict(flags).items() if name in VARIANTS}
    gather_options(possible, options, **keywords)
    settings = {
        name: getattr(flags, name) for name in ("confidence", "baseline", "seed", "threads")
    }
    return Plan(measures=names, options=options, variants=keywords, rules=rules, **settings), limits


def require_inputs(plan: Plan, flags: Mapping[str, Any]) -> None:
    """Name the flag that a measure lacks, where the library would name a type."""
    names = (*(plan.measures or ()), plan.by)
    for name in (name for name in names if name not in (None, DEFAULTS, "all")):
        kind = find_measure(str(name))._input
        if (flag := KIND_FLAGS.get((kind.name, kind.against))) and not flags.get(flag):
            raise InputError(f"{name} needs {kind.needs}. Pass --{flag} to {kind.verb}.")


def _read_options(texts: list[str] | None, measures: Sequence[Measure]) -> dict[str, Any]:
    """A value that does not fit its type stays text, for the library to refuse."""
    options: dict[str, Any] = {}
    for item in comma_list(texts):
        name, _, text = (part.strip() for part in item.partition("="))
        if not (name and text):
            raise InputError(f'--options cannot be "{item}". Write NAME=VALUE, as in beta=2.')
        name = name.replace("-", "_")
        annotation = next((m._keywords[name] for m in measures if name in m._keywords), str)
        value = next(_readings(text, annotation), text)
        if str(options.setdefault(name, value)) != str(value):
            raise InputError(f"--options gives {name} two values. Keep one.")
    return options


def _readings(text: str, annotation: Any) -> Iterator[Any]:
    """The values of a type, or of the members of a union or a `Literal`, that a text spells."""
    if annotation in (int, float, str):
        with suppress(ValueError):
            yield annotation(text)
    elif members := get_args(annotation) or _SPELLED_OUT.get(annotation):
        for member in members:
            yield from _readings(text, member)
    elif str(annotation).lower() == text.lower():
        yield annotation
