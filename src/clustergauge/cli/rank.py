"""The `rank` command: which of many clusterings is best."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from typer import Argument, Context, Option

from clustergauge.analysis.embeddings import rank_spaces
from clustergauge.analysis.plan import Plan
from clustergauge.analysis.rank import check_ranking, rank_rows, usual_tolerance
from clustergauge.cli import findings
from clustergauge.cli.findings import Findings
from clustergauge.cli.loading import load_spaces, name_inputs
from clustergauge.cli.options import (
    Batches,
    Blocks,
    FileFlags,
    Graph,
    OutputFlags,
    PointFlags,
    Rules,
    ShapeFlags,
    Texts,
    Tolerance,
    VariantFlags,
    comma_list,
    flag,
    scoring,
)
from clustergauge.cli.outputs import running
from clustergauge.cli.plan import check_embeddings, plan_scores, require_inputs
from clustergauge.cli.thresholds import MEANS, Threshold, fail_on, parse_drop, unmet, unmet_drops
from clustergauge.errors import InputError, did_you_mean
from clustergauge.files.opening import input_paths
from clustergauge.files.table import name_list
from clustergauge.inputs.gaps import has_labelled_pairs
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.tree import Tree
from clustergauge.messages import Note, has_code
from clustergauge.results.ranking import Ranking
from clustergauge.results.result import with_notes

Truth = Annotated[str | None, Option(metavar="FILE:COLUMN", help="The reference labels.")]
Spaces = Annotated[
    Texts, Option(metavar="FILE", help="The points; with --batches, each embedding to rank.")
]
By = Annotated[
    str | None,
    scoring(
        "--by MEASURE",
        "The measure to rank by. By default ari, cohesion for points, map_equation for a graph.",
    ),
]
RelativeTo = Annotated[
    str | None, scoring("--relative-to NAME", "The candidate that --max-drop compares with.")
]
MaxDrop = Annotated[
    Texts,
    scoring(
        "--max-drop ari=0.01",
        "Exit with status 1 if a candidate is this much worse than --relative-to.",
    ),
]
EachFile = Annotated[
    bool,
    flag(
        "Reading files",
        "--each-file",
        "Rank each Parquet file of a glob, instead of reading them as one table.",
    ),
]


def rank(
    context: Context,
    candidates: Annotated[
        list[str], Argument(help="The clusterings: FILE:COLUMN, 'FILE:PATTERN', FILE or a glob.")
    ],
    files: FileFlags,
    space: PointFlags,
    shapes: ShapeFlags,
    rules: Rules,
    scoring: VariantFlags,
    output: OutputFlags,
    truth: Truth = None,
    points: Spaces = None,
    graph: Graph = None,
    batches: Batches = None,
    blocks: Blocks = None,
    by: By = None,
    tolerance: Tolerance = None,
    each_file: EachFile = False,
    relative_to: RelativeTo = None,
    max_drop: MaxDrop = None,
) -> None:
    """Rank many clusterings against a reference, the points or a graph, or each other.

    Against the points or a graph, also test whether the best candidate's clusters are distinct.
    --fail-under and --fail-over apply to the best candidate.

    To rank embeddings instead, give one labeling, --batches, and --points for each embedding.
    """
    spaces = [*dict.fromkeys(points or ())]
    has_space = bool(spaces) or graph is not None
    if of_embeddings := batches is not None or len(spaces) > 1:
        idle: dict[str, Any] = {"truth": truth, "graph": graph, "by": by, "weights": files.weights}
        idle |= {"tolerance": tolerance, "blocks": blocks}
        check_embeddings(candidates if spaces else [], batches, scoring, idle)
    entries = [("labels" if of_embeddings else "candidates", text) for text in candidates]
    given = [*entries, ("truth", truth), *(("points", text) for text in spaces), ("graph", graph)]
    named = name_inputs(files, *given, ("batches", batches), ("blocks", blocks))
    drops = _plan_drops(relative_to, max_drop, has_truth_or_space=truth is not None or has_space)
    plan, thresholds = plan_scores(scoring, rules, None, drops)
    plan = replace(plan, by=by, tolerance=tolerance, metric=space.distance)
    require_inputs(plan, context.params)
    check_ranking(plan, truth is not None, has_space)
    if not of_embeddings and (means := [t for t in (*thresholds, *drops) if t.measure in MEANS]):
        raise InputError(f"Only embeddings have a {means[0].measure}. Rank them with --batches.")
    kinds = ["scores"] if of_embeddings else ["scores", "resolutions"]
    with running(context, output, input_paths(named), kinds) as outputs:
        rows_by_space = load_spaces(named, files, shapes, plan, space, each_file=each_file)
        rows = next(iter(rows_by_space.values()))
        _check_relative_to(
            relative_to, [*map(str, rows_by_space if of_embeddings else rows.candidates)]
        )
        if of_embeddings:
            ranking = rank_spaces(rows_by_space, plan)
            found = Findings(
                {"scores": partial(findings.plot_ranking, ranking, outputs.folders.hide)}
            )
        else:
            ranking = rank_rows(rows, plan)
            found = findings.of_candidates(
                ranking, rows, partial(_errors_of_best, ranking, rows, plan), outputs.folders.hide
            )
        outputs.deliver(ranking, found)
    failures = [] if relative_to is None else [*unmet_drops(drops, ranking, relative_to, rows)]
    if thresholds and ranking.best is None:
        failures.append(f"{ranking.by} names no best candidate.")
    elif thresholds and ranking.best is not None:
        failures += unmet(thresholds, ranking.best.scores, ranking.best.coverage)
    fail_on(failures)


def _plan_drops(
    relative_to: str | None, max_drop: Texts, has_truth_or_space: bool
) -> list[Threshold]:
    drops = [parse_drop(text) for text in comma_list(max_drop)]
    if bool(drops) != (relative_to is not None):
        raise InputError(
            "--relative-to and --max-drop go together, as in "
            "--relative-to old --max-drop pair_recall=0.01."
        )
    if drops and not has_truth_or_space:
        raise InputError("--max-drop compares scores, so it needs --truth, --points or --graph.")
    return drops


def _check_relative_to(relative_to: str | None, names: list[str]) -> None:
    if relative_to is not None and relative_to not in names:
        raise InputError(
            f'No candidate is named "{relative_to}".{did_you_mean(relative_to, names)} '
            f"Give --relative-to one of: {name_list(names, 30)}."
        )
    if names == [relative_to]:
        raise InputError(f"--max-drop needs another candidate to compare with {relative_to}.")


def _errors_of_best(ranking: Ranking, rows: Rows, plan: Plan) -> Any:
    if ranking.best is None or ranking.against == "each other":
        return None
    task = plan.task(
        rows, "reference" if ranking.against == "reference" else "points", ranking.best.name
    )
    if task.is_sample or has_labelled_pairs(rows) or isinstance(task.labels.shape_given, Tree):
        return None
    if plan.tolerance is None and any(has_code(note, "tolerance") for note in ranking.notes):
        plan = replace(plan, tolerance=usual_tolerance(plan.metric))
    if task.against == "reference":
        found = findings.for_scores(task, findings.of_labels)
    elif task.holds == "edges" or findings.has_silhouettes(ranking.best.scores, plan):
        found = findings.for_scores(task, partial(findings.of_space, plan=plan))
    else:
        return None
    note = Note("errors_of_best", f"These are the errors of {ranking.best.name}, the best.")
    return with_notes(found.errors(), note)
