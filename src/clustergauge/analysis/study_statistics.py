"""From the scores of a study's runs to its means, ranks, tests and notes.

Large-sample p-values are unreliable for the few runs of a usual study, so small ones are permuted:
in full where SciPy's default of 9,999 arrangements covers them all, and else at random.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np

from clustergauge.analysis.scoring import about, first_notes
from clustergauge.errors import InputError
from clustergauge.inputs.rows import Withheld, add_counts
from clustergauge.kernels import Array
from clustergauge.measures.registry import find_measure
from clustergauge.messages import Note, has_code
from clustergauge.results.records import ReadOnly
from clustergauge.results.scores import Scores
from clustergauge.results.study import LEVEL, ByPair, Study
from clustergauge.results.wording import listing

Key = TypeVar("Key", bound=Hashable)

_LARGE = 30  # runs of each method, or data sets


class Test(NamedTuple):
    p_value: float
    least: float  # the least p-value that so few runs could give


def welch(first: Array, second: Array, seed: int | None) -> Test:
    """Welch's two-sided test, of at least two runs each.

    With few runs, the t distribution misleads on lumpy scores and permuting misleads on unequal
    variances, so the greater of their p-values counts.
    """
    from scipy import stats

    n, m = len(first), len(second)
    least = (2 if n == m else 1) / math.comb(n + m, n)
    p_value = 0.0 if first[0] != second[0] else 1.0  # for runs that never vary
    if np.ptp(first) or np.ptp(second):
        moments = [
            x for each in (first, second) for x in (each.mean(), each.std(ddof=1), len(each))
        ]
        p_value = float(stats.ttest_ind_from_stats(*moments, equal_var=False).pvalue)
    if min(n, m) < _LARGE:
        p_value = max(p_value, _permuted((first, second), _steepness, "independent", seed))
    return Test(max(p_value, least), least)


def friedman(ranks: Array, seed: int | None) -> Test:
    """Friedman's test, from the ranks of the methods (across) on each data set (down)."""
    from scipy import stats

    sets, methods = ranks.shape
    least = math.exp(-math.lgamma(methods + 1) * (sets - 1))
    if not np.ptp(ranks):
        return Test(1.0, least)
    if sets >= _LARGE and methods > 2:
        return Test(float(stats.friedmanchisquare(*ranks.T).pvalue), least)

    def spread(*columns: Array, axis: int) -> Any:  # with the ranks fixed, it orders as χ² does
        return sum(column.sum(axis) ** 2 for column in columns)

    return Test(_permuted(tuple(ranks.T), spread, "samples", seed), least)


def wilcoxon(differences: Array, seed: int | None) -> Test:
    """Wilcoxon's two-sided signed-rank test. Data sets on which the two tie do not count."""
    from scipy import stats

    least, differences = 2.0 ** (1 - len(differences)), differences[differences != 0]
    if len(differences) < 2:
        return Test(1.0, least)
    ranks = stats.rankdata(np.abs(differences))
    if len(set(ranks)) == len(ranks) or len(ranks) >= _LARGE:
        return Test(float(stats.wilcoxon(differences).pvalue), least)
    signed = (ranks * np.sign(differences),)
    return Test(_permuted(signed, lambda x, axis: np.abs(x.sum(axis)), "samples", seed), least)


def holm(tests: Mapping[Key, Test]) -> dict[Key, Test]:
    """Holm's correction, which keeps the chance of any false difference within the level."""
    adjusted, so_far = {}, 0.0
    for done, key in enumerate(sorted(tests, key=lambda key: tests[key].p_value)):
        so_far = max(so_far, min((len(tests) - done) * tests[key].p_value, 1.0))
        adjusted[key] = Test(so_far, min(len(tests) * tests[key].least, 1.0))
    return {key: adjusted[key] for key in tests}


def _steepness(first: Array, second: Array, axis: int) -> Any:
    """The angle whose tangent is Welch's |t|, which is finite even for runs that never vary."""
    error = sum(each.var(axis, ddof=1) / each.shape[axis] for each in (first, second))
    gap = np.abs(first.mean(axis) - second.mean(axis))
    return np.arctan2(gap.round(12), np.sqrt(error)).round(9)


def _permuted(samples: tuple[Array, ...], statistic: Any, kind: str, seed: int | None) -> float:
    from scipy import stats

    options = {"vectorized": True, "alternative": "greater", "random_state": seed}
    return float(
        stats.permutation_test(samples, statistic, permutation_type=kind, **options).pvalue
    )


# By data set and method, each run's scores against the reference and against the points.
ScoredRuns = Mapping[Hashable, Mapping[Hashable, Sequence[Sequence[Scores] | None]]]


def study_of(scored: ScoredRuns, seed: int | None) -> Study:
    """From the scores of each run, or None for a run that is missing."""
    methods = list(dict.fromkeys(method for own in scored.values() for method in own))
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

    def nested(digest: Any) -> Any:
        return ReadOnly(
            (
                data_set,
                ReadOnly(
                    (m, ReadOnly((n, digest(x)) for n, x in values[data_set, m].items()))
                    for m in methods
                ),
            )
            for data_set in scored
        )

    means = nested(lambda x: math.fsum(x) / len(x) if len(x) else math.nan)
    unranked = _unranked(scored, names)
    seeds = {
        data_set: {
            name: {}
            if (data_set, name) in unranked
            else _between_seeds({m: values[data_set, m][name] for m in methods}, seed)
            for name in names
        }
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
        welch={
            key: ReadOnly((name, _p_values(tests)) for name, tests in own.items())
            for key, own in seeds.items()
        },
        ranks={name: ranks for name, (ranks, _, _) in across.items()},
        friedman={name: test.p_value for name, (_, test, _) in across.items()},
        wilcoxon={name: _p_values(tests) for name, (_, _, tests) in across.items()},
        _runs={key: (sum(run is not None for run in own), len(own)) for key, own in runs.items()},
        _unranked=unranked,
        n=sum(each.n for each in firsts),
        left_out=add_counts(*(each.left_out for each in firsts)),
        _withheld=Withheld.total([each._withheld for each in firsts], [each.n for each in firsts]),
        notes=[
            *_run_notes(runs),
            *_unranked_notes(unranked),
            *_power_notes(runs, seeds, across, len(scored)),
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
            "so no method is ranked or tested on that there.",
        )
    ]


def _value(run: Sequence[Scores], name: str) -> float:
    return next((scores[name] for scores in run if name in scores), math.nan)


def _between_seeds(values: Mapping[Hashable, Any], seed: int | None) -> dict[tuple[Any, Any], Test]:
    able = [method for method, own in values.items() if len(own) > 1 and np.isfinite(own).all()]
    return holm({(a, b): welch(values[a], values[b], seed) for a, b in combinations(able, 2)})


def _across_data_sets(
    means: Any, methods: Sequence[Hashable], name: str, seed: int | None
) -> tuple[Mapping[Any, float], Test, dict[tuple[Any, Any], Test]]:
    """Mean ranks, Friedman's test and Wilcoxon's, on the data sets that have every method."""
    from scipy.stats import rankdata

    table = np.array([[own[method][name] for method in methods] for own in means]).reshape(
        -1, len(methods)
    )
    table, better = table[np.isfinite(table).all(axis=1)], find_measure(name).better
    untested = Test(math.nan, 1.0)
    if better is None or not len(table):
        return ReadOnly(), untested, {}
    # Means that differ only by rounding are ties.
    ranks = rankdata((-table if better == "higher" else table).round(12), axis=1)
    mean_ranks = ReadOnly(zip(methods, ranks.mean(axis=0).tolist(), strict=True))
    if min(table.shape) < 2:
        return mean_ranks, untested, {}
    pairs = {
        (methods[a], methods[b]): wilcoxon((table[:, a] - table[:, b]).round(12), seed)
        for a, b in combinations(range(len(methods)), 2)
    }
    return mean_ranks, friedman(ranks, seed), holm(pairs)


def _p_values(tests: Mapping[tuple[Any, Any], Test]) -> ByPair:
    return ReadOnly(
        (key, test.p_value) for pair, test in tests.items() for key in (pair, pair[::-1])
    )


def _run_notes(runs: Mapping[tuple[Any, Any], Sequence[Sequence[Scores] | None]]) -> list[str]:
    sources: dict[str, dict[str, None]] = {}
    rows: dict[Hashable, set[int]] = {}
    for (data_set, method), own in runs.items():
        for run in filter(None, own):
            rows.setdefault(data_set, set()).add(run[0].n)
            for note in (
                note
                for scores in run
                for note in scores.notes
                if not has_code(note, "inflated_by_chance")
            ):
                sources.setdefault(note, {})[f"{method} on {data_set}"] = None
    notes = first_notes(
        [about(f"For {listing(who)}: ", n) for n, who in sources.items()], "Single runs"
    )
    if uneven := [data_set for data_set, counts in rows.items() if len(counts) > 1]:
        notes.append(
            Note(
                "uneven_rows",
                f"On {listing(uneven)}, the runs were scored on different numbers of rows.",
            )
        )
    if gaps := [
        f"{method} on {name}" for (name, method), own in runs.items() if not own or not all(own)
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
    runs: Mapping[tuple[Any, Any], Any], seeds: Any, across: Any, data_sets: int
) -> list[str]:
    """Says where no result at all could have reached the level."""
    notes, count = list[str](), len(runs) // data_sets
    if count < 2:
        return []
    if once := dict.fromkeys(
        method for (_, method), own in runs.items() if sum(map(bool, own)) == 1
    ):
        notes.append(
            Note(
                "too_few_runs",
                f"A single run of {listing(once)} has no standard deviation, "
                "and is too few for Welch's test.",
            )
        )
    weak = [
        name
        for name, own in seeds.items()
        if any(t.least > LEVEL for tests in own.values() for t in tests.values())
    ]
    if weak:
        notes.append(
            Note(
                "too_few_runs",
                f"On {listing(weak)} there are too few runs to tell methods apart "
                f"at the {LEVEL:.0%} level.",
            )
        )
    tests = [(overall, *pairs.values()) for ranks, overall, pairs in across.values() if ranks]
    if data_sets > 1 and any(test.least > LEVEL for own in tests for test in own):
        whom = "any methods" if all(own[0].least > LEVEL for own in tests) else "a pair of methods"
        needed = math.ceil(1 + math.log2(math.comb(count, 2) / LEVEL))
        notes.append(
            Note(
                "too_few_data_sets",
                f"There are too few data sets to tell {whom} apart at the {LEVEL:.0%} level. For "
                f"Wilcoxon's test of {count} methods, that takes at least {needed}.",
            )
        )
    return notes
