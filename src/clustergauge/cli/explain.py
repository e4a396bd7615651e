"""The `explain` command: what went wrong in a clustering, and where."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context

from clustergauge import report
from clustergauge.analysis.explaining.explain import explain_pair
from clustergauge.analysis.explaining.labelings import explain_changes
from clustergauge.analysis.plan import Plan
from clustergauge.cli import findings
from clustergauge.cli.loading import MOST_ROWS_BY_ID, load, name_inputs, scaled
from clustergauge.cli.options import (
    FileFlags,
    Graph,
    OutputFlags,
    PointFlags,
    Points,
    RulesWithoutSample,
    ShapeFlags,
    Threads,
    Tolerance,
    output,
)
from clustergauge.cli.outputs import running, save_csv
from clustergauge.cli.plan import check_flags
from clustergauge.errors import InputError
from clustergauge.files.opening import input_paths
from clustergauge.inputs.task import Task
from clustergauge.messages import Note
from clustergauge.results.result import with_notes

Moved = Annotated[
    Path | None,
    output("--moved FILE", "Write the rows that moved, or have a negative silhouette, as CSV."),
]
Changes = Annotated[
    bool, output("--changes", "Neither labeling is the truth: tell what changed between them.")
]
Top = Annotated[int, output("--top N", "How many entries of each list to show.", min=1)]


def explain(
    context: Context,
    labelings: Annotated[
        list[str],
        Argument(
            help="The reference or old run, then the clustering. Or one, with points or a graph."
        ),
    ],
    files: FileFlags,
    space: PointFlags,
    shapes: ShapeFlags,
    rules: RulesWithoutSample,
    output: OutputFlags,
    points: Points = None,
    graph: Graph = None,
    changes: Changes = False,
    moved: Moved = None,
    top: Top = 10,
    tolerance: Tolerance = None,
    threads: Threads = None,
) -> None:
    """Show splits, merges and moved rows; or with points, what each cluster is and how it fits.

    With points or a graph, it also names the neighbouring clusters that are not distinct.
    """
    has_reference = points is None and graph is None
    if len(labelings) != 1 + has_reference:
        raise InputError(
            "explain takes two labelings, as in: explain old.csv:entity new.csv:entity; "
            "or one with its --graph or points, as in: explain cells.csv:cluster --points cells.csv"
        )
    if shapes.is_whole_tree:
        raise InputError("explain takes one cut of a tree. Name it with --clusters or --threshold.")
    if moved and shapes.overlapping:
        raise InputError(
            "Where groups overlap, no row has one place to move from. Leave out --moved."
        )
    if changes and (not has_reference or shapes.overlapping or rules["truth_noise"] is not None):
        raise InputError(
            "--changes compares two labelings on equal terms, and --noise names the noise of both. "
            "Leave out --points, --graph, --overlapping and --truth-noise."
        )
    roles = ["truth", "labels"][-len(labelings) :]
    given = zip(roles, labelings, strict=True)
    named = name_inputs(files, *given, ("points", points), ("graph", graph))
    plan = Plan(rules=rules, metric=space.distance, tolerance=tolerance, threads=threads)
    if tolerance is not None and points is None:
        raise InputError("--tolerance is for the silhouettes of --points.", code="idle_option")
    if has_reference:
        kinds = ["shares"] if changes else findings.label_plots(shapes)
    else:
        kinds = [
            *findings.point_plots(plan.metric),
            *["features"] * (space.metric != "precomputed"),
        ]
    with running(context, output, input_paths(named), () if graph else kinds, moved) as outputs:
        most_ids = MOST_ROWS_BY_ID if moved is None and not changes else math.inf
        check_flags({role for role, _ in named}, shapes, space, rules)
        as_given = replace(space, scale=False)
        rows = load(named, files, shapes, plan, as_given, most_ids=most_ids, changes=changes)
        result: Any
        if changes:
            result = explain_changes(plan.task(rows, "reference"), None, top)
            plots: findings.Plots = {"shares": lambda: report.plot_shares(result)}
        elif has_reference:
            task = plan.task(rows, "reference")
            result, plots = _of_labels(task, top), findings.of_labels(task).plots
        else:
            task = plan.task(scaled(rows) if space.scale else rows, "points")
            found = findings.of_space(task, plan, top, rows.space if space.scale else None)
            result, plots = found.errors(), found.plots
        listed = "_moves" if changes else "moved" if has_reference else "misplaced"
        saving = {moved: lambda path: save_csv(getattr(result, listed), path)}
        outputs.deliver(result, findings.Findings(plots), saving)


def _of_labels(task: Task, top: int) -> Any:
    result: Any = explain_pair(task, None, top)
    if not (task.rows.is_grouped and result.n_moved):
        return result
    text = f"Past {MOST_ROWS_BY_ID:,} rows, those that moved are listed only with --moved FILE."
    return with_notes(result, Note("rows_not_listed", text))
