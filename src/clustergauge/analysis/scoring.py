"""Scores one job on several measures. `compare`, `assess` and `rank` all end here."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np

from clustergauge.analysis.breakdown import break_down
from clustergauge.analysis.notes import flattery_notes, grouped, inflation_notes, input_notes
from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inference import Chance, Interval, chance_levels, interval
from clustergauge.inputs.job import Job
from clustergauge.measures.registry import InputKind, Measure, Options, evaluate, list_measures
from clustergauge.messages import Option
from clustergauge.results.scores import Scores
from clustergauge.summaries.scored import ScoredRows


@dataclass(frozen=True, kw_only=True)
class Request:
    """What is wanted besides the bare scores."""

    options: Options = field(default_factory=dict)
    confidence: float | None = None
    baseline: bool = False
    seed: int | None = 0
    tolerance: float | None = None
    breakdown: bool = True  # values by row and by cluster, which keep their summary alive

    def __post_init__(self) -> None:
        for name, example in ("confidence", 0.95), ("tolerance", 0.005):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and 0 < float(value) < 1):
                raise InputError(
                    Option(name), f" must lie between 0 and 1, such as {example}, not {value!r}."
                )
        if self.seed is not None and not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise InputError(
                Option("seed"), f" must be a whole number, 0 or more, not {self.seed!r}."
            )


def score(job: Job, measures: Sequence[Measure], request: Request) -> Scores:
    """The rows, the clusters and the title are those of the first measure's kind of input."""
    if request.tolerance is not None and not any(m._traits.estimate for m in measures):
        able = ", ".join(m.name for m in list_measures() if m._traits.estimate)
        raise InputError(
            Option("tolerance"), f" applies to the {able} alone. Add it to the measures."
        )
    prepare([job], measures)
    summaries = {measure._input: measure._input.summary_of(job) for measure in measures}
    for measure in measures:
        if reserve := measure._traits.reserve:
            reserve(
                summaries[measure._input], **measure._own({**measure.options, **request.options})
            )
    described = {kind: kind.describe(job, summary) for kind, summary in summaries.items()}
    rows = next(iter(described.values()))
    notes = [note for kind in summaries for note in kind.caveats(job)]
    notes += [note for each in described.values() for note in input_notes(each, job.policy)]

    values, undefined, intervals = {}, {}, {}
    for measure in measures:
        summary = summaries[measure._input]
        try:
            if request.tolerance is not None and measure._traits.estimate:
                values[measure.name], intervals[measure.name], note = _estimate(
                    measure, measures, summary, request
                )
                notes.insert(0, note)
            else:
                values[measure.name] = evaluate(measure, summary, request.options)
        except UndefinedMeasureError as error:
            values[measure.name], undefined[measure.name] = math.nan, error._message
    notes += grouped("No value for", undefined)
    inflated = [measure.name for measure in measures if measure._traits.inflated]
    notes += [] if request.baseline else inflation_notes(inflated, rows)

    exact = [m for m in measures if m.name not in undefined and m.name not in intervals]
    cautions = [
        note
        for m in exact
        if m._traits.note and (note := m._traits.note(summaries[m._input], values[m.name]))
    ]
    notes += cautions
    if request.confidence is not None:
        found, lacking = _intervals(exact, summaries, request, request.confidence)
        intervals |= found
        notes += grouped("No interval for", lacking)
    levels, caveats = _chance_levels(exact, summaries, request) if request.baseline else ({}, {})
    notes += grouped("On the chance level of", caveats) + flattery_notes(inflated, values, levels)

    headline = _headline_measure(measures, values)
    extras: dict[str, Any] = levels
    if request.breakdown:
        extras["by_cluster"], extras["by_row"] = break_down(
            exact, summaries, described, request.options
        )
        if headline in exact:
            extras["_misplaced"] = misplaced_share(
                headline, summaries[headline._input], described[headline._input]
            )
        for kind, summary in summaries.items():
            kind.release(summary)
    return Scores(
        _values=values,
        n=rows.n,
        classes=rows.classes,
        clusters=len(rows.clusters),
        total_weight=None if rows.total == rows.n else rows.total,
        truth_sample=job.truth_sample if rows.is_sample else None,
        _pair_scores=rows.pair_scores or {},
        _unclustered=rows.unclustered(job.policy),
        _identical=rows.identical,
        _headline=None if headline is None else headline.name,
        _cautions=cautions,
        overlap=rows.overlap,
        left_out=rows.left_out,
        variants=variants_of(measures, job, request.options),
        undefined=undefined,
        intervals=intervals,
        notes=list(dict.fromkeys(notes)),
        **extras,
    )


def prepare(jobs: Sequence[Job], measures: Sequence[Measure]) -> None:
    """Run once the passes that several measures, or several clusterings, would each need."""
    for kind in dict.fromkeys(measure._input for measure in measures):
        needs = {need for m in measures if m._input is kind for need in m._traits.needs}
        summaries = [kind.summary_of(job) for job in jobs]
        with suppress(UndefinedMeasureError):  # each measure then meets it, and keeps the reason
            kind.prepare(summaries, needs)


def misplaced_share(measure: Measure, summary: Any, rows: ScoredRows) -> float | None:
    """The share of rows nearer to another cluster, if the measure tells that of each row."""
    if "silhouettes" not in measure._traits.needs or not (measure._traits.by_row and rows.units):
        return None
    return float(np.average(measure._traits.by_row(summary) < 0, weights=rows.units.weights))


def _headline_measure(measures: Sequence[Measure], values: Mapping[str, float]) -> Measure | None:
    """Of those with a scale of their own: one of a shape if any, and the first in the registry."""
    order = [measure.name for measure in list_measures()]
    able = (m for m in measures if m._traits.scale and math.isfinite(values[m.name]))
    return min(able, key=lambda m: (m._input.claims is None, order.index(m.name)), default=None)


def _estimate(
    measure: Measure, measures: Sequence[Measure], summary: Any, request: Request
) -> tuple[float, Interval, str]:
    assert measure._traits.estimate is not None
    confidence, needs = request.confidence or 0.95, set(measure._traits.needs)
    # If another measure needs the whole pass, a sample saves nothing.
    is_alone = all(
        needs.isdisjoint(other._traits.needs) for other in measures if other is not measure
    )
    if is_alone and (
        found := measure._traits.estimate(summary, request.tolerance, confidence, request.seed)
    ):
        value, low, high, drawn = found
        note = f"The {measure.name} is estimated from {drawn:,} sampled rows."
        return (
            value,
            Interval(low, high, confidence),
            f"{note} Its interval is for the exact value.",
        )
    exact = evaluate(measure, summary, request.options)
    note = f"The {measure.name} is exact: a sample would have saved no time."
    return exact, Interval(exact, exact, confidence), note


def _intervals(
    measures: Sequence[Measure], summaries: Mapping[InputKind, Any], request: Request, level: float
) -> tuple[dict[str, Interval], dict[str, str]]:
    found, lacking = {}, dict[str, str]()
    for measure in measures:
        try:
            summary = summaries[measure._input]
            found[measure.name] = interval(measure, summary, request.options, level, request.seed)
        except UndefinedMeasureError as error:
            lacking[measure.name] = error._message
    return found, lacking


def _chance_levels(
    measures: Sequence[Measure], summaries: Mapping[InputKind, Any], request: Request
) -> tuple[dict[str, Any], dict[str, str]]:
    """The fields of `Scores` that hold them, and the caveats."""
    chances: dict[str, Chance] = {}
    for kind, summary in summaries.items():
        if own := [measure for measure in measures if measure._input is kind]:
            chances |= chance_levels(own, summary, request.options, request.seed)
    fields: dict[str, Any] = {"baselines": {}, "p_values": {}}
    for name, chance in chances.items():
        found = {"baselines": chance.baseline, "p_values": chance.p_value, **chance.trivial}
        for key, value in found.items():
            fields.setdefault(key, {})[name] = value
    return fields, {name: chance.caveat for name, chance in chances.items() if chance.caveat}


def variants_of(
    measures: Sequence[Measure], job: Job, options: Options
) -> dict[str, dict[str, Any]]:
    """Every value is of its default's type, so that it is strict JSON."""
    variants: dict[str, dict[str, Any]] = {}
    for measure in measures:
        own = {
            name: type(measure.options[name])(value)
            if isinstance(measure.options[name], Real)
            else value
            for name, value in measure._own(options).items()
        }
        if "metric" in measure.options:
            own["metric"] = getattr(job.X, "_metric_title", job.metric.title)
        fixed = {"metric": "euclidean"} if measure.kind == "internal" else {}
        if used := {**fixed, **measure.options, **own}:
            variants[measure.name] = used
    return variants
