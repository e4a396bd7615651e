"""Scores methods on data sets over seeds, for the results table of a paper."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache
from typing import Any, Unpack

from clustergauge.analysis.plan import Plan
from clustergauge.analysis.scoring import score
from clustergauge.analysis.study_statistics import methods_of, study_of
from clustergauge.errors import InputError
from clustergauge.inputs.arrays import backend_of, by_value, is_array
from clustergauge.inputs.interfaces import Shape
from clustergauge.inputs.joining import read_space
from clustergauge.inputs.labels import Labels
from clustergauge.inputs.metric import Metric, MetricName
from clustergauge.inputs.options import RowOptions, row_options
from clustergauge.inputs.selection import Against
from clustergauge.inputs.task import Task
from clustergauge.measures.registry import (
    Options,
    choose_measures,
    find_measure,
    leading_kinds,
    names_asked,
)
from clustergauge.messages import Option
from clustergauge.results.scores import Scores
from clustergauge.results.study import Study
from clustergauge.results.wording import listing

_ByRun = dict[Hashable, dict[Hashable, list[Any]]]  # by data set and method


@row_options(without=("truth_sample",))
def study(
    runs: Mapping[Any, Mapping[Any, Sequence[Labels]]],
    *,
    truth: Mapping[Any, Labels] | None = None,
    X: Mapping[Any, Any] | None = None,
    measures: str | Iterable[str] | None = None,
    against: Hashable = None,
    options: Options | None = None,
    metric: MetricName = "euclidean",
    metric_options: Mapping[str, Any] | None = None,
    scale: bool = False,
    seed: int | None = 0,
    threads: int | None = None,
    **rules: Unpack[RowOptions],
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
        against: The method whose runs are tested against those of each other method, such as your
            own. Choose it before you see the scores. By default, the best of each data set.
        seed: The seed of the permutations in Friedman's test.
    """
    _check_data_sets(runs, truth, X)
    methods_of(runs, against)  # refuses a wrong `against` before any run is scored
    distance = Metric.parse(metric, metric_options)
    plan = Plan(
        measures=names_asked(measures),
        options=options,
        rules=rules,
        metric=distance,
        scale=scale,
        seed=seed,
        threads=threads,
    )
    judges: dict[Against, dict[Hashable, Any]] = {}
    if scale and not X:
        raise InputError(Option("scale"), " needs points. Pass ", Option("X"), ".")
    if truth:
        judges["reference"] = {data_set: _reusable(truth[data_set]) for data_set in runs}
    if X:
        judges["points"] = {data_set: X[data_set] for data_set in runs}

    @cache  # so that the runs of a data set share their points
    def space_of(data_set: Hashable) -> Any:
        return read_space(judges["points"][data_set], distance, threads)

    def read(data_set: Hashable, labels: Labels) -> list[Task]:
        labels, given = _reusable(labels), {side: own[data_set] for side, own in judges.items()}
        if X and not backend_of(given["points"], labels):
            given["points"] = space_of(data_set)
        return [plan.read(side, judge, labels) for side, judge in given.items()]

    listed = {
        data_set: {name: _runs_of(own, f"{name} on {data_set}") for name, own in methods.items()}
        for data_set, methods in runs.items()
    }
    tasks = for_each_run(listed, read)
    present = [run for methods in tasks.values() for own in methods.values() for run in own if run]
    plan = replace(
        plan, measures=_common_measures(plan.measures, [t for run in present for t in run])
    )
    return study_of(for_each_run(tasks, lambda _, run: score_run(run, plan)), against, seed)


def for_each_run(runs: _ByRun, work: Callable[[Hashable, Any], Any]) -> _ByRun:
    """A missing run stays missing, and an error says which run it is about."""
    done: _ByRun = {data_set: {} for data_set in runs}
    for data_set, methods in runs.items():
        for method, own in methods.items():
            found = done[data_set][method] = []
            for run in own:
                try:
                    found.append(None if run is None else work(data_set, run))
                except InputError as error:
                    number = getattr(run, "seed", None) or len(found) + 1
                    raise error._prefixed(f"In run {number} of {method} on {data_set}: ") from None
    return done


def _common_measures(asked: Sequence[str] | None, tasks: Sequence[Task]) -> Sequence[str]:
    """The same for every run. Where the usual ones cannot score the input, it gets its own."""
    if asked is not None:
        is_all = asked == ["all"] and tasks
        return [measure.name for measure in choose_measures(asked, tasks)] if is_all else asked
    names: list[str] = []
    for side in dict.fromkeys(task.against for task in tasks):
        own = [task for task in tasks if task.against == side]
        usual = default_measures(side == "reference", side == "points")
        # Graphs and points share no measure, and the usual one leads to an error that names a run.
        is_mixed = len({task.holds == "edges" for task in own}) > 1
        fits = is_mixed or find_measure(usual[0])._input.fits(own)
        names += usual if fits else leading_kinds(own)[0].defaults
    return names


def default_measures(truth: Any, X: Any) -> list[str]:
    return ["accuracy", "nmi", "ari"] * bool(truth) + ["silhouette"] * bool(X)


def score_run(run: Sequence[Task], plan: Plan) -> list[Scores]:
    """One run's scores against the reference and against the points, as far as it has them."""
    chosen = choose_measures(plan.measures, run)
    plan = replace(plan, options=plan.options_of(chosen), breakdown=False)
    # A copy of each task, so that no summary outlives its use.
    return [
        score(replace(task), own, plan)
        for task in run
        if (own := [measure for measure in chosen if measure._input.against == task.against])
    ]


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
    if isinstance(run, Shape):
        return True
    if isinstance(run, Set):  # a set of groups is a clustering, and a set of ids is one group
        return isinstance(next(iter(run), None), frozenset)
    return is_array(by_value(run)) or (
        not is_array(run) and isinstance(run, Iterable) and not isinstance(run, str | bytes)
    )


def _reusable(labels: Labels) -> Labels:
    return list(labels) if isinstance(labels, Iterator) else labels
