"""Which measures to score, and how `--fail-under` and `--fail-over` set the exit status."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from typer import Exit

from clustergauge.analysis.scoring import Request
from clustergauge.cli.messages import complain, errors_as_flags
from clustergauge.cli.options import ScoreFlags, VariantFlags, comma_list, named_number
from clustergauge.errors import InputError
from clustergauge.inputs.job import Against
from clustergauge.measures.options import gather_options
from clustergauge.measures.registry import find_measure, names_asked

COVERAGE = "coverage"  # no measure, but a threshold can name it


class Threshold(NamedTuple):
    measure: str
    side: str  # the failing one: "under" or "over"
    limit: float


def plan_scores(
    flags: ScoreFlags,
    against: Against | None,
    default: Sequence[str],
    variants: VariantFlags | None = None,
) -> tuple[dict[str, Any], list[Threshold]]:
    """The library's options and the thresholds, checked before any file is read.

    A measure that has a threshold is scored, whether or not `--measures` names it.
    """
    sides = {"under": flags.fail_under, "over": flags.fail_over}
    limits = [_parse(text, side, against) for side in sides for text in comma_list(sides[side])]
    asked = comma_list(flags.measures)
    needed = [
        each.measure for each in limits if each.measure not in (*(asked or default), COVERAGE)
    ]
    measures = [*(asked or default), *needed] if needed and asked != ["all"] else asked or None
    options = asdict(variants) if variants else {}
    with errors_as_flags():
        names_asked(measures, against)
        gather_options([], None, **options)
        Request(confidence=flags.confidence, seed=flags.seed)
    options |= {"measures": measures, "confidence": flags.confidence, "seed": flags.seed}
    return options, limits


def _parse(text: str, side: str, against: Against | None) -> Threshold:
    name, limit = named_number(f"--fail-{side}", text)
    if name.lower() == COVERAGE:
        if side == "over" or not 0 <= limit <= 1:
            raise InputError(
                "Coverage is a share from 0 to 1, and higher is better: --fail-under coverage=0.99."
            )
        return Threshold(COVERAGE, side, limit)
    measure = find_measure(name, against)
    if measure.better == ("lower" if side == "under" else "higher"):
        other = "over" if side == "under" else "under"
        raise InputError(f"For {measure.name}, {measure.better} is better. Use --fail-{other}.")
    return Threshold(measure.name, side, limit)


def enforce(thresholds: Sequence[Threshold], scores: Mapping[str, float]) -> None:
    """Exit with status 1 if a threshold is not met. An undefined score meets none."""
    failures = []
    for measure, side, limit in thresholds:
        score = scores[measure]
        if math.isnan(score):
            failures.append(f"{measure} is undefined, so it fails the limit of {limit}.")
        elif score < limit if side == "under" else score > limit:
            failures.append(f"{measure} is {score}, {side} the limit of {limit}.")
    for failure in failures:
        complain(f"Failed: {failure}")
    if failures:
        raise Exit(1)
