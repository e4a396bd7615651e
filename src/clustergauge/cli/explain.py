"""The `explain` command: what went wrong in a clustering, and where."""

import json
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context

from clustergauge import report
from clustergauge.analysis.explaining.changes import explain_changes
from clustergauge.analysis.explaining.explain import explain_pair
from clustergauge.analysis.explaining.pairs import explain_links
from clustergauge.analysis.plan import Plan
from clustergauge.cli import findings
from clustergauge.cli.loading import MOST_ROWS_BY_ID, load, name_inputs
from clustergauge.cli.options import (
    FileFlags,
    Graph,
    OutputFlags,
    PointFlags,
    Points,
    Rules,
    ShapeFlags,
    Texts,
    Threads,
    Tolerance,
    comma_list,
    output,
    scoring,
)
from clustergauge.cli.outputs import running, save_csv
from clustergauge.cli.thresholds import MOVED, enforce, parse_moved
from clustergauge.errors import InputError
from clustergauge.files.opening import input_paths
from clustergauge.inputs.gaps import has_labelled_pairs
from clustergauge.inputs.links import LinkCut
from clustergauge.inputs.rows import Rows
from clustergauge.inputs.task import Task
from clustergauge.messages import Note
from clustergauge.report.tables import first_changed_in_csv
from clustergauge.results.explanation import Explanation
from clustergauge.results.result import with_notes

Moved = Annotated[
    Path | None,
    output(
        "--moved FILE", "Write the moved or misplaced rows, wrong pairs or suspect clusters as CSV."
    ),
]
Changes = Annotated[
    bool, output("--changes", "Compare an old run with a new one, and take neither as the truth.")
]
StableIds = Annotated[
    Path | None,
    output(
        "--stable-ids FILE",
        "With --changes, write the new run as CSV or JSON, with the cluster ids of the old run.",
    ),
]
Statuses = Annotated[
    Path | None, output("--statuses FILE", "With --changes, write what became of each cluster.")
]
FailOver = Annotated[
    Texts,
    scoring("--fail-over moved=0.02", "Exit with status 1 if a larger share of the rows moved."),
]
Top = Annotated[int, output("--top N", "How many entries of each list to show.", min=1)]


def explain(
    context: Context,
    labelings: Annotated[
        list[str],
        Argument(
            help="The reference or old run, then the clustering. Give only the clustering if it is "
            "a matcher's pairs, or with --points or --graph."
        ),
    ],
    files: FileFlags,
    space: PointFlags,
    shapes: ShapeFlags,
    rules: Rules,
    output: OutputFlags,
    points: Points = None,
    graph: Graph = None,
    changes: Changes = False,
    moved: Moved = None,
    stable_ids: StableIds = None,
    statuses: Statuses = None,
    fail_over: FailOver = None,
    top: Top = 10,
    tolerance: Tolerance = None,
    threads: Threads = None,
) -> None:
    """Show where a clustering goes wrong: splits, merges, misplaced rows or weak clusters.

    - Against reference labels, list the splits, the merges and the rows that moved.
    - Against labelled pairs, list the pairs that the clustering gets wrong.
    - With --points or --graph, describe each cluster, and name those that are not distinct.
    - With a matcher's pairs alone, rank the clusters by how likely they are false merges.
    """
    has_space = points is not None or graph is not None
    has_only_links = len(labelings) == 1 and not has_space and (shapes.is_cut or bool(shapes.pairs))
    has_reference = not (has_space or has_only_links)
    if len(labelings) != 1 + has_reference:
        raise InputError(
            "explain takes two labelings, as in: explain old.csv:entity new.csv:entity; "
            "or one with its --graph or points, as in: explain cells.csv:cluster --points cells.csv"
            "; or a matcher's pairs, as in: explain pairs.csv --threshold 0.9"
        )
    if shapes.is_whole_tree:
        raise InputError("explain takes one cut of a tree. Name it with --clusters or --threshold.")
    if moved and shapes.overlapping:
        raise InputError(
            "--moved needs one cluster for each row, but these groups overlap. Leave out --moved."
        )
    if changes and (not has_reference or shapes.overlapping or rules["truth_noise"] is not None):
        raise InputError(
            "--changes compares two labelings on equal terms, and --noise names the noise of both. "
            "Leave out --points, --graph, --overlapping and --truth-noise."
        )
    if (stable_ids or statuses) and not changes:
        raise InputError("--stable-ids and --statuses follow one run to the next. Pass --changes.")
    thresholds = [parse_moved(text) for text in comma_list(fail_over)]
    roles = ["truth", "labels"][-len(labelings) :]
    given = zip(roles, labelings, strict=True)
    named = name_inputs(files, *given, ("points", points), ("graph", graph))
    plan = Plan(rules=rules, metric=space.distance, tolerance=tolerance, threads=threads)
    if tolerance is not None and points is None:
        raise InputError("--tolerance is for the silhouettes of --points.", code="idle_option")
    kinds: Sequence[str] = ()
    if has_reference:
        kinds = ["shares"] if changes else findings.label_plots(shapes)
    elif points is not None:
        kinds = findings.point_plots(plan.metric) + ["features"] * (space.metric != "precomputed")
    with running(
        context, output, input_paths(named), kinds, moved, stable_ids, statuses
    ) as outputs:
        most_ids = MOST_ROWS_BY_ID if moved is None and not changes else math.inf
        rows = load(named, files, shapes, plan, space, most_ids=most_ids, changes=changes)
        result: Any
        plots: findings.Plots = {}
        if changes:
            result, moved_table = explain_changes(plan.task(rows, "reference"), None, top), "_moves"
            plots = {"shares": lambda: report.plot_shares(result)}
        elif has_only_links:
            result, moved_table = _explain_links(rows, plan, top), "suspects"
        elif has_labelled_pairs(rows):
            result, moved_table = (
                explain_pair(plan.task(rows, "reference"), None, top),
                "wrong_pairs",
            )
        elif has_reference:
            task, moved_table = plan.task(rows, "reference"), "moved"
            result, plots = _explain_labels(task, top), findings.of_labels(task).plots
        else:
            task, moved_table = plan.task(rows, "points"), "misplaced"
            found = findings.of_space(task, plan, top)
            result, plots = found.errors(), found.plots
        if thresholds and not isinstance(result, Explanation):
            raise InputError("--fail-over needs two labelings, each with a label for every row.")
        tables = {moved: moved_table, statuses: "statuses"}
        saving = {path: partial(_save, result, name) for path, name in tables.items()}
        if stable_ids:
            saving[stable_ids] = partial(_save_stable_ids, result, stable_ids.suffix.lower())
        off_page = kinds if rules["truth_sample"] or not plots else ()
        outputs.deliver(result, findings.Findings(plots, off_page=off_page), saving)
    if thresholds:
        enforce(thresholds, {MOVED: result.n_moved / result.n}, result.coverage)


def _save_stable_ids(result: Any, suffix: str, path: Path) -> None:
    """The next run reads this file, so every id must come back as it is."""
    ids = {str(row): cluster for row, cluster in result.stable_ids}
    if suffix == ".json":
        path.write_text(json.dumps(ids, ensure_ascii=False, indent=0, default=str), "utf-8")
    elif unsafe := first_changed_in_csv([*ids, *map(str, ids.values())]):
        raise InputError(
            f"A CSV file cannot hold the id {unsafe!r} as it is, since a spreadsheet could run it. "
            "End the name of --stable-ids in .json."
        )
    else:
        save_csv(result.stable_ids, path)


def _save(result: Any, name: str, path: Path) -> None:
    save_csv(getattr(result, name), path)


def _explain_links(rows: Rows, plan: Plan, top: int) -> Any:
    if not isinstance(cut := rows.labels.shape_given, LinkCut):
        raise InputError("Without a reference, a tree is explained with its --points.")
    task = plan.read("reference", cut._links._as_records(), cut)
    return with_notes(explain_links(task, top), *rows.notes)


def _explain_labels(task: Task, top: int) -> Any:
    result: Any = explain_pair(task, None, top)
    if not (task.rows.is_grouped and (result.splits or result.merges)):
        return result
    text = f"Past {MOST_ROWS_BY_ID:,} rows, those that moved are listed only with --moved FILE."
    return with_notes(result, Note("rows_not_listed", text))
