"""How `--fail-under`, `--fail-over` and `--max-drop` set the exit status."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from typer import Exit

from clustergauge.cli.messages import print_error
from clustergauge.cli.options import named_number
from clustergauge.errors import InputError
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.selection import Against, withholds_more
from clustergauge.measures.registry import find_measure
from clustergauge.results.ranking import SHARES, TOTAL, Ranking
from clustergauge.results.scores import Scores, segment_name

# What a threshold can name besides a measure.
COVERAGE = "coverage"
MEANS = (TOTAL, *SHARES)  # in a ranking of embeddings
CLUSTERS = "clusters"  # in distinct
MOVED = "moved"  # in explain
_ROUNDING = 1e-12  # in floats, 0.8 - 0.79 is more than 0.01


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
    if name in MEANS and against is None:
        if side == "over":
            raise InputError(f"For {name}, higher is better. Use --fail-under.")
        return Threshold(name, side, limit)
    measure = find_measure(name, against)
    if measure.better == ("lower" if side == "under" else "higher"):
        other = "over" if side == "under" else "under"
        raise InputError(f"For {measure.name}, {measure.better} is better. Use --fail-{other}.")
    return Threshold(measure.name, side, limit)


def parse_count(text: str, side: str) -> Threshold:
    """For `distinct`, which scores no measure."""
    name = text.partition("=")[0].strip().lower()
    if name == COVERAGE:
        return parse_threshold(text, side, "points")
    if name != CLUSTERS:
        raise InputError(
            f'--fail-{side} cannot be "{text}". distinct has thresholds on the clusters left after '
            "joining and on coverage, as in --fail-under clusters=2,coverage=0.99."
        )
    limit = named_number(f"--fail-{side}", text)[1]
    return Threshold(CLUSTERS, side, int(limit) if limit.is_integer() else limit)


def parse_moved(text: str) -> Threshold:
    """For `explain`, whose only threshold is on the share of rows that moved."""
    name, limit = named_number("--fail-over", text)
    if name.lower() != MOVED or not 0 <= limit <= 1:
        raise InputError(
            f'--fail-over cannot be "{text}". explain has a threshold on the share of rows that '
            "moved, from 0 to 1, as in --fail-over moved=0.02."
        )
    return Threshold(MOVED, "over", limit)


def parse_drop(text: str) -> Threshold:
    """A threshold whose limit is a distance from another candidate's score."""
    name, limit = named_number("--max-drop", text)
    if limit < 0:
        raise InputError(f"--max-drop is how much worse a score may be, as in {name}={-limit}.")
    if name.lower() in (COVERAGE, *MEANS):
        return Threshold(name.lower(), "under", limit)
    measure = find_measure(name)
    if measure.better is None:
        raise InputError(
            f"{measure.name} describes the data, and no value of it is worse than another. "
            "Name another measure in --max-drop."
        )
    return Threshold(measure.name, "under" if measure.better == "higher" else "over", limit)


def enforce(thresholds: Sequence[Threshold], scores: Mapping[str, float], coverage: float) -> None:
    fail_on(list(unmet(thresholds, scores, coverage)))


def enforce_by_segment(thresholds: Sequence[Threshold], scores: Scores) -> None:
    """All rows together must meet the thresholds, and so must each segment."""
    failures = list(unmet(thresholds, scores, scores.coverage))
    for key, each in scores.by_segment.items():
        own = unmet(thresholds, each, each.coverage)
        failures += (f"In the segment {segment_name(key)}, {failure}" for failure in own)
    fail_on(failures)


def unmet(
    thresholds: Sequence[Threshold], scores: Mapping[str, float], coverage: float
) -> Iterator[str]:
    """An undefined score meets no threshold."""
    for measure, side, limit in thresholds:
        score = _score(measure, scores, coverage)
        if math.isnan(score):
            yield f"{measure} is undefined, so it fails the limit of {limit}."
        elif score < limit if side == "under" else score > limit:
            yield f"{measure} is {score}, {side} the limit of {limit}."


def unmet_drops(
    drops: Sequence[Threshold], ranking: Ranking, baseline: str, rows: Rows
) -> Iterator[str]:
    """The failures of `--max-drop`. An undefined score fails, in either candidate."""
    old = ranking[baseline]
    is_unranked = all(each.measure in ranking._unranked for each in drops)
    if is_unranked and any(withholds_more(rows, name, baseline) for name in ranking):
        yield (
            f"{drops[0].measure} can rise when rows are withheld, and the candidates withhold "
            "different rows. Add coverage, ari or pair_recall to --max-drop."
        )
    for (measure, side, limit), new in product(drops, ranking.candidates):
        if new is old:
            continue
        before, after = (_score(measure, each.scores, each.coverage) for each in (old, new))
        drop = before - after if side == "under" else after - before
        if math.isnan(before) or math.isnan(after):
            lacking = new if math.isnan(after) else old
            yield f"{measure} is undefined for {lacking.name}, so {new.name} fails --max-drop."
        elif drop > limit + _ROUNDING:
            yield (
                f"{measure} is {after:.6g} for {new.name} and {before:.6g} for {old.name}: "
                f"{drop:.3g} worse, where the limit is {limit}."
            )


def _score(measure: str, scores: Mapping[str, float], coverage: float) -> float:
    score = coverage if measure == COVERAGE else scores.get(measure)
    if score is None:
        raise InputError(f'"all" does not include {measure} here. Name it with --measures.')
    return score


def fail_on(failures: Sequence[str]) -> None:
    """Print the failures, and exit with status 1 if there are any."""
    for failure in failures:
        print_error(f"Failed: {failure}")
    if failures:
        raise Exit(1)
