"""From the scores of a study's runs to its means, ranks, p-values and notes."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from clustergauge.analysis.notes import first_notes, with_prefix
from clustergauge.analysis.study_tests import (
    conservative_t,
    friedman,
    holm,
    mid_ranks,
    varies,
    wilcoxon,
)
from clustergauge.errors import InputError
from clustergauge.inputs.rows import Withheld, add_counts
from clustergauge.kernels import Array
from clustergauge.measures.registry import find_measure
from clustergauge.messages import Note, Option, has_code
from clustergauge.results.records import ReadOnly
from clustergauge.results.scores import Scores
from clustergauge.results.study import LEVEL, ByPair, Study
from clustergauge.results.wording import listing

# By data set and method, each run's scores against the reference and against the points.
ScoredRuns = Mapping[Hashable, Mapping[Hashable, Sequence[Sequence[Scores] | None]]]


class _Across(NamedTuple):
    """One measure's comparison over the data sets that have every method."""

    data_sets: int
    ranks: Mapping[Any, float] = ReadOnly()
    friedman: float = math.nan
    wilcoxon: ByPair = ReadOnly()  # before any correction


def methods_of(runs: Mapping[Hashable, Mapping[Hashable, Any]], against: Any) -> list[Hashable]:
    """In the order of their first mention. `against` must be one of them, or None."""
    methods = list(dict.fromkeys(method for own in runs.values() for method in own))
    if against is not None and against not in methods:
        raise InputError(
            Option("against"),
            f" must name a method of the study, not {against!r}. "
            f"Choose from: {', '.join(map(repr, methods))}.",
            code="bad_option",
        )
    return methods


def study_of(scored: ScoredRuns, against: Hashable, seed: int | None) -> Study:
    """From the scores of each run, or None for a run that is missing."""
    methods = methods_of(scored, against)
    runs = {
        (name, method): own.get(method, ()) for name, own in scored.items() for method in methods
    }
    everything = [scores for own in runs.values() for run in own if run for scores in run]
    if not everything:
        raise InputError("There is nothing to score: every run is missing.")
    names = list(dict.fromkeys(name for scores in everything for name in scores))
    values = {
        key: {name: np.array([_value(run, name) for run in own if run]) for name in names}
        for key, own in runs.items()
    }

    def nested(statistic: Callable[[Array], Any]) -> ReadOnly:
        """A statistic of the runs' scores, by data set, method and measure."""

        def by_measure(data_set: Hashable, method: Hashable) -> ReadOnly:
            return ReadOnly({name: statistic(x) for name, x in values[data_set, method].items()})

        return ReadOnly({key: ReadOnly({m: by_measure(key, m) for m in methods}) for key in scored})

    means = nested(lambda x: math.fsum(x) / len(x) if len(x) else math.nan)
    unranked = _unranked(scored, names)
    by_seeds = {
        data_set: ReadOnly(
            (name, _between_runs({m: values[data_set, m][name] for m in methods}, against))
            if (data_set, name) not in unranked
            else (name, ReadOnly())
            for name in names
        )
        for data_set in scored
    }
    across = {
        name: _across_data_sets(
            [own for key, own in means.items() if (key, name) not in unranked], methods, name, seed
        )
        for name in names
    }
    firsts = [run[0] for own in runs.values() for run in own if run]
    return Study(
        mean=means,
        sd=nested(lambda x: float(np.std(x - x[0], ddof=1)) if len(x) > 1 else math.nan),
        scores=nested(lambda x: tuple(x.tolist())),
        welch=by_seeds,
        ranks={name: each.ranks for name, each in across.items()},
        friedman={name: each.friedman for name, each in across.items()},
        wilcoxon={name: _corrected(each.wilcoxon, against) for name, each in across.items()},
        _all_pairs={name: _corrected(each.wilcoxon, None) for name, each in across.items()},
        _ranked_on={name: each.data_sets for name, each in across.items()},
        against=against,
        _runs={key: (sum(run is not None for run in own), len(own)) for key, own in runs.items()},
        _unranked=unranked,
        n=sum(each.n for each in firsts),
        left_out=add_counts(*(each.left_out for each in firsts)),
        _withheld=Withheld.total([each._withheld for each in firsts], [each.n for each in firsts]),
        notes=[
            *_run_notes(runs),
            *_unranked_notes(unranked),
            *(_power_notes(values, across, len(methods), against) if len(methods) > 1 else ()),
        ],
    )


def _unranked(scored: ScoredRuns, names: Sequence[str]) -> list[tuple[Hashable, str]]:
    """Singletons inflate some measures, which cannot compare runs that withhold more and fewer."""

    def is_uneven(methods: Mapping[Hashable, Any], name: str) -> bool:
        everything = (scores for own in methods.values() for run in own if run for scores in run)
        return len({each._withheld.count("singletons") for each in everything if name in each}) > 1

    inflated = [name for name in names if find_measure(name)._rewards_singletons]
    return [(key, name) for key, own in scored.items() for name in inflated if is_uneven(own, name)]


def _unranked_notes(unranked: Sequence[tuple[Hashable, str]]) -> list[str]:
    if not unranked:
        return []
    data_sets, names = (listing(dict.fromkeys(each)) for each in zip(*unranked, strict=True))
    return [
        Note(
            "unranked",
            f"On {data_sets}, the runs withhold different numbers of rows. That inflates {names}, "
            "so such measures neither rank nor test the methods there.",
        )
    ]


def _value(run: Sequence[Scores], name: str) -> float:
    return next((scores[name] for scores in run if name in scores), math.nan)


def _between_runs(values: Mapping[Hashable, Array], against: Hashable) -> ByPair:
    """The scores choose the best method, so without `against` the correction is over all pairs."""
    able = [method for method, own in values.items() if len(own) > 1 and np.isfinite(own).all()]
    varying = {method for method in able if varies(values[method])}
    pairs = (pair for pair in combinations(able, 2) if not varying.isdisjoint(pair))
    return _corrected({(a, b): conservative_t(values[a], values[b]) for a, b in pairs}, against)


def _across_data_sets(
    means: Any, methods: Sequence[Hashable], name: str, seed: int | None
) -> _Across:
    methods = [m for m in methods if any(math.isfinite(own[m][name]) for own in means)]
    if not methods:
        return _Across(0)
    table = np.array([[own[m][name] for m in methods] for own in means])
    table, better = table[np.isfinite(table).all(axis=1)], find_measure(name).better
    if better is None or not len(table):
        return _Across(0)
    # Means that differ only by rounding are ties.
    losses = (-table if better == "higher" else table).round(12)
    ranks = np.array([mid_ranks(row) for row in losses])
    mean_ranks = ReadOnly(zip(methods, ranks.mean(axis=0).tolist(), strict=True))
    if min(table.shape) < 2:
        return _Across(len(table), mean_ranks)
    pairs = {
        (methods[a], methods[b]): wilcoxon((table[:, a] - table[:, b]).round(12))
        for a, b in combinations(range(len(methods)), 2)
    }
    return _Across(len(table), mean_ranks, friedman(ranks, seed), pairs)


def _corrected(p_values: ByPair, against: Hashable) -> ByPair:
    """Those of `against`, or else all, with Holm's correction and under both orders of a pair."""
    asked = {pair: p for pair, p in p_values.items() if against is None or against in pair}
    return ReadOnly((key, p) for pair, p in holm(asked).items() for key in (pair, pair[::-1]))


def _run_notes(runs: Mapping[tuple[Any, Any], Sequence[Sequence[Scores] | None]]) -> list[str]:
    sources: dict[str, dict[str, None]] = {}
    rows: dict[Hashable, set[int]] = {}
    for (data_set, method), own in runs.items():
        for run in filter(None, own):
            rows.setdefault(data_set, set()).add(run[0].n)
            for note in (note for scores in run for note in scores.notes):
                if not has_code(note, "inflated_by_chance"):
                    sources.setdefault(note, {})[f"{method} on {data_set}"] = None
    notes = first_notes(
        [with_prefix(f"For {listing(who)}: ", n) for n, who in sources.items()], "Single runs"
    )
    if uneven := [data_set for data_set, counts in rows.items() if len(counts) > 1]:
        notes.append(
            Note(
                "uneven_rows",
                f"On {listing(uneven)}, the runs were scored on different numbers of rows.",
            )
        )
    if gaps := [
        f"{method} on {name} ({own.count(None)} of {len(own)})"
        if any(own)
        else f"{method} on {name}"
        for (name, method), own in runs.items()
        if not own or not all(own)
    ]:
        notes.append(
            Note(
                "missing_runs",
                f"Runs are missing for {listing(gaps)}. Means are over the runs that are there, "
                "and ranks over the data sets that have every method.",
            )
        )
    return notes


def _power_notes(
    values: Mapping[tuple[Any, Any], Mapping[str, Array]],
    across: Mapping[str, _Across],
    methods: int,
    against: Hashable,
) -> list[str]:
    """Says where there is no test, or no result at all could have reached the level."""
    notes: list[str] = []
    singles = (key[1] for key, own in values.items() if len(next(iter(own.values()))) == 1)
    if once := dict.fromkeys(singles):
        text = f"A single run of {listing(once)} has no standard deviation, and gets no t test."
        notes.append(Note("too_few_runs", text))
    pairs = math.comb(methods, 2) if against is None else methods - 1
    needed = math.ceil(1 + math.log2(pairs / LEVEL))
    if any(1 < each.data_sets < needed for each in across.values()):
        text = (
            f"There are too few data sets to tell a pair of methods apart at the {LEVEL:.0%} "
            f"level. For Wilcoxon's test of {methods} methods, that takes at least {needed}."
        )
        notes.append(Note("too_few_data_sets", text))
    return notes
