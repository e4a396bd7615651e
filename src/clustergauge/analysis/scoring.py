"""Scores one task on several measures, with its notes and its values by row and by cluster."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from numbers import Real
from typing import Any

import numpy as np

from clustergauge.analysis.notes import (
    inflation_notes,
    input_notes,
    near_chance_notes,
    notes_by_reason,
)
from clustergauge.analysis.plan import Plan
from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.gaps import has_labelled_pairs
from clustergauge.inputs.labels import as_objects, encode
from clustergauge.inputs.parts import count_blocks, segments_of
from clustergauge.inputs.selection import labelled_part, select
from clustergauge.inputs.task import NothingClusteredError, Task
from clustergauge.kernels import Array
from clustergauge.measures.blocks import block_interval, scores_without_blocks
from clustergauge.measures.inference import Chance, Interval, chance_levels, interval, is_tested
from clustergauge.measures.options import value_used
from clustergauge.measures.registry import (
    InputKind,
    Measure,
    Options,
    choose_measures,
    evaluate,
    list_measures,
)
from clustergauge.measures.summary import Estimated, RowIndex, ScoredRows
from clustergauge.messages import Note, Option
from clustergauge.results.records import ReadOnly
from clustergauge.results.result import row_fields
from clustergauge.results.scores import ByCluster, ByRow, Scores

_NEARLY_ALL = 0.9  # of the clustered rows, for the flag "nearly all singletons"


def score_task(task: Task, plan: Plan) -> Scores:
    """On the measures that the plan names, or else on those that the input calls for."""
    measures = choose_measures(plan.measures, [task])
    # Labelled pairs are seldom so many that their error is negligible.
    if has_labelled_pairs(task.rows) or "blocks" in task.rows.groupings:
        plan = replace(plan, confidence=plan.confidence or 0.95)
    plan = replace(plan, options=plan.options_of(measures))
    scores = score(task, measures, plan)
    if "segments" not in task.rows.groupings:
        return scores
    by_segment, notes = dict(_score_segments(task, measures, plan)), list(scores.notes)
    if scores.labelled_pairs:
        inside = sum(
            each.labelled_pairs.total for each in by_segment.values() if each.labelled_pairs
        )
        if across := scores.labelled_pairs.total - inside:
            text = f"Labelled pairs that span two segments count only overall: {across:,}."
            notes.append(Note("pairs_across_segments", text))
    return replace(scores, by_segment=by_segment, notes=notes)


def _score_segments(
    task: Task, measures: Sequence[Measure], plan: Plan
) -> Iterator[tuple[Hashable, Scores]]:
    """A segment whose rows are all left out has no scores."""
    for name, part in segments_of(task):
        try:
            yield name, score(part, measures, plan)
        except InputError as error:
            if error.code != "no_rows":
                raise error._prefixed(f"In the segment {name}: ") from None


def score(task: Task, measures: Sequence[Measure], plan: Plan) -> Scores:
    """The rows, the clusters and the title are those of the first measure's kind of input.

    The plan's `options` must have been gathered for these measures.
    """
    options, blocks = plan.options or {}, _count_blocks(task, plan)
    try:
        summaries = {measure._input: measure._input.summary_of(task) for measure in measures}
    except NothingClusteredError as error:
        return unscored(task, dict.fromkeys((m.name for m in measures), error._message))
    prepare([task], measures)
    for measure in measures:
        if reserve := measure._traits.reserve:
            reserve(summaries[measure._input], **measure._own({**measure.options, **options}))
    described = {kind: kind.describe(task, summary) for kind, summary in summaries.items()}
    rows = next(iter(described.values()))
    notes = input_notes(task.rows, *described.values())
    notes += [note for kind in summaries for note in kind.caveats(task)]

    values, undefined, intervals, rowless = {}, {}, {}, []
    for measure in measures:
        summary = summaries[measure._input]
        try:
            if plan.tolerance is not None and measure._traits.estimate:
                found, how = estimate(measure, summary, plan, measures)
                values[measure.name] = found.value
                intervals[measure.name] = Interval(found.low, found.high, plan.confidence or 0.95)
                rowless += [] if found.has_rows else [measure]
                notes.insert(0, how)
            else:
                values[measure.name] = evaluate(measure, summary, options)
        except UndefinedMeasureError as error:
            values[measure.name], undefined[measure.name] = math.nan, error._message
    notes += notes_by_reason("undefined", "No value for", undefined)
    inflated = [measure.name for measure in measures if measure._traits.inflated]
    notes += [] if plan.baseline else inflation_notes(inflated, rows)

    exact = [m for m in measures if m.name not in undefined and m.name not in intervals]
    notes += [
        Note("about_score", note)
        for m in exact
        if m._traits.note and (note := m._traits.note(summaries[m._input], values[m.name]))
    ]
    if plan.confidence is not None:
        spans, lacking = _intervals(task, exact, values, plan, plan.confidence)
        intervals |= spans
        notes += notes_by_reason("no_interval", "No interval for", lacking)
    levels, caveats = _chance_levels(exact, summaries, plan) if plan.baseline else ({}, {})
    if blocks:  # shuffles treat each row as drawn by itself
        levels.pop("p_values", None)
    notes += notes_by_reason("chance_level", "On the chance level of", caveats)
    notes += near_chance_notes(inflated, values, levels)
    if plan.baseline and not all(map(is_tested, measures)):
        text = "Any fitted clustering beats shuffled labels. To test for clusters, use distinct."
        notes.append(Note("chance_level", text))

    headline = _headline_measure(measures, values)
    extras: dict[str, Any] = levels
    if plan.breakdown:
        whole = [m for m in measures if m.name not in undefined and m not in rowless]
        extras["by_cluster"], extras["by_row"] = _break_down(whole, summaries, described, options)
        if headline in whole:
            extras["_misplaced"] = misplaced_share(
                headline, summaries[headline._input], described[headline._input]
            )
        for kind, summary in summaries.items():
            kind.release(summary)
    total = rows.total + rows.withheld.penalized_weight
    return Scores(
        _values=values,
        **row_fields(rows),
        classes=rows.classes,
        clusters=rows.cluster_count,
        total_weight=None if total == row_fields(rows)["n"] else total,
        truth_sample=task.rows.options["truth_sample"] if rows.is_sample else None,
        labelled_pairs=rows.labelled_pairs,
        blocks=blocks,
        _pair_scores=rows.pair_scores or {},
        _identical=rows.identical,
        _nesting=rows.nesting,
        _headline=None if headline is None else headline.name,
        _flags=() if rows.labelled_pairs else _flags(rows),
        overlap=rows.overlap,
        features=task.rows.features,
        variants=variants_of(measures, task, options),
        undefined=undefined,
        intervals=intervals,
        notes=list(dict.fromkeys(notes)),
        **extras,
    )


def unscored(task: Task, reasons: Mapping[str, str]) -> Scores:
    """What can be said of a candidate's rows without scoring them. Each measure named is NaN."""
    chosen = select(task.rows, task.against, task.name)
    rows = ScoredRows.of(labelled_part(chosen) if task.is_sample else chosen)
    return Scores(
        _values=dict.fromkeys(reasons, math.nan),
        **row_fields(rows),
        classes=rows.classes if task.against == "reference" else None,
        clusters=rows.cluster_count,
        undefined=reasons,
        notes=[*input_notes(task.rows), *notes_by_reason("undefined", "No value for", reasons)],
        _flags=_flags(rows),
    )


def _flags(rows: ScoredRows) -> tuple[str, ...]:
    """Remarks on a clustering that can flatter its score."""
    clusters, withheld = rows.cluster_count, rows.withheld
    sizes = rows.sizes[:clusters]
    if (sizes % 1).any():  # weights hide the numbers of rows, so `alone` is a lower bound
        clustered = rows.n - withheld.count("singletons")
        alone = 2 * clusters - clustered
    else:
        clustered, alone = sizes.sum(), int(np.count_nonzero(sizes == 1))
    overlap = any(rows.overlap.get("pred", {}).values())
    flags = {
        "one cluster": clusters == 1,
        "nearly all singletons": clusters > 1 and not overlap and alone >= _NEARLY_ALL * clustered,
        "mostly noise": withheld.coverage < 0.5
        and 2 * withheld.by_way.get("noise", 0) > sum(withheld.counts.values()),
    }
    return tuple(flag for flag, applies in flags.items() if applies)


def prepare(tasks: Sequence[Task], measures: Sequence[Measure]) -> None:
    """Run once the passes that several measures, or several clusterings, would each need."""
    for kind in dict.fromkeys(measure._input for measure in measures):
        needs = {need for m in measures if m._input is kind for need in m._traits.needs}
        summaries = [kind.summary_of(task) for task in tasks]
        with suppress(UndefinedMeasureError):  # each measure raises it again, for its own note
            kind.prepare(summaries, needs)


def misplaced_share(measure: Measure, summary: Any, rows: ScoredRows) -> float | None:
    """The share of rows nearer to another cluster, if the measure has each row's silhouette."""
    if "silhouettes" not in measure._traits.needs or not (measure._traits.by_row and rows.units):
        return None
    clustered, weights = rows.units.cluster_of < rows.cluster_count, rows.units.weights
    weights = clustered if weights is None else clustered * weights
    if not weights.any():
        return None
    return float(weights.sum(where=measure._traits.by_row(summary) < 0) / weights.sum())


def _headline_measure(measures: Sequence[Measure], values: Mapping[str, float]) -> Measure | None:
    """The first in the registry that has a `scale`. Measures of a special input go first."""
    order = [measure.name for measure in list_measures()]
    able = (m for m in measures if m._traits.scale and math.isfinite(values[m.name]))
    return min(able, key=lambda m: (m._input.claims is None, order.index(m.name)), default=None)


def estimate(
    measure: Measure, summary: Any, plan: Plan, beside: Sequence[Measure] = ()
) -> tuple[Estimated, Note]:
    """To the plan's tolerance, unless a measure `beside` it needs the same exact pass anyway."""
    needs, estimator = set(measure._traits.needs), measure._traits.estimate
    assert estimator is not None
    assert plan.tolerance is not None
    is_alone = all(needs.isdisjoint(m._traits.needs) for m in beside if m is not measure)
    if is_alone and (
        found := estimator(summary, plan.tolerance, plan.confidence or 0.95, plan.seed)
    ):
        text = f"is estimated from {found.source}. Its interval is for the exact value."
    else:
        exact = evaluate(measure, summary, plan.options or {})
        found = Estimated(exact, exact, exact, "", True)
        text = "is exact: an estimate would have saved no time."
    return found, Note("tolerance", f"The {measure.name} {text}")


def _count_blocks(task: Task, plan: Plan) -> int | None:
    if "blocks" not in task.rows.groupings:
        return None
    if task.peer or (plan.tolerance is not None and plan.confidence is not None):
        cause = "a reference or the points" if task.peer else "exact scores"
        raise InputError(
            f"An interval or a test over blocks needs {cause}. Leave out ",
            Option("blocks" if task.peer else "tolerance"),
            ".",
            code="idle_option",
        )
    return count_blocks(task.rows)


def _intervals(
    task: Task, measures: Sequence[Measure], values: Mapping[str, float], plan: Plan, level: float
) -> tuple[dict[str, Interval], dict[str, str]]:
    found, lacking, options, without = {}, dict[str, str](), plan.options or {}, {}
    if "blocks" in task.rows.groupings and measures:
        without = scores_without_blocks(task, measures, options, plan.seed)
    for measure in measures:
        name, summary = measure.name, measure._input.summary_of(task)
        try:
            if without:
                found[name] = block_interval(measure, values[name], without[name], level)
            else:
                found[name] = interval(measure, summary, options, level, plan.seed)
        except UndefinedMeasureError as error:
            lacking[name] = error._message
    return found, lacking


def _chance_levels(
    measures: Sequence[Measure], summaries: Mapping[InputKind, Any], plan: Plan
) -> tuple[dict[str, Any], dict[str, str]]:
    """The fields of `Scores` that hold them, and the caveats."""
    chances: dict[str, Chance] = {}
    for kind, summary in summaries.items():
        if own := [measure for measure in measures if measure._input is kind]:
            chances |= chance_levels(own, summary, plan.options or {}, plan.seed)
    fields: dict[str, Any] = {"baselines": {}}
    for measure in measures:
        chance, name = chances[measure.name], measure.name
        found = {"baselines": chance.baseline, **chance.trivial}
        found |= {"p_values": chance.p_value} if is_tested(measure) else {}
        for key, value in found.items():
            fields.setdefault(key, {})[name] = value
    return fields, {name: chance.caveat for name, chance in chances.items() if chance.caveat}


def variants_of(
    measures: Sequence[Measure], task: Task, options: Options
) -> dict[str, dict[str, Any]]:
    """Every value is of its default's type, so that it is strict JSON."""
    variants: dict[str, dict[str, Any]] = {}
    for measure in measures:
        defaults = {name: value_used(v, task.rows.space) for name, v in measure.options.items()}
        own = {
            name: type(defaults[name])(value) if isinstance(defaults[name], Real) else value
            for name, value in measure._own(options).items()
        }
        if "metric" in measure.options:
            own["metric"] = getattr(task.rows.space, "_metric_title", task.metric.title)
        fixed = {"metric": "euclidean"} if measure.kind == "internal" else {}
        if used := {**fixed, **defaults, **own}:
            variants[measure.name] = used
    return variants


def _break_down(
    measures: Sequence[Measure],
    summaries: Mapping[InputKind, Any],
    described: Mapping[InputKind, ScoredRows],
    options: Options,
) -> tuple[ByCluster, ByRow]:
    """The measures' values by cluster and by row, each worked out when it is first read."""
    by_cluster, by_row, locators = {}, {}, dict[InputKind, Callable[[], RowIndex]]()
    for measure in measures:
        kind, traits, own = measure._input, measure._traits, measure._own(options)
        rows, units = described[kind], described[kind].units
        if traits.by_row and units:
            of_units = partial(traits.by_row, summaries[kind], **own)
            by_cluster[measure.name] = partial(
                _by_label, partial(_cluster_means, of_units, rows), rows
            )
            if units.locate:
                locate = locators.setdefault(kind, cache(units.locate))
                by_row[measure.name] = partial(_in_input_order, of_units, locate)
        if traits.by_cluster:
            of_clusters = partial(traits.by_cluster, summaries[kind], **own)
            by_cluster[measure.name] = partial(_by_label, of_clusters, rows)
    first = next(iter(locators.values()), None)
    return ByCluster(by_cluster), ByRow(by_row, lambda: first and first().ids)


def _in_input_order(of_units: Callable[[], Array], locate: Callable[[], RowIndex]) -> Array:
    # The index of a penalized row is -2, and that of a row left out is -1.
    values: Array = np.append(of_units(), [0.0, np.nan])[locate().unit_of_row]
    values.flags.writeable = False
    return values


def _cluster_means(of_units: Callable[[], Array], rows: ScoredRows) -> Array:
    assert rows.units is not None
    cluster_of, weights, _ = rows.units
    values = of_units() if weights is None else of_units() * weights
    return np.divide(np.bincount(cluster_of, values, len(rows.sizes)), rows.sizes)


def _by_label(of_clusters: Callable[[], Array], rows: ScoredRows) -> Mapping[Any, float]:
    values, names = of_clusters(), rows.clusters
    if len((distinct := encode(names).compact()).names) < len(names):  # singletons of noise
        sums = (np.bincount(distinct.codes, each) for each in (values * rows.sizes, rows.sizes))
        values, names = np.divide(*sums), distinct.names
    return ReadOnly(zip(as_objects(names).tolist(), values.tolist(), strict=True))
