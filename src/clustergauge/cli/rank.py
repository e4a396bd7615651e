"""The `rank` command: which of many clusterings is best."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from typer import Argument, Context, Option

from clustergauge.analysis.ranking.rank import default_measures, plain_jobs, plan_measures
from clustergauge.analysis.ranking.rank import rank as rank_labelings
from clustergauge.cli import findings
from clustergauge.cli.embeddings import check_embeddings, rank_spaces
from clustergauge.cli.loaded import Loaded
from clustergauge.cli.loading import MOST_ROWS_BY_ID, load, name_inputs
from clustergauge.cli.options import (
    Batches,
    FileFlags,
    Graph,
    OutputFlags,
    PointFlags,
    ReferenceNoiseFlags,
    ShapeFlags,
    Texts,
    TruthSample,
    VariantFlags,
    comma_list,
    flag,
    scoring,
)
from clustergauge.cli.outputs import running
from clustergauge.cli.plan import plan_scores, require_inputs
from clustergauge.cli.thresholds import MEANS, Threshold, fail_on, parse_drop, too_much_worse, unmet
from clustergauge.errors import InputError, did_you_mean
from clustergauge.files.opening import input_paths
from clustergauge.files.table import listing
from clustergauge.inputs.alignment import is_shape, line_up
from clustergauge.inputs.job import Job
from clustergauge.inputs.metric import Metric
from clustergauge.inputs.selection import Policy
from clustergauge.measures.registry import DEFAULTS, find_measure
from clustergauge.results.context import coverage_of, with_context

_DROPPED_FOR_ALL = (
    "Rows that any file lacks were left out for all candidates, so one that omits its hard rows "
    "can win that way. To count such rows against it alone, pass --unmatched singletons."
)

Truth = Annotated[str | None, Option(metavar="FILE:COLUMN", help="The reference labels.")]
Spaces = Annotated[
    Texts, Option(metavar="FILE", help="The points; with --batches, each embedding to rank.")
]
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
    shapes: ShapeFlags,
    noise: ReferenceNoiseFlags,
    scoring: VariantFlags,
    output: OutputFlags,
    truth: Truth = None,
    points: Spaces = None,
    graph: Graph = None,
    batches: Batches = None,
    truth_sample: TruthSample = None,
    by: By = None,
    each_file: EachFile = False,
    relative_to: RelativeTo = None,
    max_drop: MaxDrop = None,
) -> None:
    """Rank many clusterings against a reference, the points or a graph, or each other.

    With --batches, rank several --points by one labeling. Thresholds apply to the best candidate.
    """
    spaces = [*dict.fromkeys(points or ())]
    has_points = bool(spaces) or graph is not None
    if of_embeddings := batches is not None or len(spaces) > 1:
        idle: dict[str, Any] = {"truth": truth, "graph": graph, "by": by, "weights": files.weights}
        idle |= {
            "noise-as": noise.noise_as,
            "unmatched singletons": files.unmatched == "singletons",
        }
        check_embeddings(candidates if spaces else [], batches, scoring, idle)
    entries = [("labels" if of_embeddings else "candidates", text) for text in candidates]
    given = [*entries, ("truth", truth), *(("points", text) for text in spaces), ("graph", graph)]
    named = name_inputs(files, *given, ("batches", batches))
    drops = _plan_drops(relative_to, max_drop, has_judge=truth is not None or has_points)
    options, thresholds = plan_scores(scoring, None, drops)
    jobs = plain_jobs(truth is not None, has_points, Metric.parse(space.metric))
    require_inputs([*options["measures"], by], context.params)
    _refuse_unusable([*options["measures"], by], by, jobs)
    if not of_embeddings and (means := [t for t in (*thresholds, *drops) if t.measure in MEANS]):
        raise InputError(f"Only embeddings have a {means[0].measure}. Rank them with --batches.")
    options |= {"by": by, **space.distance}
    kinds = ["scores"] if of_embeddings else ["scores", "resolutions"]
    with running(context, output, input_paths(named), kinds) as outputs:
        ids = MOST_ROWS_BY_ID if output.html else 0  # the page lists the best one's moved rows
        more: dict[str, Any] = {
            "most_ids": ids,
            "each_file": each_file,
            "truth_sample": truth_sample,
        }
        data = load(named, files, shapes, noise, scoring.threads, space, **more)
        _check_baseline(relative_to, [*(data.spaces if of_embeddings else data.candidates)])
        if of_embeddings:
            ranking, found = data.told(rank_spaces(data, options)), findings.Findings()
        else:
            ranking = _rank_clusterings(data, options, jobs, files.unmatched)
            errors = partial(_errors_of_best, ranking, data, space, shapes)
            found = findings.of_candidates(ranking, data, errors)
        outputs.deliver(ranking, found)
    failures = [] if relative_to is None else [*too_much_worse(drops, ranking, relative_to)]
    if thresholds and ranking.best is None:
        failures.append(f"{ranking.by} names no best candidate.")
    elif thresholds and ranking.best is not None:
        failures += unmet(thresholds, ranking.best.scores, _coverage_of_best(ranking, data))
    fail_on(failures)


def _rank_clusterings(
    data: Loaded, options: dict[str, Any], jobs: list[Job], unmatched: str
) -> Any:
    X = data.named_points(options["metric"])
    if options["measures"][0] is DEFAULTS:  # a ranking has fewer than the other verbs
        given = {"truth": data.truth, "X": X, "truth_sample": data.options.get("truth_sample")}
        everyone = data.candidates.values()
        jobs = [replace(job, labels=each, **given) for job in jobs for each in everyone]
        options["measures"][:1] = default_measures(jobs)
    ranking = rank_labelings(data.candidates, truth=data.truth, X=X, **options, **data.options)
    ranking = data.told(ranking)
    if unmatched == "drop" and "unmatched_id" in ranking.left_out and len(ranking) > 1:
        return with_context(ranking, notes=[_DROPPED_FOR_ALL])
    return ranking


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
    if data.options.get("unmatched") != "singletons" or data.batches is not None:
        return float(ranking.coverage)
    policy = Policy(truth_noise=data.options.get("truth_noise"), missing="drop")
    best = {"best": data.candidates[ranking.best.name]}
    given = {"truth": data.truth, "weights": data.options["weights"]}
    rows = line_up(best, **given, unmatched="singletons", partitions=False)
    lacking = rows.select(rows.predictions["best"], policy)[0].count_unmatched()
    return coverage_of(ranking.n, ranking.left_out, min(lacking, ranking.n))


def _errors_of_best(ranking: Any, data: Loaded, space: PointFlags, shapes: ShapeFlags) -> Any:
    is_unexplained = shapes.is_whole_tree or "truth_sample" in data.options
    if ranking.best is None or ranking.against == "each other" or is_unexplained:
        return None
    data = data.on_common_rows(space.metric)
    labels = data.candidates[ranking.best.name]
    if ranking.against == "reference":
        found = findings.of_labels(
            (data.truth, labels), {"noise_as": "singletons"} | data.options, data.ids
        )
    elif is_shape(data.points) or findings.has_silhouettes(ranking.best.scores):
        found = findings.of_points(data, labels, **space.distance)
    else:
        return None
    return with_context(
        found.errors(), notes=[f"These are the errors of {ranking.best.name}, the best."]
    )
