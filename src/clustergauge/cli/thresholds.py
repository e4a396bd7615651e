"""How `--fail-under` and `--fail-over` set the exit status."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from typer import Exit

from clustergauge.cli.messages import complain
from clustergauge.cli.options import named_number
from clustergauge.errors import InputError
from clustergauge.inputs.job import Against
from clustergauge.measures.registry import find_measure

COVERAGE = "coverage"  # no measure, but a threshold can name it


class Threshold(NamedTuple):
    measure: str
    side: str  # the failing one: "under" or "over"
    limit: float


def parse_threshold(text: str, side: str, against: Against | None) -> Threshold:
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


def enforce(thresholds: Sequence[Threshold], scores: Mapping[str, float], coverage: float) -> None:
    """Exit with status 1 if a threshold is not met. An undefined score meets none."""
    failures = []
    for measure, side, limit in thresholds:
        score = coverage if measure == COVERAGE else scores.get(measure)
        if score is None:
            raise InputError(f'"all" does not include {measure} here. Name it with --measures.')
        if math.isnan(score):
            failures.append(f"{measure} is undefined, so it fails the limit of {limit}.")
        elif score < limit if side == "under" else score > limit:
            failures.append(f"{measure} is {score}, {side} the limit of {limit}.")
    for failure in failures:
        complain(f"Failed: {failure}")
    if failures:
        raise Exit(1)
