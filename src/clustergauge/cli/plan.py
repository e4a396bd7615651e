"""From flags to a `Plan`. A wrong or needless flag is refused before any file is read."""

import math
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import asdict, fields
from typing import Any, get_args

from clustergauge.analysis.plan import Plan
from clustergauge.cli.options import (
    KIND_FLAGS,
    VARIANTS,
    PointFlags,
    ScoreFlags,
    ShapeFlags,
    VariantFlags,
    comma_list,
)
from clustergauge.cli.thresholds import COVERAGE, MEANS, Threshold, parse_threshold
from clustergauge.errors import InputError
from clustergauge.inputs.options import RowOptions, refuse_options_of_reference
from clustergauge.inputs.scaling import check_scale
from clustergauge.inputs.selection import Against
from clustergauge.measures.options import gather_options
from clustergauge.measures.registry import DEFAULTS, Measure, _every_form, find_measure, names_asked

_SPELLED_OUT = {bool: (True, False), type(None): (None,)}
_NOT_FOR_EMBEDDINGS = ("confidence", "baseline", "average", "beta", "base")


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
    asked = None if names == [DEFAULTS] else names
    return Plan(measures=asked, options=options, variants=keywords, rules=rules, **settings), limits


def require_inputs(plan: Plan, flags: Mapping[str, Any]) -> None:
    """Refuses a measure whose input is absent, and names the flag that gives that input."""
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
        value = next(_parsed_values(text, annotation), text)
        if str(options.setdefault(name, value)) != str(value):
            raise InputError(f"--options gives {name} two values. Keep one.")
    return options


def _parsed_values(text: str, annotation: Any) -> Iterator[Any]:
    """The values of a type, or of the members of a union or a `Literal`, that a text spells."""
    if annotation in (int, float, str):
        with suppress(ValueError):
            yield annotation(text)
    elif members := get_args(annotation) or _SPELLED_OUT.get(annotation):
        for member in members:
            yield from _parsed_values(text, member)
    elif str(annotation).lower() == text.lower():
        yield annotation


def check_flags(roles: Set[str], shapes: ShapeFlags, points: PointFlags, rules: RowOptions) -> None:
    _check_points(roles, points)
    _check_shapes(roles, shapes)
    if "truth" not in roles:
        refuse_options_of_reference(rules)
    truth_sample = rules["truth_sample"]
    if roles & {"points", "graph"} and (truth_sample or shapes.overlapping):
        raise InputError(
            f"--{'truth-sample' if truth_sample else 'overlapping'} is for scores against a "
            "reference alone, so it goes with neither points nor --graph."
        )


def _check_points(roles: Set[str], points: PointFlags) -> None:
    metric = points.distance
    if roles >= {"points", "graph"}:
        raise InputError("--graph stands in place of the points. Name only one of them.")
    if "points" not in roles and points != PointFlags():
        advice = "A graph has none." if "graph" in roles else "Name them with --points."
        raise InputError(f"--features, --scale and --metric are for points. {advice}")
    if points.scale:
        check_scale(metric)
    if points.categories and not metric.takes_categories:
        raise InputError("--categories needs a metric that takes them: --metric gower or hamming.")


def _check_shapes(roles: Set[str], shapes: ShapeFlags) -> None:
    if shapes.directed and "graph" not in roles:
        raise InputError("--directed is for a graph. Name one with --graph.")
    if len(comma_list(shapes.pairs)) % 2:
        raise InputError("--pairs names the columns of both ends, as in --pairs left_id,right_id.")
    if len(comma_list(shapes.truth_pairs)) % 2 or (shapes.truth_pairs and "truth" not in roles):
        raise InputError(
            "--truth-pairs names both columns of ids in a reference, as in left,right."
        )
    sources = comma_list(shapes.sources)
    if sources not in ([], ["one"]) and (len(sources) != 2 or sources[0] == sources[1]):
        raise InputError('--sources names two tables, as in --sources A,B, or is "one".')
    if shapes.threshold is not None and math.isnan(shapes.threshold):
        raise InputError("--threshold must be a number.")
    if shapes.threshold is not None and shapes.clusters is not None:
        raise InputError("A tree is cut at a --threshold or into --clusters. Pass one of them.")
    if shapes.split is not None and not (shapes.split and shapes.overlapping):
        raise InputError('--split takes a sign, and goes with --overlapping, as in --split ";".')
    if shapes.overlapping and shapes.memberships:
        raise InputError("Pass --overlapping for lists of members, or --memberships for shares.")
    if shapes.tree and shapes.pairs and "graph" not in roles:
        raise InputError("Pass --tree for a linkage matrix, or --pairs for pairs of ids.")


def check_embeddings(
    labelings: list[str], batches: str | None, scoring: VariantFlags, others: Mapping[str, Any]
) -> None:
    """`others` holds the flags that are for a ranking of clusterings alone."""
    if batches is None or len(labelings) != 1:
        raise InputError(
            "Several --points, or --batches, rank embeddings by one labeling and the batches, as "
            "in: rank cells.csv:type --points pca.csv --points harmony.csv --batches "
            "cells.csv:donor. To rank clusterings, pass one --points and no --batches."
        )
    changed = [f.name for f in fields(scoring) if getattr(scoring, f.name) != f.default]
    idle = [name for name in changed if name in _NOT_FOR_EMBEDDINGS]
    if idle := idle + [name for name, value in others.items() if value]:
        raise InputError(f"A ranking of embeddings takes no --{idle[0]}. Leave it out.")
