"""Scores one summary on several measures. `compare`, `assess` and `rank` all end here."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from clustergauge.backends.memory import MemoryRows
from clustergauge.errors import InputError, UndefinedMeasureError
from clustergauge.inputs.labels import position_of
from clustergauge.inputs.selection import Policy
from clustergauge.kernels import Array
from clustergauge.measures.distance import COUNT_NOISE_AS_ZERO, NEED_ALL_PAIRS
from clustergauge.measures.registry import Measure, evaluate
from clustergauge.results.scores import Interval, Scores
from clustergauge.summaries.clustering import Clustering
from clustergauge.summaries.contingency import Contingency

_NOT_ZERO_BY_CHANCE = ("rand", "mi", "nmi", "v_measure", "fmi")


def check_uncertainty(confidence: float | None, seed: int | None) -> None:
    if confidence is not None and not (isinstance(confidence, Real) and 0 < confidence < 1):
        raise InputError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence!r}.")
    if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}.")


def score_summary(
    summary: Contingency | Clustering,
    measures: Sequence[Measure],
    options: Mapping[str, Any],
    policy: Policy,
    *,
    confidence: float | None = None,
    baseline: bool = False,
    seed: int | None = 0,
    estimates: Mapping[str, tuple[float, Interval]] | None = None,
) -> Scores:
    """`estimates` holds scores that were sampled, which are not computed again."""
    estimates = estimates or {}
    values = dict.fromkeys((measure.name for measure in measures), math.nan)
    undefined = {}
    # A pass over all pairs yields the silhouette too, so it goes first.
    for measure in sorted(measures, key=lambda measure: measure.name not in NEED_ALL_PAIRS):
        try:
            name = measure.name
            values[name] = (
                estimates[name][0] if name in estimates else evaluate(measure, summary, options)
            )
        except UndefinedMeasureError as error:
            undefined[measure.name] = str(error)
    notes = [*input_notes(summary, policy), *_grouped("No value for", undefined)]
    if isinstance(summary, Contingency) and not baseline:
        notes += _chance_notes(summary, values)

    exact = [m for m in measures if m.name not in undefined and m.name not in estimates]
    intervals = {name: sampled for name, (_, sampled) in estimates.items()}
    if confidence is not None:
        found, lacking = _intervals(exact, summary, options, confidence, seed)
        intervals |= found
        notes += _grouped("No interval for", lacking)
    levels, caveats = _chance_levels(exact, summary, options, seed) if baseline else ({}, {})
    notes += _grouped("On the chance level of", caveats) + _flattery_notes(values, levels)
    return Scores(
        _values=values,
        n=summary.n,
        classes=summary.shape[0] if isinstance(summary, Contingency) else None,
        clusters=len(_cluster_names(summary)),
        total_weight=None if summary.total == summary.n else summary.total,
        _unclustered=unclustered_rows(summary, policy),
        _identical=isinstance(summary, Contingency) and summary._identical,
        _misplaced=misplaced_share(summary) if any(m.name == "silhouette" for m in exact) else None,
        left_out=summary.left_out,
        variants=_variants(measures, summary, options),
        undefined=undefined,
        intervals=intervals,
        notes=notes,
        **levels,
    )


def misplaced_share(summary: Contingency | Clustering) -> float | None:
    """The share of rows nearer to another cluster, where the silhouette left each row's value."""
    if isinstance(summary, Contingency) or not isinstance(rows := summary.rows, MemoryRows):
        return None
    return float(np.average(rows.silhouettes.values < 0, weights=rows.weights))


def _intervals(
    measures: Sequence[Measure],
    summary: Contingency | Clustering,
    options: Mapping[str, Any],
    confidence: float,
    seed: int | None,
) -> tuple[dict[str, Interval], dict[str, str]]:
    from clustergauge.inference import interval

    found, lacking = {}, {}
    for measure in measures:
        try:
            found[measure.name] = interval(measure, summary, options, confidence, seed)
        except UndefinedMeasureError as error:
            lacking[measure.name] = str(error)
    return found, lacking


def _chance_levels(
    measures: Sequence[Measure],
    summary: Contingency | Clustering,
    options: Mapping[str, Any],
    seed: int | None,
) -> tuple[dict[str, Any], dict[str, str]]:
    from clustergauge.inference import chance_levels

    levels = chance_levels(measures, summary, options, seed).items()
    trivial = levels if isinstance(summary, Contingency) else ()
    return {
        "baselines": {name: level.baseline for name, level in levels},
        "p_values": {name: level.p_value for name, level in levels},
        "one_cluster": {name: level.one_cluster for name, level in trivial},
        "singletons": {name: level.singletons for name, level in trivial},
    }, {name: level.caveat for name, level in levels if level.caveat}


def _variants(
    measures: Sequence[Measure], summary: Contingency | Clustering, options: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    if isinstance(summary, Clustering):
        return {
            measure.name: {"metric": summary.metric.title if measure.options else "euclidean"}
            for measure in measures
        }
    plain = {
        name: value if isinstance(value, str) else float(value) for name, value in options.items()
    }
    return {
        measure.name: {name: plain.get(name, default) for name, default in measure.options.items()}
        for measure in measures
        if measure.options
    }


def _cluster_names(summary: Contingency | Clustering) -> Array:
    return summary.clusters if isinstance(summary, Contingency) else summary.names


def _grouped(opening: str, reasons: Mapping[str, str]) -> list[str]:
    """One note for each distinct reason, naming the measures that it applies to."""
    names: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names.setdefault(reason, []).append(name)
    return [f"{opening} {', '.join(group)}. {reason}" for reason, group in names.items()]


def unclustered_rows(summary: Contingency | Clustering, policy: Policy) -> int:
    """The rows that were scored as singletons for want of a cluster."""
    unmatched = summary._unmatched_rows if policy.unmatched == "singletons" else 0
    return unmatched + (summary._noise_rows if policy.splits_noise else 0)


def input_notes(summary: Contingency | Clustering, policy: Policy) -> list[str]:
    """On input that is suspicious, and on the rows that are in no cluster."""
    notes = list(summary._doubts)
    if policy.unmatched == "singletons" and (lacking := summary._unmatched_rows):
        notes.append(
            f"The clustering lacks {lacking:,} of the rows. Each was scored as a singleton."
        )
    if policy.truth_noise is not None and "truth_noise" not in summary.left_out:
        notes.append(f"No row has the reference's noise label {policy.truth_noise!r}.")
    if policy.noise is None:
        if any(position_of(_cluster_names(summary), label) is not None for label in (-1, "-1")):
            notes.append(
                "The label -1 was scored as a cluster. If it marks noise, set noise to -1."
            )
    elif not summary._noise_rows:
        notes.append(f"No row has the noise label {policy.noise!r}.")
    elif policy.noise_as == "penalize":
        notes.append(
            f"Noise, in {summary._noise_rows:,} of the rows, counts as 0 in "
            f"{' and '.join(COUNT_NOISE_AS_ZERO)}. Other measures, and the values by row and by "
            "cluster, leave it out."
        )
    elif policy.noise_as != "drop":
        treatment = "singletons" if policy.splits_noise else "one cluster"
        notes.append(f"Noise, in {summary._noise_rows:,} of the rows, was scored as {treatment}.")
    return notes


def _chance_notes(table: Contingency, values: Mapping[str, float]) -> list[str]:
    inflated = [name for name in values if name in _NOT_ZERO_BY_CHANCE]
    if not inflated or (table.total >= 1000 and max(table.shape) <= 10):
        return []
    cause = "many clusters" if max(table.shape) > 10 else "few rows"
    return [
        f"With so {cause}, random labels score above 0 on {', '.join(inflated)}. Rely on ari or "
        "ami, which are adjusted for chance, or ask for the baseline."
    ]


def _flattery_notes(values: Mapping[str, float], levels: Mapping[str, Any]) -> list[str]:
    """Names the score that labels which know nothing come nearest to, if they get half of it."""
    shuffled = levels.get("baselines", {})
    shares = {
        name: shuffled[name] / values[name]
        for name in _NOT_ZERO_BY_CHANCE
        if name in shuffled and values[name] > 0 and shuffled[name] >= values[name] / 2
    }
    if not shares:
        return []
    name = max(shares, key=shares.__getitem__)
    singletons = levels["singletons"][name]
    also = f" and all singletons {singletons:.3f}" if singletons > shuffled[name] else ""
    return [
        f"{name} is {values[name]:.3f}, but shuffled labels score {shuffled[name]:.3f}{also}. "
        "Rely on ari or ami, which are adjusted for chance."
    ]
