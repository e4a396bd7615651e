"""The `measures` command: the registry, as a list or one entry in full."""

import json as json_text
from typing import Annotated, Any

from typer import Argument

from clustergauge.cli.options import KIND_FLAGS, has_flag, output
from clustergauge.cli.outputs import emit
from clustergauge.measures.registry import Measure, find_measure, list_measures
from clustergauge.results.display import (
    Display,
    Grid,
    as_text,
    json_number,
    paragraph,
    screen_width,
)
from clustergauge.results.wording import describe_range


def measures(
    name: Annotated[str | None, Argument(help="A measure to describe in full.")] = None,
    json: Annotated[bool, output("--json", "Print JSON.")] = False,
) -> None:
    """List the measures, or describe one."""
    if json:
        chosen = list_measures() if name is None else [find_measure(name)]
        emit(json_text.dumps({"schema": 1, "measures": [*map(_as_dict, chosen)]}, indent=2))
    elif name is None:
        emit("\n\n".join(_listing(use) for use in dict.fromkeys(map(_use, list_measures()))))
    else:
        emit(_in_full(find_measure(name)))


def _use(measure: Measure) -> str:
    kind = measure._input
    flag = KIND_FLAGS.get((kind.name, kind.against))
    return f"Against {kind.needs}: {kind.verb}" + (f" --{flag}" if flag else "")


def _listing(use: str) -> str:
    rows = [
        (each.name, describe_range(each), each.better or "", each.summary)
        for each in list_measures()
        if _use(each) == use
    ]
    return as_text(Display("", use, [Grid("", ("measure", "range", "better", "what it is"), rows)]))


def _in_full(measure: Measure) -> str:
    facts = [
        ("Use", _use(measure)),
        ("Range", describe_range(measure)),
        ("Better", measure.better or "neither: it describes the data"),
        ("Adjusted for chance", "yes" if measure.adjusted else "no"),
        *[("Symmetric", "yes" if measure.symmetric else "no")] * (measure.kind == "external"),
        ("Weights", measure.weights),
        ("Cost", measure.cost),
    ]
    for name, default in measure.options.items():
        setting = f"--{name}" if has_flag(name) else f"--options {name}=VALUE"
        facts.append((setting, f"{default} by default"))
    parts = f"{measure.name}: {measure.description}".split("\n\n")
    # An indented part is an equation, which keeps its lines.
    prose = (p if p[0] == " " else paragraph(" ".join(p.split()), screen_width()) for p in parts)
    return "\n\n".join([*prose, as_text(Display("", "", [], facts))])


def _as_dict(measure: Measure) -> dict[str, Any]:
    plain = ("name", "kind", "family", "better", "symmetric", "adjusted", "weights", "cost")
    return {
        **{fact: getattr(measure, fact) for fact in plain},
        "bounds": [json_number(bound) for bound in measure.bounds],
        "options": dict(measure.options),
        "description": measure.description,
    }
