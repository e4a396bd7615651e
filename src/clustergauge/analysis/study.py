"""Scores methods on data sets over seeds, for the results table of a paper."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

from clustergauge.analysis.scoring import Request, score
from clustergauge.analysis.study_statistics import study_of
from clustergauge.errors import InputError
from clustergauge.inputs.graph import Graph, as_graph
from clustergauge.inputs.job import Job
from clustergauge.inputs.joining import Unmatched
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.scalars import by_value, is_array
from clustergauge.inputs.selection import Missing, NoiseAs, Policy
from clustergauge.measures.options import gather_options
from clustergauge.measures.registry import (
    Options,
    choose_measures,
    find_measure,
    leading_kinds,
    names_asked,
)
from clustergauge.messages import Option
from clustergauge.results.ranking_wording import listing
from clustergauge.results.scores import Scores
from clustergauge.results.study import Study

_ByRun = dict[Hashable, dict[Hashable, list[Any]]]  # by data set and method


def study(
    runs: Mapping[Any, Mapping[Any, Sequence[Labels]]],
    *,
    truth: Mapping[Any, Labels] | None = None,
    X: Mapping[Any, Any] | None = None,
    measures: str | Iterable[str] | None = None,
    options: Options | None = None,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    noise: Hashable = None,
    noise_as: NoiseAs = "singletons",
    truth_noise: Hashable = None,
    missing: Missing = "raise",
    unmatched: Unmatched = "raise",
    seed: int | None = 0,
    threads: int | None = None,
) -> Study:
    """Score methods × data sets × seeds, with means, standard deviations, ranks and tests.

    Options that are not listed here are those of `compare` and `assess`.

    Args:
        runs: For each data set and each method, a list of its clusterings, one for each seed, as
            in `{"iris": {"k-means": [first, second], "ward": [only]}}`. None is a missing run.
        truth: The reference labels of each data set.
        X: The points of each data set, for measures that need them.
        measures: By default `accuracy`, `nmi` and `ari`, and with the points `silhouette`.
            Graphs and overlapping groups get their own.
        noise_as: By default "singletons", so that every method is scored on the same rows.
        seed: The seed of the permutation tests.
    """
    _check_data_sets(runs, truth, X)
    asked = names_asked(measures)
    policy, distance = (
        Policy(noise, noise_as, truth_noise, missing, unmatched),
        Metric.parse(metric, metric_options),
    )
    truth = truth and {data_set: _reusable(truth[data_set]) for data_set in runs}
    X = X and {data_set: as_graph(X[data_set]) for data_set in runs}

    def job_of(data_set: Hashable, labels: Labels) -> Job:
        reference, points = (side[data_set] if side else None for side in (truth, X))
        return Job(
            "reference", _reusable(labels), reference, points, None, policy, distance, threads
        )

    listed = {
        data_set: {name: _runs_of(own, f"{name} on {data_set}") for name, own in methods.items()}
        for data_set, methods in runs.items()
    }
    jobs = _for_each_run(listed, job_of)
    present = [job for methods in jobs.values() for own in methods.values() for job in own if job]
    names = _common_measures(asked, present)
    return study_of(_for_each_run(jobs, lambda _, job: score_run(job, names, options)), seed)


def _for_each_run(runs: _ByRun, work: Callable[[Hashable, Any], Any]) -> _ByRun:
    """A missing run stays missing, and an error says which run it is about."""
    done: _ByRun = {data_set: {} for data_set in runs}
    for data_set, methods in runs.items():
        for method, own in methods.items():
            found = done[data_set][method] = []
            for run in own:
                try:
                    found.append(None if run is None else work(data_set, run))
                except InputError as error:
                    where = f"In run {len(found) + 1} of {method} on {data_set}: "
                    raise InputError(where, error._message) from None
    return done


def _common_measures(asked: list[str] | None, runs: Sequence[Job]) -> list[str]:
    """The same for every run. Where the usual ones cannot score the input, it gets its own."""
    jobs = [job for run in runs for job in _by_side(run)]
    if asked is not None:
        return (
            [m.name for m in choose_measures(asked, jobs)] if asked == ["all"] and jobs else asked
        )
    names: list[str] = []
    for side in dict.fromkeys(job.against for job in jobs):
        own = [job for job in jobs if job.against == side]
        usual = default_measures(side == "reference", side == "points")
        # Graphs and points share no measure, and the usual one leads to an error that names a run.
        is_mixed = len({isinstance(job.X, Graph) for job in own}) > 1
        fits = is_mixed or find_measure(usual[0])._input.fits(own)
        names += usual if fits else leading_kinds(own)[0].defaults
    return names


def _by_side(job: Job) -> list[Job]:
    jobs = [] if job.truth is None else [replace(job, X=None)]
    return jobs + ([] if job.X is None else [replace(job, against="points", truth=None)])


def default_measures(truth: Any, X: Any) -> list[str]:
    return ["accuracy", "nmi", "ari"] * bool(truth) + ["silhouette"] * bool(X)


def score_run(job: Job, asked: Sequence[str], options: Options | None) -> list[Scores]:
    """One run's scores against the reference and against the points, as far as `job` has them."""
    jobs = _by_side(job)
    chosen = choose_measures(asked, jobs)
    request = Request(options=gather_options(chosen, options), breakdown=False)
    shares = ((each, [m for m in chosen if m._input.against == each.against]) for each in jobs)
    return [score(each, own, request) for each, own in shares if own]


def _check_data_sets(runs: Any, truth: Any, X: Any) -> None:
    if not (
        isinstance(runs, Mapping)
        and runs
        and all(isinstance(each, Mapping) for each in runs.values())
    ):
        raise InputError(
            'runs must map each data set to its methods, as in {"iris": {"k-means": [a, b]}}.'
        )
    if truth is None and X is None:
        raise InputError("A study needs ", Option("truth"), " or ", Option("X"), ".")
    for option, given in {"truth": truth, "X": X}.items():
        lacking = [
            name for name in runs if not isinstance(given, Mapping) or given.get(name) is None
        ]
        if given is not None and lacking:
            raise InputError(
                Option(option),
                f" must be a dict with an entry for each data set, "
                f"but has none for {listing(lacking)}.",
            )


def _runs_of(given: Any, who: str) -> list[Labels]:
    """One labeling is also a list, of labels, and must not be taken for runs of one row each."""
    if given is None:
        return [None]
    if hasattr(type(given), "columns"):
        raise InputError(f"The runs of {who} are a data frame. Pass a list of its columns.")
    given = given.to_pylist() if hasattr(given, "to_pylist") else given
    is_listed = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    runs = list(given.values() if isinstance(given, Mapping) else given) if is_listed else [0]
    if not all(run is None or _holds_rows(run) for run in runs):
        raise InputError(
            f"The runs of {who} must be a list of clusterings. For a single run, pass [labels]."
        )
    return runs


def _holds_rows(run: Any) -> bool:
    if hasattr(type(run), "_as_labels"):
        return True
    if isinstance(run, Set):  # a set of groups is a clustering, and a set of ids is one group
        return isinstance(next(iter(run), None), frozenset)
    return is_array(by_value(run)) or (
        not is_array(run) and isinstance(run, Iterable) and not isinstance(run, str | bytes)
    )


def _reusable(labels: Labels) -> Labels:
    return list(labels) if isinstance(labels, Iterator) else labels
