"""The `rank` command: which of many clusterings is best."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from typer import Argument, Context, Option

from clustergauge.analysis.ranking.rank import default_measures, plain_jobs, plan_measures
from clustergauge.analysis.ranking.rank import rank as rank_labelings
from clustergauge.cli import findings
from clustergauge.cli.loading import MOST_ROWS_BY_ID, Loaded, load, name_inputs
from clustergauge.cli.options import (
    FileFlags,
    OutputFlags,
    PointFlags,
    Points,
    ReferenceNoiseFlags,
    Texts,
    VariantFlags,
    comma_list,
    flag,
    scoring,
)
from clustergauge.cli.outputs import running
from clustergauge.cli.plan import plan_scores
from clustergauge.cli.thresholds import Threshold, fail_on, parse_drop, too_much_worse, unmet
from clustergauge.errors import InputError, did_you_mean
from clustergauge.files.job import input_paths
from clustergauge.files.table import listing
from clustergauge.inputs.job import Job
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.selection import Policy, select
from clustergauge.inputs.weights import check_weights
from clustergauge.measures.registry import DEFAULTS, find_measure
from clustergauge.results.context import coverage_of, with_context

_DROPPED_FOR_ALL = (
    "Rows that any file lacks were left out for all candidates, so one that omits its hard rows "
    "can win that way. To count such rows against it alone, pass --unmatched singletons."
)

Truth = Annotated[str | None, Option(metavar="FILE:COLUMN", help="The reference labels.")]
By = Annotated[str | None, scoring("--by MEASURE", "The measure that orders the candidates.")]
RelativeTo = Annotated[
    str | None, scoring("--relative-to NAME", "The candidate that --max-drop compares with.")
]
MaxDrop = Annotated[
    Texts, scoring("--max-drop ari=0.01", "Exit with status 1 if another is this much worse.")
]
EachFile = Annotated[
    bool, flag("Reading files", "--each-file", "Take a glob's Parquet files as candidates.")
]


def rank(
    context: Context,
    candidates: Annotated[
        list[str], Argument(help="The clusterings: FILE:COLUMN, 'FILE:PATTERN', FILE or a glob.")
    ],
    files: FileFlags,
    space: PointFlags,
    noise: ReferenceNoiseFlags,
    scoring: VariantFlags,
    output: OutputFlags,
    truth: Truth = None,
    points: Points = None,
    by: By = None,
    each_file: EachFile = False,
    relative_to: RelativeTo = None,
    max_drop: MaxDrop = None,
) -> None:
    """Rank many clusterings against a reference, the points, both, or each other.

    Thresholds apply to the best candidate.
    """
    entries = [("candidates", text) for text in candidates]
    named = name_inputs(files, *entries, ("truth", truth), ("points", points))
    drops = _plan_drops(relative_to, max_drop, has_judge=truth is not None or points is not None)
    options, thresholds = plan_scores(scoring, None, drops)
    jobs = plain_jobs(truth is not None, points is not None, Metric.parse(space.metric))
    _refuse_unusable([*options["measures"], by], by, jobs)
    options |= {"by": by, **space.distance}
    with running(context, output, input_paths(named), ["scores", "resolutions"]) as outputs:
        ids = MOST_ROWS_BY_ID if output.html else 0  # the page lists the best one's moved rows
        data = load(named, files, noise, scoring.threads, space, most_ids=ids, each_file=each_file)
        _check_baseline(relative_to, [*data.candidates])
        X = data.named_points(space.metric)
        if options["measures"][0] is DEFAULTS:  # a ranking has fewer than the other verbs
            first = next(iter(data.candidates.values()))
            given = [replace(job, labels=first, truth=data.truth, X=X) for job in jobs]
            options["measures"][:1] = default_measures(given)
        ranking = rank_labelings(data.candidates, truth=data.truth, X=X, **options, **data.options)
        ranking = data.told(ranking)
        if files.unmatched == "drop" and "unmatched_id" in ranking.left_out and len(ranking) > 1:
            ranking = with_context(ranking, notes=[_DROPPED_FOR_ALL])
        errors = partial(_errors_of_best, ranking, data, space)
        outputs.deliver(ranking, findings.of_candidates(ranking, data, errors))
    failures = [] if relative_to is None else [*too_much_worse(drops, ranking, relative_to)]
    if thresholds and ranking.best is None:
        failures.append(f"{ranking.by} names no best candidate.")
    elif thresholds and ranking.best is not None:
        failures += unmet(thresholds, ranking.best.scores, _coverage_of_best(ranking, data))
    fail_on(failures)


def _plan_drops(relative_to: str | None, max_drop: Texts, has_judge: bool) -> list[Threshold]:
    drops = [parse_drop(text) for text in comma_list(max_drop)]
    if bool(drops) != (relative_to is not None):
        raise InputError(
            "--relative-to and --max-drop go together, as in "
            "--relative-to old --max-drop pair_recall=0.01."
        )
    if drops and not has_judge:
        raise InputError("--max-drop needs something to be worse against: --truth or --points.")
    return drops


def _check_baseline(relative_to: str | None, names: list[str]) -> None:
    if relative_to is not None and relative_to not in names:
        raise InputError(
            f'No candidate is named "{relative_to}".{did_you_mean(relative_to, names)} '
            f"Give --relative-to one of: {listing(names, 30)}."
        )
    if names == [relative_to]:
        raise InputError(f"--max-drop needs another candidate to compare with {relative_to}.")


def _refuse_unusable(names: list[Any], by: str | None, jobs: list[Job]) -> None:
    """What would fail on any kind of input is put to the library before the files are read."""
    sides = {job.against for job in jobs}
    for measure in (find_measure(name) for name in names if name not in (None, DEFAULTS, "all")):
        if measure._input.against not in sides or (measure.name == by and not measure.better):
            plan_measures([measure.name], by, jobs)


def _coverage_of_best(ranking: Any, data: Loaded) -> float:
    """The share of the input rows that were scored, less those that the best candidate lacks."""
    policy = Policy(truth_noise=data.options.get("truth_noise"), missing="drop")
    labels, weights = data.candidates[ranking.best.name], check_weights(data.options["weights"])
    keeps = data.options.get("unmatched") == "singletons"
    lacking = select(labels, data.truth, weights, policy).count_unmatched() if keeps else 0
    return coverage_of(ranking.n, ranking.left_out, min(lacking, ranking.n))


def _errors_of_best(ranking: Any, data: Loaded, space: PointFlags) -> Any:
    if ranking.best is None or ranking.against == "each other":
        return None
    data = data.on_common_rows(space.metric)
    labels = data.candidates[ranking.best.name]
    if ranking.against == "reference":
        found = findings.of_labels(
            (data.truth, labels), {"noise_as": "singletons"} | data.options, data.ids
        )
    elif findings.has_silhouettes(ranking.best.scores):
        found = findings.of_points(data, labels, **space.distance)
    else:
        return None
    return with_context(
        found.errors(), notes=[f"These are the errors of {ranking.best.name}, the best."]
    )
